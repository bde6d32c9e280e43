//! Pipelines that store a function of each pixel.

use anyhow::Result;
use gridfuse::prelude::*;

use super::instance::{Instance, Stock};

super::pipelines! {
    blend_rgb: 15,
    alpha_over_rgba: 28,
    gamma_lut_rgb: 3,
    false_colour_u16: 2,
    window_level_i16: 3,
    flat_field_u16: 17,
    normalise_to_planar_f16: 9,
    denormalise_f32x3: 6,
    leaky_residual_f16: 7,
    axpy_f64: 1,
    polar_f32: 22,
    vignette_f32: 7,
    swap_to_rgba: 0,
    rgb_to_ycrcb_u8: 12,
    colour_key_hsv: 42,
    rgb_to_lab_f32: 85,
    nv12_decode: 14,
    masked_copy_rgb: 1,
    threshold_roi_u8: 2,
    difference_roi_f32: 2,
    gray_narrow_rgb: 4,
    brighten_in_place_roi: 3,
    running_mean_update: 7,
}

fn blend_rgb(s: &mut Stock) -> Result<Instance> {
    let (a, b, dst) = (s.input::<[u8; 3]>()?, s.input::<[u8; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(add_weighted(&a, 0.7, &b, 0.3, 0.0), dst)))
}

#[gpu_fn]
fn over(top: [u8; 4], under: [u8; 4]) -> [u8; 4] {
    let mut mixed = top;
    for c in 0..4 {
        mixed[c] = ((top[c] as u32 * top[3] as u32 + under[c] as u32 * (255 - top[3] as u32) + 127) / 255) as u8;
    }
    mixed
}

fn alpha_over_rgba(s: &mut Stock) -> Result<Instance> {
    let (top, under, dst) = (s.input::<[u8; 4]>()?, s.input::<[u8; 4]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(over(&top, &under), dst)))
}

fn gamma_lut_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, table, dst) = (s.input::<[u8; 3]>()?, s.input_of::<u8>((1, 256))?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(lut(&src, &table), dst)))
}

fn false_colour_u16(s: &mut Stock) -> Result<Instance> {
    let (depth, palette, dst) = (s.input::<u16>()?, s.input_of::<[u8; 3]>((1, 256))?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(lut((&depth >> 4).cast::<u8>(), &palette), dst)))
}

fn window_level_i16(s: &mut Stock) -> Result<Instance> {
    let (scan, dst) = (s.input::<i16>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(mul_add(scan.cast::<f32>(), 0.17, 102.0).cast::<u8>(), dst)))
}

fn flat_field_u16(s: &mut Stock) -> Result<Instance> {
    let (raw, dark, flat, dst) = (s.input::<u16>()?, s.input::<u16>()?, s.input::<f32>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(((&raw - &dark).cast::<f32>() / (&flat + 0.5)).cast::<u16>(), dst)))
}

fn normalise_to_planar_f16(s: &mut Stock) -> Result<Instance> {
    let (frame, tensor) = (s.input::<[u8; 3]>()?, s.output_of::<f16>((3 * s.size.rows, s.size.cols))?);
    s.instance(tensor, move |call, tensor| {
        let normalised = mul_add(frame.cast::<f32>(), [0.0171, 0.0175, 0.0174], [-2.118, -2.036, -1.804]);
        call.run(store_planar(normalised.cast::<f16>(), 1, tensor))
    })
}

fn denormalise_f32x3(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[f32; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store((&src * 255.0).cast::<u8>(), dst)))
}

fn leaky_residual_f16(s: &mut Stock) -> Result<Instance> {
    let (a, b, dst) = (s.input::<f16>()?, s.input::<f16>()?, s.output()?);
    s.instance(dst, move |call, dst| {
        let residual = a.cast::<f32>() - b.cast::<f32>();
        call.run(store(select(residual.gt(0.0), residual, residual * 0.1).cast::<f16>(), dst))
    })
}

fn axpy_f64(s: &mut Stock) -> Result<Instance> {
    let (x, y) = (s.input::<f64>()?, s.state::<f64>()?);
    s.instance(y, move |call, y| call.run(update(y, |y| mul_add(&x, 0.25, y))))
}

fn polar_f32(s: &mut Stock) -> Result<Instance> {
    let (flow, outputs) = (s.input::<[f32; 2]>()?, (s.output()?, s.output()?));
    s.instance(outputs, move |call, (length, angle)| {
        let (x, y) = (flow.channel(0), flow.channel(1));
        call.run((store(sqrt(x * x + y * y), length), store(atan2(y, x), angle)))
    })
}

fn vignette_f32(s: &mut Stock) -> Result<Instance> {
    let (src, dst, Size { rows, cols }) = (s.input::<f32>()?, s.output()?, s.size);
    s.instance(dst, move |call, dst| {
        let y = mul_add(row_index().cast::<f32>(), 1.0 / rows as f32, -0.5);
        let x = mul_add(col_index().cast::<f32>(), 1.0 / cols as f32, -0.5);
        call.run(store(&src * (sqr(x) + sqr(y) + 1.0), dst))
    })
}

fn swap_to_rgba(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[u8; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(rgb_to_rgba(bgr_to_rgb(&src)), dst)))
}

fn rgb_to_ycrcb_u8(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[u8; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(rgb_to_ycrcb(&src), dst)))
}

fn colour_key_hsv(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[u8; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| {
        let green = in_range(rgb_to_hsv(&src), [35, 60, 60], [85, 255, 255]);
        call.run((store(select(green, 255u8, 0), dst), count_non_zero(green)))
    })
}

fn rgb_to_lab_f32(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<[f32; 3]>()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(rgb_to_lab(&src), dst)))
}

fn nv12_decode(s: &mut Stock) -> Result<Instance> {
    let (luma, chroma, dst) = (s.input::<u8>()?, s.input_of::<[u8; 2]>(s.scaled(1, 2))?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(nv12_to_rgb(&luma, &chroma, YuvMatrix::Bt709), dst)))
}

fn masked_copy_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, mask, dst) = (s.input::<[u8; 3]>()?, s.mask()?, s.output()?);
    s.instance(dst, move |call, dst| call.run(store(&src, dst).mask(&mask)))
}

fn threshold_roi_u8(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input::<u8>()?, s.output_of(s.narrow())?);
    s.instance(dst, move |call, dst| call.run(store(threshold_binary(src.roi(.., 3..)?, 100, 255), dst)))
}

/// Each pixel less its neighbour up and to the left, from two images.
fn difference_roi_f32(s: &mut Stock) -> Result<Instance> {
    let (a, b, dst, Size { rows, cols }) = (s.input::<f32>()?, s.input::<f32>()?, s.output::<f32>()?, s.size);
    s.instance(dst, move |call, dst| {
        call.run(store(absdiff(a.roi(1.., 1..)?, b.roi(..rows - 1, ..cols - 1)?), dst.roi_mut(1.., 1..)?))
    })
}

fn gray_narrow_rgb(s: &mut Stock) -> Result<Instance> {
    let (src, dst) = (s.input_of::<[u8; 3]>(s.narrow())?, s.output_of(s.narrow())?);
    s.instance(dst, move |call, dst| call.run(store(bgr_to_gray(&src), dst)))
}

fn brighten_in_place_roi(s: &mut Stock) -> Result<Instance> {
    let (frame, cols) = (s.state::<[u8; 3]>()?, s.size.cols);
    s.instance(frame, move |call, frame| call.run(update(frame.roi_mut(1.., 1..cols - 2)?, |old| old + [3, 1, 2])))
}

fn running_mean_update(s: &mut Stock) -> Result<Instance> {
    let (frame, model) = (s.input::<u8>()?, s.state::<f32>()?);
    s.instance(model, move |call, model| {
        call.run(update_with(model, |old| {
            let change = frame.cast::<f32>() - old;
            (old + change * 0.05, count_non_zero(abs(change).gt(25.0)))
        }))
    })
}
