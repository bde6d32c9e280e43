//! The constructor of conversions.
//!
//! Back ends see conversions between numbers, from `Bool`, between `F32` and `F16`, and of bits. The rest are
//! built from those.

use super::{BinaryOp::*, Conversion, Conversion::*, Graph, Node, Type, UnaryOp, Value, eval};

impl Graph {
    /// Rounds ties to even and clamps; NaN gives 0. To `Bool`, it tests for non-zero.
    pub fn cast(&mut self, value: Value, to: Type) -> Value {
        self.convert(Saturate, value, to)
    }

    /// Changes a value's type.
    pub fn convert(&mut self, how: Conversion, value: Value, to: Type) -> Value {
        let from = self.ty(value);
        if from == to {
            return value;
        }
        if to == Type::Bool {
            return self.binary_int(Ne, value, 0);
        }
        let is_whole = matches!(
            self.node(value),
            Node::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::RoundEven, _)
        ) && to.bytes() >= 4;
        let how = match how {
            Bits if from.is_float() || to.is_float() => Bits,
            // A whole number needs no rounding, and `as` clamps it too.
            Saturate if is_whole => As,
            Saturate if to.is_int() && !self.range(value).fits(to) => Saturate,
            _ => As,
        };
        if how == Bits {
            assert_eq!(from.bytes(), to.bytes(), "a bit cast keeps the size");
        } else if let Some(rewritten) = self.convert_half(how, value, to) {
            return rewritten;
        }
        if let Some(bits) = self.as_const(value) {
            return self.constant(to, eval::convert(how, from, to, eval::Once(bits, 0)));
        }
        match self.node(value) {
            Node::Convert(Bits, inner) if how == Bits => self.convert(Bits, inner, to),
            // An integer conversion that kept the value can be skipped.
            Node::Convert(As, inner) if how != Bits && from.is_int() && self.range(inner).fits(from) => {
                self.convert(how, inner, to)
            }
            Node::Select(cond, a, b) if how == As && from.is_int() && to.is_int() && to.bytes() < from.bytes() => {
                let is_leaf = |arm| matches!(self.node(arm), Node::Const(_) | Node::Convert(..));
                if !is_leaf(a) || !is_leaf(b) {
                    return self.intern(Node::Convert(how, value), to);
                }
                let [a, b] = [a, b].map(|arm| self.convert(As, arm, to));
                self.select(cond, a, b)
            }
            _ => self.intern(Node::Convert(how, value), to),
        }
    }

    fn convert_half(&mut self, how: Conversion, value: Value, to: Type) -> Option<Value> {
        let single = match (self.ty(value), to) {
            (Type::F16, Type::F32) | (Type::F32, Type::F16) => return None,
            (Type::F32, Type::Bf16) => return Some(self.round_to_bf16(value)),
            (Type::Bf16, _) => {
                let bits = self.convert(Bits, value, Type::U16);
                let bits = self.cast(bits, Type::U32);
                let bits = self.binary_int(Shl, bits, 16);
                self.convert(Bits, bits, Type::F32)
            }
            (Type::F16, _) => self.cast(value, Type::F32),
            (from, _) if to.is_half() && from.float() == Type::F32 => self.cast(value, Type::F32),
            _ if to.is_half() => {
                let double = self.cast(value, Type::F64);
                self.round_to_odd(double)
            }
            _ => return None,
        };
        Some(self.convert(how, single, to))
    }

    fn round_to_bf16(&mut self, value: Value) -> Value {
        let bits = self.convert(Bits, value, Type::U32);
        let high = self.binary_int(Shr, bits, 16);
        let odd = self.binary_int(And, high, 1);
        let biased = self.binary_int(Add, bits, 0x7fff);
        let biased = self.binary(Add, biased, odd);
        let rounded = self.binary_int(Shr, biased, 16);
        let (is_nan, quiet) = (self.binary(Ne, value, value), self.binary_int(Or, high, 0x40));
        let result = self.select(is_nan, quiet, rounded);
        let result = self.convert(As, result, Type::U16);
        self.convert(Bits, result, Type::Bf16)
    }

    /// `F64` to `F32`, toward zero, with the last bit set if anything was lost: a second rounding is then exact.
    fn round_to_odd(&mut self, double: Value) -> Value {
        let nearest = self.cast(double, Type::F32);
        let back = self.cast(nearest, Type::F64);
        let [exact, rounded] = [double, back].map(|value| self.unary(UnaryOp::Abs, value));
        let (grew, shrank) = (self.binary(Lt, exact, rounded), self.binary(Lt, rounded, exact));
        let inexact = self.binary(Or, grew, shrank);
        let [grew, inexact] = [grew, inexact].map(|flag| self.cast(flag, Type::U32));
        let bits = self.convert(Bits, nearest, Type::U32);
        let bits = self.binary(Sub, bits, grew);
        let bits = self.binary(Or, bits, inexact);
        self.convert(Bits, bits, Type::F32)
    }
}

impl Type {
    /// The one type of an image that holds scalars of these types: theirs, or an unsigned integer as wide as the widest.
    pub fn carrier(types: impl Iterator<Item = Type> + Clone) -> Type {
        match types.clone().next() {
            Some(first) if types.clone().all(|ty| ty == first) => first,
            _ => Type::int(types.map(Type::bytes).fold(1, usize::max), false),
        }
    }
}

impl Graph {
    /// The low bits of a value as another type, with zeros above them.
    pub fn recast_bits(&mut self, value: Value, to: Type) -> Value {
        let from = self.ty(value);
        if from == to || from == Type::Bool || to == Type::Bool {
            return self.cast(value, to);
        }
        let bits = self.convert(Conversion::Bits, value, from.unsigned());
        let bits = self.convert(Conversion::As, bits, to.unsigned());
        self.convert(Conversion::Bits, bits, to)
    }
}
