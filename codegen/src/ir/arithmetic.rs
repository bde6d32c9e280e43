//! The arithmetic of expressions, where it is more than one primitive.

use super::{BinaryOp, BinaryOp::*, Conversion, Edge, Graph, Node, Range, Shape, Type, Value};

impl Graph {
    /// An operator: 8- and 16-bit integers saturate, and wider ones wrap.
    pub fn operator(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        if !ty.is_int() || ty.bytes() > 2 {
            return self.binary(op, a, b);
        }
        match op {
            Add => self.binary(SaturatingAdd, a, b),
            Sub => self.binary(SaturatingSub, a, b),
            Mul | Div if self.overflows(Node::Binary(op, a, b), ty) => {
                let [a, b] = [a, b].map(|value| self.cast(value, Type::int(ty.bytes() * 2, ty.is_signed())));
                let exact = self.binary(op, a, b);
                self.cast(exact, ty)
            }
            _ => self.binary(op, a, b),
        }
    }

    /// `|a - b|` in the operands' type, saturating or wrapping as the operators do.
    pub fn absdiff(&mut self, a: Value, b: Value) -> Value {
        let (ty, exact) = (self.ty(a), self.binary(AbsDiff, a, b));
        self.convert(if ty.bytes() <= 2 { Conversion::Saturate } else { Conversion::As }, exact, ty)
    }

    /// Whether every one of some `Bool`s holds.
    pub fn all(&mut self, flags: impl IntoIterator<Item = Value>) -> Value {
        let always = self.truth(true);
        flags.into_iter().fold(always, |all, flag| self.binary(And, all, flag))
    }

    /// [`select`](Self::select) on each pair.
    pub fn select_each(&mut self, cond: Value, then: &[Value], otherwise: &[Value]) -> Vec<Value> {
        then.iter().zip(otherwise).map(|(&a, &b)| self.select(cond, a, b)).collect()
    }

    /// The rows and the columns of a shape, as `I32`.
    pub fn size_of(&mut self, shape: Shape) -> [Value; 2] {
        [shape.0, shape.0 + 1].map(|slot| self.param(slot, Type::I32))
    }

    /// Whether a coordinate is in `0..len`.
    pub fn is_inside(&mut self, at: Value, len: Value) -> Value {
        let [at, len] = [at, len].map(|value| self.convert(Conversion::As, value, self.ty(value).unsigned()));
        self.binary(Lt, at, len)
    }

    /// The nearest value from `low` to `high`.
    pub fn clamp(&mut self, value: Value, low: Value, high: Value) -> Value {
        let raised = self.binary(Max, value, low);
        self.binary(Min, raised, high)
    }

    /// The `I32` coordinate in `0..len` that `at`, `I32` or `I64`, stands for beyond an edge.
    /// Edges that stand for no coordinate give the nearest.
    pub fn fold_inside(&mut self, edge: &Edge, at: Value, len: Value) -> Value {
        let (ty, last) = (self.ty(at), self.binary_int(Sub, len, 1));
        let inside = if matches!(edge, Edge::Reflect | Edge::Reflect101) {
            // Both mirrors are symmetric about the first edge, and the period fits the unsigned type.
            let repeats = *edge == Edge::Reflect;
            let (below, flipped) = (self.binary_int(Lt, at, 0), self.not(at));
            let flipped = self.binary_int(Add, flipped, (!repeats).into());
            let distance = self.select(below, flipped, at);
            let distance = self.convert(Conversion::As, distance, ty.unsigned());
            let half = self.convert(Conversion::As, if repeats { len } else { last }, ty.unsigned());
            let period = self.binary(Add, half, half);
            let phase = self.binary(Rem, distance, period);
            let back = self.binary(Sub, period, phase);
            let back = self.binary_int(Sub, back, repeats.into());
            self.binary(Min, phase, back)
        } else {
            let (first, last) = (self.int(ty, 0), self.cast(last, ty));
            self.clamp(at, first, last)
        };
        self.convert(Conversion::As, inside, Type::I32)
    }

    /// The narrowest integer type, of at least `bytes`, that holds a range.
    pub fn type_for(range: Range, bytes: usize) -> Option<Type> {
        [1, 2, 4, 8]
            .into_iter()
            .filter(|&size| size >= bytes)
            .map(|size| Type::int(size, range.min < 0))
            .find(|&ty| range.fits(ty))
    }
}
