//! An opened device: its context, which lasts as long as the process and which all its streams share.

use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use parking_lot::Mutex;

use super::buffer::Numbers;
use super::platform::{Offer, survey, unavailable};
use crate::backend::Place;
use crate::backend::disk_cache::DiskCache;
use crate::{Error, Result};

pub(super) struct Gpu {
    pub place: Place,
    pub offer: &'static Offer,
    pub context: Context,
    /// For work that waits for nothing: reading finished results, and mapping host memory.
    pub idle_queue: CommandQueue,
    pub numbers: Mutex<Numbers>,
    pub disk_cache: Option<DiskCache>,
}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<Arc<Gpu>> {
        static OPENED: Mutex<Vec<Arc<Gpu>>> = Mutex::new(Vec::new());
        let (offers, place) = (&survey()?.offers, Place { kind: "opencl", ordinal: Some(ordinal) });
        let offer = offers.get(ordinal).ok_or_else(|| {
            unavailable(format!("there is no {place} among {} device(s); see `opencl_report`", offers.len()))
        })?;
        let mut opened = OPENED.lock();
        if let Some(gpu) = opened.iter().find(|gpu| gpu.place == place) {
            return Ok(Arc::clone(gpu));
        }
        let context = Context::from_device(&offer.device).map_err(failure(place, "clCreateContext"))?;
        let (idle_queue, disk_cache) = (new_queue(&context, place)?, DiskCache::from_environment());
        let gpu = Arc::new(Gpu { place, offer, context, idle_queue, numbers: Mutex::default(), disk_cache });
        opened.push(Arc::clone(&gpu));
        Ok(gpu)
    }

    /// One that runs its commands in order.
    pub fn new_queue(&self) -> Result<CommandQueue> {
        new_queue(&self.context, self.place)
    }

    /// What becomes of a failure of `call`.
    pub fn failure<E: Into<ClError>>(&self, call: &'static str) -> impl FnOnce(E) -> Error + use<E> {
        failure(self.place, call)
    }
}

fn new_queue(context: &Context, place: Place) -> Result<CommandQueue> {
    CommandQueue::create_default(context, 0).map_err(failure(place, "clCreateCommandQueue"))
}

fn failure<E: Into<ClError>>(place: Place, call: &'static str) -> impl FnOnce(E) -> Error {
    move |error| {
        let error = error.into();
        Error::Driver { call, device: place.to_string(), name: error.to_string(), code: error.0.unsigned_abs() }
    }
}
