//! Gives intermediates whose lives do not overlap the same memory.

use rustc_hash::FxHashMap;

use super::Draft;
use crate::ir::{Shape, View};

/// Those that are `fed` take none, and what they are made of is read by the pass after their own.
pub(super) fn share_buffers(draft: &mut Draft, fed: &[View]) {
    if draft.intermediates.is_empty() {
        return;
    }
    let mut last_reader: FxHashMap<View, usize> = FxHashMap::default();
    for (index, pass) in draft.passes.iter().enumerate() {
        let feeds = pass.sinks[0].destination().is_some_and(|view| fed.contains(&view));
        last_reader.extend(draft.views_read(&pass.sinks).into_iter().map(|view| (view, index + usize::from(feeds))));
    }
    // For each buffer, the last pass that needs what it holds, and the shape of that.
    let mut buffers: Vec<(usize, Shape)> = Vec::new();
    for (index, pass) in draft.passes.iter().enumerate() {
        for view in pass.sinks.iter().filter_map(|sink| sink.destination()).filter(|view| !fed.contains(view)) {
            let Some(own) = draft.intermediates.iter_mut().find(|own| own.view == view) else { continue };
            // Sizes are not known here, but equal shapes have equal sizes.
            let free = buffers.iter().enumerate().filter(|(_, (last, _))| *last < index);
            own.buffer = free.min_by_key(|(_, (_, shape))| *shape != own.shape).map_or(buffers.len(), |(free, _)| free);
            buffers.resize(buffers.len().max(own.buffer + 1), (0, own.shape));
            buffers[own.buffer] = (last_reader[&view], own.shape);
        }
    }
}
