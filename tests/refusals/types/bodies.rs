//! Type errors in a body. Each is reported once, on the user's tokens.

use gridfuse::prelude::*;

#[gpu_fn]
fn mismatch(x: u8) -> u8 {
    let wide: u16 = x;
    wide as u8
}

#[gpu_fn]
fn unknown_name(x: u8) -> u8 {
    x + gain
}

#[gpu_fn]
fn not_exhaustive(x: u8) -> u8 {
    match x {
        0 => 1,
        1..=9 => 2,
    }
}

#[gpu_fn]
fn immutable(x: u8) -> u8 {
    let y = x;
    y += 1;
    y
}

#[gpu_fn]
fn calls_plain_rust(x: u8) -> u8 {
    plain(x)
}

fn plain(x: u8) -> u8 {
    x
}

#[derive(Clone, Copy)]
struct NotDerived(u8);

#[gpu_fn]
fn builds_it(x: u8) -> u8 {
    NotDerived(x).0
}

#[derive(Clone, Copy, PartialEq, GpuValue)]
struct Pair(u8, u8);

#[gpu_fn]
fn compares_structs(a: Pair, b: Pair) -> bool {
    a == b
}

#[gpu_fn]
fn orders_arrays(a: [u8; 2], b: [u8; 2]) -> bool {
    a < b
}

mod inner {
    #[gridfuse::gpu_fn]
    fn private(x: u8) -> u8 {
        x
    }
}

fn main() {
    let _ = inner::private(1);
}
