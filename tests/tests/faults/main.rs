//! What happens when things go wrong. Most of these need `GRIDFUSE_DEVICE=cuda`: a GPU, or the emulator.

mod emulation;
mod support;
