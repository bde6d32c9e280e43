//! The geometry of a tile: each stage's part of it, and where each plane lies in shared memory.

use super::menu::Offer;
use super::recipe::Recipe;
use super::stages::Stages;
use super::unrolled::{Bounds, Shape, union};
use crate::cuda::plan::alignment;
use crate::ir::{Edge, Frame};

/// A tile's stages, and how each is computed.
#[derive(Clone, Debug)]
pub(super) struct Recipes {
    pub stages: Stages,
    /// One for each stage, and last the sinks'.
    pub list: Vec<Recipe>,
}

#[derive(Clone, Debug)]
pub(super) struct Tiles {
    /// Rows and columns.
    pub size: [u32; 2],
    /// One for each recipe.
    pub areas: Vec<Area>,
    /// One for each plane.
    pub places: Vec<Place>,
    /// The shared memory of them all.
    pub bytes: u32,
}

/// The pixels that one stage holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    /// The rows above the tile's own, and the columns left of them.
    pub before: [u32; 2],
    /// Its rows and columns, with its halo.
    pub size: [u32; 2],
    /// The rectangle of whole patches that it computes. The rest is always border.
    pub first: [u32; 2],
    pub computed: [u32; 2],
    pub patch: Patch,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Patch {
    pub offer: Offer,
    /// The patches of a warp lie one under another, where side by side they would meet in the banks of shared memory.
    pub goes_down: bool,
}

/// Where a plane lies. See `Plane` in `stencil.cuh`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub offset: u32,
    pub pitch: u32,
    pub skew: u32,
    bytes: u32,
}

/// The rows and columns that patches of a shape would have to cover, if that shape is possible.
pub(super) type Cover<'a> = &'a dyn Fn(Shape) -> Option<[u32; 2]>;
/// Chooses the patch of a recipe.
pub(super) type Chooser<'a> = &'a dyn Fn(usize, Cover<'_>) -> Option<Patch>;

impl Area {
    pub fn shape(&self) -> Shape {
        self.patch.offer.shape
    }

    /// How many patches it has, down and across.
    pub fn patches(&self) -> [u32; 2] {
        [0, 1].map(|axis| self.computed[axis] / self.shape().size()[axis])
    }
}

impl Tiles {
    /// `is_whole` says for each axis that the image is within one tile, so that no halo is ever inside it.
    pub fn new(recipes: &Recipes, size: [u32; 2], is_whole: [bool; 2], choose: Chooser<'_>) -> Option<Tiles> {
        let Recipes { stages, list } = recipes;
        let mut touched: Vec<Bounds> = vec![[(0, 0); 2]; stages.planes.len()];
        let (mut places, mut areas) = (vec![Place::default(); stages.planes.len()], Vec::new());
        for (index, recipe) in list.iter().enumerate().rev() {
            let area = match stages.list.get(index) {
                None => {
                    let divides = |shape: Shape| (0..2).all(|axis| size[axis].is_multiple_of(shape.size()[axis]));
                    let patch = choose(index, &|shape| divides(shape).then_some(size))?;
                    Area { before: [0; 2], size, first: [0; 2], computed: size, patch }
                }
                Some(stage) => {
                    let bounds = stage.planes.iter().map(|&plane| touched[plane]).reduce(union)?;
                    let own = stage.reach.frame.apply(size.map(i64::from)).map(|len| len as u32);
                    let is_whole = is_whole.map(|is_whole| is_whole && stage.edge != Edge::Unbounded);
                    let area =
                        stage_area(recipe, (own, stage.reach.halo, bounds), is_whole, &|cover| choose(index, cover))?;
                    let held = [0, 1]
                        .map(|axis| area.size[axis].max((i64::from(area.before[axis]) + bounds[axis].1 + 1) as u32));
                    for &plane in &stage.planes {
                        places[plane].fit(held, stages.planes[plane].ty.bytes() as u32, size[1]);
                    }
                    area
                }
            };
            let pixels = [0, 1].map(|axis| {
                let first = i64::from(area.first[axis]) - i64::from(area.before[axis]);
                (first, first + i64::from(area.computed[axis]) - 1)
            });
            let probes = recipe.probed.iter().map(|&(plane, halo)| {
                let wider =
                    |axis: usize| (pixels[axis].0 - i64::from(halo[axis]), pixels[axis].1 + i64::from(halo[axis]));
                (plane, Frame::default(), [0, 1].map(wider))
            });
            for (plane, frame, bounds) in recipe.formula.windows(pixels).into_iter().chain(probes) {
                touched[plane] = union(touched[plane], bounds);
                if frame.transposed && area.shape().lanes >= 4 {
                    places[plane].skew = area.shape().lanes;
                }
            }
            areas.push(area);
        }
        areas.reverse();
        let bytes = share_memory(recipes, &mut places);
        Some(Tiles { size, areas, places, bytes })
    }

    pub fn root(&self) -> &Area {
        self.areas.last().expect("the sinks have an area")
    }

    /// Whether a block's next tile would start by overwriting what the sinks of this one may still be reading.
    pub fn first_stage_meets_sinks(&self, Recipes { stages, list }: &Recipes) -> bool {
        let meet = |a: Place, b: Place| a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
        let written = stages.list.iter().take(1).flat_map(|stage| &stage.planes);
        let read = || list.last().into_iter().flat_map(|sinks| &sinks.read);
        written.into_iter().any(|&first| read().any(|&(last, _)| meet(self.places[first], self.places[last])))
    }

    /// A plane's row and column at the corner of a reader's area. `frame` is the plane's, as that reader sees it.
    pub fn corner(&self, stages: &Stages, plane: usize, frame: Frame, reader: &Area) -> [i64; 2] {
        let (own, corner) =
            (self.areas[stages.planes[plane].stage].before, frame.apply(reader.before.map(|count| -i64::from(count))));
        [0, 1].map(|axis| corner[axis] + i64::from(own[axis]))
    }
}

/// `own` is the tile's size in the stage's frame, and `bounds` what its readers touch.
fn stage_area(
    recipe: &Recipe,
    (own, halo, bounds): ([u32; 2], [u32; 2], Bounds),
    is_whole: [bool; 2],
    choose: &dyn Fn(Cover<'_>) -> Option<Patch>,
) -> Option<Area> {
    let grain = recipe.formula.grain();
    // Chunks of global memory start on a multiple of the lanes.
    let before = |shape: Shape| {
        let grain = [grain[0], if recipe.views.is_empty() && !is_whole[1] { grain[1] } else { shape.lanes }];
        [0, 1].map(|axis| ((-bounds[axis].0) as u32).max(halo[axis]).next_multiple_of(grain[axis]))
    };
    let all = |shape: Shape| [0, 1].map(|axis| before(shape)[axis] + own[axis] + halo[axis]);
    let needed = |shape: Shape| [0, 1].map(|axis| if is_whole[axis] { own[axis] } else { all(shape)[axis] });
    let is_aligned = |shape: Shape| own[0].is_multiple_of(grain[0]) && own[1].is_multiple_of(shape.lanes);
    let patch = choose(&|shape| is_aligned(shape).then(|| needed(shape)))?;

    let shape = patch.offer.shape;
    let first = [0, 1].map(|axis| if is_whole[axis] { before(shape)[axis] } else { 0 });
    let computed = [0, 1].map(|axis| needed(shape)[axis].next_multiple_of(shape.size()[axis]));
    let size = [0, 1].map(|axis| all(shape)[axis].max(first[axis] + computed[axis]));
    Some(Area { before: before(shape), size, first, computed, patch })
}

impl Place {
    fn fit(&mut self, [rows, cols]: [u32; 2], scalar: u32, tile_cols: u32) {
        // Padding the rows of a narrow tile would put them all in a few banks.
        let unit = alignment((tile_cols * scalar).into());
        self.pitch = (cols * scalar).next_multiple_of(unit);
        if unit == 16 && self.skew == 0 {
            // Neighbouring rows then start in different banks.
            self.pitch |= 16;
        }
        self.bytes = (rows * self.pitch).next_multiple_of(16) + rows.checked_div(self.skew).unwrap_or(0) * 16;
    }
}

/// Moves each plane to the first place that no plane which is still to be read takes. Gives the bytes in all.
fn share_memory(Recipes { stages, list }: &Recipes, places: &mut [Place]) -> u32 {
    let mut last_reader: Vec<usize> = stages.planes.iter().map(|plane| plane.stage).collect();
    for (reader, recipe) in list.iter().enumerate() {
        recipe.read.iter().for_each(|&(plane, _)| last_reader[plane] = reader);
    }
    let (mut total, mut alive) = (0, Vec::<usize>::new());
    for (now, stage) in stages.list.iter().enumerate() {
        alive.retain(|&plane| last_reader[plane] >= now);
        for &plane in &stage.planes {
            alive.sort_by_key(|&plane| places[plane].offset);
            let needed = places[plane].bytes;
            let after = |start: u32, taken: Place| {
                if start + needed <= taken.offset { start } else { taken.offset + taken.bytes }
            };
            places[plane].offset = alive.iter().map(|&plane| places[plane]).fold(0, after);
            total = total.max(places[plane].offset + needed);
            alive.push(plane);
        }
    }
    total
}
