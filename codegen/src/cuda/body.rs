//! The function that does a pass in one layout. A kernel is an entry point around one body, or in a batch a few.

use std::ops::Range;

use super::emit::{Code, Emitter, Header, say};
use super::plan::{Addresses, Call, Launch, Layout, Parameters, Policy, Schedule, Survey, Wait};
use crate::ir::{Pass, Slot};

/// The plan of a function `run(p, a, grid)`.
#[derive(Debug)]
pub(super) struct Body {
    pub schedule: Schedule,
    pub waits: Vec<Wait>,
    /// The runs of the argument block that it takes, in order.
    arguments: Vec<Range<Slot>>,
    /// The `F32`s that follow those.
    floats: Vec<Slot>,
    /// The words of the walk's parameters, which come first.
    pub walk_words: usize,
    /// All the words of [`Body::pack`].
    pub words: usize,
}

/// The text of a body, before it is known how its arguments reach it.
pub(super) struct BodyText {
    pub headers: Vec<&'static Header>,
    /// The declarations of the members of `p`, less `arguments`, and of those of `a`.
    pub members: [Vec<String>; 2],
    code: String,
}

/// Where a body finds its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    /// All are the kernel's parameter.
    Direct,
    /// `p` is the kernel's parameter, and points to `a`.
    Staged,
    /// All are in a table of items.
    Tabled,
}

impl Body {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout) -> (Body, BodyText) {
        let schedule = Schedule::new(pass, survey, layout);
        let mut emitter = Emitter::new(pass, &schedule);
        write(&mut emitter);
        let Emitter { code, headers, arguments, waits, .. } = emitter;

        let [of_walk, mut others] = [Schedule::walk_parameters, Schedule::method_parameters]
            .map(|list| Parameters::declare(|to| list(&schedule, to)));
        let (walk_words, words) = (of_walk.len(), of_walk.len() + others.len() + arguments.words());
        others.extend(arguments.declarations());
        let body = Body { schedule, waits, arguments: arguments.runs(), floats: arguments.floats, walk_words, words };
        (body, BodyText { headers, members: [of_walk, others], code: code.finish() })
    }

    /// The blocks that should fit on a multiprocessor.
    pub fn min_blocks(&self) -> u32 {
        self.schedule.walk.min_blocks(&self.schedule)
    }

    /// Fits it to a call. `resident` is how many of its blocks fit on a multiprocessor.
    pub fn launch(&self, pass: &Pass, arguments: &[u64], policy: Policy, resident: u32) -> Launch {
        Launch::new(&Call::new(pass, &self.schedule, arguments), &self.waits, policy, resident)
    }

    /// Gives the words of `p` and then those of `a`.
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

impl BodyText {
    /// Its structs and its code, in a namespace.
    pub fn within(&self, namespace: &str, body: &Body, passing: Passing) -> String {
        let [of_walk, others] = &self.members;
        let (member, is_late) =
            (if passing == Passing::Staged { "const Arguments*" } else { "Arguments" }, passing != Passing::Direct);
        let mut structs = Code::default();
        structs.push("struct Arguments {");
        others.iter().for_each(|declaration| structs.push(declaration));
        structs.push(&format!("}};\n\nstruct Params {{\n{}\n{member} arguments;\n}};", of_walk.join("\n")));
        format!(
            "// {}\nnamespace {namespace} {{\n\n{}\nconstexpr bool STAGED = {is_late};\n\n{}\n}}  // namespace {namespace}\n\n",
            body.schedule,
            structs.finish(),
            self.code,
        )
    }
}

fn write(e: &mut Emitter<'_>) {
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
