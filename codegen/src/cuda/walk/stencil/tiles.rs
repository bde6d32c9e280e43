//! The plan of a stencil: the tile, each field's part of it, and the patch that a thread computes at a time.
//!
//! A field lives in shared memory and is computed once for the tile, with its border filled in where the tile
//! meets the edge of the image. The first half of a small separable filter lives in registers instead.

use rustc_hash::{FxHashMap, FxHashSet};

use super::row_loop::RowLoop;
use crate::cuda::plan::survey::{direct_views, resamples, streaming_lanes, words, work};
use crate::cuda::plan::tuning::*;
use crate::cuda::plan::{Extent, Operand, Survey, alignment};
use crate::ir::{Bundle, Edge, Field, FieldId, Frame, Graph, Grouping, Node, Offset, Pass, Reach, Type, Value, View};

/// A rectangle of coordinates, both ends included, for rows and for columns.
pub(crate) type Bounds = [(i64, i64); 2];

#[derive(Clone, Debug)]
pub(crate) struct Tiles {
    /// Rows and columns.
    pub size: [u32; 2],
    pub threads: u32,
    /// Producers first.
    pub stages: Vec<Stage>,
    /// What the sinks take.
    pub root: Patch,
    /// The shared memory of all stages.
    pub bytes: u32,
    /// The most registers that a narrow patch needs for what it has read. A wider one was chosen to fit.
    pub held_words: u32,
}

/// A field in shared memory.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub field: FieldId,
    pub reach: Reach,
    /// The rows above the tile's own, and the columns left of them, that it holds.
    pub before: [u32; 2],
    /// Its rows and columns, with its halo.
    pub size: [u32; 2],
    /// The part of them that it computes. The rest is always border.
    pub computed: Part,
    pub patch: Patch,
    /// See `Plane` in `stencil.cuh`.
    pub skew: u32,
    /// One for each channel.
    pub planes: Vec<Plane>,
    /// Of them all.
    pub bytes: u32,
}

/// A rectangle of whole patches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub first: [u32; 2],
    pub size: [u32; 2],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plane {
    /// The narrowest type that holds the channel's values.
    pub ty: Type,
    pub offset: u32,
    pub pitch: u32,
}

/// What a thread computes at a time: `rows` chunks, one under another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patch {
    pub values: Bundle,
    pub rows: u32,
    pub lanes: u32,
    /// Those that it loads at the very pixel.
    pub views: Vec<View>,
    /// What it reads of each field, readers first.
    pub windows: Vec<Window>,
    /// The fields that it reads straight from shared memory, at offsets that are known only at run time.
    pub probed: Vec<FieldId>,
    /// The loops over such fields that its lanes take together.
    pub(super) loops: Vec<RowLoop>,
}

/// The part of a field that one patch reads.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub field: FieldId,
    /// The thread computes it; otherwise it is loaded from shared memory.
    pub in_registers: bool,
    /// Its frame, seen from the patch's.
    pub frame: Frame,
    /// Counted from the patch's corner in that frame.
    pub bounds: Bounds,
    /// The last of its rows that each row of the patch needs.
    pub last_rows: Vec<i64>,
}

impl Tiles {
    /// The largest tile that leaves room for several blocks on a multiprocessor, or the quickest for a small image.
    pub fn new(pass: &Pass, survey: &Survey, threads: u32, extent: Extent) -> Tiles {
        let planner = Planner {
            pass,
            survey,
            reaches: pass.reaches(),
            in_registers: register_fields(pass),
            threads: threads.min(2 * SMALL_THREADS),
            extent,
        };
        let transposes = planner.reaches.iter().any(|reach| reach.frame.transposed);
        let is_plain = !is_grouped(pass) && !planner.scales();
        let sizes = match extent {
            Extent::FewRows(rows) if is_plain => thin_tiles(|pixels| [rows, pixels / rows]),
            Extent::FewCols(cols) if is_plain => thin_tiles(|pixels| [pixels / cols, cols]),
            _ if transposes => SQUARE_TILES.to_vec(),
            _ => TILES.to_vec(),
        };
        // A grouped reduction needs each row of the tile in one team.
        let is_usable = |tiles: &Tiles| !is_grouped(pass) || tiles.size[1] / tiles.root.lanes <= 32;
        let most_pixels = match RowLoop::diverges(&pass.graph, &pass.pixel_values()) {
            true => LOOPING_TILE_PIXELS,
            false if RowLoop::all(&pass.graph, &pass.live()).is_empty() => u32::MAX,
            false => ROW_LOOP_TILE_PIXELS,
        };
        let is_small = |[rows, cols]: &&[u32; 2]| rows * cols <= most_pixels;
        let mut plans = sizes.iter().filter(is_small).map(|&size| planner.plan(size)).filter(is_usable);
        let mut best = plans.next().expect("the smallest tile is one warp wide");
        let room = |[rows, cols]: [u32; 2]| if rows * cols > SMALL_TILE_PIXELS { TILE_BYTES } else { SMALL_TILE_BYTES };
        while best.bytes > room(best.size).min(survey.chip.shared_bytes / 2)
            && let Some(smaller) = plans.next()
        {
            best = smaller;
        }
        let Extent::Small(share) = extent else { return best };
        // A multiprocessor idles for about one tile's time, as its first ones start and its last ones end.
        let time = |tiles: &Tiles| {
            let pixels = u64::from(tiles.size[0] * tiles.size[1]);
            planner.instructions(tiles) * (u64::from(share) + pixels) / pixels
        };
        [best].into_iter().chain(plans).min_by_key(time).expect("there is one")
    }

    pub fn stage(&self, field: FieldId) -> &Stage {
        self.stages.iter().find(|stage| stage.field == field).expect("a window onto shared memory has a stage")
    }
}

/// Those to try, best first. The last has room for any halo.
fn thin_tiles(tile: impl Fn(u32) -> [u32; 2]) -> Vec<[u32; 2]> {
    THIN_TILE_PIXELS.into_iter().map(tile).chain(TILES.last().copied()).collect()
}

fn is_grouped(pass: &Pass) -> bool {
    pass.sinks.iter().any(|sink| sink.grouping() != Grouping::Whole)
}

/// The taps of some values, each once for all channels.
fn taps(graph: &Graph, values: &[Value]) -> Vec<(FieldId, Offset)> {
    let tap =
        |value| if let Node::Tap { field, offset, .. } = graph.node(value) { Some((field, offset)) } else { None };
    let mut taps: Vec<_> = graph.cone(values.iter().copied()).into_iter().filter_map(tap).collect();
    taps.sort_unstable();
    taps.dedup();
    taps
}

/// Unbounded fields that only filter others, and that are read from a few rows of one column.
fn register_fields(pass: &Pass) -> Vec<bool> {
    let graph = &pass.graph;
    let only_filters = |values: &Bundle| {
        let cone = graph.cone(values.iter().copied());
        !cone.iter().any(|&value| matches!(graph.node(value), Node::Load { .. }))
    };
    let mut chosen: Vec<bool> =
        graph.fields().map(|(_, field)| field.edge == Edge::Unbounded && only_filters(&field.values)).collect();
    for value in pass.live() {
        if let Node::TapAt { field, .. } = graph.node(value) {
            chosen[field.index()] = false;
        }
        if let Node::Tap { field, offset, .. } = graph.node(value) {
            let [rows, cols] = offset.axes;
            chosen[field.index()] &=
                !offset.transposed && cols.shift == 0 && rows.shift.unsigned_abs() <= MAX_REGISTER_HALO;
        }
    }
    chosen
}

struct Planner<'a> {
    pass: &'a Pass,
    survey: &'a Survey,
    reaches: Vec<Reach>,
    in_registers: Vec<bool>,
    threads: u32,
    extent: Extent,
}

/// What the readers of a field touch of it, counted from the tile's corner in its frame.
#[derive(Clone, Copy, Default)]
struct Touched {
    bounds: Bounds,
    skew: u32,
}

impl Planner<'_> {
    /// Whether some field is read scaled or transposed.
    fn scales(&self) -> bool {
        self.reaches.iter().any(|reach| reach.frame != Frame::default())
    }

    fn plan(&self, size: [u32; 2]) -> Tiles {
        let graph = &self.pass.graph;
        let mut touched: FxHashMap<FieldId, Touched> = FxHashMap::default();
        let stored: Vec<Operand> = self.survey.operands.iter().copied().filter(|operand| operand.stored).collect();
        let values = self.pass.pixel_values();
        let lanes = self.lanes(&values, stored).min(self.survey.column_lanes).min(size[1]).max(self.halves(&values)[1]);
        let root = self
            .patch(values, size, lanes, |rows| (1 << rows.ilog2()).min(if is_grouped(self.pass) { 4 } else { rows }));
        touch(&mut touched, &root, [0, 0], size, &self.reaches);

        let mut stages = Vec::new();
        for (id, field) in graph.fields().rev().filter(|(id, _)| !self.in_registers[id.index()]) {
            let Some(&Touched { bounds, skew }) = touched.get(&id) else { continue };
            let (reach, lanes) = (self.reaches[id.index()], self.lanes(&field.values, Vec::new()));
            let own = reach.frame.apply(size.map(i64::from));
            // Chunks of global memory start on a multiple of the lanes, and halved coordinates start even.
            let halves = self.halves(&field.values);
            let loads = !direct_views(graph, &graph.cone(field.values.iter().copied())).is_empty();
            let lanes = lanes.min(own[1] as u32).max(halves[1]);
            // Along an axis on which the image is one tile, the halo is never inside it.
            let is_plain = field.edge != Edge::Unbounded && field.shape == self.pass.shape && !self.scales();
            let is_whole = self.extent.fits_within(size).map(|fits| fits && is_plain);
            let grain = [halves[0], if loads || is_whole[1] { lanes } else { halves[1] }];
            let before = [0, 1].map(|axis| (-bounds[axis].0).max(reach.halo[axis].into()) as u32);
            let before = [0, 1].map(|axis| before[axis].next_multiple_of(grain[axis]));
            let all = [0, 1].map(|axis| before[axis] + own[axis] as u32 + reach.halo[axis]);
            let first = [0, 1].map(|axis| if is_whole[axis] { before[axis] } else { 0 });
            let needed = [0, 1].map(|axis| if is_whole[axis] { own[axis] as u32 } else { all[axis] });
            let patch = self.patch(field.values.clone(), needed, lanes, |rows| rows);
            let computed =
                Part { first, size: [needed[0].next_multiple_of(patch.rows), needed[1].next_multiple_of(patch.lanes)] };
            touch(&mut touched, &patch, [0, 1].map(|axis| before[axis] - first[axis]), computed.size, &self.reaches);

            let all = [0, 1].map(|axis| all[axis].max(first[axis] + computed.size[axis]));
            let held = [0, 1].map(|axis| all[axis].max((i64::from(before[axis]) + bounds[axis].1 + 1) as u32));
            let mut bytes = 0;
            let plane = |(channel, &value)| {
                let ty = storage_type(graph, field, channel, value);
                // Padding the rows of a narrow tile would put them all in a few banks.
                let unit = alignment(u64::from(size[1]) * ty.bytes() as u64);
                let (pitch, offset) = ((held[1] * ty.bytes() as u32).next_multiple_of(unit), bytes);
                bytes += (held[0] * pitch).next_multiple_of(16) + held[0].checked_div(skew).unwrap_or(0) * 16;
                Plane { ty, offset, pitch }
            };
            let planes = field.values.iter().enumerate().map(plane).collect();
            stages.push(Stage { field: id, reach, before, size: all, computed, patch, skew, planes, bytes });
        }
        stages.reverse();
        let bytes = share_memory(&mut stages, &root);
        let patches = stages.iter().map(|stage| &stage.patch).chain([&root]).filter(|patch| patch.lanes <= 2);
        let held_words = patches.map(|patch| self.held_words(&patch.values, patch.lanes)).fold(0, u32::max);
        Tiles { size, threads: self.threads, stages, root, bytes, held_words }
    }

    /// What the threads of a block run for one tile. Idle ones count too, since the others take no less long.
    fn instructions(&self, tiles: &Tiles) -> u64 {
        let graph = &self.pass.graph;
        let of_stage = |(size, patch): ([u32; 2], &Patch)| {
            let loaded = patch.windows.iter().filter(|window| !window.in_registers);
            let taps: u32 = loaded.map(|window| area(window) * words(graph, &graph.field(window.field).values)).sum();
            let turns = patch.loops.iter().map(|row_loop| row_loop.turns).fold(1, u32::max);
            let work = self.work(&patch.values, &patch.windows, patch.rows * patch.lanes);
            let each = work * turns + taps + PATCH_OVERHEAD;
            u64::from((size[0] / patch.rows * (size[1] / patch.lanes)).max(self.threads)) * u64::from(each)
        };
        let stages = tiles.stages.iter().map(|stage| (stage.computed.size, &stage.patch));
        stages.chain([(tiles.size, &tiles.root)]).map(of_stage).sum()
    }

    /// The lanes that suit the global memory that some values touch, and the registers that their windows take.
    fn lanes(&self, values: &Bundle, mut operands: Vec<Operand>) -> u32 {
        let graph = &self.pass.graph;
        let cone = graph.cone(values.iter().copied());
        let (is_stored, loaded) = (!operands.is_empty(), direct_views(graph, &cone).into_iter());
        operands.extend(loaded.map(|view| Operand { view, loaded: true, stored: false, displaced: false }));
        let has_row_loop = !RowLoop::all(graph, values).is_empty();
        let mut lanes = if RowLoop::diverges(graph, values) {
            1
        } else if resamples(graph, &cone, &operands) {
            2
        } else {
            streaming_lanes(&operands, 1)
        };
        while lanes > 1 {
            let windows = self.windows(values, 1, lanes);
            let is_only_moved =
                !has_row_loop && windows.iter().all(|window| self.reaches[window.field.index()].halo == [0, 0]);
            let is_narrow = lanes <= 8 && (is_stored || lanes * self.widest_plane(&windows) <= MAX_PLANE_ACCESS_BYTES);
            let fits = is_only_moved || (is_narrow && self.held_words(values, lanes) <= MAX_WINDOW_WORDS);
            if fits && self.work(values, &windows, lanes) <= MAX_PATCH_NODES / 2 {
                break;
            }
            lanes /= 2;
        }
        lanes.max(self.halves(values)[1])
    }

    /// A patch that covers `size` in few rounds of the block; `round` may take fewer rows than it is offered.
    fn patch(&self, values: Bundle, size: [u32; 2], lanes: u32, round: impl Fn(u32) -> u32) -> Patch {
        let graph = &self.pass.graph;
        let views = direct_views(graph, &graph.cone(values.iter().copied()));
        let loaded: u32 = views.iter().map(|view| view.pixel_bytes() as u32 * lanes).sum();
        let is_plain =
            |value: Value| matches!(graph.node(value), Node::Load { .. } | Node::Convert(..) | Node::Row | Node::Col);
        let only_copies = graph.cone(values.iter().copied()).into_iter().all(is_plain);
        let in_flight = if only_copies { COPIED_BYTES_IN_FLIGHT } else { PATCH_BYTES_IN_FLIGHT };
        let fits = |&rows: &u32| {
            rows * loaded <= in_flight
                && self.work(&values, &self.windows(&values, rows, lanes), rows * lanes) <= MAX_PATCH_NODES
        };
        let loops = RowLoop::all(graph, &values);
        let is_long = !loops.is_empty() || RowLoop::diverges(graph, &values);
        let most = (2..=if is_long { 1 } else { MAX_PATCH_ROWS }).take_while(fits).last().unwrap_or(1);
        let columns = size[1].div_ceil(lanes);
        let rows_in = |rounds: u32| size[0].div_ceil((rounds * self.threads / columns).max(1));
        let rows = (1..).map(rows_in).find(|&rows| rows <= most).expect("enough rounds take a row each");
        let rows = round(rows).next_multiple_of(self.halves(&values)[0]);
        let probe = |value| if let Node::TapAt { field, .. } = graph.node(value) { Some(field) } else { None };
        let probed = graph.cone(values.iter().copied()).into_iter().filter_map(probe).collect();
        Patch { probed, loops, windows: self.windows(&values, rows, lanes), values, rows, lanes, views }
    }

    /// For each axis, 2 if a tap halves it, and 1 otherwise.
    fn halves(&self, values: &Bundle) -> [u32; 2] {
        let windows = self.windows(values, 2, 2);
        [0, 1].map(|axis| {
            let halved = |window: &Window| window.frame.log2[axis ^ usize::from(window.frame.transposed)] < 0;
            if windows.iter().any(halved) { 2 } else { 1 }
        })
    }

    fn windows(&self, values: &Bundle, rows: u32, lanes: u32) -> Vec<Window> {
        let graph = &self.pass.graph;
        let bounds = [(0, i64::from(rows) - 1), (0, i64::from(lanes) - 1)];
        let mut windows: Vec<Window> = Vec::new();
        let mut reader = (values, Frame::default(), bounds, (0..rows.into()).collect::<Vec<i64>>());
        let mut next = 0;
        loop {
            let (values, frame, bounds, last_rows) = &reader;
            for (field, offset) in taps(graph, values) {
                let span = |axis: usize| {
                    let (from, to) = bounds[offset.source_axis(axis)];
                    (offset.axes[axis].apply(from), offset.axes[axis].apply(to))
                };
                let (bounds, in_registers) = ([span(0), span(1)], self.in_registers[field.index()]);
                let last = |&row: &i64| if offset.transposed { bounds[0].1 } else { offset.axes[0].apply(row) };
                let last_rows: Vec<i64> = last_rows.iter().map(last).collect();
                match windows.iter_mut().find(|window| window.field == field) {
                    Some(window) => {
                        window.bounds = union(window.bounds, bounds);
                        window.last_rows.iter_mut().zip(last_rows).for_each(|(row, other)| *row = other.max(*row));
                    }
                    None => {
                        windows.push(Window { field, in_registers, frame: frame.through(offset), bounds, last_rows })
                    }
                }
            }
            // The latest field has had all its readers. Those in registers go on to read others.
            windows[next..].sort_by_key(|window| std::cmp::Reverse(window.field));
            let Some(found) = windows[next..].iter().position(|window| window.in_registers) else { return windows };
            let window = &windows[next + found];
            reader = (&graph.field(window.field).values, window.frame, window.bounds, window.last_rows.clone());
            next += found + 1;
        }
    }

    /// The bytes of the widest scalar that the windows load from shared memory.
    fn widest_plane(&self, windows: &[Window]) -> u32 {
        let graph = &self.pass.graph;
        let fields = windows.iter().filter(|window| !window.in_registers).map(|window| graph.field(window.field));
        let types = fields.flat_map(|field| {
            field.values.iter().enumerate().map(move |(channel, &value)| storage_type(graph, field, channel, value))
        });
        types.map(|ty| ty.bytes() as u32).max().unwrap_or(0)
    }

    /// The registers that the windows of one row take, and the pixels that it gathers meanwhile.
    fn held_words(&self, values: &Bundle, lanes: u32) -> u32 {
        let (graph, windows) = (&self.pass.graph, self.windows(values, 1, lanes));
        let (own_taps, feeds_registers) = (taps(graph, values), windows.iter().any(|window| window.in_registers));
        let of_window = |window: &Window| {
            let [rows, cols] = window.bounds.map(|(from, to)| (to - from + 1) as u32);
            let mut own = own_taps.iter().filter(|(field, _)| *field == window.field);
            // A row that only feeds a field in registers is dropped at once.
            let is_dropped = feeds_registers && !window.in_registers && own.all(|(_, at)| at.axes[0].shift == 0);
            (if is_dropped { 1 } else { rows }) * cols * words(graph, &graph.field(window.field).values)
        };
        let is_gather =
            |&value: &Value| matches!(graph.node(value), Node::Load { row, col, .. } if !graph.is_here(row, col));
        let cone = graph.cone(values.iter().copied());
        let moving = graph.dependents(&cone, |value| graph.node(value) == Node::Col);
        let gathers = if windows.is_empty() { 0 } else { moving.into_iter().filter(is_gather).count() as u32 };
        windows.iter().map(of_window).sum::<u32>() + lanes * gathers
    }

    fn work(&self, values: &Bundle, windows: &[Window], pixels: u32) -> u32 {
        let graph = &self.pass.graph;
        let at_pixel = |values: &Bundle| work(graph, &graph.cone(values.iter().copied()));
        let of_window = |window: &Window| area(window) * at_pixel(&graph.field(window.field).values);
        let shared = FxHashSet::from_iter(RowLoop::all(graph, values).into_iter().flat_map(|row_loop| row_loop.shared));
        let own =
            Bundle::from_iter(graph.cone(values.iter().copied()).into_iter().filter(|value| !shared.contains(value)));
        work(graph, &own) * pixels + windows.iter().filter(|window| window.in_registers).map(of_window).sum::<u32>()
    }
}

/// Moves each stage's planes to the first place that no stage which is still to be read takes. Gives the bytes in all.
fn share_memory(stages: &mut [Stage], root: &Patch) -> u32 {
    let mut total = 0;
    for next in 0..stages.len() {
        let readers = || stages[next..].iter().map(|stage| &stage.patch).chain([root]);
        let reads = |patch: &Patch, field| {
            patch.probed.contains(&field) || patch.windows.iter().any(|window| window.field == field)
        };
        let live = stages[..next].iter().filter(|stage| readers().any(|patch| reads(patch, stage.field)));
        let mut taken: Vec<(u32, u32)> = live.map(|stage| (stage.planes[0].offset, stage.bytes)).collect();
        taken.sort_unstable();
        let needed = stages[next].bytes;
        let start = taken
            .iter()
            .fold(0, |start, &(offset, bytes)| if start + needed <= offset { start } else { offset + bytes });
        stages[next].planes.iter_mut().for_each(|plane| plane.offset += start);
        total = total.max(start + needed);
    }
    total
}

/// Notes what the patches of a stage read of other fields.
fn touch(
    touched: &mut FxHashMap<FieldId, Touched>,
    patch: &Patch,
    before: [u32; 2],
    size: [u32; 2],
    reaches: &[Reach],
) {
    let first = before.map(|count| -i64::from(count));
    let last = [first[0] + i64::from(size[0] - patch.rows), first[1] + i64::from(size[1] - patch.lanes)];
    for &field in &patch.probed {
        let halo = reaches[field.index()].halo.map(i64::from);
        let bounds =
            [0, 1].map(|axis| (first[axis] - halo[axis], first[axis] + i64::from(size[axis]) - 1 + halo[axis]));
        let entry = touched.entry(field).or_default();
        entry.bounds = union(entry.bounds, bounds);
    }
    for window in patch.windows.iter().filter(|window| !window.in_registers) {
        let (first, last) = (window.frame.apply(first), window.frame.apply(last));
        let bounds = [0, 1].map(|axis| (first[axis] + window.bounds[axis].0, last[axis] + window.bounds[axis].1));
        let entry = touched.entry(window.field).or_default();
        entry.bounds = union(entry.bounds, bounds);
        if window.frame.transposed && patch.lanes >= 4 {
            entry.skew = patch.lanes;
        }
    }
}

fn area(window: &Window) -> u32 {
    window.bounds.iter().map(|(from, to)| (to - from + 1) as u32).product()
}

fn union(a: Bounds, b: Bounds) -> Bounds {
    [0, 1].map(|axis| (a[axis].0.min(b[axis].0), a[axis].1.max(b[axis].1)))
}

fn storage_type(graph: &Graph, field: &Field, channel: usize, value: Value) -> Type {
    let range = match &field.edge {
        Edge::Constant(outside) => graph.range(value).union(graph.range(outside[channel])),
        _ => graph.range(value),
    };
    Graph::type_for(range, 1).filter(|_| graph.ty(value).is_int()).unwrap_or(graph.ty(value))
}

impl Stage {
    /// Its row (axis 0) or column (axis 1) at the corner of a reader in the same frame, whose `before` is given.
    pub fn corner_of(&self, before: [u32; 2], axis: usize) -> i64 {
        i64::from(self.before[axis]) - i64::from(before[axis])
    }
}
