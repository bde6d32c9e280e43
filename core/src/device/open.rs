//! Choosing and opening a device.

use std::sync::Arc;

use super::{Device, Handle, Shared};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::backend::cuda::Cuda;
#[cfg(feature = "opencl")]
use crate::backend::opencl::OpenCl;
use crate::{Error, Policy, Result};

const VARIABLE: &str = "GRIDFUSE_DEVICE";
const NAMES: &str = match cfg!(feature = "opencl") {
    true => "`cpu`, `cuda`, `cuda:N`, `opencl` or `opencl:N`",
    false => "`cpu`, `cuda` or `cuda:N`",
};

impl Device {
    /// What `GRIDFUSE_DEVICE` names (`cpu`, `cuda`, `cuda:1`), else the first GPU that works, else the CPU.
    ///
    /// With the feature `opencl`, the variable may also be `opencl` or `opencl:1`, and an OpenCL GPU that lacks no
    /// feature is taken if CUDA has none.
    ///
    /// A GPU that the variable names and that cannot be used is an error. Without the variable,
    /// [`fallback_reason`](Self::fallback_reason) says why the CPU was taken.
    pub fn best() -> Result<Device> {
        let named = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().trim().to_lowercase();
        let (kind, ordinal) = named.split_once(':').map_or((&*named, None), |(kind, at)| (kind, Some(at.parse())));
        match (kind, ordinal) {
            ("", None) => Ok(Device::first_gpu().unwrap_or_else(Device::instead_of_cuda)),
            ("cpu", None) => Ok(Device::cpu()),
            ("cuda", None) => Device::first_gpu(),
            ("cuda", Some(Ok(ordinal))) => Device::cuda(ordinal),
            #[cfg(feature = "opencl")]
            ("opencl", None) => Device::opencl(0),
            #[cfg(feature = "opencl")]
            ("opencl", Some(Ok(ordinal))) => Device::opencl(ordinal),
            _ => Err(Error::invalid("Device::best", VARIABLE, format!("`{named}` is not {NAMES}"))),
        }
    }

    /// The CPU. It runs on rayon's current thread pool.
    pub fn cpu() -> Device {
        Device::open(Cpu, None)
    }

    /// The GPU with this number, on a new stream. The error says what is missing and how to get it.
    pub fn cuda(ordinal: usize) -> Result<Device> {
        Ok(Device::open(Cuda::open(ordinal)?, None))
    }

    /// The OpenCL device with this number, on a new stream. GPUs come first, and
    /// [`opencl_report`](crate::opencl_report) lists them all. The error says what is missing and how to get it.
    #[cfg(feature = "opencl")]
    pub fn opencl(ordinal: usize) -> Result<Device> {
        Ok(Device::open(OpenCl::open(ordinal)?, None))
    }

    fn instead_of_cuda(reason: Error) -> Device {
        #[cfg(feature = "opencl")]
        if let Some(gpu) = OpenCl::first_complete_gpu() {
            return Device::open(gpu, None);
        }
        Device::open(Cpu, Some(reason))
    }

    fn first_gpu() -> Result<Device> {
        Device::cuda(0).or_else(|error| (1..Cuda::count()?).find_map(|ordinal| Device::cuda(ordinal).ok()).ok_or(error))
    }

    fn open(backend: impl Backend, fallback_reason: Option<Error>) -> Device {
        let shared = Arc::new(Shared { fallback_reason, ..Shared::default() });
        Device(Arc::new(Handle { backend: Arc::new(backend), shared, policy: Policy::default(), may_compile: true }))
    }
}
