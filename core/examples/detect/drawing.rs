//! The picture of the boxes.

use gridfuse::prelude::*;
use image::{Rgb, RgbImage};

use crate::common::Result;
use crate::common::picture::{colour_of, contact_sheet, download};
use crate::common::tensor::PADDING;
use crate::stages::{Detection, Frame};

const LINE_WIDTH: u32 = 2;

/// The frames side by side as the detector saw them, each box in the colour of its class.
pub fn frames_with_boxes(dev: &Device, frames: &[Frame], found: &[Vec<Detection>], side: usize) -> Result<RgbImage> {
    let mut tiles = Vec::new();
    for (frame, boxes) in frames.iter().zip(found) {
        let boxed = dev.eval(letterbox(rgba_to_rgb(&frame.rgba), (side, side), Inter::Linear, [PADDING; 3]))?;
        let (mut tile, fit) = (download(boxed.view())?, Letterbox::new(frame.rgba.size(), (side, side)));
        // The best box goes on top.
        for found in boxes.iter().rev() {
            outline(&mut tile, fit.from_source(found.corners), Rgb(colour_of::host(found.class)));
        }
        tiles.push(tile);
    }
    Ok(contact_sheet(&tiles))
}

/// Draws just inside the box.
fn outline(tile: &mut RgbImage, corners: [f32; 4], colour: Rgb<u8>) {
    let [x0, y0, x1, y1] = corners.map(|at| (at.round() as u32).min(tile.width()));
    for (x, y) in (y0..y1).flat_map(|y| (x0..x1).map(move |x| (x, y))) {
        if (x - x0).min(y - y0).min(x1 - 1 - x).min(y1 - 1 - y) < LINE_WIDTH {
            tile.put_pixel(x, y, colour);
        }
    }
}
