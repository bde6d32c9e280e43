//! The scratch memory of each sink in a launch, and the words that point to it.

use super::launch::kept;
use super::matcher::QUERIES;
use super::schedule::state_bytes;
use super::tuning::{MAX_TEAM_PIECES, MAX_TOTALS_BYTES};
use super::{Launch, Method, Schedule, Walk};
use crate::ir::{Cells, Grouping, Pass, Sink};

/// The fields of a sink in the kernel's parameters, with `#` for its number, and how many words they are.
pub(crate) fn sink_words(method: Method) -> (&'static str, usize) {
    match method {
        Method::Store { .. } => ("", 0),
        Method::Total { .. } => ("u8* mail#;\nu64* results#;", 2),
        Method::RowFold => ("Rows rows#;\nu64* results#;", 3),
        Method::TileFold => ("Pieces pieces#;\nu64* results#;", 4),
        Method::WholeTiles => ("u64* results#;", 1),
        Method::Columns { .. } => ("Columns columns#;\nu64* results#;", 3),
        Method::BlockTable { tallied: false, .. } => ("u64* counts#;\nMeeting* meetings#;\nu64* results#;", 3),
        Method::BlockTable { .. } | Method::GlobalTable => ("u64* counts#;\nu64* results#;", 2),
        Method::WarpTable { .. } => ("u64* counts#;\nu64 tabled#;\nu64* results#;", 3),
        Method::Find => ("u32* marks#;\nu64* of_blocks#;\nu64* results#;", 3),
        Method::Integral { .. } => ("u8* sums#;", 1),
        Method::Match => ("u8* counters#;\nu8* heaps#;\nu64* results#;", 3),
    }
}

/// Where a launch finds its memory.
#[derive(Clone, Copy)]
pub struct Addresses<'a> {
    /// Scratch that holds zeros, and is left so.
    pub zeroed: u64,
    /// Scratch that holds anything.
    pub plain: u64,
    /// The program's outputs.
    pub results: u64,
    /// Where each output starts, in words.
    pub offsets: &'a [usize],
}

/// Scratch is handed out in multiples of this, and the first of the zeroed kind is the `Meeting`.
const GRAIN: u64 = 256;

impl Launch {
    /// Gives each sink its scratch and `put`s its [`sink_words`]. Returns the bytes of each kind of scratch.
    pub(super) fn lay_out(
        &self,
        pass: &Pass,
        schedule: &Schedule,
        arguments: &[u64],
        at: Option<Addresses<'_>>,
        put: &mut dyn FnMut(u64),
    ) -> (u64, u64) {
        let mut zeroed = Scratch { base: at.map_or(0, |at| at.zeroed), used: GRAIN };
        let mut plain = Scratch { base: at.map_or(0, |at| at.plain), used: 0 };
        let ((rows, cols), blocks) = (self.size, u64::from(self.blocks));
        for (sink, &method) in pass.sinks.iter().zip(&schedule.methods) {
            let cells = sink.grouping().cells(pass.shape, arguments);
            match (sink, method) {
                (Sink::Store { .. }, _) => continue,
                (Sink::Integral { view, .. }, _) => {
                    let bands = rows.div_ceil(32);
                    let sums = bands * cols + self.across * (rows + bands);
                    put(plain.take(sums, u64::from(view.channels) * view.ty.bytes().max(4) as u64));
                    continue;
                }
                // The first of a batch holds the mail of all.
                (_, Method::Total { .. }) => {
                    let senders = if sink.grouping() == Grouping::Whole { blocks } else { cells.count() * self.across };
                    put(zeroed.take(senders, mail_bytes(state_bytes(pass, sink).max(MAX_TOTALS_BYTES))));
                }
                (_, Method::Columns { .. }) => {
                    let groups = rows.div_ceil(self.band * u64::from(schedule.threads / 32));
                    let senders = if groups > 1 { groups * self.across * self.width } else { 0 };
                    put(zeroed.take(senders, mail_bytes(state_bytes(pass, sink))));
                    put(groups);
                }
                (_, Method::WholeTiles) => {}
                (_, Method::RowFold) => {
                    let is_whole = matches!(schedule.walk, Walk::Along) && self.across == 1;
                    put(zeroed.take(if is_whole { 0 } else { rows * self.across }, mail_bytes(state_bytes(pass, sink))));
                    let lanes = crew(cells, (1, self.width), blocks, self.threads.into());
                    put(lanes.checked_ilog2().map_or(u64::MAX, u64::from));
                }
                (Sink::Reduce { .. }, _) => {
                    let width = schedule.lanes.into();
                    let (down, pitch) =
                        (rows.div_ceil(self.band) + cells.grid.0, cols.div_ceil(width) + cells.grid.1 - 1);
                    put(plain.take(down * pitch, state_bytes(pass, sink).into()));
                    put(pitch);
                    put(crew(cells, (self.band, width), blocks, self.threads.into()));
                }
                (Sink::Histogram { histogram, grouping, .. }, _) => {
                    put(zeroed.take(cells.count(), arguments[histogram.bins as usize] * 8));
                    match method {
                        Method::WarpTable { cells: tabled, .. } => {
                            put(self.tabled_cells(*grouping, cells, histogram.keys.into(), tabled.into()));
                        }
                        Method::BlockTable { tallied: false, .. } => put(zeroed.take(cells.count(), 8)),
                        _ => {}
                    }
                }
                (Sink::Match(_), _) => {
                    put(zeroed.take(if self.across > 1 { rows.div_ceil(QUERIES.into()) } else { 1 }, 8));
                    put(plain.take(rows * self.across, 16 * kept(sink, arguments)));
                }
                (Sink::Find { .. }, _) => {
                    put(zeroed.take((rows * cols).div_ceil(128), 16));
                    put(plain.take(blocks, 8));
                }
            }
            put(sink.output().zip(at).map_or(0, |(output, at)| at.results + 8 * at.offsets[output] as u64));
        }
        (zeroed.used, plain.used)
    }

    /// How many cells a warp counts in its own table: none, unless that saves more atomics than draining it costs.
    fn tabled_cells(&self, grouping: Grouping, cells: Cells, keys: u64, room: u64) -> u64 {
        let covered = if matches!(grouping, Grouping::Rows(_)) { 1 } else { self.width.div_ceil(cells.tile.1) + 1 };
        let pixels_a_cell = cells.tile.0.min(self.band) * cells.tile.1.min(self.width);
        if self.team == 32 && pixels_a_cell >= keys / 2 { covered.min(room) } else { 0 }
    }
}

/// See `mail.cuh`.
fn mail_bytes(state_bytes: u32) -> u64 {
    2 * u64::from(state_bytes)
}

struct Scratch {
    base: u64,
    used: u64,
}

impl Scratch {
    /// Saturates, so that an absurd size fails as an allocation.
    fn take(&mut self, count: u64, bytes: u64) -> u64 {
        let address = self.base.wrapping_add(self.used);
        self.used = self.used.saturating_add(count.saturating_mul(bytes).div_ceil(GRAIN).saturating_mul(GRAIN));
        address
    }
}

/// The lanes that fold the pieces of one cell, or 0 for a block.
fn crew(cells: Cells, (band, width): (u64, u64), blocks: u64, threads: u64) -> u64 {
    let pieces = cells.tile.0.div_ceil(band) * cells.tile.1.div_ceil(width);
    if pieces > MAX_TEAM_PIECES && cells.count() <= 4 * blocks {
        return 0;
    }
    let spare = (blocks * threads / cells.count()).max(pieces / MAX_TEAM_PIECES);
    1 << spare.min(pieces.div_ceil(4)).clamp(1, 32).ilog2()
}
