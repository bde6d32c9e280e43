//! The state of the reductions before the walk, and how they finish after it, in the same launch.

use super::Emitter;
use super::code::say;
use super::helpers::Helper;
use crate::ir::{BURST, Grouping, Sink};
use crate::plan::{Method, Walk, counters};

impl Emitter<'_> {
    /// The folds whose bursts run on from chunk to chunk.
    pub(super) fn running_folds(&self) -> Vec<usize> {
        let runs = |(number, sink, method): (usize, &Sink, Method)| match (sink, method) {
            (Sink::Reduce { fold, .. }, Method::Total { .. } | Method::RowFold) => {
                (!fold.is_positional(self.graph) && self.row_gathers(number).is_none()).then_some(number)
            }
            _ => None,
        };
        self.sinks().filter_map(runs).collect()
    }

    pub(super) fn begin_sinks(&mut self) {
        let mut has_tables = false;
        if self.schedule.persistent {
            say!(self, "[[maybe_unused]] u8* const staging = shared_memory() + {};", self.schedule.staging + 16);
        }
        for (number, sink, method) in self.sinks() {
            if sink.grouping() != Grouping::Whole {
                self.helpers.extend([Helper::Fold, Helper::Cells]);
            }
            match (sink, method) {
                (_, Method::Total { .. } | Method::RowFold) => {
                    say!(
                        self,
                        "auto burst{number} = Fold{number}::fresh();\nauto state{number} = Fold{number}::identity();"
                    );
                }
                (Sink::Histogram { histogram, .. }, Method::BlockTable { table, copies, .. }) => {
                    say!(self, "u32* table{number} = (u32*)(shared_memory() + {table});");
                    say!(self, "const u32 copy{number} = opaque(threadIdx.x % {copies} * 4);");
                    say!(self, "clear_table(table{number}, {});", counters(histogram.keys) * copies);
                    has_tables = true;
                }
                (Sink::Histogram { histogram, .. }, Method::WarpTable { table, cells }) => {
                    let counters = counters(histogram.keys) * cells;
                    say!(self, "clear_table((u32*)(shared_memory() + {table}), blockDim.x / 32 * {counters});");
                    say!(
                        self,
                        "u32* table{number} = (u32*)(shared_memory() + {table}) + threadIdx.x / 32 * {counters};"
                    );
                    has_tables = true;
                }
                (_, Method::Columns { .. }) => self.helpers.extend([Helper::Columns]),
                (_, Method::Find) => self.helpers.extend([Helper::Fold, Helper::Find]),
                _ => {}
            }
        }
        if has_tables {
            say!(self, "__syncthreads();");
        }
        if !self.running_folds().is_empty() {
            say!(self, "u32 steps = 0;");
        }
    }

    /// Before a thread takes up to so many pixels: closes the bursts that have no room for them.
    pub(super) fn make_room(&mut self, pixels: u32) {
        let folds = self.running_folds();
        if !folds.is_empty() {
            say!(self, "if ((steps += {pixels}) > {BURST}) {{\nsteps = {pixels};");
            folds.into_iter().for_each(|number| self.close_burst(number, "0"));
            say!(self, "}}");
        }
    }

    pub(super) fn finish_sinks(&mut self) {
        let is_shared = |method| matches!(method, Method::Total { .. } | Method::BlockTable { .. });
        if self.sinks().any(|(_, sink, method)| sink.grouping() == Grouping::Whole && is_shared(method)) {
            say!(self, "\nconst Crowd crowd{{0, blockIdx.x, gridDim.x}};\nconstexpr u32 cell_row = 0, cell_col = 0;");
            self.settle(true);
        }
        for (number, _, method) in self.sinks() {
            match method {
                Method::RowFold => {
                    self.helpers.insert(Helper::Rows);
                    say!(
                        self,
                        "{}fold_rows<Fold{number}>(a.rows{number}, rows, p.across, staging, \
                         [&](const Fold{number}::State& state, u32 row) {{\nFold{number}::finish(a, state, row, 0);\n}});",
                        if matches!(self.schedule.walk, Walk::Along) { "if (p.across > 1) " } else { "" }
                    );
                }
                Method::Find => say!(self, "if (threadIdx.x == 0) a.of_blocks{number}[blockIdx.x] = 0;"),
                _ => {}
            }
        }
        if self.schedule.methods.iter().any(|method| method.needs_barrier()) {
            say!(self, "grid_barrier(p.meeting);");
            self.finish_after_barrier();
        }
    }

    fn finish_after_barrier(&mut self) {
        for (number, sink, method) in self.sinks().filter(|(.., method)| method.needs_barrier()) {
            match sink {
                Sink::Histogram { histogram, grouping, .. } => {
                    let cells = match *grouping {
                        Grouping::Whole => "1".to_owned(),
                        Grouping::Rows(slot) | Grouping::Tiles(slot) => {
                            format!("{0}.grid_rows * {0}.grid_cols", self.arguments.tiling(slot))
                        }
                    };
                    say!(
                        self,
                        "finish_counts(a.counts{number}, {cells}, {}, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x, \
                         [&](u64 count, u32 cell, u32 bin) {{
                            finish_count{number}(a, count, cell, bin);
                        }});",
                        self.arguments.word(histogram.bins)
                    );
                }
                Sink::Find { limit, .. } => say!(
                    self,
                    "list_marks((uint4*)a.marks{number}, p.rows * p.cols, a.of_blocks{number}, a.results{number}, {}, staging);",
                    self.arguments.word(*limit)
                ),
                Sink::Reduce { grouping: Grouping::Tiles(slot), .. } => say!(
                    self,
                    "fold_cells<Fold{number}>(a.pieces{number}, {}, rows, cols, p.band, {}, staging, \
                     [&](const Fold{number}::State& state, u32 row, u32 col) {{\nFold{number}::finish(a, state, row, col);\n}});",
                    self.arguments.tiling(*slot),
                    self.schedule.lanes
                ),
                _ => unreachable!("{method:?} needs no barrier"),
            }
        }
    }
}
