//! Runs a call: plans every launch and finds all the memory, and then enqueues them.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, ClMem};

use super::buffer::{Buffer, refusal};
use super::build::Built;
use super::gpu::Gpu;
use super::launch::Memories;
use super::results::Results;
use super::schedule::Schedule;
use super::scratch::Handles;
use super::stream::Stream;
use crate::backend::{Dispatch, Outputs, Work, downcast};
use crate::{Error, Result};

pub(super) fn built<'a>(work: &Work<'a>) -> Result<&'a Built> {
    downcast::<Result<Built>>(work.code).as_ref().map_err(Error::clone)
}

/// Whatever can refuse the call, or fail for want of memory, does so before the first launch.
///
/// # Safety
/// As for [`Backend::run`](crate::backend::Backend::run).
pub(super) unsafe fn enqueue(stream: &Arc<Stream>, dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()> {
    let Dispatch { mut works, includes, borrows, detached, counters, .. } = dispatch;
    works.iter().try_for_each(|work| built(work).map(drop))?;
    let (scratch, mut handles) = (&mut *stream.scratch.lock(), Handles::default());
    let waves = scratch.place(stream, &mut works, &mut handles)?;

    let (mut schedule, mut passes) = (Schedule::default(), 0);
    for (work, waves) in works.iter().zip(waves) {
        passes += work.passes(includes).count() as u64;
        schedule.add((work, built(work)?), &waves, includes, &outputs.offsets);
    }
    let Some((last, others)) = schedule.steps.split_last() else { return Ok(()) };
    let staged = stage(&stream.gpu, &mut schedule.staged)?;
    let mut results = (!outputs.words.is_empty()).then(|| Results::new(stream, outputs.words.len())).transpose()?;
    let [plain, zeroed] = scratch.with_room(stream, schedule.scratch)?;

    // SAFETY: the caller vouches that the buffers are still borrowed.
    let buffers = borrows.iter().map(|borrow| (downcast::<Buffer>(unsafe { &*borrow.buffer }), borrow.writes));
    handles.extend(buffers.clone().map(|(buffer, _)| (buffer.memory.number, buffer.memory.handle())));
    let own = [plain, zeroed, results.as_ref().map_or(plain, |results| results.memory().handle())];
    let memories = Memories { own, staged: staged.as_ref().map_or(ptr::null_mut(), ClMem::get), handles };
    let mark = stream.in_order(buffers.map(|(buffer, writes)| (&buffer.uses, writes)), |is_shared| {
        // SAFETY: the views are the caller's, in stream order, and the rest was allocated above.
        unsafe {
            others.iter().try_for_each(|step| step.launch(stream, &memories, false).map(drop))?;
            last.launch(stream, &memories, is_shared || detached && results.is_some())
        }
    });
    let mark = mark.inspect_err(|_| scratch.zeroed = None)?;
    counters.launches.fetch_add(passes, Relaxed);
    match results.take() {
        Some(mut results) => {
            results.written = detached.then_some(mark);
            outputs.fetch_from(results);
        }
        None if detached => outputs.fetch_from(super::results::End { mark, gpu: Arc::clone(&stream.gpu) }),
        None => {}
    }
    Ok(())
}

/// A buffer of these words, if there are any. The driver keeps it for the launches that take it.
fn stage(gpu: &Gpu, words: &mut [u64]) -> Result<Option<memory::Buffer<u64>>> {
    if words.is_empty() {
        return Ok(None);
    }
    let (flags, bytes) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, size_of_val(words) as u64);
    // SAFETY: the call copies as many words as there are.
    let buffer = unsafe { memory::Buffer::create(&gpu.context, flags, words.len(), words.as_mut_ptr().cast()) };
    buffer.map(Some).map_err(refusal(gpu, "clCreateBuffer", bytes))
}
