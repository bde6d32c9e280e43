//! Reads from a tile what its sinks would otherwise load and compute again, as `src - blur(src)` would `src`.

use super::Draft;
use crate::ir::{Bundle, Edge, FieldId, Frame, Graph, Node, Offset, Rewriter, Sink, Value};

pub(super) fn reuse_fields(draft: &mut Draft) {
    let graph = &mut draft.graph;
    for sweep in &mut draft.sweeps {
        let roots: Bundle = sweep.sinks.iter().flat_map(Sink::values).collect();
        let cone = graph.cone(roots.iter().copied());
        let loaded = graph.dependents(&cone, |value| matches!(graph.node(value), Node::Load { .. }));
        let (mut repeated, mut taps) = (Vec::new(), Vec::new());
        for field in filtered_fields(graph, &roots) {
            for (value, channel) in graph.field(field).values.clone().into_iter().zip(0..) {
                if loaded.contains(&value) && !repeated.contains(&value) {
                    repeated.push(value);
                    taps.push(graph.add(Node::Tap { field, channel, offset: Offset::shifted(0, 0) }, graph.ty(value)));
                }
            }
        }
        if !repeated.is_empty() {
            let mut roots = Rewriter::new(&repeated, &taps).apply(graph, &roots).into_iter();
            for sink in &mut sweep.sinks {
                sink.for_each_value(|value| *value = roots.next().expect("one each"));
            }
        }
    }
}

/// The fields that one filter makes these values from, neither scaled nor turned, and so of their size.
fn filtered_fields(graph: &Graph, values: &[Value]) -> Vec<FieldId> {
    let tapped = |value| match graph.node(value) {
        Node::Tap { field, offset, .. } if Frame::default().through(offset) == Frame::default() => Some(field),
        _ => None,
    };
    let mut fields: Vec<FieldId> = graph.cone(values.iter().copied()).into_iter().filter_map(tapped).collect();
    fields.sort_unstable();
    fields.dedup();
    let bounded = |id: FieldId| match graph.field(id) {
        half if half.edge == Edge::Unbounded => filtered_fields(graph, &half.values),
        _ => vec![id],
    };
    fields.into_iter().flat_map(bounded).collect()
}
