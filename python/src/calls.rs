//! The calls that a device works on.

use gridfuse::dynamic::{Image, List, Sink, Value};
use parking_lot::Mutex;
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;

use crate::devices::{Place, device_at, work};
use crate::errors::{Outcome, guarded};
use crate::handle::Handle;
use crate::holding::release_finished;
use crate::objects::to_python;
use crate::streams::issue;
use crate::values::from_python;

fn sink_and_images(sinks: &Bound<'_, PyAny>) -> Outcome<(Sink, Vec<Image>)> {
    let sink = from_python(sinks)?.to_sink()?;
    let images = sink.images()?.cloned().collect();
    Ok((sink, images))
}

#[pyfunction]
pub fn run<'py>(sinks: &Bound<'py, PyAny>, place: Option<Place>) -> PyResult<Bound<'py, PyAny>> {
    guarded(|| {
        let (py, (sink, images)) = (sinks.py(), sink_and_images(sinks)?);
        Ok(to_python(py, issue(py, images, place, |device| sink.run(device))?)?)
    })
}

/// Results that are on their way.
#[pyclass(frozen, module = "gridfuse._native")]
pub struct Pending(Mutex<Option<gridfuse::Pending<Value>>>);

#[pymethods]
impl Pending {
    /// Waits for the work, and gives its result. It may be called once.
    fn wait<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let pending = self.0.lock().take().ok_or_else(|| PyRuntimeError::new_err("the result has been taken"))?;
        guarded(|| Ok(to_python(py, work(py, || pending.wait())?)?))
    }
}

#[pyfunction]
pub fn submit(sinks: &Bound<'_, PyAny>, place: Option<Place>) -> PyResult<Pending> {
    guarded(|| {
        let (sink, images) = sink_and_images(sinks)?;
        Ok(Pending(Mutex::new(Some(issue(sinks.py(), images, place, |device| sink.submit(device))?))))
    })
}

#[pyfunction]
pub fn eval(src: &Bound<'_, PyAny>, place: Option<Place>) -> PyResult<Handle> {
    guarded(|| {
        let expr = from_python(src)?.to_expr()?;
        Ok(Handle(issue(src.py(), expr.images(), place, |device| expr.eval(device))?.into()))
    })
}

/// The launches, the bytes read and written, the text and the CUDA source.
#[pyfunction]
pub fn explain(sinks: &Bound<'_, PyAny>, place: Option<Place>) -> PyResult<(usize, u64, u64, String, String)> {
    guarded(|| {
        let (py, sink) = (sinks.py(), from_python(sinks)?.to_sink()?);
        let device = place.map(|place| device_at(py, place)).transpose()?;
        let plan = work(py, || sink.explain(device.as_ref()))?;
        Ok((plan.launches(), plan.bytes_read(), plan.bytes_written(), plan.to_string(), plan.cuda_source().into()))
    })
}

#[pyfunction]
pub fn copy_to(array: &Bound<'_, PyAny>, place: Place) -> PyResult<Handle> {
    guarded(|| {
        let (py, Value::Image(mut image)) = (array.py(), from_python(array)?) else {
            return Err(
                PyTypeError::new_err("only an array or an image can be copied; `eval` computes an expression").into()
            );
        };
        // Only a copy on its own GPU is in order with the stream of another library's array.
        let home = Place::of(image.device());
        if home == place || home != Place::Cpu && image.owner().is_some() {
            image = issue(py, vec![image.clone()], None, |device| image.copy_to(device))?;
        }
        if home != place {
            device_at(py, home)?;
            image = issue(py, Vec::new(), Some(place), |device| image.copy_to(device))?;
        }
        Ok(Handle(image.into()))
    })
}

#[pyfunction]
pub fn zeros(py: Python<'_>, shape: Vec<usize>, ty: &str, place: Place) -> PyResult<Handle> {
    guarded(|| {
        Ok(Handle(issue(py, Vec::new(), Some(place), |device| Image::zeros(device, ty.parse()?, &shape))?.into()))
    })
}

#[pyfunction]
pub fn new_list(capacity: usize, like: &Bound<'_, PyAny>, place: Place) -> PyResult<Handle> {
    guarded(|| {
        let sink = from_python(like)?.to_sink()?;
        Ok(Handle(issue(like.py(), Vec::new(), Some(place), |device| List::new(device, capacity, &sink))?.into()))
    })
}

#[pyfunction]
pub fn read_list<'py>(py: Python<'py>, list: &Handle) -> PyResult<Bound<'py, PyAny>> {
    let Value::List(list) = &list.0 else { return Err(PyTypeError::new_err("expected a list")) };
    guarded(|| Ok(to_python(py, work(py, || list.read())?)?))
}

#[pyfunction]
pub fn synchronize(py: Python<'_>, place: Place) -> PyResult<()> {
    guarded(|| {
        let own = device_at(py, place)?;
        issue(py, Vec::new(), Some(place), |device| device.synchronize().and_then(|()| own.synchronize()))?;
        release_finished();
        Ok(())
    })
}
