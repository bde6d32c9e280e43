//! The functions that work on each channel alone, over operands of one type.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::Kind;
use super::Num::{self, Float, Int};

/// An operator, a comparison or a per-pixel function whose every bit is specified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Function {
    Neg,
    Not,
    Abs,
    Sqr,
    Sqrt,
    Floor,
    Ceil,
    Round,
    CountOnes,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    AbsDiff,
    Minimum,
    Maximum,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Clamp,
    MulAdd,
}

use Function::*;

impl Function {
    /// Every function.
    pub const ALL: [Function; 30] = [
        Neg, Not, Abs, Sqr, Sqrt, Floor, Ceil, Round, CountOnes, Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr,
        AbsDiff, Minimum, Maximum, Eq, Ne, Lt, Le, Gt, Ge, Clamp, MulAdd,
    ];

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        match self {
            Neg | Not | Abs | Sqr | Sqrt | Floor | Ceil | Round | CountOnes => 1,
            Clamp | MulAdd => 3,
            _ => 2,
        }
    }

    /// The kind of its result, or `None` if it does not take such operands.
    pub fn result(self, kind: Kind) -> Option<Kind> {
        let defined = match self {
            Eq | Ne | Lt | Le | Gt | Ge => return Some(Kind::Bool),
            Not | And | Or | Xor => !kind.is_float(),
            Shl | Shr | CountOnes => kind.is_integer(),
            Sqrt | Floor | Ceil | Round => kind.is_float(),
            Neg | Abs | Sqr | Add | Sub | Mul | Div | Rem | AbsDiff | Minimum | Maximum | Clamp | MulAdd => {
                kind != Kind::Bool
            }
        };
        defined.then_some(kind)
    }

    /// Its value for operands of `kind`.
    pub fn apply(self, kind: Kind, operands: &[Num]) -> Num {
        match (self, operands) {
            (Eq, &[a, b]) => (a.compare(b) == Some(Equal)).into(),
            (Ne, &[a, b]) => (a.compare(b) != Some(Equal)).into(),
            (Lt, &[a, b]) => (a.compare(b) == Some(Less)).into(),
            (Le, &[a, b]) => matches!(a.compare(b), Some(Less | Equal)).into(),
            (Gt, &[a, b]) => (a.compare(b) == Some(Greater)).into(),
            (Ge, &[a, b]) => matches!(a.compare(b), Some(Greater | Equal)).into(),
            (Minimum | Maximum, &[a, b]) if a.is_nan() => b,
            (Minimum | Maximum, &[a, b]) if b.is_nan() => a,
            (Minimum, &[a, b]) => std::cmp::min_by(a, b, |a, b| a.order(*b)),
            (Maximum, &[a, b]) => std::cmp::max_by(a, b, |a, b| a.order(*b)),
            (Clamp, &[value, low, high]) => Minimum.apply(kind, &[Maximum.apply(kind, &[value, low]), high]),
            (Sqr, &[a]) => Mul.apply(kind, &[a, a]),
            (Not, &[Int(a)]) => kind.wrap(!a),
            (Shl, &[Int(a), Int(b)]) => kind.wrap(a << b.rem_euclid(kind.bits().into())),
            (MulAdd, &[Int(a), Int(b), Int(c)]) => kind.fit(Int(a.wrapping_mul(b).wrapping_add(c))),
            (MulAdd, &[Float(a), Float(b), Float(c)]) if kind == Kind::F32 => {
                Float((a as f32).mul_add(b as f32, c as f32).into())
            }
            (MulAdd, &[Float(a), Float(b), Float(c)]) => Float(a.mul_add(b, c)),
            (_, &[Int(a)]) => kind.fit(Int(self.of_integers(kind, a, 0))),
            (_, &[Int(a), Int(b)]) => kind.fit(Int(self.of_integers(kind, a, b))),
            (_, &[Float(a)]) => kind.fit(Float(self.of_floats(a, 0.0))),
            (_, &[Float(a), Float(b)]) => kind.fit(Float(self.of_floats(a, b))),
            _ => panic!("{self:?} does not take {operands:?}"),
        }
    }

    /// The exact result, or at least its low 64 bits.
    fn of_integers(self, kind: Kind, a: i128, b: i128) -> i128 {
        match self {
            Neg => -a,
            Abs => a.abs(),
            CountOnes => kind.to_bits(Int(a)).count_ones().into(),
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div => a.checked_div(b).unwrap_or(0),
            Rem => a.checked_rem(b).unwrap_or(0),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shr => a >> b.rem_euclid(kind.bits().into()),
            AbsDiff => (a - b).abs(),
            _ => panic!("{self:?} does not take integers"),
        }
    }

    fn of_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Neg => -a,
            Abs => a.abs(),
            Sqrt => a.sqrt(),
            Floor => a.floor(),
            Ceil => a.ceil(),
            Round => a.round_ties_even(),
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Rem => a % b,
            AbsDiff => (a - b).abs(),
            _ => panic!("{self:?} does not take floats"),
        }
    }
}
