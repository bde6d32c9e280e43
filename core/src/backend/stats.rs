//! What a device has done so far.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counts since a device was opened. The CPU and OpenCL devices count their programs as compiles and their passes as
/// launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Kernels launched.
    pub launches: u64,
    /// Kernels compiled, because neither cache had them.
    pub compiles: u64,
    /// Kernels found in the memory cache.
    pub memory_hits: u64,
    /// Kernels loaded from the disk cache.
    pub disk_hits: u64,
}

/// The live form of [`Stats`].
#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub(crate) launches: AtomicU64,
    pub(crate) compiles: AtomicU64,
    pub(crate) memory_hits: AtomicU64,
    pub(crate) disk_hits: AtomicU64,
}

impl Counters {
    pub(crate) fn snapshot(&self) -> Stats {
        Stats {
            launches: self.launches.load(Relaxed),
            compiles: self.compiles.load(Relaxed),
            memory_hits: self.memory_hits.load(Relaxed),
            disk_hits: self.disk_hits.load(Relaxed),
        }
    }
}
