//! Stores in place.

use crate::expr::Region;
use crate::expr::Tape;
use crate::expr::node::Bound;
use crate::expr::sink::job::{Job, Task};
use crate::expr::sink::record_store;
use crate::expr::sink::{Results, Sink};
use crate::expr::tape::Item;
use crate::{Expr, Operand, Pixel, Result, ViewMut};

/// Replaces each pixel by a function of its old value.
///
/// The old value can be read only at the same pixel: under a filter or a `resize`, or carried out of the closure,
/// it is refused.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mut image = dev.upload((1, 2), &[1u8, 200])?;
/// dev.run(update(&mut image, |old| old * 2))?;
/// assert_eq!(image.to_vec()?, [2, 255]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn update<'d, T: Pixel, R: Operand<T>>(
    dst: impl Into<ViewMut<'d, T>>,
    f: impl FnOnce(Expr<Bound<T>>) -> R,
) -> Job<Update<'d, T, R, ()>> {
    update_with(dst, |old| (f(old), ()))
}

/// [`update`], with more sinks that see the old value: a background model and its statistics in one pass.
///
/// A mask on the job limits the store alone.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let frame = dev.upload((1, 3), &[8u8, 100, 0])?;
/// let mut model = dev.upload((1, 3), &[0.0f32, 4.0, 0.0])?;
/// let changed = dev.run(update_with(&mut model, |old| {
///     let change = frame.cast::<f32>() - old;
///     (old + change * 0.25, count_non_zero(change.gt(5.0)))
/// }))?;
/// assert_eq!((changed, model.to_vec()?), (2, vec![2.0, 28.0, 0.0]));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn update_with<'d, T: Pixel, R: Operand<T>, S: Sink>(
    dst: impl Into<ViewMut<'d, T>>,
    f: impl FnOnce(Expr<Bound<T>>) -> (R, S),
) -> Job<Update<'d, T, R, S>> {
    let old = Bound::new();
    let (new, sinks) = f(Expr(old));
    Job(Update { dst: dst.into().region, old, new, sinks })
}

/// The task of [`update`] and [`update_with`].
pub struct Update<'d, T, R, S> {
    dst: Region<'d>,
    old: Bound<T>,
    new: R,
    sinks: S,
}

impl<T: Pixel, R: Operand<T>, S: Sink> Task for Update<'_, T, R, S> {
    type Output = S::Output;

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        record_update(tape, &self.dst, self.old.id, mask, &|tape| {
            let new = self.new.shrink_operand(tape).item;
            self.sinks.record(tape);
            new
        })
    }

    fn read(results: &mut Results<'_>) -> Result<S::Output> {
        S::read(results)
    }
}

/// `body` records the other sinks and gives the new value. Meanwhile the node with the identity `old` is what `dst` holds.
pub(crate) fn record_update(
    tape: &mut Tape,
    dst: &Region<'_>,
    old: u64,
    mask: Option<Item>,
    body: &dyn Fn(&mut Tape) -> Item,
) -> Result<()> {
    let (open, count) = &mut tape.updates;
    *count += 1;
    open.push(*count);
    let held = Item { update: *count, ..tape.view(dst, true).1 };
    tape.memo.insert(old, held);
    let new = body(tape);
    tape.updates.0.pop();
    record_store(tape, "update", new, dst, mask)
}
