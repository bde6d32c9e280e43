//! Expressions as data, and their pixels by plain loops.

use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

use gridfuse::{Border, Connect, Size};

use super::objects::{edges, labels};
use super::produced::running_sums;
use super::{Access, Axis, Function, Image, Kind, Num, Placed, Reduced, Routine, Spatial, Type};

/// A node of a [`Tree`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(pub usize);

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// What a node computes from its operands.
#[derive(Clone, Debug)]
pub enum Op {
    /// A view.
    Input(Placed),
    /// One pixel, with the size of whatever it is combined with.
    Scalar(Type, Vec<Num>),
    /// `constant`.
    Constant(Type, Vec<Num>, Size),
    /// `row_index`.
    RowIndex,
    /// `col_index`.
    ColIndex,
    /// `broadcast`.
    Broadcast,
    /// Channel by channel.
    Apply(Function),
    /// `cast`.
    Cast(Kind),
    /// `channel`.
    Channel(usize),
    /// `merge`.
    Merge,
    /// `select`.
    Select,
    /// `rgb_to_gray`, on `u8`.
    Gray,
    /// `lut`: an index, and a table of one row.
    Lut,
    /// A move, a sampling or a stencil, and its border.
    Spatial(Spatial, Border<Vec<Num>>),
    /// A `#[gpu_fn]`, and the border of its `near` or `field`.
    Call(Routine, Border<Vec<Num>>),
    /// `lazy` or `spread`.
    Reduced(Reduced),
    /// `cumsum_x` or `cumsum_y`.
    RunningSums(Axis),
    /// `cached`.
    Cached,
    /// `label`.
    Label(Connect),
    /// `canny` with its thresholds, or if the flag is set `canny_l2`.
    Canny([f64; 2], bool),
    /// `per_key` with its count, and then `spread` or `lazy`. The operands are the source, the keys and a mask.
    Keyed(Reduced, usize),
}

/// An operation over earlier nodes.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Node {
    pub op: Op,
    pub operands: Vec<Id>,
    pub ty: Type,
    /// `None` takes the size of a partner.
    pub size: Option<Size>,
}

/// Expressions that share nodes.
#[derive(Clone, Default)]
pub struct Tree {
    /// Operands come first.
    pub nodes: Vec<Node>,
}

impl std::ops::Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl Tree {
    /// Adds a node, and works out its type and size.
    pub fn push(&mut self, op: Op, operands: &[Id]) -> Id {
        let ty = |operand: usize| self[operands[operand]].ty;
        let shared_size = operands.iter().find_map(|&id| self[id].size);
        let (ty, size) = match op {
            Op::Input(ref placed) => (placed.parent.ty, Some(placed.view.size())),
            Op::Scalar(ty, _) => (ty, None),
            Op::Constant(ty, _, size) => (ty, Some(size)),
            Op::RowIndex | Op::ColIndex => (Kind::U32.times(1), None),
            Op::Broadcast => (ty(0), None),
            Op::Apply(function) => {
                (function.result(ty(0).kind).expect("a defined function").times(ty(0).channels), shared_size)
            }
            Op::Cast(kind) => (kind.times(ty(0).channels), shared_size),
            Op::Channel(_) | Op::Gray => (ty(0).kind.times(1), shared_size),
            Op::Merge => (ty(0).kind.times(operands.len()), shared_size),
            Op::Select => (ty(1), shared_size),
            Op::RunningSums(_) | Op::Cached => (ty(0), shared_size),
            Op::Call(routine, _) if routine.access() == Access::Field => {
                (routine.signature().1, self[operands[1]].size)
            }
            Op::Call(routine, _) => (routine.signature().1, shared_size),
            Op::Reduced(ref op) => (op.ty(ty(0)), shared_size.map(|size| op.size(size))),
            Op::Keyed(ref op, count) => (op.ty(ty(0)), shared_size.map(|size| op.keyed_size(size, count))),
            Op::Label(_) => (Kind::U32.times(1), shared_size),
            Op::Canny(..) => (Kind::Bool.times(1), shared_size),
            Op::Lut => (ty(1), self[operands[0]].size),
            Op::Spatial(ref op, _) => {
                (op.ty(ty(0)), Some(op.size(&operands.iter().filter_map(|&id| self[id].size).collect::<Vec<_>>())))
            }
        };
        self.nodes.push(Node { op, operands: operands.to_vec(), ty, size });
        Id(self.nodes.len() - 1)
    }

    /// For each node, whether any of `roots` depends on it.
    pub fn live(&self, roots: impl IntoIterator<Item = Id>) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        let mut waiting: Vec<Id> = roots.into_iter().collect();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut live[id.0], true) {
                waiting.extend(&self[id].operands);
            }
        }
        live
    }
}

/// Computes a whole image for each node, one at a time.
pub struct Evaluator<'a> {
    tree: &'a Tree,
    images: HashMap<(Id, Size), Rc<Image>>,
}

impl<'a> Evaluator<'a> {
    /// One that has computed nothing yet.
    pub fn new(tree: &'a Tree) -> Self {
        Evaluator { tree, images: HashMap::new() }
    }

    /// The pixels of a node that has a size of its own.
    pub fn sized(&mut self, id: Id) -> Rc<Image> {
        self.image(id, self.tree[id].size.expect("a node with a size"))
    }

    /// The pixels of a node beside a partner of this size.
    pub fn image(&mut self, id: Id, size: Size) -> Rc<Image> {
        if let Some(known) = self.images.get(&(id, size)) {
            return known.clone();
        }
        let tree = self.tree;
        let beside =
            if let Op::Reduced(_) | Op::Keyed(..) = tree[id].op { self.sized(tree[id].operands[0]).size } else { size };
        let operands: Vec<_> =
            tree[id].operands.iter().map(|&id| self.image(id, tree[id].size.unwrap_or(beside))).collect();
        let image = Rc::new(match &tree[id].op {
            Op::Spatial(op, border) => op.apply(&operands, border, size),
            Op::Call(routine, border) => routine.apply(&operands, border, size),
            Op::Reduced(op) => op.apply(&operands),
            Op::Keyed(op, count) => op.apply_by_key(&operands, *count),
            Op::Label(connect) => labels(&operands[0], *connect),
            Op::Canny(thresholds, is_euclidean) => edges(&operands[0], *thresholds, *is_euclidean),
            Op::RunningSums(axis) => running_sums(&operands[0], *axis),
            op => Image::from_fn(tree[id].ty, size, |row, col, channel| value(op, &operands, row, col, channel)),
        });
        self.images.insert((id, size), image.clone());
        image
    }
}

fn value(op: &Op, operands: &[Rc<Image>], row: usize, col: usize, channel: usize) -> Num {
    let here = |operand: usize| operands[operand].pixel(row, col);
    match op {
        Op::Input(Placed { parent, view }) => parent.pixel(view.row + row, view.col + col)[channel],
        Op::Scalar(_, pixel) | Op::Constant(_, pixel, _) => pixel[channel],
        Op::RowIndex => row.into(),
        Op::ColIndex => col.into(),
        Op::Broadcast => operands[0].pixel(row % operands[0].size.rows, col % operands[0].size.cols)[channel],
        Op::Apply(function) => {
            let values = [0, 1, 2].map(|operand| here(operand % operands.len())[channel]);
            function.apply(operands[0].ty.kind, &values[..operands.len()])
        }
        Op::Cast(kind) => kind.cast(here(0)[channel]),
        Op::Channel(index) => here(0)[*index],
        Op::Merge => here(channel)[0],
        Op::Select => here(if here(0)[0].is_non_zero() { 1 } else { 2 })[channel],
        Op::Gray => {
            Num::Int((9798 * here(0)[0].int() + 19235 * here(0)[1].int() + 3735 * here(0)[2].int() + 16384) >> 15)
        }
        Op::Lut => operands[1].pixel(0, here(0)[0].int().clamp(0, operands[1].size.cols as i128 - 1) as usize)[channel],
        Op::Cached => here(0)[channel],
        Op::Spatial(..)
        | Op::Call(..)
        | Op::Reduced(_)
        | Op::RunningSums(_)
        | Op::Keyed(..)
        | Op::Label(_)
        | Op::Canny(..) => {
            unreachable!("computed a whole image at a time")
        }
    }
}
