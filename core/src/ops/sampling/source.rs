//! The source of a sampling or a stencil: an expression, its size, and what lies beyond its edges.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Edge, Field, FieldId, Graph, Shape, Type, Value};
use gridfuse_codegen::tape::{Lower, OpCall};
use smallvec::SmallVec;

use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::expr::{Domain, Tape};
use crate::{Expr, GpuValue, PtrTraits, Result, Size};

/// What lies outside an image, at any distance from it. A view is an image of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border<T> {
    /// `vvv|abcd|vvv`
    Constant(T),
    /// `aaa|abcd|ddd`
    Replicate,
    /// `cba|abcd|dcb`
    Reflect,
    /// `dcb|abcd|cba`, which is OpenCV's default.
    Reflect101,
    /// `bcd|abcd|abc`
    Wrap,
}

impl<T> Border<T> {
    pub(crate) fn map<U>(self, f: impl FnOnce(T) -> U) -> Border<U> {
        match self {
            Border::Constant(value) => Border::Constant(f(value)),
            Border::Replicate => Border::Replicate,
            Border::Reflect => Border::Reflect,
            Border::Reflect101 => Border::Reflect101,
            Border::Wrap => Border::Wrap,
        }
    }

    /// If it repeats: how many copies of the image make one period, and how many lines those share.
    pub(crate) fn repeats(&self) -> Option<(i64, i64)> {
        match self {
            Border::Constant(_) | Border::Replicate => None,
            Border::Reflect => Some((2, 0)),
            Border::Reflect101 => Some((2, 2)),
            Border::Wrap => Some((1, 0)),
        }
    }
}

/// A border goes onto the tape as its position here.
const KINDS: [Border<()>; 5] =
    [Border::Constant(()), Border::Replicate, Border::Reflect, Border::Reflect101, Border::Wrap];

/// A node that reads `src` at other pixels than its own. `rule` checks its parameters and records it.
pub(crate) fn reader<T: GpuValue, P: PtrTraits>(
    operation: &'static str,
    src: P,
    border: Border<P::Value>,
    rule: impl Fn(&mut Tape, Input) -> Result<Item> + Copy + Send + Sync,
) -> Expr<impl PtrTraits<Value = T>> {
    node(own(src), move |tape, operands| {
        let input = Input::new(tape, operation, operands[0], border)?;
        rule(tape, input)
    })
}

/// A source on the tape. It has a size, is not empty, and is no update's old value.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub operation: &'static str,
    pub size: Domain,
    pub item: Item,
    border: Border<Item>,
}

impl Input {
    pub fn new<T: GpuValue>(tape: &mut Tape, operation: &'static str, item: Item, border: Border<T>) -> Result<Input> {
        let size = item.source_size(operation)?;
        Ok(Input { operation, size, item, border: border.map(|value| tape.uniform(value, 1)) })
    }

    /// The domain of a result that has a size of its own.
    pub fn resized(&self, size: Size) -> Domain {
        self.size.changed(self.operation, size)
    }

    /// Records an operation whose result has `size`. [`Source::of`] gives `lower` the `operands` and the `words`.
    pub fn apply(
        self,
        tape: &mut Tape,
        lower: fn(&mut Graph, OpCall<'_>) -> Bundle,
        size: Domain,
        operands: &[Item],
        words: &[u32],
    ) -> Result<Item> {
        let size = size.checked(self.operation)?;
        let outside = if let Border::Constant(value) = self.border { value } else { self.item };
        let kind = KINDS.iter().position(|&kind| kind == self.border.map(drop)).expect("every kind is listed");
        let operands: SmallVec<[Item; 4]> = [self.item, outside].iter().chain(operands).copied().collect();
        let words: SmallVec<[u32; 96]> = [tape.shape(self.size).0, kind as u32].iter().chain(words).copied().collect();
        Ok(Item::over(size, tape.bind(Lower(lower), &operands, &words)))
    }
}

/// An image in the IR, for a reader that stays inside it.
pub(crate) fn interior(graph: &mut Graph, values: &[Value], shape: Shape) -> FieldId {
    graph.add_field(Field { values: values.to_vec(), shape, edge: Edge::Replicate })
}

/// A source in the IR.
#[derive(Clone)]
pub(crate) struct Source {
    pub values: Bundle,
    pub shape: Shape,
    pub border: Border<Bundle>,
}

/// A row or a column of a source.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    /// Always inside the source.
    pub index: Value,
    /// False where a constant border stands in for it.
    pub exists: Value,
}

impl Line {
    /// A line that is known to be inside.
    pub fn inside(graph: &mut Graph, index: Value) -> Line {
        Line { index, exists: graph.truth(true) }
    }
}

impl Source {
    /// The source of a call that [`Input::apply`] recorded, and the rest of that call.
    pub fn of(call: OpCall<'_>) -> (Source, OpCall<'_>) {
        let border = KINDS[call.words[1] as usize].map(|()| call.operands[1].to_vec());
        let source = Source { values: call.operands[0].to_vec(), shape: Shape(call.words[0]), border };
        (source, OpCall { operands: &call.operands[2..], words: &call.words[2..] })
    }

    /// Lowers such a call to one operand, which holds the source for a user's function to read.
    pub fn pack(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
        let words = [0, 1].map(|index| graph.constant(Type::U32, call.words[index].into()));
        [call.operands[0], call.operands[1], &words].concat()
    }

    /// How many scalars [`pack`](Self::pack) gives for a pixel of so many.
    pub const fn packed_len(scalars: usize) -> usize {
        2 * scalars + 2
    }

    /// The source that [`pack`](Self::pack) was given.
    pub fn unpack(graph: &Graph, packed: &[Value]) -> Option<Source> {
        let [pixels @ .., shape, kind] = packed else { return None };
        let (values, outside) = pixels.split_at(pixels.len() / 2);
        let border = KINDS.get(graph.as_const(*kind)? as usize)?.map(|()| outside.to_vec());
        Some(Source { values: values.to_vec(), shape: Shape(graph.as_const(*shape)? as u32), border })
    }

    /// After how many rows (axis 0) or columns (axis 1) its border repeats, if it does. `ty` holds any `u32`.
    pub fn period(&self, graph: &mut Graph, axis: usize, ty: Type) -> Option<Value> {
        let (copies, shared) = self.border.repeats()?;
        let len = graph.size_of(self.shape)[axis];
        let len = graph.cast(len, ty);
        let period = graph.binary_int(Mul, len, copies.into());
        let period = graph.binary_int(Sub, period, shared.into());
        Some(graph.binary_int(Max, period, 1))
    }

    /// The type of a pixel's channels.
    pub fn ty(&self, graph: &Graph) -> Type {
        graph.ty(self.values[0])
    }

    /// Its border as a field's edge. There is none for `Wrap`, since a tile does not hold the far side.
    pub fn edge(&self) -> Option<Edge> {
        match &self.border {
            Border::Constant(outside) => Some(Edge::Constant(outside.clone())),
            Border::Replicate => Some(Edge::Replicate),
            Border::Reflect => Some(Edge::Reflect),
            Border::Reflect101 => Some(Edge::Reflect101),
            Border::Wrap => None,
        }
    }

    /// Its pixels, for a reader that stays inside them.
    pub fn interior(&self, graph: &mut Graph) -> FieldId {
        interior(graph, &self.values, self.shape)
    }

    /// The row (axis 0) or column (axis 1) that any `I32` coordinate stands for.
    pub fn line(&self, graph: &mut Graph, axis: usize, at: Value) -> Line {
        let len = graph.size_of(self.shape)[axis];
        let index = match self.edge() {
            Some(edge) => graph.fold_inside(&edge, at, len),
            None => {
                let remainder = graph.binary(Rem, at, len);
                let (below, raised) = (graph.binary_int(Lt, remainder, 0), graph.binary(Add, remainder, len));
                graph.select(below, raised, remainder)
            }
        };
        match self.border {
            Border::Constant(_) => Line { index, exists: graph.is_inside(at, len) },
            _ => Line::inside(graph, index),
        }
    }

    /// The pixel where a row and a column meet.
    pub fn read(&self, graph: &mut Graph, lines: [Line; 2]) -> Bundle {
        let field = self.interior(graph);
        let pixel = graph.sample(field, lines.map(|line| line.index));
        let exists = graph.all(lines.map(|line| line.exists));
        self.or_constant(graph, exists, pixel)
    }

    /// The pixel at any `I32` coordinates.
    pub fn read_at(&self, graph: &mut Graph, at: [Value; 2]) -> Bundle {
        let lines = [0, 1].map(|axis| self.line(graph, axis, at[axis]));
        self.read(graph, lines)
    }

    /// `pixel`, or the constant border, if there is one, where `exists` is false.
    pub fn or_constant(&self, graph: &mut Graph, exists: Value, pixel: Bundle) -> Bundle {
        match &self.border {
            Border::Constant(outside) => graph.select_each(exists, &pixel, outside),
            _ => pixel,
        }
    }
}
