//! A million calls, with thousands of distinct expressions: host and device memory level off.

use std::thread;

use gridfuse::Result;
use gridfuse::prelude::*;

use crate::support::child::{Child, serve};
use crate::support::{cuda, driver, is_emulated, memory_in_use, work};

const PHASES: u32 = 3;
/// More than the memory cache holds, so it is full by the end of the first phase.
const EXPRESSIONS_A_PHASE: u32 = 700;
/// From here on the expressions are all of one length.
const FIRST_EXPRESSION: u32 = 4094;
/// Of four calls each.
const ROUNDS_AN_EXPRESSION: u32 = 120;

fn use_expression(device: &Device, image: &Mat<u32>, number: u32) -> Result<()> {
    let stream = device.new_stream()?;
    let total = work::submit(&stream, image, number)?.wait()?;
    assert!(total == work::expected(number) || device.is_gpu() && is_emulated());
    for _ in 0..ROUNDS_AN_EXPRESSION {
        let mut copy = stream.eval(image)?;
        drop(stream.submit(sum(&copy))?);
        device.run(store(image, &mut copy))?;
        drop(stream.zeros::<u8>((16, 256))?);
    }
    Ok(())
}

fn memory_levels_off(device: &str) {
    serve(|_| {
        let device = Device::best()?;
        if device.is_gpu() && is_emulated() {
            // It would take hours to run these kernels; what is tested here happens around them.
            driver::set(c"dry", 1);
        }
        let image = work::image(&device)?;
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let mut history = Vec::new();
        for first in (0..PHASES).map(|phase| FIRST_EXPRESSION + phase * EXPRESSIONS_A_PHASE) {
            thread::scope(|scope| {
                for offset in 0..threads {
                    let numbers = (first..first + EXPRESSIONS_A_PHASE).skip(offset).step_by(threads);
                    scope.spawn(|| numbers.for_each(|number| use_expression(&device, &image, number).unwrap()));
                }
            });
            device.synchronize()?;
            history.push(memory_in_use(&device));
        }
        assert!(device.stats().compiles >= u64::from(PHASES * EXPRESSIONS_A_PHASE));
        for (&(name, early, noise), &(_, late, _)) in history[0].iter().zip(history.last().unwrap()) {
            // The cache evicts in batches, so what it holds swings by a third.
            let allowed = if noise > 0 { early + noise } else { early * 3 / 2 };
            assert!(late <= allowed, "{name} grows: {history:?}");
        }
        Ok("level".into())
    });
    let child = Child::new("").with("GRIDFUSE_DEVICE", device).with("GRIDFUSE_CACHE_MAX_MB", "0");
    assert_eq!(child.answer(), "level");
}

#[test]
fn memory_levels_off_on_the_cpu() {
    if is_emulated() {
        return gridfuse_tests::skip("the emulator plays no part in it");
    }
    memory_levels_off("cpu");
}

#[test]
fn memory_levels_off_on_a_gpu() {
    let Some(_turn) = cuda() else { return };
    memory_levels_off("cuda");
}
