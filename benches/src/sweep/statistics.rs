//! Pipelines that reduce.

use anyhow::Result;
use gridfuse::prelude::*;

use super::instance::{Instance, Stock};

super::pipelines! {
    mean_std_dev_rgb: 6,
    masked_mean_u16: 3,
    range_roi_i16: 2,
    arg_max_f16: 4,
    moments_f64: 4,
    psnr_rgb: 6,
    depth_error_masked_f32: 8,
    row_max_narrow_u8: 1,
    col_mean_u16: 1,
    projections_u8: 3,
    tile_mean_rgb: 3,
    tile_change_u8: 2,
    histogram_rgb: 3,
    histogram_12_bit: 1,
    histogram_even_f32: 5,
    histogram_edges_masked_f32: 11,
    tile_histograms_u8: 1,
    find_hot_pixels_u16: 2,
    exposure_survey_rgba: 11,
    tone_map_and_survey_f32: 17,
    integral_f32: 2,
}

fn mean_std_dev_rgb(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<[u8; 3]>()?;
    s.instance((), move |call, ()| call.run(mean_std_dev(&src)))
}

fn masked_mean_u16(s: &mut Stock) -> Result<Instance> {
    let (src, mask) = (s.input::<u16>()?, s.mask()?);
    s.instance((), move |call, ()| call.run(mean(&src).mask(&mask)))
}

fn range_roi_i16(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<i16>()?;
    s.instance((), move |call, ()| call.run(min_max(src.roi(1.., 3..)?)))
}

fn arg_max_f16(s: &mut Stock) -> Result<Instance> {
    let heat = s.input::<f16>()?;
    s.instance((), move |call, ()| call.run(arg_max(heat.cast::<f32>())))
}

fn moments_f64(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<f64>()?;
    s.instance((), move |call, ()| call.run((mean_std_dev(&src), max_val(&src))))
}

fn psnr_rgb(s: &mut Stock) -> Result<Instance> {
    let (a, b) = (s.input::<[u8; 3]>()?, s.input::<[u8; 3]>()?);
    s.instance((), move |call, ()| call.run(distance(&a, &b, Norm::L2Squared)))
}

fn depth_error_masked_f32(s: &mut Stock) -> Result<Instance> {
    let (guess, truth) = (s.input::<f32>()?, s.input::<f32>()?);
    s.instance((), move |call, ()| {
        let (error, known) = (absdiff(&guess, &truth), truth.gt(0.1));
        call.run((mean(error).mask(known), count_non_zero(error.gt(0.5)).mask(known)))
    })
}

fn row_max_narrow_u8(s: &mut Stock) -> Result<Instance> {
    let (src, peaks) = (s.input_of::<u8>(s.narrow())?, s.dev.zeros::<u8>((s.size.rows, 1))?);
    s.instance(peaks, move |call, peaks| call.run(max_val(&src).per_row().write_to(peaks)))
}

fn col_mean_u16(s: &mut Stock) -> Result<Instance> {
    let (src, means) = (s.input::<u16>()?, s.dev.zeros::<f32>((1, s.size.cols))?);
    s.instance(means, move |call, means| call.run(mean(&src).per_col().write_to(means)))
}

/// The ink in each row and in each column of a page.
fn projections_u8(s: &mut Stock) -> Result<Instance> {
    let (page, Size { rows, cols }) = (s.input::<u8>()?, s.size);
    s.instance((s.dev.zeros::<u32>((rows, 1))?, s.dev.zeros::<u32>((1, cols))?), move |call, (by_row, by_col)| {
        let ink = count_non_zero(page.lt(128));
        call.run((ink.per_row().write_to(by_row), ink.per_col().write_to(by_col)))
    })
}

fn tile_mean_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, means) = (s.input::<[u8; 3]>()?, s.dev.zeros::<[f32; 3]>(s.scaled(1, 64))?);
    s.instance(means, move |call, means| call.run(mean(&src).per_tile((64, 64)).write_to(means)))
}

/// The sum of absolute differences of each macroblock.
fn tile_change_u8(s: &mut Stock) -> Result<Instance> {
    let (a, b, sums) = (s.input::<u8>()?, s.input::<u8>()?, s.dev.zeros::<u32>(s.scaled(1, 16))?);
    s.instance(sums, move |call, sums| call.run(sum(absdiff(&a, &b)).per_tile((16, 16)).write_to(sums)))
}

fn histogram_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, bins) = (s.input::<[u8; 3]>()?, s.dev.zeros::<u32>((3, 256))?);
    s.instance(bins, move |call, bins| {
        let (red, rest) = bins.view_mut().split_at_row(1)?;
        let (green, blue) = rest.split_at_row(1)?;
        let of = |channel| histogram(src.channel(channel), Bins::each(256));
        call.run([of(0).write_to(red), of(1).write_to(green), of(2).write_to(blue)])
    })
}

fn histogram_12_bit(s: &mut Stock) -> Result<Instance> {
    let (src, bins) = (s.input::<u16>()?, s.dev.zeros::<u32>((1, 4096))?);
    s.instance(bins, move |call, bins| call.run(histogram(&src, Bins::each(4096)).add_to(bins)))
}

fn histogram_even_f32(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<f32>()?;
    s.instance((), move |call, ()| call.run(histogram(&src, Bins::even(100, 0.0..1.0))))
}

fn histogram_edges_masked_f32(s: &mut Stock) -> Result<Instance> {
    let (src, mask, edges) = (s.input::<f32>()?, s.mask()?, (0..=16).map(|i| f64::from(i * i) / 256.0));
    let edges: Vec<_> = edges.collect();
    s.instance((), move |call, ()| call.run(histogram(&src, Bins::edges(&edges)).mask(&mask)))
}

/// The first step of adaptive equalisation, on a grid of 8x8 tiles.
fn tile_histograms_u8(s: &mut Stock) -> Result<Instance> {
    let (src, tile) = (s.input::<u8>()?, s.scaled(1, 8));
    let bins = s.dev.zeros::<u32>((s.size.rows.div_ceil(tile.rows) * s.size.cols.div_ceil(tile.cols), 256))?;
    s.instance(bins, move |call, bins| call.run(histogram(&src, Bins::each(256)).per_tile(tile).write_to(bins)))
}

fn find_hot_pixels_u16(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<u16>()?;
    s.instance((), move |call, ()| call.run(find_non_zero(src.ge(4095), 500)))
}

fn exposure_survey_rgba(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<[u8; 4]>()?;
    s.instance((), move |call, ()| {
        let gray = rgb_to_gray(&src);
        call.run((
            mean_std_dev(gray),
            count_non_zero(gray.lt(16)),
            count_non_zero(gray.gt(235)),
            histogram(gray, Bins::each(256)),
        ))
    })
}

fn tone_map_and_survey_f32(s: &mut Stock) -> Result<Instance> {
    let (light, dst) = (s.input::<f32>()?, s.output()?);
    s.instance(dst, move |call, dst| {
        call.run((store((&light / (&light + 0.25) * 255.0).cast::<u8>(), dst), min_max(&light), sum(&light)))
    })
}

fn integral_f32(s: &mut Stock) -> Result<Instance> {
    let (src, sums) = (s.input::<f32>()?, s.output::<f64>()?);
    s.instance(sums, move |call, sums| call.run(integral(&src, sums)))
}
