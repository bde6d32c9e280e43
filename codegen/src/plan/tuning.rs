//! Every number that was chosen for speed, apart from the algorithms that use it.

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
