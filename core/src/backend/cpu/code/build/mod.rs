//! From a graph to code.

mod choose;
mod facts;
mod fuse;
mod loops;
mod schedule;
mod weighed;

use gridfuse_codegen::ir::{Graph, Slot, Value, View};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Code, Instruction, Level, Register, Storage, allocate};
use crate::backend::cpu::loops::primitives::{self, AnyLoop};
use facts::Facts;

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
    /// Registers that the code points itself, or that have been claimed.
    unavailable: FxHashSet<Register>,
    known: FxHashMap<Value, Register>,
    /// The known values that depend on a variable, oldest first.
    scoped: Vec<Value>,
    /// The register of the first channel that was read, by view, channel and coordinates.
    reads: FxHashMap<(View, u32, [Register; 2]), Register>,
    /// The pixels that are still in the loops around the current instruction, unless all are.
    active: Option<Register>,
    /// See [`Code`].
    repeats: usize,
    diverges: bool,
    counts: Vec<Slot>,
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
            unavailable: FxHashSet::default(),
            known: FxHashMap::default(),
            scoped: Vec::new(),
            reads: FxHashMap::default(),
            active: None,
            repeats: 1,
            diverges: false,
            counts: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Code {
        let memory = allocate::allocate(&self.body, &mut self.registers, &self.results);
        let turns = self.body.iter().filter(|instruction| instruction.takes_time).count();
        let Builder { prologue, body, registers, repeats, diverges, counts, .. } = self;
        Code { turns, prologue, body, registers, memory, repeats, diverges, counts }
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
            matches!(last.action, Action::Apply(_) | Action::ApplyByRow(_) | Action::Weigh(_))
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

    /// Whether a result may be pointed elsewhere before each patch. That is granted once.
    pub fn claim(&mut self, result: Register) -> bool {
        let storage = self.registers[result.index()];
        storage.level == Level::Pixel && !storage.pinned && self.unavailable.insert(result)
    }

    pub fn constant(&mut self, bytes: usize, bits: u64) -> Register {
        self.emit(Action::Constant(bits), bytes, Level::Run, &[])
    }

    pub fn select(&mut self, cond: Register, then: Register, otherwise: Register) -> Register {
        let (level, bytes) = (self.join(&[cond, then, otherwise]), self.bytes(then));
        let arms_are_scalar = [then, otherwise].map(|arm| self.is_scalar(arm, level));
        if self.is_scalar(cond, level) && arms_are_scalar == [false; 2] {
            return self.apply(primitives::either(bytes), bytes, level, &[cond, then, otherwise]);
        }
        let body = primitives::select(bytes, arms_are_scalar);
        let cond = self.widen(cond, level);
        self.apply(body, bytes, level, &[cond, then, otherwise])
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

    fn map(&mut self, body: AnyLoop, bytes: usize, operand: Value) -> Register {
        let operand = self.known[&operand];
        self.apply(body, bytes, self.level(operand), &[operand])
    }

    fn apply(&mut self, body: AnyLoop, bytes: usize, level: Level, inputs: &[Register]) -> Register {
        self.emit(self.action(body, level, inputs), bytes, level, inputs)
    }

    fn action(&self, body: AnyLoop, level: Level, inputs: &[Register]) -> Action {
        let by_row = level > Level::Row && inputs.iter().any(|&input| self.level(input) == Level::Row);
        if by_row { Action::ApplyByRow(body) } else { Action::Apply(body) }
    }

    fn emit(&mut self, action: Action, bytes: usize, level: Level, inputs: &[Register]) -> Register {
        let out = self.register(bytes, level);
        self.push(action, out, inputs);
        out
    }

    fn push(&mut self, action: Action, out: Register, inputs: &[Register]) {
        let (level, inputs) = (self.level(out), [0, 1, 2].map(|index| inputs.get(index).copied().unwrap_or(UNUSED)));
        let points_itself =
            matches!(action, Action::Tap { .. } | Action::TapAt { .. } | Action::Load { in_place: true, .. });
        let takes_time = level == Level::Pixel && !points_itself;
        if points_itself {
            self.unavailable.insert(out);
        }
        let list = if level == Level::Run { &mut self.prologue } else { &mut self.body };
        list.push(Instruction { action, level, out, inputs, takes_time });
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
