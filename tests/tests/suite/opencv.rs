//! Arithmetic and reductions against OpenCV, on a photograph.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;
use gridfuse_tests::fixtures::{opencv, photo};

#[track_caller]
fn assert_close(name: &str, found: &[f64]) {
    let expected = opencv::<f64>(name);
    let close = found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() <= 1e-11 * expected.abs());
    assert!(close && found.len() == expected.len(), "{name}: {found:?}, and OpenCV has {expected:?}");
}

#[test]
fn arithmetic_is_exact() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let (a, b) = (photo.roi(190..213, 360..397)?, photo.roi(251..274, 101..138)?);
    assert_eq!(dev.pixels(rgb_to_gray(a))?, opencv::<u8>("gray"));
    assert_eq!(dev.pixels(a + b)?, opencv::<[u8; 3]>("add"));
    assert_eq!(dev.pixels(a - b)?, opencv::<[u8; 3]>("subtract"));
    assert_eq!(dev.pixels(a * (b / 32))?, opencv::<[u8; 3]>("multiply"));
    assert_eq!(dev.pixels(absdiff(a, b))?, opencv::<[u8; 3]>("absdiff"));
    assert_eq!(dev.pixels(abs(a.cast::<f32>() * 1.5 - 100.0).cast::<u8>())?, opencv::<[u8; 3]>("scaled"));
    Ok(())
}

#[test]
fn statistics_from_one_launch() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let (gray, mask) = (rgb_to_gray(&photo), photo.channel(2).gt(40));
    let sinks = (
        sum(&photo),
        count_non_zero(mask),
        mean_std_dev(&photo),
        mean_std_dev(&photo).mask(mask),
        histogram(gray, Bins::each(256)),
        histogram(gray, Bins::even(24, 10.0..202.0)).mask(mask),
    );
    assert_eq!(explain(&sinks)?.launches(), 1);
    let (total, count, spread, masked_spread, bins, masked_bins) = dev.run(sinks)?;
    assert_close("sum", &total.map(|total| total as f64));
    assert_close("count", &[count as f64]);
    for (name, spread) in [("mean_std_dev", spread.unwrap()), ("mean_std_dev_masked", masked_spread.unwrap())] {
        assert_close(name, &[spread.mean, spread.std_dev].concat());
    }
    for (name, bins) in [("histogram", bins), ("histogram_masked", masked_bins)] {
        assert_eq!(bins, opencv::<u32>(name).into_iter().map(u64::from).collect::<Vec<_>>(), "{name}");
    }
    Ok(())
}

#[test]
fn extrema_of_a_masked_view() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let view = photo.roi(11..390, 7..584)?;
    let e = dev.run(min_max_loc(rgb_to_gray(view)).mask(view.channel(2).gt(40)))?.unwrap();
    let found = [e.min.into(), e.max.into(), e.min_at.row, e.min_at.col, e.max_at.row, e.max_at.col];
    assert_close("extrema", &found.map(|number| number as f64));
    Ok(())
}

#[test]
fn norms_and_distances() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let norms = [Norm::L1, Norm::L2, Norm::L2Squared, Norm::LInf, Norm::Hamming];
    assert_close("norms", &dev.run(norms.map(|metric| norm(&photo, metric)))?);
    let (here, shifted) = (rgb_to_gray(photo.roi(..399, ..597)?), rgb_to_gray(photo.roi(1.., 3..)?));
    assert_close("distances", &dev.run(norms.map(|metric| distance(here, shifted, metric)))?);
    Ok(())
}

#[test]
fn rows_and_columns() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let (mut sums, mut maxima) = (dev.zeros::<i32>((400, 1))?, dev.zeros::<[u8; 3]>((1, 600))?);
    dev.run((sum(rgb_to_gray(&photo)).per_row().write_to(&mut sums), max_val(&photo).per_col().write_to(&mut maxima)))?;
    assert_eq!(sums.to_vec()?, opencv::<i32>("row_sums"));
    assert_eq!(maxima.to_vec()?, opencv::<[u8; 3]>("col_maxima"));
    Ok(())
}
