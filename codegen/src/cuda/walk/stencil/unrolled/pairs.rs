//! Two pixels to a register, where ranges show that each fits 16 bits.
//!
//! The pixels of a pair lie half a patch apart, so a shifted pair is another pair and never a mix of two. Each half
//! holds its value plus a bias that keeps it from being negative. Sums are then plain 32-bit arithmetic.
//!
//! The padding of a tile breaks the ranges, but it lies right of the pixels that matter or below them. So it is only
//! ever in a high half, whose carries are lost.

use super::Shape;
use super::formula::{Formula, Kind, Position, Read, Term};
use super::lower::Lowering;
use super::program::{Byte, Op, Order, Reg, ZERO_BYTE};
use crate::ir::{Graph, Node, Range, Type};

/// A word with this many in each half.
pub(super) const BOTH: u32 = 0x1_0001;
/// The bits of the first 16-bit float that is not finite.
const INFINITE_HALF: i128 = 0x7c00;

/// Which pixels share registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pairing {
    /// The halves of the patch lie one above the other (axis 0), or side by side (axis 1).
    pub axis: usize,
    /// Sums along a row of bytes stay dot products, a pixel at a time.
    pub keeps_dots: bool,
}

#[derive(PartialEq)]
pub(super) struct Pairs {
    /// From a pixel to its partner, or zeros if nothing is paired.
    pub step: Position,
    /// For each paired term, what its halves hold beyond their values.
    biases: Vec<Option<i32>>,
}

impl Pairs {
    pub fn new(graph: &Graph, formula: &Formula, shape: Shape) -> Pairs {
        let mut pairs = Pairs { step: [0; 2], biases: vec![None; formula.terms.len()] };
        let Some(Pairing { axis, keeps_dots }) = shape.pairing else { return pairs };
        // Both pixels of a pair must meet the same parities and the same halved coordinates.
        if !shape.size()[axis].is_multiple_of(2 * formula.grain()[axis]) {
            return pairs;
        }
        let mut is_known = vec![false; formula.terms.len()];
        for (index, term, _) in formula.live() {
            let of = |read: &Read| &formula.terms[read.term];
            let is_at_hand = |read: &Read| match of(read).kind {
                Kind::Element(_, ty) => ty.bytes() <= 2,
                _ => pairs.holds(read.term) || of(read).is_fixed(),
            };
            // Packing an operand that was computed by itself pays only if it is read again and again.
            let pays = |operands: &[Read]| {
                operands.iter().all(|read| fits(of(read)))
                    && (operands.iter().all(is_at_hand) || operands.windows(2).any(|two| two[0].term == two[1].term))
            };
            let range = match term.kind {
                _ if !fits(term) => None,
                Kind::Sum(..) if keeps_dots && has_dot(formula, term) => None,
                Kind::Sum(..) | Kind::Copy => pays(&term.operands).then_some(term.range),
                Kind::Extreme { .. } => pays(&term.operands).then(|| span(formula, term)),
                Kind::Distance => (pays(&term.operands) && is_short(span(formula, term))).then_some(term.range),
                Kind::Shr(count) => (count < 16 && pays(&term.operands) && of(&term.operands[0]).range.fits(Type::U16))
                    .then_some(Range::just(0)),
                Kind::Primitive(value) if matches!(graph.node(value), Node::Select(..)) => {
                    (is_known[term.operands[0].term] && pays(&term.operands[1..])).then_some(term.range)
                }
                _ => None,
            };
            pairs.biases[index] = range.filter(|&range| is_short(range)).map(bias_for);
            is_known[index] = match term.kind {
                Kind::Primitive(value) if matches!(graph.node(value), Node::Binary(..)) => {
                    term.operands.iter().all(|read| is_known[read.term] || matches!(of(read).kind, Kind::Word(_)))
                }
                _ => matches!(term.kind, Kind::Parity(..)),
            };
        }
        if pairs.biases.iter().any(Option::is_some) {
            pairs.step[axis] = shape.size()[axis] as i32 / 2;
        }
        pairs
    }

    pub fn holds(&self, term: usize) -> bool {
        self.biases[term].is_some()
    }

    pub fn bias(&self, term: usize) -> i32 {
        self.biases[term].unwrap_or(0)
    }

    /// The second position of a term's pair.
    pub fn partner(&self, formula: &Formula, term: usize, first: Position) -> Position {
        let step = formula.frames[term].expect("it is live").apply(self.step.map(i64::from));
        [0, 1].map(|axis| first[axis] + step[axis] as i32)
    }
}

impl Formula {
    /// Whether two shapes of one size pair the same terms in the same way.
    pub fn pairs_alike(&self, graph: &Graph, a: Shape, b: Shape) -> bool {
        Pairs::new(graph, self, a) == Pairs::new(graph, self, b)
    }
}

fn is_short(range: Range) -> bool {
    range.max - range.min <= u16::MAX.into() && range.fits(Type::I32)
}

fn fits(term: &Term) -> bool {
    term.ty == Type::U32 && is_short(term.range)
}

fn bias_for(range: Range) -> i32 {
    if range.fits(Type::U16) { 0 } else { -range.min as i32 }
}

/// The range of all the operands of a term.
fn span(formula: &Formula, term: &Term) -> Range {
    term.operands.iter().map(|read| formula.terms[read.term].range).reduce(Range::union).unwrap_or(term.range)
}

/// Whether a sum has two bytes of one row.
fn has_dot(formula: &Formula, sum: &Term) -> bool {
    sum.operands.windows(2).any(|two| {
        matches!(formula.terms[two[0].term].kind, Kind::Element(_, Type::U8))
            && (two[0].term, two[0].offset.axes[0]) == (two[1].term, two[1].offset.axes[0])
    })
}

impl Lowering<'_> {
    /// A paired term that is computed a position at a time.
    pub fn paired(&mut self, index: usize, position: Position) -> Reg {
        let (term, bias) = (&self.formula.terms[index], self.pairs.bias(index));
        match term.kind {
            Kind::Copy => self.pair_with_bias(term.operands[0], position, bias),
            Kind::Shr(count) => {
                let pair = self.pair_with_bias(term.operands[0], position, 0);
                if count == 8 {
                    return self.program.gather([Byte::Of(pair, 1), ZERO_BYTE, Byte::Of(pair, 3), ZERO_BYTE]);
                }
                let shifted = self.program.with_word(Op::Shr, pair, count);
                self.program.with_word(Op::And, shifted, (0xffff >> count) * BOTH)
            }
            Kind::Distance => {
                let common = bias_for(span(self.formula, term));
                let both = [0, 1].map(|operand| self.pair_with_bias(term.operands[operand], position, common));
                let order = self.order_of_pairs(term);
                let [high, low] =
                    [true, false].map(|greatest| self.program.push(Op::Extreme { greatest, order }, &both));
                self.program.push(Op::Sub, &[high, low])
            }
            _ => {
                let condition = self.scalar(term.operands[0], position);
                let holds = self.program.as_word(condition).expect("only a known condition is paired") != 0;
                self.pair_with_bias(term.operands[if holds { 1 } else { 2 }], position, bias)
            }
        }
    }

    pub fn order_of_pairs(&self, term: &Term) -> Order {
        let all = span(self.formula, term);
        Order::Pairs { small: all.max + i128::from(bias_for(all)) < INFINITE_HALF }
    }

    /// The pair that a reader at some position reads, and its bias.
    pub fn pair(&mut self, read: Read, reader: Position) -> (Reg, i32) {
        let (term, first) = (&self.formula.terms[read.term], read.position(reader));
        if self.pairs.holds(read.term) {
            return (self.regs[&(read.term, first)], self.pairs.bias(read.term));
        }
        let positions = [first, self.pairs.partner(self.formula, read.term, first)];
        let (halves, size, bias) = match term.kind {
            Kind::Word(word) => return (self.program.word(0), -(word as i32)),
            Kind::Element(_, ty) if ty.bytes() <= 2 => {
                let bias = if ty.is_signed() { 1 << (ty.bits() - 1) } else { 0 };
                (positions.map(|position| self.place(read.term, position, 0)), ty.bytes(), bias)
            }
            _ => {
                let bias = bias_for(term.range);
                let half = |position| {
                    let scalar = self.scalar(Read::shifted(read.term, [0, 0]), position);
                    (self.program.add_word(scalar, bias as u32), 0)
                };
                let [(low, _), (high, _)] = positions.map(half);
                return (
                    self.program.gather([Byte::Of(low, 0), Byte::Of(low, 1), Byte::Of(high, 0), Byte::Of(high, 1)]),
                    bias,
                );
            }
        };
        let byte = |at: usize| {
            let (word, first) = halves[at / 2];
            if at % 2 < size { Byte::Of(word, first + at as u32 % 2) } else { ZERO_BYTE }
        };
        let pair = self.program.gather([0, 1, 2, 3].map(byte));
        // Flipping the sign bit adds that much.
        (if bias == 0 { pair } else { self.program.with_word(Op::Xor, pair, bias as u32 * BOTH) }, bias)
    }

    pub fn pair_with_bias(&mut self, read: Read, reader: Position, bias: i32) -> Reg {
        let (pair, own) = self.pair(read, reader);
        self.program.add_word(pair, (bias.wrapping_sub(own) as u32).wrapping_mul(BOTH))
    }

    /// The pair that holds a paired term at a position, and the first byte of that half.
    pub fn half(&self, term: usize, position: Position) -> (Reg, u32) {
        let step = self.pairs.partner(self.formula, term, [0, 0]);
        let high = || (self.regs[&(term, [0, 1].map(|axis| position[axis] - step[axis]))], 2);
        self.regs.get(&(term, position)).map_or_else(high, |&pair| (pair, 0))
    }
}
