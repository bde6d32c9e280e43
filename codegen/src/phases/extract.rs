//! Copies each pass into a graph of its own, without dead nodes, and with a field for each frame it is tapped in.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, DraftPass, MAX_NODES, Refusal};
use crate::ir::{
    Bundle, Edge, Field, FieldId, Frame, Graph, Node, Pass, Program, Rebuild, Rewriter, Shape, Value, View,
};

pub(super) fn extract_passes(draft: Draft) -> Result<Program, Refusal> {
    let rereads = rereads(&draft);
    let passes = draft.passes.into_iter().zip(rereads).map(|(pass, rereads)| extract(&draft.graph, pass, rereads));
    let passes = passes.collect::<Result<_, _>>()?;
    let Draft { intermediates, outputs, weighed, choices, placements, .. } = draft;
    Ok(Program { passes, intermediates, outputs, weighed, choices, placements, is_batched: false })
}

/// For each pass, whether it reads an image that the last pass of its size has swept for a reduction.
fn rereads(draft: &Draft) -> Vec<bool> {
    let mut swept: FxHashMap<Shape, FxHashSet<View>> = FxHashMap::default();
    let rereads = |pass: &DraftPass| {
        let mut views = draft.views_read(&pass.sinks);
        let rereads = swept.remove(&pass.shape).is_some_and(|swept| !swept.is_disjoint(&views));
        let written = || pass.sinks.iter().filter_map(|sink| sink.destination());
        let is_reduced = |view| draft.intermediates.iter().any(|own| own.view == view && own.shape != pass.shape);
        if written().any(is_reduced) {
            views.extend(written().filter(|&view| !is_reduced(view)));
            swept.insert(pass.shape, views);
        }
        rereads
    };
    draft.passes.iter().map(rereads).collect()
}

fn extract(from: &Graph, mut pass: DraftPass, rereads: bool) -> Result<Pass, Refusal> {
    let mut copier = Copier { from, to: Graph::default(), frame: Frame::default(), fields: FxHashMap::default() };
    pass.set_roots(copier.copy(&pass.roots(), Frame::default()));
    match copier.to.len() {
        nodes if nodes > MAX_NODES => Err(Refusal::TooManyNodes(nodes)),
        _ => Ok(Pass { graph: copier.to, shape: pass.shape, sinks: pass.sinks, rereads, feeder: None }),
    }
}

struct Copier<'a> {
    from: &'a Graph,
    to: Graph,
    /// The frame of the values that are being copied.
    frame: Frame,
    fields: FxHashMap<(FieldId, Frame), FieldId>,
}

impl Rebuild for Copier<'_> {
    fn source(&self) -> &Graph {
        self.from
    }

    fn rebuild(&mut self, original: Value, node: Node) -> Value {
        let ty = self.from.ty(original);
        match node {
            Node::Var(_) => self.to.var_within(ty, self.from.range(original)),
            node => {
                let field =
                    node.taps().next().map(|(field, offset)| self.copy_field(field, self.frame.through(offset)));
                self.to.add(field.map_or(node, |field| node.with_field(field)), ty)
            }
        }
    }
}

impl Copier<'_> {
    fn copy(&mut self, roots: &[Value], frame: Frame) -> Bundle {
        let outer = std::mem::replace(&mut self.frame, frame);
        let copies = Rewriter::default().apply(self, roots);
        self.frame = outer;
        copies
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
