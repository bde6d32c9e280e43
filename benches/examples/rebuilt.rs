//! A program that holds `motion` and nothing else. `benches/report` times its rebuild.

use gridfuse::prelude::*;

fn main() -> gridfuse::Result<()> {
    let dev = Device::best()?;
    let frame = dev.upload((1, 2), &[[200u8, 180, 40], [10, 10, 10]])?;
    let (background, mut moved) = (dev.zeros::<u8>(frame.size())?, dev.zeros::<u8>(frame.size())?);
    let diff = absdiff(rgb_to_gray(&frame), &background);
    let mask = store(select(diff.gt(25), 255u8, 0), &mut moved);
    let results = dev.run((mask, count_non_zero(diff.gt(25)), histogram(diff, Bins::each(256)), min_max_loc(diff)))?;
    println!("{results:?}");
    Ok(())
}
