//! The images that a pass reads at computed coordinates.

use super::tuning::MAX_LUT_BYTES;
use crate::ir::{Graph, Node, Pass, Value, View};

/// A look-up table: the start of an image's first row, indexed by pixels' values. Each block copies it to shared
/// memory, where a pixel is one load however the lanes' indices scatter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lut {
    pub view: View,
    /// The last is the row's last pixel, which is where a negative index leads.
    pub entries: u32,
}

impl Lut {
    /// The look-up table that would serve a load.
    pub fn of(graph: &Graph, load: Value) -> Option<Lut> {
        let Node::Load { view, row, col, .. } = graph.node(load) else { return None };
        let lut = Lut { view, entries: u32::try_from(graph.range(col).max.max(0) + 2).ok()? };
        let is_small = lut.entries <= MAX_LUT_BYTES / lut.entry_bytes();
        (graph.as_const(row) == Some(0) && is_small).then_some(lut)
    }

    /// A pixel, padded for the widest loads.
    pub fn entry_bytes(self) -> u32 {
        let bytes = self.view.pixel_bytes() as u32;
        bytes.next_multiple_of(bytes.next_power_of_two().min(16))
    }
}

/// The look-up tables of a pass.
pub(crate) fn luts(pass: &Pass) -> Vec<Lut> {
    let (graph, live) = (&pass.graph, pass.live());
    let is_pixel = |value| match graph.node(value) {
        Node::Load { row, col, .. } => graph.is_here(row, col),
        node => node.is_tap(),
    };
    let (of_pixels, mut luts) = (graph.dependents(&live, is_pixel), Vec::new());
    for lut in live.iter().filter(|value| of_pixels.contains(value)).filter_map(|&value| Lut::of(graph, value)) {
        if !luts.contains(&lut) {
            luts.push(lut);
        }
    }
    luts
}

/// The views that a pass gathers from, in order.
pub(crate) fn gathered_views(pass: &Pass) -> Vec<View> {
    let mut views = Vec::new();
    for (view, is_here) in pass.loads() {
        if !is_here && !views.contains(&view) {
            views.push(view);
        }
    }
    views
}
