//! Reductions over chunks. Each chunk gives the states of its groups, which are merged, and finished at the end.

use gridfuse_codegen::ir::Type::{Bool, U32};
use gridfuse_codegen::phases::Merger;

use super::chunked::{Pipeline, Window};
use super::expr::Reads;
use super::pixel::Kind;
use super::results::{Table, Words};
use super::run::Staged;
use super::sink::{Action, Body, Collection, Groups, One, Reduction, Target};
use super::{Chunked, Expr, Image, Sink, Value};
use crate::device::run::refused;
use crate::expr::Tape;
use crate::expr::reduce::Tiling;
use crate::fallible::try_collect;
use crate::{Device, Error, PtrTraits, Rect, Result, Size, col_index, row_index};

/// The reductions of a sink, in order. Any other sink cannot be chunked.
pub(super) fn reductions_of(sink: &Sink) -> Result<Vec<(&One, &Reduction)>> {
    match &sink.0.body {
        Body::Many(_, sinks) => Ok(sinks.iter().map(reductions_of).collect::<Result<Vec<_>>>()?.concat()),
        Body::One(one) => match &one.action {
            // Otsu's threshold is a second reduction, of the whole image's histogram.
            Action::Reduce(own) if own.target == Target::Host && one.name != "otsu" => Ok(vec![(one, own)]),
            Action::Reduce(own) if own.target != Target::Host => Err(Error::CannotChunk { operation: "write_to" }),
            _ => Err(Error::CannotChunk { operation: one.name }),
        },
    }
}

/// The states of some of a reduction's groups, row by row.
struct Cells<'a> {
    /// Where they lie among all its groups.
    rect: Rect,
    words: &'a [u64],
}

/// One reduction of the pipeline.
pub(super) struct Merging {
    merger: Merger,
    grid: Size,
}

impl Merging {
    /// The states of a rectangle of groups, with all of `parts` in them, in order.
    fn gather<'a>(&mut self, rect: Rect, parts: impl Iterator<Item = &'a Cells<'a>>) -> Result<Vec<u64>> {
        let identity = self.merger.identity();
        let each = identity.len();
        let mut words = try_collect((0..rect.rows * rect.cols * each).map(|place| Ok(identity[place % each])))?;
        for part in parts {
            for (cell, state) in part.words.chunks_exact(each).enumerate() {
                let (row, col) = (part.rect.row + cell / part.rect.cols, part.rect.col + cell % part.rect.cols);
                self.merger
                    .combine(&mut words[((row - rect.row) * rect.cols + col - rect.col) * each..][..each], state);
            }
        }
        Ok(words)
    }
}

fn append(all: &mut Vec<u64>, Rect { row, col, rows, cols }: Rect, words: &[u64]) {
    all.extend([row, col, rows, cols].map(|word| word as u64));
    all.extend(words);
}

/// The reverse of [`append`], for each reduction.
fn parse<'a>(mut state: &'a [u64], all: &[Merging]) -> Result<Vec<Cells<'a>>> {
    let next = |own: &Merging| {
        let [row, col, rows, cols] =
            state.split_off(..4)?.try_into().map(|head: [u64; 4]| head.map(|word| word as usize)).ok()?;
        let is_inside = row.checked_add(rows)? <= own.grid.rows && col.checked_add(cols)? <= own.grid.cols;
        let len = is_inside.then(|| (rows * cols).checked_mul(own.merger.identity().len()))??;
        Some(Cells { rect: Rect { row, col, rows, cols }, words: state.split_off(..len)? })
    };
    let cells: Option<Vec<_>> = all.iter().map(next).collect();
    cells.filter(|_| state.is_empty()).ok_or_else(|| Error::invalid("merge", "state", "it is not one of this pipeline"))
}

impl Chunked {
    fn sink(&self) -> Result<&Sink> {
        match &self.pipeline {
            Pipeline::Sink(sink) => Ok(sink),
            _ => Err(Error::wrong_type("reduce", "pipeline", "reductions", "an expression")),
        }
    }

    /// A state's words depend on what is known of the values, so they are found from a window's own expressions.
    pub(super) fn mergers(&self, sink: &Sink) -> Result<Vec<Merging>> {
        let all = Rect { row: 0, col: 0, rows: self.size.rows, cols: self.size.cols };
        let mut window = (!self.size.is_empty()).then(|| Window::new(self, all, None)).transpose()?;
        let of = |(one, reduction): (&One, &Reduction)| {
            let one = match &mut window {
                Some(window) => localised(one, window)?,
                None => one.clone(),
            };
            Tape::with(|tape| {
                one.record(tape, &Staged::default())?;
                tape.check()?;
                let merger = Merger::of_last_sink(&tape.structure, &tape.arguments).map_err(refused)?;
                let grid = match reduction.groups {
                    Groups::Keys(count) => Size { rows: count, cols: 1 },
                    groups => groups.tiling(tape, None).sizes(self.size)?.1,
                };
                Ok(Merging { merger, grid })
            })
        };
        reductions_of(sink)?.into_iter().map(of).collect()
    }

    /// The state of the pipeline's reductions over a part of the image. The inputs may be on any device.
    ///
    /// A state means something only to the same pipeline in the same release: it is for sending, and not for keeping.
    pub fn reduce(&self, device: &Device, part: Rect, inputs: &[Image]) -> Result<Vec<u64>> {
        let mut window = Window::new(self, part, Some((device, inputs)))?;
        let (inner, mut sinks, mut places) = (window.inner, Vec::new(), Vec::new());
        let target =
            Target::States([part.row - inner.row, part.col - inner.col, self.size.cols].map(|word| word as u64));
        for (one, reduction) in reductions_of(self.sink()?)? {
            let (mut own, mut groups) = (localised(one, &mut window)?, reduction.groups);
            // The groups that the part touches, and how many of the window's come before them.
            places.push(match groups {
                Groups::Whole => (Rect { row: 0, col: 0, rows: 1, cols: 1 }, 0),
                Groups::Keys(count) => (Rect { row: 0, col: 0, rows: count, cols: 1 }, 0),
                Groups::Rows => (Rect { col: 0, cols: 1, ..part }, inner.row),
                Groups::Cols => (Rect { row: 0, rows: 1, ..part }, inner.col),
                // The window's own tiles would start at its corner.
                Groups::Tiles(tile) => {
                    let (touched, keys) = tiles_as_keys(Tiling::Tiles(tile).sizes(self.size)?.0, part, inner);
                    (own.keys, groups) = (Some(keys), Groups::Keys(touched.rows * touched.cols));
                    (touched, 0)
                }
            });
            sinks.push(Sink::one(One {
                action: Action::Reduce(Reduction { groups, target, ..reduction.clone() }),
                ..own
            }));
        }
        let (results, mut state) = (Sink::many(Collection::Tuple, sinks)?.run(device)?, Vec::new());
        for ((result, (rect, skipped)), own) in
            results.items().into_iter().flatten().zip(places).zip(self.mergers(self.sink()?)?)
        {
            let (Value::Array(all), each) = (result, own.merger.identity().len()) else {
                unreachable!("states are words")
            };
            append(&mut state, rect, &all.words()[skipped * each..][..rect.rows * rect.cols * each]);
        }
        Ok(state)
    }

    /// The state of several parts that do not overlap. Floats depend on the order in which states are merged.
    pub fn merge(&self, states: &[Vec<u64>]) -> Result<Vec<u64>> {
        let (mut all, mut merged) = (self.mergers(self.sink()?)?, Vec::new());
        let states = states.iter().map(|state| parse(state, &all)).collect::<Result<Vec<_>>>()?;
        for (place, own) in all.iter_mut().enumerate() {
            let parts = || states.iter().map(|state| &state[place]);
            let rect = parts().map(|part| part.rect).reduce(bounds).unwrap_or_default();
            append(&mut merged, rect, &own.gather(rect, parts())?);
        }
        Ok(merged)
    }

    /// What the pipeline's sink would give for the pixels of a state.
    pub fn finish(&self, state: &[u64]) -> Result<Value> {
        let (sink, mut all) = (self.sink()?, self.mergers(self.sink()?)?);
        let (parts, mut values) = (parse(state, &all)?, Vec::new());
        for ((own, part), (_, reduction)) in all.iter_mut().zip(&parts).zip(reductions_of(sink)?) {
            let states =
                own.gather(Rect { row: 0, col: 0, rows: own.grid.rows, cols: own.grid.cols }, [part].into_iter())?;
            let each = own.merger.identity().len();
            let words = match reduction.form.layout {
                Words::Counts => states,
                _ => states.chunks_exact(each).flat_map(|state| own.merger.finish(state)).collect(),
            };
            values.push(
                Table::of_groups(&words, reduction.groups.grid(), own.grid).reduced(reduction.form, self.size.cols)?,
            );
        }
        Ok(arranged(sink, &mut values.into_iter()))
    }
}

/// The results of a sink's reductions, in its own tuples and `Vec`s.
fn arranged(sink: &Sink, values: &mut impl Iterator<Item = Value>) -> Value {
    let Body::Many(collection, sinks) = &sink.0.body else { return values.next().expect("each has a result") };
    let own = sinks.iter().map(|sink| arranged(sink, values)).collect();
    if *collection == Collection::Tuple { Value::Tuple(own) } else { Value::Vec(own) }
}

fn bounds(a: Rect, b: Rect) -> Rect {
    let (row, col) = (a.row.min(b.row), a.col.min(b.col));
    Rect {
        row,
        col,
        rows: (a.row + a.rows).max(b.row + b.rows) - row,
        cols: (a.col + a.cols).max(b.col + b.cols) - col,
    }
}

/// A reduction over a window, of the chunk's own pixels.
fn localised(one: &One, window: &mut Window<'_>) -> Result<One> {
    let [row, col, rows, cols] =
        [window.inner.row, window.inner.col, window.inner.rows, window.inner.cols].map(|it| it as u32);
    let mask = one.mask.as_ref().map(|mask| window.of(mask)).transpose()?;
    let inside = Expr::apply(("mask", Kind::one(Bool), Reads::Anywhere), mask, move |tape, items| {
        // Those before the chunk wrap.
        let inside = (row_index() - row).lt(rows) & (col_index() - col).lt(cols);
        Ok(match items {
            &[mask] => (inside & crate::expr::node::on_tape::<bool>(mask)).shrink(tape).item,
            _ => inside.shrink(tape).item,
        })
    });
    Ok(One {
        operands: one.operands.iter().map(|operand| window.sized(operand)).collect::<Result<_>>()?,
        keys: one.keys.as_ref().map(|keys| window.of(keys)).transpose()?,
        mask: Some(inside),
        ..one.clone()
    })
}

/// The tiles that a part touches, and for each pixel of it in its window, which of those it lies in.
fn tiles_as_keys(tile: Size, part: Rect, inner: Rect) -> (Rect, Expr) {
    let (row, col) = (part.row / tile.rows, part.col / tile.cols);
    let (rows, cols) =
        ((part.row + part.rows).div_ceil(tile.rows) - row, (part.col + part.cols).div_ceil(tile.cols) - col);
    let [down, across] = [(part.row % tile.rows, inner.row), (part.col % tile.cols, inner.col)]
        .map(|(within, own)| (within as u32).wrapping_sub(own as u32));
    let keys = Expr::apply(("per_tile", Kind::one(U32), Reads::Anywhere), [], move |tape, _| {
        let keys = (row_index() + down) / tile.rows as u32 * cols as u32 + (col_index() + across) / tile.cols as u32;
        Ok(keys.shrink(tape).item)
    });
    (Rect { row, col, rows, cols }, keys)
}
