//! A block takes a tile: it computes each field in turn into shared memory, and then feeds the sinks.

mod patch;
mod row_loop;
mod tiles;

use std::fmt;

use super::strips::{STRIP, row_part};
use super::{Edges, Walk};
use crate::cuda::emit::header::{RAGGED, headers};
use crate::cuda::emit::spelling::{carrier, storage, to_bits};
use crate::cuda::emit::{Emitter, plus, say};
use crate::cuda::method::{copied_view, put_pixel};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Extent, Granularity, Layout, Parameters, Partition, Pieces, Schedule, Strips, Survey, alignment,
};
use crate::cuda::site::Place;
use crate::ir::{Edge, Pass};
use patch::{each_patch, each_row, in_frame, plane_name, take_row};
use tiles::{Part, Patch, Stage, Tiles};

headers!(STENCIL = "stencil.cuh" + RAGGED;);

#[derive(Debug)]
pub(super) struct Stencil {
    tiles: Tiles,
    edges: Edges,
}

impl Stencil {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, edges: Edges, extent: Extent) -> Stencil {
        Stencil { tiles: Tiles::new(pass, survey, layout.threads.unwrap_or(SMALL_THREADS), extent), edges }
    }

    fn stage(&self, e: &mut Emitter<'_>, stage: &Stage) {
        let (field, patch) = (e.graph.field(stage.field), &stage.patch);
        let corner = in_frame(stage.reach.frame, ["tile_top", "tile_left"]);
        let [top, left] = [0, 1].map(|axis| plus(&corner[axis], -i64::from(stage.before[axis])));
        say!(e, "// field{}\nconst i64 field_top = {top}, field_left = {left};", stage.field.index());
        if field.edge != Edge::Unbounded {
            let [rows, cols] = [0, 1].map(|axis| e.arguments.word(field.shape.0 + axis));
            say!(e, "const i64 field_rows = {rows}, field_cols = {cols};");
        }
        each_patch(e, (stage.computed, ["field_top", "field_left"]), patch, false, |e| {
            if field.edge != Edge::Unbounded {
                say!(e, "if (patch_top >= field_rows || patch_left >= field_cols) continue;");
            }
            each_row(e, &self.tiles, patch, stage.before, |e| {
                say!(e, "const u32 row = patch_top + y, col = patch_left;");
                take_row(e, &self.tiles, patch, stage.before);
                e.at(Place::HERE, |e| store_planes(e, stage));
            });
        });
        fill_border(e, stage);
        say!(e, "__syncthreads();");
    }

    /// The sinks take each patch as one band of a strip that is as wide as the tile.
    fn root(&self, e: &mut Emitter<'_>) {
        let (patch @ Patch { rows, lanes, .. }, carries) = (&self.tiles.root, e.schedule.survey.is_persistent());
        let whole = Part { first: [0, 0], size: self.tiles.size };
        each_patch(e, (whole, ["tile_top", "tile_left"]), patch, carries, |e| {
            say!(
                e,
                "if (patch_top >= rows) continue;
                const u32 top = patch_top, bottom = lesser(top + {rows}, rows), band = top / {rows};
                const u32 strip = tile.at, left = tile_left, member = patch_col / {lanes}, col = patch_left;"
            );
            let fill = self.edges.name_live_lanes(e, "col");
            e.each_method(|method, e| method.open_strip(e, STRIP));
            e.make_room(rows * lanes);
            each_row(e, &self.tiles, patch, [0, 0], |e| {
                say!(e, "const u32 row = top + y;\nif (row >= rows) return;");
                e.block("if (live)", |e| {
                    take_row(e, &self.tiles, patch, [0, 0]);
                    e.feed(Place::HERE, fill, None);
                });
                e.each_method(|method, e| method.close_row(e, row_part(None)));
                e.each_method(|method, e| method.cut(e, STRIP, "row"));
            });
        });
    }
}

fn store_planes(e: &mut Emitter<'_>, stage: &Stage) {
    let Patch { values, lanes, .. } = &stage.patch;
    let copied: Vec<_> =
        values.iter().zip(&stage.planes).map(|(&value, plane)| copied_view(e.graph, &[value], plane.ty)).collect();
    let computed: Vec<usize> = (0..values.len()).filter(|&channel| copied[channel].is_none()).collect();
    if !computed.is_empty() {
        for &channel in &computed {
            say!(e, "{} out{channel}[{lanes}];", carrier(stage.planes[channel].ty));
        }
        e.each_lane(*lanes, |e| {
            e.compute(&computed.iter().map(|&channel| values[channel]).collect::<Vec<_>>());
            computed.iter().for_each(|&channel| put_pixel(e, &format!("out{channel}"), &[values[channel]]));
        });
    }
    for (channel, plane) in stage.planes.iter().enumerate() {
        let bytes = plane.ty.bytes();
        let pixels = copied[channel].map_or_else(|| format!("pack<{bytes}>(out{channel})"), |view| e.chunk_name(view));
        let width = alignment(u64::from(*lanes) * bytes as u64);
        say!(e, "store<{width}>({}.at(patch_row + y, patch_col), {pixels});", plane_name(stage, channel));
    }
}

fn fill_border(e: &mut Emitter<'_>, stage: &Stage) {
    let edge = &e.graph.field(stage.field).edge;
    let kind = match edge {
        _ if stage.reach.halo == [0, 0] => return,
        Edge::Unbounded => return,
        Edge::Constant(_) => "Constant".to_owned(),
        other => format!("{other:?}"),
    };
    let ([rows, cols], [halo_rows, halo_cols]) = (stage.size, stage.reach.halo);
    let head = format!(
        "fill_border<Edge::{kind}, {rows}, {cols}, {halo_rows}, {halo_cols}>(field_top, field_left, field_rows, field_cols, \
         [&](u32 row, u32 col, u32 from_row, u32 from_col)"
    );
    e.block_then(&head, ");", |e| {
        for channel in 0..stage.planes.len() {
            let plane = plane_name(stage, channel);
            let value = match edge {
                Edge::Constant(outside) => to_bits(e.graph.ty(outside[channel]), &e.compute(&[outside[channel]])[0]),
                _ => format!("{plane}(from_row, from_col)"),
            };
            say!(e, "{plane}(row, col) = {value};");
        }
    });
}

impl Walk for Stencil {
    fn techniques(&self) -> Vec<&'static str> {
        let patches = self.tiles.stages.iter().map(|stage| &stage.patch).chain([&self.tiles.root]);
        let loads = patches.clone().flat_map(|patch| &patch.views).map(|_| "load for a tile");
        ["stencil"].into_iter().chain(loads).chain(patches.flat_map(|patch| &patch.loops).map(|_| "row loop")).collect()
    }

    fn block(&self) -> BlockShape {
        let Tiles { threads, ref root, bytes, .. } = self.tiles;
        BlockShape {
            threads,
            lanes: root.lanes,
            unroll: 1,
            filling: PERSISTENT_THREADS.div_ceil(threads),
            shared_bytes: bytes,
        }
    }

    fn min_blocks(&self, schedule: &Schedule) -> u32 {
        let resident = match self.tiles.held_words {
            words if words <= LIGHT_WINDOW_WORDS => TILE_THREADS,
            words if words <= CROWDED_WINDOW_WORDS => TILE_THREADS / 2,
            _ => TILE_THREADS / 4,
        };
        (resident / self.tiles.threads)
            .min(schedule.survey.chip.shared_bytes / schedule.shared_bytes.max(1))
            .clamp(1, 8)
    }

    fn has_whole_warps(&self) -> bool {
        self.tiles.size[1] / self.tiles.root.lanes >= 32
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let ([height, cols], root) = (self.tiles.size.map(u64::from), &self.tiles.root);
        let strips = Strips {
            count: call.cols.div_ceil(cols),
            cols,
            band_rows: root.rows.into(),
            team: cols / u64::from(root.lanes),
        };
        let threads = (call.rows.div_ceil(height) * strips.count).saturating_mul(self.tiles.threads.into());
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        Strips::parameters(list);
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        e.include(&STENCIL);
        for stage in &self.tiles.stages {
            for (channel, plane) in stage.planes.iter().enumerate() {
                let (ty, name) = (storage(plane.ty), plane_name(stage, channel));
                say!(
                    e,
                    "const Plane<{ty}, {}, {}> {name}{{shared_memory() + {}}};",
                    plane.pitch,
                    stage.skew,
                    plane.offset
                );
            }
        }
        let [height, width] = self.tiles.size;
        e.block(
            &format!(
                "for (Cursor tile(grid.block, grid.blocks, p.strips); tile.row * {height}ull < rows; tile.advance())"
            ),
            |e| {
                say!(e, "const i64 tile_top = tile.row * {height}ll, tile_left = tile.at * {width}ll;");
                self.tiles.stages.iter().for_each(|stage| e.block("", |e| self.stage(e, stage)));
                self.root(e);
                say!(e, "__syncthreads();");
            },
        );
    }
}

impl fmt::Display for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, cols] = self.tiles.size;
        write!(f, "{rows}x{cols} tiles with {} fields in shared memory", self.tiles.stages.len())
    }
}
