//! Crops whose boxes are on the device.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Shape, Type, UnaryOp, Value};
use gridfuse_codegen::tape::OpCall;

use super::antialias::{Support, filtered};
use super::batch::Batch;
use super::interpolate::Inter;
use super::remap::{sample, within_a_period};
use super::source::{Border, Input, Source};
use crate::expr::Tape;
use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::{Error, Expr, Pixel, PtrTraits, Result, Size};

/// A filter widens only until its box is so many times the image's side, which bounds the time of any box.
const MAX_WIDENING: f64 = 2.0;
/// With sides up to this, 32 bits count the lines of the widest filter.
const MAX_FILTERED_SIDE: usize = 1 << 26;

/// Each of a detector's boxes scaled to `size`, and stacked: [`crops`](crate::crops) with no trip to the host.
///
/// `boxes` is one row or one column of `[x0, y0, x1, y1]`, where pixel `(0, 0)` spans 0 to 1 on each axis. A box may be
/// fractional, reversed (which mirrors its crop) or over the edge, and the pixels around it take part in the
/// interpolation. An [`Inter`] that widens reads the border only as far as the box lies in it.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 3), &[10u8, 20, 40])?;
/// let boxes = dev.upload((2, 1), &[[0.5, 0.0, 2.5, 1.0], [2.0, 0.0, 4.0, 1.0]])?;
/// let batch = crop_boxes(&src, &boxes, (1, 2), Inter::Linear, Border::Constant(0));
/// assert_eq!(dev.eval(batch)?.to_vec()?, [15, 30, 40, 0]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn crop_boxes<P: PtrTraits<Value: Pixel>>(
    src: P,
    boxes: impl PtrTraits<Value = [f32; 4]>,
    size: impl Into<Size>,
    inter: Inter,
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let size = size.into();
    node((own(src), own(boxes)), move |tape, operands| {
        let input = Input::new(tape, "crop_boxes", operands[0], border)?;
        record(tape, input, operands[1], size, inter)
    })
}

fn record(tape: &mut Tape, input: Input, boxes: Item, size: Size, inter: Inter) -> Result<Item> {
    let operation = input.operation;
    let list = boxes.indexed_size(operation)?;
    if inter.widens() {
        Error::check_limit(operation, "rows or columns", input.size.rows.max(input.size.cols), MAX_FILTERED_SIDE)?;
    }
    if !list.is_empty() {
        list.check_line(operation, "boxes")?;
    }
    let (stack, batch) = Batch::record(tape, list.rows * list.cols, size.checked(operation)?);
    let words = [inter as u32, batch, tape.shape(list.apart("boxes")).0, (list.cols > 1).into()];
    input.apply(tape, lower, input.resized(stack), &[boxes], &words)
}

fn lower(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (inter, batch) = (Inter::ALL[call.words[0] as usize], Batch::here(graph, call.words[1]));
    let list = Source { values: call.operands[0].to_vec(), shape: Shape(call.words[2]), border: Border::Replicate };
    let mut place = [graph.int(Type::I32, 0); 2];
    place[call.words[3] as usize] = batch.image;
    let corners = list.read_at(graph, place);

    let along = |graph: &mut Graph, axis: usize| {
        [corners[1 - axis], corners[3 - axis], batch.at[axis], batch.size[axis]]
            .map(|value| graph.cast(value, Type::F64))
    };
    if inter.widens() {
        let [(rows, has_row), (cols, has_col)] = [0, 1].map(|axis| {
            let placement = along(graph, axis);
            support(graph, &source, axis, placement)
        });
        let pixel = filtered(graph, &source, inter, [rows, cols], |graph, axis, at| source.line(graph, axis, at));
        let exists = graph.binary(And, has_row, has_col);
        return source.or_constant(graph, exists, pixel);
    }
    let at = [0, 1].map(|axis| {
        let [from, to, line, lines] = along(graph, axis);
        let (half, extent) = (graph.float(Type::F64, 0.5), graph.binary(Sub, to, from));
        let centre = graph.binary(Add, line, half);
        if inter == Inter::Nearest {
            // Dividing last keeps a centre that lies between two pixels exact, so it goes the way that `crops` goes.
            let scaled = graph.binary(Mul, centre, extent);
            let offset = graph.binary(Div, scaled, lines);
            let position = graph.binary(Add, from, offset);
            return graph.unary(UnaryOp::Floor, position);
        }
        let (step, origin) = (graph.binary(Div, extent, lines), graph.binary(Sub, from, half));
        graph.mul_add(centre, step, origin)
    });
    sample(graph, &source, inter, at)
}

/// The support of `line`, of so many `lines` between two ends, all `F64`; and whether its centre is finite.
/// It has the room of the image and the box together, so a box inside the image reads no border.
fn support(graph: &mut Graph, source: &Source, axis: usize, [from, to, line, lines]: [Value; 4]) -> (Support, Value) {
    let [zero, half, most] = [0.0, 0.5, MAX_WIDENING].map(|value| graph.float(Type::F64, value));
    let (len, float) = (graph.size_of(source.shape)[axis], source.ty(graph).float());
    let (len, extent) = (graph.cast(len, Type::F64), graph.binary(Sub, to, from));
    let (step, middle) = (graph.binary(Div, extent, lines), graph.binary(Add, line, half));
    let centre = graph.mul_add(middle, step, from);
    let whole = graph.unary(UnaryOp::Floor, centre);
    let fraction = graph.binary(Sub, centre, whole);
    // That is NaN if the centre is not finite. Each minimum and maximum below skips a NaN.
    let (is_finite, fraction) = (graph.binary(Eq, fraction, fraction), graph.binary(Max, fraction, zero));

    let (low, high) = (graph.binary(Min, from, to), graph.binary(Max, from, to));
    let (low, high) = (graph.binary(Min, low, zero), graph.binary(Max, high, len));
    let (first, end) = (graph.unary(UnaryOp::Floor, low), graph.unary(UnaryOp::Ceil, high));
    let last = graph.binary_int(Sub, end, 1);
    let room = [(whole, first), (last, whole)].map(|(later, earlier)| {
        let lines = graph.binary(Sub, later, earlier);
        let lines = graph.binary(Max, lines, zero);
        let lines = graph.select(is_finite, lines, zero);
        graph.cast(lines, Type::I32)
    });
    let (extent, widest) = (graph.unary(UnaryOp::Abs, extent), graph.binary(Mul, len, most));
    let extent = graph.binary(Min, extent, widest);
    let scale = graph.binary(Div, extent, lines);

    // A far line is held where its whole filter still fits 32 bits.
    let whole = within_a_period(graph, source, axis, whole);
    let [nearest, furthest] = [-1.0, 1.0].map(|sign| graph.float(Type::F64, sign * f64::from(1 << 30)));
    let line = graph.clamp(whole, nearest, furthest);
    let [fraction, scale] = [fraction, scale].map(|value| graph.cast(value, float));
    (Support { line: graph.cast(line, Type::I32), fraction, room, scale }, is_finite)
}
