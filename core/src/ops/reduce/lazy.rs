//! Reductions as operands.

use gridfuse_codegen::ir::{BinaryOp, Bundle, Conversion, Graph, Shape, Type};
use gridfuse_codegen::tape::{Lower, OpCall};

use crate::expr::Tape;
use crate::expr::node::node;
use crate::expr::reduce::record::{Delivery, Recorded, Request};
use crate::expr::reduce::{Grouped, LazyReducer, Reduce, Reducer, SpreadReducer, Tiling};
use crate::expr::tape::Item;
use crate::ops::sampling::ratio::{Ratio, high_half};
use crate::ops::sampling::source::interior;
use crate::{Expr, PtrTraits, Result};

impl<R: Reducer, G: Grouped> Reduce<R, G> {
    /// Its results as an image that other expressions of the same call can read, with no wait for the host.
    ///
    /// The image has the size that [`write_to`](Self::write_to) needs. A position is `[row, col]`, and a count of a
    /// histogram is a `u64`; [`Bins::edges`](crate::Bins::edges) is refused. A reduction of your own gives its state,
    /// or its `finish` if that is a `#[gpu_fn]`.
    ///
    /// For a group with nothing in it, `mean` and `std_dev` give NaN, and a position is `u32::MAX`. `min_val` and
    /// `max_val` give NaN for floats, and else the type's greatest and least value.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let src = dev.upload((2, 2), &[1u8, 9, 4, 3])?;
    /// assert_eq!(dev.run(min_val(max_val(&src).per_row().lazy()))?, Some(4));
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn lazy(self) -> Expr<impl PtrTraits<Value = R::Value>>
    where
        R: LazyReducer,
    {
        let (reducer, grouping) = (self.reducer.into_lazy(), self.grouping);
        node((), move |tape, _| {
            let tiling = grouping.tiling(tape);
            Ok(reducer.record(tape, Request { tiling, delivery: Delivery::Lazy }, None)?.results)
        })
    }

    /// At each pixel of the source, the [`lazy`](Self::lazy) result of that pixel's group.
    ///
    /// A pixel whose key is out of range gets the result of no pixels.
    ///
    /// Reductions that do not depend on each other share a pass, and one that is named twice runs once.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let src = dev.upload((2, 2), &[1.0f32, 4.0, 5.0, 10.0])?;
    /// assert_eq!(dev.eval(&src / max_val(&src).per_row().spread())?.to_vec()?, [0.25, 1.0, 0.5, 1.0]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn spread(self) -> Expr<impl PtrTraits<Value = R::Value>>
    where
        R: SpreadReducer,
    {
        let (reducer, grouping) = (self.reducer.into_lazy(), self.grouping);
        node((), move |tape, _| {
            let tiling = grouping.tiling(tape);
            record_spread(tape, tiling, &|tape, request| reducer.record(tape, request, None))
        })
    }
}

pub(crate) fn record_spread(
    tape: &mut Tape,
    mut tiling: Tiling,
    record: &dyn Fn(&mut Tape, Request<'_>) -> Result<Recorded>,
) -> Result<Item> {
    if let Tiling::Keys { spare, .. } = &mut tiling {
        *spare = 1;
    }
    let recorded = record(tape, Request { tiling, delivery: Delivery::Lazy })?;
    Ok(spread(tape, recorded, tiling))
}

/// How a result's row or column follows from a pixel's. Any other word is the slot of a [`Ratio`].
const FIRST: u32 = u32::MAX;
const SAME: u32 = u32::MAX - 1;

fn spread(tape: &mut Tape, Recorded { results, source, tile }: Recorded, tiling: Tiling) -> Item {
    let grid = tape.shape(results.size("spread").expect("results have a size"));
    let [down, across] = match tiling {
        Tiling::Keys { keys, .. } => {
            let expression = tape.bind(Lower(lower_spread_by_key), &[results, keys], &[grid.0]);
            return Item { update: keys.update, ..Item::over(source, expression) };
        }
        Tiling::Whole => [FIRST, FIRST],
        Tiling::Rows => [SAME, FIRST],
        Tiling::Cols => [FIRST, SAME],
        Tiling::Tiles(_) => {
            let ([a, b], [c, d]) = (Ratio::words(1, tile.rows), Ratio::words(1, tile.cols));
            let slot = tape.shared_words([a, b, c, d]);
            [slot, slot + 2]
        }
    };
    let expression = tape.bind(Lower(lower_spread), &[results], &[down, across, grid.0]);
    Item::over(source, expression)
}

/// The last result is that of no pixels.
fn lower_spread_by_key(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let shape = Shape(call.words[0]);
    let (results, [cells, _]) = (interior(graph, call.operands[0], shape), graph.size_of(shape));
    let last = graph.binary_int(BinaryOp::Sub, cells, 1);
    let last = graph.convert(Conversion::As, last, Type::U32);
    let cell = graph.binary(BinaryOp::Min, call.operands[1][0], last);
    let at = [graph.convert(Conversion::As, cell, Type::I32), graph.int(Type::I32, 0)];
    graph.sample(results, at)
}

fn lower_spread(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (results, here) = (interior(graph, call.operands[0], Shape(call.words[2])), graph.here());
    let cell = [0, 1].map(|axis| match call.words[axis] {
        FIRST => graph.int(Type::I32, 0),
        SAME => here[axis],
        slot => {
            let ratio = Ratio { high: graph.param(slot, Type::U64), low: graph.param(slot + 1, Type::U32) };
            let scaled = ratio.times(graph, here[axis]);
            high_half(graph, scaled)
        }
    });
    graph.sample(results, cell)
}
