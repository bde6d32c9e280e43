//! Moves, sampling and stencils against the model: on every type, under every border, and in chains.

use fastrand::Rng;
use gridfuse::{Border, Inter, Rect, Size};
use gridfuse_tests::model::*;
use gridfuse_tests::runner::check;
use gridfuse_tests::{device, long_sweep};

const U8: Type = Kind::U8.times(1);

fn borders(ty: Type) -> [Border<Vec<Num>>; 5] {
    let constant = Border::Constant(vec![ty.kind.cast(Num::Int(77)); ty.channels]);
    [constant, Border::Replicate, Border::Reflect, Border::Reflect101, Border::Wrap]
}

/// Stores the end of a chain of operations on a random view.
fn chain(ty: Type, size: impl Into<Size>, spread: Spread, border: &Border<Vec<Num>>, ops: &[Spatial]) -> Case {
    let (mut case, mut rng) = (Case::default(), Rng::with_seed(1));
    let mut placed = |size| Placed::new(&Image::random(ty, size, spread, &mut rng), Margins::beside(3, 2));
    let input = case.tree.push(Op::Input(placed(size.into())), &[]);
    let end = ops.iter().fold(input, |src, op| case.tree.push(Op::Spatial(op.clone(), border.clone()), &[src]));
    case.sink(end, None, Action::Store(placed(case.tree[end].size.expect("an operation's result"))));
    case
}

fn ramp(count: usize) -> Vec<f64> {
    (0..count).map(|at| (at as f64 - 0.75) / (count * count) as f64).collect()
}

fn disc(radius: usize) -> Shaped {
    Shaped::new((2 * radius + 1, 2 * radius + 1), |row, col| {
        row.abs_diff(radius).pow(2) + col.abs_diff(radius).pow(2) <= radius * radius
    })
}

/// An operation is IR, and it is there that its types and roundings are decided, so one device shows them all.
#[test]
fn every_operation_on_every_type() {
    let size = Size { rows: 6, cols: 9 };
    let turned = [[0.8, 0.3, -1.4], [-0.3, 1.1, 0.7], [0.0, 0.0, 1.0]];
    let mut any = vec![
        Spatial::Filter((3, 5).into(), ramp(15)),
        Spatial::Filter((23, 21).into(), ramp(23 * 21)),
        Spatial::Filter((8, 10).into(), ramp(80)),
        Spatial::SepFilter(ramp(5), ramp(17)),
        Spatial::SepFilter(ramp(4), ramp(2)),
        Spatial::Gaussian(5, 0.8),
        Spatial::BoxBlur((3, 5).into()),
        Spatial::BoxBlur((17, 19).into()),
        Spatial::BoxBlur((2, 1).into()),
        Spatial::BoxBlur((2, 3).into()),
        Spatial::Erode((3, 1).into()),
        Spatial::Erode((2, 4).into()),
        Spatial::Dilate((3, 5).into()),
        Spatial::Median(3),
        Spatial::Median(5),
        Spatial::PyrDown,
        Spatial::PyrUp,
        Spatial::Warp(turned, size, Inter::Cubic),
    ];
    any.extend([1, 3, 5, 7, 9, 11].map(|taps| Spatial::Gaussian(taps, 0.0)));
    any.extend(
        [Inter::Nearest, Inter::Linear, Inter::Cubic, Inter::Area].map(|inter| Spatial::Resize((4, 14).into(), inter)),
    );
    any.extend(
        [Inter::LinearAntialias, Inter::CubicAntialias, Inter::Lanczos3]
            .map(|inter| Spatial::Resize((2, 14).into(), inter)),
    );
    any.extend([7, 19].map(|radius| Spatial::ErodeBy(disc(radius))));
    let signed = [&Derivative::ALL.map(Spatial::Derivative)[..], &[1, 3].map(Spatial::Laplacian)].concat();
    let of_kind = |kind: Kind| {
        let ty = kind.times(1);
        for op in any.iter().chain(signed.iter().filter(|_| kind.is_signed())) {
            for (spread, border) in [Spread::Wide, Spread::Corners, Spread::Few].into_iter().zip(&borders(ty)) {
                long_sweep(|dev| check(dev, &chain(ty, size, spread, border, std::slice::from_ref(op))));
            }
        }
    };
    // A GPU compiles over a hundred kernels for each.
    std::thread::scope(|scope| Kind::ALL.into_iter().for_each(|kind| _ = scope.spawn(move || of_kind(kind))));
}

#[test]
fn the_longest_windows() {
    for ty in [U8, Kind::I32.times(1), Kind::U32.times(1)] {
        for op in [Spatial::BoxBlur((255, 255).into()), Spatial::Gaussian(255, 0.0), Spatial::Dilate((255, 1).into())] {
            long_sweep(|dev| check(dev, &chain(ty, (3, 4), Spread::Corners, &Border::Reflect101, &[op])));
        }
    }
}

/// The largest shapes that have a tile, on the widest pixels, and the largest of all.
#[test]
fn the_largest_elements() {
    let sparse = Shaped::new((255, 254), |row, col| (row * 7 + col * col) % 61 < row % 9);
    for (ty, shape) in [(Kind::F32.times(3), disc(15)), (Kind::F64.times(1), disc(15)), (U8, disc(127)), (U8, sparse)] {
        check(&device(), &chain(ty, (9, 21), Spread::Wide, &Border::Wrap, &[Spatial::DilateBy(shape)]));
    }
}

/// From images far smaller than the window to ones that end just past a tile.
#[test]
fn every_border_at_every_distance() {
    for border in borders(U8) {
        for size in [(1, 1), (2, 3), (3, 2), (9, 33), (65, 257)] {
            let twice = [Spatial::Gaussian(9, 0.0), Spatial::Window];
            check(&device(), &chain(U8, size, Spread::Wide, &border, &twice));
            check(&device(), &chain(U8, size, Spread::Wide, &border, &[Spatial::ErodeBy(disc(5))]));
            check(&device(), &chain(U8, size, Spread::Wide, &border, &[Spatial::BoxBlur((17, 3).into())]));
            let even = [Spatial::BoxBlur((2, 6).into()), Spatial::Filter((10, 8).into(), ramp(80))];
            check(&device(), &chain(U8, size, Spread::Wide, &border, &even));
        }
    }
}

/// Each kind of read over each other kind: taps at three scales, transposed taps, samples and loops.
#[test]
fn chains_of_every_kind_of_read() {
    use Spatial::*;
    let (blur, shrink) = (Gaussian(3, 0.0), Resize((21, 50).into(), Inter::Area));
    let part = Crop(Rect { row: 1, col: 2, rows: 9, cols: 20 });
    let chains = [
        vec![PyrDown, PyrDown, PyrDown],
        vec![PyrUp, PyrUp],
        vec![PyrDown, PyrUp, blur.clone()],
        vec![blur.clone(), PyrUp, PyrDown],
        vec![Window, Transpose, Window],
        vec![Transpose, PyrDown, Transpose],
        vec![PyrUp, Transpose, Flip(gridfuse::Flip::Both)],
        vec![blur.clone(), Resize((40, 90).into(), Inter::Linear), Median(3)],
        vec![Pad((3, 0), (0, 5)), blur, part],
        vec![shrink.clone(), Window, shrink],
    ];
    for ops in chains {
        for size in [(35, 131), (12, 23)] {
            check(&device(), &chain(U8, size, Spread::Wide, &Border::Reflect, &ops));
        }
    }
}

/// As a sink's values and as a field, with one sum and with one for each row, in a tile and too large for one.
#[test]
fn filters_that_loop_over_their_rows() {
    let filter = |rows: usize, cols: usize| Spatial::Filter((rows, cols).into(), ramp(rows * cols));
    let cases = [
        (U8, (37, 150), vec![filter(9, 9), Spatial::Window]),
        (U8, (20, 41), vec![Spatial::PyrUp, filter(23, 22), Spatial::PyrDown]),
        (U8, (5, 7), vec![filter(255, 2), Spatial::Transpose]),
        (Kind::U8.times(3), (35, 70), vec![filter(11, 6)]),
        (Kind::I16.times(1), (9, 131), vec![filter(2, 51)]),
        (Kind::F32.times(1), (34, 67), vec![filter(21, 21)]),
        (Kind::F32.times(1), (3, 9), vec![filter(101, 101)]),
        (Kind::F64.times(1), (12, 66), vec![filter(7, 9)]),
        (Kind::U8.times(3), (4, 5), vec![filter(3, 201)]),
    ];
    for (ty, size, ops) in cases {
        check(&device(), &chain(ty, size, Spread::Wide, &Border::Reflect101, &ops));
    }
}

#[test]
fn areas_of_many_pixels() {
    let rects = [(0, 0, 130, 160), (7, 50, 3, 101), (129, 1, 1, 1), (20, 9, 101, 2)];
    let rects = rects.map(|(row, col, rows, cols)| Rect { row, col, rows, cols });
    for ty in [Kind::U8.times(3), Kind::F32.times(1)] {
        for size in [(1, 1), (2, 3), (70, 2), (2, 170)].map(Size::from) {
            for op in [Spatial::Resize(size, Inter::Area), Spatial::Crops(rects.into(), size, Inter::Area)] {
                check(&device(), &chain(ty, (130, 160), Spread::Wide, &Border::Replicate, &[op]));
            }
        }
    }
}
