//! Choosing a device, and streams.

use std::thread;

use gridfuse::__private::planned_launches;
use gridfuse::{Error, Result, prelude::*};
use gridfuse_tests::{Tester, alone, assert_refused, device, is_cuda};

#[test]
fn the_variable_can_ask_for_the_cpu() -> Result<()> {
    alone(&[("GRIDFUSE_DEVICE", "cpu")], || {
        let dev = Device::best()?;
        assert!(!dev.is_gpu() && dev.raw_stream().is_none() && dev.fallback_reason().is_none());
        assert!(dev.to_string().starts_with("cpu"), "{dev}");
        Ok(())
    })
}

#[test]
fn asking_for_a_gpu_that_is_not_there_is_an_error() -> Result<()> {
    alone(&[("GRIDFUSE_DEVICE", "cuda:99")], || {
        assert_refused!(Device::best(), CudaUnavailable);
        assert_refused!(Device::cuda(99), CudaUnavailable);
        assert_refused!(Device::cuda(usize::MAX), CudaUnavailable);
        Ok(())
    })
}

#[test]
fn a_device_name_that_means_nothing_is_an_error() -> Result<()> {
    alone(&[("GRIDFUSE_DEVICE", "cuda:first")], || {
        assert_refused!(Device::best(), InvalidParameter, "GRIDFUSE_DEVICE", "cuda:first");
        Ok(())
    })
}

#[test]
fn with_no_wish_the_best_device_is_a_gpu_or_says_why_not() -> Result<()> {
    alone(&[("GRIDFUSE_DEVICE", "")], || {
        let dev = Device::best()?;
        match Device::cuda(0) {
            Ok(_) => assert!(dev.is_gpu() && dev.raw_stream().is_some() && dev.fallback_reason().is_none()),
            Err(_) if dev.is_gpu() => assert!(dev.to_string().starts_with("opencl") && dev.fallback_reason().is_none()),
            Err(error) => {
                assert!(matches!(error, Error::CudaUnavailable { .. }), "{error:?}");
                assert_eq!((dev.is_gpu(), dev.fallback_reason()), (false, Some(&error)));
            }
        }
        Ok(())
    })
}

#[test]
fn submitted_calls_keep_their_order_and_their_own_results() -> Result<()> {
    let dev = device();
    let mut counter = dev.zeros::<u32>((30, 100))?;
    let step = |_| dev.submit(update_with(&mut counter, |old| (old + 1, sum(old))));
    let pending = (0..200).map(step).collect::<Result<Vec<_>>>()?;
    for (step, total) in pending.into_iter().enumerate().rev() {
        assert_eq!(total.wait()?, 3000 * step as u64);
    }
    Ok(())
}

#[test]
fn an_image_passes_between_streams_in_order() -> Result<()> {
    let dev = device();
    let streams = [Tester(dev.new_stream()?), Tester(dev.new_stream()?)];
    assert_eq!(streams[0].raw_stream() != streams[1].raw_stream(), is_cuda(&dev));
    let mut counter = dev.zeros::<u32>((100, 300))?;
    for turn in 0..40 {
        streams[turn % 2].run(update(&mut counter, |old| old + 1))?;
    }
    assert_eq!(dev.run(min_max(&counter))?, Some((40, 40)));
    streams.iter().try_for_each(|stream| stream.synchronize())
}

#[test]
fn threads_share_a_device() -> Result<()> {
    let dev = device();
    let src = dev.image(40, 256, |_, col| col as u8)?;
    let count_above = |level: u8| dev.run(count_non_zero(src.gt(level)));
    thread::scope(|scope| {
        let workers = [0, 50, 100, 200].map(|first| {
            scope.spawn(move || {
                (first..first + 20).map(|level| Ok((level, count_above(level)?))).collect::<Result<Vec<_>>>()
            })
        });
        for worker in workers {
            assert!(worker.join().unwrap()?.into_iter().all(|(level, count)| count == 40 * u64::from(255 - level)));
        }
        Ok(())
    })
}

#[test]
fn a_device_explains_what_it_then_runs() -> Result<()> {
    let dev = Device::best()?;
    let (image, row) = (dev.zeros::<u8>((40, 300))?, dev.zeros::<u16>((1, 7))?);
    let mut copy = dev.upload((1, 7), &[9u16; 7])?;
    let plan = dev.explain(&(sum(&image), store(&row, &mut copy)))?;
    assert_eq!((plan.launches(), plan.bytes_read(), plan.bytes_written()), (2, 40 * 300 + 14, 14));
    assert_eq!(plan.cuda_source().matches("__global__").count(), if is_cuda(&dev) { 2 } else { 0 });
    assert_eq!(plan.to_string().contains("launch 2: cpu over 1x7"), !dev.is_gpu(), "{plan}");
    let explained = dev.stats();
    assert_eq!((explained.launches, copy.to_vec()?), (0, vec![9; 7]));

    dev.run((sum(&image), store(&row, &mut copy)))?;
    let ran = dev.stats();
    assert_eq!((ran.launches, ran.compiles, ran.disk_hits), (2, explained.compiles, explained.disk_hits));
    Ok(())
}

#[test]
fn a_device_explains_under_its_own_policy_and_refuses_what_it_would_not_run() -> Result<()> {
    let dev = device();
    let image = dev.zeros::<u8>((500, 1000))?;
    let under = |policy| dev.with_policy(policy).explain(&sum(&image));
    assert_refused!(under(Policy::default().threads_per_block(33)), InvalidParameter, "threads_per_block");
    assert_refused!(dev.explain(&sum(&image + image.roi(1.., ..)?)), SizeMismatch);
    let narrow = under(Policy::default().threads_per_block(96).max_blocks(2))?;
    if is_cuda(&dev) {
        let launch = &planned_launches(&narrow)[0];
        assert_eq!((launch.blocks, launch.threads), (2, 96));
        assert_refused!(Device::cpu().explain(&sum(&image)), DeviceMismatch, "cpu");
    } else {
        assert_eq!(narrow.to_string(), under(Policy::default())?.to_string());
    }
    Ok(())
}
