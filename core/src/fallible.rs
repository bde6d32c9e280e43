//! Vectors whose allocation can fail.

use crate::{Error, Result};

/// An empty vector with room, or an error when memory runs out.
pub(crate) fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut all = Vec::new();
    all.try_reserve_exact(len).map_err(|_| Error::host_memory(len as u128 * size_of::<T>() as u128))?;
    Ok(all)
}

/// Collects without aborting when memory runs out.
pub(crate) fn try_collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = try_with_capacity(items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}

/// Copies without aborting when memory runs out.
pub(crate) fn try_copy(words: &[u64]) -> Result<Vec<u64>> {
    let mut all = try_with_capacity(words.len())?;
    all.extend_from_slice(words);
    Ok(all)
}
