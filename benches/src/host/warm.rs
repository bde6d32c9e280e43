//! A warm `run` with a result, on an image so small that the launch and the wait are all of it.

use anyhow::Result;
use gridfuse::prelude::*;

use super::scene::{self, Scene};
use super::{bare, micros_per_step, print};
use crate::check;

const SIZE: Size = Size { rows: 64, cols: 64 };
const CALLS: usize = 500;

pub fn print_times(dev: &Device) -> Result<()> {
    let floor = bare::launch_and_wait(&dev.new_stream()?, CALLS)?;
    let (image, frame, mut scene) =
        (dev.eval(constant(3u8, SIZE))?, scene::frame(dev, SIZE, 0)?, Scene::new(dev, SIZE)?);
    check::equal("sum", dev.run(sum(&image))?, 3 * 64 * 64)?;
    scene::check(&dev.run(scene.motion(&frame))?, SIZE, 0)?;

    let time = |name, call: &mut dyn FnMut() -> gridfuse::Result<()>| {
        let micros = micros_per_step(CALLS, || Ok((0..CALLS).try_for_each(|_| call())?))?;
        print(name, SIZE, "gridfuse", micros);
        print(name, SIZE, "floor", floor);
        println!("# {name} takes {:.2} times a bare launch and wait", micros / floor);
        Ok(())
    };
    time("warm_sum", &mut || dev.run(sum(&image)).map(drop))
        .and_then(|()| time("warm_motion", &mut || dev.run(scene.motion(&frame)).map(drop)))
}
