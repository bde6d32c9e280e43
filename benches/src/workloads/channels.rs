//! Between interleaved pixels and planes.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::check;
use crate::data::{BYTES, RGB};
use crate::trial::Trial;

pub fn split_u8x3(trial: &mut Trial) -> Result<()> {
    let (size, src) = (trial.size, trial.input(RGB)?);
    trial.measure(
        [trial.output(size)?, trial.output(size)?, trial.output(size)?],
        |queue, planes, turn| queue.submit(split(src.at(turn), planes.each_mut().map(|plane| plane.at_mut(turn)))),
        |_, planes| (0..3).try_for_each(|c| check::image(planes[c].at(0), |row, col| src.pixel(row, col)[c])),
    )
}

pub fn merge_u8x3(trial: &mut Trial) -> Result<()> {
    let planes = [trial.input(BYTES)?, trial.input(BYTES)?, trial.input(BYTES)?];
    trial.measure(
        trial.output(trial.size)?,
        |queue, dst, turn| queue.submit(store(merge(planes.each_ref().map(|plane| plane.at(turn))), dst.at_mut(turn))),
        |_, dst| check::image(dst.at(0), |row, col| planes.each_ref().map(|plane| plane.pixel(row, col))),
    )
}
