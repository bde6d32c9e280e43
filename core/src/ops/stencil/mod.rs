//! Operations that read a fixed neighbourhood of each pixel.

mod bilateral;
mod blur;
mod demosaic;
mod derivative;
mod element;
mod filter;
mod fixed;
mod median;
mod morphology;
mod pyramid;
mod shaped;
pub(crate) mod taps;
mod window;

pub use bilateral::bilateral;
pub use blur::{box_blur, gaussian_blur};
pub use demosaic::{Bayer, demosaic};
pub use derivative::{SignedPixel, deriv_x, deriv_y, laplacian, scharr_x, scharr_y, sobel_x, sobel_y};
pub use element::Element;
pub use filter::{filter, sep_filter};
pub use median::median;
pub use morphology::{dilate, erode};
pub use pyramid::{pyr_down, pyr_up};
pub use shaped::{dilate_by, erode_by};
pub use window::window;
