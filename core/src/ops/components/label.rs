//! Numbering the connected components of a mask.

use gridfuse_codegen::tape::Producer;

use crate::expr::Tape;
use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::{Error, Expr, MaskValue, PtrTraits, Result, expr};

/// The most runs that an image may have room for: half of each row's pixels, rounded up. Each has a 32-bit number.
const MAX_RUNS: usize = u32::MAX as usize - 1024;

/// Which pixels are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Connect {
    /// Those that share an edge.
    Four,
    /// Those that share an edge or a corner.
    Eight,
}

/// The number of each pixel's connected component, and 0 where the mask is zero.
///
/// Components are 1, 2, 3 and so on in the row-major order of their first pixels, as in `scipy.ndimage.label`. It is
/// one launch, whatever their shapes.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mask = dev.upload((2, 3), &[9u8, 0, 9, 0, 9, 0])?;
/// assert_eq!(dev.eval(label(&mask, Connect::Four))?.to_vec()?, [1, 0, 2, 0, 3, 0]);
/// assert_eq!(dev.eval(label(&mask, Connect::Eight))?.to_vec()?, [1, 0, 1, 0, 1, 0]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn label(mask: impl PtrTraits<Value: MaskValue>, connect: Connect) -> Expr<impl PtrTraits<Value = u32>> {
    node(own(expr(mask).cast::<bool>()), move |tape, operands| record(tape, "label", operands[0], None, connect))
}

/// The components of a `bool` expression: their numbers, or with a `seed` whether it holds anywhere in each.
pub(super) fn record(
    tape: &mut Tape,
    operation: &'static str,
    flag: Item,
    seed: Option<Item>,
    connect: Connect,
) -> Result<Item> {
    let size = tape.domain(operation, &[flag], seed)?;
    Error::check_limit(operation, "pairs of pixels", size.rows.saturating_mul(size.cols.div_ceil(2)), MAX_RUNS)?;
    let (flag, seed) = (flag.expression, seed.map(|seed| seed.expression));
    Ok(tape.produce(size, size, Producer::Components { flag, seed, has_diagonals: connect == Connect::Eight }))
}
