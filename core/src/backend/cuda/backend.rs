//! A CUDA stream as a [`Backend`].

use std::sync::Arc;

use gridfuse_codegen::ir::Program;
use gridfuse_codegen::phases::Prices;

use super::variants::Variants;
use super::{Gpu, PinnedBuffer, Stream, executor, explain};
use crate::backend::stats::Counters;
use crate::backend::{
    Backend, Buffer, Code, Copy2d, Direction, Dispatch, Explanation, Outputs, PinnedMemory, Place, downcast,
};
use crate::{Error, Result};

/// One stream on one GPU.
pub(crate) struct Cuda(pub(crate) Arc<Stream>);

impl Cuda {
    /// How many GPUs the driver sees.
    pub(crate) fn count() -> Result<usize> {
        Gpu::count()
    }

    /// A new stream on the GPU with this number.
    pub(crate) fn open(ordinal: usize) -> Result<Cuda> {
        Stream::new(&Gpu::open(ordinal)?).map(Cuda)
    }

    pub(crate) fn place_of(ordinal: usize) -> Place {
        Place { kind: "cuda", ordinal: Some(ordinal) }
    }
}

pub(super) fn own_buffer(buffer: &dyn Buffer) -> &super::Buffer {
    downcast(buffer)
}

impl Backend for Cuda {
    fn place(&self) -> Place {
        Cuda::place_of(self.0.gpu().ordinal())
    }

    fn gpu_name(&self) -> Option<&str> {
        Some(self.0.gpu().name())
    }

    fn new_stream(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Cuda(Stream::new(self.0.gpu())?)))
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn check_can_wait(&self, operation: &'static str) -> Result<()> {
        self.0.raw.check_not_capturing(operation)
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Box<dyn Buffer>> {
        let allocate = if zeroed { super::Buffer::zeroed } else { super::Buffer::new };
        let buffer = match allocate(&self.0, bytes) {
            Err(Error::OutOfMemory { .. }) => {
                self.0.lock()?.release_idle_memory();
                allocate(&self.0, bytes)
            }
            outcome => outcome,
        };
        Ok(Box::new(buffer?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn PinnedMemory>> {
        Ok(Box::new(PinnedBuffer::new(&self.0, bytes)?))
    }

    unsafe fn copy(&self, buffer: Option<&dyn Buffer>, copy: Copy2d, direction: Direction) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match direction {
                Direction::ToDevice => self.0.upload(buffer.map(own_buffer), copy),
                Direction::ToHost => self.0.download(buffer.map(own_buffer), copy),
            }
        }
    }

    unsafe fn copy_async(
        &self,
        host: &dyn PinnedMemory,
        buffer: Option<&dyn Buffer>,
        copy: Copy2d,
        direction: Direction,
        operation: &'static str,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { downcast::<PinnedBuffer>(host).enqueue(&self.0, buffer.map(own_buffer), copy, direction, operation) }
    }

    fn lend(&self, buffer: &dyn Buffer, writes: bool) -> Result<()> {
        self.0.lock()?.lend(own_buffer(buffer), writes)
    }

    fn prices(&self) -> Prices {
        Prices::GPU
    }

    // A kernel depends on how its images lie in memory, so it is compiled, and counted, when a call first needs it.
    fn compile(&self, program: &Program, _: &Counters) -> Box<Code> {
        Box::new(Variants::new(program, self.0.gpu()))
    }

    fn prepare(&self, mut dispatch: Dispatch<'_>) -> Result<()> {
        dispatch.size_intermediates()?;
        executor::steps(self.0.gpu(), &dispatch).map(drop)
    }

    fn explain(&self, mut dispatch: Dispatch<'_>) -> Result<Explanation> {
        dispatch.size_intermediates()?;
        let steps = executor::steps(self.0.gpu(), &dispatch)?;
        let passes = Vec::from_iter(steps.iter().map(|step| (step.place, Some(step.kernel()))));
        Ok(explain::describe(&dispatch.works, &passes, self.0.gpu().chip(), dispatch.policy))
    }

    unsafe fn run(&self, dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { executor::enqueue(&self.0, dispatch, outputs) }
    }
}
