//! Errors and panics as Python's usual exceptions.

use std::panic::{self, AssertUnwindSafe};

use gridfuse::Error;
use parking_lot::Mutex;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

/// What the latest panic said, on whichever thread it was.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// Either kind of error, so that `?` takes both.
pub enum Failure {
    Library(Error),
    Python(PyErr),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Failure {
        Failure::Python(error)
    }
}

fn class_of(error: &Error) -> fn(String) -> PyErr {
    match error {
        Error::BadItem { error, .. } => class_of(error),
        Error::WrongType { .. } => PyTypeError::new_err,
        Error::OutOfMemory { .. } => PyMemoryError::new_err,
        Error::SizeMismatch { .. }
        | Error::NoSize { .. }
        | Error::OutOfBounds { .. }
        | Error::BufferLength { .. }
        | Error::InvalidParameter { .. }
        | Error::LimitExceeded { .. }
        | Error::DeviceMismatch { .. }
        | Error::OldValueEscaped { .. }
        | Error::CannotChunk { .. } => PyValueError::new_err,
        _ => PyRuntimeError::new_err,
    }
}

/// The hook is that of this library alone.
pub fn silence_panics() {
    panic::set_hook(Box::new(|info| *PANIC.lock() = info.to_string()));
}

/// Runs the body of a function that Python calls.
pub fn guarded<T>(body: impl FnOnce() -> Outcome<T>) -> PyResult<T> {
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(Failure::Python(error))) => Err(error),
        Ok(Err(Failure::Library(error))) => Err(class_of(&error)(error.to_string())),
        Err(_) => Err(PyRuntimeError::new_err(format!("an internal error of gridfuse: {}", PANIC.lock()))),
    }
}
