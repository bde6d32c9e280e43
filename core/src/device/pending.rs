//! Results that are on their way.

use std::cell::Cell;

use crate::Result;
use crate::backend::Outputs;
use crate::expr::sink::Results;

/// The result of [`Device::submit`](crate::Device::submit). It borrows nothing, and dropping it cancels nothing.
#[must_use = "the work runs anyway, but its result and its errors come from `wait`"]
pub struct Pending<T> {
    pub(super) readback: Box<Readback>,
    pub(super) read: fn(&mut Results<'_>) -> Result<T>,
}

impl<T> Pending<T> {
    /// Waits for the work, and gives its result.
    pub fn wait(mut self) -> Result<T> {
        let Readback { notes, first_output, outputs } = &mut *self.readback;
        outputs.fetch()?;
        let result = (self.read)(&mut Results::new(notes, &outputs.offsets, *first_output, &outputs.words));
        self.readback.recycle();
        result
    }
}

impl<T> std::fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

/// All that the sinks of one call need in order to read their results.
#[derive(Default)]
pub(super) struct Readback {
    pub notes: Vec<u64>,
    /// Where the outputs start of the sinks that are in no batch.
    pub first_output: usize,
    pub outputs: Outputs,
}

thread_local! {
    /// Kept between calls, so that a warm one does not touch the heap.
    static SPARE: Cell<Option<Box<Readback>>> = const { Cell::new(None) };
}

impl Readback {
    /// Its outputs have yet to be laid out.
    pub fn new(notes: &[u64]) -> Box<Readback> {
        let mut readback = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        readback.notes.extend(notes);
        readback
    }

    fn recycle(mut self: Box<Self>) {
        self.notes.clear();
        self.outputs.clear();
        // While the thread exits there is nowhere to keep it.
        SPARE.try_with(|spare| spare.set(Some(self))).ok();
    }
}
