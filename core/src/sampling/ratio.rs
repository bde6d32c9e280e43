//! Exact scaling of coordinates, with no division on the device.

use gridfuse_codegen::ir::{BinaryOp::*, Conversion, Graph, Slot, Type, Value};

use crate::Size;
use crate::pointer::Tape;

/// A fraction, rounded up to 64 binary places: its top 64 bits as a `U64`, and the 32 below them as a `U32`.
///
/// A factor below 2^32 makes the excess less than 2^-32, and a product that is not whole falls short of the next
/// whole number by more than that. So the whole part of every product is exact.
#[derive(Clone, Copy)]
pub(super) struct Ratio {
    pub high: Value,
    pub low: Value,
}

impl Ratio {
    /// The two parts, for the argument block. Both terms are below 2^32; only an empty result has a denominator of 0.
    pub fn words(numerator: usize, denominator: usize) -> [u64; 2] {
        let fixed = ((numerator as u128) << 64).div_ceil(denominator.max(1) as u128);
        [(fixed >> 32) as u64, u64::from(fixed as u32)]
    }

    /// The product with a 32-bit integer, as a `U64` with 32 binary places.
    pub fn times(self, graph: &mut Graph, factor: Value) -> Value {
        let factor = graph.convert(Conversion::As, factor, Type::U32);
        let [factor, low] = [factor, self.low].map(|value| graph.cast(value, Type::U64));
        let (coarse, fine) = (graph.binary(Mul, factor, self.high), graph.binary(Mul, factor, low));
        let carried = graph.binary_int(Shr, fine, 32);
        graph.binary(Add, coarse, carried)
    }
}

/// The top half of a `U64`, as an `I32`: the whole part of a product.
pub(super) fn high_half(graph: &mut Graph, word: Value) -> Value {
    let high = graph.binary_int(Shr, word, 32);
    graph.convert(Conversion::As, high, Type::I32)
}

/// Where a pixel lies in a batch of equal images, stacked top to bottom.
pub(super) struct Batch {
    /// Which image it is in.
    pub image: Value,
    /// Its row and column in that image.
    pub at: [Value; 2],
    /// The rows and columns of each image.
    pub size: [Value; 2],
}

impl Batch {
    /// Records `count` images of `size`. Gives the size of the stack, and the slot for [`Batch::here`].
    pub fn record(tape: &mut Tape, count: usize, size: Size) -> (Size, Slot) {
        let slot = tape.push_words([size.rows as u64, size.cols as u64]);
        tape.push_words(Ratio::words(1, size.rows));
        (Size { rows: size.rows.saturating_mul(count), ..size }, slot)
    }

    /// Of the pixel being computed.
    pub fn here(graph: &mut Graph, slot: Slot) -> Batch {
        let ([row, col], size) = (graph.here(), [slot, slot + 1].map(|slot| graph.param(slot, Type::I32)));
        let images_per_row = Ratio { high: graph.param(slot + 2, Type::U64), low: graph.param(slot + 3, Type::U32) };
        let image = images_per_row.times(graph, row);
        let image = high_half(graph, image);
        let top = graph.binary(Mul, image, size[0]);
        Batch { image, at: [graph.binary(Sub, row, top), col], size }
    }
}
