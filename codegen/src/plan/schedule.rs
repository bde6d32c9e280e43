//! The shape of one kernel: its walk, its unrolling, its shared memory, and how each sink is done.

use std::fmt;

use super::gathers::{Palette, palettes};
use super::matcher::{self, Matcher};
use super::survey::{Kind, indexed_tables, words};
use super::tiles::Tiles;
use super::tuning::*;
use super::{Chip, Layout, Operand, Survey};
use crate::ir::{Graph, Grouping, Histogram, Pass, Sink, Table, View};

/// The order in which threads visit pixels.
#[derive(Clone, Debug)]
pub(crate) enum Walk {
    /// The image is one long row, and a warp takes a span of it at a time.
    Flat,
    /// Chunks are lined up with one operand in each row, and the ragged ends are done pixel by pixel.
    Rows,
    /// The same within a band of one large tile, for each block.
    Cells,
    /// A team of lanes takes a run of one row.
    Along,
    /// A team of lanes takes a chunk each, and walks down a band of rows.
    Down,
    /// The same, with the warps of a block one under another in a panel.
    Columns,
    /// A block takes a tile, with its fields in shared memory.
    Tiles(Tiles),
    Integral,
    /// A block takes a query for each thread, and a run of the train rows.
    Match(Matcher),
}

/// How one sink is done. Tables and staging areas are offsets into shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// A store, whose chunks may be exchanged across the warp first.
    Store {
        staging: Option<u32>,
    },
    /// A fold of the image, or in the `Cells` walk of each tile; those of one `batch` cross the block together.
    Total {
        batch: usize,
    },
    /// A fold of each row.
    RowFold,
    /// A fold of each tile, with a burst for each lane.
    TileFold,
    /// The same, where a warp holds each tile whole.
    WholeTiles,
    /// A fold of each column, in the walk of that name.
    Columns {
        staging: u32,
    },
    /// A histogram of the same, in shared memory. If it is `tallied`, each count tells when it is complete.
    BlockTable {
        table: u32,
        copies: u32,
        tallied: bool,
    },
    /// A grouped histogram: each warp counts the first `cells` that it covers in a table of its own.
    WarpTable {
        table: u32,
        cells: u32,
    },
    /// A histogram that counts straight into global memory.
    GlobalTable,
    Find,
    /// Its chunks may be exchanged as a store's are.
    Integral {
        staging: Option<u32>,
    },
    Match,
}

impl Method {
    /// Whether it is finished after all blocks have met.
    pub(crate) fn needs_barrier(self) -> bool {
        matches!(self, Method::TileFold | Method::WarpTable { .. } | Method::GlobalTable | Method::Find)
    }
}

/// All that the emitter needs beside the pass.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) survey: Survey,
    pub(crate) layout: Layout,
    pub(crate) chip: Chip,
    pub(crate) walk: Walk,
    /// The pixels in a chunk.
    pub(crate) lanes: u32,
    /// The chunks whose loads are issued together.
    pub(crate) unroll: u32,
    /// In a block.
    pub threads: u32,
    /// The grid is no larger than the GPU holds at once, and its blocks loop.
    pub(crate) persistent: bool,
    /// The blocks of a persistent grid on each multiprocessor, if that many fit.
    pub(crate) filling: u32,
    /// One for each sink.
    pub(crate) methods: Vec<Method>,
    /// The tables that are indexed by pixels' values, and their copies in shared memory: the lanes of a warp would
    /// read a parameter one after another.
    pub(crate) tables: Vec<(Table, u32)>,
    /// The same for images.
    pub(crate) palettes: Vec<(Palette, u32)>,
    /// Where the block folds its states: a flag, and from 16 bytes on, a state for each warp.
    pub(crate) staging: u32,
    /// Dynamic shared memory.
    pub shared_bytes: u32,
}

/// Hands out shared memory.
struct Shared {
    used: u32,
    limit: u32,
}

impl Shared {
    fn take(&mut self, bytes: u32) -> u32 {
        let offset = self.used;
        self.used += bytes.next_multiple_of(16);
        offset
    }

    fn left(&self) -> u32 {
        self.limit.saturating_sub(self.used)
    }
}

impl Schedule {
    /// Plans a kernel.
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, chip: Chip) -> Schedule {
        let persistent = !pass.sinks.iter().all(|sink| matches!(sink, Sink::Store { .. }));
        let walk = match survey.kind {
            Kind::Pointwise if layout.flat => Walk::Flat,
            Kind::Pointwise => Walk::Rows,
            Kind::AlongRows => Walk::Along,
            Kind::DownColumns if layout.by_cells => Walk::Cells,
            Kind::DownColumns if layout.whole_tiles => Walk::Down,
            Kind::DownColumns if layout.by_columns && column_bytes(pass, layout.lanes) <= chip.shared_bytes * 3 / 4 => {
                Walk::Columns
            }
            Kind::DownColumns => Walk::Down,
            Kind::Stencil => Walk::Tiles(Tiles::new(pass, survey, layout.threads.unwrap_or(SMALL_THREADS), chip)),
            Kind::Integral => Walk::Integral,
            Kind::Match => Walk::Match(Matcher::new(pass, layout, chip)),
        };
        let lanes = if let Walk::Tiles(tiles) = &walk { tiles.root.lanes } else { layout.lanes };
        // Each thread has a state for each of its columns, so as few walk down as can keep memory busy.
        let bytes = survey.loaded_bytes();
        let is_light = matches!(walk, Walk::Columns)
            && survey.work <= MAX_LIGHT_WORK * bytes
            && bytes * lanes >= MIN_LIGHT_CHUNK_BYTES;
        let most_threads = if is_light { COLUMN_THREADS } else { PERSISTENT_THREADS };
        let unroll = unroll(survey, &walk, lanes, persistent, PERSISTENT_THREADS / most_threads);
        let fitting = |wanted: u32| wanted.min(affordable_threads(pass, survey, &walk, lanes, unroll));
        let threads = match &walk {
            Walk::Tiles(tiles) => tiles.threads,
            Walk::Match(_) => matcher::QUERIES,
            _ if layout.vast => fitting(WAVE_THREADS),
            Walk::Columns => fitting(layout.threads.unwrap_or(u32::MAX).min(COLUMN_THREADS)),
            _ => fitting(layout.threads.unwrap_or(if persistent { most_threads } else { SMALL_THREADS })),
        };
        let filling = if let Walk::Match(matcher) = walk { matcher.blocks } else { most_threads.div_ceil(threads) };
        let mut schedule = Schedule {
            survey: survey.clone(),
            layout,
            chip,
            walk,
            lanes,
            unroll,
            threads,
            persistent,
            filling,
            methods: Vec::new(),
            tables: Vec::new(),
            palettes: Vec::new(),
            staging: 0,
            shared_bytes: 0,
        };
        schedule.choose_methods(pass);
        schedule
    }

    /// The blocks that should fit on a multiprocessor, which bounds each thread's registers.
    pub(crate) fn min_blocks(&self) -> u32 {
        match self.walk {
            Walk::Tiles(_) => {
                (TILE_THREADS / self.threads).min(self.chip.shared_bytes / self.shared_bytes.max(1)).clamp(1, 8)
            }
            Walk::Match(matcher) => matcher.blocks,
            Walk::Columns if self.threads == COLUMN_THREADS => self.filling,
            _ => 1,
        }
    }

    /// An operand, and the width of each access to a chunk of so many of its pixels.
    pub(crate) fn operand(&self, view: View, lanes: u32) -> (Operand, u32) {
        let operands = &self.survey.operands;
        let index = operands.iter().position(|operand| operand.view == view).expect("the survey found every operand");
        (operands[index], self.layout.alignment(index, operands[index], lanes))
    }

    /// Whether the lanes of a warp always have neighbouring chunks of one row.
    pub(crate) fn has_whole_warps(&self) -> bool {
        match &self.walk {
            Walk::Along | Walk::Down | Walk::Columns => self.layout.wide,
            Walk::Tiles(tiles) => tiles.size[1] / self.lanes >= 32,
            Walk::Integral => true,
            Walk::Flat | Walk::Rows | Walk::Cells | Walk::Match(_) => false,
        }
    }

    /// The pixels at each end of a row that the `Rows` walk keeps clear for chunks that are read as shifted words.
    pub(crate) fn guard(&self) -> u32 {
        let is_skewed = |operand: &Operand| operand.loaded && self.operand(operand.view, self.lanes).1 < 4;
        if self.survey.operands.iter().any(is_skewed) { 4 } else { 0 }
    }

    fn choose_methods(&mut self, pass: &Pass) {
        let tile_bytes = match &self.walk {
            Walk::Tiles(tiles) => tiles.bytes,
            Walk::Match(matcher) => matcher.shared_bytes,
            _ => 0,
        };
        let mut shared = Shared { used: tile_bytes, limit: self.chip.shared_bytes };
        if self.persistent {
            let largest = pass.sinks.iter().map(|sink| state_bytes(pass, sink)).fold(MAX_TOTALS_BYTES, u32::max);
            self.staging = shared.take(16 + self.threads / 32 * largest);
        }
        let columns = matches!(self.walk, Walk::Columns).then(|| shared.take(column_bytes(pass, self.lanes)));
        // Whatever follows has another way if there is no room.
        for table in indexed_tables(pass) {
            if table.len * 8 <= shared.left().min(MAX_SHARED_TABLE_BYTES) {
                self.tables.push((table, shared.take(table.len * 8)));
            }
        }
        for palette in palettes(pass) {
            let bytes = palette.entries * palette.entry_bytes();
            if bytes <= shared.left() / 4 {
                self.palettes.push((palette, shared.take(bytes)));
            }
        }
        let mut histograms = pass.sinks.iter().filter(|sink| matches!(sink, Sink::Histogram { .. })).count() as u32;
        let (mut batch, mut batch_bytes, mut batch_is_whole) = (0, 0, true);
        for sink in &pass.sinks {
            let is_whole = sink.grouping() == Grouping::Whole;
            let by_block = is_whole || matches!(self.walk, Walk::Cells);
            let method = match sink {
                Sink::Store { view, .. } => Method::Store {
                    staging: if matches!(self.walk, Walk::Flat) { self.exchange(*view, &mut shared) } else { None },
                },
                Sink::Reduce { .. } if by_block => {
                    let bytes = state_bytes(pass, sink);
                    if batch_bytes > 0 && (batch_bytes + bytes > MAX_TOTALS_BYTES || is_whole != batch_is_whole) {
                        (batch, batch_bytes) = (batch + 1, 0);
                    }
                    (batch_bytes, batch_is_whole) = (batch_bytes + bytes, is_whole);
                    Method::Total { batch }
                }
                Sink::Reduce { grouping: Grouping::Rows(_), .. } => Method::RowFold,
                Sink::Reduce { .. } if self.layout.whole_tiles => Method::WholeTiles,
                Sink::Reduce { .. } => columns.map_or(Method::TileFold, |staging| Method::Columns { staging }),
                Sink::Histogram { histogram, grouping, .. } => {
                    let share = shared.left() / histograms;
                    histograms -= 1;
                    match by_block {
                        true => self.block_table(&pass.graph, histogram, share, &mut shared),
                        false => self.warp_table(histogram.keys, *grouping, share, &mut shared),
                    }
                }
                Sink::Find { .. } => Method::Find,
                Sink::Integral { view, .. } => Method::Integral { staging: self.exchange(*view, &mut shared) },
                Sink::Match(_) => Method::Match,
            };
            self.methods.push(method);
        }
        self.shared_bytes = shared.used;
    }

    /// Room for each warp to rearrange chunks that are wider than one access.
    fn exchange(&self, view: View, shared: &mut Shared) -> Option<u32> {
        let bytes = view.pixel_bytes() as u32 * self.lanes;
        let is_wide = bytes > 16 && self.operand(view, self.lanes).1 == 16;
        (is_wide && bytes * self.threads <= shared.left() / 2).then(|| shared.take(bytes * self.threads))
    }

    fn block_table(&self, graph: &Graph, histogram: &Histogram, share: u32, shared: &mut Shared) -> Method {
        let bytes = counters(histogram.keys) * 4;
        if bytes > share {
            return Method::GlobalTable;
        }
        // Several blocks of a stencil share a multiprocessor, and its shared memory.
        let for_copies = HISTOGRAM_COPY_BYTES * self.threads / PERSISTENT_THREADS;
        let copies = 1 << (share.min(for_copies + for_copies / 16) / bytes).clamp(1, 32).ilog2();
        let tallied = histogram.keys <= MAX_TALLIED_KEYS && histogram.keys_are_bins(graph);
        Method::BlockTable { table: shared.take(bytes * copies), copies, tallied }
    }

    fn warp_table(&self, keys: u32, grouping: Grouping, share: u32, shared: &mut Shared) -> Method {
        let bytes = counters(keys) * 4;
        let (warps, wanted) = (self.threads / 32, if matches!(grouping, Grouping::Rows(_)) { 1 } else { 4 });
        match (WARP_TABLE_COUNTERS / keys).min(share / warps / bytes).min(wanted) {
            0 => Method::GlobalTable,
            cells => Method::WarpTable { table: shared.take(warps * cells * bytes), cells },
        }
    }
}

/// The counters in a table of so many keys. The one after the last key's takes the pixels that are not counted, which
/// is cheaper than a branch.
pub(crate) fn counters(keys: u32) -> u32 {
    (keys + 1).next_multiple_of(4)
}

/// The size of a fold's state in CUDA, where 64-bit parts come first; 0 for other sinks.
pub(super) fn state_bytes(pass: &Pass, sink: &Sink) -> u32 {
    let Sink::Reduce { fold, .. } = sink else { return 0 };
    (words(&pass.graph, &fold.identity) * 4).next_multiple_of(8).max(8)
}

/// The shared memory in which a block folds its columns, one sink after another.
fn column_bytes(pass: &Pass, lanes: u32) -> u32 {
    column_state_bytes(pass) * lanes * COLUMN_THREADS
}

pub(super) fn column_state_bytes(pass: &Pass) -> u32 {
    let tiled = pass.sinks.iter().filter(|sink| matches!(sink.grouping(), Grouping::Tiles(_)));
    tiled.map(|sink| state_bytes(pass, sink)).max().unwrap_or(0)
}

/// `share` is how many threads' loads each thread keeps in flight.
fn unroll(survey: &Survey, walk: &Walk, lanes: u32, persistent: bool, share: u32) -> u32 {
    let (most, bytes) = match walk {
        Walk::Tiles(_) | Walk::Match(_) => return 1,
        Walk::Along if survey.resamples => (MAX_SAMPLED_UNROLL, BYTES_IN_FLIGHT),
        Walk::Along => (MAX_ROW_UNROLL, 2 * BYTES_IN_FLIGHT),
        Walk::Integral => (MAX_ROW_UNROLL, BYTES_IN_FLIGHT),
        Walk::Flat if persistent => (MAX_UNROLL, PERSISTENT_BYTES_IN_FLIGHT),
        _ => (MAX_UNROLL * share, BYTES_IN_FLIGHT * share),
    };
    // Each gather takes a register, as four bytes of a chunk do.
    let gathered = if survey.resamples { 0 } else { 4 * survey.gathers };
    let wanted = bytes / ((survey.loaded_bytes() + gathered) * lanes).max(1);
    1 << wanted.min(MAX_UNROLLED_NODES / (survey.work * lanes)).clamp(1, most).min(64 / lanes).ilog2()
}

/// As many as leave each thread the registers that it is likely to need.
fn affordable_threads(pass: &Pass, survey: &Survey, walk: &Walk, lanes: u32, unroll: u32) -> u32 {
    let state = |sink: &Sink| match sink {
        Sink::Reduce { fold, grouping: Grouping::Tiles(_), .. } if !matches!(walk, Walk::Cells) => {
            words(&pass.graph, &fold.burst) * lanes + words(&pass.graph, &fold.left)
        }
        Sink::Reduce { fold, .. } => words(&pass.graph, &fold.burst) + 2 * words(&pass.graph, &fold.left),
        Sink::Store { view, .. } => view.pixel_bytes() as u32 * lanes / 4,
        Sink::Integral { values, .. } => words(&pass.graph, values) * (4 * lanes + 8),
        _ => 2,
    };
    let data = survey.loaded_bytes() * lanes * unroll / 4 + pass.sinks.iter().map(state).sum::<u32>();
    let registers = BASE_REGISTERS + data + survey.work / 16;
    (65536 / registers.next_power_of_two()).clamp(SMALL_THREADS, PERSISTENT_THREADS)
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.walk {
            Walk::Flat => f.write_str("one long row")?,
            Walk::Rows => f.write_str("row by row")?,
            Walk::Cells => f.write_str("blocks within tiles")?,
            Walk::Along => f.write_str("teams along rows")?,
            Walk::Down => f.write_str("teams down columns")?,
            Walk::Columns => f.write_str("blocks down columns")?,
            Walk::Tiles(tiles) => write!(
                f,
                "{}x{} tiles with {} fields in shared memory",
                tiles.size[0],
                tiles.size[1],
                tiles.stages.len()
            )?,
            Walk::Integral => f.write_str("sums of tiles, scans, tiles again")?,
            Walk::Match(matcher) => write!(f, "{matcher}")?,
        }
        write!(
            f,
            "; {} threads a block, {} pixels a thread, {} B of shared memory",
            self.threads, self.lanes, self.shared_bytes
        )
    }
}
