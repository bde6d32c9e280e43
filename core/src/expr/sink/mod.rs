//! The protocol of sinks, and what they all have: masks, and collections of them.

mod batch;
mod collections;
pub(crate) mod job;
pub(crate) mod mask;
mod results;

use gridfuse_codegen::tape::Action;

pub use batch::{Batch, batch};
pub use job::Job;
pub use results::Results;

use crate::Result;
use crate::expr::Region;
use crate::expr::Tape;
use crate::expr::tape::Item;

/// Something to do with an expression: a store, a reduction, a search.
///
/// Tuples (up to 12), arrays, `Vec`s and `Option`s of sinks are sinks. Those over one size share one launch, which
/// reads each input once and computes shared work once. Sinks that each have images of their own go in a [`batch`].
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

/// Puts a store of `src` on the tape.
pub(crate) fn record_store(
    tape: &mut Tape,
    operation: &'static str,
    src: Item,
    dst: &Region<'_>,
    mask: Option<Item>,
) -> Result<()> {
    let (view, pixels) = tape.view(dst, true);
    let size = tape.domain(operation, &[src, pixels], mask)?;
    tape.sink(size, mask, Action::Store { value: src.expression, view, row: None });
    Ok(())
}
