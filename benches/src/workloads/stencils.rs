//! Pipelines of filters, and the transposition and the integral image.

use anyhow::Result;
use gridfuse::prelude::*;

use super::motion::gray_of;
use crate::band::Band;
use crate::check;
use crate::data::{BYTES, RGB};
use crate::trial::{Form, Trial};

const EDGE_THRESHOLD: i16 = 100;

fn blurred(src: impl PtrTraits<Value = u8>) -> Expr<impl PtrTraits<Value = u8>> {
    gaussian_blur(src, 5, 0.0, Border::Reflect101)
}

/// [`blurred`] on the host. The result has two rows fewer at each end that is not the image's own.
fn blurred_band(band: &Band<i32>) -> Band<i32> {
    band.separable(&[1, 4, 6, 4, 1], &[1, 4, 6, 4, 1]).map(|sum| (sum + 128) >> 8)
}

/// A Gaussian blur, both Sobel derivatives, a threshold on their magnitude, and the count of what passes it.
pub fn edges(trial: &mut Trial) -> Result<()> {
    let (size, form, src) = (trial.size, trial.form, trial.input(BYTES)?);
    let (mut smooth, mut gx, mut gy) = (trial.stage::<u8>(size)?, trial.stage(size)?, trial.stage(size)?);
    let expected = |rows| {
        let smooth = blurred_band(&Band::new(size, rows, 3, |row, col| src.pixel(row, col).into()));
        let (gx, gy) = (smooth.separable(&[-1, 0, 1], &[1, 2, 1]), smooth.separable(&[1, 2, 1], &[-1, 0, 1]));
        gx.zip(&gy, |gx, gy| if gx.abs() + gy.abs() > EDGE_THRESHOLD.into() { 255u8 } else { 0 }).into_pixels()
    };
    trial.measure(
        (trial.output::<u8>(size)?, trial.dev.zeros::<u64>((1, 1))?),
        |queue, (marks, count), turn| {
            if form == Form::Fused {
                let smooth = blurred(src.at(turn)).cast::<i16>();
                let (gx, gy) = (sobel_x(smooth, Border::Reflect101), sobel_y(smooth, Border::Reflect101));
                let edge = (abs(gx) + abs(gy)).gt(EDGE_THRESHOLD);
                return queue
                    .submit((store(select(edge, 255u8, 0), marks.at_mut(turn)), count_non_zero(edge).write_to(count)));
            }
            queue.submit(store(blurred(src.at(turn)), &mut smooth))?;
            queue.submit(store(sobel_x(smooth.cast::<i16>(), Border::Reflect101), &mut gx))?;
            queue.submit(store(sobel_y(smooth.cast::<i16>(), Border::Reflect101), &mut gy))?;
            queue.submit(store(select((abs(&gx) + abs(&gy)).gt(EDGE_THRESHOLD), 255u8, 0), marks.at_mut(turn)))?;
            queue.submit(count_non_zero(marks.at(turn)).write_to(count))
        },
        |_, (marks, count)| {
            check::image_by_bands(marks.at(0), expected)?;
            let marked = marks.at(0).to_vec()?.iter().filter(|&&mark| mark != 0).count();
            check::equal("count", check::single(count)?, marked as u64)
        },
    )
}

/// The mean and the deviation of the Laplacian of a frame's gray values.
pub fn sharpness(trial: &mut Trial) -> Result<()> {
    let (size, form, frames) = (trial.size, trial.form, trial.input(RGB)?);
    let (mut gray, mut curvature) = (trial.stage::<u8>(size)?, trial.stage::<i16>(size)?);
    trial.measure(
        (),
        |queue, (), turn| {
            if form == Form::Fused {
                let curvature = laplacian(rgb_to_gray(frames.at(turn)).cast::<i16>(), 1, Border::Reflect101);
                return queue.fetch(mean_std_dev(curvature), |moments| moments);
            }
            queue.submit(store(rgb_to_gray(frames.at(turn)), &mut gray))?;
            queue.submit(store(laplacian(gray.cast::<i16>(), 1, Border::Reflect101), &mut curvature))?;
            queue.fetch(mean_std_dev(&curvature), |moments| moments)
        },
        |queue, ()| {
            let [sum, squares] = check::totals_by_bands(size, |rows| {
                let gray = Band::new(size, rows, 1, |row, col| i32::from(gray_of(frames.pixel(row, col))));
                let across = gray.separable(&[1, -2, 1], &[0, 1, 0]);
                let curvature = across.zip(&gray.separable(&[0, 1, 0], &[1, -2, 1]), |a, b| f64::from(a + b));
                curvature.into_pixels().iter().fold([0.0; 2], |[sum, squares], x| [sum + x, squares + x * x])
            });
            let count = (size.rows * size.cols) as f64;
            let found: Option<MeanStdDev<f64>> = queue.result()?;
            check::equal("count", found.map(|found| found.count as f64), Some(count))?;
            let (mean, deviation) = found.map_or((f64::NAN, f64::NAN), |found| (found.mean, found.std_dev));
            let expected = (squares / count - (sum / count).powi(2)).sqrt();
            // The mean is near 0, so its error is held against the deviation.
            check::close("mean, plus the deviation", mean + expected, sum / count + expected, 1e-12)?;
            check::close("deviation", deviation, expected, 1e-9)
        },
    )
}

/// Five 5-tap blurs in a row, each rounded to bytes.
pub fn blur5(trial: &mut Trial) -> Result<()> {
    let (size, form, src) = (trial.size, trial.form, trial.input(BYTES)?);
    let (mut odd, mut even) = (trial.stage::<u8>(size)?, trial.stage::<u8>(size)?);
    trial.measure(
        trial.output::<u8>(size)?,
        |queue, dst, turn| {
            if form == Form::Fused {
                return queue
                    .submit(store(blurred(blurred(blurred(blurred(blurred(src.at(turn)))))), dst.at_mut(turn)));
            }
            queue.submit(store(blurred(src.at(turn)), &mut odd))?;
            queue.submit(store(blurred(&odd), &mut even))?;
            queue.submit(store(blurred(&even), &mut odd))?;
            queue.submit(store(blurred(&odd), &mut even))?;
            queue.submit(store(blurred(&even), dst.at_mut(turn)))
        },
        |_, dst| {
            check::image_by_bands(dst.at(0), |rows| {
                let band = Band::new(size, rows, 10, |row, col| src.pixel(row, col).into());
                (0..5).fold(band, |band, _| blurred_band(&band)).map(|value| value as u8).into_pixels()
            })
        },
    )
}

pub fn pyr_down_u8(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(BYTES)?);
    trial.measure(
        trial.output((size.rows.div_ceil(2), size.cols.div_ceil(2)))?,
        |queue, dst, turn| queue.submit(store(pyr_down(src.at(turn)), dst.at_mut(turn))),
        |_, dst| {
            check::image_by_bands(dst.at(0), |rows| {
                let band = Band::new(size, 2 * rows.start..2 * rows.end - 1, 2, |row, col| src.pixel(row, col).into());
                let smooth = blurred_band(&band).map(|value| value as u8).into_pixels();
                smooth.chunks(size.cols).step_by(2).flat_map(|row| row.iter().step_by(2).copied()).collect()
            })
        },
    )
}

pub fn transpose_u8(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(BYTES)?);
    trial.measure(
        trial.output((size.cols, size.rows))?,
        |queue, dst, turn| queue.submit(store(transpose(src.at(turn)), dst.at_mut(turn))),
        |_, dst| check::image(dst.at(0), |row, col| src.pixel(col, row)),
    )
}

pub fn integral_u8(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(BYTES)?);
    trial.measure(
        trial.output::<u32>(size)?,
        |queue, dst, turn| queue.submit(integral(src.at(turn), dst.at_mut(turn))),
        |_, dst| {
            // If each pixel follows from its neighbours above and to the left, then all are right.
            let sums = dst.at(0).to_vec()?;
            let before =
                |row: usize, col: usize| if row == 0 || col == 0 { 0 } else { sums[(row - 1) * size.cols + col - 1] };
            check::image(dst.at(0), |row, col| {
                let around = before(row, col + 1).wrapping_add(before(row + 1, col)).wrapping_sub(before(row, col));
                around.wrapping_add(src.pixel(row, col).into())
            })
        },
    )
}
