//! Where kernels leave their results for the host.

use std::{
    ptr, slice,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use super::{
    Copy2d, Direction, Stream,
    driver::{Allocation, Event, Graph, HeldForGraphs, Pinned},
};
use crate::backend::outputs::Remote;
use crate::{Error, Result};

/// A cache line, so that the host reading one result does not contend with a kernel writing the next.
const SMALLEST_BYTES: usize = 64;
/// Pinning is slow, so host buffers of up to `LARGEST_CARVED_BYTES` are cut from slabs of this size.
const SLAB_BYTES: usize = 64 << 10;
const LARGEST_CARVED_BYTES: usize = 8 << 10;
/// How much a stream keeps in idle buffers that have memory of their own.
const KEPT_BYTES: usize = 64 << 20;
const SIZE_CLASSES: usize = KEPT_BYTES.ilog2() as usize + 1;

/// Room for the results of one call. Dropped with work in flight, it is reused only by later work on the same stream.
pub(crate) struct ResultBuffer {
    /// `None` only while the buffer is dropped.
    storage: Option<Storage>,
    address: u64,
    words: usize,
    marked: bool,
    polled: bool,
    finished: AtomicBool,
    /// The graph that writes it at each replay.
    graph: Option<Graph>,
    stream: Arc<Stream>,
}

/// What is recycled of a buffer.
struct Storage {
    memory: Memory,
    bytes: usize,
    event: Option<Event>,
    /// The call that last had it was not waited for, so a kernel may have yet to write it.
    abandoned: bool,
}

enum Memory {
    Host { slab: Arc<Pinned>, offset: usize },
    Device(Allocation),
}

/// A stream's idle storage for results.
#[derive(Default)]
pub(super) struct FreeResults {
    /// On the device, then on the host; by the logarithm of their size.
    lists: [[Vec<Storage>; SIZE_CLASSES]; 2],
    kept_bytes: usize,
    /// Storage that a user's graph writes at each replay.
    retired: HeldForGraphs<Storage>,
}

impl Storage {
    fn on_host(&self) -> bool {
        matches!(self.memory, Memory::Host { .. })
    }

    fn recycle(self, stream: &Stream) {
        // Freeing pinned memory waits for the stream, so it is done after the lock is released.
        let surplus = stream.free_results.lock().put(self);
        drop(surplus);
    }

    /// What freeing it would give back. Freeing a piece of a slab gives nothing, so those are always kept.
    fn own_bytes(&self) -> usize {
        if self.on_host() && self.bytes <= LARGEST_CARVED_BYTES { 0 } else { self.bytes }
    }
}

impl FreeResults {
    fn list(&mut self, bytes: usize, on_host: bool) -> &mut Vec<Storage> {
        &mut self.lists[usize::from(on_host)][bytes.ilog2() as usize]
    }

    fn take(&mut self, stream: &Stream, bytes: usize, on_host: bool) -> Result<Storage> {
        let bytes = if bytes <= KEPT_BYTES { bytes.max(SMALLEST_BYTES).next_power_of_two() } else { bytes };
        if bytes <= KEPT_BYTES
            && let Some(storage) = self.list(bytes, on_host).pop()
        {
            self.kept_bytes -= storage.own_bytes();
            return Ok(storage);
        }
        if !on_host {
            // Reading needs it, and must not fail for want of it once the work has run.
            stream.raw.side()?;
            return Ok(Storage {
                memory: Memory::Device(stream.allocate(bytes)?),
                bytes,
                event: None,
                abandoned: false,
            });
        }
        let slab = Arc::new(stream.pin(if bytes <= LARGEST_CARVED_BYTES { SLAB_BYTES } else { bytes })?);
        let storage_at = |offset| Storage {
            memory: Memory::Host { slab: slab.clone(), offset },
            bytes,
            event: None,
            abandoned: false,
        };
        for offset in (bytes..slab.bytes()).step_by(bytes) {
            self.list(bytes, on_host).push(storage_at(offset));
        }
        Ok(storage_at(0))
    }

    pub(super) fn release_device_memory(&mut self) {
        let idle = self.lists[0].iter_mut().flat_map(|list| list.drain(..));
        self.kept_bytes -= idle.map(|storage| storage.own_bytes()).sum::<usize>();
    }

    /// Returns the storage if there is no room for it.
    fn put(&mut self, storage: Storage) -> Option<Storage> {
        if self.kept_bytes + storage.own_bytes() > KEPT_BYTES {
            return Some(storage);
        }
        self.kept_bytes += storage.own_bytes();
        self.list(storage.bytes, storage.on_host()).push(storage);
        None
    }
}

impl ResultBuffer {
    pub(super) fn take(stream: &Arc<Stream>, words: usize, on_host: bool, in_graph: bool) -> Result<ResultBuffer> {
        let bytes = words.checked_mul(size_of::<u64>()).ok_or_else(|| Error::host_memory(words as u128 * 8))?;
        let graph = in_graph.then(|| stream.raw.graph()).transpose()?;
        if in_graph {
            let released = stream.free_results.lock().retired.take_released();
            released.into_iter().for_each(|storage| storage.recycle(stream));
        }
        let storage = stream.free_results.lock().take(stream, bytes, on_host)?;
        let address = match &storage.memory {
            Memory::Host { slab, offset } => slab.address() + *offset as u64,
            Memory::Device(allocation) => allocation.address(),
        };
        let finished = AtomicBool::new(false);
        Ok(ResultBuffer {
            storage: Some(storage),
            address,
            words,
            marked: false,
            polled: false,
            finished,
            graph,
            stream: stream.clone(),
        })
    }

    /// Where kernels write.
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// Makes the event that [`mark`](Self::mark) needs, so that nothing is left to fail after the launches.
    pub(crate) fn prepare_mark(&mut self) -> Result<()> {
        if let Some(Storage { event: event @ None, .. }) = &mut self.storage {
            *event = Some(Event::new(self.stream.raw.context())?);
        }
        Ok(())
    }

    pub(super) fn mark(&mut self) -> Result<()> {
        if let Some(Storage { event: Some(event), .. }) = &self.storage {
            event.record(&self.stream.raw)?;
            self.marked = true;
        }
        Ok(())
    }

    /// Lets [`wait`](Remote::wait) return as soon as the words are there, while their kernel may still be ending. The
    /// launches that follow must write each once, and touch no memory whose users the library does not order.
    pub(crate) fn poll(&mut self) {
        // Whoever has the stream's handle may count on it being idle after a wait.
        let is_private =
            !self.stream.raw.is_exposed() && self.storage.as_ref().is_some_and(|storage| !storage.abandoned);
        self.polled = is_private && self.on_host().is_some_and(|words| self.stream.poller.begin(words));
    }

    fn on_host(&self) -> Option<&[AtomicU64]> {
        let Memory::Host { slab, offset } = &self.storage.as_ref()?.memory else { return None };
        // SAFETY: the storage is aligned, holds so many words, and lives as long as `self`. A GPU writes a word whole.
        Some(unsafe { slice::from_raw_parts(slab.host().add(*offset).cast(), self.words) })
    }
}

impl Remote for ResultBuffer {
    /// Waits for the words themselves if they are polled, else for its mark, else for the whole stream.
    fn wait(&self) -> Result<()> {
        match &self.storage {
            _ if self.polled && self.on_host().is_some_and(|words| self.stream.poller.sees_all(words)) => {}
            Some(Storage { event: Some(event), .. }) if self.marked => event.synchronize()?,
            _ => self.stream.raw.synchronize()?,
        }
        self.finished.store(true, Ordering::Release);
        Ok(())
    }

    fn read(&self, offset_words: usize, into: &mut [u64]) -> Result<()> {
        Error::check_limit("read a result", "words", offset_words.saturating_add(into.len()), self.words)?;
        if !self.finished.load(Ordering::Acquire) {
            self.wait()?;
        }
        if into.is_empty() {
            return Ok(());
        }
        let (start, bytes, host) = (offset_words * size_of::<u64>(), size_of_val(into), into.as_mut_ptr().cast());
        if let Some(Storage { memory: Memory::Host { slab, offset }, .. }) = &self.storage {
            // SAFETY: the range is inside the storage, and kernels have finished writing it.
            unsafe { ptr::copy_nonoverlapping(slab.host().add(offset + start), host, bytes) };
            return Ok(());
        }
        let copy = Copy2d::contiguous(self.address + start as u64, host, bytes);
        // SAFETY: as above, and `into` is borrowed until the copy is over.
        unsafe { self.stream.raw.side()?.copy(copy, Direction::ToHost) }
    }
}

impl Drop for ResultBuffer {
    fn drop(&mut self) {
        let Some(mut storage) = self.storage.take() else { return };
        storage.abandoned = !*self.finished.get_mut();
        match self.graph.take() {
            Some(graph) => self.stream.free_results.lock().retired.hold(graph, storage),
            None => storage.recycle(&self.stream),
        }
    }
}
