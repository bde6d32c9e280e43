//! Puts a list on the tape: the part that is the same for all of them.

use gridfuse_codegen::ir::Bundle;
use gridfuse_codegen::tape::{Action, Applied, ListEntry, Producer};

use crate::expr::reduce::record::{NOWHERE, ZEROS};
use crate::expr::tape::Item;
use crate::expr::{Domain, Region, Tape};
use crate::{Error, Result};

/// The most pixels that are ranked: an index has 32 bits, and one value stands for none.
const MAX_RANKED_PIXELS: usize = u32::MAX as usize - 1024;

/// What a user has added to a list.
#[derive(Clone, Copy, Default)]
pub struct Request<'d> {
    pub(crate) mask: Option<Item>,
    pub(crate) class: Option<Item>,
    /// The items and the counts of a list on the device.
    pub(crate) list: Option<&'d [Region<'d>; 2]>,
}

/// Which pixels of the mask a list takes, and what of them. See [`ListEntry`].
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub operation: &'static str,
    pub value: Item,
    pub limit: usize,
    pub key: Option<Item>,
    pub suppression: Option<(Item, Applied<Bundle>)>,
    pub total: Option<Item>,
}

impl Choice {
    /// The first pixels in row-major order.
    pub fn first(operation: &'static str, value: Item, limit: usize) -> Choice {
        Choice { operation, value, limit, key: None, suppression: None, total: None }
    }

    pub fn record(mut self, tape: &mut Tape, Request { mut mask, list, .. }: Request<'_>) -> Result<()> {
        let traits = self.suppression.map(|(traits, _)| traits);
        let operands = [Some(self.value), self.key, traits].map(|item| item.unwrap_or(self.value));
        let mut source = tape.domain(self.operation, &operands, mask)?;
        let pixels = source.rows.saturating_mul(source.cols);
        if self.key.is_some() {
            Error::check_limit(self.operation, "pixels", pixels, MAX_RANKED_PIXELS)?;
        }
        let limit = self.limit.min(pixels).min(list.map_or(usize::MAX, |[items, _]| items.size.rows));
        if source.is_empty() && list.is_some() {
            // No pass runs over no pixels, but the list must still be emptied: take one masked pixel.
            let traits = self.suppression.as_mut().map(|(traits, _)| traits);
            for item in [Some(&mut self.value), self.key.as_mut(), traits].into_iter().flatten() {
                *item = Item { update: 0, ..tape.apply(&ZEROS, &[*item], &[]) };
            }
            (source, mask) = (Domain::given((1, 1).into()), Some(tape.apply(&NOWHERE, &[], &[])));
        }
        // Items are computed after the sweep, when an update may have overwritten its old value.
        let mut lasting = |item: Item| if item.update == 0 { item } else { tape.produce(source, source, Producer::Copy(item.expression)) }.expression;
        let entry = ListEntry {
            value: lasting(self.value),
            suppression: self.suppression.map(|(traits, test)| (lasting(traits), test)),
            key: self.key.map(|key| key.expression),
            total: self.total.map(|total| total.expression),
            limit: tape.push_words([limit as u64]),
            views: list.map(|regions| regions.each_ref().map(|region| tape.view(region, true).0)),
        };
        tape.sink(source, mask, Action::List(entry));
        Ok(())
    }
}
