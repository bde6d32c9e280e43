//! Canny's edges.

use super::label::{self, Connect};
use crate::expr::Tape;
use crate::expr::node::{node, on_tape};
use crate::expr::tape::Item;
use crate::{Border, Error, Expr, PtrTraits, Result, Scalar, gpu_fn, sobel_x, sobel_y, window};

/// What [`canny`] takes: `u8`, `u16` or `f32`.
#[diagnostic::on_unimplemented(message = "edges are found in `u8`, `u16` or `f32`, not in `{Self}`")]
pub trait EdgePixel: Scalar + sealed::Graded {}

mod sealed {
    use super::{Item, Tape};

    pub trait Graded {
        /// A `u8` for each pixel: 0, or 1 on a ridge above the first threshold, or 2 on one above both.
        fn grade(tape: &mut Tape, src: Item, thresholds: [f64; 2], is_euclidean: bool) -> Item;
    }
}

/// Canny's edges, equal to OpenCV's: a 3x3 Sobel, the sum of both derivatives' sizes, thinning, and the whole hysteresis.
///
/// A pixel on a ridge is an edge if its gradient is above `high`, or is above `low` and connected to such an edge. The
/// thresholds must be finite, and may come in either order. It is two launches, whatever the shapes.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let step = dev.upload((2, 4), &[0u8, 0, 90, 90, 0, 0, 90, 90])?;
/// assert_eq!(dev.eval(canny(&step, 50.0, 150.0))?.to_vec()?, [false, true, false, false].repeat(2));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn canny(src: impl PtrTraits<Value: EdgePixel>, low: f64, high: f64) -> Expr<impl PtrTraits<Value = bool>> {
    edges("canny", src, [low, high], false)
}

/// [`canny`] with the gradient's Euclidean length.
pub fn canny_l2(src: impl PtrTraits<Value: EdgePixel>, low: f64, high: f64) -> Expr<impl PtrTraits<Value = bool>> {
    edges("canny_l2", src, [low, high], true)
}

fn edges<P: PtrTraits<Value: EdgePixel>>(
    operation: &'static str,
    src: P,
    [low, high]: [f64; 2],
    is_euclidean: bool,
) -> Expr<impl PtrTraits<Value = bool>> {
    node((), move |tape, _| {
        if let Some((name, bad)) = [("low", low), ("high", high)].into_iter().find(|(_, it)| !it.is_finite()) {
            return Err(Error::invalid(operation, name, format!("{bad} is not finite")));
        }
        let src = src.shrink(tape).item;
        if src.indexed_size(operation)?.is_empty() {
            return Ok(on_tape::<P::Value>(src).cast::<bool>().shrink(tape).item);
        }
        // Lengths are compared as their squares.
        let thresholds = [low.min(high), low.max(high)].map(|it| if is_euclidean { it * it.abs() } else { it });
        let grades = <P::Value as sealed::Graded>::grade(tape, src, thresholds, is_euclidean);
        hysteresis(tape, operation, grades)
    })
}

fn hysteresis(tape: &mut Tape, operation: &'static str, grades: Item) -> Result<Item> {
    let grades = on_tape::<u8>(grades).cached();
    let (weak, strong) = (grades.ge(1).shrink(tape).item, grades.ge(2).shrink(tape).item);
    label::record(tape, operation, weak, Some(strong), Connect::Eight)
}

/// `$slope` holds a derivative, and `$size` a squared length and a derivative times 2^17.
macro_rules! edge_pixels {
    ($($module:ident: $pixel:ty, $slope:ty, $size:ty, $threshold:expr;)*) => {$(
        impl EdgePixel for $pixel {}

        mod $module {
            use super::*;

            impl sealed::Graded for $pixel {
                fn grade(tape: &mut Tape, src: Item, thresholds: [f64; 2], is_euclidean: bool) -> Item {
                    let src = on_tape::<$pixel>(src).cast::<$slope>();
                    let [x, y] = [sobel_x(src, Border::Replicate).shrink(tape).item, sobel_y(src, Border::Replicate).shrink(tape).item];
                    let [x, y] = [x, y].map(|slope| on_tape::<$slope>(slope).cast::<$size>());
                    let sizes = if is_euclidean { (x * x + y * y).shrink(tape).item } else { (crate::abs(x) + crate::abs(y)).shrink(tape).item };
                    let around = window::<3, 3, $size>(on_tape(sizes), Border::Constant(0 as $size));
                    grade(around, x, y, thresholds.map($threshold)).shrink(tape).item
                }
            }

            /// The tangent of 22.5 degrees is 13,573 over 2^15, as in OpenCV, and that of 67.5 is 2 more.
            #[gpu_fn]
            fn grade(sizes: [[$size; 3]; 3], x: $size, y: $size, [low, high]: [$size; 2]) -> u8 {
                let (own, rise, shallow) = (sizes[1][1], y.abs() * 32_768 as $size, x.abs() * 13_573 as $size);
                let (is_level, is_steep) = (rise < shallow, rise > shallow + x.abs() * 65_536 as $size);
                let is_ridge = if is_level {
                    own > sizes[1][0] && own >= sizes[1][2]
                } else if is_steep {
                    own > sizes[0][1] && own >= sizes[2][1]
                } else if (x < 0 as $size) != (y < 0 as $size) {
                    own > sizes[0][2] && own > sizes[2][0]
                } else {
                    own > sizes[0][0] && own > sizes[2][2]
                };
                if is_ridge { (own > low) as u8 + (own > high) as u8 } else { 0 }
            }
        }
    )*};
}

edge_pixels! {
    bytes: u8, i16, i32, |it: f64| it.floor() as i32;
    words: u16, i32, i64, |it: f64| it.floor() as i64;
    floats: f32, f32, f32, |it: f64| it as f32;
}
