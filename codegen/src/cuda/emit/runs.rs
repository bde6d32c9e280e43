//! Counted loops that read along a row of narrow pixels. Each pixel's loop reads other lines than its neighbour's, so
//! it takes its bytes a word at a time, and a few turns ahead.

use rustc_hash::FxHashSet;

use super::header::{RAGGED, headers};
use super::spelling::{from_bits, register, storage};
use super::{Emitter, say};
use crate::ir::{BinaryOp, Graph, Loop, Node, Value, View};

headers!(RUN = "run.cuh" + RAGGED;);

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
        let is_counted = whole.count(graph).is_some_and(|count| !turning.contains(&count))
            && matches!(graph.node(whole.stop), Node::Binary(_, _, done) if is_next(graph, done, whole.turn));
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

fn is_next(graph: &Graph, value: Value, turn: Value) -> bool {
    matches!(graph.node(value), Node::Binary(BinaryOp::Add, a, one) if a == turn && graph.as_const(one) == Some(1))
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
    /// Writes `if (the runs are inside their rows) { all the turns }`, once the states are declared.
    pub(super) fn turns_by_runs(&mut self, value: Value, whole: &Loop, runs: &[Run]) {
        let (graph, turn) = (self.graph, whole.turn);
        let count = self.compute(&[whole.count(graph).expect("it counts")]).remove(0);
        self.include(&RUN);
        for (number, run) in runs.iter().enumerate() {
            say!(self, "Run<{}, {TURNS}> run{number};", run.view.pixel_bytes());
            self.block("", |e| {
                e.bind(turn, "0".to_owned());
                let (at, image) = (e.compute(&[run.row, run.col]).join(", "), e.arguments.image(run.view));
                say!(e, "run{number}.open({image}, {at}, {count});");
            });
        }
        let are_inside = Vec::from_iter((0..runs.len()).map(|number| format!("run{number}.is_inside"))).join(" && ");
        self.block(&format!("if ({are_inside})"), |e| {
            e.block(&format!("_Pragma(\"unroll 1\")\nfor (u32 done = 0; done < {count}; done += {TURNS})"), |e| {
                for (number, run) in runs.iter().enumerate() {
                    let image = e.arguments.image(run.view);
                    say!(e, "const auto pixels{number} = run{number}.next({image}, done + {TURNS} < {count});");
                }
                e.block(&format!("UNROLL\nfor (int step = 0; step < {TURNS}; ++step)"), |e| {
                    say!(e, "const {} {turn} = done + step;\nif (step > 0 && done + step >= {count}) break;", register(graph.ty(turn)));
                    e.bind(turn, turn.to_string());
                    for (number, run) in runs.iter().enumerate() {
                        for &load in &run.loads {
                            let Node::Load { view, channel, .. } = graph.node(load) else { unreachable!("it is a load") };
                            let bits = format!("element<{}>(pixels{number}, {} * step + {channel})", storage(view.ty), view.channels);
                            e.bind(load, from_bits(view.ty, &bits));
                        }
                    }
                    e.assign_results(value, whole);
                    e.advance_states(whole);
                });
            });
        });
    }
}
