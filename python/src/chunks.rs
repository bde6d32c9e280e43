//! A pipeline that runs a chunk at a time.

use gridfuse::Rect;
use gridfuse::dynamic::{self, Image};
use pyo3::prelude::*;

use crate::devices::work;
use crate::errors::guarded;
use crate::handle::Handle;
use crate::objects::to_python;
use crate::streams::issue;
use crate::values::from_python;

/// A part of the image: its first row and column, and its rows and columns.
type Part = [usize; 4];

#[pyclass(frozen, module = "gridfuse._native")]
pub struct Chunked(dynamic::Chunked);

fn rect([row, col, rows, cols]: Part) -> Rect {
    Rect { row, col, rows, cols }
}

fn images(inputs: &[Bound<'_, Handle>]) -> PyResult<Vec<Image>> {
    inputs.iter().map(|input| input.get().image().cloned()).collect()
}

#[pymethods]
impl Chunked {
    #[new]
    fn new(pipeline: &Bound<'_, PyAny>, size: (usize, usize)) -> PyResult<Chunked> {
        guarded(|| Ok(Chunked(dynamic::Chunked::new(&from_python(pipeline)?, size)?)))
    }

    /// The ranges of rows, and of columns, that a part needs.
    fn window(&self, part: Part) -> PyResult<[Vec<(usize, usize)>; 2]> {
        guarded(|| {
            Ok(self.0.window(rect(part))?.map(|axis| axis.into_iter().map(|own| (own.start, own.end)).collect()))
        })
    }

    fn eval<'py>(&self, py: Python<'py>, part: Part, inputs: Vec<Bound<'py, Handle>>) -> PyResult<Bound<'py, PyAny>> {
        let inputs = images(&inputs)?;
        guarded(|| {
            Ok(to_python(py, issue(py, inputs.clone(), None, |device| self.0.eval(device, rect(part), &inputs))?)?)
        })
    }

    fn reduce(&self, py: Python<'_>, part: Part, inputs: Vec<Bound<'_, Handle>>) -> PyResult<Vec<u8>> {
        let inputs = images(&inputs)?;
        guarded(|| Ok(to_bytes(&issue(py, inputs.clone(), None, |device| self.0.reduce(device, rect(part), &inputs))?)))
    }

    fn merge(&self, py: Python<'_>, states: Vec<Vec<u8>>) -> PyResult<Vec<u8>> {
        let states = Vec::from_iter(states.iter().map(|state| bytemuck::pod_collect_to_vec(state)));
        guarded(|| Ok(to_bytes(&work(py, || self.0.merge(&states))?)))
    }

    fn finish<'py>(&self, py: Python<'py>, state: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        guarded(|| Ok(to_python(py, work(py, || self.0.finish(&bytemuck::pod_collect_to_vec(state)))?)?))
    }
}

fn to_bytes(state: &[u64]) -> Vec<u8> {
    bytemuck::cast_slice(state).to_vec()
}
