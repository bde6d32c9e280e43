//! What the suites in this package share.

mod process;

pub use process::{alone, skip};
