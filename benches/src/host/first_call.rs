//! The first call of `motion` in a new process: with an empty disk cache, and with the one that this left.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gridfuse::{Device, Size};

use super::scene::{self, Scene};
use super::{median, micros_of, print};

const PROCESSES: usize = 3;
/// Where the kernel comes from, in the order of the two processes that share a cache.
const ORIGINS: [&str; 2] = ["compiled", "from_disk"];

pub fn print_times(size: Size) -> Result<()> {
    let mut times = ORIGINS.map(|_| Vec::new());
    for _ in 0..PROCESSES {
        let cache = tempfile::tempdir()?;
        for (origin, times) in ORIGINS.iter().zip(&mut times) {
            let output = Command::new(env::current_exe()?)
                .args(["--first-call", &format!("{}x{}", size.cols, size.rows)])
                .env("GRIDFUSE_CACHE_DIR", cache.path())
                .env_remove("GRIDFUSE_CACHE_MAX_MB")
                .output()?;
            ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
            let answer = String::from_utf8(output.stdout)?;
            let micros =
                answer.strip_prefix(origin).with_context(|| format!("expected `{origin}`, found `{answer}`"))?;
            times.push(micros.trim().parse()?);
        }
    }
    for (origin, times) in ORIGINS.iter().zip(times) {
        print("first_motion", size, origin, median(times));
    }
    Ok(())
}

/// The child's part. The kernels that draw the images have loaded NVRTC by the time the clock starts.
pub fn serve(size: Size) -> Result<()> {
    let dev = Device::best()?;
    let (frame, mut scene, mut found) = (scene::frame(&dev, size, 0)?, Scene::new(&dev, size)?, Default::default());
    dev.synchronize()?;
    let compiles = dev.stats().compiles;
    let micros = micros_of(|| Ok(dev.run(scene.motion(&frame)).map(|findings| found = findings)?))?;
    scene::check(&found, size, 0)?;
    println!("{} {micros}", ORIGINS[usize::from(dev.stats().compiles == compiles)]);
    Ok(())
}
