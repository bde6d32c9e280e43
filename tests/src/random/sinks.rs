//! Random sinks.

use gridfuse::{Norm, Size};

use super::builder::Builder;
use super::{objects, produced, steps};
use crate::model::{Action, Binning, Grouping, Id, Kind, Op, Reduction, Target};
use crate::runner;

/// The most counts in a histogram that is a sink.
const COUNTS: usize = 200_000;

pub fn add_sink(b: &mut Builder, src: Id) {
    let size = b.size_of(src);
    let mask = b.one_in(3).then(|| b.aside(|b| b.condition(size)));
    let (src, action) = match b.rng.u32(..33) {
        0..=4 | 11 => (src, Action::Store(b.placed(b.type_of(src), size))),
        5 => {
            let ty = b.choose(runner::UPDATED);
            (b.convert(src, ty), Action::Update(b.placed(ty, size)))
        }
        6 => {
            let kind = b.choose(&[Kind::U8, Kind::F32]);
            let planes = [(); 3].map(|()| b.placed(kind.times(1), size));
            (b.convert(src, kind.times(3)), Action::Split(planes.into()))
        }
        7 => {
            let ty = b.choose(runner::SEARCHED);
            (b.convert(src, ty), Action::Find(b.choose(&[0, 1, 40, 3000, usize::MAX])))
        }
        8..=9 => to_device(b, src, size),
        10 => {
            let (ty, sums) = b.choose(runner::INTEGRATED);
            (b.convert(src, ty), Action::Integral(b.placed(sums.times(ty.channels), size)))
        }
        12..=14 => rewrite(b, size),
        15 => {
            let ty = b.choose(runner::DEVIATED);
            (b.convert(src, ty), Action::Reduce(Reduction::StdDev, grouping(b, size), Target::Host))
        }
        16..=18 => objects::per_key(b, src),
        19..=22 => objects::list(b, src),
        _ => to_host(b, src, size),
    };
    b.case.sink(src, mask, action);
}

/// The sum of the newest large node. It changes if any block's share is lost.
pub fn add_large_fold(b: &mut Builder) {
    let is_large = |size: Size| size.rows * size.cols >= runner::PIXELS_FOR_MANY_BLOCKS;
    let src = *b.pool.iter().rfind(|&&id| is_large(b.size_of(id))).expect("a large input");
    let src = b.one_channel(src);
    b.case.sink(src, None, Action::Reduce(Reduction::Sum, Grouping::Whole, Target::Host));
}

/// An update whose old value goes through a few steps, often reductions, which must see all of it before any store.
fn rewrite(b: &mut Builder, size: Size) -> (Id, Action) {
    let ty = b.choose(runner::UPDATED);
    let (dst, start) = (b.placed(ty, size), b.pool.len());
    let old = b.push(Op::Input(dst.clone()), &[]);
    for _ in 0..b.rng.usize(1..4) {
        if b.one_in(2) { produced::reduced(b) } else { steps::any(b) }
    }
    let newest = *b.pool.last().expect("the old value");
    let fitting: Vec<Id> = b.pool[start..].iter().copied().filter(|&id| b.size_of(id) == size).collect();
    let new = if b.one_in(3) { b.choose(&fitting) } else { fitting[fitting.len() - 1] };
    let summed = (new != newest || b.one_in(3)).then(|| b.convert(newest, Kind::I64.times(1)));
    (b.convert(new, ty), Action::Rewrite { dst, old, summed })
}

fn to_host(b: &mut Builder, src: Id, size: Size) -> (Id, Action) {
    let src = if runner::REDUCED.contains(&b.type_of(src)) { src } else { b.one_channel(src) };
    let (ty, grouping) = (b.type_of(src), grouping(b, size));
    let reduction = match b.rng.u32(..if ty.channels == 1 { 14 } else { 9 }) {
        0 | 1 => Reduction::Sum,
        2 => Reduction::CountNonZero,
        3 => b.choose(&[Reduction::MinVal, Reduction::MaxVal]),
        4 => Reduction::MinMax,
        5 => Reduction::Mean,
        6 => Reduction::MeanStdDev,
        7 | 8 => {
            // The bits of a computed NaN are not specified.
            let last = if ty.kind.is_float() { Norm::L1 } else { Norm::Hamming };
            Reduction::Distance(b.partner(ty, size), b.choose(&[Norm::L1, Norm::L2, Norm::L2Squared, Norm::LInf, last]))
        }
        9 | 10 => Reduction::MinMaxLoc,
        11 => b.choose(&[Reduction::ArgMin, Reduction::ArgMax]),
        _ => Reduction::Histogram(binning(b, grouping.grid(size), COUNTS)),
    };
    (src, Action::Reduce(reduction, grouping, Target::Host))
}

/// Bytes into `u16`, which saturates, and floats into `f64`.
fn to_device(b: &mut Builder, src: Id, size: Size) -> (Id, Action) {
    let (from, to) = b.choose(&[(Kind::U8, Kind::U16), (Kind::F32, Kind::F64)]);
    let (src, grouping) = (b.convert(src, from.times(1)), grouping(b, size));
    let (grid, add) = (grouping.grid(size), b.one_in(3));
    let (reduction, shape) = match b.rng.u32(..if add { 2 } else { 3 }) {
        0 => (Reduction::Sum, grid),
        1 => {
            let bins = binning(b, grid, COUNTS);
            let shape = (grid.rows * grid.cols, bins.count()).into();
            (Reduction::Histogram(bins), shape)
        }
        _ => (Reduction::MaxVal, grid),
    };
    let dst = b.placed(to.times(1), shape);
    (src, Action::Reduce(reduction, grouping, if add { Target::AddTo(dst) } else { Target::WriteTo(dst) }))
}

pub fn grouping(b: &mut Builder, size: Size) -> Grouping {
    let mut side = |whole: usize| b.choose(&[1, 2, 3, 8, 16, 17, 32, 100, whole.div_ceil(2).max(1), whole + 1]);
    let tile = Size { rows: side(size.rows), cols: side(size.cols) };
    match b.rng.u32(..6) {
        _ if size.is_empty() => b.choose(&[Grouping::Whole, Grouping::Tiles(tile)]),
        0 => Grouping::Rows,
        1 => Grouping::Cols,
        2 => Grouping::Tiles(tile),
        _ => Grouping::Whole,
    }
}

pub fn binning(b: &mut Builder, grid: Size, most_counts: usize) -> Binning {
    let room = (most_counts / (grid.rows * grid.cols).max(1)).max(1);
    let count = b.choose(&[1, 2, 7, 64, 255, 256, 257, 1000, 5000, 70_000]).min(room);
    let (low, high) = b.choose(&[(0.0, 256.0), (-2.5, 3.0), (-128.0, 100.0), (-4e4, 7e4), (-3e9, 5e9), (-1e19, 2e19)]);
    match b.rng.u32(..3) {
        0 => Binning::Each(count),
        1 => Binning::Even(count, low, high),
        _ => {
            let mut edges: Vec<f64> = (0..count.min(300)).map(|_| (low + b.rng.f64() * (high - low)).floor()).collect();
            edges.extend([low - 1.0, high]);
            edges.sort_by(f64::total_cmp);
            edges.dedup();
            Binning::Edges(edges)
        }
    }
}
