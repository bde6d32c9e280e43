//! The IR as text.

use std::fmt::{self, Display, Formatter};

use super::{Axis, Edge, Graph, Loop, Node, Pass, Scale, Type, UnaryOp, Value, View};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for View {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "image{}", self.slot)
    }
}

pub(super) fn list(values: &[Value]) -> String {
    format!("({})", values.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
}

fn axis(name: &str, Axis { scale, shift }: Axis) -> String {
    let scaled = match scale {
        Scale::Half => format!("{name}/2"),
        Scale::Same => name.to_owned(),
        Scale::Double => format!("2*{name}"),
    };
    if shift == 0 { scaled } else { format!("{scaled}{shift:+}") }
}

fn describe(graph: &Graph, value: Value) -> String {
    let (node, ty) = (graph.node(value), graph.ty(value));
    let lower = |name: &dyn fmt::Debug| format!("{name:?}").to_lowercase();
    match node {
        Node::Const(bits) if ty == Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Node::Const(bits) if ty == Type::F64 => format!("{:?}", f64::from_bits(bits)),
        Node::Const(bits) if ty.is_half() => format!("{bits:#06x}"),
        Node::Const(bits) => ty.int_value(bits).to_string(),
        Node::Param(slot) => format!("arg{slot}"),
        Node::Var(_) => "var".into(),
        Node::Row | Node::Col | Node::Step | Node::Origin | Node::Stride => lower(&node),
        Node::Lookup { table, index } => format!("table{}[{index}]", table.slot),
        Node::Load { view, channel, row, col } => format!("load {view}[{row}, {col}].{channel}"),
        Node::Sample { field, channel, row, col } => format!("sample field{}[{row}, {col}].{channel}", field.0),
        Node::Tap { field, channel, offset } => {
            let [row, col] = [0, 1].map(|i| axis(["row", "col"][offset.source_axis(i)], offset.axes[i]));
            format!("tap field{}[{row}, {col}].{channel}", field.0)
        }
        Node::Unary(UnaryOp::Math(function), a) => format!("{} {a}", lower(&function)),
        Node::Unary(op, a) => format!("{} {a}", lower(&op)),
        Node::Binary(op, a, b) => format!("{} {a}, {b}", lower(&op)),
        Node::Convert(how, a) => format!("convert.{} {a}", lower(&how)),
        Node::Select(c, a, b) => format!("select {c}, {a}, {b}"),
        Node::MulAdd(a, b, c) => format!("muladd {a}, {b}, {c}"),
        Node::TapAt { field, channel, rows, cols, .. } => {
            format!("tap field{}[row+{rows}, col+{cols}].{channel}", field.0)
        }
        Node::Loop { .. } => {
            let Loop { enter, stop, turn, carried, exits, .. } = graph.loop_parts(value).expect("it is a loop");
            let states: String =
                carried.iter().map(|c| format!(", {} from {} by {}", c.state, c.init, c.next)).collect();
            let (values, skipped): (Vec<_>, Vec<_>) = exits.iter().map(|exit| (exit.value, exit.skipped)).unzip();
            format!(
                "loop if {enter} over {turn}{states}, until {stop} gives {}, else {}",
                list(&values),
                list(&skipped)
            )
        }
        Node::Result { of, index } => format!("{of}.{index}"),
        Node::List(first, rest) => format!("list {first}, {rest}"),
    }
}

impl Display for Pass {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(feeder) = &self.feeder {
            writeln!(f, "{}  and from each row of that:", feeder.pass)?;
        }
        for value in self.live() {
            match self.graph.node(value) {
                Node::List(..) => {}
                Node::Loop { .. } => writeln!(f, "  {value} = {}", describe(&self.graph, value))?,
                _ => writeln!(f, "  {value}: {} = {}", self.graph.ty(value), describe(&self.graph, value))?,
            }
        }
        for (id, field) in self.graph.fields() {
            let edge = match &field.edge {
                Edge::Constant(values) => format!("Constant{}", list(values)),
                other => format!("{other:?}"),
            };
            writeln!(f, "  field{} = {}, edge {edge}", id.0, list(&field.values))?;
        }
        self.sinks.iter().try_for_each(|sink| writeln!(f, "  {}", &**sink))
    }
}
