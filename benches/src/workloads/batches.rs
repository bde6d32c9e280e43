//! Separate images into one tensor. Unfused, each image is a call of its own.

use anyhow::Result;
use gridfuse::prelude::*;

use super::crops::{DEVIATION, MEAN, normalised};
use crate::floor::Traffic;
use crate::queue::Queue;
use crate::trial::{Form, Trial};
use crate::{FULL_HD, check, stated};

const FRAMES: usize = 16;
const BOXED: Size = Size { rows: 640, cols: 640 };
const PADDING: u8 = 114;
const IMAGES: usize = 64;
const SIDE: usize = 224;

fn submit<S: Sink<Output = ()>>(queue: &mut Queue, form: Form, mut sinks: impl Iterator<Item = S>) -> Result<()> {
    if form == Form::Fused { queue.submit(batch(sinks)) } else { sinks.try_for_each(|sink| queue.submit(sink)) }
}

/// A third of the rows of luma and two thirds of those of chroma have weight.
pub fn detect_traffic() -> Traffic {
    Traffic { read: FRAMES * FULL_HD.rows * FULL_HD.cols * 2 / 3, written: FRAMES * 3 * BOXED.rows * BOXED.cols * 2 }
}

pub fn detect_batch(trial: &mut Trial) -> Result<()> {
    let (form, Size { rows, cols }) = (trial.form, FULL_HD);
    let nv12 = |frame: usize, _| {
        let luma = stated::rolled(FULL_HD, [7 * frame])?.into_iter().map(|[level]| level / 4 * 3 + 20);
        let chroma = stated::rolled((rows / 2, cols).into(), [7 * frame])?.into_iter().map(|[level]| level / 4 + 96);
        Ok(luma.chain(chroma).collect())
    };
    let (frames, pixels) = trial.uploaded_set::<u8>(&[(rows * 3 / 2, cols).into(); FRAMES], nv12)?;
    trial.measure(
        trial.output::<f16>((FRAMES * 3 * BOXED.rows, BOXED.cols))?,
        |queue, tensor, turn| {
            let mut sinks = Vec::with_capacity(FRAMES);
            for (frame, slab) in frames.iter().zip(tensor.at_mut(turn).row_chunks_mut(3 * BOXED.rows)?) {
                let (luma, chroma) = (frame.at(turn).roi(..rows, ..)?, frame.at(turn).roi(rows.., ..)?.reinterpret()?);
                let boxed = letterbox(nv12_to_rgb(luma, chroma, YuvMatrix::Bt601), BOXED, Inter::Linear, [PADDING; 3]);
                sinks.push(store_planar((boxed.cast::<f32>() * (1.0 / 255.0)).cast::<f16>(), 1, slab));
            }
            submit(queue, form, sinks.into_iter())
        },
        |_, tensor| {
            // Shrinking by 3 puts each new pixel's centre on an old one's.
            check::image_within(tensor.at(0), 0.75 / 255.0, |row, col| {
                let (frame, channel) = (&pixels[row / (3 * BOXED.rows)], row / BOXED.rows % 3);
                let Some(row) = (row % BOXED.rows).checked_sub(140).filter(|&row| row < 360) else {
                    return f64::from(PADDING) / 255.0;
                };
                let (row, col) = (3 * row + 1, 3 * col + 1);
                let y = (f64::from(frame[row * cols + col]) - 16.0) * 255.0 / 219.0;
                let [u, v] = [0, 1].map(|part| f64::from(frame[(rows + row / 2) * cols + col / 2 * 2 + part]) - 128.0);
                let value = y + [1.596_027 * v, -0.391_762 * u - 0.812_968 * v, 2.017_232 * u][channel];
                value.clamp(0.0, 255.0) / 255.0
            })
        },
    )
}

/// The size of an image, and the rectangle that is cut from it.
fn cut(image: usize) -> (Size, Rect) {
    let size = Size { rows: 335 + image * 53 % 81, cols: 450 + image * 37 % 101 };
    let (rows, cols) = (size.rows * (50 + image * 11 % 51) / 100, size.cols * (50 + image * 7 % 51) / 100);
    (size, Rect { row: (size.rows - rows) * (image % 3) / 2, col: (size.cols - cols) * (image % 5) / 4, rows, cols })
}

pub fn augment_traffic() -> Traffic {
    let read = (0..IMAGES).map(cut).map(|(_, rect)| 3 * rect.rows * rect.cols).sum();
    Traffic { read, written: IMAGES * 3 * SIDE * SIDE * size_of::<f32>() }
}

/// The source lines under a new one, each with its weight.
fn tent(len: usize, at: usize) -> Vec<(usize, f64)> {
    let scale = len as f64 / SIDE as f64;
    let (centre, width) = ((at as f64 + 0.5) * scale, scale.max(1.0));
    let lines = (centre - width) as usize..len.min((centre + width) as usize + 1);
    let weights = Vec::from_iter(lines.map(|line| (line, (width - (line as f64 + 0.5 - centre).abs()).max(0.0))));
    let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
    weights.into_iter().map(|(line, weight)| (line, weight / total)).collect()
}

pub fn augment_batch(trial: &mut Trial) -> Result<()> {
    let (form, (sizes, rects)): (_, (Vec<Size>, Vec<Rect>)) = (trial.form, (0..IMAGES).map(cut).unzip());
    let (images, pixels) =
        trial.uploaded_set(&sizes, |image, size| stated::rolled(size, [0, 3, 6].map(|it| image + it)))?;
    trial.measure(
        trial.output::<f32>((IMAGES * 3 * SIDE, SIDE))?,
        |queue, tensor, turn| {
            let slabs = tensor.at_mut(turn).row_chunks_mut(3 * SIDE)?;
            let sinks = images.iter().zip(&rects).zip(slabs).enumerate().map(|(number, ((image, &rect), slab))| {
                let small = resize(crop(image.at(turn), rect), (SIDE, SIDE), Inter::LinearAntialias);
                let turned = select(number % 2 == 1, flip(small, Flip::LeftRight), small);
                store_planar(normalised(turned.cast::<f32>()), 1, slab)
            });
            submit(queue, form, sinks)
        },
        |_, tensor| {
            check::image_within(tensor.at(0), 0.51 / 255.0 / 0.224, |row, col| {
                let (image, channel) = (row / (3 * SIDE), row / SIDE % 3);
                let (rect, cols) = (rects[image], sizes[image].cols);
                let across = tent(rect.cols, if image % 2 == 1 { SIDE - 1 - col } else { col });
                let pixel = |row: usize, col: usize| {
                    f64::from(pixels[image][(rect.row + row) * cols + rect.col + col][channel])
                };
                let line = |row| across.iter().map(|&(col, weight)| weight * pixel(row, col)).sum::<f64>();
                let value: f64 = tent(rect.rows, row % SIDE).into_iter().map(|(row, weight)| weight * line(row)).sum();
                (value / 255.0 - f64::from(MEAN[channel])) / f64::from(DEVIATION[channel])
            })
        },
    )
}
