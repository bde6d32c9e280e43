//! Reading between pixels.

use std::ops::RangeInclusive;

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Value};

use super::blend::{by_channel, round_to, weighted_sum};
use super::source::{Line, Source};
use crate::{Error, Result};

/// How to read an image between its pixels.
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
    /// Only [`resize`](crate::resize) and [`crops`](crate::crops) take it.
    Area,
}

impl Inter {
    /// Indexed by `inter as usize`.
    pub(super) const ALL: [Inter; 4] = [Inter::Nearest, Inter::Linear, Inter::Cubic, Inter::Area];

    /// Its word on the tape, for an operation that samples at points.
    pub(super) fn at_points(self, operation: &'static str) -> Result<u32> {
        match self {
            Inter::Area => Err(Error::invalid(operation, "interpolation", "`Area` is only for `resize` and `crops`")),
            _ => Ok(self as u32),
        }
    }

    /// The lines that it reads, counted from the one at or before the coordinate.
    pub(super) fn shifts(self) -> RangeInclusive<i32> {
        match self {
            Inter::Nearest | Inter::Area => 0..=0,
            Inter::Linear => 0..=1,
            Inter::Cubic => -1..=2,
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
    let ty = source.ty(graph);
    let [down, across] = [rows.fraction, cols.fraction].map(|fraction| {
        let past = graph.cast(fraction, ty.float());
        weights(graph, inter, past)
    });
    let mut blended = Vec::new();
    for &row in &rows.lines {
        let pixels: Vec<Bundle> = cols.lines.iter().map(|&col| source.read(graph, [row, col])).collect();
        blended.push(by_channel(&pixels, |values| weighted_sum(graph, values, &across)));
    }
    by_channel(&blended, |values| {
        let sum = weighted_sum(graph, values, &down);
        round_to(graph, sum, ty)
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
