//! Runs a program on a GPU.

use std::sync::Arc;

use gridfuse_codegen::ir::{Pass, Program};

use super::Stream;
use crate::device::Receipt;
use crate::pointer::Tape;
use crate::stats::Counters;
use crate::{Error, Policy, Result};

pub(crate) struct Kernels;

impl Kernels {
    pub fn new(_: &Pass) -> Kernels {
        Kernels
    }
}

pub(crate) struct Call<'a> {
    pub stream: &'a Arc<Stream>,
    pub policy: Policy,
    pub counters: &'a Counters,
    pub program: &'a Program,
    pub kernels: &'a [Kernels],
    pub detached: bool,
}

impl Call<'_> {
    pub unsafe fn enqueue(self, _: &mut Tape, _: &mut Receipt) -> Result<()> {
        Err(Error::CudaUnavailable { reason: "this build has no CUDA emitter".into() })
    }
}
