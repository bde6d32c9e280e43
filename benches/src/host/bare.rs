//! The baselines, straight on the driver.

use anyhow::Result;
use cudarc::driver::result::{self as driver, stream};
use cudarc::driver::sys;
use gridfuse::Device;

use super::micros_per_step;
use crate::floor::{self, Buffers};
use crate::{check, timing};

const KERNEL: &str = r#"extern "C" __global__ void __launch_bounds__(32) flag(unsigned* word) { *word = 1; }"#;

/// A launch of one thread, which leaves a word in host memory, and a wait for it.
pub fn launch_and_wait(dev: &Device, calls: usize) -> Result<f64> {
    let stream = timing::bind(dev)?;
    let (kernel, result) = (floor::function(floor::load(KERNEL)?, "flag")?, Pinned::zeroed(size_of::<u32>())?);
    // SAFETY: the kernel takes the address of one word, and pinned memory has the same one on both sides. The host
    // touches the word only while the stream is idle.
    micros_per_step(calls, || unsafe {
        result.0.cast::<u32>().write_volatile(0);
        for _ in 0..calls {
            floor::launch(kernel, 1, 1, stream, &mut [floor::arg(&result.0)])?;
            stream::synchronize(stream)?;
        }
        check::equal("flag", result.0.cast::<u32>().read_volatile(), 1)
    })
}

/// Copies from each of some pinned buffers in turn, with one wait after the last copy.
pub fn pinned_copy(dev: &Device, bytes: usize, buffers: usize, copies: usize) -> Result<f64> {
    let stream = timing::bind(dev)?;
    let sources = (0..buffers).map(|_| Pinned::zeroed(bytes)).collect::<Result<Vec<_>>>()?;
    let destinations = Buffers::new(bytes, buffers)?;
    // SAFETY: each buffer has so many bytes, and the host never writes one.
    micros_per_step(copies, || unsafe {
        for turn in 0..copies {
            sys::cuMemcpyHtoDAsync_v2(destinations.at(turn), sources[turn % buffers].0, bytes, stream).result()?;
        }
        Ok(stream::synchronize(stream)?)
    })
}

struct Pinned(*mut std::ffi::c_void);

impl Pinned {
    fn zeroed(bytes: usize) -> Result<Pinned> {
        // SAFETY: the memory is new, and has so many bytes.
        unsafe {
            let memory = driver::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            memory.write_bytes(0, bytes);
            Ok(Pinned(memory))
        }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this is the only handle to the memory, and no work on it is left after the wait.
        let _ = driver::ctx::synchronize().and_then(|()| unsafe { driver::free_host(self.0) });
    }
}
