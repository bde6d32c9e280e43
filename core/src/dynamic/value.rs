//! What operations take and give.

use gridfuse_codegen::ir;
use half::{bf16, f16};

use super::{Expr, Image, List, Sink, Type};
use crate::fallible::{try_collect, try_with_capacity};
use crate::value::decode;
use crate::{Error, Matches, Result, Scalar};

/// An argument or a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// What a store gives, and a reduction that had no pixels.
    None,
    /// A truth value.
    Bool(bool),
    /// A whole number.
    Int(i128),
    /// Any other number.
    Float(f64),
    /// The name of a type, a variant or a constructor.
    Text(String),
    /// A few values that go together, such as the channels of a pixel.
    Tuple(Vec<Value>),
    /// Many values of one kind.
    Vec(Vec<Value>),
    /// A result that is a struct in the typed API, with the names of that and of its fields.
    ///
    /// The groups of a reduction that may have no result are an `Optional`, with a `value` and an array `is_missing`.
    Record(&'static str, Vec<(&'static str, Value)>),
    /// Results for many groups, bins or items.
    Array(Array),
    /// What a matcher gives.
    Matches(Matches),
    /// An image.
    Image(Image),
    /// A list on a device.
    List(List),
    /// An expression.
    Expr(Expr),
    /// A sink.
    Sink(Sink),
}

impl Value {
    /// The number that some bits stand for.
    pub(super) fn of_word(ty: ir::Type, word: u64) -> Value {
        match ty {
            ir::Type::Bool => Value::Bool(word != 0),
            ir::Type::F16 => Value::Float(f16::from_bits(word as u16).into()),
            ir::Type::Bf16 => Value::Float(bf16::from_bits(word as u16).into()),
            ir::Type::F32 => Value::Float(f32::from_bits(word as u32).into()),
            ir::Type::F64 => Value::Float(f64::from_bits(word)),
            _ => Value::Int(ty.int_value(word)),
        }
    }

    pub(super) fn items(&self) -> Option<&[Value]> {
        match self {
            Value::Tuple(items) | Value::Vec(items) => Some(items),
            _ => None,
        }
    }

    /// What it is, for an error.
    pub(super) fn describe(&self) -> String {
        match self {
            Value::None => "nothing".into(),
            Value::Bool(flag) => format!("the bool {flag}"),
            Value::Int(number) => format!("the integer {number}"),
            Value::Float(number) => format!("the float {number:?}"),
            Value::Text(text) => format!("the text `{text}`"),
            Value::Tuple(items) | Value::Vec(items) => format!("a sequence of {}", items.len()),
            Value::Record(name, _) => format!("a {name}"),
            Value::Array(_) | Value::Matches(_) => "a result".into(),
            Value::Image(_) => "an image".into(),
            Value::List(_) => "a list on a device".into(),
            Value::Expr(expr) => format!("an expression of {}", expr.kind()),
            Value::Sink(sink) => format!("the sink `{}`", sink.name()),
        }
    }
}

macro_rules! values_from {
    ($($variant:ident),*) => {$(
        impl From<$variant> for Value {
            fn from(own: $variant) -> Value {
                Value::$variant(own)
            }
        }
    )*};
}
values_from!(Image, List, Expr, Sink);

/// Numbers on the host, with the last axis changing fastest.
#[derive(Clone, Debug)]
pub struct Array {
    ty: Type,
    shape: Vec<usize>,
    words: Vec<u64>,
}

impl Array {
    /// `rows` gives the bits of so many numbers at a time.
    pub(super) fn from_rows<R: Iterator<Item = u64>>(
        ty: ir::Type,
        shape: Vec<usize>,
        rows: impl Iterator<Item = R>,
    ) -> Result<Array> {
        let mut words = try_with_capacity(shape.iter().product())?;
        rows.for_each(|row| words.extend(row));
        Ok(Array { ty: Type(ty), shape, words })
    }

    /// The type of its numbers.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The bits of each number, zero-extended.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Its numbers, which must be `S`s.
    pub fn to_vec<S: Scalar>(&self) -> Result<Vec<S>> {
        if self.ty != Type::of::<S>() {
            return Err(Error::wrong_type("to_vec", "type", self.ty, Type::of::<S>()));
        }
        try_collect(self.words.iter().map(|&word| Ok(decode(&[word]))))
    }
}
