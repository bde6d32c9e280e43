//! What happens when things go wrong. Most of these need `GRIDFUSE_DEVICE=cuda`: a GPU, or the emulator.

mod cards;
mod compiles;
mod copies;
#[cfg(unix)]
mod disk_cache;
mod emulation;
mod exhaustion;
mod foreign;
mod graphs;
mod huge;
mod levelling;
mod lost;
mod neighbour;
mod planted;
mod report;
mod small_gpu;
mod streams;
mod support;
mod ticks;
mod warm;
