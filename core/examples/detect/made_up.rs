//! For a run with no arguments: frames cut from the bundled photograph, and what a detector might say of them.

use gridfuse::prelude::*;

use crate::common::photo::Photo;
use crate::common::white::{WhiteOption, Whites};
use crate::common::{Result, note};
use crate::predictions::BOX_ROWS;
use crate::stages::Frame;

const CLASSES: usize = 80;
const ANCHORS: usize = 8400;
const CUTS: [(&str, Rect); 3] = [
    ("bundled, whole", Rect { row: 0, col: 0, rows: 400, cols: 600 }),
    ("bundled, upright", Rect { row: 0, col: 160, rows: 400, cols: 280 }),
    ("bundled, wide", Rect { row: 5, col: 60, rows: 200, cols: 480 }),
];
/// The cup, the spoon and the saucer (as a bowl): COCO's class, a score, and the box in the whole photograph.
const OBJECTS: [(usize, f32, [f32; 4]); 3] = [
    (41, 0.92, [170.0, 15.0, 412.0, 305.0]),
    (44, 0.71, [322.0, 62.0, 428.0, 328.0]),
    (45, 0.48, [75.0, 70.0, 482.0, 390.0]),
];
/// A detector sees an object from several anchors, each a little off and less sure.
const ANCHORS_PER_OBJECT: usize = 8;

pub fn frames(dev: &Device, white: WhiteOption) -> Result<Vec<Frame>> {
    let photo = Photo::bundled()?;
    let whole = photo.upload_in_8_bits(dev, Whites::of_only(white, &photo))?;
    CUTS.iter().map(|&(name, cut)| Ok(Frame { name: name.into(), rgba: dev.eval(crop(&whole, cut))? })).collect()
}

pub fn predictions(dev: &Device, side: usize) -> Result<Vec<Mat<f32>>> {
    note("the predictions are made up: no detector has seen these frames");
    CUTS.iter().map(|&(_, cut)| Ok(dev.upload((BOX_ROWS + CLASSES, ANCHORS), &of_cut(cut, side))?)).collect()
}

fn of_cut(cut: Rect, side: usize) -> Vec<f32> {
    let (fit, origin) = (Letterbox::new(cut.size(), (side, side)), [cut.col as f32, cut.row as f32]);
    let mut values = vec![0.001; (BOX_ROWS + CLASSES) * ANCHORS];
    for (object, (class, score, corners)) in OBJECTS.into_iter().enumerate() {
        let [x0, y0, x1, y1] = fit.from_source(std::array::from_fn(|at| corners[at] - origin[at % 2]));
        for step in 0..ANCHORS_PER_OBJECT {
            let (anchor, error) = (object * ANCHORS / OBJECTS.len() + step, 0.01 * step as f32);
            let (width, height) = ((x1 - x0) * (1.0 + error), (y1 - y0) * (1.0 - error));
            for (row, value) in [x0 + width / 2.0, y0 + height / 2.0, width, height].into_iter().enumerate() {
                values[row * ANCHORS + anchor] = value;
            }
            values[(BOX_ROWS + class) * ANCHORS + anchor] = score - 4.0 * error;
        }
    }
    values
}
