//! Many sinks of one type, each with images of its own.

use super::{Results, Sealed, Sink};
use crate::Result;
use crate::expr::Tape;
use crate::fallible::try_collect;

/// A `Vec` of so many sinks is run as a batch, unless they share their inputs.
const MANY_SINKS: usize = 5;

/// Runs each sink as if it were alone, all in one launch for each pass, and gives a `Vec` of their results.
///
/// Each item has its own images, sizes, scalars and reductions. How many there are, their order, their sizes and their
/// alignments are data, so only the first batch compiles. A float sum may take another order than it would alone.
/// A bad item is an [`Error::BadItem`](crate::Error::BadItem), and nothing is written. A call takes up to 2^20 items.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let frames = [dev.upload((1, 2), &[10u8, 30])?, dev.upload((2, 2), &[1u8, 3, 5, 7])?];
/// let mut tensor = dev.zeros::<u8>((2, 1))?;
/// let items = frames.iter().zip(tensor.row_chunks_mut(1)?);
/// dev.run(batch(items.map(|(frame, slab)| store(resize(frame, (1, 1), Inter::Area), slab))))?;
/// assert_eq!(tensor.to_vec()?, [20, 4]);
/// assert_eq!(dev.run(batch(frames.iter().map(sum)))?, [40, 16]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn batch<S: Sink>(sinks: impl IntoIterator<Item = S>) -> Batch<S> {
    Batch(sinks.into_iter().collect())
}

/// The sink that [`batch`] gives.
#[must_use = "a sink does nothing until a device runs it"]
pub struct Batch<S>(Vec<S>);

impl<S: Sink> Sealed for Batch<S> {}

impl<S: Sink> Sink for Batch<S> {
    type Output = Vec<S::Output>;

    fn record(&self, tape: &mut Tape) {
        record(tape, self.0.len(), &|tape, index| self.0[index].record(tape), true);
    }

    fn read(results: &mut Results<'_>) -> Result<Self::Output> {
        Vec::<S>::read(results)
    }
}

impl<S: Sink> Sealed for Vec<S> {}

impl<S: Sink> Sink for Vec<S> {
    type Output = Vec<S::Output>;

    fn record(&self, tape: &mut Tape) {
        record(tape, self.len(), &|tape, index| self[index].record(tape), false);
    }

    fn read(results: &mut Results<'_>) -> Result<Self::Output> {
        let (count, are_items) = (results.note(), results.note() == 1);
        try_collect((0..count).map(|_| if are_items { results.item(S::read) } else { S::read(results) }))
    }
}

type RecordOne<'a> = dyn Fn(&mut Tape, usize) + 'a;

fn record(tape: &mut Tape, count: usize, record_one: &RecordOne<'_>, is_batch: bool) {
    // The sinks of an update may read its old value, which only its own pass has.
    let are_items = tape.updates.0.is_empty() && (is_batch || (count >= MANY_SINKS && !share_inputs(tape, record_one)));
    tape.notes.extend([count as u64, are_items.into()]);
    for index in 0..count {
        match are_items {
            true => tape.item(is_batch.then_some(index), &|tape| record_one(tape, index)),
            false => record_one(tape, index),
        }
    }
}

/// Whether one pass would save the first two sinks most of their reading: the second reads no image of its own, and
/// they have in common an expression, or an image, of the size that they visit.
fn share_inputs(tape: &mut Tape, record_one: &RecordOne<'_>) -> bool {
    tape.with_inner(|_, probe| {
        record_one(probe, 0);
        let (inputs, nodes) = (probe.inputs().count(), probe.memo.len());
        let is_visited = |size| probe.structure.sink_shapes().any(|shape| shape.get(&probe.arguments) == size);
        let reads_in_step = probe.inputs().any(|view| is_visited(view.shape().get(&probe.arguments)));
        record_one(probe, 1);
        probe.inputs().count() == inputs && (reads_in_step || probe.memo.len() < 2 * nodes)
    })
}
