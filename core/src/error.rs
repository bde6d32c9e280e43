//! The one error type.

use crate::Size;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused or failed. A refused call has written nothing, and its device still works.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two operands, or a source and its destination, differ in size.
    #[error("{operation}: sizes disagree: {left} and {right}")]
    #[non_exhaustive]
    SizeMismatch {
        /// The call that combined them.
        operation: &'static str,
        /// The size that the call expected.
        left: Size,
        /// The size that it found.
        right: Size,
    },

    /// An expression is made of scalars, indices and broadcasts alone.
    #[error("{operation}: the expression has no size; combine it with an image or with `constant(value, size)`")]
    #[non_exhaustive]
    NoSize {
        /// The call that needs a size.
        operation: &'static str,
    },

    /// A region leaves its image, or ends before it starts.
    #[error("{operation}: {region} is not inside the {size} image")]
    #[non_exhaustive]
    OutOfBounds {
        /// The call that named the region.
        operation: &'static str,
        /// The region, in words.
        region: String,
        /// The size of the image.
        size: Size,
    },

    /// A host buffer does not hold as many pixels as the image.
    #[error("{operation}: a {size} image has {expected} pixels, but the buffer has {found}")]
    #[non_exhaustive]
    BufferLength {
        /// The call that was given the buffer.
        operation: &'static str,
        /// The size of the image.
        size: Size,
        /// The length that fits it.
        expected: usize,
        /// The length of the buffer.
        found: usize,
    },

    /// A parameter makes no sense.
    #[error("{operation}: invalid {parameter}: {reason}")]
    #[non_exhaustive]
    InvalidParameter {
        /// The call that was given it.
        operation: &'static str,
        /// Its name.
        parameter: &'static str,
        /// Its value, and what is wrong with that.
        reason: String,
    },

    /// An argument whose type is known only at run time has the wrong one.
    #[error("{operation}: wrong type of {parameter}: {reason}")]
    #[non_exhaustive]
    WrongType {
        /// The call that was given it.
        operation: &'static str,
        /// Its name.
        parameter: &'static str,
        /// What was expected, and what was found.
        reason: String,
    },

    /// A pipeline that is to run a chunk at a time has an operation that needs the whole image.
    #[error("{operation}: it cannot be chunked, since it needs the whole image")]
    #[non_exhaustive]
    CannotChunk {
        /// That operation.
        operation: &'static str,
    },

    /// A call is past one of the documented limits.
    #[error("{operation}: {found} {what} is past the limit of {limit}")]
    #[non_exhaustive]
    LimitExceeded {
        /// The call.
        operation: &'static str,
        /// What is counted.
        what: &'static str,
        /// How many were asked for, or how many had been counted when the call gave up.
        found: u128,
        /// How many are allowed.
        limit: u128,
    },

    /// An operand lives on another device than the one asked to run it.
    #[error("{operation}: an operand is on {found}, but the work is on {expected}")]
    #[non_exhaustive]
    DeviceMismatch {
        /// The call.
        operation: &'static str,
        /// The device that does the work.
        expected: String,
        /// The device that holds the operand.
        found: String,
    },

    /// The old value of an `update` is read at another pixel, or outside that update's own sinks.
    #[error("{operation}: the old value of an update can be read only at the same pixel, by that update's own sinks")]
    #[non_exhaustive]
    OldValueEscaped {
        /// The call that read it.
        operation: &'static str,
    },

    /// [`check_laws`](crate::check_laws) found values on which a reduction breaks a law.
    #[error("{operation}: breaks the law of {law}: {example}")]
    #[non_exhaustive]
    BrokenLaw {
        /// The reduction.
        operation: &'static str,
        /// The law's name and its equation.
        law: &'static str,
        /// The values.
        example: String,
    },

    /// One item of a [`batch`](crate::batch) was refused, and with it the whole call.
    #[error("batch: item {index}: {error}")]
    #[non_exhaustive]
    BadItem {
        /// Its place in the batch, from 0.
        index: usize,
        /// What it would have given alone.
        error: Box<Error>,
    },

    /// A device from [`without_compiling`](crate::Device::without_compiling) does not have a call's code in memory.
    #[error("this call has not been compiled on {device}, and compiling is forbidden; run it or `warm_up` first")]
    #[non_exhaustive]
    NotCompiled {
        /// The device.
        device: String,
    },

    /// Host or device memory ran out.
    #[error("out of memory on {device}: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// Where: `host`, or a GPU such as `cuda:0`.
        device: String,
        /// The size of the request.
        bytes: u128,
    },

    /// CUDA cannot be used here: no driver, no such GPU, or no NVRTC.
    #[error("CUDA is unavailable: {reason}")]
    #[non_exhaustive]
    CudaUnavailable {
        /// What is missing, and how to get it.
        reason: String,
    },

    /// NVRTC refused a generated kernel.
    #[error("NVRTC could not compile `{kernel}`: {log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The compiler's messages.
        log: String,
    },

    /// OpenCL cannot be used here: no loader, no driver, or no such device.
    #[error("OpenCL is unavailable: {reason}")]
    #[non_exhaustive]
    OpenClUnavailable {
        /// What is missing, and how to get it.
        reason: String,
    },

    /// An OpenCL driver refused a generated program.
    #[error("the driver of {device} could not build a program: {log}")]
    #[non_exhaustive]
    OpenClBuild {
        /// The device.
        device: String,
        /// The compiler's messages.
        log: String,
    },

    /// A call needs something that an OpenCL device does not have.
    #[error("{device} lacks the feature `{feature}`, which this call needs")]
    #[non_exhaustive]
    MissingFeature {
        /// The device.
        device: String,
        /// Its name: `fp64` or `correctly_rounded_division`.
        feature: &'static str,
    },

    /// A call into the CUDA or OpenCL driver failed.
    #[error("{call} failed on {device}: {name} ({code})")]
    #[non_exhaustive]
    Driver {
        /// The driver function.
        call: &'static str,
        /// The GPU.
        device: String,
        /// The name of the `CUresult`, or of the OpenCL error.
        name: String,
        /// Its number, without the sign.
        code: u32,
    },

    /// An earlier fault has left the GPU's context unusable until the process ends.
    #[error("{device} is unusable after an earlier fault ({cause}); restart the process to use it again")]
    #[non_exhaustive]
    DeviceLost {
        /// The GPU.
        device: String,
        /// The fault.
        cause: String,
    },
}

impl Error {
    pub(crate) fn invalid(operation: &'static str, parameter: &'static str, reason: impl Into<String>) -> Error {
        Error::InvalidParameter { operation, parameter, reason: reason.into() }
    }

    #[cfg(feature = "dynamic")]
    pub(crate) fn wrong_type(
        operation: &'static str,
        parameter: &'static str,
        expected: impl std::fmt::Display,
        found: impl std::fmt::Display,
    ) -> Error {
        Error::WrongType { operation, parameter, reason: format!("expected {expected}, found {found}") }
    }

    /// The same, said of a batch's item if there is an `index`.
    pub(crate) fn of_item(self, index: Option<usize>) -> Error {
        match index {
            Some(index) => Error::BadItem { index, error: Box::new(self) },
            None => self,
        }
    }

    pub(crate) fn host_memory(bytes: u128) -> Error {
        Error::OutOfMemory { device: "host".into(), bytes }
    }

    /// Refuses a count above `limit`.
    #[inline]
    pub(crate) fn check_limit(operation: &'static str, what: &'static str, found: usize, limit: usize) -> Result<()> {
        if found > limit {
            return Err(Error::LimitExceeded { operation, what, found: found as u128, limit: limit as u128 });
        }
        Ok(())
    }
}
