//! Chooses what to store. It starts with every candidate stored, and goes from the sinks to the sources: a candidate is
//! fused into its readers only if the model finds that quicker. So by the model, fused is never slower than staged.
//!
//! That can fuse a narrow value and then have to store its wider sources, so a second round may try storing it instead.

use std::cell::Cell;

use rustc_hash::FxHashSet;

use super::candidates::{Candidates, Region};
use super::cost::{Estimate, Kind, Model, size_class};
use super::{Draft, DraftPass, MAX_NODES, Prices, Refusal};
use crate::ir::{Placement, Reason, Shape, Sink, Where};

/// A program of one size is planned for this many pixels, so that one plan serves every size.
const NOMINAL_PIXELS: f64 = 3840.0 * 2160.0;
/// Only need stores an image that is larger than this, and than several of the largest that the call reads.
const MAX_OPTIONAL_PIXELS: f64 = (1 << 26) as f64;
/// So little work is never worth a pass of its own to keep another's code short.
const SLIGHT_WORK: u32 = 32;

/// For each candidate, the size at which it is stored, if it is.
pub(super) fn choose_stores(
    draft: &mut Draft,
    candidates: &Candidates,
    prices: Prices,
    arguments: &[u64],
) -> Result<Vec<Option<Shape>>, Refusal> {
    let graph = &draft.graph;
    if let Some(nodes) = draft.passes.iter().map(|pass| graph.cone(pass.roots()).len()).find(|&nodes| nodes > MAX_NODES)
    {
        return Err(Refusal::TooManyNodes(nodes));
    }
    let mut seen = FxHashSet::default();
    let shapes = graph.fields().map(|(_, field)| field.shape).chain(draft.passes.iter().map(|pass| pass.shape));
    let shapes: Vec<Shape> = shapes.filter(|&shape| seen.insert(shape)).collect();
    let actual = |shape| (f64::from(size_class(shape, arguments)) / 2.0).exp2();
    let pixels = |shape| if shapes.len() == 1 { NOMINAL_PIXELS } else { actual(shape) };
    let model = Model { graph, candidates, prices, pixels: &pixels };

    let images = draft.views.iter().map(|view| view.shape());
    let (room, depends_on_size) =
        (images.clone().map(|shape| 4.0 * actual(shape)).fold(MAX_OPTIONAL_PIXELS, f64::max), Cell::new(false));
    let has_room = |shape| {
        depends_on_size.set(true);
        actual(shape) <= room
    };
    let mut best = Round::new(&model, &draft.passes, &has_room, &[]);
    let narrow = best.narrower_than_their_sources(&model);
    if prices.ranks_plans && !narrow.is_empty() {
        let mut other = Round::new(&model, &draft.passes, &has_room, &narrow);
        if other.time < best.time {
            for &index in &narrow {
                let stored = other.placements[index].as_mut().filter(|placement| placement.place == Where::Stored);
                stored.into_iter().for_each(|it| it.reason = Reason::Time { other: (best.time / other.time) as f32 });
            }
            best = other;
        }
    }
    let stores = Vec::from_iter((0..candidates.list.len()).map(|index| best.stored_at(index)));
    draft.placements = best.placements.into_iter().flatten().collect();
    if depends_on_size.get() || (shapes.len() > 1 && !draft.placements.is_empty()) {
        draft.weighed = shapes.iter().copied().chain(images).collect();
    }
    draft.choices = stores.iter().map(Option::is_some).collect();
    Ok(stores)
}

/// The choices of one walk from the sinks to the sources.
struct Round {
    /// One for each candidate that there was a choice for.
    placements: Vec<Option<Placement>>,
    /// That of all its passes.
    time: f64,
}

impl Round {
    /// The `forced` candidates are stored if they can be.
    fn new(model: &Model<'_>, passes: &[DraftPass], has_room: &dyn Fn(Shape) -> bool, forced: &[usize]) -> Round {
        let count = model.candidates.list.len();
        let mut chooser = Chooser { model, passes: Vec::new(), readers: vec![Vec::new(); count] };
        for pass in passes {
            let stored =
                pass.sinks.iter().filter(|sink| matches!(sink, Sink::Store(_))).filter_map(|sink| sink.destination());
            let region = model.region(&pass.roots(), None, pass.shape);
            let written = stored.map(|view| view.pixel_bytes() as f64).sum();
            chooser.keep(chooser.passes.len(), Estimate::new(model, pass.shape, &region, written));
        }
        let choose = |index| chooser.choose(index, forced.binary_search(&index).is_ok(), has_room);
        let mut placements = Vec::from_iter((0..count).rev().map(choose));
        placements.reverse();
        Round { placements, time: chooser.passes.iter().map(|pass| pass.time(model)).sum() }
    }

    fn stored_at(&self, index: usize) -> Option<Shape> {
        self.placements[index].filter(|placement| placement.place == Where::Stored).map(|placement| placement.shape)
    }

    /// The tiled candidates that have fewer bytes than the stored ones that they read, in order.
    fn narrower_than_their_sources(&self, model: &Model<'_>) -> Vec<usize> {
        let list = &model.candidates.list;
        let is_narrower = |&index: &usize| {
            self.placements[index].filter(|placement| placement.place == Where::Tiled).is_some_and(|placement| {
                let region = model.region(&list[index].values, Some(index), placement.shape);
                let stored = region.candidates().filter(|&source| self.stored_at(source).is_some());
                stored.map(|source| model.bytes(&list[source].values)).sum::<f64>() > model.bytes(&list[index].values)
            })
        };
        (0..list.len()).filter(is_narrower).collect()
    }
}

struct Chooser<'a> {
    model: &'a Model<'a>,
    passes: Vec<Estimate>,
    /// For each candidate, the passes that load it.
    readers: Vec<Vec<usize>>,
}

impl Chooser<'_> {
    /// Replaces a pass, or adds one at the end.
    fn keep(&mut self, at: usize, pass: Estimate) {
        for index in pass.loaded() {
            if !self.readers[index].contains(&at) {
                self.readers[index].push(at);
            }
        }
        match self.passes.get_mut(at) {
            Some(own) => *own = pass,
            None => self.passes.push(pass),
        }
    }

    /// Fuses a candidate or stores it. Says which, unless there was nothing to choose.
    fn choose(&mut self, index: usize, is_forced: bool, has_room: &dyn Fn(Shape) -> bool) -> Option<Placement> {
        let (model, readers) = (self.model, std::mem::take(&mut self.readers[index]));
        let candidate = &model.candidates.list[index];
        let sites = || readers.iter().flat_map(|&pass| self.passes[pass].readers(index));
        let shape = sites().next()?.shape;
        let region = model.region(&candidate.values, Some(index), shape);
        let is_tiled = sites().any(|site| matches!(site.kind, Kind::Tile(_)));
        let is_gathered = sites().any(|site| site.kind == Kind::Gathered);
        // A value that only moves with its coordinates can serve several sizes, and is then no one image.
        let is_open = (region.code > 0 || !region.taps.is_empty()) && sites().all(|site| site.shape == shape);
        let is_plain = sites().count() == 1 && !is_tiled && !is_gathered && region.taps.is_empty();

        let absorbed = |&pass: &usize| {
            let mut pass = self.passes[pass].clone();
            pass.absorb(model, index, &region);
            pass
        };
        let fused: Vec<Estimate> = readers.iter().map(absorbed).collect();
        let alone = Estimate::new(model, shape, &region, model.bytes(&candidate.values));
        let need = match () {
            _ if !is_open => None,
            _ if is_gathered && candidate.has_own_stencil => Some(Reason::SampledStencil),
            _ if is_tiled && region.has_long_loop => Some(Reason::TappedLoop),
            _ if !region.taps.is_empty() && !fused.iter().all(|pass| pass.fits_a_tile(model)) => Some(Reason::Tile),
            _ => None,
        };
        let (is_stored, reason) = match need {
            Some(reason) => (true, reason),
            None => match self.weigh(index, &region, &readers, &fused, &alone) {
                (true, _) if !is_open || !has_room(shape) => (false, Reason::Size),
                (false, reason) if is_forced && is_open && has_room(shape) => (true, reason),
                choice => choice,
            },
        };
        let place = if is_stored {
            Where::Stored
        } else if is_tiled {
            Where::Tiled
        } else {
            Where::Inlined
        };
        let (ty, scalars) = (model.graph.ty(candidate.values[0]), candidate.values.len());
        let placement = Placement { shape, ty, scalars, operations: region.code, place, reason };
        if is_stored {
            self.keep(self.passes.len(), alone);
        } else {
            readers.into_iter().zip(fused).for_each(|(at, pass)| self.keep(at, pass));
        }
        (is_stored || (is_open && !is_plain)).then_some(placement)
    }

    /// Whether storing a candidate is the better choice, and why.
    fn weigh(
        &self,
        index: usize,
        region: &Region,
        readers: &[usize],
        fused: &[Estimate],
        alone: &Estimate,
    ) -> (bool, Reason) {
        let (model, before) = (self.model, readers.iter().map(|&pass| &self.passes[pass]));
        let code = |pass: &Estimate| pass.code(model);
        let is_slight = model.candidates.list[index].total_work <= SLIGHT_WORK && region.taps.is_empty();
        let overflows = |(before, after): (&Estimate, &Estimate)| {
            let growth = code(after) - code(before);
            code(after) > model.prices.code.max(code(alone) + f64::from(SLIGHT_WORK))
                && (!is_slight || growth > model.prices.code)
        };
        if before.clone().zip(fused).any(overflows) {
            return (true, Reason::Code);
        }
        let stored = model.prices.storing * before.chain([alone]).map(|pass| pass.time(model)).sum::<f64>();
        let fused: f64 = fused.iter().map(|pass| pass.time(model)).sum();
        (stored < fused, Reason::Time { other: (stored.max(fused) / stored.min(fused)) as f32 })
    }
}
