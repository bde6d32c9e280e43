//! Scalar types.

use std::fmt;

/// The type of one scalar.
///
/// Wherever a scalar travels as a `u64` (constants, arguments, results), it is its bits, zero-extended.
/// `Bool` is one byte that holds 0 or 1. `F16` and `Bf16` are only moved and converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

use Type::*;

impl Type {
    /// Every type, indexed by `ty as usize`.
    pub const ALL: [Type; 13] = [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64];

    /// Its size in memory.
    pub const fn bytes(self) -> usize {
        match self {
            Bool | U8 | I8 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    /// Its size in bits.
    pub const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Ones in every bit that a value may set.
    pub const fn mask(self) -> u64 {
        if matches!(self, Bool) { 1 } else { u64::MAX >> (64 - self.bits()) }
    }

    /// Whether it is a float of any width.
    pub const fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    /// Whether it is a 16-bit float.
    pub const fn is_half(self) -> bool {
        matches!(self, F16 | Bf16)
    }

    /// Whether it is an integer; `Bool` is not.
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Bool)
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// The integer type of so many bytes.
    pub const fn int(bytes: usize, signed: bool) -> Type {
        match (bytes, signed) {
            (1, false) => U8,
            (2, false) => U16,
            (4, false) => U32,
            (_, false) => U64,
            (1, true) => I8,
            (2, true) => I16,
            (4, true) => I32,
            (_, true) => I64,
        }
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Type {
        Type::int(self.bytes(), false)
    }

    /// The narrower of `F32` and `F64` that holds the type's values; 64-bit integers get `F64` too.
    pub const fn float(self) -> Type {
        if self.bytes() <= 2 || matches!(self, F32) { F32 } else { F64 }
    }

    /// The number that an integer's bits stand for.
    pub const fn int_value(self, bits: u64) -> i128 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((bits << spare) as i64 >> spare) as i128 } else { bits as i128 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = ["bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"];
        f.write_str(names[*self as usize])
    }
}
