//! Look-up tables.

use gridfuse_codegen::ir::{BinaryOp, Bundle, Graph, Shape, Type};
use gridfuse_codegen::tape::{Lower, OpCall};

use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::ops::sampling::source::interior;
use crate::{Expr, Pixel, PtrTraits, Scalar};

/// A pixel that can look up a table of `T`, in [`lut`].
#[diagnostic::on_unimplemented(
    message = "pixels of `{Self}` cannot look up a table of `{T}`",
    note = "one channel can look up any pixel; several need a table of one channel, or of as many"
)]
pub trait LutIndex<T>: Pixel {
    /// What it finds.
    type Output: Pixel;
}

impl<I: Scalar, T: Pixel> LutIndex<T> for I {
    type Output = T;
}

impl<I: Scalar, T: Scalar, const N: usize> LutIndex<T> for [I; N] {
    type Output = [T; N];
}

impl<I: Scalar, T: Scalar, const N: usize> LutIndex<[T; N]> for [I; N] {
    type Output = [T; N];
}

/// The entry of a 1xN or Nx1 `table` at each pixel of `src`. An index is rounded, and clamped to the table; NaN reads
/// the first entry.
///
/// A source of one channel finds a whole entry, as in a colour map. In a source of several, each channel looks up the
/// table's only channel, or the same channel of it.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let labels = dev.upload((1, 3), &[1u8, 0, 9])?;
/// let palette = dev.upload((1, 2), &[[0u8, 0, 0], [255, 128, 0]])?;
/// assert_eq!(dev.eval(lut(&labels, &palette))?.to_vec()?, [[255, 128, 0], [0, 0, 0], [255, 128, 0]]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn lut<T: Pixel, P: PtrTraits<Value: LutIndex<T>>>(
    src: P,
    table: impl PtrTraits<Value = T>,
) -> Expr<impl PtrTraits<Value = <P::Value as LutIndex<T>>::Output>> {
    node((own(src), own(table)), |tape, operands| {
        let size = operands[1].source_size("lut")?;
        size.check_line("lut", "table")?;
        let words = [tape.shape(size.apart("lut")).0, (size.rows == 1).into()];
        Ok(Item { expression: tape.bind(Lower(lower), operands, &words), ..operands[0] })
    })
}

fn lower(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (indices, shape, axis) = (call.operands[0], Shape(call.words[0]), call.words[1] as usize);
    let (first, len) = (graph.int(Type::I32, 0), graph.size_of(shape)[axis]);
    let last = graph.binary_int(BinaryOp::Sub, len, 1);
    let table = interior(graph, call.operands[1], shape);
    let mut entry = |index| {
        let (index, mut at) = (graph.cast(index, Type::I32), [first; 2]);
        at[axis] = graph.clamp(index, first, last);
        graph.sample(table, at)
    };
    match indices {
        &[only] => entry(only),
        _ => {
            indices.iter().enumerate().map(|(channel, &index)| entry(index)[channel % call.operands[1].len()]).collect()
        }
    }
}
