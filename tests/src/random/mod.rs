//! Random cases, as a proptest strategy.

mod builder;
mod campaign;
mod objects;
mod produced;
mod routines;
mod sinks;
mod spatial;
mod steps;
mod vocabulary;

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::Case;
use crate::runner::PIXELS_FOR_MANY_BLOCKS;
use builder::Builder;
pub use campaign::Campaign;

/// Lengths around which kernels change their ways: a chunk, a warp of chunks, a block.
const ROWS: [usize; 16] = [1, 2, 2, 3, 4, 5, 8, 8, 16, 16, 32, 32, 64, 128, 256, 1024];
const COLS: [usize; 16] = [1, 2, 4, 8, 16, 16, 32, 48, 64, 128, 256, 512, 1024, 2048, 4096, 16_384];

/// The choices that make a case. Each step and sink has a seed of its own, so that shrinking can drop one
/// and keep the others much as they were.
#[derive(Clone)]
pub struct Recipe {
    rows: usize,
    cols: usize,
    seed: u64,
    steps: Vec<u64>,
    sinks: Vec<u64>,
}

impl Recipe {
    /// The strategy.
    pub fn any() -> impl Strategy<Value = Recipe> {
        let around = |edges: [usize; 16]| (0..16usize, 0..3usize).prop_map(move |(edge, off)| edges[edge] + off - 1);
        let seed = || any::<u64>().no_shrink();
        (vec(seed(), 1..5), vec(seed(), 0..9), around(ROWS), around(COLS), seed()).prop_map(
            |(sinks, steps, rows, cols, seed)| {
                // Most cases are small. A few give several blocks a full load.
                let pixels = if seed % 8 == 0 { 70_000 } else { 6000 };
                let (rows, cols) = match (rows * cols > pixels, seed % 3) {
                    _ if has_many_blocks(seed) => {
                        let pixels = PIXELS_FOR_MANY_BLOCKS + (seed >> 8) as usize % (2 * PIXELS_FOR_MANY_BLOCKS);
                        (pixels.div_ceil(cols.max(1)), cols.max(1))
                    }
                    (true, 0) => (rows, pixels / rows),
                    (true, _) => (pixels.div_ceil(cols), cols),
                    (false, _) => (rows, cols),
                };
                Recipe { rows, cols, seed, steps, sinks }
            },
        )
    }

    /// The items of a batch: the case, and the same choices at two other sizes.
    pub fn cases(&self) -> [Case; 3] {
        let resized = |rows: usize, cols: usize| Recipe { rows, cols, ..self.clone() }.case();
        let (rows, cols) = (self.rows, self.cols);
        let (fewer, more) = if has_many_blocks(self.seed) { (cols, 1) } else { (cols / 2 + 1, rows % 3) };
        [self.case(), resized(rows + more, fewer), resized(rows, cols.next_multiple_of(16))]
    }

    /// Builds the case.
    pub fn case(&self) -> Case {
        let mut builder = Builder::new(self.seed, (self.rows, self.cols).into());
        for &seed in &self.steps {
            builder.rng.seed(seed);
            steps::any(&mut builder);
        }
        let last = *builder.pool.last().expect("the first input");
        for (index, &seed) in self.sinks.iter().enumerate() {
            builder.rng.seed(seed);
            let src = if index == 0 { last } else { builder.recent() };
            sinks::add_sink(&mut builder, src);
        }
        if has_many_blocks(self.seed) {
            sinks::add_large_fold(&mut builder);
        }
        builder.case
    }
}

/// These cases fold an image that is large enough for a grid of many blocks.
fn has_many_blocks(seed: u64) -> bool {
    seed % 8 == 1
}

impl fmt::Debug for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.case().fmt(f)
    }
}
