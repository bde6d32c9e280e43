//! The instruction for a value whose operands are known.

use gridfuse_codegen::ir::eval::Lane;
use gridfuse_codegen::ir::{BinaryOp, Conversion, Node, Type, Value, View};

use super::fuse::{Factor, Fused, Nested, Scaled};
use super::{Builder, UNUSED};
use crate::backend::cpu::code::{Action, Level, Register};
use crate::backend::cpu::loops::channels::MOST_TOGETHER;
use crate::backend::cpu::loops::primitives;
use crate::backend::cpu::loops::scaled::Form;

impl Builder<'_> {
    pub(super) fn primitive(&mut self, value: Value) -> Register {
        let (graph, ty) = (self.graph, self.graph.ty(value));
        let bytes = ty.bytes();
        if let Some(fused) = Fused::find(graph, &self.facts, value) {
            return self.fused(fused, ty);
        }
        match graph.node(value) {
            Node::Const(bits) => self.constant(bytes, bits),
            Node::Param(slot) => self.emit(Action::Argument(slot), bytes, Level::Run, &[]),
            Node::Row => self.emit(Action::Rows, bytes, Level::Row, &[]),
            Node::Col => self.emit(Action::Cols, bytes, Level::Column, &[]),
            Node::Tap { field, channel, offset } => {
                self.emit(Action::Tap { field, channel, offset }, bytes, Level::Pixel, &[])
            }
            Node::TapAt { field, channel, rows, cols, halo } => {
                let offsets = [rows, cols].map(|offset| self.known[&offset]);
                let level = if self.join(&offsets) <= Level::Patch { Level::Patch } else { Level::Pixel };
                let offsets = offsets.map(|offset| self.widen(offset, level));
                self.emit(Action::TapAt { field, channel, halo }, bytes, Level::Pixel, &offsets)
            }
            Node::Result { of, index } => Register(self.known[&of].0 + index),
            Node::Lookup { table, index } => {
                let index = self.known[&index];
                self.emit(Action::Lookup(table), bytes, self.level(index), &[index])
            }
            Node::Load { view, channel, row, col } if graph.is_here(row, col) => self.read(view, channel, [UNUSED; 2]),
            Node::Load { view, channel, row, col } => self.read(view, channel, [self.known[&row], self.known[&col]]),
            Node::Unary(op, a) => self.map(primitives::unary(op, graph.ty(a)), bytes, a),
            Node::Convert(how, a) => {
                let from = graph.ty(a);
                let wraps = how == Conversion::As && !from.is_float() && !ty.is_float();
                if how == Conversion::Bits || wraps && from.bytes() == bytes {
                    return self.known[&a];
                }
                self.map(primitives::convert(how, from, ty), bytes, a)
            }
            Node::Binary(op, a, b) => self.binary(op, [a, b], bytes),
            Node::Select(cond, a, b) => self.select(self.known[&cond], self.known[&a], self.known[&b]),
            Node::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.known[&operand]);
                let level = self.join(&[a, b, c]);
                let [a, b] = self.vector_first([a, b], true, level);
                let body = primitives::mul_add(ty, [b, c].map(|operand| self.is_scalar(operand, level)));
                self.apply(body, bytes, level, &[a, b, c])
            }
            node @ (Node::Step
            | Node::Origin
            | Node::Stride
            | Node::Var(_)
            | Node::Sample { .. }
            | Node::Loop { .. }
            | Node::List(..)) => {
                unreachable!("{node:?} is bound before it is used, or planned away")
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, operands: [Value; 2], bytes: usize) -> Register {
        use BinaryOp::*;
        let commutes = matches!(op, Add | Mul | SaturatingAdd | AbsDiff | Min | Max | And | Or | Xor | Eq | Ne);
        let pair = operands.map(|operand| self.known[&operand]);
        let level = self.join(&pair);
        let [first, second] = self.vector_first(pair, commutes, level);
        let body = primitives::binary(op, self.graph.ty(operands[0]), self.is_scalar(second, level));
        self.apply(body, bytes, level, &[first, second])
    }

    fn fused(&mut self, fused: Fused, ty: Type) -> Register {
        match fused {
            Fused::Weighed(fused) => self.weighed_taps(fused, ty),
            Fused::Scaled(fused) => self.scaled(fused, ty),
            Fused::Guarded(fused) => {
                let operands = fused.operands.map(|operand| self.known[&operand]);
                let level = self.join(&operands);
                let operands = operands.map(|operand| self.widen(operand, level));
                self.apply((fused.make_loop)(), ty.bytes(), level, &operands)
            }
            Fused::Descaled(fused) => self.map((fused.make_loop)(fused.bias, fused.shift), ty.bytes(), fused.sum),
            Fused::Nested(Nested { conditions, arms: [then, kept] }) => {
                let both = self.binary(BinaryOp::And, conditions, 1);
                self.select(both, self.known[&then], self.known[&kept])
            }
        }
    }

    fn scaled(&mut self, fused: Scaled, ty: Type) -> Register {
        // The identities of multiplication and addition. For floats the second is -0.0.
        let (one, zero) = match ty {
            Type::F32 => (1f32.to_word(), (-0f32).to_word()),
            Type::F64 => (1f64.to_word(), (-0f64).to_word()),
            _ => (1, 0),
        };
        let factor = match fused.factor.unwrap_or(Factor::Bits(one)) {
            Factor::Value(factor) => self.known[&factor],
            Factor::Bits(bits) => self.constant(ty.bytes(), bits),
        };
        let addend = fused.addend.map(|addend| self.known[&addend]).unwrap_or_else(|| self.constant(ty.bytes(), zero));
        let source = self.known[&fused.source];
        let level = Level::Column.join(self.join(&[source, factor, addend]));
        let form = match fused.factor {
            _ if self.is_scalar(addend, level) => Form::FactorAndScalarAddend,
            Some(_) => Form::FactorAndAddend,
            None => Form::Addend,
        };
        let source = self.widen(source, level);
        self.apply((fused.make_loop)(form), ty.bytes(), level, &[source, factor, addend])
    }

    /// One channel of a pixel, read along with the others. The coordinates of the pixel itself are `UNUSED`.
    fn read(&mut self, view: View, channel: u32, at: [Register; 2]) -> Register {
        let is_here = at == [UNUSED; 2];
        let together = is_here || view.channels as usize <= MOST_TOGETHER;
        let (first, count) = if together { (0, view.channels) } else { (channel, 1) };
        if let Some(out) = self.reads.get(&(view, first, at)) {
            return Register(out.0 + channel - first);
        }
        let (action, level, inputs) = if is_here {
            (Action::Load { view, in_place: count == 1 && !self.written.contains(&view) }, Level::Pixel, at)
        } else {
            let level = self.join(&at);
            (Action::Gather { view, first, count }, level, [at[0], self.widen(at[1], level)])
        };
        let out = self.emit(action, view.ty.bytes(), level, &inputs);
        (1..count).for_each(|_| _ = self.register(view.ty.bytes(), level));
        self.reads.insert((view, first, at), out);
        Register(out.0 + channel - first)
    }

    /// Loops take a scalar in second place only.
    fn vector_first(&mut self, mut pair: [Register; 2], commutes: bool, level: Level) -> [Register; 2] {
        if commutes && self.is_scalar(pair[0], level) {
            pair.reverse();
        }
        [self.widen(pair[0], level), pair[1]]
    }
}
