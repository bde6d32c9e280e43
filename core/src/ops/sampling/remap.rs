//! Sampling at coordinates that are floats.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Type, UnaryOp, Value};
use gridfuse_codegen::tape::OpCall;

use super::interpolate::{Footprint, Inter, interpolate, interpolate_numbers};
use super::source::{Border, Input, Line, Source};
use crate::expr::Tape;
use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::{Expr, Pixel, PtrTraits, Result};

/// `src` at column `x` and row `y`, for each pixel of those two maps. Integer coordinates are pixel centres.
///
/// `Nearest` rounds ties to even, and an [`Inter`] that widens is an error. No coordinate reads outside the image: an
/// infinite or NaN one gives a constant border's value, and some pixel of the image under any other border.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 2), &[0u8, 100])?;
/// let x = dev.upload((1, 3), &[0.25, 1.0, f32::NAN])?;
/// assert_eq!(dev.eval(remap(&src, &x, 0.0, Inter::Linear, Border::Constant(7)))?.to_vec()?, [25, 100, 7]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn remap<P: PtrTraits<Value: Pixel>>(
    src: P,
    x: impl PtrTraits<Value = f32>,
    y: impl PtrTraits<Value = f32>,
    inter: Inter,
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    node((own(src), own(x), own(y)), move |tape, operands| {
        let input = Input::new(tape, "remap", operands[0], border)?;
        record(tape, input, &operands[1..], inter)
    })
}

fn record(tape: &mut Tape, mut input: Input, maps: &[Item], inter: Inter) -> Result<Item> {
    input.size = input.size.apart("sampled");
    let sampled = input.apply(tape, lower, input.size, maps, &[inter.at_points(input.operation)?])?;
    // The maps are read at the pixel itself, so the result is as they are: perhaps unsized, perhaps in an update.
    Ok(Item { expression: sampled.expression, ..tape.meet(input.operation, maps) })
}

fn lower(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    sample(graph, &source, Inter::ALL[call.words[0] as usize], [call.operands[1][0], call.operands[0][0]])
}

/// The source at a row and a column that may be any floats.
pub(crate) fn sample(graph: &mut Graph, source: &Source, inter: Inter, at: [Value; 2]) -> Bundle {
    // The short way may read outside a tiny source, where a loop must not run.
    if inter == Inter::Nearest || graph.has_long_loop(&graph.cone(source.values.clone())) {
        return sample_anywhere(graph, source, inter, at);
    }
    let (usual, holds) = sample_inside(graph, source, inter, at);
    let (fails, first_new) = (graph.not(holds), graph.len());
    let other = sample_anywhere(graph, source, inter, at);
    graph.seldom(fails, &other, &usual, first_new)
}

/// The sample, with no thought for the border; and whether that holds. It does for a footprint that is a line clear of
/// every edge, which also rules out a coordinate that is NaN, since that becomes 0.
fn sample_inside(graph: &mut Graph, source: &Source, inter: Inter, at: [Value; 2]) -> (Bundle, Value) {
    let (shifts, size) = (inter.shifts(), graph.size_of(source.shape));
    let (before, lines) = (i128::from(1 - shifts.start()), shifts.clone().count() as i128);
    let wholes = at.map(|at| graph.unary(UnaryOp::Floor, at));
    let bases = wholes.map(|whole| graph.cast(whole, Type::I32));
    let are_inside = [0, 1].map(|axis| {
        let (clearance, room) =
            (graph.binary_int(Sub, bases[axis], before), graph.binary_int(Sub, size[axis], lines + 1));
        let room = graph.binary_int(Max, room, 0);
        graph.is_inside(clearance, room)
    });
    let (is_inside, anywhere) = (graph.all(are_inside), graph.int(Type::I32, before));
    let footprints = [0, 1].map(|axis| {
        let base = graph.select(is_inside, bases[axis], anywhere);
        let line = |shift: i32| {
            let index = graph.binary_int(Add, base, shift.into());
            Line::inside(graph, index)
        };
        Footprint { lines: shifts.clone().map(line).collect(), fraction: graph.binary(Sub, at[axis], wholes[axis]) }
    });
    let (pixel, are_numbers) = interpolate_numbers(graph, source, inter, footprints);
    (pixel, graph.binary(And, is_inside, are_numbers))
}

fn sample_anywhere(graph: &mut Graph, source: &Source, inter: Inter, at: [Value; 2]) -> Bundle {
    let at = at.map(|at| if inter == Inter::Nearest { graph.unary(UnaryOp::RoundEven, at) } else { at });
    let footprints = [0, 1].map(|axis| footprint(graph, source, inter, axis, at[axis]));
    // Weights need not add up to exactly 1, so a constant border is selected, not blended with itself.
    let touches = [0, 1].map(|axis| {
        let (is_number, never) = (graph.binary(Eq, at[axis], at[axis]), graph.truth(false));
        let any_line = footprints[axis].lines.iter().fold(never, |any, line| graph.binary(Or, any, line.exists));
        graph.binary(And, is_number, any_line)
    });
    let (touches, pixel) = (graph.all(touches), interpolate(graph, source, inter, footprints));
    source.or_constant(graph, touches, pixel)
}

fn footprint(graph: &mut Graph, source: &Source, inter: Inter, axis: usize, at: Value) -> Footprint {
    let whole = graph.unary(UnaryOp::Floor, at);
    // The maximum turns the NaN of a coordinate that is not finite into 0.
    let (fraction, float) = (graph.binary(Sub, at, whole), source.ty(graph).float());
    let (fraction, zero) = (graph.cast(fraction, float), graph.float(float, 0.0));
    let fraction = graph.binary(Max, fraction, zero);
    let whole = within_a_period(graph, source, axis, whole);
    let base = graph.cast(whole, Type::I32);
    let lines = inter.shifts().map(|shift| {
        let (hold, limit) = if shift > 0 { (Min, i32::MAX - shift) } else { (Max, i32::MIN - shift) };
        let held = graph.binary_int(hold, base, limit.into());
        let shifted = graph.binary_int(Add, held, shift.into());
        source.line(graph, axis, shifted)
    });
    Footprint { lines: lines.collect(), fraction }
}

/// A whole coordinate, less the whole periods of a border that repeats, so that a far one still fits 32 bits.
pub(super) fn within_a_period(graph: &mut Graph, source: &Source, axis: usize, whole: Value) -> Value {
    let Some(period) = source.period(graph, axis, Type::F64) else { return whole };
    let (whole, minus_one) = (graph.cast(whole, Type::F64), graph.float(Type::F64, -1.0));
    let back = graph.binary(Div, minus_one, period);
    let periods = graph.binary(Mul, whole, back);
    let periods = graph.unary(UnaryOp::RoundEven, periods);
    graph.mul_add(periods, period, whole)
}
