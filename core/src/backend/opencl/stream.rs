//! A queue, and the order between its work and that of other queues.

use std::sync::Arc;

use gridfuse_codegen::opencl::OFFSET_BITS;
use opencl3::command_queue::{self as commands, CommandQueue};
use opencl3::event::Event;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::buffer::{Buffer, Memory};
use super::gpu::Gpu;
use super::results::Spares;
use super::scratch::Scratch;
use super::uses::{Mark, Uses};
use crate::Result;
use crate::backend::{Copy2d, Direction};

pub(super) struct Stream {
    pub gpu: Arc<Gpu>,
    pub queue: Arc<CommandQueue>,
    /// A call holds it until all its launches are enqueued.
    pub scratch: Mutex<Scratch>,
    pub spare_results: Spares,
}

impl Stream {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Stream> {
        let queue = Arc::new(gpu.new_queue()?);
        Ok(Stream { gpu: Arc::clone(gpu), queue, scratch: Mutex::default(), spare_results: Spares::default() })
    }

    pub fn synchronize(&self) -> Result<()> {
        self.queue.finish().map_err(self.gpu.failure("clFinish"))
    }

    pub fn memory(&self, bytes: u64, is_zeroed: bool) -> Result<Memory> {
        Ok(Memory::new(&self.gpu, &self.queue, bytes, is_zeroed)?.0)
    }

    pub fn allocate(&self, bytes: u64, is_zeroed: bool) -> Result<Buffer> {
        let ((memory, filled), uses) = (Memory::new(&self.gpu, &self.queue, bytes, is_zeroed)?, Uses::default());
        uses.add(&self.mark(Some(filled))?, true);
        Ok(Buffer { memory, uses })
    }

    fn mark(&self, event: Option<Event>) -> Result<Mark> {
        self.queue.flush().map_err(self.gpu.failure("clFlush"))?;
        Ok(Mark { queue: Arc::clone(&self.queue), event: event.map(Arc::new) })
    }

    /// Runs `enqueue` in order with other streams' work on the memory that it reads, or writes. That is told whether
    /// to give the event of its last command.
    pub fn in_order<'a>(
        &self,
        used: impl Iterator<Item = (&'a Uses, bool)> + Clone,
        enqueue: impl FnOnce(bool) -> Result<Option<Event>>,
    ) -> Result<Mark> {
        let shared = used.clone().filter(|(uses, _)| uses.is_shared(&self.queue)).count();
        let earlier = used.clone().flat_map(|(uses, writes)| uses.before(writes));
        let earlier = earlier.filter(|mark| !mark.is_on(&self.queue)).map(|mark| mark.to_event(&self.gpu));
        let earlier = earlier.collect::<Result<Vec<_>>>()?;
        if !earlier.is_empty() {
            let events: SmallVec<[_; 8]> = earlier.iter().map(|event| event.get()).collect();
            // SAFETY: the events are alive.
            let barrier = unsafe { self.queue.enqueue_barrier_with_wait_list(&events) };
            barrier.map_err(self.gpu.failure("clEnqueueBarrierWithWaitList"))?;
        }
        // What was enqueued before a failure has no mark, so it must be over before anything else starts.
        let mark = enqueue(shared > 0).and_then(|last| self.mark(last)).inspect_err(|_| _ = self.queue.finish())?;
        used.for_each(|(uses, writes)| uses.add(&mark, writes));
        Ok(mark)
    }

    /// Starts a copy. `host` has the work on the host's side, if anything keeps track of that.
    ///
    /// # Safety
    /// The copy is not empty, its device rows lie in `buffer`, and its host rows are its own until the mark is over.
    pub unsafe fn copy(&self, buffer: &Buffer, host: Option<&Uses>, copy: Copy2d, way: Direction) -> Result<Mark> {
        let is_upload = way == Direction::ToDevice;
        let used = [(&buffer.uses, is_upload)].into_iter().chain(host.map(|host| (host, !is_upload)));
        // SAFETY: the caller's promise.
        self.in_order(used, |_| unsafe { enqueue_copy(&self.queue, &buffer.memory, copy, way) }.map(Some))
    }
}

/// # Safety
/// As for [`Stream::copy`].
pub(super) unsafe fn enqueue_copy(queue: &CommandQueue, on: &Memory, copy: Copy2d, way: Direction) -> Result<Event> {
    let Copy2d { device, device_pitch: pitch, host, host_pitch, row_bytes, rows } = copy;
    let (queue, buffer, host, none) = (queue.get(), on.handle(), host.cast(), std::ptr::null());
    let (offset, bytes) = ((device % (1 << OFFSET_BITS)) as usize, rows * row_bytes);
    // SAFETY: the caller's promise. The corners are read during the call.
    let event = unsafe {
        if rows == 1 || copy.is_dense() {
            match way {
                Direction::ToDevice => commands::enqueue_write_buffer(queue, buffer, 0, offset, bytes, host, 0, none),
                Direction::ToHost => commands::enqueue_read_buffer(queue, buffer, 0, offset, bytes, host, 0, none),
            }
        } else {
            let corners = [[offset % pitch, offset / pitch, 0], [0; 3], [row_bytes, rows, 1]];
            let [first, zero, size] = corners.each_ref().map(|corner| corner.as_ptr());
            match way {
                Direction::ToDevice => commands::enqueue_write_buffer_rect(
                    queue, buffer, 0, first, zero, size, pitch, 0, host_pitch, 0, host, 0, none,
                ),
                Direction::ToHost => commands::enqueue_read_buffer_rect(
                    queue, buffer, 0, first, zero, size, pitch, 0, host_pitch, 0, host, 0, none,
                ),
            }
        }
    };
    let call = if way == Direction::ToDevice { "clEnqueueWriteBuffer" } else { "clEnqueueReadBuffer" };
    event.map(Event::new).map_err(on.gpu.failure(call))
}

/// Some drivers would let the process end under a kernel that is still being compiled.
impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.queue.finish();
    }
}
