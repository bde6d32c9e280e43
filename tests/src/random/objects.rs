//! Random components, edges, reductions by key and lists.

use gridfuse::{Connect, Size};

use super::builder::Builder;
use super::produced::{lazy_binning, small};
use super::sinks::binning;
use crate::model::{Action, Choice, Function, Grouping, Id, Kind, Num, Op, Reduced, Reduction};
use crate::runner::{KEYED, LISTED};

/// The most counts of all the histograms of a reduction by key.
const COUNTS: usize = 50_000;

pub fn label(b: &mut Builder) {
    let src = b.recent();
    labels(b, src);
}

/// The components of a comparison with `src`.
fn labels(b: &mut Builder, src: Id) -> Id {
    let src = b.one_channel(src);
    let (other, connect) = (b.partner(b.type_of(src), b.size_of(src)), b.choose(&[Connect::Four, Connect::Eight]));
    let comparison = b.choose(&[Function::Lt, Function::Ge, Function::Ne]);
    let mask = if b.type_of(src).kind == Kind::Bool { src } else { b.push(Op::Apply(comparison), &[src, other]) };
    b.push(Op::Label(connect), &[mask])
}

pub fn edges(b: &mut Builder) {
    let (src, kind) = (b.recent(), b.choose(&[Kind::U8, Kind::U8, Kind::U16]));
    let src = b.convert(src, kind.times(1));
    let thresholds = [(); 2].map(|()| b.choose(&[-1.0, 0.0, 3.5, 200.0, 450.0, 700.0, 150_000.5]));
    let op = Op::Canny(thresholds, b.rng.bool());
    b.push(op, &[src]);
}

/// `i32` keys for the pixels of `src`, and a count that some of them may be past.
fn keys(b: &mut Builder, src: Id) -> (Id, usize) {
    let (size, ty) = (b.size_of(src), Kind::I32.times(1));
    let keys = match b.rng.u32(..4) {
        0 => labels(b, src),
        1 => b.partner(Kind::I8.times(1), size),
        2 => b.partner(Kind::U16.times(1), size),
        _ => b.partner(ty, size),
    };
    (b.convert(keys, ty), b.choose(&[0, 1, 2, 5, 129, 300, 20_000]))
}

pub fn keyed(b: &mut Builder) {
    let src = b.recent();
    let ((keys, count), size, kind) = (keys(b, src), b.size_of(src), b.choose(&[Kind::U8, Kind::F32]));
    let mut src = b.convert(src, kind.times(1));
    let reduction = match b.rng.u32(..7) {
        0 | 1 => b.choose(&[Reduction::Sum, Reduction::Mean]),
        2 => Reduction::MinVal,
        3 => Reduction::ArgMax,
        4 => Reduction::Histogram(lazy_binning(b, (count, 1).into())),
        _ if kind == Kind::F32 => Reduction::Sum,
        5 if count < 200 => Reduction::Otsu,
        _ => Reduction::Digest,
    };
    if let Reduction::Sum | Reduction::Mean = reduction {
        src = small(b, src);
    }
    let mask = match b.one_in(2) {
        true => b.aside(|b| b.condition(size)),
        false => b.push(Op::Scalar(Kind::Bool.times(1), vec![true.into()]), &[]),
    };
    let is_spread = !matches!(reduction, Reduction::Histogram(_)) && !b.one_in(3);
    b.push(Op::Keyed(Reduced { reduction, grouping: Grouping::Whole, is_spread }, count), &[src, keys, mask]);
}

pub fn per_key(b: &mut Builder, src: Id) -> (Id, Action) {
    let ((keys, count), ty) = (keys(b, src), b.choose(KEYED));
    let reduction = match b.rng.u32(..5) {
        0 => Reduction::Histogram(binning(b, Size { rows: count, cols: 1 }, COUNTS)),
        _ => b.choose(&[Reduction::Sum, Reduction::MinMax, Reduction::MeanStdDev, Reduction::MinMaxLoc]),
    };
    (b.convert(src, ty), Action::PerKey(reduction, keys, count))
}

pub fn list(b: &mut Builder, src: Id) -> (Id, Action) {
    let ((ty, score), size) = (b.choose(LISTED), b.size_of(src));
    let score = b.partner(score.times(1), size);
    let (choice, limits) = match b.rng.u32(..3) {
        0 => (Choice::First, [0, 1, 40, 3000, usize::MAX]),
        1 => (Choice::Best(score), [0, 1, 40, 3000, 65_536]),
        _ => {
            let (boxes, class, iou) =
                (boxes(b, size), b.aside(|b| b.condition(size)), b.choose(&[-1.0, 0.0, 0.25, 0.5, 1.0]));
            (Choice::Survivors { score, boxes, class, iou }, [0, 1, 40, 300, 1000])
        }
    };
    (b.convert(src, ty), Action::List(choice, b.choose(&limits)))
}

/// Small boxes that often overlap and tie, or else any four floats.
fn boxes(b: &mut Builder, size: Size) -> Id {
    let (float, byte) = (Kind::F32.times(1), Kind::U8.times(1));
    let is_tame = !b.one_in(4);
    let mut below = |bound: i128| {
        if !is_tame {
            return b.partner(float, size);
        }
        let operands = [b.partner(byte, size), b.push(Op::Scalar(byte, vec![Num::Int(bound)]), &[])];
        let rest = b.push(Op::Apply(Function::Rem), &operands);
        b.convert(rest, float)
    };
    let [x, y, width, height] = [13, 11, 7, 9].map(&mut below);
    let [right, bottom] = [[x, width], [y, height]].map(|operands| b.push(Op::Apply(Function::Add), &operands));
    b.aside(|b| b.push(Op::Merge, &[x, y, right, bottom]))
}
