//! Operations that read their source anywhere.

use std::sync::Arc;

use gridfuse_codegen::ir::Type::{Bool, F32, I32, U32};
use gridfuse_codegen::ir::{Bundle, Graph};
use gridfuse_codegen::tape::OpCall;

use super::colour::{COLOUR, among};
use super::{Entry, entries, node};
use crate::dynamic::arguments::Arg;
use crate::dynamic::expr::Reads::*;
use crate::dynamic::pixel::{AnyPixel, Kind, with_scalar};
use crate::dynamic::{Expr, Value};
use crate::expr::tape::Item;
use crate::ops::components::*;
use crate::ops::sampling::source::{Input, Source};
use crate::ops::sampling::*;
use crate::ops::search::*;
use crate::{Rect, Result, Size};

macro_rules! edges {
    ($op:ident, $name:ident($src:ident, $low:ident, $high:ident)) => {{
        let src = among($src, &[1], COLOUR)?;
        with_scalar!(src.kind().ty, S in [U8 u8, U16 u16, F32 f32] =>
            node!(($op, Kind::one(Bool), Anywhere), [src: S] => $name(src, $low, $high)))
    }};
}

pub(super) const ALL: &[Entry] = entries!(op:
    crop(src: Expr, rect: Rect) => node!((op, src.kind(), Anywhere), [src] => crop(src, rect));
    flip(src: Expr, way: Flip) => node!((op, src.kind(), Anywhere), [src] => flip(src, way));
    transpose(src: Expr) => node!((op, src.kind(), Anywhere), [src] => transpose(src));
    pad(src: Expr, rows: [usize; 2], cols: [usize; 2], border) => {
        let border = border.border(src.kind())?;
        node!((op, src.kind(), Anywhere), [src] => pad(src, rows.into(), cols.into(), border))
    };
    resize(src: Expr, size: Size, inter: Inter) => node!((op, src.kind(), Anywhere), [src] => resize(src, size, inter));
    crops(src: Expr, rects: Arc<[Rect]>, size: Size, inter: Inter) =>
        node!((op, src.kind(), Anywhere), [src] => crops(src, &rects, size, inter));
    crop_boxes(src: Expr, boxes, size: Size, inter: Inter, border) => {
        let (boxes, border) = (corners(boxes)?, border.border(src.kind())?);
        node!((op, src.kind(), Anywhere), [src, boxes: [f32; 4]] => crop_boxes(src, boxes, size, inter, border))
    };
    letterbox(src: Expr, size: Size, inter: Inter, fill) => {
        let fill = fill.pixel(src.kind())?;
        node!((op, src.kind(), Anywhere), [src] => letterbox(src, size, inter, fill))
    };
    letterbox_rect(from: Size, to: Size) => {
        let Rect { row, col, rows, cols } = Letterbox::new(from, to).rect();
        let fields = [("row", row), ("col", col), ("rows", rows), ("cols", cols)];
        Value::Record("Rect", fields.map(|(name, len)| (name, Value::Int(len as i128))).into())
    };
    letterbox_to_source(from: Size, to: Size, corners: [f64; 4]) =>
        floats(Letterbox::new(from, to).to_source(corners.map(|at| at as f32)));
    letterbox_from_source(from: Size, to: Size, corners: [f64; 4]) =>
        floats(Letterbox::new(from, to).from_source(corners.map(|at| at as f32)));
    warp(src: Expr, map: Warp, size: Size, inter: Inter, border) => {
        let border = border.border(src.kind())?;
        node!((op, src.kind(), Anywhere), [src] => warp(src, map, size, inter, border))
    };
    remap(src: Expr, x, y, inter: Inter, border) => {
        let (x, y, border) = (x.operand(Kind::one(F32))?, y.operand(Kind::one(F32))?, border.border(src.kind())?);
        node!((op, src.kind(), Table(0)), [src, x: f32, y: f32] => remap(src, x, y, inter, border))
    };
    field(src: Expr, border, row, col) => {
        let (border, [row, col]) = (border.border(src.kind())?, [row, col].map(coordinate));
        Expr::apply((op, src.kind(), Table(0)), [src, row?, col?], move |tape, items| {
            let mut input = Input::new(tape, op, items[0], border)?;
            input.size = input.size.apart("sampled");
            let read = input.apply(tape, lower_field, input.size, &items[1..], &[])?;
            Ok(Item { expression: read.expression, ..tape.meet(op, &items[1..]) })
        })
    };
    label(mask, connect: Connect) => {
        let mask = mask.whole()?;
        node!((op, Kind::one(U32), Anywhere), [mask: u8] => label(mask, connect))
    };
    canny(src, low: f64, high: f64) => edges!(op, canny(src, low, high));
    canny_l2(src, low: f64, high: f64) => edges!(op, canny_l2(src, low, high));
    distance_transform(mask) => {
        let mask = mask.whole()?;
        node!((op, Kind::one(F32), Anywhere), [mask: u8] => distance_transform(mask))
    };
    match_template(src, template, score: Score) => {
        let src = among(src, &[], COLOUR)?;
        let template = template.operand(src.kind())?;
        with_scalar!(src.kind().ty, S in [U8 u8, U16 u16, F32 f32] =>
            node!((op, Kind::one(F32), Anywhere), [src: AnyPixel<S>, template: AnyPixel<S>] => match_template(src, template, score)))
    };
);

/// Boxes, for which an array may have four columns.
pub(super) fn corners(boxes: Arg<'_>) -> Result<Expr> {
    boxes.check(boxes.line(|shape| shape[1] == 4)?, Kind::times(4, F32), |kind| kind == Kind::times(4, F32))
}

fn floats(corners: [f32; 4]) -> Value {
    Value::Tuple(corners.map(|at| Value::Float(at.into())).into())
}

fn coordinate(at: Arg<'_>) -> Result<Expr> {
    if let Value::Int(_) = at.value { at.operand(Kind::one(I32)) } else { at.whole() }
}

fn lower_field(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let at = [0, 1].map(|axis| graph.cast(call.operands[axis][0], I32));
    source.read_at(graph, at)
}
