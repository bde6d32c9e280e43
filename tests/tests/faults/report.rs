//! What `cuda_report` says of whole and broken installations.

use crate::support::child::{Child, serve};
use crate::support::emulator;

#[test]
fn the_report_names_what_is_there_and_what_is_not() {
    serve(|_| Ok(gridfuse::cuda_report()));
    let check = |variable, value, phrases: &[&str]| {
        let report = Child::new("").with(variable, value).answer();
        assert!(phrases.iter().all(|phrase| report.contains(phrase)), "`{report}` lacks one of {phrases:?}");
    };
    check("GRIDFUSE_NVRTC", "/nowhere", &["driver: ", "MISSING: GRIDFUSE_NVRTC is /nowhere", "kernel cache: "]);
    let Some(_turn) = emulator() else { return };
    let whole = ["CUDA 13.0, 1 GPU", "cuda:0: gridfuse emulator, sm_", "cuda:0: NVRTC 13.0 (/", "kernel cache: off"];
    check("GRIDFUSE_CACHE_MAX_MB", "0", &whole);
    check("GRIDFUSE_EMULATOR_GPUS", "0", &["0 GPU", "nvidia-smi", "compiler: NVRTC 13.0"]);
    check("GRIDFUSE_EMULATOR_DRIVER_VERSION", "11080", &["driver: MISSING", "11.8", "525", "compiler: NVRTC"]);
    check("GRIDFUSE_EMULATOR_DRIVER_VERSION", "12040", &["too new for a CUDA 12.4", "nvidia-cuda-nvrtc-cu12"]);
}
