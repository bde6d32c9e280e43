//! Matchers. A block takes a query for each thread, and a run of the train rows. Its kernel is a measure
//! (`measure.cuh`), an engine that goes through the pairs (`match_*.cuh`), and what it keeps of them (`keep.cuh`).

use std::fmt;

use super::fold::{define_states, return_struct};
use super::{Demand, Standalone};
use crate::cuda::emit::header::{MATRIX, headers};
use crate::cuda::emit::spelling::{from_bits, storage, to_bits};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::survey::{words, work};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{
    BlockShape, Call, Granularity, Layout, Order, Parameters, Partition, Pieces, Policy, Schedule, Strips, Survey,
    alignment,
};
use crate::cuda::site::Place;
use crate::cuda::walk::Walk;
use crate::ir::{BURST, Goal, KnownNorm, Matching, Pass, SinkKind, Type};

headers! {
    MEASURE = "measure.cuh";
    KEEP = "keep.cuh" + MEASURE;
    MATCH_PLAIN = "match_plain.cuh" + MEASURE;
    MATCH_TENSOR = "match_tensor.cuh" + MEASURE + MATRIX;
}

/// The threads of a block, each of which keeps the matches of one query.
const QUERIES: u32 = 128;
/// The bytes of each row that a block holds at a time.
const SLAB: u32 = 128;
/// Up to this length, the integer distances of `measure.cuh` stay below 2^30.
const MAX_PACKED_BYTES: u64 = 16384;
/// The floats that are summed in `f32` before they are added to an `f64`.
const FLOAT_BURST: u64 = 128;

/// A norm that is taken a word at a time: the struct of this name in `measure.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Packed {
    Bits,
    /// The same, for tensor cores that take bytes but not bits.
    BitPlanes,
    ByteSum,
    ByteSquares,
    FloatSum,
    FloatSquares,
}

/// How a block goes through its pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Engine {
    /// Products on tensor cores rule out most pairs, and the rest are measured one by one.
    Tensor { slab: u32, several_slabs: bool },
    /// Each thread measures 8 queries against `across` train rows at a time.
    Plain { across: u32, several_bursts: bool },
}

#[derive(Debug)]
struct Matcher {
    sink: Matching,
    /// `None` steps the pass's own fold.
    packed: Option<Packed>,
    engine: Engine,
    /// It divides both addresses, both pitches and the length of a row.
    alignment: u64,
    /// A bound on the bytes of a row.
    most_bytes: u64,
    block: BlockShape,
}

/// The pixels that the pass's own fold takes from a row at a time.
fn piece_pixels(matching: &Matching) -> u32 {
    (4 / matching.views[0].pixel_bytes() as u32).max(1)
}

impl Standalone for Matching {
    fn demand(&self) -> Demand {
        Demand::new("match", vec![self.allowed])
    }

    /// Its class is the alignment of rows, a bound on their bytes, and whether tensor cores are allowed.
    fn layout(&self, _: &Pass, _: &Survey, arguments: &[u64], policy: Policy) -> Layout {
        let query = self.views[0];
        let bytes = query.shape().get(arguments).1 * query.pixel_bytes() as u64;
        let found = alignment(
            self.views.iter().fold(bytes, |bits, view| bits | view.address(arguments) | view.pitch(arguments)),
        );
        let class = [
            [16, 4].into_iter().find(|&class| class <= found.into()).unwrap_or(1).max(query.ty.bytes() as u64),
            [32, 64, 128, 4 * FLOAT_BURST, MAX_PACKED_BYTES]
                .into_iter()
                .find(|&bound| bytes <= bound)
                .unwrap_or(u64::MAX),
            (!policy.avoid_tensor_cores).into(),
        ];
        Layout::assuming_nothing(Order::Standalone { ragged: false, class }, 1)
    }

    /// The items of a batch seldom differ in the length of their descriptors.
    fn batch_layouts(&self, pass: &Pass, survey: &Survey, example: &[u64], policy: Policy) -> Vec<Layout> {
        let general = Order::Standalone { ragged: false, class: [self.views[0].ty.bytes() as u64, u64::MAX, 0] };
        vec![self.layout(pass, survey, example, policy), Layout::assuming_nothing(general, 1)]
    }

    fn walk(
        &self,
        pass: &Pass,
        survey: &Survey,
        _: Layout,
        [alignment, most_bytes, may_multiply]: [u64; 3],
    ) -> Box<dyn Walk> {
        let is_short = most_bytes <= MAX_PACKED_BYTES;
        let bits = if survey.chip.has_bit_matrices() { Packed::Bits } else { Packed::BitPlanes };
        let packed = self.norm.and_then(|norm| match (norm, self.views[0].ty) {
            (KnownNorm::Hamming, ty) if ty.is_int() && is_short => Some(bits),
            (KnownNorm::L1, Type::U8) if is_short => Some(Packed::ByteSum),
            (KnownNorm::L2 | KnownNorm::L2Squared, Type::U8) if is_short => Some(Packed::ByteSquares),
            (KnownNorm::L1, Type::F32) => Some(Packed::FloatSum),
            (KnownNorm::L2 | KnownNorm::L2Squared, Type::F32) => Some(Packed::FloatSquares),
            _ => None,
        });
        let is_product =
            matches!(packed, Some(Packed::Bits | Packed::BitPlanes | Packed::ByteSquares | Packed::FloatSquares));
        let keeps_few = !matches!(self.goal, Goal::Matrix { .. });
        let (engine, filling, shared_bytes) =
            if is_product && keeps_few && is_short && survey.chip.has_tensor_cores() && may_multiply == 1 {
                let slab = most_bytes.min(SLAB.into()) as u32;
                // Two stages with their biases, and a window of flags for each query.
                let shared_bytes = 2 * (8192 + 1024) + QUERIES * 128;
                (
                    Engine::Tensor { slab, several_slabs: most_bytes > slab.into() },
                    TENSOR_BLOCKS * SLAB / slab.max(SLAB / 2),
                    shared_bytes,
                )
            } else {
                plain_engine(pass, self, packed, most_bytes > 4 * FLOAT_BURST)
            };
        let block = BlockShape { threads: QUERIES, lanes: 1, unroll: 1, filling, shared_bytes };
        Box::new(Matcher { sink: self.clone(), packed, engine, alignment, most_bytes, block })
    }
}

/// The engine without tensor cores, its blocks on a multiprocessor, and their shared memory.
fn plain_engine(pass: &Pass, matching: &Matching, packed: Option<Packed>, is_long: bool) -> (Engine, u32, u32) {
    let (graph, fold) = (&pass.graph, &matching.fold);
    let (several_bursts, pair_words, pair_work) = match packed {
        Some(Packed::FloatSum | Packed::FloatSquares) if is_long => (true, 3, 8),
        Some(_) => (false, 1, 8),
        None => {
            let state = words(graph, &fold.burst) + if is_long { words(graph, &fold.left) } else { 0 };
            (is_long, state.max(2), piece_pixels(matching) * work(graph, &graph.cone(fold.stepped.iter().copied())))
        }
    };
    let across = 1 << (MAX_PAIR_WORDS / pair_words / 8).min(MAX_UNROLLED_NODES / pair_work / 8).clamp(1, 8).ilog2();
    // The slabs, and then in their place the distances.
    let distance_bytes = if packed.is_some() { 4 } else { 8 };
    let shared_bytes = ((QUERIES + 8 * across) * (SLAB + 16)).max(8 * across * (QUERIES + 4) * distance_bytes);
    (
        Engine::Plain { across, several_bursts },
        if packed.is_some() && !several_bursts { PLAIN_BLOCKS } else { 2 },
        shared_bytes,
    )
}

impl Matcher {
    /// Whether it steps the pass's own fold: always, or for the sums that `f32` cannot hold.
    fn needs_fold(&self) -> bool {
        matches!(self.packed, None | Some(Packed::FloatSum | Packed::FloatSquares))
    }

    /// The matches that it keeps for each query while it searches.
    fn kept(&self, call: &Call<'_>) -> u64 {
        if let Goal::Nearest { k, .. } = self.sink.goal { call.word(k) } else { 0 }
    }

    /// One step of the pass's own fold, over a piece of each side.
    fn define_step(&self, e: &mut Emitter<'_>) {
        let (Matching { fold, views: [view, _], pixels, .. }, lanes) = (&self.sink, piece_pixels(&self.sink));
        e.block("static HELPER Burst step(Burst burst, const Chunk<BYTES>& query, const Chunk<BYTES>& train, u64 bytes_left)", |e| {
            e.each_lane(lanes, |e| {
                say!(e, "if (x > 0 && x * {} >= bytes_left) break;", view.pixel_bytes());
                e.block_then("burst = [&]() INLINED -> Burst", "();", |e| {
                    e.bind_parts(&fold.burst, "burst");
                    for (side, values) in ["query", "train"].iter().zip(pixels) {
                        for (channel, &value) in values.iter().enumerate() {
                            let bits = format!("element<{}>({side}, {} * x + {channel})", storage(view.ty), view.channels);
                            e.bind(value, from_bits(view.ty, &bits));
                        }
                    }
                    return_struct(e, &fold.stepped);
                });
            });
            say!(e, "return burst;");
        });
    }

    /// Names the measure `M`, the two sides, and the functions `distance` and `allowed`.
    fn name_pairs(&self, e: &mut Emitter<'_>) {
        let ([query, train], align, most) =
            (self.sink.views.map(|view| e.arguments.image(view)), self.alignment, self.most_bytes);
        let length = if most == u64::MAX { "u64" } else { "u32" };
        match self.packed {
            Some(packed) => say!(e, "using M = {packed:?}<{}>;", self.sink.norm == Some(KnownNorm::L2)),
            None => say!(e, "using M = Metric;"),
        }
        say!(e, "const {length} bytes = {query}.cols * {};", self.sink.views[0].pixel_bytes());
        say!(e, "const Descriptors<{align}, {most}ull, {length}> queries({query}, bytes), trains({train}, bytes);");
        e.block_then("auto distance = [&](M::Raw raw, u32 row, u32 col) INLINED", ";", |e| {
            if self.packed.is_some() && self.needs_fold() {
                say!(e, "if (!M::is_accurate(raw)) return measure_rare_pair<Metric>(queries, queries.row(row), trains.row(col));");
            }
            say!(e, "return M::distance(raw);");
        });
        e.block_then("auto allowed = [&](u32 row, u32 col) INLINED", ";", |e| {
            say!(e, "constexpr int x = 0;");
            e.load_pixel(Place::HERE);
            say!(e, "return (bool){};", e.at(Place::HERE, |e| e.compute(&[self.sink.allowed]))[0]);
        });
    }

    /// Goes through the pairs of one `share`. `flag` is a word of shared memory.
    fn take_share(&self, e: &mut Emitter<'_>, flag: &str) {
        let (header, engine) = match self.engine {
            Engine::Tensor { slab, several_slabs } => {
                (&MATCH_TENSOR, format!("on_tensor_cores<M, {slab}, {several_slabs}>"))
            }
            Engine::Plain { across, several_bursts } => {
                (&MATCH_PLAIN, format!("in_registers<M, {across}, {several_bursts}>"))
            }
        };
        e.include(header);
        let search = format!("search_{engine}(queries, trains, share, keep, allowed, distance);");
        match self.sink.goal {
            Goal::Nearest { k, .. } => say!(
                e,
                "const Heaps heaps{{(Entry*)p.heaps, rows, (u32){}}};
                Nearest keep = Nearest::start(heaps, own, run);
                {search}
                if (is_last_block((GridSync*)p.counters + band, p.strips, {flag})) {{
                    merge_runs(heaps, share.first_query, p.strips, p.results);
                }}",
                e.arguments.word(k)
            ),
            Goal::Within { radius, limit, .. } => {
                let (radius, limit) = (from_bits(Type::F64, &e.arguments.word(radius)), e.arguments.word(limit));
                say!(e, "Within keep{{{radius}, own, (u64*)p.counters, p.results + 1, {limit}}};\n{search}");
            }
            Goal::Matrix { view, distance, stored } => {
                e.block_then(
                    &format!("list_{engine}(queries, trains, share, [&](M::Raw raw, u32 row, u32 col) INLINED"),
                    ");",
                    |e| {
                        say!(e, "if (!allowed(row, col)) return;\nconst f64 exact = distance(raw, row, col);");
                        e.bind(distance, "exact".into());
                        let bits = to_bits(view.ty, &e.compute(&[stored])[0]);
                        say!(e, "*({}*){} = {bits};", view.ty.unsigned(), e.address(view, Place::HERE));
                    },
                );
            }
        }
    }
}

impl Walk for Matcher {
    fn techniques(&self) -> Vec<&'static str> {
        vec![
            "matcher",
            if matches!(self.engine, Engine::Tensor { .. }) { "tensor cores" } else { "pairs in registers" },
        ]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn min_blocks(&self, _: &Schedule) -> u32 {
        self.block.filling
    }

    fn prefetches(&self) -> bool {
        false
    }

    /// The train rows are cut into runs only as far as that fills the GPU: each run starts its search anew.
    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition {
        let (queries, bands) = (u64::from(QUERIES), call.rows.div_ceil(QUERIES.into()));
        let runs = (threads / queries / bands).min(call.cols / MIN_TRAIN_RUN.max(8 * self.kept(call))).max(1);
        let cols = call.cols.div_ceil(runs).next_multiple_of(64);
        let strips = Strips { count: call.cols.div_ceil(cols), cols, band_rows: queries, team: queries };
        Partition {
            pieces: Pieces::Strips(strips),
            threads: bands * strips.count * queries,
            granularity: Granularity::Block,
        }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        Strips::parameters(list);
        list.zeroed("u8", "counters", |call, launch| {
            (if launch.strips().count > 1 { call.rows.div_ceil(QUERIES.into()) } else { 1 }, 8)
        });
        list.plain("u8", "heaps", |call, launch| (call.rows * launch.strips().count, 16 * self.kept(call)));
        list.results(self.sink.output());
    }

    /// The pass's own fold, as a measure.
    fn define(&self, e: &mut Emitter<'_>) {
        e.include(&KEEP);
        if !self.needs_fold() {
            return;
        }
        let (fold, pixels) = (&self.sink.fold, piece_pixels(&self.sink));
        e.block_then("struct Metric", ";\n", |e| {
            let bytes = pixels * self.sink.views[0].pixel_bytes() as u32;
            say!(e, "static constexpr u32 BYTES = {bytes}, RUN = {};\nusing Raw = f64;", BURST / pixels);
            define_states(e, fold);
            self.define_step(e);
            say!(e, "static HELPER State close(const State& state, const Burst& burst) {{ return combine(state, promote(burst, 0, 1)); }}");
            e.block("static HELPER Raw raw(const State& state)", |e| {
                e.bind_parts(&fold.left, "state");
                say!(e, "return {};", e.compute(&fold.finished)[0]);
            });
            say!(e, "static HELPER Raw cut(f64 bound) {{ return bound; }}\nstatic HELPER f64 distance(Raw raw) {{ return raw; }}");
        });
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        self.name_pairs(e);
        let flag = format!("(u32*)(shared_memory() + {})", e.schedule.staging);
        // An item is long, so it divides anew: a `Cursor` would hold registers that the search needs.
        e.block("for (u32 item = grid.block; (u64)(item / (u32)p.strips) * QUERIES < rows; item += grid.blocks)", |e| {
            say!(
                e,
                "const u32 band = item / (u32)p.strips, run = item % (u32)p.strips;
                const Share share{{band * QUERIES, run * (u32)p.strip_cols, (u32)lesser((run + 1) * p.strip_cols, p.cols)}};
                const u32 own = share.first_query + threadIdx.x;"
            );
            self.take_share(e, &flag);
        });
        if let Goal::Within { .. } = self.sink.goal {
            e.block(&format!("if (is_last_block(p.sync, grid.blocks, {flag}) && threadIdx.x == 0)"), |e| {
                say!(e, "p.results[0] = atomicExch((u64*)p.counters, 0ull);");
            });
        }
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.engine {
            Engine::Tensor { .. } => f.write_str("a screen on tensor cores, then exact distances"),
            Engine::Plain { across, .. } => write!(f, "8x{across} pairs in each thread's registers"),
        }
    }
}
