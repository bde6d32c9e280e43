//! Pipelines that nobody tuned for, each timed against the floor for its bytes.

mod instance;
mod per_pixel;
mod spatial;
mod statistics;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::sync::Mutex;
use std::thread;

use anyhow::{Result, ensure};
use gridfuse::{Device, Plan, Size};

use crate::floor::{Floor, Traffic};
use crate::queue::Queue;
use crate::{FULL_HD, Options, Peer, UHD, UHD_8K, attempt, data, label, open_device, print_plan, print_time, timing};
use instance::{Instance, Stock};

/// The rule for what is memory-bound. An H100 does 15e12 32-bit integer operations a second, and moves 3e12 bytes.
const MEMORY_BOUND_OPERATIONS_A_BYTE: f64 = 5.0;
const SIZES: [Size; 3] = [FULL_HD, UHD, UHD_8K];
const CHECKED_SIZE: Size = Size { rows: 72, cols: 288 };

pub struct Pipeline {
    pub name: &'static str,
    /// For each pixel of the frame, counted from the definitions and not from our kernels. An addition, a product
    /// with or without one, a comparison, a choice, a shift, a conversion and a look-up each count 1. A division,
    /// a root and a transcendental function count 10.
    operations: f64,
    build: fn(&mut Stock) -> Result<Instance>,
}

/// Lists functions, each with its count of operations.
macro_rules! pipelines {
    ($($build:ident: $operations:expr,)*) => {
        pub static PIPELINES: &[super::Pipeline] =
            &[$(super::Pipeline { name: stringify!($build), operations: $operations as f64, build: $build }),*];
    };
}
use pipelines;

pub fn all() -> impl Iterator<Item = &'static Pipeline> {
    [per_pixel::PIPELINES, statistics::PIPELINES, spatial::PIPELINES].into_iter().flatten()
}

impl Pipeline {
    /// On random images, which the seed decides.
    fn instance(&self, dev: &Device, size: Size, seed: usize) -> Result<Instance> {
        (self.build)(&mut Stock::random(dev, size, seed))
    }

    /// On empty images, to be explained.
    fn outline(&self, size: Size) -> Result<Instance> {
        (self.build)(&mut Stock::blank(size))
    }

    pub fn plan(&self, size: Size) -> Result<Plan> {
        self.outline(size)?.plan()
    }

    fn is_memory_bound(&self, size: Size, traffic: Traffic) -> bool {
        let bytes = (traffic.read + traffic.written) as f64;
        self.operations * (size.rows * size.cols) as f64 <= MEMORY_BOUND_OPERATIONS_A_BYTE * bytes
    }

    /// Holds all that it gives against the CPU device's.
    fn check(&self, dev: &Device) -> Result<()> {
        let outcome = |dev| self.instance(dev, CHECKED_SIZE, 0)?.outcome(dev);
        agree(&outcome(dev)?, &outcome(&Device::cpu())?)
    }

    fn time(&self, dev: &Device, size: Size, traffic: Traffic) -> Result<f64> {
        let calls = timing::calls(dev, size);
        let copies = data::copies(traffic.read.max(traffic.written)).min(calls);
        let mut instances = (0..copies).map(|seed| self.instance(dev, size, seed)).collect::<Result<Vec<_>>>()?;
        let mut queue = Queue::on(dev);
        timing::median_micros(dev, calls, &mut |turn| instances[turn % copies].call(&mut queue))
    }
}

/// Compares two printed results. Floats may differ as much as the transcendental functions of two devices do.
fn agree(found: &str, expected: &str) -> Result<()> {
    let [found, expected] =
        [found, expected].map(|text| text.split([' ', ',', '[', ']', '(', ')']).collect::<Vec<_>>());
    ensure!(found.len() == expected.len(), "{} words, and {} on the CPU", found.len(), expected.len());
    let float = |word: &str| word.parse::<f64>().ok().filter(|_| word.contains(['.', 'e']));
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let is_close = || float(found).zip(float(expected)).is_some_and(|(a, b)| (a - b).abs() <= 2e-6 * b.abs());
        ensure!(found == expected || is_close(), "word {index} is {found}, and {expected} on the CPU");
    }
    Ok(())
}

/// Maps on every core, since each step waits for NVRTC. The results are in no order.
fn side_by_side<T: Sync, R: Send>(items: &[T], step: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (items, results) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let work = || {
        while let Some(item) = { items.lock().expect("`next` does not panic").next() } {
            let result = step(item);
            results.lock().expect("`push` does not panic").push(result);
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, NonZero::get)).for_each(|_| _ = scope.spawn(work))
    });
    results.into_inner().expect("`push` does not panic")
}

/// Each pipeline that is asked for, at each size.
pub fn selection(options: &Options) -> Result<impl Iterator<Item = (&'static Pipeline, Size)>> {
    let (chosen, sizes) = (options.chosen(all(), |pipeline| pipeline.name)?, options.sizes_or(&SIZES));
    Ok(chosen.into_iter().flat_map(move |pipeline| sizes.iter().map(move |&size| (pipeline, size))))
}

pub fn print_plans(options: &Options) -> Result<bool> {
    let mut all_passed = true;
    for (pipeline, size) in selection(options)? {
        let what = format!("{} {}", pipeline.name, label(size));
        all_passed &= attempt(&what, || pipeline.plan(size).map(|plan| print_plan(&what, &plan)));
    }
    Ok(all_passed)
}

/// Prints the floor of a memory-bound pipeline as the peer `floor`, and that of any other as `far_floor`.
pub fn print_times(options: &Options) -> Result<bool> {
    let (mut pipelines, sizes) = (options.chosen(all(), |pipeline| pipeline.name)?, options.sizes_or(&SIZES));
    let (dev, asked) = (open_device()?, pipelines.len());
    println!("# Memory-bound means at most {MEMORY_BOUND_OPERATIONS_A_BYTE} operations for each byte moved");
    if dev.is_gpu() {
        let passed = side_by_side(&pipelines, |pipeline| {
            let compile = |&size| pipeline.instance(&dev, size, 0)?.call(&mut Queue::on(&dev));
            let check = || pipeline.check(&dev).and_then(|()| sizes.iter().try_for_each(compile));
            attempt(pipeline.name, check).then_some(pipeline.name)
        });
        pipelines.retain(|pipeline| passed.contains(&Some(pipeline.name)));
    }

    let (mut floor, mut summary, mut all_passed) = (Floor::default(), Vec::new(), pipelines.len() == asked);
    for &size in sizes {
        let mut shares = Vec::new();
        for pipeline in &pipelines {
            let what = format!("{} {}", pipeline.name, label(size));
            all_passed &= attempt(&what, || {
                let traffic = pipeline.outline(size)?.traffic()?;
                let micros = pipeline.time(&dev, size, traffic)?;
                print_time(pipeline.name, size, Peer::Gridfuse.name(), micros);
                if timing::is_cuda(&dev) && options.peers.contains(&Peer::Floor) {
                    let least = floor.time(&dev, traffic, timing::calls(&dev, size))?;
                    let (share, is_bound) = (100.0 * least / micros, pipeline.is_memory_bound(size, traffic));
                    print_time(pipeline.name, size, if is_bound { "floor" } else { "far_floor" }, least);
                    let bound = if is_bound { "memory" } else { "arithmetic" };
                    println!("# {what:36} {micros:8.1} us, floor {least:7.1}, {share:3.0}% ({bound})");
                    shares.extend(is_bound.then_some((share, pipeline.name)));
                }
                Ok(())
            });
        }
        if let Some((worst, name)) = shares.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
            let (count, median) = (shares.len(), timing::median(shares.iter().map(|share| share.0).collect()));
            summary.push(format!(
                "{}: {count} memory-bound, median {median:.0}%, worst {worst:.0}% ({name})",
                label(size)
            ));
        }
    }
    summary.iter().for_each(|line| println!("# {line}"));
    Ok(all_passed)
}
