//! Images in a device's memory, and views of them.

mod mat;
mod pinned;
mod region;
mod transfer;
mod view;
mod view_mut;

pub use mat::Mat;
pub use pinned::Pinned;
pub(crate) use region::Region;
#[cfg(feature = "ndarray")]
pub(crate) use region::image_bytes;
#[cfg(feature = "cudarc")]
pub(crate) use transfer::check_length;
pub(crate) use transfer::{HostRows, span};
pub use view::View;
pub use view_mut::ViewMut;
