//! What a call costs once its kernel is cached.

use gridfuse::prelude::*;

use crate::support::child::{Child, serve};
use crate::support::{cuda, driver, emulator, heap, work};

#[test]
fn a_warm_run_is_one_launch_and_one_wait() {
    serve(|_| {
        let device = Device::best()?.new_stream()?;
        let image = work::image(&Device::best()?)?;
        let mut copy = device.zeros(image.size())?;
        let calls = || [c"calls", c"cuLaunchKernelEx", c"cuStreamSynchronize"].map(driver::count);
        let mut cost = [0; 3];
        for _ in 0..2 {
            let before = calls();
            device.run((store(&image, &mut copy), sum(&image), max_val(&image)))?;
            cost = std::array::from_fn(|index| calls()[index] - before[index]);
        }
        Ok(format!("{cost:?}"))
    });
    let Some(_turn) = emulator() else { return };
    assert_eq!(Child::new("").answer(), "[2, 1, 1]");
}

#[test]
fn a_warm_call_does_not_touch_the_heap() -> gridfuse::Result<()> {
    let Some(_turn) = cuda() else { return Ok(()) };
    let device = Device::best()?.new_stream()?;
    let image = work::image(&device)?;
    let mut copy = device.zeros(image.size())?;
    let mut allocations = Vec::with_capacity(3);
    for amount in 0..3u32 {
        let before = heap::allocations();
        device.run((store(&image + amount, &mut copy), sum(&image), min_max_loc(&image)))?;
        device.submit(mean(&image))?.wait()?;
        allocations.push(heap::allocations() - before);
    }
    assert!(allocations[0] > 0 && allocations[2] == 0, "{allocations:?}");
    Ok(())
}
