//! A block makes whole rows of a pass's feeder, keeps them, and then takes the rows of the pass that read them.
//!
//! A thread makes neighbouring pixels of a feeder's row, and then takes pixels that lie one under another. In a scaling
//! each such group shares its weights.

use std::fmt;

use super::Walk;
use crate::cuda::emit::spelling::carrier;
use crate::cuda::emit::{Emitter, Jam, say};
use crate::cuda::method::put_pixel;
use crate::cuda::plan::survey::words;
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Holding, Layout, Parameters, Partition, Pieces, Schedule, Strips, alignment,
};
use crate::cuda::site::Place;
use crate::ir::{BinaryOp, Feeder, Node, Pass, Store};

/// The blocks on each multiprocessor, and the turns of a loop whose loads are in flight. A lone image has few rows for
/// each block, so it gains more from loads, and a batch from warps.
const ALONE: [u32; 2] = [3, 4];
const BATCHED: [u32; 2] = [4, 2];

#[derive(Debug)]
pub(super) struct Fed {
    block: BlockShape,
    holding: Holding,
    /// The pixels of the feeder that a thread makes at once.
    chunk: u32,
    turns: u32,
}

fn feeder(pass: &Pass) -> &Feeder {
    pass.feeder.as_ref().expect("it gave this order")
}

impl Fed {
    pub fn new(pass: &Pass, layout: Layout, holding: Holding) -> Fed {
        let (Feeder { pass: source, .. }, threads) = (feeder(pass), layout.threads.unwrap_or(SMALL_THREADS));
        let chunk = 1 << (FED_CHUNK_WORDS / words(&source.graph, &source.pixel_values())).clamp(1, 8).ilog2();
        let shared_bytes = if holding == Holding::Scratch { 0 } else { FED_BYTES };
        let [filling, turns] = if layout.is_batched { BATCHED } else { ALONE };
        Fed { block: BlockShape { threads, lanes: 1, unroll: 1, filling, shared_bytes }, holding, chunk, turns }
    }

    fn stack(&self) -> u32 {
        if self.holding == Holding::Stacks { STACKED_ROWS } else { 1 }
    }

    /// A loop over the places in so many rows, as `item`.
    fn each_item(&self, rows: &str, width: &str) -> String {
        format!("for (Cursor item(threadIdx.x, {}, {width}); item.row < {rows}; item.advance())", self.block.threads)
    }

    fn make_rows(&self, e: &mut Emitter<'_>) {
        let (reader, Feeder { pass, row }) = (e.pass, feeder(e.pass));
        e.in_pass(pass, |e| {
            compute_divisions(e);
            e.block(&self.each_item("bottom - top", "chunks"), |e| {
                say!(e, "const u32 row = top + item.row, own = item.at * {};\nu32 fed_row;", self.chunk);
                e.block("", |e| {
                    e.in_pass(reader, |e| {
                        let row = e.at(Place::HERE, |e| e.compute(&[*row])).remove(0);
                        say!(e, "fed_row = lesser((u32){row}, (u32)p.fed_rows - 1);");
                    });
                });
                say!(e, "u8* const to = lines + item.row * row_bytes;");
                e.at(Place::Anywhere { row: "fed_row", col: "fed_col" }, |e| {
                    let store = feeder(reader).store();
                    e.block(&format!("if (fed_cols >= {})", self.chunk), |e| self.make_chunk(e, store));
                    self.make_pixels(e, store);
                });
            });
        });
    }

    /// Goes on to the next item if it can make the chunk at once. The last chunk of a row moves left until it is whole,
    /// and keeps only its own pixels.
    fn make_chunk(&self, e: &mut Emitter<'_>, Store { view, values, .. }: &Store) {
        let (lanes, bytes, channels) = (self.chunk, view.pixel_bytes() as u32, view.channels);
        let jam = Jam::new(e.graph, values, (Node::Col, "(i32)(first + y)"), [lanes, self.turns]);
        say!(e, "const u32 first = lesser(own, fed_cols - {lanes});");
        jam.open_slices(e);
        e.block("if (!spoiled)", |e| {
            jam.compute_shared(e, values);
            say!(e, "{} made[{}];", carrier(view.ty), lanes * channels);
            jam.each_pixel(e, |e| {
                say!(e, "const int x = y;");
                put_pixel(e, "made", values);
            });
            let (width, unit, scalar) = (alignment((bytes * lanes).into()), view.ty.bytes(), view.ty.unsigned());
            say!(
                e,
                "if (!spoiled) {{
                    if (first == own) store_some<{width}>(to + (decltype(row_bytes))own * {bytes}, pack<{unit}>(made), {lanes} * {bytes});
                    else {{
                        {scalar}* const moved = ({scalar}*)(to + (decltype(row_bytes))first * {bytes});
                        UNROLL
                        for (u32 at = {channels}; at < {lanes} * {channels}; ++at)
                            if (at / {channels} >= own - first) moved[at] = made[at];
                    }}
                    continue;
                }}"
            );
        });
    }

    fn make_pixels(&self, e: &mut Emitter<'_>, Store { view, values, .. }: &Store) {
        let (bytes, unit) = (view.pixel_bytes(), view.ty.bytes());
        say!(e, "_Pragma(\"unroll 1\")");
        e.block(
            &format!("for (u32 fed_col = own; fed_col < lesser(own + {}, fed_cols); ++fed_col)", self.chunk),
            |e| {
                say!(e, "constexpr int x = 0;\n{} made[{}];", carrier(view.ty), view.channels);
                put_pixel(e, "made", values);
                say!(e, "store_some<{unit}>(to + (u64)fed_col * {bytes}, pack<{unit}>(made), {bytes});");
            },
        );
    }

    /// A thread takes one column of a stack of rows.
    fn take_rows(&self, e: &mut Emitter<'_>) {
        let (stack, roots) = (self.stack(), e.pass.pixel_values());
        let turns = if stack == 1 { self.turns } else { 1 };
        let jam = Jam::new(e.graph, &roots, (Node::Row, "(i32)lesser(top + held + y, bottom - 1)"), [stack, turns]);
        let each_row = format!("UNROLL\nfor (int y = 0; y < {stack}; ++y)");
        e.scope.fed = Some((feeder(e.pass).store().view, ["line[y]", "fed_cols - 1"]));
        compute_divisions(e);
        e.block(&self.each_item(&format!("(bottom - top + {stack} - 1) / {stack}"), "cols"), |e| {
            say!(e, "const u32 col = item.at, held = item.row * {stack};\nconst u8* line[{stack}];");
            say!(e, "{each_row} line[y] = lines + lesser(held + y, bottom - top - 1) * row_bytes;");
            say!(e, "[[maybe_unused]] constexpr int x = 0, y = 0;");
            if !loops_over_own_pixel(e.pass) {
                e.at(Place::HERE, |e| jam.compute_shared(e, &roots));
            }
            e.block(&each_row, |e| {
                say!(e, "const u32 row = top + held + y;\nif (y > 0 && row >= bottom) break;");
                e.feed_pixel(Place::DOWN, None);
            });
        });
    }
}

/// Names the quotients that are the same at every pixel. Each has a branch, so the compiler leaves it in its loop.
fn compute_divisions(e: &mut Emitter<'_>) {
    let (graph, mut cone) = (e.graph, e.pass.live());
    let varies = |value| matches!(graph.node(value), Node::Row | Node::Col | Node::Var(_));
    let varying = graph.dependents(&cone, varies);
    cone.retain(|value| !varying.contains(value) && matches!(graph.node(*value), Node::Binary(BinaryOp::Div, ..)));
    e.compute(&cone);
}

impl Walk for Fed {
    fn techniques(&self) -> Vec<&'static str> {
        vec![match self.holding {
            Holding::Stacks => "fed stacks",
            Holding::Rows => "fed rows",
            Holding::Scratch => "fed from scratch",
        }]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn min_blocks(&self, schedule: &Schedule) -> u32 {
        let fitting = schedule.survey.chip.shared_bytes / schedule.shared_bytes.max(1);
        (self.block.filling * SMALL_THREADS / self.block.threads).min(fitting).clamp(1, self.block.filling)
    }

    fn prefetches(&self) -> bool {
        false
    }

    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition {
        let Schedule { survey, layout, .. } = call.schedule;
        let (block, stack) = (u64::from(self.block.threads), u64::from(self.stack()));
        let filling = u64::from(survey.chip.multiprocessors * self.block.filling);
        let fitting = (u64::from(FED_BYTES) / Holding::row_bytes(call.pass, call.arguments)).clamp(1, MAX_FED_ROWS);
        // A lone image is spread over the GPU, and the items of a batch fill it together.
        let wanted = if layout.is_batched { MAX_FED_ROWS } else { call.rows.div_ceil(filling) };
        let band_rows = (wanted.min(fitting) / stack).max(1) * stack;
        let most = if self.holding == Holding::Scratch { filling.min(threads / block) } else { u64::MAX };
        let strips = Strips { count: 1, cols: call.cols, band_rows, team: block };
        let threads = call.rows.div_ceil(band_rows).min(most) * block;
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        let size = |call: &Call<'_>| feeder(call.pass).pass.shape.get(call.arguments);
        let row_bytes = |call: &Call<'_>| Holding::row_bytes(call.pass, call.arguments);
        list.word("band_rows", |_, launch| launch.strips().band_rows);
        list.word("fed_rows", |call, _| size(call).0);
        list.word("fed_cols", |call, _| size(call).1);
        list.word("row_bytes", |call, _| row_bytes(call));
        if self.holding == Holding::Scratch {
            list.plain("u8", "lines", |call, launch| (launch.blocks.into(), row_bytes(call)));
        }
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        let lanes = self.chunk;
        match self.holding {
            Holding::Scratch => {
                say!(e, "const u64 row_bytes = p.row_bytes;\nu8* const lines = p.lines + grid.block * row_bytes;")
            }
            _ => say!(e, "const u32 row_bytes = p.row_bytes;\nu8* const lines = shared_memory();"),
        }
        say!(e, "const u32 fed_cols = p.fed_cols, chunks = (fed_cols + {lanes} - 1) / {lanes};");
        e.block("for (u64 band = grid.block; band * p.band_rows < rows; band += grid.blocks)", |e| {
            say!(e, "const u32 top = band * p.band_rows, bottom = lesser(top + (u32)p.band_rows, rows);");
            say!(e, "if (band != grid.block) __syncthreads();");
            e.block("", |e| self.make_rows(e));
            say!(e, "__syncthreads();");
            e.block("", |e| self.take_rows(e));
        });
    }
}

impl fmt::Display for Fed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.holding == Holding::Scratch { "scratch" } else { "shared memory" };
        write!(f, "blocks that make whole rows of their source in {place}")
    }
}

/// Such a loop can run only where that pixel has been loaded.
fn loops_over_own_pixel(pass: &Pass) -> bool {
    let (graph, cone) = (&pass.graph, pass.live());
    let is_own = |value| matches!(graph.node(value), Node::Load { row, col, .. } if graph.is_here(row, col));
    graph.dependents(&cone, is_own).into_iter().any(|value| matches!(graph.node(value), Node::Loop { .. }))
}
