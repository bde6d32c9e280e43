//! From the values of a call to the types of its parameters.

use std::fmt::Display;
use std::sync::Arc;

use gridfuse_codegen::ir::{self, Range};
use half::{bf16, f16};

use super::expr::{Reads, check_pixels};
use super::layout::{CHANNEL, ROW};
use super::pixel::{AnyPixel, Kind, MAX_CHANNELS};
use super::{Expr, Image, List, Sink, Type, Value};
use crate::expr::node::on_tape;
use crate::{
    Bayer, Bins, Border, Connect, Element, Error, Flip, Inter, Matches, Norm, PtrTraits, Rect, Result, Score, Size,
    Warp, YuvMatrix, broadcast,
};

/// A value, with what an error says of its place.
#[derive(Clone, Copy)]
pub(super) struct Arg<'a> {
    pub operation: &'static str,
    pub parameter: &'static str,
    pub value: &'a Value,
}

/// The type of a parameter.
pub(super) trait FromArg<'a>: Sized {
    fn from_arg(arg: Arg<'a>) -> Result<Self>;
}

impl<'a> Arg<'a> {
    pub fn parse<T: FromArg<'a>>(self) -> Result<T> {
        T::from_arg(self)
    }

    pub fn unexpected(self, expected: impl Display) -> Error {
        Error::wrong_type(self.operation, self.parameter, expected, self.value.describe())
    }

    pub fn invalid(self, reason: impl Into<String>) -> Error {
        Error::invalid(self.operation, self.parameter, reason)
    }

    pub fn items(self) -> Option<impl ExactSizeIterator<Item = Arg<'a>> + Clone> {
        Some(self.value.items()?.iter().map(move |value| Arg { value, ..self }))
    }

    /// The value itself, or the number that a plain one of some type holds.
    fn number(self) -> Option<Value> {
        match self.value {
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(self.value.clone()),
            Value::Expr(expr) => {
                expr.as_plain().filter(|it| it.kind.channels == 1).map(|it| Value::of_word(it.kind.ty, it.words[0]))
            }
            _ => None,
        }
    }

    /// The name of a variant or a constructor, and its arguments.
    fn variant(self, expected: &str) -> Result<(&'a str, Vec<Arg<'a>>)> {
        match (self.value, self.value.items()) {
            (Value::Text(name), _) => Ok((name, Vec::new())),
            (_, Some([Value::Text(name), rest @ ..])) => {
                Ok((name, rest.iter().map(|value| Arg { value, ..self }).collect()))
            }
            _ => Err(self.unexpected(expected)),
        }
    }

    fn unknown(self, name: &str, expected: &str) -> Error {
        self.invalid(format!("`{name}`, with those arguments, is not {expected}"))
    }

    /// The bits of a number as a scalar of a type. One that has a type must have that one, but for `f64`, which is also
    /// what a float is by default.
    fn word(self, ty: ir::Type) -> Result<u64> {
        let own = if let Value::Expr(expr) = self.value { Some(expr.kind()) } else { None };
        if own.is_some_and(|own| own.ty != ty && own.ty != ir::Type::F64) {
            return Err(Error::wrong_type(
                self.operation,
                self.parameter,
                Type(ty),
                own.map_or(Type(ty), |own| Type(own.ty)),
            ));
        }
        let float = match self.number() {
            Some(Value::Bool(flag)) if ty == ir::Type::Bool => return Ok(flag.into()),
            Some(Value::Int(number)) if !ty.is_float() => {
                let fits = Range::just(number).fits(ty);
                return if fits {
                    Ok(number as u64 & ty.mask())
                } else {
                    Err(self.invalid(format!("{number} is no {}", Type(ty))))
                };
            }
            Some(Value::Int(number)) => number as f64,
            Some(Value::Float(number)) if ty.is_float() => number,
            _ => return Err(self.unexpected(Type(ty))),
        };
        Ok(match ty {
            ir::Type::F16 => f16::from_f64(float).to_bits().into(),
            ir::Type::Bf16 => bf16::from_f64(float).to_bits().into(),
            ir::Type::F32 => (float as f32).to_bits().into(),
            _ => float.to_bits(),
        })
    }

    /// One number for all channels, or one for each.
    pub fn pixel(self, kind: Kind) -> Result<AnyPixel> {
        let Some(items) = self.items() else { return Ok(AnyPixel::new(kind, [self.word(kind.ty)?; MAX_CHANNELS])) };
        if items.len() != kind.channels {
            return Err(self.unexpected(kind));
        }
        let mut words = [0; MAX_CHANNELS];
        items.zip(&mut words).try_for_each(|(item, word)| item.word(kind.ty).map(|own| *word = own))?;
        Ok(AnyPixel::new(kind, words))
    }

    /// Its own type, if it has one, and how surely that is the type of its partners too.
    fn own_kind(self) -> Option<(u8, Kind)> {
        match self.value {
            Value::Image(image) => Some((if image.rank() > 1 { 3 } else { 2 }, image.kind())),
            Value::Expr(expr) => Some((if expr.as_plain().is_none() { 3 } else { 0 }, expr.kind())),
            _ => {
                let mut items = self.items().filter(|items| (1..=MAX_CHANNELS).contains(&items.len()))?;
                let channels = items.len();
                items.find_map(|item| {
                    if let Value::Expr(expr) = item.value {
                        Some((1, Kind::times(channels, expr.kind().ty)))
                    } else {
                        None
                    }
                })
            }
        }
    }

    /// An operand that stands for pixels of a kind.
    pub fn operand(self, kind: Kind) -> Result<Expr> {
        let expr = match self.value {
            Value::Expr(expr) if expr.kind() == kind || expr.as_plain().is_none() => expr.clone(),
            // As in an array library, a vector with a number for each channel is one pixel.
            Value::Image(image) if image.rank() == 0 || image.rank() == 1 && kind.channels > 1 => {
                let mut layout = image.layout.read_as(if image.rank() == 0 { &[] } else { &[CHANNEL] });
                layout.len[CHANNEL] = if image.rank() == 0 { kind.channels } else { layout.len[CHANNEL] };
                let pixel = Expr::of_image(self.operation, &image.with(layout))?;
                Expr::apply(("broadcast", pixel.kind(), Reads::Anywhere), [pixel], |tape, items| {
                    Ok(broadcast(on_tape::<u8>(items[0])).shrink(tape).item)
                })
            }
            Value::Image(image) => Expr::of_image(self.operation, image)?,
            Value::Sink(_) => return self.parse(),
            _ => Expr::plain(self.pixel(kind)?),
        };
        self.check(expr, kind, |own| own == kind)
    }

    /// `expr`, if its kind `is` what is expected.
    pub fn check(self, expr: Expr, expected: impl Display, is: impl Fn(Kind) -> bool) -> Result<Expr> {
        if is(expr.kind()) {
            Ok(expr)
        } else {
            Err(Error::wrong_type(self.operation, self.parameter, expected, expr.kind()))
        }
    }

    /// An expression whose kind `is` what is expected.
    pub fn such(self, expected: impl Display, is: impl Fn(Kind) -> bool) -> Result<Expr> {
        self.check(self.parse()?, expected, is)
    }

    pub fn gray(self) -> Result<Expr> {
        self.such("one channel", |kind| kind.channels == 1)
    }

    /// A mask, a key or a class.
    pub fn whole(self) -> Result<Expr> {
        self.such("one channel of bool or of an integer", |kind| kind.channels == 1 && !kind.ty.is_float())
    }

    /// An expression of one row or column, for which an array may have an item in each of its rows.
    pub fn line(self, has_channels: impl Fn(&[usize]) -> bool) -> Result<Expr> {
        match self.value {
            Value::Image(image) if image.rank() == 2 && has_channels(&image.layout.shape()) => {
                Expr::of_image(self.operation, &image.read_as(&[ROW, CHANNEL]))
            }
            _ => self.parse(),
        }
    }

    pub fn border(self, kind: Kind) -> Result<Border<AnyPixel>> {
        let (name, rest) = self.variant("a Border")?;
        Ok(match (name, &rest[..]) {
            ("Constant", [value]) => Border::Constant(value.pixel(kind)?),
            ("Replicate", []) => Border::Replicate,
            ("Reflect", []) => Border::Reflect,
            ("Reflect101", []) => Border::Reflect101,
            ("Wrap", []) => Border::Wrap,
            _ => return Err(self.unknown(name, "a Border")),
        })
    }

    /// An image to which pixels of a kind are written.
    pub fn destination(self, kind: Kind) -> Result<Image> {
        self.fitting(self.parse()?, kind)
    }

    pub fn fitting(self, image: Image, kind: Kind) -> Result<Image> {
        check_pixels(self.operation, &image)?;
        if image.kind() == kind {
            Ok(image)
        } else {
            Err(Error::wrong_type(self.operation, self.parameter, kind, image.kind()))
        }
    }
}

/// The kind of the first operand that has one, with images before plain values.
pub(super) fn common_kind(args: &[Arg<'_>]) -> Result<Kind> {
    for arg in args {
        match arg.value {
            Value::Image(image) => check_pixels(arg.operation, image)?,
            Value::Sink(_) => return Err(not_an_operand(*arg)),
            _ => {}
        }
    }
    let surest = args.iter().rev().filter_map(|arg| arg.own_kind()).max_by_key(|&(sureness, _)| sureness);
    let untyped = || args[0].unexpected("an image, an expression, or a number that has a type of its own");
    surest.map(|(_, kind)| kind).ok_or_else(untyped)
}

/// Operands that stand for pixels of one kind.
pub(super) fn alike<const N: usize>(args: [Arg<'_>; N]) -> Result<[Expr; N]> {
    let kind = common_kind(&args)?;
    let all = args.iter().map(|arg| arg.operand(kind)).collect::<Result<smallvec::SmallVec<[Expr; N]>>>()?;
    Ok(all.into_inner().expect("there is one for each"))
}

fn not_an_operand(arg: Arg<'_>) -> Error {
    arg.unexpected("an expression, such as `spread` makes of a reduction")
}

macro_rules! parameters {
    ($($ty:ty = |$arg:ident| $body:expr;)*) => {$(
        impl<'a> FromArg<'a> for $ty {
            fn from_arg($arg: Arg<'a>) -> Result<Self> {
                $body
            }
        }
    )*};
}

parameters! {
    Arg<'a> = |arg| Ok(arg);
    bool = |arg| if let Some(Value::Bool(flag)) = arg.number() { Ok(flag) } else { Err(arg.unexpected("a bool")) };
    i128 = |arg| if let Some(Value::Int(number)) = arg.number() { Ok(number) } else { Err(arg.unexpected("an integer")) };
    usize = |arg| {
        let number: i128 = arg.parse()?;
        usize::try_from(number).map_err(|_| arg.invalid(format!("{number} is not a count")))
    };
    f64 = |arg| match arg.number() {
        Some(Value::Float(number)) => Ok(number),
        Some(Value::Int(number)) => Ok(number as f64),
        _ => Err(arg.unexpected("a number")),
    };
    Size = |arg| arg.parse().map(|[rows, cols]: [usize; 2]| Size { rows, cols });
    Rect = |arg| arg.parse().map(|[row, col, rows, cols]: [usize; 4]| Rect { row, col, rows, cols });
    Type = |arg| match arg.value {
        Value::Text(name) => name.parse().map_err(|_| Error::wrong_type(arg.operation, arg.parameter, "a type of pixel", name)),
        _ => Err(arg.unexpected("a type")),
    };
    Expr = |arg| match arg.value {
        Value::Expr(expr) => Ok(expr.clone()),
        Value::Image(image) => Expr::of_image(arg.operation, image),
        Value::Sink(_) => Err(not_an_operand(arg)),
        _ => arg.operand(common_kind(&[arg])?),
    };
    Image = |arg| if let Value::Image(image) = arg.value { Ok(image.clone()) } else { Err(arg.unexpected("an image in memory")) };
    List = |arg| if let Value::List(list) = arg.value { Ok(list.clone()) } else { Err(arg.unexpected("a list on a device")) };
    &'a Matches = |arg| if let Value::Matches(all) = arg.value { Ok(all) } else { Err(arg.unexpected("matches")) };
    Sink = |arg| Sink::of(arg);
    Bins = |arg| match arg.variant("Bins")? {
        ("each", rest) if rest.len() == 1 => Ok(Bins::each(rest[0].parse()?)),
        ("even", rest) if rest.len() == 3 => Ok(Bins::even(rest[0].parse()?, rest[1].parse()?..rest[2].parse()?)),
        ("edges", rest) if rest.len() == 1 => Ok(Bins::edges(&rest[0].parse::<Arc<[f64]>>()?)),
        (name, _) => Err(arg.unknown(name, "a kind of Bins")),
    };
    Element = |arg| match arg.variant("an Element")? {
        ("disc", rest) if rest.len() == 1 => Ok(Element::disc(rest[0].parse()?)),
        ("cross", rest) if rest.len() == 1 => Ok(Element::cross(rest[0].parse::<Size>()?)),
        ("rect", rest) if rest.len() == 1 => Ok(Element::rect(rest[0].parse::<Size>()?)),
        ("from_mask", rest) if rest.len() == 2 => Element::from_mask(rest[0].parse::<Size>()?, &rest[1].parse::<Arc<[bool]>>()?),
        (name, _) => Err(arg.unknown(name, "an Element")),
    };
    Warp = |arg| {
        let (map, rest) = match arg.variant("a Warp")? {
            ("affine", rest) if rest.len() == 2 => (Warp::affine(rest[0].parse()?), rest),
            ("perspective", rest) if rest.len() == 2 => (Warp::perspective(rest[0].parse()?), rest),
            (name, _) => return Err(arg.unknown(name, "a Warp")),
        };
        Ok(if rest[1].parse()? { map.inverse() } else { map })
    };
}

impl<'a, T: FromArg<'a>> FromArg<'a> for Arc<[T]> {
    fn from_arg(arg: Arg<'a>) -> Result<Self> {
        arg.items().ok_or_else(|| arg.unexpected("a sequence"))?.map(Arg::parse).collect()
    }
}

impl<'a, T: FromArg<'a> + Copy, const N: usize> FromArg<'a> for [T; N] {
    fn from_arg(arg: Arg<'a>) -> Result<Self> {
        let all = arg.value.items().map(|_| arg.parse::<Arc<[T]>>()).transpose()?;
        all.and_then(|all| all[..].try_into().ok()).ok_or_else(|| arg.unexpected(format_args!("a sequence of {N}")))
    }
}

macro_rules! enums {
    ($($name:ident: $($variant:ident)*;)*) => {
        parameters! {$(
            $name = |arg| match arg.variant(concat!("a ", stringify!($name)))? {
                $((stringify!($variant), rest) if rest.is_empty() => Ok($name::$variant),)*
                (name, _) => Err(arg.invalid(format!("`{name}` is none of {}", [$(stringify!($variant)),*].join(", ")))),
            };
        )*}
    };
}

enums! {
    Bayer: Rggb Bggr Grbg Gbrg;
    Connect: Four Eight;
    Flip: UpDown LeftRight Both;
    Inter: Nearest Linear Cubic Area LinearAntialias CubicAntialias Lanczos3;
    Norm: L1 L2 L2Squared LInf Hamming;
    Score: Ncc Correlation SquaredDifference;
    YuvMatrix: Bt601 Bt709;
}
