//! Changing the type or the number of channels.

use gridfuse_codegen::ir::Type;

use super::operation;
use crate::expr::node::{Arg, Operands, arg, node, own, per_pixel};
use crate::expr::tape::Operation;
use crate::expr::{As, ScalarOf};
use crate::{Error, Expr, GpuValue, Operand, Pixel, PtrTraits, Scalar};

pub(crate) static CAST: Operation = operation!("cast", |graph, call| {
    call.operands[0].iter().map(|&value| graph.cast(value, Type::ALL[call.words[0] as usize])).collect()
});
pub(crate) static CHANNEL: Operation = operation!("channel", |_, call| vec![call.operands[0][call.words[0] as usize]]);
pub(crate) static MERGE: Operation = operation!("merge", |_, call| call.operands.concat());

pub(crate) fn cast<S: Scalar, P: PtrTraits<Value: Pixel>>(src: P) -> Expr<impl PtrTraits<Value = As<P, S>>> {
    per_pixel(&CAST, S::TYPE as u32, own(src))
}

pub(crate) fn channel<P: PtrTraits<Value: Pixel>>(src: P, index: usize) -> Expr<impl PtrTraits<Value = ScalarOf<P>>> {
    node(own(src), move |tape, operands| match P::Value::CHANNELS {
        channels if index < channels => Ok(tape.apply(&CHANNEL, operands, &[index as u32])),
        channels => Err(Error::invalid("channel", "index", format!("{index}, but the pixel has {channels} channels"))),
    })
}

/// What [`merge`] takes: a tuple of two to four planes of one type, or an array of up to 16.
pub trait Channels: sealed::Sealed {
    /// The pixel that they make.
    type Pixel: GpuValue;
    #[doc(hidden)]
    type Operands: Operands;
    #[doc(hidden)]
    fn operands(self) -> Self::Operands;
}

mod sealed {
    pub trait Sealed {}
}

impl<P: PtrTraits, const N: usize> sealed::Sealed for [P; N] {}

impl<P: PtrTraits, const N: usize> Channels for [P; N] {
    type Pixel = [P::Value; N];
    type Operands = [Arg<P::Value, P>; N];

    fn operands(self) -> Self::Operands {
        self.map(own)
    }
}

macro_rules! tuple_channels {
    ($count:literal: $($name:ident $index:tt)*) => {
        impl<A, $($name),*> sealed::Sealed for (A, $($name),*) {}

        impl<A: PtrTraits, $($name: Operand<A::Value>),*> Channels for (A, $($name),*) {
            type Pixel = [A::Value; $count];
            type Operands = (Arg<A::Value, A>, $(Arg<A::Value, $name>),*);

            fn operands(self) -> Self::Operands {
                (own(self.0), $(arg(self.$index)),*)
            }
        }
    };
}
tuple_channels!(2: B 1);
tuple_channels!(3: B 1 C 2);
tuple_channels!(4: B 1 C 2 D 3);

/// Interleaves planes into the channels of one pixel. It copies bits, so NaN payloads survive.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let gray = dev.upload((1, 2), &[10u8, 20])?;
/// assert_eq!(dev.eval(merge((&gray, &gray + 1, 255)))?.to_vec()?, [[10, 11, 255], [20, 21, 255]]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn merge<C: Channels>(planes: C) -> Expr<impl PtrTraits<Value = C::Pixel>> {
    per_pixel(&MERGE, 0, planes.operands())
}
