//! How an NVIDIA GPU runs a pass: its plan, and its CUDA text.
//!
//! A kernel is a *walk*, which hands out pixels, and a *method* for each sink, which takes them. They meet at typed
//! *sites*, and neither knows the other's code. Each step depends on more of the call than the one before:
//!
//! | Step | Depends on | Made |
//! |---|---|---|
//! | [`Survey`] | the pass and the chip | once for a tape |
//! | [`Layout`] | addresses, pitches, classes of size and the policy | at every call; with the tape, it keys the kernel |
//! | [`Kernel`] | nothing more | once for a layout |
//! | [`Launch`] | sizes | at every call |

mod batch;
mod body;
mod emit;
mod kernel;
mod method;
mod plan;
mod site;
mod walk;

pub use batch::{BatchKernel, BatchLaunch};
pub use kernel::{Kernel, Source, translation_unit};
pub use plan::{Addresses, Chip, Launch, Layout, Policy, Survey};
