//! Running sums along a row.

use gridfuse_codegen::ir::Type;
use gridfuse_codegen::ir::eval::Lane;

use super::{lanes, lanes_mut};

/// Writes the running sums of `len` values, each plus the lane `above` it. `carry` holds the sum so far, and starts
/// a row as 0.
///
/// # Safety
/// The three hold `len` lanes of the type, and `out` overlaps neither of the others.
pub unsafe fn integrate(ty: Type, out: *mut u8, values: *const u8, above: *const u8, carry: &mut u64, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match ty {
            Type::F32 => {
                let (out, values, above) = (lanes_mut::<f32>(out, len), lanes(values, len), lanes(above, len));
                let add = |sum: f64, value: f32| sum + f64::from(value);
                scan(out, values, above, carry, add, |sum, above| add(sum, above) as f32);
            }
            Type::F64 => {
                let add = |sum: f64, value: f64| sum + value;
                scan(lanes_mut(out, len), lanes(values, len), lanes(above, len), carry, add, add);
            }
            _ => by_width!(ty.bytes(), T => {
                let add = T::wrapping_add;
                scan(lanes_mut(out, len), lanes(values, len), lanes(above, len), carry, add, add);
            }),
        }
    }
}

fn scan<T: Lane, Sum: Lane>(
    out: &mut [T],
    values: &[T],
    above: &[T],
    carry: &mut u64,
    add: impl Fn(Sum, T) -> Sum,
    finish: impl Fn(Sum, T) -> T,
) {
    let mut sum = Sum::from_word(*carry);
    for ((out, &value), &above) in out.iter_mut().zip(values).zip(above) {
        sum = add(sum, value);
        *out = finish(sum, above);
    }
    *carry = sum.to_word();
}
