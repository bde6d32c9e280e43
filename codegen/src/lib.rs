//! The IR, planner and CUDA emitter behind `gridfuse`. Use that crate: nothing here is
//! stable.
//!
//! Everything is a pure function, in this order:
//!
//! 1. A [`tape`] holds the structure of a call.
//! 2. The [`passes`] lower it to the [`ir`], which both back ends run.
//! 3. The [`plan`] decides how a GPU walks each pass.
//! 4. The emitter writes that as [`cuda`] text.

#![forbid(unsafe_code)]

pub mod cuda;
pub mod ir;
pub mod passes;
pub mod plan;
pub mod tape;
