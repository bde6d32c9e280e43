//! Scaling by area: a loop over the pixels that each new one covers.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Type, Value};

use super::blend::round_to;
use super::interpolate::Inter;
use super::ratio::high_half;
use super::resize::Span;
use super::source::{Line, Source};
use crate::pointer::Tape;
use crate::{Rect, Size};

/// A loop of more steps than this sums in `f64`. Two such loops in `f32` keep a 16-bit pixel within half a unit.
const MAX_SHORT_LOOP: usize = 48;

/// The source lines under one new line. Lengths are whole `I64`s: a source line is `unit` long, and a new one `len`.
#[derive(Clone, Copy)]
pub(super) struct Coverage {
    first: Value,
    last: Value,
    /// How much of the first line lies before the new one.
    skipped: Value,
    unit: Value,
    len: Value,
}

impl Coverage {
    /// The words for [`average`]: the slot of the most rows and columns that a pixel touches, and whether those are
    /// many. Other interpolations get zeros.
    pub fn record(tape: &mut Tape, inter: Inter, rects: &[Rect], size: Size) -> [u32; 2] {
        if inter != Inter::Area {
            return [0; 2];
        }
        let touched = |from: usize, to: usize| from.div_ceil(to.max(1)) + usize::from(!from.is_multiple_of(to));
        let most = rects.iter().fold([1, 1], |[rows, cols], rect| {
            [touched(rect.rows, size.rows).max(rows), touched(rect.cols, size.cols).max(cols)]
        });
        [tape.push_words(most.map(|lines| lines as u64)), most.iter().any(|&lines| lines > MAX_SHORT_LOOP).into()]
    }

    fn of(graph: &mut Graph, span: Span) -> Coverage {
        let start = span.distance(graph, 0);
        let (passed, lines) = (high_half(graph, start), graph.binary(Sub, span.last, span.first));
        let lines = graph.binary_int(Add, lines, 1);
        let [at, before, unit, len] = [span.at, passed, span.len, lines].map(|value| graph.cast(value, Type::I64));
        let (own_start, line_start) = (graph.binary(Mul, at, len), graph.binary(Mul, before, unit));
        let (first, skipped) = (graph.binary(Add, span.first, passed), graph.binary(Sub, own_start, line_start));
        Coverage { first, last: span.last, skipped, unit, len }
    }

    /// The mean of `value` over the covered lines, in a loop of `count` steps.
    fn mean(self, graph: &mut Graph, count: Value, ty: Type, value: impl FnOnce(&mut Graph, Line) -> Value) -> Value {
        // Adding to -0.0 changes no term, not even -0.0.
        let (nothing, len) = (graph.float(ty, -0.0), graph.cast(self.len, ty));
        graph.repeat(count, nothing, |graph, step, sum| {
            let covered = self.covered(graph, step);
            let (counts, covered) = (graph.binary_int(Ne, covered, 0), graph.cast(covered, ty));
            let weight = graph.binary(Div, covered, len);
            let line = self.line(graph, step);
            let value = value(graph, line);
            let value = graph.cast(value, ty);
            // A line past the end is skipped, not weighed by 0: it may hold an infinity or a NaN.
            let more = graph.mul_add(value, weight, sum);
            graph.select(counts, more, sum)
        })
    }

    fn line(self, graph: &mut Graph, step: Value) -> Line {
        let room = graph.binary(Sub, self.last, self.first);
        let step = graph.binary(Min, step, room);
        let index = graph.binary(Add, self.first, step);
        Line::inside(graph, index)
    }

    /// How much of a line lies under the new one.
    fn covered(self, graph: &mut Graph, step: Value) -> Value {
        let (zero, step) = (graph.int(Type::I64, 0), graph.cast(step, Type::I64));
        let start = graph.binary(Mul, step, self.unit);
        let start = graph.binary(Sub, start, self.skipped);
        let end = graph.binary(Add, start, self.unit);
        let [start, end] = [start, end].map(|edge| graph.clamp(edge, zero, self.len));
        graph.binary(Sub, end, start)
    }
}

/// The mean of the pixels under a new one. `words` are those of [`Coverage::record`].
pub(super) fn average(graph: &mut Graph, source: &Source, spans: [Span; 2], [slot, long]: [u32; 2]) -> Bundle {
    let ty = source.ty(graph);
    let work = if long == 1 { Type::F64 } else { ty.float() };
    let [rows, cols] = spans.map(|span| Coverage::of(graph, span));
    let [down, across] = [slot, slot + 1].map(|slot| graph.param(slot, Type::I32));
    let channel = |channel: usize| {
        let mean = rows.mean(graph, down, work, |graph, row| {
            cols.mean(graph, across, work, |graph, col| source.read(graph, [row, col])[channel])
        });
        round_to(graph, mean, ty)
    };
    (0..source.values.len()).map(channel).collect()
}
