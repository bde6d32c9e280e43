//! Delivering a list, in whatever order its pixels were chosen.

use crate::cuda::emit::spelling::{storage, to_bits};
use crate::cuda::emit::{Emitter, say};
use crate::ir::{ListTarget, Listing};

/// Clears a list on the device. A barrier across the grid must follow before any item is written.
pub(super) fn clear(e: &mut Emitter<'_>, sink: &Listing) {
    if let ListTarget::Device { items, .. } = sink.target {
        let image = e.arguments.image(items);
        say!(e, "clear_bytes(grid, {image}.data, {image}.rows * {});", items.pixel_bytes());
    }
}

/// Binds a listed pixel's row and column, from its `index`.
pub(super) fn locate(e: &mut Emitter<'_>, sink: &Listing) {
    say!(e, "[[maybe_unused]] const uint2 listed = place_of(index, cols);");
    sink.at.into_iter().zip(["(i32)listed.x", "(i32)listed.y"]).for_each(|(at, name)| e.bind(at, name.to_owned()));
}

/// Declares `write_item(index, place)` and `write_counts(len, total)`. `results` are the words for the host.
pub(super) fn define_writers(e: &mut Emitter<'_>, sink: &Listing, results: &str) {
    e.block_then("auto write_item = [&](u64 index, u64 place) INLINED", ";", |e| {
        locate(e, sink);
        let names = e.compute(&sink.item);
        match sink.target {
            ListTarget::Host { .. } => say!(e, "u64* out = {results} + 2 + place * {};", names.len()),
            ListTarget::Device { items, .. } => {
                let (ty, image) = (storage(items.ty), e.arguments.image(items));
                say!(e, "{ty}* out = ({ty}*){image}.data + place * {};", names.len());
            }
        }
        for (part, (&value, name)) in sink.item.iter().zip(&names).enumerate() {
            let ty = e.graph.ty(value);
            say!(e, "out[{part}] = ({}){};", ty.unsigned(), to_bits(ty, name));
        }
    });
    e.block_then("auto write_counts = [&](u64 len, [[maybe_unused]] u64 total) INLINED", ";", |e| {
        let total = sink.total.map_or_else(|| "total".to_owned(), |total| e.compute(&[total]).remove(0));
        let out = match sink.target {
            ListTarget::Host { .. } => results.to_owned(),
            ListTarget::Device { counts, .. } => format!("(u64*){}.data", e.arguments.image(counts)),
        };
        say!(e, "u64* out = {out};\nout[0] = len, out[1] = {total};");
    });
}
