//! Numbers of any scalar type, and the documented arithmetic on them, with no thought for speed.

use std::cmp::Ordering;
use std::fmt;

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

/// A value of some [`Kind`], held exactly.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Num {
    Int(i128),
    Float(f64),
}

use Kind::*;
use Num::{Float, Int};

impl Kind {
    /// Every kind.
    pub const ALL: [Kind; 11] = [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64];

    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Bool => 1,
            U8 | I8 => 8,
            U16 | I16 => 16,
            U32 | I32 | F32 => 32,
            U64 | I64 | F64 => 64,
        }
    }

    /// `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    /// Neither a float nor `bool`.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Bool
    }

    /// Whether it has negative values.
    pub fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64 | F32 | F64)
    }

    /// The least and greatest value of an integer type or `bool`.
    pub fn limits(self) -> (i128, i128) {
        let span = 1i128 << self.bits();
        if self.is_signed() { (-span / 2, span / 2 - 1) } else { (0, span - 1) }
    }

    /// The type in which it is summed.
    pub fn sum(self) -> Kind {
        match self {
            F32 | F64 => F64,
            _ if self.is_signed() => I64,
            _ => U64,
        }
    }

    /// Keeps the low bits.
    pub fn wrap(self, exact: i128) -> Num {
        let (min, max) = self.limits();
        Int((exact.wrapping_sub(min) & (max - min)) + min)
    }

    /// What an operator makes of an exact result: narrow integers saturate, wide ones wrap, floats round.
    /// Rounding an `f64` sum, product, quotient or root to `f32` equals computing it in `f32`.
    pub fn fit(self, exact: Num) -> Num {
        match exact {
            Int(exact) if self.bits() > 16 => self.wrap(exact),
            _ => self.cast(exact),
        }
    }

    /// Rounds ties to even and clamps. NaN gives 0. To `bool`, tests for non-zero.
    pub fn cast(self, value: Num) -> Num {
        match (self, value) {
            (Bool, _) => value.is_non_zero().into(),
            (F32, Int(value)) => Float((value as f32).into()),
            (F32, Float(value)) => Float((value as f32).into()),
            (F64, _) => Float(value.float()),
            (_, Float(value)) => self.cast(Int(value.round_ties_even() as i128)),
            (_, Int(value)) => Int(value.clamp(self.limits().0, self.limits().1)),
        }
    }

    /// The bits of a value of this kind.
    pub fn to_bits(self, value: Num) -> u64 {
        match (self, value) {
            (F32, Float(value)) => (value as f32).to_bits().into(),
            (_, Float(value)) => value.to_bits(),
            (_, Int(value)) => (value & ((1 << self.bits()) - 1)) as u64,
        }
    }

    /// The values at which arithmetic and casts go wrong: limits, ties, powers of two, zeros, NaN.
    pub fn corners(self) -> Vec<Num> {
        let mut corners: Vec<Num> = if self.is_float() {
            let (max, tiny) = if self == F32 { (f32::MAX.into(), 1e-45) } else { (f64::MAX, 5e-324) };
            let plain = [0.0, tiny, 1e-30, 0.1, 0.499_999_97, 0.5, 1.0, 1.5, 2.5, 3.0, 1e30, max, f64::INFINITY];
            let limits = [7, 8, 15, 16, 24, 31, 32, 53, 63, 64].map(|bits| 2f64.powi(bits));
            let around_limits = limits.into_iter().flat_map(|limit| [limit - 1.5, limit - 0.5, limit, limit + 1.0]);
            let signed = plain.into_iter().chain(around_limits).flat_map(|value| [value, -value]);
            signed.chain([f64::NAN]).map(|value| self.cast(Float(value))).collect()
        } else {
            let powers = [0, 1, 3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64].map(|bits| 1i128 << bits);
            let around_powers = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
            around_powers.flat_map(|value| [value, -value]).map(|value| self.cast(Int(value))).collect()
        };
        corners.sort_by(|a, b| a.order(*b));
        corners.dedup();
        corners
    }
}

impl Num {
    /// The nearest `f64`.
    pub fn float(self) -> f64 {
        match self {
            Int(value) => value as f64,
            Float(value) => value,
        }
    }

    /// The value of an integer or `bool`.
    pub fn int(self) -> i128 {
        match self {
            Int(value) => value,
            Float(value) => panic!("{value} is not an integer"),
        }
    }

    /// Whether it is a NaN.
    pub fn is_nan(self) -> bool {
        self.float().is_nan()
    }

    /// NaN is non-zero, and `-0.0` is zero.
    pub fn is_non_zero(self) -> bool {
        self.float() != 0.0
    }

    /// The order of minima and maxima, in which `-0.0` is below `0.0`.
    pub fn order(self, other: Num) -> Ordering {
        match (self, other) {
            (Int(a), Int(b)) => a.cmp(&b),
            _ => self.float().total_cmp(&other.float()),
        }
    }

    /// The order of the comparison operators.
    pub fn compare(self, other: Num) -> Option<Ordering> {
        match (self, other) {
            (Int(a), Int(b)) => Some(a.cmp(&b)),
            _ => self.float().partial_cmp(&other.float()),
        }
    }
}

/// The same bits, NaN payloads aside.
impl PartialEq for Num {
    fn eq(&self, other: &Num) -> bool {
        self.order(*other).is_eq() || (self.is_nan() && other.is_nan())
    }
}

impl From<bool> for Num {
    fn from(flag: bool) -> Num {
        Int(flag.into())
    }
}

impl From<usize> for Num {
    fn from(count: usize) -> Num {
        Int(count as i128)
    }
}

impl fmt::Debug for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Int(value) => value.fmt(f),
            Float(value) => value.fmt(f),
        }
    }
}
