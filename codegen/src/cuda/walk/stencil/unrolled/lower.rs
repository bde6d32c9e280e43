//! Unrolls a formula over the pixels of a patch.

use rustc_hash::FxHashMap;

use super::Shape;
use super::formula::{Formula, Kind, Memory, Position, Read, Term};
use super::pairs::Pairs;
use super::program::{Byte, Instruction, Op, Order, Program, Reg, ZERO, ZERO_BYTE};
use crate::cuda::method::unrounded;
use crate::cuda::plan::alignment;
use crate::ir::{Graph, Node, Type, eval};

pub(super) struct Lowering<'a> {
    pub graph: &'a Graph,
    pub formula: &'a Formula,
    pub program: Program,
    pub pairs: Pairs,
    shape: Shape,
    /// The column of each plane at the patch's corner.
    corners: &'a dyn Fn(usize) -> i64,
    /// The register of each term at each position. That of a paired term holds its partner's value too.
    pub regs: FxHashMap<(usize, Position), Reg>,
}

impl<'a> Lowering<'a> {
    /// Computes every term at every position that the patch needs.
    pub fn new(graph: &'a Graph, formula: &'a Formula, shape: Shape, corners: &'a dyn Fn(usize) -> i64) -> Self {
        let (program, pairs, regs) = (Program::new(), Pairs::new(graph, formula, shape), FxHashMap::default());
        let mut lowering = Lowering { graph, formula, program, pairs, shape, corners, regs };
        for (index, positions) in lowering.positions().into_iter().enumerate() {
            let term = &formula.terms[index];
            match term.kind {
                _ if positions.is_empty() => {}
                Kind::Word(_) | Kind::Uniform(_) | Kind::Element(..) => {}
                Kind::Sum(..) => lowering.sums(index, &positions),
                Kind::Extreme { .. } | Kind::WideExtreme(_) => lowering.extremes(index, &positions),
                _ => {
                    for position in positions {
                        let reg = match lowering.pairs.holds(index) {
                            true => lowering.paired(index, position),
                            false => lowering.single(index, term, position),
                        };
                        lowering.regs.insert((index, position), reg);
                    }
                }
            }
        }
        lowering
    }

    /// For each term, where it is computed, in order. A paired term has only the first of each pair.
    fn positions(&self) -> Vec<Vec<Position>> {
        let (formula, step) = (self.formula, self.pairs.step);
        let [rows, lanes] = [0, 1].map(|axis| if step[axis] > 0 { step[axis] } else { self.shape.size()[axis] as i32 });
        let firsts: Vec<Position> = (0..rows).flat_map(|y| (0..lanes).map(move |x| [y, x])).collect();
        let mut all = vec![Vec::new(); formula.terms.len()];
        let need = |all: &mut [Vec<Position>], reads: &[Read], positions: &[Position]| {
            for read in
                reads.iter().filter(|read| !formula.terms[read.term].operands.is_empty() || is_placed(formula, read))
            {
                all[read.term].extend(positions.iter().map(|&position| read.position(position)));
            }
        };
        need(&mut all, &formula.results, &firsts);
        for (index, term, _) in formula.live().rev() {
            let mut own = std::mem::take(&mut all[index]);
            own.sort_unstable();
            own.dedup();
            need(&mut all, &term.operands, &own);
            if step != [0, 0] && !self.pairs.holds(index) {
                own.extend(own.clone().into_iter().map(|first| self.pairs.partner(formula, index, first)));
                own.sort_unstable();
                own.dedup();
            }
            all[index] = own;
        }
        all
    }

    fn single(&mut self, index: usize, term: &Term, position: Position) -> Reg {
        let operands: Vec<Reg> = term.operands.iter().map(|&read| self.scalar(read, position)).collect();
        match term.kind {
            Kind::Coordinate(axis, _) => {
                let frame = self.formula.frames[index].expect("it is live");
                let corner = self.program.push(Op::Corner(axis, frame), &[]);
                self.program.add_word(corner, position[axis] as u32)
            }
            Kind::Parity(axis, _) => self.program.word(position[axis] as u32 & 1),
            Kind::Copy => operands[0],
            Kind::Shr(count @ (8 | 16 | 24)) => {
                let byte = |at: u32| if at + count / 8 < 4 { Byte::Of(operands[0], at + count / 8) } else { ZERO_BYTE };
                self.program.gather([0, 1, 2, 3].map(byte))
            }
            Kind::Shr(count) => self.program.with_word(Op::Shr, operands[0], count),
            Kind::Distance => self.program.push(Op::Distance { signed: self.order(term) == Order::Signed }, &operands),
            Kind::Primitive(value) => {
                let words = [0, 1].map(|index| operands.get(index).and_then(|&reg| self.program.as_word(reg)));
                match (self.graph.node(value), words) {
                    (Node::Select(..), [Some(condition), _]) => operands[if condition != 0 { 1 } else { 2 }],
                    (Node::Binary(op, a, _), [Some(left), Some(right)]) => {
                        let (ty, result) = (self.graph.ty(a), self.graph.ty(value));
                        let [left, right] = [left, right].map(|word| u64::from(word) & ty.mask());
                        self.program.word(result.int_value(eval::binary(op, ty, eval::Once(left, right))) as u32)
                    }
                    _ => self.program.push(Op::Primitive(value), &operands),
                }
            }
            _ => unreachable!("{term:?} is not computed a position at a time"),
        }
    }

    /// How the operands of a term compare, each in a word of its own.
    pub fn order(&self, term: &Term) -> Order {
        let is_signed = term.operands.iter().any(|read| self.formula.terms[read.term].range.min < 0);
        if is_signed { Order::Signed } else { Order::Unsigned }
    }

    /// What a reader at some position reads, in a register of its own.
    pub fn scalar(&mut self, read: Read, reader: Position) -> Reg {
        let (term, position) = (&self.formula.terms[read.term], read.position(reader));
        match term.kind {
            Kind::Word(word) => self.program.word(word),
            Kind::Uniform(value) => self.program.push(Op::Uniform(value), &[]),
            Kind::Element(_, ty) => {
                let (word, at) = self.place(read.term, position, 0);
                let byte = |index: u32| if index < ty.bytes() as u32 { Byte::Of(word, at + index) } else { ZERO_BYTE };
                match ty {
                    Type::I8 | Type::I16 => {
                        let shifted = if at == 0 { word } else { self.program.with_word(Op::Shr, word, 8 * at) };
                        self.program.push(Op::Extend(ty), &[shifted])
                    }
                    Type::F32 => self.program.push(Op::FromWords(ty), &[word]),
                    Type::U32 | Type::I32 => word,
                    _ if ty.bytes() == 8 => {
                        let (high, _) = self.place(read.term, position, 4);
                        self.program.push(Op::FromWords(ty), &[word, high])
                    }
                    _ => self.program.gather([0, 1, 2, 3].map(byte)),
                }
            }
            _ if self.pairs.holds(read.term) => {
                let (pair, at) = self.half(read.term, position);
                let biased = self.program.gather([Byte::Of(pair, at), Byte::Of(pair, at + 1), ZERO_BYTE, ZERO_BYTE]);
                self.program.add_word(biased, -self.pairs.bias(read.term) as u32)
            }
            _ => self.regs[&(read.term, position)],
        }
    }

    /// The word that holds an element, or its byte at `skipped`, and where in the word that is.
    pub fn place(&mut self, term: usize, [row, col]: Position, skipped: i32) -> (Reg, u32) {
        let Kind::Element(memory, ty) = self.formula.terms[term].kind else { unreachable!("it is an element") };
        let size = ty.bytes() as i32;
        let (memory, at, bytes) = match memory {
            Memory::Image(view, channel) => {
                let at = (col * view.channels as i32 + channel as i32) * size;
                (Memory::Image(view, 0), at, view.pixel_bytes() as u32 * self.shape.lanes)
            }
            Memory::Plane(plane) => {
                // Neighbouring patches lie so far apart, which bounds the alignment of what each reads.
                let frame = self.formula.frames[term].expect("it is live");
                let spacing = frame.apply(self.shape.size().map(i64::from))[1];
                (memory, ((self.corners)(plane) as i32 + col) * size, alignment(spacing as u64 * size as u64))
            }
        };
        let within = (at + skipped).rem_euclid(bytes as i32);
        let load = self.program.push(Op::Load { memory, row, at: at + skipped - within, bytes }, &[]);
        (self.program.push(Op::Part(within as u32 / 4), &[load]), within as u32 % 4)
    }

    /// The words that hold some results for a row of the patch, as scalars of `size` bytes, pixel after pixel.
    pub fn packed(&mut self, results: &[Read], size: usize, row: i32) -> Vec<Reg> {
        let mut bytes = Vec::new();
        for col in 0..self.shape.lanes as i32 {
            for &read in results {
                let (term, position) = (&self.formula.terms[read.term], read.position([row, col]));
                let keeps_low_bytes = size <= 2 && self.pairs.bias(read.term) % (1 << (8 * size.min(2))) == 0;
                let words = match term.kind {
                    Kind::Element(_, ty) if size <= ty.bytes().min(4) => [self.place(read.term, position, 0); 2],
                    _ if self.pairs.holds(read.term) && keeps_low_bytes => [self.half(read.term, position); 2],
                    _ if term.ty == Type::U32 => [(self.scalar(read, [row, col]), 0); 2],
                    _ => {
                        let reg = self.scalar(read, [row, col]);
                        [false, size == 8].map(|high| (self.program.word_of(reg, term.ty, high), 0))
                    }
                };
                bytes.extend((0..size).map(|at| Byte::Of(words[at / 4].0, words[at / 4].1 + at as u32 % 4)));
            }
        }
        bytes.chunks(4).map(|bytes| self.word_of(bytes)).collect()
    }

    /// A word that starts with these bytes.
    fn word_of(&mut self, bytes: &[Byte]) -> Reg {
        let float = |byte: &Byte| match *byte {
            Byte::Of(reg, 0) => match self.program.get(reg) {
                Instruction { op: Op::Primitive(value), operands } => unrounded(self.graph, value).map(|_| operands[0]),
                _ => None,
            },
            _ => None,
        };
        match bytes.iter().map(float).collect::<Option<Vec<Reg>>>() {
            Some(floats) => floats
                .chunks(2)
                .rfold(ZERO, |rest, two| self.program.push(Op::RoundTwo, &[two[0], two[two.len() - 1], rest])),
            None => self.program.gather([0, 1, 2, 3].map(|at| *bytes.get(at).unwrap_or(&Byte::Any))),
        }
    }
}

/// Whether a term with no operands is computed at each position.
fn is_placed(formula: &Formula, read: &Read) -> bool {
    matches!(formula.terms[read.term].kind, Kind::Coordinate(..) | Kind::Parity(..) | Kind::Sum(..))
}
