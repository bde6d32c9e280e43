//! The kinds of sink that a back end implements. Each has a file, which says what it means.

mod components;
mod correlation;
mod count;
mod grouping;
mod integral;
mod keyed;
mod listing;
mod matching;
mod reduce;
mod store;

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

pub use components::Components;
pub use correlation::Correlation;
pub use count::{Count, Histogram};
pub use grouping::{Cells, Grouping, Target};
pub use integral::{Axes, Integral};
pub use keyed::Keyed;
pub use listing::{ListTarget, Listing, MAX_RANKED, Ranking, Suppression};
pub use matching::{Goal, KnownNorm, Matching};
pub use reduce::Reduce;
pub use store::Store;

use super::verify::{Verdict, Verifier};
use super::{Bundle, Fold, Value, View};

macro_rules! sinks {
    ($($variant:ident($kind:ty),)*) => {
        /// What a pass does with each pixel. It derefs to the [`SinkKind`] that it holds.
        #[derive(Clone, Debug, PartialEq)]
        #[allow(missing_docs)]
        pub enum Sink {
            $($variant(Box<$kind>),)*
        }

        impl Deref for Sink {
            type Target = dyn SinkKind;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Sink::$variant(sink) => &**sink,)*
                }
            }
        }

        impl DerefMut for Sink {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $(Sink::$variant(sink) => &mut **sink,)*
                }
            }
        }

        $(impl From<$kind> for Sink {
            fn from(sink: $kind) -> Sink {
                Sink::$variant(Box::new(sink))
            }
        })*
    };
}

sinks! {
    Store(Store),
    Reduce(Reduce),
    Count(Count),
    Keyed(Keyed),
    List(Listing),
    Components(Components),
    Correlation(Correlation),
    Integral(Integral),
    Match(Matching),
}

/// All that the compiler's phases know of a sink.
pub trait SinkKind: Display {
    /// The values that it needs at each pixel.
    fn pixel_values(&self) -> Bundle;

    /// Every value that it names, for a phase to replace.
    fn values_mut(&mut self) -> Vec<&mut Value>;

    /// Checks the types of its values, and which variables each may read.
    fn verify(&self, verifier: &Verifier<'_>) -> Verdict;

    /// Whether it visits pixels in an order of its own. It is then alone in its pass, which has no fields.
    fn is_standalone(&self) -> bool {
        false
    }

    /// How it groups pixels.
    fn grouping(&self) -> Grouping {
        Grouping::Whole
    }

    /// The view that it writes.
    fn destination(&self) -> Option<View> {
        None
    }

    /// The same view, if any other of its type and size can take its place.
    fn destination_mut(&mut self) -> Option<&mut View> {
        None
    }

    /// The output that it fills.
    fn output(&self) -> Option<usize> {
        None
    }

    /// The fold that it steps.
    fn fold_mut(&mut self) -> Option<&mut Fold> {
        None
    }
}

impl Sink {
    /// Every value that it names.
    pub fn values(&self) -> Bundle {
        self.clone().values_mut().into_iter().map(|value| *value).collect()
    }
}
