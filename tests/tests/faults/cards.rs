//! Cards, drivers and compilers that are older or newer than each other.

use gridfuse::__private::planned_launches;
use gridfuse::Error;
use gridfuse::prelude::*;

use crate::support::child::{Child, serve};
use crate::support::{driver, emulator, work};

/// A child's job: runs a kernel on the best device, and says which that was.
fn use_best_device(_: &str) -> gridfuse::Result<String> {
    let device = Device::best()?;
    work::check(&device, &work::image(&device)?, 0)?;
    Ok(match (device.fallback_reason(), gridfuse::cuda_report().split_once("PTX for ")) {
        (Some(reason), _) => format!("cpu: {reason}"),
        (None, Some((_, target))) => target.lines().next().unwrap().into(),
        (None, None) => "cubin".into(),
    })
}

fn on(card: u32, nvrtc: u32, driver: u32) -> String {
    let child = Child::new("").without("GRIDFUSE_DEVICE").with("GRIDFUSE_EMULATOR_ARCH", card.to_string());
    let child = child.with("GRIDFUSE_EMULATOR_NVRTC_VERSION", nvrtc.to_string());
    child.with("GRIDFUSE_EMULATOR_DRIVER_VERSION", driver.to_string()).answer()
}

#[test]
fn a_card_before_volta_is_passed_over_with_a_reason() {
    serve(use_best_device);
    let Some(_turn) = emulator() else { return };
    for card in [52, 61] {
        let answer = on(card, 12080, 12080);
        assert!(
            answer.starts_with("cpu: ") && answer.contains(&format!("sm_{card}, and gridfuse needs sm_70")),
            "{answer}"
        );
    }
    assert_eq!(on(70, 12080, 12080), "cubin");
}

#[test]
fn a_card_that_nvrtc_does_not_know_gets_code_that_runs_on_it() {
    serve(use_best_device);
    let Some(_turn) = emulator() else { return };
    // The sm_101 that lies between it and sm_100 is a Tegra.
    assert_eq!(on(103, 12080, 13000), "cubin");
    // Two Tegras, and then a generation that is newer than the compiler.
    assert_eq!(on(88, 12080, 13000), "compute_86");
    assert_eq!(on(110, 12080, 13000), "compute_100");
    assert_eq!(on(120, 12040, 12080), "compute_90");
    let answer = on(110, 12090, 12080);
    assert!(answer.starts_with("cpu: ") && answer.contains("PTX is too new for a CUDA 12.8 driver"), "{answer}");
}

#[test]
fn a_device_plans_for_its_own_card_and_the_free_function_for_an_h100() {
    serve(|_| {
        let device = Device::best()?.with_policy(Policy::default().blocks_per_multiprocessor(1));
        let (image, rows) = (device.zeros::<u8>((4000, 4000))?, device.zeros::<u8>((4096, 128))?);
        let matcher = knn_match(&rows, &rows, Norm::L2, 2);
        let uses_tensor_cores = |plan| planned_launches(&plan)[0].techniques.contains(&"tensor cores");
        let tensor_cores = [device.explain(&matcher)?, explain(&matcher)?].map(uses_tensor_cores);
        let fits_the_card =
            [device.explain(&sum(&image))?, explain(&sum(&image))?].map(|plan| planned_launches(&plan)[0].blocks == 3);
        Ok(format!("{tensor_cores:?} {fits_the_card:?}"))
    });
    let Some(_turn) = emulator() else { return };
    // The emulator has three multiprocessors.
    assert_eq!(Child::new("").with("GRIDFUSE_EMULATOR_ARCH", "75").answer(), "[false, true] [true, false]");
}

#[test]
fn a_card_that_cannot_multiply_bits_finds_the_same_hamming_matches_with_bytes() {
    serve(|_| {
        let (device, mut rng, mut by_bytes) = (Device::best()?, fastrand::Rng::with_seed(0), Vec::new());
        // One length for each size of slab, and one of several slabs.
        for len in [32, 61, 128, 200] {
            let [queries, trains] = [40, 300].map(|rows| Vec::from_iter((0..rows * len).map(|_| rng.u8(..))));
            let found = |device: &Device| {
                let (queries, trains) = (device.upload((40, len), &queries)?, device.upload((300, len), &trains)?);
                let matcher = knn_match(&queries, &trains, Norm::Hamming, 3);
                let is_by_bytes = device.explain(&matcher)?.cuda_source().contains("using M = BitPlanes<");
                gridfuse::Result::Ok((device.run(matcher)?, is_by_bytes))
            };
            let (matches, is_by_bytes) = found(&device)?;
            assert!(matches == found(&Device::cpu())?.0, "rows of {len} bytes");
            by_bytes.push(is_by_bytes);
        }
        by_bytes.dedup();
        Ok(format!("{by_bytes:?}"))
    });
    let Some(_turn) = emulator() else { return };
    for (card, by_bytes) in [("90", "[false]"), ("100", "[true]"), ("120", "[true]")] {
        assert_eq!(Child::new("").with("GRIDFUSE_EMULATOR_ARCH", card).answer(), by_bytes, "sm_{card}");
    }
}

#[test]
fn a_status_from_a_newer_driver_is_an_error_with_its_number() {
    serve(|_| {
        let device = Device::best()?;
        let image = work::image(&device)?;
        driver::set(c"next_launch_status", 4321);
        let error = work::submit(&device, &image, 0).unwrap_err();
        assert!(matches!(error, Error::Driver { code: 4321, .. }), "{error:?}");
        work::check(&device, &image, 0)?;
        Ok(error.to_string())
    });
    let Some(_turn) = emulator() else { return };
    assert_eq!(Child::new("").answer(), "cuLaunchKernelEx failed on cuda:0: CUDA error 4321 (4321)");
}
