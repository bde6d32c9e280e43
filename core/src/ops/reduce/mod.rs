//! The built-in reductions.

mod even_bins;
mod extrema;
pub(super) mod histogram;
pub(crate) mod lazy;
mod location;
mod moments;
mod norm;
mod sum;
mod write;

pub use extrema::{max_val, min_max, min_val};
pub use histogram::{Bins, histogram};
pub use location::{Extrema, arg_max, arg_min, min_max_loc};
pub use moments::{MeanStdDev, mean, mean_std_dev, std_dev};
pub use norm::{Norm, distance, norm};
pub use sum::{count_non_zero, sum};
