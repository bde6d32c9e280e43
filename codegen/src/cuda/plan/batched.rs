//! The few layouts that between them serve every item of a batch.

use super::layout::{CLASSED_OPERANDS, anchor, enlarges, is_flat, widest_separable_lanes};
use super::survey::Kind;
use super::tuning::*;
use super::{Extent, Holding, Layout, Order, Policy, Survey, alignment};
use crate::cuda::method::Planner;
use crate::ir::Pass;

impl Layout {
    /// The quickest comes first, and the last serves any item. `example` is the argument block of one.
    pub(crate) fn for_batch(pass: &Pass, survey: &Survey, example: &[u64], policy: Policy) -> Vec<Layout> {
        // A small item would leave most of a large block idle.
        let threads = (survey.is_persistent() || survey.kind == Kind::Stencil).then_some(SMALL_THREADS);
        let policy = Policy { threads: policy.threads.or(threads), ..policy };
        let mut layouts = match Planner::of(&pass.sinks[0]) {
            Planner::Standalone(sink) => sink.batch_layouts(pass, survey, example, policy),
            Planner::Fused(_) => Layout::for_sweeps(pass, survey, policy),
        };
        layouts.dedup();
        layouts.into_iter().map(|layout| Layout { is_batched: true, ..layout }).collect()
    }

    fn for_sweeps(pass: &Pass, survey: &Survey, policy: Policy) -> Vec<Layout> {
        let usual = survey.lanes.min(1 << survey.column_lanes.ilog2());
        let lanes = policy.lanes.filter(|_| survey.kind != Kind::Stencil).unwrap_or(usual);
        let lanes = if survey.kind == Kind::Fed { 1 } else { lanes };
        let general = |order| Layout { threads: policy.threads, ..Layout::assuming_nothing(order, lanes) };
        let ideal = |order| general(order).with_best_alignments(survey);
        match survey.kind {
            Kind::Pointwise => {
                let pitched = Order::Pitched { waves: false };
                let can_be_flat = !survey.needs_coordinates && survey.operands.iter().all(|operand| !operand.displaced);
                let best = ideal(if can_be_flat { Order::Flat { waves: false } } else { pitched });
                // Chunks line up with the anchor wherever it starts, if it has an odd count of channels.
                let may_miss = anchor(survey).is_some_and(|it| it.displaced || it.view.channels.is_multiple_of(2));
                [best, ideal(pitched).general(survey)].into_iter().chain(may_miss.then(|| general(pitched))).collect()
            }
            Kind::AlongRows => {
                let separable = survey.separation.as_ref().map(|_| Layout {
                    lanes: policy.lanes.unwrap_or(widest_separable_lanes(pass, survey).min(BATCHED_SEPARABLE[0])),
                    threads: policy.threads.or(Some(SMALL_THREADS)),
                    ..general(Order::Separable { ragged: false })
                });
                let rest = [
                    ideal(Order::AlongRows { ragged: false, wide: true, waves: false }),
                    general(Order::AlongRows { ragged: true, wide: false, waves: false }),
                ];
                separable.map(|layout| layout.with_best_alignments(survey)).into_iter().chain(rest).collect()
            }
            Kind::DownColumns => vec![
                ideal(Order::DownStrips { ragged: false, wide: true }),
                general(Order::DownStrips { ragged: true, wide: false }),
            ],
            Kind::Stencil => vec![
                ideal(Order::Stencil { ragged: false, extent: Extent::Small(BATCH_SHARES[0]) }),
                general(Order::Stencil { ragged: true, extent: Extent::Small(BATCH_SHARES[1]) }),
            ],
            Kind::Fed => [Holding::Stacks, Holding::Rows, Holding::Scratch].map(|it| general(Order::Fed(it))).into(),
            Kind::Standalone => unreachable!("it classes its own calls"),
        }
    }

    fn with_best_alignments(mut self, survey: &Survey) -> Layout {
        for (index, operand) in survey.operands.iter().enumerate().take(CLASSED_OPERANDS) {
            let chunk = if survey.kind == Kind::Stencil { 0 } else { operand.pixel_bytes() * self.lanes };
            self.alignments |= u128::from(alignment(chunk.into()).ilog2()) << (4 * index);
        }
        self.aligned_pixels = ((1u64 << survey.gathered.len().min(CLASSED_OPERANDS)) - 1) as u32;
        self
    }

    /// Whether one of those layouts is right for an item, and suits it.
    pub(crate) fn serves(self, pass: &Pass, survey: &Survey, arguments: &[u64], policy: Policy) -> bool {
        let (rows, cols) = pass.shape.get(arguments);
        let lanes = u64::from(self.lanes);
        let suits = match self.order {
            Order::Flat { .. } => is_flat(pass, survey, arguments, self.lanes),
            Order::Pitched { .. } => true,
            Order::AlongRows { .. } | Order::DownStrips { .. } => {
                cols.is_multiple_of(lanes) && cols > u64::from(survey.narrow_row_chunks()) * lanes
            }
            Order::Separable { .. } => cols.is_multiple_of(lanes) && cols > 16 && enlarges(survey, arguments, rows),
            Order::Stencil { .. } => cols.is_multiple_of(16) && rows.min(cols) >= MIN_BATCH_SIDE,
            Order::Fed(holding) => holding == Holding::of(pass, arguments),
            Order::Standalone { .. } => Layout::new(pass, survey, arguments, policy).order == self.order,
            Order::BlockPerCell | Order::WholeTiles { .. } | Order::WholeColumns { .. } => {
                unreachable!("{:?} serves only some sizes", self.order)
            }
        };
        suits && {
            let found = Layout::assuming_nothing(self.order, self.lanes).with_alignments(survey, arguments);
            let is_aligned =
                |index: usize| (found.alignments >> (4 * index)) & 15 >= (self.alignments >> (4 * index)) & 15;
            self.aligned_pixels & !found.aligned_pixels == 0
                && (matches!(self.order, Order::Flat { .. })
                    || (0..survey.operands.len().min(CLASSED_OPERANDS)).all(is_aligned))
        }
    }
}
