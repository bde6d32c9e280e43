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
use crate::ir::{Feeder, Node, Pass};

/// The turns of a loop whose loads are issued together.
const TURNS: u32 = 4;
/// The blocks on each multiprocessor.
const FILLING: u32 = 4;

#[derive(Debug)]
pub(super) struct Fed {
    block: BlockShape,
    holding: Holding,
    /// The pixels of the feeder that a thread makes at once.
    chunk: u32,
}

fn feeder(pass: &Pass) -> &Feeder {
    pass.feeder.as_ref().expect("it gave this order")
}

impl Fed {
    pub fn new(pass: &Pass, layout: Layout, holding: Holding) -> Fed {
        let (Feeder { pass: source, .. }, threads) = (feeder(pass), layout.threads.unwrap_or(SMALL_THREADS));
        let chunk = 1 << (FED_CHUNK_WORDS / words(&source.graph, &source.pixel_values())).clamp(1, 8).ilog2();
        let shared_bytes = if holding == Holding::Scratch { 0 } else { FED_BYTES };
        Fed { block: BlockShape { threads, lanes: 1, unroll: 1, filling: FILLING, shared_bytes }, holding, chunk }
    }

    fn stack(&self) -> u32 {
        if self.holding == Holding::Stacks { STACKED_ROWS } else { 1 }
    }

    /// Makes a chunk of a held row. The last chunk moves left until it is whole, and keeps only its own pixels.
    fn make_chunk(&self, e: &mut Emitter<'_>) {
        let (Feeder { pass, row }, lanes) = (feeder(e.pass), self.chunk);
        say!(e, "const u32 held = item / chunks, own = (item - held * chunks) * {lanes};\nu32 fed_row;");
        e.block("", |e| {
            say!(e, "const u32 row = top + held;");
            let row = e.at(Place::HERE, |e| e.compute(&[*row])).remove(0);
            say!(e, "fed_row = lesser((u32){row}, (u32)p.fed_rows - 1);");
        });
        let store = feeder(e.pass).store();
        let (bytes, channels, ty) =
            (store.view.pixel_bytes() as u32, store.values.len() as u32, carrier(store.view.ty));
        let (unit, place) = (store.view.ty.bytes(), Place::Anywhere { row: "fed_row", col: "fed_col" });
        say!(e, "u8* const to = lines + held * row_bytes;\nconst u32 first = lesser(own, fed_cols - {lanes});");
        e.in_pass(pass, |e| {
            let jam = Jam::new(e.graph, &store.values, (Node::Col, "(i32)(first + y)"), [lanes, TURNS]);
            e.block(&format!("if (fed_cols >= {lanes})"), |e| {
                e.at(place, |e| {
                    jam.open_slices(e);
                    e.block("if (!is_spoiled)", |e| {
                        jam.compute_shared(e, &store.values);
                        say!(e, "{ty} made[{}];", lanes * channels);
                        jam.each_pixel(e, |e| {
                            say!(e, "const int x = y;");
                            put_pixel(e, "made", &store.values);
                        });
                        let (all, width) = (bytes * lanes, alignment((bytes * lanes).into()));
                        say!(
                            e,
                            "if (!is_spoiled) {{
                                if (first == own) store_some<{width}>(to + own * {bytes}, pack<{unit}>(made), {all});
                                else {{
                                    UNROLL
                                    for (u32 at = {channels}; at < {lanes} * {channels}; ++at)
                                        if (first + at / {channels} >= own) (({}*)to)[first * {channels} + at] = made[at];
                                }}
                                continue;
                            }}",
                            store.view.ty.unsigned()
                        );
                    });
                });
            });
            say!(e, "_Pragma(\"unroll 1\")");
            e.block(&format!("for (u32 fed_col = own; fed_col < lesser(own + {lanes}, fed_cols); ++fed_col)"), |e| {
                say!(e, "constexpr int x = 0;\n{ty} made[{channels}];");
                e.at(place, |e| put_pixel(e, "made", &store.values));
                say!(e, "store_some<{unit}>(to + (u64)fed_col * {bytes}, pack<{unit}>(made), {bytes});");
            });
        });
    }

    /// Takes one column of a stack of rows.
    fn take_stack(&self, e: &mut Emitter<'_>) {
        let (stack, roots) = (self.stack(), e.pass.pixel_values());
        say!(e, "const u32 number = item / cols, col = item - number * cols, held = number * {stack};");
        say!(e, "const u8* line[{stack}];");
        say!(
            e,
            "UNROLL\nfor (int y = 0; y < {stack}; ++y) line[y] = lines + lesser(held + y, bottom - top - 1) * row_bytes;"
        );
        e.scope.fed = Some((feeder(e.pass).store().view, ["line[y]", "fed_cols - 1"]));
        // A loop that loads at the very pixel runs where that is loaded.
        let jams = e.schedule.survey.loaded_bytes() == 0 || !loops_over_own_pixel(e.pass);
        let turns = if stack == 1 { TURNS } else { 1 };
        let jam = Jam::new(e.graph, &roots, (Node::Row, "(i32)lesser(top + held + y, bottom - 1)"), [stack, turns]);
        say!(e, "[[maybe_unused]] constexpr int x = 0, y = 0;");
        if jams {
            e.at(Place::HERE, |e| jam.compute_shared(e, &roots));
        }
        e.block(&format!("UNROLL\nfor (int y = 0; y < {stack}; ++y)"), |e| {
            say!(e, "const u32 row = top + held + y;\nif (y > 0 && row >= bottom) break;");
            e.feed_pixel(Place::DOWN, None);
        });
    }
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
        (FILLING * SMALL_THREADS / self.block.threads).min(fitting).clamp(1, FILLING)
    }

    fn prefetches(&self) -> bool {
        false
    }

    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition {
        let Schedule { survey, layout, .. } = call.schedule;
        let (block, stack) = (u64::from(self.block.threads), u64::from(self.stack()));
        let filling = u64::from(survey.chip.multiprocessors * FILLING);
        let fitting = (u64::from(FED_BYTES) / Holding::row_bytes(call.pass, call.arguments)).clamp(1, MAX_FED_ROWS);
        // A lone image is spread over the GPU, and the items of a batch fill it together.
        let wanted = if layout.is_batched { 2 * stack } else { call.rows.div_ceil(filling) };
        // A block counts its pixels in 32 bits.
        let band_rows = (wanted.min(fitting).min((1 << 31) / call.cols) / stack).max(1) * stack;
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
        let (lanes, stack, threads) = (self.chunk, self.stack(), self.block.threads);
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
            let each = |items: &str| format!("for (u32 item = threadIdx.x; item < {items}; item += {threads})");
            e.block(&each("(bottom - top) * chunks"), |e| self.make_chunk(e));
            say!(e, "__syncthreads();");
            e.block(&each(&format!("(bottom - top + {stack} - 1) / {stack} * cols")), |e| self.take_stack(e));
        });
    }
}

impl fmt::Display for Fed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.holding == Holding::Scratch { "scratch" } else { "shared memory" };
        write!(f, "blocks that make whole rows of their source in {place}")
    }
}

fn loops_over_own_pixel(pass: &Pass) -> bool {
    let (graph, cone) = (&pass.graph, pass.live());
    let is_own = |value| matches!(graph.node(value), Node::Load { row, col, .. } if graph.is_here(row, col));
    graph.dependents(&cone, is_own).into_iter().any(|value| matches!(graph.node(value), Node::Loop { .. }))
}
