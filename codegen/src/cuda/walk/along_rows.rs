//! A team of lanes takes a run of one row, and computes what the row shares once.

use std::fmt;

use super::strips::{name_strip, name_team, row_part};
use super::{Edges, Walk, state_words};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Choice, Granularity, Layout, Parameters, Partition, Pieces, Schedule, Strips, Survey,
};
use crate::cuda::site::{Fill, Place};
use crate::ir::{Bundle, Grouping, Node, Pass, Value, View};

const PLACE: Place = Place::AlongRow { row: "row", col: "col" };

#[derive(Debug)]
pub(super) struct AlongRows {
    block: BlockShape,
    edges: Edges,
    /// Each team is a whole warp.
    wide: bool,
    /// Some sink folds each row, which costs more the more runs the row has.
    folds_rows: bool,
    /// The warps of a block take runs one under another, since a slanting path shares source pixels with the next row's.
    stacks: bool,
    /// A view, a row and a column for each line that a pixel gathers from.
    prefetched: Vec<(View, Value, Value)>,
    choice: Option<Choice>,
}

impl AlongRows {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, edges: Edges, wide: bool) -> AlongRows {
        let (most, bytes) = if survey.resamples {
            (MAX_SAMPLED_UNROLL, BYTES_IN_FLIGHT)
        } else {
            (MAX_ROW_UNROLL, 2 * BYTES_IN_FLIGHT)
        };
        let unroll = BlockShape::unroll(survey, layout.lanes, most, bytes);
        let block = BlockShape::streaming(survey, layout, unroll, state_words(pass, layout.lanes, false));
        let mut sinks = pass.sinks.iter().zip(&survey.demands);
        let folds_rows = sinks.any(|(sink, demand)| demand.is_fold() && sink.grouping() != Grouping::Whole);
        let prefetched =
            Some(gathered_lines(pass)).filter(|lines| survey.resamples && lines.len() <= MAX_PREFETCHED_LINES);
        let stacks = wide && survey.gathers_squares && !survey.is_persistent();
        let choice = survey.resamples.then(|| Choice::of(&pass.graph, &pass.pixel_values())).flatten();
        AlongRows { block, edges, wide, folds_rows, stacks, prefetched: prefetched.unwrap_or_default(), choice }
    }

    /// Gathers wait for memory one pixel after another, so a team first asks for what its whole run will read.
    fn prefetch_gathers(&self, e: &mut Emitter<'_>) {
        if self.prefetched.is_empty() {
            return;
        }
        let stride = PREFETCH_STRIDE;
        say!(e, "_Pragma(\"unroll 1\")");
        e.block(
            &format!("for (u32 col = left + member * {stride}, x = 0; col < right; col += team * {stride})"),
            |e| {
                for &(view, row, col) in &self.prefetched {
                    let (at, image) = (e.compute(&[row, col]).join(", "), e.arguments.image(view));
                    say!(e, "prefetch_line(nearest_pixel({image}, {at}, {}));", view.pixel_bytes());
                }
            },
        );
    }

    fn run(&self, e: &mut Emitter<'_>) {
        let BlockShape { lanes, unroll, .. } = self.block;
        e.compute(&row_values(e.pass));
        self.prefetch_gathers(e);
        let position = format!("const u32 col = base + (u * team + member) * {lanes};");
        let near = Place::AlongRow { row: "row", col: "near_col" };
        e.block(&format!("for (u32 base = left; base < right; base += team * {})", lanes * unroll), |e| {
            let within = format!("{position}\nconst u32 near_col = lesser(col, last_chunk);");
            e.unrolled(
                &within,
                |e, view, fetch| self.edges.issue(e, view, fetch, near),
                |e| {
                    say!(e, "{position}\nif (col + {lanes} > cols) continue;");
                    e.feed_fetched(PLACE, Fill::Whole, None);
                },
            );
        });
        if self.edges.ragged {
            say!(e, "_Pragma(\"unroll 1\")");
            let rest =
                format!("for (u32 col = cols - cols % {lanes} + member; right == cols && col < cols; col += team)");
            e.block(&rest, |e| e.feed_pixel(PLACE, None));
        }
    }
}

/// What the sinks need that is the same all along a row.
fn row_values(pass: &Pass) -> Bundle {
    let (graph, roots) = (&pass.graph, pass.pixel_values());
    let cone = graph.cone(roots.iter().copied());
    let varying = graph.dependents(&cone, |value| matches!(graph.node(value), Node::Col | Node::Step | Node::Var(_)));
    graph.frontier(&roots, |value| !varying.contains(&value) && !matches!(graph.node(value), Node::List(..)))
}

/// The gathers that move with the column, and whose places are known without loading a pixel: one for each row.
fn gathered_lines(pass: &Pass) -> Vec<(View, Value, Value)> {
    let (graph, mut lines) = (&pass.graph, Vec::new());
    let cone = graph.cone(pass.pixel_values());
    let late = graph.dependents(&cone, |value| match graph.node(value) {
        Node::Load { row, col, .. } => graph.is_here(row, col) || graph.node(col) == Node::Col,
        node => matches!(node, Node::Var(_)),
    });
    let moving = graph.dependents(&cone, |value| graph.node(value) == Node::Col);
    for value in cone.iter().filter(|value| moving.contains(value) && !late.contains(value)) {
        if let Node::Load { view, row, col, .. } = graph.node(*value)
            && !lines.iter().any(|&(known, at, _)| (known, at) == (view, row))
        {
            lines.push((view, row, col));
        }
    }
    lines
}

/// The pixels in a run that is resampled, if each reads its share of the gathered images.
fn sampled_run(call: &Call<'_>) -> u64 {
    let survey = &call.schedule.survey;
    let bytes_of = |view: &View| {
        let (rows, cols) = view.shape().get(call.arguments);
        rows * cols * view.pixel_bytes() as u64
    };
    let gathered = survey.gathered.iter().map(bytes_of).sum::<u64>() / (call.rows * call.cols).max(1);
    let direct: u32 = survey.operands.iter().map(|operand| operand.pixel_bytes()).sum();
    1 << (SAMPLED_RUN_BYTES / (gathered + u64::from(direct)).max(1)).max(1).ilog2()
}

impl Walk for AlongRows {
    fn techniques(&self) -> Vec<&'static str> {
        ["along rows"].into_iter().chain(self.choice.is_some().then_some("skipped gathers")).collect()
    }

    fn choice(&self) -> Option<&Choice> {
        self.choice.as_ref()
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    /// An item's arguments lie in registers, and the compiler would take so many more that few warps were left.
    fn min_blocks(&self, Schedule { layout, survey, .. }: &Schedule) -> u32 {
        let is_light = layout.is_batched && !survey.is_persistent() && survey.work <= MAX_LIGHT_BATCHED_WORK;
        if is_light { (BATCHED_THREADS / self.block.threads).clamp(1, MAX_TILE_BLOCKS) } else { 1 }
    }

    fn has_whole_warps(&self) -> bool {
        self.wide
    }

    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition {
        let (Call { rows, cols, .. }, [lanes, unroll]) = (*call, [self.block.lanes, self.block.unroll].map(u64::from));
        let (chunks, resamples) = (cols.div_ceil(lanes), call.schedule.survey.resamples);
        let team = if self.wide { 32 } else { chunks.div_ceil(unroll).next_power_of_two().min(32) };
        let runs = if resamples && call.schedule.survey.gathers_in_loop && !self.folds_rows {
            let filling = u64::from(call.schedule.survey.chip.multiprocessors) * LOOPING_SHARE;
            chunks.div_ceil(team * (rows * chunks / filling).clamp(1, MAX_LOOPING_RUN))
        } else if self.stacks {
            cols.div_ceil(SQUARES_RUN)
        } else if resamples && chunks <= *SAMPLED_RUN.end() {
            1
        } else if resamples && !self.folds_rows {
            cols.div_ceil((sampled_run(call) / lanes).clamp(*SAMPLED_RUN.start(), *SAMPLED_RUN.end()) * lanes)
        } else if rows * ROWS_TO_FILL >= threads / team {
            1
        } else {
            threads / team / rows
        };
        let width = cols.div_ceil(runs).next_multiple_of(team * lanes * unroll);
        let strips = Strips { count: cols.div_ceil(width), cols: width, band_rows: 1, team };
        let stacked = if self.stacks { self.block.threads / 32 } else { 1 };
        Partition {
            pieces: Pieces::Strips(strips),
            threads: rows.next_multiple_of(stacked.into()) * strips.count * team,
            granularity: Granularity::LongWarp,
        }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        Strips::parameters(list);
        if self.stacks {
            Strips::tile_parameters(list);
        }
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        if self.stacks {
            let (warps, lanes) = (self.block.threads / 32, self.block.lanes);
            say!(e, "const u32 team = 32, member = threadIdx.x % 32, last_chunk = (cols - 1) / {lanes} * {lanes};");
            return e.each_tile(&warps.to_string(), |e| {
                say!(
                    e,
                    "const u32 row = tile.row * {warps} + warp_in_block(), left = tile.at * (u32)p.strip_cols, right = lesser(left + (u32)p.strip_cols, cols);
                    if (row >= rows) continue;"
                );
                e.at(PLACE, |e| self.run(e));
            });
        }
        let items = name_team(e, self.wide);
        e.block(&items, |e| {
            name_strip(e, "item.row");
            say!(e, "const u32 row = top, right = lesser(left + p.strip_cols, p.cols);");
            e.at(PLACE, |e| self.run(e));
            e.each_method(|method, e| method.close_row(e, row_part(None)));
        });
    }
}

impl fmt::Display for AlongRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("teams along rows")
    }
}
