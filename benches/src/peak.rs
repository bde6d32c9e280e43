//! The GPU's peak rate of multiply-adds in `f32`, measured with a bare kernel.

use anyhow::Result;
use cudarc::driver::sys::CUdevice_attribute as Attribute;
use gridfuse::Device;

use crate::floor::{self, Buffers, arg};
use crate::timing;

/// Sums that do not wait for each other.
const CHAINS: usize = 8;
/// The steps of each sum in a turn. With so many, the loop's own instructions are under 1% of all.
const STEPS: usize = 64;
pub const MULTIPLY_ADDS_A_TURN: usize = CHAINS * STEPS;
/// A launch then takes half a millisecond on an H100, which hides its start and its end.
const TURNS: u32 = 32;
const BLOCKS_A_MULTIPROCESSOR: usize = 32;
const THREADS: usize = 256;
const CALLS: usize = 4;

pub fn source() -> String {
    format!("#define CHAINS {CHAINS}\n#define STEPS {STEPS}\n{}", include_str!("peak.cu"))
}

pub fn multiply_adds_a_microsecond(dev: &Device) -> Result<f64> {
    let stream = timing::bind(dev)?;
    let kernel = floor::function(floor::load(&source())?, "multiply_add")?;
    let blocks = BLOCKS_A_MULTIPROCESSOR * floor::attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let result = Buffers::new(size_of::<f32>(), 1)?;
    let (factor, term, turns, dst) = (0.5f32, 1.0f32, TURNS, result.at(0));
    let micros = timing::median_micros(dev, CALLS, &mut |_| {
        let args = &mut [arg(&factor), arg(&term), arg(&turns), arg(&dst)];
        // SAFETY: these are the kernel's parameters, and it writes at most one float.
        unsafe { floor::launch(kernel, blocks, THREADS, stream, args) }
    })?;
    Ok((blocks * THREADS * MULTIPLY_ADDS_A_TURN) as f64 * f64::from(TURNS) / micros)
}
