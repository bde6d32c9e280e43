//! `collect`, `top_k` and `nms` at the sizes and on the data for which they take each of their ways.

use fastrand::Rng;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::fixtures::opencv;
use gridfuse_tests::model::objects::{overlaps, survivors};
use gridfuse_tests::{assert_refused, device};

/// The row-major index of a pixel.
fn index(cols: usize) -> Expr<impl PtrTraits<Value = u32>> {
    row_index() * cols as u32 + col_index()
}

fn best_first<T: PartialOrd>(scores: &[T]) -> Vec<usize> {
    let mut order = Vec::from_iter((0..scores.len()).filter(|&at| scores[at].partial_cmp(&scores[at]).is_some()));
    order.sort_by(|&a, &b| scores[b].partial_cmp(&scores[a]).unwrap());
    order
}

fn hold_top_k<T: Scalar>(name: &str, cols: usize, scores: &[T], ks: &[usize]) -> Result<()> {
    let (dev, order) = (device(), best_first(scores));
    let image = dev.upload((scores.len() / cols, cols), scores)?;
    for &k in ks {
        let found = dev.run(top_k(index(cols), &image, k))?;
        assert_eq!(found.total, order.len() as u64, "{name}");
        assert!(found.items.iter().map(|&at| at as usize).eq(order.iter().copied().take(k)), "{k} of {name}");
    }
    Ok(())
}

#[test]
fn top_k_of_noise_of_ties_and_of_a_slope() -> Result<()> {
    let (mut rng, len) = (Rng::with_seed(1), 301 * 333);
    let noise = Vec::from_iter((0..len).map(|_| if rng.u8(..) == 0 { f32::NAN } else { rng.f32() - 0.5 }));
    hold_top_k("noise", 333, &noise, &[0, 1, 100, 2500])?;
    hold_top_k("both zeros", 301, &Vec::from_iter((0..len).map(|at| [0.0f32, -0.0][at % 2])), &[1, 70])?;
    hold_top_k("a slope", 1, &Vec::from_iter((0..len).map(|at| at as f32)), &[90])?;
    hold_top_k(
        "few numbers",
        len,
        &Vec::from_iter(noise.iter().map(|&x| if x > 0.499 { x } else { f32::NAN })),
        &[500],
    )?;
    hold_top_k("no numbers", 333, &vec![f32::NAN; len], &[5])?;
    hold_top_k("bytes", 333, &Vec::from_iter((0..len).map(|_| rng.i8(..))), &[600])?;
    hold_top_k("close words", 333, &Vec::from_iter((0..len).map(|_| (1 << 40) + rng.u64(..5000))), &[30])?;
    hold_top_k("halves", 3, &[1.5, f32::NAN, -2.0, f32::INFINITY, -0.0, f32::NEG_INFINITY].map(f16::from_f32), &[9])
}

#[test]
fn top_k_of_a_large_image_at_its_limit() -> Result<()> {
    if gridfuse_tests::is_emulated() {
        gridfuse_tests::skip("sorting so many takes the emulator minutes");
        return Ok(());
    }
    let mut rng = Rng::with_seed(2);
    hold_top_k("noise", 1920, &Vec::from_iter((0..1080 * 1920).map(|_| rng.f32())), &[1000, 65_536])?;
    hold_top_k("one level", 1920, &vec![0.5f32; 1080 * 1920], &[1000, 65_536])
}

#[test]
fn nms_keeps_what_torchvision_keeps() -> Result<()> {
    let dev = device();
    let (boxes, scores) = (dev.row(&opencv::<[f32; 4]>("nms_boxes"))?, dev.row(&opencv::<f32>("nms_scores"))?);
    let classes = dev.row(&opencv::<i32>("nms_classes"))?;
    for (name, iou) in [("0", 0.0), ("25", 0.25), ("50", 0.5), ("70", 0.7)] {
        let sink = || nms(col_index(), &boxes, &scores, iou, usize::MAX);
        assert!(dev.run(sink())?.items == opencv::<u32>(&format!("nms_{name}")), "{iou}");
        assert!(dev.run(sink().per_class(&classes))?.items == opencv::<u32>(&format!("batched_nms_{name}")), "{iou}");
    }
    Ok(())
}

#[test]
fn nms_follows_a_chain_in_which_each_box_frees_the_next_but_one() -> Result<()> {
    let dev = device();
    let boxes = dev.image(1, 1100, |_, at| [at as f32, 0.0, at as f32 + 4.0, 1.0])?;
    for limit in [1000, 256, 300] {
        let found = dev.run(nms(col_index(), &boxes, 1u8, 0.5, limit))?;
        assert!(found.total == 1100 && found.items.iter().copied().eq((0..1100).step_by(2).take(limit)));
    }
    // An overlap of exactly the threshold suppresses nothing.
    assert_eq!(dev.run(nms(col_index(), boxes.roi(.., ..3)?, 1u8, 0.6, 9))?.items, [0, 1, 2]);
    Ok(())
}

#[test]
fn a_box_with_no_area_or_a_nan_overlaps_nothing() -> Result<()> {
    let dev = device();
    let whole = [0.0, 0.0, 4.0, 4.0];
    let boxes = dev.row(&[
        [1.0, 1.0, 1.0, 3.0],
        [4.0, 4.0, 0.0, 0.0],
        [f32::NAN, 0.0, 4.0, 4.0],
        whole,
        whole,
        [0.0, 0.0, 4.0, f32::NAN],
    ])?;
    assert_eq!(dev.run(nms(col_index(), &boxes, 0u8, -1.0, 9))?.items, [0, 1, 2, 3, 5]);
    Ok(())
}

#[test]
fn only_the_best_of_a_large_set_take_part() -> Result<()> {
    if gridfuse_tests::is_emulated() {
        gridfuse_tests::skip("so many boxes take the emulator minutes");
        return Ok(());
    }
    let (dev, mut rng) = (device(), Rng::with_seed(3));
    let scores = Vec::from_iter((0..200_000).map(|_| rng.f32()));
    let corners = |score: &f32| [rng.f32(), rng.f32()].map(|at| at * 30.0 + if *score < 0.5 { 99.0 } else { 0.0 });
    let boxes = Vec::from_iter(scores.iter().map(corners).map(|[x, y]| [x, y, x + 5.0, y + 5.0]));
    let found = dev.run(nms(col_index(), &dev.row(&boxes)?, &dev.row(&scores)?, 0.5, usize::MAX))?;
    let expected = survivors(&best_first(&scores), usize::MAX, |a, b| overlaps(boxes[a], boxes[b], 0.5));
    assert!(found.total == 200_000 && found.items.iter().map(|&at| at as usize).eq(expected));
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, GpuValue)]
struct Mixed {
    is_odd: bool,
    negated: i16,
    half: f64,
}

#[gpu_fn]
fn mixed(value: u8) -> Mixed {
    Mixed { is_odd: value % 2 == 1, negated: -(value as i16), half: value as f64 / 2.0 }
}

#[test]
fn a_list_holds_structs_up_to_its_capacity_and_zeros_after_them() -> Result<()> {
    let dev = device();
    let (src, mut list) = (dev.row(&[3u8, 0, 8, 5, 9])?, dev.list::<Mixed>(3)?);
    assert_eq!((list.to_vec()?, list.total()?, list.capacity()), (vec![], 0, 3));
    dev.run(top_k(mixed(&src), &src, 100).write_to(&mut list))?;
    assert_eq!((list.to_vec()?, list.total()?), ([9, 8, 5].map(mixed::host).to_vec(), 5));

    dev.run(collect(mixed(&src), 1).mask(src.lt(6)).write_to(&mut list).mask(&src))?;
    let whole = dev.run(collect(&list, 9))?.items;
    assert_eq!((whole, list.total()?), (vec![mixed::host(3), Mixed::default(), Mixed::default()], 2));

    let nothing = src.roi(.., ..0)?;
    dev.run(nms(mixed(nothing), [0.0; 4], nothing, 0.5, 9).write_to(&mut list))?;
    assert_eq!((dev.run(collect(&list, 9))?.items, list.total()?), (vec![Mixed::default(); 3], 0));
    assert_eq!(dev.run(top_k(nothing, nothing, 4))?.items, []);

    let mut none = dev.list::<u8>(0)?;
    dev.run(collect(&src, 9).write_to(&mut none))?;
    assert_eq!((none.to_vec()?, none.total()?), (vec![], 5));
    Ok(())
}

#[test]
fn a_list_of_an_update_has_the_old_values() -> Result<()> {
    let dev = device();
    let mut image = dev.image(50, 70, |row, col| (row + col) as u8)?;
    let (first, best) =
        dev.run(update_with(&mut image, |old| (old * 0, (collect(old, 2).mask(old.gt(100)), top_k(old, old, 2)))))?;
    assert_eq!((first.items, best.items, dev.run(sum(&image))?), (vec![101, 101], vec![118, 117], 0));
    Ok(())
}

#[test]
fn bad_parameters_are_refused_and_the_list_stays() -> Result<()> {
    let dev = device();
    let (src, mut list) = (dev.row(&[3u8, 4])?, dev.list::<u8>(2)?);
    dev.run(collect(&src, 2).write_to(&mut list))?;
    assert_refused!(dev.run(top_k(&src, &src, 65_537).write_to(&mut list)), LimitExceeded, "top_k", "65536");
    for iou in [f32::NAN, f32::INFINITY] {
        assert_refused!(dev.run(nms(&src, [0.0; 4], &src, iou, 1).write_to(&mut list)), InvalidParameter, "iou");
    }
    assert_refused!(dev.run(top_k(&src, src.roi(.., ..1)?, 1)), SizeMismatch, "top_k");
    assert_refused!(dev.run(collect(row_index(), 1)), NoSize, "collect");
    assert_refused!(dev.run(top_k(0u8, constant(0u8, (1 << 16, 1 << 16)), 1)), LimitExceeded, "pixels");
    assert_refused!(dev.list::<u8>(1 << 31), LimitExceeded);
    assert_eq!(list.to_vec()?, [3, 4]);
    Ok(())
}
