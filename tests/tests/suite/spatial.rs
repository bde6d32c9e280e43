//! Sampling and stencils by example: coordinates at their limits, what fuses, and what compiles anew.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{alone, device};

const MIRROR: Border<u8> = Border::Reflect101;

#[test]
fn large_resizes_have_exact_coordinates() -> Result<()> {
    let dev = device();
    let cols = 1_000_003;
    let stripes = dev.image(1, 1_400_017, |_, col| (col % 2 * 65_535) as u16)?;
    let from = stripes.size().cols;
    for (col, found) in dev.pixels(resize(&stripes, (1, cols), Inter::Linear))?.into_iter().enumerate() {
        let position = (col as f64 + 0.5) * from as f64 / cols as f64 - 0.5;
        let expected = 65_535.0 * (1.0 - (position % 2.0 - 1.0).abs());
        assert!((f64::from(found) - expected).abs() <= 0.51, "column {col} is {found}, not {expected}");
    }
    Ok(())
}

#[test]
fn nearest_is_exact_on_the_longest_sides() -> Result<()> {
    const LONGEST: usize = i32::MAX as usize;
    let dev = device();
    for (from, to) in
        [(LONGEST, LONGEST - 1), (LONGEST - 1, LONGEST), (3, LONGEST), (LONGEST, 100), (6, 100), (200, 100)]
    {
        let columns = resize(constant(0, (1, from)) + col_index(), (1, to), Inter::Nearest);
        for first in [0, to / 3 - 20, to - 50] {
            let found = dev.pixels(crop(columns, Rect { row: 0, col: first, rows: 1, cols: 50 }))?;
            let expected: Vec<_> = (first..first + 50).map(|col| ((2 * col + 1) * from / (2 * to)) as u32).collect();
            assert_eq!(found, expected, "{from} columns to {to}, from {first} on");
        }
    }
    Ok(())
}

#[test]
fn area_of_a_whole_image_is_its_mean() -> Result<()> {
    let dev = device();
    let src = dev.image(90, 1001, |row, col| 65_535 - ((row + col) % 2 * 2) as u16)?;
    assert_eq!(dev.pixels(resize(&src, (1, 1), Inter::Area))?, [65_534]);
    Ok(())
}

#[test]
fn no_coordinate_reads_outside_the_view() -> Result<()> {
    let dev = device();
    let parent = dev.image(5, 7, |row, col| if (1..4).contains(&row) && (2..5).contains(&col) { 10u8 } else { 255 })?;
    let view = parent.roi(1..4, 2..5)?;
    let far =
        [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 2_147_483_648.0, -2_147_483_648.0, 4.3e9];
    let (wild, boxes) = (dev.row(&far)?, dev.row(&far.map(|far| [far, 0.0, far, 3.0]))?);
    for (border, expected) in [(Border::Constant(7), 7), (Border::Replicate, 10), (MIRROR, 10), (Border::Wrap, 10)] {
        let (across, down) =
            (remap(view, &wild, 1.0, Inter::Linear, border), remap(view, 1.0, &wild, Inter::Nearest, border));
        assert_eq!(dev.pixels(merge((across, down)))?, [[expected; 2]; 8], "{border:?}");
        assert_eq!(dev.pixels(crop_boxes(view, &boxes, (1, 1), Inter::Linear, border))?, [expected; 8], "{border:?}");
    }
    Ok(())
}

#[test]
fn the_horizon_of_a_perspective_is_outside() -> Result<()> {
    let dev = device();
    let back = Warp::perspective([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-1.0, 0.0, 1.0]]).inverse();
    assert_eq!(dev.pixels(warp(&dev.row(&[5u8, 6])?, back, (1, 3), Inter::Linear, Border::Constant(7)))?, [5, 7, 7]);
    Ok(())
}

#[test]
fn whole_boxes_give_what_rectangles_give() -> Result<()> {
    let dev = device();
    let src = dev.image(20, 30, |row, col| (row * 30 + col) as u16)?;
    let rects = [Rect { row: 2, col: 3, rows: 12, cols: 18 }, Rect { row: 0, col: 20, rows: 20, cols: 10 }];
    let boxes = dev.row(&rects.map(|r| [r.col, r.row, r.col + r.cols, r.row + r.rows].map(|edge| edge as f32)))?;
    let boxed = dev.pixels(crop_boxes(&src, &boxes, (6, 9), Inter::Nearest, Border::Wrap))?;
    assert_eq!(boxed, dev.pixels(crops(&src, &rects, (6, 9), Inter::Nearest))?);
    Ok(())
}

#[test]
fn thousands_of_rectangles_and_none() -> Result<()> {
    let dev = device();
    let src = dev.image(50, 60, |row, col| (row * 60 + col) as u16)?;
    let rects: Vec<_> = (0..3000).rev().map(|at| Rect { row: at / 60, col: at % 60, rows: 1, cols: 1 }).collect();
    let expected: Vec<u16> = (0..3000).rev().flat_map(|at| [at; 3]).collect();
    assert_eq!(dev.pixels(crops(&src, &rects, (3, 1), Inter::Linear))?, expected);
    assert_eq!(dev.eval(crops(&src, &[], (3, 4), Inter::Linear))?.size(), Size { rows: 0, cols: 4 });
    Ok(())
}

#[test]
fn nv12_becomes_a_letterboxed_half_tensor_in_one_launch() -> Result<()> {
    let dev = device();
    let luma = dev.image(36, 64, |row, col| (row * 5 + col * 3) as u8)?;
    let chroma = dev.image(18, 32, |row, col| [(row * 14) as u8, (col * 8) as u8])?;
    let frame = nv12_to_rgb(&luma, &chroma, YuvMatrix::Bt709);
    let letterboxed =
        pad(resize(frame.cast::<f32>(), (9, 16), Inter::Linear), (3, 4), (0, 0), Border::Constant([114.0; 3]));
    let mut tensor = dev.zeros::<f16>((3 * 16, 16))?;
    let sink = store_planar((letterboxed / 255.0).cast::<f16>(), 1, &mut tensor);
    assert_eq!(explain(&sink)?.launches(), 1);
    dev.run(sink)?;

    let small = dev.pixels(resize(dev.eval(frame)?.cast::<f32>(), (9, 16), Inter::Linear))?;
    let padded = [&[[114.0; 3]; 3 * 16][..], &small, &[[114.0; 3]; 4 * 16]].concat();
    let planes = (0..3).flat_map(|channel| padded.iter().map(move |pixel| f16::from_f32(pixel[channel] / 255.0)));
    assert_eq!(tensor.to_vec()?, planes.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn halves_are_filtered_in_f32() -> Result<()> {
    let dev = device();
    let src = dev.image(5, 9, |row, col| f16::from_f32((row * 31 + col * 17) as f32 % 23.0 / 7.0 - 1.0))?;
    let wide = src.cast::<f32>();
    let own = merge((gaussian_blur(&src, 5, 0.0, Border::Reflect), median(&src, 3, Border::Reflect)));
    let through_f32 = merge((gaussian_blur(wide, 5, 0.0, Border::Reflect), median(wide, 3, Border::Reflect)));
    assert_eq!(dev.pixels(own)?, dev.pixels(through_f32.cast::<f16>())?);
    Ok(())
}

/// A network of minima and maxima is right if it is right on zeros and ones. It first sorts the columns, so only the
/// number of ones in each column matters.
#[test]
fn the_median_of_every_pattern_of_bits() -> Result<()> {
    let (dev, patterns) = (device(), 6usize.pow(5));
    let ones = |col: usize| col / 5 / 6usize.pow(col as u32 % 5) % 6;
    let src = dev.image(5, 5 * patterns, |row, col| u8::from((row + col / 7) % 5 < ones(col)))?;
    let medians = dev.eval(median(&src, 5, MIRROR))?.roi(2..3, ..)?.to_vec()?;
    for first in (0..patterns).map(|pattern| 5 * pattern) {
        let count: usize = (first..first + 5).map(ones).sum();
        assert_eq!(medians[first + 2], u8::from(count > 12), "the window from column {first}");
    }
    Ok(())
}

#[test]
fn an_update_can_be_the_map_of_a_remap() -> Result<()> {
    let dev = device();
    let (table, mut x) = (dev.row(&[10.0f32, 20.0, 40.0])?, dev.row(&[1.5f32, 0.0])?);
    dev.run(update(&mut x, |old| remap(&table, old, 0.0, Inter::Linear, Border::Replicate)))?;
    assert_eq!(x.to_vec()?, [30.0, 10.0]);
    Ok(())
}

#[test]
fn a_stencil_reads_its_source_once_and_computes_it_once() -> Result<()> {
    let src = device().zeros::<f32>((300, 400))?;
    let smooth = gaussian_blur(sqrt(&src), 5, 0.0, Border::Reflect);
    let plan = explain(&(sum(sobel_x(smooth, Border::Reflect)), max_val(sobel_y(smooth, Border::Reflect))))?;
    assert_eq!((plan.launches(), plan.bytes_read()), (1, 300 * 400 * 4), "{plan}");
    assert_eq!(plan.to_string().to_lowercase().matches("sqrt").count(), 1, "{plan}");
    Ok(())
}

#[test]
fn source_grows_linearly_with_a_chain_and_with_separable_taps() -> Result<()> {
    let (src, arena) = (device().zeros::<u8>((300, 400))?, Arena::new());
    let length = |stages: usize, taps: usize| -> Result<usize> {
        let end = (0..stages).fold(arena.share(&src), |src, _| arena.share(box_blur(src, (taps, taps), MIRROR)));
        Ok(explain(&sum(end))?.cuda_source().len())
    };
    for [(stages, taps), four_times] in [[(6, 5), (24, 5)], [(1, 31), (1, 127)]] {
        let (short, long) = (length(stages, taps)?, length(four_times.0, four_times.1)?);
        assert!(long <= 4 * short, "{short} bytes became {long}");
    }
    Ok(())
}

#[test]
fn a_long_chain_is_split_where_the_plan_says() -> Result<()> {
    let (dev, arena) = (device(), Arena::new());
    let src = dev.image(40, 70, |row, col| (row * col * 37) as u8)?;
    let end = (0..6).fold(arena.share(&src), |src, _| arena.share(gaussian_blur(src, 5, 0.0, MIRROR)));
    let plan = explain(&sum(end))?;
    assert!((2..6).contains(&plan.launches()), "{plan}");
    assert_eq!(plan.bytes_written(), (plan.launches() as u64 - 1) * 40 * 70, "{plan}");
    let mut unfused = dev.eval(&src)?;
    for _ in 0..6 {
        unfused = dev.eval(gaussian_blur(&unfused, 5, 0.0, MIRROR))?;
    }
    assert_eq!(dev.pixels(end)?, unfused.to_vec()?);
    Ok(())
}

#[test]
fn new_weights_matrices_rectangles_and_sizes_compile_nothing() -> Result<()> {
    alone(&[], || {
        let dev = device();
        let src = dev.image(64, 64, |row, col| (row + col) as u8)?;
        let misses = |step: usize| -> Result<u64> {
            let (before, number, border) = (dev.stats(), step as f64, Border::Constant(step as u8));
            let (rects, size) = ([Rect { row: step, col: 1, rows: 9 + step, cols: 20 }; 2], (16, 32 * step));
            let turned =
                warp(&src, Warp::affine([[1.0, number, 0.0], [0.0, 1.0, number]]), size, Inter::Linear, border);
            let scaled = resize(crops(&src, &rects, (8, 40), Inter::Nearest), size, Inter::Nearest);
            dev.run(sum(gaussian_blur(
                filter(turned + scaled, (1, 3), &[number, 0.5, 0.0], border),
                3,
                number,
                border,
            )))?;
            Ok((dev.stats().compiles + dev.stats().disk_hits) - (before.compiles + before.disk_hits))
        };
        assert_eq!([misses(1)?, misses(2)?, misses(3)?], [1, 0, 0]);
        Ok(())
    })
}

#[test]
fn a_tap_of_no_weight_spreads_no_nan_and_no_infinity() -> Result<()> {
    let (dev, arena) = (device(), Arena::new());
    let depths = [1.0, 2.0, f32::INFINITY, 4.0, f32::NAN, 6.0, -7.0, f32::NEG_INFINITY, 9.0];
    let (src, boxes) = (dev.upload((3, 3), &depths)?, dev.row(&[[0.0, 0.0, 3.0, 3.0]])?);
    let (no_data, still) = (Border::Constant(f32::NAN), Warp::affine([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]));
    let (x, y) = (constant(0.0, (3, 3)) + col_index().cast::<f32>(), row_index().cast::<f32>());
    let whole = [Rect { row: 0, col: 0, rows: 3, cols: 3 }];
    for inter in [Inter::Linear, Inter::Cubic] {
        for (name, same) in [
            ("resize", arena.share(resize(&src, (3, 3), inter))),
            ("resize of f16", arena.share(resize(src.cast::<f16>(), (3, 3), inter).cast::<f32>())),
            ("crops", arena.share(crops(&src, &whole, (3, 3), inter))),
            ("crop_boxes", arena.share(crop_boxes(&src, &boxes, (3, 3), inter, no_data))),
            ("warp", arena.share(warp(&src, still, (3, 3), inter, no_data))),
            ("remap", arena.share(remap(&src, x, y, inter, no_data))),
        ] {
            assert_eq!(format!("{:?}", dev.pixels(same)?), format!("{depths:?}"), "{name}, {inter:?}");
        }
    }
    let bytes = dev.row(&[1u8, 2])?;
    assert_eq!(dev.pixels(warp(bytes.cast::<f32>(), still, (1, 2), Inter::Linear, no_data))?, [1.0, 2.0]);
    let halfway = dev.pixels(resize(&dev.row(&[1.0, f32::NAN])?, (1, 1), Inter::Linear))?;
    assert!(halfway[0].is_nan(), "a tap that has weight still counts");
    Ok(())
}

#[test]
fn an_even_window_reaches_further_back_and_its_ties_go_to_even() -> Result<()> {
    let (dev, edge) = (device(), Border::Replicate);
    let src = dev.row(&[0i16, 1, 2, 3, -4, -1, -6])?;
    assert_eq!(dev.pixels(box_blur(&src, (1, 2), edge))?, [0, 0, 2, 2, 0, -2, -4]);
    assert_eq!(dev.pixels(erode(&src, (2, 2), edge))?, [0, 0, 1, 2, -4, -4, -6]);
    assert_eq!(dev.pixels(filter(&src, (1, 2), &[10.0, 1.0], edge))?, [0, 1, 12, 23, 26, -41, -16]);
    // Of 98, 147 is one and a half, and its product with the reciprocal is less.
    let wide = dev.image(1, 98, |_, col| if col == 0 { 147i64 } else { 0 })?;
    assert_eq!(dev.pixels(box_blur(&wide, (1, 98), Border::Wrap))?, [2; 98]);
    Ok(())
}
