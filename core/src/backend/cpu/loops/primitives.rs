//! A loop for each primitive. What it computes comes from [`eval`], which constant folding uses too.

use std::marker::PhantomData;

use gridfuse_codegen::ir::eval::{self, Lane, Visitor};
use gridfuse_codegen::ir::{BinaryOp, Conversion, Type, UnaryOp};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::divide::divide;
use super::{lanes, lanes_mut, moves};

/// A primitive over consecutive lanes.
pub trait Loop: Send + Sync {
    /// # Safety
    /// `out` has room for `len` results, apart from the operands. Each operand that the primitive has holds `len`
    /// lanes of its type, or one if the loop was made for a scalar there.
    unsafe fn run(&self, out: *mut u8, a: *const u8, b: *const u8, c: *const u8, len: usize);
}

/// A loop whose types are erased.
pub type AnyLoop = Box<dyn Loop>;

/// Implements [`Loop`] with a body that may rely on the promises of [`Loop::run`].
macro_rules! implement {
    ([$($generics:tt)*] $name:ty, |$this:tt, $out:ident, $a:tt, $b:tt, $c:tt, $len:ident| $body:expr) => {
        impl<$($generics)*> Loop for $name {
            unsafe fn run(&self, $out: *mut u8, $a: *const u8, $b: *const u8, $c: *const u8, $len: usize) {
                let $this = self;
                // SAFETY: the caller's promise.
                unsafe { $body }
            }
        }
    };
}

vectorised! {
    pub(super) fn map<A: Lane, R: Lane, F: Fn(A) -> R>(out: &mut [R], a: &[A], f: F) {
        for (out, &a) in out.iter_mut().zip(a) {
            *out = f(a);
        }
    }

    pub(super) fn map2<A: Lane, B: Lane, R: Lane, F: Fn(A, B) -> R>(out: &mut [R], a: &[A], b: &[B], f: F) {
        for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
            *out = f(a, b);
        }
    }

    pub(super) fn map3<A: Lane, R: Lane, F: Fn(A, R, R) -> R>(out: &mut [R], a: &[A], b: &[R], c: &[R], f: F) {
        for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
            *out = f(a, b, c);
        }
    }
}

pub(super) struct Unary<A, R, F>(pub F, pub PhantomData<(A, R)>);
implement!([A: Lane, R: Lane, F: Fn(A) -> R + Copy + Send + Sync] Unary<A, R, F>, |this, out, a, _, _, len| {
    map(lanes_mut(out, len), lanes(a, len), this.0)
});

struct Binary<A, R, F>(F, PhantomData<(A, R)>);
implement!([A: Lane, R: Lane, F: Fn(A, A) -> R + Copy + Send + Sync] Binary<A, R, F>, |this, out, a, b, _, len| {
    map2(lanes_mut(out, len), lanes(a, len), lanes(b, len), this.0)
});

struct WithScalar<A, R, F>(F, PhantomData<(A, R)>);
implement!([A: Lane, R: Lane, F: Fn(A, A) -> R + Copy + Send + Sync] WithScalar<A, R, F>, |this, out, a, b, _, len| {
    let (f, b) = (this.0, b.cast::<A>().read());
    map(lanes_mut(out, len), lanes(a, len), move |a| f(a, b))
});

struct MakeLoop {
    second_is_scalar: bool,
}

impl Visitor for MakeLoop {
    type Output = AnyLoop;

    fn unary<A: Lane, R: Lane>(self, f: impl Fn(A) -> R + Copy + Send + Sync + 'static) -> AnyLoop {
        Box::new(Unary(f, PhantomData))
    }

    fn binary<A: Lane, R: Lane>(self, f: impl Fn(A, A) -> R + Copy + Send + Sync + 'static) -> AnyLoop {
        if self.second_is_scalar { Box::new(WithScalar(f, PhantomData)) } else { Box::new(Binary(f, PhantomData)) }
    }
}

pub fn unary(op: UnaryOp, ty: Type) -> AnyLoop {
    eval::unary(op, ty, MakeLoop { second_is_scalar: false })
}

pub fn binary(op: BinaryOp, ty: Type, second_is_scalar: bool) -> AnyLoop {
    let visitor = MakeLoop { second_is_scalar };
    match op {
        BinaryOp::Div | BinaryOp::Rem if ty.is_int() && ty.bytes() <= 4 => divide(ty, op == BinaryOp::Rem, visitor),
        _ => eval::binary(op, ty, visitor),
    }
}

struct FromHalf;
implement!([] FromHalf, |_, out, a, _, _, len| lanes::<f16>(a, len).convert_to_f32_slice(lanes_mut(out, len)));

struct ToHalf;
implement!([] ToHalf, |_, out, a, _, _, len| lanes_mut::<f16>(out, len).convert_from_f32_slice(lanes(a, len)));

pub fn convert(how: Conversion, from: Type, to: Type) -> AnyLoop {
    match (from, to) {
        // `half` uses vector instructions only on slices.
        (Type::F16, Type::F32) => Box::new(FromHalf),
        (Type::F32, Type::F16) => Box::new(ToHalf),
        _ => eval::convert(how, from, to, MakeLoop { second_is_scalar: false }),
    }
}

/// Knows which of its two arms are scalars.
struct Select<T>([bool; 2], PhantomData<T>);
implement!([T: Lane] Select<T>, |this, out, cond, then, otherwise, len| {
    let (out, cond) = (lanes_mut::<T>(out, len), lanes::<u8>(cond, len));
    let pick = |cond: u8, then: T, otherwise: T| if cond != 0 { then } else { otherwise };
    let (first, second) = (then.cast::<T>().read(), otherwise.cast::<T>().read());
    match this.0 {
        [false, false] => map3(out, cond, lanes(then, len), lanes(otherwise, len), pick),
        [false, true] => map2(out, cond, lanes(then, len), move |cond, then| pick(cond, then, second)),
        [true, false] => map2(out, cond, lanes(otherwise, len), move |cond, otherwise| pick(cond, first, otherwise)),
        [true, true] => map(out, cond, move |cond| pick(cond, first, second)),
    }
});

pub fn select(bytes: usize, arms_are_scalar: [bool; 2]) -> AnyLoop {
    by_width!(bytes, T => Box::new(Select::<T>(arms_are_scalar, PhantomData)))
}

/// A select whose condition is a scalar, and whose arms are not.
struct Either<T>(PhantomData<T>);
implement!([T: Lane] Either<T>, |_, out, cond, then, otherwise, len| {
    lanes_mut::<T>(out, len).copy_from_slice(lanes(if cond.read() != 0 { then } else { otherwise }, len));
});

pub fn either(bytes: usize) -> AnyLoop {
    by_width!(bytes, T => Box::new(Either::<T>(PhantomData)))
}

/// Knows whether its second factor and its addend are scalars.
struct MulAdd<T, F>([bool; 2], F, PhantomData<T>);
implement!([T: Lane, F: Fn(T, T, T) -> T + Copy + Send + Sync] MulAdd<T, F>, |this, out, a, b, c, len| {
    let (f, out, a) = (this.1, lanes_mut::<T>(out, len), lanes::<T>(a, len));
    let (factor, addend) = (b.cast::<T>().read(), c.cast::<T>().read());
    match this.0 {
        [false, false] => map3(out, a, lanes(b, len), lanes(c, len), f),
        [false, true] => map2(out, a, lanes(b, len), move |a, b| f(a, b, addend)),
        [true, false] => map2(out, a, lanes(c, len), move |a, c| f(a, factor, c)),
        [true, true] => map(out, a, move |a| f(a, factor, addend)),
    }
});

pub fn mul_add(ty: Type, are_scalar: [bool; 2]) -> AnyLoop {
    match ty {
        Type::F32 => Box::new(MulAdd(are_scalar, f32::mul_add, PhantomData)),
        _ => Box::new(MulAdd(are_scalar, f64::mul_add, PhantomData)),
    }
}

struct Splat<T>(PhantomData<T>);
implement!([T: Lane] Splat<T>, |_, out, a, _, _, len| moves::fill_lanes(lanes_mut(out, len), a.cast::<T>().read()));

/// Repeats a scalar.
pub fn splat(bytes: usize) -> AnyLoop {
    by_width!(bytes, T => Box::new(Splat::<T>(PhantomData)))
}

struct Duplicate<T>(PhantomData<T>);
implement!([T: Lane] Duplicate<T>, |_, out, a, _, _, len| lanes_mut::<T>(out, len).copy_from_slice(lanes(a, len)));

pub fn copy(bytes: usize) -> AnyLoop {
    by_width!(bytes, T => Box::new(Duplicate::<T>(PhantomData)))
}
