//! An allocator that counts, and that can run out.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static LARGEST_ALLOWED: AtomicUsize = AtomicUsize::new(usize::MAX);

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

fn meter(layout: Layout, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let memory = if layout.size() > LARGEST_ALLOWED.load(Relaxed) { ptr::null_mut() } else { allocate() };
    if !memory.is_null() {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    }
    memory
}

// SAFETY: every call goes to the system's allocator unchanged, or fails.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        meter(layout, || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        meter(layout, || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// In the whole process, so this is for a child.
pub fn live_bytes() -> usize {
    LIVE_BYTES.load(Relaxed)
}

/// By the calling thread, so far.
pub fn allocations() -> usize {
    ALLOCATIONS.get()
}

/// Makes every larger allocation fail, in the whole process.
pub fn allow_at_most(bytes: usize) {
    LARGEST_ALLOWED.store(bytes, Relaxed);
}
