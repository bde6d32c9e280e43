//! Pipelines that move, sample or filter.

use anyhow::Result;
use gridfuse::prelude::*;

use super::instance::{Instance, Stock};

super::pipelines! {
    mirror_rgb: 0,
    quarter_turn_f32: 0,
    pad_narrow_u16: 0,
    halve_nearest_rgba: 0,
    halve_area_rgb: 6.75,
    shrink_linear_rgb: 12,
    enlarge_linear_f32: 3,
    enlarge_cubic_u8: 22,
    rotate_linear_rgb: 32,
    undistort_f32: 9,
    pyr_down_rgb: 13,
    pyr_up_f32: 5,
    gaussian_f32: 14,
    gaussian_rgb: 33,
    box_blur_u16: 10,
    unsharp_roi_u8: 16,
    gradient_f32: 24,
    emboss_i16: 11,
    dilate_narrow_u8: 4,
    open_and_count_u8: 18,
    median_u8: 20,
    peaks_f32: 7,
}

fn mirror_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[u8; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(flip(&src, Flip::LeftRight), dst)))
}

fn quarter_turn_f32(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<f32>()?, s.output_of((s.size.cols, s.size.rows))?);
    s.instance(dst, move |call, dst| call.run(store(transpose(flip(&src, Flip::UpDown)), dst)))
}

fn pad_narrow_u16(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input_of::<u16>(s.narrow())?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(pad(&src, (0, 0), (1, 2), Border::Replicate), dst)))
}

fn resized<T: Pixel>(s: &mut Stock, src: Mat<T>, size: Size, inter: Inter) -> Result<Instance> {
    let dst = s.output_of(size)?;
    s.instance(dst, move |call, dst| call.run(store(resize(&src, size, inter), dst)))
}

fn halve_nearest_rgba(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<[u8; 4]>()?;
    // Every other row. Memory moves in sectors, so the columns that are skipped cost as much as the others.
    s.needs_only(0.5);
    resized(s, src, s.scaled(1, 2), Inter::Nearest)
}

fn halve_area_rgb(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<[u8; 3]>()?;
    resized(s, src, s.scaled(1, 2), Inter::Area)
}

fn shrink_linear_rgb(s: &mut Stock) -> Result<Instance> {
    let src = s.input::<[u8; 3]>()?;
    resized(s, src, s.scaled(2, 3), Inter::Linear)
}

fn enlarge_linear_f32(s: &mut Stock) -> Result<Instance> {
    let src = s.input_of::<f32>(s.scaled(1, 2))?;
    resized(s, src, s.size, Inter::Linear)
}

fn enlarge_cubic_u8(s: &mut Stock) -> Result<Instance> {
    let src = s.input_of::<u8>(s.scaled(2, 3))?;
    resized(s, src, s.size, Inter::Cubic)
}

/// Five degrees about the centre, with enough zoom to hide the corners of a 16:9 frame.
fn rotate_linear_rgb(s: &mut Stock) -> Result<Instance> {
    const ZOOM: f64 = 1.25;
    let (src, dst, size) = (s.input::<[u8; 3]>()?, s.output()?, s.size);
    s.needs_only(ZOOM.powi(-2));
    let (sin, cos) = (ZOOM * 5f64.to_radians().sin(), ZOOM * 5f64.to_radians().cos());
    let (x, y) = (size.cols as f64 / 2.0, size.rows as f64 / 2.0);
    let map = Warp::affine([[cos, sin, x - cos * x - sin * y], [-sin, cos, y + sin * x - cos * y]]);
    s.instance(dst, move |call, dst| call.run(store(warp(&src, map, size, Inter::Linear, Border::Replicate), dst)))
}

/// Through two stored maps, which bend rows and columns by a few pixels.
fn undistort_f32(s: &mut Stock) -> Result<Instance> {
    let (src, dst, size) = (s.input::<f32>()?, s.output()?, s.size);
    let (row, col) = (row_index().cast::<f32>() + constant(0.0, size), col_index().cast::<f32>());
    let xs = s.draw(size, |dev, _| dev.eval(col + sqr(row * (4.0 / size.rows as f32) - 2.0)))?;
    let ys = s.draw(size, |dev, _| dev.eval(row + sqr(col * (4.0 / size.cols as f32) - 2.0)))?;
    s.instance(dst, move |call, dst| call.run(store(remap(&src, &xs, &ys, Inter::Linear, Border::Constant(0.0)), dst)))
}

fn pyr_down_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[u8; 3]>()?, s.output_of(s.scaled(1, 2))?);
    s.instance(dst, move |call, dst| call.run(store(pyr_down(&src), dst)))
}

/// A level of a Laplacian pyramid, put back together.
fn pyr_up_f32(s: &mut Stock) -> Result<Instance> {
    let half = s.scaled(1, 2);
    let (coarse, size) = (s.input_of::<f32>(half)?, (2 * half.rows, 2 * half.cols));
    let (detail, dst) = (s.input_of::<f32>(size)?, s.output_of(size)?);
    s.instance(dst, move |call, dst| call.run(store(pyr_up(&coarse) + &detail, dst)))
}

fn gaussian_f32(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<f32>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(gaussian_blur(&src, 7, 1.5, Border::Reflect101), dst)))
}

fn gaussian_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[u8; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(gaussian_blur(&src, 5, 0.0, Border::Reflect101), dst)))
}

fn box_blur_u16(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<u16>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(box_blur(&src, (5, 5), Border::Replicate), dst)))
}

fn unsharp_roi_u8(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<u8>()?, s.output_of(s.narrow())?);
    s.instance(dst, move |call, dst| {
        let src = src.roi(.., 3..)?;
        call.run(store(add_weighted(src, 1.5, gaussian_blur(src, 5, 0.0, Border::Reflect101), -0.5, 0.0), dst))
    })
}

fn gradient_f32(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<f32>()?, s.output()?);
    s.instance(dst, move |call, dst| {
        let steepness = sqrt(sqr(scharr_x(&src, Border::Replicate)) + sqr(scharr_y(&src, Border::Replicate)));
        call.run((store(steepness, dst), max_val(steepness)))
    })
}

fn emboss_i16(s: &mut Stock) -> Result<Instance> {
    const WEIGHTS: [f64; 9] = [-2.0, -1.0, 0.0, -1.0, 1.0, 1.0, 0.0, 1.0, 2.0];
    let (src, dst) = (s.input::<i16>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(filter(&src, (3, 3), &WEIGHTS, Border::Constant(0)), dst)))
}

fn dilate_narrow_u8(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input_of::<u8>(s.narrow())?, s.output_of(s.narrow())?);
    s.instance(dst, move |call, dst| call.run(store(dilate(&src, (3, 3), Border::Replicate), dst)))
}

fn open_and_count_u8(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<u8>()?, s.output()?);
    s.instance(dst, move |call, dst| {
        let opened = dilate(erode(&src, (5, 5), Border::Reflect101), (5, 5), Border::Reflect101);
        call.run((store(opened, dst), count_non_zero(opened.gt(20))))
    })
}

fn median_u8(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<u8>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(median(&src, 3, Border::Replicate), dst)))
}

/// The strong local maxima of a detector's scores.
fn peaks_f32(s: &mut Stock) -> Result<Instance> {
    let scores = s.input::<f32>()?;
    s.instance((), move |call, ()| {
        let is_peak = scores.ge(dilate(&scores, (3, 3), Border::Replicate)) & scores.gt(0.9995);
        call.run(find_non_zero(is_peak, 500))
    })
}
