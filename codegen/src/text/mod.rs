//! What the emitters of CUDA and of OpenCL C share. The text is in the subset of C that both take, and each defines the
//! helpers that it names.

pub(crate) mod code;
pub(crate) mod spelling;
