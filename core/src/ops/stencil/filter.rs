//! Linear filters whose weights are given at run time, so that new ones compile nothing.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Slot, Table, Type, Value};
use gridfuse_codegen::phases::MAX_NODES;
use gridfuse_codegen::tape::OpCall;

use super::taps::{Taps, checked_taps, separable};
use crate::expr::tape::Item;
use crate::expr::{ScalarOf, Tape};
use crate::ops::sampling::blend::{by_channel, round_to, weighted_sum};
use crate::ops::sampling::source::{Input, Source, reader};
use crate::{Border, Error, Expr, Pixel, PtrTraits, Result, Scalar, Size};

/// A filter of more taps than this loops over its rows: registers would not hold its window, nor its weights.
const MAX_UNROLLED_TAPS: usize = 9 * 9;
/// With more scalars than this in a row of its window, a filter loops along that row too.
const MAX_UNROLLED_ROW: u32 = 512;
/// With more taps than this, each row has a sum of its own, which keeps the rounding error to that of a few hundred terms.
const MAX_TAPS_OF_A_SUM: u32 = 21 * 21;

/// The correlation of `src` with a window of `size`, whose `weights` go row by row: OpenCV's `filter2D`.
///
/// The window's sides are at most 255, and the pixel is at `size / 2` in it. The sum is rounded once, to the
/// pixel's type.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 4), &[10u8, 10, 50, 50])?;
/// let sharpen = [-0.25, 1.5, -0.25];
/// assert_eq!(dev.eval(filter(&src, (1, 3), &sharpen, Border::Replicate))?.to_vec()?, [10, 0, 60, 50]);
/// assert_eq!(dev.eval(sep_filter(&src, &sharpen, &[2.0], Border::Replicate))?.to_vec()?, [20, 0, 120, 100]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn filter<P: PtrTraits<Value: Pixel>>(
    src: P,
    size: impl Into<Size>,
    weights: &[f64],
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let (size, ty) = (size.into(), ScalarOf::<P>::TYPE);
    reader("filter", src, border, move |tape, input| record_filter(tape, input, ty, size, weights))
}

/// A [`filter`] whose window is a product: `x` weighs the pixels along each row, and `y` those down each column.
/// It costs the sum of their lengths at each pixel.
pub fn sep_filter<P: PtrTraits<Value: Pixel>>(
    src: P,
    x: &[f64],
    y: &[f64],
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let ty = ScalarOf::<P>::TYPE;
    reader("sep_filter", src, border, move |tape, input| record_separable(tape, input, ty, [y, x]))
}

fn check_weights(operation: &'static str, pixel: Type, weights: &[f64]) -> Result<()> {
    let float = pixel.float();
    let is_finite = |weight: f64| if float == Type::F32 { (weight as f32).is_finite() } else { weight.is_finite() };
    match weights.iter().position(|&weight| !is_finite(weight)) {
        Some(at) => {
            Err(Error::invalid(operation, "weight", format!("{:?}, at {at}, is not a finite {float}", weights[at])))
        }
        None => Ok(()),
    }
}

/// A weight's bits, in the float type in which such pixels are summed.
fn weight_bits(pixel: Type, weight: f64) -> u64 {
    if pixel.float() == Type::F32 { (weight as f32).to_bits().into() } else { weight.to_bits() }
}

/// Appends weights for pixels of a type, and gives the slot of the first.
pub(super) fn push_weights(tape: &mut Tape, pixel: Type, weights: impl Iterator<Item = f64>) -> Slot {
    tape.push_words(weights.map(|weight| weight_bits(pixel, weight)))
}

/// The weights that [`push_weights`] put in these slots.
pub(super) fn weights_at(graph: &mut Graph, source: &Source, slots: impl Iterator<Item = Slot>) -> Bundle {
    let float = source.ty(graph).float();
    slots.map(|slot| graph.param(slot, float)).collect()
}

fn record_separable(tape: &mut Tape, input: Input, pixel: Type, [y, x]: [&[f64]; 2]) -> Result<Item> {
    let [rows, cols] = checked_taps(input.operation, Size { rows: y.len(), cols: x.len() })?;
    [x, y].iter().try_for_each(|weights| check_weights(input.operation, pixel, weights))?;
    let first = push_weights(tape, pixel, y.iter().chain(x).copied());
    input.apply(tape, lower_separable, input.size, &[], &[rows, cols, first])
}

fn lower_separable(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (rows, cols, first) = (call.words[0], call.words[1], call.words[2]);
    let weights = weights_at(graph, &source, first..first + rows + cols);
    weigh_separably(graph, &source, weights.split_at(rows as usize).into())
}

/// A separable filter: the first weights run down the columns, and the second along the rows.
pub(super) fn weigh_separably(graph: &mut Graph, source: &Source, weights: [&[Value]; 2]) -> Bundle {
    let (pixel, taps) = (source.ty(graph), weights.map(|weights| weights.len() as u32));
    let sums = separable(graph, source, taps, |graph, axis, values| weighted_sum(graph, values, weights[axis]));
    sums.into_iter().map(|sum| round_to(graph, sum, pixel)).collect()
}

fn record_filter(tape: &mut Tape, input: Input, pixel: Type, size: Size, weights: &[f64]) -> Result<Item> {
    let ([rows, cols], count) = (checked_taps(input.operation, size)?, weights.len());
    if count != size.rows * size.cols {
        return Err(Error::invalid(input.operation, "weights", format!("{count} do not fill a {size} window")));
    }
    check_weights(input.operation, pixel, weights)?;
    if count <= MAX_UNROLLED_TAPS || rows == 1 {
        let first = push_weights(tape, pixel, weights.iter().copied());
        return input.apply(tape, lower_unrolled, input.size, &[], &[rows, cols, first]);
    }
    let table = tape.table(count, weights.iter().map(|&weight| weight_bits(pixel, weight)), 0)?;
    input.apply(tape, lower_looped, input.size, &[], &[rows, cols, table.slot, table.len])
}

fn lower_unrolled(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (pixel, rows, cols, first) = (source.ty(graph), call.words[0], call.words[1], call.words[2]);
    let weights = weights_at(graph, &source, first..first + rows * cols);
    let window = Taps::bordered(graph, &source).window(graph, [rows, cols]);
    by_channel(&window, |values| {
        let sum = weighted_sum(graph, values, &weights);
        round_to(graph, sum, pixel)
    })
}

fn lower_looped(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (pixel, taps) = (source.ty(graph), [call.words[0], call.words[1]]);
    let (weights, pixels) = (Table { slot: call.words[2], len: call.words[3] }, Taps::bordered(graph, &source));
    let [rows, cols] = taps.map(|count| graph.int(Type::I32, count.into()));
    let (float, is_by_rows) = (pixel.float(), taps[0] * taps[1] > MAX_TAPS_OF_A_SUM);
    // Adding to -0.0 changes no term, not even -0.0.
    let nothing = graph.float(float, -0.0);
    let add_tap = |graph: &mut Graph, channel: usize, at: [Value; 2], sum: Value| {
        let offsets = [0, 1].map(|axis| graph.binary_int(Sub, at[axis], (taps[axis] / 2).into()));
        let value = pixels.at_run_time(graph, offsets).expect("a tile may hold any window")[channel];
        let row_start = graph.binary(Mul, at[0], cols);
        let index = graph.binary(Add, row_start, at[1]);
        let (value, weight) = (graph.cast(value, float), graph.lookup(weights, index, float));
        graph.mul_add(value, weight, sum)
    };
    let add_row = |graph: &mut Graph, channel: usize, row: Value, sum: Value| {
        // Unrolling only saves time, so it must not take a bank of filters past the limit on nodes.
        if taps[1] * source.values.len() as u32 > MAX_UNROLLED_ROW || graph.len() > MAX_NODES / 4 {
            return graph.repeat(cols, sum, |graph, col, sum| add_tap(graph, channel, [row, col], sum));
        }
        (0..taps[1]).fold(sum, |sum, col| {
            let col = graph.int(Type::I32, col.into());
            add_tap(graph, channel, [row, col], sum)
        })
    };
    let channel = |channel: usize| {
        let sum = graph.repeat(rows, nothing, |graph, row, total| {
            let sum = add_row(graph, channel, row, if is_by_rows { nothing } else { total });
            if is_by_rows { graph.binary(Add, total, sum) } else { sum }
        });
        round_to(graph, sum, pixel)
    };
    (0..source.values.len()).map(channel).collect()
}
