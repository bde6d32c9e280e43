//! Lazy 2-D expressions fused into one CUDA kernel.

mod error;
mod geometry;

pub use error::{Error, Result};
pub use geometry::{Point, Rect, Size};
