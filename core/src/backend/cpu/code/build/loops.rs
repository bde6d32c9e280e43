//! Loops and branches. A patch takes turns for as long as any of its pixels does, and a flag says which those are.

use gridfuse_codegen::ir::{BinaryOp, Loop, Node, Type, Value};

use super::{Builder, UNUSED};
use crate::backend::cpu::code::{Action, Level, Register};
use crate::backend::cpu::loops::primitives;

impl Builder<'_> {
    /// Gives the register of the loop's first result. Those of the others follow it.
    pub(super) fn looped(&mut self, whole: &Loop) -> Register {
        let results = self.copies(whole.exits.iter().map(|exit| exit.skipped));
        let states = self.copies(whole.carried.iter().map(|carried| carried.init));
        // A pixel that has left a loop goes on with any state, so it must not enter a loop within.
        let is_uniform = [whole.enter, whole.stop].into_iter().all(|flag| self.is_uniform(flag, whole.turn));
        let enter = match self.active.filter(|_| !is_uniform) {
            Some(outer) => self.flags(BinaryOp::And, outer, self.known[&whole.enter]),
            None => self.known[&whole.enter],
        };
        let active = self.register(1, if is_uniform { Level::Patch } else { Level::Pixel });
        self.assign(active, enter);
        let turn = self.emit(Action::Loop { end: 0 }, self.graph.ty(whole.turn).bytes(), Level::Patch, &[active]);
        let (start, outer) = (self.body.len() - 1, self.active);
        self.active = if is_uniform { outer } else { Some(active) };
        if whole.expected_turns > 2 {
            (self.repeats, self.diverges) =
                (self.repeats.max(whole.expected_turns as usize), self.diverges || !is_uniform);
        }
        let bounds = whole.count(self.graph).map(|count| match self.graph.node(count) {
            Node::Binary(BinaryOp::Min, a, b) => [a, b],
            _ => [count; 2],
        });
        let argument = |bound| if let Node::Param(slot) = self.graph.node(bound) { Some(slot) } else { None };
        self.counts.extend(bounds.into_iter().flatten().find_map(argument));

        self.within_scope(|this| {
            this.bind(whole.turn, turn);
            whole.carried.iter().zip(&states).for_each(|(carried, &state)| this.bind(carried.state, state));
            this.turn(whole, active, &states, &results);
        });
        self.active = outer;
        self.body[start].action = Action::Loop { end: self.body.len() };
        self.push(Action::EndLoop { start }, turn, &[active]);
        results.first().copied().unwrap_or(UNUSED)
    }

    fn turn(&mut self, whole: &Loop, active: Register, states: &[Register], results: &[Register]) {
        for value in self.facts.enclosing.in_every_turn(self.graph, whole, |turn| self.known.contains_key(&turn)) {
            self.value(value);
        }
        let (is_uniform, outer) = (self.level(active) == Level::Patch, self.active);
        let ending = self.flags(BinaryOp::And, active, self.known[&whole.stop]);
        self.unless_none(ending, |this| {
            this.active = if is_uniform { outer } else { Some(ending) };
            for (exit, &result) in whole.exits.iter().zip(results) {
                let value = this.value(exit.value);
                let value = if is_uniform { value } else { this.select(ending, value, result) };
                this.assign(result, value);
            }
            let staying = this.flags(BinaryOp::Xor, active, ending);
            this.assign(active, staying);
        });
        self.active = outer;
        self.unless_none(active, |this| {
            let changed = whole.carried.iter().zip(states).filter(|(carried, _)| carried.next != carried.state);
            let mut moves: Vec<_> = changed.map(|(carried, &state)| (state, this.value(carried.next))).collect();
            // One state's next value may be another state.
            for (_, next) in moves.iter_mut().filter(|(_, next)| states.contains(next)) {
                let copy = this.register(this.bytes(*next), Level::Pixel);
                this.assign(copy, std::mem::replace(next, copy));
            }
            moves.into_iter().for_each(|(state, next)| this.assign(state, next));
        });
    }

    /// Whether a flag is the same at every pixel of a patch: it reads arguments and the turns of loops alone.
    fn is_uniform(&self, flag: Value, turn: Value) -> bool {
        let is_scalar = |value| self.known.get(&value).map(|&register| self.level(register) <= Level::Patch);
        let unknown = self.graph.cone_until([flag], |value| is_scalar(value) == Some(true) || value == turn);
        unknown.into_iter().all(|value| {
            let node = self.graph.node(value);
            is_scalar(value).is_none()
                && !node.is_tap()
                && (node.operands().next().is_some() || self.graph.as_const(value).is_some())
        })
    }

    /// Consecutive registers with a lane for each pixel, which start as these values.
    fn copies(&mut self, values: impl Iterator<Item = Value>) -> Vec<Register> {
        let sources: Vec<Register> = values.map(|value| self.known[&value]).collect();
        let copies: Vec<Register> =
            sources.iter().map(|&source| self.register(self.bytes(source), Level::Pixel)).collect();
        copies.iter().zip(sources).for_each(|(&copy, source)| self.assign(copy, source));
        copies
    }

    /// `op` on two flags, of which the first has at least as many lanes.
    fn flags(&mut self, op: BinaryOp, wide: Register, other: Register) -> Register {
        let level = self.level(wide);
        self.apply(primitives::binary(op, Type::U8, self.is_scalar(other, level)), 1, level, &[wide, other])
    }

    /// Instructions that run only if some lane of a flag is set.
    fn unless_none(&mut self, flag: Register, body: impl FnOnce(&mut Self)) {
        self.emit(Action::Skip { end: 0 }, 1, Level::Patch, &[flag]);
        let start = self.body.len() - 1;
        self.within_scope(body);
        self.body[start].action = Action::Skip { end: self.body.len() - 1 };
    }

    /// Forgets afterwards what `body` computes.
    fn within_scope(&mut self, body: impl FnOnce(&mut Self)) {
        let (scope, first_register) = (self.scoped.len(), self.registers.len());
        body(self);
        self.forget(scope);
        self.reads.retain(|_, register| register.index() < first_register);
    }
}
