//! The image is one long row, and a warp takes a span of it at a time.

use std::fmt;

use super::{Walk, state_words};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{BlockShape, Call, Granularity, Layout, Parameters, Partition, Pieces, Survey};
use crate::cuda::site::{Fill, Place};
use crate::ir::Pass;

#[derive(Debug)]
pub(super) struct Flat {
    block: BlockShape,
    /// A last, partial round is dealt out over all blocks. A grid of several waves evens itself out.
    spreads: bool,
}

impl Flat {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, waves: bool) -> Flat {
        let bytes = if survey.is_persistent() { PERSISTENT_BYTES_IN_FLIGHT } else { BYTES_IN_FLIGHT };
        let unroll = BlockShape::unroll(survey, layout.lanes, MAX_UNROLL, bytes);
        let block = BlockShape::streaming(survey, layout, unroll, state_words(pass, layout.lanes, false));
        Flat { block, spreads: survey.is_persistent() && !waves }
    }

    fn span(&self) -> u64 {
        (32 * self.block.lanes * self.block.unroll).into()
    }
}

impl Walk for Flat {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["flat"]
    }

    fn block(&self) -> BlockShape {
        self.block
    }

    fn partition(&self, call: &Call<'_>, _: u64) -> Partition {
        let (spans, rest) = (call.rows * call.cols / self.span(), call.rows * call.cols % self.span());
        Partition { pieces: Pieces::Spans, threads: (spans * 32).max(rest), granularity: Granularity::Warp }
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        list.word("spans", |call, _| call.rows * call.cols / self.span());
    }

    fn emit(&self, e: &mut Emitter<'_>) {
        let (span, place) = (self.span(), Place::Linear { index: "index" });
        let position = format!("const u64 index = span * {span} + (u * 32 + thread % 32) * {};", self.block.lanes);
        e.name_thread(self.spreads);
        let spans = match self.spreads {
            true => {
                "for (u64 done = 0, span; (span = done + grid.warp_in_round(p.spans - done)) < p.spans; done += threads / 32)"
            }
            false => "for (u64 span = thread / 32; span < p.spans; span += threads / 32)",
        };
        e.block(spans, |e| {
            e.unrolled(
                &position,
                |e, view, fetch| e.issue(view, fetch, place),
                |e| {
                    if e.schedule.survey.parts_lanes() {
                        say!(e, "__syncwarp();");
                    }
                    e.statements(&position);
                    e.feed_fetched(place, Fill::Whole, None);
                },
            );
        });

        say!(e, "// The rest goes to the threads that have had the least to do.\n_Pragma(\"unroll 1\")");
        let rest = format!(
            "for (u64 index = p.spans * {span} + (threads - 1 - thread); index < p.rows * p.cols; index += threads)"
        );
        e.block(&rest, |e| e.feed_pixel(place, None));
    }
}

impl fmt::Display for Flat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one long row")
    }
}
