//! Values as Python's objects.

use gridfuse::dynamic::{Array, Type, Value};
use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyList, PyTuple, PyType};

use crate::handle::Handle;

/// Python's objects by their names. Finding one anew takes longer than making a small result with it.
struct Remembered(Mutex<Vec<(&'static str, Py<PyAny>)>>);

impl Remembered {
    const fn new() -> Remembered {
        Remembered(Mutex::new(Vec::new()))
    }

    fn get<'py>(
        &self,
        py: Python<'py>,
        name: &'static str,
        find: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let known = self.0.lock().iter().find(|(own, _)| *own == name).map(|(_, object)| object.bind(py).clone());
        known.map_or_else(|| find().inspect(|object| self.0.lock().push((name, object.clone().unbind()))), Ok)
    }
}

fn class<'py>(py: Python<'py>, name: &'static str) -> PyResult<Bound<'py, PyAny>> {
    static CLASSES: Remembered = Remembered::new();
    CLASSES.get(py, name, || py.import("gridfuse._classes")?.getattr(name))
}

/// A value that becomes an object only when its place in a tuple or a list is there.
struct Converted(Value);

impl<'py> IntoPyObject<'py> for Converted {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0)
    }
}

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let name = match value {
        Value::None => return Ok(py.None().into_bound(py)),
        Value::Bool(flag) => return flag.into_bound_py_any(py),
        // The stable ABI makes an integer of 128 bits in several steps.
        Value::Int(number) => {
            return i64::try_from(number).map_or_else(|_| number.into_bound_py_any(py), |it| it.into_bound_py_any(py));
        }
        Value::Float(number) => return number.into_bound_py_any(py),
        Value::Text(text) => return text.into_bound_py_any(py),
        Value::Tuple(items) => return PyTuple::new(py, items.into_iter().map(Converted)).map(Bound::into_any),
        Value::Vec(items) => return PyList::new(py, items.into_iter().map(Converted)).map(Bound::into_any),
        Value::Array(array) => return to_numpy(py, &array),
        Value::Record(name, fields) => {
            return record(name, PyTuple::new(py, fields.into_iter().map(|(_, field)| Converted(field)))?);
        }
        Value::Matches(_) => "Matches",
        Value::Image(_) => "Image",
        Value::List(_) => "List",
        Value::Expr(_) => "Expr",
        _ => "Sink",
    };
    class(py, name)?.call1((Handle(value),))
}

fn record<'py>(name: &'static str, fields: Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
    static NEW_TUPLE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = fields.py();
    let new_tuple = || py.get_type::<PyTuple>().getattr("__new__").map(Bound::unbind);
    match class(py, name)? {
        // A named tuple's own `__new__` is written in Python, and is slower.
        class if class.is_instance_of::<PyType>() => {
            NEW_TUPLE.get_or_try_init(py, new_tuple)?.bind(py).call1((class, fields))
        }
        function => function.call1(fields),
    }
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
    static DTYPES: Remembered = Remembered::new();
    let bytes = PyByteArray::new_with(py, shape.iter().product::<usize>() * ty.bytes(), |bytes| {
        match ty.bytes() {
            1 => fill::<1>(bytes, words),
            2 => fill::<2>(bytes, words),
            4 => fill::<4>(bytes, words),
            _ => fill::<8>(bytes, words),
        }
        Ok(())
    })?;
    let dtype = DTYPES.get(py, ty.name(), || py.import("numpy")?.call_method1("dtype", (ty.name(),)))?;
    NDARRAY.import(py, "numpy", "ndarray")?.call1((PyTuple::new(py, shape)?, dtype, bytes))
}

fn fill<const BYTES: usize>(bytes: &mut [u8], words: impl Iterator<Item = u64>) {
    let numbers = bytes.as_chunks_mut::<BYTES>().0.iter_mut().zip(words);
    numbers.for_each(|(number, word)| number.copy_from_slice(&word.to_le_bytes()[..BYTES]));
}
