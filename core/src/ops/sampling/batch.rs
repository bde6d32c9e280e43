//! Equal images, stacked top to bottom.

use gridfuse_codegen::ir::{BinaryOp::*, Graph, Slot, Type, Value};

use super::ratio::{Ratio, high_half};
use crate::Size;
use crate::expr::Tape;

/// Where a pixel lies in a batch.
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

    /// The position of the pixel that is being computed.
    pub fn here(graph: &mut Graph, slot: Slot) -> Batch {
        let ([row, col], size) = (graph.here(), [slot, slot + 1].map(|slot| graph.param(slot, Type::I32)));
        let images_per_row = Ratio { high: graph.param(slot + 2, Type::U64), low: graph.param(slot + 3, Type::U32) };
        let image = images_per_row.times(graph, row);
        let image = high_half(graph, image);
        let top = Batch::top(graph, slot, image);
        Batch { image, at: [graph.binary(Sub, row, top), col], size }
    }

    /// The stack's row at which an image starts.
    pub fn top(graph: &mut Graph, slot: Slot, image: Value) -> Value {
        let rows = graph.param(slot, Type::I32);
        graph.binary(Mul, image, rows)
    }
}
