//! Where a block keeps the rows of a feeder.

use super::tuning::{FED_BYTES, STACKED_ROWS};
use crate::ir::Pass;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holding {
    /// In shared memory, and so many that a thread takes a pixel of several rows at once.
    Stacks,
    /// In shared memory.
    Rows,
    /// In scratch of its own, one at a time.
    Scratch,
}

impl Holding {
    pub fn of(pass: &Pass, arguments: &[u64]) -> Holding {
        match u64::from(FED_BYTES) / Holding::row_bytes(pass, arguments) {
            0 => Holding::Scratch,
            rows if rows < STACKED_ROWS.into() => Holding::Rows,
            _ => Holding::Stacks,
        }
    }

    /// From one held row to the next.
    pub fn row_bytes(pass: &Pass, arguments: &[u64]) -> u64 {
        let feeder = pass.feeder.as_ref().expect("only a fed pass holds rows");
        (feeder.pass.shape.get(arguments).1 * feeder.store().view.pixel_bytes() as u64).max(1).next_multiple_of(16)
    }
}
