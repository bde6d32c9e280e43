//! Folding pixels into a state for each key.

use std::fmt::{self, Display, Formatter};

use super::{Grouping, Reduce, SinkKind};
use crate::ir::verify::{Verdict, Verifier};
use crate::ir::{Bundle, Fold, Shape, Type, Value, View};

/// Gives `reduce.fold.finished` for each cell of a grid. A pixel belongs to the cell whose row-major index is its key.
#[derive(Clone, Debug, PartialEq)]
pub struct Keyed {
    /// `U32`, for each pixel. One whose key is past the last cell is dropped; the mask is part of it.
    pub key: Value,
    /// Its grouping's grid is that of the cells. Its fold's `stepped` is the full state of one pixel alone.
    pub reduce: Reduce,
}

impl Keyed {
    /// The rows and columns of cells.
    pub fn grid(&self) -> Shape {
        let Grouping::Tiles(slot) = self.reduce.grouping else { unreachable!("keys have a grid") };
        Shape(slot + 2)
    }
}

impl SinkKind for Keyed {
    fn pixel_values(&self) -> Bundle {
        [&[self.key], &self.reduce.fold.stepped[..]].concat()
    }

    fn values_mut(&mut self) -> Vec<&mut Value> {
        self.reduce.values_mut().into_iter().chain([&mut self.key]).collect()
    }

    fn verify(&self, verifier: &Verifier<'_>) -> Verdict {
        verifier.typed(self.key, Type::U32)?;
        verifier.same_types(&self.reduce.fold.left, &self.reduce.fold.stepped)?;
        verifier.at_pixel(&self.pixel_values(), &[])?;
        self.reduce.verify(verifier)
    }

    fn destination(&self) -> Option<View> {
        self.reduce.destination()
    }

    fn destination_mut(&mut self) -> Option<&mut View> {
        self.reduce.destination_mut()
    }

    fn output(&self) -> Option<usize> {
        self.reduce.output()
    }

    fn fold_mut(&mut self) -> Option<&mut Fold> {
        self.reduce.fold_mut()
    }
}

impl Display for Keyed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "reduce per key {} -> {}\n{}", self.key, self.reduce.target, self.reduce.fold)
    }
}
