//! The per-pixel functions and functors that `sweeps` does not have, and the 16-bit floats.

use fastrand::Rng;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::samples::{SAMPLES, Sample, assert_same};
use gridfuse_tests::{assert_refused, device};

/// Holds `lazy` of two random images against `plain` of each pair of pixels.
macro_rules! check {
    ($ty:ty, |$a:ident, $b:ident| $lazy:expr, $plain:expr) => {{
        let (dev, mut rng) = (device(), Rng::with_seed(line!().into()));
        let [left, right] = [(); 2].map(|()| <$ty>::draw(&mut rng));
        let (mats, arena) = ([dev.row(&left)?, dev.row(&right)?], Arena::new());
        let [$a, $b] = mats.each_ref().map(|mat| arena.share(mat));
        let found = dev.pixels(merge($lazy(&arena)))?;
        for index in 0..SAMPLES {
            let ($a, $b) = (left[index], right[index]);
            assert_same(stringify!($ty), &($a, $b), &found[index], &$plain);
        }
    }};
}

/// An array of expressions of one pixel type.
macro_rules! all {
    ($($lazy:expr),* $(,)?) => {
        |arena| [$(Arena::share(arena, $lazy)),*]
    };
}

#[test]
fn thresholds_select() -> Result<()> {
    const INFINITY: f32 = f32::INFINITY;
    let plain = |a: f32, b| if a > b { [INFINITY, 0.0, b, a, 0.0] } else { [0.0, INFINITY, a, 0.0, a] };
    check!(
        f32,
        |a, b| all![
            threshold_binary(a, b, INFINITY),
            threshold_binary_inv(a, b, INFINITY),
            threshold_trunc(a, b),
            threshold_to_zero(a, b),
            threshold_to_zero_inv(a, b),
        ],
        plain(a, b)
    );
    check!(
        f32,
        |a, b| all![
            transform(a, thresh_binary(b, INFINITY)),
            transform(a, thresh_binary_inv(b, INFINITY)),
            transform(a, thresh_trunc(b)),
            transform(a, thresh_to_zero(b)),
            transform(a, thresh_to_zero_inv(b)),
        ],
        plain(a, b)
    );
    Ok(())
}

#[test]
fn functors_take_a_value_or_a_pointer() -> Result<()> {
    check!(
        i16,
        |a, b| all![
            transform(a, plus(b)),
            transform(a, minus(9)),
            transform(a, multiplies(b)),
            transform(a, divides(-3)),
            transform(a, modulus(b)),
            transform(a, negate()),
            transform(a, absdiff_from(b)),
            transform(a, at_least(b)),
            transform(a, at_most(5)),
        ],
        [
            a.saturating_add(b),
            a.saturating_sub(9),
            a.saturating_mul(b),
            a / -3,
            a.checked_rem(b).unwrap_or(0),
            a.saturating_neg(),
            a.abs_diff(b).min(32767) as i16,
            a.max(b),
            a.min(5),
        ]
    );
    check!(
        i16,
        |a, b| all![
            transform(a, bit_and(b)),
            transform(a, bit_or(0x70)),
            transform(a, bit_xor(b)),
            transform(a, bit_not()),
            transform(a, bit_lshift(3)),
            transform(a, bit_rshift(b)),
            transform(a, logical_and(b)).cast::<i16>(),
            transform(a, logical_or(b)).cast::<i16>(),
            transform(a, logical_not()).cast::<i16>(),
        ],
        [
            a & b,
            a | 0x70,
            a ^ b,
            !a,
            a << 3,
            a >> (b & 15),
            (a != 0 && b != 0).into(),
            (a | b != 0).into(),
            (a == 0).into()
        ]
    );
    Ok(())
}

#[test]
fn in_range_needs_every_channel() -> Result<()> {
    check!(
        [f32; 2],
        |a, b| all![in_range(a, [-2.0, 0.0], b), in_range(a, b, 3.0)],
        [
            -2.0 <= a[0] && a[0] <= b[0] && 0.0 <= a[1] && a[1] <= b[1],
            (0..2).all(|channel| (b[channel]..=3.0).contains(&a[channel])),
        ]
    );
    Ok(())
}

#[test]
fn add_weighted_rounds_once() -> Result<()> {
    check!(
        u8,
        |a, b| all![add_weighted(a, 1.5, b, -0.3, 2.0)],
        [(f32::from(a) * 1.5 + f32::from(b) * -0.3 + 2.0).round_ties_even() as u8]
    );
    check!(
        i32,
        |a, b| all![add_weighted(a, 1.5, b, -0.3, 2.0)],
        [(f64::from(a) * 1.5 + f64::from(b) * -0.3 + 2.0).round_ties_even() as i32]
    );
    Ok(())
}

#[test]
fn float_functions_round_on_integers() -> Result<()> {
    check!(i32, |a, b| all![sqrt(a), floor(a), ceil(b), round(b)], [f64::from(a).sqrt().round() as i32, a, b, b]);
    let dev = device();
    let (x, y) = (dev.row(&[3u8, 200, 0])?, dev.row(&[4u8, 200, 0])?);
    assert_eq!(dev.pixels(merge((hypot(&x, &y), pow(&x, &y), ln(&x))))?, [[5, 81, 1], [255, 255, 5], [0, 1, 0]]);
    Ok(())
}

#[test]
fn lut_clamps_its_index_and_pairs_channels() -> Result<()> {
    let dev = device();
    let (table, pairs) = (dev.upload((3, 1), &[10u8, 20, 30])?, dev.row(&[[1u8, 2], [3, 4]])?);
    let indices = dev.row(&[[-5.0f32, 1.5], [f32::NAN, f32::INFINITY], [0.6, 0.4]])?;
    assert_eq!(dev.pixels(lut(&indices, &table + 1))?, [[11, 31], [11, 31], [21, 11]]);
    assert_eq!(dev.pixels(lut(&indices, &pairs))?, [[1, 4], [1, 4], [3, 2]]);
    assert_refused!(dev.eval(lut(&table, &dev.zeros::<u8>((2, 3))?)), InvalidParameter, "table", "2x3");
    Ok(())
}

macro_rules! halves {
    ($($test:ident $half:ident;)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            let dev = device();
            let every = dev.image(256, 256, |high, low| $half::from_bits((high * 256 + low) as u16))?;
            let widened = dev.pixels(every.cast::<f32>())?;
            for (bits, found) in (0..=u16::MAX).zip(widened) {
                let expected = $half::from_bits(bits).to_f32();
                assert!(found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()), "{bits:#x}");
            }

            // Either side of a tie, by less than `f32` can hold: rounding twice would get one wrong.
            let (one, next) = ($half::ONE, $half::ONE + $half::EPSILON);
            let tie = (one.to_f64() + next.to_f64()) / 2.0;
            let doubles = dev.row(&[tie - 1e-12, tie, tie + 1e-12, 1e300])?;
            assert_eq!(dev.pixels(doubles.cast::<$half>())?, [one, one, next, $half::INFINITY]);

            check!(f32, |a, b| all![a.cast::<$half>(), (a * b).cast::<$half>()], [a, a * b].map($half::from_f32));
            check!($half, |a, b| all![a + b, a * b, a / b, select(a.lt(b), a, -b), a.cast::<i8>().cast::<$half>()], [
                a + b, a * b, a / b, if a < b { a } else { -b }, $half::from(a.to_f32().round_ties_even() as i8),
            ]);

            let small = dev.row(&[1.5, f32::NAN, -2.0, 256.0].map($half::from_f32))?;
            let (total, extremes) = dev.run((sum(&small).mask(small.eq(&small)), min_max(&small)))?;
            assert_eq!((total, extremes), (255.5, Some(($half::from(-2i8), $half::from_f32(256.0)))));
            Ok(())
        }
    )*};
}

halves! {
    f16_is_stored_cast_and_computed_with f16;
    bf16_is_stored_cast_and_computed_with bf16;
}
