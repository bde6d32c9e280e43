//! Addresses and stream handles, for any library.

use crate::backend::cuda::{Cuda, Stream};
use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use crate::device::memory::span;
use crate::expr::Region;
use crate::{Device, Error, Pixel, Result, Size, View, ViewMut};

/// Where the pixels of a view are, for a kernel or a library of your own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawView {
    /// The first pixel: a device pointer on a GPU, and a host pointer on the CPU.
    pub pointer: *mut c_void,
    /// The bytes from one row to the next.
    pub pitch: usize,
    /// The rows and columns.
    pub size: Size,
}

impl Device {
    /// The `CUstream`, or `None` on the CPU and on OpenCL. It lives as long as the device.
    ///
    /// It may be captured into a CUDA graph, in any mode. The graph can hold any call that does not wait: a
    /// [`run`](Self::run) of stores and [`write_to`](crate::Reduce::write_to) sinks, for one. The device and the
    /// images must outlive the graph, and its replays belong on this stream.
    ///
    /// Once this has been called, a [`run`](Self::run) that hands back a result waits for the whole stream, since your
    /// own work may count on that. It then returns about 2 µs later than it does on a stream that only gridfuse knows,
    /// such as a [`new_stream`](Self::new_stream).
    pub fn raw_stream(&self) -> Option<*mut c_void> {
        self.cuda_stream().map(|stream| stream.raw())
    }

    /// The same GPU, memory and kernel cache, on a `CUstream` or `cudaStream_t` of your own. Null is the legacy
    /// default stream. The CPU, OpenCL, the per-thread default stream and a stream of any context but this GPU's primary
    /// one are errors. As after [`raw_stream`](Self::raw_stream), results take about 2 µs longer to come back.
    ///
    /// # Safety
    /// `stream` is a live stream. It is not destroyed before the new device is dropped, along with every image and
    /// every [`Pending`](crate::Pending) that the device made or used.
    pub unsafe fn on_raw_stream(&self, stream: *mut c_void) -> Result<Device> {
        // SAFETY: the caller keeps the stream alive.
        unsafe { self.on_borrowed_stream(stream, Box::new(()), "on_raw_stream") }
    }

    /// # Safety
    /// `raw` is a stream, and stays one until `lender` is dropped.
    pub(super) unsafe fn on_borrowed_stream(
        &self,
        raw: *mut c_void,
        lender: Box<dyn Any + Send + Sync>,
        operation: &'static str,
    ) -> Result<Device> {
        // SAFETY: the caller's promise.
        let stream = unsafe { Stream::borrowed(self.require_cuda(operation)?.gpu(), raw, lender, operation) }?;
        Ok(self.on(Arc::new(Cuda(stream))))
    }

    pub(super) fn cuda_stream(&self) -> Option<&Arc<Stream>> {
        (self.backend() as &dyn Any).downcast_ref().map(|Cuda(stream)| stream)
    }

    /// The stream, for an operation that needs CUDA.
    pub(super) fn require_cuda(&self, operation: &'static str) -> Result<&Arc<Stream>> {
        let name = if self.is_gpu() { "OpenCL" } else { "the CPU" };
        self.cuda_stream().ok_or_else(|| Error::invalid(operation, "device", format!("{name} has no CUDA streams")))
    }
}

impl<'a, T: Pixel> View<'a, T> {
    /// Memory that gridfuse does not own, with no copy: host memory on the CPU, and device memory on a GPU.
    /// `pitch` is in bytes. It and `pointer` must be multiples of the scalar's size. An OpenCL device is an error.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// let (cpu, rows) = (Device::cpu(), [[1u16, 2, 0], [3, 4, 0]]);
    /// // SAFETY: the rows outlive the view, and nothing writes them.
    /// let view = unsafe { View::<u16>::from_raw(&cpu, rows.as_ptr().cast(), 6, (2, 2))? };
    /// assert_eq!(cpu.run(sum(view))?, 10);
    /// assert_eq!(view.as_raw(&cpu)?.pitch, 6);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    ///
    /// # Safety
    /// The rows lie in one allocation that `device` can read, and hold valid `T`s. They stay allocated, and nothing
    /// writes them, while the view is in use and until the work that reads it has run. gridfuse does not order the
    /// streams that use foreign memory: it is simplest to keep all work on it to the stream of `device`.
    pub unsafe fn from_raw(
        device: &'a Device,
        pointer: *const c_void,
        pitch: usize,
        size: impl Into<Size>,
    ) -> Result<Self> {
        foreign::<T>(device, pointer, pitch, size.into()).map(View::new)
    }

    /// Its address, for work that reads it on the [stream](Device::raw_stream) of `device`. That stream is put after
    /// the earlier writes to the image. Enqueue the work while the view is still borrowed: later writes, and
    /// dropping the image, then wait for it. An OpenCL device is an error.
    pub fn as_raw(&self, device: &Device) -> Result<RawView> {
        lend(self.region, device, false, "as_raw")
    }
}

impl<'a, T: Pixel> ViewMut<'a, T> {
    /// [`View::from_raw`], for writing.
    ///
    /// # Safety
    /// As for that. The rows are also writable, and nothing else reads them either.
    pub unsafe fn from_raw(
        device: &'a Device,
        pointer: *mut c_void,
        pitch: usize,
        size: impl Into<Size>,
    ) -> Result<Self> {
        foreign::<T>(device, pointer, pitch, size.into()).map(ViewMut::new)
    }

    /// [`View::as_raw`], for work that may write it too. The stream is put after every earlier use of the image.
    pub fn as_raw(&mut self, device: &Device) -> Result<RawView> {
        lend(self.region, device, true, "as_raw")
    }
}

fn foreign<T: Pixel>(device: &Device, pointer: *const c_void, pitch: usize, size: Size) -> Result<Region<'_>> {
    device.backend().check_has_pointers("from_raw")?;
    let (bytes, address) = (span::<T>(size, pitch, "from_raw")?, pointer.expose_provenance());
    let scalar = size_of::<T::Scalar>();
    let problem = match address {
        0 if bytes > 0 => "is null".into(),
        _ if !address.is_multiple_of(scalar) => format!("is not a multiple of the scalar's {scalar} bytes"),
        _ if address.checked_add(bytes).is_none() => "is too near the end of memory".into(),
        _ => return Ok(Region { pitch, ..Region::dense::<T>(device.backend(), None, address as u64, size) }),
    };
    Err(Error::invalid("from_raw", "pointer", format!("{pointer:p} {problem}")))
}

/// Puts the stream of `device` in order for foreign work on a region.
pub(crate) fn lend(region: Region, device: &Device, writes: bool, operation: &'static str) -> Result<RawView> {
    device.place().check_same(region.backend.place(), operation)?;
    device.backend().check_has_pointers(operation)?;
    if let Some(buffer) = region.buffer {
        device.backend().lend(buffer, writes)?;
    }
    let pointer = ptr::with_exposed_provenance_mut(region.address as usize);
    Ok(RawView { pointer, pitch: region.pitch, size: region.size })
}
