//! Images in a device's memory, and views of them.

mod items;
mod list;
mod mat;
mod pinned;
mod transfer;
mod view;
mod view_mut;

pub(crate) use items::Items;
pub use list::List;
pub use mat::Mat;
pub use pinned::Pinned;
#[cfg(feature = "cudarc")]
pub(crate) use transfer::check_length;
pub(crate) use transfer::{HostRows, span};
pub use view::View;
pub use view_mut::ViewMut;

use crate::expr::Region;
