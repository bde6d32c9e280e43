//! Listing pixels: in order, or the best, or the best that no better one suppresses.

use std::fmt::{self, Display, Formatter};

use super::SinkKind;
use crate::ir::print::list;
use crate::ir::verify::{Verdict, Verifier};
use crate::ir::{Bundle, Slot, Type, Value, View};

/// The most pixels that a [`Ranking`] puts in order.
pub const MAX_RANKED: u64 = 1 << 16;

/// Counts the pixels where `flag` holds, and gives `item` for the first of them, up to `limit`.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// `Bool`, for each pixel.
    pub flag: Value,
    /// Without one, the order is row-major.
    pub ranking: Option<Ranking>,
    /// `I32` variables: the row and the column of a listed pixel.
    pub at: [Value; 2],
    /// Over `at`.
    pub item: Bundle,
    /// A `U64` of no pixel, which is reported in place of the count.
    pub total: Option<Value>,
    /// The argument that holds the most items.
    pub limit: Slot,
    /// Where they go.
    pub target: ListTarget,
}

/// An order of pixels. The pass has fewer than 2^32, and the limit is at most [`MAX_RANKED`].
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// `U32` or `U64`, for each pixel. The least comes first, and of equals the first in row-major order.
    pub key: Value,
    /// With one, only the first [`MAX_RANKED`] take part.
    pub suppression: Option<Suppression>,
}

/// Drops each pixel that an earlier one, which was kept, `suppresses`.
#[derive(Clone, Debug, PartialEq)]
pub struct Suppression {
    /// What the test needs of a pixel, over `at`.
    pub traits: Bundle,
    /// Variables: the traits of the earlier pixel, and those of the later.
    pub pair: [Bundle; 2],
    /// `Bool`, over `pair` and arguments.
    pub suppresses: Value,
}

/// Where a list goes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum ListTarget {
    /// See [`OutputKind::Items`](crate::ir::OutputKind::Items).
    Host { output: usize },
    /// `items` is a dense column, with zeros after the last item. `counts` is one pixel: the length, and the total.
    Device { items: View, counts: View },
}

impl Listing {
    /// Its ranking's, if it has one.
    pub fn suppression(&self) -> Option<&Suppression> {
        self.ranking.as_ref()?.suppression.as_ref()
    }
}

impl SinkKind for Listing {
    fn pixel_values(&self) -> Bundle {
        [self.flag].into_iter().chain(self.ranking.as_ref().map(|ranking| ranking.key)).collect()
    }

    fn values_mut(&mut self) -> Vec<&mut Value> {
        let Listing { flag, ranking, at, item, total, .. } = self;
        let mut values = Vec::from_iter([flag].into_iter().chain(at).chain(item).chain(total));
        if let Some(Ranking { key, suppression }) = ranking {
            values.push(key);
            if let Some(Suppression { traits, pair, suppresses }) = suppression {
                values.extend(traits.iter_mut().chain(pair.iter_mut().flatten()).chain([suppresses]));
            }
        }
        values
    }

    fn verify(&self, verifier: &Verifier<'_>) -> Verdict {
        verifier.typed(self.flag, Type::Bool)?;
        verifier.at_pixel(&self.pixel_values(), &[])?;
        verifier.apart_from_pixels(&self.item, &self.at)?;
        verifier.apart_from_pixels(self.total.as_slice(), &[])?;
        self.total.map_or(Ok(()), |total| verifier.typed(total, Type::U64))?;
        self.destination().map_or(Ok(()), |view| verifier.fills(&self.item, view))?;
        let Some(Suppression { traits, pair, suppresses }) = self.suppression() else { return Ok(()) };
        pair.iter().try_for_each(|side| verifier.same_types(traits, side))?;
        verifier.typed(*suppresses, Type::Bool)?;
        verifier.apart_from_pixels(traits, &self.at)?;
        verifier.apart_from_pixels(&[*suppresses], &pair.concat())
    }

    fn is_standalone(&self) -> bool {
        self.ranking.is_some()
    }

    fn destination(&self) -> Option<View> {
        if let ListTarget::Device { items, .. } = self.target { Some(items) } else { None }
    }

    fn output(&self) -> Option<usize> {
        if let ListTarget::Host { output } = self.target { Some(output) } else { None }
    }
}

impl Display for Listing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "list where {}: {} => {} -> ", self.flag, list(&self.at), list(&self.item))?;
        match self.target {
            ListTarget::Host { output } => write!(f, "output{output}")?,
            ListTarget::Device { items, .. } => write!(f, "{items}")?,
        }
        self.ranking.iter().try_for_each(|ranking| write!(f, "\n    rank    by {}", ranking.key))?;
        self.suppression().map_or(Ok(()), |Suppression { traits, pair: [kept, later], suppresses }| {
            write!(f, "\n    drop    {}: {}, {} => {suppresses}", list(traits), list(kept), list(later))
        })
    }
}
