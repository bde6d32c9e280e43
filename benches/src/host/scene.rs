//! The images of `motion`, with all of its results but the mask going to the host.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::check;
use crate::data::{BYTES, RGB};

pub type Findings = ((), u64, Vec<u64>, Option<Extrema<u8>>);

pub struct Scene {
    background: Mat<u8>,
    moved: Mat<u8>,
}

impl Scene {
    pub fn new(dev: &Device, size: Size) -> Result<Scene> {
        Ok(Scene { background: BYTES.image(dev, size, 0)?, moved: dev.zeros(size)? })
    }

    pub fn motion(&mut self, frame: &Mat<[u8; 3]>) -> impl Sink<Output = Findings> {
        let diff = absdiff(rgb_to_gray(frame), &self.background);
        let hot = diff.gt(25);
        let mask = store(select(hot, 255u8, 0), &mut self.moved);
        (mask, count_non_zero(hot), histogram(diff, Bins::each(256)), min_max_loc(diff))
    }
}

pub fn frame(dev: &Device, size: Size, number: usize) -> Result<Mat<[u8; 3]>> {
    Ok(RGB.image(dev, size, 1 + number as u32)?)
}

/// Holds what was found in a [`frame`] against what the CPU device finds.
pub fn check(found: &Findings, size: Size, number: usize) -> Result<()> {
    let cpu = Device::cpu();
    check::equal("motion", found, &cpu.run(Scene::new(&cpu, size)?.motion(&frame(&cpu, size, number)?))?)
}
