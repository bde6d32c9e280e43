//! Reading between pixels.

use std::ops::RangeInclusive;

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Conversion, Graph, Node, Value};

use super::blend::{by_channel, round_to, weighted_sum};
use super::source::{Border, Line, Source};
use crate::{Error, Result};

/// How to read an image between its pixels.
///
/// `Area` and those after it widen with the shrink, so that every pixel of the source counts. They are for scaling, and
/// [`warp`](crate::warp) and [`remap`](crate::remap) refuse them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Inter {
    /// The nearest pixel, bit for bit.
    Nearest,
    /// Bilinear, over 2x2 pixels.
    Linear,
    /// Bicubic with a = -0.75, over 4x4 pixels.
    Cubic,
    /// The mean of the pixels that the new one covers, each weighed by how much of it is covered.
    Area,
    /// Pillow's `BILINEAR`, which is also PyTorch's with `antialias=True`.
    LinearAntialias,
    /// Pillow's `BICUBIC`, with a = -0.5.
    CubicAntialias,
    /// Pillow's `LANCZOS`, with three lobes.
    Lanczos3,
}

impl Inter {
    /// Indexed by `inter as usize`.
    pub(super) const ALL: [Inter; 7] = [
        Inter::Nearest,
        Inter::Linear,
        Inter::Cubic,
        Inter::Area,
        Inter::LinearAntialias,
        Inter::CubicAntialias,
        Inter::Lanczos3,
    ];

    /// Whether it reads more lines the more it shrinks.
    pub(super) fn widens(self) -> bool {
        !matches!(self, Inter::Nearest | Inter::Linear | Inter::Cubic)
    }

    /// Its word on the tape, for an operation that samples at points.
    pub(super) fn at_points(self, operation: &'static str) -> Result<u32> {
        if self.widens() {
            let reason = format!("`{self:?}` is only for `resize`, `crops`, `crop_boxes` and `letterbox`");
            return Err(Error::invalid(operation, "interpolation", reason));
        }
        Ok(self as u32)
    }

    /// The lines that it reads, counted from the one at or before the coordinate.
    pub(super) fn shifts(self) -> RangeInclusive<i32> {
        match self {
            Inter::Linear => 0..=1,
            Inter::Cubic => -1..=2,
            _ => 0..=0,
        }
    }
}

/// What a sample reads along one axis.
pub(super) struct Footprint {
    /// One for each of [`Inter::shifts`].
    pub lines: Vec<Line>,
    /// A float from 0 to 1: how far the coordinate lies past the line at shift 0.
    pub fraction: Value,
}

/// Blends along each row, then down the rows, and rounds once.
pub(super) fn interpolate(graph: &mut Graph, source: &Source, inter: Inter, [rows, cols]: [Footprint; 2]) -> Bundle {
    if inter == Inter::Nearest {
        return source.read(graph, [rows.lines[0], cols.lines[0]]);
    }
    let sum = if is_always_finite(graph, source) { weighted_sum } else { sum_of_weighed_taps };
    let (ty, sums) = (source.ty(graph), blend(graph, source, inter, [rows, cols], sum));
    sums.into_iter().map(|sum| round_to(graph, sum, ty)).collect()
}

/// The same with less work, and whether it holds: a NaN or an infinity may have met a weight of 0.
pub(super) fn interpolate_numbers(
    graph: &mut Graph,
    source: &Source,
    inter: Inter,
    footprints: [Footprint; 2],
) -> (Bundle, Value) {
    let (ty, sums) = (source.ty(graph), blend(graph, source, inter, footprints, weighted_sum));
    let doubted = if is_always_finite(graph, source) { &[] } else { &sums[..] };
    let are_numbers: Bundle = doubted.iter().map(|&sum| graph.binary(Eq, sum, sum)).collect();
    (sums.into_iter().map(|sum| round_to(graph, sum, ty)).collect(), graph.all(are_numbers))
}

fn blend(
    graph: &mut Graph,
    source: &Source,
    inter: Inter,
    [rows, cols]: [Footprint; 2],
    sum: fn(&mut Graph, &[Value], &[Value]) -> Value,
) -> Bundle {
    let float = source.ty(graph).float();
    let [down, across] = [rows.fraction, cols.fraction].map(|fraction| {
        let past = graph.cast(fraction, float);
        weights(graph, inter, past)
    });
    let mut blended = Vec::new();
    for &row in &rows.lines {
        let pixels: Vec<Bundle> = cols.lines.iter().map(|&col| source.read(graph, [row, col])).collect();
        blended.push(by_channel(&pixels, |values| sum(graph, values, &across)));
    }
    by_channel(&blended, |values| sum(graph, values, &down))
}

/// Whether every pixel, the border's too, is an integer or was converted from one without overflow.
fn is_always_finite(graph: &Graph, source: &Source) -> bool {
    let is_finite = |&value: &Value| match graph.node(value) {
        Node::Convert(Conversion::As, inner) if !graph.ty(inner).is_float() => true,
        _ => !graph.ty(value).is_float(),
    };
    let outside = if let Border::Constant(outside) = &source.border { &outside[..] } else { &[] };
    source.values.iter().chain(outside).all(is_finite)
}

/// [`weighted_sum`], less each tap whose weight of 0 meets a NaN or an infinity. Other taps of weight 0 stay in, since
/// they decide the sign of a zero.
fn sum_of_weighed_taps(graph: &mut Graph, values: &[Value], weights: &[Value]) -> Value {
    // Adding to -0.0 changes no term, not even -0.0.
    let nothing = graph.float(graph.ty(weights[0]), -0.0);
    values.iter().zip(weights).fold(nothing, |sum, (&value, &weight)| {
        let value = graph.cast(value, graph.ty(weight));
        let more = graph.mul_add(value, weight, sum);
        let (is_unweighed, is_nan) = (graph.binary_int(Eq, weight, 0), graph.binary(Ne, more, more));
        let is_skipped = graph.binary(And, is_unweighed, is_nan);
        graph.select(is_skipped, sum, more)
    })
}

fn weights(graph: &mut Graph, inter: Inter, past: Value) -> Vec<Value> {
    const A: f64 = -0.75;
    let ty = graph.ty(past);
    let [one, a, cubed, squared] = [1.0, A, A + 2.0, -(A + 3.0)].map(|value| graph.float(ty, value));
    let before = graph.binary(Sub, one, past);
    if inter == Inter::Linear {
        return vec![before, past];
    }
    // For a pixel at distance `t`, and for the next one out on that side.
    let [(near_left, far_left), (near_right, far_right)] = [(past, before), (before, past)].map(|(t, rest)| {
        let (slope, t_squared) = (graph.mul_add(cubed, t, squared), graph.binary(Mul, t, t));
        let (scaled, rest_squared) = (graph.binary(Mul, a, t), graph.binary(Mul, rest, rest));
        (graph.mul_add(slope, t_squared, one), graph.binary(Mul, scaled, rest_squared))
    });
    vec![far_left, near_left, near_right, far_right]
}
