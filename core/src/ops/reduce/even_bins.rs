//! The bin of a value among [`Bins::even`](super::histogram::Bins::even).
//!
//! A formula in `f64` defines it, and most GPUs are slow at `f64`. So for pixels that an `f32` holds, an estimate finds
//! the nearest edge, and a sum of exact products tells on which side of it the pixel lies. Only a pixel so near the
//! edge that the formula's own rounding might decide takes the formula.

use std::ops::Range;

use gridfuse_codegen::ir::{BinaryOp::*, Conversion, Graph, Slot, Type, Value};

use super::histogram::{is_within, least_f32_from};
use crate::expr::Tape;
use crate::expr::reduce::record::Request;

/// With more, an `f32` estimate could miss by a whole bin.
const MAX_ESTIMATED_BINS: usize = 1 << 20;
/// The same holds for bounds that are more bins than this from zero.
const MAX_BINS_FROM_ZERO: f64 = (1 << 22) as f64;
/// For bounds of such a size, no product below leaves the range of `f32`.
const MAGNITUDES: Range<f64> = 1e-18..1e18;
/// A sum with it is a whole number, which its low bits spell.
const SHIFTER: f32 = (1 << 23) as f32;

/// Whether [`estimated_bin`] serves. Bytes find their bins once for each level, and not at each pixel.
pub(super) fn can_estimate(ty: Type, count: usize) -> bool {
    ty.float() == Type::F32 && ty.bytes() > 1 && count <= MAX_ESTIMATED_BINS
}

/// Edge `k`, times `factor`, is `start + k * step`. Each of those is a head and a tail, and the heads are so short that
/// their part of the sum is exact.
#[derive(Default)]
struct Edges {
    /// A value lies about `(value - origin) * scale` bins from the first edge.
    origin: f32,
    scale: f32,
    factor: f32,
    start: [f32; 2],
    step: [f32; 2],
    /// A value whose product falls short of an edge's by less than this may lie on either side of it.
    doubt: f32,
}

impl Edges {
    fn new(count: f64, &Range { start: low, end: high }: &Range<f64>) -> Edges {
        let (width, magnitude) = (high - low, low.abs().max(high.abs()));
        if !MAGNITUDES.contains(&magnitude) || magnitude * count > MAX_BINS_FROM_ZERO * width {
            // Every value is in doubt.
            return Edges { start: [0.0, 1.0], doubt: f32::INFINITY, ..Edges::default() };
        }
        let scaled = |factor: f64, step: f64| {
            // Heads are multiples of this power of two, and no edge is more than 2^23 of it from zero.
            let unit = f64::from_bits((magnitude * factor).to_bits() >> 52 << 52) / f64::from(1 << 22);
            let head = |value: f64| (value / unit).round() * unit;
            // Then the formula rounds no value that is on an edge to below it, so such values are not in doubt.
            let is_exact =
                [low, high, step].iter().all(|&value| head(value) == value) && step * count == width * factor;
            // The tails sum to at most `(count + 1) * unit / 2`, and are rounded four times. The formula errs by less
            // than `unit / 2^26`. Raising the edges by the margin leaves all the doubt below them.
            let margin = if is_exact { 0.0 } else { (count + 1.0) * unit / f64::from(1 << 22) };
            let split = |value: f64, raise: f64| [head(value) as f32, (value - head(value) + raise) as f32];
            let edges = Edges {
                origin: low as f32,
                scale: (count / width) as f32,
                factor: factor as f32,
                start: split(low * factor, margin),
                step: split(step, 0.0),
                doubt: (2.0 * margin).max(unit / f64::from(1 << 24)) as f32,
            };
            (edges, is_exact)
        };
        match scaled(1.0, width / count) {
            (edges, true) => edges,
            _ => scaled(count, width).0,
        }
    }
}

/// Records what [`exact_bin`] reads.
pub(super) fn record_exact(tape: &mut Tape, request: Request<'_>, count: usize, range: &Range<f64>) -> Slot {
    request.words(tape, [count as u64, range.start.to_bits(), range.end.to_bits(), 0])
}

/// Records what [`estimated_bin`] reads.
pub(super) fn record_estimated(tape: &mut Tape, request: Request<'_>, count: usize, range: &Range<f64>) -> Slot {
    let next = tape.arguments.len();
    // Lazy histograms with equal words share them. The last word keeps these apart from any that nothing follows.
    let slot = request.words(tape, [count as u64, range.start.to_bits(), range.end.to_bits(), u64::MAX]);
    if slot as usize == next {
        let Edges { origin, scale, factor, start, step, doubt } = Edges::new(count as f64, range);
        let [low, high] = [range.start, range.end].map(least_f32_from);
        let floats = [low, high, origin, scale, factor, -start[0], start[1], -step[0], step[1], -doubt];
        tape.push_words(floats.map(|float| u64::from(float.to_bits())));
        let of_zero = (-range.start * count as f64 / (range.end - range.start)) as u64;
        tape.push_words([of_zero.min(count as u64 - 1)]);
    }
    slot
}

/// A value's bin by the formula, and whether it has one.
pub(super) fn exact_bin(graph: &mut Graph, value: Value, slot: Slot, _: u32) -> (Value, Value) {
    let (value, count) = (graph.cast(value, Type::F64), graph.param(slot, Type::U32));
    let [low, high] = [1, 2].map(|index| graph.param(slot + index, Type::F64));
    let (offset, width, scale) =
        (graph.binary(Sub, value, low), graph.binary(Sub, high, low), graph.cast(count, Type::F64));
    let scaled = graph.binary(Mul, offset, scale);
    let position = graph.binary(Div, scaled, width);
    // Rounding can carry a value just under `high` up to the count.
    let (bin, last) = (graph.convert(Conversion::As, position, Type::U32), graph.binary_int(Sub, count, 1));
    (graph.binary(Min, bin, last), is_within(graph, value, low, high))
}

/// The same as [`exact_bin`], wherever the value has a bin.
pub(super) fn estimated_bin(graph: &mut Graph, value: Value, slot: Slot, _: u32) -> (Value, Value) {
    let value = graph.cast(value, Type::F32);
    let [low, high, origin, scale, factor, minus_start, start_tail, minus_step, step_tail, minus_doubt] =
        std::array::from_fn(|index| graph.param(slot + 4 + index as Slot, Type::F32));
    let bin_of_zero = graph.param(slot + 14, Type::U32);
    let [zero, shifter, second] = [0.0, SHIFTER, SHIFTER + 1.0].map(|float| graph.float(Type::F32, float.into()));

    let offset = graph.binary(Sub, value, origin);
    let shifted = graph.mul_add(offset, scale, shifter);
    // Nothing lies below the first edge, so values near it are held against the second.
    let shifted = graph.binary(Max, shifted, second);
    let edge = graph.binary(Sub, shifted, shifter);

    let (minus_head, tail) = (graph.mul_add(edge, minus_step, minus_start), graph.mul_add(edge, step_tail, start_tail));
    let past_head = graph.mul_add(value, factor, minus_head);
    let past = graph.binary(Sub, past_head, tail);
    let is_below = graph.binary(Lt, past, zero);

    let bits = graph.convert(Conversion::Bits, shifted, Type::U32);
    let [above, below] = [0, 1].map(|less| graph.binary_int(Sub, bits, (SHIFTER.to_bits() + less).into()));
    let bin = graph.select(is_below, below, above);
    // Images are full of zeros, and bounds such as `-PI..PI` put them in doubt.
    let is_not_zero = graph.binary(Ne, value, zero);
    let bin = graph.select(is_not_zero, bin, bin_of_zero);

    let (is_near, has_bin) = (graph.binary(Lt, minus_doubt, past), is_within(graph, value, low, high));
    let is_in_doubt = graph.all([is_below, is_near, is_not_zero]);
    let first_new = graph.len();
    let exact = exact_bin(graph, value, slot, 0).0;
    (graph.seldom(is_in_doubt, &[exact], &[bin], first_new)[0], has_bin)
}
