//! The kernels of one program: a few for each pass, and one for passes that have the same text.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use gridfuse_codegen::cuda::{BatchKernel, Kernel, Layout, Policy, Source, Survey, translation_unit};
use gridfuse_codegen::ir::{Pass, Program};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Gpu, KernelSource, LoadedKernel};
use crate::Result;
use crate::backend::Work;
use crate::backend::stats::Counters;

/// Past this many layouts of one pass, which takes many policies, the oldest goes.
const MAX_LAYOUTS: usize = 32;

pub(super) struct Variants {
    passes: Vec<OfPass>,
    by_text: Mutex<FxHashMap<String, Weak<Once<LoadedKernel>>>>,
}

struct OfPass {
    survey: Survey,
    layouts: Mutex<Vec<(Key, Arc<Once<Variant>>)>>,
}

/// What a kernel of a pass is made for. A program's keys are all of one kind.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Key {
    Alone(Layout),
    /// Any items, under a policy that says nothing of the grid.
    Batch(Policy),
}

impl Key {
    pub fn of_batch(policy: Policy) -> Key {
        Key::Batch(Policy { max_blocks: None, blocks_per_multiprocessor: None, ..policy })
    }

    fn layout(self) -> Option<Layout> {
        if let Key::Alone(layout) = self { Some(layout) } else { None }
    }
}

pub(super) enum Plan {
    Alone(Box<Kernel>),
    Batch(BatchKernel),
}

/// Locked while it is made, so that only those who need this one wait. A failure is not remembered.
type Once<T> = Mutex<Option<Arc<T>>>;

impl Plan {
    pub fn new(pass: &Pass, survey: &Survey, key: Key, example: &[u64], suffix: &str) -> (Plan, Source) {
        match key {
            Key::Alone(layout) => {
                let (kernel, source) = Kernel::new(pass, survey, layout, suffix);
                (Plan::Alone(Box::new(kernel)), source)
            }
            Key::Batch(policy) => {
                let (kernel, source) = BatchKernel::new(pass, survey, example, policy, suffix);
                (Plan::Batch(kernel), source)
            }
        }
    }
}

/// A pass compiled for one key.
pub(super) struct Variant {
    pub key: Key,
    pub plan: Plan,
    pub loaded: Arc<LoadedKernel>,
    /// Keeps the kernel to be found by its text.
    _shared: Arc<Once<LoadedKernel>>,
}

/// The variant that a call of a pass takes, which may have yet to be compiled.
pub(super) struct Wanted<'a> {
    /// The pass's place in the program.
    pub index: usize,
    pub pass: &'a Pass,
    /// The argument block of one item.
    example: &'a [u64],
    key: Key,
    variant: Arc<Once<Variant>>,
}

impl Wanted<'_> {
    pub fn is_ready(&self) -> bool {
        self.variant.try_lock().is_some_and(|variant| variant.is_some())
    }
}

impl Variants {
    pub fn new(program: &Program, gpu: &Gpu) -> Variants {
        let of_pass = |pass| OfPass { survey: Survey::new(pass, gpu.chip()), layouts: Mutex::default() };
        Variants { passes: program.passes.iter().map(of_pass).collect(), by_text: Mutex::default() }
    }

    /// Unless it `may_compile`, it chooses among the variants that exist, and may find none.
    pub fn choose<'a>(
        &self,
        work: &'a Work<'_>,
        index: usize,
        policy: Policy,
        may_compile: bool,
    ) -> Option<Wanted<'a>> {
        let (OfPass { survey, layouts }, pass) = (&self.passes[index], &work.program.passes[index]);
        let example = work.items().next().expect("a program has an item");
        let exact = match work.is_batched {
            true => Key::of_batch(policy),
            false => Key::Alone(Layout::new(pass, survey, example, policy)),
        };
        // Unloading a kernel waits for the GPU, so the evicted is dropped after the lock is.
        let _evicted;
        let mut layouts = layouts.lock();
        let known = layouts.iter().filter_map(|(known, _)| known.layout());
        let key = match exact {
            Key::Alone(layout) if !known.clone().any(|known| known == layout) => {
                let chosen = layout.among(known.clone(), survey);
                let is_new = !may_compile && !known.clone().any(|known| known == chosen);
                Key::Alone(if is_new { layout.served_by(known, survey)? } else { chosen })
            }
            _ => exact,
        };
        let variant = match layouts.iter().find(|(known, _)| *known == key) {
            Some((_, variant)) => Arc::clone(variant),
            None if !may_compile => return None,
            None => {
                let variant = Arc::default();
                layouts.push((key, Arc::clone(&variant)));
                _evicted = (layouts.len() > MAX_LAYOUTS).then(|| layouts.remove(0));
                variant
            }
        };
        drop(layouts);
        (may_compile || variant.lock().is_some()).then_some(Wanted { index, pass, example, key, variant })
    }

    pub fn get(&self, wanted: &Wanted<'_>, gpu: &Gpu, counters: &Counters) -> Result<Arc<Variant>> {
        made_once(&wanted.variant, counters, || {
            let survey = &self.passes[wanted.index].survey;
            let (plan, source) = Plan::new(wanted.pass, survey, wanted.key, wanted.example, "");
            let text = &translation_unit(&[source]);
            let (name, threads, shared_bytes) = match &plan {
                Plan::Alone(plan) => (&plan.name, plan.threads(), plan.shared_bytes()),
                Plan::Batch(plan) => (&plan.name, plan.threads(), plan.shared_bytes()),
            };
            let shared = self.place_of(text);
            let source = KernelSource { name, text, threads, shared_bytes };
            let loaded = made_once(&shared, counters, || gpu.load(&source, counters))?;
            Ok(Variant { key: wanted.key, plan, loaded, _shared: shared })
        })
    }

    fn place_of(&self, text: &str) -> Arc<Once<LoadedKernel>> {
        let mut by_text = self.by_text.lock();
        by_text.retain(|_, place| place.strong_count() > 0);
        by_text.get(text).and_then(Weak::upgrade).unwrap_or_else(|| {
            let place = Arc::default();
            by_text.insert(text.to_owned(), Arc::downgrade(&place));
            place
        })
    }
}

fn made_once<T>(place: &Once<T>, counters: &Counters, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    let mut place = place.lock();
    if let Some(made) = &*place {
        counters.memory_hits.fetch_add(1, Relaxed);
        return Ok(Arc::clone(made));
    }
    Ok(Arc::clone(place.insert(Arc::new(make()?))))
}
