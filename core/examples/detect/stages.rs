//! The work on the device. Each stage is one `batch` over all the frames, and none waits for the host.

use gridfuse::Result;
use gridfuse::prelude::*;

use crate::common::tensor::{MEAN, PADDING, STD_DEV};

pub struct Frame {
    pub name: String,
    pub rgba: Mat<[u8; 4]>,
}

#[derive(Clone, Copy, GpuValue)]
pub struct Detection {
    /// In the frame's pixels, and inside it.
    pub corners: [f32; 4],
    pub score: f32,
    pub class: u32,
}

/// The detector's input.
pub fn letterboxes(dev: &Device, frames: &[Frame], side: usize) -> Result<Mat<f16>> {
    let mut tensor = dev.zeros::<f16>((frames.len() * 3 * side, side))?;
    dev.run(batch(frames.iter().zip(tensor.row_chunks_mut(3 * side)?).map(|(frame, planes)| {
        let boxed = letterbox(colours(frame), (side, side), Inter::Linear, [f32::from(PADDING); 3]);
        store_planar((boxed / 255.0).cast::<f16>(), 1, planes)
    })))?;
    Ok(tensor)
}

/// The boxes of each frame, best first. A frame's predictions have a column for each anchor: its centre, its size, and
/// a score for each class.
pub fn detections(
    dev: &Device,
    frames: &[Frame],
    predictions: &[Mat<f32>],
    side: usize,
    confidence: f32,
    iou: f32,
    limit: usize,
) -> Result<Vec<List<Detection>>> {
    let mut lists = predictions.iter().map(|_| dev.list(limit)).collect::<Result<Vec<_>>>()?;
    let mut sinks = Vec::new();
    for ((frame, raw), list) in frames.iter().zip(predictions).zip(&mut lists) {
        let (row, scores) = (|row| raw.roi(row..=row, ..), raw.roi(4.., ..)?);
        let (score, class) = (max_val(scores).per_col().lazy(), arg_max(scores).per_col().lazy().channel(0));
        let boxes = corners(row(0)?, row(1)?, row(2)?, row(3)?);

        // `to_source` runs on the host, so it maps the whole square, and the device places each box within that.
        let size = frame.rgba.size();
        let square = Letterbox::new(size, (side, side)).to_source([0.0, 0.0, side as f32, side as f32]);
        let in_frame = within(boxes / side as f32, square, [size.cols as f32, size.rows as f32]);

        let survivors = nms(detection(in_frame, score, class), boxes, score, iou, limit).per_class(class);
        sinks.push(survivors.mask(score.gt(confidence) & has_area(in_frame)).write_to(list));
    }
    dev.run(batch(sinks))?;
    Ok(lists)
}

/// A tensor for each frame, with a crop for every place in its list: the host does not yet know how many are filled.
pub fn crops(dev: &Device, frames: &[Frame], lists: &[List<Detection>], side: usize) -> Result<Vec<Mat<f16>>> {
    let mut tensors =
        lists.iter().map(|list| dev.zeros((list.capacity() * 3 * side, side))).collect::<Result<Vec<_>>>()?;
    dev.run(batch(frames.iter().zip(lists).zip(&mut tensors).map(|((frame, list), tensor)| {
        let crops = crop_boxes(colours(frame), corners_of(list), (side, side), Inter::Linear, Border::Replicate);
        store_planar(((crops / 255.0 - MEAN) / STD_DEV).cast::<f16>(), list.capacity(), tensor)
    })))?;
    Ok(tensors)
}

/// Sampling `f32` keeps the fractions that integers would round away.
fn colours(frame: &Frame) -> Expr<impl PtrTraits<Value = [f32; 3]>> {
    rgba_to_rgb(&frame.rgba).cast::<f32>()
}

#[gpu_fn]
fn corners(x: f32, y: f32, width: f32, height: f32) -> [f32; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}

/// The box that lies at these shares of a square, clipped to a frame.
#[gpu_fn]
fn within(shares: [f32; 4], square: [f32; 4], width_and_height: [f32; 2]) -> [f32; 4] {
    let mut corners = shares;
    for at in 0..4 {
        let (start, end) = (square[at % 2], square[at % 2 + 2]);
        corners[at] = (start + shares[at] * (end - start)).clamp(0.0, width_and_height[at % 2]);
    }
    corners
}

/// A box that lay in the padding has none, and nor has one with a NaN.
#[gpu_fn]
fn has_area([x0, y0, x1, y1]: [f32; 4]) -> bool {
    x0 < x1 && y0 < y1
}

#[gpu_fn]
fn detection(corners: [f32; 4], score: f32, class: u32) -> Detection {
    Detection { corners, score, class }
}

#[gpu_fn]
fn corners_of(found: Detection) -> [f32; 4] {
    found.corners
}
