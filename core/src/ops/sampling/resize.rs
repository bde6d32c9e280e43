//! Scaling an image, or rectangles of one, to a new size.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Edge, Graph, Shape, Slot, Table, Type, Value};
use gridfuse_codegen::tape::OpCall;
use smallvec::SmallVec;

use super::antialias::filtered;
use super::area::{Stage, Way, average, average_across, average_down, record_ways};
use super::batch::Batch;
use super::blend::round_to;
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
const ACROSS: &str = "rows of a scaling";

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
        let Some(between) = row_means.or(filtered_rows(tape, inter, *input.size, size)) else {
            return input.apply(tape, lower_resize, result, fill.as_slice(), &words(Stage::Whole));
        };
        let across =
            input.apply(tape, lower_resize, input.size.changed(ACROSS, between), &[], &words(Stage::Across))?;
        let operands: SmallVec<[Item; 2]> = fill.into_iter().chain([input.item]).collect();
        stored(tape, input, across)?.apply(tape, lower_resize, result, &operands, &words(Stage::Down))
    })
}

/// The size of the image between the two passes of a widening filter, if those are worth it. They give the bits of one.
fn filtered_rows(tape: &Tape, inter: Inter, from: Size, size: Size) -> Option<Size> {
    let (between, pixels) = (Size { rows: from.rows, ..size }, |size: Size| size.rows as u128 * size.cols as u128);
    let room = (MAX_GROWTH * (pixels(from) + pixels(size))).max(if tape.is_batched() { BATCHED_ROOM } else { 0 });
    (inter != Inter::Area && inter.widens() && !size.is_empty() && pixels(between) <= room).then_some(between)
}

/// The first stage of a scaling of `input`, as the source of the second.
fn stored(tape: &mut Tape, input: Input, means: Item) -> Result<Input> {
    let means = tape.stored(means, means.size(input.operation)?);
    Input::new(tape, input.operation, means, Border::<u8>::Replicate)
}

/// What `pixel` makes of the spans of the scaled image's nearest pixel; or `fill`, if there is one, outside that image.
fn surrounded(
    graph: &mut Graph,
    words: &[u32],
    fill: Option<&&[Value]>,
    pixel: impl FnOnce(&mut Graph, [Span; 2]) -> Bundle,
) -> Bundle {
    let (mut at, size) = (graph.here(), graph.size_of(Shape(words[4])));
    let surround = fill.map(|fill| {
        let is_inside = [0, 1].map(|axis| {
            let corner = graph.param(words[4] + 2 + axis as u32, Type::I32);
            let line = graph.binary(Sub, at[axis], corner);
            at[axis] = graph.fold_inside(&Edge::Replicate, line, size[axis]);
            graph.is_inside(line, size[axis])
        });
        (graph.all(is_inside), fill)
    });
    let spans = Span::both(graph, at, size, |graph, word, ty| graph.param(words[5] + word, ty));
    match (pixel(graph, spans), surround) {
        (pixel, Some((is_inside, fill))) => graph.select_each(is_inside, &pixel, fill),
        (pixel, None) => pixel,
    }
}

/// The first operand is the fill, if there is one.
fn lower_resize(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let fills = call.operands.len() - usize::from(call.words[3] == Stage::Down as u32);
    surrounded(graph, call.words, call.operands[..fills].first(), |graph, spans| {
        scale(graph, &source, spans, call, |graph| graph.int(Type::I32, 0))
    })
}

/// The means along one axis, at the source's own line of the other.
fn filter_axis(graph: &mut Graph, source: &Source, spans: [Span; 2], axis: usize, inter: Inter) -> Bundle {
    let (support, field) = (spans[axis].support(graph, source.ty(graph).float()), source.interior(graph));
    support.mean(graph, inter, source.values.len(), |graph, index| {
        let mut at = spans.map(|span| span.at);
        at[axis] = index;
        graph.sample(field, at)
    })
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
    record_ways(tape, inter, (rects, *input.size, size), |tape, Way { words: [coverage, long], row_means }| {
        let words = |stage: Stage, batch: Slot, means: Slot| {
            [inter as u32, coverage, long, stage as u32, batch, first.slot, first.len, means]
        };
        let Some(means) = row_means else {
            return input.apply(tape, lower_crops, stack, &[], &words(Stage::Whole, batch, batch));
        };
        let (all_means, of_means) = Batch::record(tape, rects.len(), means);
        let all_means = input.size.changed(ACROSS, all_means);
        let means = input.apply(tape, lower_crops, all_means, &[], &words(Stage::Across, of_means, of_means))?;
        stored(tape, input, means)?.apply(tape, lower_crops, stack, &[input.item], &words(Stage::Down, batch, of_means))
    })
}

fn lower_crops(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (batch, first, len) = (Batch::here(graph, call.words[4]), call.words[5], call.words[6]);
    let spans = Span::both(graph, batch.at, batch.size, |graph, word, ty| {
        graph.lookup(Table { slot: first + word * len, len }, batch.image, ty)
    });
    scale(graph, &source, spans, call, |graph| Batch::top(graph, call.words[7], batch.image))
}

/// The call's words start with the interpolation, the two of a [`Way`] and the stage. [`Stage::Down`] has
/// the first stage's source as its last operand, for its type, and finds its own means from the row `top` on.
fn scale(
    graph: &mut Graph,
    source: &Source,
    spans: [Span; 2],
    OpCall { operands, words }: OpCall<'_>,
    top: impl FnOnce(&mut Graph) -> Value,
) -> Bundle {
    let (coverage, float) = ([words[1], words[2]], source.ty(graph).float());
    let pixel = operands.last().map_or(float, |first_source| graph.ty(first_source[0]));
    match (Inter::ALL[words[0] as usize], Stage::ALL[words[3] as usize]) {
        (Inter::Area, Stage::Whole) => average(graph, source, spans, coverage),
        (Inter::Area, Stage::Across) => average_across(graph, source, spans, coverage),
        (Inter::Area, Stage::Down) => {
            let top = top(graph);
            average_down(graph, (source, top), pixel, spans, coverage)
        }
        (inter, Stage::Across) => filter_axis(graph, source, spans, 1, inter),
        (inter, Stage::Down) => {
            let means = filter_axis(graph, source, spans, 0, inter);
            means.into_iter().map(|mean| round_to(graph, mean, pixel)).collect()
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
