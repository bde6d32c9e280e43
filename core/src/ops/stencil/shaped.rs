//! Erosion and dilation by any shape. The extreme of each segment is found once, from those of shorter segments.

use gridfuse_codegen::ir::{BinaryOp, BinaryOp::*, Bundle, Graph, Offset, Table, Type, Value};
use gridfuse_codegen::tape::OpCall;
use smallvec::SmallVec;

use super::element::{Element, Segment};
use super::morphology::{lower_rect, pick};
use super::taps::{Taps, checked_taps};
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::ops::sampling::moves::record_pad;
use crate::ops::sampling::source::{Input, Source, reader};
use crate::{Border, Error, Expr, Pixel, PtrTraits, Result, Size};

/// An element with a longer side, or with more segments, has no tile: its segments are stored, and a loop reads them.
const MAX_TILED_SIDE: usize = 31;
const MAX_TILED_SEGMENTS: usize = 64;
/// A segment's extreme is found from at most so many shorter segments.
const MAX_PARTS: u8 = 4;

/// The least value of each channel under an [`Element`]. NaN is skipped.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let dot = dev.upload((3, 3), &[0u8, 0, 0, 0, 9, 0, 0, 0, 0])?;
/// let (disc, edge) = (Element::disc(1), Border::Constant(0));
/// let grown = dilate_by(&dot, &disc, edge);
/// assert_eq!(dev.eval(grown)?.to_vec()?, [0, 9, 0, 9, 9, 9, 0, 9, 0]);
/// assert_eq!(dev.eval(erode_by(grown, &disc, edge))?.to_vec()?, dot.to_vec()?);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn erode_by<P: PtrTraits<Value: Pixel>>(
    src: P,
    element: &Element,
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("erode_by", src, border, move |tape, input| record::<false>(tape, input, element))
}

/// The greatest value of each channel under an [`Element`]. As in OpenCV, the element is not mirrored.
pub fn dilate_by<P: PtrTraits<Value: Pixel>>(
    src: P,
    element: &Element,
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("dilate_by", src, border, move |tape, input| record::<true>(tape, input, element))
}

fn record<const GREATEST: bool>(tape: &mut Tape, input: Input, element: &Element) -> Result<Item> {
    let (Element { size, segments, is_rect }, taps) = (element, checked_taps(input.operation, element.size)?);
    if segments.is_empty() {
        return Err(Error::invalid(input.operation, "element", format!("its {size} mask is false everywhere")));
    }
    if *is_rect {
        return input.apply(tape, lower_rect::<GREATEST>, input.size, &[], &taps);
    }
    if size.rows.max(size.cols) > MAX_TILED_SIDE || segments.len() > MAX_TILED_SEGMENTS {
        return record_stored::<GREATEST>(tape, input, element);
    }
    let words: SmallVec<[u32; 2 + MAX_TILED_SEGMENTS]> = taps.into_iter().chain(segments.iter().map(to_word)).collect();
    input.apply(tape, lower_tiled::<GREATEST>, input.size, &[], &words)
}

fn to_word(segment: &Segment) -> u32 {
    u32::from_le_bytes([segment.col, segment.row, segment.len, 0])
}

/// The length of segment to find next, on the way from one length to another.
fn next_len(from: u8, to: u8) -> u8 {
    from.saturating_mul(MAX_PARTS).min(to)
}

/// The extreme of each channel of some pixels, of which there is at least one.
fn extreme(graph: &mut Graph, keep: BinaryOp, pixels: Vec<Bundle>) -> Bundle {
    let both = |a: Bundle, b: Bundle| a.into_iter().zip(b).map(|(a, b)| graph.binary(keep, a, b)).collect();
    pixels.into_iter().reduce(both).expect("an element has a pixel")
}

/// The words are the element's size, and then its segments.
fn lower_tiled<const GREATEST: bool>(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let [top, left] = [0, 1].map(|axis| (call.words[axis] / 2) as i32);
    // Each field holds a segment at its middle, which keeps the halos small.
    let (mut field, mut len, mut pixels) = (Taps::bordered(graph, &source), 1, Vec::new());
    for [col, row, wanted, _] in call.words[2..].iter().map(|word| word.to_le_bytes()) {
        while len < wanted {
            let longer = next_len(len, wanted);
            let part = |start| Offset::shifted(0, i32::from(start + len / 2) - i32::from(longer / 2));
            let parts = (0..longer).step_by(len.into()).map(|start| field.at(graph, part(start))).collect();
            let values = extreme(graph, pick(GREATEST), parts);
            (field, len) = (Taps::unbounded(graph, values, source.shape), longer);
        }
        pixels.push(field.at(graph, Offset::shifted(i32::from(row) - top, i32::from(col + len / 2) - left)));
    }
    extreme(graph, pick(GREATEST), pixels)
}

/// Pads the source, so that a segment's place in the element is its offset from the pixel.
fn record_stored<const GREATEST: bool>(tape: &mut Tape, input: Input, element: &Element) -> Result<Item> {
    let margins = |side: usize| (side / 2, (side - 1) / 2);
    let padded = record_pad(tape, input, margins(element.size.rows), margins(element.size.cols))?;
    let stored = |tape: &mut Tape, image: Item| {
        let image = tape.stored(image, image.size(input.operation)?);
        Input::new(tape, input.operation, image, Border::<u8>::Replicate)
    };
    let (mut image, mut len, mut found) = (stored(tape, padded)?, 1, None);
    for segments in element.segments.chunk_by(|a, b| a.len == b.len) {
        while len < segments[0].len {
            let longer = next_len(len, segments[0].len);
            let size = image.resized(Size { cols: image.size.cols - usize::from(longer - len), ..*image.size });
            // As constants, the first would read at the pass's own pixel, which only an image of its size allows.
            let starts = tape.push_words((0..longer).step_by(len.into()).map(u64::from));
            let values = image.apply(tape, lower_longer::<GREATEST>, size, &[], &[starts, (longer / len).into()])?;
            (image, len) = (stored(tape, values)?, longer);
        }
        let count = tape.push_words([segments.len() as u64]);
        let table = tape.table(segments.len(), segments.iter().map(|segment| to_word(segment).into()), 0)?;
        let words = [count, table.slot, table.len];
        found = Some(image.apply(tape, lower_listed::<GREATEST>, input.size, found.as_slice(), &words)?);
    }
    Ok(found.expect("an element has a segment"))
}

/// The pixel of a source, so many rows down and columns right, which is inside it.
fn ahead(graph: &mut Graph, source: &Source, offsets: [Value; 2]) -> Bundle {
    let (field, here) = (source.interior(graph), graph.here());
    let at = [0, 1].map(|axis| graph.binary(Add, here[axis], offsets[axis]));
    graph.sample(field, at)
}

/// The words are the first slot of the parts' offsets along the row, and their count.
fn lower_longer<const GREATEST: bool>(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let part = |index: u32| {
        let offsets = [graph.int(Type::I32, 0), graph.param(call.words[0] + index, Type::I32)];
        ahead(graph, &source, offsets)
    };
    let parts = (0..call.words[1]).map(part).collect();
    extreme(graph, pick(GREATEST), parts)
}

/// The extreme of the segments that a table lists, and of the operand if there is one.
fn lower_listed<const GREATEST: bool>(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (count, table) = (graph.param(call.words[0], Type::I32), Table { slot: call.words[1], len: call.words[2] });
    let segment = |graph: &mut Graph, index| {
        let word = graph.lookup(table, index, Type::I32);
        let row = graph.binary_int(Shr, word, 8);
        let offsets = [row, word].map(|offset| graph.binary_int(And, offset, 0xff));
        ahead(graph, &source, offsets)
    };
    let zero = graph.int(Type::I32, 0);
    let first = call.operands.first().map_or_else(|| segment(graph, zero), |found| found.to_vec());
    graph.repeat_all(count, &first, |graph, index, found| {
        let pixels = vec![found.to_vec(), segment(graph, index)];
        extreme(graph, pick(GREATEST), pixels)
    })
}
