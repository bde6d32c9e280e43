//! Connected components, and what is made of them.

mod canny;
mod label;
mod regions;

pub use canny::{EdgePixel, canny, canny_l2};
pub use label::{Connect, label};
pub use regions::{Region, regions};
