//! Sinks that write images.

mod integral;
mod store;
mod update;

pub use integral::integral;
pub use store::{split, store, store_planar};
pub use update::{update, update_with};
