//! The plan of a matcher: how it measures a pair of rows, and how it finds the pairs worth keeping.

use std::fmt;

use super::survey::{words, work};
use super::tuning::*;
use super::{Chip, Layout, Policy, alignment};
use crate::ir::{Goal, KnownNorm, Matching, Pass, Sink, Type};

/// The threads of a block, each of which keeps the matches of one query.
pub(crate) const QUERIES: u32 = 128;
/// The bytes of each row that a block holds at a time.
const SLAB: u32 = 128;
/// Up to this length, the integer distances of `measure.cuh` stay below 2^30.
const MAX_PACKED_BYTES: u64 = 16384;
/// The floats that are summed in `f32` before they are added to an `f64`.
const FLOAT_BURST: u64 = 128;

/// What a kernel may assume about a call's descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowClass {
    /// It divides both addresses, both pitches and the length of a row.
    alignment: u32,
    /// A bound on the bytes of a row.
    most_bytes: u64,
    avoid_tensor_cores: bool,
}

impl RowClass {
    pub fn new(matching: &Matching, arguments: &[u64], policy: Policy) -> RowClass {
        let [query, train] = matching.views;
        let bytes = query.shape().get(arguments).1 * query.pixel_bytes() as u64;
        let found =
            [query, train].iter().fold(bytes, |bits, view| bits | view.address(arguments) | view.pitch(arguments));
        let bounds = [32, 64, 128, 4 * FLOAT_BURST, MAX_PACKED_BYTES];
        RowClass {
            alignment: [16, 4, 1]
                .into_iter()
                .find(|&class| class <= alignment(found))
                .unwrap_or(1)
                .max(query.ty.bytes() as u32),
            most_bytes: bounds.into_iter().find(|&bound| bytes <= bound).unwrap_or(u64::MAX),
            avoid_tensor_cores: policy.avoid_tensor_cores,
        }
    }
}

/// A norm that is taken a word at a time: the struct of this name in `measure.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packed {
    Bits,
    ByteSum,
    ByteSquares,
    FloatSum,
    FloatSquares,
}

/// How a block goes through its pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Engine {
    /// Products on tensor cores rule out most pairs, and the rest are measured one by one.
    Tensor { slab: u32, several_slabs: bool },
    /// Each thread measures 8 queries against `across` train rows at a time.
    Plain { across: u32, several_bursts: bool },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Matcher {
    /// `None` steps the pass's own fold.
    pub packed: Option<Packed>,
    pub engine: Engine,
    pub alignment: u32,
    pub most_bytes: u64,
    /// On a multiprocessor.
    pub blocks: u32,
    pub shared_bytes: u32,
}

/// The pixels that the pass's own fold takes from a row at a time.
pub(crate) fn piece_pixels(matching: &Matching) -> u32 {
    (4 / matching.views[0].pixel_bytes() as u32).max(1)
}

impl Matcher {
    pub fn new(pass: &Pass, layout: Layout, chip: Chip) -> Matcher {
        let (Sink::Match(matching), Some(rows)) = (&pass.sinks[0], layout.rows) else {
            unreachable!("a matcher is alone in its pass")
        };
        let is_short = rows.most_bytes <= MAX_PACKED_BYTES;
        let packed = matching.norm.and_then(|norm| match (norm, matching.views[0].ty) {
            (KnownNorm::Hamming, ty) if ty.is_int() && is_short => Some(Packed::Bits),
            (KnownNorm::L1, Type::U8) if is_short => Some(Packed::ByteSum),
            (KnownNorm::L2 | KnownNorm::L2Squared, Type::U8) if is_short => Some(Packed::ByteSquares),
            (KnownNorm::L1, Type::F32) => Some(Packed::FloatSum),
            (KnownNorm::L2 | KnownNorm::L2Squared, Type::F32) => Some(Packed::FloatSquares),
            _ => None,
        });
        let is_product = matches!(packed, Some(Packed::Bits | Packed::ByteSquares | Packed::FloatSquares));
        let keeps_few = !matches!(matching.goal, Goal::Matrix { .. });
        if is_product && keeps_few && is_short && chip.tensor_cores && !rows.avoid_tensor_cores {
            let slab = rows.most_bytes.min(SLAB.into()) as u32;
            let engine = Engine::Tensor { slab, several_slabs: rows.most_bytes > slab.into() };
            // Two stages with their biases, and a window of flags for each query.
            let shared_bytes = 2 * (8192 + 1024) + QUERIES * 128;
            return Matcher {
                packed,
                engine,
                alignment: rows.alignment,
                most_bytes: rows.most_bytes,
                blocks: TENSOR_BLOCKS * SLAB / slab.max(SLAB / 2),
                shared_bytes,
            };
        }

        let (graph, fold) = (&pass.graph, &matching.fold);
        let (several_bursts, pair_words, pair_work) = match packed {
            Some(Packed::FloatSum | Packed::FloatSquares) if rows.most_bytes > 4 * FLOAT_BURST => (true, 3, 8),
            Some(_) => (false, 1, 8),
            None => {
                let several = rows.most_bytes > 4 * FLOAT_BURST;
                let state = words(graph, &fold.burst) + if several { words(graph, &fold.left) } else { 0 };
                (several, state.max(2), piece_pixels(matching) * work(graph, &graph.cone(fold.stepped.iter().copied())))
            }
        };
        let across = 1 << (MAX_PAIR_WORDS / pair_words / 8).min(MAX_UNROLLED_NODES / pair_work / 8).clamp(1, 8).ilog2();
        // The slabs, and then in their place the distances.
        let distance_bytes = if packed.is_some() { 4 } else { 8 };
        let shared_bytes = ((QUERIES + 8 * across) * (SLAB + 16)).max(8 * across * (QUERIES + 4) * distance_bytes);
        let blocks = if packed.is_some() && !several_bursts { PLAIN_BLOCKS } else { 2 };
        Matcher {
            packed,
            engine: Engine::Plain { across, several_bursts },
            alignment: rows.alignment,
            most_bytes: rows.most_bytes,
            blocks,
            shared_bytes,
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
