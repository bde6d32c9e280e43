//! The shapes that a stage's patches may have, and what each would take.

use super::recipe::Recipe;
use super::stages::Stages;
use super::unrolled::{Pairing, Shape, Tally};
use crate::cuda::method::is_exchanged;
use crate::cuda::plan::survey::words;
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{Layout, Survey};
use crate::ir::{Frame, Graph};

/// One shape of patch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub shape: Shape,
    pub tally: Tally,
    /// The cycles of shared memory and of the L1 cache, if a warp's patches lie side by side, and if they lie one
    /// under another.
    pub cycles: [f64; 2],
    /// The instructions of its code.
    pub code: f64,
    pub registers: u32,
    /// Its stores pass between lanes, which needs a whole warp in one row.
    pub needs_whole_warps: bool,
    /// The shared memory through which a thread's stores pass.
    pub exchanged_bytes: u32,
}

impl Offer {
    /// The issue slots that a warp takes for it, given those cycles.
    pub fn slots(&self, cycles: f64) -> f64 {
        let Tally { all, logic, products } = self.tally;
        let busiest = all.max(2.4 * logic).max(1.4 * products).max(4.0 * cycles);
        // Units never overlap perfectly.
        0.57 * busiest + 0.46 * (all + 2.0 * cycles)
    }

    fn each_pixel(&self) -> f64 {
        self.slots(self.cycles[0].min(self.cycles[1])) / f64::from(self.shape.rows * self.shape.lanes)
    }

    /// The same lanes with other rows, on the line through two offers.
    fn between(low: &Offer, high: &Offer, rows: u32) -> Offer {
        let share = (f64::from(rows) - f64::from(low.shape.rows)) / f64::from(high.shape.rows - low.shape.rows);
        let mix = |low: f64, high: f64| low + share * (high - low);
        let mut tally = Tally::default();
        tally.add(low.tally, 1.0 - share);
        tally.add(high.tally, share);
        Offer {
            shape: Shape { rows, ..high.shape },
            tally,
            cycles: [0, 1].map(|order| mix(low.cycles[order], high.cycles[order])),
            code: mix(low.code, high.code),
            registers: mix(low.registers.into(), high.registers.into()).ceil() as u32,
            ..*high
        }
    }
}

/// What the shapes of one stage's patches depend on.
pub(super) struct Menu<'a> {
    pub graph: &'a Graph,
    pub survey: &'a Survey,
    pub layout: Layout,
    pub stages: &'a Stages,
    pub recipe: &'a Recipe,
    /// The planes that it fills: none for the sinks.
    pub filled: &'a [usize],
    /// The most lanes, and the least that must be on offer.
    pub lanes: [u32; 2],
    /// Each plane's column at the patch's corner, as far as that is known before the tile is.
    pub corners: &'a dyn Fn(usize) -> i64,
}

impl Menu<'_> {
    pub fn offers(&self) -> Vec<Offer> {
        let (recipe, grain) = (self.recipe, self.recipe.formula.grain());
        let stored = self.survey.operands.iter().filter(|operand| operand.stored && self.filled.is_empty());
        let views = recipe.views.iter().copied().chain(stored.map(|operand| operand.view));
        let widest = views.map(|view| view.pixel_bytes() as u32).fold(1, u32::max);
        let most = match () {
            () if recipe.diverges => 1,
            // Gathers coalesce when neighbouring threads have neighbouring pixels.
            () if recipe.gathers >= MANY_GATHERS / 2 => 2,
            () => 1 << (2 * MAX_OPERAND_BYTES / widest).clamp(1, 16).ilog2(),
        };
        let most = most.min(self.lanes[0]).max(grain[1]);
        let pairing = self.pairing(most);
        let (mut offers, mut lanes) = (Vec::<Offer>::new(), most);
        while lanes >= grain[1] {
            let best = |offers: &[Offer]| {
                let light = offers.iter().filter(|offer| offer.registers <= LIGHT_PATCH_REGISTERS);
                light.map(Offer::each_pixel).fold(f64::INFINITY, f64::min)
            };
            let (before, own) = (best(&offers), self.with_lanes(lanes, pairing, lanes == grain[1]));
            let is_worse = best(&own) > 1.25 * before;
            offers.extend(own);
            if is_worse && lanes <= self.lanes[1].min(4) {
                break;
            }
            lanes /= 2;
        }
        offers
    }

    /// The best way to pair pixels, as a patch of a middling shape shows it.
    fn pairing(&self, most_lanes: u32) -> Option<Pairing> {
        let grain = self.recipe.formula.grain();
        let (rows, lanes) =
            (if self.is_one_row() { grain[0] } else { 4.max(2 * grain[0]) }, most_lanes.min(8).max(grain[1]));
        if self.least_code(rows, lanes) > 2.0 * MAX_PATCH_CODE {
            return None;
        }
        let ways =
            [1, 0].into_iter().flat_map(|axis| [true, false].map(|keeps_dots| Some(Pairing { axis, keeps_dots })));
        let mut shapes = Vec::from_iter(ways.map(|pairing| Shape { rows, lanes, pairing }));
        shapes.dedup_by(|a, b| self.recipe.formula.pairs_alike(self.graph, *a, *b));
        let plain = Shape { rows, lanes, pairing: None };
        shapes.retain(|&shape| !self.recipe.formula.pairs_alike(self.graph, shape, plain));
        if shapes.is_empty() {
            return None;
        }
        let offers = [plain].into_iter().chain(shapes).map(|shape| self.offer(shape));
        // Halves that lie one above the other have twice the halo of rows, and the lower one waits in registers.
        let price = |offer: &Offer| {
            offer.each_pixel() * if offer.shape.pairing.is_some_and(|pairing| pairing.axis == 0) { 1.1 } else { 1.0 }
        };
        offers.min_by(|a, b| price(a).total_cmp(&price(b)))?.shape.pairing
    }

    fn is_one_row(&self) -> bool {
        self.recipe.diverges || !self.recipe.loops.is_empty()
    }

    fn least_code(&self, rows: u32, lanes: u32) -> f64 {
        (f64::from(self.recipe.formula.work()) / 2.0 + self.recipe.lane.1) * f64::from(rows * lanes)
    }

    /// Doubles the rows while the code and the registers allow, and fills in the counts between.
    fn with_lanes(&self, lanes: u32, pairing: Option<Pairing>, is_needed: bool) -> Vec<Offer> {
        let (grain, formula) = (self.recipe.formula.grain()[0], &self.recipe.formula);
        let step = if pairing.is_some_and(|pairing| pairing.axis == 0) { 2 * grain } else { grain };
        let loaded = lanes * self.recipe.views.iter().map(|view| view.pixel_bytes() as u32).sum::<u32>();
        let in_flight = if formula.work() == 0 { COPIED_BYTES_IN_FLIGHT } else { PATCH_BYTES_IN_FLIGHT };
        let most = if self.is_one_row() { grain } else { (in_flight / loaded.max(1)).clamp(grain, MAX_PATCH_ROWS) };
        let has_rows =
            formula.windows([(0, 0); 2]).iter().any(|(_, frame, [rows, _])| rows.0 < rows.1 || frame.transposed);
        let fits = |offer: &Offer| offer.code <= MAX_PATCH_CODE && offer.registers <= MAX_PATCH_REGISTERS;

        let (mut offers, mut rows) = (Vec::<Offer>::new(), grain);
        let mut built: Vec<Offer> = Vec::new();
        while rows < 2 * most {
            let shape = Shape { rows, lanes, pairing };
            let next = match built[..] {
                _ if is_needed && rows == grain => self.offer(shape),
                _ if self.least_code(rows, lanes) > MAX_PATCH_CODE => break,
                // Rows that share nothing cost the same each.
                [.., ref low, ref high] if low.shape.rows >= step && !has_rows => Offer::between(low, high, rows),
                [.., last] if last.code > MAX_PATCH_CODE => break,
                _ => self.offer(shape),
            };
            if let Some(low) = built.last().filter(|low| low.shape.rows >= step) {
                let counts = (low.shape.rows + step..rows).step_by(step as usize);
                offers.extend(counts.map(|rows| Offer::between(low, &next, rows)));
            }
            offers.push(next);
            built.push(next);
            rows *= 2;
        }
        offers.retain(|offer| offer.shape.rows <= most && (fits(offer) || (is_needed && offer.shape.rows == grain)));
        offers
    }

    fn offer(&self, shape: Shape) -> Offer {
        let (recipe, Shape { rows, lanes, .. }) = (self.recipe, shape);
        let (unrolled, pixels) = (recipe.unroll(self.graph, shape, self.corners), f64::from(rows * lanes));
        let mut tally = unrolled.tally(self.graph, self.survey.chip);
        let (mut cycles, mut extra, mut needs_whole_warps, mut exchanged_bytes) = ([0.0; 2], PATCH_OVERHEAD, false, 0);
        // An access takes a cycle for each 128 bytes that the warp's lanes span.
        let mut access = |count: f64, spacing: u32, can_go_down: bool| {
            let side_by_side = f64::from(spacing / 4).clamp(1.0, 32.0);
            cycles[0] += count * side_by_side;
            cycles[1] += count * if can_go_down { 4.0 } else { 32.0 };
        };
        for (plane, bytes) in unrolled.loads() {
            let frame = recipe.frame_of(plane);
            let spacing =
                frame.apply([rows, lanes].map(i64::from))[1] as u32 * self.stages.planes[plane].ty.bytes() as u32;
            access(1.0, if frame.transposed { 16 } else { spacing.max(bytes) }, frame == Frame::default());
        }
        for &plane in self.filled {
            let bytes = lanes * self.stages.planes[plane].ty.bytes() as u32;
            access(f64::from(rows * bytes.div_ceil(16)), bytes, true);
            extra += f64::from(rows * bytes.div_ceil(16));
        }
        let mut registers = unrolled.registers() + BASE_REGISTERS;
        let stored = self.survey.operands.iter().filter(|operand| operand.stored && self.filled.is_empty());
        let stored = stored.map(|operand| (operand.view, true));
        for (view, is_stored) in recipe.views.iter().map(|&view| (view, false)).chain(stored) {
            let (bytes, width) =
                (view.pixel_bytes() as u32 * lanes, self.layout.access_bytes(self.survey, view, lanes));
            let is_shifted = width < 4 && bytes >= 8;
            let is_exchanged = is_stored && is_exchanged(bytes, width);
            needs_whole_warps |= (is_shifted && is_stored) || is_exchanged;
            exchanged_bytes += u32::from(is_exchanged) * bytes;
            let count = if is_shifted { bytes / 4 + 1 } else { bytes / width };
            // A store that fills a sector only in part takes as long as a whole one.
            access(
                f64::from(rows * count),
                if is_stored && count > 1 && !is_shifted { 2 * bytes } else { bytes },
                false,
            );
            extra += f64::from(
                rows * (ROW_OVERHEAD + count + u32::from(is_shifted) * (count + u32::from(is_stored) * SHIFTED_STORE)),
            );
            registers += if is_stored { 0 } else { rows * (bytes.div_ceil(4) + u32::from(is_shifted)) };
        }
        let mut code = tally.all + extra + recipe.lane.1 * pixels;
        tally.all += extra;
        tally.add(recipe.lane.0, pixels);
        for row_loop in &recipe.loops {
            let (each_turn, held) = row_loop.shared_work(lanes);
            tally.add(each_turn, f64::from(rows * row_loop.turns));
            (code, registers) = (code + each_turn.all, registers.max(BASE_REGISTERS + held));
        }
        registers += lanes * recipe.gathers.min(16)
            + if recipe.rest.is_empty() { 0 } else { words(self.graph, &recipe.rest).min(8) };
        Offer { shape, tally, cycles, code, registers, needs_whole_warps, exchanged_bytes }
    }
}
