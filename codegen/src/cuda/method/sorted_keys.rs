//! Any fold by key, by `sorted_keys.cuh`. Its order depends on the pixels and the grid alone, so floats repeat.

use super::keyed::Runs;
use super::{BarrierMethod, Method};
use crate::cuda::emit::header::{MARKS, PARTIALS, headers};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::{Call, Parameters};
use crate::cuda::site::Chunk;
use crate::ir::{Bundle, Graph, SinkKind};

headers!(SORTED_KEYS = "sorted_keys.cuh" + MARKS + PARTIALS;);

/// A count for each of `KEY_DIGITS`.
pub(super) const DIGIT_BYTES: u32 = 4 * 128;

#[derive(Debug)]
pub(super) struct SortedKeys(pub Runs);

impl SortedKeys {
    fn hand_in(&self, chunk: &Chunk) -> String {
        let (n, index) = (self.0.fold.number, chunk.index);
        format!(
            "((Fold{n}::State*)a.states{n})[{index} + start{n}] = state{n}, a.keys{n}[{index} + start{n}] = held{n};"
        )
    }
}

impl Method for SortedKeys {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["sorted keys"]
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        // A run's index has 32 bits. More pixels than that would need over 100 GB, and fail as an allocation.
        let pixels =
            |call: &Call<'_>| Some(call.rows * call.cols).filter(|&all| all < (1 << 32) - 64).unwrap_or(u64::MAX);
        let state_bytes = self.0.fold.state_bytes;
        list.plain("u8", "states", |call, _| (pixels(call), state_bytes));
        list.plain("u8", "heads", |_, launch| ((launch.blocks * launch.threads / 32).into(), state_bytes));
        list.plain("u32", "keys", |call, _| (pixels(call), 4));
        list.zeroed("u32", "marks", |call, _| ((call.rows * call.cols).div_ceil(128), 16));
        list.plain("u32", "counts", |_, launch| (u64::from(launch.blocks) + 1, DIGIT_BYTES.into()));
        list.plain("u64", "of_blocks", |_, launch| (launch.blocks.into(), 8));
        list.zeroed("u8", "seen", |call, _| (self.0.cells(call), 1));
        list.plain("uint2", "lists", |call, _| (pixels(call), 16));
        self.0.parameters(list);
    }

    fn finishing_threads(&self, call: &Call<'_>) -> u64 {
        self.0.cells(call).max(call.rows * call.cols / 8)
    }

    fn inputs(&self, _: &Graph) -> Bundle {
        self.0.sink.pixel_values()
    }

    fn define(&self, e: &mut Emitter<'_>) {
        e.include(&SORTED_KEYS);
        self.0.fold.define(e);
    }

    fn open_chunk(&self, e: &mut Emitter<'_>, _: &Chunk) {
        self.0.open(e);
        say!(e, "u32 start{0} = 0, starts{0} = 0;", self.0.fold.number);
    }

    fn pixel(&self, e: &mut Emitter<'_>, chunk: &Chunk) {
        self.0.step(e, &self.hand_in(chunk), &format!("\nstart{0} = x, starts{0} |= 1u << x;", self.0.fold.number));
    }

    fn close_chunk(&self, e: &mut Emitter<'_>, chunk: &Chunk) {
        let n = self.0.fold.number;
        say!(e, "if (starts{n}) {{\n{}\nmark_bits(a.marks{n}, {}, starts{n});\n}}", self.hand_in(chunk), chunk.index);
    }

    fn finish(&self, e: &mut Emitter<'_>) {
        say!(e, "if (threadIdx.x == 0) a.of_blocks{}[grid.block] = 0;", self.0.fold.number);
    }

    fn after_barrier(&self) -> Option<&dyn BarrierMethod> {
        Some(self)
    }
}

impl BarrierMethod for SortedKeys {
    fn finish_after_barrier(&self, e: &mut Emitter<'_>) {
        let n = self.0.fold.number;
        e.block("", |e| {
            self.0.define_finish(e);
            say!(
                e,
                "using State = Fold{n}::State;
                const Runs<State> runs{{(State*)a.states{n}, (State*)a.heads{n}, a.keys{n}, a.marks{n}, a.counts{n}, a.of_blocks{n}, a.seen{n}, a.lists{n}}};
                fold_runs<Fold{n}>(grid, p.sync, runs, p.rows * p.cols, a.cells{n}, staging, finish);"
            );
        });
    }
}
