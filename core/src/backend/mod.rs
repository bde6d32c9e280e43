//! The back ends, behind one trait. They know programs and bytes, and nothing of images, tapes, sinks or devices.
//!
//! A new one is a folder here that implements [`Backend`], and a constructor in `device/open.rs`.

mod copy;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod disk_cache;
mod dispatch;
mod explanation;
#[cfg(feature = "opencl")]
pub(crate) mod opencl;
mod outputs;
mod place;
mod ptx;
pub(crate) mod stats;
mod words;

use std::any::Any;
use std::sync::Arc;

use gridfuse_codegen::ir::Program;
use gridfuse_codegen::phases::Prices;

pub(crate) use copy::{Copy2d, Direction};
pub(crate) use dispatch::{Borrow, Dispatch, Work, add_intermediates};
pub use explanation::PlannedLaunch;
pub(crate) use explanation::{Explanation, PassPlan};
pub(crate) use outputs::Outputs;
pub(crate) use place::Place;

use crate::Result;
use stats::Counters;

/// A processor with its memory, and one ordered stream of work on it.
///
/// A back end is given only the buffers and the code of its own [`Place`], so it may [`downcast`] them.
pub(crate) trait Backend: Any + Send + Sync {
    fn place(&self) -> Place;

    /// The product name of a GPU or an OpenCL device. The CPU has none.
    fn gpu_name(&self) -> Option<&str>;

    /// Another stream, which shares this one's memory and code.
    fn new_stream(&self) -> Result<Arc<dyn Backend>>;

    /// Waits for all the work on this stream.
    fn synchronize(&self) -> Result<()>;

    /// Refuses `operation` if the host cannot wait for this stream at present.
    fn check_can_wait(&self, _operation: &'static str) -> Result<()> {
        Ok(())
    }

    /// Refuses `operation` if the addresses of this place mean nothing to other code.
    fn check_has_pointers(&self, _operation: &'static str) -> Result<()> {
        Ok(())
    }

    /// Memory for an image. Unless it is `zeroed`, the caller writes every byte before it is read.
    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Box<dyn Buffer>>;

    /// Zeroed host memory for [`copy_async`](Self::copy_async). `bytes` is not 0.
    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn PinnedMemory>>;

    /// Copies to or from the host, after the earlier work on `buffer`, and waits. `None` is foreign memory.
    ///
    /// # Safety
    /// The copy is not empty, and its host rows are valid. Its device rows lie in `buffer`, or in foreign memory on
    /// which no other stream races with it. The caller borrows the side that is written exclusively.
    unsafe fn copy(&self, buffer: Option<&dyn Buffer>, copy: Copy2d, direction: Direction) -> Result<()>;

    /// Starts a copy whose host rows lie in `host`. A back end may also finish it at once.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy). Foreign memory stays valid and free of races until the copy has run.
    unsafe fn copy_async(
        &self,
        _host: &dyn PinnedMemory,
        buffer: Option<&dyn Buffer>,
        copy: Copy2d,
        direction: Direction,
        _operation: &'static str,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(buffer, copy, direction) }
    }

    /// Puts this stream after the earlier work on `buffer`, for work on it that the user enqueues.
    fn lend(&self, _buffer: &dyn Buffer, _writes: bool) -> Result<()> {
        Ok(())
    }

    /// What its work costs, for the planner.
    fn prices(&self) -> Prices;

    /// Makes the code of a program, as far as that does not depend on its arguments. Every stream may use it.
    fn compile(&self, program: &Program, counters: &Counters) -> Box<Code>;

    /// Notes that a program's code was found in the cache. A back end that counts single kernels does nothing.
    fn count_cache_hit(&self, _counters: &Counters) {}

    /// Makes the rest of the code that these arguments need, and runs nothing. Their images may be gone.
    fn prepare(&self, _dispatch: Dispatch<'_>) -> Result<()> {
        Ok(())
    }

    /// Says how [`run`](Self::run) would do each pass, and runs nothing.
    fn explain(&self, dispatch: Dispatch<'_>) -> Result<Explanation>;

    /// Starts the passes, in order. Their results are in `outputs` once that has been fetched.
    ///
    /// # Safety
    /// The views among the arguments are memory of this place. Each lies in one of the borrowed buffers, or is foreign
    /// memory that is valid and free of races until the work has run.
    unsafe fn run(&self, dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()>;
}

/// What a back end has made of a program.
pub(crate) type Code = dyn Any + Send + Sync;

/// The memory of an image. It may be dropped with work in flight.
pub(crate) trait Buffer: Any + Send + Sync {
    /// What stands for its first byte in an argument block.
    fn address(&self) -> u64;
}

/// Host memory that knows which copies are in flight.
pub(crate) trait PinnedMemory: Any + Send + Sync {
    fn start(&self) -> *mut u8;

    /// Waits until no copy writes it.
    fn wait_to_read(&self) -> Result<()> {
        Ok(())
    }

    /// Waits until no copy uses it.
    fn wait_to_write(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A back end's own buffer or code, as the type that it made.
fn downcast<T: Any>(own: &dyn Any) -> &T {
    own.downcast_ref().expect("a back end is given only what it has made")
}
