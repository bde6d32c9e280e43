//! Pixel types are never promoted.

use gridfuse::prelude::*;

fn mixed_images(a: &Mat<u8>, b: &Mat<f32>) {
    let _ = a + b;
}

fn mixed_in_a_function(a: &Mat<u8>, b: &Mat<u16>) {
    let _ = absdiff(a, b);
}

fn float_on_bytes(a: &Mat<u8>) {
    let _ = a * 0.5;
}

#[gpu_fn]
fn halve(x: u8) -> u8 {
    x / 2
}

fn mixed_in_a_users_function(a: &Mat<f32>) {
    let _ = halve(a);
}

fn stored_as_another_type(a: &Mat<u8>, dst: &mut Mat<f32>) {
    let _ = store(a, dst);
}

fn gray_of_gray(a: &Mat<u8>) {
    let _ = rgb_to_gray(a);
}

fn hue_of_sixteen_bits(a: &Mat<[u16; 3]>) {
    let _ = rgb_to_hsv(a);
}

fn derivative_of_bytes(a: &Mat<u8>) {
    let _ = laplacian(a, 1, Border::Reflect101);
}

fn main() {}
