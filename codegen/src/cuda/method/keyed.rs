//! What both methods of a fold by key share. A thread folds each run of pixels with one key, and hands that in.

use super::atomic_keys::AtomicKeys;
use super::fold::{FoldCode, braced};
use super::sorted_keys::{DIGIT_BYTES, SortedKeys};
use super::{Demand, Fused, Method};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::survey::words;
use crate::cuda::plan::{Call, Parameters, Planning};
use crate::ir::{BinaryOp, Graph, Keyed, SinkKind, Value};

/// The primitive of each part of the state, if atomics can do them all in any order with the same result.
fn atomic_parts(graph: &Graph, sink: &Keyed) -> Option<Vec<BinaryOp>> {
    let fold = &sink.reduce.fold;
    let is_exact =
        |(&op, &part): (&BinaryOp, &Value)| !graph.ty(part).is_float() || matches!(op, BinaryOp::Min | BinaryOp::Max);
    fold.monoids(graph).filter(|ops| ops.iter().zip(&fold.left).all(is_exact))
}

impl Fused for Keyed {
    fn demand(&self, graph: &Graph) -> Demand {
        let is_sorted = atomic_parts(graph, self).is_none();
        Demand {
            parts_lanes: true,
            staging_row: if is_sorted { DIGIT_BYTES } else { 0 },
            rounds: is_sorted && self.reduce.fold.left.iter().any(|&state| graph.ty(state).is_float()),
            ..Demand::new("keys", self.pixel_values())
        }
    }

    fn registers(&self, graph: &Graph, _: u32, _: bool) -> u32 {
        let copies = if atomic_parts(graph, self).is_some() { 1 } else { 3 };
        copies * words(graph, &self.reduce.fold.left) + 8
    }

    fn method(&self, planning: &mut Planning<'_>) -> Box<dyn Method> {
        let runs = Runs { fold: FoldCode::new(&self.reduce, planning), sink: self.clone() };
        match atomic_parts(&planning.pass.graph, self) {
            Some(parts) => Box::new(AtomicKeys::new(runs, parts, planning)),
            None => Box::new(SortedKeys(runs)),
        }
    }
}

/// A thread's `held` key and its `state`.
#[derive(Debug)]
pub(super) struct Runs {
    pub fold: FoldCode,
    pub sink: Keyed,
}

impl Runs {
    pub fn cells(&self, call: &Call<'_>) -> u64 {
        let (rows, cols) = self.sink.grid().get(call.arguments);
        rows * cols
    }

    pub fn parameters(&self, list: &mut Parameters<'_>) {
        list.word("cells", |call, _| self.cells(call));
        list.results(self.sink.output());
    }

    /// Declares a run of no pixels.
    pub fn open(&self, e: &mut Emitter<'_>) {
        say!(e, "u32 held{0} = ~0u;\nauto state{0} = Fold{0}::identity();", self.fold.number);
    }

    /// Takes pixel `x`. The statement `hand_in` ends the run before it, and `start` follows if it starts one.
    pub fn step(&self, e: &mut Emitter<'_>, hand_in: &str, start: &str) {
        let (n, key) = (self.fold.number, e.compute(&[self.sink.key]).remove(0));
        let own = braced(e, &self.sink.reduce.fold.stepped);
        say!(
            e,
            "if (const Fold{n}::State own = {own}; {key} == held{n}) state{n} = Fold{n}::combine(state{n}, own);
            else if ({key} != ~0u) {{
                if (held{n} != ~0u) {hand_in}
                held{n} = {key}, state{n} = own;{start}
            }}"
        );
    }

    /// Declares `finish(cell, state)`.
    pub fn define_finish(&self, e: &mut Emitter<'_>) {
        let slot = self.sink.reduce.grouping.slot().expect("keys have a grid");
        let (n, tiling) = (self.fold.number, e.arguments.tiling(slot));
        say!(
            e,
            "auto finish = [&](u32 cell, const Fold{n}::State& state) INLINED {{
                const u32 across = {tiling}.grid_cols, row = across == 1 ? cell : cell / across;
                Fold{n}::finish(a, state, row, cell - row * across);
            }};"
        );
    }
}
