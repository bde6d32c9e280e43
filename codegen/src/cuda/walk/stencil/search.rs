//! Chooses a stencil's schedule: which fields a tile holds, its size, its threads, and each stage's patch.
//!
//! Each choice is priced by a model of one multiprocessor, whose constants are the chip's [`TileCosts`].

use super::menu::{Menu, Offer};
use super::recipe::Recipe;
use super::stages::{Stage, Stages};
use super::tiles::{Area, Cover, Patch, Recipes, Tiles};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{Extent, Layout, Survey};
use crate::ir::{Frame, Grouping, Pass};

/// The rows of halo up to which readers compute the first half of a separable filter themselves.
const INLINED_HALOS: [Option<u32>; 3] = [Some(u32::MAX), Some(2), None];

#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub tiles: Tiles,
    pub threads: u32,
    /// The blocks on a multiprocessor for which each thread has enough registers.
    pub blocks: u32,
    /// In cycles.
    time: f64,
}

pub(super) fn search(pass: &Pass, survey: &Survey, layout: Layout, extent: Extent) -> (Recipes, Choice) {
    let mut all: Vec<Stages> = INLINED_HALOS.into_iter().map(|halo| Stages::new(pass, halo)).collect();
    all.dedup_by_key(|stages| stages.planes.len());
    let choices = all.into_iter().map(|stages| {
        let mut list = Vec::from_iter(stages.list.iter().map(|stage| Recipe::of_stage(&pass.graph, &stages, stage)));
        list.push(Recipe::of_sinks(pass, survey, &stages));
        let recipes = Recipes { stages, list };
        let choice = Search::new(pass, survey, layout, extent, &recipes).best();
        (recipes, choice)
    });
    choices.min_by(|a, b| a.1.time.total_cmp(&b.1.time)).expect("there is a way")
}

/// The time of two things that partly hide each other: their sum for an order of 1, and the longer for an infinite one.
fn norm(a: f64, b: f64, order: f64) -> f64 {
    (a.powf(order) + b.powf(order)).powf(1.0 / order)
}

#[derive(Clone, Copy)]
struct Block {
    threads: u32,
    /// The most for a thread.
    registers: u32,
    /// How many share a multiprocessor.
    together: f64,
}

struct Search<'a> {
    survey: &'a Survey,
    layout: Layout,
    recipes: &'a Recipes,
    extent: Extent,
    /// A sink reduces rows or tiles.
    is_grouped: bool,
    /// For each recipe.
    offers: Vec<Vec<Offer>>,
    /// What the sinks hold all through the kernel.
    state_registers: u32,
    costs: &'static TileCosts,
}

impl<'a> Search<'a> {
    fn new(pass: &Pass, survey: &'a Survey, layout: Layout, extent: Extent, recipes: &'a Recipes) -> Search<'a> {
        let Recipes { stages, list } = recipes;
        let is_grouped = pass.sinks.iter().any(|sink| sink.grouping() != Grouping::Whole);
        let is_plain = !is_grouped
            && stages.list.iter().all(|stage| stage.reach.frame == Frame::default() && stage.shape == pass.shape)
            && list.iter().all(|recipe| recipe.formula.grain() == [1, 1]);
        let extent = if is_plain || matches!(extent, Extent::Small(_)) { extent } else { Extent::Large };
        // Chunks of global memory start aligned, and other stages at their halo.
        let before = |index: usize| match stages.list.get(index) {
            Some(stage) if list[index].views.is_empty() => i64::from(stage.reach.halo[1]),
            Some(_) => 256,
            None => 0,
        };
        let offers = |(index, recipe): (usize, &Recipe)| {
            let filled = stages.list.get(index).map_or(&[][..], |stage| &stage.planes);
            let lanes = match extent {
                Extent::FewCols(cols) => [cols; 2],
                _ => [16; 2],
            };
            let lanes = [lanes[0].min(if filled.is_empty() { survey.column_lanes } else { 16 }), lanes[1]];
            let corners = |plane: usize| 256 + before(stages.planes[plane].stage) - before(index);
            Menu { graph: &pass.graph, survey, layout, stages, recipe, filled, lanes, corners: &corners }.offers()
        };
        let state_registers = super::super::state_words(pass, 1, false).min(MAX_PATCH_REGISTERS / 2);
        let offers = list.iter().enumerate().map(offers).collect();
        Search {
            survey,
            layout,
            recipes,
            extent,
            is_grouped,
            offers,
            state_registers,
            costs: &survey.chip.tuning().tiles,
        }
    }

    fn best(&self) -> Choice {
        let most_pixels =
            if self.recipes.list.iter().any(|recipe| recipe.diverges) { LOOPING_TILE_PIXELS } else { u32::MAX };
        let sizes: Vec<[u32; 2]> = match self.extent {
            Extent::FewRows(rows) => THIN_TILE_PIXELS.map(|pixels| [rows, pixels / rows]).into(),
            Extent::FewCols(cols) => THIN_TILE_PIXELS.map(|pixels| [pixels / cols, cols]).into(),
            _ => TILE_ROWS.into_iter().flat_map(|rows| TILE_COLS.map(|cols| [rows, cols])).collect(),
        };
        let threads = self.layout.threads.map_or(TILE_THREADS.to_vec(), |threads| vec![threads.min(2 * SMALL_THREADS)]);
        let blocks =
            Vec::from_iter(threads.iter().flat_map(|&threads| TILE_REGISTERS.map(|registers| (threads, registers))));
        let quickest = |sizes: &[[u32; 2]], blocks: &[(u32, u32)], room: u32| {
            let sizes = sizes.iter().filter(|&&size| self.least_bytes(size) <= room);
            let choices = sizes.flat_map(|&size| blocks.iter().filter_map(move |&block| self.choice(size, block)));
            let mut choices = Vec::from_iter(choices.filter(|choice| choice.tiles.bytes <= room));
            choices.sort_by(|a, b| a.time.total_cmp(&b.time));
            choices
        };
        let narrowest =
            self.survey.operands.iter().map(|operand| operand.view.pixel_bytes()).min().unwrap_or(LEAST_ROW_BYTES);
        let is_thin = matches!(self.extent, Extent::FewCols(_));
        let (wide, narrow): (Vec<_>, Vec<_>) = (sizes.into_iter().filter(|[rows, cols]| rows * cols <= most_pixels))
            .partition(|[_, cols]| is_thin || *cols as usize * narrowest >= LEAST_ROW_BYTES);
        // The sinks may want the other half of the shared memory. The planner has left room for the smallest tile.
        let (all, smallest) = (self.survey.chip.shared_bytes, [[8, 32], [8, 8]]);
        let ways = [(&wide[..], all / 2), (&narrow, all / 2), (&smallest, all), (&smallest[1..], u32::MAX)];
        let best = ways.into_iter().find_map(|(sizes, room)| {
            let first = quickest(
                sizes,
                &[(threads[0], TILE_REGISTERS[0]), (threads[threads.len() - 1], TILE_REGISTERS[2])],
                room,
            );
            let mut shortlist = Vec::from_iter(first.iter().take(SHORTLISTED_TILES).map(|choice| choice.tiles.size));
            shortlist.sort_unstable();
            shortlist.dedup();
            quickest(&shortlist, &blocks, room).into_iter().next()
        });
        best.expect("every recipe has a patch that fits the smallest tile")
    }

    /// The shared memory of the largest stage, without its halo.
    fn least_bytes(&self, size: [u32; 2]) -> u32 {
        let Stages { list, planes, .. } = &self.recipes.stages;
        let of_stage = |stage: &Stage| {
            let pixels: i64 = stage.reach.frame.apply(size.map(i64::from)).iter().product();
            stage.planes.iter().map(|&plane| planes[plane].ty.bytes() as u32 * pixels as u32).sum()
        };
        list.iter().map(of_stage).max().unwrap_or(0)
    }

    fn choice(&self, size: [u32; 2], (threads, registers): (u32, u32)) -> Option<Choice> {
        let (chip, costs) = (self.survey.chip, self.costs);
        let blocks = (REGISTERS / (threads * registers)).min(MAX_TILE_BLOCKS);
        if blocks == 0 {
            return None;
        }
        let registers = (REGISTERS / (threads * blocks) / 8 * 8).min(255);
        let block =
            |blocks: u32| Block { threads, registers, together: f64::from(blocks).min(self.count(size).max(1.0)) };
        let choose = |index: usize, cover: Cover<'_>| {
            let (is_root, mut best) = (index + 1 == self.offers.len(), None::<(f64, Patch)>);
            for &offer in &self.offers[index] {
                let Some(needed) = cover(offer.shape) else { continue };
                let patches = [0, 1].map(|axis| needed[axis].div_ceil(offer.shape.size()[axis]));
                // A grouped reduction needs each row of the tile in one team, and keeps a state for each band.
                if is_root && self.is_grouped && (patches[1] > 32 || offer.shape.rows > MAX_GROUPED_ROWS) {
                    continue;
                }
                if offer.needs_whole_warps && patches[1] < 32 {
                    continue;
                }
                let goes_down =
                    !is_root && offer.shape.rows % 2 == 1 && patches[0] >= 8 && offer.cycles[1] < offer.cycles[0];
                let patch = Patch { offer, goes_down };
                let (busy, path) = self.stage_time(index, patch, patches, block(blocks));
                let time = busy + path / f64::from(blocks) + costs.start * path / self.count(size).max(1.0);
                if best.is_none_or(|(known, _)| time < known) {
                    best = Some((time, patch));
                }
            }
            best.map(|(_, patch)| patch)
        };
        let tiles = Tiles::new(self.recipes, size, self.extent.fits_within(size), &choose)?;

        let beside = threads * tiles.root().patch.offer.exchanged_bytes + RESERVED_SHARED_BYTES;
        let blocks = blocks.min(chip.shared_bytes / (tiles.bytes + beside)).max(1);
        let overhead = costs.tile_slots + costs.stage_slots * tiles.areas.len() as f64;
        let (mut busy, mut path) = (f64::from(threads / 32) * overhead / 4.0, costs.tile_path);
        for (index, area) in tiles.areas.iter().enumerate() {
            let (own_busy, own_path) = self.stage_time(index, area.patch, area.patches(), block(blocks));
            (busy, path) = (busy + own_busy, path + own_path);
        }
        let count = self.count(size);
        let memory = self.moved_bytes(&tiles) * costs.byte;
        // Some multiprocessor has a tile more than the others, and the blocks that it holds at once hide each other's waits.
        let most = (count + costs.uneven).max(1.0);
        let waits = path * (most / f64::from(blocks)).max(1.0);
        let time = norm(norm(busy, memory, 1.7) * most, waits, 1.12) + costs.start * path;
        let time = if size[0].is_power_of_two() { time } else { time * costs.odd_rows };
        let finish = if self.survey.is_persistent() { costs.block_finish * f64::from(blocks).min(most) } else { 0.0 };
        Some(Choice { tiles, threads, blocks, time: time + finish })
    }

    /// The tiles of each multiprocessor.
    fn count(&self, [rows, cols]: [u32; 2]) -> f64 {
        let share = if let Extent::Small(share) = self.extent { share } else { LARGE_SHARE };
        f64::from(share) / f64::from(rows * cols)
    }

    /// The cycles for which a stage keeps the multiprocessor busy, and those that its slowest warp takes by itself.
    fn stage_time(
        &self,
        index: usize,
        Patch { offer, goes_down }: Patch,
        patches: [u32; 2],
        block: Block,
    ) -> (f64, f64) {
        let Block { threads, registers, together } = block;
        let (costs, count, recipe) = (self.costs, patches[0] * patches[1], &self.recipes.list[index]);
        let spilled = f64::from((offer.registers + self.state_registers).saturating_sub(registers));
        let slots = offer.slots(offer.cycles[usize::from(goes_down)])
            * (1.0 + costs.spill * spilled)
            * (1.0 + offer.code * costs.code);
        let wait = if recipe.views.is_empty() && recipe.gathers == 0 { 0.0 } else { costs.load_path };
        let path = f64::from(count.div_ceil(threads)) * (slots * costs.slot_path + wait) + costs.stage_path;
        let (warps, all) = (count.div_ceil(32), threads / 32);
        let idle = |of: u32| f64::from(warps.next_multiple_of(of) - warps);
        let turns = f64::from(warps) + costs.idle_scheduler * idle(4) + costs.idle_warp * idle(all) / together;
        (turns * slots / 4.0 * (1.0 + costs.few_warps / (together * f64::from(all))), path)
    }

    /// The bytes of global memory that a tile moves, with a share of each row's partial lines.
    fn moved_bytes(&self, tiles: &Tiles) -> f64 {
        let rectangle = |area: &Area, pixel: usize| {
            f64::from(area.computed[0]) * (f64::from(area.computed[1]) * pixel as f64 + self.costs.row_bytes)
        };
        let loaded = tiles.areas.iter().zip(&self.recipes.list);
        let loaded = loaded.flat_map(|(area, recipe)| recipe.views.iter().map(move |view| (area, view.pixel_bytes())));
        let stored = self.survey.operands.iter().filter(|operand| operand.stored);
        let stored = stored.map(|operand| (tiles.root(), operand.view.pixel_bytes()));
        loaded.chain(stored).map(|(area, pixel)| rectangle(area, pixel)).sum()
    }
}
