//! Folds, and how to build one a part at a time. Built-in reductions and `#[gpu_reduce]` both come through here.

use std::fmt::{self, Display, Formatter};

use super::print::list;
use super::verify::{Verdict, Verifier};
use super::{BinaryOp, Bundle, Graph, Node, Rewriter, Type, Value};

/// The most steps in one burst of a [`Fold`].
pub const BURST: u32 = 1024;

/// An associative, commutative reduction in two levels. Every `identity` is constant.
///
/// A burst takes up to [`BURST`] pixels, at rising row-major indices `Origin + Step * Stride`, into a state that may
/// be narrower than the full one. It is then promoted, and full states are combined in any fixed order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fold {
    /// Variables: the state of a burst.
    pub burst: Bundle,
    /// That state before any step.
    pub burst_identity: Bundle,
    /// That state after one more pixel: over `burst`, `Step` and the pixel. The mask is part of it.
    pub stepped: Bundle,
    /// The full state of a burst: over `burst`, `Origin` and `Stride`.
    pub promoted: Bundle,
    /// The full state of no pixels.
    pub identity: Bundle,
    /// Variables: a full state.
    pub left: Bundle,
    /// Variables: another.
    pub right: Bundle,
    /// Their union.
    pub combined: Bundle,
    /// What the target receives: over `left`, arguments and the target's `previous`.
    pub finished: Bundle,
}

impl Fold {
    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let Fold { burst, burst_identity, stepped, promoted, identity, left, right, combined, finished } = self;
        [burst, burst_identity, stepped, promoted, identity, left, right, combined, finished].into_iter().flatten()
    }

    /// Whether it needs `Step`, `Origin` or `Stride`. If not, a burst may take any pixels in any order.
    pub fn is_positional(&self, graph: &Graph) -> bool {
        let cone = graph.cone(self.stepped.iter().chain(&self.promoted).copied());
        cone.iter().any(|&value| matches!(graph.node(value), Node::Step | Node::Origin | Node::Stride))
    }

    /// If each part of the state combines by itself with one primitive, those primitives.
    pub fn monoids(&self, graph: &Graph) -> Option<Vec<BinaryOp>> {
        use BinaryOp::*;
        let of_part = |((&combined, &left), &right): ((&Value, &Value), &Value)| match graph.node(combined) {
            Node::Binary(op @ (Add | Min | Max | And | Or | Xor), a, b)
                if [a, b] == [left, right] || [b, a] == [left, right] =>
            {
                Some(op)
            }
            _ => None,
        };
        self.combined.iter().zip(&self.left).zip(&self.right).map(of_part).collect()
    }

    /// Makes each pixel a burst of its own, whose state is a full one. The image has so many `cols`.
    pub(crate) fn take_singly(&mut self, graph: &mut Graph, cols: Value) {
        let ([row, col], step) = (graph.here(), graph.step());
        let [row, col, cols] = [row, col, cols].map(|value| graph.cast(value, Type::U64));
        let above = graph.binary(BinaryOp::Mul, row, cols);
        let (index, first, one) =
            (graph.binary(BinaryOp::Add, above, col), graph.int(Type::U32, 0), graph.int(Type::U64, 1));
        let [origin, stride] = [Node::Origin, Node::Stride].map(|node| graph.intern(node, Type::U64));

        let (from, to) = ([&self.burst[..], &[step]].concat(), [&self.burst_identity[..], &[first]].concat());
        let stepped = Rewriter::new(&from, &to).apply(graph, &self.stepped);
        let (from, to) = ([&self.burst[..], &[origin, stride]].concat(), [&stepped[..], &[index, one]].concat());
        self.stepped = Rewriter::new(&from, &to).apply(graph, &self.promoted);
        (self.burst, self.burst_identity) = (variables_like(graph, &self.identity), self.identity.clone());
        self.promoted = self.burst.clone();
    }

    /// `in_step` and `in_finish` are the variables that the fold's owner binds in those two parts.
    pub(super) fn verify(&self, verifier: &Verifier<'_>, in_step: &[Value], in_finish: &[Value]) -> Verdict {
        for (state, others) in [
            (&self.burst, vec![&self.burst_identity, &self.stepped]),
            (&self.left, vec![&self.identity, &self.right, &self.promoted, &self.combined]),
        ] {
            others.into_iter().try_for_each(|other| verifier.same_types(state, other))?;
        }
        verifier.constant(&[&self.burst_identity[..], &self.identity].concat())?;
        verifier.at_pixel(&self.stepped, &[&self.burst, in_step].concat())?;
        verifier.apart_from_pixels(&self.promoted, &self.burst)?;
        verifier.apart_from_pixels(&self.combined, &[&self.left[..], &self.right].concat())?;
        verifier.apart_from_pixels(&self.finished, &[&self.left, in_finish].concat())
    }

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

impl Display for Fold {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (burst, left) = (list(&self.burst), list(&self.left));
        writeln!(f, "    step    {burst} => {}, from {}", list(&self.stepped), list(&self.burst_identity))?;
        writeln!(f, "    promote {burst} => {}", list(&self.promoted))?;
        writeln!(f, "    combine {left}, {} => {}", list(&self.right), list(&self.combined))?;
        write!(f, "    finish  {left} => {}", list(&self.finished))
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
