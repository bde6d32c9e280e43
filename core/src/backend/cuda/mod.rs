//! The CUDA back end.
//!
//! `driver` and `nvrtc` make every call into the two libraries. On them stand the [`Gpu`], its [`Stream`]s, and the
//! [`Buffer`]s, [`LoadedKernel`]s and [`ResultBuffer`]s that a [`Queue`] puts in order. None of these knows what a
//! kernel computes: that is left to `executor`.

/// Declares a table of a library's functions, which all return one type, and a way to fill it.
macro_rules! functions {
    ($(#[$doc:meta])* struct $table:ident -> $status:ty; $($name:ident($($argument:ty),*);)*) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub(super) struct $table {
            $(pub(super) $name: unsafe extern "C" fn($($argument),*) -> $status,)*
        }

        impl $table {
            /// Fails with the name of a function that the library lacks.
            pub(super) fn resolve(library: &'static Library) -> Result<$table, &'static str> {
                // SAFETY: each signature is that of the library's header, and the library is never unloaded.
                unsafe { Ok($table { $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)* }) }
            }
        }
    };
}

mod backend;
mod buffer;
mod driver;
mod executor;
mod explain;
#[cfg(feature = "dynamic")]
mod fence;
mod gpu;
mod kernel;
mod nvrtc;
mod pinned;
mod poll;
mod queue;
mod report;
mod results;
mod stream;
#[cfg(test)]
mod tests;
mod variants;
mod workspace;

pub(crate) use backend::Cuda;
pub(crate) use explain::explain_for_h100;
#[cfg(feature = "dynamic")]
pub use fence::Fence;
pub use nvrtc::compile_cubin;
pub use report::cuda_report;
pub(crate) use stream::Stream;

use super::{Copy2d, Direction, disk_cache};
use buffer::Buffer;
use driver::{Grid, Properties};
use gpu::Gpu;
use kernel::{KernelSource, LoadedKernel};
use pinned::PinnedBuffer;
use queue::Queue;
use results::ResultBuffer;

use crate::Error;

fn unavailable(reason: impl Into<String>) -> Error {
    Error::CudaUnavailable { reason: reason.into() }
}
