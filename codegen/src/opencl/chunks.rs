//! A sweep in which a work-item takes neighbouring pixels of a row, and moves them as vectors where they are aligned.

use super::Planner;
use super::sweep::{Sinks, Walk, stack_for};
use super::values::to_word;
use super::writer::Writer;
use crate::ir::{Node, Sink, Store, Value, View};
use crate::text::code::say;
use crate::text::spelling::storage;

/// The most bytes of all operands in a chunk, and the most primitives for it.
const MAX_CHUNK_BYTES: usize = 192;
const MAX_CHUNK_WORK: u32 = 1024;

pub(super) struct Chunks {
    /// 1, or a multiple of 4, so that a chunk is whole words.
    lanes: u32,
    /// A work-item that has one lane takes so many rows of it.
    stack: i64,
    loaded: Vec<View>,
    stored: Vec<View>,
    /// Nothing depends on where a pixel lies, so dense images are one long row.
    ignores_rows: bool,
}

impl Chunks {
    pub fn new(w: &Writer<'_>, sinks: &Sinks<'_>) -> Chunks {
        let (graph, cone) = (w.graph, w.graph.cone(w.pass.pixel_values()));
        let own_view = |value: Value| match graph.node(value) {
            Node::Load { view, row, col, .. } if graph.is_here(row, col) => Some(view),
            _ => None,
        };
        let mut loaded = Vec::from_iter(cone.iter().filter_map(|&value| own_view(value)));
        loaded.sort_unstable();
        loaded.dedup();
        let stored = Vec::from_iter(sinks.stores.iter().map(|store| store.view));
        let is_coordinate = |value: Value| matches!(graph.node(value), Node::Row | Node::Col);
        let computed = cone.iter().filter(|&&value| own_view(value).is_none());
        let data = w.pass.sinks.iter().flat_map(|sink| match sink {
            Sink::Store(store) => store.values.clone(),
            other => other.pixel_values(),
        });
        let ignores_rows = !computed.flat_map(|&value| graph.node(value).operands()).chain(data).any(is_coordinate)
            && sinks.stores.iter().all(|store| graph.node(store.row) == Node::Row);

        let bytes = || loaded.iter().chain(&stored).map(|view| view.pixel_bytes());
        let filling = bytes().map(|bytes| 16 >> bytes.trailing_zeros().min(2)).max().unwrap_or(4);
        let fits = |&lanes: &u32| {
            lanes <= filling
                && lanes as usize * bytes().sum::<usize>() <= MAX_CHUNK_BYTES
                && lanes * graph.cost(&cone) <= MAX_CHUNK_WORK
        };
        // Gathers coalesce where neighbouring work-items have neighbouring pixels.
        let is_gather = |&value: &Value| matches!(graph.node(value), Node::Load { .. });
        let only_gathers = loaded.is_empty() && cone.iter().any(is_gather);
        let has_loop = cone.iter().any(|&value| matches!(graph.node(value), Node::Loop { .. }));
        let lanes = [16, 8, 4].into_iter().find(fits).filter(|_| !only_gathers && !has_loop).unwrap_or(1);
        let stack = if lanes == 1 && !ignores_rows { stack_for(w, &w.pass.pixel_values()) } else { 1 };
        Chunks { lanes, stack, loaded, stored, ignores_rows }
    }

    fn words(&self, view: View) -> usize {
        view.pixel_bytes() * self.lanes as usize / 4
    }

    /// The words that one access to a view moves.
    fn vector(&self, view: View) -> usize {
        1 << self.words(view).trailing_zeros().min(2)
    }

    /// A statement for each scalar `at` of a view's chunk.
    fn each_scalar(&self, view: View) -> String {
        format!("UNROLL for (u32 at = 0; at < {}; ++at)", self.lanes * view.channels)
    }

    fn load(&self, w: &mut Writer<'_>) {
        let from = Vec::from_iter(self.loaded.iter().map(|&view| w.pixel(view, ["row", "first"])));
        let each = || self.loaded.iter().copied().zip(&from).enumerate();
        each().for_each(|(number, (view, _))| say!(w, "u32 chunk{number}[{}] = {{0}};", self.words(view)));
        w.block("if (walk)", |w| {
            for (number, (view, from)) in each() {
                say!(w, "LOAD_WORDS{}(chunk{number}, {from}, {});", self.vector(view), self.words(view));
            }
        });
        w.block("else", |w| {
            for (number, (view, from)) in each() {
                let (scalars, bits) = (self.each_scalar(view), view.ty.unsigned());
                say!(w, "{scalars} PUT{}(chunk{number}, at, ({bits}){from}[at]);", view.ty.bytes());
            }
        });
    }

    fn store(&self, w: &mut Writer<'_>, sinks: &Sinks<'_>) {
        for (number, store) in sinks.stores.iter().enumerate() {
            let (view, row) = (store.view, w.one(store.row));
            let (to, words) = (w.pixel(view, [&row, "first"]), self.words(view));
            say!(w, "if (walk) STORE_WORDS{}({to}, out{number}, {words});", self.vector(view));
            let element = format!("({})ELEMENT{}(out{number}, at)", storage(view.ty), view.ty.bytes());
            say!(w, "else {} {to}[at] = {element};", self.each_scalar(view));
        }
    }

    fn take_chunk(&self, w: &mut Writer<'_>, sinks: &Sinks<'_>) {
        let lanes = self.lanes;
        self.load(w);
        sinks
            .stores
            .iter()
            .zip(0..)
            .for_each(|(store, number)| say!(w, "u32 out{number}[{}] = {{0}};", self.words(store.view)));
        w.scope.chunked = self.loaded.clone();
        w.block(&format!("UNROLL for (u32 x = 0; x < {lanes}; ++x)"), |w| {
            say!(w, "const u32 col = first + x, step = x;");
            sinks.pixel(w);
            for (number, Store { view, values, .. }) in sinks.stores.iter().enumerate() {
                let (bytes, channels) = (view.ty.bytes(), view.channels);
                w.put(values, |channel, ty, name| {
                    format!("PUT{bytes}(out{number}, {channels} * x + {channel}, {});", to_word(ty, name))
                });
            }
        });
        w.scope.chunked.clear();
        self.store(w, sinks);
    }
}

impl Walk for Chunks {
    /// Its parameter says whether every chunk is aligned for its vectors.
    fn fit(&self, planner: &mut Planner<'_>, _: u32) -> (u64, u64) {
        let (views, pixels) = (|| self.loaded.iter().chain(&self.stored), planner.rows * planner.cols);
        let is_dense = |view: &View| planner.word(view.slot + 1) == planner.cols * view.pixel_bytes() as u64;
        let is_one_row = self.ignores_rows && pixels <= i32::MAX as u64 && views().all(is_dense);
        let is_aligned = |&view: &View| {
            let pitch = if is_one_row { 0 } else { planner.word(view.slot + 1) };
            (planner.word(view.slot) | pitch).is_multiple_of(4 * self.vector(view) as u64)
        };
        let is_aligned = self.lanes > 1 && views().all(is_aligned);
        if is_one_row {
            (planner.rows, planner.cols) = (1, pixels);
        }
        (is_aligned.into(), planner.rows.div_ceil(self.stack as u64) * planner.cols.div_ceil(self.lanes.into()))
    }

    fn write(&self, w: &mut Writer<'_>, sinks: &Sinks<'_>) {
        let Chunks { lanes, stack, .. } = *self;
        w.block(&format!("EACH_PLACE(place, (rows + {stack} - 1) / {stack}, (cols + {lanes} - 1) / {lanes})"), |w| {
            if lanes == 1 {
                say!(w, "const u32 first = place.row * {stack}, col = place.at;");
                return sinks.stack(w, stack);
            }
            say!(w, "const u32 row = place.row, first = place.at * {lanes};\nconst u64 origin = (u64)row * cols + first, stride = 1;");
            sinks.run(w, lanes, |w| {
                w.block(&format!("if (cols - first >= {lanes})"), |w| self.take_chunk(w, sinks));
                w.block("else ROLLED for (u32 step = 0; step < cols - first; ++step)", |w| {
                    say!(w, "const u32 col = first + step;");
                    sinks.pixel(w);
                    sinks.store_pixel(w);
                });
            });
        });
    }
}
