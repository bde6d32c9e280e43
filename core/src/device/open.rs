//! Choosing and opening a device.

use std::sync::Arc;

use super::{Device, Handle, Shared};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::backend::cuda::Cuda;
use crate::{Error, Policy, Result};

const VARIABLE: &str = "GRIDFUSE_DEVICE";

impl Device {
    /// What `GRIDFUSE_DEVICE` names (`cpu`, `cuda`, `cuda:1`), else the first GPU that works, else the CPU.
    ///
    /// A GPU that the variable names and that cannot be used is an error. Without the variable,
    /// [`fallback_reason`](Self::fallback_reason) says why the CPU was taken.
    pub fn best() -> Result<Device> {
        let named = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().trim().to_lowercase();
        match (named.as_str(), named.strip_prefix("cuda:").map(str::parse)) {
            ("", _) => Ok(Device::first_gpu().unwrap_or_else(|reason| Device::open(Cpu, Some(reason)))),
            ("cpu", _) => Ok(Device::cpu()),
            ("cuda", _) => Device::first_gpu(),
            (_, Some(Ok(ordinal))) => Device::cuda(ordinal),
            _ => Err(Error::invalid("Device::best", VARIABLE, format!("`{named}` is not `cpu`, `cuda` or `cuda:N`"))),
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

    fn first_gpu() -> Result<Device> {
        Device::cuda(0).or_else(|error| (1..Cuda::count()?).find_map(|ordinal| Device::cuda(ordinal).ok()).ok_or(error))
    }

    fn open(backend: impl Backend, fallback_reason: Option<Error>) -> Device {
        let shared = Arc::new(Shared { fallback_reason, ..Shared::default() });
        Device(Arc::new(Handle { backend: Arc::new(backend), shared, policy: Policy::default(), may_compile: true }))
    }
}
