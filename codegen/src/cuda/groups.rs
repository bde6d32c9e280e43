//! What grouped reductions do as a team walks a panel.
//!
//! The walk has named the panel's number down and across (`band`, `panel`), its rows (`top..bottom`), its first
//! column (`left`), and the thread's place in its team (`member`).

use super::Emitter;
use super::code::say;
use crate::ir::{Grouping, Sink};
use crate::plan::{Method, counters};

impl Emitter<'_> {
    /// Before the first row. Where there are tiles, the thread's `col` does not change in the panel.
    pub(super) fn open_panel(&mut self) {
        let lanes = self.schedule.lanes;
        for (number, sink, method) in self.sinks() {
            let Grouping::Tiles(slot) = sink.grouping() else { continue };
            let tiling = self.arguments.tiling(slot);
            if !matches!(method, Method::Columns { .. }) {
                say!(self, "TileRow tile_row{number}(top, {tiling}.rows);");
            }
            if matches!(sink, Sink::Reduce { .. }) {
                say!(self, "Fold{number}::Burst bursts{number}[{lanes}];");
                say!(self, "UNROLL\nfor (auto& burst : bursts{number}) burst = Fold{number}::fresh();");
            } else {
                say!(self, "const u32 first_tile{number} = left / (u32){tiling}.cols;\nu32 tiles{number}[{lanes}];");
                say!(
                    self,
                    "UNROLL\nfor (int x = 0; x < {lanes}; ++x) tiles{number}[x] = (col + x) / (u32){tiling}.cols - first_tile{number};"
                );
            }
        }
    }

    /// The first cell of the panel in this row, and pixel `x`'s cell counted from it.
    fn cells(&mut self, number: usize, grouping: Grouping, x: &str) -> (String, String) {
        match grouping {
            Grouping::Whole => ("0".into(), "0".into()),
            Grouping::Rows(_) => ("row".into(), "0".into()),
            Grouping::Tiles(slot) => {
                let first =
                    format!("tile_row{number}.index * {}.grid_cols + first_tile{number}", self.arguments.tiling(slot));
                (first, format!("tiles{number}[{x}]"))
            }
        }
    }

    /// Counts pixel `x` in a histogram. A `key` of `keys` is not counted.
    pub(super) fn count(&mut self, number: usize, keys: u32, grouping: Grouping, method: Method, key: &str) {
        let (first, own) = self.cells(number, grouping, "x");
        match method {
            Method::BlockTable { copies, .. } => say!(self, "count_key<{copies}>(table{number}, {key});"),
            Method::WarpTable { .. } => say!(
                self,
                "keys{number}[x] = {key};
                atomicAdd(table{number} + ({own} < (u32)a.tabled{number} ? {own} * {} + keys{number}[x] : {keys}), 1u);",
                counters(keys)
            ),
            _ => say!(self, "if (const u32 key = {key}; key < {keys}) add_count{number}(a, {first} + {own}, key, 1);"),
        }
    }

    /// Counts the `live` pixels of a chunk whose cells are not in the warp's table.
    pub(super) fn count_untabled(&mut self, number: usize, keys: u32, grouping: Grouping, (lanes, live): (u32, &str)) {
        let ((first, own), (_, last)) =
            (self.cells(number, grouping, "x"), self.cells(number, grouping, &(lanes - 1).to_string()));
        say!(
            self,
            "if ({last} >= (u32)a.tabled{number}) {{
                UNROLL
                for (int x = 0; x < {lanes}; ++x) {{
                    if (x < {live} && {own} >= (u32)a.tabled{number} && keys{number}[x] < {keys}) add_count{number}(a, {first} + {own}, keys{number}[x], 1);
                }}
            }}"
        );
    }

    /// After the panel's part of `row`, with the whole team present.
    pub(super) fn close_row(&mut self) {
        for (number, sink, method) in self.sinks() {
            match sink.grouping() {
                Grouping::Rows(_) if method == Method::RowFold => self.leave_row(number),
                Grouping::Rows(_) => self.drain_warp_table(number, sink, method),
                _ => {}
            }
        }
    }

    /// The next row at which the panel or a row of tiles ends.
    pub(super) fn next_cut(&self) -> String {
        let tiled = self.sinks().filter(|(_, sink, _)| matches!(sink.grouping(), Grouping::Tiles(_)));
        tiled.fold("bottom".to_owned(), |cut, (number, ..)| format!("lesser({cut}, tile_row{number}.end)"))
    }

    /// Leaves the pieces that end with `row`, with the whole team present.
    pub(super) fn close_tile_rows(&mut self) {
        for (number, sink, method) in self.sinks() {
            let Grouping::Tiles(slot) = sink.grouping() else { continue };
            let tiling = self.arguments.tiling(slot);
            say!(self, "if (tile_row{number}.ends(row, bottom)) {{");
            if method == Method::TileFold {
                say!(
                    self,
                    "leave_pieces<Fold{number}>(bursts{number}, a.pieces{number}, band + tile_row{number}.index, \
                     {tiling}.cols, tile_row{number}.first, col, live, cols);"
                );
            }
            self.drain_warp_table(number, sink, method);
            say!(self, "tile_row{number}.advance({tiling}.rows);\n}}");
        }
    }

    /// After the band, with the whole block present.
    pub(super) fn close_columns(&mut self) {
        for (number, _, method) in self.sinks() {
            let Method::Columns { staging } = method else { continue };
            say!(
                self,
                "leave_columns<Fold{number}>(bursts{number}, a.columns{number}, item.row, panel, top * p.cols + col, cols, \
                 shared_memory() + {staging}, (u32*)(shared_memory() + {}), [&](const Fold{number}::State& state, u32 col) {{
                    Fold{number}::finish(a, state, 0, col);
                }});",
                self.schedule.staging
            );
        }
    }

    fn leave_row(&mut self, number: usize) {
        self.close_burst(number, "0");
        say!(
            self,
            "state{number} = fold_team<Fold{number}>(state{number}, {});
            if (member == 0) {{
                if (p.across == 1) Fold{number}::finish(a, state{number}, row, 0);
                else ((Fold{number}::State*)a.pieces{number}.states)[((u64)band + row) * a.pieces{number}.pitch + panel] = state{number};
            }}
            state{number} = Fold{number}::identity();",
            if self.schedule.layout.wide { "32" } else { "p.team" }
        );
    }

    fn drain_warp_table(&mut self, number: usize, sink: &Sink, method: Method) {
        let (Sink::Histogram { histogram, grouping, .. }, Method::WarpTable { .. }) = (sink, method) else { return };
        let (first, _) = self.cells(number, *grouping, "x");
        say!(
            self,
            "if (a.tabled{number}) drain_warp_table<{}, {}>(table{number}, a.tabled{number}, [&](u32 cell, u32 key, u32 count) {{
                add_count{number}(a, {first} + cell, key, count);
            }});",
            histogram.keys,
            counters(histogram.keys)
        );
    }
}
