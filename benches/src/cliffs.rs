//! Data, shapes, long windows and moving views on which an operation could be far slower than usual, each beside its usual case.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::data::{self, BYTES, FLOATS, Fill, RGB, Rotation};
use crate::{Options, UHD, attempt, check, depths, long_windows, objects, open_device, print_time, timing};

/// Each has images of its own, so that it finds none in a cache.
const CALLS: usize = 16;
const WINDOWS: usize = 600;

struct Cliff {
    name: &'static str,
    print: fn(&Device, &str, Size) -> Result<()>,
}

static CLIFFS: [Cliff; 18] = [
    Cliff { name: "hist65536", print: histograms },
    Cliff { name: "gaussian_u8", print: |dev, name, size| gaussian(dev, name, size, BYTES) },
    Cliff { name: "gaussian_f32", print: |dev, name, size| gaussian(dev, name, size, FLOATS) },
    Cliff { name: "integral_u8", print: integrals },
    Cliff { name: "long_gaussian_u8", print: |dev, name, size| long_windows::gaussians(dev, name, size, BYTES) },
    Cliff { name: "long_gaussian_rgb", print: |dev, name, size| long_windows::gaussians(dev, name, size, RGB) },
    Cliff { name: "box_u8", print: long_windows::boxes },
    Cliff { name: "erode_u8", print: long_windows::erosions },
    Cliff { name: "filter_u8", print: long_windows::filters },
    Cliff { name: "area_rgb", print: long_windows::areas },
    Cliff { name: "label4", print: |dev, name, size| objects::labels(dev, name, size, Connect::Four) },
    Cliff { name: "label8", print: |dev, name, size| objects::labels(dev, name, size, Connect::Eight) },
    Cliff { name: "keyed_sum", print: |dev, name, size| objects::keys(dev, name, size, false) },
    Cliff { name: "keyed_float_sum", print: |dev, name, size| objects::keys(dev, name, size, true) },
    Cliff { name: "masked_extrema", print: depths::masked_extrema },
    Cliff { name: "find_few", print: find_few },
    Cliff { name: "moving_area", print: moving_area },
    Cliff { name: "moving_blur", print: moving_blur },
];

pub fn print_times(options: &Options) -> Result<bool> {
    let (cliffs, dev, mut all_passed) = (options.chosen(&CLIFFS, |cliff| cliff.name)?, open_device()?, true);
    for &size in options.sizes_or(&[UHD]) {
        for Cliff { name, print } in &cliffs {
            all_passed &= attempt(name, || print(&dev, name, size));
        }
    }
    Ok(all_passed)
}

fn histograms(dev: &Device, name: &str, size: Size) -> Result<()> {
    let arena = Arena::new();
    let noise = data::bits(&arena, size, 1);
    let frames = [
        ("random", arena.share(noise >> 16)),
        ("black", arena.share(noise & 0)),
        ("two_levels", arena.share((noise & 1) * 65_535)),
        ("few_levels", arena.share((noise & 15) * 4096)),
        ("12_bit", arena.share(noise >> 20)),
        ("half_black", arena.share(select(row_index().lt(size.rows as u32 / 2), noise >> 16, 0))),
    ];
    let mut counts = dev.zeros::<u32>((1, 1 << 16))?;
    for (data, frame) in frames {
        let frames = Rotation((0..CALLS).map(|_| dev.eval(frame.cast::<u16>())).collect::<Result<_, _>>()?);
        let mut count = |turn| Ok(dev.run(histogram(frames.at(turn), Bins::each(1 << 16)).write_to(&mut counts))?);
        print_time(name, size, data, timing::median_micros(dev, CALLS, &mut count)?);
        let mut expected = vec![0; 1 << 16];
        frames.at(0).to_vec()?.into_iter().for_each(|level| expected[usize::from(level)] += 1);
        check::image(&counts, |_, bin| expected[bin])?;
    }
    Ok(())
}

/// Times an operation from an image of one size to one of another. The CPU device checks its result.
pub fn checked_micros<T: Pixel, U: Pixel>(
    dev: &Device,
    (fill, from, to): (Fill<T>, Size, Size),
    run: impl Fn(&Device, &Mat<T>, &mut Mat<U>) -> gridfuse::Result<()>,
) -> Result<f64> {
    let calls = if dev.is_gpu() { CALLS } else { 1 };
    let sources = Rotation((0..calls).map(|_| fill.image(dev, from, 1)).collect::<Result<_, _>>()?);
    let (mut results, cpu) = (Rotation((0..calls).map(|_| dev.zeros(to)).collect::<Result<_, _>>()?), Device::cpu());
    let micros = timing::median_micros(dev, calls, &mut |turn| Ok(run(dev, sources.at(turn), results.at_mut(turn))?))?;
    let mut expected = cpu.zeros(to)?;
    run(&cpu, &fill.image(&cpu, from, 1)?, &mut expected)?;
    check::equal(&format!("pixels from {from} to {to}"), results.at(0).to_vec()? == expected.to_vec()?, true)?;
    Ok(micros)
}

/// Times an operation on the pixels of `size`, laid out in several shapes.
fn by_shape<T: Pixel, U: Pixel>(
    (dev, name, size): (&Device, &str, Size),
    fill: Fill<T>,
    run: impl Fn(&Device, &Mat<T>, &mut Mat<U>) -> gridfuse::Result<()>,
) -> Result<()> {
    let pixels = size.rows * size.cols;
    let lines = [1, 4, 24].into_iter().flat_map(|few| {
        [(format!("{few}_rows"), (few, pixels / few).into()), (format!("{few}_cols"), (pixels / few, few).into())]
    });
    for (shape, its) in [("usual".to_owned(), size)].into_iter().chain(lines) {
        print_time(name, size, &shape, checked_micros(dev, (fill, its, its), &run)?);
    }
    Ok(())
}

fn gaussian<T: Pixel>(dev: &Device, name: &str, size: Size, fill: Fill<T>) -> Result<()> {
    by_shape((dev, name, size), fill, |dev, src, dst| {
        dev.run(store(gaussian_blur(src, 5, 0.0, Border::Reflect101), dst))
    })
}

fn integrals(dev: &Device, name: &str, size: Size) -> Result<()> {
    by_shape::<u8, u32>((dev, name, size), BYTES, |dev, src, dst| dev.run(integral(src, dst)))
}

/// By the wall clock, since the host reads the result.
fn find_few(dev: &Device, name: &str, size: Size) -> Result<()> {
    let marks = dev.eval(data::bits(&Arena::new(), size, 1).lt(1 << 16))?;
    let count = dev.run(count_non_zero(&marks))? as usize;
    for (what, limit) in [("usual", count), ("limit_1m", 1 << 20), ("no_limit", usize::MAX)] {
        let find = || check::equal("count", dev.run(find_non_zero(&marks, limit))?.points.len(), count);
        let times = (0..25).map(|_| timing::micros_of(find)).collect::<Result<_>>()?;
        print_time(name, size, what, timing::median(times));
    }
    Ok(())
}

/// Prints how many kernels some calls make. `call` gets seeded random numbers below a limit.
fn count_kernels(
    (dev, name, size): (&Device, &str, Size),
    mut call: impl FnMut(&mut dyn FnMut(usize) -> usize) -> Result<()>,
) -> Result<()> {
    use rand::{RngExt, SeedableRng};
    let made = || dev.stats().compiles + dev.stats().disk_hits;
    let (before, mut rng) = (made(), rand_pcg::Pcg64::seed_from_u64(0));
    (0..WINDOWS).try_for_each(|_| call(&mut |limit| rng.random_range(0..limit)))?;
    print_time(name, size, "kernels", (made() - before) as f64);
    Ok(())
}

fn moving_area(dev: &Device, name: &str, size: Size) -> Result<()> {
    let (frame, mut small) = (RGB.image(dev, size, 1)?, dev.zeros((64, 64))?);
    count_kernels((dev, name, size), |below| {
        let [rows, cols] = [size.rows, size.cols].map(|all| {
            let length = 1 + below(all);
            let first = below(all - length + 1);
            first..first + length
        });
        Ok(dev.run(store(resize(frame.roi(rows, cols)?, (64, 64), Inter::Area), &mut small))?)
    })
}

fn moving_blur(dev: &Device, name: &str, size: Size) -> Result<()> {
    let (frame, mut dst) = (BYTES.image(dev, size, 1)?, dev.zeros(size)?);
    count_kernels((dev, name, size), |below| {
        let [rows, cols] = [size.rows, size.cols].map(|all| 1 + below(all));
        let [a, b, c, to] = [(); 4].map(|()| {
            let [row, col] = [below(size.rows - rows + 1), below(size.cols - cols + 1)];
            (row..row + rows, col..col + cols)
        });
        let [a, b, c] = [a, b, c].map(|(rows, cols)| frame.roi(rows, cols));
        let blurred = gaussian_blur(absdiff(a?, b?), 5, 0.0, Border::Reflect101);
        Ok(dev.run(store(maximum(blurred, c?), dst.roi_mut(to.0, to.1)?))?)
    })
}

#[test]
fn cliffs_pass_their_own_checks() -> Result<()> {
    CLIFFS.iter().try_for_each(|cliff| (cliff.print)(&Device::cpu(), cliff.name, Size { rows: 40, cols: 60 }))
}
