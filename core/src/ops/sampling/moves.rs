//! Operations that only move pixels. They copy bits, and take any value.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Offset, Type};
use gridfuse_codegen::tape::OpCall;

use super::source::{Border, Input, Source, reader};
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::{Error, Expr, PtrTraits, Rect, Result, Size};

impl Rect {
    /// Refuses a rectangle that is empty or leaves the image.
    pub(crate) fn check_inside(self, operation: &'static str, size: Size) -> Result<()> {
        let described = || format!("the {} rectangle at ({}, {})", self.size(), self.row, self.col);
        if self.size().is_empty() {
            return Err(Error::invalid(operation, "rectangle", format!("{} is empty", described())));
        }
        if self.row.saturating_add(self.rows) > size.rows || self.col.saturating_add(self.cols) > size.cols {
            return Err(Error::OutOfBounds { operation, region: described(), size });
        }
        Ok(())
    }
}

/// A rectangle of any expression. One that is empty or leaves the image is an error.
///
/// For a part of an image in memory, [`Mat::roi`](crate::Mat::roi) is faster.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 3), &[1u8, 2, 3, 4, 5, 6])?;
/// let right = crop(&src, Rect { row: 0, col: 1, rows: 2, cols: 2 });
/// let turned = flip(transpose(right), Flip::LeftRight);
/// assert_eq!(dev.eval(pad(turned, (0, 0), (1, 0), Border::Constant(0)))?.to_vec()?, [0, 5, 2, 0, 6, 3]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn crop<P: PtrTraits>(src: P, rect: Rect) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("crop", src, Border::Replicate, move |tape, input| {
        rect.check_inside(input.operation, *input.size)?;
        let corner = tape.push_words([rect.row as u64, rect.col as u64]);
        input.apply(tape, lower_crop, input.resized(rect.size()), &[], &[corner])
    })
}

fn lower_crop(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (field, here) = (source.interior(graph), graph.here());
    let at = [0, 1].map(|axis| {
        let corner = graph.param(call.words[0] + axis as u32, Type::I32);
        graph.binary(Add, here[axis], corner)
    });
    graph.sample(field, at)
}

/// `src` with so many rows of its border above and below it, and so many columns to its left and right.
pub fn pad<P: PtrTraits>(
    src: P,
    (top, bottom): (usize, usize),
    (left, right): (usize, usize),
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("pad", src, border, move |tape, input| record_pad(tape, input, (top, bottom), (left, right)))
}

pub(crate) fn record_pad(
    tape: &mut Tape,
    input: Input,
    (top, bottom): (usize, usize),
    (left, right): (usize, usize),
) -> Result<Item> {
    let rows = input.size.rows.saturating_add(top).saturating_add(bottom);
    let cols = input.size.cols.saturating_add(left).saturating_add(right);
    let margins = tape.push_words([top as u64, left as u64]);
    input.apply(tape, lower_pad, input.resized(Size { rows, cols }), &[], &[margins])
}

fn lower_pad(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let ((source, call), here) = (Source::of(call), graph.here());
    let at = [0, 1].map(|axis| {
        let margin = graph.param(call.words[0] + axis as u32, Type::I32);
        graph.binary(Sub, here[axis], margin)
    });
    source.read_at(graph, at)
}

/// Which way [`flip`] mirrors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flip {
    /// Reverses the order of the rows.
    UpDown,
    /// Reverses the order of the columns.
    LeftRight,
    /// Reverses both, which is half a turn.
    Both,
}

/// `src` mirrored.
pub fn flip<P: PtrTraits>(src: P, way: Flip) -> Expr<impl PtrTraits<Value = P::Value>> {
    let reversed = [way != Flip::LeftRight, way != Flip::UpDown].map(u32::from);
    reader("flip", src, Border::Replicate, move |tape, input| input.apply(tape, lower_flip, input.size, &[], &reversed))
}

fn lower_flip(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (field, here, size) = (source.interior(graph), graph.here(), graph.size_of(source.shape));
    let at = [0, 1].map(|axis| {
        let last = graph.binary_int(Sub, size[axis], 1);
        if call.words[axis] == 1 { graph.binary(Sub, last, here[axis]) } else { here[axis] }
    });
    graph.sample(field, at)
}

/// `src` with its rows as columns.
pub fn transpose<P: PtrTraits>(src: P) -> Expr<impl PtrTraits<Value = P::Value>> {
    reader("transpose", src, Border::Replicate, |tape, input| {
        input.apply(
            tape,
            lower_transpose,
            input.resized(Size { rows: input.size.cols, cols: input.size.rows }),
            &[],
            &[],
        )
    })
}

/// A tap and not a sample, so that the planner reads whole rows into a tile.
fn lower_transpose(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let field = Source::of(call).0.interior(graph);
    graph.tap(field, Offset { transposed: true, ..Offset::shifted(0, 0) })
}
