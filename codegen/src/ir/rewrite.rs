//! Substitution within a graph.

use rustc_hash::FxHashMap;

use super::{Bundle, Graph, Value};

/// Rebuilds values with some of their nodes replaced. It remembers what it has rebuilt.
pub(crate) struct Rewriter(FxHashMap<Value, Value>);

impl Rewriter {
    /// Replaces each value of `from` by its partner in `to`.
    pub fn new(from: &[Value], to: &[Value]) -> Rewriter {
        Rewriter(from.iter().copied().zip(to.iter().copied()).collect())
    }

    pub fn apply(&mut self, graph: &mut Graph, roots: &[Value]) -> Bundle {
        let done = &mut self.0;
        for value in graph.cone_until(roots.iter().copied(), |value| done.contains_key(&value)) {
            let node = graph.node(value);
            let rebuilt = node.map(|operand| done[&operand]);
            done.insert(value, if rebuilt == node { value } else { graph.add(rebuilt, graph.ty(value)) });
        }
        roots.iter().map(|root| done[root]).collect()
    }
}
