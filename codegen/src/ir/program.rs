//! A whole call as IR: what both back ends run.

use super::{Bundle, Edge, Graph, Grouping, Node, Placement, Reach, Shape, Sink, Slot, Store, Value, View};

/// Passes to run in order.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// A pass over an empty shape is skipped.
    pub passes: Vec<Pass>,
    /// Images that one pass stores for later ones. Whoever runs the program allocates each, and puts its view's
    /// four words in the argument block, past the call's own.
    pub intermediates: Vec<Intermediate>,
    /// What goes back to the host, in the order of the sinks.
    pub outputs: Vec<Output>,
    /// The shapes whose sizes were weighed in planning it. At other sizes, another program may be faster.
    pub weighed: Vec<Shape>,
    /// What was chosen by those sizes. Two programs of one tape that chose alike are the same.
    pub choices: Vec<bool>,
    /// The choices that were open, sources first.
    pub placements: Vec<Placement>,
    /// It is that of the items of a batch.
    pub is_batched: bool,
}

/// One sweep over one size: a kernel launch, or a parallel loop.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Its own nodes and fields. Each field is tapped in one frame only.
    pub graph: Graph,
    /// The pixels that it visits.
    pub shape: Shape,
    /// What it does with them.
    pub sinks: Vec<Sink>,
    /// A reduction has just swept one of its images, so a cache holds the end of that image.
    pub rereads: bool,
    /// An image that it reads, and that is never stored. Only a program for a GPU has these.
    pub feeder: Option<Box<Feeder>>,
}

/// An image of which each row of a pass reads one row, and nothing else reads any.
#[derive(Clone, Debug)]
pub struct Feeder {
    /// Its one sink is the store that would write the image. It loads only at computed coordinates.
    pub pass: Pass,
    /// The row that the reader loads from, in the reader's graph.
    pub row: Value,
}

impl Feeder {
    /// The view that stands for the image, and the values of a pixel. The view has no arguments.
    pub fn store(&self) -> &Store {
        let Sink::Store(store) = &self.pass.sinks[0] else { unreachable!("a feeder stores") };
        store
    }
}

/// An image that one pass stores for later ones.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Intermediate {
    pub view: View,
    pub shape: Shape,
    /// The memory that it lies in, which it shares with those that are dead before it is written, or born after.
    pub buffer: usize,
}

/// A run of words for the host.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Output {
    /// The shape of the pass that fills it.
    pub shape: Shape,
    pub grouping: Grouping,
    pub kind: OutputKind,
}

/// What an output holds for each cell.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum OutputKind {
    /// A fold's finished values. `empty` is what they are when the pass is skipped.
    Values { empty: Vec<u64> },
    /// A count for each bin; all 0 when the pass is skipped.
    Counts { bins: Slot },
    /// How many items are listed and the total, then room for `limit` items of so many words, of which the rest are not
    /// written.
    Items { limit: Slot, words: u32 },
    /// `k` entries for each query, nearest first: the distance's bits, then the train row plus 1, or 0 for no match.
    Nearest { k: Slot },
    /// How many pairs were found, then room for `limit` of them in any order: the distance's bits, then
    /// `query << 32 | train`.
    Pairs { limit: Slot },
}

impl Program {
    /// The length of its argument block with the intermediates, if that of the call alone is `own`.
    pub fn slots(&self, own: usize) -> usize {
        self.intermediates.last().map_or(own, |last| last.view.slot as usize + 4)
    }
}

impl OutputKind {
    /// If its length is known only once it has been counted, the argument that limits it.
    pub fn counted_limit(&self) -> Option<Slot> {
        match self {
            OutputKind::Pairs { limit } => Some(*limit),
            OutputKind::Values { .. }
            | OutputKind::Counts { .. }
            | OutputKind::Items { .. }
            | OutputKind::Nearest { .. } => None,
        }
    }
}

impl Output {
    /// Its length.
    pub fn words(&self, arguments: &[u64]) -> u64 {
        let each = match &self.kind {
            OutputKind::Values { empty } => empty.len() as u64,
            OutputKind::Counts { bins } => arguments[*bins as usize],
            OutputKind::Items { limit, words } => {
                arguments[*limit as usize].saturating_mul((*words).into()).saturating_add(2)
            }
            OutputKind::Nearest { k } => 2 * arguments[*k as usize] * self.shape.get(arguments).0,
            OutputKind::Pairs { limit } => arguments[*limit as usize].saturating_mul(2).saturating_add(1),
        };
        each.saturating_mul(self.grouping.cells(self.shape, arguments).count())
    }
}

impl Pass {
    /// Whether it has no pixels.
    pub fn is_empty(&self, arguments: &[u64]) -> bool {
        let (rows, cols) = self.shape.get(arguments);
        rows == 0 || cols == 0
    }

    /// What the sinks need at each pixel.
    pub fn pixel_values(&self) -> Bundle {
        self.sinks.iter().flat_map(|sink| sink.pixel_values()).collect()
    }

    /// Every live node, those of fields included, operands first.
    pub fn live(&self) -> Vec<Value> {
        let in_fields = self.graph.fields().flat_map(|(_, field)| {
            let outside = if let Edge::Constant(values) = &field.edge { &values[..] } else { &[] };
            field.values.iter().chain(outside).copied()
        });
        self.graph.cone(self.sinks.iter().flat_map(Sink::values).chain(in_fields))
    }

    /// Each view that it loads from memory, through its feeder too, and whether the load is at the very pixel.
    pub fn loads(&self) -> Vec<(View, bool)> {
        let is_fed = |view: View| self.feeder.as_ref().is_some_and(|feeder| feeder.store().view == view);
        let loaded = |value| match self.graph.node(value) {
            Node::Load { view, row, col, .. } if !is_fed(view) => Some((view, self.graph.is_here(row, col))),
            _ => None,
        };
        self.live().into_iter().filter_map(loaded).chain(self.feeder.iter().flat_map(|it| it.pass.loads())).collect()
    }

    /// For each field, what a tile needs of it.
    pub fn reaches(&self) -> Vec<Reach> {
        let graph = &self.graph;
        let mut reaches = vec![Reach::default(); graph.fields().len()];
        let readers = graph.fields().rev().map(|(id, field)| (Some(id), field.values.clone()));
        for (reader, values) in [(None, self.pixel_values())].into_iter().chain(readers) {
            let own = reader.map_or(Reach::default(), |id| reaches[id.index()]);
            for value in graph.cone(values) {
                for (field, offset) in graph.node(value).taps() {
                    let (needed, reach) = (own.through(offset), &mut reaches[field.index()]);
                    *reach = Reach { frame: needed.frame, halo: [0, 1].map(|i| needed.halo[i].max(reach.halo[i])) };
                }
            }
        }
        reaches
    }
}
