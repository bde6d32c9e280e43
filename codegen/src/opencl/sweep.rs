//! Stores and reductions of the whole image, in one kernel. A second folds what each of its groups has left.

use super::counts::Counting;
use super::fold::Folding;
use super::values::to_word;
use super::writer::{KernelId, Parameter, Writer, plain, results, word};
use super::{Planner, Steps, chunks, tiles};
use crate::ir::{BURST, Reduce, Sink, SinkKind, Slot, Store, Value};
use crate::text::code::say;

/// The most primitives for a stack of pixels.
const MAX_STACK_WORK: u32 = 1024;

/// What a walk hands its pixels to.
pub(super) struct Sinks<'a> {
    pub stores: Vec<&'a Store>,
    folds: Vec<(Folding<'a>, &'a Reduce)>,
    /// With whether each has a table in local memory.
    counts: Vec<(Counting<'a>, bool)>,
}

/// The order in which a sweep visits its pixels.
pub(super) trait Walk: Send + Sync + 'static {
    /// Its own parameter `walk`, and how many work-items it has work for. It may change the planner's size.
    fn fit(&self, planner: &mut Planner<'_>, group: u32) -> (u64, u64);

    fn write(&self, w: &mut Writer<'_>, sinks: &Sinks<'_>);
}

/// How many pixels of these values, one under another, a work-item takes together.
pub(super) fn stack_for(w: &Writer<'_>, values: &[Value]) -> i64 {
    let cone = w.graph.cone(values.iter().copied());
    let has_loop = cone.iter().any(|&value| w.graph.loop_parts(value).is_some());
    let fits = |&stack: &u32| !has_loop && stack * w.graph.cost(&cone) <= MAX_STACK_WORK;
    [8, 4, 2].into_iter().find(fits).unwrap_or(1).into()
}

impl<'a> Sinks<'a> {
    fn of(w: &Writer<'a>, mut table_bytes: u64) -> Sinks<'a> {
        let mut sinks = Sinks { stores: Vec::new(), folds: Vec::new(), counts: Vec::new() };
        for (number, sink) in w.pass.sinks.iter().enumerate() {
            if let Sink::Store(store) = sink {
                sinks.stores.push(store);
            } else if let Sink::Reduce(sink) = sink {
                sinks.folds.push((Folding { fold: &sink.fold, number }, sink));
            } else if let Sink::Count(sink) = sink {
                let counting = Counting { sink, number };
                let left = table_bytes.checked_sub(counting.table_bytes());
                table_bytes = left.unwrap_or(table_bytes);
                sinks.counts.push((counting, left.is_some()));
            }
        }
        sinks
    }

    fn foldings(&self) -> impl Iterator<Item = Folding<'a>> + '_ {
        self.folds.iter().map(|&(folding, _)| folding)
    }

    /// A work-item takes a run of up to so many pixels, for which `origin` and `stride` have been declared.
    pub fn run(&self, w: &mut Writer<'_>, pixels: u32, body: impl FnOnce(&mut Writer<'_>)) {
        let (placed, others): (Vec<_>, Vec<_>) =
            self.foldings().partition(|folding| folding.fold.is_positional(w.graph));
        if !others.is_empty() {
            w.block(&format!("if ((steps += {pixels}) > {BURST})"), |w| {
                say!(w, "steps = {pixels};");
                others.iter().for_each(|folding| folding.close_burst(w));
            });
        }
        body(w);
        placed.iter().for_each(|folding| folding.close_burst(w));
    }

    /// Takes pixel `step` of a run, but for storing it. All that the stores need is computed, since loads come first.
    pub fn pixel(&self, w: &mut Writer<'_>) {
        self.foldings().for_each(|folding| folding.bind_burst(w));
        w.compute(&w.pass.pixel_values());
        self.foldings().for_each(|folding| folding.step(w));
        for &(counting, has_table) in &self.counts {
            if has_table { counting.count_in_table(w) } else { counting.count(w, "0") }
        }
    }

    /// Stores that pixel, a scalar at a time.
    pub fn store_pixel(&self, w: &mut Writer<'_>) {
        for store in &self.stores {
            let row = w.one(store.row);
            let to = w.pixel(store.view, [&row, "col"]);
            w.put(&store.values, |channel, ty, name| format!("{to}[{channel}] = {};", to_word(ty, name)));
        }
    }

    /// Takes a stack of pixels, one under another from row `first` of column `col`. What they share is computed once.
    pub fn stack(&self, w: &mut Writer<'_>, stack: i64) {
        let each = |w: &mut Writer<'_>, head: &str| {
            w.block(head, |w| {
                say!(w, "const u32 row = first + step;");
                self.pixel(w);
                self.store_pixel(w);
            });
        };
        say!(w, "const u64 origin = (u64)first * cols + col, stride = cols;");
        self.run(w, stack as u32, |w| {
            let whole = format!("UNROLL for (u32 step = 0; step < {stack}; ++step)");
            if stack == 1 {
                return each(w, &whole);
            }
            w.block(&format!("if (rows - first >= {stack})"), |w| each(w, &whole));
            each(w, "else ROLLED for (u32 step = 0; step < rows - first; ++step)");
        });
    }

    fn parameters(&self) -> Vec<Parameter> {
        let of_fold =
            |Folding { number, .. }| [plain("u64", &format!("partials{number}")), results(&format!("results{number}"))];
        let of_counts = self.counts.iter().flat_map(|(counting, _)| counting.parameters());
        [word("walk"), word("groups")].into_iter().chain(self.foldings().flat_map(of_fold)).chain(of_counts).collect()
    }

    fn write_sweep(&self, w: &mut Writer<'_>, walk: &dyn Walk) {
        let tabled = || self.counts.iter().filter(|(_, has_table)| *has_table).map(|&(counting, _)| counting);
        say!(w, "u32 steps = 0;");
        self.foldings().for_each(|folding| folding.declare(w));
        for counting in tabled() {
            counting.declare_table(w);
            counting.clear_table(w);
        }
        walk.write(w, self);
        tabled().for_each(|counting| counting.flush_table(w, "0"));
        for folding in self.foldings() {
            if !folding.fold.is_positional(w.graph) {
                folding.close_burst(w);
            }
            folding.fold_team(w, "GROUP");
            let partial = |part| format!("partials{}[{part} * groups + get_group_id(0)]", folding.number);
            w.block("if (MEMBER == 0)", |w| folding.save(w, partial));
        }
    }

    /// Each fold has a group of its own. The others fold nothing beside it: some drivers mishandle a barrier in a branch.
    fn write_finish(&self, w: &mut Writer<'_>) {
        self.counts.iter().for_each(|(counting, _)| counting.finish(w, "1"));
        for (group, &(folding, sink)) in self.folds.iter().enumerate() {
            w.block("", |w| {
                say!(w, "const u32 own = get_group_id(0) == {group} ? groups : 0;");
                folding.declare_state(w);
                w.block("for (u32 group = MEMBER; group < own; group += GROUP)", |w| {
                    folding.combine_words(w, |part| format!("partials{}[{part} * groups + group]", folding.number));
                });
                folding.fold_team(w, "GROUP");
                w.block("if (MEMBER == 0 && own > 0)", |w| folding.finish(w, sink, "0", ["0", "0"]));
            });
        }
    }
}

pub(super) fn write(w: &mut Writer<'_>) -> Steps {
    let has_tiles = w.graph.cone(w.pass.pixel_values()).iter().any(|&value| w.graph.node(value).is_tap());
    let sinks = Sinks::of(w, (w.target.local_bytes / if has_tiles { 8 } else { 2 }).into());
    let walk: Box<dyn Walk> =
        if has_tiles { Box::new(tiles::Tiles::new(w)) } else { Box::new(chunks::Chunks::new(w, &sinks)) };
    let state_bytes = sinks.foldings().map(Folding::bytes).fold(0, usize::max);
    let (group, parameters) = (w.group_for(state_bytes), sinks.parameters());
    let kernel = |w: &mut Writer<'_>, name, body: &dyn Fn(&mut Writer<'_>)| -> KernelId {
        w.kernel(name, group, &parameters, |w| {
            w.local("u64", "lanes", state_bytes / 8 * group as usize);
            body(w);
        })
    };
    let sweep = kernel(w, if has_tiles { "stencil" } else { "sweep" }, &|w| sinks.write_sweep(w, &*walk));
    let finish = (sinks.stores.len() < w.pass.sinks.len()).then(|| kernel(w, "finish", &|w| sinks.write_finish(w)));

    let folds = Vec::from_iter(sinks.folds.iter().map(|(folding, sink)| (folding.bytes() as u64, sink.output())));
    let counts: Vec<(Slot, _)> =
        sinks.counts.iter().map(|(it, _)| (it.sink.histogram.bins, it.sink.output())).collect();
    Box::new(move |planner| {
        let size = (planner.rows, planner.cols);
        let (own, items) = walk.fit(planner, group);
        let items = if planner.has_company { items.next_power_of_two() } else { items };
        // Each group of a reduction leaves work for the second kernel, and one of a histogram a whole table.
        let filling = planner.target.filling();
        let most = match (finish, counts.is_empty()) {
            (None, _) => filling * 4,
            (Some(_), true) => filling / 2,
            (Some(_), false) => filling / 4,
        };
        let items = items.min(most);
        let groups = planner.groups(sweep, items);
        let (mut values, mut finishing) = (vec![own, groups], folds.len() as u64 * u64::from(group));
        for &(bytes, output) in &folds {
            values.extend([planner.plain(groups, bytes), planner.results(output)]);
        }
        for &(bins, output) in &counts {
            finishing = finishing.max(planner.word(bins));
            values.extend([planner.zeroed(planner.word(bins), 8), planner.results(output)]);
        }
        planner.launch(sweep, items, &values);
        finish.into_iter().for_each(|finish| planner.launch(finish, finishing, &values));
        (planner.rows, planner.cols) = size;
    })
}
