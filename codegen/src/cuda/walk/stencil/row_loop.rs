//! Loops down the rows of a window, which the lanes of a chunk take together.
//!
//! Each turn loads one row of the window for all lanes, and what the lanes share, such as a weight, is computed once.
//! So a long window costs about one instruction a tap, and its code is only as long as one row.

use rustc_hash::FxHashSet;

use super::Stencil;
use super::tiles::Area;
use super::unrolled::Tally;
use crate::cuda::emit::spelling::register;
use crate::cuda::emit::{Emitter, HeldRow, plus, say};
use crate::cuda::plan::alignment;
use crate::cuda::site::Place;
use crate::ir::{Bundle, FieldId, Frame, Graph, Loop, Node, Value};

/// A loop that takes as many turns at every pixel, and that needs no other loop.
#[derive(Clone, Debug)]
pub(super) struct RowLoop {
    value: Value,
    whole: Loop,
    rows: Vec<Row>,
    /// What it computes in each turn.
    pub body: FxHashSet<Value>,
    /// What it computes that is the same in every lane, and the taps that its rows serve, converted or not.
    pub shared: FxHashSet<Value>,
    /// The most turns that it can take, or else a guess.
    pub turns: u32,
}

/// Taps of one channel, at fixed columns of a row that moves with the turn.
#[derive(Clone, Copy, Debug)]
struct Row {
    field: FieldId,
    channel: u32,
    offset: Value,
    /// The first and the last column.
    cols: (i64, i64),
}

impl RowLoop {
    /// Those that some values need.
    pub fn all(graph: &Graph, values: &[Value]) -> Vec<RowLoop> {
        graph.cone(values.iter().copied()).into_iter().filter_map(|value| RowLoop::of(graph, value)).collect()
    }

    /// Whether some values have a long loop that each lane must take by itself.
    pub fn diverges(graph: &Graph, values: &[Value]) -> bool {
        let cone = graph.cone(values.iter().copied());
        cone.into_iter().any(|value| graph.has_long_loop(&[value]) && RowLoop::of(graph, value).is_none())
    }

    fn of(graph: &Graph, value: Value) -> Option<RowLoop> {
        let whole = graph.loop_parts(value)?;
        let cone = graph.cone(graph.node(value).operands());
        let is_state = |value| whole.carried.iter().any(|carried| carried.state == value);
        let is_foreign = |&value: &Value| match graph.node(value) {
            Node::Var(_) => value != whole.turn && !is_state(value),
            node => matches!(node, Node::Loop { .. } | Node::Step | Node::Origin | Node::Stride),
        };
        let varying = graph.dependents(&cone, |value| {
            is_state(value) || graph.node(value).is_tap() || matches!(graph.node(value), Node::Row | Node::Col)
        });
        if cone.iter().any(is_foreign) || varying.contains(&whole.enter) || varying.contains(&whole.stop) {
            return None;
        }
        let turning: FxHashSet<Value> = graph.dependents(&cone, |value| value == whole.turn);
        let (mut rows, mut shared) = (Vec::<Row>::new(), FxHashSet::default());
        for &tap in &cone {
            let Node::TapAt { field, channel, rows: offset, cols, halo } = graph.node(tap) else { continue };
            let (down, across) = (graph.range(offset), graph.range(cols));
            let is_held = down.max.max(-down.min) <= halo[0].into() && across.min.abs() <= halo[1].into();
            if across.min != across.max || !is_held || varying.contains(&offset) || !turning.contains(&offset) {
                continue;
            }
            let col = across.min as i64;
            match rows.iter_mut().find(|row| (row.field, row.channel, row.offset) == (field, channel, offset)) {
                Some(row) => row.cols = (row.cols.0.min(col), row.cols.1.max(col)),
                None => rows.push(Row { field, channel, offset, cols: (col, col) }),
            }
            shared.insert(tap);
        }
        let converts = |&value: &Value| matches!(graph.node(value), Node::Convert(_, tap) if shared.contains(&tap));
        let converted = Bundle::from_iter(cone.iter().copied().filter(converts));
        shared.extend(cone.iter().filter(|value| !varying.contains(value)).chain(&converted));
        let body = graph.dependents(&cone, |value| value == whole.turn || is_state(value));
        let turns = u8::try_from(graph.range(whole.turn).max).map_or(whole.expected_turns, |last| u32::from(last) + 1);
        (!rows.is_empty()).then_some(RowLoop { value, whole, rows, body, shared, turns })
    }

    /// What a turn runs for all its lanes together, and the registers that it needs.
    pub fn shared_work(&self, lanes: u32) -> (Tally, u32) {
        let taps = f64::from(self.rows.iter().map(|row| (row.cols.1 - row.cols.0) as u32 + lanes).sum::<u32>());
        // Each tap is unpacked and converted, and most have a weight.
        (
            Tally { all: 3.0 * taps + 4.0, logic: 2.0 * taps, products: 0.0 },
            lanes * (2 + self.whole.carried.len() as u32),
        )
    }

    /// Runs it for row `y` of a patch in an area, and names its results in lane `x`.
    pub fn emit(&self, e: &mut Emitter<'_>, stencil: &Stencil, area: &Area) {
        let (graph, Loop { enter, stop, turn, carried, exits, .. }) = (e.graph, &self.whole);
        let (ty, lanes) = (|value: Value| register(graph.ty(value)), area.shape().lanes);
        let results = Vec::from_iter((0..exits.len()).map(|index| format!("{}_{index}", self.value)));
        let states = Vec::from_iter(carried.iter().map(|carried| carried.state.to_string()));
        let names = [&results[..], &states].concat();
        let firsts = exits.iter().map(|exit| exit.skipped).chain(carried.iter().map(|carried| carried.init));
        let (firsts, nexts) = (Bundle::from_iter(firsts), [self.whole.values(), self.whole.nexts()].concat());
        names.iter().zip(&firsts).for_each(|(name, &first)| say!(e, "{} {name}[{lanes}];", ty(first)));
        // One state's next value may be another state, so all are computed before any is assigned.
        let assign = |e: &mut Emitter<'_>, values: &[Value]| {
            for (index, value) in e.compute(values).iter().enumerate() {
                say!(e, "const auto next{index} = {value};");
            }
            names.iter().enumerate().for_each(|(index, name)| say!(e, "{name}[x] = next{index};"));
        };
        e.at(Place::HERE, |e| {
            e.each_lane(lanes, |e| assign(e, &firsts));
            let enter = e.compute(&[*enter]).remove(0);
            e.block(&format!("_Pragma(\"unroll 1\")\nfor ({} {turn} = 0; {enter}; ++{turn})", ty(*turn)), |e| {
                e.bind(*turn, turn.to_string());
                self.rows.iter().enumerate().for_each(|(index, row)| row.load(e, index, stencil, area));
                e.each_lane(lanes, |e| {
                    carried.iter().zip(&states).for_each(|(carried, name)| e.bind(carried.state, format!("{name}[x]")));
                    assign(e, &nexts);
                });
                e.scope.rows.clear();
                let stop = e.compute(&[*stop]).remove(0);
                say!(e, "if ({stop}) break;");
            });
        });
        e.bind_loop_of_lanes(self.value);
    }
}

impl Row {
    fn load(self, e: &mut Emitter<'_>, number: usize, stencil: &Stencil, area: &Area) {
        let (stages, lanes) = (&stencil.recipes.stages, i64::from(area.shape().lanes));
        let plane = stages.probed_plane(self.field, self.channel);
        let (ty, corner) = (stages.planes[plane].ty, stencil.tiles.corner(stages, plane, Frame::default(), area));
        let size = ty.bytes() as i64;
        let width = i64::from(alignment((lanes * size) as u64));
        let first = (corner[1] + self.cols.0) * size / width * width / size;
        let bytes = (((corner[1] + self.cols.1 + lanes - first) * size) as u64).next_multiple_of(width as u64);
        let (offset, name) = (e.compute(&[self.offset]).remove(0), format!("line{number}"));
        let (row, col) = (plus(&format!("patch_row + y + {offset}"), corner[0]), plus("patch_col", first));
        say!(e, "const auto {name} = load<{bytes}, {width}>(plane{plane}.at({row}, {col}));");
        e.scope.rows.insert((self.field, self.channel, self.offset), HeldRow { name, first: first - corner[1], ty });
    }
}
