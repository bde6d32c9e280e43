//! Runs a program on a GPU: finds or compiles each pass's kernel, then enqueues them all.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use gridfuse_codegen::cuda::{Addresses, BatchLaunch, Launch};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::backend::own_buffer;
use super::variants::{Key, Plan, Variant, Variants, Wanted};
use super::{Cuda, Gpu, Grid, Queue, Stream};
use crate::backend::{Dispatch, Outputs, Work, add_intermediates, downcast};
use crate::{Error, Result};

/// Results up to this many words are written straight to mapped host memory, which saves a copy. Longer ones are
/// scattered, and cross the bus faster as one.
const MAX_MAPPED_WORDS: usize = 1024;
/// Intermediates start on a multiple of this.
const ALIGNMENT: u64 = 256;
/// That of a program's main thread.
const COMPILER_STACK_BYTES: usize = 8 << 20;

/// One launch of a call.
pub(super) struct Step {
    /// Its program's place in the call, and the pass's place in that.
    pub(super) place: [usize; 2],
    variant: Arc<Variant>,
    fit: Fit,
}

/// A variant's plan, fitted to a call's sizes.
enum Fit {
    Alone(Launch),
    Batch(BatchLaunch),
}

type Steps = SmallVec<[Step; 8]>;

/// Finds or compiles the kernels of a call, whose intermediates have been added, and launches nothing.
pub(super) fn steps(gpu: &Arc<Gpu>, dispatch: &Dispatch<'_>) -> Result<Steps> {
    let Dispatch { ref works, includes, may_compile, policy, counters, .. } = *dispatch;
    let mut passes: SmallVec<[(usize, Wanted<'_>); 8]> = SmallVec::new();
    for (number, work) in works.iter().enumerate() {
        // A later batch may have pixels where this one has none.
        let is_needed = |pass| includes(work.program, pass) && (work.is_batched || work.has_pixels(pass));
        for (index, _) in work.program.passes.iter().enumerate().filter(|(_, pass)| is_needed(pass)) {
            let wanted = downcast::<Variants>(work.code).choose(work, index, policy, may_compile);
            let missing = || Error::NotCompiled { device: Cuda::place_of(gpu.ordinal()).to_string() };
            passes.push((number, wanted.ok_or_else(missing)?));
        }
    }
    let step = |&(number, ref wanted): &(usize, Wanted<'_>)| {
        let work = &works[number];
        let variant = downcast::<Variants>(work.code).get(wanted, gpu, counters)?;
        let resident = variant.loaded.resident_blocks();
        let fit = match &variant.plan {
            Plan::Alone(plan) => Fit::Alone(plan.launch(wanted.pass, work.arguments, policy, resident)),
            Plan::Batch(plan) => Fit::Batch(plan.launch(wanted.pass, work.items(), policy, resident)),
        };
        Ok(Step { place: [number, wanted.index], variant, fit })
    };
    let mut steps: Steps = match passes.len() < 2 || passes.iter().filter(|(_, it)| !it.is_ready()).count() < 2 {
        true => passes.iter().map(step).collect::<Result<_>>()?,
        false => side_by_side(&passes, step).into_iter().collect::<Result<_>>()?,
    };
    steps.retain(|step| step.grid().blocks > 0);
    Ok(steps)
}

/// Maps on threads of its own. Rayon would let a waiting thread take other work, which might wait for this call.
fn side_by_side<T: Sync, R: Send>(items: &[T], f: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let (span, subscriber) = (tracing::Span::current(), tracing::dispatcher::get_default(Clone::clone));
    let work = || {
        while let index = next.fetch_add(1, Relaxed)
            && let Some(item) = items.get(index)
        {
            let result = tracing::dispatcher::with_default(&subscriber, || span.in_scope(|| f(item)));
            done.lock().push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..items.len().min(thread::available_parallelism().map_or(1, usize::from)) {
            // If there is no thread to be had, this one does the work. NVRTC recurses deeply.
            let _ = thread::Builder::new().stack_size(COMPILER_STACK_BYTES).spawn_scoped(scope, work);
        }
        work();
    });
    let mut done = done.into_inner();
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Whatever can refuse the call, or fail for want of a kernel or of memory, does so before the first launch.
///
/// # Safety
/// As for [`Backend::run`](crate::backend::Backend::run).
pub(super) unsafe fn enqueue(stream: &Arc<Stream>, mut dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()> {
    // Intermediates open the stream's scratch. Until its address is known, their offsets stand for them.
    let mut intermediate_bytes = 0u64;
    for work in &mut dispatch.works {
        let (program, mut own_bytes) = (work.program, 0u64);
        for arguments in work.items_mut() {
            add_intermediates(program, arguments, |bytes| {
                let offset = own_bytes;
                own_bytes =
                    offset.saturating_add((bytes as u64).checked_next_multiple_of(ALIGNMENT).unwrap_or(u64::MAX));
                Ok(offset)
            })?;
        }
        intermediate_bytes = intermediate_bytes.max(own_bytes);
    }
    let steps = steps(stream.gpu(), &dispatch)?;
    let Dispatch { mut works, borrows, has_foreign_memory, detached, counters, .. } = dispatch;
    let [zeroed_bytes, plain_bytes] =
        [0, 1].map(|kind| steps.iter().map(|step| step.scratch()[kind]).fold(0, u64::max));
    let plain_bytes = intermediate_bytes.saturating_add(plain_bytes);

    let mut results = None;
    let mut queue = stream.lock()?;
    if !detached && outputs.expects_results() {
        queue.check_not_capturing("run")?;
    }
    let (zeroed, plain) = queue.scratch(zeroed_bytes as usize, plain_bytes as usize)?;
    for work in &mut works {
        let intermediates = &work.program.intermediates;
        for arguments in work.items_mut() {
            intermediates.iter().for_each(|intermediate| arguments[intermediate.view.slot as usize] += plain);
        }
    }
    if detached || outputs.expects_results() {
        let words = outputs.words.len().max(1);
        let results = results.insert(queue.result_buffer(words, words <= MAX_MAPPED_WORDS)?);
        if detached {
            results.prepare_mark()?;
        } else if !has_foreign_memory && outputs.is_written_once() {
            results.poll();
        }
    }
    for borrow in borrows {
        // SAFETY: the caller vouches that the buffer is still borrowed.
        let buffer = own_buffer(unsafe { &*borrow.buffer });
        if borrow.writes { queue.write(buffer)? } else { queue.read(buffer)? }
    }
    let address = results.as_ref().map_or(0, |results| results.address());
    let addresses =
        Addresses { zeroed, plain: plain + intermediate_bytes, results: address, offsets: &outputs.offsets };
    let mut staged = stage(&mut queue, &steps, &works, addresses)?.into_iter().peekable();
    for (number, step) in steps.iter().enumerate() {
        let mut words = Words::new();
        match staged.next_if(|staged| staged.step == number) {
            Some(staged) => words.extend_from_slice(&staged.parameter),
            None => step.pack_alone(&works, addresses, &mut words),
        }
        // SAFETY: the words are laid out as the kernel declares them. The views are the caller's, now in stream
        // order, and the rest was allocated above.
        unsafe { queue.launch(&step.variant.loaded, step.grid(), &words)? };
        counters.launches.fetch_add(1, Relaxed);
    }
    if let Some(mut results) = results {
        if detached {
            queue.mark(&mut results)?;
        }
        outputs.fetch_from(results);
    }
    Ok(())
}

/// The words of one launch.
type Words = SmallVec<[u64; 512]>;

impl Step {
    /// What its kernel was made for, and how many of its blocks fit on one multiprocessor at once.
    pub(super) fn kernel(&self) -> (Key, u32) {
        (self.variant.key, self.variant.loaded.resident_blocks())
    }

    fn grid(&self) -> Grid {
        match (&self.fit, &self.variant.plan) {
            (&Fit::Alone(Launch { blocks, threads, cooperative, .. }), _) => Grid { blocks, threads, cooperative },
            (&Fit::Batch(BatchLaunch { blocks, cooperative, .. }), Plan::Batch(plan)) => {
                Grid { blocks, threads: plan.threads(), cooperative }
            }
            (Fit::Batch(_), Plan::Alone(_)) => unreachable!("a fit is of its own plan"),
        }
    }

    /// The bytes of zeroed and of plain scratch.
    fn scratch(&self) -> [u64; 2] {
        match &self.fit {
            Fit::Alone(launch) => [launch.zeroed_bytes, launch.plain_bytes],
            Fit::Batch(launch) => [launch.zeroed_bytes, launch.plain_bytes],
        }
    }

    fn pack_alone(&self, works: &[Work<'_>], at: Addresses<'_>, words: &mut Words) {
        let (Plan::Alone(plan), Fit::Alone(launch)) = (&self.variant.plan, &self.fit) else {
            unreachable!("a batch is always staged")
        };
        let (work, put) = (&works[self.place[0]], &mut |word| words.push(word));
        let at = Addresses { offsets: &at.offsets[work.first_output..], ..at };
        plan.pack(&work.program.passes[self.place[1]], launch, work.arguments, at, put);
    }
}

/// The parameter of a kernel whose arguments lie in device memory.
struct Staged {
    step: usize,
    parameter: SmallVec<[u64; 16]>,
    /// Which of its words is their address.
    address: usize,
}

/// Copies to the device, all at once, the arguments of batches and of the steps that have too many for a parameter.
fn stage(queue: &mut Queue<'_>, steps: &[Step], works: &[Work<'_>], at: Addresses<'_>) -> Result<Vec<Staged>> {
    let (mut blocks, mut all) = (Vec::new(), Vec::new());
    for (number, step) in steps.iter().enumerate() {
        blocks.resize(blocks.len().next_multiple_of(ALIGNMENT as usize / size_of::<u64>()), 0);
        let (work, offset) = (&works[step.place[0]], size_of_val(&blocks[..]) as u64);
        match (&step.variant.plan, &step.fit) {
            (Plan::Batch(plan), Fit::Batch(launch)) => {
                let arguments = |item| work.items().nth(item).expect("the launch has its items");
                let item = |item| (arguments(item), &at.offsets[work.outputs_of(item).start..]);
                let counts = plan.pack(&work.program.passes[step.place[1]], launch, item, at, &mut blocks);
                all.push(Staged { step: number, parameter: SmallVec::from_slice(&[offset, counts]), address: 0 });
            }
            (Plan::Alone(plan), _) => {
                let Some(first) = plan.staged_from() else { continue };
                let mut words = Words::new();
                step.pack_alone(works, at, &mut words);
                let parameter = words[..first].iter().copied().chain([offset]).collect();
                all.push(Staged { step: number, parameter, address: first });
                blocks.extend_from_slice(&words[first..]);
            }
            (Plan::Batch(_), Fit::Alone(_)) => unreachable!("a fit is of its own plan"),
        }
    }
    if !all.is_empty() {
        let start = queue.stage(&blocks)?;
        all.iter_mut().for_each(|staged| staged.parameter[staged.address] += start);
    }
    Ok(all)
}
