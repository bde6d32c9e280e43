//! Reductions over parts of an image: a device gives the state of each part, and the host merges and finishes them.

use super::lower::lower_expressions;
use super::produce::Producers;
use super::{Draft, Refusal};
use crate::ir::eval::{self, Once};
use crate::ir::{BinaryOp::*, Fold, Graph, Node, Shape, Slot, Type, Value};
use crate::tape::{Action, Reducer, Tape};

/// Has a fold over `shape` give its state, with each position that of the whole image. `place` is as in
/// [`Destination::States`](crate::tape::Destination::States).
///
/// Positions keep their order, so they are moved once, at the end. One that is its identity names no pixel.
pub(super) fn keep_state(graph: &mut Graph, fold: &mut Fold, shape: Shape, place: Slot) {
    let cols = graph.size_of(shape)[1];
    let cols = graph.cast(cols, Type::U64);
    let [down, across, width] = [0, 1, 2].map(|word| graph.param(place + word, Type::U64));
    let moved = |((&own, &promoted), &nowhere): ((&Value, &Value), &Value)| {
        if graph.cone([promoted]).iter().all(|&value| graph.node(value) != Node::Origin) {
            return own;
        }
        let (row, col) = (graph.binary(Div, own, cols), graph.binary(Rem, own, cols));
        let (row, col) = (graph.binary(Add, row, down), graph.binary(Add, col, across));
        let above = graph.binary(Mul, row, width);
        let (whole, exists) = (graph.binary(Add, above, col), graph.binary(Ne, own, nowhere));
        graph.select(exists, whole, nowhere)
    };
    fold.finished = fold.left.iter().zip(&fold.promoted).zip(&fold.identity).map(moved).collect();
}

/// Combines and finishes the states of one reduction, a word for each of their parts.
pub struct Merger {
    graph: Graph,
    /// A histogram has none: its state is its counts.
    fold: Option<Box<Fold>>,
    identity: Vec<u64>,
    /// What `combined` and `finished` need, operands first.
    cones: [Vec<Value>; 2],
    words: Vec<u64>,
}

impl Merger {
    /// That of a tape's last sink, which is a reduction whose steps after the pixel are straight-line code.
    pub fn of_last_sink(tape: &Tape, arguments: &[u64]) -> Result<Merger, Refusal> {
        let mut draft = Draft { next_slot: tape.slots, ..Draft::default() };
        let bundles = lower_expressions(tape, &mut Producers::default(), &mut draft)?;
        let Some(Action::Reduce { reducer, .. }) = tape.sinks.last().map(|sink| sink.action) else {
            unreachable!("only a reduction has states")
        };
        let mut graph = draft.graph;
        let (identity, cones, fold) = match tape.call(reducer, &mut graph, &bundles) {
            Reducer::Histogram(own) => (vec![0; arguments[own.bins as usize] as usize], Default::default(), None),
            Reducer::Fold { fold, .. } => {
                let identity =
                    fold.identity.iter().map(|&part| graph.as_const(part).expect("it is constant")).collect();
                (identity, [&fold.combined, &fold.finished].map(|roots| graph.cone(roots.clone())), Some(fold))
            }
        };
        Ok(Merger { words: vec![0; graph.len()], graph, fold, identity, cones })
    }

    /// The state of no pixels.
    pub fn identity(&self) -> &[u64] {
        &self.identity
    }

    /// Adds the pixels of one state to another.
    pub fn combine(&mut self, state: &mut [u64], other: &[u64]) {
        let Some(fold) = &self.fold else {
            return state.iter_mut().zip(other).for_each(|(count, more)| *count = count.wrapping_add(*more));
        };
        let given = fold.left.iter().zip(&*state).chain(fold.right.iter().zip(other));
        evaluate(&self.graph, &self.cones[0], given, &mut self.words);
        state.iter_mut().zip(&fold.combined).for_each(|(word, part)| *word = self.words[part.index()]);
    }

    /// The words that a device would have handed back for a state.
    pub fn finish(&mut self, state: &[u64]) -> Vec<u64> {
        let Some(fold) = &self.fold else { return state.to_vec() };
        evaluate(&self.graph, &self.cones[1], fold.left.iter().zip(state), &mut self.words);
        fold.finished.iter().map(|part| self.words[part.index()]).collect()
    }
}

fn evaluate<'a>(graph: &Graph, cone: &[Value], given: impl Iterator<Item = (&'a Value, &'a u64)>, words: &mut [u64]) {
    given.for_each(|(&variable, &word)| words[variable.index()] = word & graph.ty(variable).mask());
    for &value in cone {
        let (word, ty) = (|operand: Value| words[operand.index()], graph.ty(value));
        words[value.index()] = match graph.node(value) {
            Node::Var(_) => word(value),
            Node::Const(bits) => bits,
            Node::Unary(op, a) => eval::unary(op, graph.ty(a), Once(word(a), 0)),
            Node::Binary(op, a, b) => eval::binary(op, graph.ty(a), Once(word(a), word(b))),
            Node::Convert(how, a) => eval::convert(how, graph.ty(a), ty, Once(word(a), 0)),
            Node::Select(cond, then, otherwise) => word(if word(cond) != 0 { then } else { otherwise }),
            Node::MulAdd(a, b, c) => eval::mul_add(ty, word(a), word(b), word(c)),
            node => unreachable!("{node:?} is not in a reduction that is merged"),
        };
    }
}
