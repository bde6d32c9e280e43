//! What a pointer can hold at each pixel.

use gridfuse_codegen::ir::Type;
use half::{bf16, f16};

use crate::fits::{Exact, Fits, Open, Takes};

/// Plain data that a kernel can hold: a scalar, or an array, tuple or `#[derive(GpuValue)]` struct of such.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that a kernel can hold",
    note = "use a number, a `bool`, or an array or tuple of them; for your own struct, add `#[derive(GpuValue)]`"
)]
pub trait GpuValue: Copy + Send + Sync + 'static {
    /// Whether, as a plain operand, it gives its type to a partner whose type is still unknown.
    #[doc(hidden)]
    type InferenceHint: Fits<Self, Self>;
    /// How many scalars it flattens to.
    #[doc(hidden)]
    const SCALARS: usize;
    #[doc(hidden)]
    fn scalar_type(index: usize) -> Type;

    /// The same two, for one value.
    #[doc(hidden)]
    fn scalars_of(_value: &Self) -> (usize, fn(usize) -> Type) {
        (Self::SCALARS, Self::scalar_type)
    }
    /// Gives the bits of each scalar, zero-extended.
    #[doc(hidden)]
    fn write_words(self, put: &mut dyn FnMut(u64));
    #[doc(hidden)]
    fn read_words(take: &mut dyn FnMut() -> u64) -> Self;
}

/// What an image can hold: a [`Scalar`], or `[scalar; N]` for 1 to 16 channels.
///
/// It is the only bound that a stage needs in order to work on every pixel type:
///
/// ```
/// # use gridfuse::prelude::*;
/// fn dimmed<T: Pixel>(src: impl PtrTraits<Value = T>) -> Expr<impl PtrTraits<Value = T>> {
///     (expr(src).cast::<f32>() * 0.75).cast::<T::Scalar>()
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a pixel type",
    note = "a pixel is a number, a `bool`, or an array of up to 16 of one of them"
)]
pub trait Pixel: GpuValue + std::fmt::Debug + PartialEq + Takes<Self::Scalar> + sealed::Plain {
    /// The type of each channel.
    type Scalar: Scalar;
    /// The same channel count over another scalar.
    type With<S: Scalar>: Pixel<Scalar = S, With<Self::Scalar> = Self>;
    /// The channel count.
    const CHANNELS: usize = {
        assert!(Self::SCALARS >= 1 && Self::SCALARS <= 16, "a pixel has 1 to 16 channels");
        Self::SCALARS
    };
}

/// One channel: `bool`, `u8` to `u64`, `i8` to `i64`, `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a one-channel pixel type",
    note = "take one channel with `.channel(i)`, or convert to gray first"
)]
pub trait Scalar:
    Pixel<Scalar = Self, InferenceHint = Open> + OneChannel + PartialOrd + Default + bytemuck::NoUninit
{
    /// What [`sum`](crate::sum) gives: `u64` for `bool` and unsigned types, `i64` for signed ones, `f64` for floats.
    type Sum: Scalar;
    #[doc(hidden)]
    const TYPE: Type;
}

/// What a mask can hold: `bool` or a one-channel integer.
#[diagnostic::on_unimplemented(
    message = "a mask of `{Self}` is not allowed",
    label = "this must hold `bool` or a one-channel integer",
    note = "compare first, as in `.mask(weights.gt(0.0))`"
)]
pub trait MaskValue: Scalar {}

pub(crate) mod sealed {
    /// No padding, and all zeros is a value.
    pub trait Plain {}
}

macro_rules! scalars {
    ($($scalar:ty: $ty:ident, sum $sum:ty, $write:expr, $read:expr;)*) => {
        /// Tells code that is generic over a [`Scalar`] that `.cast::<f32>()` gives `f32`, and a comparison `bool`.
        /// A bound cannot say so of every type at once, so it lists them.
        pub trait OneChannel: $(Pixel<With<$scalar> = $scalar> +)* {}

        $(scalars!(@each $scalar: $ty, $sum, $write, $read);)*
    };
    (@each $scalar:ty: $ty:ident, $sum:ty, $write:expr, $read:expr) => {
        impl GpuValue for $scalar {
            type InferenceHint = Open;
            const SCALARS: usize = 1;

            fn scalar_type(_: usize) -> Type {
                Type::$ty
            }

            fn write_words(self, put: &mut dyn FnMut(u64)) {
                put(u64::from($write(self)));
            }

            fn read_words(take: &mut dyn FnMut() -> u64) -> Self {
                $read(take() as _)
            }
        }

        impl sealed::Plain for $scalar {}
        impl OneChannel for $scalar {}

        impl Pixel for $scalar {
            type Scalar = Self;
            type With<S: Scalar> = S;
        }

        impl Scalar for $scalar {
            type Sum = $sum;
            const TYPE: Type = Type::$ty;
        }
    };
}

scalars! {
    bool: Bool, sum u64, u8::from, |byte: u8| byte != 0;
    u8: U8, sum u64, u8::from, std::convert::identity::<u8>;
    u16: U16, sum u64, u16::from, std::convert::identity::<u16>;
    u32: U32, sum u64, u32::from, std::convert::identity::<u32>;
    u64: U64, sum u64, u64::from, std::convert::identity::<u64>;
    i8: I8, sum i64, i8::cast_unsigned, u8::cast_signed;
    i16: I16, sum i64, i16::cast_unsigned, u16::cast_signed;
    i32: I32, sum i64, i32::cast_unsigned, u32::cast_signed;
    i64: I64, sum i64, i64::cast_unsigned, u64::cast_signed;
    f16: F16, sum f64, f16::to_bits, f16::from_bits;
    bf16: Bf16, sum f64, bf16::to_bits, bf16::from_bits;
    f32: F32, sum f64, f32::to_bits, f32::from_bits;
    f64: F64, sum f64, f64::to_bits, f64::from_bits;
}

macro_rules! masks {
    ($($scalar:ty)*) => {$( impl MaskValue for $scalar {} )*};
}
masks!(bool u8 u16 u32 u64 i8 i16 i32 i64);

impl<T: GpuValue, const N: usize> GpuValue for [T; N] {
    type InferenceHint = Exact;
    const SCALARS: usize = N * T::SCALARS;

    fn scalar_type(index: usize) -> Type {
        T::scalar_type(index % T::SCALARS)
    }

    fn write_words(self, put: &mut dyn FnMut(u64)) {
        self.into_iter().for_each(|item| item.write_words(put));
    }

    fn read_words(take: &mut dyn FnMut() -> u64) -> Self {
        std::array::from_fn(|_| T::read_words(take))
    }
}

impl<T: Scalar, const N: usize> sealed::Plain for [T; N] {}

impl<T: Scalar, const N: usize> Pixel for [T; N] {
    type Scalar = T;
    type With<S: Scalar> = [S; N];
}

/// Calls `$each!` with the type parameters and indices of each tuple, from 1 to 12 long.
macro_rules! for_tuples {
    ($each:ident) => {
        for_tuples!($each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($each:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $each!($($done)* $name $index);
        for_tuples!($each [$($done)* $name $index] $($rest)*);
    };
    ($each:ident [$($done:tt)*]) => {};
}
pub(crate) use for_tuples;

macro_rules! tuple_value {
    ($($name:ident $index:tt)*) => {
        impl<$($name: GpuValue),*> GpuValue for ($($name,)*) {
            type InferenceHint = Exact;
            const SCALARS: usize = 0 $(+ $name::SCALARS)*;

            fn scalar_type(mut index: usize) -> Type {
                $(match index.checked_sub($name::SCALARS) {
                    None => return $name::scalar_type(index),
                    Some(rest) => index = rest,
                })*
                unreachable!("{index} scalars past the end of a tuple")
            }

            fn write_words(self, put: &mut dyn FnMut(u64)) {
                $(self.$index.write_words(put);)*
            }

            fn read_words(take: &mut dyn FnMut() -> u64) -> Self {
                ($($name::read_words(take),)*)
            }
        }
    };
}
for_tuples!(tuple_value);

/// The value whose scalars start `words`.
pub(crate) fn decode<T: GpuValue>(words: &[u64]) -> T {
    let mut words = words.iter();
    T::read_words(&mut || words.next().copied().unwrap_or_default())
}
