//! The class of a call's addresses and pitches.

use super::matcher::RowClass;
use super::schedule::column_state_bytes;
use super::survey::Kind;
use super::tuning::*;
use super::{Operand, Policy, Survey, alignment};
use crate::ir::{Cells, Grouping, Pass, Sink, View};

/// What a kernel may assume about memory. Calls of one tape and one layout share a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The operands are one long, aligned row.
    pub(crate) flat: bool,
    /// A row may end in the middle of a chunk.
    pub(crate) ragged: bool,
    /// Rows are long enough for each team to be a whole warp.
    pub(crate) wide: bool,
    /// So they are, and every sink that has tiles is a fold of each whole column.
    pub(crate) by_columns: bool,
    /// Every grouped sink has the same tiles, which are large enough for a block to walk within one.
    pub(crate) by_cells: bool,
    /// Every grouped sink folds the same tiles, which are short and lie within the chunks of one warp.
    pub(crate) whole_tiles: bool,
    /// It is a plain reduction of so much that a grid of several waves pays.
    pub(crate) vast: bool,
    /// The base-2 logarithm of each operand's alignment, in four bits. Those that do not fit are taken as unaligned.
    alignments: u128,
    /// A bit for each of the survey's gathered views whose pixels are aligned for the widest loads.
    packed: u32,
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
            return Layout { lanes: 1, rows, ..Layout::default() };
        }
        let (rows, cols) = pass.shape.get(arguments);
        let by_cells = survey.kind == Kind::DownColumns && !survey.resamples && has_large_cells(pass, arguments);
        let has_columns = survey.kind == Kind::DownColumns && has_only_columns(pass, arguments);
        let most = match () {
            () if by_cells => survey.lanes,
            () if has_columns => (MAX_COLUMN_STATE_BYTES / column_state_bytes(pass)).clamp(1, survey.column_lanes),
            () => survey.column_lanes,
        };
        let suited = survey.lanes.min(1 << most.ilog2());
        let lanes = match survey.kind {
            Kind::Stencil | Kind::Integral => suited,
            _ => policy.lanes.unwrap_or(suited),
        };
        let is_flat = |operand: &Operand| {
            let bytes = u64::from(operand.pixel_bytes());
            let aligned = alignment(operand.view.address(arguments)) >= alignment(bytes * u64::from(lanes));
            aligned && !operand.displaced && (rows == 1 || operand.view.pitch(arguments) == cols * bytes)
        };
        let pointwise = survey.kind == Kind::Pointwise || by_cells;
        let flat = pointwise && !by_cells && !survey.needs_coordinates && survey.operands.iter().all(is_flat);
        let ragged = !pointwise && !cols.is_multiple_of(if survey.kind == Kind::Stencil { 16 } else { lanes.into() });
        let wide = match survey.kind {
            _ if by_cells => false,
            Kind::AlongRows if !survey.resamples => cols > u64::from(16 * MAX_ROW_UNROLL * lanes),
            Kind::AlongRows | Kind::DownColumns => cols > u64::from(16 * lanes),
            _ => false,
        };
        let by_columns = wide && has_columns;
        let whole_tiles = wide && survey.kind == Kind::DownColumns && has_whole_tiles(pass, arguments, lanes);
        let is_plain = |sink: &Sink| matches!(sink, Sink::Reduce { .. } | Sink::Store { .. });
        let vast = matches!(survey.kind, Kind::Pointwise | Kind::AlongRows)
            && pass.sinks.iter().all(is_plain)
            && pass.sinks.iter().any(|sink| matches!(sink, Sink::Reduce { .. }))
            && (rows * cols).saturating_mul(survey.loaded_bytes().into()) >= VAST_BYTES
            && policy == Policy::default();
        let mut layout = Layout {
            flat,
            ragged,
            wide,
            by_columns,
            by_cells,
            whole_tiles,
            vast,
            alignments: 0,
            packed: aligned_pixels(&survey.gathered, arguments),
            lanes,
            threads: policy.threads,
            rows: None,
        };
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

    /// Whether the pixels of the survey's gathered view `index` are aligned for the widest loads.
    pub(crate) fn is_packed(&self, index: usize) -> bool {
        index < CLASSED_OPERANDS && self.packed >> index & 1 == 1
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

fn aligned_pixels(views: &[View], arguments: &[u64]) -> u32 {
    let bit = |(index, view): (usize, &View)| {
        let wanted = alignment(view.pixel_bytes() as u64);
        u32::from(alignment(view.address(arguments) | view.pitch(arguments)) >= wanted) << index
    };
    views.iter().take(CLASSED_OPERANDS).enumerate().map(bit).sum()
}

/// The cells of the first grouped sink.
pub(super) fn first_cells(pass: &Pass, arguments: &[u64]) -> Cells {
    let grouping = pass.sinks.iter().map(Sink::grouping).find(|&grouping| grouping != Grouping::Whole);
    grouping.unwrap_or(Grouping::Whole).cells(pass.shape, arguments)
}

/// The tiles of every grouped sink, if they agree.
fn common_tiles(pass: &Pass, arguments: &[u64]) -> Option<Cells> {
    let cells = first_cells(pass, arguments);
    let agrees = |sink: &Sink| match sink.grouping() {
        Grouping::Whole => true,
        Grouping::Rows(_) => false,
        tiles => tiles.cells(pass.shape, arguments) == cells,
    };
    pass.sinks.iter().all(agrees).then_some(cells)
}

/// Whether every sink that has tiles is a fold of each whole column.
fn has_only_columns(pass: &Pass, arguments: &[u64]) -> bool {
    let columns = (1, pass.shape.get(arguments).1);
    pass.sinks.iter().all(|sink| match sink.grouping() {
        tiles @ Grouping::Tiles(_) => {
            matches!(sink, Sink::Reduce { .. }) && tiles.cells(pass.shape, arguments).grid == columns
        }
        _ => true,
    })
}

fn has_large_cells(pass: &Pass, arguments: &[u64]) -> bool {
    common_tiles(pass, arguments).is_some_and(|cells @ Cells { tile: (rows, cols), .. }| {
        let repays_a_block = cells.count() <= FEW_CELLS || rows * cols >= LARGE_CELL_PIXELS;
        rows >= SMALLEST_CELL.0 && cols >= SMALLEST_CELL.1 && repays_a_block
    })
}

fn has_whole_tiles(pass: &Pass, arguments: &[u64], lanes: u32) -> bool {
    let is_folded = |sink: &Sink| sink.grouping() == Grouping::Whole || matches!(sink, Sink::Reduce { .. });
    let fits_a_warp = |Cells { tile: (rows, cols), .. }| {
        rows <= MAX_WHOLE_TILE_ROWS && cols.is_power_of_two() && (lanes.into()..=32 * u64::from(lanes)).contains(&cols)
    };
    pass.sinks.iter().all(is_folded) && common_tiles(pass, arguments).is_some_and(fits_a_warp)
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
