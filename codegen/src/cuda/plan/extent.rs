//! The classes of size that get tiles of their own.

use super::tuning::*;
use super::{Chip, Policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Even the largest tiles fill the GPU.
    Large,
    /// Each multiprocessor has about so many pixels.
    Small(u32),
    /// A long image with at most so many rows, which the usual tiles would mostly miss.
    FewRows(u32),
    /// A long image with at most so many columns.
    FewCols(u32),
}

impl Extent {
    pub fn of(rows: u64, cols: u64, chip: Chip, policy: Policy) -> Extent {
        let bound =
            |lines: u64, most: u32| THIN_LINES.into_iter().find(|&bound| lines <= bound.into() && bound <= most);
        let thin = match rows.max(cols) {
            ..MIN_THIN_LENGTH => None,
            _ if rows < cols => bound(rows, LARGE_TILE[0] / 4).map(Extent::FewRows),
            _ => bound(cols, LARGE_TILE[1] / 4).map(Extent::FewCols),
        };
        // On any chip, all images that one tile could hold are of the least class.
        let share =
            (rows * cols).saturating_sub((LARGE_TILE[0] * LARGE_TILE[1]).into()) / u64::from(chip.multiprocessors);
        // A policy that limits the grid does not mean to fill the GPU.
        let small = SMALL_SHARES.into_iter().find(|&about| share < 2 * u64::from(about) && policy.max_blocks.is_none());
        thin.or(small.map(Extent::Small)).unwrap_or(Extent::Large)
    }

    /// For its rows and its columns, whether a tile of this size surely holds them all.
    pub fn fits_within(self, [rows, cols]: [u32; 2]) -> [bool; 2] {
        match self {
            Extent::Large | Extent::Small(_) => [false; 2],
            Extent::FewRows(most) => [most <= rows, false],
            Extent::FewCols(most) => [false, most <= cols],
        }
    }
}
