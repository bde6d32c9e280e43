//! Scaling with a filter that widens with the shrink, and whose weights are normalised.

use std::f64::consts::PI;

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Type, UnaryOp, Value};

use super::blend::{polynomial, round_to};
use super::interpolate::Inter;
use super::source::{Line, Source};

/// Each run of so many lines has a sum of its own, which keeps the rounding error of a very wide filter small.
const LINES_OF_A_SUM: i128 = 512;
/// The narrowest that `Area` gets, so that a box of no size still covers something.
const LEAST_AREA: f64 = 1.0 / 1024.0;

/// Where a new line lies among the lines of its source.
#[derive(Clone, Copy)]
pub(super) struct Support {
    /// `I32`: the line that holds its centre.
    pub line: Value,
    /// A float from 0 to 1: how far into that line the centre lies.
    pub fraction: Value,
    /// `I32`: how many lines may take part before that one, and how many after it.
    pub room: [Value; 2],
    /// A float: the source's lines for each new one.
    pub scale: Value,
}

impl Support {
    /// The weighted mean of each channel. `read` gives the `channels` of the line at an index, which come from pixels
    /// of the type `pixel`.
    pub fn mean(
        self,
        graph: &mut Graph,
        inter: Inter,
        (pixel, channels): (Type, usize),
        read: impl Fn(&mut Graph, Value) -> Bundle,
    ) -> Bundle {
        let float = graph.ty(self.fraction);
        let (filter, half) = (Filter::new(graph, inter, self.scale), graph.float(float, 0.5));
        let to_middle = graph.binary(Sub, half, self.fraction);
        let [before, after] = [(Add, 0), (Sub, 1)].map(|(toward, side)| {
            let reach = graph.binary(toward, filter.reach, to_middle);
            let reach = graph.unary(UnaryOp::Ceil, reach);
            let reach = graph.cast(reach, Type::I32);
            let lines = graph.binary_int(Sub, reach, 1);
            graph.binary(Min, lines, self.room[side])
        });
        let (last_step, share) = (graph.binary(Add, before, after), filter.share(graph));

        // The last sum is that of the weights.
        let sums = sum_in_runs(graph, last_step, (float, channels + 1), |graph, step, sums| {
            let shift = graph.binary(Sub, step, before);
            let (index, distance) = (graph.binary(Add, self.line, shift), graph.cast(shift, float));
            let distance = graph.binary(Add, distance, to_middle);
            let weight = filter.weight(graph, distance);
            let weight = graph.binary(Mul, weight, share);
            let (values, total) = (read(graph, index), graph.binary(Add, sums[channels], weight));
            let add = |(value, &sum)| {
                let wide = graph.cast(value, float);
                let more = graph.mul_add(wide, weight, sum);
                // A line of no weight spreads no NaN and no infinity.
                let is_skipped = if pixel.is_float() { graph.binary_int(Eq, weight, 0) } else { graph.truth(false) };
                graph.select(is_skipped, sum, more)
            };
            values.into_iter().zip(sums).map(add).chain([total]).collect()
        });
        let one = graph.float(float, 1.0);
        let unit = graph.binary(Div, one, sums[channels]);
        sums[..channels].iter().map(|&sum| graph.binary(Mul, sum, unit)).collect()
    }

    /// The same where `is_wanted` holds. Elsewhere it has no lines, and its mean is NaN.
    pub fn only_where(self, graph: &mut Graph, is_wanted: Value) -> Support {
        let none = graph.int(Type::I32, -1);
        Support { room: self.room.map(|lines| graph.select(is_wanted, lines, none)), ..self }
    }
}

/// Filters down each column, then along the row, and rounds once. `line` gives what an index along an axis stands for.
pub(super) fn filtered(
    graph: &mut Graph,
    source: &Source,
    inter: Inter,
    [rows, cols]: [Support; 2],
    line: impl Fn(&mut Graph, usize, Value) -> Line,
) -> Bundle {
    let (ty, channels) = (source.ty(graph), source.values.len());
    let means = cols.mean(graph, inter, (ty, channels), |graph, col| {
        let col = line(graph, 1, col);
        rows.mean(graph, inter, (ty, channels), |graph, row| {
            let row = line(graph, 0, row);
            source.read(graph, [row, col])
        })
    });
    means.into_iter().map(|mean| round_to(graph, mean, ty)).collect()
}

/// The first half of [`filtered`]: the means down one column of the source.
pub(super) fn filtered_down(graph: &mut Graph, source: &Source, inter: Inter, rows: Support, col: Value) -> Bundle {
    let (field, pixel) = (source.interior(graph), (source.ty(graph), source.values.len()));
    rows.mean(graph, inter, pixel, |graph, row| graph.sample(field, [row, col]))
}

/// The second half, for pixels of a type. `means` has the first half for each row, from the source's column `left` on.
pub(super) fn filtered_across(
    graph: &mut Graph,
    (means, left): (&Source, Value),
    (inter, pixel): (Inter, Type),
    cols: Support,
) -> Bundle {
    let (field, [row, _]) = (means.interior(graph), graph.here());
    let cols = Support { line: graph.binary(Sub, cols.line, left), ..cols };
    let means = cols.mean(graph, inter, (pixel, means.values.len()), |graph, col| graph.sample(field, [row, col]));
    means.into_iter().map(|mean| round_to(graph, mean, pixel)).collect()
}

/// So many sums of a float type, to which `add` adds each step from 0 to `last`.
fn sum_in_runs(
    graph: &mut Graph,
    last: Value,
    (float, count): (Type, usize),
    add: impl FnOnce(&mut Graph, Value, &[Value]) -> Bundle,
) -> Bundle {
    // Adding to -0.0 changes no term, not even -0.0.
    let nothing = vec![graph.float(float, -0.0); count];
    let last_run = graph.binary_int(Shr, last, LINES_OF_A_SUM.ilog2().into());
    let runs = graph.binary_int(Add, last_run, 1);
    graph.repeat_all(runs, &nothing, |graph, run, totals| {
        let first = graph.binary_int(Mul, run, LINES_OF_A_SUM);
        let rest = graph.binary(Sub, last, first);
        let rest = graph.binary_int(Min, rest, LINES_OF_A_SUM - 1);
        let steps = graph.binary_int(Add, rest, 1);
        let sums = graph.repeat_all(steps, &nothing, |graph, step, sums| {
            let step = graph.binary(Add, first, step);
            add(graph, step, sums)
        });
        totals.iter().zip(sums).map(|(&total, sum)| graph.binary(Add, total, sum)).collect()
    })
}

/// An interpolation's curve, stretched to a scale.
struct Filter {
    inter: Inter,
    /// The source's lines in one unit of the curve.
    width: Value,
    /// A line whose middle is this far from the centre, or further, has no weight.
    reach: Value,
}

impl Filter {
    fn new(graph: &mut Graph, inter: Inter, scale: Value) -> Filter {
        let (least, radius, margin) = match inter {
            Inter::Area => (LEAST_AREA, 0.5, 0.5),
            Inter::LinearAntialias => (1.0, 1.0, 0.0),
            Inter::CubicAntialias => (1.0, 2.0, 0.0),
            Inter::Lanczos3 => (1.0, 3.0, 0.0),
            Inter::Nearest | Inter::Linear | Inter::Cubic => unreachable!("{inter:?} samples at a point"),
        };
        let [least, radius, margin] = [least, radius, margin].map(|value| graph.float(graph.ty(scale), value));
        let width = graph.binary(Max, scale, least);
        Filter { inter, width, reach: graph.mul_add(width, radius, margin) }
    }

    /// A power of two that takes the sum of the weights below 1, so that no sum of finite pixels overflows.
    fn share(&self, graph: &mut Graph) -> Value {
        let [half, exponent_bits] = [0.5, f64::INFINITY].map(|value| graph.float(graph.ty(self.width), value));
        let lines = graph.binary_int(Max, self.width, 1);
        let share = graph.binary(Div, half, lines);
        graph.binary(And, share, exponent_bits)
    }

    /// The weight of a line whose middle is at `distance` from the centre, within the reach.
    fn weight(&self, graph: &mut Graph, distance: Value) -> Value {
        let (distance, one) = (graph.unary(UnaryOp::Abs, distance), graph.float(graph.ty(distance), 1.0));
        if self.inter == Inter::Area {
            let (covered, whole) = (graph.binary(Sub, self.reach, distance), graph.binary(Min, self.width, one));
            return graph.binary(Min, covered, whole);
        }
        let unit = graph.binary(Div, one, self.width);
        let t = graph.binary(Mul, distance, unit);
        match self.inter {
            Inter::CubicAntialias => {
                let near = polynomial(graph, t, &[1.0, 0.0, -2.5, 1.5]);
                let (far, is_near) = (polynomial(graph, t, &[2.0, -4.0, 2.5, -0.5]), graph.binary(Lt, t, one));
                graph.select(is_near, near, far)
            }
            Inter::Lanczos3 => lanczos3(graph, t),
            _ => graph.binary(Sub, one, t),
        }
    }
}

/// `sinc(t) * sinc(t / 3)` for `t` from 0 to 3. It takes no `sin`, so every device gives the same bits.
fn lanczos3(graph: &mut Graph, t: Value) -> Value {
    let float = graph.ty(t);
    // The series of `sin(pi r) / (pi r)` in `r * r`, with enough terms for `r` up to a half.
    let terms = if float == Type::F32 { 6 } else { 11 };
    let next =
        |term: &mut f64, k: i32| Some(std::mem::replace(term, -*term * PI * PI / f64::from(2 * k * (2 * k + 1))));
    let series: Vec<f64> = (1..=terms).scan(1.0, next).collect();

    let [one, third] = [1.0, 1.0 / 3.0].map(|value| graph.float(float, value));
    let wide = graph.binary(Mul, t, third);
    let [[whole, rest, sinc], [wide_whole, wide_rest, wide_sinc]] = [t, wide].map(|x| {
        let whole = graph.unary(UnaryOp::RoundEven, x);
        let rest = graph.binary(Sub, x, whole);
        let square = graph.binary(Mul, rest, rest);
        [whole, rest, polynomial(graph, square, &series)]
    });
    let (rests, xs) = (graph.binary(Mul, rest, wide_rest), graph.binary(Mul, t, wide));
    let (ratio, half_turns) = (graph.binary(Div, rests, xs), graph.binary(Add, whole, wide_whole));
    // The half turns are 0 to 4, and each changes the sign.
    let from_two = graph.binary_int(AbsDiff, half_turns, 2);
    let (is_odd, negated) = (graph.binary(Eq, from_two, one), graph.unary(UnaryOp::Neg, ratio));
    let (ratio, is_central) = (graph.select(is_odd, negated, ratio), graph.binary_int(Eq, whole, 0));
    let (ratio, sincs) = (graph.select(is_central, one, ratio), graph.binary(Mul, sinc, wide_sinc));
    graph.binary(Mul, ratio, sincs)
}
