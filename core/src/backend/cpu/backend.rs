//! The CPU as a [`Backend`]. It finishes each piece of work before it returns, so it has nothing to put in order.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gridfuse_codegen::ir::{Pass, Program};
use gridfuse_codegen::phases::Prices;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{HostBuffer, PassCode, compile};
use crate::Result;
use crate::backend::stats::Counters;
use crate::backend::{
    Backend, Buffer, Code, Copy2d, Direction, Dispatch, Explanation, Outputs, PassPlan, PinnedMemory, Place,
    add_intermediates, downcast,
};

/// What traces and plans call a pass on the CPU.
const PASS_NAME: &str = "cpu";

/// Runs on rayon's current thread pool.
pub(crate) struct Cpu;

/// The code of each pass of a program.
type Passes = Vec<Box<dyn PassCode>>;

impl Backend for Cpu {
    fn place(&self) -> Place {
        Place { kind: "cpu", ordinal: None }
    }

    fn gpu_name(&self) -> Option<&str> {
        None
    }

    fn new_stream(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Cpu))
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn allocate(&self, bytes: usize, _zeroed: bool) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(HostBuffer::zeroed(bytes)?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn PinnedMemory>> {
        Ok(Box::new(HostBuffer::zeroed(bytes)?))
    }

    unsafe fn copy(&self, _: Option<&dyn Buffer>, copy: Copy2d, direction: Direction) -> Result<()> {
        // SAFETY: each run lies in the rows that the caller vouches for.
        for_each_run(copy, |device, host, bytes| unsafe {
            match direction {
                Direction::ToDevice => device.copy_from(host, bytes),
                Direction::ToHost => device.copy_to(host, bytes),
            }
        });
        Ok(())
    }

    fn prices(&self) -> Prices {
        Prices::CPU
    }

    fn compile(&self, program: &Program, counters: &Counters) -> Box<Code> {
        let _span = tracing::info_span!("compile", kernel = PASS_NAME).entered();
        counters.compiles.fetch_add(1, Relaxed);
        Box::new(program.passes.iter().map(compile).collect::<Passes>())
    }

    fn count_cache_hit(&self, counters: &Counters) {
        counters.memory_hits.fetch_add(1, Relaxed);
    }

    fn explain(&self, mut dispatch: Dispatch<'_>) -> Result<Explanation> {
        dispatch.size_intermediates()?;
        let mut passes = Vec::new();
        for (number, work) in dispatch.works.iter().enumerate() {
            passes.extend(work.passes(dispatch.includes).map(|(index, pass)| {
                let example = work.items().find(|arguments| !pass.is_empty(arguments)).expect("an item has pixels");
                let (strategy, division) = downcast::<Passes>(work.code)[index].describe(example);
                let name = PASS_NAME.into();
                PassPlan { work: number, index, name, strategy, division, scratch_bytes: None, launch: None }
            }));
        }
        Ok(Explanation { passes, cuda_source: String::new() })
    }

    unsafe fn run(&self, mut dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()> {
        let (includes, offsets, mut words) = (dispatch.includes, &outputs.offsets, &mut outputs.words[..]);
        for work in &mut dispatch.works {
            let (program, code) = (work.program, downcast::<Passes>(work.code));
            let launches = work.passes(includes).count();
            let own: SmallVec<[_; 1]> = (0..work.count).map(|item| work.outputs_of(item)).collect();
            let items = work.items_mut().zip(own).map(|(arguments, own)| {
                let offsets = &offsets[own.start..=own.end];
                let words = words.split_off_mut(..offsets[own.len()] - offsets[0]).expect("outputs are laid out");
                Item { arguments, words, offsets }
            });
            let mut items: SmallVec<[Item<'_>; 1]> = items.collect();
            // SAFETY: the views are host memory that the caller borrows, exclusively where it is written.
            let run = |item: &mut Item<'_>| unsafe { item.run(program, code, includes) };
            match &mut items[..] {
                [only] => run(only)?,
                many => many.par_iter_mut().with_max_len(1).try_for_each(run)?,
            }
            dispatch.counters.launches.fetch_add(launches as u64, Relaxed);
        }
        Ok(())
    }
}

/// One item of a call. Items share the threads with each other's tasks.
struct Item<'a> {
    arguments: &'a mut [u64],
    /// Its outputs, and where each starts among the call's.
    words: &'a mut [u64],
    offsets: &'a [usize],
}

impl Item<'_> {
    /// # Safety
    /// As for [`Backend::run`].
    unsafe fn run(&mut self, program: &Program, code: &Passes, includes: fn(&Program, &Pass) -> bool) -> Result<()> {
        let mut intermediates = Vec::new();
        add_intermediates(program, self.arguments, |bytes| {
            intermediates.push(HostBuffer::zeroed(bytes)?);
            Ok(intermediates[intermediates.len() - 1].address())
        })?;
        let offsets: SmallVec<[usize; 16]> = self.offsets.iter().map(|offset| offset - self.offsets[0]).collect();
        for (pass, code) in program.passes.iter().zip(code) {
            if !pass.is_empty(self.arguments) && includes(program, pass) {
                let _span = tracing::trace_span!("launch", kernel = PASS_NAME).entered();
                // SAFETY: the caller's promise.
                unsafe { code.run(self.arguments, self.words, &offsets)? };
            }
        }
        Ok(())
    }
}

impl Buffer for HostBuffer {
    fn address(&self) -> u64 {
        HostBuffer::address(self)
    }
}

impl PinnedMemory for HostBuffer {
    fn start(&self) -> *mut u8 {
        HostBuffer::start(self)
    }
}

/// Calls `f` with each run of bytes on the CPU device, its partner on the host, and their length.
fn for_each_run(copy: Copy2d, f: impl Fn(*mut u8, *mut u8, usize)) {
    let device = ptr::with_exposed_provenance_mut::<u8>(copy.device as usize);
    if copy.is_dense() {
        return f(device, copy.host, copy.row_bytes * copy.rows);
    }
    for row in 0..copy.rows {
        f(device.wrapping_add(row * copy.device_pitch), copy.host.wrapping_add(row * copy.host_pitch), copy.row_bytes);
    }
}
