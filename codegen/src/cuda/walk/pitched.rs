//! Row by row: chunks are lined up with one operand in each row, and the two ends are done pixel by pixel.

use std::fmt;

use super::{Walk, state_words};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, ChunkOffset, Granularity, Launch, Layout, Parameters, Partition, Pieces, Survey,
};
use crate::cuda::site::{Fill, Name, Place};
use crate::ir::Pass;

#[derive(Debug)]
pub(super) struct Pitched {
    pub block: BlockShape,
    /// The pixels at each end of a row that are kept clear for chunks which are read as shifted words.
    pub guard: u32,
    /// A last, partial round is dealt out over all blocks. A grid of several waves evens itself out.
    spreads: bool,
}

/// The names of a rectangle's bounds, of the whole chunks in each of its rows, and of the cell that it lies in.
pub(super) struct Region {
    pub top: Name,
    pub bottom: Name,
    pub left: Name,
    pub width: Name,
    pub chunks: Name,
    pub cell: Option<Name>,
}

impl Pitched {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, waves: bool) -> Pitched {
        let unroll = BlockShape::unroll(survey, layout.lanes, MAX_UNROLL, BYTES_IN_FLIGHT);
        let block = BlockShape::streaming(survey, layout, unroll, state_words(pass, layout.lanes, false));
        let is_skewed = survey.loaded_views().any(|view| layout.access_bytes(survey, view, layout.lanes) < 4);
        Pitched { block, guard: if is_skewed { 4 } else { 0 }, spreads: survey.is_persistent() && !waves }
    }

    /// Where chunks start, counted from the end of the guard.
    pub fn offset(&self, call: &Call<'_>) -> ChunkOffset {
        let offset = ChunkOffset::new(&call.schedule.survey, call.arguments, self.block.lanes);
        ChunkOffset { first: offset.first.wrapping_sub(self.guard.into()) % u64::from(self.block.lanes), ..offset }
    }

    /// The members of `p` that [`region`](Self::region) reads.
    pub fn offset_parameters(list: &mut Parameters<'_>, offset: impl Fn(&Launch) -> ChunkOffset) {
        list.word("first", |_, launch| offset(launch).first);
        list.word("drift", |_, launch| offset(launch).drift);
    }

    /// Shares a region among `threads`, of which this is `thread`.
    pub fn region(&self, e: &mut Emitter<'_>, Region { top, bottom, left, width, chunks, cell }: Region) {
        let (BlockShape { lanes, unroll, .. }, guard) = (self.block, self.guard);
        say!(
            e,
            "auto start_of = [&](u32 row) {{ return {left} + {guard} + ((u32)p.first - {left} + row * (u32)p.drift) % {lanes}; }};"
        );
        let (goes_on, skip) = match (format!("{top} + next.row < {bottom}"), e.schedule.survey.parts_lanes()) {
            (own, true) => (format!("__any_sync(WHOLE_WARP, {own})"), format!("__syncwarp();\nif (row >= {bottom})")),
            (own, false) => (own, format!("if (u > 0 && row >= {bottom})")),
        };
        e.block(&format!("if ({chunks}) for (Cursor next(thread, threads, {chunks}); {goes_on};)"), |e| {
            say!(e, "u32 row_of[{unroll}], col_of[{unroll}];");
            let position = format!(
                "const u32 row = lesser({top} + next.row, {bottom} - 1), col = start_of(row) + next.at * {lanes};
                row_of[u] = {top} + next.row, col_of[u] = col, next.advance();"
            );
            e.unrolled(
                &position,
                |e, view, fetch| e.issue(view, fetch, Place::HERE),
                |e| {
                    say!(e, "const u32 row = row_of[u], col = col_of[u];\n{skip} continue;");
                    e.feed_fetched(Place::HERE, Fill::Whole, cell);
                },
            );
        });

        say!(e, "// The two ends of each row.\nconst u32 chunked = (u32){chunks} * {lanes};");
        let ends = format!(
            "if (chunked < {width}) for (Cursor next(threads - 1 - thread, threads, {width} - chunked); {top} + next.row < {bottom}; next.advance())"
        );
        e.block(&ends, |e| {
            say!(e, "const u32 row = {top} + next.row, col = {left} + next.at + ({left} + next.at < start_of(row) ? 0 : chunked);");
            e.feed_pixel(Place::HERE, cell);
        });
    }
}

fn chunks(launch: &Launch) -> (u64, ChunkOffset) {
    let Pieces::Chunks { per_row, offset } = launch.pieces else { unreachable!("this walk made the pieces") };
    (per_row, offset)
}

impl Walk for Pitched {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["pitched"]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let (Call { rows, cols, .. }, offset) = (*call, self.offset(call));
        let [lanes, unroll, guard] = [self.block.lanes, self.block.unroll, self.guard].map(u64::from);
        let latest_start = guard + if offset.drift == 0 { offset.first } else { lanes - 1 };
        let per_row = cols.saturating_sub(latest_start + guard) / lanes;
        let threads = (rows * per_row).div_ceil(unroll).max(rows * (cols - per_row * lanes));
        Partition { pieces: Pieces::Chunks { per_row, offset }, threads, granularity: Granularity::Warp }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        list.word("chunks", |_, launch| chunks(launch).0);
        Pitched::offset_parameters(list, |launch| chunks(launch).1);
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        e.name_thread(self.spreads);
        self.region(e, Region { top: "0", bottom: "rows", left: "0", width: "cols", chunks: "p.chunks", cell: None });
    }
}

impl fmt::Display for Pitched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("row by row")
    }
}
