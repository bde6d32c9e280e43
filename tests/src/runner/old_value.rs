//! Builds an expression a second time, over the old value of an update.

use gridfuse::Arena;

use super::expressions;
use super::types::Lazy;
use crate::model::{Access, Id, Op, Tree};

/// The expressions of a case's live nodes.
#[derive(Clone, Copy)]
pub struct Built<'a> {
    pub arena: &'a Arena,
    pub tree: &'a Tree,
    pub nodes: &'a [Option<Lazy<'a>>],
}

#[derive(Clone, Copy)]
struct Rebuilt<'a> {
    lazy: Lazy<'a>,
    /// It reads the old value itself, with no reduction or running sum between, so no other pixel may read it.
    is_pinned: bool,
}

impl<'a> Built<'a> {
    /// The expression of a live node.
    pub fn node(self, id: Id) -> Lazy<'a> {
        self.nodes[id.0].expect("a live node")
    }

    /// The expression of each node, with `old` in place of an input that has the same pixels. Where the old value may
    /// not be read, the input stays.
    pub fn over(self, input: Id, old: Lazy<'a>) -> impl Fn(Id) -> Lazy<'a> {
        let first = move |id: Id| self.node(id);
        let mut rebuilt: Vec<Option<Rebuilt>> = vec![None; self.nodes.len()];
        rebuilt[input.0] = Some(Rebuilt { lazy: old, is_pinned: true });
        for (index, node) in self.tree.nodes.iter().enumerate().filter(|&(index, _)| self.nodes[index].is_some()) {
            let allowed = |(operand, id): (usize, &Id)| {
                rebuilt[id.0].filter(|new| !(new.is_pinned && reads_other_pixels(&node.op, operand)))
            };
            let changed: Vec<_> = node.operands.iter().enumerate().map(allowed).collect();
            if changed.iter().any(Option::is_some) {
                let either = |(new, &id): (&Option<Rebuilt<'a>>, &Id)| new.map_or(first(id), |new| new.lazy);
                let operands: Vec<_> = changed.iter().zip(&node.operands).map(either).collect();
                let is_pinned = changed.iter().flatten().any(|new| new.is_pinned)
                    && !matches!(node.op, Op::Reduced(_) | Op::RunningSums(_) | Op::Label(_));
                let lazy = expressions::build(self.arena, self.tree, node, &operands, None);
                rebuilt[index] = Some(Rebuilt { lazy, is_pinned });
            }
        }
        move |id| rebuilt[id.0].map_or(first(id), |new| new.lazy)
    }
}

fn reads_other_pixels(op: &Op, operand: usize) -> bool {
    match op {
        Op::Call(routine, _) => operand == 0 && routine.access() != Access::Pixel,
        Op::Lut => operand == 1,
        _ => matches!(op, Op::Spatial(..) | Op::Broadcast | Op::Canny(..)),
    }
}
