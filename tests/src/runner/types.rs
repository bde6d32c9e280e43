//! From the model's run-time types to Rust's, and back.

use std::any::Any;

use gridfuse::{Device, Dyn, Expr, Extrema, Found, Grid, Listed, Mat, MeanStdDev, Pixel, Point, Result, View, ViewMut};

use crate::model::{Image, Kind, Num, Placed, Type};

/// A result, as the list of numbers that the model gives for it.
pub trait Numbers {
    fn list(&self, numbers: &mut Vec<Num>);
}

pub trait FromNumbers {
    fn take(numbers: &[Num]) -> Self;
}

macro_rules! scalars {
    ($($scalar:ty: $variant:ident, |$value:ident| $take:expr;)*) => {$(
        impl Numbers for $scalar {
            fn list(&self, numbers: &mut Vec<Num>) {
                numbers.push(Num::$variant((*self).into()));
            }
        }

        impl FromNumbers for $scalar {
            fn take(numbers: &[Num]) -> Self {
                let Num::$variant($value) = numbers[0] else { panic!("{numbers:?} is not a {}", stringify!($scalar)) };
                $take
            }
        }
    )*};
}

scalars! {
    bool: Int, |value| value != 0;
    u8: Int, |value| value as u8;
    i8: Int, |value| value as i8;
    u16: Int, |value| value as u16;
    i16: Int, |value| value as i16;
    u32: Int, |value| value as u32;
    i32: Int, |value| value as i32;
    u64: Int, |value| value as u64;
    i64: Int, |value| value as i64;
    f32: Float, |value| value as f32;
    f64: Float, |value| value;
}

impl<T: FromNumbers, const N: usize> FromNumbers for [T; N] {
    fn take(numbers: &[Num]) -> Self {
        std::array::from_fn(|channel| T::take(&numbers[channel..]))
    }
}

macro_rules! numbers {
    ($([$($generics:tt)*] $result:ty: |$this:ident| $($part:expr),*;)*) => {$(
        impl<$($generics)*> Numbers for $result {
            fn list(&self, _numbers: &mut Vec<Num>) {
                let $this = self;
                $($part.list(_numbers);)*
            }
        }
    )*};
}

numbers! {
    [] (): |_this| ;
    [T: Numbers, const N: usize] [T; N]: |this| this[..];
    [T: Numbers] Vec<T>: |this| this[..];
    [T: Numbers] Option<T>: |this| this.as_slice();
    [T: Numbers] Grid<T>: |this| this.as_slice();
    [T: Numbers] (T, T): |this| this.0, this.1;
    [] Point: |this| (this.row as u64), (this.col as u64);
    [T: Numbers] Listed<T>: |this| this.total, this.items;
    [] Found: |this| this.total, this.points;
    [T: Numbers] Extrema<T>: |this| this.min, this.max, this.min_at, this.max_at;
    [T: Numbers] MeanStdDev<T>: |this| this.mean, this.std_dev, this.count;
}

impl<T: Numbers> Numbers for [T] {
    fn list(&self, numbers: &mut Vec<Num>) {
        for item in self {
            item.list(numbers);
        }
    }
}

pub type Erased<'a, P> = Expr<Dyn<'a, P>>;

/// A pixel type that a case can name.
pub trait Element: Pixel + Numbers + FromNumbers {
    const TY: Type;
    fn wrap(src: Erased<'_, Self>) -> Lazy<'_>;
    fn unwrap(src: Lazy<'_>) -> Erased<'_, Self>;
}

macro_rules! elements {
    ($($variant:ident $pixel:ty = $kind:ident * $channels:literal,)*) => {
        /// An expression of any of those types.
        #[derive(Clone, Copy)]
        pub enum Lazy<'a> {
            $($variant(Erased<'a, $pixel>),)*
        }

        /// Every pixel type that a case can name. Arithmetic needs one channel or three.
        pub const TYPES: &[Type] = &[$(<$pixel>::TY),*];

        $(impl Element for $pixel {
            const TY: Type = Kind::$kind.times($channels);

            fn wrap(src: Erased<'_, Self>) -> Lazy<'_> {
                Lazy::$variant(src)
            }

            fn unwrap(src: Lazy<'_>) -> Erased<'_, Self> {
                let Lazy::$variant(src) = src else { panic!("expected an expression of {:?}", Self::TY) };
                src
            }
        })*

        /// Evaluates the body with the name standing for any of [`TYPES`].
        macro_rules! with_any_type {
            ($ty:expr, $name:ident => $body:expr) => {
                match $ty {
                    $(<$pixel as $crate::runner::types::Element>::TY => {
                        type $name = $pixel;
                        $body
                    })*
                    other => panic!("no case can hold {other:?}"),
                }
            };
        }
    };
}

elements! {
    Bool bool = Bool * 1, U8 u8 = U8 * 1, I8 i8 = I8 * 1, U16 u16 = U16 * 1, I16 i16 = I16 * 1,
    U32 u32 = U32 * 1, I32 i32 = I32 * 1, U64 u64 = U64 * 1, I64 i64 = I64 * 1, F32 f32 = F32 * 1, F64 f64 = F64 * 1,
    Boolx3 [bool; 3] = Bool * 3, U8x3 [u8; 3] = U8 * 3, I8x3 [i8; 3] = I8 * 3, U16x3 [u16; 3] = U16 * 3,
    I16x3 [i16; 3] = I16 * 3, U32x3 [u32; 3] = U32 * 3, I32x3 [i32; 3] = I32 * 3, U64x3 [u64; 3] = U64 * 3,
    I64x3 [i64; 3] = I64 * 3, F32x3 [f32; 3] = F32 * 3, F64x3 [f64; 3] = F64 * 3,
    U8x2 [u8; 2] = U8 * 2, U8x4 [u8; 4] = U8 * 4, U16x5 [u16; 5] = U16 * 5, F32x2 [f32; 2] = F32 * 2,
    F32x4 [f32; 4] = F32 * 4, U32x2 [u32; 2] = U32 * 2,
}

/// Evaluates the body with the name standing for a scalar type.
macro_rules! with_kind {
    ($kind:expr, $name:ident => $body:expr) => {
        with_kind!(@each $kind, $name, $body, Bool bool U8 u8 I8 i8 U16 u16 I16 i16 U32 u32 I32 i32 U64 u64 I64 i64 F32 f32 F64 f64)
    };
    (@each $kind:expr, $name:ident, $body:expr, $($variant:ident $scalar:ident)*) => {
        match $kind {
            $($crate::model::Kind::$variant => {
                type $name = $scalar;
                $body
            })*
        }
    };
}

/// Evaluates the body with the name standing for a pixel of one channel or three.
macro_rules! with_type {
    ($ty:expr, $name:ident => $body:expr) => {
        match $ty.channels {
            1 => with_kind!($ty.kind, $name => $body),
            _ => with_kind!($ty.kind, Channel => {
                type $name = [Channel; 3];
                $body
            }),
        }
    };
}

/// A `Mat` of any of [`TYPES`].
pub struct AnyMat(Box<dyn Any>, Type);

impl AnyMat {
    pub fn new<P: Element>(mat: Mat<P>) -> AnyMat {
        AnyMat(Box::new(mat), P::TY)
    }

    pub fn upload(dev: &Device, image: &Image) -> Result<AnyMat> {
        fn typed<P: Element>(dev: &Device, image: &Image) -> Result<AnyMat> {
            let pixels: Vec<P> = image.values.chunks(P::CHANNELS).map(P::take).collect();
            dev.upload(image.size, &pixels).map(AnyMat::new)
        }
        with_any_type!(image.ty, P => typed::<P>(dev, image))
    }

    pub fn list(&self, numbers: &mut Vec<Num>) -> Result<()> {
        with_any_type!(self.1, P => self.get::<P>().to_vec()?.list(numbers));
        Ok(())
    }

    pub fn get<P: Element>(&self) -> &Mat<P> {
        self.0.downcast_ref().expect("a Mat of that type")
    }

    pub fn view<P: Element>(&self, Placed { view, .. }: &Placed) -> View<'_, P> {
        self.get().roi(view.row..view.row + view.rows, view.col..view.col + view.cols).expect("a view inside")
    }

    pub fn view_mut<P: Element>(&mut self, Placed { view, .. }: &Placed) -> ViewMut<'_, P> {
        let mat: &mut Mat<P> = self.0.downcast_mut().expect("a Mat of that type");
        mat.roi_mut(view.row..view.row + view.rows, view.col..view.col + view.cols).expect("a view inside")
    }
}
