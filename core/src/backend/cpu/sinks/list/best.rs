//! The pixels of the least keys, in order. Each thread keeps only those that beat the worst of its best so far.

use gridfuse_codegen::ir::MAX_RANKED;
use gridfuse_codegen::ir::eval::Lane;
use parking_lot::Mutex;

use super::Writer;
use super::suppress::Suppressor;
use crate::Result;
use crate::backend::cpu::area::Area;
use crate::backend::cpu::code::{Machine, Register};
use crate::backend::cpu::loops::{lanes, moves};
use crate::backend::cpu::sinks::{Context, SinkCode, SinkRun, SinkWorker};

/// So many keys are tested at once, and most such blocks have none to keep.
const BLOCK: usize = 32;

/// A key, and a row-major index.
type Rank = (u64, u64);

pub(super) struct Best {
    pub flag: Register,
    /// With the bytes of one lane.
    pub key: (Register, usize),
    pub suppressor: Option<Suppressor>,
    pub writer: Writer,
}

impl SinkCode for Best {
    fn cost(&self) -> usize {
        8
    }

    fn ignores_rows(&self) -> bool {
        true
    }

    unsafe fn start<'a>(&'a self, context: &'a Context) -> Result<Box<dyn SinkRun + 'a>> {
        let wanted = if self.suppressor.is_some() { MAX_RANKED as usize } else { self.writer.limit(context) };
        Ok(Box::new(Contest { sink: self, context, wanted, all: Mutex::default() }))
    }
}

struct Contest<'a> {
    sink: &'a Best,
    context: &'a Context<'a>,
    wanted: usize,
    /// The total, and the ranks that the threads have kept.
    all: Mutex<(u64, Vec<Rank>)>,
}

/// Keeps the least so many ranks in any order, and gives the least of the others.
fn keep_least(ranks: &mut Vec<Rank>, wanted: usize) -> Option<Rank> {
    let next = (ranks.len() > wanted).then(|| *ranks.select_nth_unstable(wanted).1);
    ranks.truncate(wanted);
    next
}

impl SinkRun for Contest<'_> {
    fn worker(&self) -> Result<Box<dyn SinkWorker + '_>> {
        Ok(Box::new(Judge { contest: self, total: 0, ranks: Vec::new(), bound: (u64::MAX, u64::MAX) }))
    }

    fn finish(&self) -> Result<()> {
        let ((total, mut ranks), Best { suppressor, writer, .. }) = (std::mem::take(&mut *self.all.lock()), self.sink);
        keep_least(&mut ranks, self.wanted);
        ranks.sort_unstable();
        let mut indices = Vec::from_iter(ranks.into_iter().map(|(_, index)| index));
        // SAFETY: `start` vouched for the context, and the workers have retired.
        unsafe {
            if let Some(suppressor) = suppressor {
                indices = suppressor.survivors(self.context, writer, &indices)?;
            }
            writer.write(self.context, &indices, total)
        }
    }
}

struct Judge<'a> {
    contest: &'a Contest<'a>,
    total: u64,
    ranks: Vec<Rank>,
    /// Enough ranks are less than this.
    bound: Rank,
}

impl Judge<'_> {
    /// Takes a run of pixels, the first of which is pixel `first`.
    fn take<K: Lane + Ord>(&mut self, flags: &[u8], keys: &[K], first: u64) {
        self.total += u64::from(moves::count_true(flags));
        for ((flags, keys), first) in flags.chunks(BLOCK).zip(keys.chunks(BLOCK)).zip((first..).step_by(BLOCK)) {
            let bound = K::from_word(self.bound.0);
            if flags.iter().zip(keys).fold(0, |any, (&flag, &key)| any | flag & u8::from(key <= bound)) == 0 {
                continue;
            }
            let ranks = flags.iter().zip(keys).zip(first..).filter(|((flag, _), _)| **flag == 1);
            self.ranks.extend(ranks.map(|((_, key), index)| (key.to_word(), index)).filter(|&rank| rank < self.bound));
            if self.ranks.len() > 2 * self.contest.wanted + BLOCK {
                self.bound = keep_least(&mut self.ranks, self.contest.wanted).unwrap_or(self.bound);
            }
        }
    }
}

impl SinkWorker for Judge<'_> {
    unsafe fn after(&mut self, machine: &mut Machine, patch: Area) -> Result<()> {
        let (layout, &Best { flag, key: (key, bytes), .. }) = (self.contest.context.layout, self.contest.sink);
        let run = if patch.cols == layout.image.cols { patch.len() } else { patch.cols.len() };
        for (skipped, row) in (0..patch.len()).step_by(run).zip(patch.rows.indices()) {
            // SAFETY: the code has just written the flags and the keys.
            unsafe {
                let (flags, keys) =
                    (lanes(machine.place(flag).add(skipped), run), machine.place(key).add(skipped * bytes));
                let first = layout.index(row, patch.cols.start);
                match bytes {
                    4 => self.take::<u32>(flags, lanes(keys, run), first),
                    _ => self.take::<u64>(flags, lanes(keys, run), first),
                }
            }
        }
        Ok(())
    }

    fn retire(&mut self) -> Result<()> {
        keep_least(&mut self.ranks, self.contest.wanted);
        let (total, ranks) = &mut *self.contest.all.lock();
        *total += self.total;
        ranks.append(&mut self.ranks);
        Ok(())
    }
}
