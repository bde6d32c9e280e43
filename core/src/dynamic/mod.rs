//! Expressions that own their operands, and whose types are known only at run time. With the feature `dynamic`.
//!
//! It is for a program that reads its pipeline from a file, and for bindings to other languages. [`call`] applies any
//! operation by its name to plain [`Value`]s, and the result fuses as the typed one does, into the same kernel.
//!
//! ```
//! use gridfuse::dynamic::{Image, Value, call};
//!
//! let dev = gridfuse::Device::best()?;
//! let mut stage = Value::from(Image::from(dev.upload((1, 3), &[10u8, 100, 200])?));
//! for line in "mul 2\nadd 5\ngt 100".lines() {
//!     let (name, number) = line.split_once(' ').unwrap();
//!     stage = call(name, &[stage, Value::Int(number.parse().unwrap())])?;
//! }
//! let count = call("count_non_zero", &[stage])?.to_sink()?;
//! assert!(matches!(count.run(&dev)?, Value::Int(2)));
//! # gridfuse::Result::<()>::Ok(())
//! ```
//!
//! An operation has the name and the parameters of its function or method, and [`operations`] lists them all. An
//! operator has the name of its trait's method, such as `add`. Types are checked by `call`, and sizes when a sink runs.
//!
//! | A parameter of this type | Is this value |
//! |---|---|
//! | A pointer | It is an [`Expr`] or an [`Image`]. A number, or a tuple of one for each channel, takes its partner's type. |
//! | A type | It is its name, such as `"uint8"`. `call("scalar", ..)` gives a number a type of its own. |
//! | A size, a rectangle or a slice | It is a tuple or a `Vec` of its parts, in order. |
//! | An enum | It is the variant's name, or a tuple of that and its value, such as `("Constant", 0)`. |
//! | `Bins`, `Element` or `Warp` | It is a tuple of the constructor's name and its arguments, such as `("each", 256)`. A `Warp` ends with whether it is inverted. |
//! | Several sinks | They are a tuple or a `Vec`, which run as those of typed sinks do. |
//!
//! The borrows are checked when a sink runs: a destination that overlaps another image of its call is an error, and
//! so is an image that one thread writes while another uses it.

mod arguments;
mod chunked;
mod expr;
mod image;
mod layout;
mod list;
mod overlap;
mod pixel;
mod results;
mod run;
mod sink;
mod states;
mod strided;
mod table;
mod value;

pub use chunked::{Chunked, Reach};
pub use expr::Expr;
pub use image::Image;
pub use list::List;
pub use pixel::Type;
pub use sink::Sink;
pub use table::{call, operations};
pub use value::{Array, Value};
