//! The orders in which threads visit pixels. A walk hands chunks to the sinks' methods, and knows none of them.

mod along_rows;
mod block_per_cell;
mod fed;
mod feed;
mod fetch;
mod flat;
mod pitched;
mod separable;
mod stencil;
mod strips;

use std::fmt;

pub(crate) use fetch::Edges;

use super::emit::Emitter;
use super::method::Planner;
use super::plan::{BlockShape, Call, Choice, Layout, Order, Parameters, Partition, Schedule, Survey};
use crate::ir::{Bundle, Pass};
use strips::{Descent, DownStrips};

/// How a kernel's threads go through a pass. `Display` says so in a few words.
pub(crate) trait Walk: fmt::Display + fmt::Debug + Send + Sync {
    /// Its name, and then those of its own choices.
    fn techniques(&self) -> Vec<&'static str>;

    fn block(&self) -> BlockShape;

    /// The blocks that should fit on a multiprocessor, which bounds each thread's registers.
    fn min_blocks(&self, _: &Schedule) -> u32 {
        1
    }

    /// Whether the lanes of a warp always have neighbouring chunks of one row.
    fn has_whole_warps(&self) -> bool {
        false
    }

    /// The pixels that it has packed by the time that it feeds a chunk, as `packed0` and so on.
    fn packed_chunks(&self) -> &[Bundle] {
        &[]
    }

    /// What it computes only for the pixels that need it.
    fn choice(&self) -> Option<&Choice> {
        None
    }

    /// Whether it starts by streaming the top of its inputs, so that prefetching them pays.
    fn prefetches(&self) -> bool {
        true
    }

    /// Cuts up a call's image for a grid of up to `threads`.
    fn partition(&self, call: &Call<'_>, threads: u64) -> Partition;

    /// Lists its members of `p`.
    fn parameters(&self, list: &mut Parameters<'_>);

    /// Writes its types and functions, before the kernel's body.
    fn define(&self, _: &mut Emitter<'_>) {}

    /// Writes its loops.
    fn emit(&self, e: &mut Emitter<'_>);
}

pub(crate) fn plan(pass: &Pass, survey: &Survey, layout: Layout) -> Box<dyn Walk> {
    let down = |ragged, descent| Box::new(DownStrips::new(pass, survey, layout, Edges { ragged }, descent));
    match layout.order {
        Order::Flat { waves } => Box::new(flat::Flat::new(pass, survey, layout, waves)),
        Order::Pitched { waves } => Box::new(pitched::Pitched::new(pass, survey, layout, waves)),
        Order::BlockPerCell => Box::new(block_per_cell::BlockPerCell::new(pass, survey, layout)),
        Order::AlongRows { ragged, wide, .. } => {
            Box::new(along_rows::AlongRows::new(pass, survey, layout, Edges { ragged }, wide))
        }
        Order::Separable { ragged } => Box::new(separable::Separable::new(pass, survey, layout, Edges { ragged })),
        Order::Fed(holding) => Box::new(fed::Fed::new(pass, layout, holding)),
        Order::DownStrips { ragged, wide } => down(ragged, Descent::Teams { wide }),
        Order::WholeTiles { ragged } => down(ragged, Descent::WholeTiles),
        Order::WholeColumns { ragged } => down(ragged, Descent::WholeColumns),
        Order::Stencil { ragged, extent } => {
            Box::new(stencil::Stencil::new(pass, survey, layout, Edges { ragged }, extent))
        }
        Order::Standalone { class, .. } => match Planner::of(&pass.sinks[0]) {
            Planner::Standalone(sink) => sink.walk(pass, survey, layout, class),
            Planner::Fused(_) => unreachable!("only a standalone sink gives that order"),
        },
    }
}

/// The registers that a thread holds for the sinks. `by_columns` says that tiles have a state for each lane.
fn state_words(pass: &Pass, lanes: u32, by_columns: bool) -> u32 {
    let of_sink = |sink| match Planner::of(sink) {
        Planner::Fused(sink) => sink.registers(&pass.graph, lanes, by_columns),
        Planner::Standalone(_) => unreachable!("it is its own walk"),
    };
    pass.sinks.iter().map(of_sink).sum()
}

/// Into how many shares to cut each of so many items, so that the fewest rounds of `blocks` leave few of them idle.
fn shares(items: u64, blocks: u64) -> u64 {
    let shares_in = |rounds: u64| rounds * blocks / items;
    let is_full = |&rounds: &u64| 8 * shares_in(rounds) * items >= 7 * rounds * blocks;
    shares_in((1..=4).find(is_full).unwrap_or(4)).max(1)
}
