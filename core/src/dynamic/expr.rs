//! An expression that owns its operands.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::layout::CHANNEL;
use super::pixel::{AnyPixel, Kind, MAX_CHANNELS};
use super::strided::record_source;
use super::{Image, Type};
use crate::expr::Tape;
use crate::expr::arena::with_stack;
use crate::expr::node::fresh_id;
use crate::expr::tape::Item;
use crate::{Error, Extent, Result, Size};

/// A pointer whose type is known only at run time. It keeps its images alive, and clones share everything.
#[derive(Clone)]
pub struct Expr(pub(super) Arc<Node>);

pub(super) type Operands = SmallVec<[Expr; 3]>;
/// Records an operation, given its operands.
pub(super) type Rule = dyn Fn(&mut Tape, &[Item]) -> Result<Item> + Send + Sync;

pub(super) struct Node {
    pub id: u64,
    pub name: &'static str,
    pub kind: Kind,
    pub op: Op,
    pub operands: Operands,
    /// Some [`Op::Input`] is among all that it is made of.
    pub has_inputs: bool,
}

#[derive(Clone)]
pub(super) enum Op {
    Plain(Arc<AnyPixel>),
    Source(Image),
    /// What an update's destination held.
    Old(Image),
    /// An image that is given later, a chunk at a time.
    Input {
        index: usize,
        size: Size,
    },
    /// `memory` is what the rule reads by itself.
    Apply {
        rule: Arc<Rule>,
        reads: Reads,
        memory: Option<Image>,
    },
}

/// Which pixels of its operands an operation needs for one of its own.
#[derive(Clone, Copy)]
pub(super) enum Reads {
    Here,
    /// Those within so many rows and columns, which may lie across the far edge if it wraps.
    Near {
        rows: usize,
        cols: usize,
        wraps: bool,
    },
    /// Any of this operand, and that one pixel of the others.
    Table(usize),
    /// Any, or it depends on where the pixel lies.
    Anywhere,
}

impl Expr {
    pub(super) fn new(name: &'static str, kind: Kind, op: Op, operands: Operands) -> Expr {
        let has_inputs = matches!(op, Op::Input { .. }) || operands.iter().any(|operand| operand.0.has_inputs);
        Expr(Arc::new(Node { id: fresh_id(), name, kind, op, operands, has_inputs }))
    }

    pub(super) fn apply(
        (name, kind, reads): (&'static str, Kind, Reads),
        operands: impl IntoIterator<Item = Expr>,
        rule: impl Fn(&mut Tape, &[Item]) -> Result<Item> + Send + Sync + 'static,
    ) -> Expr {
        Expr::new(name, kind, Op::Apply { rule: Arc::new(rule), reads, memory: None }, operands.into_iter().collect())
    }

    pub(super) fn plain(pixel: AnyPixel) -> Expr {
        Expr::new("scalar", pixel.kind, Op::Plain(Arc::new(pixel)), Operands::new())
    }

    pub(super) fn of_image(operation: &'static str, image: &Image) -> Result<Expr> {
        check_pixels(operation, image)?;
        Ok(Expr::new("image", image.kind(), Op::Source(image.clone()), Operands::new()))
    }

    pub(super) fn as_plain(&self) -> Option<&AnyPixel> {
        if let Op::Plain(pixel) = &self.0.op { Some(pixel) } else { None }
    }

    pub(super) fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The operation that gives it.
    pub fn name(&self) -> &'static str {
        self.0.name
    }

    /// The type of each channel.
    pub fn ty(&self) -> Type {
        Type(self.kind().ty)
    }

    /// The channel count.
    pub fn channels(&self) -> usize {
        self.kind().channels
    }

    /// Its size, as far as it has one. Fails if its operands disagree.
    pub fn extent(&self) -> Result<Extent> {
        if let Op::Old(image) = &self.0.op {
            return Ok(image.layout.size().into());
        }
        Tape::with(|tape| {
            let extent = self.record(tape).extent;
            tape.check().map(|()| extent)
        })
    }

    pub(super) fn record(&self, tape: &mut Tape) -> Item {
        let Node { id, kind, op, operands, .. } = &*self.0;
        tape.once(*id, true, &mut |tape| match op {
            Op::Plain(pixel) => Ok(tape.uniform(**pixel, 1)),
            Op::Source(image) => record_source(tape, image, *image.layout),
            Op::Old(_) => Err(Error::OldValueEscaped { operation: "update" }),
            // It is recorded only to be checked.
            Op::Input { size, .. } => {
                let zeros = tape.uniform(AnyPixel::<u8>::new(*kind, [0; MAX_CHANNELS]), 1);
                Ok(Item { extent: (*size).into(), ..zeros })
            }
            Op::Apply { rule, .. } => with_stack(|| {
                let items = record_all(tape, operands);
                tape.check()?;
                rule(tape, &items)
            }),
        })
    }

    /// Visits each node beneath some expressions once.
    pub(super) fn walk<'a>(roots: impl IntoIterator<Item = &'a Expr>, mut visit: impl FnMut(&'a Node)) {
        let (mut stack, mut seen) = (SmallVec::<[_; 16]>::from_iter(roots), FxHashSet::default());
        while let Some(Expr(node)) = stack.pop() {
            if seen.insert(node.id) {
                visit(node);
                stack.extend(&node.operands);
            }
        }
    }
}

pub(super) fn record_all<'a>(tape: &mut Tape, all: impl IntoIterator<Item = &'a Expr>) -> SmallVec<[Item; 4]> {
    all.into_iter().map(|own| own.record(tape)).collect()
}

/// Refuses an array that is no image.
pub(super) fn check_pixels(operation: &'static str, image: &Image) -> Result<()> {
    image.layout.size().checked(operation)?;
    if !(1..=MAX_CHANNELS).contains(&image.layout.len[CHANNEL]) {
        let reason = format!(
            "{image:?} has {} channels, and a pixel has 1 to {MAX_CHANNELS}; three axes are HWC, and four are NCHW",
            image.layout.len[CHANNEL]
        );
        return Err(Error::invalid(operation, "shape", reason));
    }
    Ok(())
}

// A chain may be deeper than any thread's stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = std::mem::take(&mut self.operands);
        while let Some(Expr(node)) = orphans.pop() {
            Arc::into_inner(node).into_iter().for_each(|mut node| orphans.append(&mut node.operands));
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.extent().ok().and_then(Extent::size) {
            Some(size) => write!(f, "Expr({}: {size}, {})", self.name(), self.kind()),
            None => write!(f, "Expr({}: {})", self.name(), self.kind()),
        }
    }
}
