//! Greedy suppression. Candidates come a vector at a time, and each pixel that is kept is tested against all of them.

use gridfuse_codegen::ir::{Graph, Suppression, Value};

use super::Writer;
use crate::Result;
use crate::backend::cpu::code::Function;
use crate::backend::cpu::loops::{lanes, moves};
use crate::backend::cpu::sinks::Context;

/// The most candidates at a time. More would be tested in vain once the limit is reached.
const MAX_LANES: usize = 512;

pub(super) struct Suppressor {
    traits: Function,
    test: Function,
}

impl Suppressor {
    pub fn new(graph: &Graph, at: [Value; 2], Suppression { traits, pair, suppresses }: &Suppression) -> Suppressor {
        Suppressor {
            traits: Function::new(graph, &at, traits),
            test: Function::new(graph, &pair.concat(), &[*suppresses]),
        }
    }

    /// The `candidates` that no earlier survivor suppresses, up to the writer's limit.
    ///
    /// # Safety
    /// The context is as `PassCode::run` requires.
    pub unsafe fn survivors(&self, context: &Context<'_>, writer: &Writer, candidates: &[u64]) -> Result<Vec<u64>> {
        let (limit, most) = (writer.limit(context), MAX_LANES.min(candidates.len()).max(1));
        let (mut survivors, mut kept) = (Vec::new(), Vec::<u64>::new());
        // SAFETY: the caller's promise, and no run has more lanes than were prepared.
        unsafe {
            let mut traits = self.traits.prepare(context.arguments, most)?;
            let mut test = self.test.prepare(context.arguments, most)?;
            let parts = traits.outputs().len();
            for candidates in candidates.chunks(most) {
                writer.run_at(context, &mut traits, candidates);
                let (len, mut is_lost) = (candidates.len(), [0u8; MAX_LANES]);
                let mut strike = |own: &[u64], from: usize, is_lost: &mut [u8]| {
                    for (part, (later, bytes)) in traits.outputs().enumerate() {
                        moves::fill(bytes, test.spare(part), own[part], len - from);
                        test.point(parts + part, later.add(from * bytes));
                    }
                    test.run(len - from);
                    is_lost[from..]
                        .iter_mut()
                        .zip(lanes::<u8>(test.output(0), len - from))
                        .for_each(|(any, hit)| *any |= hit);
                };
                kept.chunks_exact(parts).for_each(|own| strike(own, 0, &mut is_lost));
                for (lane, &index) in candidates.iter().enumerate() {
                    if survivors.len() == limit {
                        return Ok(survivors);
                    } else if is_lost[lane] == 0 {
                        survivors.push(index);
                        kept.extend((0..parts).map(|part| traits.get(part, lane)));
                        strike(&kept[kept.len() - parts..], lane, &mut is_lost);
                    }
                }
            }
        }
        Ok(survivors)
    }
}
