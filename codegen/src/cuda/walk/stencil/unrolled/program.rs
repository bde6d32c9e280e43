//! The straight-line instructions of a patch. Equal ones are made once, which is how neighbouring pixels share work.

use rustc_hash::FxHashMap;

use super::formula::Memory;
use crate::ir::{Frame, Type, Value};

/// An instruction's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Reg(pub u32);

/// The word 0, which also stands for an operand that an instruction lacks.
pub(super) const ZERO: Reg = Reg(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Instruction {
    pub op: Op,
    pub operands: [Reg; 3],
}

/// What an instruction does. It takes and gives words, unless it names a type or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Word(u32),
    Uniform(Value),
    /// The patch's first row (axis 0) or column (axis 1), in another frame.
    Corner(usize, Frame),
    /// So many bytes of a row. For an image they are the patch's whole chunk, and the channel is 0.
    Load {
        memory: Memory,
        row: i32,
        at: i32,
        bytes: u32,
    },
    /// One word of a load.
    Part(u32),
    /// The operation of this value.
    Primitive(Value),
    /// A number of this type, from one word or two.
    FromWords(Type),
    /// The low or the high word of a number of this type.
    ToWord(Type, bool),
    /// Four bytes of two words, a digit for each.
    Permute(u32),
    /// Two floats rounded to bytes, below the low half of a word.
    RoundTwo,
    /// The low bytes as this type, with their sign.
    Extend(Type),
    Add,
    Sub,
    Mul,
    And,
    Xor,
    Shr,
    Extreme {
        greatest: bool,
        order: Order,
    },
    Distance {
        signed: bool,
    },
    /// The parts of a word times those of a word of weights, plus a sum.
    Dot(Dot),
}

/// How words compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Order {
    Unsigned,
    Signed,
    /// Each half by itself. `small` halves order as 16-bit floats do.
    Pairs {
        small: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Dot {
    /// Four unsigned bytes, by weights of a byte.
    Bytes { signed: bool },
    /// The low or the high two of those, by unsigned weights of two bytes.
    TwoBytes { high: bool },
    /// Two unsigned halves, by weights of a byte.
    Halves { signed: bool },
}

/// Registers that leave the program together: a row of a plane, or all that one row of pixels needs.
#[derive(Clone, Debug)]
pub(super) struct Delivery {
    pub output: usize,
    pub row: u32,
    pub regs: Vec<Reg>,
}

/// What one byte of a word should be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Byte {
    Any,
    Of(Reg, u32),
}

pub(super) const ZERO_BYTE: Byte = Byte::Of(ZERO, 0);

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    known: FxHashMap<Instruction, Reg>,
}

impl Program {
    pub fn new() -> Program {
        let mut program = Program { instructions: Vec::new(), known: FxHashMap::default() };
        program.word(0);
        program
    }

    pub fn push(&mut self, op: Op, given: &[Reg]) -> Reg {
        let instruction = Instruction { op, operands: [0, 1, 2].map(|index| *given.get(index).unwrap_or(&ZERO)) };
        *self.known.entry(instruction).or_insert_with(|| {
            self.instructions.push(instruction);
            Reg(self.instructions.len() as u32 - 1)
        })
    }

    pub fn get(&self, reg: Reg) -> Instruction {
        self.instructions[reg.0 as usize]
    }

    pub fn word(&mut self, word: u32) -> Reg {
        self.push(Op::Word(word), &[])
    }

    pub fn as_word(&self, reg: Reg) -> Option<u32> {
        if let Op::Word(word) = self.get(reg).op { Some(word) } else { None }
    }

    /// An operation on a word and a constant.
    pub fn with_word(&mut self, op: Op, reg: Reg, word: u32) -> Reg {
        let word = self.word(word);
        self.push(op, &[reg, word])
    }

    /// `sum + term * weight`.
    pub fn add_times(&mut self, sum: Reg, term: Reg, weight: i32) -> Reg {
        match (self.as_word(sum), self.as_word(term), weight) {
            (Some(sum), Some(term), _) => self.word(sum.wrapping_add(term.wrapping_mul(weight as u32))),
            (_, Some(0), _) => sum,
            (Some(0), _, 1) => term,
            (_, _, 1) => self.push(Op::Add, &[sum, term]),
            (_, _, -1) => self.push(Op::Sub, &[sum, term]),
            _ => {
                let product = self.with_word(Op::Mul, term, weight as u32);
                self.add_times(sum, product, 1)
            }
        }
    }

    pub fn add_word(&mut self, reg: Reg, word: u32) -> Reg {
        let word = self.word(word);
        self.add_times(reg, word, 1)
    }

    /// The low or the high word of a number that is not held as one.
    pub fn word_of(&mut self, reg: Reg, ty: Type, high: bool) -> Reg {
        match self.get(reg) {
            Instruction { op: Op::FromWords(_), operands } => operands[usize::from(high)],
            _ => self.push(Op::ToWord(ty, high), &[reg]),
        }
    }

    /// A word of any bytes, in the fewest permutations.
    pub fn gather(&mut self, bytes: [Byte; 4]) -> Reg {
        let mut bytes = bytes.map(|byte| self.origin(byte));
        loop {
            let mut regs = Vec::with_capacity(4);
            for byte in bytes {
                regs.extend(if let Byte::Of(reg, _) = byte {
                    Some(reg).filter(|reg| !regs.contains(reg))
                } else {
                    None
                });
            }
            regs.sort_by_key(|&reg| reg == ZERO);
            let is_whole = |&reg: &Reg| {
                (0..4).zip(bytes).all(|(at, byte)| byte == Byte::Any || byte == self.origin(Byte::Of(reg, at)))
            };
            match regs[..] {
                [] => return ZERO,
                [first, ..] if is_whole(&first) => return first,
                [a] => return self.permute([a, ZERO], bytes),
                [a, b] => return self.permute([a, b], bytes),
                // The last two have not been merged yet.
                [.., a, b, ZERO] | [.., a, b] => self.merge([a, b], &mut bytes, regs.len()),
            }
        }
    }

    /// Makes one word of the bytes that are wanted of two.
    fn merge(&mut self, [a, b]: [Reg; 2], bytes: &mut [Byte; 4], sources: usize) {
        let wanted = |of: Reg| {
            let mut found = bytes.iter().filter_map(|&byte| match byte {
                Byte::Of(reg, at) if reg == of => Some(at),
                _ => None,
            });
            found.next().filter(|_| found.next().is_none())
        };
        let merged = match (wanted(a), wanted(b)) {
            // The spare half serves the word that wants the other halves of both.
            (Some(i), Some(j)) if i / 2 == j / 2 && sources > 2 => {
                [Byte::Of(a, i % 2), Byte::Of(b, j % 2), Byte::Of(a, i % 2 + 2), Byte::Of(b, j % 2 + 2)]
            }
            _ => bytes
                .map(|byte| if matches!(byte, Byte::Of(reg, _) if reg == a || reg == b) { byte } else { Byte::Any }),
        };
        let reg = self.permute([a, b], merged);
        for byte in bytes.iter_mut().filter(|byte| **byte != Byte::Any) {
            *byte = merged.iter().position(|known| known == byte).map_or(*byte, |at| Byte::Of(reg, at as u32));
        }
        // The two that come before are merged next, so that both merges have a spare half.
        if let [Byte::Of(first, _), Byte::Of(second, _), ..] = *bytes
            && sources == 4
            && ![first, second].iter().any(|known| [reg, ZERO].contains(known))
            && first != second
        {
            self.merge([first, second], bytes, 3);
        }
    }

    fn permute(&mut self, [a, b]: [Reg; 2], bytes: [Byte; 4]) -> Reg {
        let digit = |byte: Byte| match byte {
            Byte::Of(reg, at) if reg == a => at,
            Byte::Of(_, at) => 4 + at,
            Byte::Any => 0,
        };
        let digits = bytes.into_iter().rev().fold(0, |digits, byte| digits << 4 | digit(byte));
        self.push(Op::Permute(digits), &[a, b])
    }

    /// The same byte, before any permutation moved it.
    fn origin(&self, byte: Byte) -> Byte {
        let Byte::Of(reg, at) = byte else { return byte };
        let Instruction { op, operands } = self.get(reg);
        match op {
            Op::Permute(digits) => {
                let digit = digits >> (4 * at) & 7;
                self.origin(Byte::Of(operands[digit as usize / 4], digit % 4))
            }
            Op::Extend(ty) if at < ty.bytes() as u32 => self.origin(Byte::Of(operands[0], at)),
            Op::Word(word) if word.to_le_bytes()[at as usize] == 0 => ZERO_BYTE,
            Op::Part(0) if matches!(self.get(operands[0]).op, Op::Load { memory: Memory::Plane(_), bytes, .. } if bytes <= at) => {
                ZERO_BYTE
            }
            _ => byte,
        }
    }
}
