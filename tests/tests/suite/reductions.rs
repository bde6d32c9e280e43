//! The rules of the reductions by example. `sweeps` has the bulk.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;

const NORMS: [Norm; 5] = [Norm::L1, Norm::L2, Norm::L2Squared, Norm::LInf, Norm::Hamming];

#[test]
fn integer_sums_wrap_only_past_64_bits() -> Result<()> {
    let dev = device();
    assert_eq!(dev.run(sum(constant(u32::MAX, (300, 300))))?, 90_000 * u64::from(u32::MAX));
    assert_eq!(dev.run(sum(&dev.row(&[u64::MAX, 3])?))?, 2);
    assert_eq!(dev.run(mean(&dev.row(&[u64::MAX, u64::MAX])?))?, Some(u64::MAX as f64));
    Ok(())
}

#[test]
fn narrow_accumulators_do_not_overflow_large() -> Result<()> {
    let dev = device();
    let (size, pixels) = ((4200, 4100), 4200 * 4100);
    let (bytes, words) = (dev.eval(constant(255u8, size))?, dev.eval(constant(i16::MIN, size))?);
    let (total, bins, squares, words_total, words_squares) = dev.run((
        sum(&bytes),
        histogram(&bytes, Bins::each(256)),
        norm(&bytes, Norm::L2Squared),
        sum(&words),
        distance(&words, i16::MAX, Norm::L2Squared),
    ))?;
    assert_eq!((total, bins[255], squares), (255 * pixels, pixels, (255 * 255 * pixels) as f64));
    assert_eq!(words_total, -32768 * pixels as i64);
    assert!((words_squares / (65535 * 65535 * pixels) as f64 - 1.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn float_sums_do_not_drift_large() -> Result<()> {
    let dev = device();
    // One running `f64` sum of these would be off by 1e-10 of the total.
    for size in [(2048, 2048), (1, 1 << 22), (1 << 21, 2)] {
        let tenths = dev.eval(constant(0.1f64, size))?;
        let (whole, rows, cols) = dev.run((sum(&tenths), sum(&tenths).per_row(), sum(&tenths).per_col()))?;
        for (found, terms) in [(whole, size.0 * size.1), (rows[0], size.1), (cols[0], size.0)] {
            assert!((found / (terms as f64 * 0.1) - 1.0).abs() <= 1e-12, "{found} from {terms} terms of {size:?}");
        }
    }
    Ok(())
}

#[test]
fn nan_is_non_zero_and_negative_zero_is_not() -> Result<()> {
    let dev = device();
    let src = dev.row(&[[f32::NAN, -0.0], [0.0, f32::from_bits(1)], [-1.0, -0.0]])?;
    assert_eq!(dev.run(count_non_zero(&src))?, [2, 1]);
    Ok(())
}

#[test]
fn extrema_skip_nan_and_order_the_zeros() -> Result<()> {
    let dev = device();
    let found = dev.run(min_max_loc(&dev.row(&[f32::NAN, 0.0, -0.0, 0.0, -0.0])?))?.unwrap();
    assert_eq!([found.min, found.max].map(f32::to_bits), [-0.0, 0.0].map(f32::to_bits));
    assert_eq!((found.min_at.col, found.max_at.col), (2, 1));
    assert_eq!(dev.run(min_max_loc(&dev.row(&[f32::NAN; 5])?))?, None);
    assert_eq!(dev.run(min_max(&dev.row(&[[1.0, f32::NAN], [2.0, f32::NAN]])?))?, None);
    assert_eq!(dev.run(min_max(&dev.row(&[[1.0, f32::NAN], [f32::NAN, 2.0]])?))?, Some(([1.0, 2.0], [1.0, 2.0])));
    Ok(())
}

#[test]
fn ties_go_to_the_first_pixel_wherever_it_is() -> Result<()> {
    let dev = device();
    let (rows, cols) = (150, 1000);
    for first in [0, 1, 15, 16, 511, 512, 999, 1000, 16_383, 16_384, 70_001, 149_999] {
        let src = dev.image(rows, cols, |row, col| if row * cols + col >= first { u8::MAX } else { 0 })?;
        let (extrema, flipped) = dev.run((min_max_loc(&src), min_max_loc(!&src)))?;
        let at = Point { row: first / cols, col: first % cols };
        assert_eq!(extrema.map(|e| (e.max_at, e.min_at)), Some((at, Point::default())));
        assert_eq!(flipped.map(|e| (e.min_at, e.max_at)), Some((at, Point::default())));
    }
    Ok(())
}

#[test]
fn deviation_is_free_of_cancellation() -> Result<()> {
    let dev = device();
    for (rows, cols) in [(1, 2), (300, 1000)] {
        let src = dev.image(rows, cols, |_, col| 1e9 + (col % 2) as f64)?;
        let found = dev.run(mean_std_dev(&src))?.unwrap();
        assert!((found.mean - 1e9 - 0.5).abs() < 1e-3 && (found.std_dev - 0.5).abs() < 1e-6, "{found:?}");
        assert_eq!(found.count, (rows * cols) as u64);
    }
    let flat = dev.run(mean_std_dev(constant(u32::MAX, (70, 1001))))?.unwrap();
    assert_eq!((flat.mean, flat.std_dev), (u32::MAX.into(), 0.0));
    Ok(())
}

#[test]
fn each_sink_has_its_own_mask() -> Result<()> {
    let dev = device();
    let (src, odd) = (dev.row(&[1u8, 2, 3, 6])?, dev.row(&[1u64 << 40, 0, 7, 0])?);
    let found = dev.run((sum(&src), sum(&src).mask(&odd), mean(&src).mask(src.gt(2)), mean(&src).mask(src.gt(6))))?;
    assert_eq!(found, (12, 4, Some(4.5), None));
    Ok(())
}

#[test]
fn a_masked_pixel_cannot_poison_a_result() -> Result<()> {
    let dev = device();
    let (src, mask) = (dev.row(&[f32::NAN, 3.0, f32::INFINITY, 5.0])?, dev.row(&[false, true, false, true])?);
    let (total, spread, length) =
        dev.run((sum(&src).mask(&mask), mean_std_dev(&src).mask(&mask), norm(&src, Norm::L1).mask(&mask)))?;
    assert_eq!((total, spread.map(|s| (s.mean, s.std_dev, s.count)), length), (8.0, Some((4.0, 1.0, 2)), 8.0));
    Ok(())
}

#[test]
fn norms_span_the_channels_without_saturating() -> Result<()> {
    let dev = device();
    let (a, b) = (dev.row(&[[-128i8, 127], [0, 0]])?, dev.row(&[[127i8, -128], [0, 1]])?);
    let squares = 2.0 * 255.0 * 255.0 + 1.0f64;
    assert_eq!(dev.run(NORMS.map(|metric| distance(&a, &b, metric)))?, [511.0, squares.sqrt(), squares, 255.0, 17.0]);
    let src = dev.row(&[3i32, -4])?;
    assert_eq!(dev.run(NORMS.map(|metric| norm(&src, metric)))?, [7.0, 5.0, 25.0, 4.0, 32.0]);
    let far = dev.run(distance(&dev.row(&[f32::MAX])?, f32::MIN, Norm::L2))?;
    assert_eq!(far, 2.0 * f64::from(f32::MAX));
    Ok(())
}

#[test]
fn bins_are_half_open() -> Result<()> {
    let dev = device();
    let src = dev.row(&[-0.0f64, 0.999, 1.0, 9.999, 10.0, -1e-300, f64::INFINITY, f64::NAN])?;
    let bins = [Bins::edges(&[0.0, 1.0, 10.0]), Bins::even(2, 0.0..10.0), Bins::each(2)];
    assert_eq!(dev.run(bins.map(|bins| histogram(&src, bins)))?, [[2, 2], [3, 1], [2, 1]]);
    Ok(())
}

#[test]
fn a_histogram_takes_any_count_of_bins() -> Result<()> {
    let dev = device();
    let value = |row: usize, col: usize| ((row * 7919 + col * col) % 100_003) as u32;
    let src = dev.image(100, 700, value)?;
    for count in [1, 3, 256, 257, 1000, 4096, 12_289, 65_536, 100_003] {
        let mut expected = vec![0; count];
        (0..70_000).for_each(|i| expected[value(i / 700, i % 700) as usize * count / 100_003] += 1);
        assert!(dev.run(histogram(&src, Bins::even(count, 0.0..100_003.0)))? == expected, "{count} bins");
    }
    Ok(())
}

#[test]
fn find_non_zero_lists_the_first_and_counts_all() -> Result<()> {
    let dev = device();
    for (rows, cols, every) in [(1, 1, 1), (3, 70, 1), (40, 1001, 7), (300, 500, 4099), (9, 9, 100)] {
        let is_set = |i: usize| i % every == every - 1;
        let src = dev.image(rows, cols, |row, col| if is_set(row * cols + col) { f32::NAN } else { -0.0 })?;
        let all: Vec<_> =
            (0..rows * cols).filter(|&i| is_set(i)).map(|i| Point { row: i / cols, col: i % cols }).collect();
        for limit in [0, 1, 33, all.len(), usize::MAX] {
            let found = dev.run(find_non_zero(&src, limit))?;
            assert_eq!((found.total, &found.points[..]), (all.len() as u64, &all[..limit.min(all.len())]));
        }
    }
    Ok(())
}
