//! Call sites that must compile as written, with the values that they must give on every device.
//! Most of the small inputs are of a kind that a public GPU library has got wrong.

use gridfuse::{Result, prelude::*};

fn row<T: Pixel>(dev: &Device, pixels: &[T]) -> Result<Mat<T>> {
    dev.upload((1, pixels.len()), pixels)
}

#[test]
fn counting_is_a_sum_over_a_transform() -> Result<()> {
    let dev = Device::best()?;
    let src = dev.upload((2, 3), &[0u8, 7, 0, 255, 1, 0])?;
    assert_eq!(dev.run(sum(transform(&src, ne(0))))?, 3);
    assert_eq!(dev.run(count_non_zero(src.roi(1.., 1..)?))?, 1);
    Ok(())
}

#[test]
fn four_results_from_one_launch() -> Result<()> {
    let dev = Device::best()?;
    let frame = row(&dev, &[[0u8, 0, 0], [255, 255, 255], [100, 100, 100]])?;
    let background = row(&dev, &[0u8, 5, 90])?;
    let mut moved = dev.zeros::<u8>(frame.size())?;

    let diff = absdiff(rgb_to_gray(&frame), &background);
    let hot = transform(diff, gt(25));
    let sinks = (
        store(select(hot, 255u8, 0), &mut moved),
        count_non_zero(hot),
        histogram(diff, Bins::each(256)),
        min_max_loc(diff),
    );
    let plan = explain(&sinks)?;
    assert_eq!((plan.launches(), plan.bytes_read()), (1, 12));

    let ((), count, bins, extrema) = dev.run(sinks)?;
    assert_eq!(moved.to_vec()?, [0, 255, 0]);
    assert_eq!((count, bins[0], bins[10], bins[250]), (1, 1, 1, 1));
    assert_eq!(extrema.map(|e| (e.max, e.max_at)), Some((250, Point { row: 0, col: 1 })));
    Ok(())
}

#[test]
fn extrema_have_no_start_value() -> Result<()> {
    let dev = Device::best()?;
    assert_eq!(dev.run(max_val(&row(&dev, &[i32::MIN])?))?, Some(i32::MIN));
    assert_eq!(dev.run(min_val(&row(&dev, &[f32::INFINITY])?))?, Some(f32::INFINITY));
    assert_eq!(dev.run(min_max(&row(&dev, &[f32::NAN, 3.0, 1.0])?))?, Some((1.0, 3.0)));
    let ties = row(&dev, &[0u8, 1, 1, 1])?;
    assert_eq!(dev.run(min_max_loc(&ties))?.map(|e| e.max_at.col), Some(1));
    assert_eq!(dev.run(min_max_loc(&ties).mask(transform(&ties, gt(9))))?, None);
    Ok(())
}

#[test]
fn sums_are_wide() -> Result<()> {
    let dev = Device::best()?;
    assert_eq!(dev.run(sum(constant(1.0f32, (4097, 4097))))?, 16_785_409.0);
    assert_eq!(dev.run(distance(constant(255u8, (2160, 4096)), 0, Norm::L1))?, 2_256_076_800.0);
    assert_eq!(dev.run(sum(&row(&dev, &[[1i8, -2], [3, -128]])?))?, [4, -130]);
    Ok(())
}

#[test]
fn histograms_drop_what_has_no_bin() -> Result<()> {
    let dev = Device::best()?;
    let floats = row(&dev, &[-1.0f32, 0.0, 1.0, 3.5, 4.0, f32::NAN])?;
    assert_eq!(dev.run(histogram(&floats, Bins::even(4, 0.0..4.0)))?, [1, 1, 0, 1]);
    let signed = row(&dev, &[-128i8, -1, 0, 127])?;
    assert_eq!(dev.run(histogram(&signed, Bins::even(4, -128.0..128.0)))?, [1, 1, 1, 1]);
    Ok(())
}

#[test]
fn split_merge_and_update() -> Result<()> {
    let dev = Device::best()?;
    let rgb = row(&dev, &[[3u8, 200, 10], [1, 2, 3]])?;
    let (mut r, mut g, mut b) = (dev.zeros((1, 2))?, dev.zeros((1, 2))?, dev.zeros((1, 2))?);
    dev.run(split(absdiff(&rgb, [5, 100, 10]), [&mut r, &mut g, &mut b]))?;
    dev.run(update(g.roi_mut(.., ..1)?, |g| g * 3))?;
    assert_eq!(dev.eval(merge((&b, &g, &r + 1)))?.to_vec()?, [[0, 255, 3], [7, 98, 5]]);
    Ok(())
}

#[test]
fn a_result_feeds_the_next_kernel_without_a_wait() -> Result<()> {
    let dev = Device::best()?;
    let src = dev.upload((2, 2), &[1.0f32, 4.0, 5.0, 10.0])?;
    let mut peaks = dev.zeros::<f32>((2, 1))?;
    dev.run(max_val(&src).per_row().write_to(&mut peaks))?;
    let pending = dev.submit(sum(&src / broadcast(&peaks)).per_col())?;
    assert_eq!(pending.wait()?, [0.75, 2.0]);
    Ok(())
}

#[test]
fn a_model_and_its_statistics_in_one_pass() -> Result<()> {
    let dev = Device::best()?;
    let (frame, mut model) = (row(&dev, &[8u8, 100, 0])?, row(&dev, &[0.0f32, 4.0, 0.0])?);
    let changed = dev.run(update_with(&mut model, |old| {
        let change = frame.cast::<f32>() - old;
        (old + change * 0.25, count_non_zero(abs(change).gt(5.0)).per_tile((1, 2)))
    }))?;
    assert_eq!(changed.as_slice(), [2, 0]);
    assert_eq!(model.to_vec()?, [2.0, 28.0, 0.0]);
    assert_eq!(dev.run(find_non_zero(&frame, 1))?.total, 2);
    Ok(())
}

#[test]
fn stages_chosen_at_run_time_still_fuse() -> Result<()> {
    let dev = Device::best()?;
    let src = row(&dev, &[1u32, 2])?;
    let arena = Arena::new();
    let mut stage = arena.share(&src);
    for step in 0..40 {
        stage = if step % 2 == 0 { arena.share(stage + stage) } else { arena.share(stage - 1) };
    }
    assert_eq!(explain(&sum(stage))?.launches(), 1);
    assert_eq!(dev.run(sum(stage))?, (1 << 20) + 2);
    Ok(())
}

#[test]
fn sizes_must_agree() -> Result<()> {
    let dev = Device::best()?;
    let (a, b) = (dev.zeros::<u8>((2, 3))?, dev.zeros::<u8>((3, 2))?);
    let message = dev.run(sum(&a + &b)).unwrap_err().to_string();
    assert!(message.contains("2x3") && message.contains("3x2"), "{message}");
    Ok(())
}

/// A user's own reusable stage.
fn normalised(src: impl PtrTraits<Value = [u8; 3]>) -> Expr<impl PtrTraits<Value = [f32; 3]>> {
    (expr(src).cast::<f32>() / 255.0 - [0.5, 0.5, 0.5]) / [0.5, 0.25, 0.125]
}

#[test]
fn crops_become_a_tensor() -> Result<()> {
    let dev = Device::best()?;
    let frame = row(&dev, &[[0u8, 0, 0], [255, 255, 255]])?;
    let rects = [1, 0].map(|col| Rect { row: 0, col, rows: 1, cols: 1 });
    let mut tensor = dev.zeros::<f32>((2 * 3, 1))?;
    dev.run(store_planar(normalised(crops(&frame, &rects, (1, 1), Inter::Linear)), 2, &mut tensor))?;
    assert_eq!(tensor.to_vec()?, [1.0, 2.0, 4.0, -1.0, -2.0, -4.0]);
    Ok(())
}

#[test]
fn sampling_follows_opencv_on_the_cpu() -> Result<()> {
    let dev = Device::best()?;
    let src = row(&dev, &[0u8, 100])?;
    assert_eq!(dev.eval(resize(&src, (1, 4), Inter::Linear))?.to_vec()?, [0, 25, 75, 100]);
    let far = Warp::affine([[1.0, 0.0, 1e10], [0.0, 1.0, 0.0]]);
    assert_eq!(dev.eval(warp(&src, far, (1, 1), Inter::Linear, Border::Constant(7)))?.to_vec()?, [7]);
    Ok(())
}

// A `#[gpu_fn]` takes a pointer or a plain value for each parameter and gives a pointer.
// `name::host` runs the body as plain Rust.
#[gpu_fn]
fn boost(px: [u8; 3], gain: f32) -> u8 {
    let mut brightest = 0;
    for c in 0..3 {
        if px[c] > brightest {
            brightest = px[c];
        }
    }
    (brightest as f32 * gain) as u8
}

// The short form of a reduction: an associative, commutative function and its identity.
#[gpu_reduce(identity = 0)]
fn any_bits(a: u8, b: u8) -> u8 {
    a | b
}

#[derive(Clone, Copy, GpuValue)]
struct Centroid {
    mass: u64,
    moment: u64,
}

// The long form. `Centroid::reduce` takes an operand for each parameter of `step`.
#[gpu_reduce]
impl Centroid {
    fn identity() -> Self {
        Self { mass: 0, moment: 0 }
    }
    fn step(self, weight: u8, col: u32) -> Self {
        Self { mass: self.mass + weight as u64, moment: self.moment + weight as u64 * col as u64 }
    }
    fn combine(self, other: Self) -> Self {
        Self { mass: self.mass + other.mass, moment: self.moment + other.moment }
    }
    /// Optional, and runs on the host: any Rust will do.
    fn finish(self) -> Option<f64> {
        (self.mass > 0).then(|| self.moment as f64 / self.mass as f64)
    }
}

#[test]
fn user_functions_and_reductions_fuse_with_the_built_in_ones() -> Result<()> {
    let dev = Device::best()?;
    let src = row(&dev, &[[1u8, 0, 0], [0, 0, 0], [0, 3, 2]])?;
    let bright = boost(&src, 2.0);
    let sinks = (any_bits(bright), Centroid::reduce(bright, col_index()), sum(bright));
    assert_eq!(explain(&sinks)?.launches(), 1);
    assert_eq!(dev.run(sinks)?, (6, Some(1.5), 8));
    assert_eq!(boost::host([9, 200, 1], 2.0), 255);
    Ok(())
}
