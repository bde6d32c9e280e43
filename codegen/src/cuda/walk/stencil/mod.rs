//! A block takes a tile: it computes each stage in turn into shared memory, and then feeds the sinks.

mod menu;
mod patch;
mod recipe;
mod row_loop;
mod search;
mod stages;
mod tiles;
mod unrolled;

use std::fmt;

use super::strips::{STRIP, row_part};
use super::{Edges, Walk};
use crate::cuda::emit::header::{RAGGED, headers};
use crate::cuda::emit::spelling::{carrier, storage, to_bits};
use crate::cuda::emit::{Emitter, plus, say};
use crate::cuda::method::put_pixel;
use crate::cuda::plan::{
    BlockShape, Call, Extent, Granularity, Layout, Parameters, Partition, Pieces, Schedule, Strips, Survey, alignment,
};
use crate::cuda::site::Place;
use crate::ir::{Bundle, Edge, Grouping, Pass};
use patch::{each_patch, in_frame};
use search::{Choice, search};
use tiles::{Recipes, Tiles};
use unrolled::{Shape, Unrolled};

headers!(STENCIL = "stencil.cuh" + RAGGED;);

#[derive(Debug)]
pub(super) struct Stencil {
    recipes: Recipes,
    tiles: Tiles,
    /// One for each recipe.
    unrolled: Vec<Unrolled>,
    threads: u32,
    /// Those on a multiprocessor.
    blocks: u32,
    edges: Edges,
}

impl Stencil {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, edges: Edges, extent: Extent) -> Stencil {
        let (recipes, Choice { tiles, threads, blocks, .. }) = search(pass, survey, layout, extent);
        let unroll = |(recipe, area): (&recipe::Recipe, &tiles::Area)| {
            let corners = |plane| tiles.corner(&recipes.stages, plane, recipe.frame_of(plane), area)[1];
            recipe.unroll(&pass.graph, area.shape(), &corners)
        };
        let unrolled = recipes.list.iter().zip(&tiles.areas).map(unroll).collect();
        Stencil { recipes, tiles, unrolled, threads, blocks, edges }
    }

    fn stage(&self, e: &mut Emitter<'_>, index: usize) {
        let (stages, recipe, area) = (&self.recipes.stages, &self.recipes.list[index], &self.tiles.areas[index]);
        let (stage, lanes) = (&stages.list[index], area.shape().lanes);
        let corner = in_frame(stage.reach.frame, ["tile_top", "tile_left"]);
        let [top, left] = [0, 1].map(|axis| plus(&corner[axis], -i64::from(area.before[axis])));
        say!(e, "const i64 field_top = {top}, field_left = {left};");
        if stage.edge != Edge::Unbounded {
            let [rows, cols] = [0, 1].map(|axis| e.arguments.word(stage.shape.0 + axis));
            say!(e, "const i64 field_rows = {rows}, field_cols = {cols};");
        }
        let by_lanes = Vec::from_iter(stage.planes.iter().copied().filter(|plane| !recipe.planes.contains(plane)));
        let finish_row = |e: &mut Emitter<'_>| {
            say!(e, "const u32 row = patch_top + y, col = patch_left;");
            self.take_row(e, index);
            by_lanes.iter().for_each(|&plane| say!(e, "{} out{plane}[{lanes}];", carrier(stages.planes[plane].ty)));
            e.at(Place::HERE, |e| {
                e.each_lane(lanes, |e| {
                    e.compute(&recipe.rest);
                    by_lanes
                        .iter()
                        .for_each(|&plane| put_pixel(e, &format!("out{plane}"), &[stages.planes[plane].value]));
                });
            });
            for &plane in &by_lanes {
                let bytes = stages.planes[plane].ty.bytes() as u32;
                let width = alignment((bytes * lanes).into());
                say!(e, "store<{width}>(plane{plane}.at(patch_row + y, patch_col), pack<{bytes}>(out{plane}));");
            }
        };
        each_patch(e, (area, ["field_top", "field_left"]), false, |e| {
            if stage.edge != Edge::Unbounded {
                say!(e, "if (patch_top >= field_rows || patch_left >= field_cols) continue;");
            }
            self.patch(e, index, (!by_lanes.is_empty()).then_some(&finish_row));
        });
        say!(e, "__syncthreads();");
        self.fill_border(e, index);
    }

    fn fill_border(&self, e: &mut Emitter<'_>, index: usize) {
        let (stage, area) = (&self.recipes.stages.list[index], &self.tiles.areas[index]);
        let kind = match &stage.edge {
            _ if stage.reach.halo == [0, 0] => return,
            Edge::Unbounded => return,
            Edge::Constant(_) => "Constant".to_owned(),
            other => format!("{other:?}"),
        };
        for (name, first, len, axis) in
            [("down", "field_top", "field_rows", 0), ("across", "field_left", "field_cols", 1)]
        {
            say!(e, "const Lines {name}{{{first}, (u32){len}, {}, {}}};", area.size[axis], stage.reach.halo[axis]);
        }
        for (lines, function, axis) in [("across", "fill_columns", 1), ("down", "fill_rows", 0)] {
            if stage.reach.halo[axis] == 0 {
                continue;
            }
            e.block(&format!("if ({lines}.meet_border())"), |e| {
                for &number in &stage.planes {
                    let outside = self.recipes.stages.planes[number].outside;
                    let outside =
                        outside.map_or("0".to_owned(), |value| to_bits(e.graph.ty(value), &e.compute(&[value])[0]));
                    say!(e, "plane{number}.{function}(Edge::{kind}, down, across, {outside});");
                }
                say!(e, "__syncthreads();");
            });
        }
    }

    /// Blocks that loop are few, and have no others beside them to hide the wait for memory.
    fn prefetch_next_tile(&self, e: &mut Emitter<'_>) {
        let [height, width] = self.tiles.size;
        let next = "const Tile next(number + grid.blocks, p.strips, p.per_strip)";
        e.block(&format!("if ({next}; (u64)next.row * {height} < rows)"), |e| {
            say!(e, "const i64 next_top = next.row * {height}ll, next_left = next.at * {width}ll;");
            let stages = self.recipes.stages.list.iter().zip(&self.recipes.list).zip(&self.tiles.areas);
            for ((stage, recipe), area) in stages {
                let corner = in_frame(stage.reach.frame, ["next_top", "next_left"]);
                let [top, left] = [0, 1].map(|axis| plus(&corner[axis], -i64::from(area.before[axis])));
                for &view in &recipe.views {
                    let (image, bytes, [rows, cols]) = (e.arguments.image(view), view.pixel_bytes(), area.size);
                    say!(e, "prefetch_rectangle<{bytes}, {rows}, {cols}>({image}, {top}, {left});");
                }
            }
        });
    }

    /// The sinks take each patch as one band of a strip that is as wide as the tile.
    fn root(&self, e: &mut Emitter<'_>) {
        let (index, area) = (self.tiles.areas.len() - 1, self.tiles.root());
        let (Shape { rows, lanes, .. }, carries) = (area.shape(), e.schedule.survey.is_persistent());
        each_patch(e, (area, ["tile_top", "tile_left"]), carries, |e| {
            say!(
                e,
                "if (patch_top >= rows) continue;
                const u32 top = patch_top, bottom = lesser(top + {rows}, rows), height = rows - top, band = top / {rows};
                const u32 strip = tile.at, left = tile_left, member = patch_col / {lanes}, col = patch_left;"
            );
            let fill = self.edges.name_live_lanes(e, "col");
            // The lanes past the image's edge are needed only by a team that folds together.
            let is_grouped = e.pass.sinks.iter().any(|sink| sink.grouping() != Grouping::Whole);
            if !is_grouped {
                say!(e, "if (!live) continue;");
            }
            e.each_method(|method, e| method.open_strip(e, STRIP));
            e.make_room(rows * lanes);
            let finish_row = |e: &mut Emitter<'_>| {
                say!(e, "const u32 row = top + y;\nif (y > 0 && y >= height) return;");
                e.block(if is_grouped { "if (live)" } else { "" }, |e| {
                    self.take_row(e, index);
                    e.feed(Place::DOWN, fill, None);
                });
                e.each_method(|method, e| method.close_row(e, row_part(None)));
                e.each_method(|method, e| method.cut(e, STRIP, "row"));
            };
            self.patch(e, index, Some(&finish_row));
        });
    }
}

impl Walk for Stencil {
    fn techniques(&self) -> Vec<&'static str> {
        let mut names = vec!["stencil"];
        for (recipe, unrolled) in self.recipes.list.iter().zip(&self.unrolled) {
            names.extend(recipe.views.iter().map(|_| "load for a tile"));
            names.extend(recipe.loops.iter().map(|_| "row loop"));
            names.extend(unrolled.has_pairs.then_some("two pixels to a register"));
        }
        names
    }

    fn block(&self) -> BlockShape {
        let (threads, lanes) = (self.threads, self.tiles.root().shape().lanes);
        BlockShape { threads, lanes, unroll: 1, filling: self.blocks, shared_bytes: self.tiles.bytes }
    }

    fn min_blocks(&self, schedule: &Schedule) -> u32 {
        self.blocks.min(schedule.survey.chip.shared_bytes / schedule.shared_bytes.max(1)).max(1)
    }

    fn has_whole_warps(&self) -> bool {
        self.tiles.root().patches()[1] >= 32
    }

    fn packed_chunks(&self) -> &[Bundle] {
        self.recipes.list.last().map_or(&[], |root| &root.chunks)
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let ([height, cols], root) = (self.tiles.size.map(u64::from), self.tiles.root().shape());
        let strips = Strips {
            count: call.cols.div_ceil(cols),
            cols,
            band_rows: root.rows.into(),
            team: cols / u64::from(root.lanes),
        };
        let threads = (call.rows.div_ceil(height) * strips.count).saturating_mul(self.threads.into());
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        Strips::parameters(list);
        Strips::tile_parameters(list);
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        e.include(&STENCIL);
        for (number, (plane, place)) in self.recipes.stages.planes.iter().zip(&self.tiles.places).enumerate() {
            let (ty, tiles::Place { pitch, skew, offset, .. }) = (storage(plane.ty), place);
            say!(e, "const Plane<{ty}, {offset}, {pitch}, {}> plane{number}{{}};", skew.checked_ilog2().unwrap_or(31));
        }
        let [height, width] = self.tiles.size;
        e.each_tile(&height.to_string(), |e| {
            say!(e, "const i64 tile_top = tile.row * {height}ll, tile_left = tile.at * {width}ll;");
            if self.tiles.first_stage_meets_sinks(&self.recipes) {
                say!(e, "if (number != grid.block) __syncthreads();");
            }
            (0..self.recipes.stages.list.len()).for_each(|index| e.block("", |e| self.stage(e, index)));
            if e.schedule.survey.is_persistent() {
                self.prefetch_next_tile(e);
            }
            self.root(e);
        });
    }
}

impl fmt::Display for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, cols], stages) = (self.tiles.size, &self.recipes.stages);
        write!(
            f,
            "{rows}x{cols} tiles with {} planes in shared memory, in {} stages",
            stages.planes.len(),
            stages.list.len()
        )
    }
}
