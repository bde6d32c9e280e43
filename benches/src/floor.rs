//! The memory floor: a bare kernel that reads and writes as many bytes as a workload, in the best of a
//! few launch shapes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CString, c_void};

use anyhow::{Result, ensure};
use cudarc::driver::result::{self as driver, device, module};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use gridfuse::Device;

use crate::{data, timing};

const VECTOR: usize = 16;
const UNROLLS: [usize; 3] = [1, 2, 4];
/// Threads a block, and blocks a multiprocessor of a persistent grid. `None` is a block for each step.
const SHAPES: [(usize, Option<usize>); 5] =
    [(128, None), (512, None), (512, Some(4)), (1024, Some(1)), (1024, Some(2))];

/// The bytes of a workload's images. Results of a few bytes, or of a pixel a row, are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Traffic {
    pub read: usize,
    pub written: usize,
}

impl Traffic {
    /// The vectors that a thread reads and writes in a step: the nearest ratio of small numbers.
    pub fn ratio(self) -> (usize, usize) {
        let share = self.written as f64 / (self.read + self.written) as f64;
        let error = |&(reads, writes): &(usize, usize)| (writes as f64 / (reads + writes) as f64 - share).abs();
        let ratios = (1..=4).flat_map(|reads| (1..=4).map(move |writes| (reads, writes)));
        ratios.filter(|_| self.written > 0).min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or((1, 0))
    }
}

pub fn source((reads, writes): (usize, usize)) -> String {
    format!("#define READS {reads}\n#define WRITES {writes}\n{}", include_str!("floor.cu"))
}

/// Remembers kernels and times, since many workloads move the same bytes. Its modules stay loaded.
#[derive(Default)]
pub struct Floor {
    modules: HashMap<(usize, usize), sys::CUmodule>,
    micros: HashMap<Traffic, f64>,
}

impl Floor {
    pub fn time(&mut self, dev: &Device, traffic: Traffic, calls: usize) -> Result<f64> {
        if let Some(&micros) = self.micros.get(&traffic) {
            return Ok(micros);
        }
        ensure!(traffic.read.max(traffic.written) / VECTOR < 1 << 31, "the floor's kernel indexes with 32 bits");
        let stream = timing::bind(dev)?;
        let ratio = traffic.ratio();
        let module = self.module(ratio)?;
        let (src, dst) = (Buffers::new(traffic.read, calls)?, Buffers::new(traffic.written, calls)?);
        let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let words = (src.stride * src.copies / 8) as u64;
        // SAFETY: `fill` takes an address and the number of 8-byte words there.
        unsafe { launch(function(module, "fill")?, 2048, 256, stream, &mut [arg(&src.base), arg(&words)]) }?;

        let (reads, writes) = (traffic.read.div_ceil(VECTOR), traffic.written.div_ceil(VECTOR));
        let mut best = f64::INFINITY;
        for unroll in UNROLLS {
            let kernel = function(module, &format!("move{unroll}"))?;
            for (threads, resident) in SHAPES {
                let steps_for = |vectors: usize, each: usize| vectors.div_ceil(each.max(1) * unroll * threads);
                let steps = steps_for(reads, ratio.0).max(steps_for(writes, ratio.1));
                let blocks = resident.map_or(steps, |resident| steps.min(resident * multiprocessors));
                let [reads, writes, steps] = [reads, writes, steps].map(|count| count as u32);
                best = best.min(timing::median_micros(dev, calls, &mut |turn| {
                    let (src, dst) = (src.at(turn), dst.at(turn));
                    let args = &mut [arg(&src), arg(&reads), arg(&dst), arg(&writes), arg(&steps)];
                    // SAFETY: these are the kernel's parameters. It stays within `reads` and `writes` vectors,
                    // or within one when `writes` is 0, and each buffer has as many.
                    unsafe { launch(kernel, blocks, threads, stream, args) }
                })?);
            }
        }
        self.micros.insert(traffic, best);
        Ok(best)
    }

    fn module(&mut self, ratio: (usize, usize)) -> Result<sys::CUmodule> {
        Ok(match self.modules.entry(ratio) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(load(&source(ratio))?),
        })
    }
}

/// A rotation of raw buffers in one allocation.
pub struct Buffers {
    base: sys::CUdeviceptr,
    stride: usize,
    copies: usize,
}

impl Buffers {
    pub fn new(bytes: usize, calls: usize) -> Result<Buffers> {
        let stride = bytes.max(1).next_multiple_of(512);
        let copies = data::copies(stride).min(calls);
        // SAFETY: the host never reads this memory.
        Ok(Buffers { base: unsafe { driver::malloc_sync(stride * copies) }?, stride, copies })
    }

    pub fn at(&self, turn: usize) -> sys::CUdeviceptr {
        self.base + (turn % self.copies * self.stride) as u64
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        // SAFETY: this is the only handle to the allocation, and the free waits for work in flight.
        let _ = unsafe { driver::free_sync(self.base) };
    }
}

/// An attribute of the current context's GPU.
pub fn attribute(which: Attribute) -> Result<usize> {
    let mut gpu = 0;
    // SAFETY: the first call writes a valid device to `gpu`, or fails.
    let value = unsafe {
        sys::cuCtxGetDevice(&mut gpu).result()?;
        device::get_attribute(gpu, which)?
    };
    Ok(value.try_into()?)
}

/// Compiles a source for the current context's GPU, and loads it for good.
pub fn load(source: &str) -> Result<sys::CUmodule> {
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let cubin = gridfuse::__private::compile_cubin(source, (major * 10 + minor) as u32)?;
    // SAFETY: `cubin` is a whole image, as NVRTC made it.
    Ok(unsafe { module::load_data(cubin.as_ptr().cast()) }?)
}

pub fn function(module: sys::CUmodule, name: &str) -> Result<sys::CUfunction> {
    // SAFETY: modules are never unloaded.
    Ok(unsafe { module::get_function(module, CString::new(name)?) }?)
}

pub fn arg<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// # Safety
/// `args` must point to the kernel's parameters, and the kernel must stay inside live buffers with them.
pub unsafe fn launch(
    kernel: sys::CUfunction,
    blocks: usize,
    threads: usize,
    stream: sys::CUstream,
    args: &mut [*mut c_void],
) -> Result<()> {
    // SAFETY: the caller's promise.
    Ok(unsafe { driver::launch_kernel(kernel, (blocks as u32, 1, 1), (threads as u32, 1, 1), 0, stream, args) }?)
}
