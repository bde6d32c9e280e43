//! What a patch asks of each of a multiprocessor's units.

use super::Unrolled;
use super::formula::Memory;
use super::program::{Instruction, Op, Order};
use crate::cuda::plan::Chip;
use crate::ir::{BinaryOp, Graph, Node, Type, UnaryOp, Value};

/// Counts of instructions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub all: f64,
    /// Those of the logic unit, which takes one every other cycle.
    pub logic: f64,
    /// Those of the integer multiplier, which does too.
    pub products: f64,
}

impl Tally {
    const fn of(all: f64, logic: f64, products: f64) -> Tally {
        Tally { all, logic, products }
    }

    const FREE: Tally = Tally::of(0.0, 0.0, 0.0);
    const PLAIN: Tally = Tally::of(1.0, 0.0, 0.0);
    const LOGIC: Tally = Tally::of(1.0, 1.0, 0.0);
    const PRODUCT: Tally = Tally::of(1.0, 0.0, 1.0);

    pub fn add(&mut self, other: Tally, times: f64) {
        self.all += times * other.all;
        self.logic += times * other.logic;
        self.products += times * other.products;
    }

    /// For the operation of an IR value.
    pub fn of_value(graph: &Graph, value: Value) -> Tally {
        use BinaryOp::*;
        let (node, ty) = (graph.node(value), graph.ty(value));
        let is_wide = |value| graph.ty(value).bytes() == 8;
        let mut tally = Tally::FREE;
        let each = match node {
            Node::Binary(Add | Sub | Mul, ..) | Node::MulAdd(..) if ty.is_float() => Tally::PLAIN,
            Node::Unary(UnaryOp::Neg | UnaryOp::Abs, _) if ty.is_float() => Tally::FREE,
            Node::Convert(_, a) if graph.ty(a).is_float() || ty.is_float() => Tally::LOGIC,
            Node::Binary(Div | Rem, _, b) if graph.as_const(b).is_some() && ty != Type::F32 => Tally::of(2.0, 1.0, 1.0),
            Node::Binary(Mul, ..) => Tally::PRODUCT,
            Node::Binary(Add | Sub, ..) => Tally::PLAIN,
            Node::Load { row, col, .. } if !graph.is_here(row, col) => Tally::of(6.0, 2.0, 2.0),
            _ => match graph.cost(&[value]) {
                1 => Tally::LOGIC,
                cost => Tally::of(cost.into(), 0.0, 0.0),
            },
        };
        tally.add(each, if is_wide(value) || node.operands().any(is_wide) { 2.0 } else { 1.0 });
        tally
    }
}

impl Unrolled {
    pub fn tally(&self, graph: &Graph, chip: Chip) -> Tally {
        let mut readers = vec![0u32; self.instructions.len()];
        let operands = self.sequence.regs.iter().flat_map(|reg| self.instructions[reg.0 as usize].operands);
        let delivered = self.deliveries.iter().flat_map(|delivery| delivery.regs.iter().copied());
        operands.chain(delivered).for_each(|reg| readers[reg.0 as usize] += 1);

        let (mut tally, mut has_merged) = (Tally::FREE, vec![false; self.instructions.len()]);
        for reg in &self.sequence.regs {
            let Instruction { op, operands } = self.instructions[reg.0 as usize];
            // One instruction does two sums, a product and a sum, or on newer chips two minima.
            let merges = operands.iter().map(|operand| operand.0 as usize).any(|operand| {
                let inner = self.instructions[operand].op;
                let are_one = match op {
                    Op::Add | Op::Sub => matches!(inner, Op::Add | Op::Sub | Op::Mul),
                    Op::Extreme { .. } => inner == op && chip.architecture >= 90,
                    _ => false,
                };
                are_one && readers[operand] == 1 && !has_merged[operand]
            });
            has_merged[reg.0 as usize] = merges;
            let (each, times) = match op {
                _ if merges => (Tally::FREE, 0.0),
                Op::Word(_) | Op::Uniform(_) | Op::Part(_) | Op::FromWords(_) | Op::ToWord(..) => (Tally::FREE, 0.0),
                Op::Load { memory: Memory::Image(..), .. } => (Tally::FREE, 0.0),
                Op::Load { .. } | Op::Corner(..) => (Tally::PLAIN, 1.0),
                Op::Add | Op::Sub => (Tally::of(1.0, 0.5, 0.25), 1.0),
                Op::Mul | Op::Dot(_) => (Tally::PRODUCT, 1.0),
                Op::Primitive(value) => (Tally::of_value(graph, value), 1.0),
                Op::Extreme { order: Order::Pairs { small }, .. }
                    if chip.architecture < if small { 80 } else { 90 } =>
                {
                    (Tally::LOGIC, 5.0)
                }
                Op::Permute(_) | Op::RoundTwo | Op::Extend(_) | Op::And | Op::Xor | Op::Shr => (Tally::LOGIC, 1.0),
                Op::Extreme { .. } | Op::Distance { .. } => (Tally::LOGIC, 1.0),
            };
            tally.add(each, times);
        }
        tally
    }

    /// The plane and the bytes of each load from shared memory.
    pub fn loads(&self) -> impl Iterator<Item = (usize, u32)> {
        self.sequence.regs.iter().filter_map(|reg| match self.instructions[reg.0 as usize].op {
            Op::Load { memory: Memory::Plane(plane), bytes, .. } => Some((plane, bytes)),
            _ => None,
        })
    }
}
