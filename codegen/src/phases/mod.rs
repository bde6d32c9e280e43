//! The compiler's phases, from a tape to a program. Debug builds verify the IR after each.

mod candidates;
mod channels;
mod choose;
mod cost;
mod draft;
mod extract;
mod feed;
mod keys;
mod lists;
mod lower;
mod merge;
mod narrow;
mod order;
mod place;
mod prices;
mod produce;
mod prune;
mod reuse;
mod share;
#[cfg(test)]
mod tests;
mod tile;

use crate::ir::verify::{Level, verify};
use crate::ir::{Graph, Program};
use crate::tape::Tape;
pub use cost::size_class;
use draft::{Draft, DraftPass};
pub use merge::Merger;
pub use prices::Prices;

/// The most IR nodes in one kernel.
pub const MAX_NODES: usize = 100_000;

/// Why a tape has no program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A kernel would have this many nodes, more than [`MAX_NODES`].
    TooManyNodes(usize),
    /// A result is written to pixels of another channel count.
    #[allow(missing_docs)]
    Channels { result: usize, destination: usize },
}

/// Lowers a tape and runs every phase. The program is right for any arguments, and planned for sizes like these.
pub fn compile(tape: &Tape, prices: Prices, arguments: &[u64]) -> Result<Program, Refusal> {
    let mut draft = lower::lower(tape)?;
    debug_assert_eq!(draft.verify(Level::Lowered), Ok(()), "after lower");
    prune::prune_states(&mut draft);
    debug_assert_eq!(draft.verify(Level::Lowered), Ok(()), "after prune");
    place::place_values(&mut draft, if tape.is_batched { prices.for_one_item() } else { prices }, arguments)?;
    if tape.is_batched {
        draft.weighed.clear();
    }
    order::order_passes(&mut draft);
    debug_assert_eq!(draft.verify(Level::Placed), Ok(()), "after place and order");
    narrow::narrow_sums(&mut draft);
    debug_assert_eq!(draft.verify(Level::Placed), Ok(()), "after narrow");
    let fed = if prices.holds_rows { feed::pair_passes(&mut draft) } else { Vec::new() };
    share::share_buffers(&mut draft, &fed);
    let mut program = Program { is_batched: tape.is_batched, ..extract::extract_passes(draft)? };
    let passes = program.passes.iter().map(|pass| (&pass.graph, &pass.sinks[..]));
    debug_assert_eq!(verify(passes, &program.intermediates, Level::Extracted), Ok(()), "after extract");
    feed::merge_passes(&mut program, &fed);
    Ok(program)
}

/// Stops a graph that has grown far past the limit. Dead nodes and other kernels' count too, hence the margin.
fn check_growth(graph: &Graph) -> Result<(), Refusal> {
    if graph.len() > 8 * MAX_NODES { Err(Refusal::TooManyNodes(graph.len())) } else { Ok(()) }
}
