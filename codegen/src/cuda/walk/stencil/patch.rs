//! The text of a thread's patch.

use super::Stencil;
use super::tiles::{Area, Place};
use super::unrolled::{Shape, as_variable};
use crate::cuda::emit::spelling::register;
use crate::cuda::emit::{Emitter, commas, plus, say};
use crate::cuda::plan::{Order, alignment};
use crate::ir::{Frame, Node};

/// `at`, a pair of names for a row and a column, in another frame.
pub(super) fn in_frame(frame: Frame, at: [&str; 2]) -> [String; 2] {
    [0, 1].map(|axis| match (at[axis ^ usize::from(frame.transposed)], frame.log2[axis]) {
        (name, 0) => name.to_owned(),
        (name, up @ 1..) => format!("{name} * {}", 1 << up),
        (name, down) => format!("({name} >> {})", -down),
    })
}

/// Loops over the patches of an area, whose corner is at `top` and `left`. A loop that `carries` the states of
/// reductions and takes one round says so plainly, which frees registers.
pub(super) fn each_patch(
    e: &mut Emitter<'_>,
    (area, [top, left]): (&Area, [&str; 2]),
    carries: bool,
    body: impl FnOnce(&mut Emitter<'_>),
) {
    let ([down, across], Shape { rows, lanes, .. }, threads) = (area.patches(), area.shape(), e.schedule.block.threads);
    let count = down * across;
    let step = if carries && count <= threads { format!("= {count}") } else { format!("+= {threads}") };
    let [row, col] = match area.patch.goes_down {
        true => [format!("patch % {down}"), format!("patch / {down}")],
        false => [format!("patch / {across}"), format!("patch % {across}")],
    };
    e.block(&format!("_Pragma(\"unroll 1\")\nfor (u32 patch = threadIdx.x; patch < {count}; patch {step})"), |e| {
        say!(
            e,
            "const u32 patch_row = {}, patch_col = {};
            const i64 patch_top = {top} + patch_row, patch_left = {left} + patch_col;",
            plus(&format!("{row} * {rows}"), area.first[0].into()),
            plus(&format!("{col} * {lanes}"), area.first[1].into())
        );
        body(e);
    });
}

impl Stencil {
    /// Computes the patch of a recipe. `row` writes what is left to do for row `y`, if there is anything.
    pub(super) fn patch(&self, e: &mut Emitter<'_>, index: usize, row: Option<&dyn Fn(&mut Emitter<'_>)>) {
        let (recipe, area, stages) = (&self.recipes.list[index], &self.tiles.areas[index], &self.recipes.stages);
        let (graph, Shape { rows, lanes, .. }) = (e.graph, area.shape());
        let has_whole_chunks = matches!(e.schedule.layout.order, Order::Stencil { ragged: false, .. })
            && stages.list.get(index).is_none_or(|stage| stage.shape == e.pass.shape);
        for &view in &recipe.views {
            let (image, bytes, fetch) = (e.arguments.image(view), view.pixel_bytes(), e.fetch_name(view));
            say!(e, "{} {fetch}[{rows}];", e.fetch_type(view, lanes));
            say!(e, "issue_rows<{bytes}, {has_whole_chunks}>({fetch}, {image}, patch_top, patch_left);");
        }
        let chunk_bytes = |chunk: &[_]| lanes as usize * chunk.len() * graph.ty(chunk[0]).bytes();
        for (number, chunk) in recipe.chunks.iter().enumerate() {
            say!(e, "Chunk<{}> packed{number};", chunk_bytes(chunk));
        }
        for &value in &recipe.handed {
            say!(e, "{} {value}_lanes[{lanes}];", register(graph.ty(value)));
        }
        if let Some(row) = row {
            e.block_then("auto finish_row = [&](int y) INLINED", ";", |e| {
                self.name_probed_planes(e, index);
                recipe.handed.iter().for_each(|&value| e.bind(value, format!("{value}_lanes[x]")));
                row(e);
            });
        }

        // Constant offsets from one pointer cost nothing, but a skewed plane has none.
        let at = |plane: usize, row: i64, col: i64| {
            let frame = recipe.read.iter().find(|read| read.0 == plane).map(|read| read.1);
            let moving = in_frame(frame.unwrap_or_default(), ["patch_row", "patch_col"]);
            format!("plane{plane}.at({}, {})", plus(&moving[0], row), plus(&moving[1], col))
        };
        let mut planes = Vec::from_iter(recipe.read.iter().map(|read| read.0).chain(recipe.planes.iter().copied()));
        planes.sort_unstable();
        planes.dedup();
        for plane in planes.into_iter().filter(|&plane| self.tiles.places[plane].skew == 0) {
            say!(e, "[[maybe_unused]] u8* const corner{plane} = {};", at(plane, 0, 0));
        }
        let address = |plane: usize, row: i64, byte: i64| match self.tiles.places[plane] {
            Place { skew: 0, pitch, .. } => plus(&format!("corner{plane}"), row * i64::from(pitch) + byte),
            _ => at(plane, row, byte / stages.planes[plane].ty.bytes() as i64),
        };
        let source = |plane: usize, row: i32, byte: i32| {
            address(
                plane,
                self.tiles.corner(stages, plane, recipe.frame_of(plane), area)[0] + i64::from(row),
                byte.into(),
            )
        };
        self.unrolled[index].write(e, &source, index + 1 == self.unrolled.len(), &mut |e, output, y, regs| {
            if let Some(&plane) = recipe.planes.get(output) {
                let bytes = lanes * stages.planes[plane].ty.bytes() as u32;
                let (width, to) = (alignment(bytes.into()), address(plane, y.into(), 0));
                return say!(e, "store<{width}>({to}, Chunk<{bytes}>{{{{{}}}}});", regs.join(", "));
            }
            let mut regs = regs.into_iter();
            for (number, chunk) in recipe.chunks.iter().enumerate() {
                say!(e, "packed{number} = {{{{{}}}}};", commas(regs.by_ref().take(chunk_bytes(chunk).div_ceil(4))));
            }
            for &value in &recipe.handed {
                let set =
                    |(x, reg): (u32, String)| format!("{value}_lanes[{x}] = {}", as_variable(graph.ty(value), &reg));
                say!(e, "{};", commas((0..lanes).zip(regs.by_ref()).map(set)));
            }
            if row.is_some() {
                say!(e, "finish_row({y});");
            }
        });
    }

    fn name_probed_planes(&self, e: &mut Emitter<'_>, index: usize) {
        let stages = &self.recipes.stages;
        for value in e.graph.cone(self.recipes.list[index].rest.iter().copied()) {
            let Node::TapAt { field, channel, .. } = e.graph.node(value) else { continue };
            let plane = stages.probed_plane(field, channel);
            let corner = self.tiles.corner(stages, plane, Frame::default(), &self.tiles.areas[index]);
            let at = [plus("patch_row + y", corner[0]), plus("patch_col + x", corner[1])];
            e.scope.planes.insert((field, channel), (format!("plane{plane}"), at));
        }
    }

    /// Names the chunks of row `y`, and the results of the loops that its lanes take together.
    pub(super) fn take_row(&self, e: &mut Emitter<'_>, index: usize) {
        let recipe = &self.recipes.list[index];
        for &view in &recipe.views {
            say!(e, "[[maybe_unused]] const auto {} = {}[y].get();", e.chunk_name(view), e.fetch_name(view));
        }
        recipe.loops.iter().for_each(|row_loop| row_loop.emit(e, self, &self.tiles.areas[index]));
    }
}
