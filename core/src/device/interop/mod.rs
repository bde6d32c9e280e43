//! Memory, streams and images that belong to other libraries.

#[cfg(feature = "dynamic")]
pub(crate) mod bindings;
#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "image")]
mod image;
#[cfg(feature = "ndarray")]
mod ndarray;
mod raw;

#[cfg(feature = "image")]
pub use image::ImagePixel;
pub use raw::RawView;
#[cfg(feature = "dynamic")]
pub(crate) use raw::lend;
