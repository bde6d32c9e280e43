//! Filters that widen with the shrink, and letterboxes.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::fixtures::photo;
use gridfuse_tests::{assert_refused, device};

const FILTERS: [Inter; 3] = [Inter::LinearAntialias, Inter::CubicAntialias, Inter::Lanczos3];

#[test]
fn every_pixel_of_the_source_counts() -> Result<()> {
    let dev = device();
    let stripes = dev.row(&[0.0f32, 0.0, 0.0, 224.0, 0.0, 0.0, 0.0, 0.0])?;
    assert_eq!(dev.pixels(resize(&stripes, (1, 2), Inter::LinearAntialias).cast::<u8>())?, [40, 24]);
    Ok(())
}

#[test]
fn a_filter_keeps_an_image_of_its_own_size_and_its_holes() -> Result<()> {
    let (dev, pixels) = (device(), [1.0, 2.0, f32::INFINITY, 4.0, -5.0]);
    let src = dev.row(&pixels)?;
    for inter in FILTERS {
        assert_eq!(dev.pixels(resize(&src, (1, 5), inter))?, pixels, "{inter:?}");
    }
    Ok(())
}

#[test]
fn nothing_is_clamped_or_rounded_between_the_axes() -> Result<()> {
    let dev = device();
    let chessboard = dev.image(6, 6, |row, col| 255 * ((row / 2 + col / 2) % 2) as u8)?;
    let exact = resize(chessboard.cast::<f32>(), (17, 19), Inter::Lanczos3);
    assert!(dev.run(max_val(exact))? > Some(300.0), "the filter overshoots");
    assert_eq!(dev.pixels(resize(&chessboard, (17, 19), Inter::Lanczos3))?, dev.pixels(exact.cast::<u8>())?);
    Ok(())
}

/// `crop_boxes` takes both axes at once, and the others one after the other.
#[test]
fn a_crop_and_a_box_are_what_resize_gives() -> Result<()> {
    let (dev, size, rect) = (device(), (25, 32), Rect { row: 30, col: 41, rows: 100, cols: 64 });
    let photo = photo(&dev)?;
    let part = photo.roi(30..130, 41..105)?.cast::<f32>();
    let whole = constant([0.0, 0.0, 64.0, 100.0], (1, 1));
    for inter in FILTERS {
        let resized = dev.pixels(resize(part, size, inter))?;
        assert_eq!(dev.pixels(crops(photo.cast::<f32>(), &[rect], size, inter))?, resized, "{inter:?}");
        assert_eq!(dev.pixels(crop_boxes(part, whole, size, inter, Border::Wrap))?, resized, "{inter:?}");
    }
    Ok(())
}

#[test]
fn a_box_by_area_may_be_fractional_reversed_empty_or_far_away() -> Result<()> {
    let dev = device();
    let src = dev.row(&[8u8, 16, 40, 80])?;
    let ends = [[0.0, 4.0], [3.5, 0.5], [2.5, 2.5], [3.0, 7.0], [-1e30, 1e30], [f32::NAN, 1.0]];
    let boxes = dev.row(&ends.map(|[from, to]| [from, 0.0, to, 1.0]))?;
    let found = dev.pixels(crop_boxes(&src, &boxes, (1, 2), Inter::Area, Border::Constant(2)))?;
    assert_eq!(found, [12, 60, 53, 13, 40, 40, 41, 2, 2, 2, 2, 2]);
    Ok(())
}

#[test]
fn a_large_shrink_keeps_its_precision() -> Result<()> {
    let dev = device();
    let level = dev.eval(constant(65_001u16, (1, 2_000_000)))?;
    assert_eq!(dev.pixels(resize(&level, (1, 2), Inter::CubicAntialias))?, [65_001; 2]);
    Ok(())
}

#[test]
fn a_mean_of_huge_values_is_finite() -> Result<()> {
    for inter in FILTERS {
        let shrunk = device().pixels(resize(constant(-3.4e38f32, (9, 40)), (2, 3), inter))?;
        assert!(shrunk.iter().all(|value| (value / -3.4e38 - 1.0).abs() < 1e-5), "{inter:?}: {shrunk:?}");
    }
    Ok(())
}

#[test]
fn a_column_made_a_row_or_a_row_a_column_needs_no_image_of_both_sizes() -> Result<()> {
    for (from, to) in [((3000, 1), (1, 3000)), ((1, 3000), (3000, 1))] {
        let mut totals = Device::cpu().zeros::<u64>((1, 1))?;
        let plan = explain(&sum(resize(constant(1u8, from), to, Inter::Lanczos3)).write_to(&mut totals))?;
        assert!(plan.bytes_written() < 10_000, "{plan}");
    }
    Ok(())
}

#[test]
fn only_scaling_takes_a_filter() -> Result<()> {
    let (dev, edge) = (device(), Border::Replicate);
    let src = dev.row(&[1.0f32])?;
    assert_refused!(dev.eval(remap(&src, &src, &src, Inter::Lanczos3, edge)), InvalidParameter, "remap", "Lanczos3");
    let (long, boxes) = (constant(0.0, (1, 1 << 27)), constant([0.0; 4], (1, 1)));
    assert_refused!(dev.eval(crop_boxes(long, boxes, (1, 1), Inter::Area, edge)), LimitExceeded, "crop_boxes");
    assert_eq!(dev.pixels(resize(&src, (3, 0), Inter::Lanczos3))?, []);
    Ok(())
}

#[test]
fn a_letterbox_rounds_its_sides_and_pads_the_far_side_more() {
    let rect = |from, to| {
        let Rect { row, col, rows, cols } = Letterbox::new(from, to).rect();
        [row, col, rows, cols]
    };
    assert_eq!(rect((1080, 1920), (640, 640)), [140, 0, 360, 640]);
    assert_eq!(rect((6, 3), (2, 2)), [0, 0, 2, 1]);
    assert_eq!(rect((3, 1), (8, 8)), [0, 2, 8, 3]);
    assert_eq!(rect((1, 1000), (10, 10)), [4, 0, 1, 10]);
    assert_eq!(rect((0, 5), (4, 4)), [0; 4]);
    assert_eq!(rect((usize::MAX, 1), (usize::MAX, usize::MAX))[2..], [usize::MAX, 1]);

    let (fit, corners) = (Letterbox::new((200, 100), (50, 75)), [20.0, 40.0, 100.0, 200.0]);
    assert_eq!(fit.from_source(corners), [30.0, 10.0, 50.0, 50.0]);
    assert_eq!(fit.to_source(fit.from_source(corners)), corners);
}

#[test]
fn a_letterbox_is_one_launch() -> Result<()> {
    let dev = device();
    let mut boxed = Device::cpu().zeros::<[u8; 3]>((640, 640))?;
    for size in [(2160, 3840), (100, 900)] {
        let frame = Device::cpu().zeros::<[u8; 3]>(size)?;
        assert_eq!(explain(&store(letterbox(&frame, boxed.size(), Inter::Linear, [1; 3]), &mut boxed))?.launches(), 1);
    }
    let (frame, mut tensor) = (dev.upload((1, 2), &[[8u8, 0, 0]; 2])?, dev.zeros::<f32>((3 * 2, 2))?);
    let boxed = letterbox(&frame, (2, 2), Inter::Linear, [1; 3]);
    let sinks = (store_planar(boxed.cast::<f32>(), 1, &mut tensor), sum(boxed));
    assert_eq!(explain(&sinks)?.launches(), 1);
    assert_eq!(dev.run(sinks)?, ((), [18, 2, 2]));

    assert_eq!(dev.eval(letterbox(&frame, (0, 5), Inter::Linear, [1; 3]))?.size(), Size { rows: 0, cols: 5 });
    assert_refused!(
        dev.eval(letterbox(frame.roi(.., ..0)?, (2, 2), Inter::Area, [1; 3])),
        InvalidParameter,
        "letterbox"
    );
    Ok(())
}
