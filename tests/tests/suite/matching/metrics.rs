//! Users' metrics.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;

use super::listed;

#[derive(Clone, Copy, GpuValue)]
struct ChiSquare(f32);

#[gpu_reduce]
impl ChiSquare {
    fn identity() -> Self {
        Self(0.0)
    }
    fn step(self, a: f32, b: f32) -> Self {
        if a + b > 0.0 { Self(self.0 + (a - b) * (a - b) / (a + b)) } else { self }
    }
    fn combine(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[derive(Clone, Copy, GpuValue)]
struct Cosine {
    dot: i64,
    squares: [u64; 2],
}

#[gpu_reduce]
impl Cosine {
    fn identity() -> Self {
        Self { dot: 0, squares: [0; 2] }
    }
    fn step(self, a: i8, b: i8) -> Self {
        let (a, b) = (a as i64, b as i64);
        self.combine(Self { dot: a * b, squares: [(a * a) as u64, (b * b) as u64] })
    }
    fn combine(self, other: Self) -> Self {
        let squares = [self.squares[0] + other.squares[0], self.squares[1] + other.squares[1]];
        Self { dot: self.dot + other.dot, squares }
    }
    #[gpu_fn]
    fn finish(self) -> f64 {
        1.0 - self.dot as f64 / (self.squares[0] as f64 * self.squares[1] as f64).sqrt()
    }
}

/// Neither symmetric nor positive, and it weighs its channels.
#[derive(Clone, Copy, GpuValue)]
struct Surplus(i32);

#[gpu_reduce]
impl Surplus {
    fn identity() -> Self {
        Self(0)
    }
    fn step(self, query: [u8; 3], train: [u8; 3]) -> Self {
        Self(self.0 + 10 * query[0] as i32 - train[2] as i32 + 1)
    }
    fn combine(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[test]
fn chi_square_serves_every_call() -> Result<()> {
    let (dev, chi) = (device(), metric::<ChiSquare>());
    let query = dev.upload((2, 3), &[3.0f32, 0.0, 1.0, 0.0, 4.0, 0.0])?;
    let train = dev.upload((2, 3), &[1.0f32, 0.0, 3.0, 3.0, 0.0, 1.0])?;
    assert_eq!(listed(&dev.run(knn_match(&query, &train, chi, 1))?), [(0, 1, 0.0), (1, 0, 8.0)]);
    assert_eq!(listed(&dev.run(radius_match(&query, &train, chi, 2.0))?), [(0, 1, 0.0), (0, 0, 2.0)]);
    let sinks = (distance(&query, &train, chi).per_row(), distance(&query, &train, chi), norm(&query, chi));
    assert_eq!(dev.run(sinks)?, (vec![2.0, 8.0], 10.0, 8.0));
    Ok(())
}

#[test]
fn a_traced_finish_gives_what_it_does_on_the_host() -> Result<()> {
    let dev = device();
    for (queries, trains, len) in [(33, 70, 61), (2, 1100, 5), (3, 5, 2500)] {
        let [a, b] =
            [3, 11].map(|step| move |row: usize, col: usize| (row * row * 7 + col * col * step + row * col) as i8);
        let (query, train) = (dev.image(queries, len, a)?, dev.image(trains, len, b)?);
        let mut matrix = dev.zeros::<f64>((queries, trains))?;
        dev.run(distance_matrix(&query, &train, metric::<Cosine>(), &mut matrix))?;
        let cosine = |q, t| (0..len).fold(Cosine::identity(), |state, col| state.step(a(q, col), b(t, col))).finish();
        let expected: Vec<f64> = (0..queries * trains).map(|pair| cosine(pair / trains, pair % trains)).collect();
        assert_eq!(matrix.to_vec()?, expected);
        let reduced = dev.run(Cosine::reduce(query.roi(..1, ..)?, train.roi(..1, ..)?))?;
        assert_eq!(reduced, expected[0]);
    }
    Ok(())
}

#[test]
fn the_query_comes_first_and_a_distance_may_be_negative() -> Result<()> {
    let (dev, surplus) = (device(), metric::<Surplus>());
    let query = dev.upload((1, 1), &[[1u8, 0, 0]])?;
    let train = dev.upload((5, 1), &[11u8, 20, 5, 20, 12].map(|blue| [200, 0, blue]))?;
    let ranked = [(0, 1, -9.0), (0, 3, -9.0), (0, 4, -1.0), (0, 0, 0.0), (0, 2, 6.0)];
    for k in 1..=5 {
        assert_eq!(listed(&dev.run(knn_match(&query, &train, surplus, k))?), ranked[..k]);
    }
    assert_eq!(listed(&dev.run(radius_match(&query, &train, surplus, -1.0))?), ranked[..3]);
    Ok(())
}
