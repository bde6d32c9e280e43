//! Enqueues one kernel.

use std::ptr;

use opencl3::error_codes::{CL_INVALID_OPERATION, CL_SUCCESS};
use opencl3::event::Event;
use opencl3::kernel::set_kernel_arg;
use opencl3::types::cl_mem;
use smallvec::SmallVec;

use super::build::Built;
use super::scratch::Handles;
use super::stream::Stream;
use crate::Result;

pub(super) enum Words {
    Own(Vec<u64>),
    /// Where they start among the call's staged words.
    Staged(u64),
}

pub(super) struct Step<'a> {
    pub built: &'a Built,
    pub kernel: usize,
    /// The work-groups of each item, and the items.
    pub groups: [usize; 2],
    pub words: Words,
    /// The numbers of the buffers that it uses, which may be fewer than the kernel takes.
    pub buffers: SmallVec<[u64; 8]>,
}

/// The memory of one call.
pub(super) struct Memories {
    /// The two kinds of scratch, and the results.
    pub own: [cl_mem; 3],
    pub staged: cl_mem,
    pub handles: Handles,
}

impl Step<'_> {
    /// # Safety
    /// The memories are as large as was planned.
    pub unsafe fn launch(&self, stream: &Stream, memories: &Memories, wants_event: bool) -> Result<Option<Event>> {
        let (form, kernel) = (&self.built.script.kernels[self.kernel], self.built.kernels[self.kernel].lock());
        let _span = tracing::trace_span!("launch", kernel = form.name, groups = self.groups[0]).entered();
        let mut position = 0;
        let mut set = |bytes: &[u8]| {
            position += 1;
            // SAFETY: the arguments come in the order that the kernel declares, and are copied during the call.
            unsafe { set_kernel_arg(kernel.get(), position - 1, bytes.len(), bytes.as_ptr().cast()) }
                .map_err(stream.gpu.failure("clSetKernelArg"))
        };
        let buffer = |handle: cl_mem| [handle.expose_provenance()];
        memories.own.iter().try_for_each(|&handle| set(bytemuck::bytes_of(&buffer(handle))))?;
        match &self.words {
            Words::Own(words) => set(bytemuck::cast_slice(words))?,
            Words::Staged(first) => {
                set(bytemuck::bytes_of(&buffer(memories.staged)))?;
                set(bytemuck::bytes_of(first))?;
            }
        }
        for place in 0..form.buffers {
            let handle = self.buffers.get(place).map_or(ptr::null_mut(), |number| memories.handles[number]);
            set(bytemuck::bytes_of(&buffer(handle)))?;
        }
        let (group, mut event) = ([form.group as usize, 1], ptr::null_mut());
        let all = [self.groups[0] * group[0], self.groups[1]];
        let to = if wants_event { &raw mut event } else { ptr::null_mut() };
        // The crate's own function always makes an event.
        let status = cl3::load_library().as_ref().ok().and_then(|library| {
            let (queue, kernel) = (stream.queue.get(), kernel.get());
            library.clEnqueueNDRangeKernel(
                queue,
                kernel,
                2,
                ptr::null(),
                all.as_ptr(),
                group.as_ptr(),
                0,
                ptr::null(),
                to,
            )
        });
        match status.unwrap_or(CL_INVALID_OPERATION) {
            CL_SUCCESS => Ok(wants_event.then(|| Event::new(event))),
            code => Err(stream.gpu.failure("clEnqueueNDRangeKernel")(code)),
        }
    }
}
