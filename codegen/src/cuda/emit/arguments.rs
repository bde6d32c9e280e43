//! The words of the call's argument block that a kernel reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Slot, Table, View};

/// The arguments that a kernel has named. They are numbered as they come, so passes that differ only in their slots
/// have the same text, and share a kernel. A method's own parameters have no `_` before their numbers.
#[derive(Default)]
pub(crate) struct Arguments {
    declared: Vec<(String, Range<Slot>)>,
    /// For each first slot and what it is read as, its place in `declared`.
    numbers: FxHashMap<(Slot, &'static str), usize>,
    /// The slots of `F32`s. They come last, two to a word, so that one instruction loads two weights.
    pub floats: Vec<Slot>,
    float_numbers: FxHashMap<Slot, usize>,
}

impl Arguments {
    pub fn word(&mut self, slot: Slot) -> String {
        self.name(slot, "u64", "word", "", 1)
    }

    pub fn float(&mut self, slot: Slot) -> String {
        let number = *self.float_numbers.entry(slot).or_insert_with(|| {
            self.floats.push(slot);
            self.floats.len() - 1
        });
        format!("a.floats[{number}]")
    }

    pub fn image(&mut self, view: View) -> String {
        self.name(view.slot, "Image", "image", "", 4)
    }

    pub fn tiling(&mut self, slot: Slot) -> String {
        self.name(slot, "Tiling", "tiling", "", 4)
    }

    pub fn table(&mut self, table: Table) -> String {
        self.name(table.slot, "u64", "table", &format!("[{}]", table.len), table.len)
    }

    fn name(&mut self, slot: Slot, ty: &str, stem: &'static str, dimension: &str, len: u32) -> String {
        let number = *self.numbers.entry((slot, stem)).or_insert_with(|| {
            self.declared.push((format!("{ty} {stem}_{}{dimension};", self.declared.len()), slot..slot + len));
            self.declared.len() - 1
        });
        format!("a.{stem}_{number}")
    }

    pub fn words(&self) -> usize {
        self.declared.iter().map(|(_, slots)| slots.len()).sum::<usize>() + self.floats.len().div_ceil(2)
    }

    pub fn declarations(&self) -> impl Iterator<Item = String> {
        let floats =
            (!self.floats.is_empty()).then(|| format!("f32 floats[{}];", self.floats.len().next_multiple_of(2)));
        self.declared.iter().map(|(declaration, _)| declaration.clone()).chain(floats)
    }

    pub fn runs(&self) -> Vec<Range<Slot>> {
        let mut runs: Vec<Range<Slot>> = Vec::new();
        for (_, slots) in &self.declared {
            match runs.last_mut() {
                Some(run) if run.end == slots.start => run.end = slots.end,
                _ => runs.push(slots.clone()),
            }
        }
        runs
    }
}
