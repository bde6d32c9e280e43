//! A recorded call as groups of items. Each item of a batch has a tape of its own, and those of one structure are a group.

use gridfuse_codegen::tape::Tape as Structure;

use super::Tape;
use crate::{Error, Result};

/// The most items in the batches of one call.
const MAX_ITEMS: usize = 1 << 20;
/// Groups with more argument words than this, or past so many, are not kept for the next call.
const MAX_SPARE_WORDS: usize = 1 << 18;
const MAX_SPARE_GROUPS: usize = 16;

/// Items that one program serves. The sinks that are in no batch are a group of one.
#[derive(Clone, Default)]
pub(crate) struct Group {
    pub structure: Structure,
    /// The argument block of each item, one after another.
    pub arguments: Vec<u64>,
    pub count: usize,
    /// For each item of a batch, the note that is to say where its outputs start.
    pub notes: Vec<usize>,
    /// The place of its first item in the user's batch, for an error to name.
    pub first_index: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Groups {
    /// Those past `used` only keep their memory.
    all: Vec<Group>,
    used: usize,
    items: usize,
    /// The group that is last holds the call's own tape.
    is_closed: bool,
}

impl Groups {
    fn open(&mut self) -> &mut Group {
        if self.used == self.all.len() {
            self.all.push(Group::default());
        }
        self.used += 1;
        &mut self.all[self.used - 1]
    }

    fn add(&mut self, item: &Tape, note: usize, index: Option<usize>) -> Result<()> {
        self.items += 1;
        Error::check_limit("batch", "items", self.items, MAX_ITEMS)?;
        let group = match self.all[..self.used].iter().rposition(|group| group.structure == item.structure) {
            Some(known) => &mut self.all[known],
            None => {
                let group = self.open();
                group.structure.copy_from(&item.structure);
                group.first_index = index;
                group
            }
        };
        let words = group.arguments.len() + item.arguments.len();
        group.arguments.try_reserve(item.arguments.len()).map_err(|_| Error::host_memory(words as u128 * 8))?;
        group.arguments.extend(&item.arguments);
        group.notes.push(note);
        group.count += 1;
        Ok(())
    }
}

impl Tape {
    /// Records one item of a batch, whose sinks read their results in [`Results::item`](super::sink::Results::item).
    pub(crate) fn item(&mut self, index: Option<usize>, record: &dyn Fn(&mut Tape)) {
        if self.has_failed() {
            return;
        }
        let note = self.notes.len();
        self.notes.push(0);
        let outcome = self.with_inner(|outer, inner| {
            outer.trade_with(inner);
            record(inner);
            outer.trade_with(inner);
            inner.check().map_err(|error| error.of_item(index))?;
            if inner.structure.has_sinks() { outer.groups.add(inner, note, index) } else { Ok(()) }
        });
        self.or_fail(outcome);
    }

    /// Exchanges what all the tapes of a call have in common.
    fn trade_with(&mut self, other: &mut Tape) {
        std::mem::swap(&mut self.groups, &mut other.groups);
        std::mem::swap(&mut self.notes, &mut other.notes);
        std::mem::swap(&mut self.borrows, &mut other.borrows);
        std::mem::swap(&mut self.place, &mut other.place);
        std::mem::swap(&mut self.has_foreign_memory, &mut other.has_foreign_memory);
    }

    /// Ends the recording, and gives the first error. The sinks that are in no batch become the last group.
    pub(crate) fn close(&mut self) -> Result<()> {
        self.check()?;
        if self.structure.has_sinks() {
            self.groups.is_closed = true;
            let own = self.groups.open();
            std::mem::swap(&mut own.structure, &mut self.structure);
            std::mem::swap(&mut own.arguments, &mut self.arguments);
            (own.count, own.first_index) = (1, None);
        }
        Ok(())
    }

    /// Takes back the tape's own memory, and empties the groups.
    pub(super) fn clear_groups(&mut self) {
        let Groups { all, used, is_closed, .. } = &mut self.groups;
        if *is_closed {
            std::mem::swap(&mut all[*used - 1].structure, &mut self.structure);
            std::mem::swap(&mut all[*used - 1].arguments, &mut self.arguments);
        }
        for group in &mut all[..*used] {
            group.arguments.clear();
            group.notes.clear();
            group.count = 0;
        }
        all.truncate(MAX_SPARE_GROUPS);
        all.retain(|group| group.arguments.capacity() <= MAX_SPARE_WORDS);
        (self.groups.used, self.groups.items, self.groups.is_closed) = (0, 0, false);
    }
}

impl std::ops::Deref for Groups {
    type Target = [Group];

    fn deref(&self) -> &[Group] {
        &self.all[..self.used]
    }
}

impl std::ops::DerefMut for Groups {
    fn deref_mut(&mut self) -> &mut [Group] {
        &mut self.all[..self.used]
    }
}

impl Group {
    /// The argument block of its first item.
    pub fn example(&self) -> &[u64] {
        &self.arguments[..self.arguments.len() / self.count]
    }

    /// Lengthens each item's block to so many words.
    pub fn widen(&mut self, words: usize) -> Result<()> {
        let (own, all) = (self.arguments.len() / self.count, words * self.count);
        if words > own {
            self.arguments.try_reserve(all - self.arguments.len()).map_err(|_| Error::host_memory(all as u128 * 8))?;
            self.arguments.resize(all, 0);
            (1..self.count)
                .rev()
                .for_each(|item| self.arguments.copy_within(item * own..(item + 1) * own, item * words));
        }
        Ok(())
    }
}
