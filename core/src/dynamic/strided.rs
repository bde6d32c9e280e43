//! Reads and writes arrays that cannot be views.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Type, View};
use gridfuse_codegen::tape::{Lower, OpCall};

use super::Image;
use super::layout::{CHANNEL, COL, IMAGE, Layout, ROW, gcd};
use crate::expr::node::on_tape;
use crate::expr::tape::Item;
use crate::expr::{Domain, Tape};
use crate::ops::functions::channels::{CHANNEL as ONE_CHANNEL, MERGE};
use crate::{PtrTraits, Result, Size, transpose};

/// The pixels of a part of an image, whatever its strides.
pub(super) fn record_source(tape: &mut Tape, image: &Image, part: Layout) -> Result<Item> {
    if let Some(region) = image.region(part) {
        return Ok(tape.view(&region, false).1);
    }
    let channels = 0..part.len[CHANNEL];
    if part.stride[CHANNEL] < 0 {
        let reversed = record_source(tape, image, part.reversed(CHANNEL))?;
        let planes = Vec::from_iter(channels.rev().map(|index| tape.apply(&ONE_CHANNEL, &[reversed], &[index as u32])));
        return Ok(tape.apply(&MERGE, &planes, &[]));
    }
    if let Some(region) = image.region(part.transposed()).filter(|_| part.len[IMAGE] == 1) {
        let columns = tape.view(&region, false).1;
        return Ok(transpose(on_tape::<u8>(columns)).shrink(tape).item);
    }
    let is_whole = |&stride: &isize| stride.unsigned_abs().is_multiple_of(part.pixel_bytes());
    if part.steps_by(CHANNEL, part.bytes) && part.stride[..CHANNEL].iter().all(is_whole) {
        return gather(tape, image, part);
    }
    let planes = channels.map(|index| record_source(tape, image, part.part(CHANNEL, index..index + 1)));
    let planes = planes.collect::<Result<Vec<_>>>()?;
    Ok(tape.apply(&MERGE, &planes, &[]))
}

/// Takes all the memory that some pixels span as a view, in which the row and the column of each are linear in its indices.
fn gather(tape: &mut Tape, image: &Image, part: Layout) -> Result<Item> {
    let (unit, distance) = (part.pixel_bytes(), |axis: usize| part.stride[axis].unsigned_abs());
    let mut moving = Vec::from_iter([IMAGE, ROW, COL].into_iter().filter(|&axis| distance(axis) > 0));
    moving.sort_unstable_by_key(|&axis| distance(axis));
    // The nearest axes run along the view's rows, as few as leave those apart.
    let span = |axes: &[usize], unit: usize| {
        axes.iter().map(|&axis| (part.len[axis] - 1) * distance(axis) / unit).sum::<usize>() + 1
    };
    let pitch_of = |axes: &[usize]| axes.iter().map(|&axis| distance(axis)).fold(0, gcd);
    let is_apart = |&count: &usize| pitch_of(&moving[count..]) >= span(&moving[..count], unit) * unit;
    let (across, down) =
        moving.split_at((1..moving.len()).find(is_apart).unwrap_or(moving.len() * usize::from(moving.len() > 1)));
    let cols = span(across, unit);
    let pitch = pitch_of(down).max(cols * unit);
    let size = Size { rows: span(down, pitch), cols }.checked("an array with these strides")?;
    let view = tape.view(&image.region_at(part.forwards().address, pitch, size, part.len[CHANNEL]), false).0;

    let first = tape.push_words([part.len[ROW] as u64]);
    for (axes, unit) in [(down, pitch), (across, unit)] {
        let step = |axis: usize| if axes.contains(&axis) { part.stride[axis] / unit.cast_signed() } else { 0 };
        let start: isize =
            [IMAGE, ROW, COL].map(|axis| -step(axis).min(0) * (part.len[axis] - 1).cast_signed()).iter().sum();
        tape.push_words([start, step(IMAGE), step(ROW), step(COL)].map(|word| u64::from(word as u32)));
    }
    let words = [view.slot, view.ty as u32, view.channels, first, (part.len[IMAGE] > 1).into()];
    Ok(Item::over(Domain::given(part.size()), tape.bind(Lower(lower_gather), &[], &words)))
}

fn lower_gather(graph: &mut Graph, OpCall { words, .. }: OpCall<'_>) -> Bundle {
    let (view, first) = (View { slot: words[0], ty: Type::ALL[words[1] as usize], channels: words[2] }, words[3]);
    let ([row, col], height) = (graph.here(), graph.param(first, Type::I32));
    let indices = match words[4] {
        1 => [graph.binary(Div, row, height), graph.binary(Rem, row, height), col],
        _ => [graph.int(Type::I32, 0), row, col],
    };
    let at = [first + 1, first + 5].map(|slot| {
        (slot + 1..).zip(indices).fold(graph.param(slot, Type::I32), |sum, (slot, index)| {
            let step = graph.param(slot, Type::I32);
            let moved = graph.binary(Mul, index, step);
            graph.binary(Add, sum, moved)
        })
    });
    graph.load(view, at)
}

/// Cuts a source and a destination with the same lengths into pairs, each with a destination that can be a view.
pub(super) fn cut_for_views(src: Layout, dst: Layout, pairs: &mut Vec<[Layout; 2]>) {
    if dst.pitch().is_some() {
        return pairs.push([src, dst]);
    }
    if let Some(axis) = (0..4).find(|&axis| dst.stride[axis] < 0) {
        return cut_for_views(src.reversed(axis), dst.reversed(axis), pairs);
    }
    let axis = match dst.len {
        [images, ..] if images > 1 => IMAGE,
        _ if dst.transposed().pitch().is_some() => return pairs.push([src.transposed(), dst.transposed()]),
        _ if !dst.steps_by(CHANNEL, dst.bytes) => CHANNEL,
        // One line can always be a column.
        [_, rows, cols, _] => {
            if rows < cols {
                ROW
            } else {
                COL
            }
        }
    };
    (0..dst.len[axis]).for_each(|at| cut_for_views(src.part(axis, at..at + 1), dst.part(axis, at..at + 1), pairs));
}
