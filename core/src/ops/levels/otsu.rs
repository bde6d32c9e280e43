//! Otsu's threshold.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Fold, Graph, Shape, Type};
use gridfuse_codegen::tape::{self, Lower, OpCall};

use super::{GrayLevel, levels};
use crate::expr::Tape;
use crate::expr::node::on_tape;
use crate::expr::reduce::folded::{Decode, Optional, Plain, optional, reduction};
use crate::expr::reduce::record::{Bound, Delivery, Recorded, Reduction, Request};
use crate::expr::reduce::{LazyReducer, Reduce, Reducer, Sealed, SpreadReducer, Tiling, Writable};
use crate::expr::tape::Item;
use crate::lang::inline;
use crate::ops::reduce::histogram;
use crate::ops::sampling::source::interior;
use crate::{Bins, PtrTraits, Result, Size, col_index, cumsum_x, gpu_fn};

/// The threshold that best parts the pixels above it from the others, by Otsu's method.
///
/// Of several that are as good, it is the least, so an image of one level gives 0. With no pixels it is `None`, and 0
/// as an operand.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 5), &[10u8, 200, 30, 190, 20])?;
/// assert_eq!(dev.run(otsu(&src))?, Some(30));
/// assert_eq!(dev.run(count_non_zero(src.gt(otsu(&src).spread())))?, 2);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn otsu<T: GrayLevel>(
    src: impl PtrTraits<Value = T>,
) -> Reduce<impl Writable<Output = Option<T>> + SpreadReducer<Value = T> + Copy> {
    Reduce::new(Otsu(src))
}

#[derive(Clone, Copy)]
struct Otsu<P>(P);

impl<P> Sealed for Otsu<P> {}
impl<P: PtrTraits<Value: GrayLevel>> Writable for Otsu<P> {}
impl<P: PtrTraits<Value: GrayLevel>> SpreadReducer for Otsu<P> {}

impl<P: PtrTraits<Value: GrayLevel>> LazyReducer for Otsu<P> {
    type Value = P::Value;

    fn into_lazy(self) -> impl Reducer + Copy + Send + Sync {
        self
    }
}

impl<P: PtrTraits<Value: GrayLevel>> Reducer for Otsu<P> {
    type Output = Option<P::Value>;

    fn record(&self, tape: &mut Tape, request: Request<'_>, mask: Option<Item>) -> Result<Recorded> {
        let src = self.0.shrink(tape).item;
        record(tape, request, src, (<P::Value as crate::Scalar>::TYPE, levels::<P::Value>()), mask)
    }

    fn read(words: &[u64], cols: usize) -> Result<Self::Output> {
        Ok(Optional::<Plain<P::Value>>::decode(words, cols))
    }
}

static BEST_LEVEL: Reduction = reduction!("otsu", lower_best);

fn record(
    tape: &mut Tape,
    request: Request<'_>,
    src: Item,
    (ty, levels): (Type, usize),
    mask: Option<Item>,
) -> Result<Recorded> {
    let (_, grid) = request.tiling.sizes(request.source(tape, BEST_LEVEL.name, &[src], mask)?.size)?;
    let lazily = Request { delivery: Delivery::Lazy, ..request };
    let counted = histogram::record(tape, lazily, src, ty, &Bins::each(levels), mask)?;
    let running = cumsum_x(moments(on_tape::<u64>(counted.results), col_index())).shrink(tape).item;

    // The scores of each group lie side by side in its place of the grid, so that their best has the result's size.
    let ranks = running.size(BEST_LEVEL.name)?;
    let size =
        ranks.changed("scores", Size { cols: grid.cols.saturating_mul(levels), ..grid }).checked(BEST_LEVEL.name)?;
    let words = [tape.shape(ranks).0, tape.shape(ranks.changed("groups", grid)).0, ty as u32];
    let scores = Item::over(size, tape.bind(Lower(lower_scores), &[running], &words));
    let tiling = if let Tiling::Whole = request.tiling { Tiling::Whole } else { Tiling::Tiles((1, levels).into()) };
    let bound = Bound { reduction: &BEST_LEVEL, operands: &[scores], words: &[], mask: None, bins: None };
    Ok(Recorded { results: Request { tiling, ..request }.record(tape, bound)?.results, ..counted })
}

/// How many pixels have a level, and their sum.
#[gpu_fn]
fn moments(count: u64, level: u32) -> [u64; 2] {
    [count, count * level as u64]
}

/// The variance between the dark pixels and the others, less a constant factor. With no pixels it is negative.
#[gpu_fn]
fn separation([dark, dark_sum]: [u64; 2], [all, all_sum]: [u64; 2]) -> f64 {
    let (light, light_sum) = ((all - dark) as f64, (all_sum - dark_sum) as f64);
    let apart = light_sum * dark as f64 - dark_sum as f64 * light;
    if all == 0 { -1.0 } else { apart * apart / (dark as f64 * light).max(1.0) }
}

/// A level's score, and the level. The words are the shapes of the running moments and of the grid, and the type.
fn lower_scores(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (running, ty) = (interior(graph, call.operands[0], Shape(call.words[0])), Type::ALL[call.words[2] as usize]);
    let ([row, col], [_, across]) = (graph.here(), graph.size_of(Shape(call.words[1])));
    let (first, further) = (graph.binary(Mul, row, across), graph.binary_int(Shr, col, ty.bits().into()));
    let (group, white) = (graph.binary(Add, first, further), graph.int(Type::I32, ty.mask().into()));
    let level = graph.binary(And, col, white);
    let moments = [level, white].map(|level| graph.sample(running, [group, level])).concat();
    vec![inline::<separation, f64>(graph, &moments)[0], graph.cast(level, ty)]
}

fn lower_best(graph: &mut Graph, call: OpCall<'_>) -> tape::Reducer {
    let (scored, mut fold) = (call.operands[0], Fold::default());
    let better = |graph: &mut Graph, a: &[_], b: &[_]| {
        let (is_greater, is_equal) = (graph.binary(Lt, a[0], b[0]), graph.binary(Eq, a[0], b[0]));
        let is_darker = graph.binary(Lt, b[1], a[1]);
        let wins = graph.select(is_equal, is_darker, is_greater);
        graph.select_each(wins, b, a)
    };
    let none = [graph.float(Type::F64, -1.0), graph.int(graph.ty(scored[1]), 0)];
    let best = fold.accumulate(graph, &none, |graph, best| better(graph, best, scored), better);
    optional(fold, graph.binary(Lt, none[0], best[0]), vec![best[1]])
}
