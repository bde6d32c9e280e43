//! The masked extrema with their places in OpenCV's seven depths, to set beside `peers/opencv_opencl.py`.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::data::{self, MASK, Rotation};
use crate::{check, print_time, timing};

const CALLS: usize = 32;
const SWEEPS: usize = 7;

/// Each call waits for its result, as OpenCV's does.
pub fn masked_extrema(dev: &Device, name: &str, size: Size) -> Result<()> {
    let masks = Rotation((0..CALLS as u32).map(|seed| MASK.image(dev, size, 100 + seed)).collect::<Result<_, _>>()?);
    let (arena, mask) = (Arena::new(), masks.at(0).to_vec()?);
    let noise = data::bits(&arena, size, 1);
    macro_rules! time {
        ($($depth:ident: $shift:literal, $least:literal;)*) => {$(
            let pixels = ((noise >> $shift).cast::<i32>() + $least).cast::<$depth>();
            time(dev, (name, stringify!($depth)), arena.share(pixels), (&masks, &mask))?;
        )*};
    }
    time! { u8: 24, 0; i8: 24, -128; u16: 16, 0; i16: 16, -32768; i32: 1, -1_000_000_000; f32: 8, 0; f64: 8, 0; }
    Ok(())
}

fn time<T: Scalar>(
    dev: &Device,
    (name, depth): (&str, &str),
    pixels: Expr<Dyn<'_, T>>,
    (masks, mask): (&Rotation<u8>, &[u8]),
) -> Result<()> {
    let images = Rotation((0..CALLS).map(|_| dev.eval(pixels)).collect::<Result<_, _>>()?);
    let (size, first) = (images.at(0).size(), images.at(0).to_vec()?);
    let call = |turn| dev.run(min_max_loc(images.at(turn)).mask(masks.at(turn)));
    let pixel = |row: usize, col: usize| (mask[row * size.cols + col] != 0).then(|| first[row * size.cols + col]);
    check::extrema(call(0)?, size, pixel)?;
    let sweep = |_| timing::micros_of(|| (0..CALLS).try_for_each(|turn| Ok(call(turn).map(drop)?)));
    let micros = timing::median((0..SWEEPS).map(sweep).collect::<Result<_>>()?) / CALLS as f64;
    print_time(name, size, depth, micros);
    Ok(())
}
