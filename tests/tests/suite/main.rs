//! The device suite: every test runs on `Device::best()`, which `GRIDFUSE_DEVICE` steers.
//!
//! It is one binary with its fixtures built in, so that it can be carried to a machine without Rust.
//! A test on more than about a million pixels has `large` in its name.
