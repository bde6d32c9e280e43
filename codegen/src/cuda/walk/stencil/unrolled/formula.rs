//! What one pixel of a patch computes, in a form whose repeats at neighbouring pixels are plain to see.
//!
//! Terms that differ only by a shift are one term, read at two offsets. Integer sums, and runs of minima or maxima, are
//! each one term with many operands, since their order does not matter.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::stages::{Source, Stages, varying};
use crate::ir::{BinaryOp, Conversion, FieldId, Frame, Graph, Node, Offset, Range, Scale, Type, UnaryOp, Value, View};

/// A row and a column, counted from the patch's corner.
pub(super) type Position = [i32; 2];
/// A rectangle of coordinates, both ends included, for rows and for columns.
pub(crate) type Bounds = [(i64, i64); 2];

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    /// Operands first.
    pub(super) terms: Vec<Term>,
    pub(super) results: Vec<Read>,
    /// For each term that a result needs, its frame as the patch sees it.
    pub(super) frames: Vec<Option<Frame>>,
}

/// A term at an offset from its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Read {
    pub term: usize,
    pub offset: Offset,
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub kind: Kind,
    pub operands: Vec<Read>,
    /// The type of its register: see [`held_as`].
    pub ty: Type,
    pub range: Range,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Word(u32),
    /// The same at every pixel.
    Uniform(Value),
    /// The row (axis 0) or the column (axis 1), in a field of this frame.
    Coordinate(usize, Frame),
    /// The lowest bit of that.
    Parity(usize, Frame),
    /// A scalar of this type in memory.
    Element(Memory, Type),
    /// Its one operand.
    Copy,
    /// A constant, plus each operand times its weight, modulo 2^32.
    Sum(i32, Vec<i32>),
    /// The greatest of some words, or the least.
    Extreme {
        greatest: bool,
    },
    /// The same for wider numbers and floats, by the operation of this value.
    WideExtreme(Value),
    /// Of a word that is not negative.
    Shr(u32),
    /// The absolute difference of two words.
    Distance,
    /// The operation of this value.
    Primitive(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Memory {
    Plane(usize),
    /// One channel of an image, at the pixel itself.
    Image(View, u32),
}

/// Integers of up to 32 bits, `Bool`s and 16-bit floats are held in a `U32`, a *word*.
pub(super) fn held_as(ty: Type) -> Type {
    if ty.bytes() <= 4 && ty != Type::F32 { Type::U32 } else { ty }
}

impl Read {
    pub fn position(self, reader: Position) -> Position {
        [0, 1].map(|axis| self.offset.axes[axis].apply(reader[self.offset.source_axis(axis)].into()) as i32)
    }

    /// Its offset, if that is neither scaled nor transposed.
    pub fn shift(self) -> Option<Position> {
        let is_plain = !self.offset.transposed && self.offset.axes.iter().all(|axis| axis.scale == Scale::Same);
        is_plain.then_some(self.offset.axes.map(|axis| axis.shift))
    }

    pub fn shifted(term: usize, [rows, cols]: Position) -> Read {
        Read { term, offset: Offset::shifted(rows, cols) }
    }
}

impl Term {
    pub fn is_fixed(&self) -> bool {
        matches!(self.kind, Kind::Word(_) | Kind::Uniform(_))
    }
}

impl Formula {
    /// Of values that are made of arithmetic, taps and loads at the pixel itself, in a stage of some frame.
    pub fn new(graph: &Graph, stages: &Stages, values: &[Value], frame: Frame) -> Formula {
        let (terms, known, channels, primitives) = Default::default();
        let mut builder = Builder { graph, stages, terms, known, channels, primitives };
        let results = builder.translate(values, frame, &[]);
        let mut frames = vec![None; builder.terms.len()];
        results.iter().for_each(|read| frames[read.term] = Some(Frame::default().through(read.offset)));
        for (index, term) in builder.terms.iter().enumerate().rev() {
            let Some(frame) = frames[index] else { continue };
            term.operands.iter().for_each(|read| frames[read.term] = Some(frame.through(read.offset)));
        }
        Formula { terms: builder.terms, results, frames }
    }

    /// The terms that a result needs and that differ from pixel to pixel, with their frames.
    pub(super) fn live(&self) -> impl DoubleEndedIterator<Item = (usize, &Term, Frame)> {
        let terms = self.terms.iter().enumerate().filter(|(_, term)| !term.is_fixed());
        terms.filter_map(|(index, term)| Some((index, term, self.frames[index]?)))
    }

    /// What the rows and the columns of a patch, and those before it, must be multiples of.
    pub fn grain(&self) -> [u32; 2] {
        let mut grain = [1; 2];
        for (_, term, frame) in self.live() {
            for axis in 0..2 {
                let halvings = i32::from(matches!(term.kind, Kind::Parity(own, _) if own == axis)) - frame.log2[axis];
                let own = &mut grain[axis ^ usize::from(frame.transposed)];
                *own = (*own).max(1 << halvings.max(0));
            }
        }
        grain
    }

    /// What some pixels read of each plane, with the plane's frame as they see it.
    pub fn windows(&self, pixels: Bounds) -> Vec<(usize, Frame, Bounds)> {
        let mut needed: Vec<Option<Bounds>> = vec![None; self.terms.len()];
        let need = |needed: &mut [Option<Bounds>], read: &Read, reader: Bounds| {
            let bounds = [0, 1].map(|axis| {
                let (own, (from, to)) = (read.offset.axes[axis], reader[read.offset.source_axis(axis)]);
                (own.apply(from), own.apply(to))
            });
            needed[read.term] = Some(needed[read.term].map_or(bounds, |known| union(known, bounds)));
        };
        self.results.iter().for_each(|read| need(&mut needed, read, pixels));
        let mut windows = Vec::new();
        for (index, term, frame) in self.live().rev() {
            let bounds = needed[index].expect("its readers came first");
            term.operands.iter().for_each(|read| need(&mut needed, read, bounds));
            if let Kind::Element(Memory::Plane(plane), _) = term.kind {
                windows.push((plane, frame, bounds));
            }
        }
        windows
    }

    /// The terms that each pixel computes, at the least.
    pub fn work(&self) -> u32 {
        self.live().filter(|(_, term, _)| !term.operands.is_empty()).count() as u32
    }
}

pub(crate) fn union(a: Bounds, b: Bounds) -> Bounds {
    [0, 1].map(|axis| (a[axis].0.min(b[axis].0), a[axis].1.max(b[axis].1)))
}

type TypeAndRange = (Type, [i128; 2]);

struct Builder<'a> {
    graph: &'a Graph,
    stages: &'a Stages,
    terms: Vec<Term>,
    known: FxHashMap<(Kind, Vec<Read>, [i128; 2]), usize>,
    channels: FxHashMap<(FieldId, u32), Read>,
    /// The first value that was met with each operation, each type, and each operand's type and range.
    primitives: FxHashMap<(Node, Vec<TypeAndRange>), Value>,
}

/// A value whose one reader may still merge it into its own sum or extreme.
#[derive(Clone)]
enum Open {
    Closed(Read),
    Sum(i32, Vec<(Read, i32)>),
    Extreme(Kind, Vec<Read>),
}

/// The values of one cone that have been translated.
struct Translated {
    open: FxHashMap<Value, Open>,
    /// Those that have several readers.
    shared: FxHashSet<Value>,
}

impl Builder<'_> {
    /// `held` are the values beneath them that lie in planes.
    fn translate(&mut self, values: &[Value], frame: Frame, held: &[(Value, usize)]) -> Vec<Read> {
        let graph = self.graph;
        let varying = varying(graph, &graph.cone(values.iter().copied()));
        let is_leaf = |value| !varying.contains(&value) || held.iter().any(|&(base, _)| base == value);
        let cone = graph.cone_until(values.iter().copied(), is_leaf);
        let (mut seen, mut done) =
            (FxHashSet::default(), Translated { open: FxHashMap::default(), shared: FxHashSet::default() });
        for read in cone.iter().flat_map(|&value| graph.node(value).operands()).chain(values.iter().copied()) {
            if !seen.insert(read) {
                done.shared.insert(read);
            } else if let Some(&(_, plane)) = held.iter().find(|&&(base, _)| base == read) {
                done.open.insert(read, Open::Closed(self.plane(plane)));
            } else if is_leaf(read) {
                done.open.insert(read, Open::Closed(self.uniform(read)));
            }
        }
        for value in cone {
            let open = self.open(&mut done, value, frame);
            done.open.insert(value, open);
        }
        values.iter().map(|&value| self.close(&mut done, value)).collect()
    }

    fn open(&mut self, done: &mut Translated, value: Value, frame: Frame) -> Open {
        use BinaryOp::*;
        let (graph, node, ty, range) =
            (self.graph, self.graph.node(value), self.graph.ty(value), self.graph.range(value));
        let is_word = |value| !graph.ty(value).is_float() && graph.ty(value).bytes() <= 4;
        let constant = |value| graph.as_const(value).map(|bits| graph.ty(value).int_value(bits));
        let on_words = is_word(value) && node.operands().all(is_word);
        let is_exact = on_words && (ty.bytes() == 4 || !graph.overflows(node, ty));
        let is_axis = |value| matches!(graph.node(value), Node::Row | Node::Col);
        let axis = |value| usize::from(graph.node(value) == Node::Col);
        let closed = match node {
            Node::Row | Node::Col => self.term(Kind::Coordinate(axis(value), frame), Vec::new(), ty, range),
            Node::Binary(And, a, one) if is_axis(a) && constant(one) == Some(1) => {
                self.term(Kind::Parity(axis(a), frame), Vec::new(), ty, range)
            }
            Node::Tap { field, channel, offset } => self.tap(field, channel, offset),
            Node::Load { view, channel, .. } => self.loaded(view, channel),
            Node::Convert(_, a) if on_words && graph.range(a).fits(ty) => match self.take(done, a) {
                // Words of both signs and words past 2^31 have no one order.
                Open::Extreme(kind, reads) if reads.iter().any(|read| !self.terms[read.term].range.fits(ty)) => {
                    self.closed(Open::Extreme(kind, reads), ty, range)
                }
                open => return open,
            },
            Node::Binary(Ne, a, zero) if on_words && constant(zero) == Some(0) && graph.range(a).fits(Type::Bool) => {
                return self.take(done, a);
            }
            Node::Convert(Conversion::As, a) if is_exact => return self.sum(done, [(a, 1)]),
            Node::Binary(Add, a, b) if is_exact => return self.sum(done, [(a, 1), (b, 1)]),
            Node::Binary(Sub, a, b) if is_exact => return self.sum(done, [(a, 1), (b, -1)]),
            Node::Unary(UnaryOp::Neg, a) if is_exact => return self.sum(done, [(a, -1)]),
            Node::Binary(op @ (Mul | Shl), a, b) if is_exact && constant(b).is_some() => {
                let by = constant(b).unwrap_or(0) as i32;
                return self.sum(done, [(a, if op == Mul { by } else { 1 << (by as u32 % ty.bits()) })]);
            }
            Node::Binary(op @ (SaturatingAdd | SaturatingSub), a, b) => {
                let sign = if op == SaturatingAdd { 1 } else { -1 };
                let (sum, [a, b]) = (self.sum(done, [(a, 1), (b, sign)]), [graph.range(a), graph.range(b)]);
                let b = b.times(Range::just(sign.into()));
                let exact = self.closed(sum, Type::I32, Range { min: a.min + b.min, max: a.max + b.max });
                self.clamped(exact, Range::of(ty))
            }
            Node::Convert(Conversion::Saturate, a) if on_words && graph.range(a).fits(Type::I32) => {
                let a = self.close(done, a);
                self.clamped(a, Range::of(ty))
            }
            Node::Binary(op @ (Min | Max), a, b) => {
                let kind = if on_words {
                    Kind::Extreme { greatest: op == Max }
                } else {
                    Kind::WideExtreme(self.like(value, true))
                };
                return self.extreme(done, kind, [a, b]);
            }
            _ => {
                let mut operands: Vec<Read> = node.operands().map(|operand| self.close(done, operand)).collect();
                let kind = match node {
                    Node::Binary(Shr, a, b) if on_words && graph.range(a).min >= 0 && constant(b).is_some() => {
                        operands.pop();
                        Kind::Shr(constant(b).unwrap_or(0) as u32 % ty.bits())
                    }
                    Node::Binary(AbsDiff, ..) if on_words => Kind::Distance,
                    _ => Kind::Primitive(self.like(value, false)),
                };
                self.term(kind, operands, ty, range)
            }
        };
        Open::Closed(closed)
    }

    /// The first value that is written as this one is, but for its operands' names.
    fn like(&mut self, value: Value, for_any_range: bool) -> Value {
        let (graph, node) = (self.graph, self.graph.node(value));
        let nameless = self.graph.fields().next().map_or(value, |(_, field)| field.values[0]);
        let range = |value| if for_any_range { [0; 2] } else { [graph.range(value).min, graph.range(value).max] };
        let types = node.operands().chain([value]).map(|value| (graph.ty(value), range(value))).collect();
        *self.primitives.entry((node.map(|_| nameless), types)).or_insert(value)
    }

    /// What has become of a value, for a reader that would merge it. One that has other readers is computed once.
    fn take(&mut self, done: &mut Translated, value: Value) -> Open {
        match &done.open[&value] {
            Open::Sum(_, terms) if terms.len() <= 1 => done.open[&value].clone(),
            _ if done.shared.contains(&value) => Open::Closed(self.close(done, value)),
            _ => done.open.remove(&value).expect("its one reader has come"),
        }
    }

    fn close(&mut self, done: &mut Translated, value: Value) -> Read {
        let open = done.open.remove(&value).expect("operands come first");
        let read = self.closed(open, self.graph.ty(value), self.graph.range(value));
        done.open.insert(value, Open::Closed(read));
        read
    }

    fn closed(&mut self, open: Open, ty: Type, range: Range) -> Read {
        match open {
            Open::Closed(read) => read,
            Open::Extreme(kind, mut operands) => {
                operands.sort_unstable();
                operands.dedup();
                self.term(kind, operands, ty, range)
            }
            Open::Sum(constant, terms) => {
                let (operands, weights) = merged(terms).into_iter().unzip();
                self.term(Kind::Sum(constant, weights), operands, ty, range)
            }
        }
    }

    fn sum<const N: usize>(&mut self, done: &mut Translated, parts: [(Value, i32); N]) -> Open {
        let (mut constant, mut terms) = (0i32, Vec::new());
        for (value, weight) in parts {
            let (its_constant, mut its_terms) = match self.take(done, value) {
                Open::Sum(constant, terms) => (constant, terms),
                other => {
                    let read = self.closed(other, self.graph.ty(value), self.graph.range(value));
                    match self.terms[read.term].kind {
                        Kind::Word(word) => (word as i32, Vec::new()),
                        _ => (0, vec![(read, 1)]),
                    }
                }
            };
            constant = constant.wrapping_add(its_constant.wrapping_mul(weight));
            if weight != 1 {
                its_terms.iter_mut().for_each(|(_, own)| *own = own.wrapping_mul(weight));
            }
            append_shorter(&mut terms, its_terms);
        }
        Open::Sum(constant, terms)
    }

    fn extreme(&mut self, done: &mut Translated, kind: Kind, parts: [Value; 2]) -> Open {
        let mut operands = Vec::new();
        for value in parts {
            match self.take(done, value) {
                Open::Extreme(its, reads) if its == kind => append_shorter(&mut operands, reads),
                other => operands.push(self.closed(other, self.graph.ty(value), self.graph.range(value))),
            }
        }
        Open::Extreme(kind, operands)
    }

    fn clamped(&mut self, mut read: Read, limits: Range) -> Read {
        for (greatest, limit) in [(true, limits.min), (false, limits.max)] {
            let own = self.terms[read.term].range;
            if (greatest && own.min < limit) || (!greatest && own.max > limit) {
                let pick = |end: i128| if greatest { end.max(limit) } else { end.min(limit) };
                let operands = vec![read, self.word(limit)];
                let range = Range { min: pick(own.min), max: pick(own.max) };
                read = self.term(Kind::Extreme { greatest }, operands, Type::U32, range);
            }
        }
        read
    }

    fn word(&mut self, value: i128) -> Read {
        self.term(Kind::Word(value as u32), Vec::new(), Type::U32, Range::just(value))
    }

    fn uniform(&mut self, value: Value) -> Read {
        let ty = self.graph.ty(value);
        match self.graph.as_const(value) {
            Some(bits) if !ty.is_float() && ty.bytes() <= 4 => self.word(ty.int_value(bits)),
            _ => self.term(Kind::Uniform(value), Vec::new(), ty, self.graph.range(value)),
        }
    }

    fn loaded(&mut self, view: View, channel: u32) -> Read {
        let ty = if view.ty == Type::Bool { Type::U8 } else { view.ty };
        let element = self.term(Kind::Element(Memory::Image(view, channel), ty), Vec::new(), ty, Range::of(ty));
        // Foreign memory may hold any byte for true.
        if view.ty == Type::Bool { self.clamped(element, Range::of(Type::Bool)) } else { element }
    }

    fn plane(&mut self, index: usize) -> Read {
        let plane = &self.stages.planes[index];
        let range = self.graph.range(plane.value).union(self.graph.range(plane.outside.unwrap_or(plane.value)));
        let ty = if plane.ty == Type::Bool { Type::U8 } else { plane.ty };
        self.term(Kind::Element(Memory::Plane(index), ty), Vec::new(), ty, range)
    }

    fn tap(&mut self, field: FieldId, channel: u32, mut offset: Offset) -> Read {
        let own = self.channels.get(&(field, channel)).copied().unwrap_or_else(|| {
            let (value, frame) =
                (self.graph.field(field).values[channel as usize], self.stages.reaches[field.index()].frame);
            let read = match self.stages.source(field, channel) {
                Source::Plane(plane) => self.plane(*plane),
                Source::Computed(held) => self.translate(&[value], frame, held)[0],
            };
            // Two scalings are not one offset.
            let Term { ty, range, .. } = self.terms[read.term];
            let read = if read.shift().is_some() { read } else { self.term(Kind::Copy, vec![read], ty, range) };
            *self.channels.entry((field, channel)).or_insert(read)
        });
        if self.terms[own.term].is_fixed() {
            return own;
        }
        offset.axes.iter_mut().zip(own.offset.axes).for_each(|(axis, more)| axis.shift += more.shift);
        Read { term: own.term, offset }
    }

    /// Adds a term, unless it is a known one at another place.
    fn term(&mut self, kind: Kind, mut operands: Vec<Read>, ty: Type, range: Range) -> Read {
        let moving = |read: &Read| !self.terms[read.term].is_fixed();
        let shifts: Option<Vec<Position>> =
            operands.iter().filter(|read| moving(read)).map(|read| read.shift()).collect();
        let anchor = shifts.and_then(|shifts| shifts.into_iter().min()).unwrap_or_default();
        for read in operands.iter_mut().filter(|read| moving(read)) {
            read.offset.axes.iter_mut().zip(anchor).for_each(|(axis, shift)| axis.shift -= shift);
        }
        let term = *self.known.entry((kind.clone(), operands.clone(), [range.min, range.max])).or_insert_with(|| {
            self.terms.push(Term { kind, operands, ty: held_as(ty), range });
            self.terms.len() - 1
        });
        Read::shifted(term, anchor)
    }
}

/// Joins two lists in any order, so that a long chain is not copied again at each link.
fn append_shorter<T>(list: &mut Vec<T>, mut other: Vec<T>) {
    if list.len() < other.len() {
        std::mem::swap(list, &mut other);
    }
    list.append(&mut other);
}

/// The terms of a sum in order, with each operand once and no weight of 0.
pub(super) fn merged(mut terms: Vec<(Read, i32)>) -> Vec<(Read, i32)> {
    terms.sort_unstable();
    terms.dedup_by(|(read, weight), (known, total)| {
        *total = total.wrapping_add(if read == known { *weight } else { 0 });
        read == known
    });
    terms.retain(|&(_, weight)| weight != 0);
    terms
}
