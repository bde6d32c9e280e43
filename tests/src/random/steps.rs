//! The ways in which a random expression grows. To add an operation, give it an [`Op`], its pixels in the
//! model, its call in the runner, and a row of [`STEPS`].

use super::builder::Builder;
use super::objects::{edges, keyed, label};
use super::produced::{cached, reduced, running_sums};
use super::routines::{endless_on_zero, field, looped, near};
use super::spatial::{moved, sampled, stencil};
use super::vocabulary::{classical, shaped};
use crate::model::{Function, Kind, Op};
use crate::runner::TYPES;

/// Adds a node or a few to the pool.
type Step = fn(&mut Builder);

/// Each step, with its share of the draws.
const STEPS: &[(u32, Step)] = &[
    (24, apply),
    (6, cast),
    (2, channel),
    (3, merge),
    (4, select),
    (2, gray),
    (1, lut),
    (1, constant),
    (1, input),
    (3, moved),
    (4, sampled),
    (9, stencil),
    (2, shaped),
    (4, classical),
    (12, reduced),
    (4, running_sums),
    (5, cached),
    (5, keyed),
    (4, label),
    (2, edges),
    (4, looped),
    (3, endless_on_zero),
    (6, near),
    (5, field),
];

/// Takes one of [`STEPS`].
pub fn any(b: &mut Builder) {
    let deck: Vec<_> = STEPS.iter().flat_map(|&(share, step)| vec![step; share as usize]).collect();
    b.choose(&deck)(b);
}

fn apply(b: &mut Builder) {
    let src = b.operand();
    let (ty, size) = (b.type_of(src), b.size_of(src));
    let defined: Vec<_> = Function::ALL.into_iter().filter(|function| function.result(ty.kind).is_some()).collect();
    // A comparison throws away all but one bit, so it gets a second draw.
    let first = b.choose(&defined);
    let function = if first.result(ty.kind) == Some(ty.kind) { first } else { b.choose(&defined) };
    let mut operands: Vec<_> = (1..function.arity()).map(|_| b.partner(ty, size)).collect();
    operands.insert(b.rng.usize(..function.arity()), src);
    b.push(Op::Apply(function), &operands);
}

fn cast(b: &mut Builder) {
    let (src, kind) = (b.operand(), b.kind());
    b.push(Op::Cast(kind), &[src]);
}

fn channel(b: &mut Builder) {
    let src = b.recent();
    b.one_channel(src);
}

fn merge(b: &mut Builder) {
    let (src, ty) = (b.recent(), b.choose(TYPES));
    b.convert(src, ty);
}

fn select(b: &mut Builder) {
    let src = b.recent();
    let (ty, size) = (b.type_of(src), b.size_of(src));
    let (condition, mut choices) = (b.condition(size), [src, b.partner(ty, size)]);
    b.rng.shuffle(&mut choices);
    b.push(Op::Select, &[condition, choices[0], choices[1]]);
}

fn gray(b: &mut Builder) {
    let src = b.recent();
    let rgb = b.convert(src, Kind::U8.times(3));
    b.push(Op::Gray, &[rgb]);
}

fn lut(b: &mut Builder) {
    let (src, ty, entries) = (b.recent(), b.ty(), b.choose(&[1, 3, 256, 1000]));
    let index = b.convert(src, Kind::I16.times(1));
    let table = b.aside(|b| b.input(ty, (1, entries).into()));
    b.push(Op::Lut, &[index, table]);
}

fn constant(b: &mut Builder) {
    let (src, ty) = (b.recent(), b.ty());
    let op = Op::Constant(ty, b.pixel(ty), b.size_of(src));
    b.push(op, &[]);
}

fn input(b: &mut Builder) {
    let (src, ty) = (b.recent(), b.choose(TYPES));
    b.input(ty, b.size_of(src));
}
