//! The primitives, and the references through which they reach run-time values.

use super::{FieldId, Offset, Type};

/// A node of a [`Graph`](super::Graph). Operands always come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(super) u32);

impl Value {
    /// Its position in the graph, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into the argument block: the 64-bit words that hold a call's run-time values.
pub type Slot = u32;

/// A size in the argument block: rows, then columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape(pub Slot);

impl Shape {
    /// `(rows, cols)`.
    pub fn get(self, arguments: &[u64]) -> (u64, u64) {
        (arguments[self.0 as usize], arguments[self.0 as usize + 1])
    }
}

/// An image in memory. Its four argument words are the address, the pitch in bytes, the rows and the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct View {
    /// The first of its words.
    pub slot: Slot,
    /// The type of each channel.
    pub ty: Type,
    /// Channels are interleaved.
    pub channels: u32,
}

impl View {
    /// The address of the first pixel, a multiple of the scalar's size.
    pub fn address(self, arguments: &[u64]) -> u64 {
        arguments[self.slot as usize]
    }

    /// The bytes from one row to the next, a multiple of the scalar's size.
    pub fn pitch(self, arguments: &[u64]) -> u64 {
        arguments[self.slot as usize + 1]
    }

    /// Its size.
    pub fn shape(self) -> Shape {
        Shape(self.slot + 2)
    }

    /// The bytes of one pixel.
    pub fn pixel_bytes(self) -> usize {
        self.ty.bytes() * self.channels as usize
    }
}

/// A run of argument words that is indexed at run time, one scalar a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Table {
    /// The first of its words.
    pub slot: Slot,
    /// How many there are, at least one.
    pub len: u32,
}

/// One primitive. Coordinates are `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Node {
    /// Bits known at compile time.
    Const(u64),
    /// The low bits of an argument word.
    Param(Slot),
    /// The row of the pixel being computed, in its own pass or field.
    Row,
    /// Its column.
    Col,
    /// `U32`: how many steps the current burst of a [`Fold`](super::Fold) took before this one.
    Step,
    /// `U64`: the row-major index of the pixel at step 0 of a burst.
    Origin,
    /// `U64`: how far that index moves with each step.
    Stride,
    /// A variable, bound by a sink or by a loop.
    Var(u32),
    /// A table's entry. The `U32` index clamps to the last one.
    Lookup {
        table: Table,
        index: Value,
    },
    /// One channel of a pixel in memory. Each coordinate, read as unsigned, clamps to the last row or column.
    /// At `(Row, Col)` exactly, the view has the size of the pass or field that reads it.
    Load {
        view: View,
        channel: u32,
        row: Value,
        col: Value,
    },
    /// One channel of a field at a coordinate inside it; elsewhere it gives anything. None is left in a [`Pass`](super::Pass).
    Sample {
        field: FieldId,
        channel: u32,
        row: Value,
        col: Value,
    },
    /// One channel of a field at a fixed offset from `(Row, Col)`.
    Tap {
        field: FieldId,
        channel: u32,
        offset: Offset,
    },
    /// One channel of a field, so many rows and columns from `(Row, Col)`. Each offset clamps to its `halo`.
    TapAt {
        field: FieldId,
        channel: u32,
        rows: Value,
        cols: Value,
        halo: [u8; 2],
    },
    Unary(UnaryOp, Value),
    /// Both operands have one type.
    Binary(BinaryOp, Value, Value),
    /// To the node's own type.
    Convert(Conversion, Value),
    /// Condition, then, otherwise. Copies bits.
    Select(Value, Value, Value),
    /// `a * b + c` on floats, rounded once.
    MulAdd(Value, Value, Value),
    /// A [`Loop`](super::Loop). It has no value but its results, and its states and exits are lists.
    Loop {
        enter: Value,
        stop: Value,
        turn: Value,
        expected_turns: u32,
        carried: Value,
        exits: Value,
    },
    /// One result of a loop.
    Result {
        of: Value,
        index: u32,
    },
    /// An operand of a loop and the rest of them, which end with a constant. It has no value.
    List(Value, Value),
}

impl Node {
    /// The same node over other operands, visited in order.
    pub fn map(self, mut f: impl FnMut(Value) -> Value) -> Node {
        use Node::*;
        match self {
            Const(_) | Param(_) | Row | Col | Step | Origin | Stride | Var(_) | Tap { .. } => self,
            Lookup { table, index } => Lookup { table, index: f(index) },
            Load { view, channel, row, col } => Load { view, channel, row: f(row), col: f(col) },
            Sample { field, channel, row, col } => Sample { field, channel, row: f(row), col: f(col) },
            Unary(op, a) => Unary(op, f(a)),
            Binary(op, a, b) => Binary(op, f(a), f(b)),
            Convert(how, a) => Convert(how, f(a)),
            Select(c, a, b) => Select(f(c), f(a), f(b)),
            MulAdd(a, b, c) => MulAdd(f(a), f(b), f(c)),
            TapAt { field, channel, rows, cols, halo } => TapAt { field, channel, rows: f(rows), cols: f(cols), halo },
            Loop { enter, stop, turn, expected_turns, carried, exits } => Loop {
                enter: f(enter),
                stop: f(stop),
                turn: f(turn),
                expected_turns,
                carried: f(carried),
                exits: f(exits),
            },
            Result { of, index } => Result { of: f(of), index },
            List(first, rest) => List(f(first), f(rest)),
        }
    }

    /// The field that it taps, at each of the offsets that bound what it reads.
    pub fn taps(self) -> impl Iterator<Item = (FieldId, Offset)> {
        let taps = match self {
            Node::Tap { field, offset, .. } => [Some((field, offset)), None],
            Node::TapAt { field, halo, .. } => {
                [-1, 1].map(|sign| Some((field, Offset::shifted(sign * i32::from(halo[0]), sign * i32::from(halo[1])))))
            }
            _ => [None; 2],
        };
        taps.into_iter().flatten()
    }

    /// Whether it taps a field.
    pub fn is_tap(self) -> bool {
        matches!(self, Node::Tap { .. } | Node::TapAt { .. })
    }

    /// A tap of another field, and any other node as it is.
    pub(crate) fn with_field(mut self, other: FieldId) -> Node {
        if let Node::Tap { field, .. } | Node::TapAt { field, .. } = &mut self {
            *field = other;
        }
        self
    }

    /// Its operands, in order. The values of a field are not among them.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        let (mut found, mut count) = ([Value(0); 5], 0);
        self.map(|value| {
            found[count] = value;
            count += 1;
            value
        });
        found.into_iter().take(count)
    }
}

/// Operations on one value. [`eval`](super::eval) defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum UnaryOp {
    /// Wraps.
    Neg,
    /// Wraps.
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Gives `U32`.
    CountOnes,
    /// Gives `U32`.
    LeadingZeros,
    ReverseBits,
    Math(MathFn),
}

/// Transcendental functions, on which devices may differ by a few ULP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MathFn {
    Exp,
    Exp2,
    Exp10,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

/// Operations on two values of one type. [`eval`](super::eval) defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BinaryOp {
    /// Integers wrap, here and in `Sub`, `Mul`, `Div` and `Rem`.
    Add,
    Sub,
    Mul,
    /// An integer divided by 0 gives 0, as does its remainder.
    Div,
    Rem,
    /// On 8- and 16-bit integers.
    SaturatingAdd,
    SaturatingSub,
    /// On integers; gives the unsigned type of the same width.
    AbsDiff,
    /// Ignores one NaN; `-0.0` is below `0.0`.
    Min,
    Max,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width.
    Shl,
    Shr,
    Eq,
    /// True for NaN.
    Ne,
    Lt,
    Le,
    Pow,
    Atan2,
    Hypot,
}

impl BinaryOp {
    /// Whether it gives `Bool`.
    pub fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le)
    }

    pub(super) fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | SaturatingAdd | AbsDiff | Min | Max | And | Or | Xor | Eq | Ne)
    }
}

/// How a value changes type. Conversions to a float round to nearest, ties to even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// Rust's `as`: integers wrap; floats truncate and clamp, and NaN gives 0.
    As,
    /// To an integer: rounds ties to even and clamps, and NaN gives 0.
    Saturate,
    /// The same bits, in a type of the same size.
    Bits,
}
