//! The device suite: every test runs on `Device::best()`, which `GRIDFUSE_DEVICE` steers.
//!
//! It is one binary with its fixtures built in, so that it can be carried to a machine without Rust.
//! A test on more than about a million pixels has `large` in its name.

mod allocation;
mod antialias;
mod architecture;
mod arithmetic;
mod bad_input;
mod batches;
mod cliffs;
mod devices;
mod dynamic;
mod even_bins;
mod functions;
mod fusion;
mod groups;
mod interop;
mod language;
mod lazy;
mod levels;
mod limits;
mod lists;
mod matching;
mod memory;
mod nvrtc;
mod objects;
mod opencl;
mod opencv;
mod opencv_colour;
mod opencv_spatial;
mod operands;
mod patches;
mod pipelines;
mod planner;
mod policy;
mod random;
mod reductions;
mod searches;
mod shortcuts;
mod spatial;
mod spatial_bad_input;
mod spatial_sweeps;
mod sweeps;
mod transcendental;
mod update;
mod usage;
mod video;
mod vocabulary;
