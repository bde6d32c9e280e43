//! Finds the PTX that NVIDIA's assembler gets wrong.
//!
//! From `sm_90` on it joins two integer minima, or two maxima, into one instruction, and may then lose the negation of
//! an operand: `max(max(-a, b), c)` becomes `max(a, b, c)`. The emitters hide each negation that they write, but the
//! optimiser can make others. A kernel that has one is assembled with no optimisation.

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn may_lose_a_negation(ptx: &[u8]) -> bool {
    let text = String::from_utf8_lossy(ptx);
    // Each function numbers its registers afresh.
    text.contains("neg.s") && text.split("\n}").any(is_in_function)
}

fn is_in_function(text: &str) -> bool {
    let (mut copies, mut negations, mut extremes) = (Copies::default(), Vec::new(), Vec::new());
    for line in text.lines() {
        let mut words = line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty() && !word.starts_with('@'));
        let (Some(opcode), Some(result), Some(first)) = (words.next(), words.next(), words.next()) else { continue };
        match opcode {
            "neg.s16" | "neg.s32" => negations.push(result),
            "min.s32" | "max.s32" | "min.u32" | "max.u32" => {
                extremes.push((opcode, [result, first, words.next().unwrap_or(first)]))
            }
            _ if first.starts_with("%r") && (opcode.starts_with("mov.") || opcode.starts_with("cvt.")) => {
                copies.join(result, first)
            }
            _ => {}
        }
    }
    let negated: FxHashSet<_> = negations.into_iter().map(|name| copies.original(name)).collect();
    let extremes =
        Vec::from_iter(extremes.into_iter().map(|(opcode, names)| (opcode, names.map(|name| copies.original(name)))));
    let made: FxHashSet<_> = extremes.iter().map(|&(opcode, [result, ..])| (opcode, result)).collect();
    let taken: FxHashSet<_> = extremes.iter().flat_map(|&(opcode, [_, a, b])| [(opcode, a), (opcode, b)]).collect();
    extremes.iter().any(|&(opcode, [result, a, b])| {
        let is_chained =
            taken.contains(&(opcode, result)) || made.contains(&(opcode, a)) || made.contains(&(opcode, b));
        is_chained && (negated.contains(a) || negated.contains(b))
    })
}

/// Registers that the assembler may take for one.
#[derive(Default)]
struct Copies<'a>(FxHashMap<&'a str, &'a str>);

impl<'a> Copies<'a> {
    fn original(&self, name: &'a str) -> &'a str {
        std::iter::successors(Some(name), |name| self.0.get(name).copied()).last().unwrap_or(name)
    }

    fn join(&mut self, copy: &'a str, source: &'a str) {
        let (copy, source) = (self.original(copy), self.original(source));
        if copy != source {
            self.0.insert(copy, source);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_negation_in_a_chain_is_found() {
        for (rest, expected) in [
            ("max.s32 %r3, %r9, %r2;max.s32 %r4, %r3, %r8;", true),
            ("min.s32 %r3, %r9, %r8;mov.b32 %r5, %r2;@%p1 min.s32 %r4, %r5, %r3;", true),
            ("max.s32 %r4, %r3, %r2;mov.u32 %r3, %r4;", true),
            ("max.s32 %r3, %r9, %r2;", false),
            ("max.s32 %r3, %r9, %r2;min.s32 %r4, %r3, %r8;", false),
            ("max.s32 %r3, %r9, %r1;max.s32 %r4, %r3, %r8;", false),
            ("\n}max.s32 %r3, %r9, %r2;max.s32 %r4, %r3, %r8;", false),
        ] {
            let ptx = format!("neg.s32 \t%r2, %r1;{rest}").replace(';', ";\n\t");
            assert_eq!(may_lose_a_negation(ptx.as_bytes()), expected, "{rest}");
        }
    }
}
