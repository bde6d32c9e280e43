//! What only an OpenCL device does. The rest of the suite holds it to the language.

use std::ptr;

use gridfuse::{Result, opencl_report, prelude::*};
use gridfuse_tests::{alone, assert_refused, device, skip};

fn is_under_test() -> bool {
    let is_opencl = device().to_string().starts_with("opencl");
    if !is_opencl {
        skip("needs GRIDFUSE_DEVICE=opencl");
    }
    is_opencl
}

#[test]
fn with_no_driver_the_error_says_what_to_install() -> Result<()> {
    let nowhere = tempfile::tempdir().unwrap();
    let vendors = ("OCL_ICD_VENDORS", nowhere.path().to_str().unwrap());
    alone(&[vendors, ("OCL_ICD_FILENAMES", ""), ("GRIDFUSE_DEVICE", "opencl")], || {
        assert_refused!(Device::best(), OpenClUnavailable, "install");
        assert!(opencl_report().contains("MISSING"));
        Ok(())
    })
}

#[test]
fn devices_are_numbered_as_in_the_report() -> Result<()> {
    if is_under_test() {
        let (first, report) = (Device::opencl(0)?, opencl_report());
        assert!(report.starts_with(first.to_string().replacen(" (", ": ", 1).trim_end_matches(')')), "{report}");
        assert_refused!(Device::opencl(99), OpenClUnavailable, "opencl:99");
        // An image belongs to the device, and not to the handle that made it.
        assert_eq!(Device::opencl(0)?.run(sum(&first.upload((1, 2), &[3u8, 4])?))?, 7);
    }
    Ok(())
}

#[test]
fn without_its_features_a_device_runs_what_needs_none() -> Result<()> {
    if !is_under_test() {
        return Ok(());
    }
    alone(&[("GRIDFUSE_OPENCL_HIDE", "fp64, int64_atomics,correctly_rounded_division")], || {
        let (dev, cpu) = (Device::best()?, Device::cpu());
        let pixels = Vec::from_iter((0..90 * 70).map(|at| (at * at % 251) as u8));
        let (src, own) = (dev.upload((90, 70), &pixels)?, cpu.upload((90, 70), &pixels)?);
        let sinks = |src| {
            let smooth = gaussian_blur(src, 5, 0.0, Border::Reflect101);
            let (wide, halved) = (smooth.cast::<u64>() << 30, smooth.cast::<f32>() * 0.5);
            (sum(wide).per_key(src, 256), min_max_loc(halved), histogram(src, Bins::each(256)))
        };
        assert!(dev.run(sinks(src.view()))? == cpu.run(sinks(own.view()))?);

        let mut dst = dev.zeros::<f32>((90, 70))?;
        let float = src.cast::<f32>();
        assert_refused!(dev.run((store(float, &mut dst), max_val(src.cast::<f64>()))), MissingFeature, "fp64");
        assert_refused!(dev.run(store(1.0 / float, &mut dst)), MissingFeature, "correctly_rounded_division");
        assert_refused!(dev.warm_up().add(&max_val(sqrt(float)))?.compile(), MissingFeature, "opencl:");
        assert_eq!(dev.run(count_non_zero(&dst))?, 0);
        assert!(opencl_report().contains("MISSING: fp64; MISSING: int64_atomics; MISSING: correctly_rounded_division"));
        Ok(())
    })
}

#[test]
fn best_passes_over_a_device_that_lacks_a_feature() -> Result<()> {
    alone(&[("GRIDFUSE_OPENCL_HIDE", "int64_atomics"), ("GRIDFUSE_DEVICE", "")], || {
        assert!(!Device::best()?.to_string().starts_with("opencl"));
        Ok(())
    })
}

#[test]
fn calls_that_need_cuda_say_so() -> Result<()> {
    if is_under_test() {
        let (dev, host) = (device(), [0u8; 4]);
        assert!(dev.raw_stream().is_none());
        // SAFETY: each is refused before its pointer is used.
        unsafe {
            assert_refused!(dev.on_raw_stream(ptr::null_mut()), InvalidParameter, "OpenCL has no CUDA streams");
            assert_refused!(View::<u8>::from_raw(&dev, host.as_ptr().cast(), 2, (2, 2)), InvalidParameter, "CUDA");
        }
        assert_refused!(dev.zeros::<u8>((2, 2))?.view().as_raw(&dev), InvalidParameter, "as_raw", "CUDA");
    }
    Ok(())
}

#[test]
fn a_buffer_past_the_largest_is_refused_and_nothing_is_lost() -> Result<()> {
    if is_under_test() {
        let (dev, huge) = (device(), (1 << 20, 1 << 20));
        let mut kept = dev.row(&[1u8, 2])?;
        assert_refused!(dev.zeros::<u8>(huge), OutOfMemory, "opencl:", "1099511627776 bytes");
        let between = (row_index() + constant(1u32, huge)).cached();
        assert_refused!(dev.run((update(&mut kept, |old| old + 1), sum(between))), OutOfMemory, "opencl:");
        assert_eq!(dev.run(sum(&kept))?, 3);
    }
    Ok(())
}

#[test]
fn a_failed_build_gives_the_drivers_log() -> Result<()> {
    if !is_under_test() {
        return Ok(());
    }
    if !opencl_report().lines().next().is_some_and(|first| first.contains("Portable Computing Language")) {
        skip("only PoCL takes compiler flags from a variable");
        return Ok(());
    }
    let broken = ("POCL_EXTRA_BUILD_FLAGS", "-Dget_global_id=no_such_function");
    alone(&[broken, ("GRIDFUSE_CACHE_MAX_MB", "0"), ("POCL_KERNEL_CACHE", "0")], || {
        let mut kept = device().row(&[1u8, 2])?;
        assert_refused!(device().run(update(&mut kept, |old| old + 1)), OpenClBuild, "no_such_function");
        assert_eq!(kept.to_vec()?, [1, 2]);
        Ok(())
    })
}

#[test]
fn a_program_is_built_once_and_then_found_in_memory_or_on_disk() -> Result<()> {
    if !is_under_test() {
        return Ok(());
    }
    let folder = tempfile::tempdir().unwrap();
    alone(&[("GRIDFUSE_CACHE_DIR", folder.path().to_str().unwrap()), ("GRIDFUSE_CACHE_MAX_MB", "9")], || {
        let counts = || -> Result<_> {
            let dev = Device::best()?;
            for len in [3, 40] {
                assert_eq!(dev.run(sum(&dev.upload((1, len), &vec![2u8; len])?))?, 2 * len as u64);
            }
            Ok([dev.stats().compiles, dev.stats().disk_hits, dev.stats().memory_hits])
        };
        assert_eq!([counts()?, counts()?], [[1, 0, 1], [0, 1, 1]]);
        let entries = std::path::Path::new(&std::env::var_os("GRIDFUSE_CACHE_DIR").unwrap()).join("kernels");
        entries.read_dir().unwrap().for_each(|entry| std::fs::write(entry.unwrap().path(), "damaged").unwrap());
        assert_eq!(counts()?, [1, 0, 1]);
        Ok(())
    })
}
