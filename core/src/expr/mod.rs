//! Expressions: the protocols of pointers and sinks, and the tape that they are recorded on. They know no device.

pub(crate) mod arena;
mod domain;
mod extent;
pub(crate) mod groups;
pub(crate) mod node;
pub(crate) mod operand;
pub(crate) mod reduce;
mod region;
pub(crate) mod sink;
pub(crate) mod tape;

pub use arena::{Arena, Dyn};
pub(crate) use domain::Domain;
pub use extent::Extent;
pub use operand::Operand;
pub(crate) use operand::Sealed;
pub(crate) use region::{Region, image_bytes};
pub use tape::{Shrunk, Tape};

use crate::{GpuValue, Pixel, Result};

/// Something that has a value at each pixel: an image, a view, a plain value, or an expression over them.
///
/// This is cudev's `PtrTraits`. A pointer only describes work; a [`Sink`](crate::Sink) makes it happen.
#[diagnostic::on_unimplemented(
    message = "this is not an image, a view or an expression",
    label = "expected one of those, or a plain value",
    note = "pass a `Mat` by reference, as in `&image`",
    note = "a reduction is a sink; `.spread()` makes it an expression, as in `f - mean(f).spread().cast::<f32>()`"
)]
pub trait PtrTraits: Copy + Operand<Self::Value> {
    /// What it has at each pixel: cudev's `value_type`.
    type Value: GpuValue;
    /// Decides what it may stand for.
    #[doc(hidden)]
    type OperandKind;

    /// Its size, as far as it has one: cudev's `getRows` and `getCols`. Fails if its operands disagree.
    fn extent(&self) -> Result<Extent> {
        Tape::with(|tape| {
            let extent = self.shrink(tape).item.extent;
            tape.check().map(|()| extent)
        })
    }

    /// Reduces it to what a kernel needs: cudev's `shrinkPtr`. Its structure goes onto the tape, which keys the
    /// kernel cache, and its run-time values go into the argument block. Devices call this; programs need not.
    fn shrink(&self, tape: &mut Tape) -> Shrunk<Self::Value> {
        self.shrink_operand(tape)
    }
}

/// A pointer that has the operators and the methods: cudev's `Expr`.
///
/// Operators work channel by channel on operands of one pixel type. 8- and 16-bit integers saturate at each step,
/// and wider ones wrap.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let image = dev.upload((1, 3), &[10u8, 100, 200])?;
/// let brighter = &image * 2 + 5;
/// assert_eq!(dev.eval(brighter)?.to_vec()?, [25, 205, 255]);
/// assert_eq!(dev.run(count_non_zero(brighter.gt(100)))?, 2);
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[must_use = "an expression does nothing until a sink runs it"]
#[derive(Clone, Copy)]
pub struct Expr<P>(pub(crate) P);

/// Gives any pointer the operators and the methods of [`Expr`].
pub fn expr<P: PtrTraits>(src: P) -> Expr<P> {
    Expr(src)
}

impl<P> std::fmt::Debug for Expr<P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Expr").finish_non_exhaustive()
    }
}

/// An [`Operation`](crate::expr::tape::Operation) from the body of its lowering.
macro_rules! operation {
    ($name:expr, $lower:expr) => {
        $crate::expr::tape::Operation { name: $name, lower: gridfuse_codegen::tape::Lower($lower) }
    };
}
pub(crate) use operation;

/// Implements the traits of a pointer from the body of its `shrink`.
macro_rules! pointer {
    ([$($generics:tt)*] $pointer:ty => $value:ty, |$this:ident, $tape:ident| $shrink:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::PtrTraits for $pointer {
            type Value = $value;
            type OperandKind = $crate::fits::Exact;
        }

        impl<$($generics)*> $crate::expr::Sealed for $pointer {
            fn shrink_item(&self, $tape: &mut $crate::expr::Tape, _: usize) -> $crate::expr::tape::Item {
                let $this = self;
                $shrink
            }
        }
    };
}
pub(crate) use pointer;

pointer!([P: PtrTraits] Expr<P> => P::Value, |this, tape| this.0.shrink(tape).item);

#[diagnostic::do_not_recommend]
impl<T: GpuValue> PtrTraits for T {
    type Value = T;
    type OperandKind = crate::fits::Plain;
}

impl<T: GpuValue> Sealed for T {
    fn shrink_item(&self, tape: &mut Tape, scalars: usize) -> tape::Item {
        tape.uniform(*self, if scalars == T::SCALARS { 1 } else { scalars })
    }
}

/// The pixel of `P` with its channels as `S`.
pub(crate) type As<P, S> = <<P as PtrTraits>::Value as Pixel>::With<S>;
/// The type of one channel of `P`.
pub(crate) type ScalarOf<P> = <<P as PtrTraits>::Value as Pixel>::Scalar;
