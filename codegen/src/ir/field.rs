//! Fields: sized expressions that are read at other pixels than the one being computed.

use super::{Bundle, Shape};

/// A field of a [`Graph`](super::Graph). A field's values read only earlier fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(pub(super) u32);

impl FieldId {
    /// Its position among the graph's fields.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An image that is never stored whole, unless the planner decides so.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its channels, as functions of its own `(Row, Col)`.
    pub values: Bundle,
    /// Its size, which is not empty.
    pub shape: Shape,
    /// What a tap finds outside it.
    pub edge: Edge,
}

/// What lies outside a field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// The values themselves: they hold at every coordinate, and load nothing at `(Row, Col)` exactly.
    Unbounded,
    /// These values, the same at every pixel, one for each channel.
    Constant(Bundle),
    /// `aaa|abc|ccc`
    Replicate,
    /// `cba|abc|cba`
    Reflect,
    /// `cb|abc|ba`
    Reflect101,
}

/// How a reader's coordinate maps to the field's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scale {
    /// `x >> 1`
    Half,
    /// `x`
    Same,
    /// `2 * x`
    Double,
}

impl Scale {
    /// The base-2 logarithm of the factor.
    pub fn log2(self) -> i32 {
        self as i32 - 1
    }
}

/// One coordinate of a tap: the reader's, scaled, plus `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Axis {
    pub scale: Scale,
    pub shift: i32,
}

impl Axis {
    /// The field's coordinate for the reader's `at`.
    pub fn apply(self, at: i64) -> i64 {
        scaled(at, self.scale.log2()) + i64::from(self.shift)
    }
}

/// Where a tap reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Offset {
    /// The field's row and column, from the reader's row and column.
    pub axes: [Axis; 2],
    /// The field's row comes from the reader's column instead, and its column from the reader's row.
    pub transposed: bool,
}

impl Offset {
    /// So many rows down and columns right.
    pub fn shifted(rows: i32, cols: i32) -> Offset {
        Offset { axes: [rows, cols].map(|shift| Axis { scale: Scale::Same, shift }), transposed: false }
    }

    /// The reader's axis that the field's `axis` follows.
    pub fn source_axis(self, axis: usize) -> usize {
        axis ^ usize::from(self.transposed)
    }
}

/// How a field's coordinates relate to those of its pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// For the field's rows and columns, the base-2 logarithm of its pixels for each of the pass's.
    pub log2: [i32; 2],
    /// The field's rows follow the pass's columns.
    pub transposed: bool,
}

impl Frame {
    /// The frame of a field that a reader in this frame taps.
    pub fn through(self, offset: Offset) -> Frame {
        Frame {
            log2: [0, 1].map(|axis| self.log2[offset.source_axis(axis)] + offset.axes[axis].scale.log2()),
            transposed: self.transposed != offset.transposed,
        }
    }

    /// The field's rows and columns for those of the pass: a tile's corner, or its size.
    /// Exact when they are multiples of every coarser scale.
    pub fn apply(self, pass: [i64; 2]) -> [i64; 2] {
        [0, 1].map(|axis| scaled(pass[axis ^ usize::from(self.transposed)], self.log2[axis]))
    }
}

/// The part of a field that one tile of its pass needs: the tile in the field's frame, and a halo on each side.
///
/// The halo is symmetric, so the mirror image of any needed pixel outside the field is in the part too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// See [`Frame`].
    pub frame: Frame,
    /// Rows above and below; columns left and right.
    pub halo: [u32; 2],
}

impl Reach {
    /// What a reader with this reach needs of a field that it taps.
    pub fn through(self, offset: Offset) -> Reach {
        let halo = [0, 1].map(|axis| {
            let Axis { scale, shift } = offset.axes[axis];
            let own = -scaled(-i64::from(self.halo[offset.source_axis(axis)]), scale.log2());
            (own as u32).saturating_add(shift.unsigned_abs())
        });
        Reach { frame: self.frame.through(offset), halo }
    }
}

fn scaled(at: i64, log2: i32) -> i64 {
    if log2 < 0 { at >> -log2 } else { at << log2 }
}
