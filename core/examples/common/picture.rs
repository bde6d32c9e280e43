//! Pictures for people to look at.

use gridfuse::prelude::*;
use image::{Rgb, RgbImage, imageops};

use super::Result;

/// The pixels between the tiles of a sheet.
const GAP: u32 = 4;

/// Copies an image to the host.
pub fn download(rgb: View<'_, [u8; 3]>) -> Result<RgbImage> {
    let (Size { rows, cols }, bytes) = (rgb.size(), rgb.to_vec()?.into_flattened());
    Ok(RgbImage::from_raw(cols as u32, rows as u32, bytes).ok_or("the picture is too large")?)
}

/// Tiles of one size on white, row by row, in a grid that is about square.
pub fn contact_sheet(tiles: &[RgbImage]) -> RgbImage {
    let (width, height) = tiles.first().map_or((0, 0), RgbImage::dimensions);
    let across = (tiles.len() as f64).sqrt().ceil().max(1.0) as u32;
    let down = (tiles.len() as u32).div_ceil(across).max(1);
    let mut sheet = RgbImage::from_pixel(across * (width + GAP) - GAP, down * (height + GAP) - GAP, Rgb([255; 3]));
    for (at, tile) in (0..).zip(tiles) {
        let (x, y) = (at % across * (width + GAP), at / across * (height + GAP));
        imageops::replace(&mut sheet, tile, x.into(), y.into());
    }
    sheet
}

/// A bright colour for a label or a class. The hue turns by the golden ratio, so that near numbers differ most.
#[gpu_fn]
pub fn colour_of(number: u32) -> [u8; 3] {
    let hue = (number as f64 * 0.618_033_988_749_895).fract() * 6.0;
    let shares = [(hue - 3.0).abs() - 1.0, 2.0 - (hue - 2.0).abs(), 2.0 - (hue - 4.0).abs()];
    let mut colour = [0; 3];
    for channel in 0..3 {
        colour[channel] = (55.0 + 200.0 * shares[channel].clamp(0.0, 1.0)) as u8;
    }
    colour
}
