//! What a GPU would do, worked out without one.

use std::fmt;

use gridfuse_codegen::ir::{Node, Pass, View};
use rustc_hash::FxHashMap;

use crate::device::{compile, views_of_intermediates};
use crate::pointer::Tape;
use crate::{Result, Sink};

/// What a GPU would do for some sinks. `Display` prints the plan and the IR.
#[derive(Clone, Debug)]
pub struct Plan {
    launches: usize,
    bytes_read: u64,
    bytes_written: u64,
    text: String,
    source: String,
}

/// What a GPU would do for these sinks. It needs no GPU, runs nothing, and refuses what `run` would.
pub fn explain<S: Sink>(sinks: &S) -> Result<Plan> {
    Tape::with(|tape| {
        sinks.record(tape);
        Plan::new(tape)
    })
}

impl Plan {
    fn new(tape: &mut Tape) -> Result<Plan> {
        tape.check()?;
        let program = compile(tape)?;
        views_of_intermediates(&program, &mut tape.arguments, |_| Ok(0))?;
        let mut plan =
            Plan { launches: 0, bytes_read: 0, bytes_written: 0, text: String::new(), source: String::new() };
        for pass in program.passes.iter().filter(|pass| !pass.is_empty(&tape.arguments)) {
            plan.launches += 1;
            plan.bytes_read += bytes_read(pass, &tape.arguments);
            plan.text += &pass.to_string();
        }
        Ok(plan)
    }

    /// How many kernels are launched.
    pub fn launches(&self) -> usize {
        self.launches
    }

    /// The bytes that they read from images.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The bytes that they write to images.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// One translation unit, without `#include`, that NVRTC compiles as it stands.
    pub fn cuda_source(&self) -> &str {
        &self.source
    }
}

fn bytes_read(pass: &Pass, arguments: &[u64]) -> u64 {
    let mut views: FxHashMap<View, u64> = FxHashMap::default();
    for value in pass.live() {
        if let Node::Load { view, .. } = pass.graph.node(value) {
            let (rows, cols) = view.shape().get(arguments);
            views.insert(view, rows * cols * view.pixel_bytes() as u64);
        }
    }
    views.values().sum()
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
