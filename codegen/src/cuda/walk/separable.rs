//! A block enlarges one strip of columns, and each of its warps a band of that, from the top down.
//!
//! What follows from a column or from a row is computed by one thread, and shared through a table. A line that a row
//! has made of a source row stays in registers for the rows below.

use std::fmt;

use super::{Edges, Walk, state_words};
use crate::cuda::emit::header::headers;
use crate::cuda::emit::spelling::{from_bits, register, storage, to_bits};
use crate::cuda::emit::{Emitter, commas, say};
use crate::cuda::plan::survey::{words, work};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Parameters, Partition, Pieces, Run, Schedule, Separation, Strips, Survey,
    alignment,
};
use crate::cuda::site::Place;
use crate::ir::{Graph, Pass, Value, View};

headers!(SEPARABLE = "separable.cuh";);

/// A lane fills each row of a warp's table.
const MAX_BAND: u64 = 32;

#[derive(Debug)]
pub(super) struct Separable {
    block: BlockShape,
    edges: Edges,
    parts: Separation,
    /// The columns that it gathers from. They follow `parts.of_column` in the table of columns.
    places: Vec<(View, Value)>,
    /// The words of a row of a warp's table: the row's own values, its count of new lines, and the lines' indices.
    row_words: u32,
    /// The lines take turns in their registers, and the code for a row is written for each turn. Otherwise they move.
    takes_turns: bool,
}

impl Separable {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, edges: Edges) -> Separable {
        let (graph, parts) = (&pass.graph, survey.separation.clone().expect("it gave this order"));
        let mut places = Vec::from_iter(parts.runs.iter().flat_map(|run| run.cols.iter().map(|&col| (run.view, col))));
        places.sort_unstable();
        places.dedup();
        let row_words = (words(graph, &parts.of_row) + 1 + parts.lines.len() as u32).next_multiple_of(4);
        let (lanes, threads) = (layout.lanes, layout.threads.unwrap_or(SEPARABLE_THREADS).min(SMALL_THREADS));
        let held = parts.column_words(graph) * lanes + state_words(pass, lanes, false);
        let registers = (held + SEPARABLE_REGISTERS).clamp(48, 255);
        let filling = (REGISTERS / (registers.next_multiple_of(8) * threads)).clamp(1, 2 * MAX_TILE_BLOCKS);
        let shared_bytes =
            4 * (threads * row_words + 32 * lanes * (words(graph, &parts.of_column) + places.len() as u32));

        let own = work(graph, &graph.cone_until(pass.pixel_values(), |value| parts.holds(value)));
        let each_turn = lanes * (own + 2 * (survey.work - own) / parts.lines.len() as u32);
        let takes_turns = each_turn * parts.lines.len() as u32 <= MAX_UNROLLED_NODES * 2 / 3;
        let block = BlockShape { threads, lanes, unroll: 1, filling, shared_bytes };
        Separable { block, edges, parts, places, row_words, takes_turns }
    }

    /// The table of columns has an array for each word, so that a thread reads its lanes' at once.
    fn column_word(&self, word: u32, col: &str) -> String {
        format!("columns + {} + {col} * 4", word * 128 * self.block.lanes)
    }

    fn place_word(&self, graph: &Graph, view: View, col: Value) -> u32 {
        words(graph, &self.parts.of_column) + self.places.binary_search(&(view, col)).expect("it is a place") as u32
    }

    /// A chunk of one word for each of the thread's lanes.
    fn load_column_word(&self, word: u32) -> String {
        let (lanes, bytes) = (self.block.lanes, 4 * self.block.lanes);
        format!("load<{bytes}, {}>({})", alignment(bytes.into()), self.column_word(word, &format!("member * {lanes}")))
    }

    /// The runs of the last line, which stands for them all.
    fn line_runs(&self) -> impl Iterator<Item = &Run> {
        self.parts.runs.iter().filter(|run| run.line == Some(self.parts.lines.len() - 1))
    }

    /// Also declares `are_adjacent`: each pixel of the strip makes its lines of neighbouring source pixels.
    fn fill_columns(&self, e: &mut Emitter<'_>) {
        say!(e, "bool are_adjacent = true;\n__syncthreads();");
        let head = format!("for (u32 at = threadIdx.x; at < {}; at += {})", 32 * self.block.lanes, self.block.threads);
        e.block(&head, |e| {
            say!(e, "const u32 col = lesser(left + at, cols - 1), x = 0;");
            let mut entry = e.at(Place::HERE, |e| as_words(e, &self.parts.of_column));
            for (number, &(view, col)) in self.places.iter().enumerate() {
                let (image, col) = (e.arguments.image(view), e.at(Place::HERE, |e| e.compute(&[col])).remove(0));
                say!(e, "const u32 place{number} = lesser((u32){col}, (u32){image}.cols - 1);");
                entry.push(format!("place{number}"));
            }
            for Run { view, cols, .. } in self.line_runs() {
                let names =
                    Vec::from_iter(cols.iter().map(|&col| &entry[self.place_word(e.graph, *view, col) as usize]));
                (1..cols.len()).for_each(|at| say!(e, "are_adjacent &= {} == {} + {at};", names[at], names[0]));
            }
            entry
                .iter()
                .zip(0..)
                .for_each(|(bits, word)| say!(e, "*(u32*)({}) = {bits};", self.column_word(word, "at")));
        });
        say!(e, "are_adjacent = __syncthreads_and(are_adjacent);");
    }

    /// Each lane fills the warp's table for one row, and asks the cache for the source row that is new there.
    fn fill_rows(&self, e: &mut Emitter<'_>) {
        let (Separation { of_row, lines, .. }, bytes) = (&self.parts, 4 * self.row_words);
        say!(e, "const u32 row = lesser(top + member, bottom - 1);");
        let indices = e.compute(&Vec::from_iter(lines.iter().map(|line| line.index)));
        say!(e, "const i32 indices[] = {{{}}};\nconst u32 fresh = new_lines(indices);", indices.join(", "));
        let entry = as_words(e, of_row).into_iter().chain(["fresh".to_owned()]);
        let entry = commas(entry.chain(indices.iter().map(|index| format!("(u32){index}"))));
        say!(e, "store<16>(entry + member * {bytes}, Chunk<{bytes}>{{{{{entry}}}}});\n__syncwarp();");
        for &Run { view, row, ref cols, .. } in self.line_runs().take(MAX_PREFETCHED_LINES) {
            let ends = [(cols[0], 0), (cols[cols.len() - 1], 32 * self.block.lanes - 1)].map(|(col, at)| {
                format!("read<u32>({})", self.column_word(self.place_word(e.graph, view, col), &at.to_string()))
            });
            let (image, row, bytes) = (e.arguments.image(view), e.compute(&[row]).remove(0), view.pixel_bytes());
            say!(e, "if (fresh) prefetch_run({image}, {row}, {}, {bytes});", ends.join(", "));
        }
    }

    fn name_columns(&self, e: &mut Emitter<'_>) {
        let held = (0..words(e.graph, &self.parts.of_column))
            .chain(self.line_runs().map(|run| self.place_word(e.graph, run.view, run.cols[0])));
        let mut held = Vec::from_iter(held);
        held.sort_unstable();
        held.dedup();
        held.into_iter().for_each(|word| say!(e, "const auto column{word} = {};", self.load_column_word(word)));
        bind_words(e, &self.parts.of_column, |word| format!("column{word}.word[x]"));
        for &(view, col) in &self.places {
            let word = self.load_column_word(self.place_word(e.graph, view, col));
            e.scope.columns.insert((view, col), (format!("{word}.word[x]"), 0));
        }
    }

    /// Declares the lines' values, and `make_line`, which fills one line from a source row.
    fn define_lines(&self, e: &mut Emitter<'_>) {
        let (lines, lanes) = (&self.parts.lines, self.block.lanes);
        let model = &lines[lines.len() - 1];
        for (number, &value) in model.values.iter().enumerate() {
            say!(e, "{} line{number}[{}][{lanes}] = {{}};", register(e.graph.ty(value)), lines.len());
        }
        let make = |e: &mut Emitter<'_>| {
            e.at(Place::HERE, |e| {
                e.each_lane(lanes, |e| {
                    for (number, name) in e.compute(&model.values).iter().enumerate() {
                        say!(e, "line{number}[line][x] = {name};");
                    }
                });
            });
        };
        e.block_then("auto make_line = [&](int line, i32 index) INLINED", ";", |e| {
            e.bind(model.index, "index".to_owned());
            let anywhere = e.scope.columns.clone();
            for Run { view, cols, .. } in self.line_runs() {
                let first = format!("column{}.word[x]", self.place_word(e.graph, *view, cols[0]));
                e.scope.columns.extend(cols.iter().zip(0..).map(|(&col, at)| ((*view, col), (first.clone(), at))));
            }
            let has_two_ways = self.line_runs().any(|run| run.cols.len() > 1);
            e.block(if has_two_ways { "if (are_adjacent)" } else { "" }, make);
            e.scope.columns = anywhere;
            if has_two_ways {
                e.block("else", make);
            }
        });
    }

    /// Makes the next line, and feeds the rows that it completes. The oldest line is then in registers `turn + 1`.
    fn turn(&self, e: &mut Emitter<'_>, turn: usize) {
        let (Separation { of_row, lines, .. }, bytes) = (&self.parts, 4 * self.row_words);
        let (count, own) = (lines.len(), words(e.graph, of_row));
        if !self.takes_turns {
            (0..lines[0].values.len()).for_each(|number| say!(e, "drop_first(line{number});"));
        }
        say!(e, "make_line({turn}, read<i32>(entry + {} - 4 * fresh));", 4 * (own + 1 + count as u32));
        e.block("for (--fresh; fresh == 0;)", |e| {
            if own > 0 {
                say!(e, "const auto of_row = load<{}, 16>(entry);", (4 * own).next_multiple_of(16));
            }
            bind_words(e, of_row, |word| format!("of_row.word[{word}]"));
            for (line, held) in lines.iter().zip((turn + 1..).map(|held| held % count)) {
                line.values
                    .iter()
                    .enumerate()
                    .for_each(|(number, &value)| e.bind(value, format!("line{number}[{held}][x]")));
            }
            let fill = self.edges.fill();
            e.unrolled(
                "",
                |e, view, fetch| self.edges.issue(e, view, fetch, Place::DOWN),
                |e| e.feed_fetched(Place::DOWN, fill, None),
            );
            say!(e, "if (++row == bottom) return;\nentry += {bytes};\nfresh = read<u32>(entry + {});", 4 * own);
        });
    }

    fn band(&self, e: &mut Emitter<'_>) {
        say!(
            e,
            "if (top >= rows) continue;\nu8* entry = shared_memory() + threadIdx.x / 32 * {};",
            128 * self.row_words
        );
        e.block("", |e| e.at(Place::HERE, |e| self.fill_rows(e)));
        say!(e, "const u32 col = left + member * {};", self.block.lanes);
        self.edges.name_live_lanes(e, "col");
        say!(e, "if (!live) continue;");
        self.name_columns(e);
        self.define_lines(e);
        let count = self.parts.lines.len();
        e.block_then("[&]() INLINED", "();", |e| {
            e.block(&format!("for (u32 row = top, fresh = {count};;)"), |e| {
                (if self.takes_turns { 0 } else { count - 1 }..count).for_each(|turn| self.turn(e, turn));
            });
        });
    }
}

/// Computes some values, and gives their bits.
fn as_words(e: &mut Emitter<'_>, values: &[Value]) -> Vec<String> {
    let mut all = Vec::new();
    for (&value, name) in values.iter().zip(e.compute(values)) {
        let bits = to_bits(e.graph.ty(value), &name);
        all.push(format!("(u32){bits}"));
        all.extend((e.graph.ty(value).bytes() == 8).then(|| format!("(u32)({bits} >> 32)")));
    }
    all
}

/// The reverse of [`as_words`].
fn bind_words(e: &mut Emitter<'_>, values: &[Value], name: impl Fn(u32) -> String) {
    let mut word = 0;
    for &value in values {
        let ty = e.graph.ty(value);
        let bits =
            if ty.bytes() == 8 { format!("((u64){} << 32 | {})", name(word + 1), name(word)) } else { name(word) };
        e.bind(value, from_bits(ty, &format!("({}){bits}", storage(register(ty)))));
        word += words(e.graph, &[value]);
    }
}

impl Walk for Separable {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["separable", if self.takes_turns { "lines take turns" } else { "lines move" }]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn min_blocks(&self, schedule: &Schedule) -> u32 {
        self.block.filling.min(schedule.survey.chip.shared_bytes / schedule.shared_bytes).max(1)
    }

    fn has_whole_warps(&self) -> bool {
        true
    }

    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition {
        let (survey, block) = (&call.schedule.survey, u64::from(self.block.threads));
        let (cols, warps) = (u64::from(32 * self.block.lanes), block / 32);
        let held = u64::from(survey.chip.multiprocessors * self.block.filling).min(threads / block);
        // Short bands keep memory busy to the end, and long ones share more work.
        let bytes: u32 = survey.operands.iter().map(|operand| operand.pixel_bytes()).sum();
        let most = if bytes >= 4 { MAX_BAND / 4 } else { MAX_BAND };
        // The fewest whole rounds of the GPU in which a band is no longer than that.
        let count = call.cols.div_ceil(cols);
        let rounds = (call.rows.div_ceil(most * warps) * count).div_ceil(held);
        let band_rows = match call.schedule.layout.is_batched {
            true => call.rows.div_ceil(call.rows.div_ceil(u64::from(BATCHED_SEPARABLE[1]) * warps) * warps),
            false => call.rows.div_ceil(rounds * held / count * warps),
        };
        let strips = Strips { count, cols, band_rows, team: 32 };
        let threads = call.rows.div_ceil(band_rows * warps) * count * block;
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        Strips::parameters(list);
        Strips::tile_parameters(list);
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        e.include(&SEPARABLE);
        let (warps, cols) = (self.block.threads / 32, 32 * self.block.lanes);
        say!(e, "u8* const columns = shared_memory() + {};", 4 * self.block.threads * self.row_words);
        e.each_tile(&format!("p.band_rows * {warps}"), |e| {
            say!(
                e,
                "const u32 left = tile.at * {cols}, member = threadIdx.x % 32;
                const u32 top = (tile.row * {warps} + warp_in_block()) * (u32)p.band_rows, bottom = lesser(top + (u32)p.band_rows, rows);"
            );
            self.fill_columns(e);
            self.band(e);
        });
    }
}

impl fmt::Display for Separable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "warps down strips, keeping {} lines", self.parts.lines.len())
    }
}
