//! The inner loops, each compiled for several instruction sets.
//!
//! They are plain Rust over slices that cannot overlap, which is what the compiler vectorises most reliably.

/// Compiles a function for AVX-512 (on chips that keep their clock rate under it), for AVX2, and for the baseline.
macro_rules! vectorised {
    ($($function:item)*) => {$(
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+avx512vbmi+avx512vbmi2+avx512vpopcntdq+avx2+fma",
            "x86_64+avx2+fma+lzcnt+popcnt",
        ))]
        $function
    )*};
}

/// Evaluates `$body` with `$T` as the unsigned integer of so many bytes.
macro_rules! by_width {
    ($bytes:expr, $T:ident => $body:expr) => {
        match $bytes {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            _ => {
                type $T = u64;
                $body
            }
        }
    };
}

pub(super) mod channels;
pub(super) mod correlate;
pub mod descaled;
mod divide;
pub(super) mod gather;
pub(super) mod guarded;
pub(super) mod monoid;
pub(super) mod moves;
#[cfg(target_arch = "x86_64")]
mod nearby;
pub(super) mod pairs;
pub(super) mod primitives;
pub(super) mod scaled;
pub(super) mod scan;
pub(super) mod weighed;
#[cfg(target_arch = "x86_64")]
mod words;

/// # Safety
/// `start` holds `len` aligned lanes that nothing writes meanwhile.
#[inline(always)]
pub(super) unsafe fn lanes<'a, T>(start: *const u8, len: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start.cast(), len) }
}

/// # Safety
/// `start` holds `len` aligned lanes that nothing else reads or writes meanwhile.
#[inline(always)]
pub(super) unsafe fn lanes_mut<'a, T>(start: *mut u8, len: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(start.cast(), len) }
}
