//! How a pass runs on a GPU.

pub(crate) mod tuning;

/// A user's overrides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Policy {
    pub threads: Option<u32>,
    pub blocks_per_multiprocessor: Option<u32>,
    pub max_blocks: Option<u32>,
    pub lanes: Option<u32>,
}
