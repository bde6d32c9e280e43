//! Sinks that make no sense.

use gridfuse::prelude::*;

fn float_mask(src: &Mat<u8>, weights: &Mat<f32>) {
    let _ = sum(src).mask(weights);
}

fn rows_of_a_store(src: &Mat<u8>, dst: &mut Mat<u8>) {
    let _ = store(src, dst).per_row();
}

fn grouped_too_late(src: &Mat<u8>, dst: &mut Mat<u8>) {
    let _ = sum(src).write_to(dst).per_tile((8, 8));
}

fn extrema_as_a_pixel(src: &Mat<u8>, dst: &mut Mat<u8>) {
    let _ = min_max_loc(src).write_to(dst);
}

fn maxima_added_up(src: &Mat<u8>, dst: &mut Mat<u8>) {
    let _ = max_val(src).add_to(dst);
}

fn not_a_sink(dev: &Device, src: &Mat<u8>) {
    let _ = dev.run(src);
}

fn main() {}
