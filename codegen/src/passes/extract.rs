//! Copies each sweep into a graph of its own, without dead nodes, and with a field for each frame it is tapped in.

use rustc_hash::FxHashMap;

use super::{Draft, MAX_NODES, Refusal, Sweep};
use crate::ir::{Bundle, Edge, Field, FieldId, Frame, Graph, Node, Pass, Program, Sink, Value};

pub(super) fn extract_passes(draft: Draft) -> Result<Program, Refusal> {
    let passes = draft.sweeps.into_iter().map(|sweep| extract(&draft.graph, sweep)).collect::<Result<_, _>>()?;
    Ok(Program { passes, intermediates: draft.intermediates, outputs: draft.outputs })
}

fn extract(from: &Graph, Sweep { shape, mut sinks }: Sweep) -> Result<Pass, Refusal> {
    let mut copier = Copier { from, to: Graph::default(), fields: FxHashMap::default() };
    let roots: Bundle = sinks.iter().flat_map(Sink::values).collect();
    let mut copies = copier.copy(&roots, Frame::default()).into_iter();
    for sink in &mut sinks {
        sink.for_each_value(|value| *value = copies.next().expect("a copy for each root"));
    }
    match copier.to.len() {
        nodes if nodes > MAX_NODES => Err(Refusal::TooManyNodes(nodes)),
        _ => Ok(Pass { graph: copier.to, shape, sinks }),
    }
}

struct Copier<'a> {
    from: &'a Graph,
    to: Graph,
    fields: FxHashMap<(FieldId, Frame), FieldId>,
}

impl Copier<'_> {
    fn copy(&mut self, roots: &[Value], frame: Frame) -> Bundle {
        let mut copies = FxHashMap::default();
        for value in self.from.cone(roots.iter().copied()) {
            let ty = self.from.ty(value);
            let copy = match self.from.node(value).map(|operand| copies[&operand]) {
                Node::Var(_) => self.to.var(ty),
                Node::Tap { field, channel, offset } => {
                    let field = self.copy_field(field, frame.through(offset));
                    self.to.add(Node::Tap { field, channel, offset }, ty)
                }
                Node::Sample { .. } => unreachable!("every sample has been inlined or stored"),
                node => self.to.add(node, ty),
            };
            copies.insert(value, copy);
        }
        roots.iter().map(|root| copies[root]).collect()
    }

    /// Recurses as deep as one pass's chain of stencils, which placement has bounded.
    fn copy_field(&mut self, id: FieldId, frame: Frame) -> FieldId {
        if let Some(&copy) = self.fields.get(&(id, frame)) {
            return copy;
        }
        let field = self.from.field(id);
        let edge = match &field.edge {
            Edge::Constant(outside) => Edge::Constant(self.copy(outside, frame)),
            other => other.clone(),
        };
        let values = self.copy(&field.values, frame);
        let copy = self.to.add_distinct_field(Field { values, shape: field.shape, edge });
        self.fields.insert((id, frame), copy);
        copy
    }
}
