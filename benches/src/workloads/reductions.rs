//! Workloads that read images and give a few numbers. Results stay on the device where they can, as the
//! peers' do.

use anyhow::Result;
use gridfuse::prelude::*;
use rayon::prelude::*;

use crate::check;
use crate::data::{BYTES, FLAT, FLOATS, Fill, MASK};
use crate::trial::{Form, Trial};

pub fn sum_f32(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(FLOATS)?);
    trial.measure(
        trial.dev.zeros::<f64>((1, 1))?,
        |queue, total, turn| queue.submit(sum(src.at(turn)).write_to(total)),
        |_, total| {
            let expected = check::total(size, |row, col| f64::from(src.pixel(row, col)));
            check::close("sum", check::single(total)?, expected, 1e-12)
        },
    )
}

pub fn count_nonzero_u8(trial: &mut Trial) -> Result<()> {
    let (size, form, src) = (trial.size, trial.form, trial.input(MASK)?);
    let mut flags = trial.stage(size)?;
    trial.measure(
        trial.dev.zeros::<u64>((1, 1))?,
        |queue, count, turn| match form {
            Form::Fused => queue.submit(sum(transform(src.at(turn), ne(0))).write_to(count)),
            Form::Unfused => {
                queue.submit(store(transform(src.at(turn), ne(0)), &mut flags))?;
                queue.submit(sum(&flags).write_to(count))
            }
        },
        |_, count| {
            let expected = check::total(size, |row, col| u64::from(src.pixel(row, col) != 0));
            check::equal("count", check::single(count)?, expected)
        },
    )
}

pub fn minmaxloc_masked_u8(trial: &mut Trial) -> Result<()> {
    minmaxloc_masked(trial, BYTES)
}

pub fn minmaxloc_masked_f32(trial: &mut Trial) -> Result<()> {
    minmaxloc_masked(trial, FLOATS)
}

fn minmaxloc_masked<T: Scalar>(trial: &mut Trial, fill: Fill<T>) -> Result<()> {
    let (size, src, mask) = (trial.size, trial.input(fill)?, trial.input(MASK)?);
    trial.measure(
        (),
        |queue, (), turn| queue.fetch(min_max_loc(src.at(turn)).mask(mask.at(turn)), |extrema| extrema),
        |queue, ()| {
            check::extrema(queue.result()?, size, |row, col| (mask.pixel(row, col) != 0).then(|| src.pixel(row, col)))
        },
    )
}

pub fn hist256_u8_random(trial: &mut Trial) -> Result<()> {
    hist256(trial, BYTES)
}

pub fn hist256_u8_const(trial: &mut Trial) -> Result<()> {
    hist256(trial, FLAT)
}

fn hist256(trial: &mut Trial, fill: Fill<u8>) -> Result<()> {
    let (size, src) = (trial.size, trial.input(fill)?);
    trial.measure(
        trial.dev.zeros::<u32>((1, 256))?,
        |queue, bins, turn| queue.submit(histogram(src.at(turn), Bins::each(256)).write_to(bins)),
        |_, bins| check::histogram(bins, size, |row, col| src.pixel(row, col)),
    )
}

pub fn l1_diff_u8(trial: &mut Trial) -> Result<()> {
    let (size, a, b) = (trial.size, trial.input(BYTES)?, trial.input(BYTES)?);
    trial.measure(
        trial.dev.zeros::<f64>((1, 1))?,
        |queue, result, turn| queue.submit(distance(a.at(turn), b.at(turn), Norm::L1).write_to(result)),
        |_, result| {
            let expected = check::total(size, |row, col| u64::from(a.pixel(row, col).abs_diff(b.pixel(row, col))));
            check::equal("distance", check::single(result)?, expected as f64)
        },
    )
}

pub fn l2_diff_f32(trial: &mut Trial) -> Result<()> {
    let (size, a, b) = (trial.size, trial.input(FLOATS)?, trial.input(FLOATS)?);
    trial.measure(
        trial.dev.zeros::<f64>((1, 1))?,
        |queue, result, turn| queue.submit(distance(a.at(turn), b.at(turn), Norm::L2).write_to(result)),
        |_, result| {
            let squares = check::total(size, |row, col| f64::from(a.pixel(row, col) - b.pixel(row, col)).powi(2));
            check::close("distance", check::single(result)?, squares.sqrt(), 1e-11)
        },
    )
}

pub fn row_sum_f32(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(FLOATS)?);
    trial.measure(
        trial.dev.zeros::<f32>((size.rows, 1))?,
        |queue, sums, turn| queue.submit(sum(src.at(turn)).per_row().write_to(sums)),
        |_, sums| {
            check::image(sums, |row, _| (0..size.cols).map(|col| f64::from(src.pixel(row, col))).sum::<f64>() as f32)
        },
    )
}

pub fn col_sum_f32(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(FLOATS)?);
    trial.measure(
        trial.dev.zeros::<f32>((1, size.cols))?,
        |queue, sums, turn| queue.submit(sum(src.at(turn)).per_col().write_to(sums)),
        |_, sums| {
            let column = |col| (0..size.rows).map(|row| f64::from(src.pixel(row, col))).sum::<f64>() as f32;
            let expected: Vec<f32> = (0..size.cols).into_par_iter().map(column).collect();
            check::image(sums, |_, col| expected[col])
        },
    )
}
