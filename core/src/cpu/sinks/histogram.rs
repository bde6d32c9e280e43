//! Histograms. A thread counts keys in a table of its own where that pays, and adds to the shared counts atomically.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gridfuse_codegen::ir::{Graph, Grouping, Histogram, Slot, Target};

use super::target::Finish;
use super::{Context, SinkCode, SinkRun, SinkWorker, cell_size};
use crate::Result;
use crate::cpu::area::{Area, Span};
use crate::cpu::buffer::{HostBuffer, reserve};
use crate::cpu::code::{Builder, Function, Level, Machine, Register};
use crate::cpu::loops::{lanes, lanes_mut};
use crate::cpu::raster::Raster;

/// Up to so many keys, their bins are listed; beyond it a key is its bin.
const LISTED_KEYS: u32 = 256;
/// The key of a pixel that is not counted, and the bin of a key that has none.
const DROPPED: u32 = u32::MAX;
/// Neighbours are counted in different copies of a small table, so that equal ones do not wait for each other.
const COPIES: usize = 4;
const MOST_COPIED_KEYS: usize = 2048;
const MOST_PRIVATE_COUNTERS: usize = 1 << 20;
/// From so many columns on, each cell's part of a row is counted as a run.
const WIDE_CELL: usize = 16;

pub struct Count {
    key: Register,
    keys: u32,
    /// From a listed key to its bin, and whether it has one.
    bin_of_key: Option<Function>,
    bins: Slot,
    grouping: Grouping,
    finish: Finish,
    finishes_as_counted: bool,
}

impl Count {
    pub fn new(
        graph: &Graph,
        builder: &mut Builder,
        histogram: &Histogram,
        grouping: Grouping,
        target: &Target,
    ) -> Count {
        let &Histogram { key, counted, keys, key_var, bin, kept, bins, count_var, finished } = histogram;
        let is_listed = keys <= LISTED_KEYS;
        let mut key = builder.value(key);
        builder.bind(key_var, key);
        for condition in [Some(counted), (!is_listed).then_some(kept)].into_iter().flatten() {
            if graph.as_const(condition) != Some(1) {
                let (condition, dropped) = (builder.value(condition), builder.constant(4, DROPPED.into()));
                key = builder.select(condition, key, dropped);
            }
        }
        builder.unbind();
        Count {
            key: builder.result(key, Level::Pixel),
            keys,
            bin_of_key: is_listed.then(|| Function::new(graph, &[key_var], &[bin, kept])),
            bins,
            grouping,
            finish: Finish::new(graph, &[count_var], &[finished], target),
            finishes_as_counted: finished == count_var,
        }
    }

    unsafe fn list_bins(&self, function: &Function, arguments: &[u64]) -> Result<Vec<u32>> {
        let (mut list, chunk) = (Vec::new(), function.code.most_lanes().min(self.keys as usize));
        // SAFETY: the arguments are the pass's, and each chunk of keys fits the registers.
        unsafe {
            let mut call = function.prepare(arguments, chunk)?;
            for keys in Span::new(0, self.keys as usize).chunks(chunk) {
                let len = keys.len();
                lanes_mut::<u32>(call.spare(0), len)
                    .iter_mut()
                    .zip(keys.indices())
                    .for_each(|(lane, key)| *lane = key as u32);
                call.run(len);
                let answers = lanes::<u32>(call.output(0), len).iter().zip(lanes::<u8>(call.output(1), len));
                list.extend(answers.map(|(&bin, &kept)| if kept == 0 { DROPPED } else { bin }));
            }
        }
        Ok(list)
    }
}

impl SinkCode for Count {
    fn cost(&self) -> usize {
        32
    }

    unsafe fn start<'a>(&'a self, context: &'a Context) -> Result<Box<dyn SinkRun + 'a>> {
        let (image, arguments) = (context.layout.image, context.arguments);
        let (cell, bins) = (cell_size(self.grouping, image, arguments), arguments[self.bins as usize] as usize);
        let grid = image.cells(cell);
        let (buffer, start) = match self.finish.target {
            Target::Host { output } => (HostBuffer::EMPTY, context.output(output, grid.len() * bins).cast()),
            Target::Device { .. } => {
                let buffer = HostBuffer::array(grid.len(), bins * size_of::<u64>())?;
                let start = buffer.start();
                (buffer, start)
            }
        };
        // SAFETY: the caller's promise. The counts are zero, aligned, and this sink's alone.
        let (counts, bin_of_key) = unsafe {
            let list = self.bin_of_key.as_ref().map(|function| self.list_bins(function, arguments));
            (lanes(start, grid.len() * bins), list.transpose()?)
        };
        let keys = bin_of_key.as_ref().map_or(bins.min(self.keys as usize), Vec::len);
        Ok(Box::new(Totals { count: self, context, cell, grid, bins, keys, bin_of_key, counts, _buffer: buffer }))
    }
}

struct Totals<'a> {
    count: &'a Count,
    context: &'a Context<'a>,
    cell: [usize; 2],
    grid: Area,
    bins: usize,
    /// No key from this one on has a bin.
    keys: usize,
    bin_of_key: Option<Vec<u32>>,
    /// For each cell and bin.
    counts: &'a [AtomicU64],
    _buffer: HostBuffer,
}

impl Totals<'_> {
    fn add(&self, cell: usize, key: u32, count: u64) {
        let bin = self.bin_of_key.as_ref().map_or(key, |list| list.get(key as usize).copied().unwrap_or(DROPPED));
        if (bin as usize) < self.bins && count > 0 {
            self.counts[cell * self.bins + bin as usize].fetch_add(count, Relaxed);
        }
    }
}

impl SinkRun for Totals<'_> {
    fn worker(&self) -> Result<Box<dyn SinkWorker + '_>> {
        let (cells, columns) = (Area::default(), (Span::default(), Vec::new()));
        Ok(Box::new(Counter { totals: self, cells, copies: 0, table: Vec::new(), pixels: 0, columns }))
    }

    fn finish(&self) -> Result<()> {
        if self.count.finishes_as_counted && matches!(self.count.finish.target, Target::Host { .. }) {
            return Ok(());
        }
        let all = Area::sized(self.grid.len(), self.bins);
        let counts = Raster::dense(self.counts.as_ptr().cast_mut().cast(), size_of::<u64>(), all);
        // SAFETY: the context was vouched for at the start, and the workers have retired.
        unsafe { self.count.finish.prepare(self.context, all)?.deliver(all, |_| counts) };
        Ok(())
    }
}

struct Counter<'a> {
    totals: &'a Totals<'a>,
    /// Those of the current task.
    cells: Area,
    /// 0 if there is no table.
    copies: usize,
    /// For each cell, each key and one more for the rest, and each copy.
    table: Vec<u32>,
    /// How many are in the table, which bounds each counter.
    pixels: usize,
    /// For some columns of pixels, the column of cells of each.
    columns: (Span, Vec<u32>),
}

impl Counter<'_> {
    fn flush(&mut self) {
        if std::mem::take(&mut self.pixels) == 0 {
            return;
        }
        let (totals, Area { rows, cols }) = (self.totals, self.cells);
        let cells = rows.indices().flat_map(|row| cols.indices().map(move |col| row * totals.grid.cols.end + col));
        for (table, cell) in self.table.chunks_exact(self.copies * (totals.keys + 1)).zip(cells) {
            for (copies, key) in table.chunks_exact(self.copies).zip(0..totals.keys as u32) {
                totals.add(cell as usize, key, copies.iter().sum::<u32>().into());
            }
        }
        self.table.fill(0);
    }

    /// Counts one row of pixels, which meets several cells.
    fn count_line(&mut self, mut keys: &[u32], row: i64, cols: Span) {
        let width = self.totals.cell[1];
        if width < WIDE_CELL {
            return self.count(keys, row, None);
        }
        for piece in cols.pieces(width) {
            for col in piece.cells.indices() {
                let run;
                (run, keys) = keys.split_at(piece.pixels_per_cell);
                self.count(run, row, Some(col));
            }
        }
    }

    /// Counts keys in one row of cells. Each has its column of cells in `columns`, unless all are in `col`.
    fn count(&mut self, keys: &[u32], row: i64, col: Option<i64>) {
        let (totals, columns) = (self.totals, &self.columns.1);
        if self.copies == 0 {
            let first = (row * totals.grid.cols.end) as usize;
            match col {
                // Equal neighbours are added together, or threads would fight over the counter of a flat image.
                Some(col) => {
                    keys.chunk_by(u32::eq).for_each(|run| totals.add(first + col as usize, run[0], run.len() as u64))
                }
                None => keys.iter().zip(columns).for_each(|(&key, &col)| totals.add(first + col as usize, key, 1)),
            }
            return;
        }
        self.pixels += keys.len();
        let (each, left) = (self.copies * (totals.keys + 1), self.cells.cols.start as usize);
        let tables = &mut self.table[(row - self.cells.rows.start) as usize * self.cells.cols.len() * each..];
        match col.map(|col| (col as usize - left) * each) {
            Some(start) if self.copies == COPIES => tally::<COPIES>(&mut tables[start..][..each], keys),
            Some(start) => tally::<1>(&mut tables[start..][..each], keys),
            None => {
                for (&key, &col) in keys.iter().zip(columns) {
                    tables[(col as usize - left) * each + totals.keys.min(key as usize) * self.copies] += 1;
                }
            }
        }
    }
}

/// Counts keys in `N` interleaved copies of a table, whose last entry takes all that are too large.
fn tally<const N: usize>(table: &mut [u32], keys: &[u32]) {
    let (table, _) = table.as_chunks_mut::<N>();
    let Some(last) = table.len().checked_sub(1) else { return };
    let (groups, rest) = keys.as_chunks::<N>();
    for group in groups {
        for (copy, &key) in group.iter().enumerate() {
            table[last.min(key as usize)][copy] += 1;
        }
    }
    rest.iter().for_each(|&key| table[last.min(key as usize)][0] += 1);
}

impl SinkWorker for Counter<'_> {
    fn begin_task(&mut self, _: usize, area: Area) -> Result<()> {
        let cells = area.cells(self.totals.cell);
        if cells == self.cells {
            return Ok(());
        }
        self.flush();
        let counters = cells.len().saturating_mul(self.totals.keys + 1);
        self.cells = cells;
        let [height, width] = self.totals.cell;
        let pixels = cells.len().saturating_mul(height * width);
        let is_small = self.totals.keys <= MOST_COPIED_KEYS && width >= WIDE_CELL && counters <= area.len() / COPIES;
        let pays = counters <= MOST_PRIVATE_COUNTERS.min(pixels.saturating_mul(COPIES));
        self.copies = if is_small { COPIES } else { pays.into() };
        self.table.clear();
        reserve(&mut self.table, counters * self.copies)?;
        self.table.resize(counters * self.copies, 0);
        Ok(())
    }

    unsafe fn after(&mut self, machine: &mut Machine, patch: Area) -> Result<()> {
        if self.pixels + patch.len() > u32::MAX as usize {
            self.flush();
        }
        // SAFETY: the code has just written the keys.
        let mut keys = unsafe { lanes::<u32>(machine.place(self.totals.count.key), patch.len()) };
        let ([height, width], cells) = (self.totals.cell, patch.cells(self.totals.cell));
        let col = (cells.cols.len() == 1).then_some(cells.cols.start);
        if col.is_none() && width < WIDE_CELL && self.columns.0 != patch.cols {
            self.columns.0 = patch.cols;
            self.columns.1.clear();
            self.columns.1.extend(patch.cols.indices().map(|col| col as u32 / width as u32));
        }
        for piece in patch.rows.pieces(height) {
            for row in piece.cells.indices() {
                let here;
                (here, keys) = keys.split_at(piece.pixels_per_cell * patch.cols.len());
                match col {
                    Some(_) => self.count(here, row, col),
                    None => here.chunks_exact(patch.cols.len()).for_each(|line| self.count_line(line, row, patch.cols)),
                }
            }
        }
        Ok(())
    }

    fn retire(&mut self) -> Result<()> {
        self.flush();
        Ok(())
    }
}
