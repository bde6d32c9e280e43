//! What the host pays: a warm call, a first call, and frames that cross the bus. All are timed by the wall clock.

mod bare;
mod first_call;
mod scene;
mod streaming;
mod warm;

use anyhow::{Result, ensure};
use gridfuse::{Device, Size};

pub use first_call::serve as serve_first_call;

use crate::timing::{median, micros_of};
use crate::{FULL_HD, attempt, print_time as print};

const REPEATS: usize = 7;
/// Those whose first call is timed.
const SUBJECTS: [&str; 7] =
    ["motion", "mandelbrot", "few_stencils", "diffuse20", "arithmetic500", "arithmetic1000", "local_laplacian"];

/// Prints each figure beside its baseline. Returns whether all could be measured.
pub fn print_times(frame: Size) -> Result<bool> {
    let dev = Device::best()?;
    ensure!(crate::timing::is_cuda(&dev), "--host needs a CUDA GPU\n{}", gridfuse::cuda_report());
    println!("# {dev}");
    let mut all_passed = attempt("warm", || warm::print_times(&dev));
    for name in SUBJECTS {
        all_passed &=
            attempt(name, || first_call::print_times(name, if name == "mandelbrot" { FULL_HD } else { frame }));
    }
    Ok(attempt("streamed", || streaming::print_times(&dev, frame)) && all_passed)
}

/// The median time of a step, over batches of so many `steps`. The first batch is not timed.
fn micros_per_step(steps: usize, mut batch: impl FnMut() -> Result<()>) -> Result<f64> {
    batch()?;
    Ok(median((0..REPEATS).map(|_| micros_of(&mut batch)).collect::<Result<_>>()?) / steps as f64)
}
