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
//!
//! # Where to look
//!
//! | For | Start at |
//! |---|---|
//! | Devices and streams | [`Device`], [`Pending`], [`WarmUp`], [`Policy`], [`cuda_report`] |
//! | Images | [`Mat`], [`View`], [`ViewMut`], [`Pinned`], [`Pixel`] |
//! | Operators, casts and comparisons | [`Expr`]; [`Arena`] for deep or dynamic expressions |
//! | Functions of a pixel | [`abs`], [`exp`], [`select`], [`threshold_binary`], [`in_range`], [`lut`], [`merge`] |
//! | Functors | [`transform`], [`plus`], [`gt`] |
//! | Pointers with no memory | [`constant`], [`row_index`], [`broadcast`] |
//! | Colour | [`rgb_to_gray`], [`rgb_to_bgr`], [`nv12_to_rgb`], [`store_nv12`], [`demosaic`] |
//! | Gray levels | [`otsu`], [`equalize`], [`clahe`] |
//! | Sampling | [`resize`], [`letterbox`], [`crop_boxes`], [`warp`], [`remap`], [`crop`], [`Border`] |
//! | Stencils | [`gaussian_blur`], [`filter`], [`sobel_x`], [`erode`], [`erode_by`], [`median`], [`bilateral`], [`pyr_down`], [`window`] |
//! | Writing images | [`Device::eval`], [`store`], [`update`], [`split`], [`store_planar`], [`integral`] |
//! | Reductions | [`Reduce`], [`sum`], [`min_max_loc`], [`mean_std_dev`], [`histogram`], [`norm`] |
//! | Reductions as operands | [`Reduce::spread`], [`Reduce::lazy`], [`cumsum_x`], [`Expr::cached`] |
//! | Batches | [`batch`], [`Mat::row_chunks_mut`], [`Device::without_compiling`] |
//! | Lists | [`collect`], [`top_k`], [`nms`], [`List`], [`find_non_zero`] |
//! | Objects | [`label`], [`regions`], [`Reduce::per_key`], [`canny`] |
//! | Searches | [`knn_match`], [`match_template`], [`distance_transform`] |
//! | Your own code | [`gpu_fn`], [`gpu_reduce`], [`near`], [`field`], [`GpuValue`](derive@GpuValue), [`check_laws`] |
//!
//! The features `image`, `ndarray` and `cudarc` add conversions to and from those crates' types. `opencl` adds a
//! kind of device, and `dynamic` a module for pipelines that are read at run time. None is on by default.
//!
//! Items that these pages hide, and types that they show without a link, may change in any release.

// The layers, from the top: `dynamic`, `ops`, `lang`, `device`, `expr`, `backend`, and then the single files. Each
// imports only from those below it, as `tests/layers.rs` checks.

// So that the macros' paths resolve here too.
extern crate self as gridfuse;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod backend;
mod device;
#[cfg(feature = "dynamic")]
pub mod dynamic;
mod error;
mod expr;
mod fallible;
mod fits;
mod geometry;
mod lang;
mod ops;
mod value;

pub use backend::cuda::cuda_report;
#[cfg(feature = "opencl")]
pub use backend::opencl::opencl_report;
pub use device::WarmUp;
#[cfg(feature = "image")]
pub use device::interop::ImagePixel;
pub use device::interop::RawView;
pub use error::{Error, Result};
pub use expr::reduce::{
    Additive, Grouped, LazyReducer, PerCol, PerKey, PerRow, PerTile, Reducer, SpreadReducer, Whole, Writable,
};
pub use expr::{Shrunk, Tape};
pub use lang::{GpuReduce, check_laws, check_laws_on};
#[doc(inline)]
pub use prelude::*;

/// Everything that a program usually names, less `Result` and `Error`.
pub mod prelude {
    pub use half::{bf16, f16};

    pub use crate::backend::stats::Stats;
    pub use crate::device::explain::{Plan, explain};
    pub use crate::device::memory::{List, Mat, Pinned, View, ViewMut};
    pub use crate::device::policy::Policy;
    pub use crate::device::{Device, Pending};
    pub use crate::expr::reduce::{Grid, Metric, Reduce};
    pub use crate::expr::sink::{Batch, Job, Sink, batch};
    pub use crate::expr::{Arena, Dyn, Expr, Extent, Operand, PtrTraits, expr};
    pub use crate::geometry::{Point, Rect, Size};
    pub use crate::lang::macros::*;
    pub use crate::lang::metric;
    pub use crate::ops::colour::*;
    pub use crate::ops::components::*;
    pub use crate::ops::functions::*;
    pub use crate::ops::levels::*;
    pub use crate::ops::lists::{Found, Listed, Listing, collect, find_non_zero, nms, top_k};
    pub use crate::ops::matching::{Match, Matches, distance_matrix, knn_match, radius_match};
    pub use crate::ops::reading::*;
    pub use crate::ops::reduce::{
        Bins, Extrema, MeanStdDev, Norm, arg_max, arg_min, count_non_zero, distance, histogram, max_val, mean,
        mean_std_dev, min_max, min_max_loc, min_val, norm, std_dev, sum,
    };
    pub use crate::ops::sampling::*;
    pub use crate::ops::search::*;
    pub use crate::ops::sink::{integral, split, store, store_planar, update, update_with};
    pub use crate::ops::stencil::*;
    pub use crate::value::{GpuValue, MaskValue, Pixel, Scalar};
}
