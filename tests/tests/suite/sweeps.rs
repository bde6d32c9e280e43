//! Every operator, cast and reduction on every type, over edge sizes and view offsets, against the model's
//! plain loops. Each test makes few kernels, and gives each many inputs.

use fastrand::Rng;
use gridfuse::{Norm, Size};
use gridfuse_tests::device;
use gridfuse_tests::model::*;
use gridfuse_tests::runner::{TYPES, check};

/// Around a chunk, a warp of chunks and a block of them.
const SIZES: [(usize, usize); 14] = [
    (0, 5),
    (1, 1),
    (1, 2),
    (3, 5),
    (1, 16),
    (1, 17),
    (67, 1),
    (2, 31),
    (3, 511),
    (2, 512),
    (5, 513),
    (130, 3),
    (1, 16_385),
    (37, 1001),
];
const SPREADS: [Spread; 3] = [Spread::Few, Spread::Wide, Spread::Corners];

struct Sweep {
    case: Case,
    size: Size,
    spread: Spread,
    rng: Rng,
}

impl Sweep {
    fn new(size: impl Into<Size>, spread: Spread) -> Sweep {
        let size: Size = size.into();
        Sweep { case: Case::default(), size, spread, rng: Rng::with_seed((size.rows * 31 + size.cols) as u64) }
    }

    fn placed(&mut self, ty: Type, margins: Margins) -> Placed {
        Placed::new(&Image::random(ty, self.size, self.spread, &mut self.rng), margins)
    }

    fn input(&mut self, ty: Type, margins: Margins) -> Id {
        let placed = self.placed(ty, margins);
        self.case.tree.push(Op::Input(placed), &[])
    }

    fn given(&mut self, kind: Kind, value: impl Fn(usize, usize) -> Num) -> Id {
        let image = Image::from_fn(kind.times(1), self.size, |row, col, _| value(row, col));
        self.case.tree.push(Op::Input(Placed::new(&image, Margins::NONE)), &[])
    }

    fn store(&mut self, op: Op, operands: &[Id]) {
        let src = self.case.tree.push(op, operands);
        let dst = self.placed(self.case.tree[src].ty, Margins::NONE);
        self.case.sink(src, None, Action::Store(dst));
    }

    fn store_every_function(&mut self, kind: Kind, operands: [Id; 3]) {
        for function in Function::ALL.into_iter().filter(|function| function.result(kind).is_some()) {
            self.store(Op::Apply(function), &operands[..function.arity()]);
        }
    }

    fn reduce_every_way(&mut self, ty: Type, grouping: Grouping, margins: [Margins; 3], masked: bool) {
        use Reduction::*;
        let (src, other) = (self.input(ty, margins[0]), self.input(ty, margins[1]));
        let mask = masked.then(|| self.input(Kind::Bool.times(1), margins[2]));
        let mut reductions = vec![Sum, CountNonZero, MinVal, MaxVal, MinMax, Mean, MeanStdDev];
        reductions.extend([Norm::L1, Norm::L2, Norm::LInf].map(|norm| Distance(other, norm)));
        reductions.extend((!ty.kind.is_float()).then_some(Distance(other, Norm::Hamming)));
        if ty.channels == 1 {
            let edges = Binning::Edges(vec![-1e10, -100.0, 0.0, 0.5, 2.0, 255.0, 1e19]);
            reductions.extend([MinMaxLoc, ArgMin, ArgMax]);
            reductions.extend([Binning::Each(3), Binning::Even(7, -128.0, 200.5), edges].map(Histogram));
        }
        for reduction in reductions {
            self.case.sink(src, mask, Action::Reduce(reduction, grouping, Target::Host));
        }
    }

    fn check(self) {
        check(&device(), &self.case);
    }
}

/// Every value of an 8-bit type; of a wider one, its corners and some others.
fn values(kind: Kind) -> Vec<Num> {
    match kind.bits() {
        8 => (0..256).map(|bits| kind.wrap(bits)).collect(),
        _ => [kind.corners(), Spread::Wide.values(kind, 30, &mut Rng::with_seed(1))].concat(),
    }
}

fn functions_of_every_pair(kind: Kind) {
    let values = values(kind);
    let mut sweep = Sweep::new((values.len(), values.len()), Spread::Few);
    let (a, b) = (sweep.given(kind, |row, _| values[row]), sweep.given(kind, |_, col| values[col]));
    let c = sweep.given(kind, |row, col| values[(row * 7 + col * 3) % values.len()]);
    sweep.store_every_function(kind, [a, b, c]);
    sweep.check();
}

fn casts_and_scalar_operands(kind: Kind) {
    let values = values(kind);
    for scalar in kind.corners() {
        let mut sweep = Sweep::new((1, values.len()), Spread::Few);
        let src = sweep.given(kind, |_, col| values[col]);
        let scalar = sweep.case.tree.push(Op::Scalar(kind.times(1), vec![scalar]), &[]);
        for function in [Function::Mul, Function::Div, Function::Rem, Function::Shr, Function::Gt] {
            if function.result(kind).is_some() {
                sweep.store(Op::Apply(function), &[src, scalar]);
            }
        }
        Kind::ALL.into_iter().for_each(|to| sweep.store(Op::Cast(to), &[src]));
        sweep.check();
    }
}

fn reductions(ty: Type) {
    let views = [Margins::beside(1, 1), Margins::beside(3, 2), Margins::beside(7, 0)];
    for (index, size) in SIZES.into_iter().enumerate() {
        for (margins, masked) in [([Margins::NONE; 3], false), (views, true)] {
            let mut sweep = Sweep::new(size, SPREADS[(index + usize::from(masked)) % 3]);
            sweep.reduce_every_way(ty, Grouping::Whole, margins, masked);
            sweep.check();
        }
    }
}

macro_rules! for_each_kind {
    ($($name:ident $kind:ident)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn functions_of_every_pair() {
                super::functions_of_every_pair(Kind::$kind);
            }

            #[test]
            fn casts_and_scalar_operands() {
                super::casts_and_scalar_operands(Kind::$kind);
            }

            #[test]
            fn reductions() {
                super::reductions(Kind::$kind.times(1));
            }
        }
    )*};
}

for_each_kind!(of_bool Bool of_u8 U8 of_i8 I8 of_u16 U16 of_i16 I16 of_u32 U32 of_i32 I32 of_u64 U64 of_i64 I64 of_f32 F32 of_f64 F64);

#[test]
fn reductions_of_rgb_bytes() {
    reductions(Kind::U8.times(3));
}

#[test]
fn reductions_of_rgb_floats() {
    reductions(Kind::F32.times(3));
}

fn grouped(ty: Type, masked: bool, groupings: &[Grouping]) {
    let margins = [if masked { Margins::beside(3, 1) } else { Margins::NONE }; 3];
    for (index, size) in [(1, 1), (5, 7), (2, 1027), (515, 3), (67, 131)].into_iter().enumerate() {
        for &grouping in groupings {
            let mut sweep = Sweep::new(size, SPREADS[index % 3]);
            sweep.reduce_every_way(ty, grouping, margins, masked);
            sweep.check();
        }
    }
}

fn tilings() -> [Grouping; 7] {
    [(1, 1), (2, 2), (3, 5), (8, 8), (16, 64), (50, 1), (1000, 100)].map(|tile| Grouping::Tiles(tile.into()))
}

#[test]
fn every_reduction_per_row() {
    grouped(Kind::U8.times(1), false, &[Grouping::Rows]);
    grouped(Kind::F32.times(1), true, &[Grouping::Rows]);
}

#[test]
fn every_reduction_per_col() {
    grouped(Kind::U8.times(1), false, &[Grouping::Cols]);
    grouped(Kind::F32.times(1), true, &[Grouping::Cols]);
}

#[test]
fn every_reduction_per_tile_of_bytes() {
    grouped(Kind::U8.times(1), true, &tilings());
    grouped(Kind::U8.times(3), false, &tilings());
}

#[test]
fn every_reduction_per_tile_of_floats() {
    grouped(Kind::F64.times(1), true, &tilings());
}

/// Source, mask and destination each move through every alignment, at widths around one chunk and a few.
fn copies_at_every_offset(ty: Type) {
    for left in 0..17 {
        for cols in [1, 2, 15, 16, 17, 33, 50, 530] {
            let mut sweep = Sweep::new((3, cols), Spread::Wide);
            let src = sweep.input(ty, Margins { top: 0, left, right: 0, bottom: 0 });
            let mask = sweep.input(Kind::Bool.times(1), Margins::beside(left * 3 % 17, 1));
            for (mask, margins) in
                [(None, Margins::beside(left * 7 % 17, 2)), (Some(mask), Margins::beside(16 - left, 0))]
            {
                let dst = sweep.placed(ty, margins);
                sweep.case.sink(src, mask, Action::Store(dst));
            }
            sweep.check();
        }
    }
}

#[test]
fn bytes_at_every_offset() {
    copies_at_every_offset(Kind::U8.times(1));
}

#[test]
fn rgb_at_every_offset() {
    copies_at_every_offset(Kind::U8.times(3));
}

#[test]
fn floats_at_every_offset() {
    copies_at_every_offset(Kind::F32.times(1));
}

#[test]
fn every_pixel_type_is_copied_between_views() {
    for types in TYPES.chunks(5) {
        for size in SIZES {
            let mut sweep = Sweep::new(size, Spread::Corners);
            for &ty in types {
                let (src, dst) = (sweep.input(ty, Margins::beside(1, 2)), sweep.placed(ty, Margins::beside(3, 1)));
                sweep.case.sink(src, None, Action::Store(dst));
            }
            sweep.check();
        }
    }
}
