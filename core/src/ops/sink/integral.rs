//! Summed-area tables.

use gridfuse_codegen::ir::Type;
use gridfuse_codegen::tape::Action;

use crate::expr::Region;
use crate::expr::Tape;
use crate::expr::sink::job::{Job, Task, no_output};
use crate::expr::tape::Item;
use crate::{Error, Pixel, PtrTraits, Result, ViewMut};

/// Writes to each pixel of `dst` the sum of `src` over every row and column up to and including that pixel's.
///
/// `dst` has the size and the channels of `src`. Each value is `cast` to its type and summed in that type, so integers
/// wrap; `bool` and the 16-bit floats are refused. A pixel that a mask leaves out counts as 0.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 2), &[100u8, 200, 3, 4])?;
/// let mut sums = dev.zeros::<u32>(src.size())?;
/// dev.run(integral(&src, &mut sums))?;
/// assert_eq!(sums.to_vec()?, [100, 300, 103, 307]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn integral<'d, T: Pixel, P: PtrTraits<Value: Pixel>>(
    src: P,
    dst: impl Into<ViewMut<'d, T>>,
) -> Job<Integral<'d, P>> {
    Job(Integral { src, dst: dst.into().region })
}

/// The task of [`integral`].
pub struct Integral<'d, P> {
    src: P,
    dst: Region<'d>,
}

impl<P: PtrTraits<Value: Pixel>> Task for Integral<'_, P> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let src = self.src.shrink(tape).item;
        record(tape, src, P::Value::CHANNELS, &self.dst, mask)
    }
}

pub(crate) fn record(tape: &mut Tape, src: Item, channels: usize, dst: &Region<'_>, mask: Option<Item>) -> Result<()> {
    const OPERATION: &str = "integral";
    if dst.ty == Type::Bool || dst.ty.is_half() {
        return Err(Error::invalid(OPERATION, "destination", format!("{} cannot hold a sum", dst.ty)));
    }
    if dst.channels as usize != channels {
        let reason = format!("it has {} channels, and the source has {channels}", dst.channels);
        return Err(Error::invalid(OPERATION, "destination", reason));
    }
    let (view, pixels) = tape.view(dst, true);
    let size = tape.domain(OPERATION, &[src, pixels], mask)?;
    tape.sink(size, mask, Action::Integral { value: src.expression, view });
    Ok(())
}
