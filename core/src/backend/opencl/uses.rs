//! Which streams have work on some memory.

use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::event::{CL_COMPLETE, Event};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::gpu::Gpu;
use crate::Result;

/// A point in a stream's work, up to which that has been sent to the device.
#[derive(Clone)]
pub(super) struct Mark {
    pub queue: Arc<CommandQueue>,
    /// An event costs about as much as a launch. With none, the point is wherever the queue ends when it is asked for.
    pub event: Option<Arc<Event>>,
}

impl Mark {
    pub fn is_on(&self, queue: &Arc<CommandQueue>) -> bool {
        Arc::ptr_eq(&self.queue, queue)
    }

    fn is_over(&self) -> bool {
        let status = self.event.as_ref().map(|event| event.command_execution_status());
        matches!(status, Some(Ok(status)) if status.0 == CL_COMPLETE)
    }

    pub fn to_event(&self, gpu: &Gpu) -> Result<Arc<Event>> {
        if let Some(event) = &self.event {
            return Ok(Arc::clone(event));
        }
        // SAFETY: it waits for no event.
        let marker = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) };
        let marker = marker.map_err(gpu.failure("clEnqueueMarkerWithWaitList"))?;
        self.queue.flush().map_err(gpu.failure("clFlush"))?;
        Ok(Arc::new(marker))
    }

    pub fn wait(&self, gpu: &Gpu) -> Result<()> {
        self.to_event(gpu)?.wait().map_err(gpu.failure("clWaitForEvents"))
    }
}

/// The last write of some memory, and each stream's last read of it since.
///
/// A writer borrows the memory exclusively until its work is enqueued, so none can slip between `before` and `add`.
#[derive(Default)]
pub(super) struct Uses(Mutex<Latest>);

#[derive(Default)]
struct Latest {
    write: Option<Mark>,
    reads: SmallVec<[Mark; 1]>,
    has_changed_stream: bool,
}

impl Uses {
    /// The work that must come before a read, or before a write.
    pub fn before(&self, writes: bool) -> SmallVec<[Mark; 2]> {
        let Latest { write, reads, .. } = &*self.0.lock();
        write.iter().chain(reads.iter().filter(|_| writes)).cloned().collect()
    }

    /// Whether work of this queue needs an event, so that the copy of one frame need not wait for the kernel of another.
    pub fn is_shared(&self, queue: &Arc<CommandQueue>) -> bool {
        let latest = &mut *self.0.lock();
        latest.has_changed_stream |= latest.write.iter().chain(&latest.reads).any(|mark| !mark.is_on(queue));
        latest.has_changed_stream
    }

    /// Notes work that comes after all of that.
    pub fn add(&self, mark: &Mark, writes: bool) {
        let Latest { write, reads, .. } = &mut *self.0.lock();
        reads.retain(|read| !writes && !read.is_on(&mark.queue) && !read.is_over());
        if writes { *write = Some(mark.clone()) } else { reads.push(mark.clone()) }
    }
}
