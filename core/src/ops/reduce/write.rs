//! Results that stay on the device.

use crate::expr::Tape;
use crate::expr::reduce::record::{Delivery, Request};
use crate::expr::reduce::{Additive, Grouped, Reduce, Reducer, Writable};
use crate::expr::sink::job::{Job, Task, no_output};
use crate::expr::tape::Item;
use crate::{Pixel, Result, ViewMut};

impl<R: Reducer, G: Grouped> Reduce<R, G> {
    /// Leaves the result on the device, for a later expression to read, with no wait.
    ///
    /// `dst` is 1x1, Rx1 for `per_row` and `per_key`, 1xC for `per_col`, or the grid of tiles; a histogram has a row of bins for
    /// each group. The value is [cast](crate::Expr::cast) to the destination's type, and `None` leaves the pixel
    /// as it was.
    pub fn write_to<'d, T: Pixel>(self, dst: impl Into<ViewMut<'d, T>>) -> Job<Write<'d, R, G>>
    where
        R: Writable,
    {
        self.deliver(Delivery::Image { dst: dst.into().region, adds: false })
    }

    /// Adds a sum, a count or a histogram to what `dst` holds, as `+` does: statistics over many frames.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let mut counts = dev.zeros::<u32>((1, 3))?;
    /// for pixels in [[0u8, 2], [2, 2]] {
    ///     let frame = dev.upload((1, 2), &pixels)?;
    ///     dev.run(histogram(&frame, Bins::each(3)).add_to(&mut counts))?;
    /// }
    /// assert_eq!(counts.to_vec()?, [1, 0, 3]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn add_to<'d, T: Pixel>(self, dst: impl Into<ViewMut<'d, T>>) -> Job<Write<'d, R, G>>
    where
        R: Additive,
    {
        self.deliver(Delivery::Image { dst: dst.into().region, adds: true })
    }

    fn deliver(self, delivery: Delivery<'_>) -> Job<Write<'_, R, G>> {
        Job(Write { reduce: self, delivery })
    }
}

/// The task of [`Reduce::write_to`] and [`Reduce::add_to`].
pub struct Write<'d, R, G> {
    reduce: Reduce<R, G>,
    delivery: Delivery<'d>,
}

impl<R: Reducer, G: Grouped> Task for Write<'_, R, G> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let request = Request { tiling: self.reduce.grouping.tiling(tape), delivery: self.delivery };
        self.reduce.reducer.record(tape, request, mask).map(drop)
    }
}
