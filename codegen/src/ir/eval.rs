//! What each primitive computes, as plain Rust.
//!
//! Each function hands a typed closure to a [`Visitor`]. Constant folding calls it once, and the CPU device puts it
//! in a vectorised loop, so the two cannot differ. `Bool` appears as `u8`, and `F16` as `u16`.

use super::{BinaryOp, Conversion, MathFn, Type, UnaryOp};

/// A Rust type that holds a scalar. Every bit pattern is valid.
pub trait Lane: Copy + Default + PartialOrd + Send + Sync + 'static {
    /// From the low bits of a word.
    fn from_word(word: u64) -> Self;
    /// Its bits, zero-extended.
    fn to_word(self) -> u64;
}

macro_rules! lanes {
    ($($lane:ty: $bits:ty),*) => {$(
        impl Lane for $lane {
            #[inline]
            fn from_word(word: u64) -> Self {
                Self::from_ne_bytes((word as $bits).to_ne_bytes())
            }
            #[inline]
            fn to_word(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()) as u64
            }
        }
    )*};
}
lanes!(u8: u8, u16: u16, u32: u32, u64: u64, i8: u8, i16: u16, i32: u32, i64: u64, f32: u32, f64: u64);

/// Receives a primitive as a closure over lanes.
pub trait Visitor {
    /// What it makes of the closure.
    type Output;
    /// A primitive of one operand.
    fn unary<A: Lane, R: Lane>(self, f: impl Fn(A) -> R + Copy + Send + Sync + 'static) -> Self::Output;
    /// A primitive of two.
    fn binary<A: Lane, R: Lane>(self, f: impl Fn(A, A) -> R + Copy + Send + Sync + 'static) -> Self::Output;
}

/// Applies a primitive to the bits of one operand, or two.
pub struct Once(pub u64, pub u64);

impl Visitor for Once {
    type Output = u64;

    fn unary<A: Lane, R: Lane>(self, f: impl Fn(A) -> R) -> u64 {
        f(A::from_word(self.0)).to_word()
    }

    fn binary<A: Lane, R: Lane>(self, f: impl Fn(A, A) -> R) -> u64 {
        f(A::from_word(self.0), A::from_word(self.1)).to_word()
    }
}

/// Evaluates `$body` with `$T` as the Rust type of `$ty`, which is one of a class.
macro_rules! with {
    ($ty:expr, $T:ident: [$($pattern:pat => $lane:ty),*], $body:expr) => {
        match $ty {
            $($pattern => { type $T = $lane; $body })*
            #[allow(unreachable_patterns)]
            other => unreachable!("the graph's constructors build no such primitive on {other}"),
        }
    };
    ($ty:expr, $T:ident: bits, $body:expr) => {
        with!($ty.unsigned(), $T: [Type::U8 => u8, Type::U16 => u16, Type::U32 => u32, Type::U64 => u64], $body)
    };
    ($ty:expr, $T:ident: short, $body:expr) => {
        with!($ty, $T: [Type::U8 => u8, Type::U16 => u16, Type::I8 => i8, Type::I16 => i16], $body)
    };
    ($ty:expr, $T:ident: signed, $body:expr) => {
        with!($ty, $T: [Type::I8 => i8, Type::I16 => i16, Type::I32 => i32, Type::I64 => i64], $body)
    };
    ($ty:expr, $T:ident: int, $body:expr) => {
        if $ty.is_signed() { with!($ty, $T: signed, $body) } else { with!($ty, $T: bits, $body) }
    };
    ($ty:expr, $T:ident: float, $body:expr) => {
        with!($ty, $T: [Type::F32 => f32, Type::F64 => f64], $body)
    };
    ($ty:expr, $T:ident: number, $body:expr) => {
        if $ty.is_float() { with!($ty, $T: float, $body) } else { with!($ty, $T: int, $body) }
    };
}

/// `op` on a value of type `ty`.
pub fn unary<V: Visitor>(op: UnaryOp, ty: Type, v: V) -> V::Output {
    use UnaryOp::*;
    match op {
        Neg if ty.is_float() => with!(ty, T: float, v.unary(|a: T| -a)),
        Neg => with!(ty, T: bits, v.unary(T::wrapping_neg)),
        Abs if ty.is_float() => with!(ty, T: float, v.unary(T::abs)),
        Abs => with!(ty, T: signed, v.unary(T::wrapping_abs)),
        Sqrt => with!(ty, T: float, v.unary(T::sqrt)),
        Floor => with!(ty, T: float, v.unary(T::floor)),
        Ceil => with!(ty, T: float, v.unary(T::ceil)),
        Trunc => with!(ty, T: float, v.unary(T::trunc)),
        RoundEven => with!(ty, T: float, v.unary(T::round_ties_even)),
        CountOnes => with!(ty, T: bits, v.unary(T::count_ones)),
        LeadingZeros => with!(ty, T: bits, v.unary(T::leading_zeros)),
        ReverseBits => with!(ty, T: bits, v.unary(T::reverse_bits)),
        Math(function) => with!(ty, T: float, {
            type M = libm::Libm<T>;
            let f: fn(T) -> T = match function {
                MathFn::Exp => M::exp,
                MathFn::Exp2 => M::exp2,
                MathFn::Exp10 => M::exp10,
                MathFn::Expm1 => M::expm1,
                MathFn::Log => M::log,
                MathFn::Log2 => M::log2,
                MathFn::Log10 => M::log10,
                MathFn::Log1p => M::log1p,
                MathFn::Cbrt => M::cbrt,
                MathFn::Sin => M::sin,
                MathFn::Cos => M::cos,
                MathFn::Tan => M::tan,
                MathFn::Asin => M::asin,
                MathFn::Acos => M::acos,
                MathFn::Atan => M::atan,
                MathFn::Sinh => M::sinh,
                MathFn::Cosh => M::cosh,
                MathFn::Tanh => M::tanh,
                MathFn::Asinh => M::asinh,
                // The crate gives finite values for some arguments below -1.
                MathFn::Acosh => |x| if x < 1.0 { T::NAN } else { M::acosh(x) },
                MathFn::Atanh => M::atanh,
            };
            v.unary(f)
        }),
    }
}

/// `op` on two values of type `ty`.
pub fn binary<V: Visitor>(op: BinaryOp, ty: Type, v: V) -> V::Output {
    use BinaryOp::*;
    match op {
        Lt => with!(ty, T: number, v.binary(|a: T, b: T| u8::from(a < b))),
        Le => with!(ty, T: number, v.binary(|a: T, b: T| u8::from(a <= b))),
        _ if ty.is_float() => float_binary(op, ty, v),
        Add => with!(ty, T: bits, v.binary(T::wrapping_add)),
        Sub => with!(ty, T: bits, v.binary(T::wrapping_sub)),
        Mul => with!(ty, T: bits, v.binary(T::wrapping_mul)),
        Div => with!(ty, T: int, v.binary(|a: T, b: T| if b == 0 { 0 } else { a.wrapping_div(b) })),
        Rem => with!(ty, T: int, v.binary(|a: T, b: T| a.checked_rem(b).unwrap_or(0))),
        SaturatingAdd => with!(ty, T: short, v.binary(T::saturating_add)),
        SaturatingSub => with!(ty, T: short, v.binary(T::saturating_sub)),
        AbsDiff => with!(ty, T: int, v.binary(T::abs_diff)),
        Min => with!(ty, T: int, v.binary(<T as Ord>::min)),
        Max => with!(ty, T: int, v.binary(<T as Ord>::max)),
        And => with!(ty, T: bits, v.binary(|a: T, b: T| a & b)),
        Or => with!(ty, T: bits, v.binary(|a: T, b: T| a | b)),
        Xor => with!(ty, T: bits, v.binary(|a: T, b: T| a ^ b)),
        Shl => with!(ty, T: bits, v.binary(|a: T, b: T| a.wrapping_shl(b.to_word() as u32))),
        Shr => with!(ty, T: int, v.binary(|a: T, b: T| a.wrapping_shr(b.to_word() as u32))),
        Eq => with!(ty, T: bits, v.binary(|a: T, b: T| u8::from(a == b))),
        Ne => with!(ty, T: bits, v.binary(|a: T, b: T| u8::from(a != b))),
        Pow | Atan2 | Hypot => unreachable!("{op:?} is built on floats"),
    }
}

fn float_binary<V: Visitor>(op: BinaryOp, ty: Type, v: V) -> V::Output {
    use BinaryOp::*;
    with!(ty, T: float, match op {
        Add => v.binary(|a: T, b: T| a + b),
        Sub => v.binary(|a: T, b: T| a - b),
        Mul => v.binary(|a: T, b: T| a * b),
        Div => v.binary(|a: T, b: T| a / b),
        Rem => v.binary(|a: T, b: T| a % b),
        // Equal values differ at most in the sign of zero.
        Min => v.binary(|a: T, b: T| {
            let least = if a < b || b.is_nan() { a } else { b };
            if a == b { T::from_bits(a.to_bits() | b.to_bits()) } else { least }
        }),
        Max => v.binary(|a: T, b: T| {
            let greatest = if a > b || b.is_nan() { a } else { b };
            if a == b { T::from_bits(a.to_bits() & b.to_bits()) } else { greatest }
        }),
        Eq => v.binary(|a: T, b: T| u8::from(a == b)),
        Ne => v.binary(|a: T, b: T| u8::from(a != b)),
        Pow => v.binary(libm::Libm::<T>::pow),
        Atan2 => v.binary(libm::Libm::<T>::atan2),
        Hypot => v.binary(libm::Libm::<T>::hypot),
        _ => unreachable!("{op:?} is built on integers"),
    })
}

pub(crate) fn mul_add(ty: Type, a: u64, b: u64, c: u64) -> u64 {
    with!(ty, T: float, T::from_word(a).mul_add(T::from_word(b), T::from_word(c)).to_word())
}

/// A conversion from one type to another.
#[allow(clippy::unnecessary_cast)] // for some of the pairs
pub fn convert<V: Visitor>(how: Conversion, from: Type, to: Type, v: V) -> V::Output {
    match (how, from, to) {
        (Conversion::Bits, ..) => with!(from, T: bits, v.unary(|a: T| a)),
        (_, Type::F16, _) => v.unary(|a: u16| half::f16::from_bits(a).to_f32()),
        (_, _, Type::F16) => v.unary(|a: f32| half::f16::from_f32(a).to_bits()),
        _ if to.is_float() => with!(from, A: number, with!(to, R: float, v.unary(|a: A| a as R))),
        _ if from.is_float() => float_to_int(how == Conversion::Saturate, from, to, v),
        (Conversion::As, ..) if to.bytes() <= from.bytes() => {
            with!(from, A: bits, with!(to, R: bits, v.unary(|a: A| a as R)))
        }
        (Conversion::As, ..) => with!(from, A: int, with!(to, R: bits, v.unary(|a: A| a as R))),
        (Conversion::Saturate, ..) => with!(from, A: int, with!(to, R: int, {
            const LOW: A = if (R::MIN as i128) < A::MIN as i128 { A::MIN } else { R::MIN as A };
            const HIGH: A = if R::MAX as i128 > A::MAX as i128 { A::MAX } else { R::MAX as A };
            v.unary(|a: A| a.clamp(LOW, HIGH) as R)
        })),
    }
}

/// `as` from a float does not vectorise. Adding 1.5 times 2 to the mantissa's width does, and it leaves the rounded
/// integer in the low bits.
#[allow(clippy::unnecessary_cast)]
fn float_to_int<V: Visitor>(rounds: bool, from: Type, to: Type, v: V) -> V::Output {
    macro_rules! through {
        ($A:ty, $R:ty, $F:ty) => {{
            let round = |a: $F| {
                // Each test is one instruction, and the second takes a NaN to the least value.
                let (least, most) = (<$R>::MIN as $F, <$R>::MAX as $F);
                let a = if least < 0.0 && a.is_nan() { 0.0 } else { a };
                let raised = if a > least { a } else { least };
                let clamped = if raised < most { raised } else { most };
                (clamped + (3u64 << (<$F>::MANTISSA_DIGITS - 2)) as $F).to_bits() as $R
            };
            if rounds { v.unary(move |a: $A| round(a as $F)) } else { v.unary(move |a: $A| round(a.trunc() as $F)) }
        }};
    }
    with!(from, A: float, match to.bytes() {
        1 | 2 => with!(to, R: short, through!(A, R, A)),
        4 => with!(to, R: [Type::U32 => u32, Type::I32 => i32], through!(A, R, f64)),
        _ => with!(to, R: [Type::U64 => u64, Type::I64 => i64], {
            v.unary(move |a: A| (if rounds { a.round_ties_even() } else { a }) as R)
        }),
    })
}
