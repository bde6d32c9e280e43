//! Lists and matchers.

use std::sync::Arc;

use gridfuse_codegen::ir::Type::{F64, U32, U64};

use super::sampling::corners;
use super::stores::job;
use super::{Entry, entries};
use crate::dynamic::arguments::{Arg, alike};
use crate::dynamic::expr::Reads;
use crate::dynamic::list::{Arrangement, ItemType};
use crate::dynamic::pixel::{AnyPixel, Kind, with_scalar};
use crate::dynamic::results::Reading;
use crate::dynamic::sink::{Action, One};
use crate::dynamic::{Expr, Image, List, Sink, Value};
use crate::ops::functions::channels::MERGE;
use crate::ops::lists::*;
use crate::ops::matching::*;
use crate::{Norm, Result, ViewMut, regions};

/// A list of some items, which is a typed one over its operands.
macro_rules! listing {
    ($op:ident, $item:expr, [$($operand:ident $(: $ty:ty)?),*] => $body:expr) => {{
        let action = Action::List {
            rule: Arc::new(move |tape, all, request| {
                super::typed!(all: $($operand $(: $ty)?),*);
                $body.0.record(tape, request)
            }),
            item: $item,
            target: None,
        };
        Sink::one(One::new($op, action, [$($operand),*]))
    }};
}

pub(super) const ALL: &[Entry] = entries!(op:
    collect(value, limit: usize) => {
        let (value, item) = item(value)?;
        listing!(op, item, [value] => collect(value, limit))
    };
    top_k(value, score, k: usize) => {
        let ((value, item), score) = (item(value)?, score.gray()?);
        listing!(op, item, [value, score: u8] => top_k(value, score, k))
    };
    nms(value, boxes, score, iou: f64, limit: usize) => {
        let ((value, item), boxes, score) = (item(value)?, corners(boxes)?, score.gray()?);
        listing!(op, item, [value, boxes: [f32; 4], score: u8] => nms(value, boxes, score, iou as f32, limit))
    };
    regions(labels, limit: usize) => {
        let (labels, fields) = (labels.whole()?, vec![Kind::one(U32), Kind::one(U64), Kind::times(4, U64), Kind::times(2, F64)]);
        let item = ItemType { arrangement: Arrangement::Region, fields };
        match labels.kind().ty.bytes() {
            8 => listing!(op, item, [labels: u64] => regions(labels, limit)),
            _ => listing!(op, item, [labels: u32] => regions(labels, limit)),
        }
    };
    find_non_zero(src, limit: usize) => {
        let src = src.gray()?;
        job!(op, Reading::Found, [src: u8], _ in [] => find_non_zero(src, limit))
    };
    items(list: List) => list.fields();
    filled(list: List) => list.filled();
    knn_match(query, train, metric: Norm, k: usize) => {
        let [query, train] = alike([query, train])?;
        with_scalar!(query.kind().ty, S =>
            job!(op, Reading::Nearest, [query: AnyPixel<S>, train: AnyPixel<S>], _ in [] => knn_match(query, train, metric, k)))
    };
    radius_match(query, train, metric: Norm, radius: f64) => {
        let [query, train] = alike([query, train])?;
        with_scalar!(query.kind().ty, S =>
            job!(op, Reading::Within, [query: AnyPixel<S>, train: AnyPixel<S>], _ in [] => radius_match(query, train, metric, radius)))
    };
    distance_matrix(query, train, metric: Norm, dst) => {
        let ([query, train], image) = (alike([query, train])?, dst.parse::<Image>()?);
        let dst = dst.destination(Kind::one(image.kind().ty))?;
        with_scalar!(query.kind().ty, S => job!(op, Reading::Nothing, [query: AnyPixel<S>, train: AnyPixel<S>], to in [dst] =>
            distance_matrix(query, train, metric, ViewMut::<u8>::new(to[0]))))
    };
    ratio_test(matches: &Matches, ratio: f64) => Value::Matches(matches.ratio_test(ratio)?);
    cross_check(matches: &Matches, backward: &Matches) => Value::Matches(matches.cross_check(backward));
);

/// One expression for all the scalars of an item, which is a pixel or a tuple of them.
fn item(value: Arg<'_>) -> Result<(Expr, ItemType)> {
    let (arrangement, fields) = match value.items() {
        Some(fields) if fields.len() > 0 => {
            (Arrangement::Tuple, fields.map(Arg::parse).collect::<Result<Vec<Expr>>>()?)
        }
        _ => (Arrangement::Single, vec![value.parse()?]),
    };
    let item = ItemType { arrangement, fields: fields.iter().map(Expr::kind).collect() };
    let all =
        Expr::apply(("item", item.fields[0], Reads::Here), fields, |tape, items| Ok(tape.apply(&MERGE, items, &[])));
    Ok((all, item))
}
