//! Connected components.

use std::fmt::{self, Display, Formatter};

use super::SinkKind;
use crate::ir::verify::{Verdict, Verifier};
use crate::ir::{Bundle, Type, Value, View};

/// Writes to each pixel something of its component, and 0 where `flag` does not hold.
///
/// The rows times half the columns, rounded up, are fewer than 2^32 - 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Components {
    /// Without a seed it gets `U32` numbers from 1, in the row-major order of the components' first pixels.
    pub view: View,
    /// `Bool`, for each pixel.
    pub flag: Value,
    /// `Bool`, for each pixel. With one, the view gets whether it holds anywhere in the component.
    pub seed: Option<Value>,
    /// Pixels that touch at a corner are connected too.
    pub has_diagonals: bool,
}

impl SinkKind for Components {
    fn pixel_values(&self) -> Bundle {
        [self.flag].into_iter().chain(self.seed).collect()
    }

    fn values_mut(&mut self) -> Vec<&mut Value> {
        [&mut self.flag].into_iter().chain(&mut self.seed).collect()
    }

    fn verify(&self, verifier: &Verifier<'_>) -> Verdict {
        self.pixel_values().into_iter().try_for_each(|value| verifier.typed(value, Type::Bool))?;
        verifier.at_pixel(&self.pixel_values(), &[])
    }

    fn is_standalone(&self) -> bool {
        true
    }

    fn destination(&self) -> Option<View> {
        Some(self.view)
    }

    fn destination_mut(&mut self) -> Option<&mut View> {
        Some(&mut self.view)
    }
}

impl Display for Components {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}-connected components of {}", if self.has_diagonals { 8 } else { 4 }, self.flag)?;
        self.seed.iter().try_for_each(|seed| write!(f, " that hold {seed}"))?;
        write!(f, " -> {}", self.view)
    }
}
