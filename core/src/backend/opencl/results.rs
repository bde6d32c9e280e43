//! The memory to which a call writes its results.

use std::sync::Arc;

use parking_lot::Mutex;

use super::buffer::Memory;
use super::gpu::Gpu;
use super::stream::{Stream, enqueue_copy};
use super::uses::Mark;
use crate::Result;
use crate::backend::outputs::Remote;
use crate::backend::{Copy2d, Direction};

/// Most results fit in so many bytes. Room for those is allocated for many calls at once, since that is slow.
const SMALL_BYTES: u64 = 4096;
const SMALL_AT_ONCE: usize = 64;
/// A stream keeps one larger buffer, up to this size.
const MAX_SPARE_BYTES: u64 = 64 << 20;

/// Those that a stream has finished with. Its later work comes after whatever may still write them.
#[derive(Default)]
pub(super) struct Spares {
    small: Mutex<Vec<Memory>>,
    large: Mutex<Option<Memory>>,
}

impl Spares {
    fn take(&self, stream: &Stream, bytes: u64) -> Result<Memory> {
        if bytes > SMALL_BYTES {
            let spare = self.large.lock().take_if(|spare| spare.bytes >= bytes);
            return spare.map_or_else(|| stream.memory(bytes, false), Ok);
        }
        let mut small = self.small.lock();
        if let Some(spare) = small.pop() {
            return Ok(spare);
        }
        let all = stream.memory(SMALL_AT_ONCE as u64 * SMALL_BYTES, false)?;
        *small = (1..SMALL_AT_ONCE).map(|index| all.part(index, SMALL_BYTES)).collect::<Result<_>>()?;
        all.part(0, SMALL_BYTES)
    }

    fn keep(&self, memory: Memory) {
        if memory.bytes == SMALL_BYTES {
            self.small.lock().push(memory);
        } else if memory.bytes <= MAX_SPARE_BYTES {
            let mut large = self.large.lock();
            *large = large.take().into_iter().chain([memory]).max_by_key(|memory| memory.bytes);
        }
    }
}

pub(super) struct Results {
    /// `None` only while it is dropped.
    memory: Option<Memory>,
    /// The end of the call, if later work may follow it. If not, the results are read in its own queue.
    pub written: Option<Mark>,
    stream: Arc<Stream>,
}

impl Results {
    pub fn new(stream: &Arc<Stream>, words: usize) -> Result<Results> {
        let memory = stream.spare_results.take(stream, 8 * words as u64)?;
        Ok(Results { memory: Some(memory), written: None, stream: Arc::clone(stream) })
    }

    pub fn memory(&self) -> &Memory {
        self.memory.as_ref().expect("it is not being dropped")
    }
}

impl Remote for Results {
    fn read(&self, offset: usize, into: &mut [u64]) -> Result<()> {
        if into.is_empty() {
            return Ok(());
        }
        self.wait()?;
        let (gpu, host) = (&self.stream.gpu, into.as_mut_ptr().cast());
        let queue = if self.written.is_some() { &gpu.idle_queue } else { &*self.stream.queue };
        let copy = Copy2d::contiguous(8 * offset as u64, host, size_of_val(into));
        // SAFETY: the call's outputs lie within the memory, and `into` is borrowed until the copy is over.
        let copied = unsafe { enqueue_copy(queue, self.memory(), copy, Direction::ToHost)? };
        copied.wait().map_err(gpu.failure("clWaitForEvents"))
    }

    fn wait(&self) -> Result<()> {
        self.written.as_ref().map_or(Ok(()), |written| written.wait(&self.stream.gpu))
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        self.memory.take().into_iter().for_each(|memory| self.stream.spare_results.keep(memory));
    }
}

/// What a call with no results has to wait for.
pub(super) struct End {
    pub mark: Mark,
    pub gpu: Arc<Gpu>,
}

impl Remote for End {
    fn read(&self, _: usize, _: &mut [u64]) -> Result<()> {
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        self.mark.wait(&self.gpu)
    }
}
