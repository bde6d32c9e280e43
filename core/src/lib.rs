//! Lazy 2-D expressions, fused into one CUDA kernel. With no GPU the same program runs on the CPU.
//!
//! ```
//! use gridfuse::prelude::*;
//!
//! let dev = Device::best()?;
//! let frame = dev.upload((1, 3), &[0u8, 255, 100])?;
//! let background = dev.upload((1, 3), &[0u8, 5, 90])?;
//! let mut moved = dev.zeros::<u8>(frame.size())?;
//!
//! let diff = absdiff(&frame, &background); // nothing has run yet
//! let hot = transform(diff, gt(25));
//! let ((), count, bins) = dev.run((
//!     store(select(hot, 255u8, 0), &mut moved),
//!     count_non_zero(hot),
//!     histogram(diff, Bins::each(256)),
//! ))?; // one launch, which reads each image once
//! assert_eq!((count, bins[10]), (1, 1));
//! # gridfuse::Result::<()>::Ok(())
//! ```
//!
//! A [`Device`] holds images ([`Mat`]). Functions and operators over them build [pointers](PtrTraits), which only
//! describe work. [Sinks](Sink) say what to do with a pointer, [`Device::run`] does it, and [`explain`] shows how.

// So that the macros' paths resolve here too.
extern crate self as gridfuse;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod colour;
mod cpu;
mod cuda;
mod device;
mod error;
mod explain;
mod functions;
mod geometry;
mod interop;
mod lang;
mod matching;
mod memory;
mod pointer;
mod policy;
mod reduce;
mod sampling;
mod sink;
mod stats;
mod stencil;
mod value;

pub use cuda::cuda_report;
pub use device::WarmUp;
pub use error::{Error, Result};
#[cfg(feature = "image")]
pub use interop::ImagePixel;
pub use interop::RawView;
pub use lang::{GpuReduce, check_laws, check_laws_on};
pub use pointer::{Shrunk, Tape};
#[doc(inline)]
pub use prelude::*;
pub use reduce::{Additive, Grouped, PerCol, PerRow, PerTile, Reducer, Whole, Writable};

/// Everything that a program usually names, less [`Result`](crate::Result) and [`Error`](crate::Error).
pub mod prelude {
    pub use half::{bf16, f16};

    pub use crate::colour::*;
    pub use crate::device::{Device, Pending};
    pub use crate::explain::{Plan, explain};
    pub use crate::functions::*;
    pub use crate::geometry::{Point, Rect, Size};
    pub use crate::lang::macros::*;
    pub use crate::lang::metric;
    pub use crate::matching::{Match, Matches, distance_matrix, knn_match, radius_match};
    pub use crate::memory::{Mat, Pinned, View, ViewMut};
    pub use crate::pointer::{Arena, Dyn, Expr, Extent, Operand, PtrTraits, expr};
    pub use crate::policy::Policy;
    pub use crate::reduce::{
        Bins, Extrema, Grid, MeanStdDev, Metric, Norm, Reduce, arg_max, arg_min, count_non_zero, distance, histogram,
        max_val, mean, mean_std_dev, min_max, min_max_loc, min_val, norm, sum,
    };
    pub use crate::sampling::*;
    pub use crate::sink::{Found, Job, Sink, find_non_zero, integral, split, store, store_planar, update, update_with};
    pub use crate::stats::Stats;
    pub use crate::stencil::*;
    pub use crate::value::{GpuValue, MaskValue, Pixel, Scalar};
}
