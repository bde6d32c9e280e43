//! Runs a program on a GPU: finds or compiles each pass's kernel, then enqueues them all.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gridfuse_codegen::cuda::{emit, translation_unit};
use gridfuse_codegen::ir::{Pass, Program, Slot};
use gridfuse_codegen::plan::{Addresses, Chip, Launch, Layout, Policy, Schedule, Survey};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Function, Gpu, Grid, KernelSource, Queue, Stream};
use crate::Result;
use crate::device::{Part, Receipt, views_of_intermediates};
use crate::pointer::Tape;
use crate::stats::Counters;

/// Results up to this many words are written straight to mapped host memory, which saves a copy. Longer ones are
/// scattered, and cross the bus faster as one.
const MAX_MAPPED_WORDS: usize = 1024;
/// Intermediates start on a multiple of this.
const ALIGNMENT: u64 = 256;
/// Past this many layouts of one pass, the oldest goes.
const MAX_LAYOUTS: usize = 32;

/// The kernels of one pass: one for each layout that it has met.
pub(crate) struct Kernels {
    survey: Survey,
    layouts: Mutex<Vec<(Layout, Arc<Once>)>>,
}

/// Locked while it compiles, so that only those who need this kernel wait. A failure is not remembered.
type Once = Mutex<Option<Arc<Kernel>>>;

struct Kernel {
    schedule: Schedule,
    function: Function,
    arguments: Vec<Range<Slot>>,
    staged: bool,
}

impl Kernels {
    pub fn new(pass: &Pass) -> Kernels {
        Kernels { survey: Survey::new(pass), layouts: Mutex::default() }
    }

    fn get(&self, pass: &Pass, layout: Layout, gpu: &Arc<Gpu>, counters: &Counters) -> Result<Arc<Kernel>> {
        let (once, _evicted) = {
            let mut layouts = self.layouts.lock();
            match layouts.iter().find(|(known, _)| *known == layout) {
                Some((_, once)) => (Arc::clone(once), None),
                None => {
                    let once = Arc::<Once>::default();
                    layouts.push((layout, Arc::clone(&once)));
                    (once, (layouts.len() > MAX_LAYOUTS).then(|| layouts.remove(0)))
                }
            }
        };
        let mut kernel = once.lock();
        if let Some(kernel) = &*kernel {
            counters.memory_hits.fetch_add(1, Relaxed);
            return Ok(Arc::clone(kernel));
        }
        let properties = gpu.properties();
        let chip = Chip {
            multiprocessors: properties.multiprocessors,
            shared_bytes: properties.shared_bytes_per_block,
            tensor_cores: properties.major >= 8,
        };
        let schedule = Schedule::new(pass, &self.survey, layout, chip);
        let emitted = emit(pass, &schedule, "");
        let (name, text) = (&emitted.name, &translation_unit(&[&emitted]));
        let function = gpu.load(
            &KernelSource { name, text, threads: schedule.threads, shared_bytes: schedule.shared_bytes },
            counters,
        )?;
        let loaded = Kernel { schedule, function, arguments: emitted.arguments, staged: emitted.staged };
        Ok(Arc::clone(kernel.insert(Arc::new(loaded))))
    }
}

/// One call on one stream.
pub(crate) struct Call<'a> {
    pub stream: &'a Arc<Stream>,
    pub policy: Policy,
    pub counters: &'a Counters,
    pub program: &'a Program,
    pub part: Part,
    pub kernels: &'a [Kernels],
    /// Its receipt is waited for later, perhaps after more work has been enqueued.
    pub detached: bool,
}

struct Step<'a> {
    pass: &'a Pass,
    kernel: Arc<Kernel>,
    launch: Launch,
}

impl<'a> Call<'a> {
    /// Everything that can fail for want of a kernel or of memory does so before the first launch.
    ///
    /// # Safety
    /// The tape's views are memory on this GPU, and the buffers that it lists are borrowed as it says.
    pub unsafe fn enqueue(self, tape: &mut Tape, receipt: &mut Receipt) -> Result<()> {
        // Intermediates open the stream's scratch. Until its address is known, their offsets stand for them.
        let mut intermediate_bytes = 0u64;
        views_of_intermediates(self.program, &mut tape.arguments, |bytes| {
            let offset = intermediate_bytes;
            intermediate_bytes = offset.saturating_add((bytes as u64).next_multiple_of(ALIGNMENT));
            Ok(offset)
        })?;
        let steps = self.steps(&tape.arguments)?;
        let most = |bytes: fn(&Launch) -> u64| steps.iter().map(|step| bytes(&step.launch)).max().unwrap_or(0);
        let plain_bytes = intermediate_bytes.saturating_add(most(|launch| launch.plain_bytes));

        let mut queue = self.stream.lock()?;
        let (zeroed, plain) = queue.scratch(most(|launch| launch.zeroed_bytes) as usize, plain_bytes as usize)?;
        for intermediate in &self.program.intermediates {
            tape.arguments[intermediate.view.slot as usize] += plain;
        }
        if self.detached || receipt.expects_results() {
            let words = receipt.words.len().max(1);
            let mut slot = queue.result_slot(words, words <= MAX_MAPPED_WORDS)?;
            if !self.detached && !tape.has_foreign_memory && receipt.is_written_once(self.program) {
                slot.watch();
            }
            receipt.slot = Some(slot);
        }
        for borrow in &tape.borrows {
            // SAFETY: the caller vouches that the buffer is still borrowed.
            let buffer = unsafe { &*borrow.buffer };
            if borrow.writes { queue.write(buffer)? } else { queue.read(buffer)? }
        }
        let results = receipt.slot.as_ref().map_or(0, |slot| slot.address());
        let addresses = Addresses { zeroed, plain: plain + intermediate_bytes, results, offsets: &receipt.offsets };
        for step in &steps {
            // SAFETY: the views are the caller's, now in stream order, and the rest was allocated above.
            unsafe { step.enqueue(&mut queue, &tape.arguments, addresses)? };
            self.counters.launches.fetch_add(1, Relaxed);
        }
        match &mut receipt.slot {
            Some(slot) if self.detached => queue.mark(slot),
            _ => Ok(()),
        }
    }

    /// Finds or compiles the kernels, and launches nothing. `arguments` hold the intermediates' views too.
    pub fn prepare(self, arguments: &[u64]) -> Result<()> {
        self.steps(arguments).map(drop)
    }

    fn steps(&self, arguments: &[u64]) -> Result<SmallVec<[Step<'a>; 8]>> {
        let policy = self.policy;
        let passes = self
            .program
            .passes
            .iter()
            .zip(self.kernels)
            .filter(|(pass, _)| self.part.runs(self.program, pass, arguments));
        let step = |(pass, kernels): (&'a Pass, &Kernels)| {
            let layout = Layout::new(pass, &kernels.survey, arguments, policy);
            let kernel = kernels.get(pass, layout, self.stream.gpu(), self.counters)?;
            let launch = Launch::new(pass, &kernel.schedule, arguments, policy, kernel.function.resident_blocks());
            Ok(Step { pass, kernel, launch })
        };
        passes.map(step).collect()
    }
}

impl Step<'_> {
    /// # Safety
    /// The views among `arguments`, and the `addresses`, are memory that this launch may use as its plan says.
    unsafe fn enqueue(&self, queue: &mut Queue<'_>, arguments: &[u64], addresses: Addresses<'_>) -> Result<()> {
        let (kernel, launch) = (&self.kernel, &self.launch);
        let mut words = SmallVec::<[u64; 512]>::new();
        launch.pack(self.pass, &kernel.schedule, arguments, addresses, &mut |word| words.push(word));
        for run in &kernel.arguments {
            words.extend_from_slice(&arguments[run.start as usize..run.end as usize]);
        }
        if kernel.staged {
            let address = queue.stage(&words[Launch::WALK_WORDS..])?;
            words.truncate(Launch::WALK_WORDS);
            words.push(address);
        }
        let grid = Grid { blocks: launch.blocks, threads: launch.threads, cooperative: launch.cooperative };
        // SAFETY: the words are laid out as the kernel declares them, and the caller vouches for the memory.
        unsafe { queue.launch(&kernel.function, grid, &words) }
    }
}
