//! The pixels of the greatest scores.

use gridfuse_codegen::ir::{BinaryOp::*, MAX_RANKED, Type};

use super::{Choice, Lister, Listing, Request};
use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation};
use crate::{Error, PtrTraits, Result, Scalar};

/// The values at the `k` pixels of the greatest scores, best first. `total` counts the pixels that have a score.
///
/// A tie goes to the first in row-major order, the two zeros tie, and a NaN is no score. `k` is up to 65,536.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let score = dev.upload((1, 4), &[0.5f32, f32::NAN, 0.9, 0.5])?;
/// let best = dev.run(top_k(col_index(), &score, 2))?;
/// assert_eq!((best.items, best.total), (vec![2, 0], 3));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn top_k<P: PtrTraits, S: PtrTraits<Value: Scalar>>(value: P, score: S, k: usize) -> Listing<TopK<P, S>> {
    Listing(TopK { value, score, k })
}

/// The lister of [`top_k`].
pub struct TopK<P, S> {
    value: P,
    score: S,
    k: usize,
}

impl<P: PtrTraits, S: PtrTraits> Lister for TopK<P, S> {
    type Item = P::Value;

    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()> {
        Error::check_limit("top_k", "items", self.k, MAX_RANKED as usize)?;
        let (value, score) = (self.value.shrink(tape).item, self.score.shrink(tape).item);
        record_ranked(tape, Choice::first("top_k", value, self.k), score, request)
    }
}

/// Records a choice among the pixels that have a score, in the order of their scores.
pub(super) fn record_ranked(tape: &mut Tape, choice: Choice, score: Item, request: Request<'_>) -> Result<()> {
    /// The second operand is the mask, if there is one.
    static HAS_SCORE: Operation = operation!("top_k", |graph, call| {
        let score = call.operands[0][0];
        let score = if graph.ty(score).is_half() { graph.cast(score, Type::F32) } else { score };
        let is_number = if graph.ty(score).is_float() { graph.binary(Eq, score, score) } else { graph.truth(true) };
        vec![graph.all([is_number].into_iter().chain(call.operands.get(1).map(|mask| mask[0])))]
    });
    /// An unsigned integer that falls as the score rises, with the score's own bits at its top.
    static KEY: Operation = operation!("top_k", |graph, call| {
        let own = call.operands[0][0];
        let score = if graph.ty(own).is_half() { graph.cast(own, Type::F32) } else { own };
        let (ty, wide) = (graph.ty(score), if graph.ty(score).bytes() == 8 { Type::U64 } else { Type::U32 });
        let (bits, sign) = (graph.recast_bits(score, wide), i128::from(wide.mask() / 2 + 1));
        let bits = graph.binary_int(Shl, bits, 8 * (wide.bytes() - ty.bytes()) as i128);
        if !ty.is_float() {
            return vec![graph.binary_int(Xor, bits, if ty.is_signed() { sign - 1 } else { 2 * sign - 1 })];
        }
        // Both zeros give the sign bit alone.
        let (is_negative, middle) = (graph.binary_int(Lt, score, 0), graph.int(wide, sign));
        let size = graph.binary_int(And, bits, sign - 1);
        let [lower, higher] = [Sub, Add].map(|op| graph.binary(op, middle, size));
        vec![graph.select(is_negative, higher, lower)]
    });
    let operands = [score, request.mask.unwrap_or(score)];
    let common = tape.meet(choice.operation, &operands);
    let expression = tape.bind(HAS_SCORE.lower, &operands[..1 + usize::from(request.mask.is_some())], &[]);
    let key = Some(tape.apply(&KEY, &[score], &[]));
    Choice { key, ..choice }.record(tape, Request { mask: Some(Item { expression, ..common }), ..request })
}
