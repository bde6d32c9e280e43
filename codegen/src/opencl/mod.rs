//! A program as OpenCL C 1.2.
//!
//! The kernels are plain: they assume no width of a subgroup, and no work-group waits for another, so a pass may be
//! several launches. None depends on how its images lie in memory, so a program is built once.

mod cells;
mod chunks;
mod components;
mod correlation;
mod counts;
mod fold;
mod integral;
mod keyed;
mod launches;
mod list;
mod matching;
mod planes;
mod ranking;
mod sorted;
mod split;
mod sweep;
mod tiles;
mod values;
mod writer;

use crate::ir::{BinaryOp, Graph, Node, Pass, Program, Sink, Type, UnaryOp, Value, View};
use launches::Planner;
pub use launches::{Launch, Launches, OFFSET_BITS};
use split::Split;
pub use writer::Kernel;
use writer::{Unit, Writer};

/// What the kernels need to know of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its compute units.
    pub units: u32,
    /// The most work-items in a group: a power of two.
    pub group: u32,
    /// The local memory of a group.
    pub local_bytes: u32,
    /// The most bytes of a kernel's parameters.
    pub parameter_bytes: u32,
}

impl Target {
    /// The share of local memory for the fields of a tile. Folds have a quarter, and histograms an eighth.
    pub fn tile_bytes(self) -> u32 {
        self.local_bytes / 8 * 5 - RESERVED_BYTES.min(self.local_bytes / 8)
    }

    /// So many work-items fill the device.
    fn filling(self) -> u64 {
        u64::from(self.units) * 2048
    }
}

/// The local memory that a driver may take for itself.
const RESERVED_BYTES: u32 = 256;

/// What a program needs that a device may lack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// It has an `F64`.
    pub doubles: bool,
    /// It divides `F32`s, or takes their roots.
    pub exact_division: bool,
}

impl Needs {
    /// Looks a program over.
    pub fn of(program: &Program) -> Needs {
        let has = |is: fn(&Graph, Value) -> bool| {
            program.passes.iter().any(|pass| pass.live().into_iter().any(|value| is(&pass.graph, value)))
        };
        Needs {
            doubles: has(|graph, value| graph.ty(value) == Type::F64),
            exact_division: has(|graph, value| {
                let rounds =
                    matches!(graph.node(value), Node::Binary(BinaryOp::Div, ..) | Node::Unary(UnaryOp::Sqrt, _));
                rounds && graph.ty(value) == Type::F32
            }),
        }
    }
}

/// Adds the launches of some kernels, for one call.
type Steps = Box<dyn Fn(&mut Planner<'_>) + Send + Sync>;

/// The kernels of a program, and how to launch them.
pub struct Script {
    /// One translation unit.
    pub source: String,
    /// In the order in which a [`Launch`] numbers them.
    pub kernels: Vec<Kernel>,
    target: Target,
    /// For each pass, the images that it keeps in scratch, and its steps.
    passes: Vec<(Vec<View>, Vec<Steps>)>,
}

impl Script {
    /// Writes them. The program was planned with [`Prices::opencl`](crate::phases::Prices::opencl).
    pub fn new(program: &Program, target: Target) -> Script {
        let mut unit = Unit::new(target, program.is_batched);
        let of_pass = |pass| {
            let Split { parts, spilled } = Split::of(pass);
            (spilled, parts.iter().map(|part| write(&mut unit, part)).collect())
        };
        let passes = program.passes.iter().map(of_pass).collect();
        let (source, kernels) = unit.finish();
        Script { source, kernels, target, passes }
    }

    /// The launches of a pass that has pixels. Output `i` starts at word `offsets[i]` of the results, and so
    /// many `items` of a batch share the device.
    pub fn launches(
        &self,
        (index, pass): (usize, &Pass),
        arguments: &[u64],
        offsets: &[usize],
        items: usize,
    ) -> Launches {
        let (spilled, steps) = &self.passes[index];
        let mut planner = Planner::new(self, pass.shape, spilled, (arguments, offsets));
        planner.share_with(items);
        steps.iter().for_each(|steps| steps(&mut planner));
        planner.finish()
    }
}

/// This is the one place here that lists the kinds of sink.
#[warn(clippy::wildcard_enum_match_arm)]
fn write(unit: &mut Unit, part: &Pass) -> Steps {
    let w = &mut Writer::new(unit, part);
    match &part.sinks[0] {
        Sink::Store(_) => sweep::write(w),
        sink @ (Sink::Reduce(_) | Sink::Count(_)) if split::is_swept(sink) => sweep::write(w),
        Sink::Reduce(sink) => cells::write_fold(w, sink),
        Sink::Count(sink) => cells::write_counts(w, sink),
        Sink::Keyed(sink) => keyed::write(w, sink),
        Sink::List(sink) => list::write(w, sink),
        Sink::Components(sink) => components::write(w, sink),
        Sink::Correlation(sink) => correlation::write(w, sink),
        Sink::Integral(sink) => integral::write(w, sink),
        Sink::Match(sink) => matching::write(w, sink),
    }
}
