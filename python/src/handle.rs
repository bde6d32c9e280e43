//! A value as a Python object, and what can be asked of one.

use gridfuse::dynamic::{self, Image, Type, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::errors::guarded;
use crate::objects::{new_array, to_python};
use crate::streams::common_place;
use crate::values::all_from_python;

/// The base of the package's expressions, images, lists, sinks and matches.
#[pyclass(frozen, subclass, module = "gridfuse._native")]
pub struct Handle(pub Value);

#[pymethods]
impl Handle {
    /// The result of the operation with a name, or the value of another handle.
    #[new]
    #[pyo3(signature = (source, /, *arguments))]
    fn new(source: &Bound<'_, PyAny>, arguments: &Bound<'_, PyTuple>) -> PyResult<Handle> {
        match source.cast::<PyString>() {
            Ok(name) => guarded(|| Ok(Handle(dynamic::call(name.to_str()?, &all_from_python(arguments)?)?))),
            Err(_) => Ok(Handle(source.cast::<Handle>()?.get().0.clone())),
        }
    }

    fn __repr__(&self) -> PyResult<String> {
        guarded(|| {
            Ok(match &self.0 {
                Value::Image(image) => format!("{image:?}"),
                Value::List(list) => format!("{list:?}"),
                Value::Expr(expr) => format!("{expr:?}"),
                Value::Sink(sink) => format!("<sink {sink:?}>"),
                Value::Matches(matches) => format!("<{} matches>", matches.len()),
                other => format!("{other:?}"),
            })
        })
    }
}

impl Handle {
    pub fn image(&self) -> PyResult<&Image> {
        if let Value::Image(image) = &self.0 { Ok(image) } else { Err(PyTypeError::new_err("expected an image")) }
    }
}

/// An operation whose result is of no one class.
#[pyfunction]
#[pyo3(signature = (name, /, *arguments))]
pub fn call<'py>(name: &str, arguments: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    guarded(|| Ok(to_python(arguments.py(), dynamic::call(name, &all_from_python(arguments)?)?)?))
}

#[pyfunction]
pub fn operations() -> Vec<(&'static str, &'static [&'static str])> {
    dynamic::operations().collect()
}

/// The name of a channel's type, and the count of channels.
#[pyfunction]
pub fn pixel_of(handle: &Handle) -> PyResult<(&'static str, usize)> {
    guarded(|| Ok(handle.0.to_expr().map(|expr| (expr.ty().name(), expr.channels()))?))
}

#[pyfunction]
pub fn extent_of(handle: &Handle) -> PyResult<(Option<usize>, Option<usize>)> {
    guarded(|| Ok(handle.0.to_expr()?.extent().map(|extent| (extent.rows, extent.cols))?))
}

#[pyfunction]
pub fn reach_of(handle: &Handle) -> PyResult<(usize, usize, bool)> {
    guarded(|| Ok(handle.0.to_expr()?.reach().map(|reach| (reach.rows, reach.cols, reach.wraps))?))
}

/// The name of an image's type, and the length of each axis.
#[pyfunction]
pub fn shape_of(handle: &Handle) -> PyResult<(&'static str, Vec<usize>)> {
    handle.image().map(|image| (image.ty().name(), image.axes().into_iter().map(|(len, _)| len).collect()))
}

#[pyfunction]
pub fn place_of(handle: &Handle) -> PyResult<(&'static str, usize)> {
    guarded(|| {
        let images =
            if let Value::Image(image) = &handle.0 { vec![image.clone()] } else { handle.0.to_expr()?.images() };
        Ok(common_place(&images, None)?.parts())
    })
}

#[pyfunction]
pub fn capacity_of(handle: &Handle) -> PyResult<usize> {
    if let Value::List(list) = &handle.0 { Ok(list.capacity()) } else { Err(PyTypeError::new_err("expected a list")) }
}

/// The queries, the train rows and the distances of some matches.
#[pyfunction]
pub fn columns_of<'py>(py: Python<'py>, handle: &Handle) -> PyResult<[Bound<'py, PyAny>; 3]> {
    let Value::Matches(matches) = &handle.0 else { return Err(PyTypeError::new_err("expected matches")) };
    let column = |ty, word: fn(&gridfuse::Match) -> u64| new_array(py, ty, &[matches.len()], matches.iter().map(word));
    let (index, distance) = (Type::of::<i64>(), column(Type::of::<f64>(), |own| own.distance.to_bits())?);
    Ok([column(index, |own| own.query as u64)?, column(index, |own| own.train as u64)?, distance])
}
