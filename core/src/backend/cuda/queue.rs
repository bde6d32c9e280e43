//! The right to enqueue work.

use std::sync::{Arc, Weak};

use parking_lot::MutexGuard;

use super::workspace::MAX_KEPT_BYTES;
use super::{Buffer, Grid, LoadedKernel, ResultBuffer, Stream, buffer::Tracking, driver::refused_in_capture};
use crate::{Error, Result};

/// A stream, with its GPU's lock held. Name each buffer to [`read`](Self::read) or [`write`](Self::write), then
/// [`launch`](Self::launch).
pub(crate) struct Queue<'a> {
    stream: &'a Arc<Stream>,
    /// The user is recording a graph: whatever a launch refers to has to outlive it.
    capturing: bool,
    owes_checkpoint: bool,
    has_scratch: bool,
    _order: MutexGuard<'a, ()>,
}

impl<'a> Queue<'a> {
    pub(super) fn new(stream: &'a Arc<Stream>) -> Result<Queue<'a>> {
        stream.gpu().context.check_alive()?;
        let capturing = stream.raw.is_capturing()?;
        Ok(Queue { stream, capturing, owes_checkpoint: false, has_scratch: false, _order: stream.gpu().order.lock() })
    }

    /// Refuses an operation that waits for the stream, if that is being captured into a graph.
    pub(crate) fn check_not_capturing(&self, operation: &'static str) -> Result<()> {
        if self.capturing { Err(refused_in_capture(operation)) } else { Ok(()) }
    }

    /// Orders the launches of this queue after the last write to `buffer`.
    pub(crate) fn read(&mut self, buffer: &Buffer) -> Result<()> {
        self.order(buffer, false, Tracking::Lazy)
    }

    /// Orders the launches of this queue after every use of `buffer`. They may read it too.
    pub(crate) fn write(&mut self, buffer: &Buffer) -> Result<()> {
        self.order(buffer, true, Tracking::Lazy)
    }

    /// Orders the stream as `read` or `write` does, for work that the user enqueues later.
    pub(crate) fn lend(&mut self, buffer: &Buffer, writes: bool) -> Result<()> {
        self.order(buffer, writes, Tracking::Lent)
    }

    pub(super) fn order(&mut self, buffer: &Buffer, writes: bool, tracking: Tracking) -> Result<()> {
        let tracking = if self.capturing { Tracking::Lent } else { tracking };
        self.owes_checkpoint |= buffer.order(&self.stream.raw, writes, tracking)?;
        Ok(())
    }

    /// The addresses of the stream's two scratch regions, aligned to 256 bytes and valid while this queue lives.
    /// The first holds zeros, and kernels must leave it so.
    pub(crate) fn scratch(&mut self, zeroed_bytes: usize, plain_bytes: usize) -> Result<(u64, u64)> {
        self.has_scratch = true;
        let (stream, capturing) = (self.stream, self.capturing);
        let reserve = || stream.workspace.lock().scratch(stream, capturing, zeroed_bytes, plain_bytes);
        match reserve() {
            Err(Error::OutOfMemory { .. }) => {
                self.release_idle_memory();
                reserve()
            }
            outcome => outcome,
        }
    }

    /// Frees what the GPU's streams keep between calls, this queue's scratch too.
    pub(crate) fn release_idle_memory(&mut self) {
        let streams: Vec<_> = self.stream.gpu().streams.lock().iter().filter_map(Weak::upgrade).collect();
        for stream in streams {
            stream.workspace.lock().keep_at_most(0);
            stream.free_results.lock().release_device_memory();
        }
    }

    /// Copies `words` to the device and returns their address, which is valid until the next call of this.
    pub(crate) fn stage(&mut self, words: &[u64]) -> Result<u64> {
        self.stream.workspace.lock().stage(self.stream, self.capturing, bytemuck::cast_slice(words))
    }

    /// Uninitialised room for a result, aligned to 64 bytes: in mapped host memory, or else on the device.
    pub(crate) fn result_buffer(&mut self, words: usize, on_host: bool) -> Result<ResultBuffer> {
        ResultBuffer::take(self.stream, words, on_host, self.capturing)
    }

    /// Makes a wait for `results` cover the work enqueued so far and no more.
    pub(crate) fn mark(&mut self, results: &mut ResultBuffer) -> Result<()> {
        // A captured event cannot be waited for. Unmarked, a wait is for the stream, and so for a replay on it.
        if self.capturing { Ok(()) } else { results.mark() }
    }

    /// Enqueues `kernel` on a 1-D grid.
    ///
    /// # Safety
    ///
    /// `kernel` was loaded on this GPU, and `params` holds its one parameter. With that parameter and this grid it
    /// touches only buffers named to this queue, memory that this queue handed out, and foreign memory that is valid
    /// and free of races until it has run.
    pub(crate) unsafe fn launch(&mut self, kernel: &LoadedKernel, grid: Grid, params: &[u64]) -> Result<()> {
        let _span = tracing::trace_span!("launch", kernel = kernel.name, blocks = grid.blocks).entered();
        if self.capturing {
            kernel.module.keep_loaded();
        }
        // SAFETY: the caller's promise covers the kernel's.
        unsafe { kernel.module.launch(&self.stream.raw, grid, params) }
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        self.stream.raw.note_addition();
        if self.has_scratch {
            self.stream.workspace.lock().keep_at_most(MAX_KEPT_BYTES);
        }
        if self.owes_checkpoint {
            // Without it, other streams wait for more of this one than they need to.
            let _ = self.stream.raw.checkpoint();
        }
    }
}
