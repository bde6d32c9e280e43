//! The native part of the Python package. It carries values between Python and [`gridfuse::dynamic`], and puts each call
//! on the right stream. It knows no operation.

mod calls;
mod chunks;
mod devices;
mod errors;
mod export;
mod handle;
mod holding;
mod import;
mod objects;
mod streams;
mod values;

#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::calls::{Pending, copy_to, eval, explain, new_list, read_list, run, submit, synchronize, zeros};
    #[pymodule_export]
    use crate::chunks::Chunked;
    #[pymodule_export]
    use crate::devices::{best, counters, describe_device, forget_parent, reports};
    #[pymodule_export]
    use crate::export::export;
    #[pymodule_export]
    use crate::handle::{
        Handle, call, capacity_of, columns_of, extent_of, operations, pixel_of, place_of, reach_of, shape_of,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::errors::silence_panics();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
