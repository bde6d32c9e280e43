//! Which pixels reduce together.

use std::ops::Index;

use gridfuse_codegen::ir::{Conversion, Type};

use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation};
use crate::fallible::try_collect;
use crate::{PtrTraits, Result, Size};

/// A way to group the pixels of a [`Reduce`](crate::Reduce).
pub trait Grouped: Copy + Send + Sync + sealed::Sealed {
    /// The results of all groups, when each gives an `O`.
    type Output<O>;
    #[doc(hidden)]
    fn tiling(self, tape: &mut Tape) -> Tiling;
    #[doc(hidden)]
    fn collect<O>(grid: Size, results: impl ExactSizeIterator<Item = Result<O>>) -> Result<Self::Output<O>>;
}

mod sealed {
    pub trait Sealed {}
}

/// A grouping as a value.
#[derive(Clone, Copy)]
pub enum Tiling {
    Whole,
    Rows,
    Cols,
    Tiles(Size),
    /// `keys` are `u32`. Those below `count` have a result, and so many `spare` cells follow that are always empty.
    Keys {
        keys: Item,
        count: usize,
        spare: usize,
    },
}

/// One result for the whole image.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Whole;

/// One result for each row: see [`Reduce::per_row`](crate::Reduce::per_row).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PerRow;

/// One result for each column: see [`Reduce::per_col`](crate::Reduce::per_col).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PerCol;

/// One result for each tile: see [`Reduce::per_tile`](crate::Reduce::per_tile).
#[derive(Clone, Copy, Debug)]
pub struct PerTile(pub(super) Size);

/// One result for each key: see [`Reduce::per_key`](crate::Reduce::per_key).
#[derive(Clone, Copy)]
pub struct PerKey<K> {
    pub(crate) keys: K,
    pub(crate) count: usize,
}

impl<K> std::fmt::Debug for PerKey<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PerKey").field("count", &self.count).finish_non_exhaustive()
    }
}

impl<K> sealed::Sealed for PerKey<K> {}

impl<K: PtrTraits> Grouped for PerKey<K> {
    type Output<O> = Vec<O>;

    fn tiling(self, tape: &mut Tape) -> Tiling {
        /// A negative key, or one past 32 bits, becomes one that is past every count.
        static KEY: Operation = operation!("per_key", |graph, call| {
            let own = call.operands[0][0];
            let wide =
                graph.convert(Conversion::As, own, if graph.ty(own).bytes() == 8 { Type::U64 } else { Type::U32 });
            vec![graph.cast(wide, Type::U32)]
        });
        let keys = self.keys.shrink(tape).item;
        Tiling::Keys { keys: tape.apply(&KEY, &[keys], &[]), count: self.count, spare: 0 }
    }

    fn collect<O>(_: Size, results: impl ExactSizeIterator<Item = Result<O>>) -> Result<Vec<O>> {
        try_collect(results)
    }
}

macro_rules! grouped {
    ($name:ident => $output:ty, |$this:pat_param| $tiling:expr, |$grid:pat_param, $results:pat_param| $collect:expr) => {
        impl sealed::Sealed for $name {}

        impl Grouped for $name {
            type Output<O> = $output;

            fn tiling(self, _: &mut Tape) -> Tiling {
                let $this = self;
                $tiling
            }

            fn collect<O>($grid: Size, $results: impl ExactSizeIterator<Item = Result<O>>) -> Result<$output> {
                $collect
            }
        }
    };
}

grouped!(Whole => O, |_| Tiling::Whole, |_, mut results| results.next().expect("the grid is 1x1"));
grouped!(PerRow => Vec<O>, |_| Tiling::Rows, |_, results| try_collect(results));
grouped!(PerCol => Vec<O>, |_| Tiling::Cols, |_, results| try_collect(results));
grouped!(PerTile => Grid<O>, |tile| Tiling::Tiles(tile.0), |size, results| Ok(Grid { size, cells: try_collect(results)? }));

/// Results on the host, one for each tile. Indexed by `(row, col)`.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 3), &[1u8, 2, 3, 4, 5, 6])?;
/// let tiles = dev.run(sum(&src).per_tile((1, 2)))?;
/// assert_eq!((tiles.as_slice(), tiles[(1, 0)]), (&[3, 3, 9, 6][..], 9));
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid<O> {
    size: Size,
    cells: Vec<O>,
}

impl<O> Grid<O> {
    /// How many tiles there are, down and across.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The result of one tile, if there is such a tile.
    pub fn get(&self, row: usize, col: usize) -> Option<&O> {
        (row < self.size.rows && col < self.size.cols).then(|| &self.cells[row * self.size.cols + col])
    }

    /// The results, row by row.
    pub fn as_slice(&self) -> &[O] {
        &self.cells
    }

    /// The results, row by row.
    pub fn into_vec(self) -> Vec<O> {
        self.cells
    }
}

impl<O> Index<(usize, usize)> for Grid<O> {
    type Output = O;

    /// Panics outside the grid, as a slice does.
    #[track_caller]
    fn index(&self, (row, col): (usize, usize)) -> &O {
        self.get(row, col).unwrap_or_else(|| panic!("tile ({row}, {col}) is outside the {} grid", self.size))
    }
}
