//! Puts each value where [`choose`](super::choose) has it: inlined at its readers, kept for a tile, or stored.
//!
//! Sources come first. Where a tile turns out not to hold what was chosen for it, that is stored too.

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidates;
use super::channels::{channel_groups, each_has_a_tile};
use super::choose::choose_stores;
use super::reuse::{reuse_tiles, share_among_tiles};
use super::tile::{PLANNED_TILE_BYTES, has_a_tile, tile_bytes, tile_needs};
use super::{Draft, DraftPass, Prices, Refusal, check_growth};
use crate::ir::{
    Axis, BinaryOp, Bundle, Edge, Field, FieldId, Graph, Node, Reach, Rebuild, Rewriter, Scale, Shape, Value,
};

pub(super) fn place_values(draft: &mut Draft, prices: Prices, arguments: &[u64]) -> Result<(), Refusal> {
    let candidates = Candidates::find(draft);
    if candidates.list.is_empty() {
        return Ok(());
    }
    let stores = choose_stores(draft, &candidates, prices, arguments)?;
    let mut passes = std::mem::take(&mut draft.passes);
    let (tapped, sampled) = fields_read(&draft.graph, &passes);
    let (resolved, stored) = Default::default();
    let mut placer = Placer { draft, prices, tapped, sampled, placed: Vec::new(), resolved, stored };
    for (candidate, store) in candidates.list.iter().zip(stores) {
        match (candidate.field, store) {
            (Some(id), _) => placer.place(id, store.is_some()),
            (None, Some(shape)) => {
                let resolved = placer.resolve(&candidate.values, Some(shape));
                let values = placer.fit(&resolved, Some(shape));
                let loads = placer.store(&values, shape);
                placer.replace(candidate.values.iter().copied().zip(loads), shape);
            }
            (None, None) => {}
        }
        check_growth(&placer.draft.graph)?;
    }
    for pass in &mut passes {
        pass.set_roots(placer.resolve(&pass.roots(), Some(pass.shape)));
        let roots = if pass.sinks[0].is_standalone() {
            let tapped = pass.sinks[0].pixel_values();
            let untapped = placer.without_taps(&tapped, pass.shape);
            Rewriter::new(&tapped, &untapped).apply(&mut placer.draft.graph, &pass.roots())
        } else {
            placer.fit(&pass.roots(), Some(pass.shape))
        };
        pass.set_roots(roots);
    }
    draft.passes.extend(passes);
    for pass in &mut draft.passes {
        pass.set_roots(share_among_tiles(&mut draft.graph, &pass.roots(), pass.shape));
    }
    Ok(())
}

/// The fields that are tapped, and those that are sampled.
fn fields_read(graph: &Graph, passes: &[DraftPass]) -> (FxHashSet<FieldId>, FxHashSet<FieldId>) {
    let in_fields = graph.fields().flat_map(|(_, field)| field.values.iter().copied());
    let cone = graph.cone(passes.iter().flat_map(DraftPass::roots).chain(in_fields));
    let nodes = || cone.iter().map(|&value| graph.node(value));
    let sampled = nodes().filter_map(|node| if let Node::Sample { field, .. } = node { Some(field) } else { None });
    (nodes().flat_map(Node::taps).map(|(field, _)| field).collect(), sampled.collect())
}

struct Placer<'a> {
    draft: &'a mut Draft,
    prices: Prices,
    tapped: FxHashSet<FieldId>,
    sampled: FxHashSet<FieldId>,
    /// What each of the lowered fields has become.
    placed: Vec<Placed>,
    /// What the lowered values have become at the pixels of each size, and in unbounded fields.
    resolved: FxHashMap<Option<Shape>, Rewriter>,
    stored: FxHashMap<(Bundle, Shape), Bundle>,
}

struct Placed {
    /// The field for taps.
    tapped: FieldId,
    /// The values for samples; they have no taps.
    sampled: Bundle,
}

struct Resolver<'a> {
    graph: &'a mut Graph,
    placed: &'a [Placed],
    /// For each coordinate, what has been moved there.
    inlined: FxHashMap<[Value; 2], Rewriter>,
}

impl Rebuild for Resolver<'_> {
    fn source(&self) -> &Graph {
        self.graph
    }

    fn rebuild(&mut self, original: Value, node: Node) -> Value {
        let (ty, graph) = (self.graph.ty(original), &mut *self.graph);
        match node {
            Node::Sample { field, channel, row, col } => {
                let moved = self.inlined.entry([row, col]).or_insert_with(|| Rewriter::new(&graph.here(), &[row, col]));
                moved.apply(graph, &[self.placed[field.index()].sampled[channel as usize]])[0]
            }
            Node::Tap { field, .. } | Node::TapAt { field, .. } => {
                graph.add(node.with_field(self.placed[field.index()].tapped), ty)
            }
            node => graph.add(node, ty),
        }
    }
}

impl Placer<'_> {
    fn place(&mut self, id: FieldId, is_chosen: bool) {
        let Field { values: lowered, shape, edge } = self.draft.graph.field(id).clone();
        // An unbounded field is half of one stencil, and stays with the other half.
        let bounds = (edge != Edge::Unbounded).then_some(shape);
        let resolved = self.resolve(&lowered, bounds);
        let mut values = self.fit(&resolved, bounds);
        let (graph, is_sampled) = (&self.draft.graph, self.sampled.contains(&id));
        // A tile's padding holds anything, and a loop must see only real pixels.
        let loops = self.tapped.contains(&id) && graph.has_long_loop(&graph.cone(values.clone()));
        let must_be_stored = loops || fills_a_tile(graph, &values) || (is_sampled && !only_moves(graph, &values));

        let mut sampled = Vec::new();
        if bounds.is_some() && (is_chosen || must_be_stored) {
            let from_memory = graph.memory_dependents(&values);
            sampled = self.store(&values, shape);
            // Its other readers load it too, or a chain would compute its whole history again at each step.
            let channels = (0..values.len()).filter(|&channel| from_memory.contains(&values[channel]));
            self.replace(channels.map(|channel| (lowered[channel], sampled[channel])), shape);
            values.clone_from(&sampled);
        } else {
            if bounds.is_some() {
                // Its other readers get the very same values, so that they find them in its tile.
                let changed = (0..values.len()).filter(|&channel| values[channel] != resolved[channel]);
                self.replace(changed.map(|channel| (lowered[channel], values[channel])), shape);
            }
            if is_sampled {
                sampled = self.gather(&values, false);
            }
        }
        let tapped = self.draft.graph.add_field(Field { values, shape, edge });
        self.placed.push(Placed { tapped, sampled });
    }

    /// Inlines the samples beneath `roots`, and points their taps at the placed fields.
    fn resolve(&mut self, roots: &[Value], shape: Option<Shape>) -> Bundle {
        let (graph, placed) = (&mut self.draft.graph, &self.placed[..]);
        self.resolved
            .entry(shape)
            .or_default()
            .apply(&mut Resolver { graph, placed, inlined: FxHashMap::default() }, roots)
    }

    /// From now on, replaces each lowered value by its partner at the pixels of `shape`.
    fn replace(&mut self, pairs: impl Iterator<Item = (Value, Value)>, shape: Shape) {
        let rewriter = self.resolved.entry(Some(shape)).or_default();
        pairs.for_each(|(lowered, load)| rewriter.replace(lowered, load));
    }

    /// The same values. If even the smallest tile cannot hold them, their channels are stored a few at a time, or else
    /// their taps are read from memory. Values that are computed only within a `shape` read from the tile what it holds
    /// already.
    fn fit(&mut self, values: &[Value], shape: Option<Shape>) -> Bundle {
        let (graph, most_bytes) = (&mut self.draft.graph, self.prices.most_tile_bytes);
        let reusing = shape.map_or_else(|| values.to_vec(), |shape| reuse_tiles(graph, values, shape));
        // Half of a stencil cannot be stored, so its channels are parted along with the other half's.
        if has_a_tile(graph, &reusing, most_bytes) || shape.is_none() && each_has_a_tile(graph, values, most_bytes) {
            return reusing;
        }
        let parted = shape.and_then(|shape| Some((shape, channel_groups(graph, values, most_bytes)?)));
        let Some((shape, groups)) = parted else { return self.gather(values, true) };
        let loads: Bundle = groups.iter().flat_map(|group| self.store(&group.narrowed, shape)).collect();
        let stored: Bundle = groups.into_iter().flat_map(|group| group.values).collect();
        Rewriter::new(&stored, &loads).apply(&mut self.draft.graph, values)
    }

    /// The same values with no taps: stored, unless the taps only move pixels.
    fn without_taps(&mut self, values: &[Value], shape: Shape) -> Bundle {
        if only_moves(&self.draft.graph, values) { self.gather(values, false) } else { self.store(values, shape) }
    }

    /// Replaces each tap by its field's values at that coordinate, after storing the field if `stores`.
    fn gather(&mut self, values: &[Value], stores: bool) -> Bundle {
        let mut sources: FxHashMap<FieldId, Bundle> = FxHashMap::default();
        for value in self.draft.graph.cone(values.iter().copied()) {
            let Some((id, _)) = self.draft.graph.node(value).taps().next() else { continue };
            let field = self.draft.graph.field(id).clone();
            sources.entry(id).or_insert_with(|| match stores && field.edge != Edge::Unbounded {
                true => self.store(&field.values, field.shape),
                false => self.gather(&field.values, stores),
            });
        }
        Rewriter::default().apply(&mut Untapper { graph: &mut self.draft.graph, sources }, values)
    }

    /// Stores the values that are worth it in intermediates, one for each type, and gives their loads.
    fn store(&mut self, values: &[Value], shape: Shape) -> Bundle {
        if let Some(loads) = self.stored.get(&(values.to_vec(), shape)) {
            return loads.clone();
        }
        let (sinks, loads) = self.draft.store(values, shape);
        if !sinks.is_empty() {
            self.draft.passes.push(DraftPass { shape, sinks });
        }
        self.stored.insert((values.to_vec(), shape), loads.clone());
        loads
    }
}

/// Replaces each tap by its field's `sources` at that coordinate.
struct Untapper<'a> {
    graph: &'a mut Graph,
    sources: FxHashMap<FieldId, Bundle>,
}

impl Rebuild for Untapper<'_> {
    fn source(&self) -> &Graph {
        self.graph
    }

    fn rebuild(&mut self, original: Value, node: Node) -> Value {
        let (here, graph) = (self.graph.here(), &mut *self.graph);
        let (field, channel, at, stays_inside) = match node {
            Node::Tap { field, channel, offset } => {
                let at = [0, 1].map(|axis| {
                    let (own, Axis { scale, shift }) = (here[offset.source_axis(axis)], offset.axes[axis]);
                    let scaled = match scale {
                        Scale::Half => graph.binary_int(BinaryOp::Shr, own, 1),
                        Scale::Same => own,
                        Scale::Double => graph.binary_int(BinaryOp::Shl, own, 1),
                    };
                    graph.binary_int(BinaryOp::Add, scaled, shift.into())
                });
                (field, channel, at, offset.transposed)
            }
            Node::TapAt { field, channel, rows, cols, .. } => (
                field,
                channel,
                [graph.binary(BinaryOp::Add, here[0], rows), graph.binary(BinaryOp::Add, here[1], cols)],
                false,
            ),
            _ => return graph.rebuild(original, node),
        };
        read_at(graph, field, (channel, self.sources[&field][channel as usize]), at, stays_inside)
    }
}

/// One channel of a field at a coordinate, given that channel's `source` value.
fn read_at(
    graph: &mut Graph,
    field: FieldId,
    (channel, source): (u32, Value),
    at: [Value; 2],
    stays_inside: bool,
) -> Value {
    let field = graph.field(field).clone();
    let (here, size) = (graph.here(), graph.size_of(field.shape));
    if field.edge == Edge::Unbounded || stays_inside {
        return Rewriter::new(&here, &at).apply(graph, &[source])[0];
    }
    let inside = [0, 1].map(|axis| graph.fold_inside(&field.edge, at[axis], size[axis]));
    let value = Rewriter::new(&here, &inside).apply(graph, &[source])[0];
    let Edge::Constant(outside) = &field.edge else { return value };
    let within = [0, 1].map(|axis| graph.is_inside(at[axis], size[axis]));
    let within = graph.all(within);
    graph.select(within, value, outside[channel as usize])
}

/// Whether the taps beneath some values, if there are any, only move pixels.
fn only_moves(graph: &Graph, values: &[Value]) -> bool {
    tile_needs(graph, values).iter().all(|(_, reach)| reach.halo == [0, 0])
}

/// Whether a tile has no room for another stencil on top of these values.
fn fills_a_tile(graph: &Graph, values: &[Value]) -> bool {
    let needs = tile_needs(graph, values);
    let is_far = |reach: &Reach| reach.frame.log2.iter().any(|log2| log2.abs() > 1);
    needs.iter().any(|(_, reach)| is_far(reach)) || tile_bytes(graph, &needs) > PLANNED_TILE_BYTES
}
