//! Frames from pinned host memory through `motion`: one stream copies while another computes.

use std::collections::VecDeque;

use anyhow::Result;
use gridfuse::prelude::*;

use super::scene::{self, Scene};
use super::{bare, micros_per_step, print};
use crate::check;

const IN_FLIGHT: usize = 3;
const FRAMES: usize = 60;

pub fn print_times(dev: &Device, size: Size) -> Result<()> {
    let copier = dev.new_stream()?;
    let (mut scene, mut slots) = (Scene::new(dev, size)?, Vec::new());
    for number in 0..IN_FLIGHT {
        let (mut host, frame) = (dev.pinned(size)?, scene::frame(dev, size, number)?);
        dev.download_async(&frame, &mut host)?;
        let expected = dev.run(scene.motion(&frame))?;
        scene::check(&expected, size, number)?;
        slots.push((host, dev.zeros(size)?, expected));
    }

    // The host takes each frame's results before it reuses that frame's buffers, as a decoder would have to.
    let micros = micros_per_step(FRAMES, || {
        let mut pending = VecDeque::<Pending<_>>::new();
        for turn in 0..FRAMES + IN_FLIGHT {
            let (host, frame, expected) = &mut slots[turn % IN_FLIGHT];
            if turn >= IN_FLIGHT
                && let Some(oldest) = pending.pop_front()
            {
                check::equal("motion", &oldest.wait()?, expected)?;
            }
            if turn < FRAMES {
                host.pixels_mut()?;
                copier.upload_async(host, &mut *frame)?;
                pending.push_back(dev.submit(scene.motion(frame))?);
            }
        }
        Ok(())
    })?;
    let floor = bare::pinned_copy(&dev.new_stream()?, size.rows * size.cols * 3, IN_FLIGHT, FRAMES)?;
    print("streamed_motion", size, "gridfuse", micros);
    print("streamed_motion", size, "floor", floor);
    println!("# streamed_motion runs at {:.2} of the rate of a bare pinned copy", floor / micros);
    Ok(())
}
