//! A warp resamples a band of one strip from the top down.
//!
//! What follows from a column is computed once for the band. What follows from a row is computed by one lane, and
//! shared through a table. A line that the row above has made of a source row is kept, not made again.

use std::fmt;

use super::strips::{name_strip, name_team};
use super::{Edges, Walk, state_words};
use crate::cuda::emit::header::headers;
use crate::cuda::emit::spelling::{from_bits, register, storage, to_bits};
use crate::cuda::emit::{Emitter, commas, say};
use crate::cuda::plan::survey::words;
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Parameters, Partition, Pieces, Run, Schedule, Separation, Strips, Survey,
};
use crate::cuda::site::Place;
use crate::ir::{Graph, Pass, Value};

headers!(SEPARABLE = "separable.cuh";);

/// A lane fills each row of the table.
const MAX_BAND: u64 = 32;

#[derive(Debug)]
pub(super) struct Separable {
    block: BlockShape,
    edges: Edges,
    parts: Separation,
    /// The words of a row of the table: how far the lines have moved, a 1 that the compiler cannot see, the row's own values, and the lines' indices.
    row_words: u32,
    /// The blocks on a multiprocessor.
    resident: u32,
}

fn knob(name: &str) -> Option<u32> {
    std::env::var(name).ok()?.parse().ok()
}

impl Separable {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, edges: Edges) -> Separable {
        let (graph, parts) = (&pass.graph, survey.separation.clone().expect("it gave this order"));
        let each = parts.column_words(graph).max(1) * layout.lanes;
        let unroll = 1 << (SEPARABLE_WORDS / 2 / each).clamp(1, (4 / layout.lanes).max(1)).ilog2();
        let unroll = knob("GF_UNROLL").unwrap_or(unroll);
        let held = each * unroll + state_words(pass, layout.lanes, false);
        let mut block = BlockShape::streaming(survey, layout, unroll, held);
        block.threads = block.threads.min(SMALL_THREADS);
        let registers = if held <= SEPARABLE_WORDS * 2 / 3 { 64 } else if held <= SEPARABLE_WORDS { 80 } else { 128 };
        let resident = (REGISTERS / (knob("GF_REGS").unwrap_or(registers) * block.threads)).min(2 * MAX_TILE_BLOCKS);
        let row_words = (2 + words(graph, &parts.of_row) + parts.lines.len() as u32).next_multiple_of(4);
        (block.filling, block.shared_bytes) = (resident, block.threads * row_words * 4);
        Separable { block, edges, parts, row_words, resident }
    }

    /// A loop over the thread's chunks, as `u`, and their lanes.
    fn each_column(&self, e: &mut Emitter<'_>, body: impl FnOnce(&mut Emitter<'_>)) {
        e.block(&format!("UNROLL\nfor (int u = 0; u < {}; ++u)", self.block.unroll), |e| {
            say!(e, "{}", self.position());
            e.at(Place::HERE, |e| e.each_lane(self.block.lanes, body));
        });
    }

    fn position(&self) -> String {
        format!("const u32 col = left + (u * 32 + member) * {};", self.block.lanes)
    }

    fn name_columns(&self, e: &mut Emitter<'_>) {
        let (values, BlockShape { unroll, lanes, .. }) = (&self.parts.of_column, self.block);
        values.iter().for_each(|value| say!(e, "{} {value}_of[{unroll}][{lanes}];", register(e.graph.ty(*value))));
        let mut places = Vec::from_iter(self.parts.runs.iter().flat_map(|run| run.cols.iter().map(|&col| (run.view, col))));
        places.sort_unstable();
        places.dedup();
        say!(e, "u32 inside[{}][{unroll}][{lanes}];", places.len());
        self.each_column(e, |e| {
            for (value, name) in values.iter().zip(e.compute(values)) {
                say!(e, "{value}_of[u][x] = {name};");
            }
            for (number, &(view, col)) in places.iter().enumerate() {
                let (image, col) = (e.arguments.image(view), e.compute(&[col]).remove(0));
                say!(e, "inside[{number}][u][x] = kept(lesser((u32){col}, (u32){image}.cols - 1));");
            }
        });
        e.scope.columns.extend(places.into_iter().zip(0..).map(|(place, number)| (place, format!("inside[{number}]"))));
        values.iter().for_each(|&value| e.bind(value, format!("{value}_of[u][x]")));
    }

    /// Each lane fills the table for one row, and asks the cache for the source rows that are new there.
    fn fill_table(&self, e: &mut Emitter<'_>) {
        let (Separation { of_row, lines, runs, .. }, graph) = (&self.parts, e.graph);
        say!(e, "const u32 row = lesser(top + member, bottom - 1);");
        let indices = e.compute(&Vec::from_iter(lines.iter().map(|line| line.index)));
        match &indices[..] {
            [] => say!(e, "const u32 moved = 2;"),
            _ => say!(e, "const i32 indices[] = {{{}}};\nconst u32 moved = lines_moved(indices);", indices.join(", ")),
        }
        let mut entry = vec!["moved".to_owned(), "1".to_owned()];
        for (&value, name) in of_row.iter().zip(e.compute(of_row)) {
            let bits = to_bits(graph.ty(value), &name);
            entry.push(format!("(u32){bits}"));
            entry.extend((graph.ty(value).bytes() == 8).then(|| format!("(u32)({bits} >> 32)")));
        }
        entry.extend(indices.iter().map(|index| format!("(u32){index}")));
        let bytes = 4 * self.row_words;
        say!(e, "__syncwarp();\nstore<16>(shared_memory() + table + member * {bytes}, Chunk<{bytes}>{{{{{}}}}});\n__syncwarp();", commas(entry));

        let [last_chunk, last_lane] = [self.block.unroll - 1, self.block.lanes - 1];
        for &Run { view, row, ref cols, line } in runs.iter().take(knob("GF_PREFETCH").map_or(MAX_PREFETCHED_LINES, |n| n as usize)) {
            let [first, last] = [0, cols.len() - 1].map(|at| e.scope.columns[&(view, cols[at])].clone());
            let (image, row) = (e.arguments.image(view), e.compute(&[row]).remove(0));
            let least = if line.is_some_and(|line| line + 1 == lines.len()) { 1 } else { 2 };
            say!(
                e,
                "prefetch_run(moved >= {least} && top + member < bottom, {image}, {row}, {first}[0][0], {last}[{last_chunk}][{last_lane}], {});",
                view.pixel_bytes()
            );
        }
    }

    /// Declares the lines' values, and `make_line`, which fills those of one line from a source row.
    fn define_lines(&self, e: &mut Emitter<'_>) {
        let (lines, BlockShape { unroll, lanes, .. }) = (&self.parts.lines, self.block);
        let Some(model) = lines.last() else { return };
        for (number, &value) in model.values.iter().enumerate() {
            say!(e, "{} line{number}[{}][{unroll}][{lanes}] = {{}};", register(e.graph.ty(value)), lines.len());
        }
        e.block_then("auto make_line = [&](int line, i32 index) INLINED", ";", |e| {
            e.bind(model.index, "index".to_owned());
            self.each_column(e, |e| {
                for (number, name) in e.compute(&model.values).iter().enumerate() {
                    say!(e, "line{number}[line][u][x] = {name};");
                }
            });
        });
    }

    fn row(&self, e: &mut Emitter<'_>) {
        let (Separation { of_row, lines, .. }, bytes) = (&self.parts, 4 * self.row_words);
        say!(e, "const auto entry = load<{bytes}, 16>(shared_memory() + next_entry);\nnext_entry += {bytes};");
        say!(e, "one = entry.word[1];");
        let mut word = 2;
        for &value in of_row {
            say!(e, "const {} {value} = {};", register(e.graph.ty(value)), from_entry(e.graph, value, word));
            e.bind(value, value.to_string());
            word += words(e.graph, &[value]);
        }
        if let Some(model) = lines.last() {
            let make = |line: usize| format!("make_line({line}, entry.word[{}])", word as usize + line);
            let last = lines.len() - 1;
            e.block("if (entry.word[0] == 1)", |e| {
                (0..model.values.len()).for_each(|number| say!(e, "drop_first(line{number});"));
                say!(e, "{};", make(last));
            });
            if last > 0 {
                say!(e, "else if (entry.word[0] > 1) {};", commas((0..=last).map(make)));
            }
        }
        for (at, line) in lines.iter().enumerate() {
            line.values.iter().enumerate().for_each(|(number, &value)| e.bind(value, format!("line{number}[{at}][u][x]")));
        }
        let (position, near) = (self.position(), Place::AlongRow { row: "row", col: "near_col" });
        e.unrolled(
            &format!("{position}\n[[maybe_unused]] const u32 near_col = lesser(col, last_chunk);"),
            |e, view, fetch| self.edges.issue(e, view, fetch, near),
            |e| {
                say!(e, "{position}");
                let fill = self.edges.name_live_lanes(e, "col");
                e.block("if (live)", |e| e.feed_fetched(Place::HERE, fill, None));
            },
        );
    }
}

fn from_entry(graph: &Graph, value: Value, word: u32) -> String {
    let ty = graph.ty(value);
    let bits = match ty.bytes() {
        8 => format!("((u64)entry.word[{}] << 32 | entry.word[{word}])", word + 1),
        _ => format!("entry.word[{word}]"),
    };
    from_bits(ty, &format!("({}){bits}", storage(register(ty))))
}

impl Walk for Separable {
    fn techniques(&self) -> Vec<&'static str> {
        ["separable"].into_iter().chain((!self.parts.lines.is_empty()).then_some("kept lines")).collect()
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn min_blocks(&self, schedule: &Schedule) -> u32 {
        self.resident.min(schedule.survey.chip.shared_bytes / schedule.shared_bytes).max(1)
    }

    fn has_whole_warps(&self) -> bool {
        true
    }

    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition {
        let cols = u64::from(32 * self.block.lanes * self.block.unroll);
        let held = u64::from(call.schedule.survey.chip.multiprocessors * self.resident * self.block.threads);
        let (count, warps) = (call.cols.div_ceil(cols), held.min(threads) / 32);
        // The fewest whole rounds of the GPU in which a band fits the table.
        let rounds = (call.rows.div_ceil(knob("GF_BAND").map_or(MAX_BAND, u64::from)) * count).div_ceil(warps);
        let band_rows = call.rows.div_ceil(rounds * warps / count);
        let strips = Strips { count, cols, band_rows, team: 32 };
        let threads = call.rows.div_ceil(band_rows) * count * 32;
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::WarpOfFullBlock }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        Strips::parameters(list);
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        e.include(&SEPARABLE);
        let items = name_team(e, true);
        say!(e, "const u32 table = threadIdx.x / 32 * {};", 32 * 4 * self.row_words);
        e.block(&items, |e| {
            name_strip(e, "item.row");
            self.name_columns(e);
            e.block("", |e| e.at(Place::HERE, |e| self.fill_table(e)));
            say!(e, "[[maybe_unused]] u32 one;");
            self.define_lines(e);
            e.block("_Pragma(\"unroll 1\")\nfor (u32 row = top, next_entry = table; row < bottom; ++row)", |e| self.row(e));
        });
    }
}

impl fmt::Display for Separable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "warps down strips, keeping {} lines", self.parts.lines.len())
    }
}
