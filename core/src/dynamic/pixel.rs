//! The types of pixels, as values.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use gridfuse_codegen::ir;

use crate::fits::{Exact, Takes};
use crate::{Error, GpuValue, Pixel, Result, Scalar, SignedPixel};

/// The most channels of a pixel.
pub(super) const MAX_CHANNELS: usize = 16;

/// Indexed as [`ir::Type::ALL`] is.
const NAMES: [&str; 13] = [
    "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32",
    "float64",
];

/// A [`Scalar`] type. It prints and parses as array libraries name it: `bool`, `uint8`, `bfloat16` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) ir::Type);

impl Type {
    /// The type `S`.
    pub const fn of<S: Scalar>() -> Type {
        Type(S::TYPE)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        NAMES[self.0 as usize]
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        self.0.bytes()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Type> {
        let place = NAMES.iter().position(|&known| known == name);
        place.map(|place| Type(ir::Type::ALL[place])).ok_or_else(|| Error::WrongType {
            operation: "Type",
            parameter: "name",
            reason: format!("{name} is none of {}", NAMES.join(", ")),
        })
    }
}

/// The type of a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub ty: ir::Type,
    pub channels: usize,
}

impl Kind {
    pub const fn one(ty: ir::Type) -> Kind {
        Kind { ty, channels: 1 }
    }

    pub const fn times(channels: usize, ty: ir::Type) -> Kind {
        Kind { ty, channels }
    }

    pub fn with(self, ty: ir::Type) -> Kind {
        Kind { ty, ..self }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.channels {
            1 => Type(self.ty).fmt(f),
            channels => write!(f, "{channels} channels of {}", Type(self.ty)),
        }
    }
}

/// Evaluates `$body` with `$S` as the Rust type of `$ty`, which is one of those listed, or any.
macro_rules! with_scalar {
    ($ty:expr, $S:ident => $body:expr) => {
        with_scalar!($ty, $S in [Bool bool, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64] => $body)
    };
    ($ty:expr, $S:ident in [$($case:ident $scalar:ty),*] => $body:expr) => {
        match $ty {
            $(gridfuse_codegen::ir::Type::$case => {
                type $S = $scalar;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => unreachable!("{other} was refused"),
        }
    };
}
pub(super) use with_scalar;

/// A pixel that knows its own type. It is the static type under which the typed operations are called: they build
/// their IR from the types that are in it. `S` is for those few that ask for the type of a channel beforehand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct AnyPixel<S = u8> {
    pub kind: Kind,
    /// The bits of each channel.
    pub words: [u64; MAX_CHANNELS],
    scalar: PhantomData<S>,
}

impl<S> AnyPixel<S> {
    pub fn new(kind: Kind, words: [u64; MAX_CHANNELS]) -> Self {
        AnyPixel { kind, words, scalar: PhantomData }
    }

    pub fn retyped<R>(self) -> AnyPixel<R> {
        AnyPixel::new(self.kind, self.words)
    }
}

impl<S: Scalar> GpuValue for AnyPixel<S> {
    type InferenceHint = Exact;
    const SCALARS: usize = 1;

    fn scalar_type(_: usize) -> ir::Type {
        S::TYPE
    }

    fn scalars_of(value: &Self) -> (usize, fn(usize) -> ir::Type) {
        (value.kind.channels, with_scalar!(value.kind.ty, Own => Own::scalar_type))
    }

    fn write_words(self, put: &mut dyn FnMut(u64)) {
        self.words[..self.kind.channels].iter().for_each(|&word| put(word));
    }

    fn read_words(take: &mut dyn FnMut() -> u64) -> Self {
        AnyPixel::new(Kind::one(S::TYPE), [take(); MAX_CHANNELS])
    }
}

// No image is ever made of it.
impl<S: Scalar> crate::value::sealed::Plain for AnyPixel<S> {}

#[diagnostic::do_not_recommend]
impl<S: Scalar> Takes<S> for AnyPixel<S> {}

#[diagnostic::do_not_recommend]
impl<S: Scalar> Pixel for AnyPixel<S> {
    type Scalar = S;
    type With<R: Scalar> = AnyPixel<R>;
}

#[diagnostic::do_not_recommend]
impl SignedPixel for AnyPixel {}
