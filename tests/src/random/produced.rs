//! Random reductions as operands, running sums and cached values.

use gridfuse::{Norm, Size};

use super::builder::Builder;
use super::sinks::{binning, grouping};
use crate::model::{Axis, Binning, Function, Grouping, Id, Kind, Node, Num, Op, Reduced, Reduction};
use crate::runner::LAZILY_REDUCED;

/// The most counts in a histogram that later steps take as their image.
const COUNTS: usize = 20_000;
/// A root is scaled by this and rounded, which hides its last bits. It is no simple fraction, so no root lands on a tie.
const ROOT_SCALE: f64 = 100.0 * std::f64::consts::PI;

pub fn reduced(b: &mut Builder) {
    let is_reduced = |node: &&Node| matches!(node.op, Op::Reduced(_));
    let (op, operands) = match b.case.tree.nodes.iter().rfind(is_reduced).cloned() {
        Some(Node { op: Op::Reduced(op), operands, .. }) if b.one_in(3) => varied(b, op, operands),
        _ => fresh(b),
    };
    let (src, size) = (operands[0], b.size_of(operands[0]));
    let mut result = b.push(Op::Reduced(op.clone()), &operands);
    if let Reduction::StdDev | Reduction::Distance(_, Norm::L2) = op.reduction {
        result = rounded(b, result);
    }
    match (op.reduction, op.grouping) {
        _ if b.one_in(3) => {}
        _ if op.is_spread => combine(b, src, result),
        (Reduction::Histogram(_), Grouping::Whole) => {
            let index = b.convert(src, Kind::I16.times(1));
            b.push(Op::Lut, &[index, result]);
        }
        (Reduction::Histogram(_), _) | (_, Grouping::Tiles(_)) => {}
        _ if size.is_empty() => {}
        _ => {
            let thin = b.one_channel(result);
            let stretched = b.push(Op::Broadcast, &[thin]);
            combine(b, src, stretched);
        }
    }
}

fn fresh(b: &mut Builder) -> (Reduced, Vec<Id>) {
    let src = b.recent();
    let (size, own) = (b.size_of(src), b.type_of(src));
    let ty = if LAZILY_REDUCED.contains(&own) { own } else { b.choose(LAZILY_REDUCED) };
    let grouping = any_grouping(b, src);
    let (reduction, ty) = match b.rng.u32(..if ty.channels == 1 { 16 } else { 9 }) {
        0 | 1 => (Reduction::Sum, ty),
        2 => (Reduction::CountNonZero, ty),
        3 | 4 => (b.choose(&[Reduction::MinVal, Reduction::MaxVal]), ty),
        5 => (Reduction::Mean, ty),
        6 | 7 => (Reduction::StdDev, ty),
        8 => {
            let other = b.partner(ty, size);
            let norm = b.choose(&[Norm::L1, Norm::L2, Norm::L2Squared, Norm::LInf]);
            (Reduction::Distance(small(b, other), norm), ty)
        }
        9 => (b.choose(&[Reduction::ArgMin, Reduction::ArgMax]), ty),
        10..=12 => (Reduction::Histogram(lazy_binning(b, grouping.grid(size))), ty),
        13 if grouping.grid(size).rows * grouping.grid(size).cols <= COUNTS / 16 => {
            (Reduction::Otsu, Kind::U8.times(1))
        }
        _ => (b.choose(&[Reduction::Span, Reduction::Digest]), Kind::U8.times(1)),
    };
    let src = b.convert(src, ty);
    let (src, other) = match reduction {
        Reduction::Sum if !ty.kind.is_float() => (src, None),
        Reduction::Sum | Reduction::Mean | Reduction::StdDev => (small(b, src), None),
        Reduction::Distance(other, _) => (small(b, src), Some(other)),
        _ => (src, None),
    };
    let mut operands = vec![src, other.unwrap_or(src)];
    operands.extend(b.one_in(2).then(|| b.aside(|b| b.condition(size))));
    let is_spread = !matches!(reduction, Reduction::Histogram(_)) && !b.one_in(3);
    (Reduced { reduction, grouping, is_spread }, operands)
}

/// An earlier reduction with at most one thing changed: the planner must tell the two apart, or run them once.
fn varied(b: &mut Builder, mut op: Reduced, mut operands: Vec<Id>) -> (Reduced, Vec<Id>) {
    let (src, size) = (operands[0], b.size_of(operands[0]));
    match (b.rng.u32(..5), &op.reduction) {
        (0, _) => {
            operands.truncate(2);
            operands.push(b.aside(|b| b.condition(size)));
        }
        (1..=3, Reduction::Histogram(_)) => {
            op.reduction = Reduction::Histogram(lazy_binning(b, op.grouping.grid(size)))
        }
        (1, Reduction::MinVal) => op.reduction = Reduction::MaxVal,
        (1, Reduction::ArgMin) => op.reduction = Reduction::ArgMax,
        (1, Reduction::Mean) => op.reduction = Reduction::StdDev,
        (1, Reduction::StdDev) => op.reduction = Reduction::Mean,
        (1 | 2, _) => op.grouping = any_grouping(b, src),
        (3, _) => op.is_spread = !op.is_spread,
        _ => {}
    }
    (op, operands)
}

fn any_grouping(b: &mut Builder, src: Id) -> Grouping {
    if b.one_in(4) { b.choose(&[Grouping::Rows, Grouping::Cols]) } else { grouping(b, b.size_of(src)) }
}

pub fn lazy_binning(b: &mut Builder, grid: Size) -> Binning {
    loop {
        match binning(b, grid, COUNTS) {
            Binning::Edges(_) => {}
            binning => return binning,
        }
    }
}

/// The same type, with whole values so small that their sums are exact in `f32`.
pub fn small(b: &mut Builder, id: Id) -> Id {
    let ty = b.type_of(id);
    if ty.kind.bits() <= 16 {
        return id;
    }
    let narrow = b.convert(id, Kind::I8.times(ty.channels));
    b.convert(narrow, ty)
}

/// Takes the place of `root` in the pool.
fn rounded(b: &mut Builder, root: Id) -> Id {
    let ty = b.type_of(root);
    let scale = b.push(Op::Scalar(ty, vec![Num::Float(ROOT_SCALE); ty.channels]), &[]);
    let scaled = b.push(Op::Apply(Function::Mul), &[root, scale]);
    b.pool.retain(|&id| id != root && id != scaled);
    b.push(Op::Apply(Function::Round), &[scaled])
}

/// Joins a result with its source, so that the source is read again in a later pass.
fn combine(b: &mut Builder, src: Id, result: Id) {
    let result = if b.type_of(result).channels == b.type_of(src).channels { result } else { b.one_channel(result) };
    let src = b.convert(src, b.type_of(result));
    b.push(Op::Apply(Function::Sub), &[src, result]);
}

pub fn running_sums(b: &mut Builder) {
    let src = b.operand();
    let ty = b.type_of(src);
    let src = match ty.kind {
        Kind::Bool => b.convert(src, Kind::U8.times(ty.channels)),
        Kind::F32 | Kind::F64 => small(b, src),
        _ => src,
    };
    let axis = b.choose(&[Axis::X, Axis::Y]);
    b.push(Op::RunningSums(axis), &[src]);
}

pub fn cached(b: &mut Builder) {
    let src = b.recent();
    b.push(Op::Cached, &[src]);
}
