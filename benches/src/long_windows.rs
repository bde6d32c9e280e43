//! Operations whose windows are long, each at several lengths. They are rows of `--cliffs`.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::cliffs::checked_micros;
use crate::data::{BYTES, Fill, RGB, SELDOM_DARK};
use crate::{peak, print_time};

const BORDER: Border<u8> = Border::Reflect101;
const RECTANGLE_SIDES: [usize; 5] = [5, 15, 31, 51, 101];
const FILTER_SIDES: [usize; 6] = [9, 11, 21, 23, 51, 101];

/// Times an operation with a square window of each of `sides`.
fn by_side<T: Pixel>(
    (dev, name, size): (&Device, &str, Size),
    (fill, sides): (Fill<T>, &[usize]),
    run: impl Fn(&Device, &Mat<T>, usize, &mut Mat<T>) -> gridfuse::Result<()>,
) -> Result<()> {
    for &side in sides {
        let micros = checked_micros(dev, (fill, size, size), |dev, src, dst| run(dev, src, side, dst))?;
        print_time(name, size, &format!("{side}x{side}"), micros);
    }
    Ok(())
}

pub fn gaussians<T: Pixel>(dev: &Device, name: &str, size: Size, fill: Fill<T>) -> Result<()> {
    by_side((dev, name, size), (fill, &[31, 101]), |dev, src, taps, dst| {
        dev.run(store(gaussian_blur(src, taps, 0.0, Border::Reflect101), dst))
    })
}

pub fn boxes(dev: &Device, name: &str, size: Size) -> Result<()> {
    by_side((dev, name, size), (BYTES, &RECTANGLE_SIDES), |dev, src, side, dst| {
        dev.run(store(box_blur(src, (side, side), BORDER), dst))
    })
}

pub fn erosions(dev: &Device, name: &str, size: Size) -> Result<()> {
    by_side((dev, name, size), (SELDOM_DARK, &RECTANGLE_SIDES), |dev, src, side, dst| {
        dev.run(store(erode(src, (side, side), BORDER), dst))
    })
}

/// On a GPU it also prints, as `filter_peak`, how long each filter's multiply-adds take at the GPU's peak rate.
pub fn filters(dev: &Device, name: &str, size: Size) -> Result<()> {
    by_side((dev, name, size), (BYTES, &FILTER_SIDES), |dev, src, side, dst| {
        let weights = Vec::from_iter((0..side * side).map(|at| (at % 3) as f64 / (side * side) as f64));
        dev.run(store(filter(src, (side, side), &weights, BORDER), dst))
    })?;
    if crate::timing::is_cuda(dev) {
        let rate = peak::multiply_adds_a_microsecond(dev)?;
        println!("# The peak rate is {:.1}e12 multiply-adds a second", rate / 1e6);
        for side in FILTER_SIDES {
            let multiply_adds = (side * side * size.rows * size.cols) as f64;
            print_time("filter_peak", size, &format!("{side}x{side}"), multiply_adds / rate);
        }
    }
    Ok(())
}

pub fn areas(dev: &Device, name: &str, size: Size) -> Result<()> {
    for side in [224, 32, 8] {
        let to = Size { rows: side, cols: side };
        let micros =
            checked_micros(dev, (RGB, size, to), |dev, src, dst| dev.run(store(resize(src, to, Inter::Area), dst)))?;
        print_time(name, size, &format!("{side}x{side}"), micros);
    }
    Ok(())
}
