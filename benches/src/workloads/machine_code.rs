//! Guards on what NVRTC makes of each workload for an H100. They need `nvdisasm`, and no GPU.

use std::env;
use std::io::{ErrorKind, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gridfuse::__private::planned_launches;
use gridfuse::{Bins, Device, Norm, explain, histogram, knn_match};
use gridfuse_tests::{have_nvrtc, skip};

use super::WORKLOADS;
use crate::trial::{self, Form};
use crate::{UHD, peak};

/// These do not stream aligned rows: views at odd offsets, a scan whose stores are the wide ones, gathers, and
/// kernels in which most loads are those of a later phase, which follows keys or links.
const NARROW_LOADS: [&str; 18] = [
    "detect_batch",
    "augment_batch",
    "top_k",
    "yolo_post",
    "label4",
    "label",
    "label_stats",
    "canny",
    "motion_roi",
    "integral_u8",
    "crops",
    "enlarge_cubic",
    "enlarge_cubic_1.5",
    "rotate",
    "shrink_aa",
    "clahe",
    "distance",
    "ncc",
];

/// These have their registers capped, so that enough warps fit. A batch then keeps some of an item's arguments on the
/// stack, which is faster than running half the warps.
const MOST_SPILLS: [(&str, usize); 4] =
    [("detect_batch", 90), ("augment_batch", 100), ("yolo_post", 4), ("label_stats", 4)];

/// The operation of each instruction, such as `LDG.E.128`.
fn operations(source: &str) -> Result<Vec<String>> {
    operations_for(90, source)
}

fn operations_for(architecture: u32, source: &str) -> Result<Vec<String>> {
    let mut cubin = tempfile::NamedTempFile::new()?;
    cubin.write_all(&gridfuse::__private::compile_cubin(source, architecture)?)?;
    let output = Command::new("nvdisasm").arg("--print-code").arg(cubin.path()).output()?;
    ensure!(output.status.success(), "nvdisasm: {}", String::from_utf8_lossy(&output.stderr));
    let operation = |line: &str| {
        let (_address, instruction) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
        instruction.split_whitespace().find(|word| !word.starts_with('@')).map(str::to_owned)
    };
    Ok(String::from_utf8(output.stdout)?.lines().filter_map(operation).collect())
}

fn have_nvdisasm() -> bool {
    let is_missing = Command::new("nvdisasm").arg("--version").output().is_err_and(|e| e.kind() == ErrorKind::NotFound);
    if is_missing {
        assert!(env::var_os("GRIDFUSE_REQUIRE_NVRTC").is_none(), "GRIDFUSE_REQUIRE_NVRTC is set, and no nvdisasm is");
        skip("needs nvdisasm on the PATH");
    }
    !is_missing
}

fn local_accesses(operations: &[String]) -> usize {
    operations.iter().filter(|operation| matches!(operation.split('.').next(), Some("LDL" | "STL"))).count()
}

/// Whether loads of `least` bytes bring most of what the loads of images do. Narrow ones remain for the tails of rows.
fn loads_are_wide(operations: &[String], least: i32) -> bool {
    let bytes = |load: &String| {
        let widths = [(".128", 16), (".64", 8), ("16", 2), ("8", 1)];
        widths.into_iter().find(|(suffix, _)| load.contains(suffix)).map_or(4, |(_, bytes)| bytes)
    };
    // Strong loads are those by which blocks wait for each other.
    let loads = operations.iter().filter(|operation| operation.starts_with("LDG") && !operation.contains("STRONG"));
    loads.map(bytes).map(|bytes| if bytes >= least { bytes } else { -bytes }).sum::<i32>() > 0
}

/// Whether a load may run while the kernel before is still writing: it comes before the wait for that kernel, or it
/// takes the non-coherent path, which that wait does not order.
fn may_load_early(operations: &[String]) -> bool {
    let is_load = |operation: &String| matches!(operation.split('.').next(), Some("LDG" | "LD"));
    operations.iter().take_while(|operation| !operation.starts_with("ACQBULK")).any(is_load)
        || operations.iter().any(|operation| is_load(operation) && operation.contains("CONSTANT"))
}

#[test]
fn staged_arguments_are_not_loaded_before_the_wait() -> Result<()> {
    if !have_nvrtc() || !have_nvdisasm() {
        return Ok(());
    }
    let image = Device::cpu().zeros::<u16>((64, 64))?;
    let many_edges = Bins::edges(&(0..=1000).map(f64::from).collect::<Vec<_>>());
    assert!(!may_load_early(&operations(explain(&histogram(&image, many_edges))?.cuda_source())?));
    Ok(())
}

#[test]
fn workloads_load_widely_after_the_wait_and_stay_in_registers() -> Result<()> {
    if !have_nvrtc() || !have_nvdisasm() {
        return Ok(());
    }
    let mut faults = Vec::new();
    for workload in WORKLOADS {
        let (name, size) = (workload.name, workload.sizes(&[UHD])[0]);
        let plan = &trial::plans(workload, size, Form::Fused)?[0];
        let operations = operations(plan.cuda_source()).context(name)?;
        // A stencil's registers are capped so that several tiles fit, and its patches may be narrow for the same reason.
        let is_stencil = planned_launches(plan).iter().any(|launch| launch.techniques.contains(&"stencil"));
        let (most_spills, least_bytes) = if is_stencil { (4, 8) } else { (0, 16) };
        let most_spills = MOST_SPILLS.iter().find(|(own, _)| *own == name).map_or(most_spills, |&(_, most)| most);
        if local_accesses(&operations) > most_spills {
            faults.push(format!("{name}: {} instructions touch local memory", local_accesses(&operations)));
        }
        if may_load_early(&operations) {
            faults.push(format!("{name}: it may load what the kernel before it has yet to write"));
        }
        if workload.traffic(size).read > 0 && !NARROW_LOADS.contains(&name) && !loads_are_wide(&operations, least_bytes)
        {
            faults.push(format!("{name}: its loads are narrower than {least_bytes} bytes"));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

#[test]
fn the_kernel_for_the_peak_rate_has_the_multiply_adds_that_are_counted() -> Result<()> {
    if !have_nvrtc() || !have_nvdisasm() {
        return Ok(());
    }
    let operations = operations(&peak::source())?;
    let places = Vec::from_iter((0..operations.len()).filter(|&at| operations[at] == "FFMA"));
    assert_eq!(places.len(), peak::MULTIPLY_ADDS_A_TURN);
    assert!(places[places.len() - 1] - places[0] < places.len() + 5, "other instructions lie between them");
    Ok(())
}

#[test]
fn from_sm_100_on_only_bit_planes_keep_the_hamming_screen_out_of_a_subroutine() -> Result<()> {
    if !have_nvrtc() || !have_nvdisasm() {
        return Ok(());
    }
    if gridfuse::__private::compile_cubin("", 120).is_err() {
        skip("needs an NVRTC that knows sm_120");
        return Ok(());
    }
    let rows = Device::cpu().zeros::<u8>((4096, 32))?;
    let plan = explain(&knn_match(&rows, &rows, Norm::Hamming, 2))?;
    let by_planes = plan.cuda_source().replace("using M = Bits<", "using M = BitPlanes<");
    for architecture in [100, 120] {
        let [bits, planes] = [plan.cuda_source(), &by_planes].map(|source| operations_for(architecture, source));
        let (bits, planes) = (bits?, planes?);
        let count = |operations: &[String], name| operations.iter().filter(|found| found.starts_with(name)).count();
        assert!(count(&bits, "BMMA") == 0 && count(&bits, "CALL") > count(&planes, "CALL"), "sm_{architecture}");
        assert!(count(&planes, "IMMA") > 0 && local_accesses(&planes) == 0, "sm_{architecture}");
    }
    Ok(())
}

#[test]
fn a_kernel_with_narrow_loads_and_a_local_array_is_noticed() -> Result<()> {
    if !have_nvrtc() || !have_nvdisasm() {
        return Ok(());
    }
    let operations = operations(
        r#"extern "C" __global__ void careless(const unsigned char* src, int* dst, int length) {
            int counts[256] = {};
            for (int at = 0; at < length; ++at) ++counts[__ldg(src + at)];
            *dst = counts[*dst];
        }"#,
    )?;
    assert!(local_accesses(&operations) > 0 && !loads_are_wide(&operations, 8) && may_load_early(&operations));
    Ok(())
}
