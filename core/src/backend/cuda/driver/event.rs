//! Events.

use std::{ptr, sync::Arc};

use cudarc::driver::sys::{self, CUevent_flags};

use super::{Context, RawStream};
use crate::Result;

/// An event without timing.
pub(in crate::backend::cuda) struct Event {
    context: Arc<Context>,
    pub(super) raw: sys::CUevent,
}

// SAFETY: the driver lets any thread use an event, and several at once.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    pub(in crate::backend::cuda) fn new(context: &Arc<Context>) -> Result<Event> {
        let mut raw = ptr::null_mut();
        // SAFETY: the result goes to a local.
        unsafe { call!(context, cuEventCreate(&mut raw, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)) }?;
        Ok(Event { context: context.clone(), raw })
    }

    pub(in crate::backend::cuda) fn record(&self, stream: &RawStream) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(self.context, cuEventRecord(self.raw, stream.raw)) }
    }

    /// Makes later work on `stream` wait for the work before the latest `record`, if there was one.
    pub(in crate::backend::cuda) fn precede(&self, stream: &RawStream) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(self.context, cuStreamWaitEvent(stream.raw, self.raw, 0)) }
    }

    #[cfg(feature = "dynamic")]
    pub(in crate::backend::cuda) fn belongs_to(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(&self.context, context)
    }

    /// Whether the work before the latest `record` is known to have finished.
    pub(in crate::backend::cuda) fn is_reached(&self) -> bool {
        // SAFETY: the handle is live.
        unsafe { call!(self.context, cuEventQuery(self.raw)) }.is_ok()
    }

    /// Waits for the work before the latest `record`, if there was one.
    pub(in crate::backend::cuda) fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(self.context, cuEventSynchronize(self.raw)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again, and the driver keeps an event that is still pending.
        let _ = unsafe { call!(self.context, cuEventDestroy_v2(self.raw)) };
    }
}
