//! Running sums, by `integral.cuh`: sums of tiles, scans of those, and the tiles again; or a warp for each row; or
//! for a thin image, by `thin_scan.cuh`.

use std::fmt;

use super::store::Writer;
use super::{Demand, Standalone};
use crate::cuda::emit::header::headers;
use crate::cuda::emit::spelling::{carrier, to_bits};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::survey::words;
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Operand, Order, Parameters, Partition, Pieces, Policy, Strips, Survey,
};
use crate::cuda::site::{Chunk, Place};
use crate::cuda::walk::{Edges, Walk};
use crate::ir::{Axes, Integral, Pass};

headers! {
    INTEGRAL = "integral.cuh";
    THIN_SCAN = "thin_scan.cuh" + INTEGRAL;
}

/// The rows of a warp's tile.
const BAND_ROWS: u64 = 32;
/// Sums along rows take a warp for each row if there are this many rows for each multiprocessor,
const ROWS_TO_FILL: u64 = 4;
/// or if a lane has at most this many chunks in a row.
const CHUNKS_OF_SHORT_ROW: u64 = 32;
/// The most lines of a thin image: each lane of a warp carries the sum of one.
const MAX_THIN_LINES: u64 = 32;

/// What a warp takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Share {
    Tile,
    /// Whole rows, which it reads once.
    Row,
    /// A run of the rows of an image that has few columns.
    TallRun,
    /// A run of the columns of an image that has few rows.
    WideRun,
}

impl Share {
    const ALL: [Share; 4] = [Share::Tile, Share::Row, Share::TallRun, Share::WideRun];
}

fn scan_lanes(survey: &Survey) -> u32 {
    let (mut lanes, widest) =
        (survey.lanes, survey.operands.iter().map(|operand| operand.pixel_bytes()).fold(1, u32::max));
    while !survey.resamples
        && !survey.has_long_loop
        && lanes < 8
        && 2 * lanes * widest <= INTEGRAL_CHUNK_BYTES
        && 2 * lanes * survey.work <= MAX_UNROLLED_NODES
    {
        lanes *= 2;
    }
    lanes
}

impl Standalone for Integral {
    fn demand(&self) -> Demand {
        let stored = Operand { view: self.view, loaded: false, stored: true, displaced: false };
        Demand { stored: Some(stored), rounds: self.view.ty.is_float(), ..Demand::new("integral", self.values.clone()) }
    }

    /// Its class is the [`Share`] of a warp.
    fn layout(&self, pass: &Pass, survey: &Survey, arguments: &[u64], policy: Policy) -> Layout {
        let lanes = scan_lanes(survey);
        let (rows, cols) = pass.shape.get(arguments);
        let by_rows = self.axes == Axes::Across
            && (rows >= ROWS_TO_FILL * u64::from(survey.chip.multiprocessors)
                || cols <= CHUNKS_OF_SHORT_ROW * 32 * u64::from(lanes));
        let is_thin = rows.min(cols) <= MAX_THIN_LINES && rows.max(cols) >= MIN_THIN_LENGTH;
        let (share, lanes) = match is_thin {
            true => (if rows > cols { Share::TallRun } else { Share::WideRun }, 1),
            false => (if by_rows { Share::Row } else { Share::Tile }, lanes),
        };
        let order = Order::Standalone { ragged: !cols.is_multiple_of(lanes.into()), class: [share as u64, 0, 0] };
        let mut layout = Layout::assuming_nothing(order, lanes);
        layout.threads = policy.threads;
        layout.with_alignments(survey, arguments)
    }

    fn batch_layouts(&self, _: &Pass, survey: &Survey, _: &[u64], policy: Policy) -> Vec<Layout> {
        let share = if self.axes == Axes::Across { Share::Row } else { Share::Tile };
        let order = Order::Standalone { ragged: true, class: [share as u64, 0, 0] };
        let mut layout = Layout::assuming_nothing(order, scan_lanes(survey));
        layout.threads = policy.threads;
        vec![layout]
    }

    fn walk(&self, pass: &Pass, survey: &Survey, layout: Layout, [share, ..]: [u64; 3]) -> Box<dyn Walk> {
        let (view, lanes, share) = (self.view, layout.lanes, Share::ALL[share as usize]);
        let unroll = BlockShape::unroll(survey, lanes, MAX_ROW_UNROLL, BYTES_IN_FLIGHT);
        let mut block =
            BlockShape::streaming(survey, layout, unroll, words(&pass.graph, &self.values) * (4 * lanes + 8));
        let mut writer = Writer {
            view,
            lanes,
            alignment: layout.access_bytes(survey, view, lanes),
            has_whole_warps: share != Share::TallRun,
            exchange: None,
        };
        if let Some(bytes) = writer.exchange_bytes(block.threads, survey.chip.shared_bytes)
            && writer.has_whole_warps
            && writer.alignment == 16
        {
            (writer.exchange, block.shared_bytes) = (Some(0), bytes);
        }
        let edges = Edges { ragged: matches!(layout.order, Order::Standalone { ragged: true, .. }) };
        Box::new(Scan { sink: self.clone(), block, edges, writer, share })
    }
}

#[derive(Debug)]
struct Scan {
    sink: Integral,
    block: BlockShape,
    edges: Edges,
    writer: Writer,
    share: Share,
}

impl Walk for Scan {
    fn techniques(&self) -> Vec<&'static str> {
        vec![match self.share {
            Share::Tile => "tile scan",
            Share::Row => "row scan",
            Share::TallRun | Share::WideRun => "thin scan",
        }]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let cols = 32 * u64::from(self.block.lanes);
        let strips = Strips { count: call.cols.div_ceil(cols), cols, band_rows: BAND_ROWS, team: 32 };
        let threads = match self.share {
            Share::Tile => 32 * call.rows.div_ceil(BAND_ROWS) * strips.count,
            Share::Row => 32 * call.rows,
            Share::TallRun | Share::WideRun => call.rows.max(call.cols),
        };
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::WarpOfFullBlock }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        let sum_bytes = u64::from(self.sink.view.channels) * self.sink.view.ty.bytes().max(4) as u64;
        match self.share {
            Share::Tile => list.plain("u8", "sums", |call, launch| {
                let bands = call.rows.div_ceil(BAND_ROWS);
                (bands * call.cols + launch.strips().count * (call.rows + bands), sum_bytes)
            }),
            Share::Row => {}
            Share::TallRun | Share::WideRun => {
                list.plain("u8", "sums", |_, launch| (u64::from(launch.blocks) * u64::from(launch.threads), sum_bytes));
            }
        }
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        e.include(if matches!(self.share, Share::Tile | Share::Row) { &INTEGRAL } else { &THIN_SCAN });
        let (Integral { view, values, axes }, BlockShape { lanes, unroll, .. }, survey) =
            (&self.sink, self.block, &e.schedule.survey);
        let (ty, channels) = (if view.ty.is_float() { view.ty } else { carrier(view.ty) }, view.channels);
        let fetches: String = survey
            .loaded_views()
            .map(|view| format!("{} {}; ", e.fetch_type(view, lanes), e.fetch_name(view)))
            .collect();
        say!(e, "using S = Sum<{ty}, {channels}>;\nstruct Fetched {{ {fetches}}};");

        e.block_then("auto fetch = [&](u32 row, u32 col) INLINED", ";", |e| {
            say!(
                e,
                "Fetched fetched;\nrow = lesser(row, rows - 1), col = lesser(col, (cols - 1) / {lanes} * {lanes});"
            );
            survey
                .loaded_views()
                .for_each(|view| self.edges.issue(e, view, &format!("fetched.{}", e.fetch_name(view)), Place::HERE));
            say!(e, "return fetched;");
        });
        e.block_then(
            &format!("auto compute = [&](const Fetched& fetched, u32 row, u32 col, S(&pixels)[{lanes}]) INLINED"),
            ";",
            |e| {
                self.edges.name_live_lanes(e, "col");
                survey.loaded_views().for_each(|view| {
                    say!(e, "const auto {} = fetched.{}.get();", e.chunk_name(view), e.fetch_name(view))
                });
                e.each_lane(lanes, |e| {
                    for (channel, name) in e
                        .at_edge(Place::HERE, Some("row < rows && x < live".into()), |e| e.compute(values))
                        .iter()
                        .enumerate()
                    {
                        say!(e, "pixels[x].channel[{channel}] = row < rows && x < live ? {name} : 0;");
                    }
                });
            },
        );
        e.block_then(&format!("auto write = [&](u32 row, u32 col, const S(&pixels)[{lanes}]) INLINED"), ";", |e| {
            let (fill, scalars) = (self.edges.name_live_lanes(e, "col"), lanes * channels);
            let bits = to_bits(ty, &format!("pixels[i / {channels}].channel[i % {channels}]"));
            say!(e, "if (row >= rows || !live) return;\n{} out[{scalars}];", carrier(view.ty));
            say!(e, "UNROLL\nfor (int i = 0; i < {scalars}; ++i) out[i] = {bits};");
            let (chunk, to) = (
                Chunk { place: Place::HERE, index: "row * p.cols + col", lanes, fill, cell: None },
                e.address(*view, Place::HERE),
            );
            self.writer.write(e, &chunk, &to, &format!("pack<{}>(out)", view.ty.bytes()));
        });
        let (down, across) = (*axes != Axes::Across, *axes != Axes::Down);
        let function = match self.share {
            Share::Tile => format!("integrate<S, {lanes}, {unroll}, {down}, {across}>"),
            Share::Row => return say!(e, "scan_rows<S, {lanes}, {unroll}>(grid, rows, cols, fetch, compute, write);"),
            Share::TallRun => format!("scan_thin<S, {unroll}, true, {down}, {across}>"),
            Share::WideRun => format!("scan_thin<S, {unroll}, false, {across}, {down}>"),
        };
        e.waiting(|_| true, &format!("{function}(grid, rows, cols, p.sums, p.sync, fetch, compute, write);"));
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.share {
            Share::Tile => "sums of tiles, scans, tiles again",
            Share::Row => "a warp for each row",
            Share::TallRun | Share::WideRun => "sums of runs, scans, runs again",
        })
    }
}
