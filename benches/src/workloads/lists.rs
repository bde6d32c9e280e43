//! Lists that stay on the device. Each has one stage, so both forms are alike.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::trial::Trial;
use crate::{check, stated};

pub const PREDICTIONS: Size = Size { rows: 84, cols: 8400 };
const HIGH: f32 = 0.99;
const BEST: usize = 1000;
const CONFIDENCE: f32 = 0.25;
const OVERLAP: f32 = 0.45;
const MAX_DETECTIONS: usize = 300;

fn place() -> Expr<impl PtrTraits<Value = [u32; 2]>> {
    merge((row_index(), col_index()))
}

fn places(indices: impl Iterator<Item = usize>, cols: usize) -> Vec<[u32; 2]> {
    indices.map(|at| [at / cols, at % cols].map(|at| at as u32)).collect()
}

/// The indices of some scores, best first.
fn ranked(scores: &[f32]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..scores.len());
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order
}

pub fn compact(trial: &mut Trial) -> Result<()> {
    let (size, (images, pixels)) = (trial.size, trial.uploaded(trial.size, stated::noise)?);
    let room = size.rows * size.cols / 50;
    trial.measure(
        trial.dev.list(room)?,
        |queue, list, turn| queue.submit(collect(place(), room).mask(images.at(turn).gt(HIGH)).write_to(list)),
        |_, list| {
            let expected = places((0..pixels.len()).filter(|&at| pixels[at] > HIGH), size.cols);
            check::equal("places", list.to_vec()? == expected, true)
        },
    )
}

pub fn best(trial: &mut Trial) -> Result<()> {
    let (size, (images, pixels)) = (trial.size, trial.uploaded(trial.size, stated::noise)?);
    trial.measure(
        trial.dev.list(BEST)?,
        |queue, list, turn| queue.submit(top_k(place(), images.at(turn), BEST).write_to(list)),
        |_, list| check::equal("places", list.to_vec()?, places(ranked(&pixels).into_iter().take(BEST), size.cols)),
    )
}

#[derive(Clone, Copy, Debug, PartialEq, GpuValue)]
struct Detection {
    corners: [f32; 4],
    score: f32,
    class: u32,
}

#[gpu_fn]
fn corners(x: f32, y: f32, width: f32, height: f32) -> [f32; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}

#[gpu_fn]
fn detection(corners: [f32; 4], score: f32, class: u32) -> Detection {
    Detection { corners, score, class }
}

pub fn yolo_post(trial: &mut Trial) -> Result<()> {
    let (outputs, values) = trial.uploaded(PREDICTIONS, stated::predictions)?;
    trial.measure(
        trial.dev.list(MAX_DETECTIONS)?,
        |queue, list, turn| {
            let (row, scores) = (|row| outputs.at(turn).roi(row..=row, ..), outputs.at(turn).roi(4.., ..)?);
            let (score, class) = (max_val(scores).per_col().lazy(), arg_max(scores).per_col().lazy().channel(0));
            let boxes = corners(row(0)?, row(1)?, row(2)?, row(3)?);
            let survivors = nms(detection(boxes, score, class), boxes, score, OVERLAP, MAX_DETECTIONS);
            queue.submit(survivors.per_class(class).mask(score.gt(CONFIDENCE)).write_to(list))
        },
        |_, list| check::equal("detections", list.to_vec()?, detections(&values)),
    )
}

fn detections(values: &[f32]) -> Vec<Detection> {
    let of_anchor = |anchor: usize| {
        let own = Vec::from_iter(values[anchor..].iter().step_by(PREDICTIONS.cols).copied());
        let class = ranked(&own[4..])[0];
        Detection { corners: corners::host(own[0], own[1], own[2], own[3]), score: own[4 + class], class: class as u32 }
    };
    let mut all = Vec::from_iter((0..PREDICTIONS.cols).map(of_anchor).filter(|found| found.score > CONFIDENCE));
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    let area = |[x0, y0, x1, y1]: [f32; 4]| (x1 - x0).max(0.0) * (y1 - y0).max(0.0);
    let overlap = |a: [f32; 4], b: [f32; 4]| {
        let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
        shared / (area(a) + area(b) - shared)
    };
    all.into_iter().fold(Vec::new(), |mut kept: Vec<Detection>, found| {
        if !kept.iter().any(|it| it.class == found.class && overlap(it.corners, found.corners) > OVERLAP) {
            kept.push(found);
        }
        kept
    })
}
