//! Random pixels of a Rust type, for tests that hold a device against a plain function.

use std::fmt::Debug;

use fastrand::Rng;
use gridfuse::{Pixel, bf16, f16};

use crate::model::{Kind, Num, Spread};

/// How many pixels [`Sample::draw`] gives. It fills no whole number of chunks.
pub const SAMPLES: usize = 3 * 667;

/// A pixel that can be drawn at random.
pub trait Sample: Pixel {
    /// A third of the values are near 0, a third are corner cases, and the rest are anything.
    fn draw(rng: &mut Rng) -> Vec<Self>;
}

macro_rules! numbers {
    ($($number:ty: $kind:ident),*) => {$(
        impl Sample for $number {
            fn draw(rng: &mut Rng) -> Vec<Self> {
                let spreads = [Spread::Few, Spread::Corners, Spread::Wide];
                let mut values = spreads.map(|spread| spread.values(Kind::$kind, SAMPLES / 3, rng)).concat();
                rng.shuffle(&mut values);
                let typed = |value| match value {
                    Num::Int(value) => value as Self,
                    Num::Float(value) => value as Self,
                };
                values.into_iter().map(typed).collect()
            }
        }
    )*};
}
numbers!(u8: U8, i8: I8, u16: U16, i16: I16, u32: U32, i32: I32, u64: U64, i64: I64, f32: F32, f64: F64);

macro_rules! converted {
    ($($scalar:ty: $source:ty, $convert:expr;)*) => {$(
        impl Sample for $scalar {
            fn draw(rng: &mut Rng) -> Vec<Self> {
                <$source>::draw(rng).into_iter().map($convert).collect()
            }
        }
    )*};
}
converted! {
    bool: u8, |byte| byte % 2 == 1;
    f16: f32, f16::from_f32;
    bf16: f32, bf16::from_f32;
}

impl<T: Sample, const N: usize> Sample for [T; N]
where
    [T; N]: Pixel,
{
    fn draw(rng: &mut Rng) -> Vec<Self> {
        let channels = [(); N].map(|()| T::draw(rng));
        (0..SAMPLES).map(|index| channels.each_ref().map(|channel| channel[index])).collect()
    }
}

/// Asserts that two results print alike, so that NaN equals NaN and `-0.0` does not equal `0.0`.
#[track_caller]
pub fn assert_same(what: &str, inputs: &dyn Debug, found: &dyn Debug, expected: &dyn Debug) {
    let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
    assert!(found == expected, "{what} of {inputs:?}\n   found: {found}\nexpected: {expected}");
}
