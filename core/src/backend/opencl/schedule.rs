//! The launches of a call. The items of a batch share those in which they have the same kernels and as many groups.

use gridfuse_codegen::ir::{Pass, Program};
use gridfuse_codegen::opencl::{Launches, OFFSET_BITS};
use smallvec::SmallVec;

use super::build::Built;
use super::launch::{Step, Words};
use super::scratch::SHARED_BYTES;
use crate::backend::Work;

/// Some drivers take no more along a launch's second dimension.
const MAX_ITEMS: usize = 65_535;

/// An item's arguments, and its launches for one pass.
type Planned<'a> = (&'a [u64], Launches);

#[derive(Default)]
pub(super) struct Schedule<'a> {
    pub steps: Vec<Step<'a>>,
    /// The words that kernels take in a buffer.
    pub staged: Vec<u64>,
    /// The bytes of plain scratch, and of zeroed.
    pub scratch: [u64; 2],
}

impl<'a> Schedule<'a> {
    /// Adds a work's waves. Output `i` of the call starts at word `offsets[i]` of the results.
    pub fn add(
        &mut self,
        (work, built): (&'a Work<'_>, &'a Built),
        waves: &[usize],
        includes: fn(&Program, &Pass) -> bool,
        offsets: &[usize],
    ) {
        let passes: SmallVec<[_; 4]> = work.passes(includes).collect();
        let mut items = work.items().enumerate();
        for &count in waves {
            let wave: SmallVec<[_; 1]> = items.by_ref().take(count).collect();
            for &pass in &passes {
                let plan = |&(item, arguments): &(usize, &'a [u64])| {
                    (arguments, built.script.launches(pass, arguments, &offsets[work.outputs_of(item).start..], count))
                };
                let mut planned = Vec::from_iter(wave.iter().filter(|(_, own)| !pass.1.is_empty(own)).map(plan));
                if work.program.is_batched {
                    planned.sort_by(|a, b| outline(a).cmp(outline(b)));
                    planned.chunk_by(|a, b| outline(a).eq(outline(b))).for_each(|alike| self.add_alike(built, alike));
                } else {
                    planned.into_iter().for_each(|only| self.add_alone(built, only));
                }
            }
        }
    }

    fn need_scratch(&mut self, bytes: [u64; 2]) {
        self.scratch = [0, 1].map(|kind| self.scratch[kind].max(bytes[kind]));
    }

    fn add_alone(&mut self, built: &'a Built, (arguments, own): Planned<'_>) {
        self.need_scratch([own.plain_bytes, own.zeroed_bytes]);
        for launch in own.list {
            let form = &built.script.kernels[launch.kernel];
            let buffers = form.views.iter().map(|view| view.address(arguments) >> OFFSET_BITS).collect();
            let words = if form.is_staged {
                self.staged.extend(&launch.words);
                Words::Staged((self.staged.len() - launch.words.len()) as u64)
            } else {
                Words::Own(launch.words)
            };
            self.steps.push(Step { built, kernel: launch.kernel, groups: [launch.groups as usize, 1], words, buffers });
        }
    }

    /// Items with one outline, as many at a time as the scratch has room for.
    fn add_alike(&mut self, built: &'a Built, mut items: &[Planned<'_>]) {
        while !items.is_empty() {
            let (mut starts, mut end) = (Vec::new(), [0u64; 2]);
            for (_, own) in items.iter().take(MAX_ITEMS) {
                let next = [end[0].saturating_add(own.plain_bytes), end[1].saturating_add(own.zeroed_bytes)];
                if !starts.is_empty() && next[0].max(next[1]) > SHARED_BYTES {
                    break;
                }
                starts.push(std::mem::replace(&mut end, next));
            }
            self.need_scratch(end);
            (0..items[0].1.list.len()).for_each(|launch| self.add_shared(built, items, &starts, launch));
            items = &items[starts.len()..];
        }
    }

    /// One launch of each item whose scratch has a start. A step ends when its kernel has no room for more buffers.
    fn add_shared(&mut self, built: &'a Built, items: &[Planned<'_>], starts: &[[u64; 2]], launch: usize) {
        let first_step = self.steps.len();
        for ((arguments, own), start) in items.iter().zip(starts) {
            let launch = &own.list[launch];
            let form = &built.script.kernels[launch.kernel];
            let numbers = || form.views.iter().map(|view| view.address(arguments) >> OFFSET_BITS);
            let has_room = |step: &Step<'_>| {
                step.buffers.len() + numbers().filter(|own| !step.buffers.contains(own)).count() <= form.buffers
            };
            if !self.steps[first_step..].last().is_some_and(has_room) {
                let (words, groups) = (Words::Staged(self.staged.len() as u64), [launch.groups as usize, 0]);
                self.steps.push(Step { built, kernel: launch.kernel, groups, words, buffers: SmallVec::new() });
            }
            let step = self.steps.last_mut().expect("there is one with room");
            step.groups[1] += 1;
            self.staged.extend(launch.words.iter().chain(start));
            for number in numbers() {
                let place = step.buffers.iter().position(|&known| known == number).unwrap_or_else(|| {
                    step.buffers.push(number);
                    step.buffers.len() - 1
                });
                self.staged.push(place as u64);
            }
        }
    }
}

fn outline<'a>((_, own): &'a Planned<'_>) -> impl Iterator<Item = (usize, u64)> + 'a {
    own.list.iter().map(|launch| (launch.kernel, launch.groups))
}
