//! How types, constants and primitives are written.
//!
//! Narrow integers are held in 32 bits, extended as their type is, and 16-bit floats as their bits.

use crate::ir::{BinaryOp, Conversion, Graph, Node, Range, Type, Type::*, UnaryOp, Value};

/// The type of a variable.
pub(crate) fn register(ty: Type) -> Type {
    match ty {
        U8 | U16 | F16 | Bf16 => U32,
        I8 | I16 => I32,
        other => other,
    }
}

/// The integer type through which a scalar moves to and from memory.
pub(crate) fn storage(ty: Type) -> Type {
    if ty.is_int() { ty } else { ty.unsigned() }
}

/// The unsigned variable that holds a scalar's bits.
pub(crate) fn carrier(ty: Type) -> Type {
    register(ty.unsigned())
}

pub(crate) fn literal(ty: Type, bits: u64) -> String {
    match register(ty) {
        Bool => (bits != 0).to_string(),
        F32 => format!("__uint_as_float({bits:#x}u /* {:?} */)", f32::from_bits(bits as u32)),
        F64 => format!("__longlong_as_double({bits:#x}u /* {:?} */)", f64::from_bits(bits)),
        U32 => format!("{bits}u"),
        U64 => format!("(u64){bits}u"),
        wide => match (ty.int_value(bits), if wide == I64 { "(i64)" } else { "" }) {
            (value, cast) if value == Range::of(wide).min => format!("({cast}{} - 1)", value + 1),
            (value @ ..0, cast) => format!("({cast}{value})"),
            (value, cast) => format!("{cast}{value}"),
        },
    }
}

/// A value from an expression of its [`storage`] type.
pub(crate) fn from_bits(ty: Type, bits: &str) -> String {
    match ty {
        Bool => format!("({bits} != 0)"),
        F32 => format!("__uint_as_float({bits})"),
        F64 => format!("__longlong_as_double({bits})"),
        _ => bits.to_owned(),
    }
}

/// A value as its [`carrier`]. A narrow signed one has ones above its own bits.
pub(crate) fn to_bits(ty: Type, value: &str) -> String {
    match ty {
        F32 => format!("__float_as_uint({value})"),
        F64 => format!("(u64)__double_as_longlong({value})"),
        _ if register(ty) == carrier(ty) => value.to_owned(),
        _ => format!("({}){value}", carrier(ty)),
    }
}

/// An integer expression, brought back into its type's range by dropping bits.
fn wrapped(ty: Type, expression: String) -> String {
    format!("({ty})({expression})")
}

fn clamped(from: Type, to: Type, range: Range, value: String) -> String {
    let (limits, wide) = (Range::of(to), register(from));
    let bound = |limit: i128| literal(wide, limit as u64 & wide.mask());
    let raised =
        if range.min < limits.min { format!("greater(({wide})({value}), {})", bound(limits.min)) } else { value };
    if range.max > limits.max { format!("lesser(({wide})({raised}), {})", bound(limits.max)) } else { raised }
}

/// `name` for `f64`, `namef` for `f32`.
fn float_function(ty: Type, name: &str, operands: &str) -> String {
    format!("{name}{}({operands})", if ty == F32 { "f" } else { "" })
}

/// NVIDIA's assembler can lose a 32-bit negation before a minimum or a maximum, but not a subtraction.
fn zero_to_negate(ty: Type) -> String {
    if ty.bytes() == 8 { "0".into() } else { format!("({})unseen_zero()", register(ty)) }
}

pub(crate) fn unary(op: UnaryOp, ty: Type, a: &str) -> String {
    let (bits, long) = (carrier(ty), if ty.bytes() == 8 { "ll" } else { "" });
    let spare = bits.bits() - ty.bits();
    match op {
        UnaryOp::Neg if ty.is_float() => format!("-{a}"),
        UnaryOp::Neg => wrapped(ty, format!("{} - ({bits}){a}", zero_to_negate(ty))),
        UnaryOp::Abs if ty.is_float() => float_function(ty, "fabs", a),
        UnaryOp::Abs => wrapped(ty, format!("{a} < 0 ? 0 - ({bits}){a} : ({bits}){a}")),
        UnaryOp::Sqrt => float_function(ty, "sqrt", a),
        UnaryOp::Floor => float_function(ty, "floor", a),
        UnaryOp::Ceil => float_function(ty, "ceil", a),
        UnaryOp::Trunc => float_function(ty, "trunc", a),
        UnaryOp::RoundEven => float_function(ty, "rint", a),
        UnaryOp::CountOnes => format!("__popc{long}({a})"),
        UnaryOp::LeadingZeros => format!("__clz{long}({a}) - {spare}"),
        UnaryOp::ReverseBits => format!("__brev{long}({a}) >> {spare}"),
        UnaryOp::Math(function) => float_function(ty, &format!("{function:?}").to_lowercase(), a),
    }
}

pub(crate) fn mul_add(ty: Type, operands: &str) -> String {
    float_function(ty, "fma", operands)
}

/// What range analysis has proved of an integer operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overflow {
    Possible,
    /// Not at any pixel that matters, but the unused corners of a tile hold anything, and C must not see it.
    OnlyInGarbage,
    Never,
}

pub(crate) fn binary(op: BinaryOp, ty: Type, a: &str, b: &str, overflow: Overflow) -> String {
    use BinaryOp::*;
    let (wide, bits) = (register(ty), carrier(ty));
    let modular = |symbol: &str, b: &str| match overflow {
        Overflow::Possible => wrapped(ty, format!("({bits}){a} {symbol} {b}")),
        Overflow::OnlyInGarbage if ty.is_signed() => format!("({bits}){a} {symbol} {b}"),
        Overflow::Never if ty.is_signed() && op == Shl => format!("({bits}){a} {symbol} {b}"),
        _ => format!("{a} {symbol} {b}"),
    };
    let saturated = |symbol: &str| {
        let any = Range { min: if op == SaturatingAdd && !ty.is_signed() { 0 } else { i128::MIN }, max: i128::MAX };
        clamped(I32, ty, any, format!("(u32){a} {symbol} (u32){b}"))
    };
    let count = format!("({b} & {})", ty.bits() - 1);
    match op {
        Eq => format!("{a} == {b}"),
        Ne => format!("{a} != {b}"),
        Lt => format!("{a} < {b}"),
        Le => format!("{a} <= {b}"),
        Add if ty.is_float() => format!("{a} + {b}"),
        Sub if ty.is_float() => format!("{a} - {b}"),
        Mul if ty.is_float() => format!("{a} * {b}"),
        Div if ty.is_float() => format!("{a} / {b}"),
        Rem if ty.is_float() => float_function(ty, "fmod", &format!("{a}, {b}")),
        Min if ty.is_float() => format!("float_min({a}, {b})"),
        Max if ty.is_float() => format!("float_max({a}, {b})"),
        Hypot => format!("hypotenuse({a}, {b})"),
        Pow | Atan2 => float_function(ty, &format!("{op:?}").to_lowercase(), &format!("{a}, {b}")),
        Add => modular("+", b),
        Sub => modular("-", b),
        Mul => modular("*", b),
        Shl => modular("<<", &count),
        Shr => format!("{a} >> {count}"),
        Div => wrapped(ty, format!("divide(({wide}){a}, ({wide}){b})")),
        Rem => format!("modulo(({wide}){a}, ({wide}){b})"),
        SaturatingAdd => saturated("+"),
        SaturatingSub => saturated("-"),
        AbsDiff if ty.bytes() <= 4 => format!("{}({a}, {b}, 0u)", if ty.is_signed() { "__sad" } else { "__usad" }),
        AbsDiff => format!("{a} < {b} ? (u64){b} - (u64){a} : (u64){a} - (u64){b}"),
        Min => format!("lesser({a}, {b})"),
        Max => format!("greater({a}, {b})"),
        And => format!("{a} & {b}"),
        Or => format!("{a} | {b}"),
        Xor => format!("{a} ^ {b}"),
    }
}

/// `range` is the operand's.
pub(crate) fn convert(how: Conversion, from: Type, to: Type, range: Range, a: &str) -> String {
    match (how, from, to) {
        (Conversion::Bits, ..) => from_bits(to, &format!("({}){}", storage(to), to_bits(from, a))),
        (_, F16, _) => format!("f16_to_f32({a})"),
        (_, _, F16) => format!("f32_to_f16({a})"),
        (Conversion::Saturate, F32, U8 | I8 | U16 | I16) => format!("round_to_{to}({a})"),
        _ if from.is_float() && to.is_int() => {
            let whole = if how == Conversion::Saturate { float_function(from, "rint", a) } else { a.to_owned() };
            clamped(to, to, Range::of(register(to)), format!("to_{}({whole})", register(to)))
        }
        (Conversion::Saturate, ..) => clamped(from, to, range, a.to_owned()),
        _ if to.is_int() && range.fits(to) => a.to_owned(),
        _ => format!("({to}){a}"),
    }
}

/// A value that is computed from its operands alone, which have these names.
pub(crate) fn arithmetic(graph: &Graph, value: Value, names: &[String]) -> String {
    let (node, ty) = (graph.node(value), graph.ty(value));
    match node {
        Node::Unary(op, a) => unary(op, graph.ty(a), &names[0]),
        Node::Binary(op, a, _) => {
            let overflow = match graph.overflows(node, ty) {
                true => Overflow::Possible,
                false if graph.fields().len() > 0 => Overflow::OnlyInGarbage,
                false => Overflow::Never,
            };
            let negates = matches!(op, BinaryOp::Sub | BinaryOp::SaturatingSub) && graph.as_const(a) == Some(0);
            let left = if negates && ty.is_int() && ty.bytes() < 8 { zero_to_negate(ty) } else { names[0].clone() };
            binary(op, graph.ty(a), &left, &names[1], overflow)
        }
        Node::Convert(how, a) => convert(how, graph.ty(a), ty, graph.range(a), &names[0]),
        Node::Select(..) => format!("{} ? {} : {}", names[0], names[1], names[2]),
        Node::MulAdd(..) => mul_add(ty, &names.join(", ")),
        _ => unreachable!("{node:?} is bound before it is used"),
    }
}
