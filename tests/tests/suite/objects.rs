//! `per_key`, `label`, `regions` and `canny`.

use fastrand::Rng;
use gridfuse::__private::planned_launches;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::fixtures::{opencv, opencv_image, photo};
use gridfuse_tests::model::objects::components;
use gridfuse_tests::{assert_refused, device, is_emulated, skip};

/// One path that winds inward, with a gap of one pixel between its turns.
fn spiral(row: usize, col: usize, (rows, cols): (usize, usize)) -> bool {
    let ring = row.min(col).min(rows - 1 - row).min(cols - 1 - col);
    ring.is_multiple_of(2) != (row == ring + 1 && col == ring)
}

fn hold_labels(size: (usize, usize)) -> Result<()> {
    let (dev, rng) = (device(), std::cell::RefCell::new(Rng::with_seed(1)));
    type Pattern<'a> = &'a dyn Fn(usize, usize) -> bool;
    let patterns: [(&str, Pattern); 7] = [
        ("a spiral", &|row, col| spiral(row, col, size)),
        ("a chessboard", &|row, col| (row + col) % 2 == 0),
        ("noise", &|_, _| rng.borrow_mut().u8(..) < 140),
        ("a comb", &|row, col| row + 1 == size.0 || col % 2 == 0),
        ("slants", &|row, col| (row + col) % 5 == 0 || (row + 3 * size.1 - col).is_multiple_of(67)),
        ("all", &|_, _| true),
        ("none", &|_, _| false),
    ];
    for (name, pattern) in patterns {
        let mask = dev.image(size.0, size.1, pattern)?;
        for connect in [Connect::Four, Connect::Eight] {
            let expected = components(&mask.to_vec()?, size.1, connect);
            assert!(dev.pixels(label(&mask, connect))? == expected, "{name} of {size:?}, {connect:?}");
        }
    }
    Ok(())
}

#[test]
fn labels_of_hard_shapes_across_tiles() -> Result<()> {
    [(131, 530), (1, 1), (700, 3), (2, 9000)].into_iter().try_for_each(hold_labels)
}

#[test]
fn labels_of_a_large_image_go_past_16_bits() -> Result<()> {
    if is_emulated() {
        skip("so many pixels take the emulator minutes");
        return Ok(());
    }
    hold_labels((1081, 1922))
}

#[test]
fn labels_are_those_of_scipy_and_regions_those_of_opencv() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let mask = rgb_to_gray(photo.roi(100..230, 150..450)?).gt(110);
    for (name, connect) in [("4", Connect::Four), ("8", Connect::Eight)] {
        let labels = label(mask, connect);
        assert!(dev.pixels(labels.cast::<u16>())? == opencv::<u16>(&format!("label_{name}")), "{connect:?}");
        let (found, expected) = (dev.run(regions(labels, 5000))?, opencv::<f64>(&format!("regions_{name}")));
        let numbers =
            found.items.iter().flat_map(|&Region { area, bounds: Rect { row, col, rows, cols }, centre, .. }| {
                [col as f64, row as f64, cols as f64, rows as f64, area as f64, centre[1], centre[0]]
            });
        assert!(numbers.eq(expected) && found.items.iter().map(|it| u64::from(it.label)).eq(1..=found.total));
    }
    Ok(())
}

#[test]
fn regions_skip_gaps_and_stop_at_their_limit() -> Result<()> {
    let dev = device();
    let labels = dev.upload((2, 3), &[7i64, -4, 2, 7, 0, 1 << 40])?;
    let listed =
        |found: Listed<Region>| (Vec::from_iter(found.items.iter().map(|it| (it.label, it.area))), found.total);
    assert_eq!(listed(dev.run(regions(&labels, 9))?), (vec![(2, 1), (7, 2)], 1 << 40));
    assert_eq!(listed(dev.run(regions(&labels, 6).mask(col_index().lt(2)))?), (vec![], 7));
    assert_eq!(listed(dev.run(regions(&labels, 0))?), (vec![], 1 << 40));
    assert_eq!(listed(dev.run(regions(label(labels.roi(..0, ..)?, Connect::Four), 9))?), (vec![], 0));

    let mut list = dev.list::<Region>(1)?;
    dev.run(regions(&labels, 9).write_to(&mut list))?;
    assert_eq!(list.to_vec()?[0].bounds, Rect { row: 0, col: 2, rows: 1, cols: 1 });
    assert_refused!(dev.run(regions(&labels, (1 << 24) + 1)), LimitExceeded, "regions");
    assert_refused!(dev.run(sum(label(constant(true, (1 << 17, 1 << 17)), Connect::Four))), LimitExceeded, "label");
    Ok(())
}

#[test]
fn edges_are_those_of_opencv_up_to_the_border() -> Result<()> {
    let dev = device();
    let photo = photo(&dev)?;
    let gray = dev.eval(rgb_to_gray(photo.roi(100..230, 150..450)?))?;
    let expected = |name| Vec::from_iter(opencv_image::<u8>(name).1.into_iter().map(|level| level > 0));
    assert!(dev.pixels(canny(&gray, 40.0, 130.5))? == expected("canny"));
    assert!(dev.pixels(canny_l2(&gray, 130.5, 40.0))? == expected("canny_l2"));
    assert!(dev.pixels(canny(gray.cast::<u16>() * 256, 40.0 * 256.0, 130.5 * 256.0))? == expected("canny"));
    assert!(dev.pixels(canny_l2(gray.cast::<f32>(), 40.0, 130.5))? == expected("canny_l2"));
    assert_eq!(explain(&store(canny(&gray, 1.0, 2.0), &mut dev.zeros(gray.size())?))?.launches(), 2);
    assert_eq!(dev.pixels(canny(gray.roi(..0, ..)?, 1.0, 2.0))?, []);
    assert_refused!(dev.eval(canny(&gray, 1.0, f64::NAN)), InvalidParameter, "canny", "high");
    Ok(())
}

/// A user's reduction whose parts combine together, in floats.
#[derive(Clone, Copy, Debug, PartialEq, GpuValue)]
struct Running {
    count: f32,
    mean: f32,
}

#[gpu_reduce]
impl Running {
    fn identity() -> Self {
        Self { count: 0.0, mean: 0.0 }
    }
    fn step(self, value: f32) -> Self {
        self.combine(Self { count: 1.0, mean: value })
    }
    fn combine(self, other: Self) -> Self {
        let count = self.count + other.count;
        Self { count, mean: self.mean + (other.mean - self.mean) * (other.count / count.max(1.0)) }
    }
}

#[test]
fn keys_in_runs_at_random_and_all_alike_share_a_pass_with_other_sinks() -> Result<()> {
    let (dev, mut rng, (rows, cols)) = (device(), Rng::with_seed(1), (90, 333));
    let values = Vec::from_iter((0..rows * cols).map(|_| rng.f32() - 0.3));
    let src = dev.upload((rows, cols), &values)?;
    for (count, run) in [(1, 1), (3, 1), (200, 700), (40_000, 1), (5000, 3)] {
        let keys = Vec::from_iter(
            (0..rows * cols).step_by(run).flat_map(|_| vec![rng.u32(..count + count / 3); run]).take(rows * cols),
        );
        let (on_device, count) = (dev.upload((rows, cols), &keys)?, count as usize);
        let whole = (src.cast::<f64>() * 1e15).cast::<i64>();
        let sinks = || {
            let exact = (sum(whole).per_key(&on_device, count), min_max(&src).per_key(&on_device, count));
            (
                exact,
                Running::reduce(&src).per_key(&on_device, count),
                arg_max(&src).per_key(&on_device, count),
                max_val(&src),
            )
        };
        let [launch] = &planned_launches(&explain(&sinks())?).to_vec()[..] else { panic!("not one launch") };
        assert!(launch.techniques.contains(&"atomic keys") && launch.techniques.contains(&"sorted keys"));

        let found @ ((sums, extremes), means, places, _) = &dev.run(sinks())?;
        assert!(dev.run(sinks())? == *found, "a rerun differs");
        let mut groups = vec![Vec::new(); count];
        keys.iter()
            .enumerate()
            .filter(|(_, key)| (**key as usize) < count)
            .for_each(|(at, &key)| groups[key as usize].push(at));
        for (key, group) in groups.iter().enumerate() {
            let own = || group.iter().map(|&at| values[at]);
            let total =
                own().map(|value| (f64::from(value) * 1e15).round_ties_even() as i64).fold(0, i64::wrapping_add);
            assert_eq!((sums[key], extremes[key]), (total, own().reduce(f32::min).zip(own().reduce(f32::max))));
            let best = group.iter().rev().max_by(|&&a, &&b| values[a].total_cmp(&values[b]));
            assert_eq!(places[key], best.map(|at| Point { row: at / cols, col: at % cols }));
            let mean = own().map(f64::from).sum::<f64>() / group.len().max(1) as f64;
            assert!(means[key].count == group.len() as f32 && (f64::from(means[key].mean) - mean).abs() < 1e-5);
        }
    }
    Ok(())
}

#[test]
fn a_table_of_keys_and_a_table_of_edges_share_a_pass_in_any_order() -> Result<()> {
    let (dev, edges) = (device(), Bins::edges(&[0.0, 1.0, 5.0]));
    let src = dev.row(&[0i32, 1, 1, 2])?;
    for before in 0..4 {
        let counts = Vec::from_iter((0..before).map(|least| count_non_zero(src.gt(least))));
        let (_, sums, bins) = dev.run((counts, sum(&src).per_key(&src, 3), histogram(&src, edges.clone())))?;
        assert_eq!((sums, bins), (vec![0, 2, 2], vec![1, 3]));
    }
    Ok(())
}

#[test]
fn results_by_key_stay_on_the_device() -> Result<()> {
    let dev = device();
    let (src, keys) = (dev.row(&[1u8, 2, 1, 0, 3])?, dev.row(&[1i64, 1, -1, (1 << 32) + 1, 0])?);
    let (mut counts, mut peaks) = (dev.upload((2, 3), &[10u16; 6])?, dev.upload((3, 1), &[9u8; 3])?);
    dev.run((
        histogram(&src, Bins::each(3)).per_key(&keys, 2).add_to(&mut counts),
        max_val(&src).per_key(&keys, 3).write_to(&mut peaks),
    ))?;
    assert_eq!((counts.to_vec()?, peaks.to_vec()?), (vec![10, 10, 10, 10, 11, 11], vec![3, 2, 9]));
    assert_eq!(dev.pixels(min_val(&src).per_key(&keys, 2).spread())?, [1, 1, 255, 255, 3]);
    assert_eq!(dev.pixels(sum(&src).per_key(&keys, 0).spread())?, [0; 5]);
    assert_eq!(dev.pixels(sum(src.roi(.., ..0)?).per_key(1u8, 2).lazy())?, [0; 2]);
    assert_eq!(dev.run(sum(1u8).per_key(src.gt(1), 2))?, [3, 2]);

    assert_refused!(dev.run(sum(&src).per_key(&keys, (1 << 24) + 1)), LimitExceeded, "per_key", "keys");
    assert_refused!(dev.run(histogram(&src, Bins::each(256)).per_key(&keys, 1 << 24)), LimitExceeded, "bins");
    assert_refused!(dev.run(sum(&src).per_key(keys.roi(.., 1..)?, 2)), SizeMismatch);
    assert_refused!(dev.run(sum(&src).per_key(&keys, 2).write_to(&mut peaks)), SizeMismatch, "write_to");
    Ok(())
}
