//! The loads that all walks share.

use crate::cuda::emit::header::{RAGGED, headers};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::prefetched_pieces;
use crate::cuda::site::{Fill, Name, Place};
use crate::ir::{Value, View};

headers!(LAST_USE = "last_use.cuh";);

/// How chunks that start on a multiple of their lanes meet the right edge of the image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edges {
    /// A row may end in the middle of a chunk.
    pub ragged: bool,
}

impl Edges {
    /// Declares `live`: how many lanes of the chunk at `col` are in the image.
    pub fn name_live_lanes(self, e: &mut Emitter<'_>, col: Name) -> Fill {
        let lanes = e.schedule.block.lanes;
        let inside = if self.ragged { format!("lesser(cols - {col}, {lanes}u)") } else { lanes.to_string() };
        say!(e, "const int live = {col} < cols ? {inside} : 0;");
        self.fill()
    }

    /// Of a chunk that starts in the image, once `live` is declared.
    pub fn fill(self) -> Fill {
        if self.ragged { Fill::Ragged { live: "live" } } else { Fill::Whole }
    }

    /// Issues the load of a chunk that starts in the image, and may end outside it.
    pub fn issue(self, e: &mut Emitter<'_>, view: View, fetch: &str, place: Place) {
        if !self.ragged && e.schedule.access_bytes(view, e.schedule.block.lanes) >= 4 {
            return e.issue(view, fetch, place);
        }
        e.include(&RAGGED);
        let (image, bytes, [row, col]) = (e.arguments.image(view), view.pixel_bytes(), place.coordinates());
        say!(e, "issue_within<{bytes}>({fetch}, {image}, {row} * {image}.pitch + (u64){col} * {bytes});");
    }
}

impl Emitter<'_> {
    /// Keeps memory busy while the kernel before this one finishes. Staged arguments cannot be read that early.
    pub(crate) fn prefetch(&mut self) {
        let survey = &self.schedule.survey;
        if survey.loaded_bytes() == 0 || survey.runs_backwards() || !self.schedule.walk.prefetches() {
            return;
        }
        self.block(
            "if (const u32 warp = grid.packed_warp(); !STAGED && threadIdx.x % 32 == 0 && warp < p.prefetchers)",
            |e| {
                for (view, bytes) in prefetched_pieces(survey) {
                    say!(e, "prefetch_piece({}, warp, {bytes});", e.arguments.image(view));
                }
            },
        );
    }

    /// Declares `thread` and `threads`. If the walk `spreads`, a partial round is shared among all blocks.
    pub(super) fn name_thread(&mut self, spreads: bool) {
        let warp = if spreads { "spread_warp" } else { "packed_warp" };
        say!(self, "const u32 thread = grid.{warp}() * 32 + threadIdx.x % 32, threads = grid.threads();");
    }

    /// Loops over a block's tiles of `height` rows, as `tile`.
    pub(crate) fn each_tile(&mut self, height: &str, body: impl FnOnce(&mut Self)) {
        self.block("for (u64 number = grid.block;; number += grid.blocks)", |e| {
            say!(e, "const Tile tile(number, p.strips, p.per_strip);\nif ((u64)tile.row * {height} >= rows) break;");
            body(e);
        });
    }

    /// The `Fetch` type for a view's chunks.
    pub(crate) fn fetch_type(&self, view: View, lanes: u32) -> String {
        format!("Fetch<{}, {}>", view.pixel_bytes() as u32 * lanes, self.schedule.access_bytes(view, lanes))
    }

    pub(super) fn issue(&mut self, view: View, fetch: &str, place: Place) {
        let from = self.address(view, place);
        match self.is_last_use(view) {
            true => say!(self, "issue_last({fetch}, {from});"),
            false => say!(self, "{fetch}.issue({from});"),
        }
    }

    /// Whether a view's chunks should leave the cache first, and so keep there what the pass has yet to read again.
    /// A wider chunk takes several accesses, of which the first would give up the line too soon.
    pub(crate) fn is_last_use(&mut self, view: View) -> bool {
        let lanes = self.schedule.block.lanes;
        let is_one_access = view.pixel_bytes() as u32 * lanes == 16 && self.schedule.access_bytes(view, lanes) == 16;
        let is_last = is_one_access && self.schedule.survey.runs_backwards();
        if is_last {
            self.include(&LAST_USE);
        }
        is_last
    }

    /// Issues the loads of `unroll` chunks, and then runs `body` for each, as `u`. `position` names chunk `u`'s place
    /// for `issue`. A `break` from the body would let the assembler sink each load behind it.
    pub(super) fn unrolled(
        &mut self,
        position: &str,
        issue: impl Fn(&mut Self, View, &str),
        body: impl FnOnce(&mut Self),
    ) {
        let (block, survey) = (self.schedule.block, &self.schedule.survey);
        let head = format!("UNROLL\nfor (int u = 0; u < {}; ++u)", block.unroll);
        for view in survey.loaded_views() {
            say!(self, "{} {}[{}];", self.fetch_type(view, block.lanes), self.fetch_name(view), block.unroll);
        }
        self.block(&head, |e| {
            e.statements(position);
            survey.loaded_views().for_each(|view| issue(e, view, &format!("{}[u]", e.fetch_name(view))));
        });
        self.make_room(block.lanes * block.unroll);
        self.block(&head, body);
    }

    /// Hands the methods chunk `u` of [`unrolled`](Self::unrolled).
    pub(super) fn feed_fetched(&mut self, place: Place, fill: Fill, cell: Option<Name>) {
        for view in self.schedule.survey.loaded_views() {
            say!(self, "const auto {} = {}[u].get();", self.chunk_name(view), self.fetch_name(view));
        }
        self.feed(place, fill, cell);
    }

    /// Names the chunks of one pixel.
    pub(crate) fn load_pixel(&mut self, place: Place) {
        for view in self.schedule.survey.loaded_views() {
            let (bytes, unit) = (view.pixel_bytes(), view.ty.bytes());
            say!(self, "const auto {} = load<{bytes}, {unit}>({});", self.chunk_name(view), self.address(view, place));
        }
    }

    /// Loads one pixel, and gives the names of some values there.
    pub(crate) fn compute_pixel(&mut self, place: Place, values: &[Value]) -> Vec<String> {
        say!(self, "[[maybe_unused]] constexpr int x = 0;");
        self.load_pixel(place);
        self.at(place, |e| e.compute(values))
    }

    /// Loads one pixel, and hands it to the methods.
    pub(super) fn feed_pixel(&mut self, place: Place, cell: Option<Name>) {
        self.load_pixel(place);
        self.make_room(1);
        self.feed(place, Fill::Single, cell);
    }
}
