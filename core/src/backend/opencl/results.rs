//! The memory to which a call writes its results.

use std::sync::Arc;

use parking_lot::Mutex;

use super::buffer::Memory;
use super::stream::{Mark, Stream, enqueue_copy};
use crate::Result;
use crate::backend::outputs::Remote;
use crate::backend::{Copy2d, Direction};

const LEAST_BYTES: u64 = 4096;
/// A stream keeps so many for later calls, and none that is larger than this.
const MAX_SPARES: usize = 8;
const MAX_SPARE_BYTES: u64 = 64 << 20;

/// Those that a stream has finished with. Its later work comes after whatever may still write them.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<Memory>>);

impl Spares {
    fn take(&self, bytes: u64) -> Option<Memory> {
        let mut spares = self.0.lock();
        let fitting = spares.iter().position(|spare| spare.bytes >= bytes)?;
        Some(spares.remove(fitting))
    }

    fn keep(&self, memory: Memory) {
        if memory.bytes <= MAX_SPARE_BYTES {
            let mut spares = self.0.lock();
            spares.push(memory);
            spares.sort_by_key(|spare| spare.bytes);
            if spares.len() > MAX_SPARES {
                spares.remove(0);
            }
        }
    }
}

pub(super) struct Results {
    /// `None` only while it is dropped.
    memory: Option<Memory>,
    /// The end of the call, if it has launched anything.
    pub written: Option<Mark>,
    stream: Arc<Stream>,
}

impl Results {
    pub fn new(stream: &Arc<Stream>, words: usize) -> Result<Results> {
        let bytes = (8 * words as u64).max(LEAST_BYTES);
        let memory = stream.spare_results.take(bytes).map_or_else(|| stream.memory(bytes, false), Ok)?;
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
        let copy = Copy2d::contiguous(8 * offset as u64, host, size_of_val(into));
        // SAFETY: the call's outputs lie within the memory, and `into` is borrowed until the copy is over.
        let copied = unsafe { enqueue_copy(&gpu.idle_queue, self.memory(), copy, Direction::ToHost)? };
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
