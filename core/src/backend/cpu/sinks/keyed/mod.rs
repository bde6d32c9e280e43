//! Folds by key. Each task leaves a record for each key that it has met, and those are merged in the tasks' order.

mod records;

use gridfuse_codegen::ir::{self, Graph, Shape};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::target::Finish;
use super::{Context, SinkCode, SinkRun, SinkWorker, per_pixel};
use crate::Result;
use crate::backend::cpu::area::{Area, Span};
use crate::backend::cpu::buffer::{HostBuffer, reserve};
use crate::backend::cpu::code::{Builder, Evaluator, Function, Machine, Register};
use crate::backend::cpu::loops::monoid::{self, Gather, Run};
use crate::backend::cpu::loops::{lanes, lanes_mut, moves};
use crate::backend::cpu::raster::Planes;
use records::Records;

/// About so many cells are merged and finished by one thread at a time.
const CELLS_OF_A_TASK: usize = 1 << 13;
/// The most states that are combined at once.
const LANES: usize = 256;

pub struct Keyed {
    key: Register,
    /// Each part of one pixel's state, with the bytes of its lanes.
    own: Vec<(Register, usize)>,
    identity: Vec<u64>,
    /// If each part combines by itself, a loop for each.
    gathers: Option<Vec<Gather>>,
    combine: Function,
    finish: Finish,
    grid: Shape,
}

impl Keyed {
    pub fn new(graph: &Graph, builder: &mut Builder, sink: &ir::Keyed) -> Keyed {
        let ir::Reduce { fold, target, .. } = &sink.reduce;
        let gather = |(op, &part)| monoid::gather(op, graph.ty(part));
        Keyed {
            key: per_pixel(builder, sink.key),
            own: fold.stepped.iter().map(|&part| (per_pixel(builder, part), graph.ty(part).bytes())).collect(),
            identity: fold
                .identity
                .iter()
                .map(|&part| graph.as_const(part).expect("an identity is constant"))
                .collect(),
            gathers: fold.monoids(graph).and_then(|ops| ops.into_iter().zip(&fold.left).map(gather).collect()),
            combine: Function::new(graph, &[&fold.left[..], &fold.right].concat(), &fold.combined),
            finish: Finish::new(graph, &fold.left, &fold.finished, target),
            grid: sink.grid(),
        }
    }
}

impl SinkCode for Keyed {
    fn cost(&self) -> usize {
        8 * (self.own.len() + 1)
    }

    fn ignores_rows(&self) -> bool {
        true
    }

    unsafe fn start<'a>(&'a self, context: &'a Context) -> Result<Box<dyn SinkRun + 'a>> {
        let (rows, cols) = self.grid.get(context.arguments);
        let grid = Area::sized(rows as usize, cols as usize);
        Ok(Box::new(Tally { sink: self, context, grid, of_tasks: Mutex::default() }))
    }
}

struct Tally<'a> {
    sink: &'a Keyed,
    context: &'a Context<'a>,
    grid: Area,
    /// Each task with its records, whose keys rise.
    of_tasks: Mutex<Vec<(usize, Records)>>,
}

impl Tally<'_> {
    fn combiner(&self) -> Result<Evaluator<'_>> {
        // SAFETY: `start` vouched for the context.
        unsafe { self.sink.combine.prepare(self.context.arguments, LANES) }
    }

    /// Merges and delivers some whole rows of cells.
    fn finish_rows(&self, rows: Span, of_tasks: &[(usize, Records)]) -> Result<()> {
        let (Keyed { own, identity, finish, .. }, area) = (self.sink, Area { rows, ..self.grid });
        let first = rows.start as usize * area.cols.len();
        let mut states = Planes::new(&Vec::from_iter(own.iter().map(|&(_, bytes)| bytes)));
        states.cover(area)?;
        let mut combiner = self.combiner()?;
        let state = |part: usize, key: u32| states.start(part).wrapping_add((key as usize - first) * own[part].1);
        // SAFETY: the planes cover these cells, which no other thread has. A task has each key once.
        unsafe {
            (0..own.len()).for_each(|part| moves::fill(own[part].1, states.start(part), identity[part], area.len()));
            for (_, records) in of_tasks {
                let [start, end] =
                    [first, first + area.len()].map(|key| records.keys.partition_point(|&it| (it as usize) < key));
                for (keys, start) in records.keys[start..end].chunks(LANES).zip((start..).step_by(LANES)) {
                    for (lane, &key) in keys.iter().enumerate() {
                        for (part, &word) in records.state(start + lane).iter().enumerate() {
                            combiner.set(part, lane, moves::word(own[part].1, state(part, key)));
                            combiner.set(own.len() + part, lane, word);
                        }
                    }
                    combiner.run(keys.len());
                    for (lane, &key) in keys.iter().enumerate() {
                        (0..own.len())
                            .for_each(|part| moves::set_word(own[part].1, state(part, key), combiner.get(part, lane)));
                    }
                }
            }
            finish.prepare(self.context, self.grid)?.deliver(area, |part| states.raster(part));
        }
        Ok(())
    }
}

impl SinkRun for Tally<'_> {
    fn worker(&self) -> Result<Box<dyn SinkWorker + '_>> {
        let places =
            HostBuffer::array(if self.sink.gathers.is_some() { self.grid.len() } else { 0 }, size_of::<u32>())?;
        let (records, combiner) = (Records::new(self.sink.own.len()), self.combiner()?);
        Ok(Box::new(Clerk { tally: self, task: 0, records, places, runs: Vec::new(), combiner }))
    }

    fn finish(&self) -> Result<()> {
        if self.grid.len() == 0 {
            return Ok(());
        }
        let mut of_tasks = std::mem::take(&mut *self.of_tasks.lock());
        of_tasks.sort_unstable_by_key(|&(task, _)| task);
        let bands = Vec::from_iter(self.grid.rows.chunks(CELLS_OF_A_TASK.div_ceil(self.grid.cols.len())));
        bands.into_par_iter().try_for_each(|rows| self.finish_rows(rows, &of_tasks))
    }
}

struct Clerk<'a> {
    tally: &'a Tally<'a>,
    task: usize,
    records: Records,
    /// With loops for the parts, each key's place among the records plus one, or 0.
    places: HostBuffer,
    runs: Vec<Run>,
    combiner: Evaluator<'a>,
}

impl Clerk<'_> {
    /// Finds the runs of one key, and each one's record.
    fn find_runs(&mut self, keys: &[u32]) -> Result<()> {
        // SAFETY: there is a place for each cell.
        let places = unsafe { lanes_mut::<u32>(self.places.start(), self.tally.grid.len()) };
        self.records.reserve(keys.len())?;
        self.runs.clear();
        let mut start = 0;
        while let Some(&key) = keys.get(start) {
            let end = start + monoid::run_length(&keys[start..]);
            if let Some(place) = places.get_mut(key as usize) {
                if *place == 0 {
                    self.records.push(key, self.tally.sink.identity.iter().copied());
                    *place = self.records.keys.len() as u32;
                }
                self.runs.push(Run { lanes: start..end, record: *place as usize - 1 });
            }
            start = end;
        }
        Ok(())
    }
}

impl SinkWorker for Clerk<'_> {
    fn begin_task(&mut self, task: usize, _: Area) -> Result<()> {
        self.task = task;
        Ok(())
    }

    unsafe fn after(&mut self, machine: &mut Machine, patch: Area) -> Result<()> {
        let Keyed { key, own, gathers, .. } = self.tally.sink;
        // SAFETY: the code has just written the keys and the states.
        unsafe {
            let keys = lanes::<u32>(machine.place(*key), patch.len());
            if let Some(gathers) = gathers {
                self.find_runs(keys)?;
                for (part, gather) in gathers.iter().enumerate().filter(|_| !self.runs.is_empty()) {
                    gather(machine.place(own[part].0), &self.runs, &mut self.records.words[part..], own.len());
                }
                return Ok(());
            }
            let first = self.records.keys.len();
            self.records.reserve(keys.len())?;
            for (lane, &key) in keys.iter().enumerate().filter(|&(_, &key)| (key as usize) < self.tally.grid.len()) {
                let part = |&(register, bytes): &(Register, usize)| {
                    moves::word(bytes, machine.place(register).add(lane * bytes))
                };
                self.records.push(key, own.iter().map(part));
            }
            self.records.fold_neighbours(first, &mut self.combiner);
        }
        Ok(())
    }

    unsafe fn end_task(&mut self, _: &mut Machine) -> Result<()> {
        let mut sorted = self.records.sorted()?;
        // SAFETY: there is a place for each cell if the parts have loops, and the combiner has its lanes.
        unsafe {
            match self.tally.sink.gathers {
                Some(_) => {
                    sorted.keys.iter().for_each(|&key| self.places.start().cast::<u32>().add(key as usize).write(0))
                }
                None => sorted.fold_neighbours(0, &mut self.combiner),
            }
        }
        self.records.clear();
        let mut of_tasks = self.tally.of_tasks.lock();
        reserve(&mut of_tasks, 1)?;
        of_tasks.push((self.task, sorted));
        Ok(())
    }
}
