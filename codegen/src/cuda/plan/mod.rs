//! The decisions behind a kernel and its launches. All are made before any text is written.

mod batched;
mod block;
mod choice;
mod extent;
mod gathers;
mod holding;
mod launch;
mod layout;
mod parameters;
mod prefetch;
mod schedule;
mod separation;
pub(crate) mod survey;
pub(crate) mod tuning;

pub(crate) use block::BlockShape;
pub(crate) use choice::Choice;
pub(crate) use extent::Extent;
pub(crate) use gathers::Lut;
pub(crate) use holding::Holding;
pub use launch::Launch;
pub(crate) use launch::{Call, Granularity, Partition, Pieces, Strips, Wait};
pub use layout::Layout;
pub(crate) use layout::{ChunkOffset, Order, first_cells};
pub use parameters::Addresses;
pub(crate) use parameters::Parameters;
pub(crate) use prefetch::prefetched_pieces;
pub(crate) use schedule::{Planning, Schedule};
pub(crate) use separation::{Run, Separation};
pub(crate) use survey::Operand;
pub use survey::Survey;

/// What the planner needs to know of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    /// How many it has.
    pub multiprocessors: u32,
    /// The most that one block can ask for.
    pub shared_bytes: u32,
    /// Its compute capability: 90 for `sm_90`.
    pub architecture: u32,
}

impl Chip {
    /// An H100, for plans that are made without a GPU.
    pub const TYPICAL: Chip = Chip { multiprocessors: 132, shared_bytes: 227 << 10, architecture: 90 };

    /// Whether it has the matrix instructions of `sm_80`.
    pub(crate) fn has_tensor_cores(self) -> bool {
        self.architecture >= 80
    }

    /// Whether those multiply single bits. From `sm_100` on, that instruction is a subroutine of about 100 others.
    pub(crate) fn has_bit_matrices(self) -> bool {
        (80..100).contains(&self.architecture)
    }

    pub(crate) fn tuning(self) -> &'static tuning::Tuning {
        &tuning::H100
    }
}

/// A user's overrides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// In a block: a multiple of 32.
    pub threads: Option<u32>,
    /// In a persistent grid.
    pub blocks_per_multiprocessor: Option<u32>,
    /// In any grid.
    pub max_blocks: Option<u32>,
    /// The pixels in a chunk: a power of two up to 16.
    pub lanes: Option<u32>,
    /// Matchers take the plain path.
    pub avoid_tensor_cores: bool,
}

/// The greatest power of two, up to the widest access, that divides `bytes`.
pub(crate) fn alignment(bytes: u64) -> u32 {
    1 << (bytes | 16).trailing_zeros()
}
