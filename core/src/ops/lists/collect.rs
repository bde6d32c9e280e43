//! The first pixels of a mask.

use super::{Choice, Lister, Listing, Request};
use crate::expr::Tape;
use crate::{PtrTraits, Result};

/// The values at the first `limit` pixels of the [mask](Listing::mask), in row-major order. `total` counts them all.
///
/// `value` is any pointer, to a struct too. It is computed only at the pixels that are listed, unless it has a stencil.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 2), &[0u8, 7, 9, 8])?;
/// let found = dev.run(collect(merge((row_index(), src.cast::<u32>())), 2).mask(&src))?;
/// assert_eq!((found.items, found.total), (vec![[0, 7], [1, 9]], 3));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn collect<P: PtrTraits>(value: P, limit: usize) -> Listing<Collect<P>> {
    Listing(Collect { value, limit })
}

/// The lister of [`collect`].
pub struct Collect<P> {
    value: P,
    limit: usize,
}

impl<P: PtrTraits> Lister for Collect<P> {
    type Item = P::Value;

    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()> {
        Choice::first("collect", self.value.shrink(tape).item, self.limit).record(tape, request)
    }
}
