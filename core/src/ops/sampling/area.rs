//! Scaling by area: a loop over the pixels that each new one covers, in one pass or in two.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Type, Value};

use super::blend::round_to;
use super::interpolate::Inter;
use super::ratio::high_half;
use super::source::{Line, Source};
use super::span::Span;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation};
use crate::{Rect, Result, Size};

/// A loop of more steps than this sums in `f64`. Two such loops in `f32` keep a 16-bit pixel within half a unit.
const MAX_SHORT_LOOP: usize = 48;

/// Squares of up to so many lines are unrolled. Each size is a kernel, so a moving window must find few of them.
const UNROLLED_LINES: [u8; 2] = [2, 4];
/// Lengths along an unrolled axis are `I32`, which holds a few times this.
const MAX_UNROLLED_LEN: usize = 1 << 26;

/// The means of rows may always have so many pixels,
const FEW_ROW_MEANS: usize = 1 << 20;
/// and more if the source has so many pixels for each of them.
const PIXELS_FOR_A_ROW_MEAN: usize = 8;
/// A result of more pixels than this fills any device in one pass.
const MANY_PIXELS: usize = 1 << 18;

/// What one operation on the tape does of a scaling.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Whole,
    /// The means along one axis, which are stored. For `Area` they lie under each new column, for each source row, and
    /// those of the rectangles are stacked. For a filter they lie under each new row, for each source column.
    First,
    /// The means of those along the other axis.
    Second,
}

impl Stage {
    /// Indexed by `stage as usize`.
    pub const ALL: [Stage; 3] = [Stage::Whole, Stage::First, Stage::Second];
}

/// One way to do a scaling.
#[derive(Clone, Copy)]
pub(super) struct Way {
    /// The words for [`average`]: the slot of the most rows and columns that a pixel touches, and a byte each for
    /// whether those are many and for the lines that are unrolled. Other interpolations get zeros.
    pub words: [u32; 2],
    /// The size of each rectangle's [`Stage::First`], if `Area` takes two passes.
    pub row_means: Option<Size>,
}

/// Calls `record` with the way that suits a scaling. The items of a batch are one program, so there each has all the
/// ways of `Area`, and those that it does not take loop over nothing.
pub(super) fn record_ways(
    tape: &mut Tape,
    inter: Inter,
    (rects, from, to): (&[Rect], Size, Size),
    mut record: impl FnMut(&mut Tape, Way) -> Result<Item>,
) -> Result<Item> {
    static CHOOSE: Operation =
        operation!("resize", |graph, call| graph.select_each(call.operands[0][0], call.operands[1], call.operands[2]));

    if inter != Inter::Area {
        return record(tape, Way { words: [0; 2], row_means: None });
    }
    let (most, row_means) = (Coverage::most_lines(rects, to), Coverage::row_means(rects, from, to));
    let lines = most[0].max(most[1]);
    let way = |tape: &mut Tape, most: [usize; 2], is_long: bool, unrolled: u8, row_means| Way {
        words: [tape.push_words(most.map(|lines| lines as u64)), u32::from_le_bytes([is_long.into(), unrolled, 0, 0])],
        row_means,
    };
    let is_long = lines > MAX_SHORT_LOOP;
    if !tape.is_batched() {
        let fits = |&unrolled: &u8| lines <= unrolled.into() && to.rows.max(to.cols) <= MAX_UNROLLED_LEN;
        let own = way(tape, most, is_long, UNROLLED_LINES.into_iter().find(fits).unwrap_or(0), row_means);
        return record(tape, own);
    }
    let short = way(tape, if is_long { [0; 2] } else { most }, false, 0, None);
    let mut result = record(tape, short)?;
    let two_passes = Some(row_means.unwrap_or(Size { rows: 1, cols: 1 }));
    for (is_taken, means) in [(is_long && row_means.is_none(), None), (row_means.is_some(), two_passes)] {
        let long = way(tape, if is_taken { most } else { [0; 2] }, true, 0, means);
        let operands = [tape.uniform(is_taken, 1), record(tape, long)?, result];
        result = Item { origin: result.origin, ..tape.apply(&CHOOSE, &operands, &[]) };
    }
    Ok(result)
}

/// How many lines a loop takes.
#[derive(Clone, Copy)]
enum Steps {
    Unrolled(u32),
    Counted(Value),
}

/// The source lines under one new line. Lengths are whole: a source line is `unit` long, and a new one `len`.
#[derive(Clone, Copy)]
pub(super) struct Coverage {
    first: Value,
    last: Value,
    /// How much of the first line lies before the new one.
    skipped: Value,
    unit: Value,
    len: Value,
    steps: Steps,
}

impl Coverage {
    /// The most rows and columns that a new pixel touches.
    fn most_lines(rects: &[Rect], size: Size) -> [usize; 2] {
        let touched = |from: usize, to: usize| from.div_ceil(to.max(1)) + usize::from(!from.is_multiple_of(to));
        rects.iter().fold([1, 1], |[rows, cols], rect| {
            [touched(rect.rows, size.rows).max(rows), touched(rect.cols, size.cols).max(cols)]
        })
    }

    /// The size of each rectangle's [`Stage::First`], if two passes are worth it: few new pixels, each a long loop,
    /// would leave a device idle. The sums keep their order.
    fn row_means(rects: &[Rect], from: Size, to: Size) -> Option<Size> {
        // Equal sizes share their arguments, so a window that happened on one would be another program.
        let tallest = rects.iter().map(|rect| rect.rows).max()?;
        let each = (tallest..).map(|rows| Size { rows, ..to }).find(|&each| each != from && each != to)?;
        let [means, results] = [each, to].map(|size| rects.len().saturating_mul(size.rows * size.cols));
        let room = (from.rows * from.cols / PIXELS_FOR_A_ROW_MEAN).clamp(FEW_ROW_MEANS, i32::MAX as usize);
        let is_long = Coverage::most_lines(rects, to).into_iter().any(|lines| lines > MAX_SHORT_LOOP);
        (is_long && (1..=MANY_PIXELS).contains(&results) && means <= room).then_some(each)
    }

    fn of(graph: &mut Graph, span: Span, steps: Steps) -> Coverage {
        let start = span.distance(graph, 0);
        let (passed, lines) = (high_half(graph, start), graph.binary(Sub, span.last, span.first));
        let lines = graph.binary_int(Add, lines, 1);
        let [at, before, unit, len] = [span.at, passed, span.len, lines].map(|value| graph.cast(value, Type::I32));
        // The products may wrap, but their difference is less than `unit`.
        let (own_start, line_start) = (graph.binary(Mul, at, len), graph.binary(Mul, before, unit));
        let (first, skipped) = (graph.binary(Add, span.first, passed), graph.binary(Sub, own_start, line_start));
        Coverage { first, last: span.last, skipped, unit, len, steps }
    }

    /// The mean of each of some `values` over the covered lines.
    fn mean(
        self,
        graph: &mut Graph,
        (ty, channels): (Type, usize),
        values: impl Fn(&mut Graph, Line) -> Bundle,
    ) -> Bundle {
        // Adding to -0.0 changes no term, not even -0.0.
        let nothing = vec![graph.float(ty, -0.0); channels];
        let add_line = |graph: &mut Graph, step: Value, sums: &[Value]| -> Bundle {
            let (counts, weight) = match self.steps {
                Steps::Counted(_) => self.weight_in_loop(graph, step, ty),
                Steps::Unrolled(_) => self.weight_at(graph, step, ty),
            };
            let line = self.line(graph, step);
            let values = values(graph, line);
            let add = |(value, &sum)| {
                let value = graph.cast(value, ty);
                // A line past the end is skipped, not weighed by 0: it may hold an infinity or a NaN.
                let more = graph.mul_add(value, weight, sum);
                graph.select(counts, more, sum)
            };
            values.into_iter().zip(sums).map(add).collect()
        };
        match self.steps {
            Steps::Counted(count) => graph.repeat_all(count, &nothing, add_line),
            Steps::Unrolled(count) => (0..count).fold(nothing, |sums, step| {
                let step = graph.int(Type::I32, step.into());
                add_line(graph, step, &sums)
            }),
        }
    }

    /// The same mean, by a loop that has only the whole lines, and so does little but add. It reads in three places.
    fn long_mean(self, graph: &mut Graph, ty: Type, values: impl Fn(&mut Graph, Line) -> Bundle) -> Bundle {
        let Steps::Counted(most) = self.steps else { unreachable!("a long mean is not unrolled") };
        let ([head, whole, tail], whole_lines, has_tail) = self.parts(graph, ty);
        let add = |graph: &mut Graph, line: Line, weight: Value, sums: &mut dyn Iterator<Item = Value>| -> Bundle {
            let values = values(graph, line);
            let add = |(value, sum)| {
                let value = graph.cast(value, ty);
                graph.mul_add(value, weight, sum)
            };
            values.into_iter().zip(sums).map(add).collect()
        };
        let (first, nothing) = (Line::inside(graph, self.first), graph.float(ty, -0.0));
        let sums = add(graph, first, head, &mut std::iter::repeat(nothing));
        // The bound changes nothing, but tells a device how long the loop is.
        let (second, count) = (graph.binary_int(Add, self.first, 1), graph.binary(Min, whole_lines, most));
        let sums = graph.repeat_all(count, &sums, |graph, step, sums| {
            let index = graph.binary(Add, second, step);
            let line = Line::inside(graph, index);
            add(graph, line, whole, &mut sums.iter().copied())
        });
        let last = graph.binary_int(Add, whole_lines, 1);
        let last = self.line(graph, last);
        let with_tail = add(graph, last, tail, &mut sums.iter().copied());
        graph.select_each(has_tail, &with_tail, &sums)
    }

    fn line(self, graph: &mut Graph, step: Value) -> Line {
        let room = graph.binary(Sub, self.last, self.first);
        let step = graph.binary(Min, step, room);
        let index = graph.binary(Add, self.first, step);
        Line::inside(graph, index)
    }

    /// Whether a line lies under the new one, and what share of that it has.
    fn weight_at(self, graph: &mut Graph, step: Value, ty: Type) -> (Value, Value) {
        let (zero, start) = (graph.int(Type::I32, 0), graph.binary(Mul, step, self.unit));
        let start = graph.binary(Sub, start, self.skipped);
        let end = graph.binary(Add, start, self.unit);
        let [start, end] = [start, end].map(|edge| graph.clamp(edge, zero, self.len));
        let covered = graph.binary(Sub, end, start);
        (graph.binary_int(Ne, covered, 0), self.share(graph, covered, ty))
    }

    /// The same, with every division outside the loop.
    fn weight_in_loop(self, graph: &mut Graph, step: Value, ty: Type) -> (Value, Value) {
        let ([head, whole, tail], whole_lines, has_tail) = self.parts(graph, ty);
        let has_tail = graph.cast(has_tail, Type::I32);
        let last = graph.binary(Add, whole_lines, has_tail);
        let (is_first, is_whole) = (graph.binary_int(Eq, step, 0), graph.binary(Le, step, whole_lines));
        let later = graph.select(is_whole, whole, tail);
        (graph.binary(Le, step, last), graph.select(is_first, head, later))
    }

    /// Only the first and the last line are covered in part. Gives the shares of the first, of a whole one and of the
    /// last, how many whole ones lie between, and whether there is such a last one.
    fn parts(self, graph: &mut Graph, ty: Type) -> ([Value; 3], Value, Value) {
        let head = graph.binary(Sub, self.unit, self.skipped);
        let head = graph.binary(Min, head, self.len);
        let rest = graph.binary(Sub, self.len, head);
        let whole_lines = graph.binary(Div, rest, self.unit);
        let body = graph.binary(Mul, whole_lines, self.unit);
        let tail = graph.binary(Sub, rest, body);
        let shares = [head, self.unit, tail].map(|covered| self.share(graph, covered, ty));
        (shares, whole_lines, graph.binary_int(Ne, tail, 0))
    }

    fn share(self, graph: &mut Graph, covered: Value, ty: Type) -> Value {
        let [covered, len] = [covered, self.len].map(|length| graph.cast(length, ty));
        graph.binary(Div, covered, len)
    }
}

/// The type of the sums, and the coverage of both axes. `words` are those of a [`Way`].
fn coverages(graph: &mut Graph, pixel: Type, spans: [Span; 2], [slot, kinds]: [u32; 2]) -> (Type, [Coverage; 2]) {
    let [long, unrolled, ..] = kinds.to_le_bytes();
    let coverages = [0, 1].map(|axis| {
        let steps = match unrolled {
            0 => Steps::Counted(graph.param(slot + axis as u32, Type::I32)),
            count => Steps::Unrolled(count.into()),
        };
        Coverage::of(graph, spans[axis], steps)
    });
    (if long == 1 { Type::F64 } else { pixel.float() }, coverages)
}

/// The mean of the pixels under a new one.
pub(super) fn average(graph: &mut Graph, source: &Source, spans: [Span; 2], words: [u32; 2]) -> Bundle {
    let pixel = source.ty(graph);
    let (ty, [rows, cols]) = coverages(graph, pixel, spans, words);
    let work = (ty, source.values.len());
    let means =
        rows.mean(graph, work, |graph, row| cols.mean(graph, work, |graph, col| source.read(graph, [row, col])));
    means.into_iter().map(|mean| round_to(graph, mean, pixel)).collect()
}

/// [`Stage::First`]. The row that the spans want is one of the source's, counted from their first.
pub(super) fn average_across(graph: &mut Graph, source: &Source, spans: [Span; 2], words: [u32; 2]) -> Bundle {
    let (ty, [rows, cols]) = coverages(graph, source.ty(graph), spans, words);
    let row = Coverage { first: spans[0].first, ..rows }.line(graph, spans[0].at);
    cols.long_mean(graph, ty, |graph, col| source.read(graph, [row, col]))
}

/// [`Stage::Second`], for pixels of a type. `top` is the row of `means` that stands for the first of the spans.
pub(super) fn average_down(
    graph: &mut Graph,
    (means, top): (&Source, Value),
    pixel: Type,
    spans: [Span; 2],
    words: [u32; 2],
) -> Bundle {
    let (ty, [rows, _]) = coverages(graph, pixel, spans, words);
    let (shift, col) = (graph.binary(Sub, top, spans[0].first), Line::inside(graph, spans[1].at));
    let means = rows.long_mean(graph, ty, |graph, row| {
        let index = graph.binary(Add, row.index, shift);
        means.read(graph, [Line { index, ..row }, col])
    });
    means.into_iter().map(|mean| round_to(graph, mean, pixel)).collect()
}
