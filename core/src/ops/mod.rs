//! The vocabulary: every built-in function, filter, reduction and sink. Each builds its IR, and knows no device.

pub(crate) mod colour;
pub(crate) mod components;
pub(crate) mod functions;
pub(crate) mod levels;
pub(crate) mod lists;
pub(crate) mod matching;
mod methods;
mod operators;
pub(crate) mod reading;
pub(crate) mod reduce;
pub(crate) mod sampling;
pub(crate) mod search;
pub(crate) mod sink;
pub(crate) mod stencil;
