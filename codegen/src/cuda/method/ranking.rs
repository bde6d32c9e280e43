//! A list in the order of a key, by `ranking.cuh`, and with `suppression.cuh` of those that no earlier one suppresses.

use std::fmt;

use super::fold::{declare_parts, return_struct};
use super::{Demand, Standalone, items};
use crate::cuda::emit::header::{MARKS, headers};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::survey::words;
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Order, Parameters, Partition, Pieces, Policy, Schedule, Survey,
};
use crate::cuda::site::Place;
use crate::cuda::walk::Walk;
use crate::ir::{Listing, MAX_RANKED, Pass, Ranking, SinkKind, Suppression};

headers! {
    RANKING = "ranking.cuh" + MARKS;
    SUPPRESSION = "suppression.cuh" + RANKING;
}

/// `DIGITS / 4` of `ranking.cuh`, and `RIVALS` of `suppression.cuh`.
const THREADS: u32 = 512;
const DIGIT_BYTES: u32 = 4 * 4 * THREADS;
/// The most pixels of a group that a lane takes, and the most primitives for them all.
const MAX_EACH: u32 = 16;
const MAX_GROUP_WORK: u32 = 320;
/// A grid has so many threads for each pixel that it may have to sort.
const SORTING_THREADS: u64 = 2;

impl Standalone for Listing {
    fn demand(&self) -> Demand {
        Demand::new(if self.suppression().is_some() { "suppress" } else { "rank" }, self.pixel_values())
    }

    fn layout(&self, _: &Pass, _: &Survey, _: &[u64], _: Policy) -> Layout {
        Layout::assuming_nothing(Order::Standalone { ragged: true, class: [0; 3] }, 1)
    }

    fn walk(&self, pass: &Pass, survey: &Survey, _: Layout, _: [u64; 3]) -> Box<dyn Walk> {
        let key = self.ranking.as_ref().expect("a list in row-major order is fused").key;
        let key_words = words(&pass.graph, &[key]);
        let each = match survey.has_long_loop || survey.gathers_in_loop {
            true => 1,
            false => 1 << (MAX_GROUP_WORK / survey.work).clamp(1, MAX_EACH / key_words).ilog2(),
        };
        let block = BlockShape { threads: THREADS, lanes: 1, unroll: each, filling: 2, shared_bytes: DIGIT_BYTES };
        let traits = self.suppression().map_or(0, |it| words(&pass.graph, &it.traits).next_multiple_of(2));
        let (rank_words, traits_bytes) = (u64::from(key_words) + 1, 4 * u64::from(traits));
        Box::new(Ranker { sink: self.clone(), block, rank_words, traits_bytes })
    }
}

#[derive(Debug)]
struct Ranker {
    sink: Listing,
    /// Its `unroll` is the pixels of a group that a lane takes.
    block: BlockShape,
    rank_words: u64,
    traits_bytes: u64,
}

impl Ranker {
    /// How many pixels are put in order.
    fn wanted(&self, call: &Call<'_>) -> u64 {
        if self.sink.suppression().is_some() {
            MAX_RANKED.min(call.rows * call.cols)
        } else {
            call.word(self.sink.limit)
        }
    }

    /// How many groups, and how many pixels, are few enough to end a select. Slack saves rounds, and costs sorting.
    fn rooms(&self, call: &Call<'_>) -> [u64; 2] {
        let wanted = self.wanted(call);
        let groups = wanted + wanted.clamp(256, 4096);
        [groups, (groups + 1024 + wanted / 8).min(call.rows * call.cols)]
    }

    fn groups(&self, call: &Call<'_>) -> u64 {
        (call.rows * call.cols).div_ceil(32 * u64::from(self.block.unroll))
    }

    fn emit_suppression(
        &self,
        e: &mut Emitter<'_>,
        Suppression { traits, pair, suppresses }: &Suppression,
        rank: &str,
    ) {
        e.include(&SUPPRESSION);
        say!(e, "struct Traits {{ {}}};\nTraits* const traits = (Traits*)p.traits;", declare_parts(e.graph, traits));
        e.block_then("auto traits_at = [&](u32 index) INLINED -> Traits", ";", |e| {
            items::locate(e, &self.sink);
            return_struct(e, traits);
        });
        e.block_then("auto suppresses = [&](const Traits& kept, const Traits& later) INLINED -> bool", ";", |e| {
            pair.iter().zip(["kept", "later"]).for_each(|(side, name)| e.bind_parts(side, name));
            say!(e, "return {};", e.compute(&[*suppresses])[0]);
        });
        say!(
            e,
            "auto take = [&](u32 index, u32 place) INLINED {{ p.order[place] = index, traits[place] = traits_at(index); }};"
        );
        e.waiting(|_| true, rank);
        say!(
            e,
            "auto keep = [&](u32 candidate, u32 place) INLINED {{ write_item(p.order[candidate], place); }};
            auto count = [&](u32 len) INLINED {{ write_counts(len, total); }};
            suppress(grid, p.sync, traits, traits + p.wanted, p.rivals, lesser<u32>(total, p.wanted), {}, suppresses, keep, count);",
            e.arguments.word(self.sink.limit)
        );
    }
}

impl Walk for Ranker {
    fn techniques(&self) -> Vec<&'static str> {
        ["radix select"].into_iter().chain(self.sink.suppression().map(|_| "suppression")).collect()
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn min_blocks(&self, _: &Schedule) -> u32 {
        self.block.filling
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let threads = (32 * self.groups(call)).max(SORTING_THREADS * self.rooms(call)[1]);
        Partition { pieces: Pieces::Spans, threads, granularity: Granularity::Block }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        let is_swept = |call: &Call<'_>| u64::from(call.rows * call.cols > self.rooms(call)[1]);
        // Each of two selects may take three rounds for each word.
        list.zeroed("u8", "counters", |call, _| {
            (1, 32 + is_swept(call) * 6 * self.rank_words * u64::from(DIGIT_BYTES))
        });
        list.plain("u8", "bests", |call, _| (is_swept(call) * self.groups(call), 4 * self.rank_words));
        list.plain("u8", "ranks", |call, _| (2 * self.rooms(call)[1], 4 * self.rank_words));
        list.word("group_room", |call, _| self.rooms(call)[0]);
        list.word("room", |call, _| self.rooms(call)[1]);
        list.word("wanted", |call, _| self.wanted(call));
        list.results(self.sink.output());
        if self.sink.suppression().is_some() {
            list.plain("u32", "order", |call, _| (self.wanted(call), 4));
            list.plain("u8", "traits", |call, _| (self.wanted(call) + call.word(self.sink.limit), self.traits_bytes));
            list.plain("u32", "rivals", |_, _| (u64::from(THREADS * THREADS / 32) + 1, 4));
        }
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        let Some(Ranking { key, suppression }) = &self.sink.ranking else { unreachable!("it ranks") };
        let ty = e.graph.ty(*key);
        e.include(&RANKING);
        e.block_then(&format!("auto key_at = [&](u32 row, u32 col, {ty}& key) INLINED -> bool"), ";", |e| {
            let names = e.compute_pixel(Place::HERE, &[self.sink.flag, *key]);
            say!(e, "return key = {}, {};", names[1], names[0]);
        });
        items::define_writers(e, &self.sink, "p.results");
        items::clear(e, &self.sink);
        say!(
            e,
            "const RankingScratch scratch{{p.sync, (RankingCounters*)p.counters, p.bests, p.ranks, (u32)p.group_room, (u32)p.room}};"
        );
        let rank = format!(
            "const u32 total = rank_pixels<{ty}, {}>(grid, rows, cols, p.wanted, scratch, staging, key_at, take);",
            self.block.unroll
        );
        if let Some(suppression) = suppression {
            return self.emit_suppression(e, suppression, &rank);
        }
        say!(e, "auto& take = write_item;");
        e.waiting(|_| true, &rank);
        say!(e, "if (grid.thread() == 0) write_counts(lesser<u64>(total, p.wanted), total);");
    }
}

impl fmt::Display for Ranker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the best of each group, a radix select, a sort")?;
        self.sink.suppression().map_or(Ok(()), |_| f.write_str(", rounds of suppression"))
    }
}
