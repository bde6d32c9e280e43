//! Python's objects as values, and back.

use gridfuse::dynamic::{self, Array, Type, Value};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyByteArray, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};

use crate::errors::Outcome;
use crate::handle::Handle;
use crate::import::import;

/// A list may hold itself.
const MAX_DEPTH: usize = 32;

/// The module that has a class for each kind of value that goes back.
fn classes(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    MODULE.get_or_try_init(py, || py.import("gridfuse._classes").map(Bound::unbind)).map(|module| module.bind(py))
}

pub fn from_python(object: &Bound<'_, PyAny>) -> Outcome<Value> {
    nested(object, 0)
}

pub fn all_from_python(objects: &Bound<'_, PyTuple>) -> Outcome<Vec<Value>> {
    objects.iter().map(|object| from_python(&object)).collect()
}

fn nested(object: &Bound<'_, PyAny>, depth: usize) -> Outcome<Value> {
    static NUMPY_SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    if depth > MAX_DEPTH {
        return Err(PyValueError::new_err(format!("sequences may be nested {MAX_DEPTH} deep")).into());
    }
    Ok(if let Ok(handle) = object.cast::<Handle>() {
        handle.get().0.clone()
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Value::Bool(flag.is_true())
    } else if object.is_instance_of::<PyInt>() {
        Value::Int(object.extract()?)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        Value::Tuple(tuple.iter().map(|item| nested(&item, depth + 1)).collect::<Outcome<_>>()?)
    } else if let Ok(list) = object.cast::<PyList>() {
        Value::Vec(list.iter().map(|item| nested(&item, depth + 1)).collect::<Outcome<_>>()?)
    } else if object.is_instance_of::<PyString>() {
        Value::Text(object.extract()?)
    } else if object.is_none() {
        Value::None
    } else if !object.is_exact_instance_of::<PyFloat>()
        && object.is_instance(NUMPY_SCALAR.import(py, "numpy", "generic")?)?
    {
        let parts = classes(py)?.call_method1(intern!(py, "scalar_parts"), (object,))?;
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

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let all = |values: Vec<Value>| values.into_iter().map(|value| to_python(py, value)).collect::<PyResult<Vec<_>>>();
    let class = match value {
        Value::None => return Ok(py.None().into_bound(py)),
        Value::Bool(flag) => return flag.into_bound_py_any(py),
        Value::Int(number) => return number.into_bound_py_any(py),
        Value::Float(number) => return number.into_bound_py_any(py),
        Value::Text(text) => return text.into_bound_py_any(py),
        Value::Tuple(items) => return PyTuple::new(py, all(items)?).map(Bound::into_any),
        Value::Vec(items) => return all(items)?.into_bound_py_any(py),
        Value::Array(array) => return to_numpy(py, &array),
        Value::Record(name, fields) => {
            let fields = PyTuple::new(py, all(fields.into_iter().map(|(_, field)| field).collect())?)?;
            return match classes(py)?.getattr(name)? {
                // A named tuple's own `__new__` is written in Python, and is slower.
                class if class.is_instance_of::<PyType>() => {
                    py.get_type::<PyTuple>().call_method1(intern!(py, "__new__"), (class, fields))
                }
                function => function.call1(fields),
            };
        }
        Value::Matches(_) => "Matches",
        Value::Image(_) => "Image",
        Value::List(_) => "List",
        Value::Expr(_) => "Expr",
        _ => "Sink",
    };
    classes(py)?.getattr(class)?.call1((Handle(value),))
}

/// NumPy has no `bfloat16`, so that becomes `float32`, of which it is the top half.
fn to_numpy<'py>(py: Python<'py>, array: &Array) -> PyResult<Bound<'py, PyAny>> {
    match array.ty() == Type::of::<gridfuse::bf16>() {
        true => new_array(py, Type::of::<f32>(), array.shape(), array.words().iter().map(|word| word << 16)),
        false => new_array(py, array.ty(), array.shape(), array.words().iter().copied()),
    }
}

/// `words` has the bits of each number.
pub fn new_array<'py>(
    py: Python<'py>,
    ty: Type,
    shape: &[usize],
    words: impl Iterator<Item = u64>,
) -> PyResult<Bound<'py, PyAny>> {
    static NDARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let bytes = PyByteArray::new_with(py, shape.iter().product::<usize>() * ty.bytes(), |bytes| {
        let numbers = bytes.chunks_exact_mut(ty.bytes()).zip(words);
        numbers.for_each(|(number, word)| number.copy_from_slice(&word.to_le_bytes()[..ty.bytes()]));
        Ok(())
    })?;
    NDARRAY.import(py, "numpy", "ndarray")?.call1((PyTuple::new(py, shape)?, ty.name(), bytes))
}
