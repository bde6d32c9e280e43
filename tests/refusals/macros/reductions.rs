//! Reductions of the wrong shape.

use gridfuse::prelude::*;

#[gpu_reduce]
fn no_identity(a: u8, b: u8) -> u8 {
    a | b
}

#[gpu_reduce(start = 0)]
fn other_key(a: u8, b: u8) -> u8 {
    a | b
}

#[gpu_reduce(identity = 0)]
fn three(a: u8, b: u8, c: u8) -> u8 {
    a | b | c
}

#[gpu_reduce]
struct NotAnImpl;

#[gpu_reduce(identity = 0)]
impl Bits {}

#[gpu_reduce]
impl Default for Bits {}

#[gpu_reduce]
impl<T> Generic<T> {}

#[gpu_reduce]
impl Bits {}

#[gpu_reduce]
impl Bits {
    fn identity(self) -> Self {
        self
    }
}

#[gpu_reduce]
impl Bits {
    fn identity() -> Self {
        Self(0)
    }
}

#[gpu_reduce]
impl Bits {
    fn identity() -> Self {
        Self(0)
    }
    fn step(self) -> Self {
        self
    }
}

#[gpu_reduce]
impl Bits {
    fn identity() -> Self {
        Self(0)
    }
    fn step(&mut self, x: u8) {
        self.0 |= x;
    }
}

#[gpu_reduce]
impl Bits {
    fn identity() -> Self {
        Self(0)
    }
    fn step(self, x: u8) -> Self {
        Self(self.0 | x)
    }
}

#[derive(Clone, Copy, GpuValue)]
struct Bits(u8);

#[gpu_reduce]
impl Bits {
    fn identity() -> Self {
        Self(0)
    }
    fn step(self, x: u8) -> Self {
        Self(self.0 | x)
    }
    fn combine(self, other: Self) -> Self {
        other.combine(self)
    }
}

fn main() {}
