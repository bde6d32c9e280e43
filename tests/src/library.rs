//! Stands for another crate's kernels. Its public items need their doc comments, and its private ones stay private.

use gridfuse::{GpuValue, gpu_fn};

const BLACK: u8 = 16;

/// A gain, and the most that it may give.
#[derive(Clone, Copy, GpuValue)]
pub struct Exposure {
    /// The factor.
    pub gain: f32,
    /// The limit.
    pub ceiling: u8,
}

/// Takes black away, and amplifies the rest.
#[gpu_fn]
pub fn expose(gray: u8, exposure: Exposure) -> u8 {
    ((above_black(gray) * exposure.gain) as u8).min(exposure.ceiling)
}

#[gpu_fn]
fn above_black(gray: u8) -> f32 {
    gray.saturating_sub(BLACK).into()
}
