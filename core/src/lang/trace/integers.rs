//! The methods of integers.

use gridfuse_codegen::ir::{BinaryOp, BinaryOp::*, Conversion, Graph, Range, Type, UnaryOp, UnaryOp::*, Value};

use super::operators::power;

pub(super) fn method(graph: &mut Graph, name: &str, operands: &[Value]) -> Option<Value> {
    let ty = graph.ty(*operands.first()?);
    let zero = graph.int(ty, 0);
    Some(match (name, operands) {
        ("wrapping_add", &[a, b]) => graph.binary(Add, a, b),
        ("wrapping_add_signed", &[a, b]) => {
            let b = graph.convert(Conversion::As, b, ty);
            graph.binary(Add, a, b)
        }
        ("wrapping_sub", &[a, b]) => graph.binary(Sub, a, b),
        ("wrapping_mul", &[a, b]) => graph.binary(Mul, a, b),
        ("wrapping_div", &[a, b]) => graph.binary(Div, a, b),
        ("wrapping_rem", &[a, b]) => graph.binary(Rem, a, b),
        ("wrapping_shl", &[a, b]) => shift(graph, Shl, a, b),
        ("wrapping_shr", &[a, b]) => shift(graph, Shr, a, b),
        ("pow" | "wrapping_pow", &[a, b]) => power(graph, a, b, |graph, a, b| graph.binary(Mul, a, b)),
        ("saturating_add", &[a, b]) => graph.binary(SaturatingAdd, a, b),
        ("saturating_add_signed", &[a, b]) => {
            let (size, falls) = (graph.binary_int(AbsDiff, b, 0), graph.binary_int(Lt, b, 0));
            let [lower, higher] = [SaturatingSub, SaturatingAdd].map(|op| graph.binary(op, a, size));
            graph.select(falls, lower, higher)
        }
        ("saturating_sub", &[a, b]) => graph.binary(SaturatingSub, a, b),
        ("saturating_mul", &[a, b]) => saturating_mul(graph, a, b),
        ("saturating_div", &[a, b]) if ty.is_signed() => {
            let (negated, quotient) = (graph.binary(SaturatingSub, zero, a), graph.binary(Div, a, b));
            let negates = graph.binary_int(Eq, b, -1);
            graph.select(negates, negated, quotient)
        }
        ("saturating_div", &[a, b]) => graph.binary(Div, a, b),
        ("saturating_pow", &[a, b]) => power(graph, a, b, saturating_mul),
        ("saturating_neg", &[a]) => graph.binary(SaturatingSub, zero, a),
        ("saturating_abs", &[a]) => {
            let size = graph.binary(AbsDiff, a, zero);
            graph.cast(size, ty)
        }
        ("div_ceil", &[a, b]) => {
            let (quotient, remainder) = (graph.binary(Div, a, b), graph.binary(Rem, a, b));
            let [a_sign, b_sign] = [a, b].map(|value| graph.binary(Lt, value, zero));
            let flags = [graph.binary(Ne, remainder, zero), graph.binary(Eq, a_sign, b_sign)];
            let rounds_up = graph.all(flags);
            let carry = graph.cast(rounds_up, ty);
            graph.binary(Add, quotient, carry)
        }
        ("abs_diff", &[a, b]) => graph.binary(AbsDiff, a, b),
        ("unsigned_abs", &[a]) => graph.binary(AbsDiff, a, zero),
        ("clamp", &[a, low, high]) => graph.clamp(a, low, high),
        ("signum", &[a]) => {
            let [low, high] = [-i128::from(ty.is_signed()), 1].map(|limit| graph.int(ty, limit));
            graph.clamp(a, low, high)
        }
        ("is_negative", &[a]) => graph.binary(Lt, a, zero),
        ("is_positive", &[a]) => graph.binary(Lt, zero, a),
        ("cast_signed", &[a]) => graph.convert(Conversion::As, a, Type::int(ty.bytes(), true)),
        ("cast_unsigned", &[a]) => graph.convert(Conversion::As, a, ty.unsigned()),
        _ => return on_bits(graph, name, operands),
    })
}

fn on_bits(graph: &mut Graph, name: &str, operands: &[Value]) -> Option<Value> {
    let (a, ty) = (operands[0], graph.ty(operands[0]));
    let chain = |graph: &mut Graph, ops: &[UnaryOp], value| ops.iter().fold(value, |value, &op| graph.unary(op, value));
    let on_complement = |graph: &mut Graph, ops: &[UnaryOp]| {
        let complement = graph.not(a);
        chain(graph, ops, complement)
    };
    Some(match (name, &operands[1..]) {
        ("count_ones", []) => graph.unary(CountOnes, a),
        ("count_zeros", []) => on_complement(graph, &[CountOnes]),
        ("leading_zeros", []) => graph.unary(LeadingZeros, a),
        ("leading_ones", []) => on_complement(graph, &[LeadingZeros]),
        ("trailing_zeros", []) => chain(graph, &[ReverseBits, LeadingZeros], a),
        ("trailing_ones", []) => on_complement(graph, &[ReverseBits, LeadingZeros]),
        ("reverse_bits", []) => graph.unary(ReverseBits, a),
        ("rotate_left", &[count]) => rotate(graph, [Shl, Shr], a, count),
        ("rotate_right", &[count]) => rotate(graph, [Shr, Shl], a, count),
        ("swap_bytes", []) => {
            let bytes: Vec<_> = to_bytes(graph, a).into_iter().rev().collect();
            from_bytes(graph, &bytes, ty)
        }
        ("is_power_of_two", []) => {
            let ones = graph.unary(CountOnes, a);
            graph.binary_int(Eq, ones, 1)
        }
        ("ilog2", []) => {
            let positive = graph.binary_int(Max, a, 1);
            let (top, zeros) = (graph.int(Type::U32, (ty.bits() - 1).into()), graph.unary(LeadingZeros, positive));
            graph.binary(Sub, top, zeros)
        }
        _ => return None,
    })
}

/// A shift by a count of any integer type. Only its low bits matter, and a conversion keeps those.
pub(super) fn shift(graph: &mut Graph, op: BinaryOp, value: Value, count: Value) -> Value {
    let count = graph.convert(Conversion::As, count, graph.ty(value));
    graph.binary(op, value, count)
}

fn rotate(graph: &mut Graph, [forward, back]: [BinaryOp; 2], value: Value, count: Value) -> Value {
    let ty = graph.ty(value);
    let (bits, rest) = (graph.convert(Conversion::As, value, ty.unsigned()), graph.unary(Neg, count));
    let (moved, wrapped) = (shift(graph, forward, bits, count), shift(graph, back, bits, rest));
    let rotated = graph.binary(Or, moved, wrapped);
    graph.convert(Conversion::As, rotated, ty)
}

fn saturating_mul(graph: &mut Graph, a: Value, b: Value) -> Value {
    let ty = graph.ty(a);
    if ty.bytes() < 8 {
        let [a, b] = [a, b].map(|value| graph.cast(value, Type::int(ty.bytes() * 2, ty.is_signed())));
        let exact = graph.binary(Mul, a, b);
        return graph.cast(exact, ty);
    }
    // No type is wider, so divide the limit by one magnitude and compare with the other.
    let [a_sign, b_sign] = [a, b].map(|value| graph.binary_int(Lt, value, 0));
    let is_negative = graph.binary(Xor, a_sign, b_sign);
    let [low, high] = [Range::of(ty).min, Range::of(ty).max].map(|limit| graph.int(ty, limit));
    let limit = graph.select(is_negative, low, high);
    let [a_size, b_size, limit_size] = [a, b, limit].map(|value| graph.binary_int(AbsDiff, value, 0));
    let divisor = graph.binary_int(Max, a_size, 1);
    let room = graph.binary(Div, limit_size, divisor);
    let (overflows, product) = (graph.binary(Lt, room, b_size), graph.binary(Mul, a, b));
    let flags = [overflows, graph.binary_int(Ne, a, 0)];
    let overflows = graph.all(flags);
    graph.select(overflows, limit, product)
}

/// Least significant first.
pub(super) fn to_bytes(graph: &mut Graph, value: Value) -> Vec<Value> {
    let ty = graph.ty(value).unsigned();
    let bits = graph.convert(Conversion::Bits, value, ty);
    let byte = |index| {
        let shifted = graph.binary_int(Shr, bits, 8 * index as i128);
        graph.convert(Conversion::As, shifted, Type::U8)
    };
    (0..ty.bytes()).map(byte).collect()
}

/// The integer whose bytes these are, least significant first.
pub(super) fn from_bytes(graph: &mut Graph, bytes: &[Value], ty: Type) -> Value {
    let zero = graph.int(ty, 0);
    bytes.iter().zip(0..).fold(zero, |low, (&byte, index)| {
        let byte = graph.convert(Conversion::As, byte, ty);
        let placed = graph.binary_int(Shl, byte, 8 * index);
        graph.binary(Or, low, placed)
    })
}
