//! Counted loops that several pixels run as one, so that what they have in common, such as a weight, is computed once.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::header::headers;
use super::runs::counts_up;
use super::spelling::{from_bits, register, storage};
use super::{Emitter, say};
use crate::ir::{BinaryOp, Bundle, Graph, Loop, Node, Type, Value, View};

headers!(COLUMN = "column.cuh";);

/// The most bytes of an image that the pixels load together in one turn.
const MAX_SLICE_BYTES: u32 = 32;
/// The most such loads in a turn.
const MAX_SLICES: usize = 4;

/// Some pixels that are neighbours along one axis. The variable `y` says which is meant.
pub(crate) struct Jam {
    pixels: u32,
    /// The coordinate that differs among them, if any value reads it, and its expression.
    moving: Option<(Value, &'static str)>,
    /// The turns of an innermost loop that are written out together.
    unroll: u32,
    /// The values that differ among them.
    varying: FxHashSet<Value>,
    /// The loops that they run as one.
    shared: FxHashSet<Value>,
    /// Loads in those loops at a row that they share, and at columns that follow theirs: an image, and the column.
    slices: Vec<(View, Value)>,
}

impl Jam {
    /// For the pixels of `roots` whose coordinate `axis` is `coordinate`.
    pub fn new(
        graph: &Graph,
        roots: &[Value],
        (axis, coordinate): (Node, &'static str),
        [pixels, unroll]: [u32; 2],
    ) -> Jam {
        let cone = graph.cone(roots.iter().copied());
        let loops = Vec::from_iter(cone.iter().filter_map(|&value| Some((value, graph.loop_parts(value)?))));
        let moving = cone.iter().find(|&&value| graph.node(value) == axis).map(|&value| (value, coordinate));
        let mut varying = FxHashSet::from_iter(moving.map(|(value, _)| value));
        let mut shared = FxHashSet::from_iter(loops.iter().filter(|it| only_carries(graph, &it.1)).map(|it| it.0));
        // A state varies if its next value does, and that comes after it.
        let mut known = None;
        while known.replace((varying.len(), shared.len())) != Some((varying.len(), shared.len())) {
            for &value in &cone {
                let varies = match graph.node(value) {
                    Node::Result { of, index } if shared.contains(&of) => {
                        varying.contains(&state_of(&graph.loop_parts(of).expect("it is a loop"), index))
                    }
                    node => node.operands().any(|operand| varying.contains(&operand)),
                };
                varying.extend(varies.then_some(value));
            }
            for (value, whole) in &loops {
                if varying.contains(&whole.enter) || varying.contains(&whole.stop) {
                    shared.remove(value);
                }
                for carried in &whole.carried {
                    if !shared.contains(value) || varying.contains(&carried.init) || varying.contains(&carried.next) {
                        varying.insert(carried.state);
                    }
                }
                varying.extend((!shared.contains(value)).then_some(whole.turn));
            }
        }
        let turning = graph.dependents(&cone, |value| matches!(graph.node(value), Node::Var(_)));
        let mut slices = Vec::new();
        for &value in cone.iter().filter(|_| axis == Node::Col) {
            let Node::Load { view, row, col, .. } = graph.node(value) else { continue };
            let bytes = view.pixel_bytes() as u32 * pixels;
            if turning.contains(&row)
                && !varying.contains(&row)
                && !turning.contains(&col)
                && follows(graph, col, &varying)
                && bytes.is_multiple_of(4)
                && bytes <= MAX_SLICE_BYTES
                && !slices.contains(&(view, col))
            {
                slices.push((view, col));
            }
        }
        Jam { pixels, moving, unroll, varying, shared, slices }
    }

    /// A loop over the pixels, in which their coordinate has a name.
    pub fn each_pixel(&self, e: &mut Emitter<'_>, body: impl FnOnce(&mut Emitter<'_>)) {
        e.block(&format!("UNROLL\nfor (int y = 0; y < {}; ++y)", self.pixels), |e| {
            self.moving.into_iter().for_each(|(value, coordinate)| e.bind(value, coordinate.to_owned()));
            body(e);
        });
    }

    /// Declares `spoiled`. If that is not 0 after the loops, some load was not the right one, and the results are void.
    pub fn open_slices(&self, e: &mut Emitter<'_>) {
        say!(e, "u32 spoiled = 0;");
        for (number, &(view, col)) in self.slices.iter().enumerate() {
            e.include(&COLUMN);
            say!(e, "u32 places{number}[{}];", self.pixels);
            self.each_pixel(e, |e| say!(e, "places{number}[y] = {};", e.compute(&[col])[0]));
            let (bytes, image) = (view.pixel_bytes(), e.arguments.image(view));
            let ty = format!("Column<{bytes}, {}, {}>", view.ty.bytes(), self.pixels);
            say!(e, "const {ty} column{number}({image}, places{number});\nspoiled |= !column{number}.is_usable;");
        }
    }

    /// Names what some values need that is the same for all the pixels, and the results of the shared loops.
    pub fn compute_shared(&self, e: &mut Emitter<'_>, roots: &[Value]) {
        let graph = e.graph;
        let is_open = |e: &Emitter<'_>, value| e.enclosing.of(value).iter().all(|&turn| e.is_named(turn));
        let needed = graph.cone_until(roots.iter().copied(), |value| e.is_named(value));
        for &value in needed.iter().filter(|value| self.shared.contains(value)) {
            if is_open(e, value) && !e.is_named(value) {
                self.run(e, value, &needed);
            }
        }
        let is_common = |value: Value| e.is_named(value) || !self.varying.contains(&value);
        let common = e.enclosing.reachable(graph, roots, |turn| e.is_named(turn), is_common);
        e.compute(&common);
    }

    fn run(&self, e: &mut Emitter<'_>, value: Value, needed: &[Value]) {
        let (graph, whole) = (e.graph, e.graph.loop_parts(value).expect("it is a loop"));
        let count = whole.count(graph).expect("it counts");
        let before = [e.before_loop(&whole), vec![count]].concat();
        self.compute_shared(e, &before);
        let name = |state: Value| format!("{state}{}", if self.varying.contains(&state) { "[y]" } else { "" });
        for carried in &whole.carried {
            let len = if self.varying.contains(&carried.state) { format!("[{}]", self.pixels) } else { String::new() };
            say!(e, "{} {}{len};", register(graph.ty(carried.state)), carried.state);
        }
        let assign = |e: &mut Emitter<'_>, values: Bundle| {
            // One state's next value may be another state, and the pixels read the shared ones.
            for varies in [true, false] {
                let pairs = whole.carried.iter().map(|carried| carried.state).zip(values.iter().copied());
                let (states, values): (Bundle, Bundle) =
                    pairs.filter(|it| self.varying.contains(&it.0) == varies).unzip();
                let write = |e: &mut Emitter<'_>| {
                    for (state, next) in states.iter().zip(e.compute(&values)) {
                        say!(e, "const auto {state}_next = {next};");
                    }
                    states.iter().for_each(|&state| say!(e, "{} = {state}_next;", name(state)));
                };
                if varies { self.each_pixel(e, write) } else { e.block("", write) }
            }
        };
        assign(e, whole.carried.iter().map(|carried| carried.init).collect());
        let (turn, body) = (whole.turn, graph.cone_until(whole.nexts(), |value| e.is_named(value)));
        let (count, is_innermost) = (e.name(count).to_owned(), !body.iter().any(|value| self.shared.contains(value)));
        let rows = if is_innermost { self.sliced_rows(graph, &whole, &body) } else { Vec::new() };
        let take_turn = |e: &mut Emitter<'_>| {
            e.bind(turn, turn.to_string());
            whole.carried.iter().for_each(|carried| e.bind(carried.state, name(carried.state)));
            self.compute_shared(e, &whole.nexts());
            self.bind_slices(e, &rows, &body);
            assign(e, whole.nexts());
        };
        if rows.is_empty() {
            let unroll = if is_innermost { self.unroll } else { 1 };
            e.block(
                &format!("_Pragma(\"unroll {unroll}\")\nfor (i32 {turn} = 0; {turn} < {count}; ++{turn})"),
                take_turn,
            );
        } else {
            e.block("", |e| self.turns_with_slices(e, (turn, &count), &rows, take_turn));
        }
        e.bind(value, String::new());
        for &result in needed {
            if let Node::Result { of, index } = graph.node(result)
                && of == value
            {
                e.bind(result, name(state_of(&whole, index)));
            }
        }
    }

    /// Each slice that a loop reads, by its number, and a row that follows from the turn alone.
    fn sliced_rows(&self, graph: &Graph, whole: &Loop, body: &[Value]) -> Vec<(usize, Value)> {
        let is_late = |value: Value| {
            matches!(graph.node(value), Node::Var(_) | Node::Loop { .. })
                && value != whole.turn
                && body.contains(&value)
        };
        let sliced = |&load: &Value| match graph.node(load) {
            Node::Load { view, row, col, .. }
                if !self.varying.contains(&row) && !graph.cone([row]).into_iter().any(is_late) =>
            {
                Some((self.slices.iter().position(|&slice| slice == (view, col))?, row))
            }
            _ => None,
        };
        BTreeSet::from_iter(body.iter().filter_map(sliced)).into_iter().take(MAX_SLICES).collect()
    }

    /// The slices of the next few turns are always on their way.
    fn turns_with_slices(
        &self,
        e: &mut Emitter<'_>,
        (turn, count): (Value, &str),
        rows: &[(usize, Value)],
        take_turn: impl FnOnce(&mut Emitter<'_>),
    ) {
        let ahead = (self.unroll / rows.len() as u32).max(1);
        let each_step = format!("UNROLL\nfor (int step = 0; step < {ahead}; ++step)");
        let issue = |e: &mut Emitter<'_>, later: &str| {
            e.block(&format!("if (const i32 later = {later}; later < {count})"), |e| {
                e.bind(turn, "later".to_owned());
                for &(number, row) in rows {
                    let name = e.compute(&[row]).remove(0);
                    say!(e, "column{number}.issue(ahead{number}_{row}[step], {name}, spoiled);");
                }
            });
        };
        for (number, row) in rows {
            say!(e, "decltype(column{number})::Slice ahead{number}_{row}[{ahead}] = {{}};");
        }
        e.block(&each_step, |e| issue(e, "step"));
        e.block(&format!("_Pragma(\"unroll 1\")\nfor (i32 done = 0; done < {count}; done += {ahead})"), |e| {
            e.block(&each_step, |e| {
                say!(e, "const i32 {turn} = done + step;\nif (step > 0 && {turn} >= {count}) break;");
                for (number, row) in rows {
                    say!(e, "const auto slice{number}_{row} = ahead{number}_{row}[step].get();");
                }
                issue(e, &format!("{turn} + {ahead}"));
                take_turn(e);
            });
        });
    }

    /// Names the values of a turn that lie in its slices.
    fn bind_slices(&self, e: &mut Emitter<'_>, rows: &[(usize, Value)], body: &[Value]) {
        let graph = e.graph;
        for &value in body {
            let load = match graph.node(value) {
                Node::Convert(_, load)
                    if graph.ty(value) == Type::F32 && matches!(graph.ty(load), Type::U8 | Type::U16) =>
                {
                    load
                }
                _ => value,
            };
            let Node::Load { view, channel, row, col } = graph.node(load) else { continue };
            let Some((number, _)) = rows.iter().find(|it| (self.slices[it.0], it.1) == ((view, col), row)) else {
                continue;
            };
            let at = format!("<{}>(slice{number}_{row}, {} * y + {channel})", storage(view.ty), view.channels);
            e.bind(
                value,
                if value == load { from_bits(view.ty, &format!("element{at}")) } else { format!("element_as_f32{at}") },
            );
        }
    }
}

/// Whether a loop counts its turns from 0, and its results are its last states.
fn only_carries(graph: &Graph, whole: &Loop) -> bool {
    let Some(count) = whole.count(graph) else { return false };
    let enters = match graph.node(whole.enter) {
        Node::Binary(BinaryOp::Lt, zero, end) => graph.as_const(zero) == Some(0) && end == count,
        node => node == Node::Const(1) && graph.range(count).min > 0,
    };
    let is_state =
        |value, skipped| whole.carried.iter().any(|carried| (carried.next, carried.init) == (value, skipped));
    enters
        && graph.ty(count) == Type::I32
        && counts_up(graph, whole)
        && graph.cone([count]).iter().all(|&it| it != whole.turn && whole.carried.iter().all(|own| own.state != it))
        && whole.exits.iter().all(|exit| is_state(exit.value, exit.skipped))
}

/// The state that is a result of such a loop.
fn state_of(whole: &Loop, index: u32) -> Value {
    let exit = whole.exits[index as usize];
    let carried = whole.carried.iter().find(|carried| (carried.next, carried.init) == (exit.value, exit.skipped));
    carried.expect("each result is a state").state
}

/// Whether a value is the column, moved or held within bounds by what all the pixels share.
fn follows(graph: &Graph, mut value: Value, varying: &FxHashSet<Value>) -> bool {
    use BinaryOp::{Add, Max, Min, Sub};
    while graph.node(value) != Node::Col {
        value = match graph.node(value) {
            Node::Binary(Add | Sub | Min | Max, a, b) if !varying.contains(&b) => a,
            Node::Binary(Add | Min | Max, a, b) if !varying.contains(&a) => b,
            _ => return false,
        };
    }
    true
}
