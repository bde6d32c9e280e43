//! One launch: its grid, and how the image is cut up among its threads.

use super::tuning::*;
use super::{ChunkOffset, Parameters, Policy, Schedule};
use crate::ir::{Cells, Grouping, Pass, Slot};

/// A kernel's plan, with the arguments of one call.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub pass: &'a Pass,
    pub schedule: &'a Schedule,
    pub arguments: &'a [u64],
    pub rows: u64,
    pub cols: u64,
}

impl<'a> Call<'a> {
    pub fn new(pass: &'a Pass, schedule: &'a Schedule, arguments: &'a [u64]) -> Self {
        let (rows, cols) = pass.shape.get(arguments);
        Call { pass, schedule, arguments, rows, cols }
    }

    pub fn word(&self, slot: Slot) -> u64 {
        self.arguments[slot as usize]
    }

    pub fn cells(&self, grouping: Grouping) -> Cells {
        grouping.cells(self.pass.shape, self.arguments)
    }
}

/// How a walk cuts up one call's image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Partition {
    pub pieces: Pieces,
    /// How many threads there is work for.
    pub threads: u64,
    pub granularity: Granularity,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Pieces {
    /// The image is one long row of spans, each a warp's, and a rest.
    Spans,
    /// Each row has so many whole chunks, and two ends.
    Chunks {
        per_row: u64,
        offset: ChunkOffset,
    },
    /// Each cell has so many bands of rows, each a block's.
    CellBands {
        per_cell: u64,
        rows: u64,
        offset: ChunkOffset,
    },
    Strips(Strips),
}

/// An image that is cut into strips of columns and bands of rows. A team of lanes takes one band of one strip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strips {
    pub count: u64,
    pub cols: u64,
    pub band_rows: u64,
    pub team: u64,
}

impl Strips {
    /// What every walk of strips has in `p`.
    pub fn parameters(list: &mut Parameters<'_>) {
        list.word("strips", |_, launch| launch.strips().count);
        list.word("strip_cols", |_, launch| launch.strips().cols);
        list.word("band_rows", |_, launch| launch.strips().band_rows);
        list.word("team", |_, launch| launch.strips().team);
    }

    /// What a walk whose blocks each take a tile of one strip has in `p` too. See `Tile` in `grid.cuh`.
    pub fn tile_parameters(list: &mut Parameters<'_>) {
        list.word("per_strip", |_, launch| (1u64 << 63).div_ceil(launch.strips().count));
    }
}

/// What takes a piece of work, and so how a small image can be spread over the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Granularity {
    /// A whole block does.
    Block,
    /// A warp does, but blocks keep their size.
    WarpOfFullBlock,
    /// A warp does, and blocks shrink when there is little to do.
    Warp,
    /// A warp does, and works for so long that even a few are given a multiprocessor each.
    LongWarp,
}

/// Whether a launch has blocks that wait for later ones, which must then be resident.
pub(crate) type Wait = fn(&Launch) -> bool;

/// A kernel, fitted to one call's sizes.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The grid.
    pub blocks: u32,
    /// In a block: those of the kernel, or fewer if they would have nothing to do.
    pub threads: u32,
    /// Its blocks wait for each other, so all must be resident.
    pub cooperative: bool,
    /// The bytes of scratch that it needs to find zeroed.
    pub zeroed_bytes: u64,
    /// The bytes of other scratch.
    pub plain_bytes: u64,
    pub(crate) pieces: Pieces,
    /// There are more pieces than the grid takes at once.
    pub(crate) loops: bool,
}

impl Launch {
    pub(crate) fn new(call: &Call<'_>, waits: &[Wait], policy: Policy, resident: u32) -> Launch {
        let Schedule { survey, layout, walk, block, methods, .. } = call.schedule;
        let (threads, is_persistent) = (u64::from(block.threads), survey.is_persistent());
        let most_blocks = match is_persistent || policy.blocks_per_multiprocessor.is_some() {
            true => call.schedule.filling_blocks(policy, resident),
            // A cursor that moves a few strides past the last row stays within 32 bits.
            false => (1 << 28) / block.threads,
        };
        let most_blocks = u64::from(most_blocks.min(policy.max_blocks.unwrap_or(u32::MAX)));

        let Partition { pieces, threads: walking, granularity } = walk.partition(call, most_blocks * threads);
        let loops = walking > most_blocks * threads;
        let mut launch = Launch {
            blocks: 1,
            threads: block.threads,
            cooperative: false,
            zeroed_bytes: 0,
            plain_bytes: 0,
            pieces,
            loops,
        };
        launch.cooperative = waits.iter().any(|wait| wait(&launch));

        let busy = methods.iter().map(|method| method.finishing_threads(call)).fold(walking, u64::max);
        let most_blocks =
            if layout.order.has_waves() && !launch.cooperative { most_blocks * WAVES } else { most_blocks };
        // Warps are spread over the blocks, so a few blocks too many use more of the GPU.
        let small_blocks = busy.div_ceil(threads.min(SMALL_THREADS.into()));
        let wanted = match granularity {
            Granularity::LongWarp if is_persistent => {
                small_blocks.max(busy.div_ceil(32).min(survey.chip.multiprocessors.into()))
            }
            Granularity::Warp | Granularity::WarpOfFullBlock if is_persistent => small_blocks,
            _ => busy.div_ceil(threads),
        };
        if busy > threads {
            launch.blocks = wanted.min(most_blocks) as u32;
        }
        // In a full grid smaller blocks would fit two to a multiprocessor, and be spread unevenly.
        let may_shrink = matches!(granularity, Granularity::Warp | Granularity::LongWarp) && !layout.is_batched;
        if may_shrink && u64::from(launch.blocks) < most_blocks {
            launch.threads =
                busy.div_ceil(launch.blocks.into()).next_multiple_of(SMALL_THREADS.into()).min(threads) as u32;
        }
        [launch.zeroed_bytes, launch.plain_bytes] = Parameters::bind(call, &launch, None, &mut |_| {});
        launch
    }

    /// For the walks and the methods that have strips.
    pub(crate) fn strips(&self) -> Strips {
        let Pieces::Strips(strips) = self.pieces else { unreachable!("{:?} has no strips", self.pieces) };
        strips
    }
}
