//! The IR, planner and CUDA emitter behind gridfuse.

#![forbid(unsafe_code)]

pub mod ir;
