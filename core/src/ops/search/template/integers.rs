//! A template of integers, whose sums are exact in any order. The products are a correlation of bytes, and a window's own
//! sums come from a summed-area table.

use gridfuse_codegen::ir::{Axes, BinaryOp::*, Bundle, Conversion, FieldId, Fold, Graph, Grouping, Shape, Type, Value};
use gridfuse_codegen::tape::{Lower, OpCall, Producer, Reducer};

use super::{NAME, Score, normalised, total};
use crate::Result;
use crate::expr::Domain;
use crate::expr::Tape;
use crate::expr::reduce::folded::plain;
use crate::expr::tape::Item;
use crate::ops::sampling::source::interior;

pub(super) fn record(tape: &mut Tape, images: [Item; 2], result: Domain, score: Score) -> Result<Item> {
    let sizes = [images[0].size(NAME)?, images[1].size(NAME)?.apart("template")];
    let shapes = sizes.map(|size| tape.shape(size));
    let factors = [0, 1].map(|side| tape.bind(Lower(lower_bytes), &[images[side]], &[side as u32]));
    let products = tape.produce(result, result, Producer::Correlation { factors, shapes });
    let [value, powers] = images.map(|image| tape.bind(Lower(lower_powers), &[image], &[]));
    let table = tape.produce(sizes[0], sizes[0], Producer::Sums { value, axes: Axes::Both });
    let (reducer, one) =
        (tape.structure.bind(Lower(lower_totals), [powers], &[]), sizes[1].changed(NAME, (1, 1).into()));
    let totals =
        tape.produce(sizes[1], one, Producer::Reduce { reducer, grouping: Grouping::Whole, mask: None, keys: None });
    let words = [score as u32, shapes[0].0, tape.shape(one).0, shapes[1].0];
    Ok(Item::over(result, tape.bind(Lower(lower_score), &[products, table, totals], &words)))
}

/// The factors of one side. A `U16` has four products: of the high bytes, of each with the other's low one, and of those.
fn lower_bytes(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let bytes = |&value: &Value| {
        if graph.ty(value) == Type::U8 {
            return vec![value];
        }
        let [high, low] =
            [graph.binary_int(Shr, value, 8), value].map(|it| graph.convert(Conversion::As, it, Type::U8));
        if call.words[0] == 0 { vec![high, high, low, low] } else { vec![high, low, high, low] }
    };
    call.operands[0].iter().flat_map(bytes).collect()
}

/// Each channel and its square, in a type that holds their sum over any window. A table of them may wrap.
fn lower_powers(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let powers = |&value: &Value| {
        let wide = graph.cast(value, if graph.ty(value) == Type::U8 { Type::U32 } else { Type::U64 });
        [wide, graph.binary(Mul, wide, wide)]
    };
    call.operands[0].iter().flat_map(powers).collect()
}

fn lower_totals(graph: &mut Graph, call: OpCall<'_>) -> Reducer {
    let mut fold = Fold::default();
    let totals = call.operands[0].iter().map(|&value| fold.sum(graph, value)).collect();
    plain(graph, fold, totals)
}

/// The sums over the rows and columns that come after `before`, up to `last`.
fn sums_between(graph: &mut Graph, table: FieldId, before: [Value; 2], last: [Value; 2]) -> Bundle {
    let differences = |graph: &mut Graph, axis: usize, at: &dyn Fn(&mut Graph, Value) -> Bundle| -> Bundle {
        let (line, is_first) = (graph.binary_int(Max, before[axis], 0), graph.binary_int(Lt, before[axis], 0));
        let (all, earlier) = (at(graph, last[axis]), at(graph, line));
        let less = |(all, earlier)| {
            let rest = graph.binary(Sub, all, earlier);
            graph.select(is_first, all, rest)
        };
        all.into_iter().zip(earlier).map(less).collect()
    };
    differences(graph, 0, &|graph, row| differences(graph, 1, &|graph, col| graph.sample(table, [row, col])))
}

fn lower_score(graph: &mut Graph, OpCall { operands, words }: OpCall<'_>) -> Bundle {
    let (window, ty) = (Shape(words[3]), graph.ty(operands[1][0]));
    let [own, wanted] = [1, 2].map(|side| interior(graph, operands[side], Shape(words[side])));
    let (before, size) = (graph.here().map(|at| graph.binary_int(Sub, at, 1)), graph.size_of(window));
    let last = [0, 1].map(|axis| graph.binary(Add, before[axis], size[axis]));
    let (own, corner) = (sums_between(graph, own, before, last), [graph.int(Type::I32, 0); 2]);
    let wanted = graph.sample(wanted, corner);

    let of_bytes = |parts: &[Value]| {
        let wide = Bundle::from_iter(parts.iter().map(|&part| graph.cast(part, ty)));
        wide[1..].iter().zip([8, 0, 8]).fold(wide[0], |sum, (&part, shift)| {
            let raised = graph.binary_int(Shl, sum, shift);
            graph.binary(Add, raised, part)
        })
    };
    let products: Bundle = operands[0].chunks(2 * operands[0].len() / own.len()).map(of_bytes).collect();
    let channels = products.iter().zip(own.chunks(2).zip(wanted.chunks(2)));
    let sums: Bundle = channels.flat_map(|(&xy, (x, y))| [x[0], y[0], xy, x[1], y[1]]).collect();
    if words[0] == Score::Ncc as u32 {
        return vec![normalised(graph, &sums, window)];
    }
    let differences = |sums: &[Value]| {
        let [own, wanted] = [sums[3], sums[4]].map(|squares| graph.binary(Sub, squares, sums[2]));
        graph.binary(Add, own, wanted)
    };
    let terms =
        if words[0] == Score::Correlation as u32 { products } else { sums.chunks(5).map(differences).collect() };
    let sum = total(graph, terms);
    vec![graph.cast(sum, Type::F32)]
}
