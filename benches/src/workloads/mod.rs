//! The workloads, each written with the public API alone and checked against plain Rust.

mod batches;
mod channels;
mod crops;
mod lists;
#[cfg(test)]
mod machine_code;
pub mod mandelbrot;
mod matching;
mod motion;
mod normalise;
mod objects;
mod reductions;
mod resampling;
mod single;
mod ssim;
mod stencils;
#[cfg(test)]
mod tests;
mod vocabulary;

use anyhow::Result;
use gridfuse::{Device, Size};

use crate::floor::Traffic;
use crate::trial::Trial;
use crate::{FULL_HD, UHD};

pub struct Workload {
    pub name: &'static str,
    pub run: fn(&mut Trial) -> Result<()>,
    shape: Shape,
}

enum Shape {
    /// Runs at any size, and moves this many bytes for each pixel of it.
    PerPixel { read: f64, written: f64 },
    /// Runs at one size, under a label of its own.
    Fixed { size: Size, label: &'static str, traffic: fn() -> Traffic },
    /// So many queries and as many train rows, of so many bytes. Arithmetic bounds it, and it has one stage.
    Matcher { rows: usize, row_bytes: usize, label: &'static str },
    /// Reads nothing and computes a `u32` for each pixel, in one stage. Its peer is a plain CUDA kernel.
    Drawing { size: Size, plain: Timer },
}

/// Gives the microseconds of a call.
type Timer = fn(&Device, Size) -> Result<f64>;

const fn per_pixel(name: &'static str, run: fn(&mut Trial) -> Result<()>, read: f64, written: f64) -> Workload {
    Workload { name, run, shape: Shape::PerPixel { read, written } }
}

const fn at_4k(name: &'static str, run: fn(&mut Trial) -> Result<()>, traffic: fn() -> Traffic) -> Workload {
    Workload { name, run, shape: Shape::Fixed { size: UHD, label: "3840x2160", traffic } }
}

/// So many bytes for each pixel of a 4K image.
fn of_4k(read: f64, written: f64) -> Traffic {
    let [read, written] = [read, written].map(|each| (each * (UHD.rows * UHD.cols) as f64) as usize);
    Traffic { read, written }
}

const fn matcher(
    name: &'static str,
    run: fn(&mut Trial) -> Result<()>,
    rows: usize,
    row_bytes: usize,
    label: &'static str,
) -> Workload {
    Workload { name, run, shape: Shape::Matcher { rows, row_bytes, label } }
}

pub static WORKLOADS: &[Workload] = &[
    per_pixel("sum_f32", reductions::sum_f32, 4.0, 0.0),
    per_pixel("count_nonzero_u8", reductions::count_nonzero_u8, 1.0, 0.0),
    per_pixel("minmaxloc_masked_u8", reductions::minmaxloc_masked_u8, 2.0, 0.0),
    per_pixel("minmaxloc_masked_f32", reductions::minmaxloc_masked_f32, 5.0, 0.0),
    per_pixel("hist256_u8_random", reductions::hist256_u8_random, 1.0, 0.0),
    per_pixel("hist256_u8_const", reductions::hist256_u8_const, 1.0, 0.0),
    per_pixel("split_u8x3", channels::split_u8x3, 3.0, 3.0),
    per_pixel("merge_u8x3", channels::merge_u8x3, 3.0, 3.0),
    per_pixel("l1_diff_u8", reductions::l1_diff_u8, 2.0, 0.0),
    per_pixel("l2_diff_f32", reductions::l2_diff_f32, 8.0, 0.0),
    per_pixel("motion", motion::motion, 4.0, 1.0),
    per_pixel("motion_roi", motion::motion_roi, 4.0, 1.0),
    per_pixel("motion_user", motion::motion_user, 4.0, 1.0),
    per_pixel("row_sum_f32", reductions::row_sum_f32, 4.0, 0.0),
    per_pixel("col_sum_f32", reductions::col_sum_f32, 4.0, 0.0),
    per_pixel("transpose_u8", stencils::transpose_u8, 1.0, 1.0),
    per_pixel("integral_u8", stencils::integral_u8, 1.0, 4.0),
    per_pixel("pyr_down_u8", stencils::pyr_down_u8, 1.0, 0.25),
    per_pixel("sharpness", stencils::sharpness, 3.0, 0.0),
    per_pixel("edges", stencils::edges, 1.0, 1.0),
    per_pixel("ssim", ssim::ssim, 2.0, 0.0),
    per_pixel("blur5", stencils::blur5, 1.0, 1.0),
    at_4k("autocontrast", normalise::autocontrast, normalise::traffic::<u8>),
    at_4k("standardize", normalise::standardize, normalise::traffic::<f32>),
    at_4k("enlarge_cubic", resampling::enlarge_cubic::<1, 2>, || of_4k(0.25, 1.0)),
    at_4k("enlarge_cubic_1.5", resampling::enlarge_cubic::<2, 3>, || of_4k(4.0 / 9.0, 1.0)),
    at_4k("rotate", resampling::rotate, || of_4k(3.0 / (resampling::ZOOM * resampling::ZOOM), 3.0)),
    at_4k("shrink_aa", resampling::shrink_aa, || of_4k(3.0, 3.0 / 36.0)),
    at_4k("median5", vocabulary::median5, || of_4k(1.0, 1.0)),
    at_4k("dilate_disc15", vocabulary::dilate_disc15, || of_4k(1.0, 1.0)),
    at_4k("demosaic", vocabulary::demosaic_rggb, || of_4k(1.0, 3.0)),
    at_4k("clahe", vocabulary::clahe_8x8, || of_4k(1.0, 1.0)),
    at_4k("distance", vocabulary::distances, || of_4k(1.0, 4.0)),
    Workload {
        name: "ncc",
        run: vocabulary::ncc,
        shape: Shape::Fixed { size: FULL_HD, label: "1920x1080", traffic: || of_4k(0.25, 1.0) },
    },
    Workload {
        name: "crops",
        run: crops::crops_to_tensor,
        shape: Shape::Fixed { size: crops::FRAME, label: "64x224x224", traffic: crops::traffic },
    },
    Workload {
        name: "detect_batch",
        run: batches::detect_batch,
        shape: Shape::Fixed { size: UHD, label: "16x640x640", traffic: batches::detect_traffic },
    },
    Workload {
        name: "augment_batch",
        run: batches::augment_batch,
        shape: Shape::Fixed { size: UHD, label: "64x224x224", traffic: batches::augment_traffic },
    },
    at_4k("compact", lists::compact, || of_4k(4.0, 0.16)),
    at_4k("top_k", lists::best, || of_4k(4.0, 0.0)),
    Workload {
        name: "yolo_post",
        run: lists::yolo_post,
        shape: Shape::Fixed {
            size: lists::PREDICTIONS,
            label: "84x8400",
            traffic: || Traffic { read: 84 * 8400 * 4, written: 0 },
        },
    },
    at_4k("label4", objects::labels::<4>, || of_4k(1.0, 4.0)),
    at_4k("label", objects::labels::<8>, || of_4k(1.0, 4.0)),
    at_4k("label_stats", objects::label_stats, || of_4k(1.0, 0.0)),
    at_4k("canny", objects::edges, || of_4k(1.0, 1.0)),
    Workload {
        name: "mandelbrot",
        run: mandelbrot::mandelbrot,
        shape: Shape::Drawing { size: FULL_HD, plain: mandelbrot::time_plain },
    },
    matcher("match_hamming", matching::hamming, 32768, 32, "32768x32768x256b"),
    matcher("match_l2_u8", matching::l2_u8, 32768, 128, "32768x32768x128"),
    matcher("match_l2_f32", matching::l2_f32, 32768, 512, "32768x32768x128"),
    matcher("match_l1_f32", matching::l1_f32, 8192, 512, "8192x8192x128"),
];

impl Workload {
    /// The sizes at which it runs, when these are asked for.
    pub fn sizes(&self, asked: &[Size]) -> Vec<Size> {
        match self.shape {
            Shape::PerPixel { .. } => asked.to_vec(),
            Shape::Fixed { size, .. } | Shape::Drawing { size, .. } => vec![size],
            Shape::Matcher { rows, .. } => vec![Size { rows, cols: rows }],
        }
    }

    /// Such a workload has no floor and no unfused form.
    pub fn is_arithmetic(&self) -> bool {
        matches!(self.shape, Shape::Matcher { .. } | Shape::Drawing { .. })
    }

    /// What times the same work as a plain CUDA kernel, if there is one.
    pub fn plain(&self) -> Option<Timer> {
        if let Shape::Drawing { plain, .. } = self.shape { Some(plain) } else { None }
    }

    /// The size as the peers print it: width first.
    pub fn label(&self, size: Size) -> String {
        match self.shape {
            Shape::PerPixel { .. } | Shape::Drawing { .. } => crate::label(size),
            Shape::Fixed { label, .. } | Shape::Matcher { label, .. } => label.into(),
        }
    }

    pub fn traffic(&self, size: Size) -> Traffic {
        let bytes = |each: f64| (each * (size.rows * size.cols) as f64) as usize;
        match self.shape {
            Shape::PerPixel { read, written } => Traffic { read: bytes(read), written: bytes(written) },
            Shape::Fixed { traffic, .. } => traffic(),
            Shape::Matcher { row_bytes, .. } => Traffic { read: (size.rows + size.cols) * row_bytes, written: 0 },
            Shape::Drawing { .. } => Traffic { read: 0, written: bytes(4.0) },
        }
    }
}
