//! The operators and the numeric methods. `transcendental` has those whose last bits may differ.

use gridfuse::{Result, bf16, f16, gpu_fn};

/// A test of what every integer has, and of `$own`, which depends on the sign.
macro_rules! integer {
    ($test:ident, $int:ident, |$a:ident, $b:ident| $own:expr) => {
        #[test]
        fn $test() -> Result<()> {
            #[gpu_fn]
            fn operators(a: $int, b: $int, n: u32) -> [$int; 16] {
                let flags = (a < b) as u8 + 2 * (a <= b) as u8 + 4 * (a > b) as u8 + 8 * (a >= b) as u8;
                let ((sum, carry), (difference, borrow)) = (a.overflowing_add(b), a.overflowing_sub(b));
                let flags = flags + 16 * carry as u8 + 32 * borrow as u8 + 64 * (a == b) as u8;
                let (x, y) = (a.div_euclid(b), a.rem_euclid(b));
                [a + b, a - b, a * b, a / b, a % b, a & b, a | b, a ^ !b, a << n, a >> b, flags as _, sum, difference, x, y, a / 7]
            }

            #[gpu_fn]
            fn arithmetic(a: $int, b: $int, n: u32) -> [$int; 16] {
                [
                    a.min(b), $int::max(a, b), a.clamp(b, n as $int), a.abs_diff(b) as $int, a.pow(n % 8),
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_div(b), a.wrapping_rem(b),
                    a.wrapping_pow(n), a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
                    a.saturating_div(b), a.saturating_pow(n % 8),
                ]
            }

            #[gpu_fn]
            fn bits(a: $int, b: $int, n: u32) -> [$int; 15] {
                [
                    a.count_ones() as _, a.count_zeros() as _, a.leading_zeros() as _, a.leading_ones() as _,
                    a.trailing_zeros() as _, a.trailing_ones() as _, a.ilog2() as _, a.reverse_bits(), a.swap_bytes(),
                    a.rotate_left(n), a.rotate_right(n), a.wrapping_shl(n), a.wrapping_shr(n),
                    $int::from_be_bytes(b.to_le_bytes()), $int::from_le_bytes(b.to_be_bytes()).wrapping_neg(),
                ]
            }

            #[gpu_fn]
            fn by_sign($a: $int, $b: $int, _: u32) -> [$int; 5] {
                $own
            }

            check!((a: $int, b: $int, n: u32) => operators, arithmetic, bits, by_sign);
            Ok(())
        }
    };
}

macro_rules! integers {
    ($($unsigned_test:ident $unsigned:ident, $signed_test:ident $signed:ident;)*) => {$(
        integer!($unsigned_test, $unsigned, |a, b| {
            let step = b.cast_signed();
            [a.div_ceil(b), a.is_power_of_two() as _, a.wrapping_add_signed(step), a.saturating_add_signed(step), a % 10]
        });
        integer!($signed_test, $signed, |a, b| {
            let sign = a.signum() + 4 * a.is_negative() as $signed + 8 * a.is_positive() as $signed;
            let sizes = a.wrapping_abs() ^ (b.unsigned_abs() / 2 + b.cast_unsigned() / 4) as $signed;
            [a.abs(), a.saturating_abs(), a.saturating_neg(), sign, sizes]
        });
    )*};
}

integers! {
    of_u8 u8, of_i8 i8;
    of_u16 u16, of_i16 i16;
    of_u32 u32, of_i32 i32;
    of_u64 u64, of_i64 i64;
}

macro_rules! floats {
    ($($test:ident $float:ident;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            #[gpu_fn]
            fn arithmetic(a: $float, b: $float, n: i8) -> [$float; 16] {
                [
                    a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a.mul_add(b, a), a.min(b), a.max(b),
                    a.clamp(b, n as $float), a.div_euclid(b), a.rem_euclid(b), a.powi(n.into()), a.powi(3), a.recip(),
                ]
            }

            #[gpu_fn]
            fn rounding(a: $float, b: $float, _: i8) -> [$float; 14] {
                [
                    a.floor(), a.ceil(), a.trunc(), a.fract(), a.round(), a.round_ties_even(), a.abs(), a.signum(),
                    a.copysign(b), a.sqrt(), a.to_degrees(), a.to_radians(), $float::from_bits(a.to_bits() ^ 1),
                    $float::from_be_bytes(b.to_le_bytes()),
                ]
            }

            #[gpu_fn]
            fn classes(a: $float, b: $float, _: i8) -> [bool; 11] {
                [
                    a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative(), a.is_sign_positive(),
                    a == b, a != b, a < b, a <= b, a > b, a >= b,
                ]
            }

            check!((a: $float, b: $float, n: i8) => arithmetic, rounding, classes);
            Ok(())
        }
    )*};
}

floats! {
    of_f32 f32;
    of_f64 f64;
}

macro_rules! halves {
    ($($test:ident $half:ident;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            #[gpu_fn]
            fn arithmetic(a: $half, b: $half, x: f32) -> [$half; 12] {
                let (lesser, negated) = (if a < b { a } else { $half::ONE }, $half::from_bits(a.to_bits() ^ 0x8000));
                let rounded = $half::from_f32(a.to_f32() * x + b.to_f64() as f32);
                [a + b, a - b, a * b, a / b, a % b, -a, a.min(b), a.max(b), a.copysign(b), lesser, negated, rounded]
            }

            check!((a: $half, b: $half, x: f32) => arithmetic);
            Ok(())
        }
    )*};
}

halves! {
    of_f16 f16;
    of_bf16 bf16;
}

#[gpu_fn]
fn logic(a: bool, b: bool) -> [bool; 8] {
    [a & b, a | b, a ^ b, !a, a && b, a || b, a == b, u8::from(a) < b.into()]
}

#[test]
fn of_bool() -> Result<()> {
    check!((a: bool, b: bool) => logic);
    Ok(())
}
