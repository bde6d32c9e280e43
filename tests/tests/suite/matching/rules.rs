//! The rules, on values worked out by hand.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{Tester, device};

use super::{both_paths, listed};

/// Descriptors of one number each.
fn column(dev: &Tester, values: &[f32]) -> Result<Mat<f32>> {
    dev.upload((values.len(), 1), values)
}

#[test]
fn ties_go_to_the_lower_row_and_nan_never_matches() -> Result<()> {
    const INF: f64 = f64::INFINITY;
    for dev in both_paths(Policy::default()) {
        let query = column(&dev, &[1.0, f32::NAN])?;
        let train = column(&dev, &[f32::INFINITY, 2.0, f32::NAN, 0.0, 1.0, f32::NEG_INFINITY])?;
        let all = [(0, 4, 0.0), (0, 1, 1.0), (0, 3, 1.0), (0, 0, INF), (0, 5, INF)];
        for k in 1..=7 {
            assert_eq!(listed(&dev.run(knn_match(&query, &train, Norm::L2, k))?), all[..k.min(5)]);
        }
        for (radius, count) in [(-1.0, 0), (-0.0, 1), (1f64.next_down(), 1), (1.0, 3), (f64::MAX, 3), (INF, 5)] {
            assert_eq!(listed(&dev.run(radius_match(&query, &train, Norm::L2, radius))?), all[..count], "{radius}");
        }
    }
    Ok(())
}

#[test]
fn an_empty_set_gives_no_matches() -> Result<()> {
    let dev = device();
    let (some, none, shapeless) = (dev.zeros::<u8>((3, 32))?, dev.zeros((0, 32))?, dev.zeros((0, 0))?);
    for (query, train) in [(&some, &none), (&none, &some), (&some, &shapeless), (&shapeless, &some)] {
        let mut matrix = dev.zeros::<f32>((query.size().rows, train.size().rows))?;
        let sinks = (
            knn_match(query, train, Norm::L2, 2),
            radius_match(query, train, Norm::L2, 1.0),
            distance_matrix(query, train, Norm::L2, &mut matrix),
        );
        assert_eq!(explain(&sinks)?.launches(), 0);
        let (nearest, near, ()) = dev.run(sinks)?;
        assert!(nearest.is_empty() && near.is_empty() && nearest.of(0).is_empty());
    }
    Ok(())
}

#[test]
fn descriptors_and_masks_are_expressions() -> Result<()> {
    let dev = device();
    // The descriptors are the columns: (1, 0), (2, 0), (4, 4) and (9, 4).
    let columns = dev.upload((2, 4), &[1u8, 2, 4, 9, 0, 0, 4, 4])?;
    let rows = transpose(&columns).cast::<f32>();
    let others = dev.run(knn_match(rows, rows, Norm::L1, 1).mask(row_index().ne(col_index())))?;
    assert_eq!(listed(&others), [(0, 1, 1.0), (1, 0, 1.0), (2, 3, 5.0), (3, 2, 5.0)]);

    // A mask with taps: the diagonal, widened by one.
    let diagonal = dev.image(4, 4, |row, col| u8::from(row == col))?;
    let band = dilate(&diagonal, (1, 3), Border::Constant(0));
    let later = dev.run(radius_match(rows, rows, Norm::L1, 99.0).mask(band).mask(row_index().lt(col_index())))?;
    assert_eq!(listed(&later), [(0, 1, 1.0), (1, 2, 6.0), (2, 3, 5.0)]);
    Ok(())
}

#[test]
fn a_matrix_is_cast_and_stays_in_its_view() -> Result<()> {
    let dev = device();
    let (query, train) = (column(&dev, &[0.0, f32::NAN])?, column(&dev, &[1.5, 2.5, 300.0])?);
    let mut parent = dev.image(3, 5, |_, _| 9u8)?;
    dev.run(distance_matrix(&query, &train, Norm::L1, parent.roi_mut(1.., 1..4)?))?;
    assert_eq!(parent.to_vec()?, [9, 9, 9, 9, 9, 9, 2, 2, 255, 9, 9, 0, 0, 0, 9]);
    Ok(())
}

#[test]
fn sinks_beside_a_radius_search_act_once() -> Result<()> {
    let dev = device();
    let (set, mut calls) = (column(&dev, &[0.0, 1.0, 5.0])?, dev.zeros::<u32>((1, 1))?);
    let close = [(0, 0, 0.0), (0, 1, 2.0), (1, 1, 0.0), (1, 0, 2.0), (2, 2, 0.0)];
    let search = || radius_match(&set * 2.0, &set * 2.0, Norm::L1, 2.0);
    let pending = dev.submit((sum(&set), search(), update(&mut calls, |old| old + 1), search()))?;
    let (total, first, (), second) = pending.wait()?;
    assert_eq!((total, calls.to_vec()?), (6.0, vec![1]));
    assert_eq!([listed(&first), listed(&second)], [close; 2]);

    let (near, total) = dev.submit((search(), sum(&set)))?.wait()?;
    assert_eq!((listed(&near), total), (close.to_vec(), 6.0));
    Ok(())
}

#[test]
fn the_ratio_test_and_the_cross_check_keep_the_best_of_a_query() -> Result<()> {
    let dev = device();
    let (left, right) = (column(&dev, &[1.0, 3.0, 4.0, 20.0])?, column(&dev, &[0.0, 9.0, 20.0, 20.0])?);
    let (forward, backward) =
        dev.run((knn_match(&left, &right, Norm::L2, 2), knn_match(&right, &left, Norm::L2, 2)))?;
    assert_eq!(listed(&forward.ratio_test(0.5)?), [(0, 0, 1.0)]);
    assert_eq!(listed(&forward.ratio_test(1.0)?), [(0, 0, 1.0), (1, 0, 3.0), (2, 0, 4.0)]);
    assert_eq!(listed(&forward.cross_check(&backward)), [(0, 0, 1.0), (3, 2, 0.0)]);
    assert_eq!(listed(&forward.ratio_test(1.0)?.cross_check(&backward)), [(0, 0, 1.0)]);
    assert!(forward.of(4).is_empty() && forward.of(usize::MAX).is_empty());

    let alone = dev.run(knn_match(&left, right.roi(..1, ..)?, Norm::L2, 2))?;
    assert_eq!((alone.len(), alone.ratio_test(0.8)?.len()), (4, 0));
    Ok(())
}

#[test]
fn paired_rows_of_any_length_have_their_distances() -> Result<()> {
    let dev = device();
    for (rows, len) in [(300, 3), (40, 61), (3, 5000)] {
        let [a, b] = [1, 7].map(|step| move |row: usize, col: usize| (row * 31 + col * col * step) as u8);
        let bits = |row| (0..len).map(|col| f64::from((a(row, col) ^ b(row, col)).count_ones())).sum();
        let (a, b) = (dev.image(rows, len, a)?, dev.image(rows, len, b)?);
        assert_eq!(dev.run(distance(&a, &b, Norm::Hamming).per_row())?, (0..rows).map(bits).collect::<Vec<f64>>());
    }
    Ok(())
}

#[test]
fn a_search_takes_one_launch_and_no_matrix() -> Result<()> {
    let dev = Device::cpu();
    for (queries, trains) in [(1, 1 << 20), (1 << 20, 10), (1 << 15, 1 << 15)] {
        let (query, train) = (dev.zeros::<u8>((queries, 32))?, dev.zeros::<u8>((trains, 32))?);
        let plan = explain(&knn_match(&query, &train, Norm::Hamming, 2))?;
        assert_eq!((plan.launches(), plan.bytes_read(), plan.bytes_written()), (1, 32 * (queries + trains) as u64, 0));
        let text = plan.to_string();
        let before = |phrase| text.split_once(phrase)?.0.split_whitespace().last()?.parse::<usize>().ok();
        assert!(text.contains("tensor cores") && before(" blocks; reads") >= Some(132), "{text}");
        assert!(before(" B of scratch").is_some_and(|bytes| bytes <= 64 * queries + (8 << 20)), "{text}");
    }
    Ok(())
}
