//! What macros, tests and benchmarks need, and users do not. None of it is covered by semantic versioning.

pub use crate::cuda::compile_cubin;
