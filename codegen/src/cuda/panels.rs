//! The loops of kernels whose teams of lanes each take a panel: a run of one row, or a band of several.

use super::Emitter;
use super::chunk::Site;
use super::code::say;
use super::helpers::Helper;
use crate::ir::{Node, View};
use crate::plan::Walk;
use crate::plan::tuning::{MAX_PREFETCHED_LINES, PREFETCH_STRIDE};

impl Emitter<'_> {
    pub(super) fn panel_walk(&mut self) {
        let lanes = self.schedule.lanes;
        self.name_thread();
        // Through a shuffle, the compiler knows that the lanes of a warp loop together.
        let (team, number) = match self.schedule.layout.wide {
            true => ("32", "__shfl_sync(WHOLE_WARP, thread / 32, 0)"),
            false => ("p.team", "thread / team"),
        };
        say!(
            self,
            "const u32 team = {team}, member = thread & (team - 1), last_chunk = (cols - 1) / {lanes} * {lanes};"
        );
        if matches!(self.schedule.walk, Walk::Columns) {
            let warps = self.schedule.threads / 32;
            say!(
                self,
                "for (Cursor item(blockIdx.x, gridDim.x, p.across); item.row * p.band * {warps} < rows; item.advance()) {{"
            );
            say!(self, "const u32 band = item.row * {warps} + warp_in_block();");
        } else {
            say!(
                self,
                "for (Cursor item({number}, threads / team, p.across); item.row * p.band < rows; item.advance()) {{"
            );
            say!(self, "const u32 band = item.row;");
        }
        say!(
            self,
            "const u32 top = band * (u32)p.band, bottom = lesser(top + (u32)p.band, rows), panel = item.at, left = panel * (u32)p.width;"
        );
        match self.schedule.walk {
            Walk::Along => self.along_row(),
            Walk::Columns => {
                self.open_band();
                self.down_rows("top", "bottom");
                self.close_columns();
            }
            _ => {
                self.open_band();
                say!(self, "for (u32 start = top, stop; start < bottom; start = stop) {{\nstop = {};", self.next_cut());
                self.down_rows("start", "stop");
                say!(self, "const u32 row = stop - 1;");
                self.close_tile_rows();
                say!(self, "}}");
            }
        }
        say!(self, "}}");
    }

    fn issue_in_panel(&mut self, view: View, fetch: &str) -> String {
        self.issue_near_edge(view, fetch, "near_row", "near_col")
    }

    fn along_row(&mut self) {
        let (lanes, unroll) = (self.schedule.lanes, self.schedule.unroll);
        let place = format!("const u32 col = base + (u * team + member) * {lanes};");
        say!(self, "const u32 row = top, right = lesser(left + p.width, p.cols);");
        self.compute(&self.row_values());
        self.scoped(Self::prefetch_gathers);
        say!(self, "for (u32 base = left; base < right; base += team * {}) {{", lanes * unroll);
        self.fetch_unrolled(
            &format!("{place}\nconst u32 near_row = row, near_col = lesser(col, last_chunk);"),
            Self::issue_in_panel,
        );
        say!(self, "{place}\nif (col + {lanes} > cols) continue;\nconst u64 index = row * p.cols + col;");
        self.take_fetched();
        self.chunk(Site::Whole);
        say!(self, "}}\n}}");
        if self.schedule.layout.ragged {
            say!(
                self,
                "_Pragma(\"unroll 1\")\nfor (u32 col = cols - cols % {lanes} + member; right == cols && col < cols; col += team) {{"
            );
            say!(self, "const u64 index = row * p.cols + col;");
            self.single_pixel();
            say!(self, "}}");
        }
        self.close_row();
    }

    fn open_band(&mut self) {
        say!(self, "const u32 col = left + member * {};\n{}", self.schedule.lanes, self.live_lanes());
        self.open_panel();
    }

    fn down_rows(&mut self, start: &str, stop: &str) {
        say!(self, "for (u32 base = {start}; base < {stop}; base += {}) {{", self.schedule.unroll);
        let place = format!("const u32 near_row = lesser(base + u, {stop} - 1), near_col = lesser(col, last_chunk);");
        self.open_batch();
        self.fetch_unrolled(&place, Self::issue_in_panel);
        say!(self, "const u32 row = base + u;\nif (u > 0 && row >= {stop}) continue;");
        self.chunk_in_panel(Self::take_fetched);
        self.close_row();
        say!(self, "}}");
        self.close_batch(stop);
        say!(self, "}}");
    }

    /// Gathers wait for memory one pixel after another, so a team first asks for what its whole run will read.
    fn prefetch_gathers(&mut self) {
        let (graph, mut lines) = (self.graph, Vec::new());
        let cone = graph.cone(self.pass.pixel_values());
        let late = graph.dependents(&cone, |value| match graph.node(value) {
            Node::Load { row, col, .. } => graph.is_here(row, col) || graph.node(col) == Node::Col,
            node => matches!(node, Node::Var(_)),
        });
        let moving = graph.dependents(&cone, |value| graph.node(value) == Node::Col);
        for value in cone.iter().filter(|value| moving.contains(value) && !late.contains(value)) {
            if let Node::Load { view, row, col, .. } = graph.node(*value)
                && !lines.iter().any(|&(known, at, _)| (known, at) == (view, row))
            {
                lines.push((view, row, col));
            }
        }
        if !self.schedule.survey.resamples || lines.is_empty() || lines.len() > MAX_PREFETCHED_LINES {
            return;
        }
        let stride = PREFETCH_STRIDE;
        say!(
            self,
            "_Pragma(\"unroll 1\")\nfor (u32 col = left + member * {stride}, x = 0; col < right; col += team * {stride}) {{"
        );
        for (view, row, col) in lines {
            let (at, image) = (self.compute(&[row, col]).join(", "), self.arguments.image(view));
            say!(self, "prefetch_line(nearest_pixel({image}, {at}, {}));", view.pixel_bytes());
        }
        say!(self, "}}");
    }

    /// Issues the load of a chunk that starts in the image, and may end outside it.
    pub(super) fn issue_near_edge(&mut self, view: View, fetch: &str, row: &str, col: &str) -> String {
        if !self.schedule.layout.ragged && self.schedule.operand(view, self.schedule.lanes).1 >= 4 {
            return format!("{fetch}.issue({});", self.address(view, row, col));
        }
        self.helpers.insert(Helper::Ragged);
        let (image, bytes) = (self.arguments.image(view), view.pixel_bytes());
        format!("issue_within<{bytes}>({fetch}, {image}, {row} * {image}.pitch + (u64){col} * {bytes});")
    }

    /// Names how many lanes of the chunk at `col` are in the image.
    pub(super) fn live_lanes(&self) -> String {
        match (self.schedule.lanes, self.schedule.layout.ragged) {
            (lanes, true) => format!("const int live = col < cols ? lesser(cols - col, {lanes}u) : 0;"),
            (lanes, false) => format!("const int live = col < cols ? {lanes} : 0;"),
        }
    }

    pub(super) fn panel_site(&self) -> Site {
        if self.schedule.layout.ragged { Site::Ragged } else { Site::Whole }
    }

    pub(super) fn chunk_in_panel(&mut self, name_chunks: impl FnOnce(&mut Self)) {
        say!(self, "if (live) {{\nconst u64 index = row * p.cols + col;");
        name_chunks(self);
        self.chunk(self.panel_site());
        say!(self, "}}");
    }
}
