//! Where a workload sends its sinks: to a device, without waiting, or to `explain`.

use std::any::{Any, type_name};

use anyhow::{Context, Result};
use gridfuse::{Device, Plan, Sink, explain};

use crate::timing::is_cuda;

/// With no graph, later results are dropped. Their memory is then used again, as it is in a program that reads them.
const KEPT_RESULTS: usize = 16;

type Wait = Box<dyn FnOnce() -> gridfuse::Result<Box<dyn Any>>>;

/// Takes the calls of a workload. Nothing here waits, so a CUDA graph can capture them.
pub struct Queue {
    /// `None` explains the sinks instead of running them.
    device: Option<Device>,
    /// A graph writes to the result slots of these at each replay, so they live as long as the queue.
    pending: Vec<Wait>,
    is_captured: bool,
    plans: Vec<Plan>,
}

impl Queue {
    pub fn on(device: &Device) -> Queue {
        Queue { device: Some(device.clone()), pending: Vec::new(), is_captured: is_cuda(device), plans: Vec::new() }
    }

    pub fn explaining() -> Queue {
        Queue { device: None, pending: Vec::new(), is_captured: false, plans: Vec::new() }
    }

    /// Enqueues sinks that leave all their results on the device.
    pub fn submit<S: Sink<Output: 'static>>(&mut self, sinks: S) -> Result<()> {
        self.fetch(sinks, |_| ())
    }

    /// Enqueues sinks with a result for the host, the part that `pick` takes. [`Queue::result`] has it.
    pub fn fetch<S: Sink<Output: 'static>, T: Any>(&mut self, sinks: S, pick: fn(S::Output) -> T) -> Result<()> {
        match &self.device {
            Some(device) => {
                let pending = device.submit(sinks)?;
                if self.is_captured || self.pending.len() < KEPT_RESULTS {
                    self.pending.push(Box::new(move || Ok(Box::new(pick(pending.wait()?)))));
                }
            }
            None => self.plans.push(explain(&sinks)?),
        }
        Ok(())
    }

    /// Waits for the first fetched result of type `T`.
    pub fn result<T: Any>(self) -> Result<T> {
        let results = self.pending.into_iter().map(|wait| wait()).collect::<Result<Vec<_>, _>>()?;
        let found = results.into_iter().find_map(|result| result.downcast().ok());
        Ok(*found.with_context(|| format!("the workload fetched no {}", type_name::<T>()))?)
    }

    pub fn into_plans(self) -> Vec<Plan> {
        self.plans
    }
}
