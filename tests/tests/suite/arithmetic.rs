//! The rules of arithmetic by example, through each way of writing a call. `sweeps` has the bulk.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;

#[test]
fn narrow_integers_saturate_at_each_step() -> Result<()> {
    let dev = device();
    let bytes = dev.row(&[200u8, 3])?;
    assert_eq!(
        dev.pixels(merge((&bytes + 100 - 100, &bytes - 10 + 10, &bytes * 2 / 2)))?,
        [[155, 200, 127], [3, 10, 3]]
    );
    let signed = dev.row(&[i8::MIN, 100])?;
    let results = merge((-&signed, abs(&signed), &signed / -1, absdiff(&signed, -100)));
    assert_eq!(dev.pixels(results)?, [[127, 127, 127, 28], [-100, 100, -100, 127]]);
    Ok(())
}

#[test]
#[expect(clippy::modulo_one, reason = "`i32::MIN % -1` is the case under test")]
fn wide_integers_wrap() -> Result<()> {
    let dev = device();
    let src = dev.row(&[i32::MIN, i32::MAX])?;
    let results = merge((&src + 1, &src / -1, abs(&src), &src % -1));
    assert_eq!(dev.pixels(results)?, [[i32::MIN + 1, i32::MIN, i32::MIN, 0], [i32::MIN, -i32::MAX, i32::MAX, 0]]);
    Ok(())
}

#[test]
fn division_truncates_and_by_zero_gives_zero() -> Result<()> {
    let dev = device();
    let (a, b) = (dev.row(&[7i64, -7, 7])?, dev.row(&[2i64, 2, 0])?);
    assert_eq!(dev.pixels(merge((&a / &b, &a % &b, &a / 0)))?, [[3, 1, 0], [-3, -1, 0], [0, 0, 0]]);
    Ok(())
}

#[test]
fn shift_counts_wrap_at_the_width() -> Result<()> {
    let dev = device();
    let counts = dev.row(&[1i16, 16, 17, -15])?;
    let value = constant(-8i16, counts.size());
    assert_eq!(dev.pixels(merge((value << &counts, value >> &counts)))?, [[-16, -4], [-8, -8], [-16, -4], [-16, -4]]);
    Ok(())
}

#[test]
fn casts_round_ties_to_even_and_clamp() -> Result<()> {
    let dev = device();
    let src = dev.row(&[0.5f32, 1.5, 2.5, -0.6, 300.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY])?;
    assert_eq!(dev.pixels(src.cast::<u8>())?, [0, 2, 2, 0, 255, 0, 255, 0]);
    assert_eq!(dev.pixels(src.cast::<i64>())?, [0, 2, 2, -1, 300, 0, i64::MAX, i64::MIN]);
    assert_eq!(dev.pixels(src.gt(1.0).cast::<f64>())?, [0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn only_not_equal_holds_for_nan() -> Result<()> {
    let dev = device();
    let src = dev.row(&[f64::NAN, -0.0, 1.0])?;
    let by_functor = (transform(&src, eq(0.0)), transform(&src, ne(0.0)), transform(&src, lt(0.0)));
    assert_eq!(dev.pixels(merge(by_functor))?, [[false, true, false], [true, false, false], [false, true, false]]);
    let by_method = (src.le(0.0), src.gt(0.0), src.ge(&src));
    assert_eq!(dev.pixels(merge(by_method))?, [[false, false, false], [true, false, true], [false, true, true]]);
    Ok(())
}

#[test]
fn floats_are_neither_contracted_nor_flushed() -> Result<()> {
    let dev = device();
    let (near_one, tiny) = (1.0 + f32::EPSILON, f32::from_bits(6));
    let src = dev.row(&[near_one, tiny])?;
    let square = near_one * near_one;
    assert_ne!(near_one.mul_add(near_one, -square), 0.0);
    let found = dev.pixels(merge((&src * &src - square, &src * 0.5)))?;
    assert_eq!((found[0][0], found[1][1].to_bits()), (0.0, 3));
    Ok(())
}

#[test]
fn a_scalar_stands_on_either_side_and_for_every_channel() -> Result<()> {
    let dev = device();
    let rgb = dev.row(&[[10u8, 20, 30], [200, 210, 220]])?;
    assert_eq!(dev.pixels(&rgb + 50 - [1, 2, 3])?, [[59, 68, 77], [249, 253, 252]]);
    assert_eq!(dev.pixels(rgb.gt([10, 10, 220]))?, [[false, true, false], [true, true, false]]);
    let gray = dev.row(&[1u8, 2, 4])?;
    let view = gray.roi(.., 1..)?;
    assert_eq!(dev.pixels(merge((100u8 - view, 100u8 / (view + view), !view)))?, [[98, 25, 253], [96, 12, 251]]);
    assert_eq!(dev.pixels(255u8 - &gray)?, [254, 253, 251]);
    Ok(())
}

#[test]
fn indices_count_from_the_corner_of_the_view() -> Result<()> {
    let dev = device();
    let zeros = dev.zeros::<u32>((4, 5))?;
    assert_eq!(dev.pixels(zeros.roi(2.., 2..)? + row_index() * 10 + col_index())?, [0, 1, 2, 10, 11, 12]);
    Ok(())
}

#[test]
fn gray_is_the_fixed_point_formula_for_every_colour_large() -> Result<()> {
    let dev = device();
    let code = constant(0u32, (4096, 4096)) + row_index() * 4096 + col_index();
    let [r, g, b] = [16, 8, 0].map(|shift: u32| (code >> shift) & 255);
    let formula = (r * 9798 + g * 19235 + b * 3735 + 16384) >> 15;
    let gray = rgb_to_gray(merge([r, g, b]).cast::<u8>());
    assert_eq!(dev.run(count_non_zero(gray.cast::<u32>().eq(formula)))?, 1 << 24);
    Ok(())
}
