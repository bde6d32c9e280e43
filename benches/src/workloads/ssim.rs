//! The mean structural similarity of two images: five blurs under one formula and one reduction.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::band::Band;
use crate::check;
use crate::data::BYTES;
use crate::trial::{Form, Trial};

const TAPS: usize = 11;
const SIGMA: f64 = 1.5;
/// `(0.01 * 255)^2` and `(0.03 * 255)^2`, which keep the two quotients stable.
const C1: f32 = 6.5025;
const C2: f32 = 58.5225;

fn local_mean(src: impl PtrTraits<Value = f32>) -> Expr<impl PtrTraits<Value = f32>> {
    gaussian_blur(src, TAPS, SIGMA, Border::Reflect101)
}

/// From the local means of `x`, `y`, `x * x`, `y * y` and `x * y`.
#[gpu_fn]
fn similarity(x: f32, y: f32, xx: f32, yy: f32, xy: f32) -> f32 {
    let squares = x * x + y * y;
    (2.0 * x * y + C1) * (2.0 * (xy - x * y) + C2) / ((squares + C1) * (xx + yy - squares + C2))
}

pub fn ssim(trial: &mut Trial) -> Result<()> {
    let (size, form, first, second) = (trial.size, trial.form, trial.input(BYTES)?, trial.input(BYTES)?);
    let mut means: Vec<Mat<f32>> = (0..5).map(|_| trial.stage(size)).collect::<Result<_>>()?;
    trial.measure(
        trial.dev.zeros::<f64>((1, 1))?,
        |queue, score, turn| {
            let (x, y) = (first.at(turn).cast::<f32>(), second.at(turn).cast::<f32>());
            let local = (local_mean(x), local_mean(y), local_mean(x * x), local_mean(y * y), local_mean(x * y));
            if form == Form::Fused {
                return queue.submit(mean(similarity(local.0, local.1, local.2, local.3, local.4)).write_to(score));
            }
            queue.submit(store(local.0, &mut means[0]))?;
            queue.submit(store(local.1, &mut means[1]))?;
            queue.submit(store(local.2, &mut means[2]))?;
            queue.submit(store(local.3, &mut means[3]))?;
            queue.submit(store(local.4, &mut means[4]))?;
            queue.submit(mean(similarity(&means[0], &means[1], &means[2], &means[3], &means[4])).write_to(score))
        },
        |_, score| {
            let bell: [f64; TAPS] =
                std::array::from_fn(|at| (-0.5 * ((at as f64 - (TAPS / 2) as f64) / SIGMA).powi(2)).exp());
            let weights = bell.map(|height| height / bell.iter().sum::<f64>());
            let [total] = check::totals_by_bands(size, |rows| {
                let [x, y] = [&first, &second]
                    .map(|image| Band::new(size, rows.clone(), TAPS / 2, |row, col| f64::from(image.pixel(row, col))));
                let [xx, yy, xy] = [(&x, &x), (&y, &y), (&x, &y)].map(|(a, b)| a.zip(b, |a, b| a * b));
                let [x, y, xx, yy, xy] =
                    [x, y, xx, yy, xy].map(|band| band.separable(&weights, &weights).into_pixels());
                let at =
                    |i: usize| similarity::host(x[i] as f32, y[i] as f32, xx[i] as f32, yy[i] as f32, xy[i] as f32);
                [(0..x.len()).map(|i| f64::from(at(i))).sum()]
            });
            // Unrelated images score near 0, so the error is held against the greatest score, 1.
            let expected = total / (size.rows * size.cols) as f64;
            check::close("similarity, plus 1", 1.0 + check::single(score)?, 1.0 + expected, 1e-6)
        },
    )
}
