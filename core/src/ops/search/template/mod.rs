//! Template matching.

mod floats;
mod integers;

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Conversion, Graph, Shape, Type, UnaryOp, Value};

use crate::expr::Tape;
use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::{ColourChannel, Error, Expr, Pixel, PtrTraits, Result, Scalar, Size};

const NAME: &str = "match_template";
/// With sides up to this, 64 bits hold the exact variance of 16-bit pixels.
const MAX_SIDE: usize = 255;

/// How [`match_template`] compares a window with the template. Each sums over all channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Score {
    /// Zero-mean normalised correlation, from -1 to 1, and 0 where either is flat: OpenCV's `TM_CCOEFF_NORMED`.
    Ncc,
    /// The sum of the products: `TM_CCORR`.
    Correlation,
    /// The sum of the squared differences, which is least at the best match: `TM_SQDIFF`.
    SquaredDifference,
}

/// The score of `template` at each place where it fits in `src`. A score's position is that of its window's top left.
///
/// The template is any expression of up to 255x255. New pixels compile nothing, nor does a new size, but for 1x1. The
/// channels are `u8`, `u16` or `f32`, and integers are summed exactly.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let (src, step) = (dev.upload((1, 4), &[5u8, 5, 90, 10])?, dev.upload((1, 2), &[0u8, 1])?);
/// assert_eq!(dev.eval(match_template(&src, &step, Score::Ncc))?.to_vec()?, [0.0, 1.0, -1.0]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn match_template<T: Pixel<Scalar: ColourChannel>>(
    src: impl PtrTraits<Value = T>,
    template: impl PtrTraits<Value = T>,
    score: Score,
) -> Expr<impl PtrTraits<Value = f32>> {
    node((own(src), own(template)), move |tape, operands| {
        record(tape, [operands[0], operands[1]], T::Scalar::TYPE, score)
    })
}

fn record(tape: &mut Tape, [src, template]: [Item; 2], ty: Type, score: Score) -> Result<Item> {
    let (size, window) = (src.source_size(NAME)?, template.source_size(NAME)?);
    Error::check_limit(NAME, "rows or columns of the template", window.rows.max(window.cols), MAX_SIDE)?;
    let (Some(rows), Some(cols)) = (size.rows.checked_sub(window.rows), size.cols.checked_sub(window.cols)) else {
        return Err(Error::invalid(NAME, "template", format!("{} does not fit in a {} image", *window, *size)));
    };
    // Each pixel of either is read many times, so one that is computed is stored first.
    let images = [tape.stored(src, size), tape.stored(template, window)];
    let result = size.changed(NAME, Size { rows: rows + 1, cols: cols + 1 });
    if ty.is_float() {
        floats::record(tape, images, result, score)
    } else {
        integers::record(tape, images, result, score)
    }
}

/// The sum of some numbers, in `F64`.
fn total(graph: &mut Graph, terms: Bundle) -> Value {
    let terms: Bundle = terms.into_iter().map(|term| graph.cast(term, Type::F64)).collect();
    terms[1..].iter().fold(terms[0], |sum, &term| graph.binary(Add, sum, term))
}

/// [`Score::Ncc`], from each channel's sums of `x`, `y`, `x * y`, `x * x` and `y * y` over a window of that shape.
fn normalised(graph: &mut Graph, sums: &[Value], window: Shape) -> Value {
    let (wide, [rows, cols]) =
        (if graph.ty(sums[0]).is_float() { Type::F64 } else { Type::I64 }, graph.size_of(window));
    let count = graph.binary(Mul, rows, cols);
    let count = graph.cast(count, wide);
    // Each is a covariance times the square of the count. The products may wrap, but their difference fits.
    let [shared, own, wanted] = [[2, 0, 1], [3, 0, 0], [4, 1, 1]].map(|parts| {
        let of_channel = |sums: &[Value]| {
            let [products, a, b] = parts.map(|part| graph.convert(Conversion::As, sums[part], wide));
            let (scaled, expected) = (graph.binary(Mul, products, count), graph.binary(Mul, a, b));
            graph.binary(Sub, scaled, expected)
        };
        let channels = sums.chunks(5).map(of_channel).collect();
        total(graph, channels)
    });
    let spreads = graph.binary(Mul, own, wanted);
    let (is_flat, spread) = (graph.binary_int(Le, spreads, 0), graph.unary(UnaryOp::Sqrt, spreads));
    let score = graph.binary(Div, shared, spread);
    let (score, is_number) = (graph.cast(score, Type::F32), graph.binary(Eq, score, score));
    let [least, zero, most] = [-1.0, 0.0, 1.0].map(|value| graph.float(Type::F32, value));
    let held = graph.clamp(score, least, most);
    let score = graph.select(is_number, held, score);
    graph.select(is_flat, zero, score)
}
