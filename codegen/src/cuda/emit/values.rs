//! Statements that compute IR values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Emitter;
use super::code::{plus, say};
use super::dot::Dots;
use super::guarded::Guarded;
use super::header::headers;
use super::spelling::{self, from_bits, literal, register, storage};
use super::squares::Squares;
use crate::cuda::site::Place;
use crate::ir::{BinaryOp, FieldId, Node, Type, Value, View};

headers! {
    SCALAR = "scalar.cuh";
    DOT = "dot.cuh";
}

/// The values that have a name in the C++ block being written.
#[derive(Default)]
pub(crate) struct Scope {
    names: FxHashMap<Value, String>,
    named: Vec<Value>,
    /// Where the chunk starts whose lane `x` is being computed.
    place: Option<Place>,
    /// If that lane may be outside the image, the condition under which it is inside.
    pub(super) is_inside: Option<String>,
    /// For each channel of a field that is read at run-time offsets, its plane, and the pixel's row and column in that.
    pub planes: FxHashMap<(FieldId, u32), (String, [String; 2])>,
    /// Columns of images that are known to be inside them, each as an expression and so many pixels more.
    pub columns: FxHashMap<(View, Value), (String, i64)>,
    /// The feeder's view, and the address and the last column of the row that stands for it.
    pub fed: Option<(View, [&'static str; 2])>,
    /// For the turn being written, the rows of such channels that are in registers, by their offsets.
    pub rows: FxHashMap<(FieldId, u32, Value), HeldRow>,
}

/// A chunk of a plane's row.
#[derive(Clone)]
pub(crate) struct HeldRow {
    pub name: String,
    /// The column of its first scalar, counted from the patch's.
    pub first: i64,
    pub ty: Type,
}

/// A scalar that lies packed in a chunk, at index `base + offset`.
#[derive(Clone, PartialEq)]
pub(super) struct Element {
    pub chunk: String,
    pub base: String,
    pub offset: i64,
    pub ty: Type,
}

impl Emitter<'_> {
    /// The chunk that holds a view's pixels.
    pub(crate) fn chunk_name(&self, view: View) -> String {
        format!("in{}", self.schedule.survey.operand_index(view))
    }

    /// The loads of a view that are in flight.
    pub(crate) fn fetch_name(&self, view: View) -> String {
        format!("fetch{}", self.schedule.survey.operand_index(view))
    }

    /// Runs `write`, and then forgets the names that it gave.
    pub(crate) fn scoped<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scope.named.len();
        let result = write(self);
        for value in self.scope.named.drain(outer..) {
            self.scope.names.remove(&value);
        }
        result
    }

    /// Runs `write` for the chunk at a place.
    pub(crate) fn at<R>(&mut self, place: Place, write: impl FnOnce(&mut Self) -> R) -> R {
        self.at_edge(place, None, write)
    }

    /// Runs `write` for a chunk of which only the lanes that satisfy `is_inside` hold pixels.
    pub(crate) fn at_edge<R>(
        &mut self,
        place: Place,
        is_inside: Option<String>,
        write: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = (self.scope.place.replace(place), std::mem::replace(&mut self.scope.is_inside, is_inside));
        let result = write(self);
        (self.scope.place, self.scope.is_inside) = outer;
        result
    }

    pub(super) fn is_named(&self, value: Value) -> bool {
        self.scope.names.contains_key(&value)
    }

    pub(super) fn name(&self, value: Value) -> &str {
        &self.scope.names[&value]
    }

    pub(crate) fn bind(&mut self, value: Value, name: String) {
        self.scope.named.push(value);
        self.scope.names.insert(value, name);
    }

    /// Binds variables to the parts of a struct.
    pub(crate) fn bind_parts(&mut self, variables: &[Value], of: &str) {
        variables.iter().enumerate().for_each(|(part, &variable)| self.bind(variable, format!("{of}.part{part}")));
    }

    /// Binds the node of a kind, if the graph has it among `values`.
    pub(crate) fn bind_leaf(&mut self, values: &[Value], leaf: Node, name: &str) {
        if let Some(value) =
            self.graph.cone(values.iter().copied()).into_iter().find(|&value| self.graph.node(value) == leaf)
        {
            self.bind(value, name.to_owned());
        }
    }

    /// Computes whatever `roots` need that has no name yet, and gives their names.
    pub(crate) fn compute(&mut self, roots: &[Value]) -> Vec<String> {
        let dots = Dots::find(
            self,
            &self.graph.cone_until(roots.iter().copied(), |value| self.scope.names.contains_key(&value)),
        );
        let (mut needed, mut stack) = (FxHashSet::default(), roots.to_vec());
        while let Some(value) = stack.pop() {
            if self.scope.names.contains_key(&value) || !needed.insert(value) {
                continue;
            }
            match self.graph.node(value) {
                _ if dots.covers(value) || self.tested_element(value).is_some() || self.element(value).is_some() => {}
                Node::Load { view, row, col, .. }
                    if self.scope.columns.contains_key(&(view, col)) && !self.graph.is_here(row, col) =>
                {
                    stack.push(row)
                }
                Node::Loop { .. } => {
                    stack.extend(self.graph.loop_parts(value).iter().flat_map(|whole| self.before_loop(whole)))
                }
                node => match Guarded::find(self.graph, value) {
                    Some(guarded) => stack.extend(guarded.operands()),
                    None => stack.extend(node.operands()),
                },
            }
        }
        let mut needed: Vec<Value> = needed.into_iter().collect();
        needed.sort_unstable();
        let squares = Squares::find(self.graph, if self.scope.columns.is_empty() { &needed } else { &[] });
        for value in needed {
            squares.define(self, value);
            if !self.is_named(value) {
                self.define(value, &dots);
            }
        }
        roots.iter().map(|root| self.scope.names[root].clone()).collect()
    }

    /// Names what is the same at every pixel, where the compiler would not compute it once by itself: held
    /// arguments, which are `opaque`, and what is loaded from memory that a store might seem to change.
    pub(crate) fn name_invariants(&mut self) {
        let (graph, mut roots) = (self.graph, self.pass.pixel_values());
        let mut held = graph.cone(roots.iter().copied());
        held.retain(|value| self.held_arguments.contains(value));
        self.compute(&held);

        roots.extend(graph.fields().flat_map(|(_, field)| field.values.iter().copied()));
        let cone = graph.cone(roots.iter().copied());
        let loaded = graph.dependents(&cone, |value| matches!(graph.node(value), Node::Load { .. }));
        let varying = graph.dependents(&cone, |value| {
            matches!(graph.node(value), Node::Row | Node::Col | Node::Step | Node::Var(_)) || graph.node(value).is_tap()
        });
        let mut invariants = self.enclosing.reachable(graph, &roots, |_| false, |value| !varying.contains(&value));
        invariants.retain(|value| loaded.contains(value));
        self.compute(&invariants);
    }

    fn define(&mut self, value: Value, dots: &Dots) {
        let (ty, name) = (register(self.graph.ty(value)), value.to_string());
        match self.graph.node(value) {
            Node::Const(bits) => return self.bind(value, literal(self.graph.ty(value), bits)),
            Node::Result { of, index } => return self.bind(value, self.result(of, index)),
            Node::Loop { .. } => self.define_loop(value, &self.graph.loop_parts(value).expect("it is a loop")),
            _ if dots.covers(value) => {
                self.include(&DOT);
                say!(self, "const {ty} {name} = {};", dots.spell(value));
            }
            _ => say!(self, "const {ty} {name} = {};", self.spell(value)),
        }
        self.bind(value, name);
    }

    fn spell(&mut self, value: Value) -> String {
        let (graph, ty) = (self.graph, self.graph.ty(value));
        if let Some(Element { chunk, base, offset, ty }) = self.tested_element(value) {
            return format!("is_set<{}>({chunk}, {})", ty.unsigned(), plus(&base, offset));
        }
        if let Some(Element { chunk, base, offset, ty: packed }) = self.element(value) {
            return from_bits(ty, &format!("element<{}>({chunk}, {})", storage(packed), plus(&base, offset)));
        }
        let (names, place) = (&self.scope.names, self.scope.place);
        let coordinates = || place.expect("a coordinate is computed at a place").coordinates();
        if let Some(Guarded { function, condition, old, term }) = Guarded::find(graph, value) {
            let term = term.map_or_else(|| literal(ty, 1), |term| format!("({ty}){}", names[&term]));
            return format!("{function}({}, {}, {term})", names[&condition], names[&old]);
        }
        match graph.node(value) {
            Node::Row => coordinates()[0].into(),
            Node::Col => format!("{} + x", coordinates()[1]),
            Node::Param(slot) if self.held_arguments.contains(&value) => {
                format!("({})opaque(({ty}){})", register(ty), self.arguments.word(slot))
            }
            Node::Param(slot) if ty == Type::F32 => self.arguments.float(slot),
            Node::Param(slot) => from_bits(ty, &format!("({}){}", storage(ty), self.arguments.word(slot))),
            Node::Lookup { table, index } => {
                let words = match self.schedule.tables.iter().find(|(shared, _)| *shared == table) {
                    Some((_, offset)) => format!("((const u64*)(shared_memory() + {offset}))"),
                    None => self.arguments.table(table),
                };
                // A range says nothing of what is computed from a tile's padding, and a row loop's turn never is.
                let is_within = !self.scope.rows.is_empty()
                    && graph.range(index).max < table.len.into()
                    && self.only_counts_turns(index);
                let entry = match is_within {
                    true => format!("{words}[{}]", names[&index]),
                    false => format!("{words}[lesser({}, {}u)]", names[&index], table.len - 1),
                };
                from_bits(ty, &format!("({}){entry}", storage(ty)))
            }
            Node::Load { .. } => from_bits(ty, &self.gather(value)),
            Node::TapAt { field, channel, rows, cols, halo } => {
                let (plane, at) = &self.scope.planes[&(field, channel)];
                let [row, col] = [(0, rows), (1, cols)].map(|(axis, offset)| {
                    let (range, halo, name) = (graph.range(offset), i128::from(halo[axis]), &names[&offset]);
                    // A range says nothing of what is computed from a tile's padding.
                    let is_within = -halo <= range.min
                        && range.max <= halo
                        && !graph.cone([offset]).iter().any(|&value| graph.node(value).is_tap());
                    if is_within {
                        format!("{} + {name}", at[axis])
                    } else {
                        format!("{} + lesser(greater({name}, -{halo}), {halo})", at[axis])
                    }
                });
                from_bits(ty, &format!("{plane}({row}, {col})"))
            }
            Node::Select(cond, a, b) => format!("{} ? {} : {}", names[&cond], self.arm(value, a), self.arm(value, b)),
            node => {
                let operands = Vec::from_iter(node.operands().map(|operand| names[&operand].clone()));
                self.spell_arithmetic(value, &operands)
            }
        }
    }

    /// A value's operation, on operands of these names.
    pub(crate) fn spell_arithmetic(&mut self, value: Value, names: &[String]) -> String {
        let (graph, node, ty) = (self.graph, self.graph.node(value), self.graph.ty(value));
        let to_integer = matches!(node, Node::Convert(_, a) if graph.ty(a).is_float() && ty.is_int());
        if to_integer || matches!(node, Node::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Hypot, ..)) {
            self.include(&SCALAR);
        }
        spelling::arithmetic(graph, value, names)
    }

    /// Where a value lies, if it is read straight from a chunk.
    pub(super) fn element(&self, value: Value) -> Option<Element> {
        match self.graph.node(value) {
            Node::Load { view, channel, row, col } if self.graph.is_here(row, col) => {
                let base = if view.channels == 1 { "x".into() } else { format!("{} * x", view.channels) };
                Some(Element { chunk: self.chunk_name(view), base, offset: channel.into(), ty: view.ty })
            }
            Node::TapAt { field, channel, rows, cols, halo } => {
                let (held, col) = (self.scope.rows.get(&(field, channel, rows))?, self.graph.range(cols));
                let offset = Some(col.min as i64).filter(|_| col.min == col.max && col.min.abs() <= halo[1].into())?;
                Some(Element { chunk: held.name.clone(), base: "x".into(), offset: offset - held.first, ty: held.ty })
            }
            _ => None,
        }
    }

    /// The short element that a value compares with zero, which needs no unpacking.
    fn tested_element(&self, value: Value) -> Option<Element> {
        let tested = match self.graph.node(value) {
            Node::Binary(BinaryOp::Ne, a, zero) if self.graph.as_const(zero) == Some(0) => a,
            _ if self.graph.ty(value) == Type::Bool => value,
            _ => return None,
        };
        self.element(tested).filter(|element| element.ty.bytes() <= 2 && !element.ty.is_float())
    }
}
