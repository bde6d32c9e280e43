//! NVRTC takes the generated source as it stands, with no GPU.

use gridfuse::__private::compile_cubin;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::{architectures, assert_refused, have_nvrtc, skip};

#[test]
fn each_kernel_with_a_choice_of_instructions_compiles_for_old_and_new_cards() -> Result<()> {
    if architectures().is_empty() {
        skip("of the suite's kernels only these are compiled; GRIDFUSE_COMPILE_KERNELS=sm_75,sm_90 compiles all");
    }
    if !have_nvrtc() {
        return Ok(());
    }
    let cpu = Device::cpu();
    let (frame, mut gray) = (cpu.zeros::<[u8; 3]>((64, 64))?, cpu.zeros((64, 64))?);
    let luma = rgb_to_gray(&frame);
    let plan = explain(&(store(luma, &mut gray), histogram(luma, Bins::each(256)), min_max_loc(luma)))?;
    let scan = explain(&integral(&gray, &mut cpu.zeros::<u32>((64, 64))?))?;
    let (bytes, floats) = (cpu.zeros::<u8>((4096, 128))?, cpu.zeros::<f32>((4096, 128))?);
    let matchers = [
        explain(&knn_match(&bytes, &bytes, Norm::Hamming, 2))?,
        explain(&knn_match(&bytes, &bytes, Norm::L2, 2))?,
        explain(&knn_match(&floats, &floats, Norm::L2, 2))?,
    ];
    let pairs = explain(&sum(median(&gray, 3, Border::Replicate)))?;
    for plan in [&plan, &scan, &pairs].into_iter().chain(&matchers) {
        for architecture in [75, 80, 90, 120] {
            assert!(compile_cubin(plan.cuda_source(), architecture)?.starts_with(b"\x7fELF"));
        }
    }
    assert_refused!(compile_cubin(plan.cuda_source(), 61), CudaUnavailable, "sm_61", "sm_70");
    assert_refused!(compile_cubin(&format!("{}\nnot_cuda", plan.cuda_source()), 90), Compile, "not_cuda");
    Ok(())
}
