//! Images in a device's memory, and views of them.

mod mat;
mod region;
mod view;
mod view_mut;

pub use mat::Mat;
pub(crate) use region::Region;
pub use view::View;
pub use view_mut::ViewMut;
