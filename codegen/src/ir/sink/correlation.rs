//! The products of an image's windows with a smaller image.

use std::fmt::{self, Display, Formatter};

use super::SinkKind;
use crate::ir::verify::{Verdict, Verifier};
use crate::ir::{Bundle, Graph, Node, Shape, Type, Value, View};

/// Writes to each pixel, in each channel, the sum of the products of a template with the window of a source that has
/// its top left there. The source is as much larger than the pass as that needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Correlation {
    /// `U32`, with a channel for each pair of factors.
    pub view: View,
    /// For each channel, one of the source and one of the template. Each is a `U8` that is loaded at the very pixel.
    pub factors: Vec<[Value; 2]>,
    /// The template's size: up to 255 a side, so no sum wraps.
    pub window: Shape,
}

impl Correlation {
    /// The view and the channel of each factor.
    pub fn planes(&self, graph: &Graph) -> Vec<[(View, u32); 2]> {
        let plane = |value| match graph.node(value) {
            Node::Load { view, channel, .. } => (view, channel),
            node => unreachable!("{node:?} was stored"),
        };
        self.factors.iter().map(|pair| pair.map(plane)).collect()
    }
}

impl SinkKind for Correlation {
    fn pixel_values(&self) -> Bundle {
        self.factors.concat()
    }

    fn values_mut(&mut self) -> Vec<&mut Value> {
        self.factors.iter_mut().flatten().collect()
    }

    fn verify(&self, verifier: &Verifier<'_>) -> Verdict {
        self.pixel_values().into_iter().try_for_each(|value| verifier.typed(value, Type::U8))
    }

    fn is_standalone(&self) -> bool {
        true
    }

    fn destination(&self) -> Option<View> {
        Some(self.view)
    }
}

impl Display for Correlation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("correlate")?;
        self.factors.iter().try_for_each(|[source, template]| write!(f, " ({source}, {template})"))?;
        write!(f, " -> {}", self.view)
    }
}
