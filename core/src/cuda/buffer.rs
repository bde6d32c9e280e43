//! Device memory that any stream may use.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    Gpu, Stream,
    driver::{Allocation, RawStream},
};
use crate::Result;

/// Past this many readers the oldest is forgotten, so that a lasting buffer does not keep every passing stream alive.
const MAX_READERS: usize = 16;

/// An allocation that knows which streams have work on it.
pub(crate) struct Buffer {
    allocation: Allocation,
    users: Mutex<Users>,
    /// Keeps the GPU open, so that every stream that ever meets this buffer shares one lock.
    _gpu: Arc<Gpu>,
}

/// All unfinished work on a buffer is on one of these streams, or is waited for by one of them.
struct Users {
    /// The last stream to write it. Allocation counts as a write.
    writer: Arc<RawStream>,
    /// The other streams that have read it since. Each has waited for the write.
    readers: Vec<Arc<RawStream>>,
}

impl Buffer {
    /// Exactly `bytes` of uninitialised memory, aligned to 256 bytes.
    pub(crate) fn new(stream: &Arc<Stream>, bytes: usize) -> Result<Buffer> {
        Ok(Buffer {
            allocation: stream.gpu().pool.allocate(&stream.raw, bytes)?,
            users: Mutex::new(Users { writer: stream.raw.clone(), readers: Vec::new() }),
            _gpu: stream.gpu().clone(),
        })
    }

    pub(crate) fn zeroed(stream: &Arc<Stream>, bytes: usize) -> Result<Buffer> {
        let buffer = Buffer::new(stream, bytes)?;
        buffer.allocation.zero()?;
        Ok(buffer)
    }

    /// The device address; 0 for an empty buffer.
    pub(crate) fn address(&self) -> u64 {
        self.allocation.address()
    }

    /// Orders `stream` after the last write. The GPU's lock must be held until the read is enqueued.
    pub(super) fn order_read(&self, stream: &Arc<RawStream>) -> Result<()> {
        let Users { writer, readers } = &mut *self.users.lock();
        if Arc::ptr_eq(writer, stream) || readers.iter().any(|reader| Arc::ptr_eq(reader, stream)) {
            return Ok(());
        }
        stream.wait_for(writer)?;
        // Whoever writes next waits for the writer, and so for the reader that it has waited for.
        if readers.len() >= MAX_READERS && writer.wait_for(&readers[0]).is_ok() {
            readers.remove(0);
        }
        readers.push(stream.clone());
        Ok(())
    }

    /// Orders `stream` after every use. The GPU's lock must be held until the write is enqueued.
    pub(super) fn order_write(&self, stream: &Arc<RawStream>) -> Result<()> {
        let Users { writer, readers } = &mut *self.users.lock();
        stream.wait_for(writer)?;
        readers.iter().try_for_each(|reader| stream.wait_for(reader))?;
        readers.clear();
        if !Arc::ptr_eq(writer, stream) {
            *writer = stream.clone();
        }
        Ok(())
    }
}

impl Drop for Buffer {
    // No lock is needed: nobody else has the buffer, so all work on it is already enqueued.
    fn drop(&mut self) {
        let Users { writer, readers } = self.users.get_mut();
        self.allocation.move_to(writer);
        if readers.iter().try_for_each(|reader| writer.wait_for(reader)).is_err() {
            self.allocation.leak();
        }
    }
}
