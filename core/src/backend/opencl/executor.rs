//! Runs a call: plans every launch and finds all the memory, and then enqueues them.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gridfuse_codegen::opencl::{Launch, OFFSET_BITS};
use opencl3::event::Event;
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, ClMem};
use opencl3::types::cl_mem;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::buffer::{Buffer, Memory, refusal};
use super::build::Built;
use super::results::Results;
use super::stream::Stream;
use crate::backend::{Dispatch, Outputs, Work, add_intermediates, downcast};
use crate::{Error, Result};

/// The memory that a stream's calls share. Each grows to what the largest has needed.
#[derive(Default)]
pub(super) struct Scratch {
    plain: Option<Memory>,
    /// It holds zeros between calls.
    zeroed: Option<Memory>,
    intermediates: Vec<Option<Memory>>,
}

/// Makes `memory` hold so many bytes.
fn grow<'a>(stream: &Stream, memory: &'a mut Option<Memory>, bytes: u64, is_zeroed: bool) -> Result<&'a Memory> {
    let kept = memory.take().filter(|memory| memory.bytes >= bytes);
    // Sizes that creep up must not allocate at each call.
    let roomy = bytes.saturating_add(bytes / 8).min(stream.gpu.offer.largest_buffer).max(bytes);
    let new = || stream.memory(roomy, is_zeroed).or_else(|_| stream.memory(bytes, is_zeroed));
    Ok(memory.insert(kept.map_or_else(new, Ok)?))
}

pub(super) fn built<'a>(work: &Work<'a>) -> Result<&'a Built> {
    downcast::<Result<Built>>(work.code).as_ref().map_err(Error::clone)
}

/// Whatever can refuse the call, or fail for want of memory, does so before the first launch. The items of a batch run
/// one after another, and share their intermediates.
///
/// # Safety
/// As for [`Backend::run`](crate::backend::Backend::run).
pub(super) unsafe fn enqueue(stream: &Arc<Stream>, dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()> {
    let Dispatch { mut works, includes, borrows, detached, counters, .. } = dispatch;
    works.iter().try_for_each(|work| built(work).map(drop))?;
    let scratch = &mut *stream.scratch.lock();
    let mut handles = place_intermediates(stream, &mut scratch.intermediates, &mut works)?;

    let (mut steps, mut passes, [mut plain_bytes, mut zeroed_bytes]) = (Vec::new(), 0, [0; 2]);
    for work in &works {
        let built = built(work)?;
        passes += work.passes(includes).count() as u64;
        let included = Vec::from_iter(work.passes(includes));
        for (item, arguments) in work.items().enumerate() {
            for &pass in included.iter().filter(|(_, pass)| !pass.is_empty(arguments)) {
                let own = built.script.launches(pass, arguments, &outputs.offsets[work.outputs_of(item).start..]);
                (plain_bytes, zeroed_bytes) = (own.plain_bytes.max(plain_bytes), own.zeroed_bytes.max(zeroed_bytes));
                for launch in own.list {
                    steps.push(Step::new(stream, built, arguments, launch)?);
                }
            }
        }
    }
    let mut results = Results::new(stream, outputs.words.len())?;
    let plain = grow(stream, &mut scratch.plain, plain_bytes, false)?.handle();
    let own = [plain, grow(stream, &mut scratch.zeroed, zeroed_bytes, true)?.handle(), results.memory().handle()];

    // SAFETY: the caller vouches that the buffers are still borrowed.
    let buffers = borrows.iter().map(|borrow| (downcast::<Buffer>(unsafe { &*borrow.buffer }), borrow.writes));
    handles.extend(buffers.clone().map(|(buffer, _)| (buffer.memory.number, buffer.memory.handle())));
    if let Some((last, others)) = steps.split_last() {
        // SAFETY: the views are the caller's, in stream order, and the rest was allocated above.
        let launch = |step: &Step<'_>| unsafe { step.launch(stream, own, &handles) };
        let mark = stream.in_order(buffers.map(|(buffer, writes)| (&buffer.uses, writes)), || {
            others.iter().try_for_each(|step| launch(step).map(drop))?;
            launch(last)
        });
        results.written = Some(mark.inspect_err(|_| scratch.zeroed = None)?);
        counters.launches.fetch_add(passes, Relaxed);
    }
    if detached || outputs.expects_results() {
        outputs.fetch_from(results);
    }
    Ok(())
}

/// The buffer of each number.
type Handles = FxHashMap<u64, cl_mem>;

/// Each has a buffer of its own, since a device's largest may be a small part of its memory.
fn place_intermediates(stream: &Stream, kept: &mut Vec<Option<Memory>>, works: &mut [Work<'_>]) -> Result<Handles> {
    let mut each_buffer = |place: &mut dyn FnMut(usize, u64) -> u64| {
        works.iter_mut().filter(|work| !work.program.intermediates.is_empty()).try_for_each(|work| {
            let program = work.program;
            work.items_mut().try_for_each(|arguments| {
                let mut indices = 0..;
                add_intermediates(program, arguments, |bytes| Ok(place(indices.next().unwrap_or(0), bytes as u64)))
            })
        })
    };
    let mut sizes: SmallVec<[u64; 8]> = SmallVec::new();
    each_buffer(&mut |index, bytes| {
        sizes.resize(sizes.len().max(index + 1), 0);
        sizes[index] = sizes[index].max(bytes);
        0
    })?;
    kept.resize_with(kept.len().max(sizes.len()), || None);
    let grown = kept.iter_mut().zip(sizes).map(|(memory, bytes)| grow(stream, memory, bytes, false));
    let grown = grown.collect::<Result<SmallVec<[_; 8]>>>()?;
    each_buffer(&mut |index, _| grown[index].address())?;
    Ok(grown.iter().map(|memory| (memory.number, memory.handle())).collect())
}

/// One launch, and the item that it is for.
struct Step<'a> {
    built: &'a Built,
    arguments: &'a [u64],
    launch: Launch,
    /// Its words, if the kernel takes them in a buffer.
    staged: Option<memory::Buffer<u64>>,
}

impl<'a> Step<'a> {
    fn new(stream: &Stream, built: &'a Built, arguments: &'a [u64], mut launch: Launch) -> Result<Step<'a>> {
        let (gpu, words) = (&stream.gpu, &mut launch.words);
        let staged = built.script.kernels[launch.kernel].is_staged.then(|| {
            let (flags, bytes) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, size_of_val(&words[..]) as u64);
            // SAFETY: the call copies as many words as there are.
            let buffer = unsafe { memory::Buffer::create(&gpu.context, flags, words.len(), words.as_mut_ptr().cast()) };
            buffer.map_err(refusal(gpu, "clCreateBuffer", bytes))
        });
        Ok(Step { built, arguments, staged: staged.transpose()?, launch })
    }

    /// # Safety
    /// `own` are the two kinds of scratch and the results, and they and the views are as large as was planned.
    unsafe fn launch(&self, stream: &Stream, own: [cl_mem; 3], handles: &Handles) -> Result<Event> {
        let Launch { kernel: index, groups, ref words } = self.launch;
        let (form, kernel) = (&self.built.script.kernels[index], self.built.kernels[index].lock());
        let _span = tracing::trace_span!("launch", kernel = form.name, groups).entered();
        let mut position = 0;
        let mut set = |bytes: usize, value: *const c_void| {
            position += 1;
            // SAFETY: the arguments come in the order that the kernel declares, and are copied during the call.
            unsafe { set_kernel_arg(kernel.get(), position - 1, bytes, value) }
                .map_err(stream.gpu.failure("clSetKernelArg"))
        };
        let buffer = |handle: &cl_mem| ptr::from_ref(handle).cast();
        own.iter().try_for_each(|handle| set(size_of::<cl_mem>(), buffer(handle)))?;
        match &self.staged {
            Some(staged) => set(size_of::<cl_mem>(), buffer(&staged.get()))?,
            None => set(size_of_val(&words[..]), words.as_ptr().cast())?,
        }
        for view in &form.views {
            set(size_of::<cl_mem>(), buffer(&handles[&(self.arguments[view.slot as usize] >> OFFSET_BITS)]))?;
        }
        let (all, group) = (groups as usize * form.group as usize, form.group as usize);
        // SAFETY: the caller's promise.
        let event = unsafe { stream.queue.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &all, &group, &[]) };
        event.map_err(stream.gpu.failure("clEnqueueNDRangeKernel"))
    }
}
