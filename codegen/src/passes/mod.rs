//! From a tape to a program, one pass at a time.

mod extract;
mod lower;
mod narrow;
mod place;
mod reuse;

use crate::ir::{Graph, Intermediate, Output, Program, Shape, Sink, Slot, Value, View};
use crate::tape::Tape;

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

/// A program whose sinks still share one graph.
struct Draft {
    graph: Graph,
    /// In the order in which they must run.
    sweeps: Vec<Sweep>,
    intermediates: Vec<Intermediate>,
    outputs: Vec<Output>,
    /// The first argument word that nothing uses yet.
    next_slot: Slot,
}

impl Draft {
    /// An image with a channel for each of `values`, which have one type.
    fn add_intermediate(&mut self, values: &[Value], shape: Shape) -> View {
        let view = View { slot: self.next_slot, ty: self.graph.ty(values[0]), channels: values.len() as u32 };
        self.next_slot += 4;
        self.intermediates.push(Intermediate { view, shape });
        view
    }
}

/// Sinks that will share a pass.
struct Sweep {
    shape: Shape,
    sinks: Vec<Sink>,
}

/// Lowers a tape and runs every pass.
pub fn compile(tape: &Tape) -> Result<Program, Refusal> {
    let mut draft = lower::lower(tape)?;
    place::place_fields(&mut draft)?;
    reuse::reuse_fields(&mut draft);
    narrow::narrow_sums(&mut draft);
    extract::extract_passes(draft)
}

/// Stops a graph that has grown far past the limit. Dead nodes and other kernels' count too, hence the margin.
fn check_growth(graph: &Graph) -> Result<(), Refusal> {
    if graph.len() > 8 * MAX_NODES { Err(Refusal::TooManyNodes(graph.len())) } else { Ok(()) }
}
