//! What comes back from a device, for sinks to read in turn.

use crate::{Error, Result};

/// The notes and the outputs of one call.
pub struct Results<'a> {
    notes: std::slice::Iter<'a, u64>,
    bounds: std::slice::Windows<'a, usize>,
    words: &'a [u64],
}

impl<'a> Results<'a> {
    /// Output `i` is `words[offsets[i]..offsets[i + 1]]`.
    pub(crate) fn new(notes: &'a [u64], offsets: &'a [usize], words: &'a [u64]) -> Self {
        Results { notes: notes.iter(), bounds: offsets.windows(2), words }
    }

    pub(crate) fn note(&mut self) -> usize {
        *self.notes.next().expect("a sink reads the notes that it made") as usize
    }

    pub(crate) fn output(&mut self) -> &'a [u64] {
        let bounds = self.bounds.next().expect("a sink reads the outputs that it asked for");
        &self.words[bounds[0]..bounds[1]]
    }
}

/// Collects without aborting when memory runs out.
pub(crate) fn try_collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut all, len) = (Vec::new(), items.len());
    all.try_reserve_exact(len).map_err(|_| Error::host_memory(len as u128 * size_of::<T>() as u128))?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}

/// The same for words as they are.
pub(crate) fn try_copy(words: &[u64]) -> Result<Vec<u64>> {
    let mut all = Vec::new();
    all.try_reserve_exact(words.len()).map_err(|_| Error::host_memory(size_of_val(words) as u128))?;
    all.extend_from_slice(words);
    Ok(all)
}
