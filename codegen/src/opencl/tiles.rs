//! A sweep in which a group takes a tile: it computes each field into local memory, and then feeds the sinks.

use super::Planner;
use super::planes::Planes;
use super::sweep::{Sinks, Walk, stack_for};
use super::values::to_word;
use super::writer::Writer;
use crate::ir::{Edge, Field, Reach, Value};
use crate::text::code::say;

/// Best first. The planner sees to it that the last fits.
const SIZES: [[i64; 2]; 6] = [[32, 128], [32, 64], [32, 32], [16, 32], [8, 32], [8, 8]];

/// With fewer stacks than this, most of a group would be idle.
const LEAST_STACKS: i64 = 128;

pub(super) struct Tiles {
    size: [i64; 2],
    reaches: Vec<Reach>,
    planes: Planes,
}

/// The rows and the columns of a field that a tile needs.
fn part(tile: [i64; 2], reach: Reach) -> [i64; 2] {
    let size = reach.frame.apply(tile);
    [0, 1].map(|axis| size[axis] + 2 * i64::from(reach.halo[axis]))
}

/// A loop in which the group shares the stacks of so many rows and columns, each from `down` and `across` on.
fn each_stack(w: &mut Writer<'_>, [rows, cols]: [i64; 2], stack: i64, body: impl FnOnce(&mut Writer<'_>)) {
    w.block(&format!("for (i32 at = MEMBER; at < {}; at += GROUP)", (rows + stack - 1) / stack * cols), |w| {
        say!(w, "const i32 down = (u32)at / {cols} * {stack}, across = (u32)at % {cols};");
        body(w);
    });
}

fn busy_stack(w: &Writer<'_>, values: &[Value], [rows, cols]: [i64; 2]) -> i64 {
    stack_for(w, values).min(1 << (rows * cols / LEAST_STACKS).max(1).ilog2())
}

impl Tiles {
    pub fn new(w: &Writer<'_>) -> Tiles {
        let reaches = w.pass.reaches();
        let planes = |tile| Planes::new(w, |field| part(tile, reaches[field]).iter().product::<i64>() as usize);
        let fitting = SIZES.into_iter().find(|&tile| planes(tile).bytes() <= w.target.tile_bytes() as usize);
        let size = fitting.unwrap_or(SIZES[SIZES.len() - 1]);
        Tiles { size, planes: planes(size), reaches }
    }

    fn write_field(&self, w: &mut Writer<'_>, number: usize, field: &Field) {
        let (reach, size @ [rows, cols]) = (self.reaches[number], part(self.size, self.reaches[number]));
        for (axis, start) in ["top", "left"].into_iter().enumerate() {
            let (own, log2) =
                (["tile_top", "tile_left"][axis ^ usize::from(reach.frame.transposed)], reach.frame.log2[axis]);
            let shift = if log2 < 0 { ">>" } else { "<<" };
            say!(w, "const i32 {start}{number} = ({own} {shift} {}) - {};", log2.abs(), reach.halo[axis]);
        }
        let [all_rows, all_cols] = [0, 1].map(|axis| format!("(i64){}", w.argument(field.shape.0 + axis)));
        let is_inside = match field.edge {
            Edge::Unbounded => "true".to_owned(),
            _ => format!("is_within(top{number}, {rows}, {all_rows}) && is_within(left{number}, {cols}, {all_cols})"),
        };
        let cell = |channel: usize, down: &str| format!("plane{number}_{channel}[{down} * {cols} + across]");
        let stack = busy_stack(w, &field.values, size);
        w.block(&format!("if ({is_inside})"), |w| {
            let each = |w: &mut Writer<'_>, head: &str, pixels: i64| {
                w.block(&format!("{head} UNROLL for (i32 y = 0; y < {pixels}; ++y)"), |w| {
                    say!(w, "const i32 row = top{number} + down + y, col = left{number} + across;");
                    w.put(&field.values, |channel, ty, name| {
                        format!("{} = {};", cell(channel, "(down + y)"), to_word(ty, name))
                    });
                });
            };
            // A test of each pixel's row would keep it from sharing the taps of those above it.
            each_stack(w, size, stack, |w| {
                each(w, &format!("if (down + {stack} <= {rows})"), stack);
                if rows % stack != 0 {
                    each(w, "else", rows % stack);
                }
            });
        });
        let fold = match field.edge {
            Edge::Unbounded => return,
            Edge::Constant(_) | Edge::Replicate => "replicate",
            Edge::Reflect => "reflect",
            Edge::Reflect101 => "reflect101",
        };
        w.scope.may_be_outside = true;
        w.block("else", |w| {
            each_stack(w, size, 1, |w| {
                say!(w, "const i64 own_row = (i64)top{number} + down, own_col = (i64)left{number} + across;");
                // A pixel whose mirror image lies outside the part is one that nothing needs.
                say!(w, "const i32 row = held({fold}(own_row, {all_rows}), top{number}, {rows});");
                say!(w, "const i32 col = held({fold}(own_col, {all_cols}), left{number}, {cols});");
                let put = |w: &mut Writer<'_>, values| {
                    w.put(values, |channel, ty, name| format!("{} = {};", cell(channel, "down"), to_word(ty, name)))
                };
                if let Edge::Constant(outside) = &field.edge {
                    w.block(
                        &format!("if (!is_within(own_row, 1, {all_rows}) || !is_within(own_col, 1, {all_cols}))"),
                        |w| {
                            put(w, outside);
                            say!(w, "continue;");
                        },
                    );
                }
                put(w, &field.values);
            });
        });
        w.scope.may_be_outside = false;
    }
}

impl Walk for Tiles {
    /// Its parameter is the count of tiles in a row.
    fn fit(&self, planner: &mut Planner<'_>, group: u32) -> (u64, u64) {
        let (down, across) = (planner.rows.div_ceil(self.size[0] as u64), planner.cols.div_ceil(self.size[1] as u64));
        (across, (down * across).saturating_mul(group.into()))
    }

    fn write(&self, w: &mut Writer<'_>, sinks: &Sinks<'_>) {
        let ([rows, cols], stack) = (self.size, busy_stack(w, &w.pass.pixel_values(), self.size));
        self.planes.declare(w);
        w.scope.pitches = self.reaches.iter().map(|&reach| part(self.size, reach)[1]).collect();
        let tiles = format!(
            "for (Cursor tile = cursor(get_group_id(0), get_num_groups(0), walk); tile.row < (rows + {rows} - 1) / {rows}; advance(&tile))"
        );
        w.block(&tiles, |w| {
            say!(w, "const u32 tile_top = tile.row * {rows}, tile_left = tile.at * {cols};");
            for (id, field) in w.graph.fields() {
                self.write_field(w, id.index(), field);
                say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
            }
            each_stack(w, self.size, stack, |w| {
                say!(w, "const u32 first = tile_top + down, col = tile_left + across;\nif (first >= rows || col >= cols) continue;");
                sinks.stack(w, stack);
            });
            say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
        });
    }
}
