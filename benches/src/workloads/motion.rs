//! Motion detection: a frame against its background gives a mask, a count, a histogram and the extrema.

use std::ops::Range;

use anyhow::Result;
use gridfuse::prelude::*;

use crate::check;
use crate::data::{BYTES, RGB, Rotation};
use crate::queue::Queue;
use crate::trial::{Form, Trial};

const THRESHOLD: u8 = 25;

pub fn motion(trial: &mut Trial) -> Result<()> {
    let window = Window { at: Point::default(), size: trial.size };
    run(trial, trial.size, [window; 3], built_in)
}

/// Views at odd offsets, different for each operand, and one column narrower, which makes the width odd.
pub fn motion_roi(trial: &mut Trial) -> Result<()> {
    let size = Size { rows: trial.size.rows, cols: (trial.size.cols - 1) | 1 };
    let parent = Size { rows: trial.size.rows + 8, cols: trial.size.cols + 16 };
    let windows = [(1, 1), (3, 7), (5, 13)].map(|(row, col)| Window { at: Point { row, col }, size });
    run(trial, parent, windows, built_in)
}

/// The gray step and the count are a user's own.
pub fn motion_user(trial: &mut Trial) -> Result<()> {
    let window = Window { at: Point::default(), size: trial.size };
    run(trial, trial.size, [window; 3], user_written)
}

#[gpu_fn]
fn luma([r, g, b]: [u8; 3]) -> u8 {
    ((9798 * r as u32 + 19235 * g as u32 + 3735 * b as u32 + 16384) >> 15) as u8
}

#[derive(Clone, Copy, GpuValue)]
struct Count(u64);

#[gpu_reduce]
impl Count {
    fn identity() -> Self {
        Count(0)
    }
    fn step(self, hot: bool) -> Self {
        Count(self.0 + hot as u64)
    }
    fn combine(self, other: Self) -> Self {
        Count(self.0 + other.0)
    }
}

/// The images of one call.
struct Operands<'a> {
    frame: View<'a, [u8; 3]>,
    background: View<'a, u8>,
    moved: ViewMut<'a, u8>,
    count: &'a mut Mat<u64>,
    bins: &'a mut Mat<u32>,
}

struct Stages {
    gray: Mat<u8>,
    diff: Mat<u8>,
    hot: Mat<bool>,
}

/// Defines one call of the pipeline. It is a macro since the two steps give types that have no name.
macro_rules! pipeline {
    ($name:ident, $gray:path, $count:path) => {
        fn $name(queue: &mut Queue, form: Form, operands: Operands, stages: &mut Stages) -> Result<()> {
            let Operands { frame, background, moved, count, bins } = operands;
            if form == Form::Fused {
                let diff = absdiff($gray(frame), background);
                let hot = transform(diff, gt(THRESHOLD));
                let sinks = (
                    store(select(hot, 255u8, 0), moved),
                    $count(hot).write_to(count),
                    histogram(diff, Bins::each(256)).write_to(bins),
                    min_max_loc(diff),
                );
                return queue.fetch(sinks, |(.., extrema)| extrema);
            }
            let Stages { gray, diff, hot } = stages;
            queue.submit(store($gray(frame), &mut *gray))?;
            queue.submit(store(absdiff(&*gray, background), &mut *diff))?;
            queue.submit(store(transform(&*diff, gt(THRESHOLD)), &mut *hot))?;
            queue.submit(store(select(&*hot, 255u8, 0), moved))?;
            queue.submit($count(&*hot).write_to(count))?;
            queue.submit(histogram(&*diff, Bins::each(256)).write_to(bins))?;
            queue.fetch(min_max_loc(&*diff), |extrema| extrema)
        }
    };
}
pipeline!(built_in, rgb_to_gray, count_non_zero);
pipeline!(user_written, luma, Count::reduce);

/// The part of an image that an operand is.
#[derive(Clone, Copy)]
struct Window {
    at: Point,
    size: Size,
}

impl Window {
    fn rows(self) -> Range<usize> {
        self.at.row..self.at.row + self.size.rows
    }

    fn cols(self) -> Range<usize> {
        self.at.col..self.at.col + self.size.cols
    }
}

pub fn gray_of(rgb: [u8; 3]) -> u8 {
    let [r, g, b] = rgb.map(u32::from);
    ((9798 * r + 19235 * g + 3735 * b + 16384) >> 15) as u8
}

fn run(
    trial: &mut Trial,
    parent: Size,
    [of_frame, of_background, of_moved]: [Window; 3],
    call: fn(&mut Queue, Form, Operands, &mut Stages) -> Result<()>,
) -> Result<()> {
    let (size, form) = (of_frame.size, trial.form);
    let (frames, backgrounds) = (trial.input_of(parent, RGB)?, trial.input_of(parent, BYTES)?);
    let mut stages = Stages { gray: trial.stage(size)?, diff: trial.stage(size)?, hot: trial.stage(size)? };
    let outputs: (Rotation<u8>, _, _) = (trial.output(parent)?, trial.dev.zeros((1, 1))?, trial.dev.zeros((1, 256))?);
    let diff = |row, col| {
        let gray = gray_of(frames.pixel(of_frame.at.row + row, of_frame.at.col + col));
        gray.abs_diff(backgrounds.pixel(of_background.at.row + row, of_background.at.col + col))
    };
    trial.measure(
        outputs,
        |queue, (moved, count, bins), turn| {
            let frame = frames.at(turn).roi(of_frame.rows(), of_frame.cols())?;
            let background = backgrounds.at(turn).roi(of_background.rows(), of_background.cols())?;
            let moved = moved.at_mut(turn).roi_mut(of_moved.rows(), of_moved.cols())?;
            call(queue, form, Operands { frame, background, moved, count, bins }, &mut stages)
        },
        |queue, (moved, count, bins)| {
            check::extrema(queue.result()?, size, |row, col| Some(diff(row, col)))?;
            check::histogram(bins, size, diff)?;
            let expected = check::total(size, |row, col| u64::from(diff(row, col) > THRESHOLD));
            check::equal("count", check::single(count)?, expected)?;
            check::image(moved.at(0), |row, col| {
                let inside = of_moved.rows().contains(&row) && of_moved.cols().contains(&col);
                if inside && diff(row - of_moved.at.row, col - of_moved.at.col) > THRESHOLD { 255 } else { 0 }
            })
        },
    )
}
