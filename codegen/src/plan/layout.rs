//! The class of a call's addresses and pitches.

use super::matcher::RowClass;
use super::survey::Kind;
use super::tuning::{MAX_ROW_UNROLL, VAST_BYTES};
use super::{Operand, Policy, Survey, alignment};
use crate::ir::{Grouping, Pass, Sink};

/// What a kernel may assume about memory. Calls of one tape and one layout share a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The operands are one long, aligned row.
    pub(crate) flat: bool,
    /// A row may end in the middle of a chunk.
    pub(crate) ragged: bool,
    /// Rows are long enough for each team to be a whole warp.
    pub(crate) wide: bool,
    /// So they are, and every sink that has tiles is a fold of each whole column.
    pub(crate) by_columns: bool,
    /// It is a plain reduction of so much that a grid of several waves pays.
    pub(crate) vast: bool,
    /// The base-2 logarithm of each operand's alignment, in four bits. Those that do not fit are taken as unaligned.
    alignments: u128,
    pub(crate) lanes: u32,
    pub(crate) threads: Option<u32>,
    /// Of a matcher's descriptors.
    pub(crate) rows: Option<RowClass>,
}

const CLASSED_OPERANDS: usize = 32;

impl Layout {
    /// Classes a call.
    pub fn new(pass: &Pass, survey: &Survey, arguments: &[u64], policy: Policy) -> Layout {
        if let Sink::Match(matching) = &pass.sinks[0] {
            let rows = Some(RowClass::new(matching, arguments, policy));
            return Layout {
                flat: false,
                ragged: false,
                wide: false,
                vast: false,
                by_columns: false,
                alignments: 0,
                lanes: 1,
                threads: None,
                rows,
            };
        }
        let (rows, cols) = pass.shape.get(arguments);
        let lanes = match survey.kind {
            Kind::Stencil | Kind::Integral => survey.lanes,
            _ => policy.lanes.unwrap_or(survey.lanes),
        };
        let is_flat = |operand: &Operand| {
            let bytes = u64::from(operand.pixel_bytes());
            let aligned = alignment(operand.view.address(arguments)) >= alignment(bytes * u64::from(lanes));
            aligned && !operand.displaced && (rows == 1 || operand.view.pitch(arguments) == cols * bytes)
        };
        let pointwise = survey.kind == Kind::Pointwise;
        let flat = pointwise && !survey.needs_coordinates && survey.operands.iter().all(is_flat);
        let ragged = !pointwise && !cols.is_multiple_of(if survey.kind == Kind::Stencil { 16 } else { lanes.into() });
        let wide = match survey.kind {
            Kind::AlongRows if !survey.resamples => cols > u64::from(16 * MAX_ROW_UNROLL * lanes),
            Kind::AlongRows | Kind::DownColumns => cols > u64::from(16 * lanes),
            _ => false,
        };
        let has_no_other_tiles = |sink: &Sink| match sink.grouping() {
            tiles @ Grouping::Tiles(_) => {
                matches!(sink, Sink::Reduce { .. }) && tiles.cells(pass.shape, arguments).grid == (1, cols)
            }
            _ => true,
        };
        let by_columns = wide && survey.kind == Kind::DownColumns && pass.sinks.iter().all(has_no_other_tiles);
        let is_plain = |sink: &Sink| matches!(sink, Sink::Reduce { .. } | Sink::Store { .. });
        let vast = matches!(survey.kind, Kind::Pointwise | Kind::AlongRows)
            && pass.sinks.iter().all(is_plain)
            && pass.sinks.iter().any(|sink| matches!(sink, Sink::Reduce { .. }))
            && (rows * cols).saturating_mul(survey.loaded_bytes().into()) >= VAST_BYTES
            && policy == Policy::default();
        let mut layout =
            Layout { flat, ragged, wide, by_columns, vast, alignments: 0, lanes, threads: policy.threads, rows: None };
        if flat {
            return layout;
        }

        let phase = if pointwise { Phase::new(survey, arguments, lanes) } else { Phase::default() };
        for (index, operand) in survey.operands.iter().enumerate().take(CLASSED_OPERANDS) {
            let (bytes, pitch) = (u64::from(operand.pixel_bytes()), operand.view.pitch(arguments));
            let (first, drift) = (operand.view.address(arguments) + phase.first * bytes, phase.drift * bytes);
            let between_rows = if operand.displaced { pitch | drift } else { pitch + drift };
            // A stencil's fields choose their own lanes.
            let chunk = if survey.kind == Kind::Stencil { 0 } else { bytes * u64::from(lanes) };
            let (found, best) = (alignment(first | between_rows | chunk), alignment(chunk));
            // Three classes are enough: the best, whole words, and none.
            let class = if found == best {
                best
            } else if found >= 4 {
                4
            } else {
                1
            };
            layout.alignments |= u128::from(class.ilog2()) << (4 * index);
        }
        layout
    }

    /// The width of each access to a chunk of so many pixels of the survey's operand `index`.
    pub(crate) fn alignment(&self, index: usize, operand: Operand, lanes: u32) -> u32 {
        let class = match index {
            _ if self.flat => 16,
            0..CLASSED_OPERANDS => 1 << ((self.alignments >> (4 * index)) & 15),
            _ => 1,
        };
        alignment((operand.pixel_bytes() * lanes).into()).min(class).max(operand.view.ty.bytes() as u32)
    }
}

/// Lines chunks up with one operand: in row `r` they start at columns `first + r * drift`, modulo the lanes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Phase {
    pub first: u64,
    pub drift: u64,
}

impl Phase {
    /// Follows the destination, whose misaligned accesses cost the most, or else the widest source.
    pub fn new(survey: &Survey, arguments: &[u64], lanes: u32) -> Phase {
        let Some(anchor) = survey.operands.iter().rev().max_by_key(|operand| (operand.stored, operand.pixel_bytes()))
        else {
            return Phase::default();
        };
        let bytes = u64::from(anchor.pixel_bytes());
        let wanted = alignment(bytes * u64::from(lanes));
        let pixels_to_align =
            |offset: u64| (0..lanes.into()).find(|pixels| alignment(offset + pixels * bytes) >= wanted);
        Phase {
            first: pixels_to_align(anchor.view.address(arguments)).unwrap_or(0),
            drift: pixels_to_align(anchor.view.pitch(arguments)).filter(|_| !anchor.displaced).unwrap_or(0),
        }
    }
}
