//! Lists the non-zero pixels.

use gridfuse_codegen::ir::{BinaryOp, Type};

use super::{Choice, Request, read_items};
use crate::expr::sink::Results;
use crate::expr::sink::job::{Job, Task};
use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation};
use crate::{Point, PtrTraits, Result, Scalar};

/// What [`find_non_zero`] gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The first positions, in row-major order, up to the limit.
    pub points: Vec<Point>,
    /// How many there are in all.
    pub total: u64,
}

/// The positions of the first `limit` non-zero pixels, and how many there are in all.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let found = dev.run(find_non_zero(&dev.upload((2, 2), &[0u8, 7, 9, 1])?, 2))?;
/// assert_eq!(found.points, [Point { row: 0, col: 1 }, Point { row: 1, col: 0 }]);
/// assert_eq!(found.total, 3);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn find_non_zero<P: PtrTraits<Value: Scalar>>(src: P, limit: usize) -> Job<Find<P>> {
    Job(Find { src, limit })
}

/// The task of [`find_non_zero`].
pub struct Find<P> {
    src: P,
    limit: usize,
}

impl<P: PtrTraits> Task for Find<P> {
    type Output = Found;

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let src = self.src.shrink(tape).item;
        record(tape, src, self.limit, mask)
    }

    fn read(results: &mut Results<'_>) -> Result<Found> {
        let listed =
            read_items(results, 1, |words| Point { row: (words[0] >> 32) as usize, col: words[0] as u32 as usize })?;
        Ok(Found { points: listed.items, total: listed.total })
    }
}

fn record(tape: &mut Tape, src: Item, limit: usize, mask: Option<Item>) -> Result<()> {
    const NAME: &str = "find_non_zero";
    static IS_FOUND: Operation = operation!(NAME, |graph, call| {
        let flags = Vec::from_iter(call.operands.iter().map(|operand| graph.cast(operand[0], Type::Bool)));
        vec![graph.all(flags)]
    });
    /// The row and the column in one word, which halves what crosses the bus.
    static PLACE: Operation = operation!(NAME, |graph, _| {
        let [row, col] = graph.here().map(|at| graph.recast_bits(at, Type::U64));
        let row = graph.binary_int(BinaryOp::Shl, row, 32);
        vec![graph.binary(BinaryOp::Or, row, col)]
    });
    let mask = Some(tape.apply(&IS_FOUND, &[src, mask.unwrap_or(src)], &[]));
    Choice::first(NAME, tape.apply(&PLACE, &[], &[]), limit).record(tape, Request { mask, ..Request::default() })
}
