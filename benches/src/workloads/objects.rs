//! Components of a photograph's bright pixels, and its edges. Each has one stage, so both forms are alike.

use anyhow::Result;
use gridfuse::prelude::*;

use super::single::{Expected, Host, measure};
use crate::trial::Trial;
use crate::{check, stated};

const MAX_REGIONS: usize = 1 << 17;
const THRESHOLDS: [i32; 2] = [50, 150];

/// Numbers the components of a mask by flooding each from its first pixel.
fn flooded(mask: &[bool], Size { rows, cols }: Size, connect: Connect) -> Vec<u32> {
    let (mut labels, mut count, mut open) = (vec![0; mask.len()], 0, Vec::new());
    for first in 0..mask.len() {
        if mask[first] && labels[first] == 0 {
            count += 1;
            labels[first] = count;
            open.push((first / cols, first % cols));
        }
        while let Some((row, col)) = open.pop() {
            let near = |own: usize, len: usize| own.saturating_sub(1)..len.min(own + 2);
            for (y, x) in near(row, rows).flat_map(|y| near(col, cols).map(move |x| (y, x))) {
                if (connect == Connect::Eight || y == row || x == col)
                    && mask[y * cols + x]
                    && labels[y * cols + x] == 0
                {
                    labels[y * cols + x] = count;
                    open.push((y, x));
                }
            }
        }
    }
    labels
}

fn labels_of(pixels: &[u8], size: Size, connect: Connect) -> Vec<u32> {
    flooded(&Vec::from_iter(pixels.iter().map(|&level| level > 0)), size, connect)
}

pub fn labels<const NEIGHBOURS: u32>(trial: &mut Trial) -> Result<()> {
    let connect = if NEIGHBOURS == 4 { Connect::Four } else { Connect::Eight };
    let of_source = |Host { size, pixels }: Host<u8>| {
        let labels = Host { size, pixels: labels_of(&pixels, size, connect) };
        move |row, col, _| f64::from(labels.at(row, col))
    };
    let expected = Expected { tolerance: 0.0, of_source };
    measure(trial, (trial.size, stated::bright_mask), |arena, src| Ok(arena.share(label(src, connect))), expected)
}

pub fn label_stats(trial: &mut Trial) -> Result<()> {
    let (size, (masks, pixels)) = (trial.size, trial.uploaded(trial.size, stated::bright_mask)?);
    trial.measure(
        trial.dev.list(MAX_REGIONS)?,
        |queue, list, turn| queue.submit(regions(label(masks.at(turn), Connect::Eight), MAX_REGIONS).write_to(list)),
        |_, list| {
            let mut groups: Vec<Vec<usize>> = Vec::new();
            for (at, label) in labels_of(&pixels, size, Connect::Eight).into_iter().enumerate().filter(|it| it.1 > 0) {
                groups.resize(groups.len().max(label as usize), Vec::new());
                groups[label as usize - 1].push(at);
            }
            let found = list.to_vec()?;
            check::equal("count", found.len(), groups.len())?;
            found.into_iter().zip(groups).try_for_each(|(Region { area, bounds, centre, .. }, group)| {
                let along = |line: &dyn Fn(usize) -> usize| {
                    let lines = || group.iter().map(|&at| line(at));
                    let first = lines().fold(usize::MAX, usize::min);
                    (first, lines().fold(0, usize::max) + 1 - first, lines().sum::<usize>() as f64 / group.len() as f64)
                };
                let found = (area as usize, (bounds.row, bounds.rows, centre[0]), (bounds.col, bounds.cols, centre[1]));
                check::equal("region", found, (group.len(), along(&|at| at / size.cols), along(&|at| at % size.cols)))
            })
        },
    )
}

/// The squared gradient of each pixel that is the greatest along its direction, and else 0.
fn ridges(src: &Host<u8>) -> Vec<i32> {
    let [rows, cols] = [src.size.rows, src.size.cols].map(|len| len as isize);
    let slopes = |row: isize, col: isize| {
        let at = |down, right| i32::from(src.at(row + down, col + right));
        let weighed = |step: &dyn Fn(isize) -> i32| step(-1) + 2 * step(0) + step(1);
        [weighed(&|i| at(i, 1) - at(i, -1)), weighed(&|i| at(1, i) - at(-1, i))]
    };
    let square = |row, col| match (0..rows).contains(&row) && (0..cols).contains(&col) {
        true => slopes(row, col).iter().map(|slope| slope * slope).sum(),
        false => 0,
    };
    let ridge = |row, col| {
        let ([x, y], own): (_, i32) = (slopes(row, col), square(row, col));
        let (down, right) = match (y.abs() << 15) - x.abs() * 13_573 {
            ..0 => (0, 1),
            excess if excess > x.abs() << 16 => (1, 0),
            _ => (1, if (x < 0) == (y < 0) { 1 } else { -1 }),
        };
        let is_peak = own > square(row - down, col - right)
            && own + i32::from(down * right == 0) > square(row + down, col + right);
        if is_peak { own } else { 0 }
    };
    (0..rows * cols).map(|at| ridge(at / cols, at % cols)).collect()
}

pub fn edges(trial: &mut Trial) -> Result<()> {
    let [low, high] = THRESHOLDS;
    let of_source = |src: Host<u8>| {
        let ridges = ridges(&src);
        let labels =
            flooded(&Vec::from_iter(ridges.iter().map(|&square| square > low * low)), src.size, Connect::Eight);
        let mut is_kept = vec![false; labels.len() + 1];
        labels.iter().zip(ridges).for_each(|(&label, square)| is_kept[label as usize] |= square > high * high);
        let labels = Host { size: src.size, pixels: labels };
        move |row, col, _| f64::from(is_kept[labels.at(row, col) as usize])
    };
    let expected = Expected { tolerance: 0.0, of_source };
    measure(
        trial,
        (trial.size, stated::photo),
        |arena, src| Ok(arena.share(canny_l2(src, low.into(), high.into()))),
        expected,
    )
}
