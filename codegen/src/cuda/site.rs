//! What a walk tells the methods of where a thread stands: the names of variables that the walk has declared.
//!
//! Every method may also use the names that are the same in all kernels: `p` and `a` for the parameters, `grid`,
//! `rows` and `cols`, `staging` for shared memory in which a block folds, and `x` for the lane of a chunk.

use std::cell::Cell;

/// A C++ variable, or a short expression.
pub(crate) type Name = &'static str;

/// Where a chunk starts.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// In images that are one long row.
    Linear {
        index: Name,
    },
    /// In a row that changes less often than the column.
    AlongRow {
        row: Name,
        col: Name,
    },
    /// In a column that changes less often than the row.
    DownColumn {
        row: Name,
        col: Name,
    },
    Anywhere {
        row: Name,
        col: Name,
    },
}

impl Place {
    /// At the variables `row` and `col`.
    pub const HERE: Place = Place::Anywhere { row: "row", col: "col" };

    /// The same, for a thread that keeps to its column.
    pub const DOWN: Place = Place::DownColumn { row: "row", col: "col" };

    pub fn coordinates(self) -> [Name; 2] {
        match self {
            Place::AlongRow { row, col } | Place::DownColumn { row, col } | Place::Anywhere { row, col } => [row, col],
            Place::Linear { .. } => unreachable!("a pass that needs coordinates is not walked as one long row"),
        }
    }
}

/// How much of a chunk is in the image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fill {
    Whole,
    /// Only its first `live` lanes are.
    Ragged {
        live: Name,
    },
    /// It is one pixel, at any address.
    Single,
}

/// The neighbouring pixels of a row that a thread takes at once.
#[derive(Clone, Copy)]
pub(crate) struct Chunk {
    pub place: Place,
    /// The row-major index of its first pixel.
    pub index: Name,
    pub lanes: u32,
    pub fill: Fill,
    /// The cell that it lies in, if the walk keeps to one at a time.
    pub cell: Option<Name>,
}

impl Chunk {
    /// How many of its lanes are in the image.
    pub fn live(&self) -> String {
        if let Fill::Ragged { live } = self.fill { live.to_owned() } else { self.lanes.to_string() }
    }
}

/// One band of rows in one strip of columns, which a team of lanes walks down with a chunk each.
#[derive(Clone, Copy)]
pub(crate) struct Strip {
    /// The band's number, from the top.
    pub band: Name,
    /// The strip's number, from the left.
    pub number: Name,
    pub top: Name,
    pub bottom: Name,
    pub left: Name,
    /// The thread's place in its team.
    pub member: Name,
    /// The first column of the thread's chunks.
    pub col: Name,
    /// How many lanes of those chunks are in the image.
    pub live: Name,
}

/// A strip's part of one row, which the whole team has just finished.
#[derive(Clone, Copy)]
pub(crate) struct RowPart {
    pub row: Name,
    pub strip: Name,
    pub member: Name,
    /// Its place among the rows of a [`RowRun`], if the walk has those.
    pub turn: Option<Name>,
}

/// The rows from `first` on whose loads were issued together. None is at or past `stop`.
#[derive(Clone, Copy)]
pub(crate) struct RowRun {
    pub first: Name,
    pub stop: Name,
}

/// The blocks that share the result of one cell: the whole grid for the image, or a few blocks for a tile.
pub(crate) struct Group {
    /// A `BlockGroup`.
    pub name: Name,
    pub cell_row: Name,
    pub cell_col: Name,
    /// Whether the cell is the whole image.
    pub is_whole: bool,
    /// Work that goes on while the block folds is dealt from the block's far end. It has come down to this thread.
    pub first_busy: Cell<u32>,
}
