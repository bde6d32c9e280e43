//! Finds runs of primitives that one loop can do.

use gridfuse_codegen::ir::BinaryOp::{Add, Mul, Shl, Shr, Sub};
use gridfuse_codegen::ir::{Conversion, Graph, Node, Value};

use super::facts::Facts;
use super::weighed::WeighedTaps;
use crate::backend::cpu::loops::descaled::{MakeDescaled, descaled};
use crate::backend::cpu::loops::guarded::guarded;
use crate::backend::cpu::loops::primitives::AnyLoop;
use crate::backend::cpu::loops::scaled::{Form, scaled};

/// A value that costs fewer instructions, or narrower ones, than its primitives do.
pub(super) enum Fused {
    Weighed(WeighedTaps),
    Scaled(Scaled),
    Guarded(Guarded),
    Nested(Nested),
    Descaled(Descaled),
}

impl Fused {
    pub fn find(graph: &Graph, facts: &Facts, value: Value) -> Option<Fused> {
        (WeighedTaps::find(graph, facts, value).map(Fused::Weighed))
            .or_else(|| Scaled::find(graph, facts, value).map(Fused::Scaled))
            .or_else(|| Guarded::find(graph, facts, value).map(Fused::Guarded))
            .or_else(|| Nested::find(graph, value).map(Fused::Nested))
            .or_else(|| Descaled::find(graph, value).map(Fused::Descaled))
    }

    pub fn operands(self) -> Vec<Value> {
        match self {
            Fused::Weighed(fused) => fused.operands(),
            Fused::Scaled(fused) => fused.operands().collect(),
            Fused::Guarded(fused) => fused.operands.to_vec(),
            Fused::Nested(fused) => [fused.conditions, fused.arms].concat(),
            Fused::Descaled(fused) => vec![fused.sum],
        }
    }
}

/// `if cond { op(kept, other) } else { kept }`
#[derive(Clone, Copy)]
pub(super) struct Guarded {
    /// `cond`, `kept` and `other`.
    pub operands: [Value; 3],
    pub make_loop: fn() -> AnyLoop,
}

impl Guarded {
    pub fn find(graph: &Graph, facts: &Facts, value: Value) -> Option<Guarded> {
        let Node::Select(cond, then, kept) = graph.node(value) else { return None };
        let Node::Binary(op, a, b) = graph.node(then) else { return None };
        let (_, other) = [(a, b), (b, a)].into_iter().find(|&(first, _)| first == kept)?;
        let (operands, make_loop) = ([cond, kept, other], guarded(op, graph.ty(a))?);
        operands.iter().all(|&operand| facts.of(operand).varies_along_rows).then_some(Guarded { operands, make_loop })
    }
}

/// `if outer && inner { then } else { kept }`, from a select inside another: a masked step that has a test of its own.
#[derive(Clone, Copy)]
pub(super) struct Nested {
    pub conditions: [Value; 2],
    /// `then` and `kept`.
    pub arms: [Value; 2],
}

impl Nested {
    pub fn find(graph: &Graph, value: Value) -> Option<Nested> {
        let Node::Select(outer, nested, kept) = graph.node(value) else { return None };
        let Node::Select(inner, then, otherwise) = graph.node(nested) else { return None };
        (otherwise == kept).then_some(Nested { conditions: [outer, inner], arms: [then, kept] })
    }
}

/// `((sum + bias) >> shift) as R`, with a constant bias and shift.
#[derive(Clone, Copy)]
pub(super) struct Descaled {
    pub sum: Value,
    pub bias: u64,
    pub shift: u32,
    pub make_loop: MakeDescaled,
}

impl Descaled {
    pub fn find(graph: &Graph, value: Value) -> Option<Descaled> {
        let Node::Convert(Conversion::As, shifted) = graph.node(value) else { return None };
        let Node::Binary(Shr, biased, count) = graph.node(shifted) else { return None };
        let (wide, count) = (graph.ty(shifted), graph.as_const(count)?);
        let terms = match graph.node(biased) {
            Node::Binary(Add, a, b) => [(a, b), (b, a)].into_iter().find_map(|(a, b)| Some((a, graph.as_const(b)?))),
            _ => None,
        };
        let ((sum, bias), make_loop) = (terms.unwrap_or((biased, 0)), descaled(wide, graph.ty(value))?);
        Some(Descaled { sum, bias, shift: (count % u64::from(wide.bits())) as u32, make_loop })
    }
}

/// `source as R * factor + addend`
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    pub source: Value,
    pub factor: Option<Factor>,
    pub addend: Option<Value>,
    pub make_loop: fn(Form) -> AnyLoop,
    /// How many primitives it stands for.
    primitives: u8,
}

/// A factor that does not change along a row.
#[derive(Clone, Copy)]
pub(super) enum Factor {
    Value(Value),
    Bits(u64),
}

impl Scaled {
    /// A value in this form, if that saves an instruction. A term with other users is done again for each, which
    /// costs less than storing it.
    pub fn find(graph: &Graph, facts: &Facts, value: Value) -> Option<Scaled> {
        let term = |term| Scaled::term(graph, facts, term);
        let found = match graph.node(value) {
            Node::Binary(Add, a, b) => {
                let sums = [(a, b), (b, a)].into_iter().filter_map(|(a, b)| Some(term(a)?.plus(b)));
                sums.max_by_key(|sum| sum.primitives)
            }
            Node::Binary(Sub, a, b) if graph.ty(value).is_int() => Some(term(b)?.negated(graph)?.plus(a)),
            _ => term(value),
        };
        found.filter(|found| found.primitives > 1)
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        let factor = if let Some(Factor::Value(factor)) = self.factor { Some(factor) } else { None };
        [Some(self.source), factor, self.addend].into_iter().flatten()
    }

    fn term(graph: &Graph, facts: &Facts, value: Value) -> Option<Scaled> {
        let (ty, varies) = (graph.ty(value), |value| facts.of(value).varies_along_rows);
        let (wide, factor) = match graph.node(value) {
            _ if !varies(value) => return None,
            Node::Binary(Mul, a, b) if !varies(b) => (a, Some(Factor::Value(b))),
            Node::Binary(Mul, a, b) if !varies(a) => (b, Some(Factor::Value(a))),
            Node::Binary(Shl, a, count) => match graph.as_const(count) {
                Some(count) => (a, Some(Factor::Bits(1 << (count % u64::from(ty.bits()))))),
                None => (value, None),
            },
            _ => (value, None),
        };
        let source = match graph.node(wide) {
            Node::Convert(Conversion::As, narrow) if scaled(graph.ty(narrow), ty).is_some() => narrow,
            _ => wide,
        };
        let primitives = u8::from(source != wide) + u8::from(factor.is_some());
        Some(Scaled { source, factor, addend: None, make_loop: scaled(graph.ty(source), ty)?, primitives })
    }

    fn plus(self, addend: Value) -> Scaled {
        Scaled { addend: Some(addend), primitives: self.primitives + 1, ..self }
    }

    /// The negative of an integer term, if its factor is a constant.
    fn negated(self, graph: &Graph) -> Option<Scaled> {
        let bits = match self.factor {
            None => 1,
            Some(Factor::Bits(bits)) => bits,
            Some(Factor::Value(factor)) => graph.as_const(factor)?,
        };
        Some(Scaled { factor: Some(Factor::Bits(bits.wrapping_neg())), ..self })
    }
}
