//! Cuts a pass into parts. Stores and reductions of the whole image share one sweep, which may have tiles. Any other
//! sink is a part of its own that computes its pixels where it needs them, and so has no fields.

use rustc_hash::FxHashSet;

use crate::ir::{Bundle, Enclosing, Grouping, Node, Pass, Rewriter, Sink, Slot, Store, Value, View};

/// The slots of images in a pass's own scratch start here, past any of a call's.
pub(super) const SPILLED_SLOT: Slot = 1 << 31;

pub(super) struct Split {
    /// In the order in which they must run.
    pub parts: Vec<Pass>,
    /// What the sweep stores for the others. Each has the size of the pass.
    pub spilled: Vec<View>,
}

pub(super) fn is_swept(sink: &Sink) -> bool {
    matches!(sink, Sink::Store(_) | Sink::Reduce(_) | Sink::Count(_)) && sink.grouping() == Grouping::Whole
}

impl Split {
    pub fn of(pass: &Pass) -> Split {
        let (mut swept, mut others): (Vec<Sink>, Vec<Sink>) = pass.sinks.iter().cloned().partition(is_swept);
        let (mut graph, mut spilled) = (pass.graph.clone(), Vec::new());
        let roots = Bundle::from_iter(others.iter().flat_map(|sink| sink.pixel_values()));
        let cone = graph.cone(roots.iter().copied());
        let has_taps = cone.iter().any(|&value| graph.node(value).is_tap());
        if has_taps {
            // All that they read goes through scratch, since the sweep may overwrite it.
            let of_memory = graph.memory_dependents(&roots);
            let bound = bound_by_sinks(pass, &cone);
            let mut values = graph.frontier(&roots, |value| {
                !bound.contains(&value) && !matches!(graph.node(value), Node::List(..) | Node::Loop { .. })
            });
            values.retain(|value| of_memory.contains(value));
            let (here, mut loads) = (graph.here(), Vec::new());
            for (&value, slot) in values.iter().zip((SPILLED_SLOT..).step_by(4)) {
                let view = View { slot, ty: graph.ty(value), channels: 1 };
                swept.push(Store { view, row: here[0], values: vec![value] }.into());
                loads.extend(graph.load(view, here));
                spilled.push(view);
            }
            let mut rewriter = Rewriter::new(&values, &loads);
            for sink in &mut others {
                let own = sink.pixel_values();
                for value in sink.values_mut().into_iter().filter(|value| own.contains(value)) {
                    *value = rewriter.apply(&mut graph, &[*value])[0];
                }
            }
        }
        let part = |sinks| Pass { graph: graph.clone(), sinks, feeder: None, ..*pass };
        let mut parts = Vec::from_iter(others.into_iter().map(|sink| part(vec![sink])));
        if !swept.is_empty() {
            parts.insert(if has_taps { 0 } else { parts.len() }, part(swept));
        }
        Split { parts, spilled }
    }
}

/// The values of a cone that depend on a sink's own variables, or that lie within a loop.
fn bound_by_sinks(pass: &Pass, cone: &[Value]) -> FxHashSet<Value> {
    let (graph, mut enclosing) = (&pass.graph, Enclosing::default());
    enclosing.learn(graph, cone);
    let is_own = |value| matches!(graph.node(value), Node::Var(_) | Node::Step) && enclosing.of(value).is_empty();
    let mut bound = graph.dependents(cone, is_own);
    bound.extend(cone.iter().filter(|&&value| !enclosing.of(value).is_empty()));
    bound
}
