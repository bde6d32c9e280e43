//! Lowers the images that are computed before their readers: lazy reductions, running sums and cached values.
//!
//! A sink's depth is the length of the longest chain of such images that it waits for. Sinks of one size and one depth
//! share a pass.

use rustc_hash::FxHashMap;

use super::keys::by_keys;
use super::{Draft, DraftPass};
use crate::ir::{
    Axes, BinaryOp, Bundle, Components, Correlation, Count, Graph, Grouping, Integral, Node, Reduce, Rewriter, Shape,
    Sink, Target, Type, Value, View,
};
use crate::tape::{Lower, OpCall, Produced, Producer, Reducer, Ref, Tape};

/// Two images with one key are the same image.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// With whether it is copied even where that saves nothing.
    Value(Bundle, bool),
    Sums(Bundle, Axes),
    Components(Value, Option<Value>, bool),
    Correlation([Bundle; 2], [Shape; 2]),
    /// With its mask and its keys.
    Reduce((Lower<Reducer>, Vec<Bundle>, Vec<u32>), Grouping, Value, Option<Value>),
}

#[derive(Default)]
pub(super) struct Producers {
    known: FxHashMap<(Key, [Shape; 2]), Bundle>,
    /// The depth of each intermediate's readers.
    ready: FxHashMap<View, u32>,
    /// Each pass with its depth.
    passes: Vec<(u32, DraftPass)>,
}

impl Producers {
    /// The pixels of an image, as its readers load them.
    pub fn lower(&mut self, tape: &Tape, image: Produced, bundles: &[Bundle], draft: &mut Draft) -> Bundle {
        let bundle = |expression: Ref| bundles[expression.0 as usize].clone();
        let key = match image.producer {
            Producer::Value(value) => Key::Value(bundle(value), false),
            Producer::Copy(value) => Key::Value(bundle(value), true),
            Producer::Sums { value, axes } => Key::Sums(bundle(value), axes),
            Producer::Components { flag, seed, has_diagonals } => {
                Key::Components(bundle(flag)[0], seed.map(|seed| bundle(seed)[0]), has_diagonals)
            }
            Producer::Correlation { factors, shapes } => Key::Correlation(factors.map(bundle), shapes),
            Producer::Reduce { reducer, grouping, mask, keys } => {
                let mask = draft.graph.all(mask.map(|mask| bundle(mask)[0]));
                Key::Reduce(tape.signature(reducer, bundles), grouping, mask, keys.map(|keys| bundle(keys)[0]))
            }
        };
        let key = (key, [image.source, image.result]);
        if let Some(pixel) = self.known.get(&key) {
            return pixel.clone();
        }
        let (sinks, pixel) = match &key.0 {
            Key::Value(values, false) => draft.store(values, image.result),
            Key::Value(values, true) => draft.store_unless(values, image.result, |_, _| false),
            Key::Sums(values, axes) => {
                let (view, here) = (draft.add_intermediate(values, image.result), draft.graph.here());
                (vec![Integral { view, values: values.clone(), axes: *axes }.into()], draft.graph.load(view, here))
            }
            &Key::Components(flag, seed, has_diagonals) => {
                let like = if seed.is_some() { flag } else { draft.graph.int(Type::U32, 0) };
                let (view, here) = (draft.add_intermediate(&[like], image.result), draft.graph.here());
                (vec![Components { view, flag, seed, has_diagonals }.into()], draft.graph.load(view, here))
            }
            Key::Correlation(factors, shapes) => {
                let [source, template] = [0, 1].map(|side| {
                    let (stores, loads) = draft.store_unless(&factors[side], shapes[side], is_loaded_here);
                    stores.into_iter().for_each(|store| self.add(draft, shapes[side], store));
                    loads
                });
                let like = vec![draft.graph.int(Type::U32, 0); source.len()];
                let (view, here) = (draft.add_intermediate(&like, image.result), draft.graph.here());
                let factors = source.into_iter().zip(template).map(Into::into).collect();
                (vec![Correlation { view, factors, window: shapes[1] }.into()], draft.graph.load(view, here))
            }
            Key::Reduce((lower, operands, words), grouping, mask, keys) => {
                let operands: Vec<&[Value]> = operands.iter().map(Vec::as_slice).collect();
                let reducer = (lower.0)(&mut draft.graph, OpCall { operands: &operands, words });
                by_keys(draft, reducer, (*mask, *keys), (image.source, *grouping), |draft, reducer, mask| {
                    Ok(reduce(draft, reducer, mask, *grouping, image.result))
                })
                .expect("an intermediate has the channels of its result")
            }
        };
        sinks.into_iter().for_each(|sink| self.add(draft, image.source, sink));
        self.known.insert(key, pixel.clone());
        pixel
    }

    fn depth(&self, draft: &Draft, sinks: &[Sink]) -> u32 {
        draft.views_read(sinks).iter().filter_map(|view| self.ready.get(view)).copied().max().unwrap_or(0)
    }

    fn add(&mut self, draft: &mut Draft, shape: Shape, sink: Sink) {
        let mut own = DraftPass { shape, sinks: vec![sink] };
        let mut depth = self.depth(draft, &own.sinks);
        if let Some(earlier) = depth.checked_sub(1).and_then(|depth| self.beside_stores(draft, &own, depth)) {
            (own, depth) = (earlier, depth - 1);
        }
        self.ready.extend(own.sinks[0].destination().map(|view| (view, depth + 1)));
        match self.shared(shape, depth).filter(|_| !own.sinks[0].is_standalone()) {
            Some(index) => self.passes[index].1.sinks.extend(own.sinks),
            None => self.passes.push((depth, own)),
        }
    }

    /// The pass that sinks of this size and depth share.
    fn shared(&self, shape: Shape, depth: u32) -> Option<usize> {
        self.passes
            .iter()
            .position(|(own, pass)| (*own, pass.shape) == (depth, shape) && !pass.sinks[0].is_standalone())
    }

    /// A sink that waits only for the stores of a pass, and reads them at the same pixel, can take their values there.
    fn beside_stores(&self, draft: &mut Draft, own: &DraftPass, depth: u32) -> Option<DraftPass> {
        let pass = &self.passes[self.shared(own.shape, depth).filter(|_| !own.sinks[0].is_standalone())?].1;
        let (here, mut loads, mut values) = (draft.graph.here(), Vec::new(), Vec::new());
        for sink in &pass.sinks {
            let Sink::Store(store) = sink else { continue };
            loads.extend(draft.graph.load(store.view, here));
            values.extend(&store.values);
        }
        let mut earlier = own.clone();
        earlier.set_roots(Rewriter::new(&loads, &values).apply(&mut draft.graph, &own.roots()));
        (self.depth(draft, &earlier.sinks) <= depth).then_some(earlier)
    }

    /// Puts its passes before the draft's. One of the draft's joins one of these if it need not wait for it, and writes
    /// nothing that another pass reads.
    pub fn finish(mut self, draft: &mut Draft) {
        if self.passes.is_empty() {
            return;
        }
        let mut later = std::mem::take(&mut draft.passes);
        let all = self.passes.iter().map(|(_, pass)| pass).chain(&later);
        let reads: Vec<_> = all.map(|pass| draft.views_read(&pass.sinks)).collect();
        let mut own_index = self.passes.len()..;
        later.retain_mut(|pass| {
            let (own_index, depth) = (own_index.next(), self.depth(draft, &pass.sinks));
            let Some(host) = self.shared(pass.shape, depth) else { return true };
            let is_read_elsewhere = |view: View| {
                let others = reads.iter().enumerate().filter(|&(index, _)| index != host && Some(index) != own_index);
                others.into_iter().any(|(_, views)| views.contains(&view))
            };
            let stays = draft.is_counted_first()
                || pass.sinks[0].is_standalone()
                || pass.sinks.iter().filter_map(|sink| sink.destination()).any(is_read_elsewhere);
            if !stays {
                self.passes[host].1.sinks.append(&mut pass.sinks);
            }
            stays
        });
        self.passes.sort_by_key(|&(depth, _)| depth);
        draft.passes = self.passes.into_iter().map(|(_, pass)| pass).chain(later).collect();
    }
}

fn is_loaded_here(graph: &Graph, value: Value) -> bool {
    matches!(graph.node(value), Node::Load { row, col, .. } if graph.is_here(row, col))
}

/// A reduction into an intermediate, and its result as readers load it.
fn reduce(draft: &mut Draft, reducer: Reducer, mask: Value, grouping: Grouping, shape: Shape) -> (Vec<Sink>, Bundle) {
    let here = draft.graph.here();
    let target = |draft: &mut Draft, values: &[Value]| {
        let view = draft.add_intermediate(values, shape);
        let previous = values.iter().map(|_| draft.graph.var(view.ty)).collect();
        (Target::Device { view, previous }, draft.graph.load(view, here))
    };
    match reducer {
        Reducer::Fold { mut fold, pixel } => {
            let (result, _) = pixel.expect("only a result that is a pixel can be lazy");
            if result.is_empty() {
                return (Vec::new(), result);
            }
            let graph = &mut draft.graph;
            let carrier = Type::carrier(result.iter().map(|&value| graph.ty(value)));
            fold.stepped = graph.select_each(mask, &fold.stepped, &fold.burst);
            fold.finished = result.iter().map(|&value| graph.recast_bits(value, carrier)).collect();
            let (target, loads) = target(draft, &fold.finished);
            let graph = &mut draft.graph;
            let pixel = loads.iter().zip(result).map(|(&load, value)| graph.recast_bits(load, graph.ty(value)));
            let pixel = pixel.collect();
            (vec![Reduce { fold: *fold, grouping, target }.into()], pixel)
        }
        Reducer::Histogram(mut histogram) => {
            histogram.counted = draft.graph.binary(BinaryOp::And, mask, histogram.counted);
            let (target, counts) = target(draft, &[histogram.finished]);
            (vec![Count { histogram, grouping, target }.into()], counts)
        }
    }
}
