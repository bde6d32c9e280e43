//! The loops of kernels that need no neighbouring pixels.

use super::Emitter;
use super::chunk::Site;
use super::code::say;
use super::helpers::Helper;
use super::values::chunk_name;
use crate::ir::{Node, View};
use crate::plan::Walk;
use crate::plan::tuning::{MAX_PREFETCHED_LINES, PREFETCH_BYTES, PREFETCH_STRIDE};

impl Emitter<'_> {
    pub(super) fn loaded_views(&self) -> Vec<View> {
        self.schedule.survey.operands.iter().filter(|operand| operand.loaded).map(|operand| operand.view).collect()
    }

    /// Keeps memory busy while the kernel before this one finishes.
    pub(super) fn prefetch(&mut self) {
        let views = self.loaded_views();
        let pixel_bytes: u32 = views.iter().map(|view| view.pixel_bytes() as u32).sum();
        for view in views.into_iter().filter(|_| !matches!(self.schedule.walk, Walk::Match(_))) {
            let bytes = view.pixel_bytes() as u32;
            say!(
                self,
                "prefetch_top({}, {bytes}, {});",
                self.arguments.image(view),
                PREFETCH_BYTES / pixel_bytes * bytes
            );
        }
    }

    fn name_thread(&mut self) {
        let warp =
            if self.schedule.persistent { "spread_warp()" } else { "(blockIdx.x * blockDim.x + threadIdx.x) / 32" };
        say!(self, "const u32 thread = {warp} * 32 + threadIdx.x % 32, threads = gridDim.x * blockDim.x;");
    }

    /// Issues the loads of `unroll` chunks, and opens the loop that uses them. `place` names chunk `u`'s position
    /// for the loads, which `issue` spells. A `break` from that loop would let the assembler sink each load behind it.
    fn fetch_unrolled(&mut self, place: &str, issue: impl Fn(&mut Self, View, &str) -> String) {
        let (lanes, unroll, views) = (self.schedule.lanes, self.schedule.unroll, self.loaded_views());
        for &view in &views {
            say!(self, "{} fetch{}[{unroll}];", self.fetch_type(view, lanes), view.slot);
        }
        say!(self, "UNROLL\nfor (int u = 0; u < {unroll}; ++u) {{\n{place}");
        for &view in &views {
            say!(self, "{}", issue(self, view, &format!("fetch{}[u]", view.slot)));
        }
        say!(self, "}}");
        self.make_room(lanes * unroll);
        say!(self, "UNROLL\nfor (int u = 0; u < {unroll}; ++u) {{");
    }

    fn take_fetched(&mut self) {
        for view in self.loaded_views() {
            say!(self, "const auto {} = fetch{}[u].get();", chunk_name(view), view.slot);
        }
    }

    fn issue_at(&mut self, view: View, fetch: &str) -> String {
        format!("{fetch}.issue({});", self.address(view, "row", "col"))
    }

    /// Names the chunks of the one pixel at `row` and `col`.
    pub(super) fn load_pixel(&mut self) {
        for view in self.loaded_views() {
            let (bytes, unit, read_only) = (view.pixel_bytes(), view.ty.bytes(), self.is_read_only(view));
            say!(
                self,
                "const auto {} = load<{bytes}, {unit}, {read_only}>({});",
                chunk_name(view),
                self.address(view, "row", "col")
            );
        }
    }

    fn single_pixel(&mut self) {
        self.load_pixel();
        self.make_room(1);
        self.chunk(Site::Single);
    }

    pub(super) fn flat_walk(&mut self) {
        let (lanes, unroll) = (self.schedule.lanes, self.schedule.unroll);
        let span = 32 * lanes * unroll;
        let place = format!("const u64 index = span * {span} + (u * 32 + thread % 32) * {lanes};");
        self.name_thread();
        say!(self, "for (u64 span = thread / 32; span < p.across; span += threads / 32) {{");
        self.fetch_unrolled(&place, Self::issue_at);
        say!(self, "{place}");
        self.take_fetched();
        self.chunk(Site::Whole);
        say!(self, "}}\n}}");

        say!(self, "// The rest goes to the threads that have had the least to do.\n_Pragma(\"unroll 1\")");
        say!(
            self,
            "for (u64 index = p.across * {span} + (threads - 1 - thread); index < p.rows * p.cols; index += threads) {{"
        );
        self.single_pixel();
        say!(self, "}}");
    }

    pub(super) fn rows_walk(&mut self) {
        let (lanes, unroll, guard) = (self.schedule.lanes, self.schedule.unroll, self.schedule.guard());
        self.name_thread();
        say!(
            self,
            "auto start_of = [&](u32 row) {{ return {guard} + ((u32)p.first + row * (u32)p.drift) % {lanes}; }};"
        );
        say!(self, "if (p.across) for (Cursor next(thread, threads, p.across); next.row < rows;) {{");
        say!(self, "u32 row_of[{unroll}], col_of[{unroll}];");
        let place = format!(
            "const u32 row = lesser(next.row, rows - 1), col = start_of(row) + next.at * {lanes};
            row_of[u] = next.row, col_of[u] = col, next.advance();"
        );
        self.fetch_unrolled(&place, Self::issue_at);
        say!(
            self,
            "const u32 row = row_of[u], col = col_of[u];\nif (u > 0 && row >= rows) continue;\nconst u64 index = row * p.cols + col;"
        );
        self.take_fetched();
        self.chunk(Site::Whole);
        say!(self, "}}\n}}");

        say!(
            self,
            "// The two ends of each row.
            const u32 chunked = (u32)p.across * {lanes};
            if (chunked < cols) for (Cursor next(threads - 1 - thread, threads, cols - chunked); next.row < rows; next.advance()) {{
                const u32 row = next.row, col = next.at < start_of(row) ? next.at : next.at + chunked;
                const u64 index = row * p.cols + col;"
        );
        self.single_pixel();
        say!(self, "}}");
    }

    pub(super) fn panel_walk(&mut self) {
        let (lanes, unroll) = (self.schedule.lanes, self.schedule.unroll);
        self.name_thread();
        // Through a shuffle, the compiler knows that the lanes of a warp loop together.
        let (team, number) = match self.schedule.layout.wide {
            true => ("32", "__shfl_sync(WHOLE_WARP, thread / 32, 0)"),
            false => ("p.team", "thread / team"),
        };
        say!(
            self,
            "const u32 team = {team}, member = thread & (team - 1), last_chunk = (cols - 1) / {lanes} * {lanes};
            for (Cursor item({number}, threads / team, p.across); item.row * p.band < rows; item.advance()) {{
                const u32 band = item.row, top = band * (u32)p.band, bottom = lesser(top + (u32)p.band, rows);
                const u32 panel = item.at, left = panel * (u32)p.width;"
        );
        let issue =
            |emitter: &mut Self, view: View, fetch: &str| emitter.issue_near_edge(view, fetch, "near_row", "near_col");
        if matches!(self.schedule.walk, Walk::Along) {
            let place = format!("const u32 col = base + (u * team + member) * {lanes};");
            say!(self, "const u32 row = top, right = lesser(left + p.width, p.cols);");
            self.compute(&self.row_values());
            self.scoped(Self::prefetch_gathers);
            say!(self, "for (u32 base = left; base < right; base += team * {}) {{", lanes * unroll);
            self.fetch_unrolled(
                &format!("{place}\nconst u32 near_row = row, near_col = lesser(col, last_chunk);"),
                issue,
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
        } else {
            say!(self, "const u32 col = left + member * {lanes};\n{}", self.live_lanes());
            self.open_panel();
            say!(self, "for (u32 start = top, stop; start < bottom; start = stop) {{\nstop = {};", self.next_cut());
            say!(self, "for (u32 base = start; base < stop; base += {unroll}) {{");
            self.fetch_unrolled(
                "const u32 near_row = lesser(base + u, stop - 1), near_col = lesser(col, last_chunk);",
                issue,
            );
            say!(self, "const u32 row = base + u;\nif (u > 0 && row >= stop) continue;");
            self.chunk_in_panel(Self::take_fetched);
            self.close_row();
            say!(self, "}}\n}}\nconst u32 row = stop - 1;");
            self.close_tile_rows();
            say!(self, "}}");
        }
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
