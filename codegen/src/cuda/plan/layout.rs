//! The class of a call's addresses, pitches and sizes.

use super::survey::Kind;
use super::tuning::*;
use super::{Extent, Holding, Operand, Policy, Survey, alignment};
use crate::cuda::method::{Demand, Planner};
use crate::ir::{Cells, Grouping, Pass, Sink, View};

/// What a kernel may assume about a call. Calls of one tape and one layout share a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) order: Order,
    /// The pixels in a chunk. A stencil chooses its own.
    pub(crate) lanes: u32,
    /// The threads in a block, if a policy says.
    pub(crate) threads: Option<u32>,
    /// The base-2 logarithm of each operand's alignment, in four bits. Those that do not fit are taken as unaligned.
    pub(super) alignments: u128,
    /// A bit for each of the survey's gathered views whose pixels are aligned for the widest loads.
    pub(super) aligned_pixels: u32,
    /// Every operand is as well aligned as it can be, as whole images of the usual sizes are.
    pub(super) is_ideal: bool,
    /// Its grid shares a launch with others, and so keeps the kernel's own size of block.
    pub(crate) is_batched: bool,
}

/// Which walk a call takes. Rows are `ragged` if they may end in the middle of a chunk, and `wide` if they are long
/// enough for each team to be a whole warp. With `waves`, the grid is several times what the GPU holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// The operands are dense and aligned, and so are one long row.
    Flat { waves: bool },
    /// Any other pass whose pixels may be visited in any order.
    Pitched { waves: bool },
    /// Every grouped sink has the same tiles, which are large enough for a block to walk within one.
    BlockPerCell,
    /// A team takes a run of one row.
    AlongRows { ragged: bool, wide: bool, waves: bool },
    /// A warp resamples a band of one strip.
    Separable { ragged: bool },
    /// A block makes whole rows of the pass's feeder, and then takes the rows that read them.
    Fed(Holding),
    /// A team walks down a band of rows, and leaves a piece of each tile that it crosses.
    DownStrips { ragged: bool, wide: bool },
    /// A warp walks down a band of rows. Every grouped sink folds the same tiles, which are short and within its strip.
    WholeTiles { ragged: bool },
    /// The warps of a block walk down one strip. Every sink that has tiles folds each whole column.
    WholeColumns { ragged: bool },
    /// A block takes a tile, with its fields in shared memory.
    Stencil { ragged: bool, extent: Extent },
    /// The pass's one sink is its own walk, and says what the words of `class` mean.
    Standalone { ragged: bool, class: [u64; 3] },
}

impl Order {
    pub fn has_waves(self) -> bool {
        matches!(
            self,
            Order::Flat { waves: true } | Order::Pitched { waves: true } | Order::AlongRows { waves: true, .. }
        )
    }

    /// The same walk, for an image that fills the GPU.
    fn made_large(self) -> Order {
        match self {
            Order::Stencil { ragged, extent: Extent::Small(_) } => Order::Stencil { ragged, extent: Extent::Large },
            _ => self,
        }
    }

    /// The same walk, for any size.
    fn made_general(self) -> Order {
        self.made_large().made_ragged()
    }

    /// The same walk, for rows of any length.
    fn made_ragged(mut self) -> Order {
        match &mut self {
            Order::Flat { .. } | Order::Pitched { .. } | Order::BlockPerCell | Order::Fed(_) => {}
            Order::AlongRows { ragged, .. }
            | Order::Separable { ragged }
            | Order::DownStrips { ragged, .. }
            | Order::WholeTiles { ragged }
            | Order::WholeColumns { ragged }
            | Order::Stencil { ragged, .. }
            | Order::Standalone { ragged, .. } => *ragged = true,
        }
        self
    }

    /// Whether it starts its chunks where one operand is aligned. See [`ChunkOffset`].
    fn lines_up(self) -> bool {
        matches!(self, Order::Pitched { .. } | Order::BlockPerCell)
    }
}

pub(super) const CLASSED_OPERANDS: usize = 32;

impl Layout {
    /// Classes a call.
    pub fn new(pass: &Pass, survey: &Survey, arguments: &[u64], policy: Policy) -> Layout {
        if let Planner::Standalone(sink) = Planner::of(&pass.sinks[0]) {
            return sink.layout(pass, survey, arguments, policy);
        }
        let (rows, cols) = pass.shape.get(arguments);
        let waves = survey.is_persistent()
            && survey.demands.iter().all(|demand| demand.is_fold() || !demand.has_state)
            && (rows * cols).saturating_mul(survey.loaded_bytes().into()) >= WAVE_BYTES
            && policy == Policy::default();
        let up_to = |most: u32| policy.lanes.unwrap_or(survey.lanes.min(1 << most.ilog2()));
        let ragged = |lanes: u32| !cols.is_multiple_of(lanes.into());
        let is_longer = |chunks: u32, lanes: u32| cols > u64::from(chunks * lanes);

        let mut lanes = up_to(survey.column_lanes);
        let order = match survey.kind {
            Kind::Pointwise if is_flat(pass, survey, arguments, lanes) => Order::Flat { waves },
            Kind::Pointwise => Order::Pitched { waves },
            Kind::AlongRows if survey.separation.is_some() && is_longer(16, 1) && enlarges(survey, arguments, rows) => {
                lanes = policy.lanes.unwrap_or_else(|| separable_lanes(pass, survey, arguments));
                Order::Separable { ragged: ragged(lanes) }
            }
            Kind::AlongRows => {
                let wide = is_longer(survey.narrow_row_chunks(), lanes);
                Order::AlongRows { ragged: ragged(lanes), wide, waves }
            }
            Kind::DownColumns if !survey.resamples && has_large_cells(pass, arguments) => {
                lanes = up_to(survey.lanes);
                Order::BlockPerCell
            }
            Kind::DownColumns => {
                let has_columns = has_only_columns(pass, survey, arguments);
                if has_columns {
                    lanes = up_to((MAX_COLUMN_STATE_BYTES / survey.column_state_bytes()).clamp(1, survey.column_lanes));
                }
                let (ragged, wide) = (ragged(lanes), is_longer(16, lanes));
                if wide && has_whole_tiles(pass, survey, arguments, lanes) {
                    Order::WholeTiles { ragged }
                } else if wide && has_columns && survey.column_bytes(lanes) <= survey.chip.shared_bytes * 3 / 4 {
                    Order::WholeColumns { ragged }
                } else {
                    Order::DownStrips { ragged, wide }
                }
            }
            Kind::Stencil => {
                lanes = survey.lanes.min(survey.column_lanes);
                Order::Stencil { ragged: ragged(16), extent: Extent::of(rows, cols, survey.chip, policy) }
            }
            Kind::Fed => {
                lanes = 1;
                Order::Fed(Holding::of(pass, arguments))
            }
            Kind::Standalone => unreachable!("it classes its own calls"),
        };
        Layout { threads: policy.threads, ..Layout::assuming_nothing(order, lanes) }.with_alignments(survey, arguments)
    }

    /// For a kernel that takes every operand as unaligned.
    pub(crate) fn assuming_nothing(order: Order, lanes: u32) -> Layout {
        Layout { order, lanes, threads: None, alignments: 0, aligned_pixels: 0, is_ideal: true, is_batched: false }
    }

    /// Adds how the call's operands are aligned.
    pub(crate) fn with_alignments(mut self, survey: &Survey, arguments: &[u64]) -> Layout {
        self.aligned_pixels = aligned_pixels(&survey.gathered, arguments);
        self.is_ideal = self.aligned_pixels.count_ones() as usize == survey.gathered.len().min(CLASSED_OPERANDS);
        if let Order::Flat { .. } = self.order {
            return self;
        }
        let offset = if self.order.lines_up() {
            ChunkOffset::new(survey, arguments, self.lanes)
        } else {
            ChunkOffset::default()
        };
        for (index, operand) in survey.operands.iter().enumerate().take(CLASSED_OPERANDS) {
            let (bytes, pitch) = (u64::from(operand.pixel_bytes()), operand.view.pitch(arguments));
            let (first, drift) = (operand.view.address(arguments) + offset.first * bytes, offset.drift * bytes);
            let between_rows = if operand.displaced { pitch | drift } else { pitch + drift };
            // A stencil's fields choose their own lanes.
            let chunk = if survey.kind == Kind::Stencil { 0 } else { bytes * u64::from(self.lanes) };
            let (found, best) = (alignment(first | between_rows | chunk), alignment(chunk));
            // Three classes are enough: the best, whole words, and none.
            let class = if found == best {
                best
            } else if found >= 4 {
                4
            } else {
                1
            };
            self.alignments |= u128::from(class.ilog2()) << (4 * index);
            self.is_ideal &= found == best;
        }
        self
    }

    /// The layout whose kernel a call of this one takes, when the `known` have kernels already. It bounds the kernels
    /// of each walk: beside the ideal there is the first that is met, one that also serves the next, and a general one.
    pub fn among(self, known: impl Iterator<Item = Layout> + Clone, survey: &Survey) -> Layout {
        // Its bits may depend on its kernel, and must not depend on the calls before it.
        if survey.demands.iter().any(|demand| demand.rounds) {
            return if self.is_ideal { self } else { self.general(survey) };
        }
        let walk = |layout: &Layout| (layout.order.made_general(), layout.lanes, layout.threads);
        let mut kin = known.filter(|other| !other.is_ideal && walk(other) == walk(&self));
        if self.is_ideal {
            // Windows that move are sometimes aligned, at every size.
            return if kin.next().is_some() { Layout { order: self.order.made_large(), ..self } } else { self };
        }
        match (kin.clone().find(|&other| other.shared_with(self) == other), kin.next(), kin.next()) {
            (Some(serving), ..) => serving,
            (None, None, _) => self,
            (None, Some(first), None) => first.shared_with(self),
            (None, Some(_), Some(_)) => self.general(survey),
        }
    }

    /// One of the `known` whose kernel is right for a call of this layout, and gives the bits that its own would.
    pub fn served_by(self, mut known: impl Iterator<Item = Layout>, survey: &Survey) -> Option<Layout> {
        let walk = |layout: Layout| (layout.order.made_general(), layout.lanes, layout.threads);
        let rounds = survey.demands.iter().any(|demand| demand.rounds);
        known.find(|&other| !rounds && walk(other) == walk(self) && other.shared_with(self) == other)
    }

    /// What both assume, if they have the same walk.
    fn shared_with(self, other: Layout) -> Layout {
        let least = |index: usize| {
            let mask = 15u128 << (4 * index);
            (self.alignments & mask).min(other.alignments & mask)
        };
        let alike = [|order| order, Order::made_ragged, Order::made_large];
        let alike = alike.into_iter().find(|made| made(self.order) == made(other.order));
        Layout {
            order: alike.unwrap_or(Order::made_general)(self.order),
            alignments: (0..CLASSED_OPERANDS).map(least).sum(),
            aligned_pixels: self.aligned_pixels & other.aligned_pixels,
            ..self
        }
    }

    /// The same walk for any views. An operand that chunks are lined up with stays aligned wherever it starts.
    pub(super) fn general(self, survey: &Survey) -> Layout {
        let anchor = anchor(survey).filter(|_| self.order.lines_up()).map(|anchor| survey.operand_index(anchor.view));
        let kept = anchor.filter(|&index| index < CLASSED_OPERANDS).map_or(0, |index| 15 << (4 * index));
        Layout { order: self.order.made_general(), alignments: self.alignments & kept, aligned_pixels: 0, ..self }
    }

    /// Whether the pixels of a gathered view are aligned for the widest loads.
    pub(crate) fn has_aligned_pixels(&self, survey: &Survey, view: View) -> bool {
        let index = survey.gathered.iter().take(CLASSED_OPERANDS).position(|&gathered| gathered == view);
        index.is_some_and(|index| self.aligned_pixels >> index & 1 == 1)
    }

    /// The width of each access to a chunk of so many pixels of an operand.
    pub(crate) fn access_bytes(&self, survey: &Survey, view: View, lanes: u32) -> u32 {
        let index = survey.operand_index(view);
        let class = match index {
            _ if matches!(self.order, Order::Flat { .. }) => 16,
            0..CLASSED_OPERANDS => 1 << ((self.alignments >> (4 * index)) & 15),
            _ => 1,
        };
        alignment(view.pixel_bytes() as u64 * u64::from(lanes)).min(class).max(view.ty.bytes() as u32)
    }
}

pub(super) fn is_flat(pass: &Pass, survey: &Survey, arguments: &[u64], lanes: u32) -> bool {
    let (rows, cols) = pass.shape.get(arguments);
    let is_dense_and_aligned = |operand: &Operand| {
        let bytes = u64::from(operand.pixel_bytes());
        let aligned = alignment(operand.view.address(arguments)) >= alignment(bytes * u64::from(lanes));
        aligned && !operand.displaced && (rows == 1 || operand.view.pitch(arguments) == cols * bytes)
    };
    !survey.needs_coordinates && survey.operands.iter().all(is_dense_and_aligned)
}

/// Whether it has more rows than what it resamples, so that neighbouring rows share their lines.
pub(super) fn enlarges(survey: &Survey, arguments: &[u64], rows: u64) -> bool {
    survey.gathered.iter().all(|view| view.shape().get(arguments).0 < rows)
}

/// A wide chunk is cheap to store, but spreads a warp's gathers over more lines. It pays where the image is enlarged.
fn separable_lanes(pass: &Pass, survey: &Survey, arguments: &[u64]) -> u32 {
    let cols = pass.shape.get(arguments).1;
    let widens = survey.gathered.iter().all(|view| view.shape().get(arguments).1 <= cols);
    if widens { widest_separable_lanes(pass, survey) } else { 1 }
}

pub(super) fn widest_separable_lanes(pass: &Pass, survey: &Survey) -> u32 {
    let words = survey.separation.as_ref().map_or(1, |parts| parts.column_words(&pass.graph).max(1));
    1 << (SEPARABLE_WORDS / words).clamp(1, 4).ilog2()
}

fn aligned_pixels(views: &[View], arguments: &[u64]) -> u32 {
    let bit = |(index, view): (usize, &View)| {
        let wanted = alignment(view.pixel_bytes() as u64);
        u32::from(alignment(view.address(arguments) | view.pitch(arguments)) >= wanted) << index
    };
    views.iter().take(CLASSED_OPERANDS).enumerate().map(bit).sum()
}

/// The cells of the first grouped sink.
pub(crate) fn first_cells(pass: &Pass, arguments: &[u64]) -> Cells {
    let grouping = pass.sinks.iter().map(|sink| sink.grouping()).find(|&grouping| grouping != Grouping::Whole);
    grouping.unwrap_or(Grouping::Whole).cells(pass.shape, arguments)
}

/// The tiles of every grouped sink, if they agree.
fn common_tiles(pass: &Pass, arguments: &[u64]) -> Option<Cells> {
    let cells = first_cells(pass, arguments);
    let agrees = |sink: &Sink| match sink.grouping() {
        Grouping::Whole => true,
        Grouping::Rows(_) => false,
        tiles @ Grouping::Tiles(_) => tiles.cells(pass.shape, arguments) == cells,
    };
    pass.sinks.iter().all(agrees).then_some(cells)
}

/// Whether every sink that has tiles is a fold of each whole column.
fn has_only_columns(pass: &Pass, survey: &Survey, arguments: &[u64]) -> bool {
    let columns = (1, pass.shape.get(arguments).1);
    pass.sinks.iter().zip(&survey.demands).all(|(sink, demand)| match sink.grouping() {
        tiles @ Grouping::Tiles(_) => demand.is_fold() && tiles.cells(pass.shape, arguments).grid == columns,
        Grouping::Whole | Grouping::Rows(_) => true,
    })
}

fn has_large_cells(pass: &Pass, arguments: &[u64]) -> bool {
    common_tiles(pass, arguments).is_some_and(|cells @ Cells { tile: (rows, cols), .. }| {
        let repays_a_block = cells.count() <= FEW_CELLS || rows * cols >= LARGE_CELL_PIXELS;
        rows >= SMALLEST_CELL.0 && cols >= SMALLEST_CELL.1 && repays_a_block
    })
}

fn has_whole_tiles(pass: &Pass, survey: &Survey, arguments: &[u64], lanes: u32) -> bool {
    let is_folded = |(sink, demand): (&Sink, &Demand)| sink.grouping() == Grouping::Whole || demand.is_fold();
    let fits_a_warp = |Cells { tile: (rows, cols), .. }| {
        rows <= MAX_WHOLE_TILE_ROWS && cols.is_power_of_two() && (lanes.into()..=32 * u64::from(lanes)).contains(&cols)
    };
    pass.sinks.iter().zip(&survey.demands).all(is_folded) && common_tiles(pass, arguments).is_some_and(fits_a_warp)
}

/// Lines chunks up with one operand: in row `r` they start at columns `first + r * drift`, modulo the lanes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ChunkOffset {
    pub first: u64,
    pub drift: u64,
}

/// The destination, whose misaligned accesses cost the most, or else the widest source.
pub(super) fn anchor(survey: &Survey) -> Option<&Operand> {
    survey.operands.iter().rev().max_by_key(|operand| (operand.stored, operand.pixel_bytes()))
}

impl ChunkOffset {
    pub fn new(survey: &Survey, arguments: &[u64], lanes: u32) -> ChunkOffset {
        let Some(anchor) = anchor(survey) else { return ChunkOffset::default() };
        let bytes = u64::from(anchor.pixel_bytes());
        let wanted = alignment(bytes * u64::from(lanes));
        let pixels_to_align =
            |offset: u64| (0..lanes.into()).find(|pixels| alignment(offset + pixels * bytes) >= wanted);
        ChunkOffset {
            first: pixels_to_align(anchor.view.address(arguments)).unwrap_or(0),
            drift: pixels_to_align(anchor.view.pitch(arguments)).filter(|_| !anchor.displaced).unwrap_or(0),
        }
    }
}
