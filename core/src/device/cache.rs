//! Programs in memory, keyed by their tape.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use gridfuse_codegen::ir::Program;
use gridfuse_codegen::phases::size_class;
use gridfuse_codegen::tape::Tape;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use crate::backend::Code;
use crate::{Error, Result};

/// Past this many programs, the least recently used quarter goes.
const CAPACITY: usize = 512;
/// Past this many classes of size for one tape, the oldest is forgotten.
const MAX_SIZE_CLASSES: usize = 64;

/// A program, with what its back end made of it.
pub(super) struct Compiled {
    pub program: Program,
    pub code: Box<Code>,
}

#[derive(Default)]
pub(super) struct Cache {
    entries: RwLock<FxHashMap<Tape, Arc<Entry>>>,
    clock: AtomicU64,
}

/// It is filled outside the cache's lock: threads that miss on one tape wait for one compile, and no others do.
#[derive(Default)]
pub(super) struct Entry {
    first: OnceLock<Result<Arc<Compiled>>>,
    /// If the plan depends on sizes, the program for each class of them that has been met. Most share one.
    by_size: Mutex<Vec<(Vec<u8>, Arc<Compiled>)>>,
    last_used: AtomicU64,
}

impl Entry {
    /// The program for a call's sizes. `plan` makes one for those sizes, and `compile` gets each that is new.
    pub fn get(
        &self,
        arguments: &[u64],
        plan: impl Fn() -> Result<Program>,
        mut compile: impl FnMut(Program) -> Compiled,
    ) -> Result<Arc<Compiled>> {
        let mut is_first = false;
        let first = self.first.get_or_init(|| {
            is_first = true;
            Ok(Arc::new(compile(plan()?)))
        });
        let first = first.as_ref().map_err(Error::clone)?;
        if first.program.weighed.is_empty() {
            return Ok(Arc::clone(first));
        }
        let classes = || first.program.weighed.iter().map(|&shape| size_class(shape, arguments));
        // Unloading a kernel waits for the GPU, so what is forgotten is dropped after the lock is.
        let _forgotten;
        let mut known = self.by_size.lock();
        if let Some((_, compiled)) = known.iter().find(|(own, _)| own.iter().copied().eq(classes())) {
            return Ok(Arc::clone(compiled));
        }
        let compiled = match (!is_first).then(plan) {
            Some(Ok(program)) => {
                let mut all = [first].into_iter().chain(known.iter().map(|(_, compiled)| compiled));
                let same = all.find(|compiled| compiled.program.choices == program.choices);
                same.cloned().unwrap_or_else(|| Arc::new(compile(program)))
            }
            // Every program of a tape is right at every size.
            None | Some(Err(_)) => Arc::clone(first),
        };
        known.push((classes().collect(), Arc::clone(&compiled)));
        _forgotten = (known.len() > MAX_SIZE_CLASSES).then(|| known.remove(0));
        Ok(compiled)
    }

    /// The program that has been made for a call's sizes, or else the first: each is right at every size.
    pub fn find(&self, arguments: &[u64]) -> Option<Result<Arc<Compiled>>> {
        Some(self.first.get()?.as_ref().map_err(Error::clone).map(|first| {
            let classes = || first.program.weighed.iter().map(|&shape| size_class(shape, arguments));
            let known = self.by_size.lock();
            Arc::clone(known.iter().find(|(own, _)| own.iter().copied().eq(classes())).map_or(first, |(_, own)| own))
        }))
    }
}

impl Cache {
    /// The entry of a tape that has been met before.
    pub fn known(&self, tape: &Tape) -> Option<Arc<Entry>> {
        let entry = self.entries.read().get(tape).cloned()?;
        entry.last_used.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        Some(entry)
    }

    pub fn entry(&self, tape: &Tape) -> Arc<Entry> {
        let found = self.entries.read().get(tape).cloned();
        let entry = found.unwrap_or_else(|| self.insert(tape));
        entry.last_used.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        entry
    }

    fn insert(&self, tape: &Tape) -> Arc<Entry> {
        // Unloading a kernel waits for the GPU, so the evicted are dropped after the lock is.
        let mut evicted = Vec::new();
        let mut entries = self.entries.write();
        if entries.len() >= CAPACITY {
            let mut ages: Vec<u64> = entries.values().map(|entry| entry.last_used.load(Relaxed)).collect();
            let (_, &mut cutoff, _) = ages.select_nth_unstable(CAPACITY / 4);
            evicted.extend(entries.extract_if(|_, entry| entry.last_used.load(Relaxed) <= cutoff));
        }
        Arc::clone(entries.entry(tape.clone()).or_default())
    }
}
