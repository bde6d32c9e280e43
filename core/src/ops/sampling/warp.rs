//! Affine and perspective maps.

use std::array::from_fn;

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Type};
use gridfuse_codegen::tape::OpCall;

use super::interpolate::Inter;
use super::remap::sample;
use super::source::{Border, Input, Source, reader};
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::{Error, Expr, Pixel, PtrTraits, Result, Size};

type Matrix = [[f64; 3]; 3];

/// The map of a [`warp`], from a source's `(x, y)` to the destination's, as OpenCV's matrices are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Warp {
    matrix: Matrix,
    is_affine: bool,
    maps_back: bool,
}

impl Warp {
    /// `(x, y)` goes to `matrix * (x, y, 1)`.
    pub fn affine([x, y]: [[f64; 3]; 2]) -> Warp {
        Warp { matrix: [x, y, [0.0, 0.0, 1.0]], is_affine: true, maps_back: false }
    }

    /// `(x, y)` goes to `(u / w, v / w)`, where `(u, v, w)` is `matrix * (x, y, 1)`.
    pub fn perspective(matrix: [[f64; 3]; 3]) -> Warp {
        Warp { matrix, is_affine: false, maps_back: false }
    }

    /// The opposite map: for a matrix that takes the destination to the source, as with `WARP_INVERSE_MAP`.
    #[must_use]
    pub fn inverse(self) -> Warp {
        Warp { maps_back: !self.maps_back, ..self }
    }

    /// The matrix from the destination to the source.
    fn backwards(self) -> Result<Matrix> {
        let inverse = invert(self.matrix).ok_or_else(|| {
            let given = &self.matrix[..if self.is_affine { 2 } else { 3 }];
            Error::invalid("warp", "matrix", format!("{given:?} cannot be inverted"))
        })?;
        Ok(if self.maps_back { self.matrix } else { inverse })
    }
}

/// `None` if the determinant is lost in the rounding of its own terms, or if an entry is not finite.
fn invert(matrix: Matrix) -> Option<Matrix> {
    let at = |row: usize, col: usize| matrix[row % 3][col % 3];
    let products =
        |row, col| [at(row + 1, col + 1) * at(row + 2, col + 2), -at(row + 1, col + 2) * at(row + 2, col + 1)];
    let terms = (0..3).flat_map(|col| products(2, col).map(|product| product * at(2, col)));
    let (determinant, magnitude) = terms.fold((0.0, 0.0), |(sum, size), term: f64| (sum + term, size + term.abs()));
    let inverse: Matrix = from_fn(|row| from_fn(|col| products(col, row).iter().sum::<f64>() / determinant));
    let is_finite = inverse.as_flattened().iter().all(|entry| entry.is_finite());
    (is_finite && determinant.abs() > 4.0 * f64::EPSILON * magnitude).then_some(inverse)
}

/// `src` moved by `map`, in an image of `size`. Integer coordinates are pixel centres.
///
/// Coordinates are computed in `f64`, and read as [`remap`](crate::remap) reads them. A matrix that cannot be inverted
/// is an error.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 3), &[10u8, 20, 40])?;
/// let right = Warp::affine([[1.0, 0.0, 0.5], [0.0, 1.0, 0.0]]);
/// assert_eq!(dev.eval(warp(&src, right, (1, 3), Inter::Linear, Border::Constant(0)))?.to_vec()?, [5, 15, 30]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn warp<P: PtrTraits<Value: Pixel>>(
    src: P,
    map: Warp,
    size: impl Into<Size>,
    inter: Inter,
    border: Border<P::Value>,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let size = size.into();
    reader("warp", src, border, move |tape, input| record(tape, input, map, size, inter))
}

fn record(tape: &mut Tape, input: Input, map: Warp, size: Size, inter: Inter) -> Result<Item> {
    let (inter, matrix) = (inter.at_points(input.operation)?, tape.uniform(map.backwards()?, 1));
    input.apply(tape, lower, input.resized(size), &[matrix], &[inter, map.is_affine.into()])
}

fn lower(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let [row, col] = graph.here().map(|coordinate| graph.cast(coordinate, Type::F64));
    let [x, y, w] = from_fn(|index| {
        let entries = &call.operands[0][3 * index..];
        let row_start = graph.mul_add(row, entries[1], entries[2]);
        graph.mul_add(col, entries[0], row_start)
    });
    let at = if call.words[1] == 1 { [y, x] } else { [y, x].map(|value| graph.binary(Div, value, w)) };
    sample(graph, &source, Inter::ALL[call.words[0] as usize], at)
}
