//! Puts a reduction on the tape: the part that is the same for all of them.

use gridfuse_codegen::ir::{Grouping, Slot, Type};
use gridfuse_codegen::tape::{Action, Destination, Lower, Producer, Reducer};

use super::grouping::Tiling;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Domain, Region, Tape, operation};
use crate::{Error, Result, Size};

/// The most keys of one reduction, and the most bins of all of them together.
const MAX_KEYS: usize = 1 << 24;
const MAX_KEYED_BINS: usize = 1 << 30;

/// A reduction, written as a function that builds its IR.
pub struct Reduction {
    /// For error messages.
    pub name: &'static str,
    /// Builds its IR.
    pub lower: Lower<Reducer>,
}

/// How a reduction is to be grouped, and where its results go.
#[derive(Clone, Copy)]
pub struct Request<'d> {
    pub(crate) tiling: Tiling,
    pub(crate) delivery: Delivery<'d>,
}

/// Who receives the results.
#[derive(Clone, Copy)]
pub(crate) enum Delivery<'d> {
    Host,
    Image {
        dst: Region<'d>,
        adds: bool,
    },
    /// Other expressions of the same call do.
    Lazy,
    /// The host receives states that are not finished. The words are those of [`Destination::States`].
    #[cfg_attr(not(feature = "dynamic"), expect(dead_code))]
    States([u64; 3]),
}

/// A reduction on the tape.
#[derive(Clone, Copy)]
pub struct Recorded {
    /// The image of its results, if it is lazy.
    pub(crate) results: Item,
    /// The size of its source.
    pub(crate) source: Domain,
    /// The size of one group.
    pub(crate) tile: Size,
}

/// A reduction with its operands.
pub(crate) struct Bound<'a> {
    pub reduction: &'a Reduction,
    pub operands: &'a [Item],
    pub words: &'a [u32],
    pub mask: Option<Item>,
    /// A histogram's count of bins.
    pub bins: Option<usize>,
}

pub(crate) static ZEROS: Operation = operation!("reduce", |graph, call| {
    call.operands[0].iter().map(|&value| graph.constant(graph.ty(value), 0)).collect()
});
pub(crate) static NOWHERE: Operation = operation!("reduce", |graph, _| vec![graph.constant(Type::Bool, 0)]);

impl Request<'_> {
    pub(crate) fn record(self, tape: &mut Tape, bound: Bound<'_>) -> Result<Recorded> {
        let source = self.source(tape, bound.reduction.name, bound.operands, bound.mask)?;
        let (tile, grid) = self.tiling.sizes(source.size)?;
        let result = bound.bins.map_or(grid, |cols| Size { rows: grid.rows.saturating_mul(grid.cols), cols });
        if let Tiling::Keys { .. } = self.tiling {
            Error::check_limit("per_key", "bins of all keys", result.rows.saturating_mul(result.cols), MAX_KEYED_BINS)?;
        }
        let destination = match self.delivery {
            Delivery::Host | Delivery::States(_) => {
                tape.notes.extend([source.cols, grid.rows, grid.cols].map(|note| note as u64));
                Some(match self.delivery {
                    Delivery::States(place) => Destination::States(tape.push_words(place)),
                    _ => Destination::Host,
                })
            }
            Delivery::Image { dst, adds } if dst.size != result => {
                let operation = if adds { "add_to" } else { "write_to" };
                return Err(Error::SizeMismatch { operation, left: result, right: dst.size });
            }
            Delivery::Image { dst, adds: true } => Some(Destination::Add(tape.view(&dst, true).0)),
            Delivery::Image { dst, adds: false } => Some(Destination::Write(tape.view(&dst, true).0)),
            Delivery::Lazy => result.checked("lazy").map(|_| None)?,
        };
        let result = source.changed(if bound.bins.is_some() { "bins" } else { self.tiling.name() }, result);
        let results = if source.is_empty() && destination != Some(Destination::Host) {
            // No pass runs over no pixels, but a sum of 0 must still be written: reduce one masked pixel a cell.
            let operands: Vec<Item> = bound.operands.iter().map(|&item| tape.apply(&ZEROS, &[item], &[])).collect();
            let bound = Bound { operands: &operands, mask: Some(tape.apply(&NOWHERE, &[], &[])), ..bound };
            let (one, mut request) = (Size { rows: 1, cols: 1 }, self);
            let mut pixels = grid;
            if let Tiling::Keys { keys, .. } = &mut request.tiling {
                (*keys, pixels) = (tape.apply(&ZEROS, &[*keys], &[]), one);
            }
            request.add(tape, &bound, [Domain::given(pixels), result], [one, grid], destination)
        } else {
            self.add(tape, &bound, [source, result], [tile, grid], destination)
        };
        Ok(Recorded { results, source, tile })
    }

    /// The size on which a reduction's operands, its mask and its keys agree.
    pub(crate) fn source(
        self,
        tape: &mut Tape,
        name: &'static str,
        operands: &[Item],
        mask: Option<Item>,
    ) -> Result<Domain> {
        let Tiling::Keys { keys, .. } = self.tiling else { return tape.domain(name, operands, mask) };
        let operands = tape.meet(name, operands);
        tape.domain(name, &[operands, keys], mask)
    }

    /// Argument words of the reduction itself.
    pub(crate) fn words(self, tape: &mut Tape, words: [u64; 4]) -> Slot {
        match self.delivery {
            Delivery::Lazy => tape.shared_words(words),
            Delivery::Host | Delivery::Image { .. } | Delivery::States(_) => tape.push_words(words),
        }
    }

    /// Adds a sink, or with no destination an image, which it gives.
    fn add(
        self,
        tape: &mut Tape,
        bound: &Bound<'_>,
        [source, result]: [Domain; 2],
        [tile, grid]: [Size; 2],
        destination: Option<Destination>,
    ) -> Item {
        let words = |[tile, grid]: [Size; 2]| [tile.rows, tile.cols, grid.rows, grid.cols].map(|len| len as u64);
        let (grouping, keys) = match self.tiling {
            Tiling::Whole => (Grouping::Whole, None),
            Tiling::Rows => (Grouping::Rows(self.words(tape, words([tile, grid]))), None),
            Tiling::Cols | Tiling::Tiles(_) => (Grouping::Tiles(self.words(tape, words([tile, grid]))), None),
            Tiling::Keys { keys, count, .. } => {
                (Grouping::Tiles(self.words(tape, words([(count, 1).into(), result.size]))), Some(keys.expression))
            }
        };
        let operands = bound.operands.iter().map(|item| item.expression);
        let reducer = tape.structure.bind(bound.reduction.lower, operands, bound.words);
        let Some(destination) = destination else {
            let mask = bound.mask.map(|mask| mask.expression);
            return tape.produce(source, result, Producer::Reduce { reducer, grouping, mask, keys });
        };
        tape.sink(source, bound.mask, Action::Reduce { reducer, grouping, keys, destination });
        Item::default()
    }
}

impl Tiling {
    fn name(self) -> &'static str {
        match self {
            Tiling::Whole => "reduce",
            Tiling::Rows => "per_row",
            Tiling::Cols => "per_col",
            Tiling::Tiles(_) => "per_tile",
            Tiling::Keys { .. } => "per_key",
        }
    }

    /// The size of a tile, which is no larger than the image, and of the grid of tiles.
    pub(crate) fn sizes(self, image: Size) -> Result<(Size, Size)> {
        let Size { rows, cols } = image;
        let (tile, grid) = match self {
            Tiling::Whole => ((rows, cols), (1, 1)),
            Tiling::Rows => ((1, cols), (rows, 1)),
            Tiling::Cols => ((rows, 1), (1, cols)),
            Tiling::Keys { count, spare, .. } => {
                Error::check_limit("per_key", "keys", count, MAX_KEYS)?;
                ((rows, cols), (count + spare, 1))
            }
            Tiling::Tiles(tile) if tile.is_empty() => {
                return Err(Error::invalid("per_tile", "tile", format!("a {tile} tile has no pixels")));
            }
            Tiling::Tiles(tile) => {
                ((tile.rows.min(rows), tile.cols.min(cols)), (rows.div_ceil(tile.rows), cols.div_ceil(tile.cols)))
            }
        };
        Ok((tile.into(), grid.into()))
    }
}
