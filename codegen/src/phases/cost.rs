//! The cost model: how long a pass would take, from its bytes, operations, sizes, registers and code.

use std::collections::BTreeMap;

use super::candidates::{Candidates, Region, Source};
use super::prices::{Prices, TileRule};
use super::reuse::LEAST_SHARED_WORK;
use super::tile::{PLANNED_TILE_BYTES, smallest_tile_pixels};
use crate::ir::{Edge, FieldId, Frame, Graph, Reach, Shape, Value};

/// The pixels of a block's tile, whatever room there is.
const TILE_PIXELS: [f64; 2] = [256.0, 16_384.0];
/// A tile's columns for each of its rows: as usual, and for a stencil that is tall.
const TILE_ASPECTS: [f64; 2] = [2.5, 0.5];
/// A stencil is tall past so many rows of halo.
const TALL_HALO: u32 = 4;
/// The columns of a band's tile, whatever room there is.
const BAND_COLS: [f64; 2] = [256.0, 2048.0];
/// The rows and the columns that a thread takes at once, if nothing crowds it.
const PATCH_SIDE: f64 = 5.0;
/// How much slower each primitive runs, each time that a pass is over its share of code or of arguments again.
const LONG_CODE_SLOWING: f64 = 0.25;

/// A size to within a factor of the root of 2. Calls whose sizes are of the same classes are planned alike.
pub fn size_class(shape: Shape, arguments: &[u64]) -> u8 {
    let (rows, cols) = shape.get(arguments);
    u128::from(rows * cols).pow(2).checked_ilog2().unwrap_or(0) as u8
}

/// All that an estimate depends on.
pub(super) struct Model<'a> {
    pub graph: &'a Graph,
    pub candidates: &'a Candidates,
    pub prices: Prices,
    pub pixels: &'a dyn Fn(Shape) -> f64,
}

impl Model<'_> {
    /// The region of a candidate or of a pass, at the pixels of `shape`.
    pub fn region(&self, values: &[Value], index: Option<usize>, shape: Shape) -> Region {
        let with_turns = |turns| self.candidates.region(self.graph, values, index, turns);
        let region = with_turns(1.0);
        // Loops of a counted length cover their source: one of them, or one for each axis.
        let largest = region.samples.keys().map(|&id| (self.pixels)(self.graph.field(id).shape)).reduce(f64::max);
        let Some(largest) = largest else { return region };
        let covered = largest / (self.pixels)(shape);
        with_turns(covered.powf(1.0 / region.counted_depth.max(1) as f64).max(2.0))
    }

    pub fn bytes(&self, values: &[Value]) -> f64 {
        values.iter().map(|&value| self.graph.ty(value).bytes() as f64).sum()
    }

    /// The scalars and the bytes of one pixel.
    fn width(&self, source: Source) -> (f64, f64) {
        match source {
            Source::Candidate(index) => {
                let values = &self.candidates.list[index].values;
                (values.len() as f64, self.bytes(values))
            }
            Source::View(view) => (view.channels.into(), view.pixel_bytes() as f64),
        }
    }
}

/// Where a pass computes something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// At each of its own pixels.
    Root,
    /// Once for each pixel of a tile and its halo.
    Tile(FieldId),
    /// Again at each sample.
    Gathered,
}

#[derive(Clone, Debug)]
pub(super) struct Site {
    pub kind: Kind,
    pub shape: Shape,
    reach: Reach,
    /// How often it is computed for each pixel of its reach.
    times: f64,
    /// How often it stands in the code.
    copies: f64,
    /// The pixels that it touches, for each of the pass's.
    density: f64,
    work: f64,
    code: f64,
    /// It reads pixels at computed places.
    gathers: bool,
    /// The sites that it taps, with how far.
    windows: BTreeMap<usize, [u32; 2]>,
}

/// A pass that is being planned. A candidate counts as loaded from memory until it is absorbed.
#[derive(Clone, Debug)]
pub(super) struct Estimate {
    pixels: f64,
    written_bytes: f64,
    arguments: f64,
    /// The root first.
    sites: Vec<Site>,
    /// The sites at which each source is read.
    reads: BTreeMap<Source, Vec<usize>>,
}

impl Estimate {
    pub fn new(model: &Model<'_>, shape: Shape, region: &Region, written_bytes: f64) -> Estimate {
        let (reach, windows) = Default::default();
        let root = Site {
            kind: Kind::Root,
            shape,
            reach,
            times: 1.0,
            copies: 1.0,
            density: 1.0,
            work: 0.0,
            code: 0.0,
            gathers: false,
            windows,
        };
        let mut estimate = Estimate {
            pixels: (model.pixels)(shape),
            written_bytes,
            arguments: 0.0,
            sites: vec![root],
            reads: BTreeMap::new(),
        };
        estimate.add(model, 0, region);
        estimate
    }

    /// The candidates that it loads.
    pub fn loaded(&self) -> impl Iterator<Item = usize> {
        self.reads.keys().map_while(|source| if let Source::Candidate(index) = source { Some(*index) } else { None })
    }

    /// The sites that load a candidate.
    pub fn readers(&self, index: usize) -> impl Iterator<Item = &Site> {
        self.reads.get(&Source::Candidate(index)).into_iter().flatten().map(|&site| &self.sites[site])
    }

    /// Computes a candidate where it was loaded. Those that tap a tile of it take it from there.
    pub fn absorb(&mut self, model: &Model<'_>, index: usize, region: &Region) {
        let sites = self.reads.remove(&Source::Candidate(index)).unwrap_or_default();
        let holds_it = |&site: &usize| matches!(self.sites[site].kind, Kind::Tile(_)) && self.sites[site].code == 0.0;
        let holders: Vec<usize> = sites.iter().copied().filter(holds_it).collect();
        let is_costly = model.candidates.list[index].total_work >= LEAST_SHARED_WORK;
        for site in sites {
            let frame = |site: usize| self.sites[site].reach.frame;
            let can_read = |holder: usize| self.taps(site, holder) || (is_costly && self.follows(site, holder));
            match holders.iter().find(|&&holder| frame(holder) == frame(site) && can_read(holder)) {
                Some(&holder) => _ = self.sites[site].windows.entry(holder).or_default(),
                None => self.add(model, site, region),
            }
        }
    }

    /// Whether one site is a later tile than another, and lies within it.
    fn follows(&self, later: usize, earlier: usize) -> bool {
        let [later, earlier] = [later, earlier].map(|site| &self.sites[site]);
        matches!((later.kind, earlier.kind), (Kind::Tile(later), Kind::Tile(earlier)) if later > earlier)
            && (0..2).all(|axis| later.reach.halo[axis] <= earlier.reach.halo[axis])
            && self.sites.iter().all(|site| site.reach.frame == Frame::default())
    }

    /// Whether one site taps another, directly or through others.
    fn taps(&self, reader: usize, source: usize) -> bool {
        let (mut pending, mut is_seen) = (vec![reader], vec![false; self.sites.len()]);
        while let Some(site) = pending.pop() {
            pending
                .extend(self.sites[site].windows.keys().filter(|&&next| !std::mem::replace(&mut is_seen[next], true)));
        }
        is_seen[source]
    }

    fn add(&mut self, model: &Model<'_>, at: usize, region: &Region) {
        self.sites[at].work += region.work + region.gathers * model.prices.gather;
        self.sites[at].code += f64::from(region.code);
        self.sites[at].gathers |= region.gathers > 0.0 || !region.samples.is_empty();
        self.arguments += f64::from(region.arguments);
        region.sources.iter().for_each(|&source| self.read(source, at));
        let reader = Site { work: 0.0, code: 0.0, gathers: false, windows: BTreeMap::new(), ..self.sites[at] };
        for (&id, &(copies, reads)) in &region.samples {
            let (shape, times) = (model.graph.field(id).shape, reader.times * reads);
            let density = ((model.pixels)(shape) / self.pixels).min(2.0 * times * scale(reader.reach.frame));
            let copies = reader.copies * f64::from(copies);
            self.open(model, id, Site { kind: Kind::Gathered, shape, times, copies, density, ..reader.clone() });
        }
        for &(id, offset) in &region.taps {
            let (shape, reach) = (model.graph.field(id).shape, reader.reach.through(offset));
            if reader.kind == Kind::Gathered {
                self.open(model, id, Site { shape, ..reader.clone() });
                continue;
            }
            let is_its = |site: &Site| site.kind == Kind::Tile(id) && site.reach.frame == reach.frame;
            let site = self.sites.iter().position(is_its).unwrap_or_else(|| {
                self.open(
                    model,
                    id,
                    Site { kind: Kind::Tile(id), shape, reach, density: scale(reach.frame), ..reader.clone() },
                )
            });
            widen(&mut self.sites[site].reach.halo, reach.halo);
            widen(self.sites[at].windows.entry(site).or_default(), offset.axes.map(|axis| axis.shift.unsigned_abs()));
        }
    }

    /// Adds a site for a field. An unbounded one is half of a stencil, and stays with the other half.
    fn open(&mut self, model: &Model<'_>, id: FieldId, site: Site) -> usize {
        let (at, field, index) = (self.sites.len(), model.graph.field(id), model.candidates.of_fields[id.index()]);
        self.sites.push(site);
        match field.edge {
            Edge::Unbounded => self.add(model, at, &model.region(&field.values, Some(index), field.shape)),
            _ => self.read(Source::Candidate(index), at),
        }
        at
    }

    fn read(&mut self, source: Source, site: usize) {
        let sites = self.reads.entry(source).or_default();
        if !sites.contains(&site) {
            sites.push(site);
        }
    }

    /// The primitives in its code.
    pub fn code(&self, model: &Model<'_>) -> f64 {
        let least = |site: &Site| match site.kind {
            Kind::Tile(id) if model.graph.field(id).edge != Edge::Unbounded => {
                model.prices.field_code[usize::from(!site.windows.is_empty())]
            }
            _ => 0.0,
        };
        self.sites.iter().map(|site| (site.code * site.copies).max(least(site))).sum()
    }

    /// Whether the smallest tile holds its fields, with room to spare.
    pub fn fits_a_tile(&self, model: &Model<'_>) -> bool {
        let bytes = |site: &Site| smallest_tile_pixels(site.reach) as f64 * self.held_bytes(model, site);
        self.sites.iter().all(|site| site.reach.frame.log2.iter().all(|log2| log2.abs() <= 2))
            && self.sites.iter().map(bytes).sum::<f64>() <= PLANNED_TILE_BYTES as f64
    }

    fn held_bytes(&self, model: &Model<'_>, site: &Site) -> f64 {
        if let Kind::Tile(id) = site.kind { model.bytes(&model.graph.field(id).values) } else { 0.0 }
    }

    /// The rows and columns of its tile.
    fn tile(&self, model: &Model<'_>, aspect: f64) -> [f64; 2] {
        match model.prices.tile_rule {
            TileRule::Blocks { least_count } => {
                let pixels = (model.prices.tile_bytes / self.live_bytes(model) / 1.5).min(self.pixels / least_count);
                let rows = (pixels.clamp(TILE_PIXELS[0], TILE_PIXELS[1]) / aspect).sqrt();
                [rows, rows * aspect]
            }
            TileRule::Bands { halos } => {
                let bytes: f64 = self.sites.iter().map(|site| self.held_bytes(model, site) * site.density).sum();
                let halo = |site: &Site| f64::from(site.reach.halo[0]) / f64::from(site.reach.frame.log2[0]).exp2();
                let pixels = model.prices.tile_bytes / bytes.max(1.0);
                let rows = halos * self.sites.iter().map(halo).fold(1.0, f64::max);
                let cols = (pixels / rows).clamp(BAND_COLS[0], BAND_COLS[1]);
                [rows.max(pixels / cols), cols]
            }
        }
    }

    /// The most bytes at once for each pixel. A field is held from when it is computed until its last reader has been.
    fn live_bytes(&self, model: &Model<'_>) -> f64 {
        let order = |site: &Site| if let Kind::Tile(id) = site.kind { id.index() } else { usize::MAX };
        let mut last_readers = vec![0; self.sites.len()];
        for reader in &self.sites {
            reader.windows.keys().for_each(|&site| last_readers[site] = order(reader).max(last_readers[site]));
        }
        let live_at = |now: usize| -> f64 {
            let live =
                self.sites.iter().zip(&last_readers).filter(|&(site, &last)| (order(site)..=last).contains(&now));
            live.map(|(site, _)| self.held_bytes(model, site) * site.density).sum()
        };
        let tiles = self.sites.iter().filter(|site| matches!(site.kind, Kind::Tile(_)));
        tiles.map(|site| live_at(order(site))).fold(0.0, f64::max)
    }

    /// What a site pays at each pixel to read its windows.
    fn window_work(&self, model: &Model<'_>, site: &Site, tile_cols: f64) -> f64 {
        let scalars = |index: usize| match self.sites[index].kind {
            Kind::Tile(id) => model.graph.field(id).values.len() as f64,
            Kind::Root | Kind::Gathered => 0.0,
        };
        let over = |patch: [f64; 2]| -> f64 {
            site.windows.iter().map(|(&index, &halo)| scalars(index) * with_halo(patch, halo)).sum()
        };
        let Prices { patch_work, registers, tap, tap_row, .. } = model.prices;
        let crowding = (site.work / patch_work).max(over([1.0, 4.0]) * 4.0 / registers).max(1.0);
        tap * over([(PATCH_SIDE / crowding.sqrt()).max(1.0); 2]) + tap_row / tile_cols * over([1.0; 2])
    }

    pub fn time(&self, model: &Model<'_>) -> f64 {
        let is_tall = self.sites.iter().any(|site| site.reach.halo[0] > TALL_HALO);
        let aspects = TILE_ASPECTS.into_iter().take(1 + usize::from(is_tall));
        aspects.map(|aspect| self.time_in(model, self.tile(model, aspect))).fold(f64::INFINITY, f64::min)
    }

    fn time_in(&self, model: &Model<'_>, tile: [f64; 2]) -> f64 {
        let prices = model.prices;
        let times = |site: &Site| {
            let own = site.reach.frame.apply([1 << 16; 2]).map(|scale| scale as f64 / 65_536.0);
            site.times * scale(site.reach.frame) * with_halo([tile[0] * own[0], tile[1] * own[1]], site.reach.halo)
        };
        let mut work = 0.0;
        for site in &self.sites {
            let streams = site.kind != Kind::Gathered && !site.gathers && site.windows.is_empty();
            let factor = if streams || site.reach == Reach::default() { 1.0 } else { prices.tiling };
            let put = if let Kind::Tile(id) = site.kind { model.graph.field(id).values.len() as f64 } else { 0.0 };
            work += times(site) * (factor * site.work + put * prices.tap + self.window_work(model, site, tile[1]));
        }
        let has_tiles = self.sites.iter().any(|site| matches!(site.kind, Kind::Tile(_)));
        let gather = prices.gather * if has_tiles { prices.tiled_gather } else { 1.0 };
        let mut bytes = self.written_bytes;
        for (&source, sites) in &self.reads {
            let ((scalars, width), sites) = (model.width(source), sites.iter().map(|&site| &self.sites[site]));
            let spacing = |site: &Site| site.density.sqrt().clamp(1.0, prices.gather_spacing);
            let each =
                |site: &Site| times(site) * if site.kind == Kind::Gathered { gather * spacing(site) } else { 1.0 };
            work += scalars * sites.clone().map(each).sum::<f64>();
            bytes += width * sites.map(|site| site.density).fold(0.0, f64::max);
        }
        let code: f64 = self.sites.iter().map(|site| site.code * site.copies).sum();
        work *=
            1.0 + LONG_CODE_SLOWING * ((code / prices.long_code).max(self.arguments / prices.arguments) - 1.0).max(0.0);
        let idle = (prices.filling_pixels / self.pixels).clamp(1.0, prices.most_idle);
        let parts = [work * idle * self.pixels, bytes * prices.byte * self.pixels];
        prices.pass + parts.iter().map(|part| part.powf(prices.overlap)).sum::<f64>().powf(1.0 / prices.overlap)
    }
}

/// A frame's pixels for each of the pass's.
fn scale(frame: Frame) -> f64 {
    f64::from(frame.log2[0] + frame.log2[1]).exp2()
}

/// The pixels of a rectangle and its halo, over its own.
fn with_halo(size: [f64; 2], halo: [u32; 2]) -> f64 {
    (0..2).map(|axis| 1.0 + 2.0 * f64::from(halo[axis]) / size[axis]).product()
}

fn widen(halo: &mut [u32; 2], other: [u32; 2]) {
    *halo = [0, 1].map(|axis| halo[axis].max(other[axis]));
}
