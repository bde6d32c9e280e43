//! Checks the laws of a user's reduction, on the host.

use gridfuse_codegen::ir::{Graph, Type};

use super::layout::words_of;
use super::{GpuReduce, Structured};
use crate::value::decode;
use crate::{Error, GpuValue, Result};

const TRIALS: usize = 2000;
/// The most inputs behind one state. Few enough for ties to be common and for float products to stay finite.
const MAX_STEPS: u64 = 4;

/// Checks on random inputs that a [`#[gpu_reduce]`](macro@crate::gpu_reduce) obeys its laws. Call it from a test.
///
/// Integers are small, at their limits, or anything between. Floats are multiples of 1/4 from -4 to 4, and two
/// results count as equal if they differ only by rounding. The inputs are the same on every run. If the reduction is
/// meant for some inputs only, or must cope with NaN, use [`check_laws_on`].
///
/// ```
/// # use gridfuse::{check_laws, prelude::*};
/// #[gpu_reduce(identity = 0)]
/// fn highest(a: i16, b: i16) -> i16 {
///     a.max(b)
/// }
/// // 0 is no identity for negative numbers.
/// assert!(check_laws::<highest>().unwrap_err().to_string().contains("identity"));
/// ```
pub fn check_laws<R: GpuReduce>() -> Result<()> {
    let types = R::Input::LAYOUT.types();
    check::<R>(&|random| decode(&types.iter().map(|&ty| random.scalar(ty)).collect::<Vec<_>>()))
}

/// [`check_laws`], on inputs that are drawn from `samples`.
///
/// ```
/// # use gridfuse::{check_laws_on, prelude::*};
/// #[gpu_reduce(identity = 0)]
/// fn highest(a: i16, b: i16) -> i16 {
///     a.max(b)
/// }
/// check_laws_on::<highest>(&[0, 1, 500, i16::MAX])?;
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn check_laws_on<R: GpuReduce>(samples: &[R::Input]) -> Result<()> {
    if samples.is_empty() {
        return Err(Error::invalid("check_laws_on", "samples", "there are none"));
    }
    check::<R>(&|random| samples[random.below(samples.len() as u64) as usize])
}

fn check<R: GpuReduce>(draw: &dyn Fn(&mut Random) -> R::Input) -> Result<()> {
    let mut random = Random(0);
    let (identity, step, combine) = (R::host_identity(), R::host_step, R::host_combine);
    for _ in 0..TRIALS {
        let mut state = || (0..=random.below(MAX_STEPS)).fold(identity, |state, _| step(state, draw(&mut random)));
        let [a, b, c] = [state(), state(), state()];
        let x = draw(&mut random);
        let laws = [
            ("identity: combine(identity, a) == a", combine(identity, a), a),
            ("commutativity: combine(a, b) == combine(b, a)", combine(a, b), combine(b, a)),
            (
                "associativity: combine(combine(a, b), c) == combine(a, combine(b, c))",
                combine(combine(a, b), c),
                combine(a, combine(b, c)),
            ),
            ("step: step(a, x) == combine(a, step(identity, x))", step(a, x), combine(a, step(identity, x))),
        ];
        let raw_input = std::any::TypeId::of::<R::Step>() == std::any::TypeId::of::<R::Combine>();
        // In the short form an input is a state too, and it may be one that no step can give.
        let on_input = raw_input.then(|| (laws[0].0, step(identity, x), decode(&words_of(x))));
        for (index, (law, left, right)) in on_input.into_iter().chain(laws).enumerate() {
            if !agree(left, right) {
                let a = if raw_input && index == 0 { right } else { a };
                let [a, b, c, left, right] = [a, b, c, left, right].map(show);
                let example = format!("{left} is not {right}, where a = {a}, b = {b}, c = {c} and x = {}", show(x));
                return Err(Error::BrokenLaw { operation: R::NAME, law, example });
            }
        }
    }
    Ok(())
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    fn scalar(&mut self, ty: Type) -> u64 {
        if ty.is_float() {
            return convert((self.below(33) as f64 / 4.0 - 4.0).to_bits(), Type::F64, ty);
        }
        let bits = match self.below(4) {
            0 => self.below(4),
            1 => [0, 1u64 << (ty.bits() - 1)][self.below(2) as usize].wrapping_sub(self.below(2)),
            _ => self.next(),
        };
        bits & ty.mask()
    }
}

fn convert(bits: u64, from: Type, to: Type) -> u64 {
    let mut graph = Graph::default();
    let value = graph.constant(from, bits);
    let value = graph.cast(value, to);
    graph.as_const(value).expect("constants fold")
}

fn float(ty: Type, bits: u64) -> f64 {
    f64::from_bits(convert(bits, ty, Type::F64))
}

fn scalars<T: GpuValue>(value: T) -> impl Iterator<Item = (Type, u64)> {
    (0..T::SCALARS).map(T::scalar_type).zip(words_of(value))
}

fn agree<T: GpuValue>(left: T, right: T) -> bool {
    scalars(left).zip(words_of(right)).all(|((ty, left), right)| left == right || within_rounding(ty, left, right))
}

fn within_rounding(ty: Type, left: u64, right: u64) -> bool {
    let tolerance = match ty {
        Type::F64 => 1e-9,
        Type::F32 => 1e-4,
        Type::F16 | Type::Bf16 => 5e-2,
        _ => return false,
    };
    let (left, right) = (float(ty, left), float(ty, right));
    (left.is_nan() && right.is_nan()) || (left - right).abs() <= tolerance * left.abs().min(right.abs()).max(1.0)
}

fn show<T: GpuValue>(value: T) -> String {
    let text = |(ty, bits): (Type, u64)| match ty {
        _ if ty.is_float() => format!("{:?}", float(ty, bits)),
        _ => ty.int_value(bits).to_string(),
    };
    let parts: Vec<_> = scalars(value).map(text).collect();
    if parts.len() == 1 { parts.concat() } else { format!("({})", parts.join(", ")) }
}
