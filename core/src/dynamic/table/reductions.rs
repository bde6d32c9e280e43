//! Reductions, and the methods of sinks.

use std::sync::Arc;

use gridfuse_codegen::ir::Type::{Bool, F64, U32, U64};

use super::colour::{LEVELS, among};
use super::pixels::cast;
use super::{Entry, entries, node};
use crate::dynamic::arguments::{Arg, alike};
use crate::dynamic::expr::{Reads, check_pixels};
use crate::dynamic::layout::{CHANNEL, COL, ROW};
use crate::dynamic::pixel::{AnyPixel, Kind, with_scalar};
use crate::dynamic::results::{Form, Words};
use crate::dynamic::sink::{Action, Body, Collection, Groups, One, Reduction, Target};
use crate::dynamic::{Expr, Image, List, Sink, Type, Value};
use crate::expr::reduce::record::{Delivery, Request};
use crate::ops::reduce::lazy::record_spread;
use crate::ops::reduce::*;
use crate::{Error, Reducer, Result, Scalar, Size, otsu};

/// A reduction whose words have a layout and a kind, and which is a typed one over its operands.
macro_rules! reduction {
    ($op:ident, $layout:ident $kind:expr, [$($operand:ident $(: $ty:ty)?),*] => $body:expr) => {{
        let own = Reduction {
            form: Form { layout: Words::$layout, kind: $kind },
            rule: Arc::new(move |tape, all, request, mask| {
                super::typed!(all: $($operand $(: $ty)?),*);
                $body.reducer.record(tape, request, mask)
            }),
            groups: Groups::Whole,
            target: Target::Host,
        };
        Sink::one(One::new($op, Action::Reduce(own), [$($operand),*]))
    }};
}

pub(super) const ALL: &[Entry] = entries!(op:
    sum(src: Expr) => with_scalar!(src.kind().ty, S =>
        reduction!(op, Pixel src.kind().with(<S as Scalar>::Sum::TYPE), [src: AnyPixel<S>] => sum(src)));
    count_non_zero(src: Expr) => reduction!(op, Pixel src.kind().with(U64), [src] => count_non_zero(src));
    min_val(src: Expr) => reduction!(op, Optional src.kind(), [src] => min_val(src));
    max_val(src: Expr) => reduction!(op, Optional src.kind(), [src] => max_val(src));
    min_max(src: Expr) => reduction!(op, Pair src.kind(), [src] => min_max(src));
    mean(src: Expr) => reduction!(op, Optional src.kind().with(F64), [src] => mean(src));
    std_dev(src: Expr) => reduction!(op, Optional src.kind().with(F64), [src] => std_dev(src));
    mean_std_dev(src: Expr) => reduction!(op, Moments src.kind().with(F64), [src] => mean_std_dev(src));
    min_max_loc(src) => {
        let src = src.gray()?;
        reduction!(op, Extrema src.kind(), [src: u8] => min_max_loc(src))
    };
    arg_min(src) => {
        let src = src.gray()?;
        reduction!(op, Position Kind::times(2, U32), [src: u8] => arg_min(src))
    };
    arg_max(src) => {
        let src = src.gray()?;
        reduction!(op, Position Kind::times(2, U32), [src: u8] => arg_max(src))
    };
    histogram(src, bins: Bins) => {
        let src = src.gray()?;
        with_scalar!(src.kind().ty, S => reduction!(op, Counts Kind::one(U64), [src: S] => histogram(src, bins.clone())))
    };
    norm(src: Expr, metric: Norm) =>
        with_scalar!(src.kind().ty, S => reduction!(op, Pixel Kind::one(F64), [src: AnyPixel<S>] => norm(src, metric)));
    distance(a, b, metric: Norm) => {
        let [a, b] = alike([a, b])?;
        with_scalar!(a.kind().ty, S =>
            reduction!(op, Pixel Kind::one(F64), [a: AnyPixel<S>, b: AnyPixel<S>] => distance(a, b, metric)))
    };
    otsu(src) => {
        let src = among(src, &[1], LEVELS)?;
        with_scalar!(src.kind().ty, S in [U8 u8, U16 u16] => reduction!(op, Optional src.kind(), [src: S] => otsu(src)))
    };
);

pub(super) const METHODS: &[Entry] = entries!(op:
    mask(sink, mask) => {
        let (mut one, own) = (single(sink)?, cast(mask.whole()?, Type(Bool)));
        one.mask = Some(match one.mask {
            Some(outer) => node!((op, own.kind(), Reads::Here), [outer: bool, own: bool] => outer & own),
            None => own,
        });
        Sink::one(one)
    };
    per_row(sink) => grouped(sink, Groups::Rows, None)?;
    per_col(sink) => grouped(sink, Groups::Cols, None)?;
    per_tile(sink, tile: Size) => grouped(sink, Groups::Tiles(tile), None)?;
    per_key(sink, keys, count: usize) => grouped(sink, Groups::Keys(count), Some(keys.whole()?))?;
    per_class(sink, class) => match single(sink)? {
        one @ One { name: "nms", keys: None, .. } => Sink::one(One { keys: Some(class.whole()?), ..one }),
        _ => return Err(sink.unexpected("`nms` with no classes")),
    };
    lazy(sink) => as_operand(sink, false)?;
    spread(sink) => as_operand(sink, true)?;
    add_to(sink, dst: Image) => match single(sink)?.name {
        "sum" | "count_non_zero" | "histogram" => delivered(sink, dst, true)?,
        _ => return Err(sink.unexpected("a sum, a count or a histogram")),
    };
    write_to(sink, dst) => match dst.value {
        Value::List(list) => filling(sink, list)?,
        _ => delivered(sink, dst.parse()?, false)?,
    };
    batch(sinks: Arc<[Sink]>) => Sink::many(Collection::Batch, sinks.to_vec())?;
);

fn single(sink: Arg<'_>) -> Result<One> {
    match &sink.parse::<Sink>()?.0.body {
        Body::One(one) => Ok(One::clone(one)),
        Body::Many(..) => Err(sink.unexpected("one sink")),
    }
}

/// A reduction whose results go to the host, and whose words have one of these layouts.
fn reduction(sink: Arg<'_>, expected: &str, has: fn(Words) -> bool) -> Result<(One, Reduction)> {
    let one = single(sink)?;
    match one.action.clone() {
        Action::Reduce(own) if own.target == Target::Host && has(own.form.layout) => Ok((one, own)),
        _ => Err(sink.unexpected(expected)),
    }
}

fn is_pixel(layout: Words) -> bool {
    matches!(layout, Words::Pixel | Words::Optional | Words::Position)
}

fn grouped(sink: Arg<'_>, groups: Groups, keys: Option<Expr>) -> Result<Sink> {
    let (one, own) = reduction(sink, "a reduction", |_| true)?;
    if own.groups != Groups::Whole {
        return Err(sink.unexpected("a reduction that has no groups yet"));
    }
    Ok(Sink::one(One { action: Action::Reduce(Reduction { groups, ..own }), keys, ..one }))
}

fn as_operand(sink: Arg<'_>, spreads: bool) -> Result<Expr> {
    let (one, Reduction { rule, form, groups, .. }) = match spreads {
        true => reduction(sink, "a reduction whose result is one pixel", is_pixel)?,
        false => reduction(sink, "a reduction whose result is one pixel or a histogram", |it| {
            is_pixel(it) || it == Words::Counts
        })?,
    };
    let (count, has_mask, has_keys) = (one.operands.len(), one.mask.is_some(), one.keys.is_some());
    Ok(Expr::apply((sink.operation, form.kind, Reads::Anywhere), one.expressions().cloned(), move |tape, items| {
        let tiling = groups.tiling(tape, items.last().copied().filter(|_| has_keys));
        let record =
            |tape: &mut _, request: Request<'_>| rule(tape, &items[..count], request, has_mask.then(|| items[count]));
        match spreads {
            true => record_spread(tape, tiling, &record),
            false => Ok(record(tape, Request { tiling, delivery: Delivery::Lazy })?.results),
        }
    }))
}

fn delivered(sink: Arg<'_>, dst: Image, adds: bool) -> Result<Sink> {
    let (mut one, own) = reduction(sink, "a reduction whose result is one pixel or a histogram", |it| {
        is_pixel(it) || it == Words::Counts
    })?;
    // An array may also have the shape that the result would have on the host.
    let axes: &[usize] = match (own.groups, own.form.kind.channels > 1) {
        (Groups::Whole, true) => &[CHANNEL],
        (Groups::Rows | Groups::Keys(_), false) => &[ROW],
        (Groups::Rows | Groups::Keys(_), true) => &[ROW, CHANNEL],
        (Groups::Cols, true) => &[COL, CHANNEL],
        _ => dst.layout.axes,
    };
    let dst = if dst.rank() == axes.len() { dst.read_as(axes) } else { dst };
    check_pixels(sink.operation, &dst)?;
    one.destinations.push(dst);
    Ok(Sink::one(One { action: Action::Reduce(Reduction { target: Target::Image { adds }, ..own }), ..one }))
}

fn filling(sink: Arg<'_>, list: &List) -> Result<Sink> {
    let mut one = single(sink)?;
    match &mut one.action {
        Action::List { item, target: target @ None, .. } if item.fields == list.item.fields => {
            *target = Some(list.clone())
        }
        Action::List { item, target: None, .. } => {
            return Err(Error::wrong_type(sink.operation, "list", item, &list.item));
        }
        _ => return Err(sink.unexpected("a sink that lists values")),
    }
    Ok(Sink::one(one))
}
