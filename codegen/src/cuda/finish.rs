//! The state of the reductions before the walk, and how they finish after it, in the same launch.

use super::Emitter;
use super::code::{commas, say};
use super::helpers::Helper;
use crate::ir::{BURST, Grouping, Sink};
use crate::plan::{Method, counters};

impl Emitter<'_> {
    /// The folds whose bursts run on from chunk to chunk.
    fn running_folds(&self) -> Vec<usize> {
        let runs = |(number, sink, method): (usize, &Sink, Method)| match (sink, method) {
            (Sink::Reduce { fold, .. }, Method::Total { .. } | Method::RowFold) if !fold.is_positional(self.graph) => {
                Some(number)
            }
            _ => None,
        };
        self.sinks().filter_map(runs).collect()
    }

    pub(super) fn begin_sinks(&mut self) {
        let mut has_tables = false;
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
                (Sink::Histogram { histogram, .. }, Method::BlockTable { table, copies }) => {
                    say!(self, "u32* table{number} = (u32*)(shared_memory() + {table});");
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
        let uses = |wanted: fn(Method) -> bool| self.schedule.methods.iter().any(|&method| wanted(method));
        let by_last_block = uses(|method| matches!(method, Method::Total { .. } | Method::BlockTable { .. }));
        let by_all = uses(|method| {
            matches!(method, Method::TileFold | Method::GlobalTable | Method::WarpTable { .. } | Method::Find)
        });
        let has_rows = uses(|method| method == Method::RowFold);
        if by_last_block || by_all || has_rows {
            say!(self, "\nu8* staging = shared_memory() + {};", self.schedule.staging + 16);
        }
        if by_last_block {
            self.leave_partials();
            say!(self, "if (is_last_block(p.meeting, gridDim.x, (u32*)(staging - 16))) {{");
            self.finish_in_last_block();
            say!(self, "}}");
        }
        if by_all || has_rows {
            say!(self, "{}grid_barrier(p.meeting);", if by_all { "" } else { "if (p.across > 1) " });
            self.finish_in_all_blocks();
        }
    }

    fn leave_partials(&mut self) {
        for (number, sink, method) in self.sinks() {
            if let (Sink::Histogram { histogram, .. }, Method::BlockTable { copies, .. }) = (sink, method) {
                say!(
                    self,
                    "__syncthreads();
                    drain_table<{copies}>(table{number}, {}, [&](u32 key, u64 count) {{ add_count{number}(a, 0, key, count); }});",
                    histogram.keys
                );
            }
        }
        let running = self.running_folds();
        for (batch, members) in self.batches().iter().enumerate() {
            members.iter().filter(|number| running.contains(number)).for_each(|&number| self.close_burst(number, "0"));
            if batch > 0 {
                say!(self, "__syncthreads();");
            }
            let states = commas(members.iter().map(|number| format!("state{number}")));
            say!(self, "const auto partial{batch} = fold_block<Totals{batch}>({{{states}}}, staging);");
            say!(
                self,
                "if (threadIdx.x == 0) ((Totals{batch}::State*)a.partials{})[blockIdx.x] = partial{batch};",
                members[0]
            );
        }
    }

    fn finish_in_last_block(&mut self) {
        for (number, sink, method) in self.sinks() {
            if matches!(method, Method::BlockTable { .. }) {
                // From the far end of the block, while the near end folds the partials.
                self.finish_counts(number, sink, "blockDim.x - 1 - threadIdx.x, blockDim.x");
            }
        }
        for (batch, members) in self.batches().iter().enumerate() {
            if batch > 0 {
                say!(self, "__syncthreads();");
            }
            say!(self, "const auto total{batch} = fold_partials<Totals{batch}>(a.partials{}, staging);", members[0]);
            for number in members {
                say!(self, "if (threadIdx.x == 0) Fold{number}::finish(a, total{batch}.of{number}, 0, 0);");
            }
        }
    }

    fn finish_in_all_blocks(&mut self) {
        for (number, sink, method) in self.sinks() {
            match (sink, sink.grouping(), method) {
                (_, _, Method::Columns { .. }) => {}
                (Sink::Reduce { .. }, Grouping::Rows(slot) | Grouping::Tiles(slot), _) => {
                    let (condition, width) = match method {
                        Method::RowFold => ("if (p.across > 1) ", "p.width".to_owned()),
                        _ => ("", self.schedule.lanes.to_string()),
                    };
                    say!(
                        self,
                        "{condition}fold_cells<Fold{number}>(a.pieces{number}, {}, rows, cols, p.band, {width}, staging, \
                         [&](const Fold{number}::State& state, u32 row, u32 col) {{\nFold{number}::finish(a, state, row, col);\n}});",
                        self.arguments.tiling(slot)
                    );
                }
                (_, _, Method::GlobalTable | Method::WarpTable { .. }) => {
                    self.finish_counts(number, sink, "blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x");
                }
                (Sink::Find { limit, .. }, ..) => say!(
                    self,
                    "list_marks(a.marks{number}, p.rows * p.cols, a.partials{number}, a.results{number}, {}, p.meeting, staging);",
                    self.arguments.word(*limit)
                ),
                _ => {}
            }
        }
    }

    /// `threads` are the thread's number among those that share the work, and their count.
    fn finish_counts(&mut self, number: usize, sink: &Sink, threads: &str) {
        let Sink::Histogram { histogram, grouping, .. } = sink else { unreachable!("only a histogram has counts") };
        let cells = match *grouping {
            Grouping::Whole => "1".to_owned(),
            Grouping::Rows(slot) | Grouping::Tiles(slot) => {
                format!("{0}.grid_rows * {0}.grid_cols", self.arguments.tiling(slot))
            }
        };
        say!(
            self,
            "finish_counts(a.counts{number}, {cells}, {}, {threads}, [&](u64 count, u32 cell, u32 bin) {{
                finish_count{number}(a, count, cell, bin);
            }});",
            self.arguments.word(histogram.bins)
        );
    }
}
