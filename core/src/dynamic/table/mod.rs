//! Every operation by its name: the types that it takes and gives, and the typed function that it is.

mod colour;
mod lists;
mod pixels;
mod reductions;
mod sampling;
mod stencils;
mod stores;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub(super) use stores::store_of;

use super::Value;
use super::arguments::Arg;
use crate::{Error, Result};

struct Entry {
    name: &'static str,
    parameters: &'static [&'static str],
    apply: fn(&[Value]) -> Result<Value>,
}

const TABLES: [&[Entry]; 12] = [
    pixels::ONE,
    pixels::TWO,
    pixels::OTHERS,
    colour::SPACES,
    colour::OTHERS,
    sampling::ALL,
    stencils::DERIVATIVES,
    stencils::OTHERS,
    reductions::ALL,
    reductions::METHODS,
    lists::ALL,
    stores::ALL,
];

/// Applies the operation of this name. It only builds an expression or a sink, and runs nothing.
pub fn call(name: &str, arguments: &[Value]) -> Result<Value> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Entry>> =
        LazyLock::new(|| TABLES.into_iter().flatten().map(|entry| (entry.name, entry)).collect());
    let entry = BY_NAME.get(name).ok_or_else(|| Error::invalid("call", "name", format!("there is no `{name}`")))?;
    if arguments.len() != entry.parameters.len() {
        let expected = format_args!("({})", entry.parameters.join(", "));
        return Err(Error::wrong_type(entry.name, "arguments", expected, format_args!("{} of them", arguments.len())));
    }
    (entry.apply)(arguments)
}

/// The name of each operation, with those of its parameters.
pub fn operations() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    TABLES.into_iter().flatten().map(|entry| (entry.name, entry.parameters))
}

fn argument<'a>(operation: &'static str, parameter: &'static str, values: &mut std::slice::Iter<'a, Value>) -> Arg<'a> {
    Arg { operation, parameter, value: values.next().expect("they have been counted") }
}

/// The entries of some operations. In each body `$op` is the name, and a parameter with no type is an [`Arg`].
macro_rules! entries {
    ($op:ident: $($name:ident($($parameter:ident $(: $ty:ty)?),*) => $body:expr;)*) => {
        &[$(super::Entry {
            name: stringify!($name),
            parameters: &[$(stringify!($parameter)),*],
            apply: |values| {
                let ($op, _values) = (stringify!($name), &mut values.iter());
                $(let $parameter = super::argument($op, stringify!($parameter), _values)$(.parse::<$ty>()?)?;)*
                Ok($body.into())
            },
        },)*]
    };
}
use entries;

/// Declares each operand as a pointer on the tape, to the type that is given, or else to any pixel.
macro_rules! typed {
    ($items:ident: $($operand:ident $(: $ty:ty)?),*) => {
        let _items = &mut $items.iter();
        $(let $operand = crate::expr::node::on_tape::<super::typed!(@type $($ty)?)>(*_items.next().expect("it is an operand"));)*
    };
    (@type) => { crate::dynamic::pixel::AnyPixel };
    (@type $ty:ty) => { $ty };
}
use typed;

/// An expression of a name, a kind and some reads, which is a typed one over its operands.
macro_rules! node {
    ($head:expr, [$($operand:ident $(: $ty:ty)?),*] => $body:expr) => {
        crate::dynamic::Expr::apply($head, [$($operand),*], move |tape, _all| {
            super::typed!(_all: $($operand $(: $ty)?),*);
            Ok(crate::PtrTraits::shrink(&$body, tape).item)
        })
    };
}
use node;
