//! Every number that was chosen for speed, apart from the algorithms that use it.

use std::ops::RangeInclusive;

/// A field with a wider halo than this beneath it is stored before another stencil reads it.
pub const MAX_CHAIN_HALO: u32 = 5;
/// The same for a field with this many fields beneath it.
pub const MAX_TILE_FIELDS: usize = 12;
/// The smallest tile worth a block, as rows and columns.
pub const SMALLEST_TILE: [i64; 2] = [8, 32];
/// The most shared memory that the fields of the smallest tile may need.
pub const MAX_TILE_BYTES: usize = 40 << 10;
/// A sampled field is stored when inlining would repeat more nodes than this at each pixel.
pub const MAX_REPEATED_NODES: usize = 1024;

/// The bytes that a thread loads before it uses the first: enough to hide the latency of memory.
pub const BYTES_IN_FLIGHT: u32 = 64;
/// The same in a block that loops over the image, which has fewer threads beside it.
pub const PERSISTENT_BYTES_IN_FLIGHT: u32 = 96;
/// The same for a patch of a tile,
pub const PATCH_BYTES_IN_FLIGHT: u32 = 128;
/// and for one that computes nothing, and so has registers to spare.
pub const COPIED_BYTES_IN_FLIGHT: u32 = 192;
/// The input that a kernel prefetches while the one before it finishes.
pub const PREFETCH_BYTES: u32 = 4 << 20;
/// The warps that share that.
pub const PREFETCH_WARPS: u32 = 2048;
/// Gathers are prefetched at one pixel in this many,
pub const PREFETCH_STRIDE: u32 = 8;
/// if a pixel reads no more rows than this.
pub const MAX_PREFETCHED_LINES: usize = 8;
/// The most chunks whose loads are issued together.
pub const MAX_UNROLL: u32 = 4;
/// The same along the rows of a reduction for each row, which may have fewer rows than the GPU has warps.
pub const MAX_ROW_UNROLL: u32 = 8;
/// The most bytes of one operand in a chunk. Wider chunks waste the L1 cache's bandwidth.
pub const MAX_OPERAND_BYTES: u32 = 48;
/// The bytes that an integral stores for a chunk. Each row of chunks costs a scan across the warp, whatever their width.
pub const INTEGRAL_CHUNK_BYTES: u32 = 32;
/// The most bytes of all operands in a chunk.
pub const MAX_CHUNK_BYTES: u32 = 128;
/// The most nodes in an unrolled loop, which bounds compile time.
pub const MAX_UNROLLED_NODES: u32 = 1536;
/// The most 32-bit words of state that a thread keeps for its columns.
pub const MAX_COLUMN_WORDS: u32 = 16;
/// The most lanes when each has state of its own.
pub const MAX_COLUMN_LANES: u32 = 8;
/// The most bytes of full states for a chunk of whole columns: one block collects those of all the panel's groups.
pub const MAX_COLUMN_STATE_BYTES: u32 = 64;
/// Registers that a thread needs beside its data.
pub const BASE_REGISTERS: u32 = 20;

/// Threads in a block that loops over the image. One such block fills a multiprocessor.
pub const PERSISTENT_THREADS: u32 = 1024;
/// A reduction that reads this much gains from letting the faster multiprocessors take more of it,
pub const VAST_BYTES: u64 = 768 << 20;
/// so its grid is this many times what fits,
pub const WAVES: u64 = 8;
/// in blocks of this many threads: while one finishes, another reads.
pub const WAVE_THREADS: u32 = 512;
/// Threads in a block that folds whole columns. If the work is light, one such block fills a multiprocessor.
pub const COLUMN_THREADS: u32 = 512;
/// A light kernel computes at most this many nodes for each byte that it loads,
pub const MAX_LIGHT_WORK: u32 = 2;
/// in chunks of at least so many. With less, two blocks fit on a multiprocessor, and a grid of one each spreads unevenly.
pub const MIN_LIGHT_CHUNK_BYTES: u32 = 16;
/// Threads in a block that only stores, or that takes a tile.
pub const SMALL_THREADS: u32 = 256;
/// Threads that take tiles on one multiprocessor: while some blocks load, others compute.
pub const TILE_THREADS: u32 = 1024;
/// The fewest rows that a thread walks down.
pub const MIN_BAND: u64 = 8;
/// The bytes that one team moves, at most, as it resamples a run of a row. Short runs keep memory busy to the end,
pub const SAMPLED_RUN_BYTES: u64 = 2560;
/// within these counts of chunks: fewer do not repay what the row shares.
pub const SAMPLED_RUN: RangeInclusive<u64> = 128..=256;
/// With this many scalars gathered for each pixel, a thread takes one pixel at a time.
pub const MANY_GATHERS: u32 = 8;
/// The most chunks of such a run that are unrolled.
pub const MAX_SAMPLED_UNROLL: u32 = 2;
/// Rows are cut up only when there are fewer of them than the teams divided by this.
pub const ROWS_TO_FILL: u64 = 8;
/// A block folds each cell when cells are few and have more pieces than this.
pub const MAX_TEAM_PIECES: u64 = 512;

/// A block takes a band of one tile when tiles have at least these rows and columns,
pub const SMALLEST_CELL: (u64, u64) = (64, 64);
/// and there are at most so many,
pub const FEW_CELLS: u64 = 256;
/// or each has this many pixels, which outweigh its finish.
pub const LARGE_CELL_PIXELS: u64 = 128 << 10;
/// A warp walks down tiles of up to this many rows by itself.
pub const MAX_WHOLE_TILE_ROWS: u64 = 32;

/// The most keys of a histogram whose counts every block adds to, whether it has met them or not.
pub const MAX_TALLIED_KEYS: u32 = 1024;
/// The most shared memory for the copies of one histogram; one copy may take all that there is.
pub const HISTOGRAM_COPY_BYTES: u32 = 64 << 10;
/// The largest table of arguments that is copied to shared memory.
pub const MAX_SHARED_TABLE_BYTES: u32 = 4 << 10;
/// The same for the part of an image that pixels look their values up in.
pub const MAX_PALETTE_BYTES: u32 = 5 << 10;
/// The counters in each warp's table for a grouped histogram.
pub const WARP_TABLE_COUNTERS: u32 = 1024;
/// Whole-image states are folded together up to this many bytes.
pub const MAX_TOTALS_BYTES: u32 = 128;

/// Tiles to try, as rows and columns, best first.
pub const TILES: [[u32; 2]; 6] = [[64, 256], [64, 128], [32, 128], [32, 64], [16, 64], [8, 32]];
/// The same when some field is read transposed.
pub const SQUARE_TILES: [[u32; 2]; 4] = [[128, 128], [64, 64], [32, 32], [8, 32]];
/// The shared memory that a tile aims for, so that several blocks share a multiprocessor.
pub const TILE_BYTES: u32 = 48 << 10;
/// A tile of at most so many pixels has a wide halo,
pub const SMALL_TILE_PIXELS: u32 = 2048;
/// and may take this much rather than shrink.
pub const SMALL_TILE_BYTES: u32 = 72 << 10;
/// The most nodes that a thread computes for one field of a tile.
pub const MAX_PATCH_NODES: u32 = 2560;
/// The most rows in a thread's patch.
pub const MAX_PATCH_ROWS: u32 = 12;
/// The most 32-bit values that a thread keeps of the rows around the one that it computes.
pub const MAX_WINDOW_WORDS: u32 = 64;
/// Lanes whose patches lie further apart than this in shared memory meet in its banks. Only a store is worth that.
pub const MAX_PLANE_ACCESS_BYTES: u32 = 16;
/// The first half of a separable filter stays in registers up to this many rows of halo.
pub const MAX_REGISTER_HALO: u32 = 3;

/// The fewest train rows that a block searches, unless there are no more.
pub const MIN_TRAIN_RUN: u64 = 512;
/// A matcher's blocks on one multiprocessor, when it uses tensor cores. Short rows leave registers for twice as many.
pub const TENSOR_BLOCKS: u32 = 2;
/// The same when it does not, and its tile of pairs fits in 64 registers.
pub const PLAIN_BLOCKS: u32 = 3;
/// The most 32-bit words of state in a thread's tile of pairs.
pub const MAX_PAIR_WORDS: u32 = 96;
