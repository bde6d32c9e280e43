//! Turns the model's nodes into gridfuse's expressions.

use gridfuse::{Result, prelude::*};

use super::types::{AnyMat, Element, FromNumbers, Lazy};
use super::{objects, produced, routines};
use crate::Tester;
use crate::model::{Function, Kind, Node, Op, Placed, Tree};

pub fn share<'a, P: PtrTraits<Value: Element> + 'a>(arena: &'a Arena, src: P) -> Lazy<'a> {
    Element::wrap(arena.share(src))
}

/// The expression of a node. An input's pixels are in `input`.
pub fn build<'a>(
    arena: &'a Arena,
    tree: &Tree,
    node: &'a Node,
    operands: &[Lazy<'a>],
    input: Option<&'a AnyMat>,
) -> Lazy<'a> {
    let first = node.operands.first().map_or(node.ty, |&id| tree[id].ty);
    match node.op {
        Op::Input(ref placed) => view(arena, input.expect("an uploaded input"), placed),
        Op::Scalar(ty, ref pixel) => with_any_type!(ty, P => share(arena, P::take(pixel))),
        Op::Constant(ty, ref pixel, size) => with_type!(ty, P => share(arena, constant(P::take(pixel), size))),
        Op::RowIndex => share(arena, row_index()),
        Op::ColIndex => share(arena, col_index()),
        Op::Broadcast => with_type!(first, P => share(arena, broadcast(P::unwrap(operands[0])))),
        Op::Apply(function) => with_type!(first, P => apply::<P>(arena, function, operands)),
        Op::Cast(kind) => with_type!(first, P => with_kind!(kind, S => cast::<P, S>(arena, operands[0]))),
        Op::Channel(index) => with_any_type!(first, P => share(arena, P::unwrap(operands[0]).channel(index))),
        Op::Merge => match (first.kind, operands.len()) {
            (kind, 3) => with_kind!(kind, S => merged::<S, 3>(arena, operands)),
            (Kind::U8, 2) => merged::<u8, 2>(arena, operands),
            (Kind::U8, 4) => merged::<u8, 4>(arena, operands),
            (Kind::U16, 5) => merged::<u16, 5>(arena, operands),
            (Kind::U32, 2) => merged::<u32, 2>(arena, operands),
            (Kind::F32, 2) => merged::<f32, 2>(arena, operands),
            (Kind::F32, 4) => merged::<f32, 4>(arena, operands),
            _ => panic!("no case can hold {:?}", node.ty),
        },
        Op::Select => with_any_type!(node.ty, P => {
            share(arena, select(bool::unwrap(operands[0]), P::unwrap(operands[1]), P::unwrap(operands[2])))
        }),
        Op::Gray => share(arena, rgb_to_gray(<[u8; 3]>::unwrap(operands[0]))),
        Op::Lut => with_type!(node.ty, P => share(arena, lut(i16::unwrap(operands[0]), P::unwrap(operands[1])))),
        Op::Spatial(ref op, ref border) => super::spatial::build(arena, op, border, first, operands),
        Op::Call(routine, ref border) => routines::build(arena, routine, border, operands),
        Op::Reduced(ref op) => produced::reduced(arena, op, first, operands),
        Op::RunningSums(axis) => with_type!(first, P => produced::running_sums::<P>(arena, axis, operands[0])),
        Op::Keyed(ref op, count) => objects::keyed(arena, op, count, first, operands),
        Op::Label(connect) => share(arena, label(bool::unwrap(operands[0]), connect)),
        Op::Canny(thresholds, is_euclidean) => objects::edges(arena, thresholds, is_euclidean, first, operands[0]),
        Op::Cached => with_any_type!(first, P => share(arena, P::unwrap(operands[0]).cached())),
    }
}

fn view<'a>(arena: &'a Arena, mat: &'a AnyMat, placed: &Placed) -> Lazy<'a> {
    with_any_type!(placed.parent.ty, P => share(arena, mat.view::<P>(placed)))
}

/// `eval`.
pub fn evaluate(dev: &Tester, node: &Node, src: Lazy) -> Result<AnyMat> {
    with_any_type!(node.ty, P => dev.eval(P::unwrap(src)).map(AnyMat::new))
}

/// The whole of a `Mat` that [`evaluate`] made.
pub fn whole<'a>(arena: &'a Arena, node: &Node, mat: &'a AnyMat) -> Lazy<'a> {
    with_any_type!(node.ty, P => share(arena, mat.get::<P>()))
}

fn cast<'a, P: Element<With<S>: Element>, S: Scalar>(arena: &'a Arena, src: Lazy<'a>) -> Lazy<'a> {
    share(arena, P::unwrap(src).cast::<S>())
}

fn merged<'a, S: Element, const N: usize>(arena: &'a Arena, planes: &[Lazy<'a>]) -> Lazy<'a>
where
    [S; N]: Element,
{
    share(arena, merge(std::array::from_fn::<_, N, _>(|channel| S::unwrap(planes[channel]))))
}

fn apply<'a, P: Element<With<bool>: Element>>(arena: &'a Arena, function: Function, operands: &[Lazy<'a>]) -> Lazy<'a> {
    let [a, b, c] = [0, 1, 2].map(|operand| P::unwrap(operands[operand % operands.len()]));
    match function {
        Function::Neg => share(arena, -a),
        Function::Not => share(arena, !a),
        Function::Abs => share(arena, abs(a)),
        Function::Sqr => share(arena, sqr(a)),
        Function::Sqrt => share(arena, sqrt(a)),
        Function::Floor => share(arena, floor(a)),
        Function::Ceil => share(arena, ceil(a)),
        Function::Round => share(arena, round(a)),
        Function::CountOnes => share(arena, count_ones(a)),
        Function::Add => share(arena, a + b),
        Function::Sub => share(arena, a - b),
        Function::Mul => share(arena, a * b),
        Function::Div => share(arena, a / b),
        Function::Rem => share(arena, a % b),
        Function::And => share(arena, a & b),
        Function::Or => share(arena, a | b),
        Function::Xor => share(arena, a ^ b),
        Function::Shl => share(arena, a << b),
        Function::Shr => share(arena, a >> b),
        Function::AbsDiff => share(arena, absdiff(a, b)),
        Function::Minimum => share(arena, minimum(a, b)),
        Function::Maximum => share(arena, maximum(a, b)),
        Function::Eq => share(arena, a.eq(b)),
        Function::Ne => share(arena, a.ne(b)),
        Function::Lt => share(arena, a.lt(b)),
        Function::Le => share(arena, a.le(b)),
        Function::Gt => share(arena, a.gt(b)),
        Function::Ge => share(arena, a.ge(b)),
        Function::Clamp => share(arena, clamp(a, b, c)),
        Function::MulAdd => share(arena, mul_add(a, b, c)),
    }
}
