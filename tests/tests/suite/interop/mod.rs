//! Pixels that come from elsewhere or go there, and what a host program sees of a device.

mod crates;
mod foreign;
mod pinned;
mod start_up;
