//! Lowers a reduction that has a result for each key.

use super::{Draft, Refusal};
use crate::ir::{BinaryOp::*, Bundle, Fold, Graph, Grouping, Histogram, Keyed, Rewriter, Shape, Sink, Type, Value};
use crate::tape::Reducer;

/// The sinks of a reduction, and whatever else `lower` gives. With `keys`, `lower` gets a fold and no mask.
pub(super) fn by_keys(
    draft: &mut Draft,
    reducer: Reducer,
    (mask, keys): (Value, Option<Value>),
    (source, grouping): (Shape, Grouping),
    lower: impl FnOnce(&mut Draft, Reducer, Value) -> Result<(Vec<Sink>, Bundle), Refusal>,
) -> Result<(Vec<Sink>, Bundle), Refusal> {
    let (Some(key), Some(slot)) = (keys, grouping.slot()) else { return lower(draft, reducer, mask) };
    let graph = &mut draft.graph;
    let count = graph.param(slot, Type::U32);
    let has_cell = graph.binary(Lt, key, count);
    let is_taken = graph.binary(And, mask, has_cell);
    let (reducer, key, is_taken) = match reducer {
        Reducer::Histogram(histogram) => counts_of_cells(graph, &histogram, key, is_taken),
        fold @ Reducer::Fold { .. } => (fold, key, is_taken),
    };
    let (dropped, all) = (graph.constant(Type::U32, u32::MAX.into()), graph.truth(true));
    let (key, [_, cols]) = (graph.select(is_taken, key, dropped), graph.size_of(source));

    let (sinks, pixel) = lower(draft, reducer, all)?;
    let keyed = |sink: Sink| {
        let Sink::Reduce(mut reduce) = sink else { unreachable!("a fold lowers to a reduction") };
        reduce.fold.take_singly(&mut draft.graph, cols);
        Keyed { key, reduce: *reduce }.into()
    };
    Ok((sinks.into_iter().map(keyed).collect(), pixel))
}

/// A histogram for each key is a count for each key and bin. Gives that, its key, and whether a pixel has one.
fn counts_of_cells(graph: &mut Graph, histogram: &Histogram, key: Value, is_taken: Value) -> (Reducer, Value, Value) {
    let of_pixel = Rewriter::new(&[histogram.key_var], &[histogram.key]).apply(graph, &[histogram.bin, histogram.kept]);
    let bins = graph.param(histogram.bins, Type::U32);
    let first = graph.binary(Mul, key, bins);
    let (cell, is_taken) =
        (graph.binary(Add, first, of_pixel[0]), graph.all([is_taken, histogram.counted, of_pixel[1]]));

    let (mut fold, one) = (Fold::default(), graph.int(Type::U64, 1));
    fold.finished = vec![fold.sum(graph, one)];
    let pixel = Some((fold.finished.clone(), graph.truth(true)));
    (Reducer::Fold { fold: Box::new(fold), pixel }, cell, is_taken)
}
