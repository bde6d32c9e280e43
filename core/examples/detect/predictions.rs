//! A detector's raw output, from a file that `numpy.save` wrote.

use std::path::Path;

use gridfuse::prelude::*;
use npyz::TypeChar;

use crate::common::{Result, note, npy};

/// The rows before the scores: the centre's x and y, the width and the height.
pub const BOX_ROWS: usize = 4;

/// An image for each frame, with a column for each anchor.
pub fn open(dev: &Device, path: &Path, frames: usize, side: usize) -> Result<Vec<Mat<f32>>> {
    npy::open(path, |array| {
        let shape = array.shape.clone();
        let (count, rows, cols) = match shape[..] {
            [rows, cols] if rows > BOX_ROWS && cols > 0 => (1, rows, cols),
            [count, rows, cols] if rows > BOX_ROWS && cols > 0 => (count, rows, cols),
            _ => return Err(format!("its shape is {shape:?}, and not (frames, 4 + classes, anchors)").into()),
        };
        if count != frames {
            return Err(
                format!("its shape is {shape:?}, for a batch of {count}, and the frames number {frames}").into()
            );
        }
        let values: Vec<f32> = match array.number() {
            Some((TypeChar::Float, 2)) => array.values::<f16>()?.into_iter().map(f32::from).collect(),
            Some((TypeChar::Float, 4)) => array.values()?,
            Some((TypeChar::Float, 8)) => array.values::<f64>()?.into_iter().map(|value| value as f32).collect(),
            _ => return Err(array.wrong_dtype("float32")),
        };

        // Any other layout has coordinates among these rows, and would give boxes that mean nothing.
        let mut scores = values.chunks(rows * cols).flat_map(|frame| &frame[BOX_ROWS * cols..]);
        if let Some(score) = scores.find(|score| score.abs() > 1.001) {
            let advice = "scores run from 0 to 1, and the anchors must be the last axis";
            return Err(format!("its shape is {shape:?}, and it has a score of {score}; {advice}").into());
        }
        if let Some(usual) = usual_side(cols).filter(|&usual| usual != side) {
            note(format!("YOLOv8 has {cols} anchors at a side of {usual}, and --side is {side}"));
        }
        Ok(values.chunks(rows * cols).map(|frame| dev.upload((rows, cols), frame)).collect::<gridfuse::Result<_>>()?)
    })
}

/// Strides of 8, 16 and 32 make 21 anchors for each square of 32 pixels.
fn usual_side(anchors: usize) -> Option<usize> {
    let squares = (anchors / 21).isqrt();
    (21 * squares * squares == anchors).then_some(32 * squares)
}
