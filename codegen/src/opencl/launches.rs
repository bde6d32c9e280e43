//! The launches of one pass, fitted to a call's sizes.

use super::split::SPILLED_SLOT;
use super::writer::{KernelId, Word};
use super::{Script, Target};
use crate::ir::{Cells, Grouping, Shape, Slot, View};

/// An address in an argument block has an offset in so many low bits, and the number of a buffer above them.
pub const OFFSET_BITS: u32 = 40;
/// Scratch is handed out in multiples of this.
const GRAIN: u64 = 256;
/// Every kernel's groups loop, and a cursor that steps by all of them stays within 32 bits.
const MAX_ITEMS: u64 = 1 << 26;

/// What runs one pass, in order.
#[derive(Debug, Default)]
pub struct Launches {
    /// At least one.
    pub list: Vec<Launch>,
    /// The bytes of scratch that may hold anything.
    pub plain_bytes: u64,
    /// The bytes of scratch that hold zeros, and that the last launch leaves so.
    pub zeroed_bytes: u64,
}

/// One run of a [`Kernel`](super::Kernel), for one item.
#[derive(Debug)]
pub struct Launch {
    /// Its place among the script's kernels.
    pub kernel: usize,
    /// How many work-groups there are.
    pub groups: u64,
    /// At least one.
    pub words: Vec<u64>,
}

pub(super) struct Planner<'a> {
    script: &'a Script,
    pub target: Target,
    /// The first two words of every launch.
    pub rows: u64,
    pub cols: u64,
    /// Other items of a batch run beside this one, if their launches have as many groups.
    pub has_company: bool,
    shape: Shape,
    arguments: &'a [u64],
    offsets: &'a [usize],
    /// The words of the views that lie in scratch.
    spilled: Vec<u64>,
    launches: Launches,
}

impl<'a> Planner<'a> {
    pub fn new(
        script: &'a Script,
        shape: Shape,
        spilled: &[View],
        (arguments, offsets): (&'a [u64], &'a [usize]),
    ) -> Self {
        let ((rows, cols), target, launches) = (shape.get(arguments), script.target, Launches::default());
        let mut planner = Planner {
            script,
            target,
            rows,
            cols,
            has_company: false,
            shape,
            arguments,
            offsets,
            spilled: Vec::new(),
            launches,
        };
        for view in spilled {
            let pitch = cols * view.pixel_bytes() as u64;
            let offset = planner.plain(rows, pitch);
            planner.spilled.extend([offset, pitch, rows, cols]);
        }
        planner
    }

    pub fn share_with(&mut self, items: usize) {
        self.target.units = (self.target.units as usize).div_ceil(items) as u32;
        self.has_company = items > 1;
    }

    pub fn finish(self) -> Launches {
        self.launches
    }

    pub fn word(&self, slot: Slot) -> u64 {
        slot.checked_sub(SPILLED_SLOT).map_or_else(|| self.arguments[slot as usize], |own| self.spilled[own as usize])
    }

    pub fn cells(&self, grouping: Grouping) -> Cells {
        grouping.cells(self.shape, self.arguments)
    }

    /// The offset of scratch for so many items of so many bytes. It saturates, so an absurd size fails as an allocation.
    pub fn plain(&mut self, count: u64, bytes: u64) -> u64 {
        take(&mut self.launches.plain_bytes, count, bytes)
    }

    pub fn zeroed(&mut self, count: u64, bytes: u64) -> u64 {
        take(&mut self.launches.zeroed_bytes, count, bytes)
    }

    /// The offset of an output among the results, if there is one.
    pub fn results(&self, output: Option<usize>) -> u64 {
        output.map_or(0, |output| 8 * self.offsets[output] as u64)
    }

    /// The groups of a kernel that so many work-items make.
    pub fn groups(&self, kernel: KernelId, items: u64) -> u64 {
        items.clamp(1, MAX_ITEMS).div_ceil(kernel.group.into())
    }

    /// Adds a launch with a value for each of the kernel's own parameters.
    pub fn launch(&mut self, kernel: KernelId, items: u64, parameters: &[u64]) {
        let own = &self.script.kernels[kernel.index];
        assert_eq!(parameters.len(), own.parameters, "the parameters of {}", own.name);
        let argument = |&word: &Word| match word {
            Word::Slot(slot) => self.word(slot),
            Word::Offset(slot) => self.word(slot) % (1 << OFFSET_BITS),
        };
        let words =
            [self.rows, self.cols].into_iter().chain(parameters.iter().copied()).chain(own.words.iter().map(argument));
        self.launches.list.push(Launch {
            kernel: kernel.index,
            groups: self.groups(kernel, items),
            words: words.collect(),
        });
    }
}

fn take(used: &mut u64, count: u64, bytes: u64) -> u64 {
    let end = used.saturating_add(count.saturating_mul(bytes).div_ceil(GRAIN).saturating_mul(GRAIN));
    std::mem::replace(used, end)
}
