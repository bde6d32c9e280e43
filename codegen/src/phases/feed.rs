//! Joins a pass that sums down columns to the pass that sums along the rows of its result.

use super::{Draft, DraftPass};
use crate::ir::{Feeder, Graph, Node, Program, Sink, Value, View};

/// Finds the intermediates that can be a [`Feeder`], and puts the pass that writes each just before its reader.
pub(super) fn pair_passes(draft: &mut Draft) -> Vec<View> {
    let mut fed: Vec<View> = Vec::new();
    for view in Vec::from_iter(draft.intermediates.iter().map(|intermediate| intermediate.view)) {
        let writes = |pass: &DraftPass| matches!(&pass.sinks[..], [Sink::Store(store)] if store.view == view);
        let Some(writer) = draft.passes.iter().position(writes) else { continue };
        let is_gather = |row, col| !draft.graph.is_here(row, col);
        if !only_stores_loops(&draft.graph, &draft.passes[writer], is_gather)
            || !has_even_rows(&draft.graph, &draft.passes[writer])
        {
            continue;
        }
        let read = Vec::from_iter(draft.passes.iter().map(|pass| draft.views_read(&pass.sinks)));
        let [reader] = Vec::from_iter((0..read.len()).filter(|&index| read[index].contains(&view)))[..] else {
            continue;
        };
        let written = |index: usize| draft.passes[index].sinks.iter().filter_map(|sink| sink.destination());
        let is_paired =
            |index: usize| read[index].iter().copied().chain(written(index)).any(|view| fed.contains(&view));
        if !is_paired(writer)
            && !is_paired(reader)
            && only_stores_loops(&draft.graph, &draft.passes[reader], |_, _| true)
            && row_read(&draft.graph, &draft.passes[reader].roots(), view).is_some()
            && (writer..=reader).flat_map(written).all(|view| !read[writer].contains(&view))
        {
            draft.passes[writer..reader].rotate_left(1);
            fed.push(view);
        }
    }
    fed
}

/// Makes each of those writers a part of its reader.
pub(super) fn merge_passes(program: &mut Program, fed: &[View]) {
    for &view in fed {
        let writer = program.passes.iter().position(|pass| pass.sinks[0].destination() == Some(view));
        let writer = writer.expect("it was paired");
        let (pass, reader) = (program.passes.remove(writer), &mut program.passes[writer]);
        let row = row_read(&reader.graph, &reader.pixel_values(), view).expect("it was paired");
        (reader.feeder, reader.rereads) = (Some(Box::new(Feeder { pass, row })), false);
    }
    program.intermediates.retain(|intermediate| !fed.contains(&intermediate.view));
}

/// Whether a pass only stores, has short loops and no field, and loads only at places that are `allowed`.
fn only_stores_loops(graph: &Graph, pass: &DraftPass, allowed: impl Fn(Value, Value) -> bool) -> bool {
    let cone = graph.cone(pass.roots());
    let is_plain = |&value: &Value| match graph.node(value) {
        Node::Load { row, col, .. } => allowed(row, col),
        node => !node.is_tap(),
    };
    pass.sinks.iter().all(|sink| matches!(sink, Sink::Store(_)))
        && cone.iter().any(|&value| graph.loop_parts(value).is_some_and(|whole| whole.count(graph).is_some()))
        && !graph.has_long_loop(&cone)
        && cone.iter().all(is_plain)
}

/// Whether the pixels of a row take the same turns. Else a block would wait for its slowest.
fn has_even_rows(graph: &Graph, pass: &DraftPass) -> bool {
    let cone = graph.cone(pass.roots());
    let uneven = graph.dependents(&cone, |value| matches!(graph.node(value), Node::Col | Node::Load { .. }));
    cone.iter().filter_map(|&value| graph.loop_parts(value)?.count(graph)).all(|count| !uneven.contains(&count))
}

/// The row at which some values load a view, if there is just one, and it follows from their own row alone.
fn row_read(graph: &Graph, roots: &[Value], view: View) -> Option<Value> {
    let mut places = graph.cone(roots.iter().copied()).into_iter().filter_map(|value| match graph.node(value) {
        Node::Load { view: loaded, row, col, .. } if loaded == view => Some((row, col)),
        _ => None,
    });
    let (row, _) = places.clone().next()?;
    let is_of_row = |value| !matches!(graph.node(value), Node::Col | Node::Var(_) | Node::Load { .. });
    let is_alone = places.all(|(other, col)| other == row && !graph.is_here(row, col));
    // Many rows that read one would each make it again.
    let cone = graph.cone([row]);
    let moves = cone.iter().any(|&value| graph.node(value) == Node::Row);
    (is_alone && moves && cone.into_iter().all(is_of_row)).then_some(row)
}
