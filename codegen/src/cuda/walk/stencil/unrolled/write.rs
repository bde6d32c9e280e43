//! The text of a patch's instructions.

use rustc_hash::FxHashMap;

use super::Unrolled;
use super::formula::{Memory, held_as};
use super::program::{Dot, Instruction, Op, Order, Reg};
use crate::cuda::emit::spelling::{from_bits, register, to_bits};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::walk::stencil::patch::in_frame;
use crate::ir::{Frame, Type};

/// Writes what an output does with the registers of a row.
type Deliver<'a> = dyn FnMut(&mut Emitter<'_>, usize, u32, Vec<String>) + 'a;

impl Unrolled {
    /// `address` gives that of a plane's byte in a row of the patch. If what `deliver` writes `branches`, the compiler
    /// would move later rows' work behind it, and so undo the order.
    pub fn write(
        &self,
        e: &mut Emitter<'_>,
        address: &dyn Fn(usize, i32, i32) -> String,
        branches: bool,
        deliver: &mut Deliver<'_>,
    ) {
        let (mut names, mut words) = (FxHashMap::<Reg, String>::default(), FxHashMap::<Reg, (u32, u32)>::default());
        for &reg in &self.sequence.regs {
            let Instruction { op, operands: [load, ..] } = self.instructions[reg.0 as usize];
            if let Op::Part(word) = op {
                let (first, last) = words.entry(load).or_insert((word, word));
                (*first, *last) = (word.min(*first), word.max(*last));
            }
        }
        let mut last_read = vec![0; self.instructions.len()];
        for (time, reg) in self.sequence.regs.iter().enumerate() {
            self.instructions[reg.0 as usize].operands.iter().for_each(|operand| last_read[operand.0 as usize] = time);
        }
        for (delivery, &time) in self.deliveries.iter().zip(&self.sequence.ready) {
            delivery.regs.iter().for_each(|reg| last_read[reg.0 as usize] = last_read[reg.0 as usize].max(time));
        }
        let mut unpinned: Vec<Reg> = Vec::new();
        let mut due: Vec<usize> = (0..self.deliveries.len()).collect();
        due.sort_by_key(|&delivery| self.sequence.ready[delivery]);
        let mut due = due.into_iter().peekable();
        for time in 0..=self.sequence.regs.len() {
            while let Some(next) = due.next_if(|&next| self.sequence.ready[next] == time) {
                let delivery = &self.deliveries[next];
                let alive = unpinned.drain(..).filter(|reg| branches && last_read[reg.0 as usize] >= time);
                let pins = Vec::from_iter(alive.map(|reg| format!("pin({})", names[&reg])));
                if !pins.is_empty() {
                    say!(e, "{};", pins.join(", "));
                }
                deliver(e, delivery.output, delivery.row, delivery.regs.iter().map(|reg| names[reg].clone()).collect());
            }
            let Some(&reg) = self.sequence.regs.get(time) else { break };
            let Instruction { op, operands } = self.instructions[reg.0 as usize];
            let own = format!("r{}", reg.0);
            let name = match op {
                Op::Word(word) => format!("{word:#x}u"),
                Op::Uniform(value) => as_held(e.graph.ty(value), &e.compute(&[value])[0]),
                Op::Part(word) => {
                    format!("{}.word[{}]", names[&operands[0]], word - self.used_words(operands[0], &words).0)
                }
                Op::Load { memory: Memory::Image(view, _), row, .. } => {
                    say!(e, "const auto {own} = {}[{row}].get();", e.fetch_name(view));
                    own
                }
                Op::Load { memory: Memory::Plane(plane), row, at, bytes } => {
                    let (first, count) = self.used_words(reg, &words);
                    let (bytes, from) = (bytes.min(4 * count), address(plane, row, at + 4 * first as i32));
                    say!(e, "const auto {own} = load<{bytes}, {bytes}>({from});");
                    own
                }
                _ => {
                    let (ty, text) = spell(e, op, operands.each_ref().map(|reg| &names[reg][..]));
                    say!(e, "const {ty} {own} = {text};");
                    // A condition should stay a predicate.
                    let is_flag = matches!(op, Op::Primitive(value) if e.graph.ty(value) == Type::Bool);
                    unpinned.extend((ty.bytes() == 4 && !is_flag).then_some(reg));
                    own
                }
            };
            names.insert(reg, name);
        }
    }

    /// The first and the count of the words of a load that are read: of a plane's, the least aligned run of them.
    fn used_words(&self, load: Reg, words: &FxHashMap<Reg, (u32, u32)>) -> (u32, u32) {
        let (first, last) = words[&load];
        let count = ((first ^ last) + 1).next_power_of_two();
        match self.instructions[load.0 as usize].op {
            Op::Load { memory: Memory::Plane(_), .. } => (first / count * count, count),
            _ => (0, last + 1),
        }
    }
}

/// A variable of an IR type, as a register holds it.
fn as_held(ty: Type, name: &str) -> String {
    if register(ty) == held_as(ty) { name.to_owned() } else { format!("(u32)({name})") }
}

/// A register as a variable of an IR type.
pub(crate) fn as_variable(ty: Type, name: &str) -> String {
    match register(ty) {
        Type::Bool => format!("({name} != 0)"),
        Type::I32 => format!("(i32){name}"),
        _ => name.to_owned(),
    }
}

fn corner(axis: usize, frame: Frame) -> String {
    format!("(u32)({})", in_frame(frame, ["patch_top", "patch_left"])[axis])
}

fn spell(e: &mut Emitter<'_>, op: Op, [a, b, c]: [&str; 3]) -> (Type, String) {
    let word = match op {
        Op::Primitive(value) => {
            let (graph, ty) = (e.graph, e.graph.ty(value));
            let operands =
                graph.node(value).operands().zip([a, b, c]).map(|(of, name)| as_variable(graph.ty(of), name));
            return (held_as(ty), as_held(ty, &e.spell_arithmetic(value, &Vec::from_iter(operands))));
        }
        Op::FromWords(Type::F32) => return (Type::F32, from_bits(Type::F32, a)),
        Op::FromWords(ty) => return (ty, from_bits(ty, &format!("(u64){b} << 32 | {a}"))),
        Op::ToWord(ty, high) => format!("(u32)({}{})", to_bits(ty, a), if high { " >> 32" } else { "" }),
        Op::Corner(axis, frame) => corner(axis, frame),
        Op::Permute(digits) => format!("__byte_perm({a}, {b}, {digits:#06x})"),
        Op::RoundTwo => format!("round_two_bytes({a}, {b}, {c})"),
        Op::Extend(ty) => format!("(u32)({ty}){a}"),
        Op::Add => format!("{a} + {b}"),
        Op::Sub => format!("{a} - {b}"),
        Op::Mul => format!("{a} * {b}"),
        Op::And => format!("{a} & {b}"),
        Op::Xor => format!("{a} ^ {b}"),
        Op::Shr => format!("{a} >> {b}"),
        Op::Extreme { greatest, order } => {
            let name = if greatest { "max" } else { "min" };
            match order {
                Order::Unsigned => format!("{name}({a}, {b})"),
                Order::Signed => format!("{name}((i32){a}, (i32){b})"),
                Order::Pairs { small } => format!("{name}_of_pairs<{small}>({a}, {b})"),
            }
        }
        Op::Distance { signed: true } => format!("__sad((i32){a}, (i32){b}, 0u)"),
        Op::Distance { signed: false } => format!("__usad({a}, {b}, 0u)"),
        Op::Dot(Dot::Bytes { signed: false }) => format!("__dp4a({a}, {b}, {c})"),
        Op::Dot(Dot::Bytes { signed: true }) => format!("dot_signed_bytes({a}, {b}, {c})"),
        Op::Dot(Dot::TwoBytes { high }) => format!("__dp2a_{}({b}, {a}, {c})", if high { "hi" } else { "lo" }),
        Op::Dot(Dot::Halves { signed: false }) => format!("__dp2a_lo({a}, {b}, {c})"),
        Op::Dot(Dot::Halves { signed: true }) => format!("dot_signed_halves({a}, {b}, {c})"),
        Op::Word(_) | Op::Uniform(_) | Op::Load { .. } | Op::Part(_) => unreachable!("{op:?} is named, not computed"),
    };
    (Type::U32, word)
}
