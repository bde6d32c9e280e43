//! `Bins::even` against its formula, on the values next to every edge.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;
use gridfuse_tests::model::Binning;

/// Round bounds, bounds that no `f32` holds, edges at zero, bins narrower than a step of `f32`, and extremes.
const RANGES: [Range<f64>; 20] = [
    0.0..1.0,
    -1.0..1.0,
    0.0..255.0,
    -0.5..255.5,
    0.0..4095.0,
    0.0..65_535.0,
    -32_768.0..32_768.0,
    -1000.0..3000.0,
    0.1..0.9,
    -0.3..0.7,
    0.0..TAU,
    -PI..PI,
    -7.3..-1e-9,
    1000.0..1000.25,
    1e6..1e6 + 1.0,
    1e-30..3e7,
    -2e-18..1e-18,
    0.0..1e-42,
    -3e38..3e38,
    -1e300..1e300,
];

fn bin(value: f32, count: usize, range: &Range<f64>) -> Option<usize> {
    Binning::Even(count, range.start, range.end).bin(value.into())
}

/// The two values on each side of every edge, and some that are special.
fn next_to_edges(count: usize, range: &Range<f64>) -> Vec<f32> {
    // In the order of the floats.
    let float = |rank: i64| f32::from_bits(rank.unsigned_abs() as u32).copysign(rank as f32);
    let mut values = vec![0.0, -0.0, 1e-45, -1e-45, f32::MIN, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    for edge in 0..=count {
        let reaches = |value: f32| bin(value, count, range).map_or(f64::from(value) >= range.end, |bin| bin >= edge);
        let (mut below, mut above) = (-0x7f80_0000, 0x7f80_0000);
        while above - below > 1 {
            let middle = (below + above) / 2;
            *(if reaches(float(middle)) { &mut above } else { &mut below }) = middle;
        }
        values.extend((-2..2).map(|steps| float(above + steps)));
    }
    values
}

/// Each value comes a different number of times than its neighbours, so that two errors do not cancel.
fn check<T: Scalar + Pixel>(values: &[T], float: fn(T) -> f32, count: usize, range: &Range<f64>) -> Result<()> {
    let values =
        Vec::from_iter(values.iter().enumerate().flat_map(|(at, &value)| std::iter::repeat_n(value, 1 + at % 3)));
    let mut expected = vec![0; count];
    values.iter().filter_map(|&value| bin(float(value), count, range)).for_each(|bin| expected[bin] += 1);
    let dev = device();
    let found = dev.run(histogram(&dev.row(&values)?, Bins::even(count, range.clone())))?;
    assert_eq!((0..count).find(|&bin| found[bin] != expected[bin]), None, "a wrong bin among {count} over {range:?}");
    Ok(())
}

#[test]
fn floats_next_to_every_edge_fall_in_the_formulas_bins() -> Result<()> {
    for range in &RANGES {
        for count in [1, 2, 3, 10, 100, 255, 256, 4095] {
            check(&next_to_edges(count, range), |value| value, count, range)?;
        }
    }
    Ok(())
}

#[test]
fn so_do_those_of_seeded_random_bounds() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(0);
    for case in 0..400 {
        let (scale, count) = (2f64.powi(rng.i32(-40..40)), rng.usize(1..=256));
        // Bounds of few bits make edges that are exact, or nearly.
        let grid = 2f64.powi(rng.i32(1..if case % 2 == 0 { 26 } else { 54 }));
        let low = ((rng.f64() - 0.5) * grid).round();
        let width = (rng.f64() * grid / 2f64.powi(rng.i32(0..20))).ceil().max(1.0);
        let range = low * scale..(low + width) * scale;
        check(&next_to_edges(count, &range), |value| value, count, &range)?;
    }
    Ok(())
}

#[test]
fn so_do_those_of_a_large_count_of_bins() -> Result<()> {
    let cases =
        [(65_535, 0.0..65_535.0), (65_536, -1.0..1.0), (65_536, 0.1..0.9), (50_000, -PI..PI), (1 << 17, 30.9..31.9)];
    cases.iter().try_for_each(|(count, range)| check(&next_to_edges(*count, range), |value| value, *count, range))
}

#[test]
fn every_value_of_16_bits_falls_in_the_formulas_bin() -> Result<()> {
    let all = Vec::from_iter(0..=u16::MAX);
    for (count, range) in [(255, 0.0..65_535.0), (100, -0.3..0.7), (200, -1000.0..3000.0)] {
        check(&all, f32::from, count, &range)?;
        check(&Vec::from_iter(all.iter().map(|&bits| bits as i16)), f32::from, count, &range)?;
        check(&Vec::from_iter(all.iter().map(|&bits| f16::from_bits(bits))), f32::from, count, &range)?;
        check(&Vec::from_iter(all.iter().map(|&bits| bf16::from_bits(bits))), f32::from, count, &range)?;
    }
    Ok(())
}

#[test]
fn new_bounds_and_counts_keep_the_kernel() -> Result<()> {
    let src = Device::cpu().zeros::<f32>((64, 64))?;
    let source = |count, range| Ok(explain(&histogram(&src, Bins::even(count, range)))?.cuda_source().to_owned());
    let sources: Vec<_> =
        RANGES.into_iter().zip(1..).map(|(range, count)| source(count, range)).collect::<Result<_>>()?;
    assert!(sources.iter().all(|source| *source == sources[0]));
    Ok(())
}

#[test]
fn a_pixel_is_widened_to_f64_only_in_a_branch() -> Result<()> {
    let src = Device::cpu().zeros::<f32>((64, 64))?;
    let plan = explain(&histogram(&src, Bins::even(100, 0.0..1.0)))?.to_string();
    let widened = Vec::from_iter(plan.lines().filter_map(|line| Some(line.split_once(": f64 = convert.as ")?.1)));
    let branch = plan.lines().find(|line| line.contains(" = loop if ")).expect("there is a branch");
    assert!(!widened.is_empty() && widened.iter().all(|value| branch.contains(&format!(" {value} from "))), "{plan}");
    Ok(())
}

#[test]
fn lazy_histograms_with_equal_bins_keep_their_own_results() -> Result<()> {
    let dev = device();
    let (narrow, wide) = (dev.row(&[0.1f32, 0.6, 0.7])?, dev.row(&[0.2f64, 0.3, 0.9])?);
    let bins = || Bins::even(2, 0.0..1.0);
    let [once, again] = [(); 2].map(|()| histogram(&narrow, bins()).lazy());
    assert_eq!(dev.eval(histogram(&wide, bins()).lazy() * 100 + once * 10 + again)?.to_vec()?, [211, 122]);
    Ok(())
}
