//! Sinks that write images.

pub(crate) mod integral;
pub(crate) mod store;
pub(crate) mod update;

pub use integral::integral;
pub use store::{split, store, store_planar};
pub use update::{update, update_with};
