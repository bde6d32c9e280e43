//! Other libraries' arrays as images, by DLPack, with no copy.

use std::ffi::c_void;
use std::sync::LazyLock;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::python::consumer::stream::{cuda, no_sync, none};
use dlpark::python::{DlpackStream, ImportRequest, StreamArg};
use dlpark::{AllocationDeleter, DlpackFlags};
use gridfuse::dynamic::{Image, Type};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::devices::{Place, device_at};
use crate::errors::Outcome;

/// The bits of `_streams.py` for PyTorch, and for a library whose current stream cannot be asked for.
const TORCH: u8 = 1;
const UNKNOWN_LIBRARY: u8 = 4;

/// DLPack's code for each family of types, by the start of their names.
const CODES: [(&str, DLDataTypeCode); 5] = [
    ("bool", DLDataTypeCode::BOOL),
    ("uint", DLDataTypeCode::UINT),
    ("int", DLDataTypeCode::INT),
    ("bfloat", DLDataTypeCode::BFLOAT),
    ("float", DLDataTypeCode::FLOAT),
];

/// The owner of such an image.
pub struct Lent {
    /// Its bit in `_streams.py`.
    pub library: u8,
    _deleter: AllocationDeleter,
}

pub fn to_dlpack_type(ty: Type) -> DLDataType {
    let (_, code) = CODES.into_iter().find(|(family, _)| ty.name().starts_with(family)).expect("every type has one");
    DLDataType { code, bits: 8 * ty.bytes() as u8, lanes: 1 }
}

fn from_dlpack_type(DLDataType { code, bits, lanes }: DLDataType) -> Option<Type> {
    static TYPES: LazyLock<Vec<(DLDataType, Type)>> = LazyLock::new(|| {
        let names = CODES.into_iter().flat_map(|(family, _)| ["", "8", "16", "32", "64"].map(|bits| [family, bits]));
        names.filter_map(|name| name.concat().parse().ok()).map(|ty| (to_dlpack_type(ty), ty)).collect()
    });
    TYPES.iter().find(|(own, _)| (own.code, own.bits, own.lanes) == (code, bits, lanes)).map(|&(_, ty)| ty)
}

/// Where the work on an array will run. The current stream of a known library is asked for at each call, so there is
/// nothing to wait for now. Any other array is made ready on the default stream.
struct Consumer {
    place: Place,
    library: u8,
}

// SAFETY: the only stream that it names is the legacy default one, which is always live.
unsafe impl DlpackStream for Consumer {
    fn as_python_arg(&self, _: Python<'_>, _: DLDevice) -> PyResult<StreamArg> {
        Ok(match (self.place, self.library) {
            (Place::Cpu, _) => none(),
            (_, UNKNOWN_LIBRARY) => cuda(std::ptr::null_mut()),
            _ => no_sync(),
        })
    }

    unsafe fn wait_for_producer(&self, _: DLDevice, producer: *mut c_void) -> PyResult<bool> {
        Ok(self.place == Place::Cpu || self.library != UNKNOWN_LIBRARY || producer.is_null())
    }
}

pub fn import(array: &Bound<'_, PyAny>) -> Outcome<Image> {
    static LIBRARY_OF: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (py, request) = (array.py(), ImportRequest::new(array.as_borrowed())?);
    let DLDevice { device_type, device_id } = request.device()?;
    let library = LIBRARY_OF.import(py, "gridfuse._streams", "library_of")?.call1((array.get_type(),))?.extract()?;
    let place = match device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Place::Cpu,
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Place::Cuda(device_id as usize),
        other => {
            return Err(
                PyValueError::new_err(format!("an array must be on the CPU or on CUDA, not on {other:?}")).into()
            );
        }
    };
    let (device, imported) = (device_at(py, place)?, request.import(Some(&Consumer { place, library }), None)?);
    let malformed = |error: dlpark::tensor::Error| PyBufferError::new_err(error.to_string());
    let tensor = imported.validate().map_err(malformed)?;
    let Some(ty) = from_dlpack_type(tensor.dtype()) else {
        return Err(PyTypeError::new_err(format!("no pixel has the type {}", array.getattr("dtype")?)).into());
    };
    let strides = tensor.strides_or_compact().map_err(malformed)?;
    let axes =
        Vec::from_iter(tensor.shape().iter().zip(&*strides).map(|(&len, &stride)| (len as usize, stride as isize)));
    let pointer = tensor.data_ptr().cast_mut().wrapping_byte_add(tensor.byte_offset() as usize);
    // A write would go unseen by PyTorch's autograd.
    let has_gradient = library == TORCH && array.getattr(intern!(py, "requires_grad"))?.is_truthy()?;
    let is_writable = !has_gradient && !imported.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED);
    let owner = Box::new(Lent { library, _deleter: imported.into_deleter() });
    // SAFETY: DLPack's producer vouches for the memory until the deleter runs, which `holding` puts after the work.
    // As with any array library, the user keeps other threads from writing it meanwhile.
    Ok(unsafe { Image::from_raw(&device, pointer, ty, &axes, is_writable, owner) }?)
}
