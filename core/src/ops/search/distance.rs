//! The exact Euclidean distance transform: first down each column, and then along each row.
//!
//! The column of a pixel's nearest zero never falls as the pixel moves right. So it is found for a few pixels of each
//! row first, and those between them search only between the answers, which bounds the work whatever the mask is.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Shape, Type, UnaryOp, Value};
use gridfuse_codegen::tape::OpCall;

use crate::expr::Tape;
use crate::expr::node::{node, on_tape};
use crate::expr::tape::Item;
use crate::ops::sampling::source::{Input, Source, interior};
use crate::{
    Border, Expr, Field, MaskValue, PtrTraits, Result, Size, col_index, cumsum_y, field, gpu_fn, row_index, sum,
};

const NAME: &str = "distance_transform";
/// The rows of one column whose zeros are the bits of a word.
const WORD_ROWS: u32 = u32::BITS;
/// Each pass along the rows takes 2 to this power times as many pixels as the one before.
const REFINEMENT_LOG2: u32 = 4;
/// The items of a batch all take the passes that so many columns need, so that they are one program.
const BATCHED_COLS: usize = 1 << 16;

/// The exact Euclidean distance from each pixel to the nearest zero of `mask`, and infinity if it has none.
///
/// Nothing outside the image counts as a zero.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mask = dev.upload((2, 3), &[0u8, 1, 1, 1, 1, 1])?;
/// let squares = [0.0f32, 1.0, 4.0, 1.0, 2.0, 5.0];
/// assert_eq!(dev.eval(distance_transform(&mask))?.to_vec()?, squares.map(f32::sqrt));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn distance_transform(mask: impl PtrTraits<Value: MaskValue>) -> Expr<impl PtrTraits<Value = f32>> {
    let is_set = crate::expr(mask).cast::<bool>();
    node((), move |tape, _| {
        let is_set = is_set.shrink(tape).item;
        record(tape, is_set)
    })
}

fn record(tape: &mut Tape, is_set: Item) -> Result<Item> {
    let size = is_set.indexed_size(NAME)?;
    if size.is_empty() {
        return Ok(on_tape::<bool>(is_set).cast::<f32>().shrink(tape).item);
    }
    // No distance is as long as this, so it stands for a column with no zero.
    let far = (size.rows + size.cols) as u32;
    let is_narrow = 2 * u128::from(far).pow(2) <= u32::MAX.into();
    let heights = along_columns(on_tape(is_set), far, *size);
    let heights = if is_narrow { heights.cast::<u16>().shrink(tape).item } else { heights.shrink(tape).item };
    let heights = tape.stored(heights, size);
    let heights = Input::new(tape, NAME, heights, Border::<u8>::Replicate)?;

    // Each pass takes every so many columns and the last one, until a pass takes them all.
    let (mut coarser, mut coarser_shape) = (None, 0);
    let widest = if tape.is_batched() { size.cols.max(BATCHED_COLS) } else { size.cols };
    let mut own = size;
    for log2 in (1..=(widest - 1).max(1).ilog2() / REFINEMENT_LOG2).rev().map(|level| level * REFINEMENT_LOG2) {
        own = own.changed(NAME, Size { cols: (size.cols - 1).div_ceil(1 << log2) + 1, ..*size });
        let columns = heights.apply(tape, lower_column, own, coarser.as_slice(), &[log2, coarser_shape])?;
        (coarser, coarser_shape) = (Some(tape.stored(columns, own)), tape.shape(own).0);
    }
    heights.apply(tape, lower_distance, size, coarser.as_slice(), &[0, coarser_shape])
}

/// The distance from each pixel to the nearest zero of its own column, or `far`.
fn along_columns(
    is_set: Expr<impl PtrTraits<Value = bool>>,
    far: u32,
    size: Size,
) -> Expr<impl PtrTraits<Value = u32>> {
    let words = sum(bit_of_zero(is_set, row_index())).per_tile((WORD_ROWS as usize, 1)).lazy().cast::<u32>();
    let (ranks, edge) = (cumsum_y(words.ne(0).cast::<u32>()), Border::Replicate);
    let around = zeros_around(words, ranks, col_index(), field(words, edge), field(ranks, edge)).cached();
    height(row_index(), col_index(), field(around, Border::Replicate), crate::constant(far, size))
}

#[gpu_fn]
fn bit_of_zero(is_set: bool, row: u32) -> u32 {
    (!is_set as u32) << (row % WORD_ROWS)
}

/// The first row of a column of rising ranks that reaches `rank`, or the count of rows.
#[gpu_fn]
fn first_to_reach(ranks: Field<u32>, col: i32, rank: u32) -> i32 {
    let (mut low, mut high) = (0, ranks.rows());
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) = if ranks.at(middle, col) < rank { (middle + 1, high) } else { (low, middle) };
    }
    low
}

/// A word, and the rows of the nearest zeros above it and below it, or `u32::MAX`. Its rank counts the words with a
/// zero, down to itself.
#[gpu_fn]
fn zeros_around(word: u32, rank: u32, col: u32, words: Field<u32>, ranks: Field<u32>) -> [u32; 3] {
    let (col, earlier) = (col as i32, rank - (word != 0) as u32);
    let (above, below) = (first_to_reach(ranks, col, earlier), first_to_reach(ranks, col, rank + 1));
    let last = above as u32 * WORD_ROWS + words.at(above, col).ilog2();
    let first = below as u32 * WORD_ROWS + words.at(below, col).trailing_zeros();
    [word, if earlier > 0 { last } else { u32::MAX }, if below < ranks.rows() { first } else { u32::MAX }]
}

#[gpu_fn]
fn height(row: u32, col: u32, around: Field<[u32; 3]>, far: u32) -> u32 {
    let ([word, above, below], bit) = (around.at((row / WORD_ROWS) as i32, col as i32), row % WORD_ROWS);
    let (upward, downward) = (word << (WORD_ROWS - 1 - bit), word >> bit);
    let [past_top, past_bottom] =
        [if above == u32::MAX { far } else { row - above }, if below == u32::MAX { far } else { below - row }];
    let up = if upward != 0 { upward.leading_zeros() } else { past_top };
    up.min(if downward != 0 { downward.trailing_zeros() } else { past_bottom })
}

/// The least squared distance and its first column, for the pixel that this one stands for.
///
/// The words are the logarithm of the step between those pixels, and the shape of the coarser pass's columns, which are
/// the operand if there is such a pass.
fn nearest(graph: &mut Graph, heights: &Source, call: OpCall<'_>) -> [Value; 2] {
    let ([row, own], field) = (graph.here(), heights.interior(graph));
    let cols = graph.size_of(heights.shape)[1];
    let (mut first, mut last) = (graph.int(Type::I32, 0), graph.binary_int(Sub, cols, 1));
    let [step, limit] = [own, last].map(|at| graph.cast(at, Type::U32));
    let col = graph.binary_int(Shl, step, call.words[0].into());
    let col = graph.binary(Min, col, limit);
    let col = graph.cast(col, Type::I32);
    if let Some(coarser) = call.operands.first() {
        let (shape, left) = (Shape(call.words[1]), graph.binary_int(Shr, own, REFINEMENT_LOG2.into()));
        let (columns, count) = (interior(graph, coarser, shape), graph.size_of(shape)[1]);
        let right = graph.binary_int(Add, left, 1);
        let has_right = graph.binary(Lt, right, count);
        let right = graph.select(has_right, right, left);
        let [from, to] = [left, right].map(|at| graph.sample(columns, [row, at])[0]);
        (first, last) = (from, to);
    }
    // The nearest zero is no further to either side than the one in the pixel's own column is from it.
    let reach = graph.sample(field, [row, col])[0];
    let reach = graph.cast(reach, Type::I32);
    let [before, after] = [(col, first), (last, col)].map(|(later, earlier)| {
        let room = graph.binary(Sub, later, earlier);
        graph.binary(Min, room, reach)
    });
    let (first, count) = (graph.binary(Sub, col, before), graph.binary(Add, before, after));
    let count = graph.binary_int(Add, count, 1);

    let wide = Type::int(2 * heights.ty(graph).bytes(), false);
    let none = [graph.constant(wide, u64::MAX), first];
    let best = graph.repeat_all(count, &none, |graph, step, best| {
        let at = graph.binary(Add, first, step);
        let sides = [graph.sample(field, [row, at])[0], graph.binary(AbsDiff, at, col)];
        let [down, across] = sides.map(|side| square(graph, side, wide));
        let squared = graph.binary(Add, down, across);
        let is_nearer = graph.binary(Lt, squared, best[0]);
        graph.select_each(is_nearer, &[squared, at], best)
    });
    [best[0], best[1]]
}

fn square(graph: &mut Graph, value: Value, ty: Type) -> Value {
    let wide = graph.cast(value, ty);
    graph.binary(Mul, wide, wide)
}

fn lower_column(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (heights, call) = Source::of(call);
    vec![nearest(graph, &heights, call)[1]]
}

fn lower_distance(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (heights, call) = Source::of(call);
    let [squared, _] = nearest(graph, &heights, call);
    let [rows, cols] = graph.size_of(heights.shape).map(|len| graph.cast(len, Type::U32));
    let far = graph.binary(Add, rows, cols);
    let far = square(graph, far, graph.ty(squared));
    // An `f32` does not hold every square past 4,096 pixels.
    let (has_zero, squared) = (graph.binary(Lt, squared, far), graph.cast(squared, Type::F64));
    let distance = graph.unary(UnaryOp::Sqrt, squared);
    let (distance, infinity) = (graph.cast(distance, Type::F32), graph.float(Type::F32, f64::INFINITY));
    vec![graph.select(has_zero, distance, infinity)]
}
