//! Counts the pixels where a flag holds, and lists the first of them.

use std::ops::Range;

use parking_lot::Mutex;

use super::Writer;
use crate::Result;
use crate::backend::cpu::area::Area;
use crate::backend::cpu::buffer::reserve;
use crate::backend::cpu::code::{Machine, Register};
use crate::backend::cpu::loops::{lanes, moves};
use crate::backend::cpu::sinks::{Context, SinkCode, SinkRun, SinkWorker};

pub(super) struct First {
    pub flag: Register,
    pub writer: Writer,
}

impl SinkCode for First {
    fn cost(&self) -> usize {
        8
    }

    fn ignores_rows(&self) -> bool {
        true
    }

    unsafe fn start<'a>(&'a self, context: &'a Context) -> Result<Box<dyn SinkRun + 'a>> {
        let limit = self.writer.limit(context);
        Ok(Box::new(Search { sink: self, context, limit, found: Mutex::default() }))
    }
}

/// Row-major indices, in runs that each rise and that do not interleave.
#[derive(Default)]
struct Found {
    total: u64,
    points: Vec<u64>,
    runs: Vec<Range<usize>>,
}

/// The runs that hold the first `limit` points, in order.
fn first_runs(lists: &[Found], limit: usize) -> Result<Vec<&[u64]>> {
    let mut runs = Vec::new();
    reserve(&mut runs, lists.iter().map(|list| list.runs.len()).sum())?;
    runs.extend(lists.iter().flat_map(|list| list.runs.iter().map(|run| &list.points[run.clone()])));
    runs.sort_unstable_by_key(|run| run[0]);
    let mut room = limit;
    runs.retain_mut(|run| {
        *run = &run[..run.len().min(room)];
        room -= run.len();
        !run.is_empty()
    });
    Ok(runs)
}

struct Search<'a> {
    sink: &'a First,
    context: &'a Context<'a>,
    limit: usize,
    found: Mutex<Vec<Found>>,
}

impl SinkRun for Search<'_> {
    fn worker(&self) -> Result<Box<dyn SinkWorker + '_>> {
        let horizon = if self.limit == 0 { 0 } else { u64::MAX };
        Ok(Box::new(Searcher { search: self, found: Found::default(), horizon }))
    }

    fn finish(&self) -> Result<()> {
        let (lists, mut indices) = (std::mem::take(&mut *self.found.lock()), Vec::new());
        let runs = first_runs(&lists, self.limit)?;
        reserve(&mut indices, runs.iter().map(|run| run.len()).sum())?;
        runs.into_iter().for_each(|run| indices.extend_from_slice(run));
        // SAFETY: `start` vouched for the context, and the workers have retired.
        unsafe { self.sink.writer.write(self.context, &indices, lists.iter().map(|list| list.total).sum()) }
    }
}

struct Searcher<'a> {
    search: &'a Search<'a>,
    found: Found,
    /// The limit has been reached before this index.
    horizon: u64,
}

impl Searcher<'_> {
    /// Lists a run of flags, the first of which is pixel `first`.
    fn list(&mut self, flags: &[u8], first: u64) -> Result<()> {
        let count = moves::count_true(flags) as usize;
        let Found { total, points, runs } = &mut self.found;
        *total += count as u64;
        if count == 0 || first >= self.horizon {
            return Ok(());
        }
        reserve(points, count + 1)?;
        reserve(runs, 1)?;
        let (start, mut end) = (points.len(), points.len());
        points.resize(start + count + 1, 0);
        let is_sparse = count < flags.len() / 8;
        for (eight, first) in flags.chunks(8).zip((first..).step_by(8)) {
            if is_sparse && eight == [0; 8] {
                continue;
            }
            // Every index is written, and kept only if its flag holds: a branch would be mispredicted.
            for (&flag, index) in eight.iter().zip(first..) {
                points[end] = index;
                end += usize::from(flag);
            }
        }
        points.truncate(end);
        runs.push(start..end);
        if end / 2 >= self.search.limit { self.prune() } else { Ok(()) }
    }

    fn prune(&mut self) -> Result<()> {
        let mut kept = Found { total: self.found.total, ..Found::default() };
        let runs = first_runs(std::slice::from_ref(&self.found), self.search.limit)?;
        reserve(&mut kept.points, self.search.limit)?;
        reserve(&mut kept.runs, runs.len())?;
        for run in runs {
            kept.runs.push(kept.points.len()..kept.points.len() + run.len());
            kept.points.extend_from_slice(run);
            self.horizon = run[run.len() - 1];
        }
        self.found = kept;
        Ok(())
    }
}

impl SinkWorker for Searcher<'_> {
    unsafe fn after(&mut self, machine: &mut Machine, patch: Area) -> Result<()> {
        let layout = self.search.context.layout;
        // SAFETY: the code has just written the flags.
        let flags = unsafe { lanes::<u8>(machine.place(self.search.sink.flag), patch.len()) };
        let run = if patch.cols == layout.image.cols { patch.len() } else { patch.cols.len() };
        let mut runs = flags.chunks_exact(run).zip(patch.rows.indices());
        runs.try_for_each(|(flags, row)| self.list(flags, layout.index(row, patch.cols.start)))
    }

    fn retire(&mut self) -> Result<()> {
        self.search.found.lock().push(std::mem::take(&mut self.found));
        Ok(())
    }
}
