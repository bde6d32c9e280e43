//! A warm call on a GPU does not touch the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{alone, device, skip};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call goes on to `System` unchanged, and the counter neither allocates nor has a destructor.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

fn allocations_of(call: impl FnOnce() -> Result<()>) -> Result<u64> {
    let before = ALLOCATIONS.get();
    call()?;
    Ok(ALLOCATIONS.get() - before)
}

#[test]
fn a_warm_gpu_call_allocates_nothing() -> Result<()> {
    if !gridfuse_tests::is_cuda(&device()) {
        skip("needs a CUDA GPU");
        return Ok(());
    }
    // A thread allocates when it first waits for a lock that another test holds.
    alone(&[], warm_calls)
}

fn warm_calls() -> Result<()> {
    let dev = device().new_stream()?;
    let (frame, background) = (dev.zeros::<[u8; 3]>((64, 64))?, dev.upload((64, 64), &[30u8; 4096])?);
    let (mut moved, mut bins) = (dev.zeros::<u8>((64, 64))?, dev.zeros::<u32>((1, 256))?);
    let mut call = |threshold: u8| {
        let diff = absdiff(rgb_to_gray(&frame), &background);
        let hot = diff.gt(threshold);
        let ((), count, (), extrema) = dev.run((
            store(select(hot, 255u8, 0), &mut moved),
            count_non_zero(hot),
            histogram(diff, Bins::each(256)).write_to(&mut bins),
            min_max_loc(diff),
        ))?;
        assert_eq!((count, extrema.map(|e| e.max)), (4096, Some(30)));
        assert_eq!(dev.submit(sum(diff))?.wait()?, 30 * 4096);
        Ok(())
    };
    assert!(allocations_of(|| call(0))? > 0, "the first call builds a kernel, so the counter must move");
    assert_eq!(allocations_of(|| (1..20).try_for_each(&mut call))?, 0);
    Ok(())
}
