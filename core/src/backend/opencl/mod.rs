//! The OpenCL back end.
//!
//! OpenCL 1.2 has handles where CUDA has addresses. So each buffer has a number, which stands in the high bits of the
//! addresses in an argument block, and a kernel is given the buffer and the offset.

mod backend;
mod buffer;
mod build;
mod executor;
mod gpu;
mod launch;
mod pinned;
mod platform;
mod report;
mod results;
mod schedule;
mod scratch;
mod stream;
mod uses;

pub(crate) use backend::OpenCl;
pub use report::opencl_report;
