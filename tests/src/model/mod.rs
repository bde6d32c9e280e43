//! A second implementation of gridfuse's documented rules: plain loops over numbers whose type is known only
//! at run time. It shares no code with the library.

mod case;
mod function;
mod image;
mod number;
pub mod objects;
mod produced;
mod reduction;
mod routine;
mod spatial;
mod tree;

pub use case::{Action, Case, Grouping, Sink, Target};
pub use function::Function;
pub use image::{Image, Margins, Placed, Spread, Type};
pub use number::{Kind, Num};
pub use objects::Choice;
pub use produced::{Axis, Reduced};
pub use reduction::{Binning, Expected, Reduction};
pub use routine::{Access, Routine};
pub use spatial::{Derivative, Shaped, Spatial};
pub use tree::{Evaluator, Id, Node, Op, Tree};
