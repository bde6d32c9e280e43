//! What a thread computes at a time: a patch, with the windows that it reads in registers.

use super::tiles::{Part, Patch, Stage, Tiles, Window};
use crate::cuda::emit::spelling::register;
use crate::cuda::emit::{Emitter, WindowArray, plus, say};
use crate::cuda::plan::alignment;
use crate::cuda::site::Place;
use crate::ir::{Frame, Type};

/// `at`, a pair of names for a row and a column, in another frame.
pub(super) fn in_frame(frame: Frame, at: [&str; 2]) -> [String; 2] {
    [0, 1].map(|axis| match (at[axis ^ usize::from(frame.transposed)], frame.log2[axis]) {
        (name, 0) => name.to_owned(),
        (name, up @ 1..) => format!("{name} * {}", 1 << up),
        (name, down) => format!("({name} >> {})", -down),
    })
}

pub(super) fn plane_name(stage: &Stage, channel: usize) -> String {
    format!("field{}_{channel}", stage.field.index())
}

/// Loops over the patches that cover a part of a tile, whose corner is at `top` and `left`. A loop that `carries` the states
/// of reductions and takes one round says so plainly, which frees registers.
pub(super) fn each_patch(
    e: &mut Emitter<'_>,
    (Part { first, size }, [top, left]): (Part, [&str; 2]),
    patch: &Patch,
    carries: bool,
    body: impl FnOnce(&mut Emitter<'_>),
) {
    let (across, threads) = (size[1] / patch.lanes, e.schedule.block.threads);
    let count = size[0] / patch.rows * across;
    let step = if carries && count <= threads { format!("= {count}") } else { format!("+= {threads}") };
    e.block(&format!("_Pragma(\"unroll 1\")\nfor (u32 patch = threadIdx.x; patch < {count}; patch {step})"), |e| {
        say!(
            e,
            "const u32 patch_row = {}, patch_col = {};
            const i64 patch_top = {top} + patch_row, patch_left = {left} + patch_col;",
            plus(&format!("patch / {across} * {}", patch.rows), first[0].into()),
            plus(&format!("patch % {across} * {}", patch.lanes), first[1].into())
        );
        body(e);
    });
}

/// Names the chunks of row `y`, and the results of the loops that its lanes take together.
pub(super) fn take_row(e: &mut Emitter<'_>, tiles: &Tiles, patch: &Patch, before: [u32; 2]) {
    for view in &patch.views {
        say!(e, "const auto {} = {}[y].get();", e.chunk_name(*view), e.fetch_name(*view));
    }
    patch.loops.iter().for_each(|row_loop| row_loop.emit(e, tiles, patch, before));
}

/// Computes a patch row by row, bringing each window's rows into registers just before they are needed.
/// `before` is that of the patch's own stage, and `row` writes the body for row `y`.
pub(super) fn each_row(
    e: &mut Emitter<'_>,
    tiles: &Tiles,
    patch: &Patch,
    before: [u32; 2],
    row: impl FnOnce(&mut Emitter<'_>),
) {
    for &view in &patch.views {
        let (image, bytes) = (e.arguments.image(view), view.pixel_bytes());
        say!(e, "{} {}[{}];", e.fetch_type(view, patch.lanes), e.fetch_name(view), patch.rows);
        say!(e, "issue_rows<{bytes}>({}, {image}, patch_top, patch_left);", e.fetch_name(view));
    }
    e.scope.windows.clear();
    for stage in patch.probed.iter().map(|&field| tiles.stage(field)) {
        let corner = [0, 1].map(|axis| stage.corner_of(before, axis));
        let at = [plus("patch_row + y", corner[0]), plus("patch_col + x", corner[1])];
        let planes = (0..stage.planes.len()).map(|channel| plane_name(stage, channel)).collect();
        e.scope.planes.insert(stage.field, (planes, at));
    }
    for window in patch.windows.iter().rev() {
        match window.in_registers {
            true => computed_window(e, window),
            false => loaded_window(e, tiles.stage(window.field), patch, window, before),
        }
    }
    e.block_then("auto finish_row = [&](int y) INLINED", ";", row);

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
        say!(e, "{calls}finish_row({y});");
    }
}

/// Some bytes of a plane's row, and the width of each access to them.
pub(super) struct Load {
    bytes: u64,
    width: u32,
}

impl Load {
    pub fn function(&self) -> String {
        format!("load<{}, {}>", self.bytes, self.width)
    }
}

/// The load of these columns of a plane, by patches that lie `spacing` columns apart, and the column that it starts at.
pub(super) fn load_span([left, right]: [i64; 2], spacing: i64, ty: Type) -> (i64, Load) {
    let size = ty.bytes() as i64;
    let width = alignment((spacing * size) as u64);
    let first = left * size / i64::from(width) * i64::from(width) / size;
    (first, Load { bytes: (((right + 1 - first) * size) as u64).next_multiple_of(width.into()), width })
}

fn loaded_window(e: &mut Emitter<'_>, stage: &Stage, patch: &Patch, window: &Window, before: [u32; 2]) {
    let (number, [(top, bottom), (left, right)]) = (window.field.index(), window.bounds);
    // The patch's corner in the plane is `moving` plus `fixed`.
    let moving = in_frame(window.frame, ["patch_row", "patch_col"]);
    let reader = window.frame.apply(before.map(|count| -i64::from(count)));
    let fixed = [0, 1].map(|axis| reader[axis] + i64::from(stage.before[axis]));
    let mut loads = String::new();
    for (channel, plane) in stage.planes.iter().enumerate() {
        let spacing = window.frame.apply([patch.rows, patch.lanes].map(i64::from))[1];
        let (first, load) = load_span([fixed[1] + left, fixed[1] + right], spacing, plane.ty);
        let name = format!("window{number}_{channel}");
        say!(e, "Chunk<{}> {name}[{}];", load.bytes, bottom - top + 1);
        let (row, col) = (plus(&format!("{} + y", moving[0]), fixed[0]), plus(&moving[1], first));
        loads += &format!(
            "{name}[{}] = {}({}.at({row}, {col}));\n",
            plus("y", -top),
            load.function(),
            plane_name(stage, channel)
        );
        let array = WindowArray { name, origin: [top, first - fixed[1]], packed: Some(plane.ty) };
        e.scope.windows.insert((window.field, channel as u32), array);
    }
    say!(e, "auto window{number} = [&](int y) INLINED {{\n{loads}}};");
}

fn computed_window(e: &mut Emitter<'_>, window: &Window) {
    let (number, [(top, bottom), (left, right)]) = (window.field.index(), window.bounds);
    let values = &e.graph.field(window.field).values;
    for (channel, &value) in values.iter().enumerate() {
        let name = format!("window{number}_{channel}");
        say!(e, "{} {name}[{}][{}];", register(e.graph.ty(value)), bottom - top + 1, right - left + 1);
        e.scope.windows.insert((window.field, channel as u32), WindowArray { name, origin: [top, left], packed: None });
    }
    let [row, col] = in_frame(window.frame, ["patch_top", "patch_left"]);
    e.block_then(&format!("auto window{number} = [&](int y) INLINED"), ";", |e| {
        say!(e, "const u32 row = {row} + y, col = {col};");
        e.block(&format!("UNROLL\nfor (int x = {left}; x <= {right}; ++x)"), |e| {
            for (channel, name) in e.at(Place::HERE, |e| e.compute(values)).iter().enumerate() {
                say!(e, "window{number}_{channel}[{}][{}] = {name};", plus("y", -top), plus("x", -left));
            }
        });
    });
}
