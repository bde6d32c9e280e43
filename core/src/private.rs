//! What macros, tests, benchmarks and the Python package need, and users do not. None of it is covered by semantic versioning.

pub use crate::backend::PlannedLaunch;
pub use crate::backend::cuda::compile_cubin;
pub use crate::device::explain::planned_launches;

/// What the macros expand to.
pub mod lang {
    pub use crate::lang::expansion::*;
}

#[cfg(feature = "dynamic")]
pub use crate::device::interop::bindings::{Fence, fence, on_lent_stream, order_streams, place_of};
