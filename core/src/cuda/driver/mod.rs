//! Owned handles over `cudarc::driver::sys`.
//!
//! cudarc panics on a missing library or symbol, so [`initialize`] comes before any other call, and nothing newer
//! than CUDA 12.0 is used. Each handle keeps its context alive, and none panics or fails when it is dropped.

/// Calls a driver function with `$context` current, and turns its status into a `Result`.
macro_rules! call {
    ($context:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $context.call(stringify!($function), || cudarc::driver::sys::$function($($argument),*))
    };
}

mod context;
mod copy;
mod memory;
mod module;
mod stream;

use std::{
    ffi::{CStr, c_int},
    ptr,
    sync::OnceLock,
};

use cudarc::driver::sys::{self, CUresult};
use libloading::Library;

pub(super) use context::Context;
pub(crate) use context::Properties;
pub(crate) use copy::{Copy2d, Direction};
pub(super) use memory::{Allocation, Pinned, Pool};
pub(crate) use module::Grid;
pub(super) use module::Kernel;
pub(super) use stream::{Checkpoint, Event, RawStream};

use super::unavailable;
use crate::Result;

/// The names under which cudarc finds the driver, in its order.
const LIBRARY_NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };
const OLDEST_VERSION: c_int = 12_000;
const HOW_TO_INSTALL: &str = "install NVIDIA driver 525 or later (in a container, pass the GPU in with `--gpus all`)";

/// A driver that has been loaded and initialised.
#[derive(Clone, Copy)]
pub(super) struct Driver {
    /// The newest CUDA release that it supports, as (major, minor).
    pub(super) version: (u32, u32),
    pub(super) gpus: usize,
}

/// Loads and initialises the driver, once a process.
pub(super) fn initialize() -> Result<Driver> {
    static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
    DRIVER.get_or_init(probe).clone()
}

fn probe() -> Result<Driver> {
    let version = load_library()?;
    let release = (version as u32 / 1000, version as u32 % 1000 / 10);
    let stub = "the libcuda on the library path is the toolkit's stub; take its `stubs` folder off the path";
    if version == 0 {
        return Err(unavailable(stub));
    }
    if version < OLDEST_VERSION {
        let (major, minor) = release;
        return Err(unavailable(format!(
            "the NVIDIA driver is too old: it supports CUDA {major}.{minor}, and 12.0 is needed; {HOW_TO_INSTALL}"
        )));
    }
    let mut gpus = 0;
    // SAFETY: the library is loaded and has both functions; `gpus` outlives the call that writes it.
    let status = unsafe {
        match sys::cuInit(0) {
            CUresult::CUDA_SUCCESS => sys::cuDeviceGetCount(&mut gpus),
            failure => failure,
        }
    };
    match status {
        CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_NO_DEVICE => Ok(Driver { version: release, gpus: gpus as usize }),
        CUresult::CUDA_ERROR_STUB_LIBRARY => Err(unavailable(stub)),
        failure => Err(unavailable(format!(
            "the NVIDIA driver did not start ({}); check that `nvidia-smi` works, and reboot if the driver was updated",
            error_name(failure)
        ))),
    }
}

/// Loads the library that cudarc will bind, for good, and returns its version: 0 if it will not tell.
fn load_library() -> Result<c_int> {
    // SAFETY: the driver's initialisers ask nothing of the caller.
    let library = LIBRARY_NAMES.iter().find_map(|name| unsafe { Library::new(*name) }.ok()).ok_or_else(|| {
        unavailable(format!("no NVIDIA driver was found (looked for {}); {HOW_TO_INSTALL}", LIBRARY_NAMES.join(", ")))
    })?;
    let library = Box::leak(Box::new(library));
    let mut version = 0;
    // SAFETY: this is the function's signature in every release, and it may be called before `cuInit`.
    unsafe {
        let get_version = library
            .get::<unsafe extern "C" fn(*mut c_int) -> u32>("cuDriverGetVersion")
            .map_err(|error| unavailable(format!("the NVIDIA driver is damaged ({error}); {HOW_TO_INSTALL}")))?;
        Ok(if get_version(&mut version) == 0 { version } else { 0 })
    }
}

fn error_name(status: CUresult) -> String {
    let mut name = ptr::null();
    // SAFETY: a status exists only once the driver is loaded; it stores a static C string in `name`, or null.
    unsafe {
        sys::cuGetErrorName(status, &mut name);
        if name.is_null() {
            format!("CUDA error {}", status as u32)
        } else {
            CStr::from_ptr(name).to_string_lossy().into()
        }
    }
}
