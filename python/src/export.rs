//! Images as DLPack capsules, with no copy.

use std::ffi::c_void;

use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::python::{CudaStreamRequest, ExportRequest};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use gridfuse::dynamic::Image;
use pyo3::exceptions::PyBufferError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::devices::{Place, device_at};
use crate::errors::guarded;
use crate::handle::Handle;
use crate::import::to_dlpack_type;
use crate::streams::{helpers, on_stream};

/// `__dlpack__`. The consumer's stream is put after the work on the image, and the image's memory is not used again
/// before that stream's work has run.
#[pyfunction]
pub fn export(
    py: Python<'_>,
    image: &Handle,
    stream: Option<&Bound<'_, PyAny>>,
    max_version: Option<(u32, u32)>,
) -> PyResult<Py<PyAny>> {
    guarded(|| {
        let (image, request) = (image.image()?, ExportRequest::parse(stream, max_version, None, None)?);
        let (device_type, ordinal, consumer) = match Place::of(image.device()) {
            Place::Cpu => (DLDeviceType::CPU, 0, image.device().clone()),
            place @ Place::Cuda(ordinal) => {
                device_at(py, place)?;
                let handle = match request.cuda_stream()? {
                    CudaStreamRequest::NoSync => None,
                    CudaStreamRequest::Pointer(handle) => Some(handle),
                    _ => Some(0),
                };
                let lent = handle.map(|handle| {
                    let keeper = helpers(py)?.call_method1(intern!(py, "keeper_of"), (handle, ordinal))?;
                    on_stream(py, ordinal, handle, keeper.unbind())
                });
                (DLDeviceType::CUDA, ordinal, lent.unwrap_or_else(|| Ok(image.device().clone()))?)
            }
            Place::OpenCl(_) => {
                return Err(PyBufferError::new_err("an image on OpenCL has no address; use `numpy()`").into());
            }
        };
        let (data, device) = (image.as_raw(&consumer)?, DLDevice { device_type, device_id: ordinal as i32 });
        Ok(request.export_zero_copy(
            py,
            device,
            DlpackFlags::empty(),
            || managed(image, data, device),
            || managed(image, data, device),
        )?)
    })
}

fn managed<M: ManagedTensorBase>(image: &Image, data: *mut c_void, device: DLDevice) -> PyResult<Managed<M>> {
    let (shape, strides): (Vec<_>, Vec<_>) = image.axes().into_iter().unzip();
    let tensor = Dynamic::new(shape, strides).initialize_as::<M>(Box::new(image.clone()));
    let mut tensor = tensor.map_err(|error| PyBufferError::new_err(error.to_string()))?;
    tensor.set_data(data).set_device(device).set_dtype(to_dlpack_type(image.ty()));
    // SAFETY: the tensor owns a clone of the image, whose memory and layout it describes.
    Ok(unsafe { tensor.finish() })
}
