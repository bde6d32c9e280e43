//! The order in which a kernel calls on its methods.

use std::cell::Cell;

use crate::cuda::emit::spelling::register;
use crate::cuda::emit::{Emitter, say};
use crate::cuda::method::{GroupMethod, Method};
use crate::cuda::plan::Choice;
use crate::cuda::site::{Chunk, Fill, Group, Name, Place};
use crate::ir::BURST;

impl<'a> Emitter<'a> {
    pub(crate) fn each_method(&mut self, mut call: impl FnMut(&'a dyn Method, &mut Self)) {
        self.methods().for_each(|method| call(method, self));
    }

    pub(super) fn methods(&self) -> impl Iterator<Item = &'a dyn Method> + use<'a> {
        self.schedule.methods.iter().map(|method| &**method)
    }

    pub(crate) fn begin_methods(&mut self) {
        if self.schedule.survey.is_persistent() {
            say!(self, "[[maybe_unused]] u8* const staging = shared_memory() + {};", self.schedule.staging + 16);
        }
        self.each_method(|method, e| method.begin(e));
        if self.methods().any(|method| method.begins_in_shared_memory()) {
            say!(self, "__syncthreads();");
        }
        if self.methods().any(|method| method.running_fold().is_some()) {
            say!(self, "u32 steps = 0;");
        }
    }

    /// Before a thread takes up to so many pixels: closes the bursts that have no room for them.
    pub(super) fn make_room(&mut self, pixels: u32) {
        let folds: Vec<_> = self.methods().filter_map(|method| method.running_fold()).collect();
        if !folds.is_empty() {
            self.block(&format!("if ((steps += {pixels}) > {BURST})"), |e| {
                say!(e, "steps = {pixels};");
                folds.into_iter().for_each(|fold| fold.close_burst(e, "0"));
            });
        }
    }

    /// Hands the methods a chunk, whose pixels of each loaded view have been named.
    pub(super) fn feed(&mut self, place: Place, fill: Fill, cell: Option<Name>) {
        let index = if let Place::Linear { index } = place {
            index
        } else {
            let [row, col] = place.coordinates();
            say!(self, "const u64 index = {row} * p.cols + {col};");
            "index"
        };
        let lanes = if fill == Fill::Single { 1 } else { self.schedule.block.lanes };
        let chunk = &Chunk { place, index, lanes, fill, cell };
        let is_inside = if let Fill::Ragged { live } = fill { Some(format!("x < {live}")) } else { None };
        self.at_edge(place, is_inside, |e| {
            e.each_method(|method, e| method.open_chunk(e, chunk));
            e.each_lane(lanes, |e| {
                e.schedule.walk.choice().into_iter().for_each(|choice| e.compute_chosen(choice));
                e.compute(&e.methods().flat_map(|method| method.inputs(e.graph)).collect::<Vec<_>>());
                e.each_method(|method, e| method.lane(e));
                if let (Fill::Ragged { live }, true) = (fill, e.schedule.survey.is_persistent()) {
                    say!(e, "if (x >= {live}) continue;");
                }
                e.each_method(|method, e| method.pixel(e, chunk));
            });
            e.each_method(|method, e| method.close_chunk(e, chunk));
        });
    }

    fn compute_chosen(&mut self, Choice { condition, chosen }: &Choice) {
        let condition = self.compute(&[*condition]).remove(0);
        chosen.iter().for_each(|&value| say!(self, "{} chosen_{value} = 0;", register(self.graph.ty(value))));
        self.block(&format!("if ({condition})"), |e| {
            chosen.iter().zip(e.compute(chosen)).for_each(|(value, name)| say!(e, "chosen_{value} = {name};"));
        });
        chosen.iter().for_each(|&value| self.bind(value, format!("chosen_{value}")));
    }

    pub(super) fn group_methods(&self, is_whole: bool) -> Vec<&'a dyn GroupMethod> {
        self.methods().filter_map(|method| method.in_group()).filter(|method| method.is_whole() == is_whole).collect()
    }

    /// Declares `group` from its cell, the block's rank and the count of blocks.
    pub(super) fn name_group(&mut self, members: &str, [cell_row, cell_col]: [Name; 2], is_whole: bool) -> Group {
        say!(self, "const BlockGroup group{{{members}}};");
        Group { name: "group", cell_row, cell_col, is_whole, first_busy: Cell::new(0) }
    }

    /// Finishes the results that a group of blocks shares.
    pub(super) fn finish_group(&mut self, group: &Group) {
        let methods = self.group_methods(group.is_whole);
        self.block_then("auto flush = [&]() INLINED", ";", |e| {
            methods.iter().for_each(|method| method.flush(e, group))
        });
        let mut folding = methods.iter().filter(|method| method.folds());
        match folding.next() {
            Some(first) => first.fold(self, group, "flush"),
            None => say!(self, "__syncthreads();\nflush();"),
        }
        for method in folding {
            say!(self, "__syncthreads();");
            method.fold(self, group, "[] {}");
        }
        if let Some(tickets) = methods.iter().find_map(|method| method.tickets()) {
            let head = format!("if (is_last_block({tickets} + {0}.cell, {0}.size, (u32*)(staging - 16)))", group.name);
            self.block(&head, |e| methods.iter().for_each(|method| method.finish_in_last_block(e, group)));
        }
    }

    pub(crate) fn finish_methods(&mut self) {
        if !self.group_methods(true).is_empty() {
            let group = self.name_group("0, grid.block, grid.blocks", ["0", "0"], true);
            self.finish_group(&group);
        }
        self.each_method(|method, e| method.finish(e));
        let waiting: Vec<_> = self.methods().filter_map(|method| method.after_barrier()).collect();
        if !waiting.is_empty() {
            self.waiting(|_| true, "grid_barrier(grid, p.sync);");
            waiting.into_iter().for_each(|method| method.finish_after_barrier(self));
        }
    }
}
