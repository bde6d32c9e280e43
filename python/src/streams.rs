//! Puts a call on the caller's current stream, where it is in order with the work before it and after it.

use std::ptr;

use gridfuse::__private::{on_lent_stream, order_streams};
use gridfuse::Device;
use gridfuse::dynamic::Image;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::devices::{Place, device_at, work};
use crate::errors::Outcome;
use crate::holding::hold;
use crate::import::Lent;

/// The bits of `_streams.py` for an image of gridfuse's own, which any library may have been given.
const ANY_LOADED: u8 = 8;
/// Each stream has scratch memory of its own, so only so many are remembered.
const MAX_STREAMS: usize = 64;

pub fn helpers(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE.get_or_try_init(py, || py.import("gridfuse._streams").map(Bound::unbind)).map(|module| module.bind(py))
}

/// A GPU on a stream of another library. `keeper` is what keeps that alive.
pub fn on_stream(py: Python<'_>, ordinal: usize, handle: usize, keeper: Py<PyAny>) -> Outcome<Device> {
    /// The latest is last.
    static KNOWN: Mutex<Vec<((usize, usize), Device)>> = Mutex::new(Vec::new());
    let own = device_at(py, Place::Cuda(ordinal))?;
    // 1 is the legacy default stream too. 2 is the per-thread one, which is always in order with the legacy one.
    let handle = if handle <= 2 { 0 } else { handle };
    let mut known = KNOWN.lock();
    let found = known.iter().rposition(|(key, _)| *key == (ordinal, handle)).map(|place| known.remove(place).1);
    // SAFETY: it is a current stream of this GPU. PyTorch's live as long as the process, and CuPy's as long as `keeper`.
    let new = || unsafe { on_lent_stream(&own, ptr::with_exposed_provenance_mut(handle), Box::new(keeper)) };
    let device = found.map_or_else(new, Ok)?;
    known.push(((ordinal, handle), device.clone()));
    let _oldest = (known.len() > MAX_STREAMS).then(|| known.remove(0));
    drop(known);
    Ok(device)
}

/// Where some images live, which is `wanted` if that is given. With no image it is the CPU.
pub fn common_place(images: &[Image], wanted: Option<Place>) -> PyResult<Place> {
    let mut places = wanted.into_iter().chain(images.iter().map(|image| Place::of(image.device())));
    let first = places.next().unwrap_or(Place::Cpu);
    match places.find(|&other| other != first) {
        Some(other) => Err(PyValueError::new_err(format!(
            "a call runs on one device, but this one names {first} and {other}; `Device.upload` copies an array"
        ))),
        None => Ok(first),
    }
}

/// Runs `body` without the GIL, on the device that has these images, in order with the current stream of each
/// library that they belong to. Those of other libraries are kept until the work has run.
pub fn issue<T: Send>(
    py: Python<'_>,
    mut images: Vec<Image>,
    wanted: Option<Place>,
    body: impl FnOnce(&Device) -> gridfuse::Result<T> + Send,
) -> Outcome<T> {
    let place = common_place(&images, wanted)?;
    let own = device_at(py, place)?;
    let Place::Cuda(ordinal) = place else { return work(py, || body(&own)) };
    let library =
        |image: &Image| image.owner().and_then(|it| it.downcast_ref()).map_or(ANY_LOADED, |lent: &Lent| lent.library);
    let libraries = images.iter().map(library).reduce(|all, own| all | own).unwrap_or(ANY_LOADED);
    let current: Vec<(usize, Py<PyAny>)> =
        helpers(py)?.call_method1(intern!(py, "current"), (libraries, ordinal))?.extract()?;
    let streams = current
        .into_iter()
        .map(|(handle, keeper)| on_stream(py, ordinal, handle, keeper))
        .collect::<Outcome<Vec<_>>>()?;
    let (device, others) = streams.split_first().unwrap_or((&own, &[]));

    let result = work(py, || {
        others.iter().try_for_each(|other| order_streams(other, device))?;
        let result = body(device);
        others.iter().try_for_each(|other| order_streams(device, other)).and(result)
    });
    // A call that failed may have started some work too.
    images.retain(|image| image.owner().is_some());
    let held = hold(device, images);
    result.and_then(|result| Ok(held.map(|()| result)?))
}
