//! Filters in plain Rust, over a few rows of an image at a time.

use std::iter::Sum;
use std::ops::{Mul, Range};

use gridfuse::Size;

/// Some whole rows of an image whose border is `Reflect101`.
pub struct Band<T> {
    image: Size,
    /// The rows that are wanted in the end.
    wanted: Range<usize>,
    /// How many more it holds on each side, where the image has them. Each filter uses some up.
    halo: usize,
    pixels: Vec<T>,
}

/// The line that stands for `at + tap - radius`, which is less than the image's length outside it.
fn reflect(at: usize, tap: usize, radius: usize, len: usize) -> usize {
    let distance = (at + tap).abs_diff(radius);
    distance.min(2 * (len - 1) - distance)
}

impl<T: Copy> Band<T> {
    pub fn new(image: Size, wanted: Range<usize>, halo: usize, pixel: impl Fn(usize, usize) -> T) -> Band<T> {
        let mut band = Band { image, wanted, halo, pixels: Vec::new() };
        band.rows().for_each(|row| band.pixels.extend((0..image.cols).map(|col| pixel(row, col))));
        band
    }

    fn rows(&self) -> Range<usize> {
        self.wanted.start.saturating_sub(self.halo)..self.image.rows.min(self.wanted.end + self.halo)
    }

    pub fn map<U>(&self, f: impl Fn(T) -> U) -> Band<U> {
        self.zip(self, |value, _| f(value))
    }

    pub fn zip<U>(&self, other: &Band<T>, f: impl Fn(T, T) -> U) -> Band<U> {
        assert_eq!(self.rows(), other.rows());
        let pixels = self.pixels.iter().zip(&other.pixels).map(|(&a, &b)| f(a, b)).collect();
        Band { image: self.image, wanted: self.wanted.clone(), halo: self.halo, pixels }
    }

    /// The wanted rows, once the filters have used up the halo.
    pub fn into_pixels(self) -> Vec<T> {
        assert_eq!(self.halo, 0);
        self.pixels
    }
}

impl<T: Copy + Mul<Output = T> + Sum> Band<T> {
    /// Correlates with `x` along the rows and with `y` down the columns.
    pub fn separable(&self, x: &[T], y: &[T]) -> Band<T> {
        let (Size { rows, cols }, top) = (self.image, self.rows().start);
        let across = Band::new(self.image, self.wanted.clone(), self.halo, |row, col| {
            let line = &self.pixels[(row - top) * cols..];
            x.iter().enumerate().map(|(tap, &weight)| weight * line[reflect(col, tap, x.len() / 2, cols)]).sum::<T>()
        });
        Band::new(self.image, self.wanted.clone(), self.halo - y.len() / 2, |row, col| {
            let above = |tap| across.pixels[(reflect(row, tap, y.len() / 2, rows) - top) * cols + col];
            y.iter().enumerate().map(|(tap, &weight)| weight * above(tap)).sum()
        })
    }
}
