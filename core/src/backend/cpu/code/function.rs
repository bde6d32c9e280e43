//! Code that maps variables to values lane by lane, with no pixel in sight: the later stages of sinks.

use gridfuse_codegen::ir::{Graph, Value};

use super::{Builder, Code, Level, Machine, Register};
use crate::Result;
use crate::backend::cpu::area::Area;
use crate::backend::cpu::loops::moves;

pub struct Function {
    pub code: Code,
    inputs: Vec<Register>,
    outputs: Vec<Register>,
}

impl Function {
    pub fn new(graph: &Graph, variables: &[Value], values: &[Value]) -> Function {
        let mut builder = Builder::new(graph, Vec::new());
        let inputs = variables.iter().map(|&variable| builder.input(variable, Level::Pixel)).collect();
        let outputs = values.iter().map(|&value| builder.output(value)).collect();
        Function { code: builder.finish(), inputs, outputs }
    }

    /// # Safety
    /// As for [`Machine::new`].
    pub unsafe fn prepare<'a>(&'a self, arguments: &'a [u64], lanes: usize) -> Result<Evaluator<'a>> {
        // SAFETY: the caller's promise.
        Ok(Evaluator { function: self, machine: unsafe { Machine::new(&self.code, arguments, lanes)? } })
    }
}

/// One thread's registers for a function.
pub struct Evaluator<'a> {
    function: &'a Function,
    machine: Machine<'a>,
}

impl Evaluator<'_> {
    /// An input's own memory, where it is until it is pointed elsewhere.
    pub fn spare(&self, input: usize) -> *mut u8 {
        self.machine.home(self.function.inputs[input])
    }

    pub fn point(&mut self, input: usize, place: *mut u8) {
        self.machine.point(self.function.inputs[input], place);
    }

    /// # Safety
    /// `len` is at least 1 and at most the lanes that were prepared, and each input holds so many.
    pub unsafe fn run(&mut self, len: usize) {
        // SAFETY: the caller's promise; a function neither taps nor loads at the pixel itself.
        unsafe { self.machine.run(Area::sized(1, len), &[]) }
    }

    /// Sets one lane of an input that is in its own memory.
    ///
    /// # Safety
    /// The lane is one of those that were prepared.
    #[inline]
    pub unsafe fn set(&mut self, input: usize, lane: usize, word: u64) {
        let bytes = self.function.code.bytes(self.function.inputs[input]);
        // SAFETY: the caller's promise.
        unsafe { moves::set_word(bytes, self.spare(input).add(lane * bytes), word) }
    }

    /// The bits of one lane of an output.
    ///
    /// # Safety
    /// The last run had that lane.
    #[inline]
    pub unsafe fn get(&self, output: usize, lane: usize) -> u64 {
        let bytes = self.function.code.bytes(self.function.outputs[output]);
        // SAFETY: the caller's promise.
        unsafe { moves::word(bytes, self.output(output).add(lane * bytes)) }
    }

    pub fn output(&self, index: usize) -> *mut u8 {
        self.machine.place(self.function.outputs[index])
    }

    /// Each output, and the bytes of one of its lanes.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (*mut u8, usize)> {
        self.function.outputs.iter().map(|&output| (self.machine.place(output), self.function.code.bytes(output)))
    }
}
