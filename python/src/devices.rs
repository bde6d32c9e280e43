//! The devices that this process has opened, and the threads that it works on.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gridfuse::Device;
use parking_lot::Mutex;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::errors::{Outcome, guarded};

const AFTER_FORK: &str = "a GPU cannot be used after a fork from a process that had opened one; start the workers with \
    `multiprocessing_context=\"spawn\"`, or give them arrays on the CPU";

/// A memory space. Python has it as the name of a back end and a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Cpu,
    Cuda(usize),
    OpenCl(usize),
}

impl Place {
    fn named(kind: &str, ordinal: usize) -> Option<Place> {
        [Place::Cpu, Place::Cuda(ordinal), Place::OpenCl(ordinal)].into_iter().find(|place| place.parts().0 == kind)
    }

    pub fn of(device: &Device) -> Place {
        let (kind, ordinal) = gridfuse::__private::place_of(device);
        Place::named(kind, ordinal).expect("every back end is listed")
    }

    pub fn parts(self) -> (&'static str, usize) {
        match self {
            Place::Cpu => ("cpu", 0),
            Place::Cuda(ordinal) => ("cuda", ordinal),
            Place::OpenCl(ordinal) => ("opencl", ordinal),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (kind, _) if *self == Place::Cpu => f.write_str(kind),
            (kind, ordinal) => write!(f, "{kind}:{ordinal}"),
        }
    }
}

impl FromPyObject<'_, '_> for Place {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Place> {
        let (kind, ordinal): (String, usize) = object.extract()?;
        Place::named(&kind, ordinal).ok_or_else(|| PyValueError::new_err(format!("`{kind}` is no kind of device")))
    }
}

/// It is locked only by a thread that has the GIL, and never across a call of Python, so a fork finds it unlocked.
static PROCESS: Mutex<Process> = Mutex::new(Process::NEW);
static IS_FORKED: AtomicBool = AtomicBool::new(false);
static PARENT_HAD_GPU: AtomicBool = AtomicBool::new(false);

struct Process {
    opened: Vec<(Place, Device)>,
    best: Option<(Place, Option<String>)>,
    /// A child of a fork has none of the threads of rayon's own pool.
    pool: Option<Arc<ThreadPool>>,
}

impl Process {
    const NEW: Process = Process { opened: Vec::new(), best: None, pool: None };
}

/// Called in the child of a fork. What the parent opened is left alone, since its locks and threads are gone.
#[pyfunction]
pub fn forget_parent() {
    let parents = std::mem::replace(&mut *PROCESS.lock(), Process::NEW);
    PARENT_HAD_GPU.fetch_or(parents.opened.iter().any(|&(place, _)| place != Place::Cpu), Relaxed);
    IS_FORKED.store(true, Relaxed);
    std::mem::forget(parents);
}

/// Runs `body` without the GIL.
pub fn work<T: Send>(py: Python<'_>, body: impl FnOnce() -> gridfuse::Result<T> + Send) -> Outcome<T> {
    if !IS_FORKED.load(Relaxed) {
        return Ok(py.detach(body)?);
    }
    let known = PROCESS.lock().pool.clone();
    let new = || {
        rayon::ThreadPoolBuilder::new()
            .build()
            .map(Arc::new)
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))
    };
    let pool = known.map_or_else(new, Ok)?;
    PROCESS.lock().pool = Some(Arc::clone(&pool));
    Ok(py.detach(|| pool.install(body))?)
}

fn open(py: Python<'_>, how: impl FnOnce() -> gridfuse::Result<Device> + Send) -> Outcome<Device> {
    let device = py.detach(how).map_err(|error| match IS_FORKED.load(Relaxed) {
        true => PyRuntimeError::new_err(format!("{error}\nNote that {AFTER_FORK}.")).into(),
        false => crate::errors::Failure::from(error),
    })?;
    let (place, opened) = (Place::of(&device), &mut PROCESS.lock().opened);
    if let Some((_, known)) = opened.iter().find(|(own, _)| *own == place) {
        return Ok(known.clone());
    }
    opened.push((place, device.clone()));
    Ok(device)
}

fn check_can_use_gpus() -> PyResult<()> {
    if PARENT_HAD_GPU.load(Relaxed) { Err(PyRuntimeError::new_err(AFTER_FORK)) } else { Ok(()) }
}

/// The one device of a place, with its own stream and its cache of kernels.
pub fn device_at(py: Python<'_>, place: Place) -> Outcome<Device> {
    if let Some((_, known)) = PROCESS.lock().opened.iter().find(|(own, _)| *own == place) {
        return Ok(known.clone());
    }
    if place != Place::Cpu {
        check_can_use_gpus()?;
    }
    open(py, || match place {
        Place::Cpu => Ok(Device::cpu()),
        Place::Cuda(ordinal) => Device::cuda(ordinal),
        Place::OpenCl(ordinal) => Device::opencl(ordinal),
    })
}

/// The place of `Device::best`, and why that is the CPU.
#[pyfunction]
pub fn best(py: Python<'_>) -> PyResult<((&'static str, usize), Option<String>)> {
    guarded(|| {
        if let Some((place, reason)) = &PROCESS.lock().best {
            return Ok((place.parts(), reason.clone()));
        }
        check_can_use_gpus()?;
        let mut reason = None;
        let device =
            open(py, || Device::best().inspect(|own| reason = own.fallback_reason().map(ToString::to_string)))?;
        PROCESS.lock().best = Some((Place::of(&device), reason.clone()));
        Ok((Place::of(&device).parts(), reason))
    })
}

#[pyfunction]
pub fn describe_device(py: Python<'_>, place: Place) -> PyResult<String> {
    guarded(|| Ok(device_at(py, place)?.to_string()))
}

/// The launches, the compiles, and the hits in memory and on disk.
#[pyfunction]
pub fn counters(py: Python<'_>, place: Place) -> PyResult<[u64; 4]> {
    let stats = guarded(|| Ok(device_at(py, place)?.stats()))?;
    Ok([stats.launches, stats.compiles, stats.memory_hits, stats.disk_hits])
}

/// The report on OpenCL, or else that on CUDA.
#[pyfunction]
pub fn reports(py: Python<'_>, opencl: bool) -> PyResult<String> {
    guarded(|| Ok(py.detach(if opencl { gridfuse::opencl_report } else { gridfuse::cuda_report })))
}
