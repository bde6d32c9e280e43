//! Sinks: the protocol, and those that write images or list pixels.

mod collections;
mod find;
mod integral;
pub(crate) mod job;
pub(crate) mod mask;
mod results;
pub(crate) mod store;
mod update;

pub use find::{Found, find_non_zero};
pub use integral::integral;
pub use job::Job;
pub use results::Results;
pub(crate) use results::{try_collect, try_copy};
pub use store::{split, store, store_planar};
pub use update::{update, update_with};

use crate::Result;
use crate::pointer::Tape;

/// Something to do with an expression: a store, a reduction, a search.
///
/// Tuples (up to 12), arrays, `Vec`s and `Option`s of sinks are sinks. Those over one size share one launch, which
/// reads each input once and computes shared work once.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sink",
    note = "hand an expression to a sink such as `store(expr, &mut dst)` or `sum(expr)`, or use `Device::eval`"
)]
pub trait Sink: Sealed {
    /// What running it gives.
    type Output;

    /// Puts it on the tape, with a note of whatever `read` must know.
    #[doc(hidden)]
    fn record(&self, tape: &mut Tape);

    /// Takes its notes and outputs, in the order in which `record` made them.
    #[doc(hidden)]
    fn read(results: &mut Results<'_>) -> Result<Self::Output>;
}

pub(crate) use sealed::Sealed;
mod sealed {
    pub trait Sealed {}
}
