//! A template of floats: each pixel loops over its window, since the order of the sums is a part of the result.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Shape, Type, Value};
use gridfuse_codegen::tape::OpCall;

use super::{NAME, Score, normalised, total};
use crate::expr::Domain;
use crate::expr::Tape;
use crate::expr::tape::Item;
use crate::ops::sampling::source::{Input, Source, interior};
use crate::{Border, Result};

pub(super) fn record(tape: &mut Tape, [src, template]: [Item; 2], result: Domain, score: Score) -> Result<Item> {
    let lower = match score {
        Score::Ncc => lower_ncc,
        Score::Correlation => lower_sum::<false>,
        Score::SquaredDifference => lower_sum::<true>,
    };
    // Sizes that are equal share their words, so the template's has its own, or it would change the kernel.
    // The 0 after them is a place that no pass can take for its own pixel's, in a source of another size.
    let window = template.size(NAME)?;
    let shape = tape.push_words([window.rows as u64, window.cols as u64, 0]);
    Input::new(tape, NAME, src, Border::<u8>::Replicate)?.apply(tape, lower, result, &[template], &[shape])
}

/// The window of the pixel that is being computed, and the template.
struct Pair {
    source: Source,
    template: Bundle,
    shape: Shape,
    /// The type of the sums of one row. All rows are summed in `F64`.
    float: Type,
}

impl Pair {
    fn of(call: OpCall<'_>, float: Type) -> Pair {
        let (source, call) = Source::of(call);
        Pair { source, template: call.operands[0].to_vec(), shape: Shape(call.words[0]), float }
    }

    /// The pixels of both at a place in the template, in the type of a row's sums.
    fn at(&self, graph: &mut Graph, place: [Value; 2]) -> [Bundle; 2] {
        let here = graph.here();
        let in_source = [0, 1].map(|axis| graph.binary(Add, here[axis], place[axis]));
        let fields = [(self.source.interior(graph), in_source), (interior(graph, &self.template, self.shape), place)];
        fields.map(|(field, at)| graph.sample(field, at).into_iter().map(|it| graph.cast(it, self.float)).collect())
    }

    /// For each channel, the sums over the template of the products that `factors` makes of that channel's two values.
    fn sums<const N: usize>(
        &self,
        graph: &mut Graph,
        factors: impl Fn(&mut Graph, usize, [Value; 2]) -> [[Value; 2]; N],
    ) -> Bundle {
        let [rows, cols] = graph.size_of(self.shape);
        let [of_row, of_all] = [self.float, Type::F64].map(|ty| vec![graph.int(ty, 0); N * self.template.len()]);
        graph.repeat_all(rows, &of_all, |graph, row, totals| {
            let sums = graph.repeat_all(cols, &of_row, |graph, col, sums| {
                let [own, wanted] = self.at(graph, [row, col]);
                let terms: Vec<_> = (0..own.len()).flat_map(|at| factors(graph, at, [own[at], wanted[at]])).collect();
                terms.into_iter().zip(sums).map(|([a, b], &sum)| graph.mul_add(a, b, sum)).collect()
            });
            let add = |(&total, sum)| {
                let sum = graph.cast(sum, Type::F64);
                graph.binary(Add, total, sum)
            };
            totals.iter().zip(sums).map(add).collect()
        })
    }
}

fn lower_sum<const OF_DIFFERENCES: bool>(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let sums = Pair::of(call, Type::F32).sums(graph, |graph, _, [own, wanted]| {
        [if OF_DIFFERENCES { [graph.binary(Sub, own, wanted); 2] } else { [own, wanted] }]
    });
    let sum = total(graph, sums);
    vec![graph.cast(sum, Type::F32)]
}

fn lower_ncc(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    // A variance is a small difference of large sums, which `f32` would lose.
    let pair = Pair::of(call, Type::F64);
    let corner = [graph.param(pair.shape.0 + 2, Type::I32); 2];
    let firsts = pair.at(graph, corner);
    let sums = pair.sums(graph, |graph, channel, values| {
        // Each is taken from its first pixel, so that a flat window is exactly so, and a bright one loses nothing.
        let [x, y] = [0, 1].map(|side| graph.binary(Sub, values[side], firsts[side][channel]));
        let one = graph.float(Type::F64, 1.0);
        [[x, one], [y, one], [x, y], [x, x], [y, y]]
    });
    vec![normalised(graph, &sums, pair.shape)]
}
