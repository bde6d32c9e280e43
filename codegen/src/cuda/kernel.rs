//! A kernel: its text, and what each of its launches needs.

use std::fmt;

use super::body::{Body, Passing};
use super::emit::Header;
use super::plan::{Addresses, Launch, Layout, Policy, Survey};
use crate::ir::Pass;

/// The most words in a kernel's parameters, on every chip.
const MAX_WORDS: usize = 512;

/// The plan of one kernel. Its only parameter holds the words of [`Kernel::pack`]. `Display` says how it walks.
#[derive(Debug)]
pub struct Kernel {
    /// Its symbol, which says what it does.
    pub name: String,
    body: Body,
}

/// The text of a kernel, without the helpers that it calls.
#[derive(Clone, Debug)]
pub struct Source {
    pub(super) headers: Vec<&'static Header>,
    pub(super) text: String,
}

impl Kernel {
    /// Plans and writes a kernel. Those of one translation unit need different `suffix`es.
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, suffix: &str) -> (Kernel, Source) {
        let (body, text) = Body::new(pass, survey, layout);
        let (name, namespace) = (format!("gridfuse_{}{suffix}", describe(pass, survey)), format!("kernel{suffix}"));
        let (threads, blocks) = (body.schedule.block.threads, body.min_blocks());
        let (passing, value) =
            if body.words > MAX_WORDS { (Passing::Staged, "*p.arguments") } else { (Passing::Direct, "p.arguments") };
        let block = if survey.runs_backwards() { "gridDim.x - 1 - blockIdx.x" } else { "blockIdx.x" };
        let whole = format!(
            "{}extern \"C\" __global__ void __launch_bounds__({threads}, {blocks}) \
             {name}(const __grid_constant__ {namespace}::Params p) {{\n    \
             {namespace}::run(p, {value}, Grid{{{block}, gridDim.x}});\n}}\n",
            text.within(&namespace, &body, passing),
        );
        (Kernel { name, body }, Source { headers: text.headers, text: whole })
    }

    /// The most threads in a block.
    pub fn threads(&self) -> u32 {
        self.body.schedule.block.threads
    }

    /// The pixels that a thread takes at once.
    pub fn lanes(&self) -> u32 {
        self.body.schedule.block.lanes
    }

    /// The dynamic shared memory of a block.
    pub fn shared_bytes(&self) -> u32 {
        self.body.schedule.shared_bytes
    }

    /// The names of the choices in its plan: the walk's first, then each method's, then those for gathers.
    pub fn techniques(&self) -> Vec<&'static str> {
        self.body.schedule.techniques()
    }

    /// If the packed words are too many for a parameter, those from this one on go to device memory, and their
    /// address takes their place.
    pub fn staged_from(&self) -> Option<usize> {
        (self.body.words > MAX_WORDS).then_some(self.body.walk_words)
    }

    /// Fits it to a call. `resident` is how many of its blocks fit on a multiprocessor.
    pub fn launch(&self, pass: &Pass, arguments: &[u64], policy: Policy, resident: u32) -> Launch {
        self.body.launch(pass, arguments, policy, resident)
    }

    /// Gives the words of its parameter, in order.
    pub fn pack(&self, pass: &Pass, launch: &Launch, arguments: &[u64], at: Addresses<'_>, put: &mut dyn FnMut(u64)) {
        self.body.pack(pass, launch, arguments, at, put);
    }
}

/// The kinds of work in a pass, for a profiler to show.
pub(super) fn describe(pass: &Pass, survey: &Survey) -> String {
    let mut parts = if pass.graph.fields().len() > 0 { vec!["stencil"] } else { Vec::new() };
    for demand in &survey.demands {
        if !parts.contains(&demand.name) {
            parts.push(demand.name);
        }
    }
    parts.join("_")
}

/// Kernels and the helpers that they use, with no `#include`.
pub fn translation_unit(sources: &[Source]) -> String {
    let mut headers = Vec::new();
    sources.iter().flat_map(|source| &source.headers).for_each(|header| header.add_to(&mut headers));
    let texts = headers.iter().map(|header| header.text).chain(sources.iter().map(|source| &source.text[..]));
    texts.collect::<Vec<_>>().join("\n")
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.body.schedule.fmt(f)
    }
}
