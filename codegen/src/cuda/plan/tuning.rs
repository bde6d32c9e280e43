//! The numbers behind the planner's choices. They were measured on an H100.

use std::ops::RangeInclusive;

/// The bytes that a thread loads before it uses the first: enough to hide the latency of memory.
pub const BYTES_IN_FLIGHT: u32 = 64;
/// The bytes in flight for a thread of a persistent grid, which has fewer threads beside it.
pub const PERSISTENT_BYTES_IN_FLIGHT: u32 = 96;
/// The bytes in flight for a thread that computes a patch of a tile.
pub const PATCH_BYTES_IN_FLIGHT: u32 = 128;
/// The bytes in flight for a patch that is only copied, and so leaves registers to spare.
pub const COPIED_BYTES_IN_FLIGHT: u32 = 192;
/// The input that a kernel prefetches while the one before it finishes.
pub const PREFETCH_BYTES: u32 = 4 << 20;
/// The warps that share the prefetching.
pub const PREFETCH_WARPS: u32 = 2048;
/// Gathers are prefetched at one pixel in this many.
pub const PREFETCH_STRIDE: u32 = 8;
/// Gathers are prefetched only if a pixel reads no more rows than this.
pub const MAX_PREFETCHED_LINES: usize = 8;
/// The most chunks whose loads are issued together.
pub const MAX_UNROLL: u32 = 4;
/// The most such chunks in a reduction for each row, which may have fewer rows than the GPU has warps.
pub const MAX_ROW_UNROLL: u32 = 8;
/// The most bytes of one operand in a chunk. Wider chunks waste the L1 cache's bandwidth.
pub const MAX_OPERAND_BYTES: u32 = 48;
/// The bytes that an integral stores for a chunk. A row of chunks of any width costs a scan across the warp.
pub const INTEGRAL_CHUNK_BYTES: u32 = 32;
/// The most bytes of all operands in a chunk.
pub const MAX_CHUNK_BYTES: u32 = 128;
/// The most nodes in an unrolled loop, which bounds compile time.
pub const MAX_UNROLLED_NODES: u32 = 1536;
/// The most 32-bit words of state that a thread keeps for its columns.
pub const MAX_COLUMN_WORDS: u32 = 16;
/// The most lanes when each has state of its own.
pub const MAX_COLUMN_LANES: u32 = 8;
/// The most bytes of full states for a chunk of whole columns: one block collects those of all the strip's other blocks.
pub const MAX_COLUMN_STATE_BYTES: u32 = 64;
/// The most 8- and 16-bit arguments that a thread keeps in registers.
pub const MAX_HELD_ARGUMENTS: usize = 32;
/// Registers that a thread needs beside its data.
pub const BASE_REGISTERS: u32 = 20;

/// Threads in a block that loops over the image. One such block fills a multiprocessor.
pub const PERSISTENT_THREADS: u32 = 1024;
/// A reduction that reads this much takes several waves of blocks, so that the faster multiprocessors do more of it.
pub const WAVE_BYTES: u64 = 768 << 20;
/// A grid of several waves is this many times what fits on the GPU.
pub const WAVES: u64 = 8;
/// Threads in a block of such a grid. Two fit on a multiprocessor, so one reads while the other finishes.
pub const WAVE_THREADS: u32 = 512;
/// Threads in a block that folds whole columns. If the work is light, one such block fills a multiprocessor.
pub const COLUMN_THREADS: u32 = 512;
/// A light kernel computes at most this many nodes for each byte that it loads.
pub const MAX_LIGHT_WORK: u32 = 2;
/// A light kernel has chunks of at least so many bytes. With fewer, two blocks fit on a multiprocessor, and a grid of
/// one for each spreads unevenly.
pub const MIN_LIGHT_CHUNK_BYTES: u32 = 16;
/// Threads in a block that only stores, or that takes a tile.
pub const SMALL_THREADS: u32 = 256;
/// The fewest rows that a thread walks down.
pub const MIN_BAND: u64 = 8;
/// The bytes that one team moves, at most, as it resamples a run of a row. Short runs keep memory busy to the end.
pub const SAMPLED_RUN_BYTES: u64 = 2560;
/// The pixels in a run whose pixels each gather a square. Such work is long, and must spread evenly.
pub const SQUARES_RUN: u64 = 256;
/// The chunks in a resampled run. Fewer do not repay the arithmetic that the row shares.
pub const SAMPLED_RUN: RangeInclusive<u64> = 128..=256;
/// With this many scalars gathered for each pixel, a thread takes one pixel at a time.
pub const MANY_GATHERS: u32 = 8;
/// The least work that a branch skips outside the part of the image that needs it.
pub const MIN_SKIPPED_WORK: u32 = 48;
/// The most chunks of a resampled run that are unrolled.
pub const MAX_SAMPLED_UNROLL: u32 = 2;
/// The registers that a thread keeps for all its columns, when it resamples down a strip.
pub const SEPARABLE_WORDS: u32 = 72;
/// The registers that it needs beside those.
pub const SEPARABLE_REGISTERS: u32 = 32;
/// Threads in a block of such warps.
pub const SEPARABLE_THREADS: u32 = 128;
/// The most words that the lanes of such a warp share for each row.
pub const MAX_ROW_WORDS: u32 = 24;
/// The most primitives in a turn of a loop that waits for memory rather than for arithmetic.
pub const MAX_LIGHT_TURN: u32 = 12;
/// The turns of such a loop whose loads are issued together.
pub const LIGHT_LOOP_TURNS: u32 = 16;
/// Threads in a block whose pixels gather in a loop. They may be few, and should spread over the whole GPU.
pub const LOOPING_THREADS: u32 = 64;
/// Such a thread takes one more pixel for each time that a multiprocessor has so many, up to the most.
pub const LOOPING_SHARE: u64 = 8192;
pub const MAX_LOOPING_RUN: u64 = 8;
/// Rows are cut up only when there are fewer of them than the teams divided by this.
pub const ROWS_TO_FILL: u64 = 8;
/// A block folds each cell when cells are few and have more pieces than this.
pub const MAX_TEAM_PIECES: u64 = 512;

/// A block takes a band of one tile only when tiles have at least these rows and columns.
pub const SMALLEST_CELL: (u64, u64) = (64, 64);
/// Up to this many such tiles are each worth a block.
pub const FEW_CELLS: u64 = 256;
/// A tile of this many pixels is worth a block however many there are: its pixels outweigh its finish.
pub const LARGE_CELL_PIXELS: u64 = 128 << 10;
/// A warp walks down tiles of up to this many rows by itself.
pub const MAX_WHOLE_TILE_ROWS: u64 = 32;

/// The most keys of a histogram whose counts every block adds to, whether it has met them or not.
pub const MAX_TALLIED_KEYS: u32 = 1024;
/// The most shared memory for the copies of one histogram; one copy may take all that there is.
pub const HISTOGRAM_COPY_BYTES: u32 = 64 << 10;
/// The largest table of arguments that is copied to shared memory.
pub const MAX_SHARED_TABLE_BYTES: u32 = 4 << 10;
/// The largest look-up table in an image that is copied to shared memory.
pub const MAX_LUT_BYTES: u32 = 5 << 10;
/// The counters in each warp's table for a grouped histogram.
pub const WARP_TABLE_COUNTERS: u32 = 1024;
/// States that the same blocks share are folded jointly, up to this many bytes.
pub const MAX_JOINT_BYTES: u32 = 128;
/// They cross a warp in one unrolled loop, up to this many nodes.
pub const MAX_JOINT_NODES: u32 = 48;

/// The rows of the tiles to try.
pub const TILE_ROWS: [u32; 12] = [8, 16, 24, 32, 48, 56, 64, 96, 112, 128, 224, 256];
/// Their columns.
pub const TILE_COLS: [u32; 6] = [8, 16, 32, 64, 128, 256];
/// Every block is tried on so many of the best sizes.
pub const SHORTLISTED_TILES: usize = 8;
/// A tile whose rows are shorter than this moves parts of sectors, and is the last resort.
pub const LEAST_ROW_BYTES: usize = 32;
/// The threads of a block to try.
pub const TILE_THREADS: [u32; 2] = [256, 128];
/// The registers of a thread to try.
pub const TILE_REGISTERS: [u32; 4] = [64, 80, 128, 168];
/// The registers of a multiprocessor.
pub const REGISTERS: u32 = 65536;
/// The most tiles on a multiprocessor at once.
pub const MAX_TILE_BLOCKS: u32 = 8;
/// The shared memory that a block takes beside its planes.
pub const RESERVED_SHARED_BYTES: u32 = 1280;
/// The tile against which images are classed as thin or small.
pub const LARGE_TILE: [u32; 2] = [64, 256];
/// The pixels for each multiprocessor that an image which is not small is planned for.
pub const LARGE_SHARE: u32 = 65536;
/// An image with about so many pixels for each multiprocessor may take smaller tiles, to fill the GPU.
pub const SMALL_SHARES: [u32; 4] = [256, 1024, 4096, 16_384];
/// The threads on a multiprocessor for a batch that resamples, unless a pixel has more primitives than the second.
pub const BATCHED_THREADS: u32 = 1024;
pub const MAX_LIGHT_BATCHED_WORK: u32 = 400;
/// The most lanes, and the rows of a band, when a batch resamples down strips.
pub const BATCHED_SEPARABLE: [u32; 2] = [2, 8];
/// The classes of size that a batch's tiles are planned for: those of aligned items, and those of the rest.
pub const BATCH_SHARES: [u32; 2] = [16_384, 4096];
/// An item with fewer rows or columns than this takes the smaller tiles.
pub const MIN_BATCH_SIDE: u64 = 96;
/// The instructions that a patch takes beside its pixels'.
pub const PATCH_OVERHEAD: f64 = 25.0;
/// The instructions that find a row of an image.
pub const ROW_OVERHEAD: u32 = 4;
/// The instructions that shift a chunk between lanes, for a row at an odd address.
pub const SHIFTED_STORE: u32 = 30;
/// An image of this length and few lines takes tiles of its own shape.
pub const MIN_THIN_LENGTH: u64 = 1 << 14;
/// The lines of such tiles.
pub const THIN_LINES: [u32; 4] = [1, 4, 16, 64];
/// The pixels of such tiles, best first.
pub const THIN_TILE_PIXELS: [u32; 6] = [8192, 4096, 2048, 1024, 512, 256];
/// The most pixels in a tile whose pixels loop for long. Small tiles share uneven work evenly.
pub const LOOPING_TILE_PIXELS: u32 = 1024;
/// The most instructions in a patch, unless a single pixel has more.
pub const MAX_PATCH_CODE: f64 = 3200.0;
/// The most rows in a patch.
pub const MAX_PATCH_ROWS: u32 = 16;
/// The most rows in a patch whose sinks reduce rows or tiles.
pub const MAX_GROUPED_ROWS: u32 = 4;
/// The most registers for a patch, unless a single pixel needs more.
pub const MAX_PATCH_REGISTERS: u32 = 168;
/// Narrower patches are tried until one with no more registers than this is no longer the quickest.
pub const LIGHT_PATCH_REGISTERS: u32 = 64;

/// The model of a multiprocessor that takes tiles. Times are in cycles.
#[derive(Debug)]
pub struct TileCosts {
    /// For a byte of global memory.
    pub byte: f64,
    /// The bytes that each row of a tile moves beyond its own, in lines that it shares with the next tile.
    pub row_bytes: f64,
    /// How much slower a patch is for each instruction of its code, which also bounds the time to compile it.
    pub code: f64,
    /// How much slower it is for each register too many.
    pub spill: f64,
    /// The issue slots that every warp takes for a tile, and for each of its stages.
    pub tile_slots: f64,
    pub stage_slots: f64,
    /// The share of a patch's time that is lost for each scheduler that has a warp fewer than the others.
    pub idle_scheduler: f64,
    /// The same for each warp that waits at a barrier for a whole round, if no other block is there to run.
    pub idle_warp: f64,
    /// Work takes longer by this over the warps on the multiprocessor.
    pub few_warps: f64,
    /// For each issue slot of a warp that runs alone.
    pub slot_path: f64,
    /// For a round of loads.
    pub load_path: f64,
    /// For a stage's barrier and border.
    pub stage_path: f64,
    /// For starting a tile.
    pub tile_path: f64,
    /// How many more tiles the busiest multiprocessor has than the mean.
    pub uneven: f64,
    /// The share of a tile's path that nothing hides, as the first tiles start and the last ones end.
    pub start: f64,
    /// What a tile must gain to have rows that are no power of two. Among near ties, such tiles measured slower.
    pub odd_rows: f64,
    /// For each of a multiprocessor's blocks that leaves a state to be folded.
    pub block_finish: f64,
}

/// What is tuned for each chip.
#[derive(Debug)]
pub struct Tuning {
    pub tiles: TileCosts,
}

pub static H100: Tuning = Tuning {
    tiles: TileCosts {
        byte: 0.052,
        row_bytes: 30.0,
        code: 4.6e-5,
        spill: 0.012,
        tile_slots: 25.0,
        stage_slots: 6.0,
        idle_scheduler: 0.16,
        idle_warp: 0.25,
        few_warps: 0.8,
        slot_path: 0.2,
        load_path: 500.0,
        stage_path: 265.0,
        tile_path: 75.0,
        uneven: 0.35,
        start: 2.1,
        odd_rows: 1.04,
        block_finish: 200.0,
    },
};

/// The fewest train rows that a block searches, unless there are no more.
pub const MIN_TRAIN_RUN: u64 = 512;
/// A matcher's blocks on one multiprocessor, when it uses tensor cores. Short rows leave registers for twice as many.
pub const TENSOR_BLOCKS: u32 = 2;
/// A matcher's blocks on one multiprocessor without tensor cores, if its tile of pairs fits in 64 registers.
pub const PLAIN_BLOCKS: u32 = 3;
/// The most 32-bit words of state in a thread's tile of pairs.
pub const MAX_PAIR_WORDS: u32 = 96;

/// The shared memory for a feeder's rows: 4,096 pixels of three floats.
pub const FED_BYTES: u32 = 48 << 10;
/// The most of those rows in a block, and how many a thread takes at once where they fit.
pub const MAX_FED_ROWS: u64 = 12;
pub const STACKED_ROWS: u32 = 4;
/// The most words in a chunk of a feeder's row.
pub const FED_CHUNK_WORDS: u32 = 16;
