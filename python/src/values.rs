//! Python's objects as values.

use gridfuse::dynamic::{self, Value};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};

use crate::errors::Outcome;
use crate::handle::Handle;
use crate::import::import;

/// A list may hold itself.
const MAX_DEPTH: usize = 32;

pub fn from_python(object: &Bound<'_, PyAny>) -> Outcome<Value> {
    nested(object, 0)
}

pub fn all_from_python(objects: &Bound<'_, PyTuple>) -> Outcome<Vec<Value>> {
    all_nested(objects.iter(), 0)
}

/// `collect` would not know the length, and moves each value several times.
fn all_nested<'py>(objects: impl ExactSizeIterator<Item = Bound<'py, PyAny>>, depth: usize) -> Outcome<Vec<Value>> {
    let mut values = Vec::with_capacity(objects.len());
    for object in objects {
        values.push(nested(&object, depth)?);
    }
    Ok(values)
}

fn nested(object: &Bound<'_, PyAny>, depth: usize) -> Outcome<Value> {
    static NUMPY_SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static SCALAR_PARTS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = object.py();
    if depth > MAX_DEPTH {
        return Err(PyValueError::new_err(format!("sequences may be nested {MAX_DEPTH} deep")).into());
    }
    Ok(if let Ok(handle) = object.cast::<Handle>() {
        handle.get().0.clone()
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Value::Bool(flag.is_true())
    } else if object.is_instance_of::<PyInt>() {
        // The stable ABI reads 128 bits in several steps.
        Value::Int(object.extract::<i64>().map(i128::from).or_else(|_| object.extract())?)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        Value::Tuple(all_nested(tuple.iter(), depth + 1)?)
    } else if let Ok(list) = object.cast::<PyList>() {
        Value::Vec(all_nested(list.iter(), depth + 1)?)
    } else if object.is_instance_of::<PyString>() {
        Value::Text(object.extract()?)
    } else if object.is_none() {
        Value::None
    } else if !object.is_exact_instance_of::<PyFloat>()
        && object.get_type().is_subclass(NUMPY_SCALAR.import(py, "numpy", "generic")?)?
    {
        let parts = SCALAR_PARTS.import(py, "gridfuse._types", "scalar_parts")?.call1((object,))?;
        let (ty, number): (String, Bound<'_, PyAny>) = parts.extract()?;
        dynamic::call("scalar", &[Value::Text(ty), nested(&number, depth + 1)?])?
    } else if object.is_instance_of::<PyFloat>() {
        Value::Float(object.extract()?)
    } else if object.hasattr(intern!(py, "__dlpack__"))? {
        import(object)?.into()
    } else {
        let name = object.get_type().name()?;
        return Err(
            PyTypeError::new_err(format!("a {name} is no array, expression, sink or parameter of gridfuse")).into()
        );
    })
}
