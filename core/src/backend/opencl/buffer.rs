//! Device memory that any stream may use.

use std::ptr;
use std::sync::Arc;

use gridfuse_codegen::opencl::OFFSET_BITS;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::event::Event;
use opencl3::memory::{self, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{cl_mem, cl_mem_flags};

use super::gpu::Gpu;
use super::uses::Uses;
use crate::{Error, Result, backend};

/// The numbers of a device's buffers. None is 0, which is the address of an image with no bytes.
#[derive(Default)]
pub(super) struct Numbers {
    last: u64,
    free: Vec<u64>,
}

impl Numbers {
    fn take(&mut self) -> Option<u64> {
        self.free.pop().or_else(|| {
            self.last = Some(self.last + 1).filter(|&next| next >> (u64::BITS - OFFSET_BITS) == 0)?;
            Some(self.last)
        })
    }
}

/// One allocation. The driver keeps it for the work that is in flight when it is dropped.
pub(super) struct Memory {
    words: memory::Buffer<u32>,
    pub bytes: u64,
    pub number: u64,
    pub gpu: Arc<Gpu>,
}

impl Memory {
    /// The driver may put off finding the memory until its first use.
    pub fn reserve(gpu: &Arc<Gpu>, bytes: u64, flags: cl_mem_flags) -> Result<Memory> {
        let len = usize::try_from(bytes.div_ceil(4).max(1)).ok().filter(|_| bytes <= gpu.offer.largest_buffer);
        let len = len.ok_or_else(|| exhausted(gpu, bytes))?;
        // SAFETY: no flag speaks of the host's pointer.
        let words = unsafe { memory::Buffer::create(&gpu.context, flags, len, ptr::null_mut()) };
        Memory::numbered(words.map_err(refusal(gpu, "clCreateBuffer", bytes))?, bytes, gpu)
    }

    /// Memory that is really there, since its first word at least has been zeroed, and the event of that.
    pub fn new(gpu: &Arc<Gpu>, queue: &CommandQueue, bytes: u64, is_zeroed: bool) -> Result<(Memory, Event)> {
        let mut memory = Memory::reserve(gpu, bytes, CL_MEM_READ_WRITE)?;
        let filled = if is_zeroed { bytes.next_multiple_of(4).max(4) as usize } else { 4 };
        // SAFETY: those bytes are within it, and nothing else has it.
        let event = unsafe { queue.enqueue_fill_buffer(&mut memory.words, &[0], 0, filled, &[]) };
        Ok((memory, event.map_err(refusal(gpu, "clEnqueueFillBuffer", bytes))?))
    }

    /// The buffer that is one of its equal parts, and that keeps all of it. `bytes` is a multiple of any alignment.
    pub fn part(&self, index: usize, bytes: u64) -> Result<Memory> {
        let (gpu, len) = (Arc::clone(&self.gpu), bytes as usize / 4);
        // SAFETY: the driver checks the region.
        let words = unsafe { self.words.create_sub_buffer(CL_MEM_READ_WRITE, index * len, len) };
        Memory::numbered(words.map_err(refusal(&gpu, "clCreateSubBuffer", bytes))?, bytes, &gpu)
    }

    fn numbered(words: memory::Buffer<u32>, bytes: u64, gpu: &Arc<Gpu>) -> Result<Memory> {
        let number = gpu.numbers.lock().take().ok_or_else(|| exhausted(gpu, bytes))?;
        Ok(Memory { words, bytes, number, gpu: Arc::clone(gpu) })
    }

    pub fn handle(&self) -> cl_mem {
        self.words.get()
    }

    pub fn address(&self) -> u64 {
        self.number << OFFSET_BITS
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.gpu.numbers.lock().free.push(self.number);
    }
}

fn exhausted(gpu: &Gpu, bytes: u64) -> Error {
    Error::OutOfMemory { device: gpu.place.to_string(), bytes: bytes.into() }
}

/// What becomes of a failure of a call that allocates.
pub(super) fn refusal<E: Into<ClError>>(gpu: &Gpu, call: &'static str, bytes: u64) -> impl FnOnce(E) -> Error {
    move |error| match error.into() {
        ClError(
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE,
        ) => exhausted(gpu, bytes),
        error => gpu.failure(call)(error),
    }
}

/// An image's memory, with the work on it.
pub(super) struct Buffer {
    pub memory: Memory,
    pub uses: Uses,
}

impl backend::Buffer for Buffer {
    fn address(&self) -> u64 {
        self.memory.address()
    }
}
