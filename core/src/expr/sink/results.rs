//! What comes back from a device, for sinks to read in turn.

/// The notes and the outputs of one call.
pub struct Results<'a> {
    notes: std::slice::Iter<'a, u64>,
    offsets: &'a [usize],
    /// The output that is read next.
    next: usize,
    words: &'a [u64],
}

impl<'a> Results<'a> {
    /// Output `i` is `words[offsets[i]..offsets[i + 1]]`. Those of the sinks that are in no batch start at `next`.
    pub(crate) fn new(notes: &'a [u64], offsets: &'a [usize], next: usize, words: &'a [u64]) -> Self {
        Results { notes: notes.iter(), offsets, next, words }
    }

    pub(crate) fn note(&mut self) -> usize {
        *self.notes.next().expect("a sink reads the notes that it made") as usize
    }

    pub(crate) fn output(&mut self) -> &'a [u64] {
        self.next += 1;
        &self.words[self.offsets[self.next - 1]..self.offsets[self.next]]
    }

    /// Reads one item of a batch.
    pub(crate) fn item<R>(&mut self, read: fn(&mut Results<'_>) -> R) -> R {
        let first = self.note();
        let outer = std::mem::replace(&mut self.next, first);
        let result = read(self);
        self.next = outer;
        result
    }
}
