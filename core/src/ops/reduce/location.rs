//! Where the least and the greatest values are.

use std::marker::PhantomData;

use gridfuse_codegen::ir::{BinaryOp::*, Conversion, Fold, Graph, Shape, Type, Value};
use gridfuse_codegen::tape::{self, OpCall};

use crate::expr::Tape;
use crate::expr::node::own;
use crate::expr::reduce::folded::{Decode, Optional, folded, optional, reduction};
use crate::expr::reduce::record::{Bound, Recorded, Reduction, Request};
use crate::expr::reduce::{LazyReducer, Reduce, Reducer, Sealed, SpreadReducer, Writable};
use crate::expr::tape::Item;
use crate::value::decode;
use crate::{Point, PtrTraits, Result, Scalar};

/// What [`min_max_loc`] gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extrema<T> {
    /// The least value.
    pub min: T,
    /// The greatest value.
    pub max: T,
    /// The first pixel that holds `min`.
    pub min_at: Point,
    /// The first pixel that holds `max`.
    pub max_at: Point,
}

/// The least and the greatest value, and where they are.
///
/// Ties go to the first pixel in row-major order. NaN is skipped, and `-0.0` is below `0.0`. `None` if nothing is
/// left.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 2), &[3u8, 9, 9, 1])?;
/// let found = dev.run(min_max_loc(&src))?.unwrap();
/// assert_eq!((found.max, found.max_at), (9, Point { row: 0, col: 1 }));
/// assert_eq!(dev.run(arg_min(&src))?, Some(found.min_at));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn min_max_loc<P: PtrTraits<Value: Scalar>>(
    src: P,
) -> Reduce<impl Reducer<Output = Option<Extrema<P::Value>>> + Copy> {
    static BOTH: Reduction = reduction!("min_max_loc", |graph, call| {
        let mut fold = Fold::default();
        let [min, max] = [false, true].map(|greatest| locate(graph, &mut fold, call.operands[0][0], greatest));
        optional(fold, min.exists, vec![min.value, max.value, min.index, max.index])
    });
    folded::<Optional<Located<_>>, _>(&BOTH, 0, own(src))
}

/// Where the least value is, by the rules of [`min_max_loc`].
///
/// [`write_to`](Reduce::write_to) and [`lazy`](Reduce::lazy) leave it on the device as a pixel of two channels,
/// `[row, col]`.
pub fn arg_min<P: PtrTraits<Value: Scalar>>(
    src: P,
) -> Reduce<impl Writable<Output = Option<Point>> + SpreadReducer<Value = [u32; 2]> + Copy> {
    static ARG_MIN: Reduction = reduction!("arg_min", |graph, call| position(graph, call, false));
    Reduce::new(ArgExtreme { reduction: &ARG_MIN, src })
}

/// Where the greatest value is; see [`arg_min`].
pub fn arg_max<P: PtrTraits<Value: Scalar>>(
    src: P,
) -> Reduce<impl Writable<Output = Option<Point>> + SpreadReducer<Value = [u32; 2]> + Copy> {
    static ARG_MAX: Reduction = reduction!("arg_max", |graph, call| position(graph, call, true));
    Reduce::new(ArgExtreme { reduction: &ARG_MAX, src })
}

struct Located<T>(PhantomData<T>);

impl<T: Scalar> Decode for Located<T> {
    type Output = Extrema<T>;

    fn decode(words: &[u64], cols: usize) -> Extrema<T> {
        let (min, max) = decode(words);
        Extrema { min, max, min_at: Point::at(words[2], cols), max_at: Point::at(words[3], cols) }
    }
}

/// A position needs the image's width as an argument, which is known only once the mask has been seen.
#[derive(Clone, Copy)]
struct ArgExtreme<P> {
    reduction: &'static Reduction,
    src: P,
}

impl<P> Sealed for ArgExtreme<P> {}
impl<P: PtrTraits> Writable for ArgExtreme<P> {}
impl<P: PtrTraits> SpreadReducer for ArgExtreme<P> {}

impl<P: PtrTraits> LazyReducer for ArgExtreme<P> {
    type Value = [u32; 2];

    fn into_lazy(self) -> impl Reducer + Copy + Send + Sync {
        self
    }
}

impl<P: PtrTraits> Reducer for ArgExtreme<P> {
    type Output = Option<Point>;

    fn record(&self, tape: &mut Tape, request: Request<'_>, mask: Option<Item>) -> Result<Recorded> {
        let (reduction, src) = (self.reduction, self.src.shrink(tape).item);
        let size = request.source(tape, reduction.name, &[src], mask)?;
        let words = &[tape.shape(size).0];
        request.record(tape, Bound { reduction, operands: &[src], words, mask, bins: None })
    }

    fn read(words: &[u64], cols: usize) -> Result<Option<Point>> {
        Ok((words[0] != NOWHERE).then(|| Point::at(words[0], cols)))
    }
}

fn position(graph: &mut Graph, call: OpCall<'_>, greatest: bool) -> tape::Reducer {
    let mut fold = Fold::default();
    let Location { index, exists, .. } = locate(graph, &mut fold, call.operands[0][0], greatest);
    let [_, cols] = graph.size_of(Shape(call.words[0]));
    let (cols, nowhere) = (graph.cast(cols, Type::U64), graph.constant(Type::U32, u32::MAX.into()));
    let point = [Div, Rem].map(|op| {
        let coordinate = graph.binary(op, index, cols);
        let coordinate = graph.convert(Conversion::As, coordinate, Type::U32);
        graph.select(exists, coordinate, nowhere)
    });
    fold.finished = vec![index];
    tape::Reducer::Fold { fold: Box::new(fold), pixel: Some((point.to_vec(), exists)) }
}

const NOWHERE: u64 = u64::MAX;

struct Location {
    value: Value,
    index: Value,
    exists: Value,
}

/// The state is the pair (key, index), least first, with keys ordered so that the wanted value has the least.
fn locate(graph: &mut Graph, fold: &mut Fold, value: Value, greatest: bool) -> Location {
    let ty = graph.ty(value);
    let key = ordered(graph, value);
    let is_number = if ty.is_float() { graph.binary(Eq, value, value) } else { graph.truth(true) };
    let burst = if ty.bytes() <= 2 { packed_burst } else { paired_burst };
    let [best, step, found] = burst(graph, fold, key, is_number, greatest);

    let nowhere = graph.constant(Type::U64, NOWHERE);
    let index = graph.index_at(step);
    let promoted = [best, graph.select(found, index, nowhere)];
    let identity = [graph.constant(graph.ty(best), u64::MAX), nowhere];
    let state = fold.add_state(graph, &identity, &promoted, |graph, a, b| {
        let (less, equal, earlier) =
            (graph.binary(Lt, b[0], a[0]), graph.binary(Eq, b[0], a[0]), graph.binary(Lt, b[1], a[1]));
        let wins_tie = graph.binary(And, equal, earlier);
        let wins = graph.binary(Or, less, wins_tie);
        graph.select_each(wins, b, a)
    });

    let key = if greatest { graph.not(state[0]) } else { state[0] };
    let key = graph.convert(Conversion::As, key, ty.unsigned());
    Location { value: from_ordered(graph, key, ty), index: state[1], exists: graph.binary(Ne, state[1], nowhere) }
}

/// A short key shares one word with its step, so that a step is a single `min` or `max`.
fn packed_burst(graph: &mut Graph, fold: &mut Fold, key: Value, is_number: Value, greatest: bool) -> [Value; 3] {
    let flip = graph.constant(Type::U32, if greatest { u64::MAX } else { 0 });
    let (key, step) = (graph.cast(key, Type::U32), graph.step());
    let high = graph.binary_int(Shl, key, 16);
    let low = graph.binary_int(Xor, step, if greatest { 0xffff } else { 0 });
    let (packed, none) = (graph.binary(Add, high, low), graph.not(flip));
    let state = fold.add_burst(graph, &[none], |graph, state| {
        let best = graph.binary(if greatest { Max } else { Min }, state[0], packed);
        vec![graph.select(is_number, best, state[0])]
    })[0];
    let least = graph.binary(Xor, state, flip);
    [graph.binary_int(Shr, least, 16), graph.binary_int(And, least, 0xffff), graph.binary(Ne, state, none)]
}

fn paired_burst(graph: &mut Graph, fold: &mut Fold, key: Value, is_number: Value, greatest: bool) -> [Value; 3] {
    let key = if greatest { graph.not(key) } else { key };
    let (none, step) = ([graph.ty(key), Type::U32].map(|ty| graph.constant(ty, u64::MAX)), graph.step());
    let state = fold.add_burst(graph, &none, |graph, state| {
        let less = graph.binary(Lt, key, state[0]);
        // Only an integer's key can equal the identity's; among floats it is a NaN's.
        let wins = match graph.as_const(is_number) {
            None => graph.binary(And, less, is_number),
            Some(_) => {
                let first = graph.binary(Eq, state[1], none[1]);
                let wins = graph.binary(Or, less, first);
                graph.binary(And, wins, is_number)
            }
        };
        graph.select_each(wins, &[key, step], state)
    });
    [state[0], state[1], graph.binary(Ne, state[1], none[1])]
}

/// An unsigned integer that orders as the value does.
fn ordered(graph: &mut Graph, value: Value) -> Value {
    let ty = graph.ty(value);
    let bits = graph.convert(Conversion::Bits, value, ty.unsigned());
    let flip = order_flip(graph, ty, bits);
    graph.binary(Xor, bits, flip)
}

fn from_ordered(graph: &mut Graph, key: Value, ty: Type) -> Value {
    let sign_on_top = graph.not(key);
    let flip = order_flip(graph, ty, sign_on_top);
    let bits = graph.binary(Xor, key, flip);
    graph.convert(Conversion::Bits, bits, ty)
}

/// The bits in which a value and its key differ: the sign bit, and all the rest for a negative float.
fn order_flip(graph: &mut Graph, ty: Type, sign_on_top: Value) -> Value {
    let top = ty.bits() - 1;
    let sign = graph.constant(ty.unsigned(), u64::from(ty.is_signed() || ty.is_float()) << top);
    if !ty.is_float() {
        return sign;
    }
    let signed = graph.convert(Conversion::As, sign_on_top, Type::int(ty.bytes(), true));
    let spread = graph.binary_int(Shr, signed, top.into());
    let spread = graph.convert(Conversion::As, spread, ty.unsigned());
    graph.binary(Or, spread, sign)
}
