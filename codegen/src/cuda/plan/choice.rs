//! Gathers that a pixel needs only in some part of the image, as those of a letterbox are not needed in its padding.

use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::work;
use super::tuning::MIN_SKIPPED_WORK;
use crate::ir::{Bundle, Enclosing, Graph, Node, Value};

/// Values that count only where a condition on the coordinates holds. Neighbours agree on it, so a branch is cheap.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub condition: Value,
    pub chosen: Bundle,
}

impl Choice {
    /// The one that saves the most work, if any is worth a branch.
    pub fn of(graph: &Graph, roots: &[Value]) -> Option<Choice> {
        let cone = graph.cone(roots.iter().copied());
        let (from_memory, mut enclosing) = (graph.memory_dependents(roots), Enclosing::default());
        enclosing.learn(graph, &cone);
        let of_pixel = graph.dependents(&cone, |value| graph.node(value) == Node::Col);
        // A sink's state has a name only where the sink takes the pixel.
        let of_state = graph.dependents(&cone, |value| {
            matches!(graph.node(value), Node::Var(_) | Node::Step) && enclosing.of(value).is_empty()
        });
        let mut readers: FxHashMap<Value, FxHashSet<Value>> = FxHashMap::default();
        for &value in &cone {
            graph.node(value).operands().for_each(|operand| _ = readers.entry(operand).or_default().insert(value));
        }
        let mut choices: Vec<Choice> = Vec::new();
        for &value in cone.iter().filter(|&&value| enclosing.of(value).is_empty() && !of_state.contains(&value)) {
            let Node::Select(condition, chosen, other) = graph.node(value) else { continue };
            let is_own =
                readers[&chosen].len() == 1 && ![condition, other].contains(&chosen) && !roots.contains(&chosen);
            if is_own
                && of_pixel.contains(&chosen)
                && from_memory.contains(&chosen)
                && !from_memory.contains(&condition)
            {
                match choices.iter_mut().find(|choice| choice.condition == condition) {
                    Some(choice) => choice.chosen.push(chosen),
                    None => choices.push(Choice { condition, chosen: vec![chosen] }),
                }
            }
        }
        let all = work(graph, &cone);
        let saved = |choice: &Choice| {
            all - work(graph, &graph.cone_until(roots.iter().copied(), |value| choice.chosen.contains(&value)))
        };
        choices.into_iter().max_by_key(saved).filter(|choice| saved(choice) >= MIN_SKIPPED_WORK.max(all / 2))
    }
}
