//! The IR as text.

use std::fmt::{self, Display, Formatter};

use super::{Axis, Edge, Fold, Goal, Grouping, Node, Pass, Scale, Sink, Target, Type, UnaryOp, Value, View};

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

fn list(values: &[Value]) -> String {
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

fn describe(node: Node, ty: Type) -> String {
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
        Node::Repeat { count, index, state, init, next } => {
            format!("repeat {index} < {count}: {state} = {init}, then {next}")
        }
    }
}

fn destination(grouping: Grouping, target: &Target) -> String {
    let grouping = match grouping {
        Grouping::Whole => "",
        Grouping::Rows(_) => " per row",
        Grouping::Tiles(_) => " per tile",
    };
    match target {
        Target::Host { output } => format!("{grouping} -> output{output}"),
        Target::Device { view, previous } => format!("{grouping} -> {view}, which held {}", list(previous)),
    }
}

impl Display for Sink {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Sink::Store { view, row, values } => write!(f, "store {} -> {view}, row {row}", list(values)),
            Sink::Integral { view, values } => write!(f, "integral {} -> {view}", list(values)),
            Sink::Find { flag, output, .. } => write!(f, "find {flag} -> output{output}"),
            Sink::Histogram { histogram: h, grouping, target } => {
                writeln!(f, "histogram{}", destination(*grouping, target))?;
                writeln!(f, "    count   key {} of {} where {}", h.key, h.keys, h.counted)?;
                writeln!(f, "    bin     {} => {} where {}", h.key_var, h.bin, h.kept)?;
                write!(f, "    finish  {} => {}", h.count_var, h.finished)
            }
            Sink::Reduce { fold, grouping, target } => {
                write!(f, "reduce{}\n{fold}", destination(*grouping, target))
            }
            Sink::Match(matching) => {
                let goal = match matching.goal {
                    Goal::Nearest { k, output } => format!("nearest arg{k} -> output{output}"),
                    Goal::Within { radius, output, .. } => format!("within arg{radius} -> output{output}"),
                    Goal::Matrix { view, distance, stored } => format!("{distance} => {stored} -> {view}"),
                };
                write!(f, "match over each {} where {}: {goal}\n{}", matching.column, matching.allowed, matching.fold)
            }
        }
    }
}

impl Display for Fold {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (burst, left) = (list(&self.burst), list(&self.left));
        writeln!(f, "    step    {burst} => {}, from {}", list(&self.stepped), list(&self.burst_identity))?;
        writeln!(f, "    promote {burst} => {}", list(&self.promoted))?;
        writeln!(f, "    combine {left}, {} => {}", list(&self.right), list(&self.combined))?;
        write!(f, "    finish  {left} => {}", list(&self.finished))
    }
}

impl Display for Pass {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for value in self.live() {
            let ty = self.graph.ty(value);
            writeln!(f, "  {value}: {ty} = {}", describe(self.graph.node(value), ty))?;
        }
        for (id, field) in self.graph.fields() {
            let edge = match &field.edge {
                Edge::Constant(values) => format!("Constant{}", list(values)),
                other => format!("{other:?}"),
            };
            writeln!(f, "  field{} = {}, edge {edge}", id.0, list(&field.values))?;
        }
        self.sinks.iter().try_for_each(|sink| writeln!(f, "  {sink}"))
    }
}
