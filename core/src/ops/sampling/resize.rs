//! Scaling an image, or rectangles of one, to a new size.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Edge, Graph, Shape, Slot, Table, Type, Value};
use gridfuse_codegen::tape::OpCall;
use smallvec::SmallVec;

use super::antialias::{filtered, filtered_across, filtered_down};
use super::area::{Stage, Way, average, average_across, average_down, record_ways};
use super::batch::Batch;
use super::interpolate::{Inter, interpolate};
use super::source::{Border, Input, Line, Source, reader};
use super::span::Span;
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::{Error, Expr, Pixel, Point, PtrTraits, Rect, Result, Size};

/// The most rectangles in one [`crops`].
const MAX_RECTS: usize = 1 << 20;
/// A filter takes two passes unless the image between them has so many times the pixels of its source and its result.
const MAX_GROWTH: u128 = 4;
/// In a batch it may always have so many, so that odd shapes are no other program.
const BATCHED_ROOM: u128 = 1 << 24;
/// What changes the size in the first of two passes.
const FIRST_STAGE: &str = "lines of a scaling";

/// `src` scaled to `size`, with pixel centres at half-integers and the edge replicated, as in OpenCV.
///
/// The result is rounded once, to the pixel's type: `cast::<f32>()` first to keep the fraction.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 2), &[0u8, 100])?;
/// assert_eq!(dev.eval(resize(&src, (1, 4), Inter::Linear))?.to_vec()?, [0, 25, 75, 100]);
/// let rects = [1, 0].map(|col| Rect { row: 0, col, rows: 1, cols: 1 });
/// assert_eq!(dev.eval(crops(&src, &rects, (1, 2), Inter::Linear))?.to_vec()?, [100, 100, 0, 0]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn resize<P: PtrTraits<Value: Pixel>>(
    src: P,
    size: impl Into<Size>,
    inter: Inter,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let size = size.into();
    reader("resize", src, Border::Replicate, move |tape, input| record_resize(tape, input, size, inter, None))
}

/// Each rectangle [resized](resize) to `size`, stacked top to bottom. Nothing outside a rectangle affects its crop.
///
/// [`store_planar`](crate::store_planar) makes an NCHW tensor of the stack. A rectangle that is empty or leaves the
/// image is an error, and so are more than 2^20 of them.
pub fn crops<P: PtrTraits<Value: Pixel>>(
    src: P,
    rects: &[Rect],
    size: impl Into<Size>,
    inter: Inter,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let size = size.into();
    reader("crops", src, Border::Replicate, move |tape, input| record_crops(tape, input, rects, size, inter))
}

/// A larger image around a scaled one.
#[derive(Clone, Copy)]
pub(super) struct Surround {
    pub size: Size,
    /// Where the scaled image starts.
    pub corner: Point,
    /// The value of the other pixels.
    pub fill: Item,
}

/// Records the source scaled to `size`, by itself or in a surround.
pub(super) fn record_resize(
    tape: &mut Tape,
    input: Input,
    size: Size,
    inter: Inter,
    surround: Option<Surround>,
) -> Result<Item> {
    let size = size.checked(input.operation)?;
    let whole = Rect { row: 0, col: 0, rows: input.size.rows, cols: input.size.cols };
    let shape = match surround {
        // These words are not shared, so that a fit with no padding takes the same kernel.
        Some(Surround { corner, .. }) => {
            tape.push_words([size.rows, size.cols, corner.row, corner.col].map(|len| len as u64))
        }
        None => tape.shape(input.resized(size)).0,
    };
    let spans = tape.push_words(Span::words(whole, size));
    let (result, fill) = (input.resized(surround.map_or(size, |it| it.size)), surround.map(|it| it.fill));
    record_ways(tape, inter, (&[whole], *input.size, size), |tape, Way { words: [coverage, long], row_means }| {
        let words = |stage: Stage| [inter as u32, coverage, long, stage as u32, shape, spans];
        let Some(between) = row_means.or(filtered_columns(tape, inter, *input.size, *result, input.size.cols)) else {
            return input.apply(tape, lower_resize, result, fill.as_slice(), &words(Stage::Whole));
        };
        // A filter's means have the rows of the surround.
        let padded = if row_means.is_some() { &[] } else { fill.as_slice() };
        let means =
            input.apply(tape, lower_resize, input.size.changed(FIRST_STAGE, between), padded, &words(Stage::First))?;
        let operands: SmallVec<[Item; 2]> = fill.into_iter().chain([input.item]).collect();
        stored(tape, input, means)?.apply(tape, lower_resize, result, &operands, &words(Stage::Second))
    })
}

/// The size of the image between the two passes of a widening filter, if those are worth it. They give the bits of one.
fn filtered_columns(tape: &Tape, inter: Inter, from: Size, size: Size, cols: usize) -> Option<Size> {
    let (between, pixels) = (Size { cols, ..size }, |size: Size| size.rows as u128 * size.cols as u128);
    let room = (MAX_GROWTH * (pixels(from) + pixels(size))).max(if tape.is_batched() { BATCHED_ROOM } else { 0 });
    (inter != Inter::Area && inter.widens() && !size.is_empty() && pixels(between) <= room).then_some(between)
}

/// The first stage of a scaling of `input`, as the source of the second.
fn stored(tape: &mut Tape, input: Input, means: Item) -> Result<Input> {
    let means = tape.stored(means, means.size(input.operation)?);
    Input::new(tape, input.operation, means, Border::<u8>::Replicate)
}

/// The first operand is the fill, if there is one. A pixel outside the scaled image has the spans of the nearest in it.
fn lower_resize(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call @ OpCall { operands, words }) = Source::of(call);
    let stage = Stage::ALL[words[3] as usize];
    let fill = operands[..operands.len() - usize::from(stage == Stage::Second)].first();
    let (mut at, size) = (graph.here(), graph.size_of(Shape(words[4])));
    let is_inside = [0, 1].map(|axis| {
        if fill.is_none() {
            return graph.truth(true);
        }
        let corner = graph.param(words[4] + 2 + axis as u32, Type::I32);
        let line = graph.binary(Sub, at[axis], corner);
        at[axis] = graph.fold_inside(&Edge::Replicate, line, size[axis]);
        graph.is_inside(line, size[axis])
    });
    let spans = Span::both(graph, at, size, |graph, word, ty| graph.param(words[5] + word, ty));
    let zero = graph.int(Type::I32, 0);
    let pixel = scale(graph, &source, spans, call, Means { top: zero, left: zero, has_row: is_inside[0] });
    match fill.filter(|_| stage != Stage::First) {
        Some(fill) => {
            let is_inside = graph.all(is_inside);
            graph.select_each(is_inside, &pixel, fill)
        }
        None => pixel,
    }
}

fn record_crops(tape: &mut Tape, input: Input, rects: &[Rect], size: Size, inter: Inter) -> Result<Item> {
    Error::check_limit(input.operation, "rectangles", rects.len(), MAX_RECTS)?;
    rects.iter().try_for_each(|rect| rect.check_inside(input.operation, *input.size))?;
    let (stack, batch) = Batch::record(tape, rects.len(), size.checked(input.operation)?);
    let stack = input.resized(stack).checked(input.operation)?;

    // A table for each word of a rectangle: one table of them all would be padded to more than a launch can carry.
    let first = tape.table(rects.len(), [], 0)?;
    for _ in 1..Span::WORDS {
        tape.table(rects.len(), [], 0)?;
    }
    for (number, &rect) in rects.iter().enumerate() {
        let entries = tape.arguments[first.slot as usize + number..].iter_mut().step_by(first.len as usize);
        entries.zip(Span::words(rect, size)).for_each(|(entry, word)| *entry = word);
    }
    // With no rectangle, there would be no means for a second stage to read.
    let inter = if rects.is_empty() && tape.is_batched() { Inter::Nearest } else { inter };
    let widest = rects.iter().map(|rect| rect.cols).fold(0, usize::max);
    record_ways(tape, inter, (rects, *input.size, size), |tape, Way { words: [coverage, long], row_means }| {
        let words = |stage: Stage, batch: Slot, means: Slot| {
            [inter as u32, coverage, long, stage as u32, batch, first.slot, first.len, means]
        };
        let (all_means, [first_batch, of_means]) = if let Some(means) = row_means {
            let (all_means, of_means) = Batch::record(tape, rects.len(), means);
            (all_means, [of_means; 2])
        } else if let Some(means) = filtered_columns(tape, inter, *input.size, *stack, widest) {
            (means, [batch, tape.push_words([(input.size.cols - widest) as u64])])
        } else {
            return input.apply(tape, lower_crops, stack, &[], &words(Stage::Whole, batch, batch));
        };
        let all_means = input.size.changed(FIRST_STAGE, all_means);
        let means = input.apply(tape, lower_crops, all_means, &[], &words(Stage::First, first_batch, of_means))?;
        let words = words(Stage::Second, batch, of_means);
        stored(tape, input, means)?.apply(tape, lower_crops, stack, &[input.item], &words)
    })
}

/// The last word is a slot: for `Area`, of the batch of means, and for a filter, of the last column at which a
/// rectangle's means may start.
fn lower_crops(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (batch, first, len) = (Batch::here(graph, call.words[4]), call.words[5], call.words[6]);
    let spans = Span::both(graph, batch.at, batch.size, |graph, word, ty| {
        graph.lookup(Table { slot: first + word * len, len }, batch.image, ty)
    });
    let last_left = graph.param(call.words[7], Type::I32);
    let (top, left) = (Batch::top(graph, call.words[7], batch.image), graph.binary(Min, spans[1].first, last_left));
    let has_row = graph.truth(true);
    scale(graph, &source, spans, call, Means { top, left, has_row })
}

/// Where a pixel finds the means of the first stage.
struct Means {
    /// For `Area`: the row of theirs that stands for the first of the spans.
    top: Value,
    /// For a filter: the source's column that their first stands for,
    left: Value,
    /// and whether the pixel's row is wanted.
    has_row: Value,
}

/// The call's words start with the interpolation, the two of a [`Way`] and the stage. [`Stage::Second`] has
/// the first stage's source as its last operand, for its type.
fn scale(graph: &mut Graph, source: &Source, spans: [Span; 2], call: OpCall<'_>, means: Means) -> Bundle {
    let OpCall { operands, words } = call;
    let (coverage, float) = ([words[1], words[2]], source.ty(graph).float());
    let pixel = operands.last().map_or(float, |first_source| graph.ty(first_source[0]));
    match (Inter::ALL[words[0] as usize], Stage::ALL[words[3] as usize]) {
        (Inter::Area, Stage::Whole) => average(graph, source, spans, coverage),
        (Inter::Area, Stage::First) => average_across(graph, source, spans, coverage),
        (Inter::Area, Stage::Second) => average_down(graph, (source, means.top), pixel, spans, coverage),
        (inter, Stage::First) => {
            let (rows, [_, col]) = (spans[0].support(graph, float).only_where(graph, means.has_row), graph.here());
            let col = graph.binary(Add, means.left, col);
            filtered_down(graph, source, inter, rows, col)
        }
        (inter, Stage::Second) => {
            let cols = spans[1].support(graph, float);
            filtered_across(graph, (source, means.left), (inter, pixel), cols)
        }
        (inter, Stage::Whole) if inter.widens() => {
            let supports = spans.map(|span| span.support(graph, float));
            filtered(graph, source, inter, supports, |graph, _, index| Line::inside(graph, index))
        }
        (inter, Stage::Whole) => {
            let footprints = spans.map(|span| span.footprint(graph, inter, float));
            interpolate(graph, source, inter, footprints)
        }
    }
}
