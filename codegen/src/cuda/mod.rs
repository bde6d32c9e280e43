//! CUDA text for a pass and its schedule.
//!
//! A kernel is a walk (`walks`, `cells`, `panels`, `tiles`, `integral`) that hands chunks of pixels to the sinks
//! (`chunk`, `groups`), and then finishes their reductions (`crowd`, `finish`). `values` spells the IR. What does not
//! vary from kernel to kernel is in `device/*.cuh`.

mod cells;
mod chunk;
mod code;
mod crowd;
mod dot;
mod finish;
mod folds;
mod gathers;
mod groups;
mod guarded;
mod helpers;
mod integral;
mod matching;
mod panels;
mod params;
mod spelling;
mod tiles;
mod values;
mod walks;
mod warp;

use std::collections::BTreeSet;
use std::ops::Range;

use crate::ir::{Graph, Grouping, Pass, Sink, Slot};
use crate::plan::{Method, Schedule, Walk};
use code::{Code, say};
use helpers::Helper;
use params::Arguments;
use values::Scope;

/// One kernel. Its only parameter holds the words of [`Launch::pack`](crate::plan::Launch::pack), and then its
/// arguments.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its symbol, which says what it does.
    pub name: String,
    /// The runs of the argument block that it takes, in order.
    pub arguments: Vec<Range<Slot>>,
    /// They are too long for a parameter, so it takes their address in device memory instead.
    pub staged: bool,
    helpers: BTreeSet<Helper>,
    text: String,
}

/// Writes a kernel. Those of one translation unit need different `suffix`es.
pub fn emit(pass: &Pass, schedule: &Schedule, suffix: &str) -> Kernel {
    let name = format!("gridfuse_{}{suffix}", describe(pass));
    let mut emitter = Emitter {
        pass,
        graph: &pass.graph,
        schedule,
        code: Code::default(),
        helpers: BTreeSet::from([Helper::Types, Helper::Ptx, Helper::Chunk, Helper::Grid]),
        arguments: Arguments::default(),
        scope: Scope::default(),
    };
    emitter.define_sinks();
    emitter.body();
    let Emitter { code, helpers, arguments, .. } = emitter;

    let params = params::declare(schedule, &arguments);
    let (namespace, threads) = (format!("kernel{suffix}"), schedule.threads);
    let blocks = schedule.min_blocks();
    let text = format!(
        "// {schedule}\nnamespace {namespace} {{\n\n{}\n{}\n}}  // namespace {namespace}\n\n\
         extern \"C\" __global__ void __launch_bounds__({threads}, {blocks}) \
         {name}(const __grid_constant__ {namespace}::Params p) {{\n    {namespace}::run(p, {}p.arguments);\n}}\n",
        params.text,
        code.finish(),
        if params.staged { "*" } else { "" },
    );
    Kernel { name, arguments: arguments.runs(), staged: params.staged, helpers, text }
}

/// Kernels and the helpers that they use, with no `#include`.
pub fn translation_unit(kernels: &[&Kernel]) -> String {
    let helpers: BTreeSet<Helper> = kernels.iter().flat_map(|kernel| kernel.helpers.iter().copied()).collect();
    let parts: Vec<&str> =
        helpers.iter().map(|helper| helper.text()).chain(kernels.iter().map(|kernel| &kernel.text[..])).collect();
    parts.join("\n")
}

/// The kinds of work in a pass, for a profiler to show.
fn describe(pass: &Pass) -> String {
    let kind = |sink: &Sink| match (sink, sink.grouping()) {
        (Sink::Store { .. }, _) => "store",
        (Sink::Find { .. }, _) => "find",
        (Sink::Integral { .. }, _) => "integral",
        (Sink::Match(_), _) => "match",
        (Sink::Histogram { .. }, _) => "histogram",
        (_, Grouping::Whole) => "reduce",
        (_, Grouping::Rows(_)) => "rows",
        (_, Grouping::Tiles(_)) => "tiles",
    };
    let mut parts = if pass.graph.fields().len() > 0 { vec!["stencil"] } else { Vec::new() };
    for kind in pass.sinks.iter().map(kind) {
        if !parts.contains(&kind) {
            parts.push(kind);
        }
    }
    parts.join("_")
}

struct Emitter<'a> {
    pass: &'a Pass,
    graph: &'a Graph,
    schedule: &'a Schedule,
    code: Code,
    helpers: BTreeSet<Helper>,
    arguments: Arguments,
    scope: Scope,
}

impl<'a> Emitter<'a> {
    /// Each sink with its number and its method.
    fn sinks(&self) -> impl Iterator<Item = (usize, &'a Sink, Method)> + use<'a> {
        self.pass
            .sinks
            .iter()
            .zip(&self.schedule.methods)
            .enumerate()
            .map(|(number, (sink, &method))| (number, sink, method))
    }

    fn body(&mut self) {
        say!(self, "HELPER void run(const Params& p, const Arguments& a) {{");
        say!(self, "const u32 rows = p.rows, cols = p.cols;");
        self.prefetch();
        self.begin_sinks();
        say!(self, "await_earlier_kernel();\n");
        self.share_tables();
        self.name_short_arguments();
        match &self.schedule.walk {
            Walk::Flat => self.flat_walk(),
            Walk::Rows => self.rows_walk(),
            Walk::Cells => self.cell_walk(),
            Walk::Along | Walk::Down | Walk::Columns => self.scoped(Self::panel_walk),
            Walk::Tiles(tiles) => self.tile_walk(tiles),
            Walk::Integral => self.integral(),
            Walk::Match(matcher) => self.matching(matcher),
        }
        say!(self, "admit_next_kernel();");
        self.finish_sinks();
        say!(self, "}}");
    }
}
