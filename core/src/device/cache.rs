//! Programs in memory, keyed by their tape.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use gridfuse_codegen::tape::Tape;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::run::Compiled;
use crate::Result;

/// Past this many programs, the least recently used quarter goes.
const CAPACITY: usize = 512;

#[derive(Default)]
pub(super) struct Cache {
    entries: RwLock<FxHashMap<Tape, Arc<Entry>>>,
    clock: AtomicU64,
}

/// It is filled outside the cache's lock: threads that miss on one tape wait for one compile, and no others do.
#[derive(Default)]
pub(super) struct Entry {
    pub compiled: OnceLock<Result<Compiled>>,
    last_used: AtomicU64,
}

impl Cache {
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
