//! What grouped reductions do as a team walks a panel.
//!
//! The walk has named the panel's number down and across (`band`, `panel`), its rows (`top..bottom`), its first
//! column (`left`), and the thread's place in its team (`member`).

use super::Emitter;
use super::code::say;
use super::warp::gather_bursts;
use crate::ir::{BURST, Grouping, Sink};
use crate::plan::{Method, Walk, counters};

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
            Grouping::Tiles(_) if matches!(self.schedule.walk, Walk::Cells) => ("crowd.cell".into(), "0".into()),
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
            Method::BlockTable { copies, .. } => say!(self, "count_key<{copies}>(table{number}, copy{number}, {key});"),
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
                Grouping::Rows(_) if method == Method::RowFold => self.fold_row(number),
                Grouping::Rows(_) => self.drain_warp_table(number, sink, method),
                _ => {}
            }
        }
    }

    /// The folds of rows that a warp leaves a batch at a time, lane `u` having held the burst of row `base + u`.
    fn held_rows(&self) -> Vec<usize> {
        let walks_down = matches!(self.schedule.walk, Walk::Down | Walk::Columns);
        (0..self.pass.sinks.len()).filter(|&number| walks_down && self.row_gathers(number).is_some()).collect()
    }

    pub(super) fn open_batch(&mut self) {
        self.held_rows().into_iter().for_each(|number| say!(self, "auto held{number} = Fold{number}::fresh();"));
    }

    pub(super) fn close_batch(&mut self, stop: &str) {
        for number in self.held_rows() {
            say!(self, "if (const u32 row = base + member; member < {} && row < {stop}) {{", self.schedule.unroll);
            say!(self, "{}\n}}", post_row(number, &format!("Fold{number}::promote(held{number}, 0, 1)")));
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
            if method == Method::WholeTiles {
                let lanes = self.schedule.lanes;
                say!(
                    self,
                    "const u32 crew = (u32){tiling}.cols / {lanes};
                    const auto state = fold_tile<Fold{number}>(bursts{number}, crew, tile_row{number}.first * p.cols + col, cols);
                    if (live && !(member & (crew - 1))) Fold{number}::finish(a, state, tile_row{number}.index, col >> (__ffs({tiling}.cols) - 1));"
                );
            }
            self.drain_warp_table(number, sink, method);
            say!(self, "tile_row{number}.advance({tiling}.rows);\n}}");
        }
    }

    /// After the band, with the whole block present.
    pub(super) fn close_columns(&mut self) {
        say!(self, "admit_next_kernel();");
        for (number, _, method) in self.sinks() {
            let Method::Columns { staging } = method else { continue };
            say!(
                self,
                "leave_columns<Fold{number}>(bursts{number}, a.columns{number}, item.row, panel, top * p.cols + col, cols, \
                 shared_memory() + {staging}, [&](const Fold{number}::State& state, u32 col) {{
                    Fold{number}::finish(a, state, 0, col);
                }});"
            );
        }
    }

    /// The statements by which a warp makes one burst of its part of a row, where that is a chunk for each lane.
    pub(super) fn row_gathers(&self, number: usize) -> Option<String> {
        let schedule = self.schedule;
        let Sink::Reduce { fold, grouping: Grouping::Rows(_), .. } = &self.pass.sinks[number] else { return None };
        let fits = !matches!(schedule.walk, Walk::Along) && schedule.has_whole_warps() && 32 * schedule.lanes <= BURST;
        fits.then(|| gather_bursts(self.graph, fold, &format!("burst{number}")))?
    }

    fn fold_row(&mut self, number: usize) {
        let (burst, state, fold) = (format!("burst{number}"), format!("state{number}"), format!("Fold{number}"));
        if let Some(gathers) = self.row_gathers(number) {
            say!(self, "{gathers}");
            match self.held_rows().contains(&number) {
                true => say!(self, "if (member == u) held{number} = {burst};"),
                false => {
                    say!(self, "if (member == 0) {}", post_row(number, &format!("{fold}::promote({burst}, 0, 1)")))
                }
            }
            return say!(self, "{burst} = {fold}::fresh();");
        }
        self.close_burst(number, "0");
        match self.schedule.has_whole_warps() {
            true => say!(self, "{state} = {fold}::across_warp({state});"),
            false => say!(self, "{state} = fold_team<{fold}>({state}, p.team);"),
        }
        if matches!(self.schedule.walk, Walk::Along) {
            say!(self, "if (member == 0 && p.across == 1) {fold}::finish(a, {state}, row, 0);");
            say!(self, "else if (member == 0) {}", post_row(number, &state));
        } else {
            say!(self, "if (member == 0) {}", post_row(number, &state));
        }
        say!(self, "{state} = {fold}::identity();");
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

/// The statement that leaves the panel's piece of `row`.
fn post_row(number: usize, state: &str) -> String {
    format!("post_row(a.rows{number}, row, panel, p.across, {state});")
}
