//! From a program to kernels that can be launched.

use std::sync::atomic::Ordering::Relaxed;

use gridfuse_codegen::ir;
use gridfuse_codegen::opencl::{Needs, Script};
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use parking_lot::Mutex;

use super::gpu::Gpu;
use super::platform::Feature;
use crate::backend::ptx::may_lose_a_negation;
use crate::backend::stats::Counters;
use crate::{Error, Result};

pub(super) struct Built {
    pub script: Script,
    /// A kernel holds its arguments, so it is locked from the first of them to its launch.
    pub kernels: Vec<Mutex<Kernel>>,
}

impl Built {
    pub fn new(gpu: &Gpu, program: &ir::Program, counters: &Counters) -> Result<Built> {
        let (offer, needs) = (gpu.offer, Needs::of(program));
        if let Some(feature) = offer.missing.iter().find(|feature| feature.is_among(needs)) {
            return Err(Error::MissingFeature { device: gpu.place.to_string(), feature: feature.name() });
        }
        let mut target = offer.target;
        loop {
            let script = Script::new(program, target);
            let loaded = load(gpu, &script.source, counters)?;
            let (mut kernels, mut fitting) = (Vec::new(), target.group);
            for own in &script.kernels {
                let kernel = Kernel::create(&loaded, &own.name).map_err(gpu.failure("clCreateKernel"))?;
                let most = kernel.get_work_group_size(offer.device.id());
                let most = most.map_err(gpu.failure("clGetKernelWorkGroupInfo"))?.max(1);
                if most < own.group as usize {
                    fitting = fitting.min(1 << most.ilog2());
                }
                kernels.push(Mutex::new(kernel));
            }
            if fitting == target.group {
                return Ok(Built { script, kernels });
            }
            // A kernel has taken so many registers that its group does not fit.
            target.group = fitting;
        }
    }
}

/// Builds from the disk cache, or else from the source.
fn load(gpu: &Gpu, source: &str, counters: &Counters) -> Result<Program> {
    let (offer, devices) = (gpu.offer, [gpu.offer.device.id()]);
    let options = match offer.missing.contains(&Feature::ExactDivision) {
        true => "-cl-std=CL1.2 -w",
        false => "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt",
    };
    let key = || blake3::hash([&offer.name, &offer.driver, options, source].join("\0").as_bytes());
    let entry = gpu.disk_cache.as_ref().map(|cache| cache.entry(key()));
    if let Some(binary) = entry.as_ref().and_then(|entry| entry.read()) {
        // SAFETY: the entry's checksum shows that it is what this driver made.
        let program = unsafe { Program::create_from_binary(&gpu.context, &devices, &[&binary]) };
        match program.and_then(|mut program| program.build(&devices, options).map(|()| program)) {
            Ok(program) => {
                counters.disk_hits.fetch_add(1, Relaxed);
                return Ok(program);
            }
            Err(error) => tracing::debug!(%error, "the driver rejected a cached program"),
        }
    }
    let _span = tracing::info_span!("compile", bytes = source.len()).entered();
    tracing::trace!(source);
    let build = |options: &str| {
        let mut program =
            Program::create_from_source(&gpu.context, source).map_err(gpu.failure("clCreateProgramWithSource"))?;
        if let Err(error) = program.build(&devices, options) {
            let log = format!("{error}\n{}", program.get_build_log(devices[0]).unwrap_or_default());
            return Err(Error::OpenClBuild { device: gpu.place.to_string(), log });
        }
        Ok(program)
    };
    let program = build(options)?;
    counters.compiles.fetch_add(1, Relaxed);
    // NVIDIA's binaries are PTX. Other drivers may compile more in order to give one.
    if (entry.is_some() || offer.driver.contains("NVIDIA"))
        && let Ok([binary]) = program.get_binaries().as_deref()
        && !binary.is_empty()
    {
        if may_lose_a_negation(binary) {
            tracing::warn!("it is assembled with no optimisation, since that could lose a negation");
            return build(&format!("{options} -cl-nv-opt-level=0"));
        }
        entry.inspect(|entry| entry.write(binary));
    }
    Ok(program)
}
