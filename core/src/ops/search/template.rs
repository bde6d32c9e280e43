//! Template matching.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Conversion, Graph, Shape, Type, UnaryOp, Value};
use gridfuse_codegen::tape::OpCall;

use crate::expr::Tape;
use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::ops::sampling::source::{Input, Source, interior};
use crate::{Border, ColourChannel, Error, Expr, Pixel, PtrTraits, Result, Size};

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
    node((own(src), own(template)), move |tape, operands| record(tape, operands[0], operands[1], score))
}

fn record(tape: &mut Tape, src: Item, template: Item, score: Score) -> Result<Item> {
    let (size, window) = (src.source_size(NAME)?, template.source_size(NAME)?);
    Error::check_limit(NAME, "rows or columns of the template", window.rows.max(window.cols), MAX_SIDE)?;
    let (Some(rows), Some(cols)) = (size.rows.checked_sub(window.rows), size.cols.checked_sub(window.cols)) else {
        return Err(Error::invalid(NAME, "template", format!("{} does not fit in a {} image", *window, *size)));
    };
    let lower = match score {
        Score::Ncc => lower_ncc,
        Score::Correlation => lower_sum::<false>,
        Score::SquaredDifference => lower_sum::<true>,
    };
    // Sizes that are equal share their words, so the template's has its own, or it would change the kernel.
    // The 0 after them is a place that no pass can take for its own pixel's, in a source of another size.
    let shape = tape.push_words([window.rows as u64, window.cols as u64, 0]);
    // Each pixel of either is read many times, so one that is computed is stored first.
    let (src, template) = (tape.stored(src, size), tape.stored(template, window));
    Input::new(tape, NAME, src, Border::<u8>::Replicate)?.apply(
        tape,
        lower,
        size.changed(NAME, Size { rows: rows + 1, cols: cols + 1 }),
        &[template],
        &[shape],
    )
}

/// The window of the pixel that is being computed, and the template.
struct Pair {
    source: Source,
    template: Bundle,
    shape: Shape,
    /// The types of the sums of one row, and of all rows.
    sum_types: [Type; 2],
}

impl Pair {
    /// A row of floats is summed in the type `float`.
    fn of(graph: &Graph, call: OpCall<'_>, float: Type) -> Pair {
        let (source, call) = Source::of(call);
        let sum_types = match source.ty(graph) {
            Type::U8 => [Type::U32; 2],
            Type::U16 => [Type::U64; 2],
            _ => [float, Type::F64],
        };
        Pair { source, template: call.operands[0].to_vec(), shape: Shape(call.words[0]), sum_types }
    }

    /// The pixels of both at a place in the template, in the type of a row's sums.
    fn at(&self, graph: &mut Graph, place: [Value; 2]) -> [Bundle; 2] {
        let (here, [ty, _]) = (graph.here(), self.sum_types);
        let in_source = [0, 1].map(|axis| graph.binary(Add, here[axis], place[axis]));
        let fields = [(self.source.interior(graph), in_source), (interior(graph, &self.template, self.shape), place)];
        fields.map(|(field, at)| graph.sample(field, at).into_iter().map(|value| graph.cast(value, ty)).collect())
    }

    /// For each channel, the sums over the template of the products that `factors` makes of that channel's two values.
    fn sums<const N: usize>(
        &self,
        graph: &mut Graph,
        factors: impl Fn(&mut Graph, usize, [Value; 2]) -> [[Value; 2]; N],
    ) -> Bundle {
        let [rows, cols] = graph.size_of(self.shape);
        let [of_row, of_all] = self.sum_types.map(|ty| vec![graph.int(ty, 0); N * self.template.len()]);
        graph.repeat_all(rows, &of_all, |graph, row, totals| {
            let sums = graph.repeat_all(cols, &of_row, |graph, col, sums| {
                let [own, wanted] = self.at(graph, [row, col]);
                let terms: Vec<_> = (0..own.len()).flat_map(|at| factors(graph, at, [own[at], wanted[at]])).collect();
                terms.into_iter().zip(sums).map(|([a, b], &sum)| add_product(graph, sum, a, b)).collect()
            });
            let add = |(&total, sum)| {
                let sum = graph.cast(sum, graph.ty(total));
                graph.binary(Add, total, sum)
            };
            totals.iter().zip(sums).map(add).collect()
        })
    }
}

fn add_product(graph: &mut Graph, sum: Value, a: Value, b: Value) -> Value {
    if graph.ty(sum).is_float() {
        return graph.mul_add(a, b, sum);
    }
    let product = graph.binary(Mul, a, b);
    graph.binary(Add, sum, product)
}

/// The sum of some numbers, in `F64`.
fn total(graph: &mut Graph, terms: Bundle) -> Value {
    let terms: Bundle = terms.into_iter().map(|term| graph.cast(term, Type::F64)).collect();
    terms[1..].iter().fold(terms[0], |sum, &term| graph.binary(Add, sum, term))
}

fn lower_sum<const OF_DIFFERENCES: bool>(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let sums = Pair::of(graph, call, Type::F32).sums(graph, |graph, _, [own, wanted]| {
        // The square of a difference that has wrapped is still right.
        [if OF_DIFFERENCES { [graph.binary(Sub, own, wanted); 2] } else { [own, wanted] }]
    });
    let sum = total(graph, sums);
    vec![graph.cast(sum, Type::F32)]
}

fn lower_ncc(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    // A variance is a small difference of large sums, which `f32` would lose.
    let pair = Pair::of(graph, call, Type::F64);
    let corner = [graph.param(pair.shape.0 + 2, Type::I32); 2];
    let (firsts, is_float) = (pair.at(graph, corner), pair.source.ty(graph).is_float());
    let sums = pair.sums(graph, |graph, channel, values| {
        // Floats are taken from their first pixel, so that a flat window is exactly so, and a bright one loses nothing.
        let [x, y] = [0, 1].map(|side| match is_float {
            true => graph.binary(Sub, values[side], firsts[side][channel]),
            false => values[side],
        });
        let one = graph.int(graph.ty(x), 1);
        [[x, one], [y, one], [x, y], [x, x], [y, y]]
    });
    let (wide, [rows, cols]) = (if is_float { Type::F64 } else { Type::I64 }, graph.size_of(pair.shape));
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
    vec![graph.select(is_flat, zero, score)]
}
