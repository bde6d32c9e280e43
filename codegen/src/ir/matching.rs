//! Matching: each row of one image is measured against each row of another.

use super::{Bundle, Fold, Slot, Value, View};

/// The sink of a pass whose `Row` is a query and whose `Col` is a train row.
#[derive(Clone, Debug, PartialEq)]
pub struct Matching {
    /// The queries and the train rows. They have one pixel type and one width, which may be 0.
    pub views: [View; 2],
    /// An `I32` variable: a column of both.
    pub column: Value,
    /// Their pixels: the loads at `(Row, column)` and at `(Col, column)`.
    pub pixels: [Bundle; 2],
    /// Steps over `pixels`, and is not positional. It finishes with the distance, one `F64`.
    pub fold: Fold,
    /// What `fold` computes, if a back end may have a faster way.
    pub norm: Option<KnownNorm>,
    /// `Bool`: whether the pair counts.
    pub allowed: Value,
    /// What becomes of the distances.
    pub goal: Goal,
}

/// A norm of the difference of two rows. On `F32`, a back end may give any result within 1e-5 of it, relative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum KnownNorm {
    L1,
    L2,
    L2Squared,
    Hamming,
}

/// What a [`Matching`] keeps. A NaN distance is never listed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Goal {
    /// The `k` least distances of each query, ties to the lower train row.
    Nearest { k: Slot, output: usize },
    /// Each pair at up to `radius`, an `F64`. They are all counted, and any `limit` of them are listed.
    Within { radius: Slot, limit: Slot, output: usize },
    /// Writes `stored`, which depends on the `F64` variable `distance`, at `(Row, Col)`.
    Matrix { view: View, distance: Value, stored: Value },
}
