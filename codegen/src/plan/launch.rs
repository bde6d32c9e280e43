//! One launch: its grid, and the words that tell its threads where to walk.

use super::layout::{Phase, first_cells};
use super::matcher::QUERIES;
use super::prefetch::prefetchers;
use super::tuning::*;
use super::{Addresses, Method, Policy, Schedule, Survey, Walk};
use crate::ir::{BURST, Goal, Grouping, Pass, Sink, View};

/// The fields that open every kernel's parameters, as [`Launch::pack`] writes them, and how many words they are.
pub(crate) const WALK_WORDS: (&str, usize) = (
    "Meeting* meeting;
     u64 prefetchers;   // the warps that prefetch
     u64 rows, cols;
     u64 across;        // spans in the image, chunks in a row, panels across it, or bands in a cell
     u64 first, drift;  // the column where chunks start in row 0, and how it moves with each row
     u64 team;          // the lanes that share a panel
     u64 band, width;   // the rows and columns of a panel",
    Launch::WALK_WORDS,
);

/// A schedule, fitted to one call's sizes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Launch {
    /// The grid.
    pub blocks: u32,
    /// In a block: those of the schedule, or fewer if they would have nothing to do.
    pub threads: u32,
    /// Its blocks wait for each other, so all must be resident.
    pub cooperative: bool,
    /// The scratch that it needs of each kind, in bytes.
    pub zeroed_bytes: u64,
    /// See `zeroed_bytes`.
    pub plain_bytes: u64,
    pub(super) size: (u64, u64),
    pub(super) across: u64,
    phase: Phase,
    pub(super) team: u64,
    pub(super) band: u64,
    pub(super) width: u64,
}

impl Launch {
    /// How many of the packed words are the walk's. They are always parameters; the rest may be staged.
    pub const WALK_WORDS: usize = 10;

    /// `resident` is how many of the kernel's blocks fit on a multiprocessor.
    pub fn new(pass: &Pass, schedule: &Schedule, arguments: &[u64], policy: Policy, resident: u32) -> Launch {
        let threads = u64::from(schedule.threads);
        let filling = policy.blocks_per_multiprocessor.unwrap_or(schedule.filling);
        let most_blocks = match schedule.persistent || policy.blocks_per_multiprocessor.is_some() {
            true => schedule.chip.multiprocessors * filling.min(resident).max(1),
            // A cursor that moves a few strides past the last row stays within 32 bits.
            false => (1 << 28) / schedule.threads,
        };
        let most_blocks = u64::from(most_blocks.min(policy.max_blocks.unwrap_or(u32::MAX)));

        let mut launch = Launch { size: pass.shape.get(arguments), ..Launch::default() };
        let mut busy = launch.walk(pass, schedule, arguments, most_blocks * threads);
        for (sink, &method) in pass.sinks.iter().zip(&schedule.methods) {
            launch.cooperative |= match method {
                Method::RowFold => launch.across > 1 || !matches!(schedule.walk, Walk::Along),
                // A block that takes several items may wait for one that has yet to start.
                Method::Total { .. } | Method::Columns { .. } if sink.grouping() != Grouping::Whole => {
                    busy > most_blocks * threads
                }
                _ => matches!(method, Method::Integral { .. }) || method.needs_barrier(),
            };
            if let (Sink::Histogram { histogram, grouping, .. }, Method::GlobalTable | Method::WarpTable { .. }) =
                (sink, method)
            {
                busy = busy.max(
                    grouping.cells(pass.shape, arguments).count().saturating_mul(arguments[histogram.bins as usize]),
                );
            }
        }
        let most_blocks = if schedule.layout.vast && !launch.cooperative { most_blocks * WAVES } else { most_blocks };
        // Warps are spread over the blocks, so a few blocks too many use more of the GPU.
        let wanted = match schedule.walk {
            Walk::Tiles(_) | Walk::Cells | Walk::Columns | Walk::Match(_) => busy.div_ceil(threads),
            _ if !schedule.persistent => busy.div_ceil(threads),
            Walk::Along => busy
                .div_ceil(threads.min(SMALL_THREADS.into()))
                .max(busy.div_ceil(32).min(schedule.chip.multiprocessors.into())),
            _ => busy.div_ceil(threads.min(SMALL_THREADS.into())),
        };
        launch.blocks = if busy <= threads { 1 } else { wanted.min(most_blocks) as u32 };
        // In a full grid smaller blocks would fit two to a multiprocessor, and be spread unevenly.
        launch.threads = match schedule.walk {
            Walk::Flat | Walk::Rows | Walk::Along | Walk::Down if u64::from(launch.blocks) < most_blocks => {
                busy.div_ceil(launch.blocks.into()).next_multiple_of(SMALL_THREADS.into()).min(threads) as u32
            }
            _ => schedule.threads,
        };
        (launch.zeroed_bytes, launch.plain_bytes) = launch.lay_out(pass, schedule, arguments, None, &mut |_| {});
        launch
    }

    /// Fills in the walk for a grid of up to `threads`, and gives how many threads it has work for.
    fn walk(&mut self, pass: &Pass, schedule: &Schedule, arguments: &[u64], threads: u64) -> u64 {
        let ((rows, cols), lanes, unroll) = (self.size, u64::from(schedule.lanes), u64::from(schedule.unroll));
        let chunks = cols.div_ceil(lanes);
        match &schedule.walk {
            Walk::Flat => {
                let span = 32 * lanes * unroll;
                self.across = rows * cols / span;
                (self.across * 32).max(rows * cols % span)
            }
            Walk::Rows => {
                let guard = self.line_up(schedule, arguments);
                let latest_start = guard + if self.phase.drift == 0 { self.phase.first } else { lanes - 1 };
                self.across = cols.saturating_sub(latest_start + guard) / lanes;
                (rows * self.across).div_ceil(unroll).max(rows * (cols - self.across * lanes))
            }
            Walk::Cells => {
                self.line_up(schedule, arguments);
                let (cells, block) = (first_cells(pass, arguments), u64::from(schedule.threads));
                let worth_a_block = (cells.tile.0 * cells.tile.1).div_ceil(block * lanes);
                self.band = cells.tile.0.div_ceil(shares(cells.count(), threads / block).min(worth_a_block));
                self.across = cells.tile.0.div_ceil(self.band);
                cells.count() * self.across * block
            }
            Walk::Along => {
                self.team = if schedule.layout.wide { 32 } else { chunks.div_ceil(unroll).next_power_of_two().min(32) };
                let (teams, round) = (threads / self.team, self.team * lanes * unroll);
                let runs = match () {
                    () if schedule.survey.resamples && chunks <= *SAMPLED_RUN.end() => 1,
                    () if schedule.survey.resamples && !schedule.methods.contains(&Method::RowFold) => {
                        let wanted = sampled_run(&schedule.survey, arguments, rows * cols) / lanes;
                        cols.div_ceil(wanted.clamp(*SAMPLED_RUN.start(), *SAMPLED_RUN.end()) * lanes)
                    }
                    () if rows * ROWS_TO_FILL >= teams => 1,
                    () => teams / rows,
                };
                (self.band, self.width) = (1, cols.div_ceil(runs).next_multiple_of(round));
                self.across = cols.div_ceil(self.width);
                rows * self.across * self.team
            }
            Walk::Down => {
                self.team = chunks.next_power_of_two().min(32);
                (self.width, self.across) = (self.team * lanes, chunks.div_ceil(self.team));
                // Whole rounds of the grid, with no more rows in a band than a burst may take.
                let bands = (threads / self.team / self.across).max(1);
                let rounds = rows.div_ceil(bands * u64::from(BURST));
                self.band = rows.div_ceil(bands * rounds).next_multiple_of(unroll).max(MIN_BAND);
                if schedule.layout.whole_tiles {
                    self.band = self.band.next_multiple_of(first_cells(pass, arguments).tile.0);
                }
                rows.div_ceil(self.band) * self.across * self.team
            }
            Walk::Columns => {
                (self.team, self.width, self.across) = (32, 32 * lanes, chunks.div_ceil(32));
                let (warps, blocks) = (u64::from(schedule.threads / 32), threads / u64::from(schedule.threads));
                let groups = shares(self.across, blocks);
                self.band =
                    rows.div_ceil(groups * warps * rows.div_ceil(groups * warps * u64::from(BURST))).max(MIN_BAND);
                rows.div_ceil(self.band * warps) * self.across * warps * 32
            }
            Walk::Tiles(tiles) => {
                let [height, width] = tiles.size.map(u64::from);
                (self.band, self.width, self.team) = (tiles.root.rows.into(), width, width / lanes);
                self.across = cols.div_ceil(width);
                (rows.div_ceil(height) * self.across).saturating_mul(schedule.threads.into())
            }
            Walk::Integral => {
                self.across = chunks.div_ceil(32);
                rows.div_ceil(32) * self.across * 32
            }
            Walk::Match(_) => {
                // The train rows are cut into runs only as far as that fills the GPU: each run starts its search anew.
                let (groups, kept) = (rows.div_ceil(QUERIES.into()), kept(&pass.sinks[0], arguments));
                let runs = (threads / u64::from(QUERIES) / groups).min(cols / MIN_TRAIN_RUN.max(8 * kept)).max(1);
                self.width = cols.div_ceil(runs).next_multiple_of(64);
                self.across = cols.div_ceil(self.width);
                groups * self.across * u64::from(QUERIES)
            }
        }
    }

    /// Lines chunks up with an operand, and gives the pixels that each end of a row keeps clear.
    fn line_up(&mut self, schedule: &Schedule, arguments: &[u64]) -> u64 {
        let (phase, guard) = (Phase::new(&schedule.survey, arguments, schedule.lanes), u64::from(schedule.guard()));
        self.phase = Phase { first: phase.first.wrapping_sub(guard) % u64::from(schedule.lanes), ..phase };
        guard
    }

    /// Gives the words of the kernel's parameters, up to its arguments.
    pub fn pack(
        &self,
        pass: &Pass,
        schedule: &Schedule,
        arguments: &[u64],
        at: Addresses<'_>,
        put: &mut dyn FnMut(u64),
    ) {
        let Launch { size, across, phase, team, band, width, .. } = *self;
        [
            at.zeroed,
            prefetchers(&schedule.survey, arguments),
            size.0,
            size.1,
            across,
            phase.first,
            phase.drift,
            team,
            band,
            width,
        ]
        .into_iter()
        .for_each(&mut *put);
        self.lay_out(pass, schedule, arguments, Some(at), put);
    }
}

/// The pixels in a run that is resampled, if each reads its share of the gathered images.
fn sampled_run(survey: &Survey, arguments: &[u64], pixels: u64) -> u64 {
    let bytes_of = |view: &View| {
        let (rows, cols) = view.shape().get(arguments);
        rows * cols * view.pixel_bytes() as u64
    };
    let gathered = survey.gathered.iter().map(bytes_of).sum::<u64>() / pixels.max(1);
    let direct: u32 = survey.operands.iter().map(|operand| operand.pixel_bytes()).sum();
    1 << (SAMPLED_RUN_BYTES / (gathered + u64::from(direct)).max(1)).max(1).ilog2()
}

/// Into how many shares to cut each of so many items, so that the fewest rounds of `blocks` leave few of them idle.
fn shares(items: u64, blocks: u64) -> u64 {
    let shares_in = |rounds: u64| rounds * blocks / items;
    let is_full = |&rounds: &u64| 8 * shares_in(rounds) * items >= 7 * rounds * blocks;
    shares_in((1..=4).find(is_full).unwrap_or(4)).max(1)
}

/// The matches that a sink keeps for each query while it searches.
pub(super) fn kept(sink: &Sink, arguments: &[u64]) -> u64 {
    let Sink::Match(matching) = sink else { return 0 };
    if let Goal::Nearest { k, .. } = matching.goal { arguments[k as usize] } else { 0 }
}
