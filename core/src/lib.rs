//! Lazy 2-D expressions fused into one CUDA kernel.

mod cpu;
mod cuda;
mod error;
mod geometry;
#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod stats;

pub use error::{Error, Result};
pub use geometry::{Point, Rect, Size};
pub use stats::Stats;
