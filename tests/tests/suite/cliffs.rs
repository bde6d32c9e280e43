//! Shapes, data and moving windows that take kernels of their own, or must not.

use fastrand::Rng;
use gridfuse::__private::planned_launches;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;

fn byte(row: usize, col: usize) -> u8 {
    ((row * 131 + col * col + row * row / 7) % 251) as u8
}

fn uses(sinks: &impl Sink, technique: &str) -> bool {
    planned_launches(&explain(sinks).unwrap())[0].techniques.contains(&technique)
}

const LONG: usize = 16_421;
const THIN: [(usize, usize); 7] = [(LONG, 1), (1, LONG), (LONG, 3), (4, LONG), (LONG, 16), (11, LONG), (LONG, 31)];

#[test]
fn stencils_of_thin_images_take_thin_tiles() -> Result<()> {
    fn chain(src: &Mat<[u8; 3]>) -> Expr<impl PtrTraits<Value = [u8; 3]>> {
        dilate(gaussian_blur(src, 5, 0.0, Border::Reflect101), (3, 3), Border::Constant([9, 200, 0]))
    }
    let (dev, cpu) = (device(), Device::cpu());
    for (rows, cols) in THIN {
        let src = dev.image(rows, cols, |row, col| [byte(row, col), byte(col, row), byte(row + 5, col)])?;
        let on_cpu = cpu.upload((rows, cols), &src.to_vec()?)?;
        assert!(dev.pixels(chain(&src))? == cpu.eval(chain(&on_cpu))?.to_vec()?, "{rows}x{cols}");

        let blocks = planned_launches(&explain(&store(chain(&src), &mut dev.zeros((rows, cols))?))?)[0].blocks;
        assert!(blocks as usize <= 4 * rows * cols / 1000, "{blocks} blocks for {rows}x{cols}");
    }
    Ok(())
}

#[test]
fn running_sums_of_thin_images() -> Result<()> {
    let dev = device();
    for (rows, cols) in THIN {
        let (src, mut table) = (dev.image(rows, cols, byte)?, dev.zeros::<u32>((rows, cols))?);
        let mut across = Vec::from_iter(src.to_vec()?.into_iter().map(u32::from));
        let mut down = across.clone();
        (0..rows * cols).filter(|at| at % cols > 0).for_each(|at| across[at] += across[at - 1]);
        let mut both = across.clone();
        for at in cols..rows * cols {
            (down[at], both[at]) = (down[at] + down[at - cols], both[at] + both[at - cols]);
        }
        assert!(uses(&integral(&src, &mut table), "thin scan"));
        dev.run(integral(&src, &mut table))?;
        assert!(table.to_vec()? == both, "{rows}x{cols}");
        assert!(dev.pixels(cumsum_x(src.cast::<u32>()).cast::<u32>())? == across, "{rows}x{cols}");
        assert!(dev.pixels(cumsum_y(src.cast::<u32>()).cast::<u32>())? == down, "{rows}x{cols}");
    }
    Ok(())
}

/// One block counts them all, so counters wrap, and some wrap their neighbours.
#[test]
fn narrow_counters_carry_exactly() -> Result<()> {
    let dev = device().with_policy(Policy::default().max_blocks(1));
    let runs = [(0, 70_000), (7, 65_535), (6, 65_536), (7, 3), (65_535, 66_000), (65_534, 66_000), (300, 256)];
    let levels = Vec::from_iter(runs.into_iter().flat_map(|(level, count)| vec![level as u16; count]));
    let mut expected = vec![0; 1 << 16];
    runs.into_iter().for_each(|(level, count)| expected[level] += count as u64);
    let src = dev.upload((1, levels.len()), &levels)?;
    let counts = || histogram(&src, Bins::each(1 << 16));
    assert!(uses(&counts(), "packed histogram") && uses(&(counts(), counts()), "packed histogram"));
    assert!(dev.run(counts())? == expected);
    // Two share the memory, and so count in bytes.
    let (first, reversed) = dev.run((counts(), histogram(!&src, Bins::each(1 << 16))))?;
    assert!(first == expected && reversed.iter().rev().eq(&expected));
    Ok(())
}

#[test]
fn narrow_counters_count_each_large_tile() -> Result<()> {
    let dev = device();
    let level = |row: usize, col: usize| if col.is_multiple_of(3) { (row * 517 + col) as u16 } else { 4 };
    let src = dev.image(130, 200, level)?;
    let mut expected = vec![0u32; 2 << 16];
    (0..130 * 200).for_each(|at| expected[((at % 200 / 100) << 16) + usize::from(level(at / 200, at % 200))] += 1);
    let mut counts = dev.zeros::<u32>((2, 1 << 16))?;
    let sink = histogram(&src, Bins::each(1 << 16)).per_tile((130, 100)).write_to(&mut counts);
    assert!(uses(&sink, "packed histogram"));
    dev.run(sink)?;
    assert!(counts.to_vec()? == expected);
    Ok(())
}

fn kernels(dev: &Device) -> u64 {
    dev.stats().compiles + dev.stats().disk_hits
}

#[test]
fn moving_views_need_few_kernels() -> Result<()> {
    let (dev, cpu, mut rng) = (Device::best()?, Device::cpu(), Rng::with_seed(1));
    let pixels = Vec::from_iter((0..40 * 160).map(|at| byte(at / 160, at % 160)));
    let frames = [dev.upload((40, 160), &pixels)?, cpu.upload((40, 160), &pixels)?];
    for _ in 0..120 {
        let (rows, cols) = (rng.usize(1..30), rng.usize(1..100));
        let corners = [(); 4].map(|()| (rng.usize(0..10), rng.usize(0..60)));
        let [to, from @ ..] = corners.map(|(row, col)| (row..row + rows, col..col + cols));
        let [found, expected] = [(&dev, &frames[0]), (&cpu, &frames[1])].map(|(dev, frame)| {
            let [a, b, c] = from.clone().map(|(rows, cols)| frame.roi(rows, cols).unwrap());
            let (blurred, mut dst) = (gaussian_blur(absdiff(a, b), 5, 0.0, Border::Reflect101), dev.zeros((40, 160))?);
            dev.run(store(maximum(blurred, c), dst.roi_mut(to.0.clone(), to.1.clone())?))?;
            dst.to_vec()
        });
        assert!(found? == expected?, "{from:?} to {to:?}");
    }
    assert!(kernels(&dev) <= 4, "{} kernels", kernels(&dev));
    Ok(())
}

#[test]
fn moving_windows_under_area_need_few_kernels() -> Result<()> {
    let (dev, mut rng) = (Device::best()?, Rng::with_seed(1));
    let frame = dev.upload((260, 260), &vec![[3u8, 140, 255]; 260 * 260])?;
    for _ in 0..120 {
        let [rows, cols] =
            [(); 2].map(|()| rng.usize(0..9)).map(|first| first..first + (rng.usize(4..250) >> rng.u32(0..3)));
        let small = dev.eval(resize(frame.roi(rows, cols)?, (4, 4), Inter::Area))?;
        assert_eq!(small.to_vec()?, [[3, 140, 255]; 16]);
    }
    assert!(kernels(&dev) <= 4, "{} kernels", kernels(&dev));
    Ok(())
}

#[test]
fn a_float_sum_of_views_does_not_depend_on_the_calls_before_it() -> Result<()> {
    let pixels = Vec::from_iter((0..64 * 400).map(|at| (at % 251) as u8));
    let sum_after = |lefts: &[usize]| -> Result<_> {
        let dev = Device::best()?;
        let frame = dev.upload((64, 400), &pixels)?;
        let view = |left: usize| frame.roi(.., left..left + 320).unwrap().cast::<f64>();
        let sink = |left: usize| sum(view(0) / (view(left) + 1.0));
        lefts.iter().try_for_each(|&left| dev.run(sink(left)).map(drop))?;
        Ok((dev.run(sink(4))?.to_bits(), dev.explain(&sink(4))?.cuda_source().to_owned()))
    };
    assert!(sum_after(&[])? == sum_after(&[3])?);
    Ok(())
}

#[test]
fn tiles_shrink_until_they_fill_the_gpu() -> Result<()> {
    let cpu = Device::cpu();
    for size in [(270, 480), (480, 640), (720, 1280), (1080, 1920), (2160, 3840)] {
        let (src, mut dst) = (cpu.zeros::<u8>(size)?, cpu.zeros(size)?);
        let plan = explain(&store(median(&src, 5, Border::Replicate), &mut dst))?;
        let blocks = planned_launches(&plan)[0].blocks;
        assert!((132..132 * 16).contains(&blocks), "{size:?}\n{plan}");
    }
    Ok(())
}

/// The GPU of the emulator is small, so there these sizes take every class of tile.
#[test]
fn stencils_are_the_same_in_tiles_of_each_size() -> Result<()> {
    fn chain(src: &Mat<u8>) -> Expr<impl PtrTraits<Value = u8>> {
        let smooth = gaussian_blur(src, 5, 0.0, Border::Reflect101);
        absdiff(smooth, dilate(smooth, (3, 5), Border::Constant(7)))
    }
    let (dev, cpu) = (device(), Device::cpu());
    for (rows, cols) in [(50, 96), (100, 208), (130, 240), (200, 400), (400, 800)] {
        let src = dev.image(rows, cols, byte)?;
        let expected = cpu.eval(chain(&cpu.upload((rows, cols), &src.to_vec()?)?))?.to_vec()?;
        assert!(dev.pixels(chain(&src))? == expected, "{rows}x{cols}");
    }
    Ok(())
}

/// The neighbours that are brighter than the pixel: their count, and their sum with each row weighed by its place.
#[gpu_fn]
fn brighter(around: Near<u8>) -> [i32; 2] {
    let (mut count, mut sum) = (0, 0);
    for row in -20..=20 {
        for col in -19..=20 {
            if around.at(row, col) > around.at(0, 0) {
                count += 1;
                sum += around.at(row, col) as i32 * row;
            }
        }
    }
    [count, sum]
}

#[test]
fn the_lanes_of_a_chunk_take_a_users_long_window_together() -> Result<()> {
    let (dev, (rows, cols)) = (device(), (35, 139));
    let src = dev.image(rows, cols, byte)?;
    let result = brighter(near(&src, Border::Replicate));
    assert!(uses(&sum(result), "row loop"));
    let expected = Vec::from_iter((0..(rows * cols) as i32).map(|at| {
        let (row, col) = (at / cols as i32, at % cols as i32);
        let pixel = |down: i32, across: i32| {
            byte((row + down).clamp(0, rows as i32 - 1) as usize, (col + across).clamp(0, cols as i32 - 1) as usize)
        };
        let window = (-20..=20).flat_map(|down| (-19..=20).map(move |across| (down, pixel(down, across))));
        let kept = window.filter(|&(_, value)| value > pixel(0, 0));
        kept.fold([0, 0], |[count, sum], (down, value)| [count + 1, sum + i32::from(value) * down])
    }));
    assert!(dev.pixels(result)? == expected);
    let of_rows = expected.chunks(cols).map(|row| row.iter().map(|pixel| i64::from(pixel[0])).sum::<i64>());
    assert_eq!(dev.run(sum(result.channel(0)).per_row())?, Vec::from_iter(of_rows));
    Ok(())
}

#[test]
fn a_large_filter_keeps_its_tile_and_its_lanes() -> Result<()> {
    let (src, mut dst) = (Device::cpu().zeros::<u8>((2160, 3840))?, Device::cpu().zeros((2160, 3840))?);
    for side in [11, 21, 23, 101] {
        let weights = vec![1.0; side * side];
        let plan = explain(&store(filter(&src, (side, side), &weights, Border::Reflect101), &mut dst))?;
        let [launch] = planned_launches(&plan) else { panic!("{plan}") };
        assert!(launch.techniques.contains(&"row loop") && launch.lanes >= 8, "{plan}");
    }
    Ok(())
}

#[test]
fn a_thumbnail_has_work_for_many_threads() -> Result<()> {
    let cpu = Device::cpu();
    let src = cpu.zeros::<[u8; 3]>((2160, 3840))?;
    for side in [8, 32, 224] {
        let plan = explain(&store(resize(&src, (side, side), Inter::Area), &mut cpu.zeros((side, side))?))?;
        let first = &planned_launches(&plan)[0];
        assert!(first.blocks * first.threads >= 2160 * 8, "{plan}");
    }
    Ok(())
}

#[test]
fn a_bank_of_wide_filters_stays_within_the_limit_on_nodes() -> Result<()> {
    let (cpu, arena, weights) = (Device::cpu(), Arena::new(), [1.0; 3 * 255]);
    let src = cpu.upload((1, 2), &[1.0f32; 2])?;
    let add = |total, _| arena.share(total + filter(&src, (3, 255), &weights, Border::Replicate));
    assert_eq!(cpu.eval((0..100).fold(arena.share(&src), add))?.to_vec()?, [76_501.0; 2]);
    Ok(())
}

#[test]
fn a_stencil_on_wide_pixels_keeps_a_tile_for_each_group_of_channels() -> Result<()> {
    let (cpu, disc) = (Device::cpu(), Element::disc(15));
    let (bands, mut smooth) = (cpu.zeros::<[f32; 16]>((1080, 1920))?, cpu.zeros((1080, 1920))?);
    let rgb = cpu.zeros::<[f32; 3]>((1080, 1920))?;
    let plans = [
        (explain(&store(gaussian_blur(&bands, 15, 0.0, Border::Reflect101), &mut smooth))?, 8),
        (explain(&sum(rgb_to_gray(dilate_by(&rgb, &disc, Border::Replicate))))?, 3),
    ];
    for (plan, groups) in plans {
        assert_eq!(plan.cuda_source().matches(" gridfuse_stencil_store_").count(), groups);
        assert!(plan.cuda_source().len() < groups * 150_000, "{} bytes", plan.cuda_source().len());
    }
    Ok(())
}

#[test]
fn groups_of_channels_give_what_each_channel_gives_alone() -> Result<()> {
    let (dev, cpu, (rows, cols)) = (device(), Device::cpu(), (37, 70));
    let level = |row, col, channel: usize| f32::from(byte(row + 3 * channel, col + channel));
    let (outside, disc) = ([300.0, -1.0, 249.5], Element::disc(15));
    let alone = |channel: usize| {
        let plane =
            cpu.upload((rows, cols), &Vec::from_iter((0..rows * cols).map(|at| level(at / cols, at % cols, channel))))?;
        cpu.eval(dilate_by(&plane, &disc, Border::Constant(outside[channel])) - &plane)?.to_vec()
    };
    let [red, green, blue] = [alone(0)?, alone(1)?, alone(2)?];
    let expected = Vec::from_iter((0..rows * cols).map(|at| [red[at], green[at], blue[at]]));
    let src = dev.image(rows, cols, |row, col| [0, 1, 2].map(|channel| level(row, col, channel)))?;
    assert_eq!(dev.eval(dilate_by(&src, &disc, Border::Constant(outside)) - &src)?.to_vec()?, expected);
    Ok(())
}
