//! Host memory that the driver has allocated, and copies to and from while the host goes on.

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::enqueue_map_buffer;
use opencl3::event::Event;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use opencl3::types::CL_BLOCKING;

use super::buffer::{Memory, refusal};
use super::gpu::Gpu;
use super::uses::Uses;
use crate::Result;
use crate::backend::PinnedMemory;

/// A buffer that stays mapped. Only its host address is ever used.
pub(super) struct Pinned {
    memory: Memory,
    start: *mut u8,
    pub uses: Uses,
}

// SAFETY: the mapping belongs to no thread, and its owner orders the accesses to it.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    /// Zeroed. `bytes` is not 0.
    pub fn new(gpu: &Arc<Gpu>, bytes: usize) -> Result<Pinned> {
        let memory = Memory::reserve(gpu, bytes as u64, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)?;
        let (queue, access, mut start) = (gpu.idle_queue.get(), CL_MAP_READ | CL_MAP_WRITE, ptr::null_mut());
        // SAFETY: the buffer has so many bytes, and they are mapped when the call returns.
        unsafe {
            let mapped =
                enqueue_map_buffer(queue, memory.handle(), CL_BLOCKING, access, 0, bytes, &mut start, 0, ptr::null());
            drop(Event::new(mapped.map_err(refusal(gpu, "clEnqueueMapBuffer", memory.bytes))?));
            start.cast::<u8>().write_bytes(0, bytes);
        }
        Ok(Pinned { memory, start: start.cast(), uses: Uses::default() })
    }

    fn wait(&self, writes: bool) -> Result<()> {
        self.uses.before(writes).iter().try_for_each(|copy| copy.wait(&self.memory.gpu))
    }
}

impl PinnedMemory for Pinned {
    fn start(&self) -> *mut u8 {
        self.start
    }

    fn wait_to_read(&self) -> Result<()> {
        self.wait(false)
    }

    fn wait_to_write(&mut self) -> Result<()> {
        self.wait(true)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // A copy whose wait fails has ended too.
        self.uses.before(true).iter().for_each(|copy| _ = copy.wait(&self.memory.gpu));
        let queue = &self.memory.gpu.idle_queue;
        // SAFETY: it is this buffer's mapping, and nothing uses it any more.
        let unmapped = unsafe { queue.enqueue_unmap_mem_object(self.memory.handle(), self.start.cast(), &[]) };
        let _ = unmapped.and_then(|event| event.wait());
    }
}
