use gridfuse::prelude::*;

#[gpu_reduce(identity = 0)]
fn any_bits(a: u8, b: u8) -> u8 {
    a | b
}

#[derive(Clone, Copy, GpuValue)]
struct Dot(f32);

#[gpu_reduce]
impl Dot {
    fn identity() -> Self {
        Self(0.0)
    }
    fn step(self, a: f32, b: f32) -> Self {
        Self(self.0 + a * b)
    }
    fn combine(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
    fn finish(self) -> f32 {
        -self.0
    }
}

#[derive(Clone, Copy, GpuValue)]
struct Sums(f32, f32);

#[gpu_reduce]
impl Sums {
    fn identity() -> Self {
        Self(0.0, 0.0)
    }
    fn step(self, a: f32, b: f32) -> Self {
        Self(self.0 + a, self.1 + b)
    }
    fn combine(self, other: Self) -> Self {
        self.step(other.0, other.1)
    }
}

fn one_input() {
    let _ = metric::<any_bits>();
}

fn finished_on_the_host() {
    let _ = metric::<Dot>();
}

fn other_pixels(bytes: &Mat<u8>) {
    let _ = distance(bytes, bytes, metric::<Sums>());
}

fn the_state_itself(floats: &Mat<f32>) {
    let _ = distance(floats, floats, Dot(0.0));
}

fn main() {}
