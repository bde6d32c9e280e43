//! Compiling ahead of the first call.

use rayon::prelude::*;

use super::Device;
use crate::expr::Tape;
use crate::expr::groups::Group;
use crate::{Result, Sink};

/// Calls whose kernels are to be compiled together, so that their first runs are as quick as later ones.
///
/// A kernel depends on the types and on how the images lie in memory, so add each call with images of the sizes and
/// offsets that it will meet. Their pixels do not matter, and neither do scalars.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mut frame = dev.zeros::<u8>((480, 640))?;
/// dev.warm_up().add(&sum(&frame))?.add(&update(&mut frame, |old| old + 1))?.compile()?;
///
/// let before = dev.stats();
/// dev.run(update(&mut frame, |old| old + 7))?;
/// assert_eq!(dev.stats().memory_hits, before.memory_hits + 1);
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[must_use = "nothing is compiled before `compile`"]
pub struct WarmUp {
    device: Device,
    calls: Vec<Vec<Group>>,
}

impl Device {
    /// An empty list of calls to compile ahead.
    pub fn warm_up(&self) -> WarmUp {
        WarmUp { device: self.clone(), calls: Vec::new() }
    }
}

impl WarmUp {
    /// Notes a call as [`Device::run`] would take it. Nothing is run, and nothing stays borrowed.
    pub fn add<S: Sink>(&mut self, sinks: &S) -> Result<&mut Self> {
        Tape::with(|tape| {
            tape.place = Some(self.device.place());
            sinks.record(tape);
            tape.close().map(|()| self.calls.push(tape.groups.to_vec()))
        })?;
        Ok(self)
    }

    /// Compiles the calls side by side on rayon's current thread pool, or loads them from the disk cache, and waits.
    /// Every stream of the device then has them. The error is that of the first call that failed.
    pub fn compile(&mut self) -> Result<()> {
        let (device, span) = (&self.device, tracing::Span::current());
        let calls = self.calls.par_drain(..).with_max_len(1);
        let outcomes: Vec<_> = calls
            .map(|mut groups| {
                span.in_scope(|| {
                    let compiled = device.compiled(&mut groups)?;
                    device.backend().prepare(device.dispatch(&compiled, &mut groups)?)
                })
            })
            .collect();
        outcomes.into_iter().collect()
    }
}

impl std::fmt::Debug for WarmUp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "WarmUp({} calls on {})", self.calls.len(), self.device)
    }
}
