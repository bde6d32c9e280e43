//! The two nearest train rows to each query. The trial's size is queries by train rows.

use anyhow::Result;
use gridfuse::prelude::*;
use rayon::prelude::*;

use crate::check;
use crate::data::{BYTES, FLOATS, Fill};
use crate::trial::Trial;

/// How many queries are held against plain Rust.
const SAMPLE: usize = 97;
/// What `f32` distances are promised to be within.
const FLOAT_ERROR: f64 = 1e-5;

pub fn hamming(trial: &mut Trial) -> Result<()> {
    best_two(trial, BYTES, 32, Norm::Hamming, 0.0, |a, b| (a ^ b).count_ones().into())
}

pub fn l2_u8(trial: &mut Trial) -> Result<()> {
    best_two(trial, BYTES, 128, Norm::L2, 0.0, |a, b| f64::from(a.abs_diff(b)).powi(2))
}

pub fn l2_f32(trial: &mut Trial) -> Result<()> {
    best_two(trial, FLOATS, 128, Norm::L2, FLOAT_ERROR, |a, b| (f64::from(a) - f64::from(b)).powi(2))
}

pub fn l1_f32(trial: &mut Trial) -> Result<()> {
    best_two(trial, FLOATS, 128, Norm::L1, FLOAT_ERROR, |a, b| (f64::from(a) - f64::from(b)).abs())
}

fn best_two<T: Pixel>(
    trial: &mut Trial,
    fill: Fill<T>,
    len: usize,
    norm: Norm,
    error: f64,
    term: impl Fn(T, T) -> f64 + Sync,
) -> Result<()> {
    let Size { rows: queries, cols: trains } = trial.size;
    let (query, train) = (trial.input_of((queries, len).into(), fill)?, trial.input_of((trains, len).into(), fill)?);
    trial.measure(
        (),
        |queue, (), turn| queue.fetch(knn_match(query.at(turn), train.at(turn), norm, 2), |matches| matches),
        |queue, ()| {
            let matches = queue.result::<Matches>()?;
            check::equal("number of matches", matches.len(), 2 * queries)?;
            (0..SAMPLE).into_par_iter().map(|index| index * (queries - 1) / (SAMPLE - 1)).try_for_each(|row| {
                let own: Vec<T> = (0..len).map(|col| query.pixel(row, col)).collect();
                let distance = |other| {
                    let sum: f64 = own.iter().enumerate().map(|(col, &a)| term(a, train.pixel(other, col))).sum();
                    if norm == Norm::L2 { sum.sqrt() } else { sum }
                };
                let mut ranked: Vec<_> = (0..trains).map(|other| (distance(other), other)).collect();
                ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
                matches.of(row).iter().zip(ranked).try_for_each(|(found, (least, nearest))| {
                    let what = format!("match of query {row}");
                    check::close(&what, found.distance, least, error)?;
                    if error == 0.0 {
                        return check::equal(&what, found.train, nearest);
                    }
                    check::close(&what, distance(found.train), least, 2.0 * error)
                })
            })
        },
    )
}
