//! The kinds of sink. Each has three parts: what is compiled once, what a run shares, and what a thread keeps.

mod components;
mod correlation;
mod fold;
mod histogram;
mod integral;
mod keyed;
mod list;
mod store;
mod target;

use std::marker::PhantomData;

use gridfuse_codegen::ir::{Grouping, Pass, Shape, Sink, Value, View};
use rustc_hash::FxHashSet;

use super::PassCode;
use super::area::Area;
use super::code::{Builder, Level, Machine, Register};
use super::layout::{Layout, Walk};
use super::matching::Matcher;
use crate::Result;

/// What a sink becomes.
pub(super) enum Compiled {
    /// Part of a sweep, which other sinks may share.
    InSweep(Box<dyn SinkCode>),
    /// The sink is alone in its pass, and visits its pixels in a way of its own.
    WholePass(Box<dyn PassCode>),
}

/// Adds what a sink needs at each pixel to the pass's code, which reads the `loaded` views. This is the one place in
/// the CPU back end that lists the kinds of sink.
#[warn(clippy::wildcard_enum_match_arm)]
pub(super) fn compile(pass: &Pass, sink: &Sink, loaded: &FxHashSet<View>, builder: &mut Builder) -> Compiled {
    let graph = &pass.graph;
    Compiled::InSweep(match sink {
        Sink::Store(sink) => {
            Box::new(store::Store::new(graph, builder, sink.view, sink.row, &sink.values, loaded.contains(&sink.view)))
        }
        Sink::Reduce(sink) => Box::new(fold::Reduce::new(graph, builder, &sink.fold, sink.grouping, &sink.target)),
        Sink::Count(sink) => {
            Box::new(histogram::Count::new(graph, builder, &sink.histogram, sink.grouping, &sink.target))
        }
        Sink::Keyed(sink) => Box::new(keyed::Keyed::new(graph, builder, sink)),
        Sink::List(sink) => list::compile(graph, builder, pass.shape, sink),
        Sink::Components(sink) => Box::new(components::Components::new(builder, sink)),
        Sink::Correlation(sink) => return Compiled::WholePass(Box::new(correlation::Correlator::new(pass, sink))),
        Sink::Match(matching) => return Compiled::WholePass(Box::new(Matcher::new(pass, matching))),
        Sink::Integral(sink) => {
            let values = sink.values.iter().map(|&value| per_pixel(builder, value)).collect();
            Box::new(integral::Integral { view: sink.view, values, axes: sink.axes })
        }
    })
}

fn per_pixel(builder: &mut Builder, value: Value) -> Register {
    let register = builder.value(value);
    builder.result(register, Level::Pixel)
}

/// The rows and columns of a cell, at most those of the image.
fn cell_size(grouping: Grouping, image: Area, arguments: &[u64]) -> [usize; 2] {
    let (rows, cols) = match grouping {
        Grouping::Whole => (u64::MAX, u64::MAX),
        Grouping::Rows(slot) | Grouping::Tiles(slot) => Shape(slot).get(arguments),
    };
    [rows.min(image.rows.len() as u64) as usize, cols.min(image.cols.len() as u64) as usize]
}

pub(super) trait SinkCode: Send + Sync {
    /// Its own work for each pixel, in the measure of `Code::cost`.
    fn cost(&self) -> usize;

    /// Whether it gives the same result when dense images are taken as one long row.
    fn ignores_rows(&self) -> bool;

    /// The view that it writes at the pixel being visited, if it does.
    fn written_at_pixel(&self) -> Option<View> {
        None
    }

    /// Whether all that it does is to copy registers to an image.
    fn only_copies(&self) -> bool {
        false
    }

    /// The most lanes that its own code can have.
    fn most_lanes(&self) -> usize {
        usize::MAX
    }

    /// The order that suits it. The pass takes the greatest.
    fn walk(&self, _image: Area, _arguments: &[u64]) -> Walk {
        Walk::Across
    }

    /// # Safety
    /// The context is as `PassCode::run` requires. The run is finished at most once, after all of its tasks.
    unsafe fn start<'a>(&'a self, context: &'a Context) -> Result<Box<dyn SinkRun + 'a>>;
}

pub(super) trait SinkRun: Sync {
    fn worker(&self) -> Result<Box<dyn SinkWorker + '_>>;

    /// After every worker has retired.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// # Safety
/// The unsafe methods take the thread's one machine for the pass's code, and the layout's patches of the current
/// task in the layout's order. No other worker has that task.
pub(super) trait SinkWorker {
    fn begin_task(&mut self, _task: usize, _area: Area) -> Result<()> {
        Ok(())
    }

    /// Before the code runs on a patch.
    unsafe fn before(&mut self, _machine: &mut Machine, _patch: Area) {}

    /// After the code has run on a patch.
    unsafe fn after(&mut self, machine: &mut Machine, patch: Area) -> Result<()>;

    unsafe fn end_task(&mut self, _machine: &mut Machine) -> Result<()> {
        Ok(())
    }

    /// After the thread's last task.
    fn retire(&mut self) -> Result<()> {
        Ok(())
    }
}

/// What the sinks of one run share.
pub(super) struct Context<'a> {
    pub arguments: &'a [u64],
    pub layout: &'a Layout,
    outputs: *mut [u64],
    offsets: &'a [usize],
    borrow: PhantomData<&'a mut [u64]>,
}

// SAFETY: threads write different words of the outputs, or add to them atomically.
unsafe impl Sync for Context<'_> {}

impl<'a> Context<'a> {
    pub fn new(arguments: &'a [u64], layout: &'a Layout, outputs: &'a mut [u64], offsets: &'a [usize]) -> Self {
        Context { arguments, layout, outputs, offsets, borrow: PhantomData }
    }

    /// The start of an output of so many words.
    fn output(&self, output: usize, words: usize) -> *mut u64 {
        assert!(self.offsets[output] + words <= self.outputs.len(), "an output has its full length");
        self.outputs.cast::<u64>().wrapping_add(self.offsets[output])
    }
}
