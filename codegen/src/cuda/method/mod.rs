//! How each sink is done on a GPU. A method's file has all of it: when it is chosen, its shared memory, its scratch and
//! parameters, and its code at each site of a walk.
//!
//! A new kind of sink implements [`Fused`] and [`Method`], or else [`Standalone`] and [`Walk`], and joins
//! [`Planner::of`].

mod atomic_keys;
mod bitmap;
mod block_histogram;
mod column_fold;
mod components;
mod correlation;
mod counts;
mod fold;
mod global_histogram;
mod group_fold;
mod integral;
mod items;
mod keyed;
mod matcher;
mod packed_histogram;
mod ranking;
mod row_fold;
mod sorted_keys;
mod store;
mod target;
mod tile_fold;
mod tile_row;
mod warp;
mod warp_histogram;
mod warp_tile_fold;

use std::fmt;

use fold::FoldCode;
pub(crate) use store::{is_exchanged, put_pixel, unrounded};

use super::emit::Emitter;
use super::plan::{Call, Layout, Operand, Parameters, Planning, Policy, Survey};
use super::site::{Chunk, Group, Name, RowPart, RowRun, Strip};
use super::walk::Walk;
use crate::ir::{Bundle, Graph, Pass, Sink};

/// A sink, as the planner sees it.
pub(crate) enum Planner<'a> {
    Fused(&'a dyn Fused),
    Standalone(&'a dyn Standalone),
}

impl Planner<'_> {
    pub fn of(sink: &Sink) -> Planner<'_> {
        match sink {
            Sink::Store(sink) => Planner::Fused(&**sink),
            Sink::Reduce(sink) => Planner::Fused(&**sink),
            Sink::Count(sink) => Planner::Fused(&**sink),
            Sink::Keyed(sink) => Planner::Fused(&**sink),
            Sink::List(sink) if sink.ranking.is_some() => Planner::Standalone(&**sink),
            Sink::List(sink) => Planner::Fused(&**sink),
            Sink::Components(sink) => Planner::Standalone(&**sink),
            Sink::Correlation(sink) => Planner::Standalone(&**sink),
            Sink::Integral(sink) => Planner::Standalone(&**sink),
            Sink::Match(sink) => Planner::Standalone(&**sink),
        }
    }

    pub fn demand(&self, graph: &Graph) -> Demand {
        match self {
            Planner::Fused(sink) => sink.demand(graph),
            Planner::Standalone(sink) => sink.demand(),
        }
    }

    pub fn method(&self, planning: &mut Planning<'_>) -> Option<Box<dyn Method>> {
        match self {
            Planner::Fused(sink) => Some(sink.method(planning)),
            Planner::Standalone(_) => None,
        }
    }
}

/// What a sink asks of any kernel, before the walk is chosen.
#[derive(Clone, Debug)]
pub(crate) struct Demand {
    /// Its part of the kernel's name.
    pub name: &'static str,
    /// The values that it takes at each pixel, other than to find where it writes.
    pub data: Bundle,
    /// The view that it writes a chunk at a time.
    pub stored: Option<Operand>,
    /// A thread carries something for it from chunk to chunk.
    pub has_state: bool,
    /// The size of its full state, if it is a fold, and else 0.
    pub state_bytes: u32,
    /// The registers that it needs for each lane of a chunk, when a thread walks down tiles.
    pub column_words: u32,
    /// The bytes of `staging` that it needs for each warp, and once more for the block.
    pub staging_row: u32,
    /// It takes an even share of the shared memory that is left.
    pub shares_memory: bool,
    /// It combines floats, so the order in which a kernel takes pixels shows in its last bits.
    pub rounds: bool,
    /// It has branches after which the compiler leaves a warp's lanes apart, so a walk should bring them together.
    pub parts_lanes: bool,
}

impl Demand {
    /// Of a sink that has state, and asks for nothing else.
    fn new(name: &'static str, data: Bundle) -> Demand {
        Demand {
            name,
            data,
            stored: None,
            has_state: true,
            state_bytes: 0,
            column_words: 0,
            staging_row: 0,
            shares_memory: false,
            parts_lanes: false,
            rounds: false,
        }
    }

    pub fn is_fold(&self) -> bool {
        self.state_bytes > 0
    }
}

/// A sink that shares a walk with others.
pub(crate) trait Fused {
    fn demand(&self, graph: &Graph) -> Demand;

    /// About how many registers a thread holds for it. `by_columns` says that tiles have a state for each lane.
    fn registers(&self, _graph: &Graph, _lanes: u32, _by_columns: bool) -> u32 {
        2
    }

    fn method(&self, planning: &mut Planning<'_>) -> Box<dyn Method>;
}

/// A sink that is not one sweep over pixels, and so is its own walk.
pub(crate) trait Standalone {
    fn demand(&self) -> Demand;

    /// Classes a call, under [`Order::Standalone`](super::plan::Order::Standalone).
    fn layout(&self, pass: &Pass, survey: &Survey, arguments: &[u64], policy: Policy) -> Layout;

    /// The layouts of a batch's kernel, of which the last serves any call. By default all calls have one layout.
    fn batch_layouts(&self, pass: &Pass, survey: &Survey, example: &[u64], policy: Policy) -> Vec<Layout> {
        vec![self.layout(pass, survey, example, policy)]
    }

    fn walk(&self, pass: &Pass, survey: &Survey, layout: Layout, class: [u64; 3]) -> Box<dyn Walk>;
}

/// One way to do a fused sink. The hooks that write code come in the order in which they run. The names that a method
/// declares end with its sink's number.
#[allow(unused_variables)]
pub(crate) trait Method: fmt::Debug + Send + Sync {
    /// Its name, and then those of its own choices.
    fn techniques(&self) -> Vec<&'static str>;

    /// Lists its scratch, and its other members of `a`.
    fn parameters(&self, list: &mut Parameters<'_>) {}

    /// How many threads its finish has work for. A grid has that many even for a small image.
    fn finishing_threads(&self, call: &Call<'_>) -> u64 {
        0
    }

    /// What it needs at each pixel that other sinks may need too.
    fn inputs(&self, graph: &Graph) -> Bundle;

    /// The fold whose burst runs on from chunk to chunk. The walk closes it before it is full.
    fn running_fold(&self) -> Option<&FoldCode> {
        None
    }

    /// Whether the block must meet after `begin`.
    fn begins_in_shared_memory(&self) -> bool {
        false
    }

    /// The row before which a walk down a strip must stop and call `cut`.
    fn next_cut(&self) -> Option<String> {
        None
    }

    /// Writes its types and functions, before the kernel's body.
    fn define(&self, e: &mut Emitter<'_>) {}

    /// Before the walk. The kernel before may still be running, so this must not touch global memory.
    fn begin(&self, e: &mut Emitter<'_>) {}

    fn open_strip(&self, e: &mut Emitter<'_>, strip: Strip) {}

    /// Before the rows whose loads are issued together.
    fn open_rows(&self, e: &mut Emitter<'_>) {}

    fn open_chunk(&self, e: &mut Emitter<'_>, chunk: &Chunk) {}

    /// At each lane `x` of a chunk, even one past the edge of the image.
    fn lane(&self, e: &mut Emitter<'_>) {}

    /// At each lane `x` that is in the image.
    fn pixel(&self, e: &mut Emitter<'_>, chunk: &Chunk) {}

    fn close_chunk(&self, e: &mut Emitter<'_>, chunk: &Chunk) {}

    fn close_row(&self, e: &mut Emitter<'_>, part: RowPart) {}

    fn close_rows(&self, e: &mut Emitter<'_>, strip: Strip, rows: RowRun) {}

    /// After a `row` that may end the band or a row of tiles, with the whole team present.
    fn cut(&self, e: &mut Emitter<'_>, strip: Strip, row: Name) {}

    /// After the bands that a block takes of one strip, with the whole block present. It is the strip's block `rank`.
    fn close_block_strip(&self, e: &mut Emitter<'_>, strip: Strip, rank: Name) {}

    /// Its hooks for a result that a group of blocks shares.
    fn in_group(&self) -> Option<&dyn GroupMethod> {
        None
    }

    /// After the walk.
    fn finish(&self, e: &mut Emitter<'_>) {}

    /// Its hook for after all blocks have met. Having one makes the launch cooperative.
    fn after_barrier(&self) -> Option<&dyn BarrierMethod> {
        None
    }
}

/// How a method finishes a result that a [`Group`] of blocks shares, with no barrier across the grid.
#[allow(unused_variables)]
pub(crate) trait GroupMethod {
    /// Whether the result is the whole image's, and not each cell's.
    fn is_whole(&self) -> bool;

    /// Adds the block's share to global memory, and waits for nothing. The block has met.
    fn flush(&self, e: &mut Emitter<'_>, group: &Group) {}

    /// Whether it has a `fold`.
    fn folds(&self) -> bool {
        false
    }

    /// Folds across the group. Every thread must call `meanwhile` once, after the block has met and before any wait.
    fn fold(&self, e: &mut Emitter<'_>, group: &Group, meanwhile: &str) {}

    /// A `GridSync` for each cell, if it needs `finish_in_last_block`.
    fn tickets(&self) -> Option<String> {
        None
    }

    /// In the block that was the last of its group to flush.
    fn finish_in_last_block(&self, e: &mut Emitter<'_>, group: &Group) {}

    /// Before the block takes another cell.
    fn restart(&self, e: &mut Emitter<'_>);
}

/// How a method finishes once every block has done its walk.
pub(crate) trait BarrierMethod {
    fn finish_after_barrier(&self, e: &mut Emitter<'_>);
}
