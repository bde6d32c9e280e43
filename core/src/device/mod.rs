//! Devices: opening one, its images, and running sinks on it.

mod cache;
pub(crate) mod explain;
pub(crate) mod interop;
pub(crate) mod memory;
mod open;
mod pending;
pub(crate) mod policy;
pub(crate) mod run;
mod sizing;
mod warm_up;

use std::fmt;
use std::sync::Arc;

pub use pending::Pending;
pub use warm_up::WarmUp;

use crate::backend::stats::Counters;
use crate::backend::{Backend, Place};
use crate::device::memory::HostRows;
use crate::{Error, Mat, Pixel, Policy, Result, Size, Stats};
use cache::Cache;

/// The CPU, or one GPU with a stream on it. Cheap to clone, and clones share everything.
///
/// ```
/// use gridfuse::prelude::*;
///
/// let dev = Device::best()?;
/// if let Some(reason) = dev.fallback_reason() {
///     eprintln!("running on the CPU: {reason}");
/// }
/// let image = dev.upload((1, 3), &[1u8, 2, 3])?;
/// assert_eq!(dev.run(sum(&image))?, 6);
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Handle>);

#[derive(Clone)]
struct Handle {
    backend: Arc<dyn Backend>,
    shared: Arc<Shared>,
    policy: Policy,
    may_compile: bool,
}

/// What the streams of one opened device share.
#[derive(Default)]
struct Shared {
    cache: Cache,
    counters: Counters,
    fallback_reason: Option<Error>,
}

impl Device {
    /// The same GPU, memory and kernel cache, on a new stream. Work on different streams may overlap, and work that
    /// shares an image still runs in the order in which it was issued. On the CPU this is a clone.
    pub fn new_stream(&self) -> Result<Device> {
        Ok(self.on(self.backend().new_stream()?))
    }

    /// The same cache and policy, on another stream of the same place.
    fn on(&self, backend: Arc<dyn Backend>) -> Device {
        Device(Arc::new(Handle { backend, ..Handle::clone(&self.0) }))
    }

    /// The same device and stream, with its kernels launched as `policy` says. The CPU and OpenCL ignore it.
    pub fn with_policy(&self, policy: Policy) -> Device {
        Device(Arc::new(Handle { policy, ..Handle::clone(&self.0) }))
    }

    /// The same device and stream, on which a call whose code is not in memory is [`Error::NotCompiled`] at once.
    ///
    /// A service that must not stall can [warm up](Self::warm_up) on the first device, and then serve from this one.
    /// It never reads the disk cache either.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let image = dev.upload((1, 2), &[1u8, 2])?;
    /// let sealed = dev.without_compiling();
    /// assert!(sealed.run(sum(&image)).is_err());
    /// dev.warm_up().add(&sum(&image))?.compile()?;
    /// assert_eq!(sealed.run(sum(&image))?, 3);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn without_compiling(&self) -> Device {
        Device(Arc::new(Handle { may_compile: false, ..Handle::clone(&self.0) }))
    }

    /// Whether it is a GPU. Every OpenCL device counts as one, since it has memory and streams of its own.
    pub fn is_gpu(&self) -> bool {
        self.backend().gpu_name().is_some()
    }

    /// Why [`best`](Self::best) fell back to the CPU, if it did: what is missing, and how to get it.
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.0.shared.fallback_reason.as_ref()
    }

    /// Copies pixels from the host, row by row, into a new image.
    pub fn upload<T: Pixel>(&self, size: impl Into<Size>, pixels: &[T]) -> Result<Mat<T>> {
        Mat::upload(self, HostRows::dense(size.into(), pixels, "upload")?, "upload")
    }

    /// [`upload`](Self::upload) from padded rows, as decoders and cameras give them: `pitch` bytes apart, with their
    /// channels interleaved. The last row needs no padding.
    ///
    /// ```
    /// # let dev = gridfuse::Device::best()?;
    /// let rgb = dev.upload_pitched::<[u8; 3]>((2, 1), &[1, 2, 3, 0, 4, 5, 6], 4)?;
    /// assert_eq!(rgb.to_vec()?, [[1, 2, 3], [4, 5, 6]]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn upload_pitched<T: Pixel>(
        &self,
        size: impl Into<Size>,
        scalars: &[T::Scalar],
        pitch: usize,
    ) -> Result<Mat<T>> {
        Mat::upload(self, HostRows::pitched(size.into(), scalars, pitch, "upload_pitched")?, "upload_pitched")
    }

    /// A new image of zeros.
    pub fn zeros<T: Pixel>(&self, size: impl Into<Size>) -> Result<Mat<T>> {
        Mat::allocate(self, size.into(), true, "zeros")
    }

    /// Waits for all the work on this stream.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    /// Counts since the device was opened, over all its streams.
    pub fn stats(&self) -> Stats {
        self.0.shared.counters.snapshot()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn place(&self) -> Place {
        self.backend().place()
    }
}

/// `cpu`, or a GPU's number and name, as in `cuda:0 (NVIDIA H100)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place())?;
        self.backend().gpu_name().map_or(Ok(()), |name| write!(f, " ({name})"))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
