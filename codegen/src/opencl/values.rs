//! Statements that compute IR values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::writer::Writer;
use crate::ir::{Loop, Node, Scale, Target, Type, Value, View};
use crate::text::code::say;
use crate::text::spelling::{self, from_bits, literal, register, storage, to_bits};

/// The values that have a name in the block being written. A pixel is at the variables `row` and `col`.
#[derive(Default)]
pub(super) struct Scope {
    names: FxHashMap<Value, String>,
    named: Vec<Value>,
    /// The pixel may lie outside the views that are loaded at it.
    pub may_be_outside: bool,
    /// The views whose pixel `x` lies in the words `chunk0` and so on.
    pub chunked: Vec<View>,
    /// For each field, the length of a row of its planes.
    pub pitches: Vec<i64>,
}

/// A scalar from a word that holds its bits.
pub(super) fn from_word(ty: Type, word: &str) -> String {
    from_bits(ty, &format!("({}){word}", storage(ty)))
}

/// The reverse.
pub(super) fn to_word(ty: Type, value: &str) -> String {
    format!("({}){}", ty.unsigned(), to_bits(ty, value))
}

impl Writer<'_> {
    /// Runs `write`, and then forgets the names that it gave.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.scope.named.len();
        write(self);
        for value in self.scope.named.drain(outer..) {
            self.scope.names.remove(&value);
        }
    }

    pub fn bind(&mut self, value: Value, name: impl Into<String>) {
        self.scope.named.push(value);
        self.scope.names.insert(value, name.into());
    }

    pub fn bind_all(&mut self, values: &[Value], name: impl Fn(usize, Type) -> String) {
        values.iter().enumerate().for_each(|(part, &value)| self.bind(value, name(part, self.graph.ty(value))));
    }

    /// Computes some values, and has `statement` made of each one's place, type and name.
    pub fn put(&mut self, values: &[Value], statement: impl Fn(usize, Type, &str) -> String) {
        for (part, name) in self.compute(values).iter().enumerate() {
            self.statements(&statement(part, self.graph.ty(values[part]), name));
        }
    }

    pub fn one(&mut self, value: Value) -> String {
        self.compute(&[value]).remove(0)
    }

    /// Computes whatever `roots` need that has no name yet, and gives their names.
    pub fn compute(&mut self, roots: &[Value]) -> Vec<String> {
        let (mut needed, mut stack) = (FxHashSet::default(), roots.to_vec());
        while let Some(value) = stack.pop() {
            if self.is_named(value) || !needed.insert(value) {
                continue;
            }
            match self.graph.loop_parts(value) {
                Some(whole) => {
                    stack.extend(whole.before());
                    stack.extend(self.enclosing.reachable(
                        self.graph,
                        &whole.body(),
                        |turn| self.is_named(turn),
                        |_| true,
                    ));
                }
                None => stack.extend(self.graph.node(value).operands()),
            }
        }
        let mut needed = Vec::from_iter(needed);
        needed.sort_unstable();
        needed.into_iter().for_each(|value| self.define(value));
        roots.iter().map(|root| self.scope.names[root].clone()).collect()
    }

    /// Writes the results of one cell: to the host from `first_word` of `results` on, or to a pixel.
    pub fn deliver(&mut self, finished: &[Value], target: &Target, (results, first_word): (&str, &str), at: [&str; 2]) {
        self.block("", |w| {
            match target {
                Target::Host { .. } => say!(w, "__global u64* const out = {results} + {first_word};"),
                Target::Device { view, previous } => {
                    say!(w, "__global {}* const out = {};", storage(view.ty), w.pixel(*view, at));
                    w.bind_all(previous, |channel, ty| {
                        from_bits(ty, &format!("({})out[{channel}]", register(storage(ty))))
                    });
                }
            }
            // A result may be another channel's old value.
            w.put(finished, |part, ty, name| format!("const {} result{part} = {};", ty.unsigned(), to_word(ty, name)));
            (0..finished.len()).for_each(|part| say!(w, "out[{part}] = result{part};"));
        });
    }

    fn is_named(&self, value: Value) -> bool {
        self.scope.names.contains_key(&value)
    }

    fn define(&mut self, value: Value) {
        let ty = self.graph.ty(value);
        match self.graph.node(value) {
            Node::Const(bits) => return self.bind(value, literal(ty, bits)),
            Node::Result { of, index } => return self.bind(value, format!("{of}_{index}")),
            Node::Loop { .. } => self.define_loop(value, &self.graph.loop_parts(value).expect("it is a loop")),
            _ => say!(self, "const {} {value} = {};", register(ty), self.spell(value)),
        }
        self.bind(value, value.to_string());
    }

    fn define_loop(&mut self, value: Value, whole: &Loop) {
        let (graph, turn) = (self.graph, whole.turn);
        let skipped = Vec::from_iter(whole.exits.iter().map(|exit| exit.skipped));
        self.put(&skipped, |index, ty, name| format!("{} {value}_{index} = {name};", register(ty)));
        self.block(&format!("if ({})", self.scope.names[&whole.enter]), |w| {
            for carried in &whole.carried {
                say!(w, "{} {} = {};", register(graph.ty(carried.state)), carried.state, w.one(carried.init));
                w.bind(carried.state, carried.state.to_string());
            }
            w.bind(turn, turn.to_string());
            w.block(&format!("for ({} {turn} = 0;; ++{turn})", register(graph.ty(turn))), |w| {
                w.compute(&w.enclosing.in_every_turn(graph, whole, |turn| w.is_named(turn)));
                w.block(&format!("if ({})", w.scope.names[&whole.stop]), |w| {
                    w.put(&whole.values(), |index, _, name| format!("{value}_{index} = {name};"));
                    say!(w, "break;");
                });
                // One state's next value may be another state.
                w.put(&whole.nexts(), |part, ty, name| format!("const {} next{value}_{part} = {name};", register(ty)));
                whole
                    .carried
                    .iter()
                    .zip(0..)
                    .for_each(|(carried, part)| say!(w, "{} = next{value}_{part};", carried.state));
            });
        });
    }

    fn spell(&mut self, value: Value) -> String {
        let (graph, node, ty) = (self.graph, self.graph.node(value), self.graph.ty(value));
        let names = Vec::from_iter(node.operands().map(|operand| self.scope.names[&operand].clone()));
        match node {
            Node::Row => "row".into(),
            Node::Col => "col".into(),
            Node::Step => "step".into(),
            Node::Origin => "origin".into(),
            Node::Stride => "stride".into(),
            Node::Param(slot) => from_word(ty, &self.argument(slot)),
            Node::Lookup { table, .. } => {
                from_word(ty, &self.entry(table, &format!("min({}, {}u)", names[0], table.len - 1)))
            }
            Node::Load { view, channel, row, col } => {
                from_bits(ty, &self.load(view, channel, graph.is_here(row, col), &names))
            }
            Node::Tap { field, channel, offset } => {
                let [row, col] = [0, 1].map(|axis| {
                    let (own, start) = (["row", "col"][offset.source_axis(axis)], ["top", "left"][axis]);
                    let scaled = match offset.axes[axis].scale {
                        Scale::Half => format!("((i32){own} >> 1)"),
                        Scale::Same => format!("(i32){own}"),
                        Scale::Double => format!("2 * (i32){own}"),
                    };
                    format!("({scaled} - {start}{} + {})", field.index(), offset.axes[axis].shift)
                });
                self.in_plane(ty, (field.index(), channel), [row, col])
            }
            Node::TapAt { field, channel, halo, .. } => {
                let at = [("row", "top", 0), ("col", "left", 1)].map(|(own, start, axis)| {
                    format!("((i32){own} - {start}{} + clamp({}, -{2}, {2}))", field.index(), names[axis], halo[axis])
                });
                self.in_plane(ty, (field.index(), channel), at)
            }
            _ => spelling::arithmetic(graph, value, &names),
        }
    }

    /// The bits of a load at coordinates of these names.
    fn load(&mut self, view: View, channel: u32, is_here: bool, at: &[String]) -> String {
        if let Some(number) = self.scope.chunked.iter().position(|&chunked| chunked == view).filter(|_| is_here) {
            return format!(
                "({})ELEMENT{}(chunk{number}, {} * x + {channel})",
                storage(view.ty),
                view.ty.bytes(),
                view.channels
            );
        }
        let image = self.image(view);
        let [row, col] = [(0, "rows"), (1, "cols")].map(|(axis, len)| match is_here && !self.scope.may_be_outside {
            true => at[axis].clone(),
            false => format!("min((u32){}, {image}.{len} - 1)", at[axis]),
        });
        format!("{}[{channel}]", self.pixel(view, [&row, &col]))
    }

    fn in_plane(&self, ty: Type, (field, channel): (usize, u32), [row, col]: [String; 2]) -> String {
        from_bits(ty, &format!("plane{field}_{channel}[{row} * {} + {col}]", self.scope.pitches[field]))
    }
}
