//! Instruction selection for gathers of neighbouring pixels, such as those that an interpolation blends. They take one
//! address and one test of their bounds, and narrow ones move as words.

use rustc_hash::FxHashMap;

use super::header::headers;
use super::spelling::{from_bits, storage};
use super::{Emitter, plus, say};
use crate::ir::{BinaryOp, Graph, Node, Type, Value, View};

headers!(SQUARE = "square.cuh";);

/// The most rows and columns of a square, and the most bytes.
const MAX_SIDE: i64 = 4;
const MAX_BYTES: usize = 128;

/// Loads, each with its offsets down and across.
type Loads = Vec<(Value, [i64; 2])>;

/// The loads of every pixel of a small rectangle.
struct Square {
    view: View,
    /// Its row and its column are these values plus `first`.
    roots: [Value; 2],
    first: [i64; 2],
    size: [i64; 2],
    loads: Loads,
}

/// The squares among some values.
pub(super) struct Squares {
    by_first_load: FxHashMap<Value, Square>,
    /// What bytes are as `F32`.
    floats: FxHashMap<Value, Value>,
}

impl Squares {
    /// `values` are in order.
    pub fn find(graph: &Graph, values: &[Value]) -> Squares {
        let mut groups: FxHashMap<(View, [Value; 2]), Loads> = FxHashMap::default();
        for &value in values {
            if let Node::Load { view, row, col, .. } = graph.node(value)
                && !graph.is_here(row, col)
            {
                let [(row, down), (col, across)] = [row, col].map(|at| split(graph, at));
                groups.entry((view, [row, col])).or_default().push((value, [down, across]));
            }
        }
        let square = |((view, roots), loads): ((View, [Value; 2]), Loads)| {
            let mut places = Vec::from_iter(loads.iter().map(|&(_, place)| place));
            places.sort_unstable();
            places.dedup();
            let (first, last) = (places[0], places[places.len() - 1]);
            let size = [0, 1].map(|axis| last[axis] - first[axis] + 1);
            let is_full = (1..=MAX_SIDE).contains(&size[0])
                && (2..=MAX_SIDE).contains(&size[1])
                && places
                    .iter()
                    .copied()
                    .eq((first[0]..=last[0]).flat_map(|row| (first[1]..=last[1]).map(move |col| [row, col])));
            (is_full && places.len() * view.pixel_bytes() <= MAX_BYTES)
                .then(|| (loads[0].0, Square { view, roots, first, size, loads }))
        };
        let float = |&value: &Value| match graph.node(value) {
            Node::Convert(_, byte) if (graph.ty(byte), graph.ty(value)) == (Type::U8, Type::F32) => Some((byte, value)),
            _ => None,
        };
        Squares {
            by_first_load: groups.into_iter().filter_map(square).collect(),
            floats: values.iter().filter_map(float).collect(),
        }
    }

    /// If a value is the first load of a square, names all the loads of that.
    pub fn define(&self, e: &mut Emitter<'_>, value: Value) {
        let Some(&Square { view, roots, first, size: [rows, cols], ref loads }) = self.by_first_load.get(&value) else {
            return;
        };
        e.include(&SQUARE);
        let [row, col] = [0, 1].map(|axis| plus(&format!("(u32){}", e.name(roots[axis])), first[axis]));
        let (bytes, width, image) = (view.pixel_bytes(), e.gather_width(view), e.arguments.image(view));
        say!(e, "const auto {value}_square = Square<{bytes}, {width}, {rows}, {cols}>::at({image}, {row}, {col});");
        for &(load, [down, across]) in loads {
            let Node::Load { channel, .. } = e.graph.node(load) else { unreachable!("it is a load") };
            let scalar = (across - first[1]) * i64::from(view.channels) + i64::from(channel);
            let bits = format!("{value}_square.get<{}>({}, {scalar})", storage(view.ty), down - first[0]);
            e.bind(load, from_bits(view.ty, &bits));
            if let Some(&float) = self.floats.get(&load) {
                e.bind(float, format!("{value}_square.get_float({}, {scalar})", down - first[0]));
            }
        }
    }
}

/// A coordinate, as a value plus a constant.
fn split(graph: &Graph, at: Value) -> (Value, i64) {
    match graph.node(at) {
        Node::Binary(BinaryOp::Add, root, by) => graph.as_const(by).map_or((at, 0), |bits| (root, bits as i32 as i64)),
        _ => (at, 0),
    }
}
