//! Sinks that write images.

use std::sync::Arc;

use gridfuse_codegen::ir::Type::U8;

use super::colour::among;
use super::{Entry, entries};
use crate::dynamic::arguments::Arg;
use crate::dynamic::expr::{Op, Operands, check_pixels};
use crate::dynamic::layout::{CHANNEL, COL, IMAGE, ROW};
use crate::dynamic::pixel::Kind;
use crate::dynamic::results::Reading;
use crate::dynamic::sink::{Action, One};
use crate::dynamic::{Expr, Image, Sink};
use crate::expr::sink::record_store;
use crate::expr::tape::Item;
use crate::expr::{Region, Tape};
use crate::ops::functions::channels::CHANNEL as ONE_CHANNEL;
use crate::ops::sink::{integral, store};
use crate::{Error, Extent, Result, ViewMut, YuvMatrix, store_nv12};

/// A sink that is a typed job over its operands and the regions of its destinations.
macro_rules! job {
    ($op:ident, $reading:expr, [$($operand:ident $(: $ty:ty)?),*], $regions:pat in $destinations:expr => $body:expr) => {
        super::stores::job_of(($op, $reading), [$($operand),*], $destinations, move |tape, all, $regions, mask| {
            super::typed!(all: $($operand $(: $ty)?),*);
            crate::expr::sink::job::Task::record(&$body.0, tape, mask)
        })
    };
}
pub(super) use job;

pub(super) fn job_of(
    (name, reading): (&'static str, Reading),
    operands: impl IntoIterator<Item = Expr>,
    destinations: impl IntoIterator<Item = Image>,
    rule: impl Fn(&mut Tape, &[Item], &[Region<'_>], Option<Item>) -> Result<()> + Send + Sync + 'static,
) -> Sink {
    let one = One::new(name, Action::Job { rule: Arc::new(rule), reading }, operands);
    Sink::one(One { destinations: destinations.into_iter().collect(), ..one })
}

pub(super) const ALL: &[Entry] = entries!(op:
    store(src, dst: Image) => store_of(op, source_for(src, &dst)?, &dst)?;
    store_planar(src: Expr, batch: usize, dst) => {
        let image: Image = dst.parse()?;
        if image.rank() < 3 {
            return Ok(planar(op, src.clone(), batch, dst.destination(Kind::one(src.kind().ty))?).into());
        }
        let tensor = dst.fitting(if image.rank() == 3 { image.read_as(&[CHANNEL, ROW, COL]) } else { image }, src.kind())?;
        if batch != tensor.layout.len[IMAGE] {
            return Err(Error::invalid(op, "batch", format!("{batch} is not the count of images in {tensor:?}")));
        }
        store_of(op, src, &tensor)?
    };
    split(src: Expr, planes) => {
        let all = planes.items().filter(|all| all.len() == src.channels());
        let all = all.ok_or_else(|| planes.unexpected(format_args!("a sequence of {} planes", src.channels())))?;
        let all = all.map(|plane| plane.destination(Kind::one(src.kind().ty))).collect::<Result<Vec<_>>>()?;
        job_of((op, Reading::Nothing), [src], all, move |tape, items, planes, mask| {
            planes.iter().zip(0..).try_for_each(|(plane, index)| {
                let channel = tape.apply(&ONE_CHANNEL, items, &[index]);
                record_store(tape, op, channel, plane, mask)
            })
        })
    };
    store_nv12(rgb, matrix: YuvMatrix, luma, chroma) => {
        let (rgb, planes) = (among(rgb, &[3], &[U8])?, [luma.destination(Kind::one(U8))?, chroma.destination(Kind::times(2, U8))?]);
        job!(op, Reading::Nothing, [rgb: [u8; 3]], to in planes => store_nv12(rgb, matrix, ViewMut::new(to[0]), ViewMut::new(to[1])))
    };
    integral(src: Expr, dst: Image) => {
        check_pixels(op, &dst)?;
        let channels = src.channels();
        job_of((op, Reading::Nothing), [src], [dst], move |tape, items, to, mask| integral::record(tape, items[0], channels, &to[0], mask))
    };
    old(dst: Image) => {
        check_pixels("update", &dst)?;
        Expr::new(op, dst.kind(), Op::Old(dst), Operands::new())
    };
    update(old, new, sinks: Sink) => {
        let own: Expr = old.parse()?;
        let Op::Old(dst) = own.0.op.clone() else { return Err(old.unexpected("what `old` gives")) };
        let one = One::new(op, Action::Update { old: own, sinks }, [new.operand(dst.kind())?]);
        Sink::one(One { destinations: [dst].into(), ..one })
    };
);

fn source_for(src: Arg<'_>, dst: &Image) -> Result<Expr> {
    check_pixels(src.operation, dst)?;
    src.operand(dst.kind())
}

/// Stores an expression in an image of its kind.
pub(in crate::dynamic) fn store_of(operation: &'static str, src: Expr, dst: &Image) -> Result<Sink> {
    let planes = dst.layout.planes().filter(|planes| dst.layout.pitch().is_none() && planes.pitch().is_some());
    let Some(planes) = planes else {
        let store = move |tape: &mut Tape, items: &[Item], to: &[Region<'_>], mask| {
            record_store(tape, operation, items[0], &to[0], mask)
        };
        return Ok(job_of((operation, Reading::Nothing), [src], [dst.clone()], store));
    };
    let (size, channels, batch) = (dst.layout.size(), src.channels(), dst.layout.len[IMAGE]);
    planes.size().checked(operation)?;
    Ok(job_of((operation, Reading::Nothing), [src], [dst.with(planes)], move |tape, items, to, mask| {
        let src = Item { extent: items[0].extent.meet(Extent::from(size), operation)?, ..items[0] };
        store::record_planar(tape, src, channels, batch, &to[0], mask)
    }))
}

fn planar(operation: &'static str, src: Expr, batch: usize, dst: Image) -> Sink {
    let channels = src.channels();
    job_of((operation, Reading::Nothing), [src], [dst], move |tape, items, to, mask| {
        store::record_planar(tape, items[0], channels, batch, &to[0], mask)
    })
}
