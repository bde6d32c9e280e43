//! What the suites in this package share.

pub mod fixtures;
pub mod library;
pub mod model;
mod process;
pub mod random;
pub mod runner;
pub mod samples;
mod tester;

pub use process::{alone, skip};
pub use tester::{Tester, architectures, compile_kernels, device, have_nvrtc, is_cuda, is_emulated, long_sweep};

#[cfg(doctest)]
#[doc = include_str!("../../docs/macros.md")]
mod macros_guide {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
mod guide {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/inspection.md")]
mod inspection {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/detection.md")]
mod detection {}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}
