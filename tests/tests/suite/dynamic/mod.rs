//! Expressions whose types are known only at run time. The Python package's tests hold them to more values.

mod table;
mod typed;

use gridfuse::dynamic::{Value, call};

fn text(name: &str) -> Value {
    Value::Text(name.into())
}

fn ints<const N: usize>(numbers: [i128; N]) -> Value {
    Value::Tuple(numbers.map(Value::Int).into())
}

#[track_caller]
fn apply<const N: usize>(name: &str, arguments: [Value; N]) -> Value {
    call(name, &arguments).unwrap_or_else(|error| panic!("{error}"))
}
