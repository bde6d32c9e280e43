//! Scaling with filters that widen.

use std::f64::consts::PI;

use gridfuse::{Border, Inter, Size};

use super::{Bordered, fused, nearest, rounded, working};
use crate::model::{Image, Kind, Num};

/// The lines that a new one reads, and the weight of each.
type Weights = Vec<(i128, f64)>;

pub fn widens(inter: Inter) -> bool {
    !matches!(inter, Inter::Nearest | Inter::Linear | Inter::Cubic)
}

/// The weights around a centre that lies `fraction` into `line`, of the lines from `first` to `last`.
fn weights(float: Kind, inter: Inter, (line, fraction): (i128, f64), scale: f64, [first, last]: [i128; 2]) -> Weights {
    let round = |value| rounded(float, value);
    let horner = |x: f64, terms: &[f64]| terms.iter().rfold(0.0, |sum, &term| fused(float, sum, x, round(term)));
    let width = scale.max(if inter == Inter::Area { 1.0 / 1024.0 } else { 1.0 });
    let reach = match inter {
        Inter::Area => fused(float, width, 0.5, 0.5),
        Inter::LinearAntialias => width,
        Inter::CubicAntialias => 2.0 * width,
        _ => round(3.0 * width),
    };
    let mut series = vec![1.0];
    for k in 1..if float == Kind::F32 { 6 } else { 11 } {
        series.push(-series[k - 1] * PI * PI / (2 * k * (2 * k + 1)) as f64);
    }
    let lanczos = |t: f64| {
        let xs = [t, round(t * round(1.0 / 3.0))];
        let rests = xs.map(|x| x - x.round_ties_even());
        let sincs = round(rests.map(|rest| horner(round(rest * rest), &series)).iter().product());
        let sign = if (xs[0].round_ties_even() + xs[1].round_ties_even()) % 2.0 == 1.0 { -1.0 } else { 1.0 };
        if t <= 0.5 { sincs } else { round(sign * round(round(rests[0] * rests[1]) / round(xs[0] * xs[1])) * sincs) }
    };
    let to_middle = round(0.5 - round(fraction));
    let weight = |shift: i128| {
        let distance = round(round(shift as f64) + to_middle).abs();
        match (inter, round(distance * round(1.0 / width))) {
            (Inter::Area, _) => round(reach - distance).min(width).min(1.0),
            (Inter::LinearAntialias, t) => round(1.0 - t),
            (Inter::CubicAntialias, t @ ..1.0) => horner(t, &[1.0, 0.0, -2.5, 1.5]),
            (Inter::CubicAntialias, t) => horner(t, &[2.0, -4.0, 2.5, -0.5]),
            (_, t) => lanczos(t),
        }
    };
    let [before, after] = [to_middle, -to_middle].map(|side| round(reach + side).ceil() as i128 - 1);
    let share = 2f64.powi(round(0.5 / width.max(1.0)).log2().floor() as i32);
    (first.max(line - before)..=last.min(line + after)).map(|at| (at, share * weight(at - line))).collect()
}

/// Each 512 lines have a sum of their own.
fn mean(float: Kind, weights: &Weights, value: impl Fn(i128) -> f64) -> f64 {
    let total = |term: &dyn Fn(f64, i128, f64) -> f64| {
        let runs = weights.chunks(512).map(|run| run.iter().fold(-0.0, |sum, &(at, weight)| term(sum, at, weight)));
        runs.fold(-0.0, |total, sum| rounded(float, total + sum))
    };
    let sum = total(&|sum, at, weight| if weight == 0.0 { sum } else { fused(float, value(at), weight, sum) });
    rounded(float, sum * rounded(float, 1.0 / total(&|sum, _, weight| rounded(float, sum + weight))))
}

fn filtered(src: Bordered, [rows, cols]: [&Weights; 2], channel: usize) -> Num {
    let (kind, float) = (src.image.ty.kind, working(src.image.ty.kind));
    let value = |row, col| rounded(float, src.at([row, col], channel).float());
    nearest(kind, Num::Float(mean(float, cols, |col| mean(float, rows, |row| value(row, col)))))
}

/// All of `src` at another size.
pub fn resize(src: Bordered, size: Size, inter: Inter) -> Image {
    const ONE: i128 = 1 << 32;
    let (float, from) = (working(src.image.ty.kind), src.image.size);
    let [rows, cols] =
        [(from.rows as i128, size.rows as i128), (from.cols as i128, size.cols as i128)].map(|(from, to)| {
            let of_line = |at: i128| {
                let (centre, scale) = ((2 * at + 1) * from * ONE / (2 * to), rounded(float, from as f64 / to as f64));
                weights(float, inter, (centre / ONE, (centre % ONE) as f64 / ONE as f64), scale, [0, from - 1])
            };
            (0..to).map(of_line).collect::<Vec<_>>()
        });
    Image::from_fn(src.image.ty, size, |row, col, channel| filtered(src, [&rows[row], &cols[col]], channel))
}

/// Each box at the size `each`, in a stack of `size`.
pub fn crop_boxes(src: Bordered, boxes: &Image, each: Size, inter: Inter, size: Size) -> Image {
    let (float, lens) = (working(src.image.ty.kind), [src.image.size.cols, src.image.size.rows]);
    let repeats = !matches!(src.border, Border::Constant(_) | Border::Replicate);
    // The weights of a line, and whether its centre is finite.
    let along = |index: usize, corner: usize, at: usize, count: usize| {
        let [from, to] = [corner, corner + 2].map(|corner| boxes.values[4 * index + corner].float());
        let (len, centre) = (lens[corner] as f64, (at as f64 + 0.5).mul_add((to - from) / count as f64, from));
        let scale = rounded(float, (to - from).abs().min(2.0 * len) / count as f64);
        let [first, last] = [from.min(to).min(0.0).floor(), from.max(to).max(len).ceil() - 1.0];
        let [before, after] = [centre.floor() - first, last - centre.floor()]
            .map(|room| if centre.is_finite() { room.clamp(0.0, 3e9) as i128 } else { 0 });
        let line = match centre.is_finite() || (centre.is_infinite() && !repeats) {
            true => centre.floor().clamp(-1e30, 1e30) as i128,
            false => -(1 << 30),
        };
        let fraction = (centre - centre.floor()).max(0.0);
        (weights(float, inter, (line, fraction), scale, [line - before, line + after]), centre.is_finite())
    };
    let mut known = std::collections::HashMap::new();
    Image::from_fn(src.image.ty, size, |row, col, channel| {
        let keys = [(row / each.rows, 1, row % each.rows, each.rows), (row / each.rows, 0, col, each.cols)];
        for key in keys {
            known.entry(key).or_insert_with(|| along(key.0, key.1, key.2, key.3));
        }
        match (keys.map(|key| &known[&key]), src.border) {
            ([(_, false), _] | [_, (_, false)], Border::Constant(pixel)) => pixel[channel],
            ([(rows, _), (cols, _)], _) => filtered(src, [rows, cols], channel),
        }
    })
}
