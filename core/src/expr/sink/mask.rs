//! Masks, and how a sink finds the pixels that it visits.

use gridfuse_codegen::ir::Type;
use gridfuse_codegen::tape::{Action, SinkEntry};

use crate::expr::operation;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Domain, Tape};
use crate::{PtrTraits, Result};

/// A sink, or a reduction, that is limited to where `mask` is non-zero.
#[derive(Clone, Copy)]
pub struct Masked<S, M> {
    pub(crate) inner: S,
    pub(crate) mask: M,
}

impl<S, M: PtrTraits> Masked<S, M> {
    /// This mask and an outer one together, as `bool`.
    pub(crate) fn combined(&self, tape: &mut Tape, outer: Option<Item>) -> Option<Item> {
        let own = self.mask.shrink(tape).item;
        Some(intersect(tape, own, outer))
    }
}

fn intersect(tape: &mut Tape, own: Item, outer: Option<Item>) -> Item {
    static MASK: Operation = operation!("mask", |graph, call| {
        let flags: Vec<_> = call.operands.iter().map(|mask| graph.cast(mask[0], Type::Bool)).collect();
        vec![graph.all(flags)]
    });
    tape.apply(&MASK, &[own, outer.unwrap_or(own)], &[])
}

impl Tape {
    /// The size on which a sink's operands and its mask agree.
    pub(crate) fn domain(&mut self, operation: &'static str, operands: &[Item], mask: Option<Item>) -> Result<Domain> {
        let operands = self.meet(operation, operands);
        self.meet(operation, &[operands, mask.unwrap_or(operands)]).size(operation)
    }

    /// Adds a sink that visits so many pixels.
    pub(crate) fn sink(&mut self, size: Domain, mask: Option<Item>, action: Action) {
        let shape = self.shape(size);
        self.structure.sink(SinkEntry { shape, mask: mask.map(|mask| mask.expression), action });
    }
}
