//! The images that a pass reads at computed coordinates.

use super::tuning::MAX_PALETTE_BYTES;
use crate::ir::{Graph, Node, Pass, Value, View};

/// The start of an image's first row, indexed by pixels' values. Each block copies it to shared memory, where a pixel
/// is one load however the lanes' indices scatter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Palette {
    pub view: View,
    /// The last is the row's last pixel, which is where a negative index leads.
    pub entries: u32,
}

impl Palette {
    /// The palette that would serve a load.
    pub fn of(graph: &Graph, load: Value) -> Option<Palette> {
        let Node::Load { view, row, col, .. } = graph.node(load) else { return None };
        let palette = Palette { view, entries: u32::try_from(graph.range(col).max.max(0) + 2).ok()? };
        let is_small = palette.entries <= MAX_PALETTE_BYTES / palette.entry_bytes();
        (graph.as_const(row) == Some(0) && is_small).then_some(palette)
    }

    /// A pixel, padded for the widest loads.
    pub fn entry_bytes(self) -> u32 {
        let bytes = self.view.pixel_bytes() as u32;
        bytes.next_multiple_of(bytes.next_power_of_two().min(16))
    }
}

/// The palettes of a pass.
pub(crate) fn palettes(pass: &Pass) -> Vec<Palette> {
    let (graph, live) = (&pass.graph, pass.live());
    let is_pixel = |value| match graph.node(value) {
        Node::Load { row, col, .. } => graph.is_here(row, col),
        node => matches!(node, Node::Tap { .. }),
    };
    let (of_pixels, mut palettes) = (graph.dependents(&live, is_pixel), Vec::new());
    for palette in live.iter().filter(|value| of_pixels.contains(value)).filter_map(|&value| Palette::of(graph, value))
    {
        if !palettes.contains(&palette) {
            palettes.push(palette);
        }
    }
    palettes
}

/// The views that it gathers from, in order.
pub(crate) fn gathered_views(pass: &Pass) -> Vec<View> {
    let mut views = Vec::new();
    for value in pass.live() {
        if let Node::Load { view, row, col, .. } = pass.graph.node(value)
            && !pass.graph.is_here(row, col)
            && !views.contains(&view)
        {
            views.push(view);
        }
    }
    views
}
