//! The IR: a hash-consed graph of total, typed, scalar primitives, and the sinks that consume it.
//!
//! A value is a pure function of the pixel's coordinate. No primitive can fail or read outside an image, though a
//! loop may never end.

mod arithmetic;
mod build;
mod convert;
pub mod eval;
mod field;
mod fold;
mod graph;
mod loops;
mod node;
mod placement;
mod print;
mod program;
mod range;
mod rewrite;
mod sink;
mod types;
pub mod verify;

pub use field::{Axis, Edge, Field, FieldId, Frame, Offset, Reach, Scale};
pub use fold::{BURST, Fold};
pub use graph::Graph;
pub use loops::{Carried, Enclosing, Exit, Loop};
pub use node::{BinaryOp, Conversion, MathFn, Node, Shape, Slot, Table, UnaryOp, Value, View};
pub use placement::{Placement, Reason, Where};
pub use program::{Feeder, Intermediate, Output, OutputKind, Pass, Program};
pub use range::Range;
pub use rewrite::{Rebuild, Rewriter};
pub use sink::*;
pub use types::Type;

/// The scalars of one pixel, struct or tuple, flattened in order.
pub type Bundle = Vec<Value>;
