//! Labels and keys on the data that could make them slow.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::data::{self, Rotation};
use crate::{check, print_time, stated, timing};

const CALLS: usize = 8;
const MANY_KEYS: u32 = 1_000_000;

/// One path that winds inward, with a gap of one pixel between its turns.
#[gpu_fn]
fn spiral(row: u32, col: u32, [rows, cols]: [u32; 2]) -> bool {
    let ring = row.min(col).min(rows - 1 - row).min(cols - 1 - col);
    (ring & 1 == 0) != (row == ring + 1 && col == ring)
}

/// Times `run` on copies of an image. The CPU device checks what it leaves in a destination of `size`.
fn print_checked<T: Pixel, U: Pixel>(
    (name, case): (&str, &str),
    (src, size): (&Mat<T>, Size),
    run: impl Fn(&Device, &Mat<T>, &mut Mat<U>) -> gridfuse::Result<()>,
) -> Result<()> {
    let (dev, cpu) = (src.device(), Device::cpu());
    let sources = Rotation((0..CALLS).map(|_| dev.eval(src)).collect::<Result<_, _>>()?);
    let (mut found, mut expected) = (dev.zeros(size)?, cpu.zeros(size)?);
    let micros = timing::median_micros(dev, CALLS, &mut |turn| Ok(run(dev, sources.at(turn), &mut found)?))?;
    run(&cpu, &cpu.upload(src.size(), &src.to_vec()?)?, &mut expected)?;
    check::equal(case, found.to_vec()? == expected.to_vec()?, true)?;
    print_time(name, src.size(), case, micros);
    Ok(())
}

pub fn labels(dev: &Device, name: &str, size: Size, connect: Connect) -> Result<()> {
    let photo = dev.upload(size, &stated::bright_mask(size)?)?;
    let (arena, sides) = (Arena::new(), constant([size.rows as u32, size.cols as u32], size));
    for (case, mask) in [
        ("usual", arena.share(photo.ne(0))),
        ("spiral", arena.share(spiral(row_index(), col_index(), sides))),
        ("chessboard", arena.share(((constant(0u32, size) + row_index() + col_index()) % 2).eq(0))),
        ("noise", arena.share((data::bits(&arena, size, 1) & 1).eq(0))),
        ("full", arena.share(constant(true, size))),
    ] {
        print_checked((name, case), (&dev.eval(mask)?, size), |dev, mask, dst| {
            dev.run(store(label(mask, connect), dst))
        })?;
    }
    Ok(())
}

/// An integer sum by key, or with `in_floats` a float sum of whole numbers, which is exact in any order.
pub fn keys(dev: &Device, name: &str, size: Size, in_floats: bool) -> Result<()> {
    let photo = dev.upload(size, &stated::bright_mask(size)?)?;
    let arena = Arena::new();
    let noise = data::bits(&arena, size, 1);
    for (case, keys, count) in [
        ("million", arena.share(noise % MANY_KEYS), MANY_KEYS),
        ("one", arena.share(noise & 0), MANY_KEYS),
        ("two", arena.share(noise & 1), 2),
        ("thousand", arena.share(noise % 1000), 1000),
        ("labels", arena.share(label(&photo, Connect::Eight)), 1 << 17),
    ] {
        let results = Size { rows: count as usize, cols: 1 };
        print_checked::<_, u64>((name, case), (&dev.eval(keys)?, results), |dev, keys, dst| match in_floats {
            true => dev.run(sum(keys.cast::<f32>() + 1.0).per_key(keys, results.rows).write_to(dst)),
            false => dev.run(sum(keys + 1).per_key(keys, results.rows).write_to(dst)),
        })?;
    }
    Ok(())
}
