//! The IR, planner and emitters behind `gridfuse`. Use that crate: nothing here is stable.
//!
//! Everything is a pure function, in this order:
//!
//! 1. A [`tape`] holds the structure of a call.
//! 2. The [`phases`] lower it to the [`ir`], which every back end runs.
//! 3. [`cuda`] plans a kernel for each pass, and writes its text. [`opencl`] does the same in a plainer way.

#![forbid(unsafe_code)]

pub mod cuda;
pub mod ir;
pub mod opencl;
pub mod phases;
pub mod tape;
mod text;
