//! Values, patterns and statements that a kernel does not have.

use gridfuse::prelude::*;

#[gpu_fn]
fn reference(x: u8) -> u8 {
    let y = &x;
    x
}

#[gpu_fn]
fn dereference(x: u8) -> u8 {
    *x
}

#[gpu_fn]
fn assignment_through_reference(x: u8) -> u8 {
    *x = 1;
    x
}

#[gpu_fn]
fn reference_pattern(x: u8) -> u8 {
    let ref y = x;
    x
}

#[gpu_fn]
fn heap(x: u8) -> u8 {
    let all = Vec::new();
    x
}

#[gpu_fn]
fn heap_macro(x: u8) -> u8 {
    let all = vec![x];
    x
}

#[gpu_fn]
fn option(x: u8) -> u8 {
    match x {
        Some(y) => y,
        None => 0,
    }
}

#[gpu_fn]
fn text(x: u8) -> u8 {
    let name = "x";
    x
}

#[gpu_fn]
fn wide(x: u8) -> u8 {
    (x as u128 >> 1) as u8
}

#[gpu_fn]
fn range_value(x: u8) -> u8 {
    let range = 0..x;
    x
}

#[gpu_fn]
fn inferred_length(x: u8) -> u8 {
    let all: [u8; 3] = [x; _];
    x
}

#[gpu_fn]
fn numbered_fields(x: u8) -> u8 {
    Pair { 0: x, 1: x }.0
}

#[gpu_fn]
fn not_a_place(x: u8) -> u8 {
    x + 1 = 2;
    x
}

#[gpu_fn]
fn inner_item(x: u8) -> u8 {
    fn helper() {}
    x
}

#[gpu_fn]
fn conditional(x: u8) -> u8 {
    #[cfg(unix)]
    let x = 1;
    x
}

#[gpu_fn]
fn panics(x: u8) -> u8 {
    assert!(x > 0);
    x
}

#[gpu_fn]
fn prints(x: u8) -> u8 {
    println!("{x}");
    x
}

#[gpu_fn]
fn with_matches(x: u8) -> u8 {
    matches!(x, 1 | 2) as u8
}

#[gpu_fn]
fn other_macro(x: u8) -> u8 {
    twice!(x)
}

#[gpu_fn]
fn iterator(x: u8) -> u8 {
    [x, 1].map(twice)[0]
}

#[gpu_fn]
fn contains(x: u8) -> u8 {
    [1, 2].contains(x) as u8
}

#[gpu_fn]
fn clone(x: u8) -> u8 {
    x.clone()
}

#[gpu_fn]
fn swap(x: u8) -> u8 {
    let mut all = [x, 1];
    all.swap(0, 1);
    all[0]
}

#[gpu_fn]
fn fallible(x: u8) -> u8 {
    x.try_into()
}

#[gpu_fn]
fn checked(x: u8) -> u8 {
    x.checked_add(1)
}

#[gpu_fn]
fn unknown_method(x: u8) -> u8 {
    x.isqrt()
}

#[gpu_fn]
fn no_argument(x: u8) -> u8 {
    u8::from()
}

fn main() {}
