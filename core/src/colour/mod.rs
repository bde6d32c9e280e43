//! Colour conversions.

use gridfuse_codegen::ir::{BinaryOp::*, Conversion, Type};

use crate::functions::operation;
use crate::pointer::node::{own, per_pixel};
use crate::pointer::tape::Operation;
use crate::{Expr, PtrTraits, Scalar};

/// The luma of each pixel. On `u8` and `u16` it is exactly `(9798 R + 19235 G + 3735 B + 16384) >> 15`.
pub fn rgb_to_gray<T: Scalar>(src: impl PtrTraits<Value = [T; 3]>) -> Expr<impl PtrTraits<Value = T>> {
    static GRAY: Operation = operation!("rgb_to_gray", |graph, call| {
        let ty = graph.ty(call.operands[0][0]);
        let (work, weights) =
            if ty.is_float() { (ty, [0.299, 0.587, 0.114]) } else { (Type::U32, [9798.0, 19235.0, 3735.0]) };
        let [r, g, b] = [0, 1, 2].map(|channel| {
            let (wide, weight) = (graph.cast(call.operands[0][channel], work), graph.float(work, weights[channel]));
            graph.binary(Mul, wide, weight)
        });
        let sum = graph.binary(Add, r, g);
        let sum = graph.binary(Add, sum, b);
        if ty.is_float() {
            return vec![sum];
        }
        let biased = graph.binary_int(Add, sum, 16384);
        let luma = graph.binary_int(Shr, biased, 15);
        vec![graph.convert(Conversion::As, luma, ty)]
    });
    per_pixel(&GRAY, 0, own(src))
}
