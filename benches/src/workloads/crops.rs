//! Regions of a frame as a neural network's input.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::check;
use crate::data::RGB;
use crate::floor::Traffic;
use crate::trial::{Form, Trial};

pub const FRAME: Size = Size { rows: 2160, cols: 3840 };
const COUNT: usize = 64;
const SIDE: usize = 224;
pub const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
pub const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// Those of the peers.
fn rects() -> [Rect; COUNT] {
    std::array::from_fn(|i| Rect {
        row: i * 29 % 1400,
        col: i * 53 % 3000,
        rows: 200 + i * 41 % 500,
        cols: 200 + i * 37 % 600,
    })
}

/// The pixels under any rectangle, once each, and the tensor.
pub fn traffic() -> Traffic {
    let mut covered = vec![false; FRAME.rows * FRAME.cols];
    for rect in rects() {
        covered
            .chunks_mut(FRAME.cols)
            .skip(rect.row)
            .take(rect.rows)
            .for_each(|row| row[rect.col..][..rect.cols].fill(true));
    }
    Traffic {
        read: 3 * covered.iter().filter(|&&pixel| pixel).count(),
        written: COUNT * 3 * SIDE * SIDE * size_of::<f32>(),
    }
}

/// `(pixel / 255 - MEAN) / DEVIATION`, with the divisions done once, on the host.
pub fn normalised(src: impl PtrTraits<Value = [f32; 3]>) -> Expr<impl PtrTraits<Value = [f32; 3]>> {
    let gain = DEVIATION.map(|deviation| 1.0 / (255.0 * deviation));
    expr(src) * gain - [0, 1, 2].map(|channel| MEAN[channel] / DEVIATION[channel])
}

/// The two source lines around a new one, and the weight of each.
fn neighbours(first: usize, len: usize, at: usize) -> [(usize, f64); 2] {
    let position = ((at as f64 + 0.5) * len as f64 / SIDE as f64 - 0.5).clamp(0.0, (len - 1) as f64);
    [(first + position as usize, 1.0 - position.fract()), (first + position.ceil() as usize, position.fract())]
}

pub fn crops_to_tensor(trial: &mut Trial) -> Result<()> {
    let (form, frames, rects) = (trial.form, trial.input(RGB)?, rects());
    let stack = (COUNT * SIDE, SIDE);
    let (mut resized, mut scaled) = (trial.stage::<[f32; 3]>(stack)?, trial.stage::<[f32; 3]>(stack)?);
    trial.measure(
        trial.output::<f32>((COUNT * 3 * SIDE, SIDE))?,
        |queue, tensor, turn| {
            let batch = crops(frames.at(turn).cast::<f32>(), &rects, (SIDE, SIDE), Inter::Linear);
            if form == Form::Fused {
                return queue.submit(store_planar(normalised(batch), COUNT, tensor.at_mut(turn)));
            }
            queue.submit(store(batch, &mut resized))?;
            queue.submit(store(normalised(&resized), &mut scaled))?;
            queue.submit(store_planar(&scaled, COUNT, tensor.at_mut(turn)))
        },
        |_, tensor| {
            check::image_within(tensor.at(0), 1e-5, |row, col| {
                let (rect, channel) = (rects[row / (3 * SIDE)], row / SIDE % 3);
                let across = neighbours(rect.col, rect.cols, col);
                let blend = |row| {
                    across.iter().map(|&(col, weight)| weight * f64::from(frames.pixel(row, col)[channel])).sum::<f64>()
                };
                let value: f64 =
                    neighbours(rect.row, rect.rows, row % SIDE).iter().map(|&(row, weight)| weight * blend(row)).sum();
                (value / 255.0 - f64::from(MEAN[channel])) / f64::from(DEVIATION[channel])
            })
        },
    )
}
