//! Turns the model's lazy reductions and running sums into gridfuse's.

use gridfuse::prelude::*;

use super::expressions::share;
use super::sinks::bins;
use super::types::{Element, Lazy};
use crate::model::{Axis, Grouping, Kind, Reduced, Reduction, Type};

/// The types whose reductions a case can use as operands. Each costs build time, so only `u8` has a user's reductions,
/// and reductions with no mask. For the others a mask of `true` stands in.
pub const LAZILY_REDUCED: &[Type] = &[Kind::U8.times(1), Kind::I64.times(1), Kind::F32.times(1), Kind::I16.times(3)];

/// The expression of a reduction of a source of type `ty`.
pub fn reduced<'a>(arena: &'a Arena, op: &Reduced, ty: Type, operands: &[Lazy<'a>]) -> Lazy<'a> {
    let mask = operands.get(2).map_or_else(|| arena.share(true), |&mask| bool::unwrap(mask));
    macro_rules! grouped {
        ($reduction:expr, $deliver:ident) => {
            match op.grouping {
                Grouping::Whole => arena.share($reduction.$deliver()),
                Grouping::Rows => arena.share($reduction.per_row().$deliver()),
                Grouping::Cols => arena.share($reduction.per_col().$deliver()),
                Grouping::Tiles(tile) => arena.share($reduction.per_tile(tile).$deliver()),
            }
        };
    }
    macro_rules! delivered {
        ($reduction:expr) => {
            if op.is_spread { grouped!($reduction, spread) } else { grouped!($reduction, lazy) }
        };
    }
    macro_rules! of_any_pixel {
        ($pixel:ty, $($mask:ident)?, |$src:ident| $($others:tt)*) => {{
            let [$src, other] = [0, 1].map(|operand| <$pixel>::unwrap(operands[operand]));
            match op.reduction {
                Reduction::Sum => Element::wrap(delivered!(sum($src)$(.mask($mask))?)),
                Reduction::CountNonZero => Element::wrap(delivered!(count_non_zero($src)$(.mask($mask))?)),
                Reduction::MinVal => Element::wrap(delivered!(min_val($src)$(.mask($mask))?)),
                Reduction::MaxVal => Element::wrap(delivered!(max_val($src)$(.mask($mask))?)),
                Reduction::Mean => Element::wrap(delivered!(mean($src)$(.mask($mask))?)),
                Reduction::StdDev => Element::wrap(delivered!(std_dev($src)$(.mask($mask))?)),
                Reduction::Distance(_, norm) => Element::wrap(delivered!(distance($src, other, norm)$(.mask($mask))?)),
                $($others)*
                _ => panic!("no case can hold {op:?} of {ty:?}"),
            }
        }};
    }
    macro_rules! of_a_scalar {
        ($pixel:ty, $($mask:ident)?) => {
            of_any_pixel!($pixel, $($mask)?, |src|
                Reduction::ArgMin => Element::wrap(delivered!(arg_min(src)$(.mask($mask))?)),
                Reduction::ArgMax => Element::wrap(delivered!(arg_max(src)$(.mask($mask))?)),
                Reduction::Histogram(ref binning) => {
                    Element::wrap(grouped!(histogram(src, bins(binning))$(.mask($mask))?, lazy))
                }
            )
        };
    }
    match (&op.reduction, ty.kind) {
        (Reduction::Span, _) => Element::wrap(delivered!(Span::reduce(u8::unwrap(operands[0])).mask(mask))),
        (Reduction::Digest, _) => share(arena, fields(delivered!(Digest::reduce(u8::unwrap(operands[0])).mask(mask)))),
        (Reduction::Otsu, _) => Element::wrap(delivered!(otsu(u8::unwrap(operands[0])).mask(mask))),
        (_, Kind::U8) if operands.len() == 2 => of_a_scalar!(u8,),
        (_, Kind::U8) => of_a_scalar!(u8, mask),
        (_, Kind::I64) => of_a_scalar!(i64, mask),
        (_, Kind::F32) => of_a_scalar!(f32, mask),
        _ => of_any_pixel!([i16; 3], mask, |src|),
    }
}

/// A reduction that gives its `finish`.
#[derive(Clone, Copy, GpuValue)]
struct Span {
    least: u8,
    greatest: u8,
}

#[gpu_reduce]
impl Span {
    fn identity() -> Self {
        Self { least: u8::MAX, greatest: 0 }
    }
    fn step(self, value: u8) -> Self {
        self.combine(Self { least: value, greatest: value })
    }
    fn combine(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }
    #[gpu_fn]
    fn finish(self) -> i32 {
        self.greatest as i32 - self.least as i32
    }
}

/// A reduction that gives its state, whose fields differ in type. Its step loops.
#[derive(Clone, Copy, GpuValue)]
pub(super) struct Digest {
    has_odd: bool,
    negated_sum: i16,
    ones: u32,
}

#[gpu_reduce]
impl Digest {
    fn identity() -> Self {
        Self { has_odd: false, negated_sum: 0, ones: 0 }
    }
    fn step(self, value: u8) -> Self {
        let (mut rest, mut ones) = (value, 0);
        while rest != 0 {
            (rest, ones) = (rest & (rest - 1), ones + 1);
        }
        self.combine(Self { has_odd: value & 1 == 1, negated_sum: -(value as i16), ones })
    }
    fn combine(self, other: Self) -> Self {
        Self {
            has_odd: self.has_odd || other.has_odd,
            negated_sum: self.negated_sum.wrapping_add(other.negated_sum),
            ones: self.ones + other.ones,
        }
    }
}

#[gpu_fn]
pub(super) fn fields(digest: Digest) -> [i64; 3] {
    [digest.has_odd as i64, digest.negated_sum as i64, digest.ones as i64]
}

pub fn running_sums<'a, P: Element>(arena: &'a Arena, axis: Axis, src: Lazy<'a>) -> Lazy<'a> {
    match axis {
        Axis::X => share(arena, cumsum_x(P::unwrap(src))),
        Axis::Y => share(arena, cumsum_y(P::unwrap(src))),
    }
}
