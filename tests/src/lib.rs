//! What the suites in this package share.

pub mod fixtures;
pub mod model;
mod process;
pub mod random;
pub mod runner;
mod tester;

pub use process::{alone, skip};
pub use tester::{Tester, architectures, compile_kernels, device, have_nvrtc};
