//! Counted loops that wait for memory. They take their turns in groups, whose loads are issued together. A run of
//! narrow pixels along a row moves as words, since each pixel's loop reads other lines than its neighbour's.

use rustc_hash::FxHashSet;

use super::header::headers;
use super::spelling::{from_bits, register, storage};
use super::{Emitter, say};
use crate::cuda::plan::tuning::{LIGHT_LOOP_TURNS, MAX_LIGHT_TURN};
use crate::ir::{BinaryOp, Graph, Loop, Node, Value, View};

headers!(RUN = "run.cuh";);

/// The turns whose pixels are loaded together.
const TURNS: u32 = 8;
/// The most work in a turn that is written out so many times.
const MAX_TURN_COST: u32 = 64;
/// The most bytes that a turn reads so.
const MAX_TURN_BYTES: usize = 8;

/// The loads of one row of an image, whose column grows by 1 with each turn.
pub(super) struct Run {
    view: View,
    row: Value,
    col: Value,
    loads: Vec<Value>,
}

impl Run {
    /// Those of a loop that counts its turns, and that has no loop within.
    pub fn all(graph: &Graph, whole: &Loop) -> Vec<Run> {
        let cone = graph.cone(whole.body());
        let is_own = |value| value == whole.turn || whole.carried.iter().any(|carried| carried.state == value);
        let turning = graph.dependents(&cone, is_own);
        let body = Vec::from_iter(cone.into_iter().filter(|value| turning.contains(value)));
        let has_loop = body.iter().any(|&value| matches!(graph.node(value), Node::Loop { .. }));
        let is_counted = whole.count(graph).is_some_and(|count| !turning.contains(&count)) && counts_up(graph, whole);
        let mut runs: Vec<Run> = Vec::new();
        for &load in body.iter().filter(|_| is_counted && !has_loop && graph.cost(&body) <= MAX_TURN_COST) {
            let Node::Load { view, row, col, .. } = graph.node(load) else { continue };
            if view.ty.bytes() >= 4 || turning.contains(&row) || !follows(graph, col, whole.turn, &turning) {
                continue;
            }
            match runs.iter_mut().find(|run| (run.view, run.row, run.col) == (view, row, col)) {
                Some(run) => run.loads.push(load),
                None => runs.push(Run { view, row, col, loads: vec![load] }),
            }
        }
        let bytes: usize = runs.iter().map(|run| run.view.pixel_bytes()).sum();
        if bytes <= MAX_TURN_BYTES { runs } else { Vec::new() }
    }
}

/// Whether a loop stops once its turns have come to some count.
pub(super) fn counts_up(graph: &Graph, whole: &Loop) -> bool {
    let Node::Binary(BinaryOp::Le, _, done) = graph.node(whole.stop) else { return false };
    let is_next = matches!(graph.node(done), Node::Binary(BinaryOp::Add, a, one) if a == whole.turn && graph.as_const(one) == Some(1));
    is_next && matches!(graph.node(whole.enter), Node::Binary(BinaryOp::Lt, ..) | Node::Const(_))
}

/// Whether a value is the turn, plus what no turn changes.
fn follows(graph: &Graph, mut value: Value, turn: Value, turning: &FxHashSet<Value>) -> bool {
    while value != turn {
        value = match graph.node(value) {
            Node::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) if !turning.contains(&b) => a,
            Node::Binary(BinaryOp::Add, a, b) if !turning.contains(&a) => b,
            _ => return false,
        };
    }
    true
}

impl Emitter<'_> {
    /// Writes the turns that go in groups, once the states are declared. Gives the condition that some are left, from
    /// the turn `done` on.
    pub(super) fn groups_of_turns(&mut self, value: Value, whole: &Loop, runs: &[Run]) -> String {
        let count = self.compute(&[whole.count(self.graph).expect("it counts")]).remove(0);
        let (count, turns) = (format!("(u32){count}"), if runs.is_empty() { LIGHT_LOOP_TURNS } else { TURNS });
        let mut quick = count.clone();
        for (number, run) in runs.iter().enumerate() {
            self.include(&RUN);
            say!(self, "Run<{}, {TURNS}> run{number};", run.view.pixel_bytes());
            self.block("", |e| {
                e.bind(whole.turn, "0".to_owned());
                let (at, image) = (e.compute(&[run.row, run.col]).join(", "), e.arguments.image(run.view));
                say!(e, "run{number}.open({image}, {at}, {count});");
            });
            quick = format!("lesser({quick}, run{number}.safe)");
        }
        say!(self, "const u32 quick{value} = {quick};\nu32 done = 0;");
        self.block(&format!("_Pragma(\"unroll 1\")\nfor (; done + {turns} <= quick{value}; done += {turns})"), |e| {
            (0..runs.len()).for_each(|number| say!(e, "const auto pixels{number} = run{number}.next(done, {count});"));
            e.block(&format!("UNROLL\nfor (int step = 0; step < {turns}; ++step)"), |e| {
                e.turn_of_group(value, whole, runs)
            });
        });
        if !runs.is_empty() {
            self.block(&format!("if (done < quick{value})"), |e| {
                (0..runs.len()).for_each(|number| say!(e, "const auto pixels{number} = run{number}.ahead.get();"));
                e.block(&format!("UNROLL\nfor (int step = 0; step < {}; ++step)", turns - 1), |e| {
                    say!(e, "if (step > 0 && done + step >= {count}) break;");
                    e.turn_of_group(value, whole, runs);
                });
                say!(e, "done = {count};");
            });
        }
        format!("done < {count}")
    }

    fn turn_of_group(&mut self, value: Value, whole: &Loop, runs: &[Run]) {
        let (graph, turn) = (self.graph, whole.turn);
        say!(self, "const {} {turn} = done + step;", register(graph.ty(turn)));
        self.bind(turn, turn.to_string());
        for (number, run) in runs.iter().enumerate() {
            for &load in &run.loads {
                let Node::Load { view, channel, .. } = graph.node(load) else { unreachable!("it is a load") };
                let bits =
                    format!("element<{}>(pixels{number}, {} * step + {channel})", storage(view.ty), view.channels);
                self.bind(load, from_bits(view.ty, &bits));
            }
        }
        self.assign_results(value, whole);
        self.advance_states(whole);
    }

    /// Whether a loop counts its turns, and each does little more than gather a pixel and add it.
    pub(super) fn is_light(&self, whole: &Loop) -> bool {
        let body = self.graph.cone_until(whole.body(), |value| self.is_named(value));
        let has = |is: fn(Node) -> bool| body.iter().any(|&value| is(self.graph.node(value)));
        whole.count(self.graph).is_some_and(|count| self.is_named(count) && self.graph.as_const(count).is_none())
            && counts_up(self.graph, whole)
            && has(|node| matches!(node, Node::Load { .. }))
            && !has(|node| matches!(node, Node::Loop { .. }))
            && self.graph.cost(&body) <= MAX_LIGHT_TURN
    }
}
