//! The loop of a stencil: for each tile, each field in turn, and then the sinks.

use super::Emitter;
use super::chunk::copied_view;
use super::code::{plus, say};
use super::helpers::Helper;
use super::spelling::{carrier, register, storage, to_bits};
use super::values::{WindowArray, chunk_name};
use crate::ir::{Edge, Frame};
use crate::plan::alignment;
use crate::plan::tiles::{Patch, Stage, Tiles, Window};

/// `at`, a pair of names for a row and a column, in another frame.
fn in_frame(frame: Frame, at: [&str; 2]) -> [String; 2] {
    [0, 1].map(|axis| match (at[axis ^ usize::from(frame.transposed)], frame.log2[axis]) {
        (name, 0) => name.to_owned(),
        (name, up @ 1..) => format!("{name} * {}", 1 << up),
        (name, down) => format!("({name} >> {})", -down),
    })
}

fn plane_name(stage: &Stage, channel: usize) -> String {
    format!("field{}_{channel}", stage.field.index())
}

impl Emitter<'_> {
    pub(super) fn tile_walk(&mut self, tiles: &Tiles) {
        self.helpers.extend([Helper::Ragged, Helper::Tile]);
        for stage in &tiles.stages {
            for (channel, plane) in stage.planes.iter().enumerate() {
                let (ty, name) = (storage(plane.ty), plane_name(stage, channel));
                say!(
                    self,
                    "const Plane<{ty}, {}, {}> {name}{{shared_memory() + {}}};",
                    plane.pitch,
                    stage.skew,
                    plane.offset
                );
            }
        }
        let [height, width] = tiles.size;
        say!(
            self,
            "for (Cursor tile(blockIdx.x, gridDim.x, p.across); tile.row * {height}ull < rows; tile.advance()) {{"
        );
        say!(self, "const i64 tile_top = tile.row * {height}ll, tile_left = tile.at * {width}ll;");
        for stage in &tiles.stages {
            self.stage(tiles, stage);
        }
        self.root(tiles);
        say!(self, "__syncthreads();\n}}");
    }

    fn stage(&mut self, tiles: &Tiles, stage: &Stage) {
        let (field, patch) = (self.graph.field(stage.field), &stage.patch);
        let corner = in_frame(stage.reach.frame, ["tile_top", "tile_left"]);
        let [top, left] = [0, 1].map(|axis| plus(&corner[axis], -i64::from(stage.before[axis])));
        say!(self, "{{\n// field{}\nconst i64 field_top = {top}, field_left = {left};", stage.field.index());
        if field.edge != Edge::Unbounded {
            let [rows, cols] = [0, 1].map(|axis| self.arguments.word(field.shape.0 + axis));
            say!(self, "const i64 field_rows = {rows}, field_cols = {cols};");
        }
        self.open_patches(stage.size, patch, ["field_top", "field_left"], false);
        if field.edge != Edge::Unbounded {
            say!(self, "if (patch_top >= field_rows || patch_left >= field_cols) continue;");
        }
        self.patch(tiles, patch, stage.before, |emitter| {
            say!(emitter, "const u32 row = patch_top + y, col = patch_left;");
            emitter.take_row(patch);
            emitter.scoped(|emitter| emitter.store_planes(stage));
        });
        say!(self, "}}");
        self.fill_border(stage);
        say!(self, "__syncthreads();\n}}");
    }

    fn store_planes(&mut self, stage: &Stage) {
        let Patch { values, lanes, .. } = &stage.patch;
        let copied: Vec<_> = values
            .iter()
            .zip(&stage.planes)
            .map(|(&value, plane)| copied_view(self.graph, &[value], plane.ty))
            .collect();
        let computed: Vec<usize> = (0..values.len()).filter(|&channel| copied[channel].is_none()).collect();
        if !computed.is_empty() {
            for &channel in &computed {
                say!(self, "{} out{channel}[{lanes}];", carrier(stage.planes[channel].ty));
            }
            say!(self, "UNROLL\nfor (int x = 0; x < {lanes}; ++x) {{");
            self.compute(&computed.iter().map(|&channel| values[channel]).collect::<Vec<_>>());
            computed.iter().for_each(|&channel| self.put_pixel(&format!("out{channel}"), &[values[channel]]));
            say!(self, "}}");
        }
        for (channel, plane) in stage.planes.iter().enumerate() {
            let bytes = plane.ty.bytes();
            let pixels = copied[channel].map_or_else(|| format!("pack<{bytes}>(out{channel})"), chunk_name);
            let width = alignment(u64::from(*lanes) * bytes as u64);
            say!(self, "store<{width}>({}.at(patch_row + y, patch_col), {pixels});", plane_name(stage, channel));
        }
    }

    fn fill_border(&mut self, stage: &Stage) {
        let edge = &self.graph.field(stage.field).edge;
        let kind = match edge {
            _ if stage.reach.halo == [0, 0] => return,
            Edge::Unbounded => return,
            Edge::Constant(_) => "Constant".to_owned(),
            other => format!("{other:?}"),
        };
        let ([rows, cols], [halo_rows, halo_cols]) = (stage.size, stage.reach.halo);
        say!(
            self,
            "fill_border<Edge::{kind}, {rows}, {cols}, {halo_rows}, {halo_cols}>(field_top, field_left, field_rows, field_cols, \
             [&](u32 row, u32 col, u32 from_row, u32 from_col) {{"
        );
        self.scoped(|emitter| {
            for channel in 0..stage.planes.len() {
                let plane = plane_name(stage, channel);
                let value = match edge {
                    Edge::Constant(outside) => {
                        to_bits(emitter.graph.ty(outside[channel]), &emitter.compute(&[outside[channel]])[0])
                    }
                    _ => format!("{plane}(from_row, from_col)"),
                };
                say!(emitter, "{plane}(row, col) = {value};");
            }
        });
        say!(self, "}});");
    }

    fn root(&mut self, tiles: &Tiles) {
        let patch = &tiles.root;
        self.open_patches(tiles.size, patch, ["tile_top", "tile_left"], self.schedule.persistent);
        say!(
            self,
            "if (patch_top >= rows) continue;
            const u32 top = patch_top, bottom = lesser(top + {0}, rows), band = top / {0};
            const u32 panel = tile.at, left = tile_left, member = patch_col / {1}, col = patch_left;
            {2}",
            patch.rows,
            patch.lanes,
            self.live_lanes()
        );
        self.open_panel();
        self.make_room(patch.rows * patch.lanes);
        self.patch(tiles, patch, [0, 0], |emitter| {
            say!(emitter, "const u32 row = top + y;\nif (row >= rows) return;");
            emitter.chunk_in_panel(|emitter| emitter.take_row(patch));
            emitter.close_row();
            emitter.close_tile_rows();
        });
        say!(self, "}}");
    }

    /// Opens the loop over the patches that cover `size`, whose corner is `corner` in the image.
    /// If it `carries` the states of reductions and takes one round, it says so plainly, which frees registers.
    fn open_patches(&mut self, size: [u32; 2], patch: &Patch, [top, left]: [&str; 2], carries: bool) {
        let (across, threads) = (size[1] / patch.lanes, self.schedule.threads);
        let count = size[0] / patch.rows * across;
        let step = if carries && count <= threads { format!("= {count}") } else { format!("+= {threads}") };
        say!(
            self,
            "_Pragma(\"unroll 1\")
            for (u32 patch = threadIdx.x; patch < {count}; patch {step}) {{
                const u32 patch_row = patch / {across} * {}, patch_col = patch % {across} * {};
                const i64 patch_top = {top} + patch_row, patch_left = {left} + patch_col;",
            patch.rows,
            patch.lanes
        );
    }

    fn take_row(&mut self, patch: &Patch) {
        for view in &patch.views {
            say!(self, "const auto {} = fetch{}[y].get();", chunk_name(*view), view.slot);
        }
    }

    /// Computes a patch row by row, bringing each window's rows into registers just before they are needed.
    /// `before` is that of the patch's own stage, and `row` writes the body for row `y`.
    fn patch(&mut self, tiles: &Tiles, patch: &Patch, before: [u32; 2], row: impl FnOnce(&mut Self)) {
        for &view in &patch.views {
            say!(self, "{} fetch{}[{}];", self.fetch_type(view, patch.lanes), view.slot, patch.rows);
            say!(
                self,
                "issue_rows<{}>(fetch{}, {}, patch_top, patch_left);",
                view.pixel_bytes(),
                view.slot,
                self.arguments.image(view)
            );
        }
        self.scope.windows.clear();
        for window in patch.windows.iter().rev() {
            match window.in_registers {
                true => self.computed_window(window),
                false => self.loaded_window(tiles.stage(window.field), patch, window, before),
            }
        }
        say!(self, "auto finish_row = [&](int y) INLINED {{");
        row(self);
        say!(self, "}};");

        let mut next: Vec<i64> = patch.windows.iter().map(|window| window.bounds[0].0).collect();
        for y in 0..patch.rows as usize {
            let mut calls = String::new();
            // One row of each window at a time, so that a row that only feeds the next is dropped at once.
            let most =
                patch.windows.iter().zip(&next).map(|(window, next)| window.last_rows[y] - next + 1).max().unwrap_or(0);
            for still_to_come in (0..most).rev() {
                for (window, next) in patch.windows.iter().zip(&mut next).rev() {
                    let held_back = if patch.windows.iter().all(|other| other.frame.log2[0] == window.frame.log2[0]) {
                        still_to_come
                    } else {
                        0
                    };
                    while *next <= window.last_rows[y] - held_back {
                        calls += &format!("window{}({next}), ", window.field.index());
                        *next += 1;
                    }
                }
            }
            say!(self, "{calls}finish_row({y});");
        }
    }

    fn loaded_window(&mut self, stage: &Stage, patch: &Patch, window: &Window, before: [u32; 2]) {
        let (number, [(top, bottom), (left, right)]) = (window.field.index(), window.bounds);
        // The patch's corner in the plane is `moving` plus `fixed`.
        let moving = in_frame(window.frame, ["patch_row", "patch_col"]);
        let reader = window.frame.apply(before.map(|count| -i64::from(count)));
        let fixed = [0, 1].map(|axis| reader[axis] + i64::from(stage.before[axis]));
        let mut loads = String::new();
        for (channel, plane) in stage.planes.iter().enumerate() {
            let (width, size) = (i64::from(patch.access_bytes(window, plane.ty)), plane.ty.bytes() as i64);
            let first = (fixed[1] + left) * size / width * width / size;
            let bytes = (((fixed[1] + right + 1 - first) * size) as u64).next_multiple_of(width as u64);
            let name = format!("window{number}_{channel}");
            say!(self, "Chunk<{bytes}> {name}[{}];", bottom - top + 1);
            let (row, col) = (plus(&format!("{} + y", moving[0]), fixed[0]), plus(&moving[1], first));
            loads += &format!(
                "{name}[{}] = load<{bytes}, {width}>({}.at({row}, {col}));\n",
                plus("y", -top),
                plane_name(stage, channel)
            );
            let array = WindowArray { name, origin: [top, first - fixed[1]], packed: Some(plane.ty) };
            self.scope.windows.insert((window.field, channel as u32), array);
        }
        say!(self, "auto window{number} = [&](int y) INLINED {{\n{loads}}};");
    }

    fn computed_window(&mut self, window: &Window) {
        let (number, [(top, bottom), (left, right)]) = (window.field.index(), window.bounds);
        let values = &self.graph.field(window.field).values;
        for (channel, &value) in values.iter().enumerate() {
            let name = format!("window{number}_{channel}");
            say!(self, "{} {name}[{}][{}];", register(self.graph.ty(value)), bottom - top + 1, right - left + 1);
            self.scope
                .windows
                .insert((window.field, channel as u32), WindowArray { name, origin: [top, left], packed: None });
        }
        let [row, col] = in_frame(window.frame, ["patch_top", "patch_left"]);
        say!(self, "auto window{number} = [&](int y) INLINED {{\nconst u32 row = {row} + y, col = {col};");
        say!(self, "UNROLL\nfor (int x = {left}; x <= {right}; ++x) {{");
        for (channel, name) in self.scoped(|emitter| emitter.compute(values)).iter().enumerate() {
            say!(self, "window{number}_{channel}[{}][{}] = {name};", plus("y", -top), plus("x", -left));
        }
        say!(self, "}}\n}};");
    }
}
