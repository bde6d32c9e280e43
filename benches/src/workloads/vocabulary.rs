//! Classical operations on a gray photograph.

use std::sync::LazyLock;

use anyhow::Result;
use gridfuse::prelude::*;

use super::single::{Expected, Host, measure};
use crate::stated;
use crate::trial::Trial;

const EDGE: Border<u8> = Border::Replicate;
const DISC_RADIUS: isize = 7;
const TILES: usize = 8;
const CLIP: f64 = 2.0;
const TEMPLATE_SIDE: usize = 32;

/// The offsets of a square.
fn around(radius: isize) -> impl Iterator<Item = (isize, isize)> {
    (-radius..=radius).flat_map(move |down| (-radius..=radius).map(move |right| (down, right)))
}

pub fn median5(trial: &mut Trial) -> Result<()> {
    let of_source = |src: Host<u8>| {
        move |row, col, _| {
            let mut window: Vec<u8> = around(2).map(|(y, x)| src.at(row + y, col + x)).collect();
            f64::from(*window.select_nth_unstable(12).1)
        }
    };
    let expected = Expected { tolerance: 0.0, of_source };
    measure(trial, (trial.size, stated::photo), |arena, src| Ok(arena.share(median(src, 5, EDGE))), expected)
}

pub fn dilate_disc15(trial: &mut Trial) -> Result<()> {
    static DISC: LazyLock<Element> = LazyLock::new(|| Element::disc(DISC_RADIUS as usize));
    let of_source = |src: Host<u8>| {
        let disc: Vec<_> = around(DISC_RADIUS).filter(|(y, x)| y * y + x * x <= DISC_RADIUS * DISC_RADIUS).collect();
        move |row, col, _| disc.iter().map(|(y, x)| src.at(row + y, col + x)).fold(0, u8::max).into()
    };
    let expected = Expected { tolerance: 0.0, of_source };
    measure(trial, (trial.size, stated::photo), |arena, src| Ok(arena.share(dilate_by(src, &DISC, EDGE))), expected)
}

pub fn demosaic_rggb(trial: &mut Trial) -> Result<()> {
    let of_source = |src: Host<u8>| {
        let mirrored = |at: isize, len: usize| (len as isize - 1) - (len as isize - 1 - at.abs()).abs();
        move |row: isize, col: isize, channel| {
            let has_colour = |&(y, x): &(isize, isize)| ((row + y) & 1) + ((col + x) & 1) == channel as isize;
            let value = |(y, x)| f64::from(src.at(mirrored(row + y, src.size.rows), mirrored(col + x, src.size.cols)));
            let nearest = || around(if has_colour(&(0, 0)) { 0 } else { 1 }).filter(has_colour);
            (nearest().map(value).sum::<f64>() / nearest().count() as f64).round()
        }
    };
    let expected = Expected { tolerance: 0.0, of_source };
    measure(trial, (trial.size, stated::photo), |arena, src| Ok(arena.share(demosaic(src, Bayer::Rggb))), expected)
}

/// The new levels of the tile of this size at a place in the grid.
fn equalised_tile(src: &Host<u8>, tile: Size, down: usize, across: usize) -> Vec<f64> {
    let (area, mut counts) = (tile.rows * tile.cols, [0; 256]);
    for row in src.pixels.chunks(src.size.cols).skip(down * tile.rows).take(tile.rows) {
        row[across * tile.cols..][..tile.cols].iter().for_each(|&level| counts[usize::from(level)] += 1);
    }
    counts = counts.map(|count: usize| count.min(((CLIP * area as f64 / 256.0) as usize).max(1)));
    let clipped = area - counts.iter().sum::<usize>();
    counts.iter_mut().step_by(256 / (clipped % 256).max(1)).take(clipped % 256).for_each(|count| *count += 1);
    let rank = |level: usize| counts[..=level].iter().sum::<usize>() + clipped / 256 * (level + 1);
    (0..256).map(|level| (rank(level) * 255) as f64 / area as f64).collect()
}

pub fn clahe_8x8(trial: &mut Trial) -> Result<()> {
    let tile = Size { rows: trial.size.rows / TILES, cols: trial.size.cols / TILES };
    let of_source = |src: Host<u8>| {
        let tables: Vec<_> = (0..TILES * TILES).map(|at| equalised_tile(&src, tile, at / TILES, at % TILES)).collect();
        move |row: isize, col: isize, _| {
            let between = |at: isize, len: usize, value: &dyn Fn(usize) -> f64| {
                let at = (at as f64 / len as f64 - 0.5).clamp(0.0, (TILES - 1) as f64);
                value(at as usize) * (1.0 - at.fract()) + value(at.ceil() as usize) * at.fract()
            };
            let level = usize::from(src.at(row, col));
            between(row, tile.rows, &|down| between(col, tile.cols, &|across| tables[down * TILES + across][level]))
        }
    };
    // The tables are rounded, and then their blend.
    let (size, expected) = ((TILES * tile.rows, TILES * tile.cols).into(), Expected { tolerance: 1.001, of_source });
    measure(trial, (size, stated::photo), |arena, src| Ok(arena.share(clahe(src, (TILES, TILES), CLIP))), expected)
}

pub fn distances(trial: &mut Trial) -> Result<()> {
    let mask = stated::bright_mask;
    let of_source = |src: Host<u8>| {
        let zeros_of = |row: &[u8]| (0..).zip(row).filter_map(|(col, &set)| (set == 0).then_some(col)).collect();
        let zeros: Vec<Vec<isize>> = src.pixels.chunks(src.size.cols).map(zeros_of).collect();
        move |row: isize, col: isize, _| {
            let (mut least, mut apart) = (f64::INFINITY, 0);
            while (apart as f64) < least.min(zeros.len() as f64) {
                for zeros in [row - apart, row + apart].into_iter().filter_map(|row| zeros.get(row as usize)) {
                    let beside = zeros.iter().skip(zeros.partition_point(|&zero| zero < col).saturating_sub(1)).take(2);
                    least = beside
                        .fold(least, |least, zero| least.min((((zero - col).pow(2) + apart * apart) as f64).sqrt()));
                }
                apart += 1;
            }
            f64::from(least as f32)
        }
    };
    let expected = Expected { tolerance: 0.0, of_source };
    measure(trial, (trial.size, mask), |arena, src| Ok(arena.share(distance_transform(src))), expected)
}

/// The template is the photograph's own, from row 150 and column 250 if it has those.
pub fn ncc(trial: &mut Trial) -> Result<()> {
    let (top, left) = ((trial.size.rows - TEMPLATE_SIDE).min(150), (trial.size.cols - TEMPLATE_SIDE).min(250));
    let of_source = |src: Host<u8>| {
        move |row: isize, col: isize, _| {
            let line = |row: usize, col: usize| &src.pixels[row * src.size.cols + col..][..TEMPLATE_SIDE];
            let (count, mut sums) = (TEMPLATE_SIDE.pow(2) as f64, [0; 5]);
            for down in 0..TEMPLATE_SIDE {
                for (&a, &b) in line(row as usize + down, col as usize).iter().zip(line(top + down, left)) {
                    let (a, b) = (u32::from(a), u32::from(b));
                    sums = [sums[0] + a, sums[1] + b, sums[2] + a * b, sums[3] + a * a, sums[4] + b * b];
                }
            }
            let [a, b, ab, aa, bb] = sums.map(f64::from);
            (count * ab - a * b) / ((count * aa - a * a) * (count * bb - b * b)).sqrt().max(1.0)
        }
    };
    let (rows, cols) = (top..top + TEMPLATE_SIDE, left..left + TEMPLATE_SIDE);
    measure(
        trial,
        (trial.size, stated::photo),
        |arena, src| Ok(arena.share(match_template(src, src.roi(rows.clone(), cols.clone())?, Score::Ncc))),
        Expected { tolerance: 1e-6, of_source },
    )
}
