//! Builds a [`Fold`] one part at a time. Built-in reductions and `#[gpu_reduce]` both come through here.

use super::{BinaryOp, Bundle, Fold, Graph, Node, Type, Value};

impl Fold {
    /// Adds state whose bursts are as wide as itself. Gives the variables from which to finish.
    pub fn accumulate(
        &mut self,
        graph: &mut Graph,
        identity: &[Value],
        step: impl FnOnce(&mut Graph, &[Value]) -> Bundle,
        combine: impl FnOnce(&mut Graph, &[Value], &[Value]) -> Bundle,
    ) -> Bundle {
        let burst = self.add_burst(graph, identity, step);
        self.add_state(graph, identity, &burst, combine)
    }

    /// Adds one scalar that gathers `term` with `op`.
    pub fn monoid(&mut self, graph: &mut Graph, op: BinaryOp, identity: Value, term: Value) -> Value {
        let step = |graph: &mut Graph, state: &[Value]| vec![graph.binary(op, state[0], term)];
        self.accumulate(graph, &[identity], step, |graph, a, b| vec![graph.binary(op, a[0], b[0])])[0]
    }

    /// Adds a sum of `term`, in its own type.
    pub fn sum(&mut self, graph: &mut Graph, term: Value) -> Value {
        let zero = graph.int(graph.ty(term), 0);
        self.monoid(graph, BinaryOp::Add, zero, term)
    }

    /// Adds burst state alone. Gives the variables from which to promote.
    pub fn add_burst(
        &mut self,
        graph: &mut Graph,
        identity: &[Value],
        step: impl FnOnce(&mut Graph, &[Value]) -> Bundle,
    ) -> Bundle {
        let burst = variables_like(graph, identity);
        let stepped = step(graph, &burst);
        assert_same_types(graph, &burst, &stepped);
        self.stepped.extend(stepped);
        self.burst_identity.extend(identity);
        self.burst.extend(&burst);
        burst
    }

    /// Adds full state alone. Gives the variables from which to finish.
    pub fn add_state(
        &mut self,
        graph: &mut Graph,
        identity: &[Value],
        promoted: &[Value],
        combine: impl FnOnce(&mut Graph, &[Value], &[Value]) -> Bundle,
    ) -> Bundle {
        let (left, right) = (variables_like(graph, identity), variables_like(graph, identity));
        let combined = combine(graph, &left, &right);
        assert_same_types(graph, &left, &combined);
        assert_same_types(graph, &left, promoted);
        self.combined.extend(combined);
        self.promoted.extend(promoted);
        self.identity.extend(identity);
        self.left.extend(&left);
        self.right.extend(right);
        left
    }
}

impl Graph {
    /// [`Node::Step`].
    pub fn step(&mut self) -> Value {
        self.intern(Node::Step, Type::U32)
    }

    /// The row-major index of the pixel that a burst took at `step`.
    pub fn index_at(&mut self, step: Value) -> Value {
        let [origin, stride] = [Node::Origin, Node::Stride].map(|node| self.intern(node, Type::U64));
        let step = self.cast(step, Type::U64);
        let moved = self.binary(BinaryOp::Mul, step, stride);
        self.binary(BinaryOp::Add, origin, moved)
    }
}

fn variables_like(graph: &mut Graph, identity: &[Value]) -> Bundle {
    assert!(identity.iter().all(|&value| graph.as_const(value).is_some()), "an identity is constant");
    identity.iter().map(|&value| graph.var(graph.ty(value))).collect()
}

fn assert_same_types(graph: &Graph, state: &[Value], next: &[Value]) {
    let types = |values: &[Value]| values.iter().map(|&value| graph.ty(value)).collect::<Vec<_>>();
    assert_eq!(types(state), types(next), "a reduction's state keeps its types");
}
