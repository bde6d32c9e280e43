//! A warm `run` with a result, on an image so small that the launch and the wait are all of it.

use anyhow::Result;
use gridfuse::prelude::*;

use super::scene::{self, Scene};
use super::{bare, micros_per_step, print};
use crate::check;
use crate::timing::{median, micros_of};

const SIZE: Size = Size { rows: 64, cols: 64 };
const CALLS: usize = 500;
const ITEMS: usize = 64;

pub fn print_times(dev: &Device) -> Result<()> {
    let floor = bare::launch_and_wait(&dev.new_stream()?, CALLS)?;
    let (image, frame, mut scene) =
        (dev.eval(constant(3u8, SIZE))?, scene::frame(dev, SIZE, 0)?, Scene::new(dev, SIZE)?);
    check::equal("sum", dev.run(sum(&image))?, 3 * 64 * 64)?;
    scene::check(&dev.run(scene.motion(&frame))?, SIZE, 0)?;

    let time = |name, call: &mut dyn FnMut() -> gridfuse::Result<()>| -> Result<()> {
        let micros = micros_per_step(CALLS, || Ok((0..CALLS).try_for_each(|_| call())?))?;
        print(name, SIZE, "gridfuse", micros);
        print(name, SIZE, "floor", floor);
        println!("# {name} takes {:.2} times a bare launch and wait", micros / floor);
        Ok(())
    };
    time("warm_sum", &mut || dev.run(sum(&image)).map(drop))?;
    time("warm_motion", &mut || dev.run(scene.motion(&frame)).map(drop))?;
    print_item_time(dev)
}

/// Each batch is timed until it is enqueued, and then waited for, so that the GPU's time is no part of it.
fn print_item_time(dev: &Device) -> Result<()> {
    let frames = (0..ITEMS).map(|item| dev.zeros::<[u8; 3]>((90 + item, 120))).collect::<Result<Vec<_>, _>>()?;
    let mut tensor = dev.zeros::<f32>((ITEMS * 3 * SIZE.rows, SIZE.cols))?;
    let mut fill = || {
        let items = frames.iter().zip(tensor.row_chunks_mut(3 * SIZE.rows)?).map(|(frame, slab)| {
            store_planar(letterbox(frame, SIZE, Inter::Linear, [114; 3]).cast::<f32>() / 255.0, 1, slab)
        });
        Ok(dev.run(batch(items)).map(drop)?)
    };
    let times = (0..CALLS).map(|_| micros_of(&mut fill).and_then(|micros| Ok(dev.synchronize().map(|()| micros)?)));
    print("warm_batch", SIZE, "gridfuse", median(times.collect::<Result<_>>()?) / ITEMS as f64);
    Ok(())
}
