//! A kernel: its text, and what each of its launches needs.

use std::fmt;
use std::ops::Range;

use super::emit::{Code, Emitter, Header, say};
use super::plan::{Addresses, Call, Launch, Layout, Parameters, Policy, Schedule, Survey, Wait};
use crate::ir::{Pass, Slot};

/// The most words in a kernel's parameters, on every chip.
const MAX_WORDS: usize = 512;

/// The plan of one kernel. Its only parameter holds the words of [`Kernel::pack`]. `Display` says how it walks.
#[derive(Debug)]
pub struct Kernel {
    /// Its symbol, which says what it does.
    pub name: String,
    schedule: Schedule,
    waits: Vec<Wait>,
    /// The runs of the argument block that it takes, in order.
    arguments: Vec<Range<Slot>>,
    /// The `F32`s that follow those.
    floats: Vec<Slot>,
    staged_from: Option<usize>,
}

/// The text of a kernel, without the helpers that it calls.
#[derive(Clone, Debug)]
pub struct Source {
    headers: Vec<&'static Header>,
    text: String,
}

impl Kernel {
    /// Plans and writes a kernel. Those of one translation unit need different `suffix`es.
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout, suffix: &str) -> (Kernel, Source) {
        let schedule = Schedule::new(pass, survey, layout);
        let mut emitter = Emitter::new(pass, &schedule);
        write_body(&mut emitter);
        let Emitter { code, headers, arguments, waits, .. } = emitter;

        let [direct, of_methods] = [Schedule::walk_parameters, Schedule::method_parameters]
            .map(|list| Parameters::declare(|to| list(&schedule, to)));
        let is_staged = direct.len() + of_methods.len() + arguments.words() > MAX_WORDS;
        let (name, namespace) = (format!("gridfuse_{}{suffix}", describe(pass, survey)), format!("kernel{suffix}"));
        let (threads, blocks) = (schedule.block.threads, schedule.walk.min_blocks(&schedule));
        let (member, value) =
            if is_staged { ("const Arguments*", "*p.arguments") } else { ("Arguments", "p.arguments") };
        let block = if survey.runs_backwards() { "gridDim.x - 1 - blockIdx.x" } else { "blockIdx.x" };
        let mut structs = Code::default();
        structs.push(
            &["struct Arguments {".to_owned()]
                .into_iter()
                .chain(of_methods)
                .chain(arguments.declarations())
                .collect::<Vec<_>>()
                .join("\n"),
        );
        structs.push(&format!("}};\n\nstruct Params {{\n{}\n{member} arguments;\n}};", direct.join("\n")));
        let text = format!(
            "// {schedule}\nnamespace {namespace} {{\n\n{}\nconstexpr bool STAGED = {is_staged};\n\n{}\n}}  // namespace {namespace}\n\n\
             extern \"C\" __global__ void __launch_bounds__({threads}, {blocks}) \
             {name}(const __grid_constant__ {namespace}::Params p) {{\n    \
             {namespace}::run(p, {value}, Grid{{{block}, gridDim.x}});\n}}\n",
            structs.finish(),
            code.finish(),
        );
        let (arguments, floats, staged_from) = (arguments.runs(), arguments.floats, is_staged.then_some(direct.len()));
        (Kernel { name, schedule, waits, arguments, floats, staged_from }, Source { headers, text })
    }

    /// The most threads in a block.
    pub fn threads(&self) -> u32 {
        self.schedule.block.threads
    }

    /// The pixels that a thread takes at once.
    pub fn lanes(&self) -> u32 {
        self.schedule.block.lanes
    }

    /// The dynamic shared memory of a block.
    pub fn shared_bytes(&self) -> u32 {
        self.schedule.shared_bytes
    }

    /// The names of the choices in its plan: the walk's first, then each method's, then those for gathers.
    pub fn techniques(&self) -> Vec<&'static str> {
        self.schedule.techniques()
    }

    /// If the packed words are too many for a parameter, those from this one on go to device memory, and their
    /// address takes their place.
    pub fn staged_from(&self) -> Option<usize> {
        self.staged_from
    }

    /// Fits it to a call. `resident` is how many of its blocks fit on a multiprocessor.
    pub fn launch(&self, pass: &Pass, arguments: &[u64], policy: Policy, resident: u32) -> Launch {
        Launch::new(&Call::new(pass, &self.schedule, arguments), &self.waits, policy, resident)
    }

    /// Gives the words of its parameter, in order.
    pub fn pack(&self, pass: &Pass, launch: &Launch, arguments: &[u64], at: Addresses<'_>, put: &mut dyn FnMut(u64)) {
        Parameters::bind(&Call::new(pass, &self.schedule, arguments), launch, Some(at), put);
        for run in &self.arguments {
            arguments[run.start as usize..run.end as usize].iter().copied().for_each(&mut *put);
        }
        for two in self.floats.chunks(2) {
            put(two.iter().rfold(0, |word, &slot| word << 32 | u64::from(arguments[slot as usize] as u32)));
        }
    }
}

fn write_body(e: &mut Emitter<'_>) {
    let schedule = e.schedule;
    schedule.walk.define(e);
    e.each_method(|method, e| method.define(e));
    e.block("HELPER void run(const Params& p, const Arguments& a, const Grid grid)", |e| {
        say!(e, "const u32 rows = p.rows, cols = p.cols;");
        e.prefetch();
        e.begin_methods();
        say!(e, "await_earlier_kernel();\n");
        e.share_tables();
        e.name_invariants();
        schedule.walk.emit(e);
        say!(e, "admit_next_kernel();");
        e.finish_methods();
    });
}

/// The kinds of work in a pass, for a profiler to show.
fn describe(pass: &Pass, survey: &Survey) -> String {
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
        self.schedule.fmt(f)
    }
}
