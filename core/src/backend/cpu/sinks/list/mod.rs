//! Lists. A sweep chooses pixels, in row-major order or by a key, and their items are then computed and written.

mod best;
mod first;
mod suppress;

use gridfuse_codegen::ir::{Graph, ListTarget, Listing, Shape, Slot};
use rayon::prelude::*;

use super::{Context, SinkCode, per_pixel};
use crate::Result;
use crate::backend::cpu::area::{Area, Span};
use crate::backend::cpu::code::{Builder, Evaluator, Function};
use crate::backend::cpu::loops::moves;
use crate::backend::cpu::raster::Raster;

/// The items that one thread computes at a time.
const ITEMS_OF_A_TASK: usize = 1 << 14;

pub(super) fn compile(graph: &Graph, builder: &mut Builder, shape: Shape, sink: &Listing) -> Box<dyn SinkCode> {
    let writer = Writer {
        item: Function::new(graph, &sink.at, &sink.item),
        total: sink.total.map(|total| Function::new(graph, &[], &[total])),
        shape,
        limit: sink.limit,
        target: sink.target,
    };
    let flag = per_pixel(builder, sink.flag);
    let Some(ranking) = &sink.ranking else { return Box::new(first::First { flag, writer }) };
    let suppressor = ranking.suppression.as_ref().map(|it| suppress::Suppressor::new(graph, sink.at, it));
    let key = (per_pixel(builder, ranking.key), graph.ty(ranking.key).bytes());
    Box::new(best::Best { flag, key, suppressor, writer })
}

/// The last stage of every list.
struct Writer {
    item: Function,
    total: Option<Function>,
    shape: Shape,
    limit: Slot,
    target: ListTarget,
}

impl Writer {
    fn limit(&self, context: &Context<'_>) -> usize {
        context.arguments[self.limit as usize] as usize
    }

    /// Runs a function of a row and a column at some pixels.
    ///
    /// # Safety
    /// The evaluator has lanes for them all, and there is at least one.
    unsafe fn run_at(&self, context: &Context<'_>, evaluator: &mut Evaluator<'_>, indices: &[u64]) {
        let cols = self.shape.get(context.arguments).1;
        // SAFETY: the caller's promise.
        unsafe {
            for (lane, index) in indices.iter().enumerate() {
                evaluator.set(0, lane, index / cols);
                evaluator.set(1, lane, index % cols);
            }
            evaluator.run(indices.len());
        }
    }

    /// Writes the items of the pixels at some row-major `indices`, which are no more than the limit.
    ///
    /// # Safety
    /// The context is as `PassCode::run` requires, and nothing else writes this list.
    unsafe fn write(&self, context: &Context<'_>, indices: &[u64], mut total: u64) -> Result<()> {
        // SAFETY: the caller's promise. Each task writes items of its own.
        unsafe {
            let tasks = indices.par_chunks(ITEMS_OF_A_TASK).enumerate();
            tasks.try_for_each(|(task, indices)| self.write_items(context, task * ITEMS_OF_A_TASK, indices))?;
            if let Some(function) = &self.total {
                let mut evaluator = function.prepare(context.arguments, 1)?;
                evaluator.run(1);
                total = evaluator.get(0, 0);
            }
            let counts = match self.target {
                ListTarget::Host { output } => context.output(output, 2),
                ListTarget::Device { items, counts } => {
                    let rest = items.shape().get(context.arguments).0 as usize - indices.len();
                    let end = Raster::of_view(items, context.arguments).at(indices.len() as i64, 0);
                    end.write_bytes(0, rest * items.pixel_bytes());
                    Raster::of_view(counts, context.arguments).at(0, 0).cast()
                }
            };
            counts.cast::<[u64; 2]>().write([indices.len() as u64, total]);
        }
        Ok(())
    }

    unsafe fn write_items(&self, context: &Context<'_>, first: usize, indices: &[u64]) -> Result<()> {
        let lanes = self.item.code.best_lanes().min(indices.len());
        // SAFETY: the caller's promise; the target has room for the limit.
        unsafe {
            let mut evaluator = self.item.prepare(context.arguments, lanes)?;
            for (indices, first) in indices.chunks(lanes).zip((first..).step_by(lanes)) {
                self.run_at(context, &mut evaluator, indices);
                let (len, each) = (indices.len(), evaluator.outputs().len());
                match self.target {
                    ListTarget::Host { output } => {
                        let words = context.output(output, 2 + (first + len) * each).add(2 + first * each);
                        for (part, (lanes, bytes)) in evaluator.outputs().enumerate() {
                            moves::to_words(bytes, words.add(part), each, lanes, len);
                        }
                    }
                    ListTarget::Device { items, .. } => {
                        let rows = Area { rows: Span::new(first as i64, len), cols: Span::new(0, 1) };
                        Raster::of_view(items, context.arguments)
                            .write_channels(rows, each, |part| evaluator.output(part));
                    }
                }
            }
        }
        Ok(())
    }
}
