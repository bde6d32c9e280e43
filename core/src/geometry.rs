//! Sizes and positions. Rows always come first.

use std::fmt;

use crate::{Error, Result};

/// The most rows, and the most columns.
pub(crate) const MAX_SIDE: usize = i32::MAX as usize;

/// The rows and columns of an image. Prints as `ROWSxCOLS`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    /// The height.
    pub rows: usize,
    /// The width.
    pub cols: usize,
}

impl Size {
    /// Whether there are no pixels.
    pub fn is_empty(self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// Refuses a size with too many rows or columns.
    pub(crate) fn checked(self, operation: &'static str) -> Result<Size> {
        Error::check_limit(operation, "rows", self.rows, MAX_SIDE)?;
        Error::check_limit(operation, "columns", self.cols, MAX_SIDE)?;
        Ok(self)
    }

    /// Refuses a size that is neither one row nor one column.
    pub(crate) fn check_line(self, operation: &'static str, parameter: &'static str) -> Result<()> {
        if self.rows != 1 && self.cols != 1 {
            return Err(Error::invalid(operation, parameter, format!("{self} has neither one row nor one column")));
        }
        Ok(())
    }
}

/// `(rows, cols)`.
impl From<(usize, usize)> for Size {
    fn from((rows, cols): (usize, usize)) -> Size {
        Size { rows, cols }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.cols)
    }
}

/// The position of a pixel. Points order as pixels lie in memory, row by row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    /// Counted from the top.
    pub row: usize,
    /// Counted from the left.
    pub col: usize,
}

impl Point {
    /// The pixel at a row-major index.
    pub(crate) fn at(index: u64, cols: usize) -> Point {
        Point { row: (index / cols as u64) as usize, col: (index % cols as u64) as usize }
    }
}

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, gridfuse_macros::GpuValue)]
pub struct Rect {
    /// The first row.
    pub row: usize,
    /// The first column.
    pub col: usize,
    /// The height.
    pub rows: usize,
    /// The width.
    pub cols: usize,
}

impl Rect {
    /// The height and width.
    pub fn size(self) -> Size {
        Size { rows: self.rows, cols: self.cols }
    }
}
