//! All that is decided about one kernel: its walk, its blocks, its shared memory, and a method for each sink.

use std::fmt;

use super::gathers::{Lut, luts};
use super::prefetch::prefetchers;
use super::survey::indexed_tables;
use super::tuning::*;
use super::{BlockShape, Layout, Parameters, Policy, Survey};
use crate::cuda::method::{Method, Planner};
use crate::cuda::walk::{self, Walk};
use crate::ir::{Bundle, Pass, Table, View};

#[derive(Debug)]
pub(crate) struct Schedule {
    pub survey: Survey,
    pub layout: Layout,
    pub walk: Box<dyn Walk>,
    pub block: BlockShape,
    /// One for each sink, unless that is standalone, and so the walk itself.
    pub methods: Vec<Box<dyn Method>>,
    /// The tables of arguments that pixels' values index, and the offsets of their copies in shared memory. The lanes
    /// of a warp would read a parameter one after another.
    pub tables: Vec<(Table, u32)>,
    /// The images that pixels' values index, and the offsets of their copies in shared memory.
    pub luts: Vec<(Lut, u32)>,
    /// Where the block folds its states: a flag, and from 16 bytes on, a state for each warp.
    pub staging: u32,
    /// Dynamic shared memory in all.
    pub shared_bytes: u32,
}

/// What a sink knows when it chooses its method.
pub(crate) struct Planning<'a> {
    pub pass: &'a Pass,
    pub survey: &'a Survey,
    pub layout: Layout,
    pub block: BlockShape,
    /// See [`Walk::has_whole_warps`].
    pub has_whole_warps: bool,
    /// See [`Walk::packed_chunks`].
    pub packed_chunks: &'a [Bundle],
    /// The sink's place in the pass, which its C++ names end with.
    pub number: usize,
    shared_bytes: u32,
}

impl Planning<'_> {
    /// Reserves shared memory, and gives its offset.
    pub fn take_shared(&mut self, bytes: u32) -> u32 {
        let offset = self.shared_bytes;
        self.shared_bytes += bytes.next_multiple_of(16);
        offset
    }

    pub fn shared_left(&self) -> u32 {
        self.survey.chip.shared_bytes.saturating_sub(self.shared_bytes)
    }
}

impl Schedule {
    pub fn new(pass: &Pass, survey: &Survey, layout: Layout) -> Schedule {
        let walk = walk::plan(pass, survey, layout);
        let (block, has_whole_warps, packed_chunks) = (walk.block(), walk.has_whole_warps(), walk.packed_chunks());
        let mut planning = Planning {
            pass,
            survey,
            layout,
            block,
            has_whole_warps,
            packed_chunks,
            number: 0,
            shared_bytes: block.shared_bytes,
        };
        let largest = survey.demands.iter().map(|demand| demand.state_bytes).fold(MAX_JOINT_BYTES, u32::max);
        let (warps, row) = (block.threads / 32, survey.demands.iter().map(|it| it.staging_row).fold(0, u32::max));
        let staging_bytes = (warps * largest).max((warps + 1) * row);
        let staging = if survey.is_persistent() { planning.take_shared(16 + staging_bytes) } else { 0 };

        // Whatever follows has another way if there is no room.
        let (mut tables, mut shared_luts, mut methods) = (Vec::new(), Vec::new(), Vec::new());
        for table in indexed_tables(pass) {
            if table.len * 8 <= planning.shared_left().min(MAX_SHARED_TABLE_BYTES) {
                tables.push((table, planning.take_shared(table.len * 8)));
            }
        }
        for lut in luts(pass) {
            let bytes = lut.entries * lut.entry_bytes();
            if bytes <= planning.shared_left() / 4 {
                shared_luts.push((lut, planning.take_shared(bytes)));
            }
        }
        for (number, sink) in pass.sinks.iter().enumerate() {
            planning.number = number;
            methods.extend(Planner::of(sink).method(&mut planning));
        }
        let (survey, shared_bytes) = (survey.clone(), planning.shared_bytes);
        Schedule { survey, layout, walk, block, methods, tables, luts: shared_luts, staging, shared_bytes }
    }

    /// The width of each access to a chunk of so many pixels of an operand.
    pub fn access_bytes(&self, view: View, lanes: u32) -> u32 {
        self.layout.access_bytes(&self.survey, view, lanes)
    }

    /// The blocks of a grid that fills the GPU once, if so many are `resident` on a multiprocessor.
    pub fn filling_blocks(&self, policy: Policy, resident: u32) -> u32 {
        let filling = policy.blocks_per_multiprocessor.unwrap_or(self.block.filling);
        self.survey.chip.multiprocessors * filling.min(resident).max(1)
    }

    /// The members of `p`. They are never staged, so a kernel may read them before the one before it has ended.
    pub fn walk_parameters(&self, list: &mut Parameters<'_>) {
        list.zeroed("GridSync", "sync", |_, _| (2, 8));
        list.word("prefetchers", |call, _| prefetchers(&self.survey, call.arguments));
        list.word("rows", |call, _| call.rows);
        list.word("cols", |call, _| call.cols);
        self.walk.parameters(list);
    }

    /// The first members of `a`.
    pub fn method_parameters(&self, list: &mut Parameters<'_>) {
        for (number, method) in self.methods.iter().enumerate() {
            list.number = Some(number);
            method.parameters(list);
        }
    }

    pub fn techniques(&self) -> Vec<&'static str> {
        let mut names = self.walk.techniques();
        names.extend(self.layout.order.has_waves().then_some("waves"));
        names.extend(self.methods.iter().flat_map(|method| method.techniques()));
        names.extend(self.luts.iter().map(|_| "shared look-up table"));
        let aligned = self.survey.gathered.iter().filter(|&&view| self.layout.has_aligned_pixels(&self.survey, view));
        names.extend(aligned.map(|_| "whole-pixel gathers"));
        names
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (BlockShape { threads, lanes, .. }, walk, bytes) = (self.block, &self.walk, self.shared_bytes);
        write!(f, "{walk}; {threads} threads a block, {lanes} pixels a thread, {bytes} B of shared memory")
    }
}
