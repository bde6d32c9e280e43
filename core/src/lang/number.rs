//! Arithmetic on the host that never panics: Rust's meaning in a release build, and the device's where Rust has none.

use half::{bf16, f16};

use crate::value::for_tuples;

/// A number or a `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number or a `bool`",
    label = "a kernel has this operation on numbers alone",
    note = "apply it to each element or field, or write a `#[gpu_fn]` that does"
)]
pub trait Primitive: Copy + PartialOrd {}

/// What `==` compares part by part. A struct's own `PartialEq` may do anything.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare two `{Self}`",
    note = "`==` takes numbers, and arrays and tuples of them; compare a struct field by field"
)]
pub trait Comparable: PartialEq {}

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    label = "a kernel has this operation on numbers alone",
    note = "apply it to each element or field, or write a `#[gpu_fn]` that does"
)]
#[allow(missing_docs)]
pub trait Number: Primitive {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn rem(self, other: Self) -> Self;
    fn div_euclid(self, other: Self) -> Self;
    fn rem_euclid(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn neg(self) -> Self;
    fn abs(self) -> Self;
}

/// An integer.
#[diagnostic::on_unimplemented(message = "a kernel has this operation on integers, and not on `{Self}`")]
#[allow(missing_docs)]
pub trait Integer: Number {
    fn low_bits(self) -> u32;
    fn shl(self, count: u32) -> Self;
    fn shr(self, count: u32) -> Self;
    fn pow(self, exponent: u32) -> Self;
    fn div_ceil(self, other: Self) -> Self;
    fn saturating_div(self, other: Self) -> Self;
    fn ilog2(self) -> u32;
}

/// A float.
#[diagnostic::on_unimplemented(message = "a kernel has this operation on floats, and not on `{Self}`")]
pub trait Float: Number {}

macro_rules! primitives {
    ($($primitive:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Primitive for $primitive {}
        #[diagnostic::do_not_recommend]
        impl Comparable for $primitive {}
    )*};
}
primitives!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f16 bf16 f32 f64);

#[diagnostic::do_not_recommend]
impl<T: Comparable, const N: usize> Comparable for [T; N] {}

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($name: Comparable),*> Comparable for ($($name,)*) {}
    };
}
for_tuples!(tuple);

/// Methods that are `#[inline]`, so that this crate generates no code for them.
macro_rules! inline {
    ($($name:ident($this:ident $(, $other:ident: $ty:ty)?) -> $result:ty = $body:expr;)*) => {$(
        #[inline]
        fn $name($this $(, $other: $ty)?) -> $result {
            $body
        }
    )*};
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $int {
            inline! {
                add(self, other: Self) -> Self = self.wrapping_add(other);
                sub(self, other: Self) -> Self = self.wrapping_sub(other);
                mul(self, other: Self) -> Self = self.wrapping_mul(other);
                div(self, other: Self) -> Self = if other == 0 { 0 } else { self.wrapping_div(other) };
                rem(self, other: Self) -> Self = self.checked_rem(other).unwrap_or(0);
                div_euclid(self, other: Self) -> Self = if other == 0 { 0 } else { self.wrapping_div_euclid(other) };
                rem_euclid(self, other: Self) -> Self = self.checked_rem_euclid(other).unwrap_or(0);
                min(self, other: Self) -> Self = Ord::min(self, other);
                max(self, other: Self) -> Self = Ord::max(self, other);
                neg(self) -> Self = self.wrapping_neg();
                abs(self) -> Self = self.abs_diff(0) as Self;
            }
        }

        #[diagnostic::do_not_recommend]
        impl Integer for $int {
            inline! {
                low_bits(self) -> u32 = self as u32;
                shl(self, count: u32) -> Self = self.wrapping_shl(count);
                shr(self, count: u32) -> Self = self.wrapping_shr(count);
                pow(self, exponent: u32) -> Self = self.wrapping_pow(exponent);
                div_ceil(self, other: Self) -> Self =
                    Number::div(self, other) + Self::from(Number::rem(self, other) != 0 && (self > 0) == (other > 0));
                saturating_div(self, other: Self) -> Self = if other == 0 { 0 } else { self.saturating_div(other) };
                ilog2(self) -> u32 = self.checked_ilog2().unwrap_or(0);
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($float:ty: $wide:ty, $narrow:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $float {
            inline! {
                add(self, other: Self) -> Self = self + other;
                sub(self, other: Self) -> Self = self - other;
                mul(self, other: Self) -> Self = self * other;
                div(self, other: Self) -> Self = self / other;
                rem(self, other: Self) -> Self = self % other;
                div_euclid(self, other: Self) -> Self = $narrow(<$wide>::from(self).div_euclid(other.into()));
                rem_euclid(self, other: Self) -> Self = $narrow(<$wide>::from(self).rem_euclid(other.into()));
                // Rust leaves the order of the two zeros open.
                min(self, other: Self) -> Self =
                    if self == other { Self::from_bits(self.to_bits() | other.to_bits()) } else { self.min(other) };
                max(self, other: Self) -> Self =
                    if self == other { Self::from_bits(self.to_bits() & other.to_bits()) } else { self.max(other) };
                neg(self) -> Self = -self;
                abs(self) -> Self = $narrow(<$wide>::from(self).abs());
            }
        }

        #[diagnostic::do_not_recommend]
        impl Float for $float {}
    )*};
}
floats! {
    f16: f32, f16::from_f32;
    bf16: f32, bf16::from_f32;
    f32: f32, f32::from;
    f64: f64, f64::from;
}
