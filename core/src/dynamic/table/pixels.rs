//! Functions of a pixel, operators, and pointers with no memory.

use gridfuse_codegen::ir::Type::{Bool, U32};

use super::{Entry, entries, node};
use crate::dynamic::arguments::{Arg, alike, common_kind};
use crate::dynamic::expr::{Op, Operands, Reads::*};
use crate::dynamic::pixel::{AnyPixel, Kind, MAX_CHANNELS, with_scalar};
use crate::dynamic::{Expr, Type};
use crate::expr::tape::Item;
use crate::ops::functions::channels::{CAST, CHANNEL, MERGE};
use crate::ops::functions::*;
use crate::{Error, Result, Size};

macro_rules! of_one {
    ($($name:ident)*; $($operator:ident $symbol:tt)*) => {
        entries!(op:
            $($name(a: Expr) => node!((op, a.kind(), Here), [a] => $name(a));)*
            $($operator(a: Expr) => node!((op, a.kind(), Here), [a] => $symbol a);)*
        )
    };
}

pub(super) const ONE: &[Entry] = of_one!(
    abs sqr sqrt floor ceil round count_ones exp exp2 exp10 ln log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh;
    neg - not !
);

macro_rules! of_two {
    ($($name:ident($a:ident, $b:ident))*; $($operator:ident $symbol:tt)*; $($comparison:ident)*) => {
        entries!(op:
            $($name($a, $b) => {
                let [a, b] = alike([$a, $b])?;
                node!((op, a.kind(), Here), [a, b] => $name(a, b))
            };)*
            $($operator(lhs, rhs) => {
                let [a, b] = alike([lhs, rhs])?;
                node!((op, a.kind(), Here), [a, b] => a $symbol b)
            };)*
            $($comparison(lhs, rhs) => {
                let [a, b] = alike([lhs, rhs])?;
                node!((op, a.kind().with(Bool), Here), [a, b] => a.$comparison(b))
            };)*
        )
    };
}

pub(super) const TWO: &[Entry] = of_two!(
    minimum(a, b) maximum(a, b) absdiff(a, b) pow(base, exponent) atan2(y, x) hypot(x, y) phase(x, y)
    threshold_trunc(src, threshold) threshold_to_zero(src, threshold) threshold_to_zero_inv(src, threshold);
    add + sub - mul * div / rem % bitand & bitor | bitxor ^ shl << shr >>;
    eq ne lt le gt ge
);

pub(super) const OTHERS: &[Entry] = entries!(op:
    expr(src: Expr) => src;
    scalar(ty: Type, value) => Expr::plain(value.pixel(Kind::one(ty.0))?);
    input(index: usize, ty: Type, channels, size: Size) => {
        let kind = Kind::times(channel_count(channels, channels.parse()?)?, ty.0);
        Expr::new(op, kind, Op::Input { index, size: size.checked(op)? }, Operands::new())
    };
    constant(value: Expr, size: Size) => Expr::apply((op, value.kind(), Anywhere), [value], move |_, items| {
        Ok(Item { extent: items[0].extent.meet(size.checked(op)?.into(), op)?, ..items[0] })
    });
    row_index() => node!((op, Kind::one(U32), Anywhere), [] => row_index());
    col_index() => node!((op, Kind::one(U32), Anywhere), [] => col_index());
    broadcast(src: Expr) => node!((op, src.kind(), Anywhere), [src] => broadcast(src));
    cached(src: Expr) => node!((op, src.kind(), Here), [src] => src.cached());
    cumsum_x(src: Expr) => with_scalar!(src.kind().ty, S => node!((op, src.kind(), Anywhere), [src: AnyPixel<S>] => cumsum_x(src)));
    cumsum_y(src: Expr) => with_scalar!(src.kind().ty, S => node!((op, src.kind(), Anywhere), [src: AnyPixel<S>] => cumsum_y(src)));
    cast(src: Expr, ty: Type) => cast(src, ty);
    channel(src: Expr, index: usize) => {
        let Kind { ty, channels } = src.kind();
        if index >= channels {
            return Err(Error::invalid(op, "index", format!("{index}, but the pixel has {channels} channels")));
        }
        Expr::apply((op, Kind::one(ty), Here), [src], move |tape, items| Ok(tape.apply(&CHANNEL, items, &[index as u32])))
    };
    merge(planes) => {
        let all = Vec::from_iter(planes.items().ok_or_else(|| planes.unexpected("a sequence of planes"))?);
        let (channels, ty) = (channel_count(planes, all.len())?, common_kind(&all)?.ty);
        let all = all.iter().map(|plane| plane.operand(Kind::one(ty))).collect::<Result<Vec<_>>>()?;
        Expr::apply((op, Kind { ty, channels }, Here), all, |tape, items| Ok(tape.apply(&MERGE, items, &[])))
    };
    select(cond, then, otherwise) => {
        let (cond, [a, b]) = (cond.operand(Kind::one(Bool))?, alike([then, otherwise])?);
        node!((op, a.kind(), Here), [cond: bool, a, b] => select(cond, a, b))
    };
    clamp(a, low, high) => {
        let [a, low, high] = alike([a, low, high])?;
        node!((op, a.kind(), Here), [a, low, high] => clamp(a, low, high))
    };
    mul_add(a, b, c) => {
        let [a, b, c] = alike([a, b, c])?;
        node!((op, a.kind(), Here), [a, b, c] => mul_add(a, b, c))
    };
    add_weighted(a, alpha: f64, b, beta: f64, gamma: f64) => {
        let [a, b] = alike([a, b])?;
        node!((op, a.kind(), Here), [a, b] => add_weighted(a, alpha, b, beta, gamma))
    };
    threshold_binary(src, threshold, value) => {
        let [a, b, c] = alike([src, threshold, value])?;
        node!((op, a.kind(), Here), [a, b, c] => threshold_binary(a, b, c))
    };
    threshold_binary_inv(src, threshold, value) => {
        let [a, b, c] = alike([src, threshold, value])?;
        node!((op, a.kind(), Here), [a, b, c] => threshold_binary_inv(a, b, c))
    };
    in_range(src, low, high) => {
        let [src, low, high] = alike([src, low, high])?;
        node!((op, Kind::one(Bool), Here), [src, low, high] => in_range(src, low, high))
    };
    lut(src: Expr, table) => {
        let channels = src.channels();
        let entries = table.line(|shape| !shape.contains(&1))?;
        let fits = |own: Kind| channels == 1 || own.channels == 1 || own.channels == channels;
        let table = table.check(entries, format_args!("1 or {channels} channels"), fits)?;
        let kind = Kind::times(channels.max(table.channels()), table.kind().ty);
        node!((op, kind, Table(1)), [src: u8, table] => lut(src, table))
    };
);

fn channel_count(arg: Arg<'_>, count: usize) -> Result<usize> {
    match count {
        1..=MAX_CHANNELS => Ok(count),
        _ => Err(arg.invalid(format!("there are {count}, and a pixel has 1 to {MAX_CHANNELS} channels"))),
    }
}

pub(super) fn cast(src: Expr, Type(ty): Type) -> Expr {
    Expr::apply(("cast", src.kind().with(ty), Here), [src], move |tape, items| {
        Ok(tape.apply(&CAST, items, &[ty as u32]))
    })
}
