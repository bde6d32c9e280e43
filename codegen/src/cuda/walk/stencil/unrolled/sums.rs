//! Integer sums over a patch: by dot products of packed words, and as running sums where a window repeats its weights.

use super::formula::{Kind, Position, Read, merged};
use super::lower::Lowering;
use super::pairs::BOTH;
use super::program::{Dot, Op, Reg, ZERO};
use crate::ir::Type;

impl Lowering<'_> {
    pub fn sums(&mut self, index: usize, positions: &[Position]) {
        let term = &self.formula.terms[index];
        let Kind::Sum(constant, weights) = &term.kind else { unreachable!("it is a sum") };
        let terms: Vec<(Read, i32)> = term.operands.iter().copied().zip(weights.iter().copied()).collect();
        let is_paired = self.pairs.holds(index);
        // Each way to get it from a neighbour's, cheapest first.
        let mut steps: Vec<(Position, Vec<(Read, i32)>)> =
            [[0, -1], [-1, 0]].into_iter().filter_map(|back| Some((back, self.change(&terms, back)?))).collect();
        steps.retain(|(_, change)| self.price(change, is_paired) < self.price(&terms, is_paired));
        steps.sort_by_key(|(_, change)| self.price(change, is_paired));

        let first =
            (constant.wrapping_add(self.pairs.bias(index)) as u32).wrapping_mul(if is_paired { BOTH } else { 1 });
        for &position in positions {
            let from_neighbour = steps.iter().find_map(|(back, change)| {
                Some((*self.regs.get(&(index, [0, 1].map(|axis| position[axis] + back[axis])))?, &change[..]))
            });
            let (start, terms) = from_neighbour.unwrap_or_else(|| (self.program.word(first), &terms));
            let sum = if is_paired { self.add_pairs(start, terms, position) } else { self.add(start, terms, position) };
            self.regs.insert((index, position), sum);
        }
    }

    /// The terms that a sum has beyond the one at `back` from it.
    fn change(&self, terms: &[(Read, i32)], back: Position) -> Option<Vec<(Read, i32)>> {
        let mut change = Vec::new();
        for &(read, weight) in terms.iter().filter(|(read, _)| !self.formula.terms[read.term].is_fixed()) {
            let shift = read.shift()?;
            let earlier = Read::shifted(read.term, [0, 1].map(|axis| shift[axis] + back[axis]));
            change.extend([(read, weight), (earlier, weight.wrapping_neg())]);
        }
        Some(merged(change))
    }

    /// About twice the instructions that some terms take.
    fn price(&self, terms: &[(Read, i32)], is_paired: bool) -> usize {
        let in_one_row = |(a, _): &(Read, i32), (b, _): &(Read, i32)| {
            (a.term, a.offset.axes[0]) == (b.term, b.offset.axes[0])
                && b.offset.axes[1].shift - a.offset.axes[1].shift < 4
        };
        let of_run = |run: &[(Read, i32)]| match self.formula.terms[run[0].0.term].kind {
            Kind::Element(_, ty @ (Type::U8 | Type::U16)) if !is_paired => 2 + (run.len() - 1) * ty.bytes() / 2,
            _ => run.iter().map(|(_, weight)| if weight.unsigned_abs() == 1 { 1 } else { 2 }).sum(),
        };
        terms.chunk_by(in_one_row).map(of_run).sum()
    }

    fn add(&mut self, mut sum: Reg, terms: &[(Read, i32)], position: Position) -> Reg {
        let (mut words, mut others) = (Vec::<(Reg, Type, [i32; 4])>::new(), Vec::new());
        for &(read, weight) in terms {
            match self.formula.terms[read.term].kind {
                Kind::Element(_, ty @ (Type::U8 | Type::U16)) if dot_takes(ty, weight) => {
                    let (word, at) = self.place(read.term, read.position(position), 0);
                    // The channels of one pixel come term by term, and may share a word with any of the last few.
                    let known = words.iter().rev().take(4).position(|&(known, ..)| known == word);
                    let index = known.map_or(words.len(), |back| words.len() - 1 - back);
                    words.extend(known.is_none().then_some((word, ty, [0; 4])));
                    words[index].2[at as usize] = weight;
                }
                _ => others.push((self.scalar(read, position), weight)),
            }
        }
        for (word, ty, weights) in words {
            sum = self.dot(sum, word, ty, weights);
        }
        self.add_weighted(sum, others)
    }

    /// Adds the scalars of a word, each times the weight at its first byte.
    fn dot(&mut self, sum: Reg, word: Reg, ty: Type, weights: [i32; 4]) -> Reg {
        let all_in = |low: i32, high: i32| weights.iter().all(|weight| (low..=high).contains(weight));
        let signed = !all_in(0, 255);
        let (dot, packed) = match ty {
            _ if weights == [0; 4] => return sum,
            Type::U8 if !signed || all_in(-128, 127) => (Dot::Bytes { signed }, weights.map(|weight| weight as u8)),
            Type::U16 if !signed || all_in(-128, 127) => {
                (Dot::Halves { signed }, [weights[0] as u8, weights[2] as u8, 0, 0])
            }
            _ if !all_in(0, i32::MAX) => {
                let sum = self.dot(sum, word, ty, weights.map(|weight| weight.min(0)));
                return self.dot(sum, word, ty, weights.map(|weight| weight.max(0)));
            }
            _ => {
                let halves = weights.chunks(2).enumerate().filter(|(_, two)| *two != [0, 0]);
                return halves.fold(sum, |sum, (half, two)| {
                    let packed = self.program.word(two[0] as u32 | (two[1] as u32) << 16);
                    self.program.push(Op::Dot(Dot::TwoBytes { high: half == 1 }), &[word, packed, sum])
                });
            }
        };
        let packed = self.program.word(u32::from_le_bytes(packed));
        self.program.push(Op::Dot(dot), &[word, packed, sum])
    }

    fn add_pairs(&mut self, sum: Reg, terms: &[(Read, i32)], position: Position) -> Reg {
        let (mut excess, mut pairs) = (0i32, Vec::new());
        for &(read, weight) in terms {
            let (pair, bias) = self.pair(read, position);
            excess = excess.wrapping_add(bias.wrapping_mul(weight));
            pairs.push((pair, weight));
        }
        let sum = self.program.add_word(sum, (excess.wrapping_neg() as u32).wrapping_mul(BOTH));
        self.add_weighted(sum, pairs)
    }

    /// Terms of one weight are added first, if that saves a product: one instruction adds three.
    fn add_weighted(&mut self, mut sum: Reg, mut terms: Vec<(Reg, i32)>) -> Reg {
        terms.sort_by_key(|&(_, weight)| (weight != 1, weight == -1, weight));
        for alike in terms.chunk_by(|a, b| a.1 == b.1) {
            let (weight, regs) = (alike[0].1, alike.iter().map(|&(reg, _)| reg));
            sum = if weight.unsigned_abs() == 1 || alike.len() < 3 {
                regs.fold(sum, |sum, reg| self.program.add_times(sum, reg, weight))
            } else {
                let total = regs.fold(ZERO, |total, reg| self.program.add_times(total, reg, 1));
                self.program.add_times(sum, total, weight)
            };
        }
        sum
    }
}

fn dot_takes(ty: Type, weight: i32) -> bool {
    (-128..=if ty == Type::U8 { 65535 } else { 255 }).contains(&weight)
}
