//! Keys with their states.

use super::LANES;
use crate::Result;
use crate::backend::cpu::buffer::reserve;
use crate::backend::cpu::code::Evaluator;

pub(super) struct Records {
    pub keys: Vec<u32>,
    /// The bits of each part of each state.
    pub words: Vec<u64>,
    parts: usize,
}

impl Records {
    pub fn new(parts: usize) -> Records {
        Records { keys: Vec::new(), words: Vec::new(), parts }
    }

    pub fn reserve(&mut self, more: usize) -> Result<()> {
        reserve(&mut self.keys, more)?;
        reserve(&mut self.words, more * self.parts)
    }

    pub fn push(&mut self, key: u32, state: impl Iterator<Item = u64>) {
        self.keys.push(key);
        self.words.extend(state);
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.words.clear();
    }

    pub fn state(&self, record: usize) -> &[u64] {
        &self.words[record * self.parts..][..self.parts]
    }

    /// A copy whose keys rise. Equal keys keep their order.
    pub fn sorted(&self) -> Result<Records> {
        let (mut order, mut sorted) = (Vec::new(), Records::new(self.parts));
        reserve(&mut order, self.keys.len())?;
        order.extend(self.keys.iter().zip(0u32..).map(|(&key, record)| u64::from(key) << 32 | u64::from(record)));
        order.sort_unstable();
        sorted.reserve(order.len())?;
        order
            .into_iter()
            .for_each(|both| sorted.push((both >> 32) as u32, self.state(both as u32 as usize).iter().copied()));
        Ok(sorted)
    }

    /// From record `first` on, combines neighbours that have one key, in pairs, until none are left.
    ///
    /// # Safety
    /// The combiner takes two states, and has [`LANES`] lanes.
    pub unsafe fn fold_neighbours(&mut self, first: usize, combiner: &mut Evaluator<'_>) {
        let (parts, mut targets) = (self.parts, Vec::with_capacity(LANES));
        loop {
            let (len, mut from, mut to) = (self.keys.len(), first, first);
            while from < len {
                let is_pair = self.keys.get(from + 1) == Some(&self.keys[from]);
                if is_pair {
                    let both = self.words[from * parts..][..2 * parts].iter().enumerate();
                    // SAFETY: there are fewer targets than lanes.
                    both.for_each(|(input, &word)| unsafe { combiner.set(input, targets.len(), word) });
                    targets.push(to);
                } else if from != to {
                    self.words.copy_within(from * parts..(from + 1) * parts, to * parts);
                }
                self.keys[to] = self.keys[from];
                (from, to) = (from + 1 + usize::from(is_pair), to + 1);
                if targets.len() == LANES || (from == len && !targets.is_empty()) {
                    // SAFETY: each target has a lane.
                    unsafe {
                        combiner.run(targets.len());
                        for (lane, target) in targets.drain(..).enumerate() {
                            (0..parts).for_each(|part| self.words[target * parts + part] = combiner.get(part, lane));
                        }
                    }
                }
            }
            self.keys.truncate(to);
            self.words.truncate(to * parts);
            if to == len {
                return;
            }
        }
    }
}
