//! Histograms.

use std::ops::Range;
use std::sync::Arc;

use gridfuse_codegen::ir::{self, BinaryOp::*, Conversion, Graph, Slot, Table, Type, Value};
use gridfuse_codegen::tape::{self, OpCall};

use super::even_bins;
use crate::expr::Tape;
use crate::expr::reduce::folded::reduction;
use crate::expr::reduce::record::{Bound, Recorded, Reduction, Request};
use crate::expr::reduce::{Additive, LazyReducer, Reduce, Reducer, Sealed, Writable};
use crate::expr::tape::Item;
use crate::fallible::try_copy;
use crate::{Error, PtrTraits, Result, Scalar};

const MAX_BINS: usize = 1 << 24;

/// The bins of a [`histogram`]. Each is half-open, the last one too.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins(Spacing);

#[derive(Clone, Debug, PartialEq)]
enum Spacing {
    Each(usize),
    Even(usize, Range<f64>),
    Edges(Arc<[f64]>),
}

impl Bins {
    /// One bin for each of the integers `0..count`. A float falls in the bin of its floor.
    pub fn each(count: usize) -> Bins {
        Bins(Spacing::Each(count))
    }

    /// `count` equal bins over `lo..hi`. A value `v` falls in `floor((v - lo) * count / (hi - lo))`, in `f64`.
    pub fn even(count: usize, range: Range<f64>) -> Bins {
        Bins(Spacing::Even(count, range))
    }

    /// A bin between each two neighbours of `edges`, which must rise.
    pub fn edges(edges: &[f64]) -> Bins {
        Bins(Spacing::Edges(edges.into()))
    }

    /// How many there are, if they make sense.
    fn count(&self) -> Result<usize> {
        let invalid = |reason: String| Err(Error::invalid("histogram", "bins", reason));
        let count = match &self.0 {
            Spacing::Each(count) | Spacing::Even(count, _) => *count,
            Spacing::Edges(edges) => edges.len().saturating_sub(1),
        };
        Error::check_limit("histogram", "bins", count, MAX_BINS)?;
        match &self.0 {
            Spacing::Edges(edges) if count == 0 => invalid(format!("the edges {edges:?} make no bin")),
            _ if count == 0 => invalid("a count of 0".into()),
            Spacing::Even(_, range) if range.is_empty() || !(range.end - range.start).is_finite() => {
                invalid(format!("the range {range:?} must rise, by a finite amount"))
            }
            Spacing::Edges(edges) => match edges.windows(2).position(|pair| (pair[0]..pair[1]).is_empty()) {
                Some(at) => invalid(format!(
                    "edges must rise, but edge {at} is {} and the next is {}",
                    edges[at],
                    edges[at + 1]
                )),
                None => Ok(count),
            },
            _ => Ok(count),
        }
    }
}

/// How many pixels fall in each bin. NaN, and values that have no bin, are dropped.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 5), &[-1.0f32, 0.0, 1.0, 3.5, 4.0])?;
/// assert_eq!(dev.run(histogram(&src, Bins::even(4, 0.0..4.0)))?, [1, 1, 0, 1]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn histogram<P: PtrTraits<Value: Scalar>>(src: P, bins: Bins) -> Reduce<Histogram<P>> {
    Reduce::new(Histogram { src, bins })
}

/// The reducer of [`histogram`].
#[derive(Clone)]
pub struct Histogram<P> {
    src: P,
    bins: Bins,
}

impl<P> Sealed for Histogram<P> {}
impl<P: PtrTraits<Value: Scalar>> Writable for Histogram<P> {}
impl<P: PtrTraits<Value: Scalar>> Additive for Histogram<P> {}

impl<P: PtrTraits<Value: Scalar>> Reducer for Histogram<P> {
    type Output = Vec<u64>;

    fn record(&self, tape: &mut Tape, request: Request<'_>, mask: Option<Item>) -> Result<Recorded> {
        let src = self.src.shrink(tape).item;
        record(tape, request, src, P::Value::TYPE, &self.bins, mask)
    }

    fn read(words: &[u64], _: usize) -> Result<Vec<u64>> {
        try_copy(words)
    }
}

impl<P: PtrTraits<Value: Scalar>> LazyReducer for Histogram<P> {
    type Value = u64;

    fn into_lazy(self) -> impl Reducer + Copy + Send + Sync {
        let bins = match self.bins.0 {
            Spacing::Each(count) => Some((count, None)),
            Spacing::Even(count, range) => Some((count, Some([range.start, range.end]))),
            Spacing::Edges(_) => None,
        };
        LazyHistogram { src: self.src, bins }
    }
}

/// An expression is `Copy`, so it has no room for a list of edges.
#[derive(Clone, Copy)]
struct LazyHistogram<P> {
    src: P,
    /// Their count, and their range if they are even.
    bins: Option<(usize, Option<[f64; 2]>)>,
}

impl<P> Sealed for LazyHistogram<P> {}

impl<P: PtrTraits<Value: Scalar>> Reducer for LazyHistogram<P> {
    type Output = Vec<u64>;

    fn record(&self, tape: &mut Tape, request: Request<'_>, mask: Option<Item>) -> Result<Recorded> {
        let bins = match self.bins {
            Some((count, None)) => Bins::each(count),
            Some((count, Some([low, high]))) => Bins::even(count, low..high),
            None => {
                let reason = "an expression cannot own `Bins::edges`: use `each` or `even`, or else `write_to`";
                return Err(Error::invalid("lazy", "bins", reason.to_owned()));
            }
        };
        Histogram { src: self.src, bins }.record(tape, request, mask)
    }

    fn read(words: &[u64], cols: usize) -> Result<Vec<u64>> {
        Histogram::<P>::read(words, cols)
    }
}

/// Records a histogram of pixels of type `ty`.
pub(crate) fn record(
    tape: &mut Tape,
    request: Request<'_>,
    src: Item,
    ty: Type,
    bins: &Bins,
    mask: Option<Item>,
) -> Result<Recorded> {
    static EACH: Reduction = reduction!("histogram", |graph, call| lower(graph, call, each_bin));
    static EVEN: Reduction = reduction!("histogram", |graph, call| lower(graph, call, even_bins::exact_bin));
    static ESTIMATED: Reduction = reduction!("histogram", |graph, call| lower(graph, call, even_bins::estimated_bin));
    static EDGES: Reduction = reduction!("histogram", |graph, call| lower(graph, call, edge_bin));

    let count = bins.count()?;
    let can_estimate = even_bins::can_estimate(ty, count);
    // The parameters follow the count.
    let slot = match &bins.0 {
        Spacing::Each(_) => request.words(tape, [count as u64, 0, 0, 0]),
        Spacing::Even(_, range) if can_estimate => even_bins::record_estimated(tape, request, count, range),
        Spacing::Even(_, range) => even_bins::record_exact(tape, request, count, range),
        Spacing::Edges(_) => tape.push_words([count as u64]),
    };
    let (reduction, table_len) = match &bins.0 {
        Spacing::Each(_) => (&EACH, 0),
        Spacing::Even(..) => (if can_estimate { &ESTIMATED } else { &EVEN }, 0),
        Spacing::Edges(edges) if ty.float() == Type::F32 => {
            let words = edges.iter().map(|&edge| least_f32_from(edge).to_bits().into());
            (&EDGES, tape.table(count + 1, words, f32::NAN.to_bits().into())?.len)
        }
        Spacing::Edges(edges) => {
            (&EDGES, tape.table(count + 1, edges.iter().map(|edge| edge.to_bits()), f64::NAN.to_bits())?.len)
        }
    };
    let capacity = if ty.bytes() == 1 { 256 } else { count.next_power_of_two().max(256) as u32 };
    let words = &[slot, capacity, table_len];
    request.record(tape, Bound { reduction, operands: &[src], words, mask, bins: Some(count) })
}

/// An `f32` compares with it just as with `edge`.
pub(super) fn least_f32_from(edge: f64) -> f32 {
    let nearest = edge as f32;
    if f64::from(nearest) < edge { nearest.next_up() } else { nearest }
}

/// Gives a value's `U32` bin and whether it has one, from the slot of the count and the length of the table.
type BinOf = fn(&mut Graph, Value, Slot, u32) -> (Value, Value);

fn lower(graph: &mut Graph, call: OpCall<'_>, bin_of: BinOf) -> tape::Reducer {
    let (value, &[bins, capacity, table_len]) = (call.operands[0][0], call.words) else { unreachable!("three words") };
    let (ty, key_var, count_var) = (graph.ty(value), graph.var(Type::U32), graph.var(Type::U64));
    let ((key, counted), (bin, kept)) = if ty.bytes() == 1 {
        // Count the 256 values themselves, and find the bin of each once, not at every pixel.
        let byte = graph.convert(Conversion::As, value, Type::U8);
        let keyed = graph.convert(Conversion::As, key_var, Type::int(1, ty.is_signed()));
        ((graph.cast(byte, Type::U32), graph.truth(true)), bin_of(graph, keyed, bins, table_len))
    } else {
        let count = graph.param(bins, Type::U32);
        (bin_of(graph, value, bins, table_len), (key_var, graph.binary(Lt, key_var, count)))
    };
    let keys = (graph.range(key).max + 1).min(capacity.into()) as u32;
    tape::Reducer::Histogram(ir::Histogram {
        key,
        counted,
        keys,
        key_var,
        bin,
        kept,
        bins,
        count_var,
        finished: count_var,
    })
}

fn each_bin(graph: &mut Graph, value: Value, slot: Slot, _: u32) -> (Value, Value) {
    let ty = graph.ty(value);
    let value =
        graph.cast(value, if ty.is_float() { ty.float() } else { Type::int(ty.bytes().max(4), ty.is_signed()) });
    let (zero, count) = (graph.int(graph.ty(value), 0), graph.param(slot, Type::U32));
    let count = graph.cast(count, graph.ty(value));
    (graph.convert(Conversion::As, value, Type::U32), is_within(graph, value, zero, count))
}

/// A binary search. The table is padded with NaN, which is below nothing.
fn edge_bin(graph: &mut Graph, value: Value, slot: Slot, len: u32) -> (Value, Value) {
    let ty = graph.ty(value).float();
    let (value, table) = (graph.cast(value, ty), Table { slot: slot + 1, len });
    let (first, count) = (graph.int(Type::U32, 0), graph.param(slot, Type::U32));
    let bin = (0..len.ilog2()).rev().fold(first, |bin, bit| {
        let further = graph.binary_int(Add, bin, 1 << bit);
        let edge = graph.lookup(table, further, ty);
        let reached = graph.binary(Le, edge, value);
        graph.select(reached, further, bin)
    });
    let [low, high] = [first, count].map(|index| graph.lookup(table, index, ty));
    (bin, is_within(graph, value, low, high))
}

pub(super) fn is_within(graph: &mut Graph, value: Value, low: Value, high: Value) -> Value {
    let (above, below) = (graph.binary(Le, low, value), graph.binary(Lt, value, high));
    graph.binary(And, above, below)
}
