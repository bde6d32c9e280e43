//! `distance_transform` and `match_template`: their rules at the edges, and bad input.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::fixtures::photo;
use gridfuse_tests::{assert_refused, device};

/// Sizes on either side of a word of rows, of each further pass, and of squares that 32 bits hold.
#[test]
fn distances_to_a_few_zeros_are_exact_at_any_size() -> Result<()> {
    let dev = device();
    for (rows, cols) in
        [(1, 1), (32, 16), (33, 17), (200, 257), (3, 4097), (5000, 2), (1, 46_339), (2, 50_000), (70_000, 1)]
    {
        for count in [1, 7] {
            let zeros: Vec<_> = (0..count).map(|at| (at * at * 7919 % rows, (cols - 1) * (at * 5 % 7) / 7)).collect();
            let mask = dev.image(rows, cols, |row, col| !zeros.contains(&(row, col)))?;
            for (at, found) in dev.pixels(distance_transform(&mask))?.into_iter().enumerate() {
                let squares = zeros.iter().map(|&(y, x)| y.abs_diff(at / cols).pow(2) + x.abs_diff(at % cols).pow(2));
                assert_eq!(found, (squares.min().unwrap() as f64).sqrt() as f32, "pixel {at} of {rows}x{cols}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_mask_with_no_zero_and_one_with_no_pixels() -> Result<()> {
    let dev = device();
    assert_eq!(dev.pixels(distance_transform(constant(-1i16, (2, 20))))?, [f32::INFINITY; 40]);
    assert_eq!(dev.pixels(distance_transform(constant(true, (0, 20))))?, []);
    assert_refused!(dev.eval(distance_transform(true)), NoSize, "distance_transform");
    Ok(())
}

#[test]
fn a_template_is_found_and_a_new_one_compiles_nothing() -> Result<()> {
    let dev = Device::best()?;
    let photo = photo(&dev)?;
    let scene = photo.roi(100..200, 300..420)?;
    let mut compiles = Vec::new();
    for (rows, cols) in [(9, 11), (12, 7), (10, 10)] {
        let scores = match_template(scene, scene.roi(40..40 + rows, 70..70 + cols)?, Score::Ncc);
        let best = dev.run(min_max_loc(scores))?.unwrap();
        assert_eq!((best.max, best.max_at), (1.0, Point { row: 40, col: 70 }));
        compiles.push(dev.stats().compiles);
    }
    assert_eq!(compiles, [compiles[0]; 3]);
    Ok(())
}

#[test]
fn a_flat_window_or_template_scores_zero() -> Result<()> {
    let dev = device();
    let (src, ramp) = (dev.row(&[0.1f32, 0.1, 0.1, 0.2, 0.3, f32::NAN])?, dev.row(&[1e6f32, 1e6 + 1.0, 1e6 + 2.0])?);
    let scores = dev.pixels(match_template(&src, &ramp, Score::Ncc))?;
    assert!(scores[0] == 0.0 && (scores[2] - 1.0).abs() < 1e-6 && scores[3].is_nan(), "{scores:?}");
    assert_eq!(dev.pixels(match_template(&ramp, constant(0.7, (1, 2)), Score::Ncc))?, [0.0; 2]);
    Ok(())
}

#[test]
fn the_largest_template_of_the_brightest_pixels_is_summed_exactly() -> Result<()> {
    let dev = device();
    let src = dev.image(255, 256, |row, col| u16::MAX - u16::from((row, col) == (9, 9)))?;
    let template = src.roi(.., ..255)?;
    assert_eq!(dev.pixels(match_template(&src, template, Score::Ncc))?, [1.0, (-1.0 / 65_024.0f64) as f32]);
    assert_eq!(dev.pixels(match_template(&src, template, Score::SquaredDifference))?, [0.0, 2.0]);
    let white = constant(255u8, (255, 255));
    assert_eq!(dev.pixels(match_template(white, white, Score::Correlation))?, [255u32.pow(4) as f32]);
    Ok(())
}

#[test]
fn a_template_that_cannot_fit_is_refused() -> Result<()> {
    let (dev, src) = (device(), constant(0u8, (4, 300)));
    let scores = |size: (usize, usize)| dev.eval(match_template(src, constant(0u8, size), Score::Ncc));
    assert_refused!(scores((5, 1)), InvalidParameter, "match_template", "5x1 does not fit", "4x300");
    assert_refused!(scores((1, 256)), LimitExceeded, "match_template", "255");
    assert_refused!(scores((0, 1)), InvalidParameter, "match_template", "0x1");
    Ok(())
}

#[test]
fn a_dead_pixel_on_a_flat_ground_matches_itself() -> Result<()> {
    let ground = |level: f32| select((row_index() + col_index()).eq(0), 0.0, constant(level, (255, 255)));
    assert_eq!(device().pixels(match_template(ground(0.7), ground(0.3), Score::Ncc))?, [1.0]);
    Ok(())
}

#[test]
fn a_computed_source_is_stored_before_it_is_searched() -> Result<()> {
    let frame = Device::cpu().zeros::<[u8; 3]>((1080, 1920))?;
    let (whole, part) = (rgb_to_gray(&frame), rgb_to_gray(frame.roi(..31, ..31)?));
    let plan = explain(&arg_max(match_template(whole, part, Score::Ncc)))?;
    assert!(plan.bytes_written() >= 1080 * 1920, "{plan}");
    Ok(())
}

/// Templates on either side of a step and of a part of the GPU's, and results on either side of a tile.
#[test]
fn products_are_exact_for_any_template() -> Result<()> {
    let (dev, pixel) = (device(), |row: usize, col: usize| [(row * 131 + col * col) as u8, (row * col / 3) as u8]);
    let image = dev.image(101, 232, pixel)?;
    for (window, [rows, cols]) in [([2, 17], [65, 3]), ([1, 18], [2, 129]), ([33, 50], [9, 20]), ([3, 82], [17, 66])] {
        let src = image.roi(1..rows + window[0], 3..cols + window[1] + 2)?;
        let expected = (0..rows * cols).map(|at| {
            let product = |place: usize| {
                let (y, x) = (place / window[1], place % window[1]);
                let ([a, b], [c, d]) = (pixel(1 + at / cols + y, 3 + at % cols + x), pixel(y, x));
                u64::from(a) * u64::from(d) + u64::from(b) * u64::from(c)
            };
            (0..window[0] * window[1]).map(product).sum::<u64>() as f32
        });
        let template = image.roi(..window[0], ..window[1])?;
        let swapped = merge((template.channel(1), template.channel(0)));
        assert!(dev.pixels(match_template(src, swapped, Score::Correlation))?.into_iter().eq(expected), "{window:?}");
    }
    Ok(())
}

/// The choice that the least value makes depends on its state, so no branch may be taken on it beforehand.
#[test]
fn scores_are_reduced_where_they_are_computed() -> Result<()> {
    let dev = device();
    let (src, part) = (dev.image(4, 9, |row, col| (row * col) as u8)?, dev.image(4, 2, |row, col| (row * col) as u8)?);
    let scores = || match_template(&src, &part, Score::Ncc);
    assert!(explain(&min_val(scores()).per_row())?.launches() > 0);
    assert_eq!(dev.run(max_val(scores()))?, dev.pixels(scores())?.into_iter().reduce(f32::max));
    Ok(())
}
