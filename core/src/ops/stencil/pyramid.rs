//! One step down or up a Gaussian pyramid.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Scale, Shape, Value};
use gridfuse_codegen::tape::OpCall;

use super::blur::SMALL_GAUSSIANS;
use super::fixed::{FixedWeights, descale};
use super::taps::Taps;
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::ops::sampling::blend::by_channel;
use crate::ops::sampling::source::{Input, Source, reader};
use crate::{Border, Expr, Pixel, PtrTraits, Result, Size};

/// Blurs with `[1 4 6 4 1] / 16` and keeps every other row and column, so `n` of them become `ceil(n / 2)`.
///
/// As in OpenCV, the border is `Reflect101` and ties round up.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 5), &[0u8, 0, 160, 0, 0])?;
/// assert_eq!(dev.eval(pyr_down(&src))?.to_vec()?, [20, 60, 20]);
/// assert_eq!(dev.eval(pyr_up(pyr_down(&src)))?.size(), Size { rows: 2, cols: 6 });
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn pyr_down<P: PtrTraits<Value: Pixel>>(src: P) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("pyr_down", src, Border::Reflect101, |tape, input| record(tape, input, lower_down, |len| len.div_ceil(2)))
}

/// Doubles the rows and the columns, and fills them in with `[1 4 6 4 1] / 8`.
///
/// As in OpenCV, the source's border is `Reflect101` at the top and left and `Replicate` at the bottom and right, and
/// ties round up.
pub fn pyr_up<P: PtrTraits<Value: Pixel>>(src: P) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("pyr_up", src, Border::Reflect101, |tape, input| record(tape, input, lower_up, |len| 2 * len))
}

fn record(
    tape: &mut Tape,
    input: Input,
    lower: fn(&mut Graph, OpCall<'_>) -> Bundle,
    scaled: fn(usize) -> usize,
) -> Result<Item> {
    let size = Size { rows: scaled(input.size.rows), cols: scaled(input.size.cols) };
    let first_pass = tape.shape(input.size.changed("rows of a pyramid", Size { rows: input.size.rows, ..size }));
    input.apply(tape, lower, input.resized(size), &[], &[first_pass.0])
}

/// Scales the rows and then the columns. `pass` combines a line of `taps` along an axis, as a kernel with `shift`.
fn two_passes(
    graph: &mut Graph,
    call: OpCall<'_>,
    (scale, taps, shift): (Scale, u32, u32),
    pass: impl Fn(&mut Graph, &Source, usize, &[Value]) -> Value,
) -> Bundle {
    let (source, call) = Source::of(call);
    let row = Taps::bordered(graph, &source).line(graph, 1, scale, taps);
    let across = by_channel(&row, |values| pass(graph, &source, 1, values));
    let column = Taps::unbounded(graph, across, Shape(call.words[0])).line(graph, 0, scale, taps);
    by_channel(&column, |values| {
        let sum = pass(graph, &source, 0, values);
        descale(graph, sum, 2 * shift, source.ty(graph))
    })
}

fn lower_down(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let kernel = SMALL_GAUSSIANS[2];
    two_passes(graph, call, (Scale::Double, 5, kernel.shift), |graph, source, _, values| {
        kernel.apply(graph, source.ty(graph), values)
    })
}

fn lower_up(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    const ON_A_PIXEL: FixedWeights = FixedWeights { weights: &[1, 6, 1], shift: 3 };
    const BETWEEN_TWO: FixedWeights = FixedWeights { weights: &[0, 4, 4], shift: 3 };
    two_passes(graph, call, (Scale::Half, 3, ON_A_PIXEL.shift), |graph, source, axis, values| {
        let (at, len) = (graph.here()[axis], graph.size_of(source.shape)[axis]);
        let (own, last) = (graph.binary_int(Shr, at, 1), graph.binary_int(Sub, len, 1));
        let has_next = graph.binary(Lt, own, last);
        let line = [values[0], values[1], graph.select(has_next, values[2], values[1])];
        let [even, odd] = [ON_A_PIXEL, BETWEEN_TWO].map(|kernel| kernel.apply(graph, source.ty(graph), &line));
        let parity = graph.binary_int(And, at, 1);
        let is_odd = graph.binary_int(Ne, parity, 0);
        graph.select(is_odd, odd, even)
    })
}
