//! Writing CUDA text. `values` spells the IR, and what does not vary between kernels is in `device/*.cuh`.

mod arguments;
mod dot;
mod gathers;
mod guarded;
pub(crate) mod header;
mod jam;
mod loops;
mod runs;
mod squares;
mod values;

pub(crate) use code::{Code, commas, plus, say};
pub(crate) use header::Header;
pub(crate) use jam::Jam;
pub(crate) use values::HeldRow;

use super::plan::tuning::MAX_HELD_ARGUMENTS;
use super::plan::{Schedule, Wait};
use super::site::Place;
use crate::ir::{Enclosing, Graph, Node, Pass, Value, View};
use crate::text::code;
pub(crate) use crate::text::spelling;
use arguments::Arguments;
use values::Scope;

/// A kernel that is being written.
pub(crate) struct Emitter<'a> {
    pub pass: &'a Pass,
    pub graph: &'a Graph,
    pub schedule: &'a Schedule,
    pub arguments: Arguments,
    pub scope: Scope,
    pub code: Code,
    pub headers: Vec<&'static Header>,
    pub waits: Vec<Wait>,
    enclosing: Enclosing,
    /// The 8- and 16-bit arguments that stay in registers, which the compiler would widen again at each use.
    held_arguments: Vec<Value>,
}

impl<'a> Emitter<'a> {
    pub fn new(pass: &'a Pass, schedule: &'a Schedule) -> Self {
        let (arguments, scope, code, headers, waits, enclosing) = Default::default();
        let (graph, live) = (&pass.graph, pass.live());
        let is_short = |&value: &Value| {
            matches!(graph.node(value), Node::Param(_)) && graph.ty(value).is_int() && graph.ty(value).bytes() < 4
        };
        let held_arguments = live.iter().copied().filter(is_short).take(MAX_HELD_ARGUMENTS).collect();
        let mut emitter =
            Emitter { pass, graph, schedule, arguments, scope, code, headers, waits, enclosing, held_arguments };
        emitter.enclosing.learn(graph, &live);
        emitter.include(&header::CHUNK);
        emitter.include(&header::GRID);
        emitter
    }

    /// Runs `write` on the values of another pass, which share the kernel's arguments.
    pub fn in_pass(&mut self, pass: &'a Pass, write: impl FnOnce(&mut Self)) {
        let mut inner = Emitter { held_arguments: Vec::new(), ..Emitter::new(pass, self.schedule) };
        self.trade_kernel(&mut inner);
        write(&mut inner);
        self.trade_kernel(&mut inner);
    }

    fn trade_kernel(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.arguments, &mut other.arguments);
        std::mem::swap(&mut self.code, &mut other.code);
        std::mem::swap(&mut self.headers, &mut other.headers);
    }

    pub fn include(&mut self, header: &'static Header) {
        header.add_to(&mut self.headers);
    }

    /// Writes whole statements: their braces match.
    pub fn statements(&mut self, text: &str) {
        debug_assert_eq!(text.matches('{').count(), text.matches('}').count(), "unmatched braces in {text}");
        self.code.push(text);
    }

    /// Writes `head { body }`. The values that the body names are forgotten after it.
    pub fn block<R>(&mut self, head: &str, body: impl FnOnce(&mut Self) -> R) -> R {
        self.block_then(head, "", body)
    }

    /// Writes `head { body }tail`, as for a struct or a lambda.
    pub fn block_then<R>(&mut self, head: &str, tail: &str, body: impl FnOnce(&mut Self) -> R) -> R {
        self.code.push(&format!("{head} {{"));
        let result = self.scoped(body);
        self.code.push(&format!("}}{tail}"));
        result
    }

    /// An unrolled loop over the lanes of a chunk, as `x`.
    pub fn each_lane(&mut self, lanes: u32, body: impl FnOnce(&mut Self)) {
        self.block(&format!("UNROLL\nfor (int x = 0; x < {lanes}; ++x)"), body);
    }

    /// Writes a statement in which a block may wait for one that starts after it. The launches for which `wait` holds
    /// are then cooperative.
    pub fn waiting(&mut self, wait: Wait, statement: &str) {
        self.waits.push(wait);
        self.statements(statement);
    }

    /// The address of a view's chunk.
    pub fn address(&mut self, view: View, place: Place) -> String {
        let row = if let Place::Linear { .. } = place { "" } else { place.coordinates()[0] };
        self.address_in_row(view, place, row)
    }

    /// The address of a view's chunk, if it lay in `row` instead of its own.
    pub fn address_in_row(&mut self, view: View, place: Place, row: &str) -> String {
        let (image, bytes) = (self.arguments.image(view), view.pixel_bytes());
        match place {
            Place::Linear { index } => format!("{image}.data + {index} * {bytes}"),
            Place::AlongRow { col, .. } => format!("along_row({image}, {row}, {col}, {bytes})"),
            Place::DownColumn { col, .. } => format!("down_column({image}, {row}, {col}, {bytes})"),
            Place::Anywhere { col, .. } => format!("{image}.at({row}, {col}, {bytes})"),
        }
    }
}
