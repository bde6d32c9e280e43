//! The Mandelbrot set: a loop that runs as long as its pixel needs, beside the same loop in plain CUDA.

use anyhow::{Result, ensure};
use cudarc::driver::result::{self as driver, stream};
use gridfuse::prelude::*;

use crate::floor::{self, Buffers, arg};
use crate::trial::Trial;
use crate::{check, timing};

/// Both kernels get it as an argument, so neither is compiled for it.
const LIMIT: u32 = 1000;
/// The real parts that the image spans. The real axis runs through its middle.
const LEFT: f32 = -2.5;
const WIDTH: f32 = 3.5;
/// Compiled with the library's options, which fuse no product with a sum, so the two kernels give the same bits.
const PLAIN_SOURCE: &str = include_str!("mandelbrot.cu");
/// The plain kernel is timed with the best of these threads a block.
const PLAIN_THREADS: [usize; 3] = [64, 128, 256];

#[gpu_fn]
fn escape_time(re: f32, im: f32, limit: u32) -> u32 {
    let (mut x, mut y, mut turns) = (0.0f32, 0.0f32, 0);
    while turns < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        turns += 1;
    }
    turns
}

/// The imaginary part of the first row, and the distance between two pixels.
fn top_and_step(size: Size) -> (f32, f32) {
    let step = WIDTH / size.cols as f32;
    (-0.5 * step * size.rows as f32, step)
}

pub fn draw(dst: &mut Mat<u32>) -> impl Sink<Output = ()> {
    let (top, step) = top_and_step(dst.size());
    let (re, im) = (col_index().cast::<f32>() * step + LEFT, row_index().cast::<f32>() * step + top);
    store(escape_time(re, im, LIMIT), dst)
}

pub fn check_drawn(found: &Mat<u32>) -> Result<()> {
    let (top, step) = top_and_step(found.size());
    check::image(found, |row, col| escape_time::host(col as f32 * step + LEFT, row as f32 * step + top, LIMIT))
}

pub fn mandelbrot(trial: &mut Trial) -> Result<()> {
    trial.measure(
        trial.output::<u32>(trial.size)?,
        |queue, dst, turn| queue.submit(draw(dst.at_mut(turn))),
        |_, dst| check_drawn(dst.at(0)),
    )
}

/// As in `mandelbrot.cu`. The emulator runs only kernels of one parameter.
#[repr(C)]
struct Parameters {
    dst: u64,
    rows: u32,
    cols: u32,
    limit: u32,
    left: f32,
    top: f32,
    step: f32,
}

/// Microseconds a call of the plain kernel.
pub fn time_plain(dev: &Device, size: Size) -> Result<f64> {
    let (launch, calls) = (checked_plain(dev, size)?, timing::calls(dev, size));
    PLAIN_THREADS.into_iter().try_fold(f64::INFINITY, |best, threads| {
        Ok(best.min(timing::median_micros(dev, calls, &mut |turn| launch(threads, turn).map(drop))?))
    })
}

/// Holds the plain kernel's pixels against gridfuse's. Gives its launch, which takes the threads of a block and a turn,
/// and returns the address that it writes to.
fn checked_plain(dev: &Device, size: Size) -> Result<impl Fn(usize, usize) -> Result<u64>> {
    let (stream, pixels) = (timing::bind(dev)?, size.rows * size.cols);
    let kernel = floor::function(floor::load(PLAIN_SOURCE)?, "mandelbrot")?;
    let outputs = Buffers::new(pixels * size_of::<u32>(), timing::calls(dev, size))?;
    let launch = move |threads: usize, turn: usize| {
        let (dst, rows, cols, (top, step)) = (outputs.at(turn), size.rows as u32, size.cols as u32, top_and_step(size));
        let parameters = Parameters { dst, rows, cols, limit: LIMIT, left: LEFT, top, step };
        // SAFETY: these are the kernel's parameters, and it writes `rows * cols` words, which each buffer has.
        unsafe { floor::launch(kernel, pixels.div_ceil(threads), threads, stream, &mut [arg(&parameters)]) }
            .map(|()| dst)
    };

    let (written, mut found) = (launch(PLAIN_THREADS[0], 0)?, vec![0u32; pixels]);
    // SAFETY: `dev` keeps the stream alive, and the buffer has as many words as `found`.
    unsafe {
        driver::memcpy_dtoh_async(&mut found, written, stream)?;
        stream::synchronize(stream)?;
    }
    let mut ours = dev.zeros(size)?;
    dev.run(draw(&mut ours))?;
    ensure!(found == ours.to_vec()?, "the plain kernel's pixels differ from gridfuse's");
    Ok(launch)
}

#[cfg(test)]
mod tests {
    use gridfuse_tests::{have_nvrtc, skip};

    use super::*;

    #[test]
    fn known_points_take_their_known_turns() {
        let turns = [(0.0, 0.0), (0.0, 1.0), (-2.5, 0.0), (1.0, 0.0)].map(|(re, im)| escape_time::host(re, im, LIMIT));
        assert_eq!(turns, [LIMIT, LIMIT, 1, 3]);
    }

    #[test]
    fn the_plain_kernel_gives_the_same_pixels() -> Result<()> {
        let dev = Device::best()?;
        if crate::timing::is_cuda(&dev) {
            return checked_plain(&dev, Size { rows: 36, cols: 67 }).map(drop);
        }
        if have_nvrtc() {
            gridfuse::__private::compile_cubin(PLAIN_SOURCE, 90)?;
            skip("needs a GPU to run the plain kernel");
        }
        Ok(())
    }
}
