//! What the Python package needs in order to work on other libraries' streams.

use std::any::Any;
use std::ffi::c_void;

pub use crate::backend::cuda::Fence;
use crate::{Device, Result};

/// The name of a device's back end, and its number there.
pub fn place_of(device: &Device) -> (&'static str, usize) {
    (device.place().kind, device.place().ordinal.unwrap_or(0))
}

/// [`Device::on_raw_stream`], for a stream that lives as long as `lender`.
///
/// # Safety
/// `stream` is a stream, and stays one until `lender` is dropped.
pub unsafe fn on_lent_stream(
    device: &Device,
    stream: *mut c_void,
    lender: Box<dyn Any + Send + Sync>,
) -> Result<Device> {
    // SAFETY: the caller's promise.
    unsafe { device.on_borrowed_stream(stream, lender, "run") }
}

/// Puts the later work of one CUDA stream after all that another holds now. The host does not wait.
pub fn order_streams(earlier: &Device, later: &Device) -> Result<()> {
    later.require_cuda("run")?.follow(earlier.require_cuda("run")?)
}

/// The present end of a CUDA stream. There is none if the host has waited for all of gridfuse's work there, or while it
/// is being captured. A `spare` one is used again.
pub fn fence(device: &Device, spare: &mut Option<Fence>) -> Result<Option<Fence>> {
    device.require_cuda("run")?.fence(spare)
}
