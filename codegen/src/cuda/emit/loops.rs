//! Statements for loops and branches.

use super::runs::Run;
use super::spelling::{from_bits, register, to_bits};
use super::{Emitter, say};
use crate::ir::{BinaryOp, Bundle, Loop, Node, Value};

/// The variable that holds a loop's result.
fn result_name(of: Value, index: u32) -> String {
    format!("{of}_{index}")
}

/// What a loop is bound to if its results are arrays, with an entry for each lane.
const OF_LANES: &str = "[x]";

impl Emitter<'_> {
    /// Notes that a loop has been run for all lanes of a chunk, into an array for each result.
    pub(crate) fn bind_loop_of_lanes(&mut self, value: Value) {
        self.bind(value, OF_LANES.to_owned());
    }

    /// A result of a loop that has been run.
    pub(super) fn result(&self, of: Value, index: u32) -> String {
        result_name(of, index) + if self.name(of) == OF_LANES { OF_LANES } else { "" }
    }

    /// One arm of a select. The compiler would turn a choice between quotients into a division, even inside a loop.
    pub(super) fn arm(&self, select: Value, arm: Value) -> String {
        let (name, ty) = (self.name(arm), self.graph.ty(arm));
        let is_quotient = ty.is_float() && matches!(self.graph.node(arm), Node::Binary(BinaryOp::Div, ..));
        if !is_quotient || self.enclosing.of(arm) == self.enclosing.of(select) {
            return name.to_owned();
        }
        let bits = to_bits(ty, name);
        match ty.bytes() {
            8 => from_bits(ty, &format!("((u64)opaque((u32)({bits} >> 32)) << 32 | (u32){bits})")),
            _ => from_bits(ty, &format!("opaque({bits})")),
        }
    }

    /// Whether a value is made of constants and the turns of loops alone.
    pub(super) fn only_counts_turns(&self, value: Value) -> bool {
        self.graph.cone([value]).into_iter().all(|value| match self.graph.node(value) {
            Node::Var(_) => self.enclosing.of(value) == [value],
            node => matches!(node, Node::Const(_) | Node::Binary(..) | Node::Convert(..)),
        })
    }

    /// What must have a name before a loop starts.
    pub(super) fn before_loop(&self, whole: &Loop) -> Bundle {
        let invariants = self.enclosing.reachable(self.graph, &whole.body(), |turn| self.is_named(turn), |_| true);
        whole.before().chain(invariants).collect()
    }

    pub(super) fn define_loop(&mut self, value: Value, whole: &Loop) {
        let (graph, turn) = (self.graph, whole.turn);
        let ty = |value: Value| register(graph.ty(value));
        for (exit, index) in whole.exits.iter().zip(0..) {
            say!(self, "{} {} = {};", ty(exit.value), result_name(value, index), self.name(exit.skipped));
        }
        let enter = match self.scope.is_inside.as_ref().filter(|_| graph.has_long_loop(&[value])) {
            Some(is_inside) => format!("if ({is_inside} && {})", self.name(whole.enter)),
            None => format!("if ({})", self.name(whole.enter)),
        };
        self.block(&enter, |e| {
            for carried in &whole.carried {
                say!(e, "{} {} = {};", ty(carried.state), carried.state, e.name(carried.init));
                e.bind(carried.state, carried.state.to_string());
            }
            let runs = Run::all(graph, whole);
            let (head, first) = match runs.is_empty() {
                true if !e.is_light(whole) => (String::new(), "0"),
                true => (format!("if ({}) ", e.groups_of_turns(value, whole, &runs)), "done"),
                false => (format!("if ({}) _Pragma(\"unroll 1\")\n", e.groups_of_turns(value, whole, &runs)), "done"),
            };
            e.bind(turn, turn.to_string());
            e.block(&format!("{head}for ({} {turn} = {first};; ++{turn})", ty(turn)), |e| e.turn(value, whole));
        });
    }

    fn turn(&mut self, value: Value, whole: &Loop) {
        self.compute(&self.enclosing.in_every_turn(self.graph, whole, |turn| self.is_named(turn)));
        self.block(&format!("if ({})", self.name(whole.stop)), |e| {
            e.assign_results(value, whole);
            say!(e, "break;");
        });
        self.advance_states(whole);
    }

    pub(super) fn assign_results(&mut self, value: Value, whole: &Loop) {
        for (name, index) in self.compute(&whole.values()).iter().zip(0..) {
            say!(self, "{} = {name};", result_name(value, index));
        }
    }

    pub(super) fn advance_states(&mut self, whole: &Loop) {
        // One state's next value may be another state.
        for (carried, next) in whole.carried.iter().zip(self.compute(&whole.nexts())) {
            say!(self, "const auto {}_next = {next};", carried.state);
        }
        whole.carried.iter().for_each(|carried| say!(self, "{0} = {0}_next;", carried.state));
    }
}
