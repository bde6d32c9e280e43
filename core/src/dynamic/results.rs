//! From the words that a device hands back to values.

use std::iter;

use gridfuse_codegen::ir::Type::{self, Bool, F64, I64, U64};

use super::list::{Arrangement, ItemType};
use super::pixel::Kind;
use super::{Array, Value};
use crate::expr::Tape;
use crate::expr::sink::Results;
use crate::ops::matching::{Goal, Nearest, Within};
use crate::{Point, Result, Size};

/// What the words of one group are.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    pub layout: Words,
    pub kind: Kind,
}

/// All but `Pixel`, `Position` and `Counts` start with whether there is a result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Words {
    Pixel,
    Optional,
    Pair,
    Moments,
    Extrema,
    Position,
    Counts,
}

/// The axes that a reduction's groups have.
#[derive(Clone, Copy)]
pub(super) enum Grid {
    One,
    Line,
    Table,
}

/// How a sink's result is read. It travels in the tape's notes, so a result that is pending borrows nothing.
#[derive(Clone)]
pub(super) enum Reading {
    Nothing,
    Tuple(usize),
    Vec,
    Reduced(Form, Grid),
    States,
    Items(ItemType),
    Found,
    Nearest,
    Within,
}

impl Reading {
    pub fn note(&self, tape: &mut Tape) {
        let kind = |kind: &Kind| [kind.ty as usize, kind.channels];
        let mut put = |notes: &[usize]| tape.notes.extend(notes.iter().map(|&note| note as u64));
        match self {
            Reading::Nothing => put(&[0]),
            Reading::Tuple(count) => put(&[1, *count]),
            Reading::Vec => put(&[2]),
            Reading::Reduced(form, grid) => {
                put(&[3, form.layout as usize]);
                put(&kind(&form.kind));
                put(&[*grid as usize]);
            }
            Reading::States => put(&[4]),
            Reading::Items(item) => {
                put(&[5, item.arrangement as usize, item.fields.len()]);
                item.fields.iter().for_each(|field| put(&kind(field)));
            }
            Reading::Found => put(&[6]),
            Reading::Nearest => put(&[7]),
            Reading::Within => put(&[8]),
        }
    }

    pub fn noted(results: &mut Results<'_>) -> Reading {
        use Words::*;
        let kind = |results: &mut Results<'_>| Kind { ty: Type::ALL[results.note()], channels: results.note() };
        match results.note() {
            0 => Reading::Nothing,
            1 => Reading::Tuple(results.note()),
            2 => Reading::Vec,
            3 => {
                let layout = [Pixel, Optional, Pair, Moments, Extrema, Position, Counts][results.note()];
                Reading::Reduced(
                    Form { layout, kind: kind(results) },
                    [Grid::One, Grid::Line, Grid::Table][results.note()],
                )
            }
            4 => Reading::States,
            5 => {
                let arrangement = [Arrangement::Single, Arrangement::Tuple, Arrangement::Region][results.note()];
                Reading::Items(ItemType { arrangement, fields: (0..results.note()).map(|_| kind(results)).collect() })
            }
            6 => Reading::Found,
            7 => Reading::Nearest,
            _ => Reading::Within,
        }
    }
}

/// The result of one sink.
pub(super) fn read(reading: &Reading, results: &mut Results<'_>) -> Result<Value> {
    match reading {
        Reading::Nothing | Reading::Tuple(_) | Reading::Vec => Ok(Value::None),
        Reading::Reduced(..) | Reading::States => {
            let (cols, size) = (results.note(), Size { rows: results.note(), cols: results.note() });
            let words = results.output();
            match reading {
                Reading::Reduced(form, grid) => Table::of_groups(words, *grid, size).reduced(*form, cols),
                _ => Array::from_rows(U64, vec![words.len()], iter::once(words.iter().copied())).map(Value::Array),
            }
        }
        Reading::Items(item) => {
            let &[len, total, ref words @ ..] = results.output() else { unreachable!("a list has two counts") };
            listed(item, &words[..len as usize * item.types().len()], total)
        }
        Reading::Found => {
            let &[len, total, ref words @ ..] = results.output() else { unreachable!("a list has two counts") };
            let halves = words[..len as usize].iter().map(|word| [word >> 32, word & u64::from(u32::MAX)].into_iter());
            let points = Value::Array(Array::from_rows(I64, vec![len as usize, 2], halves)?);
            Ok(Value::Record("Found", vec![("points", points), ("total", Value::Int(total.into()))]))
        }
        Reading::Nearest => Nearest::read(results).map(Value::Matches),
        Reading::Within => Within::read(results).map(Value::Matches),
    }
}

/// A list, from a word for each scalar of each item.
pub(super) fn listed(item: &ItemType, words: &[u64], total: u64) -> Result<Value> {
    let each = item.types().len();
    let table = Table { words, each, shape: vec![words.len() / each] };
    let fields = item.starts().map(|(first, kind)| table.pixels(kind, first)).collect::<Result<_>>()?;
    Ok(Value::Record("Listed", vec![("items", item.arrange(fields)), ("total", Value::Int(total.into()))]))
}

/// So many words for each of some groups or items, which are read a field at a time.
pub(super) struct Table<'a> {
    words: &'a [u64],
    each: usize,
    shape: Vec<usize>,
}

impl<'a> Table<'a> {
    pub fn of_groups(words: &'a [u64], grid: Grid, Size { rows, cols }: Size) -> Table<'a> {
        let shape = match grid {
            Grid::One => vec![],
            Grid::Line => vec![rows * cols],
            Grid::Table => vec![rows, cols],
        };
        Table { words, each: words.len() / (rows * cols).max(1), shape }
    }

    /// `word` gives each of so many words of a group, from all of its own.
    fn array(&self, ty: Type, len: Option<usize>, word: impl Fn(&[u64], usize) -> u64) -> Result<Value> {
        let (shape, len) = (self.shape.iter().copied().chain(len).collect(), len.unwrap_or(1));
        let groups = (0..self.shape.iter().product()).map(|group: usize| &self.words[group * self.each..]);
        let word = &word;
        Array::from_rows(ty, shape, groups.map(|own| (0..len).map(move |place| word(own, place)))).map(Value::Array)
    }

    fn pixels(&self, Kind { ty, channels }: Kind, first: usize) -> Result<Value> {
        let number = |channel: usize| Value::of_word(ty, self.words[first + channel]);
        match (&self.shape[..], channels) {
            ([], 1) => Ok(number(0)),
            ([], _) => Ok(Value::Tuple((0..channels).map(number).collect())),
            _ => self.array(ty, (channels > 1).then_some(channels), |own, channel| own[first + channel]),
        }
    }

    /// Positions from row-major indices.
    fn points(&self, first: usize, cols: usize) -> Result<Value> {
        let at = |own: &[u64], axis: usize| {
            let Point { row, col } = Point::at(own[first], cols.max(1));
            [row, col][axis] as u64
        };
        if self.shape.is_empty() {
            let fields = [("row", 0), ("col", 1)].map(|(name, axis)| (name, Value::Int(at(self.words, axis).into())));
            return Ok(Value::Record("Point", fields.into()));
        }
        self.array(I64, Some(2), at)
    }

    /// The image has `cols` columns.
    pub fn reduced(&self, Form { layout, kind }: Form, cols: usize) -> Result<Value> {
        let nth = |field: usize| self.pixels(kind, 1 + field * kind.channels);
        let value = match layout {
            Words::Pixel => return self.pixels(kind, 0),
            Words::Counts => return self.array(U64, Some(self.each), |own, bin| own[bin]),
            Words::Optional => nth(0)?,
            Words::Pair => Value::Tuple(vec![nth(0)?, nth(1)?]),
            Words::Position => self.points(0, cols)?,
            Words::Moments => {
                debug_assert_eq!(kind.ty, F64);
                let count = self.pixels(Kind::one(U64), 1 + 2 * kind.channels)?;
                Value::Record("MeanStdDev", vec![("mean", nth(0)?), ("std_dev", nth(1)?), ("count", count)])
            }
            Words::Extrema => {
                let (min_at, max_at) = (self.points(3, cols)?, self.points(4, cols)?);
                let fields = vec![("min", nth(0)?), ("max", nth(1)?), ("min_at", min_at), ("max_at", max_at)];
                Value::Record("Extrema", fields)
            }
        };
        let is_missing = |own: &[u64]| own[0] == if layout == Words::Position { u64::MAX } else { 0 };
        if self.shape.is_empty() {
            return Ok(if is_missing(self.words) { Value::None } else { value });
        }
        let flags = self.array(Bool, None, |own, _| is_missing(own).into())?;
        Ok(Value::Record("Optional", vec![("value", value), ("is_missing", flags)]))
    }
}
