//! The steps of one histogram. Counts gather in zeroed scratch, and a group may first keep its own in local memory.

use super::writer::{Parameter, Writer, results, zeroed};
use crate::ir::Count;
use crate::text::code::say;

#[derive(Clone, Copy)]
pub(super) struct Counting<'a> {
    pub sink: &'a Count,
    /// What its names end with.
    pub number: usize,
}

impl Counting<'_> {
    pub fn parameters(self) -> [Parameter; 2] {
        [zeroed("u64", &format!("counts{}", self.number)), results(&format!("results{}", self.number))]
    }

    pub fn table_bytes(self) -> u64 {
        4 * u64::from(self.sink.histogram.keys)
    }

    pub fn declare_table(self, w: &mut Writer<'_>) {
        w.local("u32", &format!("table{}", self.number), self.sink.histogram.keys as usize);
    }

    fn each_key(self) -> String {
        format!("for (u32 key = MEMBER; key < {}; key += GROUP)", self.sink.histogram.keys)
    }

    pub fn clear_table(self, w: &mut Writer<'_>) {
        say!(w, "{} table{}[key] = 0;\nbarrier(CLK_LOCAL_MEM_FENCE);", self.each_key(), self.number);
    }

    pub fn count_in_table(self, w: &mut Writer<'_>) {
        let names = w.compute(&[self.sink.histogram.counted, self.sink.histogram.key]);
        say!(w, "if ({}) atomic_inc(table{} + {});", names[0], self.number, names[1]);
    }

    /// Counts the pixel in scratch.
    pub fn count(self, w: &mut Writer<'_>, cell: &str) {
        let names = w.compute(&[self.sink.histogram.counted, self.sink.histogram.key]);
        w.block(&format!("if ({})", names[0]), |w| self.add(w, cell, &names[1], "1"));
    }

    pub fn flush_table(self, w: &mut Writer<'_>, cell: &str) {
        let count = format!("table{}[key]", self.number);
        say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
        w.block(&format!("{} if ({count})", self.each_key()), |w| self.add(w, cell, "key", &count));
    }

    fn add(self, w: &mut Writer<'_>, cell: &str, key: &str, count: &str) {
        let (histogram, n) = (&self.sink.histogram, self.number);
        w.bind(histogram.key_var, key);
        let (names, bins) = (w.compute(&[histogram.kept, histogram.bin]), w.argument(histogram.bins));
        say!(w, "if ({}) add_wide(counts{n} + {cell} * {bins} + {}, {count});", names[0], names[1]);
    }

    /// Delivers the counts of so many cells, and leaves zeros.
    pub fn finish(self, w: &mut Writer<'_>, cells: &str) {
        let (histogram, n) = (&self.sink.histogram, self.number);
        let bins = w.argument(histogram.bins);
        w.each("at", &format!("{cells} * {bins}"), |w| {
            say!(w, "const u64 count = counts{n}[at];\ncounts{n}[at] = 0;");
            w.bind(histogram.count_var, "count");
            let pixel = [format!("at / {bins}"), format!("at % {bins}")];
            w.deliver(&[histogram.finished], &self.sink.target, (&format!("results{n}"), "at"), [&pixel[0], &pixel[1]]);
        });
    }
}
