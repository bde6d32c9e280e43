//! From a graph to code: depth first, deepest operand first, which keeps few values alive.

use gridfuse_codegen::ir::{BinaryOp, Conversion, Graph, Node, Value, View};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::{Action, Code, Instruction, Level, Register, Storage, allocate};
use crate::cpu::loops::channels::MOST_TOGETHER;
use crate::cpu::loops::primitives::{self, Kernel};

/// Stands for the inputs that an instruction does not have.
const UNUSED: Register = Register(0);

/// Compiles the values that it is asked for, and what they share only once.
pub struct Builder<'a> {
    graph: &'a Graph,
    /// Views that change while the results are still in use.
    written: Vec<View>,
    facts: Facts,
    prologue: Vec<Instruction>,
    body: Vec<Instruction>,
    registers: Vec<Storage>,
    results: Vec<Register>,
    known: FxHashMap<Value, Register>,
    /// The known values that depend on a variable, oldest first.
    scoped: Vec<Value>,
    /// The register of the first channel that was read, by view, channel and coordinates.
    reads: FxHashMap<(View, u32, [Register; 2]), Register>,
}

enum Work {
    Visit(Value),
    Emit(Value),
    /// Closes the loop that starts at an instruction, and forgets what was `scoped` from an index on.
    Close {
        repeat: Value,
        start: usize,
        scope: usize,
    },
}

impl<'a> Builder<'a> {
    pub fn new(graph: &'a Graph, written: Vec<View>) -> Self {
        Builder {
            graph,
            written,
            facts: Facts::default(),
            prologue: Vec::new(),
            body: Vec::new(),
            registers: vec![Storage { bytes: 1, level: Level::Run, pinned: true, offset: 0 }],
            results: Vec::new(),
            known: FxHashMap::default(),
            scoped: Vec::new(),
            reads: FxHashMap::default(),
        }
    }

    pub fn finish(mut self) -> Code {
        let memory = allocate::allocate(&self.body, &mut self.registers, &self.results);
        Code { prologue: self.prologue, body: self.body, registers: self.registers, memory }
    }

    /// A register for a variable, which whoever runs the code fills.
    pub fn input(&mut self, variable: Value, level: Level) -> Register {
        let register = self.register(self.graph.ty(variable).bytes(), level);
        self.registers[register.index()].pinned = true;
        self.bind(variable, register);
        register
    }

    /// Gives a variable a value, until [`unbind`](Self::unbind).
    pub fn bind(&mut self, variable: Value, register: Register) {
        self.known.insert(variable, register);
        self.scoped.push(variable);
    }

    /// Forgets the variables, and all that was computed from them.
    pub fn unbind(&mut self) {
        self.forget(0);
    }

    /// Makes a register readable after the code has run, with the lanes of `level`: `Row` or `Pixel`.
    pub fn result(&mut self, register: Register, level: Level) -> Register {
        let register = self.widen(register, level);
        self.results.push(register);
        register
    }

    /// A result for each pixel, in a register that the code writes wherever it has been pointed.
    pub fn output(&mut self, value: Value) -> Register {
        let emitted = self.body.len();
        let mut register = self.value(value);
        let is_fresh = self.body[emitted..].last().is_some_and(|last| {
            matches!(last.action, Action::Apply(_) | Action::ApplyByRow(_))
                && (last.out, last.level) == (register, Level::Pixel)
        });
        if !is_fresh {
            let source = register;
            register = self.register(self.bytes(source), Level::Pixel);
            self.assign(register, source);
        }
        self.registers[register.index()].pinned = true;
        register
    }

    pub fn constant(&mut self, bytes: usize, bits: u64) -> Register {
        self.emit(Action::Constant(bits), bytes, Level::Run, &[])
    }

    pub fn select(&mut self, cond: Register, then: Register, otherwise: Register) -> Register {
        let (level, bytes) = (self.join(&[cond, then, otherwise]), self.bytes(then));
        let kernel = primitives::select(bytes, [then, otherwise].map(|arm| self.is_scalar(arm, level)));
        let cond = self.widen(cond, level);
        self.apply(kernel, bytes, level, &[cond, then, otherwise])
    }

    /// Computes a value, unless that has been done.
    pub fn value(&mut self, root: Value) -> Register {
        self.facts.learn(self.graph, root);
        let mut work = vec![Work::Visit(root)];
        while let Some(item) = work.pop() {
            match item {
                Work::Visit(value) if self.known.contains_key(&value) => {}
                Work::Visit(value) => {
                    let mut needs = self.needs(value);
                    needs.sort_by_key(|&need| self.facts.of(need).depth);
                    work.push(Work::Emit(value));
                    work.extend(needs.into_iter().map(Work::Visit));
                }
                Work::Emit(value) => match self.graph.node(value) {
                    Node::Repeat { count, index, state, init, next } => {
                        let scope = self.scoped.len();
                        let start = self.open_loop(self.known[&count], index, state, self.known[&init]);
                        work.extend([Work::Close { repeat: value, start, scope }, Work::Visit(next)]);
                    }
                    _ => {
                        let register = self.primitive(value);
                        self.remember(value, register);
                    }
                },
                Work::Close { repeat, start, scope } => {
                    let register = self.close_loop(repeat, start);
                    self.forget(scope);
                    self.remember(repeat, register);
                }
            }
        }
        self.known[&root]
    }

    /// What is computed before a value is begun.
    fn needs(&self, value: Value) -> Vec<Value> {
        match self.graph.node(value) {
            Node::Load { row, col, .. } if self.graph.is_here(row, col) => Vec::new(),
            Node::Repeat { count, init, next, .. } => {
                let is_invariant = |value| {
                    self.facts.of(value).loop_variables.iter().all(|variable| self.known.contains_key(variable))
                };
                let body = self.graph.cone_until([next], is_invariant);
                let used = body.into_iter().flat_map(|value| self.graph.node(value).operands());
                used.chain([count, init, next]).filter(|&value| is_invariant(value)).collect()
            }
            node => node.operands().collect(),
        }
    }

    fn remember(&mut self, value: Value, register: Register) {
        self.known.insert(value, register);
        let fact = self.facts.of(value);
        if fact.is_private || !fact.loop_variables.is_empty() {
            self.scoped.push(value);
        }
    }

    fn forget(&mut self, scope: usize) {
        for value in self.scoped.drain(scope..) {
            self.known.remove(&value);
        }
    }

    fn open_loop(&mut self, count: Register, index: Value, state: Value, init: Register) -> usize {
        let carried = self.register(self.bytes(init), Level::Pixel);
        self.assign(carried, init);
        let counter = self.emit(Action::Loop { end: 0 }, size_of::<i32>(), Level::Patch, &[count]);
        self.bind(state, carried);
        self.bind(index, counter);
        self.body.len() - 1
    }

    fn close_loop(&mut self, repeat: Value, start: usize) -> Register {
        let Node::Repeat { state, next, .. } = self.graph.node(repeat) else { unreachable!("only a repeat is opened") };
        let (state, next) = (self.known[&state], self.known[&next]);
        if state != next {
            self.assign(state, next);
        }
        self.body[start].action = Action::Loop { end: self.body.len() };
        let Instruction { out, inputs, .. } = self.body[start];
        self.push(Action::EndLoop { start }, out, &inputs);
        // In a register of its own, so that `reads` cannot take it for the state of some turn.
        let result = self.register(self.bytes(state), Level::Pixel);
        self.assign(result, state);
        result
    }

    fn primitive(&mut self, value: Value) -> Register {
        let (graph, ty) = (self.graph, self.graph.ty(value));
        let bytes = ty.bytes();
        match graph.node(value) {
            Node::Const(bits) => self.constant(bytes, bits),
            Node::Param(slot) => self.emit(Action::Argument(slot), bytes, Level::Run, &[]),
            Node::Row => self.emit(Action::Rows, bytes, Level::Row, &[]),
            Node::Col => self.emit(Action::Cols, bytes, Level::Column, &[]),
            Node::Tap { field, channel, offset } => {
                self.emit(Action::Tap { field, channel, offset }, bytes, Level::Pixel, &[])
            }
            Node::Lookup { table, index } => {
                let index = self.known[&index];
                self.emit(Action::Lookup(table), bytes, self.level(index), &[index])
            }
            Node::Load { view, channel, row, col } if graph.is_here(row, col) => self.read(view, channel, [UNUSED; 2]),
            Node::Load { view, channel, row, col } => self.read(view, channel, [self.known[&row], self.known[&col]]),
            Node::Unary(op, a) => self.map(primitives::unary(op, graph.ty(a)), bytes, a),
            Node::Convert(how, a) => {
                let from = graph.ty(a);
                let wraps = how == Conversion::As && !from.is_float() && !ty.is_float();
                if how == Conversion::Bits || wraps && from.bytes() == bytes {
                    return self.known[&a];
                }
                self.map(primitives::convert(how, from, ty), bytes, a)
            }
            Node::Binary(op, a, b) => {
                use BinaryOp::*;
                let commutes = matches!(op, Add | Mul | SaturatingAdd | AbsDiff | Min | Max | And | Or | Xor | Eq | Ne);
                let pair = [self.known[&a], self.known[&b]];
                let level = self.join(&pair);
                let [first, second] = self.vector_first(pair, commutes, level);
                let kernel = primitives::binary(op, graph.ty(a), self.is_scalar(second, level));
                self.apply(kernel, bytes, level, &[first, second])
            }
            Node::Select(cond, a, b) => self.select(self.known[&cond], self.known[&a], self.known[&b]),
            Node::MulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.known[&operand]);
                let level = self.join(&[a, b, c]);
                let [a, b] = self.vector_first([a, b], true, level);
                let kernel = primitives::mul_add(ty, [b, c].map(|operand| self.is_scalar(operand, level)));
                self.apply(kernel, bytes, level, &[a, b, c])
            }
            node @ (Node::Step
            | Node::Origin
            | Node::Stride
            | Node::Var(_)
            | Node::Sample { .. }
            | Node::Repeat { .. }) => {
                unreachable!("{node:?} is bound before it is used, or planned away")
            }
        }
    }

    /// One channel of a pixel, read along with the others. The coordinates of the pixel itself are `UNUSED`.
    fn read(&mut self, view: View, channel: u32, at: [Register; 2]) -> Register {
        let is_here = at == [UNUSED; 2];
        let together = is_here || view.channels as usize <= MOST_TOGETHER;
        let (first, count) = if together { (0, view.channels) } else { (channel, 1) };
        if let Some(out) = self.reads.get(&(view, first, at)) {
            return Register(out.0 + channel - first);
        }
        let (action, level, inputs) = if is_here {
            (Action::Load { view, in_place: count == 1 && !self.written.contains(&view) }, Level::Pixel, at)
        } else {
            let level = self.join(&at);
            (Action::Gather { view, first, count }, level, [at[0], self.widen(at[1], level)])
        };
        let out = self.emit(action, view.ty.bytes(), level, &inputs);
        (1..count).for_each(|_| _ = self.register(view.ty.bytes(), level));
        self.reads.insert((view, first, at), out);
        Register(out.0 + channel - first)
    }

    /// Loops take a scalar in second place only.
    fn vector_first(&mut self, mut pair: [Register; 2], commutes: bool, level: Level) -> [Register; 2] {
        if commutes && self.is_scalar(pair[0], level) {
            pair.reverse();
        }
        [self.widen(pair[0], level), pair[1]]
    }

    /// The same value, with as many lanes as `level` has.
    fn widen(&mut self, register: Register, level: Level) -> Register {
        if !self.is_scalar(register, level) {
            return register;
        }
        let wide = self.register(self.bytes(register), level);
        self.assign(wide, register);
        wide
    }

    fn assign(&mut self, out: Register, source: Register) {
        let make = if self.is_scalar(source, self.level(out)) { primitives::splat } else { primitives::copy };
        let action = self.action(make(self.bytes(out)), self.level(out), &[source]);
        self.push(action, out, &[source]);
    }

    fn map(&mut self, kernel: Kernel, bytes: usize, operand: Value) -> Register {
        let operand = self.known[&operand];
        self.apply(kernel, bytes, self.level(operand), &[operand])
    }

    fn apply(&mut self, kernel: Kernel, bytes: usize, level: Level, inputs: &[Register]) -> Register {
        self.emit(self.action(kernel, level, inputs), bytes, level, inputs)
    }

    fn action(&self, kernel: Kernel, level: Level, inputs: &[Register]) -> Action {
        let by_row = level > Level::Row && inputs.iter().any(|&input| self.level(input) == Level::Row);
        if by_row { Action::ApplyByRow(kernel) } else { Action::Apply(kernel) }
    }

    fn emit(&mut self, action: Action, bytes: usize, level: Level, inputs: &[Register]) -> Register {
        let out = self.register(bytes, level);
        self.push(action, out, inputs);
        out
    }

    fn push(&mut self, action: Action, out: Register, inputs: &[Register]) {
        let (level, inputs) = (self.level(out), [0, 1, 2].map(|index| inputs.get(index).copied().unwrap_or(UNUSED)));
        let list = if level == Level::Run { &mut self.prologue } else { &mut self.body };
        list.push(Instruction { action, level, out, inputs });
    }

    fn register(&mut self, bytes: usize, level: Level) -> Register {
        self.registers.push(Storage { bytes: bytes as u8, level, pinned: false, offset: 0 });
        Register(self.registers.len() as u32 - 1)
    }

    fn bytes(&self, register: Register) -> usize {
        self.registers[register.index()].bytes.into()
    }

    fn level(&self, register: Register) -> Level {
        self.registers[register.index()].level
    }

    fn join(&self, registers: &[Register]) -> Level {
        registers.iter().fold(Level::Run, |level, &register| level.join(self.level(register)))
    }

    fn is_scalar(&self, register: Register, level: Level) -> bool {
        self.level(register).is_scalar_at(level)
    }
}
