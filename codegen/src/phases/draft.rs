//! A program as the phases work on it.

use rustc_hash::FxHashSet;

use crate::ir::verify::{Level, Verdict, verify};
use crate::ir::{
    Bundle, Graph, Intermediate, Node, Output, Placement, Rewriter, Shape, Sink, Slot, Store, Value, View,
};

/// A program whose sinks still share one graph.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub graph: Graph,
    /// In the order in which they must run.
    pub passes: Vec<DraftPass>,
    pub intermediates: Vec<Intermediate>,
    pub outputs: Vec<Output>,
    /// See [`Program::weighed`](crate::ir::Program::weighed).
    pub weighed: Vec<Shape>,
    pub choices: Vec<bool>,
    pub placements: Vec<Placement>,
    /// The call's own images.
    pub views: Vec<View>,
    /// The result of each operation in turn, with how many fields there were by then.
    pub results: Vec<(Bundle, usize)>,
    /// The first argument word that nothing uses yet.
    pub next_slot: Slot,
}

impl Draft {
    /// An image with a channel for each of `values`, which have one type.
    pub fn add_intermediate(&mut self, values: &[Value], shape: Shape) -> View {
        let view = View { slot: self.next_slot, ty: self.graph.ty(values[0]), channels: values.len() as u32 };
        self.next_slot += 4;
        self.intermediates.push(Intermediate { view, shape, buffer: self.intermediates.len() });
        view
    }

    pub fn is_intermediate(&self, view: View) -> bool {
        self.intermediates.binary_search_by_key(&view.slot, |intermediate| intermediate.view.slot).is_ok()
    }

    /// Stores for the values that are worth it, in an intermediate for each type, and all the values as later passes
    /// read them.
    pub fn store(&mut self, values: &[Value], shape: Shape) -> (Vec<Sink>, Bundle) {
        self.store_unless(values, shape, Graph::is_free)
    }

    /// The same, for the values that are not `skipped`.
    pub fn store_unless(
        &mut self,
        values: &[Value],
        shape: Shape,
        skipped: fn(&Graph, Value) -> bool,
    ) -> (Vec<Sink>, Bundle) {
        let graph = &mut self.graph;
        let here = graph.here();
        let mut seen = FxHashSet::default();
        let mut pending: Bundle =
            values.iter().copied().filter(|&value| !skipped(graph, value) && seen.insert(value)).collect();
        pending.sort_by_key(|&value| graph.ty(value));
        let groups: Vec<Bundle> = pending
            .chunk_by(|&a, &b| graph.ty(a) == graph.ty(b))
            .flat_map(|run| run.chunks(16))
            .map(<[Value]>::to_vec)
            .collect();

        let (mut sinks, mut loads) = (Vec::new(), Vec::new());
        for values in groups {
            let view = self.add_intermediate(&values, shape);
            loads.extend(self.graph.load(view, here));
            sinks.push(Store { view, row: here[0], values }.into());
        }
        (sinks, Rewriter::new(&pending, &loads).apply(&mut self.graph, values))
    }

    /// The views that some sinks load, through fields too.
    pub fn views_read(&self, sinks: &[Sink]) -> FxHashSet<View> {
        let (mut views, mut fields) = (FxHashSet::default(), FxHashSet::default());
        let mut pending = vec![sinks.iter().flat_map(Sink::values).collect::<Bundle>()];
        while let Some(roots) = pending.pop() {
            for value in self.graph.cone(roots) {
                match self.graph.node(value) {
                    Node::Load { view, .. } => drop(views.insert(view)),
                    Node::Sample { field, .. } | Node::Tap { field, .. } | Node::TapAt { field, .. }
                        if fields.insert(field) =>
                    {
                        pending.push(self.graph.field(field).values.clone())
                    }
                    _ => {}
                }
            }
        }
        views
    }

    /// Whether the host will first run the passes that count some output, and which must change no image of the user's.
    pub fn is_counted_first(&self) -> bool {
        self.outputs.iter().any(|output| output.kind.counted_limit().is_some())
    }

    pub fn verify(&self, level: Level) -> Verdict {
        verify(self.passes.iter().map(|pass| (&self.graph, &pass.sinks[..])), &self.intermediates, level)
    }
}

/// A pass whose values are still in the draft's graph.
#[derive(Clone)]
pub(super) struct DraftPass {
    pub shape: Shape,
    pub sinks: Vec<Sink>,
}

impl DraftPass {
    /// Every value that its sinks name.
    pub fn roots(&self) -> Bundle {
        self.sinks.iter().flat_map(Sink::values).collect()
    }

    /// Replaces those values, in the same order.
    pub fn set_roots(&mut self, roots: Bundle) {
        self.sinks.iter_mut().flat_map(|sink| sink.values_mut()).zip(roots).for_each(|(value, root)| *value = root);
    }
}
