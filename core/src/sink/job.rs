//! The sinks that are not reductions.

use super::mask::Masked;
use super::{Results, Sealed, Sink};
use crate::pointer::Tape;
use crate::pointer::tape::Item;
use crate::{MaskValue, PtrTraits, Result};

/// A sink that writes an image or searches one. It keeps its borrows until it is run.
#[must_use = "a sink does nothing until a device runs it"]
pub struct Job<T>(pub(crate) T);

/// What a [`Job`] does.
pub trait Task {
    /// What running it gives.
    type Output;
    /// Puts it on the tape.
    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()>;
    /// Takes its notes and outputs.
    fn read(results: &mut Results<'_>) -> Result<Self::Output>;
}

impl<T: Task> Job<T> {
    /// Acts only where the mask, `bool` or a one-channel integer, is non-zero. A store leaves the other pixels as
    /// they were. Each sink has its own mask, and two masks on one sink must both hold.
    pub fn mask<M: PtrTraits<Value: MaskValue>>(self, mask: M) -> Job<Masked<T, M>> {
        Job(Masked { inner: self.0, mask })
    }
}

impl<T: Task, M: PtrTraits> Task for Masked<T, M> {
    type Output = T::Output;

    fn record(&self, tape: &mut Tape, outer: Option<Item>) -> Result<()> {
        let mask = self.combined(tape, outer);
        self.inner.record(tape, mask)
    }

    fn read(results: &mut Results<'_>) -> Result<T::Output> {
        T::read(results)
    }
}

impl<T: Task> Sealed for Job<T> {}

impl<T: Task> Sink for Job<T> {
    type Output = T::Output;

    fn record(&self, tape: &mut Tape) {
        let recorded = self.0.record(tape, None);
        tape.or_fail(recorded);
    }

    fn read(results: &mut Results<'_>) -> Result<T::Output> {
        T::read(results)
    }
}

/// The [`Task::Output`] and [`Task::read`] of a task that gives nothing back.
macro_rules! no_output {
    () => {
        type Output = ();

        fn read(_: &mut $crate::sink::Results<'_>) -> $crate::Result<()> {
            Ok(())
        }
    };
}
pub(crate) use no_output;
