//! What a tile holds in shared memory, and in which order it computes that.
//!
//! A *plane* is one scalar of each pixel of a tile and its halo. A *stage* computes planes that do not need each other,
//! so they share its loads and its barrier.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cuda::plan::survey::work;
use crate::ir::{BinaryOp, Bundle, Edge, Field, FieldId, Graph, Node, Offset, Pass, Reach, Shape, Type, Value};

/// A stage takes no further field once it has so many planes, or so much work at each pixel.
const FULL_STAGE: (usize, u32) = (6, 160);
/// The most operations with a uniform operand that a reader repeats to get a field from a narrower plane.
const MAX_REPEATED: u32 = 2;

#[derive(Clone, Debug)]
pub(super) struct Stages {
    /// Producers first.
    pub list: Vec<Stage>,
    pub planes: Vec<Plane>,
    sources: FxHashMap<(FieldId, u32), Source>,
    /// One for each field.
    pub reaches: Vec<Reach>,
}

#[derive(Clone, Debug)]
pub(super) struct Stage {
    pub planes: Vec<usize>,
    pub shape: Shape,
    /// A constant edge has its values in the planes.
    pub edge: Edge,
    pub reach: Reach,
}

#[derive(Clone, Debug)]
pub(super) struct Plane {
    pub value: Value,
    /// Its value past a constant edge.
    pub outside: Option<Value>,
    /// The narrowest type that holds both.
    pub ty: Type,
    pub stage: usize,
}

/// Where a tap finds one channel of a field.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Plane(usize),
    /// The reader computes it, from these values in these planes and from other taps.
    Computed(Vec<(Value, usize)>),
}

impl Stages {
    /// Unbounded fields with up to `inlined_halo` rows of halo are left to their readers.
    pub fn new(pass: &Pass, inlined_halo: Option<u32>) -> Stages {
        let (graph, reaches) = (&pass.graph, pass.reaches());
        let probe = |value| if let Node::TapAt { field, .. } = graph.node(value) { Some(field) } else { None };
        let probed: FxHashSet<FieldId> = pass.live().into_iter().filter_map(probe).collect();
        let derived = derived_channels(graph, &reaches, &probed);
        let (mut wanted, mut sources, mut depths) = (Vec::<Wanted>::new(), FxHashMap::default(), Vec::new());
        for (id, field) in graph.fields() {
            let reach = reaches[id.index()];
            let is_inlined = field.edge == Edge::Unbounded
                && inlined_halo.is_some_and(|halo| reach.halo[0] <= halo)
                && !probed.contains(&id)
                && graph.cone(field.values.clone()).into_iter().all(|value| is_arithmetic(graph, value));
            let mut depth = depth_of(graph, &field.values, &depths);
            for (channel, &value) in field.values.iter().enumerate() {
                let mut hold = |value, outside| {
                    let plane = Wanted::add(&mut wanted, graph, (value, outside), (id, reach), &depths);
                    depth = depth.max(wanted[plane].depth);
                    plane
                };
                let source = match (derived.get(&(id, channel)), &field.edge) {
                    _ if is_inlined => Source::Computed(Vec::new()),
                    (Some(bases), _) => Source::Computed(bases.iter().map(|&base| (base, hold(base, None))).collect()),
                    (None, Edge::Constant(outside)) => Source::Plane(hold(value, Some(outside[channel]))),
                    (None, _) => Source::Plane(hold(value, None)),
                };
                sources.insert((id, channel as u32), source);
            }
            depths.push(depth);
        }
        let (list, planes) = group(graph, &wanted);
        Stages { list, planes, sources, reaches }
    }

    pub fn source(&self, field: FieldId, channel: u32) -> &Source {
        &self.sources[&(field, channel)]
    }

    /// The plane of a field that is read at run-time offsets.
    pub fn probed_plane(&self, field: FieldId, channel: u32) -> usize {
        let Source::Plane(plane) = *self.source(field, channel) else { unreachable!("a probed field is held") };
        plane
    }

    pub fn values(&self, stage: &Stage) -> Bundle {
        stage.planes.iter().map(|&plane| self.planes[plane].value).collect()
    }
}

/// Whether a value follows from its operands and the pixel's place alone, or is a tap at a fixed offset.
pub(super) fn is_arithmetic(graph: &Graph, value: Value) -> bool {
    use Node::*;
    match graph.node(value) {
        Const(_) | Param(_) | Row | Col | Tap { .. } => true,
        Unary(..) | Binary(..) | Convert(..) | Select(..) | MulAdd(..) => true,
        Step | Origin | Stride | Var(_) | Lookup { .. } | Load { .. } | Sample { .. } | TapAt { .. } => false,
        Loop { .. } | Result { .. } | List(..) => false,
    }
}

/// The values of a cone that are not the same at every pixel.
pub(super) fn varying(graph: &Graph, cone: &[Value]) -> FxHashSet<Value> {
    graph.dependents(cone, |value| {
        use Node::*;
        matches!(graph.node(value), Row | Col | Step | Origin | Stride | Var(_) | Tap { .. } | TapAt { .. })
    })
}

/// A plane that has no stage yet.
struct Wanted {
    plane: Plane,
    /// The first field that needs it.
    field: FieldId,
    reach: Reach,
    /// The longest chain of stages that ends with its own.
    depth: u32,
}

impl Wanted {
    fn add(
        wanted: &mut Vec<Wanted>,
        graph: &Graph,
        (value, outside): (Value, Option<Value>),
        (field, reach): (FieldId, Reach),
        depths: &[u32],
    ) -> usize {
        let is_same = |known: &Wanted| {
            (known.plane.value, known.plane.outside, known.reach.frame) == (value, outside, reach.frame)
                && are_alike(graph.field(known.field), graph.field(field))
        };
        let index = wanted.iter().position(is_same).unwrap_or_else(|| {
            let plane = Plane { value, outside, ty: storage_type(graph, value, outside), stage: 0 };
            wanted.push(Wanted { plane, field, reach, depth: depth_of(graph, &[value], depths) + 1 });
            wanted.len() - 1
        });
        let halo = &mut wanted[index].reach.halo;
        *halo = [0, 1].map(|axis| halo[axis].max(reach.halo[axis]));
        index
    }
}

/// Whether they have one size and one kind of edge.
fn are_alike(a: &Field, b: &Field) -> bool {
    a.shape == b.shape && std::mem::discriminant(&a.edge) == std::mem::discriminant(&b.edge)
}

fn depth_of(graph: &Graph, values: &[Value], depths: &[u32]) -> u32 {
    let taps = graph.cone(values.iter().copied()).into_iter().flat_map(|value| graph.node(value).taps());
    taps.map(|(field, _)| depths[field.index()]).max().unwrap_or(0)
}

fn storage_type(graph: &Graph, value: Value, outside: Option<Value>) -> Type {
    let range = graph.range(value).union(graph.range(outside.unwrap_or(value)));
    Graph::type_for(range, 1)
        .filter(|_| graph.ty(value).is_int() && graph.ty(value).bytes() <= 4)
        .unwrap_or(graph.ty(value))
}

fn group(graph: &Graph, wanted: &[Wanted]) -> (Vec<Stage>, Vec<Plane>) {
    let mut planes: Vec<Plane> = wanted.iter().map(|wanted| wanted.plane.clone()).collect();
    let mut order: Vec<usize> = (0..wanted.len()).collect();
    order.sort_by_key(|&plane| wanted[plane].depth);
    // Gathers and loops take few pixels at a time, which would hold back the planes beside them.
    let is_plain = |own: &Wanted| {
        let is_direct = |value| matches!(graph.node(value), Node::Load { row, col, .. } if graph.is_here(row, col));
        let cone = graph.cone([own.plane.value]);
        varying(graph, &cone).into_iter().all(|value| is_arithmetic(graph, value) || is_direct(value))
    };
    let mut stages: Vec<Stage> = Vec::new();
    for plane in order {
        let (own, field) = (&wanted[plane], graph.field(wanted[plane].field));
        let joins = |stage: &Stage| {
            let last = &wanted[*stage.planes.last().expect("a stage has a plane")];
            let cone = || graph.cone(stage.planes.iter().map(|&plane| wanted[plane].plane.value));
            let has_room = || stage.planes.len() < FULL_STAGE.0 && work(graph, &cone()) < FULL_STAGE.1;
            (last.depth, last.reach) == (own.depth, own.reach)
                && are_alike(graph.field(last.field), field)
                && (last.field == own.field || (has_room() && is_plain(last) && is_plain(own)))
        };
        planes[plane].stage = stages.iter().rposition(joins).unwrap_or_else(|| {
            stages.push(Stage { planes: Vec::new(), shape: field.shape, edge: field.edge.clone(), reach: own.reach });
            stages.len() - 1
        });
        stages[planes[plane].stage].planes.push(plane);
    }
    (stages, planes)
}

/// The channels that are cheaper to compute at each tap than to hold, with the values that are held instead. So a tile
/// holds the bytes `x` and `y` for the floats `x`, `x * x` and `x * y`.
fn derived_channels(
    graph: &Graph,
    reaches: &[Reach],
    probed: &FxHashSet<FieldId>,
) -> FxHashMap<(FieldId, usize), Bundle> {
    // A border that copies pixels gives the same before a function as after it.
    let copies = |field: &Field| !matches!(field.edge, Edge::Unbounded | Edge::Constant(_));
    let mut channels = Vec::new();
    for (id, field) in graph.fields().filter(|(id, field)| copies(field) && !probed.contains(id)) {
        let varying = varying(graph, &graph.cone(field.values.clone()));
        for (channel, &value) in field.values.iter().enumerate() {
            let mut bases = Vec::new();
            peel(graph, value, (&varying, field), (MAX_REPEATED, true), &mut bases);
            channels.push((id, channel, bases));
        }
    }
    let bytes = |value| storage_type(graph, value, None).bytes() as f64;
    let share = |id: FieldId, base: Value| {
        let shares = |(other, _, bases): &&(FieldId, usize, Bundle)| {
            bases.contains(&base)
                && are_alike(graph.field(id), graph.field(*other))
                && reaches[id.index()].frame == reaches[other.index()].frame
        };
        bytes(base) / channels.iter().filter(shares).count() as f64
    };
    let saves = |(id, channel, bases): &&(FieldId, usize, Bundle)| {
        bases.iter().map(|&base| share(*id, base)).sum::<f64>() < 0.75 * bytes(graph.field(*id).values[*channel])
    };
    channels.iter().filter(saves).map(|(id, channel, bases)| ((*id, *channel), bases.clone())).collect()
}

/// Finds what a value is made of by widening, by up to so many operations with a uniform operand, and by one product.
fn peel(
    graph: &Graph,
    value: Value,
    (varying, field): (&FxHashSet<Value>, &Field),
    (operations, has_product): (u32, bool),
    bases: &mut Bundle,
) {
    use BinaryOp::*;
    let bytes = |value| storage_type(graph, value, None).bytes();
    let left = match graph.node(value) {
        _ if !varying.contains(&value) => return,
        Node::Tap { field: held, offset, .. }
            if offset == Offset::shifted(0, 0) && are_alike(graph.field(held), field) =>
        {
            return;
        }
        Node::Convert(_, inner) if bytes(inner) <= bytes(value) => Some((operations, has_product)),
        Node::Binary(Add | Sub | Mul, a, b) if !(varying.contains(&a) && varying.contains(&b)) => {
            operations.checked_sub(1).map(|left| (left, has_product))
        }
        Node::Binary(Mul, ..) if has_product => Some((operations, false)),
        _ => None,
    };
    match left {
        Some(left) => {
            graph.node(value).operands().for_each(|operand| peel(graph, operand, (varying, field), left, bases))
        }
        None if bases.contains(&value) => {}
        None => bases.push(value),
    }
}
