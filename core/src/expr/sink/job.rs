//! The sinks that are not reductions.

use super::mask::Masked;
use super::{Results, Sealed, Sink};
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::{MaskValue, PtrTraits, Result, Size};

/// A sink that writes an image or searches one. It keeps its borrows until it is run.
///
/// `T` cannot be named. A function that returns a job says `impl Sink<Output = ..>`.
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

/// Nothing implements it. It turns "no method named `per_row`" into a message that says why.
#[diagnostic::on_unimplemented(
    message = "only a reduction has a result for each row, column or tile",
    label = "this sink writes an image or searches one",
    note = "reduce first, as in `sum(src).per_row()`; to keep the results in an image, add `.write_to(&mut dst)` last"
)]
pub trait Groupable {}

#[doc(hidden)]
impl<T> Job<T> {
    pub fn per_row(self) -> Self
    where
        T: Groupable,
    {
        self
    }

    pub fn per_col(self) -> Self
    where
        T: Groupable,
    {
        self
    }

    pub fn per_key<K>(self, _keys: K, _count: usize) -> Self
    where
        T: Groupable,
    {
        self
    }

    pub fn per_tile(self, _tile: impl Into<Size>) -> Self
    where
        T: Groupable,
    {
        self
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

        fn read(_: &mut $crate::expr::sink::Results<'_>) -> $crate::Result<()> {
            Ok(())
        }
    };
}
pub(crate) use no_output;
