//! Cuts a stencil whose pixels are too wide for any tile into groups of channels that each have one.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::tile::{has_a_tile, smallest_tile_pixels, tile_needs};
use crate::ir::{Bundle, Edge, Field, FieldId, Graph, Node, Rebuild, Rewriter, Value};

/// Storing a value and loading it again must save at least so many taps.
const LEAST_TAPS_A_VALUE: usize = 3;

/// One channel of a field.
type Plane = (FieldId, u32);
type Planes = BTreeSet<Plane>;

/// Values that are to be stored by one pass.
pub(super) struct Group {
    pub values: Bundle,
    /// The same, over fields that have no other channels.
    pub narrowed: Bundle,
}

/// Groups that hold every tap beneath `roots`, if each has a tile of at most so many bytes.
pub(super) fn channel_groups(graph: &mut Graph, roots: &[Value], most_bytes: usize) -> Option<Vec<Group>> {
    let cone = graph.cone(roots.iter().copied());
    let mut needs = Needs::of(graph, roots);
    let taps: Bundle = cone.iter().copied().filter(|&value| graph.node(value).is_tap()).collect();
    let of_taps: Vec<Planes> = taps.iter().map(|&tap| needs.planes(graph, &[tap])).collect();
    // Half of the room leaves a group a tile that is larger than its halo.
    let limit = of_taps.iter().map(|planes| needs.bytes(graph, planes)).fold(most_bytes / 2, usize::max);

    let mut fitting: FxHashMap<Value, Planes> = FxHashMap::default();
    for &value in cone.iter().filter(|&&value| is_of_its_pixel(graph.node(value))) {
        let operands: Option<Vec<&Planes>> = graph.node(value).operands().map(|own| fitting.get(&own)).collect();
        let own = taps.binary_search(&value).ok().map(|place| &of_taps[place]);
        let planes = operands.map(|operands| operands.into_iter().chain(own).flatten().copied().collect());
        fitting.extend(planes.filter(|planes| needs.bytes(graph, planes) <= limit).map(|planes| (value, planes)));
    }
    let mut cut = graph.frontier(roots, |value| fitting.contains_key(&value));
    cut.retain(|value| !fitting[value].is_empty());
    if !taps.iter().all(|tap| fitting.contains_key(tap)) || taps.len() < LEAST_TAPS_A_VALUE * cut.len() {
        return None;
    }

    cut.sort_by_key(|value| &fitting[value]);
    let mut groups: Vec<(Bundle, Planes)> = Vec::new();
    for value in cut {
        match groups.last_mut().map(|(values, planes)| (values, &*planes | &fitting[&value], planes)) {
            Some((values, both, planes)) if needs.bytes(graph, &both) <= limit => {
                values.push(value);
                *planes = both;
            }
            _ => groups.push((vec![value], fitting[&value].clone())),
        }
    }
    let group = |(values, planes): (Bundle, Planes)| {
        let narrowed = narrowed(graph, &values, &planes);
        has_a_tile(graph, &narrowed, most_bytes).then_some(Group { values, narrowed })
    };
    groups.into_iter().map(group).collect()
}

/// Whether each of some values has a tile when it is alone.
pub(super) fn each_has_a_tile(graph: &mut Graph, values: &[Value], most_bytes: usize) -> bool {
    let mut needs = Needs::of(graph, values);
    values.iter().all(|&value| {
        let planes = needs.planes(graph, &[value]);
        let alone = narrowed(graph, &[value], &planes);
        has_a_tile(graph, &alone, most_bytes)
    })
}

/// Whether another pass could compute it from its operands.
fn is_of_its_pixel(node: Node) -> bool {
    use Node::*;
    !matches!(node, Step | Origin | Stride | Var(_) | Loop { .. } | List(..))
}

fn tapped_plane(node: Node) -> Option<Plane> {
    match node {
        Node::Tap { field, channel, .. } | Node::TapAt { field, channel, .. } => Some((field, channel)),
        _ => None,
    }
}

/// What parts of some values need of their tile.
struct Needs {
    /// Those of each field in the smallest tile.
    pixels: FxHashMap<FieldId, usize>,
    beneath: FxHashMap<Plane, Planes>,
}

impl Needs {
    fn of(graph: &Graph, roots: &[Value]) -> Needs {
        let mut pixels = FxHashMap::default();
        for (id, reach) in tile_needs(graph, roots) {
            *pixels.entry(id).or_default() += smallest_tile_pixels(reach);
        }
        Needs { pixels, beneath: FxHashMap::default() }
    }

    /// The planes that some values tap, directly or through others.
    fn planes(&mut self, graph: &Graph, values: &[Value]) -> Planes {
        let tapped = |values: &[Value]| -> Planes {
            graph.cone(values.iter().copied()).into_iter().filter_map(|value| tapped_plane(graph.node(value))).collect()
        };
        let (mut found, mut pending) = (Planes::new(), tapped(values));
        // A field taps only earlier ones, so none comes up twice.
        while let Some(plane @ (id, channel)) = pending.pop_last() {
            found.insert(plane);
            let own = || tapped(&[graph.field(id).values[channel as usize]]);
            pending.extend(&*self.beneath.entry(plane).or_insert_with(own));
        }
        found
    }

    fn bytes(&self, graph: &Graph, planes: &Planes) -> usize {
        let scalar = |&(id, channel): &Plane| graph.ty(graph.field(id).values[channel as usize]).bytes();
        planes.iter().map(|plane| self.pixels[&plane.0] * scalar(plane)).sum()
    }
}

/// The same values, over fields that have only these planes.
fn narrowed(graph: &mut Graph, values: &[Value], planes: &Planes) -> Bundle {
    let (mut mover, mut moved) = (Mover { graph, planes: BTreeMap::new() }, Rewriter::default());
    for own in Vec::from_iter(planes.iter().copied()).chunk_by(|a, b| a.0 == b.0) {
        let Field { values, shape, edge } = mover.graph.field(own[0].0).clone();
        let kept = |all: &[Value]| -> Bundle { own.iter().map(|&(_, channel)| all[channel as usize]).collect() };
        let edge = if let Edge::Constant(outside) = &edge { Edge::Constant(kept(outside)) } else { edge };
        let values = moved.apply(&mut mover, &kept(&values));
        let new = mover.graph.add_field(Field { values, shape, edge });
        mover.planes.extend(own.iter().zip(0..).map(|(&old, channel)| (old, (new, channel))));
    }
    moved.apply(&mut mover, values)
}

/// Points taps at other planes.
struct Mover<'a> {
    graph: &'a mut Graph,
    planes: BTreeMap<Plane, Plane>,
}

impl Rebuild for Mover<'_> {
    fn source(&self) -> &Graph {
        self.graph
    }

    fn rebuild(&mut self, original: Value, mut node: Node) -> Value {
        if let Node::Tap { field, channel, .. } | Node::TapAt { field, channel, .. } = &mut node {
            (*field, *channel) = self.planes[&(*field, *channel)];
        }
        self.graph.rebuild(original, node)
    }
}
