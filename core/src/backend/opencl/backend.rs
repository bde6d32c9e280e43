//! An OpenCL queue as a [`Backend`].

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gridfuse_codegen::ir::Program;
use gridfuse_codegen::phases::Prices;

use super::build::Built;
use super::executor::{self, built};
use super::gpu::Gpu;
use super::pinned::Pinned;
use super::platform::survey;
use super::scratch::Scratch;
use super::stream::Stream;
use crate::backend::stats::Counters;
use crate::backend::{
    Backend, Buffer, Code, Copy2d, Direction, Dispatch, Explanation, Outputs, PassPlan, PinnedMemory, Place, downcast,
};
use crate::{Error, Result};

/// One stream on one device.
pub(crate) struct OpenCl(Arc<Stream>);

impl OpenCl {
    /// A new stream on the device with this number.
    pub(crate) fn open(ordinal: usize) -> Result<OpenCl> {
        Ok(OpenCl(Arc::new(Stream::new(&Gpu::open(ordinal)?)?)))
    }

    /// The first GPU that opens and that lacks no feature.
    pub(crate) fn first_complete_gpu() -> Option<OpenCl> {
        let offers = survey().ok()?.offers.iter().enumerate();
        offers.filter(|(_, offer)| offer.is_gpu && offer.missing.is_empty()).find_map(|(at, _)| OpenCl::open(at).ok())
    }
}

fn own_buffer(buffer: Option<&dyn Buffer>) -> &super::buffer::Buffer {
    downcast(buffer.expect("foreign memory is refused"))
}

impl Backend for OpenCl {
    fn place(&self) -> Place {
        self.0.gpu.place
    }

    fn gpu_name(&self) -> Option<&str> {
        Some(&self.0.gpu.offer.name)
    }

    fn new_stream(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(OpenCl(Arc::new(Stream::new(&self.0.gpu)?))))
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn check_has_pointers(&self, operation: &'static str) -> Result<()> {
        let reason = format!("{} has no pointers to its memory; only CUDA and the CPU have", self.place());
        Err(Error::invalid(operation, "device", reason))
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Box<dyn Buffer>> {
        let buffer = match self.0.allocate(bytes as u64, zeroed) {
            Err(Error::OutOfMemory { .. }) => {
                *self.0.scratch.lock() = Scratch::default();
                self.0.synchronize()?;
                self.0.allocate(bytes as u64, zeroed)
            }
            outcome => outcome,
        };
        Ok(Box::new(buffer?))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<Box<dyn PinnedMemory>> {
        Ok(Box::new(Pinned::new(&self.0.gpu, bytes)?))
    }

    unsafe fn copy(&self, buffer: Option<&dyn Buffer>, copy: Copy2d, direction: Direction) -> Result<()> {
        // SAFETY: the caller's promise, which holds until this returns.
        unsafe { self.0.copy(own_buffer(buffer), None, copy, direction)? }.wait(&self.0.gpu)
    }

    unsafe fn copy_async(
        &self,
        host: &dyn PinnedMemory,
        buffer: Option<&dyn Buffer>,
        copy: Copy2d,
        direction: Direction,
        _: &'static str,
    ) -> Result<()> {
        // SAFETY: the caller's promise. The host waits for the copy before it conflicts with it.
        unsafe { self.0.copy(own_buffer(buffer), Some(&downcast::<Pinned>(host).uses), copy, direction) }.map(drop)
    }

    fn prices(&self) -> Prices {
        Prices::opencl(self.0.gpu.offer.target.tile_bytes() as usize)
    }

    fn compile(&self, program: &Program, counters: &Counters) -> Box<Code> {
        Box::new(Built::new(&self.0.gpu, program, counters))
    }

    fn count_cache_hit(&self, counters: &Counters) {
        counters.memory_hits.fetch_add(1, Relaxed);
    }

    fn prepare(&self, dispatch: Dispatch<'_>) -> Result<()> {
        dispatch.works.iter().try_for_each(|work| built(work).map(drop))
    }

    fn explain(&self, mut dispatch: Dispatch<'_>) -> Result<Explanation> {
        dispatch.size_intermediates()?;
        let mut passes = Vec::new();
        for (number, work) in dispatch.works.iter().enumerate() {
            let (script, offsets) = (&built(work)?.script, vec![0; work.program.outputs.len()]);
            for (index, pass) in work.passes(dispatch.includes) {
                let example = work.items().find(|arguments| !pass.is_empty(arguments)).expect("it has pixels");
                let own = script.launches((index, pass), example, &offsets, work.count);
                let names = Vec::from_iter(own.list.iter().map(|launch| &*script.kernels[launch.kernel].name));
                passes.push(PassPlan {
                    work: number,
                    index,
                    name: names[0].to_owned(),
                    strategy: format!("OpenCL kernels: {}", names.join(", ")),
                    division: format!("{} work-groups", own.list[0].groups),
                    scratch_bytes: Some(own.plain_bytes.saturating_add(own.zeroed_bytes)),
                    launch: None,
                });
            }
        }
        Ok(Explanation { passes, cuda_source: String::new() })
    }

    unsafe fn run(&self, dispatch: Dispatch<'_>, outputs: &mut Outputs) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { executor::enqueue(&self.0, dispatch, outputs) }
    }
}
