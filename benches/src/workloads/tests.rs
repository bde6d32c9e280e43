//! Guards on the workloads that need no GPU.

use anyhow::{Context, Result};
use gridfuse::{Device, Size};

use super::WORKLOADS;
use crate::UHD;
use crate::trial::{self, Form};

/// The planner may split it, where a halo would cost more than a trip through memory.
const LONG_CHAIN: &str = "blur5";
/// A launch reduces the image, and a second one reads it again and stores.
const TWO_PASSES: [&str; 2] = ["autocontrast", "standardize"];
/// The launches of those that keep images between their passes, or that sample a part of their source.
const OFF_THE_FLOOR: [(&str, usize); 10] = [
    ("rotate", 1),
    ("ncc", 4),
    ("shrink_aa", 1),
    ("clahe", 4),
    ("distance", 7),
    ("detect_batch", 1),
    ("augment_batch", 1),
    ("yolo_post", 2),
    ("label_stats", 3),
    ("canny", 2),
];

#[test]
fn every_workload_passes_its_own_check_in_both_forms() -> Result<()> {
    let dev = Device::best()?;
    for workload in WORKLOADS {
        for form in [Form::Fused, Form::Unfused] {
            let size = match workload.name {
                "crops" => workload.sizes(&[])[0],
                // The top of the photograph is all sky.
                "distance" => Size { rows: 200, cols: 50 },
                _ => Size { rows: 70, cols: 50 },
            };
            trial::check(&dev, workload, size, form).context(format!("{} {form:?}", workload.name))?;
        }
    }
    Ok(())
}

#[test]
fn every_pass_is_one_launch_that_moves_no_more_than_the_floor() -> Result<()> {
    for workload in WORKLOADS.iter().filter(|workload| workload.name != LONG_CHAIN) {
        let [plan] = &trial::plans(workload, UHD, Form::Fused)?[..] else { panic!("{}: not one call", workload.name) };
        if let Some(&(_, launches)) = OFF_THE_FLOOR.iter().find(|(name, _)| *name == workload.name) {
            assert_eq!(plan.launches(), launches, "{}\n{plan}", workload.name);
            continue;
        }
        let floor = workload.traffic(UHD);
        let slack = floor.read as u64 / 100;
        let passes = if TWO_PASSES.contains(&workload.name) { 2 } else { 1 };
        assert_eq!(plan.launches(), passes, "{}\n{plan}", workload.name);
        // A plan counts the whole of an image that is sampled, and the floor only the pixels under the rectangles.
        let read = if workload.name == "crops" { 3 * UHD.rows * UHD.cols } else { passes * floor.read };
        assert!(plan.bytes_read().abs_diff(read as u64) <= slack, "{}\n{plan}", workload.name);
        assert!(plan.bytes_written().abs_diff(floor.written as u64) <= slack, "{}\n{plan}", workload.name);
    }
    Ok(())
}

#[test]
fn a_users_gray_and_count_give_the_kernel_of_the_built_in_ones() -> Result<()> {
    let source = |name| -> Result<String> {
        let workload = WORKLOADS.iter().find(|workload| workload.name == name).context(name)?;
        Ok(trial::plans(workload, UHD, Form::Fused)?[0].cuda_source().to_owned())
    };
    assert_eq!(source("motion_user")?, source("motion")?);
    Ok(())
}

#[test]
fn a_long_chain_moves_less_fused_than_unfused() -> Result<()> {
    let workload = WORKLOADS.iter().find(|workload| workload.name == LONG_CHAIN).context(LONG_CHAIN)?;
    let moved = |form| -> Result<u64> {
        Ok(trial::plans(workload, UHD, form)?.iter().map(|plan| plan.bytes_read() + plan.bytes_written()).sum())
    };
    assert!(2 * moved(Form::Fused)? <= moved(Form::Unfused)?);
    Ok(())
}
