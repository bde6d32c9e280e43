//! A `Policy` changes the launch shape and never a result.

use gridfuse::__private::planned_launches;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::{Tester, assert_refused, device, is_cuda, skip};

#[test]
fn each_setting_shapes_the_launch() -> Result<()> {
    let dev = device();
    if !is_cuda(&dev) {
        skip("only CUDA takes a launch shape");
        return Ok(());
    }
    // There is work for every block that these policies allow on any GPU.
    let (src, mut dst) = (dev.zeros::<u8>((2048, 4096))?, dev.zeros::<u8>((2048, 4096))?);
    let mut launches = |policy: Policy| -> Result<_> {
        let dev = dev.with_policy(policy);
        let plans = [dev.explain(&sum(&src))?, dev.explain(&store(!&src, &mut dst))?];
        Ok(plans.map(|plan| planned_launches(&plan)[0].clone()))
    };
    let narrow = Policy::default().threads_per_block(96).pixels_per_thread(2);
    for launch in launches(narrow.max_blocks(2))? {
        assert_eq!((launch.blocks, launch.threads, launch.lanes), (2, 96, 2), "{launch:?}");
    }
    for launch in launches(Policy::default().threads_per_block(160).pixels_per_thread(8).max_blocks(1))? {
        assert_eq!((launch.blocks, launch.threads, launch.lanes), (1, 160, 8), "{launch:?}");
    }
    let (single, triple) =
        (launches(narrow.blocks_per_multiprocessor(1))?, launches(narrow.blocks_per_multiprocessor(3))?);
    assert_eq!(single.map(|launch| 3 * launch.blocks), triple.map(|launch| launch.blocks));
    Ok(())
}

#[test]
fn every_launch_shape_gives_the_same_results() -> Result<()> {
    let dev = device();
    let value = |row: usize, col: usize| ((row * 131 + col * col) % 251) as u8;
    let src = dev.image(41, 1003, value)?;
    let pixels: Vec<u8> = (0..41 * 1003).map(|i| value(i / 1003, i % 1003)).collect();
    let first_peak = pixels.iter().position(|pixel| Some(pixel) == pixels.iter().max()).unwrap();
    let count_of = |bin: u8| pixels.iter().filter(|&&pixel| pixel == bin).count() as u64;
    let row_sums: Vec<u64> = pixels.chunks(1003).map(|row| row.iter().copied().map(u64::from).sum()).collect();

    let policy = Policy::default();
    for policy in [
        policy.threads_per_block(32).max_blocks(1).pixels_per_thread(1),
        policy.threads_per_block(96).blocks_per_multiprocessor(3).pixels_per_thread(2),
        policy.threads_per_block(1024).blocks_per_multiprocessor(usize::MAX),
        policy.max_blocks(2).pixels_per_thread(8),
    ] {
        let mut dst = dev.zeros(src.size())?;
        let sinks = (store(!&src, &mut dst), arg_max(&src), histogram(&src, Bins::each(256)), sum(&src).per_row());
        let ((), peak, bins, rows) = Tester(dev.with_policy(policy)).run(sinks)?;
        assert!(dst.to_vec()?.into_iter().eq(pixels.iter().map(|pixel| !pixel)), "{policy:?}");
        assert_eq!(peak, Some(Point { row: first_peak / 1003, col: first_peak % 1003 }), "{policy:?}");
        assert!(bins.into_iter().eq((0..=255).map(count_of)) && rows == row_sums, "{policy:?}");
    }
    Ok(())
}

#[test]
fn a_senseless_policy_is_refused() {
    let policy = Policy::default();
    for (policy, setting, value) in [
        (policy.threads_per_block(48), "threads_per_block", "48"),
        (policy.threads_per_block(2048), "threads_per_block", "2048"),
        (policy.blocks_per_multiprocessor(0), "blocks_per_multiprocessor", "0"),
        (policy.max_blocks(0), "max_blocks", "0"),
        (policy.pixels_per_thread(3), "pixels_per_thread", "3"),
    ] {
        assert_refused!(device().with_policy(policy).run(sum(constant(1u8, (2, 2)))), InvalidParameter, setting, value);
    }
}

/// So many columns' worth of state leaves a thread one lane, where `pyr_up` needs two.
#[test]
fn a_doubled_image_keeps_its_parity_under_narrow_chunks() -> Result<()> {
    let dev = device();
    let src = dev.image(9, 37, |row, col| [0, 1, 2, 3].map(|channel| (row * 997 + col * col * 31 + channel) as u16))?;
    let fused = dev.run(mean_std_dev(pyr_up(&src)).per_tile((5, 7)))?;
    let unfused = dev.run(mean_std_dev(&dev.eval(pyr_up(&src))?).per_tile((5, 7)))?;
    assert_eq!(fused.as_slice(), unfused.as_slice());
    Ok(())
}
