//! Expressions that are computed whole before they are read.

use gridfuse_codegen::ir::{Axes, Type};
use gridfuse_codegen::tape::Producer;

use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::expr::{ScalarOf, Tape};
use crate::{Error, Expr, Pixel, PtrTraits, Result, Scalar};

/// The sum of each pixel and all to its left.
///
/// It is formed in the source's type, by the rules of [`integral`](crate::integral): integers wrap, and `bool` and the
/// 16-bit floats are refused.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 2), &[1u32, 2, 30, 40])?;
/// assert_eq!(dev.eval(cumsum_x(&src))?.to_vec()?, [1, 3, 30, 70]);
/// assert_eq!(dev.eval(cumsum_y(&src))?.to_vec()?, [1, 2, 31, 42]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn cumsum_x<P: PtrTraits<Value: Pixel>>(src: P) -> Expr<impl PtrTraits<Value = P::Value>> {
    node(own(src), |tape, operands| sums(tape, "cumsum_x", operands[0], ScalarOf::<P>::TYPE, Axes::Across))
}

/// The sum of each pixel and all above it; see [`cumsum_x`].
pub fn cumsum_y<P: PtrTraits<Value: Pixel>>(src: P) -> Expr<impl PtrTraits<Value = P::Value>> {
    node(own(src), |tape, operands| sums(tape, "cumsum_y", operands[0], ScalarOf::<P>::TYPE, Axes::Down))
}

fn sums(tape: &mut Tape, operation: &'static str, src: Item, ty: Type, axes: Axes) -> Result<Item> {
    if ty == Type::Bool || ty.is_half() {
        return Err(Error::invalid(operation, "source", format!("{ty} cannot hold a sum: `cast` it to a wider type")));
    }
    let size = src.size(operation)?;
    Ok(tape.produce(size, size, Producer::Sums { value: src.expression, axes }))
}

impl<P: PtrTraits> Expr<P> {
    /// The same value, computed once and stored for all its readers.
    ///
    /// An expression is otherwise computed again in each pass that reads it, which is faster unless it costs more than
    /// writing an image and reading it back. One that has no size of its own is left as it is.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let src = dev.upload((1, 2), &[0.0f32, 0.0])?;
    /// let weights = exp(&src).cached();
    /// assert_eq!(dev.eval(weights / sum(weights).spread().cast::<f32>())?.to_vec()?, [0.5, 0.5]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn cached(self) -> Expr<impl PtrTraits<Value = P::Value>> {
        node(own(self), |tape, operands| {
            let (src, size) = (operands[0], operands[0].size("cached").ok());
            let stored = size.map(|size| tape.stored(src, size));
            Ok(Item { expression: stored.unwrap_or(src).expression, ..src })
        })
    }
}
