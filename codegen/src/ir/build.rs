//! Constructors. Each folds constants, drops identities, and rewrites what no back end implements.
//!
//! They take every type: `Bool` computes as an integer that saturates at 1, 16-bit floats compute in `F32`, bit
//! operations on floats act on the bits, and float functions on integers round their result.

use super::{
    BinaryOp, BinaryOp::*, Conversion, FieldId, Graph, Node, Offset, Slot, Table, Type, UnaryOp, Value, View, eval,
};

impl Graph {
    /// A constant, from its bits.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Node::Const(bits & ty.mask()), ty)
    }

    /// A whole number in any type. Integers wrap.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        if ty.is_float() { self.float(ty, value as f64) } else { self.constant(ty, value as u64) }
    }

    /// A number, cast to any type.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        let exact = self.constant(Type::F64, value.to_bits());
        self.cast(exact, ty)
    }

    /// A `Bool` constant.
    pub fn truth(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    /// A run-time scalar.
    pub fn param(&mut self, slot: Slot, ty: Type) -> Value {
        self.intern(Node::Param(slot), ty)
    }

    /// [`Node::Row`] and [`Node::Col`].
    pub fn here(&mut self) -> [Value; 2] {
        [Node::Row, Node::Col].map(|node| self.intern(node, Type::I32))
    }

    /// A table's entry.
    pub fn lookup(&mut self, table: Table, index: Value, ty: Type) -> Value {
        let index = self.convert(Conversion::As, index, Type::U32);
        self.intern(Node::Lookup { table, index }, ty)
    }

    /// Every channel of a pixel in memory.
    pub fn load(&mut self, view: View, [row, col]: [Value; 2]) -> Vec<Value> {
        (0..view.channels).map(|channel| self.intern(Node::Load { view, channel, row, col }, view.ty)).collect()
    }

    /// Every channel of a field, at a coordinate inside it.
    pub fn sample(&mut self, field: FieldId, [row, col]: [Value; 2]) -> Vec<Value> {
        self.read(field, |channel| Node::Sample { field, channel, row, col })
    }

    /// Every channel of a field, at a fixed offset.
    pub fn tap(&mut self, field: FieldId, offset: Offset) -> Vec<Value> {
        self.read(field, |channel| Node::Tap { field, channel, offset })
    }

    /// Every channel of a field, at `I32` offsets, if those are so near that a tile should hold all that they reach.
    pub fn tap_at(&mut self, field: FieldId, [rows, cols]: [Value; 2]) -> Option<Vec<Value>> {
        /// A wider halo is worth loading only for the many reads of a loop.
        const NEAR: i128 = 4;
        const FAR: i128 = 127;
        let ranges = [rows, cols].map(|offset| self.range(offset));
        let halo = ranges.map(|range| range.max.max(-range.min));
        let is_fixed = ranges.iter().all(|range| range.min == range.max);
        let is_in_loop = || self.cone([rows, cols]).into_iter().any(|value| matches!(self.node(value), Node::Var(_)));
        match halo[0].max(halo[1]) {
            ..=FAR if is_fixed => Some(self.tap(field, Offset::shifted(ranges[0].min as i32, ranges[1].min as i32))),
            widest @ ..=FAR if widest <= NEAR || is_in_loop() => Some(self.read(field, |channel| Node::TapAt {
                field,
                channel,
                rows,
                cols,
                halo: halo.map(|len| len as u8),
            })),
            _ => None,
        }
    }

    fn read(&mut self, field: FieldId, node: impl Fn(u32) -> Node) -> Vec<Value> {
        let values = self.field(field).values.clone();
        values.iter().zip(0..).map(|(&value, channel)| self.intern(node(channel), self.ty(value))).collect()
    }

    /// Any node, through its own constructor.
    pub fn add(&mut self, node: Node, ty: Type) -> Value {
        match node {
            Node::Unary(op, a) => self.unary(op, a),
            Node::Binary(op, a, b) => self.binary(op, a, b),
            Node::Convert(how, a) => self.convert(how, a, ty),
            Node::Select(c, a, b) => self.select(c, a, b),
            Node::MulAdd(a, b, c) => self.mul_add(a, b, c),
            Node::Result { of, index } => self.loop_result(of, index),
            _ => self.intern(node, ty),
        }
    }

    /// `if cond { then } else { otherwise }`.
    pub fn select(&mut self, cond: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.ty(then);
        assert_eq!((self.ty(cond), self.ty(otherwise)), (Type::Bool, ty), "select: operand types");
        match (self.as_const(cond), self.as_const(then), self.as_const(otherwise)) {
            (Some(0), ..) => otherwise,
            (Some(_), ..) => then,
            _ if then == otherwise => then,
            (_, _, Some(0)) if ty == Type::Bool => self.binary(And, cond, then),
            (_, Some(1), _) if ty == Type::Bool => self.binary(Or, cond, otherwise),
            (_, Some(1), Some(0)) if ty.is_int() => self.cast(cond, ty),
            _ => match self.chosen_mirror(cond, [then, otherwise]) {
                Some(sample) => self.intern(sample, ty),
                None => self.intern(Node::Select(cond, then, otherwise), ty),
            },
        }
    }

    /// An argument's choice between an image and its mirror image is one sample, at a place that it chooses.
    fn chosen_mirror(&mut self, cond: Value, arms: [Value; 2]) -> Option<Node> {
        let sample = |arm: Value| match self.node(arm) {
            Node::Sample { field, channel, row, col } => Some((field, channel, [row, col])),
            _ => None,
        };
        let samples = arms.map(sample);
        if !matches!(self.node(cond), Node::Param(_)) || samples == [None; 2] {
            return None;
        }
        let here = self.here();
        let (field, channel, places) = samples.into_iter().flatten().find_map(|(field, channel, _)| {
            let place = |side: usize| match samples[side] {
                _ if arms[side] == self.field(field).values[channel as usize] => Some(here),
                other => other.filter(|it| (it.0, it.1) == (field, channel)).map(|it| it.2),
            };
            Some((field, channel, [place(0)?, place(1)?]))
        })?;
        // Only then is the pixel itself known to lie inside the field.
        let size = self.size_of(self.field(field).shape);
        let at = [0, 1].map(|axis| {
            let last = self.binary_int(Sub, size[axis], 1);
            let (mirrored, [then, otherwise]) = (self.binary(Sub, last, here[axis]), places.map(|at| at[axis]));
            let is_mirror = [then, otherwise].iter().all(|at| [here[axis], mirrored].contains(at));
            is_mirror.then(|| self.select(cond, then, otherwise))
        });
        Some(Node::Sample { field, channel, row: at[0]?, col: at[1]? })
    }

    /// `a * b + c` on floats, rounded once.
    pub fn mul_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let ty = self.ty(a);
        assert_eq!((self.ty(b), self.ty(c)), (ty, ty), "mul_add: operand types");
        if !matches!(ty, Type::F32 | Type::F64) {
            let [a, b, c] = [a, b, c].map(|value| self.cast(value, ty.float()));
            let result = self.mul_add(a, b, c);
            return self.cast(result, ty);
        }
        match [a, b, c].map(|value| self.as_const(value)) {
            [Some(a), Some(b), Some(c)] => self.constant(ty, eval::mul_add(ty, a, b, c)),
            _ => self.intern(Node::MulAdd(a, b, c), ty),
        }
    }

    /// Flips every bit.
    pub fn not(&mut self, a: Value) -> Value {
        let ones = self.constant(self.ty(a), u64::MAX);
        self.binary(Xor, a, ones)
    }

    /// An operation on one value.
    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        use UnaryOp::*;
        let ty = self.ty(a);
        let counts = matches!(op, CountOnes | LeadingZeros);
        let on_bits = counts || op == ReverseBits;
        let detour = match op {
            _ if on_bits => (ty != ty.unsigned()).then_some((Conversion::Bits, ty.unsigned())),
            Floor | Ceil | Trunc | RoundEven if !ty.is_float() => return a,
            Abs if self.range(a).min >= 0 => return a,
            Neg if ty == Type::Bool => return self.truth(false),
            Neg | Abs if ty.is_int() => None,
            _ => (ty != ty.float()).then_some((Conversion::Saturate, ty.float())),
        };
        if let Some((how, work)) = detour {
            let a = self.convert(how, a, work);
            let result = self.unary(op, a);
            return if counts { result } else { self.convert(how, result, ty) };
        }
        let result = if counts { Type::U32 } else { ty };
        match self.as_const(a) {
            Some(bits) => self.constant(result, eval::unary(op, ty, eval::Once(bits, 0))),
            None => self.intern(Node::Unary(op, a), result),
        }
    }

    /// An operation on a value and a whole number.
    pub fn binary_int(&mut self, op: BinaryOp, a: Value, b: i128) -> Value {
        let b = self.int(self.ty(a), b);
        self.binary(op, a, b)
    }

    /// An operation on two values of one type.
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        assert_eq!(ty, self.ty(b), "{op:?}: operand types");
        if let Some(rewritten) = self.legalise(op, a, b) {
            return rewritten;
        }
        let result = match op {
            _ if op.compares() => Type::Bool,
            AbsDiff => ty.unsigned(),
            _ => ty,
        };
        let rank = |value: Value| (self.as_const(value).is_some(), value);
        let (a, b) = if op.commutes() && rank(a) > rank(b) { (b, a) } else { (a, b) };
        if let (Some(a), Some(b)) = (self.as_const(a), self.as_const(b)) {
            return self.constant(result, eval::binary(op, ty, eval::Once(a, b)));
        }
        if !ty.is_float()
            && let Some(simpler) = self.simplify_int(op, a, b)
        {
            return simpler;
        }
        self.intern(Node::Binary(op, a, b), result)
    }

    /// Rewrites an operation that is not a primitive at its type.
    fn legalise(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let (how, work) = match op {
            And | Or | Xor | Shl | Shr if ty.is_float() => (Conversion::Bits, ty.unsigned()),
            Pow | Atan2 | Hypot if !ty.is_float() => (Conversion::Saturate, ty.float()),
            _ if ty.is_half() => (Conversion::Saturate, Type::F32),
            And | Or | Xor => return None,
            Sub if ty == Type::Bool => return Some(self.binary(SaturatingSub, a, b)),
            _ if ty == Type::Bool && matches!(op, Ne) && self.as_const(b) == Some(0) => return Some(a),
            _ if ty == Type::Bool => (Conversion::Saturate, Type::U8),
            SaturatingAdd | SaturatingSub if ty.bytes() > 2 => return Some(self.saturate_wide(op, a, b)),
            AbsDiff if ty.is_float() => {
                let difference = self.binary(Sub, a, b);
                return Some(self.unary(UnaryOp::Abs, difference));
            }
            _ => return None,
        };
        let [a, b] = [a, b].map(|value| self.convert(how, value, work));
        let result = self.binary(op, a, b);
        Some(if op.compares() { result } else { self.convert(how, result, ty) })
    }

    fn saturate_wide(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let (ty, adds) = (self.ty(a), op == SaturatingAdd);
        let wrapped = self.binary(if adds { Add } else { Sub }, a, b);
        if ty.is_float() {
            return wrapped;
        }
        let limits = super::Range::of(ty);
        let (low, high) = (self.int(ty, limits.min), self.int(ty, limits.max));
        // The result should be below `a` exactly when a negative is added or a positive is subtracted.
        let zero = self.int(ty, 0);
        let should_fall = if adds { self.binary(Lt, b, zero) } else { self.binary(Lt, zero, b) };
        let fell = self.binary(Lt, wrapped, a);
        let overflowed = self.binary(Xor, should_fall, fell);
        let limit = self.select(should_fall, low, high);
        self.select(overflowed, limit, wrapped)
    }

    fn simplify_int(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        let (left, right) = (self.range(a), self.range(b));
        let cannot_overflow = !self.overflows(Node::Binary(op, a, b), ty);
        match (op, self.as_const(b)) {
            (Add | Sub | SaturatingAdd | SaturatingSub | Or | Xor | Shl | Shr, Some(0)) | (Mul | Div, Some(1)) => {
                Some(a)
            }
            (And, Some(bits)) if bits == ty.mask() => Some(a),
            (Or, Some(bits)) if bits == ty.mask() => Some(b),
            (And | Or | Min | Max, _) if a == b => Some(a),
            (AbsDiff, Some(0)) if left.min >= 0 => Some(self.convert(Conversion::As, a, ty.unsigned())),
            (SaturatingAdd, _) if cannot_overflow => Some(self.binary(Add, a, b)),
            (SaturatingSub, _) if cannot_overflow => Some(self.binary(Sub, a, b)),
            (Min | Max, _) if left.max <= right.min => Some(if op == Min { a } else { b }),
            (Min | Max, _) if right.max <= left.min => Some(if op == Min { b } else { a }),
            (Div, Some(bits)) if left.min >= 0 && right.min > 0 && bits.is_power_of_two() => {
                Some(self.binary_int(Shr, a, bits.ilog2().into()))
            }
            _ => None,
        }
    }
}
