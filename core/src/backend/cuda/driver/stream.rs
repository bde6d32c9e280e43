//! Streams, and the order between them.

use std::{
    any::Any,
    ffi::c_void,
    ptr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use cudarc::driver::sys::{self, CUstream_flags};
use parking_lot::Mutex;

use super::{
    Context, Event, Graph, Registry,
    graph::{Capture, refused_in_capture},
};
use crate::{Error, Result};

/// How many of a stream's latest checkpoints are exact. A later one stands in for those before them.
const CHECKPOINTS: usize = 16;

/// A point in a stream that another can wait for, numbered from 0.
#[derive(Clone, Copy)]
pub(in crate::backend::cuda) struct Checkpoint(usize);

/// A ring of events, so that a checkpoint owns nothing.
#[derive(Default)]
struct Checkpoints {
    events: [Option<Event>; CHECKPOINTS],
    recorded: usize,
}

/// A `CUstream`: ours, or borrowed from the user.
pub(in crate::backend::cuda) struct RawStream {
    pub(super) context: Arc<Context>,
    pub(super) raw: sys::CUstream,
    /// What keeps a borrowed stream alive.
    lender: Option<Box<dyn Any + Send + Sync>>,
    /// Recorded whenever another stream has to wait for this one. A wait binds to the latest record, and a later
    /// record covers an earlier one, so one event serves every thread.
    handoff: Event,
    checkpoints: Mutex<Checkpoints>,
    exposed: AtomicBool,
    /// It has been seen outside a capture, so it may hold work of ours.
    may_have_work: AtomicBool,
    /// How often work has been added, and how much of that a wait for the whole stream has covered.
    additions: AtomicU64,
    awaited: AtomicU64,
    /// The latest capture that had to keep something alive, by its number.
    graph: Mutex<Option<(u64, Graph)>>,
    side: OnceLock<Arc<RawStream>>,
    registry: Arc<Registry>,
}

// SAFETY: the driver lets any thread use a stream, and several at once.
unsafe impl Send for RawStream {}
// SAFETY: as above.
unsafe impl Sync for RawStream {}

impl RawStream {
    /// A stream that does not wait for the default one.
    pub(in crate::backend::cuda) fn new(registry: &Arc<Registry>) -> Result<Arc<RawStream>> {
        let context = &registry.context;
        let handoff = Event::new(context)?;
        let mut raw = ptr::null_mut();
        // SAFETY: the result goes to a local.
        unsafe { call!(context, cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(RawStream::wrap(registry, raw, None, handoff))
    }

    /// A stream of the user's. A handle that is known already gives the same stream again.
    ///
    /// # Safety
    ///
    /// `raw` is a stream, and stays one until `lender` is dropped.
    pub(in crate::backend::cuda) unsafe fn borrowed(
        registry: &Arc<Registry>,
        raw: *mut c_void,
        lender: Box<dyn Any + Send + Sync>,
        operation: &'static str,
    ) -> Result<Arc<RawStream>> {
        // Ordering needs a handle that means the same stream on every thread.
        const PER_THREAD: usize = 2;
        if raw.addr() == PER_THREAD {
            return Err(Error::invalid(operation, "stream", "the per-thread default stream cannot be shared"));
        }
        if let Some(known) = registry.find(raw.cast()) {
            return Ok(known);
        }
        let (context, mut owner) = (&registry.context, ptr::null_mut());
        // SAFETY: the caller vouches for the handle, and the result goes to a local.
        unsafe { call!(context, cuStreamGetCtx(raw.cast(), &mut owner)) }?;
        if owner != context.raw {
            let reason = format!("{raw:p} is not of the primary context of {}", context.label());
            return Err(Error::invalid(operation, "stream", reason));
        }
        let stream = RawStream::wrap(registry, raw.cast(), Some(lender), Event::new(context)?);
        stream.expose();
        Ok(stream)
    }

    fn wrap(
        registry: &Arc<Registry>,
        raw: sys::CUstream,
        lender: Option<Box<dyn Any + Send + Sync>>,
        handoff: Event,
    ) -> Arc<RawStream> {
        let (context, registry) = (registry.context.clone(), registry.clone());
        let (checkpoints, exposed, may_have_work, additions, awaited, graph, side) = Default::default();
        let stream = Arc::new(RawStream {
            context,
            raw,
            lender,
            handoff,
            checkpoints,
            exposed,
            may_have_work,
            additions,
            awaited,
            graph,
            side,
            registry,
        });
        stream.registry.add(&stream);
        stream
    }

    pub(in crate::backend::cuda) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The handle, for the user. From now on the stream may be captured into a graph.
    pub(in crate::backend::cuda) fn expose(&self) -> *mut c_void {
        self.exposed.store(true, Ordering::Release);
        self.raw.cast()
    }

    /// A second stream, for what must not wait behind this one or be captured with it.
    pub(in crate::backend::cuda) fn side(&self) -> Result<&Arc<RawStream>> {
        if let Some(side) = self.side.get() {
            return Ok(side);
        }
        let side = RawStream::new(&self.registry)?;
        Ok(self.side.get_or_init(|| side))
    }

    /// Whether the user has the handle.
    pub(in crate::backend::cuda) fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Acquire)
    }

    /// Asks the driver only if the user has the handle.
    #[inline]
    pub(in crate::backend::cuda) fn is_capturing(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        let is_capturing = self.is_exposed() && unsafe { self.context.is_capturing(self.raw) }?;
        if !is_capturing {
            self.may_have_work.store(true, Ordering::Relaxed);
        }
        Ok(is_capturing)
    }

    /// Refuses `operation` during a capture, which the driver would abandon.
    pub(in crate::backend::cuda) fn check_not_capturing(&self, operation: &'static str) -> Result<()> {
        if self.is_capturing()? { Err(refused_in_capture(operation)) } else { Ok(()) }
    }

    /// The number of the capture in progress, unless that has been abandoned.
    pub(super) fn capture_id(&self) -> Result<Option<u64>> {
        Ok(Capture::of(self)?.map(|capture| capture.id))
    }

    /// The graph that is being captured. That of an abandoned capture is gone already.
    pub(in crate::backend::cuda) fn graph(&self) -> Result<Graph> {
        let Some(capture) = Capture::of(self)? else { return Ok(Graph::default()) };
        match &mut *self.graph.lock() {
            Some((id, graph)) if *id == capture.id => Ok(graph.clone()),
            latest => Ok(latest.insert((capture.id, capture.follow(&self.context)?)).1.clone()),
        }
    }

    pub(in crate::backend::cuda) fn synchronize(&self) -> Result<()> {
        self.check_not_capturing("synchronize")?;
        let covered = self.additions.load(Ordering::Acquire);
        // SAFETY: the handle is live.
        unsafe { call!(self.context, cuStreamSynchronize(self.raw)) }?;
        self.awaited.fetch_max(covered, Ordering::Release);
        Ok(())
    }

    /// Notes work that has just been enqueued.
    pub(in crate::backend::cuda) fn note_addition(&self) {
        self.additions.fetch_add(1, Ordering::Release);
    }

    /// Whether all the work that was noted has been waited for. It does not ask the driver.
    #[cfg(feature = "dynamic")]
    pub(in crate::backend::cuda) fn is_awaited(&self) -> bool {
        self.awaited.load(Ordering::Acquire) >= self.additions.load(Ordering::Acquire)
    }

    /// What the next [`checkpoint`](Self::checkpoint) will be.
    pub(in crate::backend::cuda) fn next_checkpoint(&self) -> Checkpoint {
        Checkpoint(self.checkpoints.lock().recorded)
    }

    /// Notes the present end of the stream, which is not being captured.
    pub(in crate::backend::cuda) fn checkpoint(&self) -> Result<()> {
        let Checkpoints { events, recorded } = &mut *self.checkpoints.lock();
        match &mut events[*recorded % CHECKPOINTS] {
            Some(event) => event.record(self)?,
            unused => unused.insert(Event::new(&self.context)?).record(self)?,
        }
        *recorded += 1;
        Ok(())
    }

    /// Makes later work on this stream wait for `other`: up to a checkpoint that it has recorded, or else for all
    /// that it holds now.
    pub(in crate::backend::cuda) fn wait_for(&self, other: &RawStream, until: Option<Checkpoint>) -> Result<()> {
        if ptr::eq(self, other) {
            return Ok(());
        }
        if !self.is_capturing()? {
            other.check_not_capturing("use an image from another stream")?;
            let Checkpoints { events, recorded } = &*other.checkpoints.lock();
            if let Some(Checkpoint(number)) = until.filter(|until| until.0 < *recorded)
                && let Some(event) = &events[number % CHECKPOINTS]
            {
                return event.precede(self);
            }
        } else if !other.is_capturing()? {
            // A graph cannot depend on work outside it, so that work has to finish now.
            return other.synchronize();
        } else if self.capture_id()? != other.capture_id()? {
            // The driver would abandon both captures.
            let reason = "it is being captured into another graph";
            return Err(Error::invalid("use an image from another stream", "stream", reason));
        }
        other.handoff.record(other)?;
        other.handoff.precede(self)
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        // The context may be released next, and must be idle by then. The owner of a borrowed stream keeps it open.
        let is_idle = self.lender.is_none() && self.synchronize().is_ok();
        self.registry.remove(self, !is_idle && self.may_have_work.load(Ordering::Relaxed));
        if let Some(lender) = self.lender.take() {
            // cudarc makes its context current when it destroys a stream.
            let _saved = self.context.save_current();
            drop(lender);
        } else {
            // SAFETY: the stream is ours, and is not used again.
            let _ = unsafe { call!(self.context, cuStreamDestroy_v2(self.raw)) };
        }
    }
}
