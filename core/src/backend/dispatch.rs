//! What a back end is asked to run.

use std::ops::Range;
use std::slice::{ChunksExact, ChunksExactMut};

use gridfuse_codegen::cuda::Policy;
use gridfuse_codegen::ir::{Intermediate, Pass, Program};
use smallvec::SmallVec;

use super::stats::Counters;
use super::{Buffer, Code};
use crate::{Error, Result};

/// The programs of one call, with their arguments. None reads what another writes.
pub(crate) struct Dispatch<'a> {
    pub works: SmallVec<[Work<'a>; 1]>,
    /// Which passes to run.
    pub includes: fn(&Program, &Pass) -> bool,
    /// The buffers in which the arguments' views lie.
    pub borrows: &'a [Borrow],
    /// Some view lies in memory that no buffer stands for.
    pub has_foreign_memory: bool,
    /// The outputs are fetched later, perhaps after more work has been enqueued.
    pub detached: bool,
    /// If not, code that is not in memory is [`Error::NotCompiled`].
    pub may_compile: bool,
    pub policy: Policy,
    pub counters: &'a Counters,
}

/// A buffer that a call reads or writes, and that stays borrowed until the call has been enqueued.
#[derive(Clone, Copy)]
pub(crate) struct Borrow {
    pub buffer: *const dyn Buffer,
    pub writes: bool,
}

/// A program, and the items that it runs on.
pub(crate) struct Work<'a> {
    pub program: &'a Program,
    /// What [`compile`](super::Backend::compile) made of it.
    pub code: &'a Code,
    /// The argument block of each item, with room for [the intermediates](add_intermediates).
    pub arguments: &'a mut [u64],
    pub count: usize,
    /// Its code must serve any later items too. If not, it has one item.
    pub is_batched: bool,
    /// Where the first item's outputs are among the call's. Those of the others follow.
    pub first_output: usize,
}

impl<'a> Work<'a> {
    /// The argument block of each item.
    pub fn items(&self) -> ChunksExact<'_, u64> {
        self.arguments.chunks_exact(self.arguments.len() / self.count)
    }

    pub fn items_mut(&mut self) -> ChunksExactMut<'_, u64> {
        self.arguments.chunks_exact_mut(self.arguments.len() / self.count)
    }

    /// Where an item's outputs are among the call's.
    pub fn outputs_of(&self, item: usize) -> Range<usize> {
        let each = self.program.outputs.len();
        self.first_output + item * each..self.first_output + (item + 1) * each
    }

    /// Whether a pass has pixels in any item.
    pub fn has_pixels(&self, pass: &Pass) -> bool {
        self.items().any(|arguments| !pass.is_empty(arguments))
    }

    /// The included passes that have pixels, each with its index.
    pub(super) fn passes(&self, includes: fn(&Program, &Pass) -> bool) -> impl Iterator<Item = (usize, &'a Pass)> {
        self.program
            .passes
            .iter()
            .enumerate()
            .filter(move |(_, pass)| self.has_pixels(pass) && includes(self.program, pass))
    }
}

impl Dispatch<'_> {
    /// Adds the intermediates of a call that will not run, all at the address 0.
    pub(crate) fn size_intermediates(&mut self) -> Result<()> {
        self.works.iter_mut().try_for_each(|work| {
            let program = work.program;
            work.items_mut().try_for_each(|arguments| add_intermediates(program, arguments, |_| Ok(0)))
        })
    }
}

/// Puts the views of a program's intermediates in one item's arguments. `allocate` gives the address of so many bytes.
pub(crate) fn add_intermediates(
    program: &Program,
    arguments: &mut [u64],
    mut allocate: impl FnMut(usize) -> Result<u64>,
) -> Result<()> {
    let mut buffers: SmallVec<[u64; 16]> = SmallVec::new();
    for Intermediate { view, shape, buffer } in &program.intermediates {
        let (rows, cols) = shape.get(arguments);
        let pitch = cols * view.pixel_bytes() as u64;
        let bytes = u128::from(rows) * u128::from(pitch);
        let bytes = isize::try_from(bytes).map_err(|_| Error::host_memory(bytes))? as u64;
        buffers.resize(buffers.len().max(buffer + 1), 0);
        buffers[*buffer] = buffers[*buffer].max(bytes);
        arguments[view.slot as usize..][..4].copy_from_slice(&[0, pitch, rows, cols]);
    }
    // Each buffer's size becomes its address.
    for buffer in &mut buffers {
        *buffer = allocate(*buffer as usize)?;
    }
    for intermediate in &program.intermediates {
        arguments[intermediate.view.slot as usize] = buffers[intermediate.buffer];
    }
    Ok(())
}
