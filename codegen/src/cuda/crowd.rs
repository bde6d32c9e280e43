//! How a crowd of blocks finishes the results that it shares: the grid those of the image, or a few blocks those of a
//! cell. The caller has named the `crowd`, and the cell's place in the grid of cells (`cell_row`, `cell_col`).

use super::Emitter;
use super::code::{commas, say};
use crate::ir::{Grouping, Histogram, Sink};
use crate::plan::Method;

/// A histogram that a block counts in shared memory.
struct Table<'a> {
    number: usize,
    histogram: &'a Histogram,
    copies: u32,
    tallied: bool,
}

impl<'a> Emitter<'a> {
    /// Finishes the sinks of the whole image, or else those of cells.
    pub(super) fn settle(&mut self, of_image: bool) {
        let belongs = |sink: &Sink| (sink.grouping() == Grouping::Whole) == of_image;
        let table = |(number, sink, method): (usize, &'a Sink, Method)| match (sink, method) {
            (Sink::Histogram { histogram, .. }, Method::BlockTable { copies, tallied, .. }) if belongs(sink) => {
                Some(Table { number, histogram, copies, tallied })
            }
            _ => None,
        };
        let tables: Vec<Table<'_>> = self.sinks().filter_map(table).collect();
        let mut batches: Vec<_> = self.batches().into_iter().enumerate().collect();
        batches.retain(|(_, members)| belongs(&self.pass.sinks[members[0]]));

        say!(self, "auto leave_tables = [&]() INLINED {{");
        self.leave_tables(&tables);
        say!(self, "}};");
        if batches.is_empty() {
            say!(self, "__syncthreads();\nleave_tables();");
        }
        for (turn, (batch, members)) in batches.iter().enumerate() {
            if turn > 0 {
                say!(self, "__syncthreads();");
            }
            self.fold_batch(*batch, members, if turn == 0 { "leave_tables" } else { "[] {}" });
        }
        self.finish_tables(&tables);
    }

    fn fold_batch(&mut self, batch: usize, members: &[usize], meanwhile: &str) {
        let running = self.running_folds();
        members.iter().filter(|number| running.contains(number)).for_each(|&number| self.close_burst(number, "0"));
        say!(
            self,
            "Totals{batch}::State totals{batch}{{{}}};
            if (fold_crowd<Totals{batch}>(totals{batch}, crowd, a.mail{}, staging, {meanwhile})) {{",
            commas(members.iter().map(|number| format!("state{number}"))),
            members[0]
        );
        for number in members {
            say!(self, "Fold{number}::finish(a, totals{batch}.of{number}, cell_row, cell_col);");
        }
        say!(self, "}}");
    }

    /// Tallied tables go side by side from the far end of the block, while the near end folds.
    fn leave_tables(&mut self, tables: &[Table<'_>]) {
        let (threads, mut first) = (self.schedule.threads, 0);
        for &Table { number, histogram: &Histogram { keys, bins, .. }, copies, tallied } in tables {
            if tallied {
                first = (first + threads - keys.next_multiple_of(32) % threads) % threads;
                say!(
                    self,
                    "tally_table<{copies}>(table{number}, {keys}, a.counts{number}, {}, crowd, {first}, \
                     [&](u32 key) {{ return is_kept{number}(a, key); }}, [&](u64 count, u32 bin) {{
                        finish_count{number}(a, count, crowd.cell, bin);
                    }});",
                    self.arguments.word(bins)
                );
            } else {
                say!(
                    self,
                    "drain_table<{copies}>(table{number}, {keys}, [&](u32 key, u64 count) {{
                        add_count{number}(a, crowd.cell, key, count);
                    }});"
                );
            }
        }
    }

    /// The block that comes last finishes the tables that were drained.
    fn finish_tables(&mut self, tables: &[Table<'_>]) {
        let drained: Vec<_> = tables.iter().filter(|table| !table.tallied).collect();
        let Some(first) = drained.first() else { return };
        say!(self, "if (is_last_block(a.meetings{} + crowd.cell, crowd.size, (u32*)(staging - 16))) {{", first.number);
        for Table { number, histogram, .. } in drained {
            say!(
                self,
                "finish_counts(a.counts{number} + crowd.cell * {0}, 1, {0}, threadIdx.x, blockDim.x, [&](u64 count, u32, u32 bin) {{
                    finish_count{number}(a, count, crowd.cell, bin);
                }});",
                self.arguments.word(histogram.bins)
            );
        }
        say!(self, "}}");
    }
}
