//! Connected components, by `components.cuh`.

use std::fmt;

use super::{Demand, Standalone};
use crate::cuda::emit::header::{MARKS, headers};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Order, Parameters, Partition, Pieces, Policy, Schedule, Survey,
};
use crate::cuda::site::Place;
use crate::cuda::walk::Walk;
use crate::ir::{Components, Pass, SinkKind};

headers!(COMPONENTS = "components.cuh" + MARKS;);

/// `TILE_WORDS`: a thread for each word of a tile, which has 16 nodes and its bits in shared memory.
const THREADS: u32 = 512;
/// The words across a tile, unless the image is narrower or has few rows.
const TILE_WIDTH: u64 = 8;
/// The most pixels whose loads a thread issues together, and the most primitives for them all.
const MAX_UNROLL: u32 = 16;
const MAX_UNROLLED_WORK: u32 = 256;

impl Standalone for Components {
    fn demand(&self) -> Demand {
        Demand::new("components", self.pixel_values())
    }

    fn layout(&self, _: &Pass, _: &Survey, _: &[u64], _: Policy) -> Layout {
        Layout::assuming_nothing(Order::Standalone { ragged: true, class: [0; 3] }, 1)
    }

    fn walk(&self, _: &Pass, survey: &Survey, _: Layout, _: [u64; 3]) -> Box<dyn Walk> {
        let most = if survey.has_long_loop || survey.gathers_in_loop { 1 } else { MAX_UNROLL };
        let unroll = 1 << (MAX_UNROLLED_WORK / survey.work).clamp(1, most).ilog2();
        let block = BlockShape { threads: THREADS, lanes: 1, unroll, filling: 4, shared_bytes: 17 * 4 * THREADS };
        Box::new(UnionFind { sink: self.clone(), block })
    }
}

#[derive(Debug)]
struct UnionFind {
    sink: Components,
    block: BlockShape,
}

/// The words across a tile, a power of two.
fn tile_width(call: &Call<'_>) -> u64 {
    let for_few_rows = u64::from(THREADS) / call.rows.next_power_of_two();
    TILE_WIDTH.max(for_few_rows).min(call.cols.div_ceil(32).next_power_of_two())
}

impl Walk for UnionFind {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["union-find"]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn min_blocks(&self, _: &Schedule) -> u32 {
        2
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let (threads, width) = (u64::from(THREADS), tile_width(call));
        let tiles = call.rows.div_ceil(threads / width) * call.cols.div_ceil(32 * width);
        Partition { pieces: Pieces::Spans, threads: tiles * threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        let words = |call: &Call<'_>| call.rows * call.cols.div_ceil(32);
        let nodes = |call: &Call<'_>| call.rows * call.cols.div_ceil(2) + 1;
        list.zeroed("u32", "tickets", |_, _| (1, 4));
        list.plain("u32", "bits", |call, _| (words(call), 4));
        list.plain("u32", "parents", |call, _| (nodes(call), 4));
        list.plain("u32", "numbers", |call, _| (if self.sink.seed.is_some() { 0 } else { nodes(call) }, 4));
        list.plain("u32", "roots", |call, _| (words(call) + 3, 4));
        list.plain("u64", "of_blocks", |_, launch| (launch.blocks.into(), 8));
        list.word("log_width", |call, _| tile_width(call).ilog2().into());
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        let Components { view, seed, has_diagonals, .. } = self.sink;
        e.include(&COMPONENTS);
        e.block_then("auto flags_at = [&](u32 row, u32 col, bool& is_seed) INLINED -> bool", ";", |e| {
            let names = e.compute_pixel(Place::HERE, &self.sink.pixel_values());
            say!(e, "return is_seed = {}, {};", names.get(1).map_or("false", String::as_str), names[0]);
        });
        say!(
            e,
            "const ComponentScratch scratch{{p.sync, p.tickets, p.bits, p.parents, p.numbers, p.roots, p.of_blocks, (u32)p.log_width}};"
        );
        let (image, is_seeded, unroll) = (e.arguments.image(view), seed.is_some(), self.block.unroll);
        let function = format!("find_components<{has_diagonals}, {is_seeded}, {unroll}>");
        e.waiting(|_| true, &format!("{function}(grid, rows, cols, scratch, {image}, staging, flags_at);"));
    }
}

impl fmt::Display for UnionFind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("union-find on runs, in tiles and then between them")
    }
}
