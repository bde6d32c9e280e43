//! The values that the planner may store, and what each of them computes and reads by itself.
//!
//! Every field is a candidate. So is an operation's result that has several readers, that ends a long run of work, or
//! that reads other pixels and meets another such result.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, DraftPass};
use crate::ir::{Bundle, Enclosing, FieldId, Graph, Node, Offset, Value, View};

/// A run of operations with no other reader gets a candidate after this much work, so that it can be cut.
const LONGEST_RUN: u32 = 128;
/// The least guess at the turns of a loop that may be long.
const LONG_LOOP_TURNS: u32 = 32;

pub(super) struct Candidate {
    pub values: Bundle,
    pub field: Option<FieldId>,
    /// The work of it and of all beneath it, with what is shared counted each time.
    pub total_work: u32,
    /// It has a stencil that nothing else reads.
    pub has_own_stencil: bool,
}

/// Each candidate comes after those that it reads.
#[derive(Default)]
pub(super) struct Candidates {
    pub list: Vec<Candidate>,
    /// The index of each field's candidate.
    pub of_fields: Vec<usize>,
    owners: FxHashMap<Value, usize>,
}

/// What is read at the pixel itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Candidate(usize),
    View(View),
}

/// What some values need, down to the candidates beneath them.
#[derive(Default)]
pub(super) struct Region {
    /// Its primitives in the code, but for the loads of its sources.
    pub code: u32,
    /// Its primitives at each pixel, with each turn of a loop.
    pub work: f64,
    /// The scalars that it loads at computed places, at each pixel.
    pub gathers: f64,
    /// The words of the argument block that it reads.
    pub arguments: u32,
    pub has_long_loop: bool,
    /// The most loops whose count is an argument that lie within each other.
    pub counted_depth: usize,
    pub sources: Vec<Source>,
    /// For each field and each way to scale a tap, the furthest shifts.
    pub taps: Vec<(FieldId, Offset)>,
    /// For each sampled field: at how many places in the code, and how often at each pixel.
    pub samples: BTreeMap<FieldId, (u32, f64)>,
}

impl Region {
    /// Whether it has taps that do more than move pixels.
    pub fn has_stencil(&self) -> bool {
        self.taps.iter().any(|(_, offset)| offset.axes.iter().any(|axis| axis.shift != 0))
    }

    fn reads_other_pixels(&self) -> bool {
        !(self.taps.is_empty() && self.samples.is_empty())
    }

    pub fn candidates(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().filter_map(|source| if let Source::Candidate(index) = source { Some(*index) } else { None })
    }
}

impl Candidates {
    pub fn find(draft: &Draft) -> Candidates {
        let graph = &draft.graph;
        let all = Candidates::every_result(draft);
        let own = all.list.iter().enumerate().map(|(index, own)| all.region(graph, &own.values, Some(index), 1.0));
        let roots = draft.passes.iter().map(|pass| all.region(graph, &pass.roots(), None, 1.0));
        let regions: Vec<Region> = own.chain(roots).collect();
        let mut readers = vec![0; regions.len()];
        regions.iter().flat_map(Region::candidates).for_each(|index| readers[index] += 1);

        // For each region with those that it absorbs: its work, its total work, and what it reads of other pixels.
        let mut merged: Vec<(u32, u32, bool, bool)> = Vec::new();
        let mut is_kept: Vec<bool> = readers.iter().map(|&readers| readers > 1).collect();
        for region in &regions {
            let own: Vec<usize> = region.candidates().filter(|&index| readers[index] == 1).collect();
            let moving =
                own.iter().filter(|&&index| merged[index].2).count() + usize::from(region.reads_other_pixels());
            let (mut work, mut has_stencil) = (region.code, region.has_stencil());
            for index in own {
                let (its_work, _, moves, its_stencil) = merged[index];
                is_kept[index] = (moves && moving > 1) || work + its_work > LONGEST_RUN.max(2 * region.code);
                work += if is_kept[index] { 0 } else { its_work };
                has_stencil |= its_stencil;
            }
            let total = region.candidates().map(|index| merged[index].1).fold(region.code, u32::saturating_add);
            merged.push((work, total, moving > 0, has_stencil));
        }

        let mut kept = Candidates::default();
        for (index, candidate) in all.list.into_iter().enumerate() {
            if is_kept[index] || candidate.field.is_some() {
                let (_, total_work, _, has_own_stencil) = merged[index];
                kept.push(Candidate { total_work, has_own_stencil, ..candidate });
            }
        }
        kept
    }

    /// The result of each operation, and each field with its values, in the order in which they were made.
    fn every_result(draft: &Draft) -> Candidates {
        let (graph, mut all) = (&draft.graph, Candidates::default());
        // A channel that nothing reads is not stored with the others.
        let in_fields = graph.fields().flat_map(|(_, field)| field.values.iter().copied());
        let live = graph.cone(draft.passes.iter().flat_map(DraftPass::roots).chain(in_fields));
        let is_placed = |value| matches!(graph.node(value), Node::Row | Node::Col) || graph.node(value).is_tap();
        let varying = graph.dependents(&live, is_placed);
        let add = |all: &mut Candidates, values: &Bundle, field: Option<FieldId>| {
            let mut seen = FxHashSet::default();
            let is_new = |value: &Value| {
                varying.contains(value)
                    && !graph.is_free(*value)
                    && !all.owners.contains_key(value)
                    && seen.insert(*value)
            };
            let new: Bundle = values.iter().copied().filter(is_new).collect();
            let both = [(!new.is_empty()).then_some((new, None)), field.map(|id| (values.clone(), Some(id)))];
            for (values, field) in both.into_iter().flatten() {
                all.push(Candidate { values, field, total_work: 0, has_own_stencil: false });
            }
        };
        let mut fields = graph.fields().peekable();
        for (values, fields_so_far) in draft.results.iter().chain([&(Vec::new(), usize::MAX)]) {
            while let Some((id, field)) = fields.next_if(|(id, _)| id.index() < *fields_so_far) {
                add(&mut all, &field.values, Some(id));
            }
            add(&mut all, values, None);
        }
        all
    }

    fn push(&mut self, candidate: Candidate) {
        match candidate.field {
            Some(_) => self.of_fields.push(self.list.len()),
            None => self.owners.extend(candidate.values.iter().map(|&value| (value, self.list.len()))),
        }
        self.list.push(candidate);
    }

    /// The region of the candidate at `index`, or of a pass. A short loop whose count is an argument takes `turns`.
    pub fn region(&self, graph: &Graph, values: &[Value], index: Option<usize>, turns: f64) -> Region {
        let owner = |value| self.owners.get(&value).copied().filter(|&owner| index.is_none_or(|index| owner < index));
        let cone = graph.cone_until(values.iter().copied(), |value| owner(value).is_some());
        let inputs = cone.iter().flat_map(|&value| graph.node(value).operands()).chain(values.iter().copied());
        let mut region = Region {
            has_long_loop: graph.has_long_loop(&cone),
            sources: inputs.filter_map(owner).map(Source::Candidate).collect(),
            ..Region::default()
        };
        let (repeats, mut places) = (Repeats::new(graph, &cone, turns), FxHashSet::default());
        for &value in &cone {
            let (node, times) = (graph.node(value), repeats.of(value));
            node.taps().for_each(|(field, offset)| add_tap(&mut region.taps, field, offset));
            match node {
                Node::Load { view, row, col, .. } if graph.is_here(row, col) => {
                    region.sources.push(Source::View(view));
                    continue;
                }
                Node::Load { .. } => region.gathers += times,
                Node::Param(_) => region.arguments += 1,
                Node::Sample { field, row, col, .. } if places.insert((field, row, col)) => {
                    let (copies, reads) = region.samples.entry(field).or_default();
                    (*copies, *reads) = (*copies + 1, *reads + times);
                }
                _ => {}
            }
            region.counted_depth = region.counted_depth.max(repeats.counted_depth(value));
            let cost = graph.cost(&[value]);
            region.code += cost;
            region.work += times * f64::from(cost);
        }
        region.sources.sort_unstable();
        region.sources.dedup();
        region
    }
}

fn add_tap(taps: &mut Vec<(FieldId, Offset)>, field: FieldId, offset: Offset) {
    let way = |offset: &Offset| (offset.axes.map(|axis| axis.scale), offset.transposed);
    match taps.iter_mut().find(|(id, known)| *id == field && way(known) == way(&offset)) {
        Some((_, known)) => known
            .axes
            .iter_mut()
            .zip(offset.axes)
            .for_each(|(own, other)| own.shift = own.shift.abs().max(other.shift.abs())),
        None => taps.push((field, offset)),
    }
}

/// How often each value of a cone is computed at one pixel.
#[derive(Default)]
struct Repeats {
    enclosing: Enclosing,
    /// For the `turn` of each loop, a guess at its turns.
    turns: FxHashMap<Value, f64>,
    /// The `turn` of each loop whose count is an argument.
    counted: FxHashSet<Value>,
}

impl Repeats {
    fn new(graph: &Graph, cone: &[Value], counted_turns: f64) -> Repeats {
        let mut repeats = Repeats::default();
        repeats.enclosing.learn(graph, cone);
        for whole in cone.iter().filter_map(|&value| graph.loop_parts(value)) {
            let turns = match (whole.expected_turns, whole.count(graph)) {
                (_, Some(count)) => graph.as_const(count).map_or(counted_turns, |n| n as f64),
                (turns @ ..=2, _) => turns.into(),
                (turns, _) => turns.max(LONG_LOOP_TURNS).into(),
            };
            repeats.turns.insert(whole.turn, turns);
            repeats
                .counted
                .extend(whole.count(graph).filter(|&count| graph.as_const(count).is_none()).and(Some(whole.turn)));
        }
        repeats
    }

    fn counted_depth(&self, value: Value) -> usize {
        self.enclosing.of(value).iter().filter(|turn| self.counted.contains(turn)).count()
    }

    fn of(&self, value: Value) -> f64 {
        self.enclosing.of(value).iter().filter_map(|turn| self.turns.get(turn)).product()
    }
}
