//! What a pass asks of a kernel, whatever its arguments are.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::gathers::gathered_views;
use super::tuning::*;
use super::{Chip, Separation, alignment};
use crate::cuda::method::{Demand, Planner};
use crate::ir::{Enclosing, Graph, Grouping, Node, Pass, Table, Value, View};

/// A view that is read or written a chunk at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub view: View,
    pub loaded: bool,
    pub stored: bool,
    /// It is stored at other rows than those being computed.
    pub displaced: bool,
}

impl Operand {
    pub fn pixel_bytes(self) -> u32 {
        self.view.pixel_bytes() as u32
    }
}

/// The kinds of work in a pass, which settle how it can be walked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Pixels may be visited in any order.
    Pointwise,
    /// Some sinks reduce each row, or its pixels share the arithmetic of sampling; and none reduces tiles.
    AlongRows,
    /// Some sinks reduce tiles or columns.
    DownColumns,
    /// It has fields.
    Stencil,
    /// It has a feeder.
    Fed,
    /// Its one sink visits pixels in an order of its own.
    Standalone,
}

/// Facts about a pass that do not depend on its arguments.
#[derive(Clone, Debug)]
pub struct Survey {
    pub(crate) chip: Chip,
    /// One for each sink.
    pub(crate) demands: Vec<Demand>,
    /// Stored views first.
    pub(crate) operands: Vec<Operand>,
    /// The views that it reads at computed coordinates.
    pub(crate) gathered: Vec<View>,
    pub(crate) kind: Kind,
    /// It needs a pixel's row or column for more than finding that pixel.
    pub(crate) needs_coordinates: bool,
    /// Most of what it reads is gathered.
    pub(crate) resamples: bool,
    /// The scalars that it reads at computed coordinates, for each pixel.
    pub(crate) gathers: u32,
    /// Some of those are read in a loop, so a pixel takes long, whatever its code.
    pub(crate) gathers_in_loop: bool,
    /// It interpolates at any coordinates, as a warp does.
    pub(crate) gathers_squares: bool,
    /// How its resampling falls apart by rows and columns, if it does and no sink is grouped.
    pub(crate) separation: Option<Separation>,
    /// The primitives that it computes at each pixel.
    pub(crate) work: u32,
    /// Each pixel may loop for long. A thread then takes one at a time, so that a warp's are neighbours and end together.
    pub(crate) has_long_loop: bool,
    /// See [`Pass::rereads`].
    rereads: bool,
    /// The pixels in a chunk, unless a policy says otherwise.
    pub(crate) lanes: u32,
    /// The most pixels in a chunk when each has a state of its own.
    pub(crate) column_lanes: u32,
}

impl Survey {
    /// Looks a pass over.
    pub fn new(pass: &Pass, chip: Chip) -> Survey {
        let graph = &pass.graph;
        let demands: Vec<Demand> = pass.sinks.iter().map(|sink| Planner::of(sink).demand(graph)).collect();
        let mut operands: Vec<Operand> = Vec::new();
        for stored in demands.iter().filter_map(|demand| demand.stored) {
            if !operands.iter().any(|operand| operand.view == stored.view) {
                operands.push(stored);
            }
        }
        for view in direct_views(graph, &pass.live()) {
            match operands.iter_mut().find(|operand| operand.view == view) {
                Some(operand) => operand.loaded = true,
                None => operands.push(Operand { view, loaded: true, stored: false, displaced: false }),
            }
        }

        let cone = graph.cone(pass.pixel_values());
        let resamples = resamples(graph, &cone, &operands);
        let groups = |is: fn(Grouping) -> bool| pass.sinks.iter().any(|sink| is(sink.grouping()));
        let kind = if pass.sinks[0].is_standalone() {
            Kind::Standalone
        } else if pass.feeder.is_some() {
            Kind::Fed
        } else if graph.fields().len() > 0 {
            Kind::Stencil
        } else if groups(|grouping| matches!(grouping, Grouping::Tiles(_))) {
            Kind::DownColumns
        } else if resamples || groups(|grouping| matches!(grouping, Grouping::Rows(_))) {
            Kind::AlongRows
        } else {
            Kind::Pointwise
        };
        let work = work(graph, &cone);
        let moving = graph.dependents(&cone, |value| graph.node(value) == Node::Col);
        let is_gather =
            |&&value: &&Value| matches!(graph.node(value), Node::Load { row, col, .. } if !graph.is_here(row, col));
        let mut enclosing = Enclosing::default();
        enclosing.learn(graph, &cone);
        let loops = Vec::from_iter(cone.iter().filter_map(|&value| graph.loop_parts(value)));
        let is_within = |value: Value, turns: fn(u32) -> bool| {
            loops.iter().any(|whole| turns(whole.expected_turns) && enclosing.of(value).contains(&whole.turn))
        };
        let usual = || moving.iter().filter(is_gather).filter(|&&value| !is_within(value, |turns| turns == 0));
        let (gathers, gathers_in_loop) =
            (usual().count() as u32, usual().any(|&value| is_within(value, |turns| turns > 1)));
        // A sample at any coordinates has a short way for the inside of its source, and a branch for the rest.
        let is_seldom = |&value: &Value| is_within(value, |turns| turns == 0);
        let gathers_squares = resamples && !gathers_in_loop && cone.iter().filter(is_gather).any(is_seldom);
        let lanes = match resamples {
            true if gathers_in_loop => 1,
            true => gathering_lanes(&operands, gathers).max(if gathers_squares { 2 } else { 1 }),
            false => streaming_lanes(&operands, work),
        };
        let has_long_loop = graph.has_long_loop(&cone);
        let may_separate = kind == Kind::AlongRows && !has_long_loop && !groups(|grouping| grouping != Grouping::Whole);
        let fits = |parts: &Separation| {
            parts.column_words(graph) <= SEPARABLE_WORDS && words(graph, &parts.of_row) <= MAX_ROW_WORDS
        };
        Survey {
            separation: may_separate.then(|| Separation::of(pass)).flatten().filter(fits),
            has_long_loop,
            rereads: pass.rereads,
            chip,
            needs_coordinates: needs_coordinates(graph, &demands, &cone),
            gathered: gathered_views(pass),
            kind,
            resamples,
            gathers,
            gathers_in_loop,
            gathers_squares,
            work,
            lanes: if has_long_loop { 1 } else { lanes },
            column_lanes: column_lanes(&demands),
            demands,
            operands,
        }
    }

    /// Whether a thread carries state from chunk to chunk. The grid is then no larger than the GPU holds at once, and
    /// its blocks loop.
    pub(crate) fn is_persistent(&self) -> bool {
        self.demands.iter().any(|demand| demand.has_state)
    }

    /// See [`Demand::parts_lanes`].
    pub(crate) fn parts_lanes(&self) -> bool {
        self.demands.iter().any(|demand| demand.parts_lanes)
    }

    /// Whether blocks take the image from its end, which the cache still holds. Blocks that loop would not gain.
    pub(crate) fn runs_backwards(&self) -> bool {
        self.rereads && !self.is_persistent() && self.kind != Kind::Standalone
    }

    /// A row of more chunks than this is wide enough for a whole warp.
    pub(crate) fn narrow_row_chunks(&self) -> u32 {
        if self.resamples || self.kind == Kind::DownColumns { 16 } else { 16 * MAX_ROW_UNROLL }
    }

    /// The largest full state of a fold over tiles.
    pub(crate) fn column_state_bytes(&self) -> u32 {
        self.demands.iter().filter(|demand| demand.column_words > 0).map(|demand| demand.state_bytes).max().unwrap_or(0)
    }

    /// The shared memory in which a block folds whole columns, one sink after another.
    pub(crate) fn column_bytes(&self, lanes: u32) -> u32 {
        self.column_state_bytes() * lanes * COLUMN_THREADS
    }

    pub(crate) fn operand_index(&self, view: View) -> usize {
        self.operands.iter().position(|operand| operand.view == view).expect("the survey found every operand")
    }

    /// The views that it loads in chunks.
    pub(crate) fn loaded_views(&self) -> impl Iterator<Item = View> {
        self.operands.iter().filter(|operand| operand.loaded).map(|operand| operand.view)
    }

    /// What it loads in chunks, for each pixel.
    pub(crate) fn loaded_bytes(&self) -> u32 {
        self.operands.iter().filter(|operand| operand.loaded).map(|operand| operand.pixel_bytes()).sum()
    }
}

/// The views that a cone loads at the very pixel, in order.
pub(crate) fn direct_views(graph: &Graph, cone: &[Value]) -> Vec<View> {
    let mut seen = FxHashSet::default();
    let direct = |&value: &Value| match graph.node(value) {
        Node::Load { view, row, col, .. } if graph.is_here(row, col) && seen.insert(view) => Some(view),
        _ => None,
    };
    cone.iter().filter_map(direct).collect()
}

/// The tables whose index depends on a pixel's value.
pub(crate) fn indexed_tables(pass: &Pass) -> BTreeSet<Table> {
    let graph = &pass.graph;
    let of_pixels = graph
        .dependents(&pass.live(), |value| matches!(graph.node(value), Node::Load { .. }) || graph.node(value).is_tap());
    let table = |value| if let Node::Lookup { table, .. } = graph.node(value) { Some(table) } else { None };
    of_pixels.into_iter().filter_map(table).collect()
}

/// A rough count of instructions, at least 1.
pub(crate) fn work(graph: &Graph, cone: &[Value]) -> u32 {
    graph.cost(cone).max(1)
}

/// The 32-bit registers that some values take.
pub(crate) fn words(graph: &Graph, values: &[Value]) -> u32 {
    values.iter().map(|&value| graph.ty(value).bytes().div_ceil(4) as u32).sum()
}

fn needs_coordinates(graph: &Graph, demands: &[Demand], cone: &[Value]) -> bool {
    let is_coordinate = |value: Value| matches!(graph.node(value), Node::Row | Node::Col);
    let computes_with_them = |&value: &Value| match graph.node(value) {
        Node::Load { row, col, .. } if graph.is_here(row, col) => false,
        node => node.operands().any(is_coordinate),
    };
    cone.iter().any(computes_with_them) || demands.iter().flat_map(|demand| &demand.data).copied().any(is_coordinate)
}

/// Whether most of what it reads is gathered from computed rows and columns.
pub(crate) fn resamples(graph: &Graph, cone: &[Value], operands: &[Operand]) -> bool {
    let place = |&value: &Value| match graph.node(value) {
        Node::Load { row, col, .. } if !graph.is_here(row, col) => Some((row, col)),
        _ => None,
    };
    let is_computed = |&(row, col): &(Value, Value)| graph.as_const(row).is_none() && graph.as_const(col).is_none();
    let places = cone.iter().filter_map(place).filter(is_computed).collect::<FxHashSet<_>>().len();
    places >= 4 || (places > 0 && !operands.iter().any(|operand| operand.loaded))
}

/// Gathers coalesce when neighbouring threads have neighbouring pixels, so chunks are just wide enough to store
/// words, and not even that if gathers outnumber stores.
fn gathering_lanes(operands: &[Operand], gathers: u32) -> u32 {
    let stored = operands.iter().filter(|operand| operand.stored && gathers < MANY_GATHERS);
    stored.map(|operand| 4 / alignment(operand.pixel_bytes().into()).min(4)).max().unwrap_or(1)
}

/// Enough for the narrowest operand to move 16 bytes at a time, as far as the wider ones allow.
pub(crate) fn streaming_lanes(operands: &[Operand], work: u32) -> u32 {
    let filling = |operand: &Operand| 16 / alignment(operand.pixel_bytes().into());
    let mut lanes = operands.iter().map(filling).max().unwrap_or(16);
    lanes = operands.iter().filter(|operand| operand.stored).map(filling).fold(lanes, u32::min);
    let widest = operands.iter().map(|operand| operand.pixel_bytes()).max().unwrap_or(0);
    let all: u32 = operands.iter().map(|operand| operand.pixel_bytes()).sum();
    while lanes > 1
        && (lanes * widest > MAX_OPERAND_BYTES || lanes * all > MAX_CHUNK_BYTES || lanes * work > MAX_UNROLLED_NODES)
    {
        lanes /= 2;
    }
    lanes
}

/// A reduction over tiles keeps a burst for each lane.
fn column_lanes(demands: &[Demand]) -> u32 {
    match demands.iter().map(|demand| demand.column_words).sum::<u32>() {
        0 => 16,
        words => 1 << (MAX_COLUMN_WORDS / words).clamp(1, MAX_COLUMN_LANES).ilog2(),
    }
}
