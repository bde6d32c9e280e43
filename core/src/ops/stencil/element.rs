//! The shapes of erosion and dilation, as unions of segments along rows.

use std::ops::Range;

use super::taps::MAX_TAPS;
use crate::{Error, Result, Size};

/// Shorter runs are read pixel by pixel.
const SHORTEST_SEGMENT: usize = 4;

/// The shape of [`erode_by`](crate::erode_by) and [`dilate_by`](crate::dilate_by).
///
/// The pixel is at `size / 2` in it. One that is empty, or has a side of more than 255, is refused where it is used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub(crate) size: Size,
    /// They cover it, shortest first.
    pub(super) segments: Vec<Segment>,
    /// It fills its size.
    pub(super) is_rect: bool,
}

/// Pixels along one row of an element. Their count is a power of two, so two segments that overlap cover any run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Segment {
    pub len: u8,
    pub row: u8,
    pub col: u8,
}

impl Element {
    /// The offsets with `x * x + y * y <= radius * radius`. From a radius of 2, OpenCV's `MORPH_ELLIPSE` has more.
    pub fn disc(radius: usize) -> Element {
        let side = radius.saturating_mul(2).saturating_add(1);
        let square = |at: usize| at.abs_diff(radius).pow(2);
        Element::from_fn(Size { rows: side, cols: side }, |row, col| square(row) + square(col) <= radius * radius)
    }

    /// The pixel's own row and column, within `size`.
    pub fn cross(size: impl Into<Size>) -> Element {
        let size = size.into();
        Element::from_fn(size, |row, col| row == size.rows / 2 || col == size.cols / 2)
    }

    /// All of `size`.
    pub fn rect(size: impl Into<Size>) -> Element {
        Element::from_fn(size.into(), |_, _| true)
    }

    /// The places of `mask`, row by row, that are `true`. It is an error unless `mask` fills `size`.
    pub fn from_mask(size: impl Into<Size>, mask: &[bool]) -> Result<Element> {
        let (size, found) = (size.into(), mask.len());
        match size.rows.saturating_mul(size.cols) {
            expected if expected != found => Err(Error::BufferLength { operation: "from_mask", size, expected, found }),
            _ => Ok(Element::from_fn(size, |row, col| mask[row * size.cols + col])),
        }
    }

    fn from_fn(size: Size, has: impl Fn(usize, usize) -> bool) -> Element {
        let mut element = Element { size, segments: Vec::new(), is_rect: true };
        if size.rows.max(size.cols) > MAX_TAPS {
            return element;
        }
        for row in 0..size.rows {
            let mut start = 0;
            while start < size.cols {
                let end = (start..size.cols).find(|&col| !has(row, col)).unwrap_or(size.cols);
                element.cover(row, start..end);
                start = end + 1;
            }
        }
        element.segments.sort_unstable();
        element
    }

    fn cover(&mut self, row: usize, run: Range<usize>) {
        self.is_rect &= run.len() == self.size.cols;
        let len = if run.len() < SHORTEST_SEGMENT { 1 } else { 1 << run.len().ilog2() };
        let segment = |col: usize| Segment { len: len as u8, row: row as u8, col: col.min(run.end - len) as u8 };
        self.segments.extend(run.clone().step_by(len).map(segment));
    }
}
