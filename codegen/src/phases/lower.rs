//! Builds the IR of a tape, with masks and destinations applied, and groups the sinks by size.

use super::keys::by_keys;
use super::lists::lower_list;
use super::merge::keep_state;
use super::produce::Producers;
use super::{Draft, DraftPass, Refusal, check_growth};
use crate::ir::{
    Axes, BinaryOp, Bundle, Count, Goal, Graph, Grouping, Integral, Matching, Node, Output, OutputKind, Reduce,
    Rewriter, Shape, Sink, Store, Target, Type, Value, View,
};
use crate::tape::{Action, Descriptors, Destination, Entry, Keep, Reducer, Ref, SinkEntry, Tape};

pub(super) fn lower(tape: &Tape) -> Result<Draft, Refusal> {
    let mut draft = Draft { next_slot: tape.slots, ..Draft::default() };
    let mut producers = Producers::default();
    let bundles = lower_expressions(tape, &mut producers, &mut draft)?;
    let mut fused: Vec<DraftPass> = Vec::new();
    for entry in &tape.sinks {
        let (shape, sink) = (entry.shape, lower_sink(tape, entry, &bundles, &mut draft)?);
        check_growth(&draft.graph)?;
        if sink.is_standalone() {
            // Before any store, since it may read the old value of an update.
            draft.passes.push(DraftPass { shape, sinks: vec![sink] });
        } else if let Some(pass) = fused.iter_mut().find(|pass| pass.shape == shape) {
            pass.sinks.push(sink);
        } else {
            fused.push(DraftPass { shape, sinks: vec![sink] });
        }
    }
    draft.passes.extend(fused);
    producers.finish(&mut draft);
    Ok(draft)
}

pub(super) fn lower_expressions(
    tape: &Tape,
    producers: &mut Producers,
    draft: &mut Draft,
) -> Result<Vec<Bundle>, Refusal> {
    let here = draft.graph.here();
    let mut bundles = Vec::with_capacity(tape.entries.len());
    for &entry in &tape.entries {
        let graph = &mut draft.graph;
        bundles.push(match entry {
            Entry::View(view) => {
                draft.views.push(view);
                graph.load(view, here)
            }
            Entry::Uniform(span) => {
                tape.words(span).chunks(2).map(|pair| graph.param(pair[0], Type::ALL[pair[1] as usize])).collect()
            }
            Entry::Apply(applied) => tape.call(applied, graph, &bundles),
            Entry::Produced(index) => producers.lower(tape, tape.produced[index as usize], &bundles, draft),
        });
        draft.results.push((bundles[bundles.len() - 1].clone(), draft.graph.fields().len()));
        check_growth(&draft.graph)?;
    }
    Ok(bundles)
}

fn lower_sink(tape: &Tape, entry: &SinkEntry, bundles: &[Bundle], draft: &mut Draft) -> Result<Sink, Refusal> {
    let graph = &mut draft.graph;
    let bundle = |expression: Ref| &bundles[expression.0 as usize][..];
    let mask = graph.all(entry.mask.map(|mask| bundle(mask)[0]));
    Ok(match entry.action {
        Action::Store { value, view, row } => {
            let [own_row, col] = graph.here();
            let row = row.map_or(own_row, |row| bundle(row)[0]);
            assert_eq!(bundle(value).len(), view.channels as usize, "a store fills whole pixels");
            // The destination is borrowed exclusively, so a masked pixel can be written back as it was.
            let old = graph.load(view, [row, col]);
            Store { view, row, values: graph.select_each(mask, bundle(value), &old) }.into()
        }
        Action::Integral { value, view } => {
            check_channels(bundle(value), view)?;
            let zero = graph.int(view.ty, 0);
            let cast: Bundle = bundle(value).iter().map(|&value| graph.cast(value, view.ty)).collect();
            let values = cast.iter().map(|&value| graph.select(mask, value, zero)).collect();
            Integral { view, values, axes: Axes::Both }.into()
        }
        Action::List(list) => lower_list(tape, list, (entry.shape, mask), bundles, draft).into(),
        Action::Match { sides, metric, norm, keep } => {
            let views = sides.map(|side| in_memory(draft, side, bundle(side.value)));
            let graph = &mut draft.graph;
            let (rows, column) = (graph.here(), graph.var(Type::I32));
            let pixels = [0, 1].map(|side| graph.load(views[side], [rows[side], column]));
            let Reducer::Fold { mut fold, .. } = tape.call_on(metric, graph, &[&pixels[0], &pixels[1]]) else {
                unreachable!("a metric is a fold")
            };
            fold.finished = vec![graph.cast(fold.finished[0], Type::F64)];
            let goal = lower_goal(draft, entry.shape, keep);
            Matching { views, column, pixels, fold: *fold, norm, allowed: mask, goal }.into()
        }
        Action::Reduce { reducer, grouping, keys, destination } => {
            let (mut reducer, keys) = (tape.call(reducer, graph, bundles), keys.map(|keys| bundle(keys)[0]));
            if let (Reducer::Fold { fold, .. }, Destination::States(place)) = (&mut reducer, destination) {
                keep_state(graph, fold, entry.shape, place);
            }
            let (mut sinks, _) =
                by_keys(draft, reducer, (mask, keys), (entry.shape, grouping), |draft, reducer, mask| {
                    Ok((vec![lower_reduction(draft, reducer, mask, (entry.shape, grouping), destination)?], Vec::new()))
                })?;
            sinks.remove(0)
        }
    })
}

/// A matcher reads each descriptor many times, so one that is computed is stored first.
fn in_memory(draft: &mut Draft, side: Descriptors, values: &[Value]) -> View {
    let here = draft.graph.here();
    if let Node::Load { view, .. } = draft.graph.node(values[0])
        && draft.graph.load(view, here) == values
    {
        return view;
    }
    let view = draft.add_intermediate(values, side.shape);
    draft.passes.push(DraftPass {
        shape: side.shape,
        sinks: vec![Store { view, row: here[0], values: values.to_vec() }.into()],
    });
    view
}

fn lower_goal(draft: &mut Draft, shape: Shape, keep: Keep) -> Goal {
    let mut output = |kind| add_output(draft, shape, Grouping::Whole, kind);
    match keep {
        Keep::Nearest { k } => Goal::Nearest { k, output: output(OutputKind::Nearest { k }) },
        Keep::Within { radius, limit } => Goal::Within { radius, limit, output: output(OutputKind::Pairs { limit }) },
        Keep::Matrix(view) => {
            let distance = draft.graph.var(Type::F64);
            Goal::Matrix { view, distance, stored: draft.graph.cast(distance, view.ty) }
        }
    }
}

fn lower_reduction(
    draft: &mut Draft,
    reducer: Reducer,
    mask: Value,
    (shape, grouping): (Shape, Grouping),
    destination: Destination,
) -> Result<Sink, Refusal> {
    let graph = &mut draft.graph;
    let on_device = match destination {
        Destination::Host | Destination::States(_) => None,
        Destination::Write(view) => Some((view, false)),
        Destination::Add(view) => Some((view, true)),
    };
    match reducer {
        Reducer::Fold { mut fold, pixel } => {
            fold.stepped = graph.select_each(mask, &fold.stepped, &fold.burst);
            let target = if let Some((view, adds)) = on_device {
                let (values, exists) = pixel.expect("only a result that is a pixel can be left on the device");
                let (finished, target) = deliver(graph, &values, exists, view, adds)?;
                fold.finished = finished;
                target
            } else {
                let empty = Rewriter::new(&fold.left, &fold.identity).apply(graph, &fold.finished);
                let empty = empty.iter().map(|&value| graph.as_const(value).expect("constants fold")).collect();
                Target::Host { output: add_output(draft, shape, grouping, OutputKind::Values { empty }) }
            };
            Ok(Reduce { fold: *fold, grouping, target }.into())
        }
        Reducer::Histogram(mut histogram) => {
            histogram.counted = graph.binary(BinaryOp::And, mask, histogram.counted);
            let target = if let Some((view, adds)) = on_device {
                let exists = graph.truth(true);
                let (finished, target) = deliver(graph, &[histogram.count_var], exists, view, adds)?;
                histogram.finished = finished[0];
                target
            } else {
                Target::Host { output: add_output(draft, shape, grouping, OutputKind::Counts { bins: histogram.bins }) }
            };
            Ok(Count { histogram, grouping, target }.into())
        }
    }
}

/// The new pixel of a view that receives a result, if that `exists`.
fn deliver(
    graph: &mut Graph,
    result: &[Value],
    exists: Value,
    view: View,
    adds: bool,
) -> Result<(Bundle, Target), Refusal> {
    check_channels(result, view)?;
    let previous: Bundle = result.iter().map(|_| graph.var(view.ty)).collect();
    let new = result.iter().zip(&previous).map(|(&value, &old)| {
        let value = graph.cast(value, view.ty);
        let value = if adds { graph.operator(BinaryOp::Add, old, value) } else { value };
        graph.select(exists, value, old)
    });
    Ok((new.collect(), Target::Device { view, previous }))
}

fn check_channels(result: &[Value], view: View) -> Result<(), Refusal> {
    let (result, destination) = (result.len(), view.channels as usize);
    if result == destination { Ok(()) } else { Err(Refusal::Channels { result, destination }) }
}

pub(super) fn add_output(draft: &mut Draft, shape: Shape, grouping: Grouping, kind: OutputKind) -> usize {
    draft.outputs.push(Output { shape, grouping, kind });
    draft.outputs.len() - 1
}
