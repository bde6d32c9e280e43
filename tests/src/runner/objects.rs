//! Turns the model's edges and its operands by key into gridfuse's.

use gridfuse::prelude::*;

use super::expressions::share;
use super::produced::{Digest, fields};
use super::sinks::bins;
use super::types::{Element, Lazy};
use crate::model::{Kind, Reduced, Reduction, Type};

/// The expression of a reduction by key, of `u8` or `f32`.
pub fn keyed<'a>(arena: &'a Arena, op: &Reduced, count: usize, ty: Type, operands: &[Lazy<'a>]) -> Lazy<'a> {
    let (keys, mask) = (i32::unwrap(operands[1]), bool::unwrap(operands[2]));
    macro_rules! delivered {
        ($reduction:expr) => {
            match $reduction.per_key(keys, count).mask(mask) {
                reduction if op.is_spread => arena.share(reduction.spread()),
                reduction => arena.share(reduction.lazy()),
            }
        };
    }
    macro_rules! of {
        ($pixel:ty) => {{
            let src = <$pixel>::unwrap(operands[0]);
            match op.reduction {
                Reduction::Sum => Element::wrap(delivered!(sum(src))),
                Reduction::MinVal => Element::wrap(delivered!(min_val(src))),
                Reduction::Mean => Element::wrap(delivered!(mean(src))),
                Reduction::ArgMax => Element::wrap(delivered!(arg_max(src))),
                Reduction::Histogram(ref binning) => {
                    share(arena, histogram(src, bins(binning)).per_key(keys, count).mask(mask).lazy())
                }
                _ => panic!("no case can hold {op:?} by key"),
            }
        }};
    }
    match (&op.reduction, ty.kind) {
        (Reduction::Digest, _) => share(arena, fields(delivered!(Digest::reduce(u8::unwrap(operands[0]))))),
        (Reduction::Otsu, _) => Element::wrap(delivered!(otsu(u8::unwrap(operands[0])))),
        (_, Kind::U8) => of!(u8),
        _ => of!(f32),
    }
}

pub fn edges<'a>(arena: &'a Arena, [low, high]: [f64; 2], is_euclidean: bool, ty: Type, src: Lazy<'a>) -> Lazy<'a> {
    match (ty.kind, is_euclidean) {
        (Kind::U8, false) => share(arena, canny(u8::unwrap(src), low, high)),
        (Kind::U8, true) => share(arena, canny_l2(u8::unwrap(src), low, high)),
        (_, false) => share(arena, canny(u16::unwrap(src), low, high)),
        (_, true) => share(arena, canny_l2(u16::unwrap(src), low, high)),
    }
}
