//! A template's products with every window, by `correlation.cuh`.

use std::fmt;

use super::{Demand, Standalone};
use crate::cuda::emit::header::{MATRIX, headers};
use crate::cuda::emit::{Emitter, commas, say};
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Order, Parameters, Partition, Pieces, Policy, Schedule, Strips, Survey,
};
use crate::cuda::walk::Walk;
use crate::ir::{Correlation, Pass, SinkKind};

headers!(CORRELATION = "correlation.cuh" + MATRIX;);

/// The constants of `Correlator`.
const THREADS: u32 = 256;
const TILE: [u64; 2] = [64, 128];
const SHARED_BYTES: u32 = 95 * 208 + 32 * 128;

impl Standalone for Correlation {
    fn demand(&self) -> Demand {
        Demand { has_state: false, ..Demand::new("correlate", self.pixel_values()) }
    }

    fn layout(&self, _: &Pass, _: &Survey, _: &[u64], _: Policy) -> Layout {
        Layout::assuming_nothing(Order::Standalone { ragged: true, class: [0; 3] }, 1)
    }

    fn walk(&self, _: &Pass, survey: &Survey, _: Layout, _: [u64; 3]) -> Box<dyn Walk> {
        Box::new(Correlator { sink: self.clone(), has_tensor_cores: survey.chip.has_tensor_cores() })
    }
}

#[derive(Debug)]
struct Correlator {
    sink: Correlation,
    has_tensor_cores: bool,
}

impl Walk for Correlator {
    fn techniques(&self) -> Vec<&'static str> {
        vec![if self.has_tensor_cores { "correlation on tensor cores" } else { "plain correlation" }]
    }

    fn block(&self) -> BlockShape {
        BlockShape { threads: THREADS, lanes: 1, unroll: 1, filling: 3, shared_bytes: SHARED_BYTES }
    }

    fn min_blocks(&self, _: &Schedule) -> u32 {
        3
    }

    fn prefetches(&self) -> bool {
        false
    }

    /// Each channel has strips of its own.
    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let count = call.cols.div_ceil(TILE[1]) * u64::from(self.sink.view.channels);
        let strips = Strips { count, cols: TILE[1], band_rows: TILE[0], team: THREADS.into() };
        let threads = call.rows.div_ceil(TILE[0]) * count * u64::from(THREADS);
        Partition { pieces: Pieces::Strips(strips), threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        list.word("strips", |_, launch| launch.strips().count);
        Strips::tile_parameters(list);
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        let (Correlation { view, window, .. }, planes) = (self.sink.clone(), self.sink.planes(e.graph));
        e.include(&CORRELATION);
        e.each_tile(&TILE[0].to_string(), |e| {
            say!(e, "const u32 channel = tile.at % {};\nBytePlane source, pattern;", view.channels);
            for (channel, pair) in planes.iter().enumerate() {
                let [source, pattern] = pair.map(|(view, channel)| {
                    let image = e.arguments.image(view);
                    format!("{{{image}.data + {channel}, {image}.pitch, {}}}", view.channels)
                });
                say!(e, "if (channel == {channel}) source = {source}, pattern = {pattern};");
            }
            let size = commas([0, 1].map(|axis| format!("(u32){}", e.arguments.word(window.0 + axis))));
            let (out, channels) = (e.arguments.image(view), view.channels);
            say!(
                e,
                "Correlator<{}>{{source, pattern, rows, cols, {size}}}.tile(tile.row * {}, tile.at / {channels} * {}, {out}, channel, {channels});",
                self.has_tensor_cores,
                TILE[0],
                TILE[1]
            );
        });
    }
}

impl fmt::Display for Correlator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tiles of windows, times each row of the template as a banded matrix")
    }
}
