//! The area, the bounds and the centre of each label.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Fold, Graph, Shape, Type};
use gridfuse_codegen::tape::{self, Lower, OpCall};

use crate::expr::Tape;
use crate::expr::node::{on_tape, own};
use crate::expr::reduce::folded::{Plain, folded, plain, reduction};
use crate::expr::reduce::record::Reduction;
use crate::expr::tape::Item;
use crate::ops::lists::{Choice, Lister, Listing, Request};
use crate::ops::sampling::source::interior;
use crate::{Error, GpuValue, MaskValue, PtrTraits, Rect, Result, expr, gpu_fn, max_val, row_index, select};

/// The most labels that are measured.
const MAX_LABELS: usize = 1 << 24;

/// The pixels that have one label.
#[derive(Clone, Copy, Debug, PartialEq, GpuValue)]
#[non_exhaustive]
pub struct Region {
    /// That label.
    pub label: u32,
    /// How many they are.
    pub area: u64,
    /// The least rectangle that holds them.
    pub bounds: Rect,
    /// Their mean row and their mean column.
    pub centre: [f64; 2],
}

/// A [`Region`] for each label from 1 to `limit` that has pixels, in order. `total` is the greatest label.
///
/// `limit` is up to 2^24, and the time grows with it. Pixels outside a [mask](Listing::mask) count as background.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mask = dev.upload((2, 4), &[1u8, 0, 1, 1, 0, 0, 0, 1])?;
/// let found = dev.run(regions(label(&mask, Connect::Four), 100))?;
/// assert_eq!((found.total, found.items[1].area), (2, 3));
/// assert_eq!(found.items[1].bounds, Rect { row: 0, col: 2, rows: 2, cols: 2 });
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn regions<P: PtrTraits<Value: MaskValue>>(labels: P, limit: usize) -> Listing<Regions<P>> {
    Listing(Regions { labels, limit })
}

/// The lister of [`regions`].
pub struct Regions<P> {
    labels: P,
    limit: usize,
}

impl<P: PtrTraits<Value: MaskValue>> Lister for Regions<P> {
    type Item = Region;

    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()> {
        Error::check_limit("regions", "labels", self.limit, MAX_LABELS)?;
        // A negative label saturates to the background.
        let labels = match size_of::<P::Value>() {
            8 => expr(self.labels).cast::<u64>().shrink(tape).item,
            _ => expr(self.labels).cast::<u32>().shrink(tape).item,
        };
        let record = if size_of::<P::Value>() == 8 { record::<u64> } else { record::<u32> };
        record(tape, labels, self.limit, request)
    }
}

/// The area, the first and the last row and column, and the sums of the rows and of the columns.
type Moments = (u64, [u32; 4], [u64; 2]);

static MOMENTS: Reduction = reduction!("regions", lower_moments);

fn lower_moments(graph: &mut Graph, _: OpCall<'_>) -> tape::Reducer {
    let (mut fold, one) = (Fold::default(), graph.int(Type::U64, 1));
    let at = graph.here().map(|at| graph.recast_bits(at, Type::U32));
    let mut parts = vec![fold.sum(graph, one)];
    for (op, identity) in [(Min, u32::MAX), (Max, 0)] {
        let identity = graph.constant(Type::U32, identity.into());
        parts.extend(at.map(|at| fold.monoid(graph, op, identity, at)));
    }
    for at in at {
        let wide = graph.cast(at, Type::U64);
        parts.push(fold.sum(graph, wide));
    }
    plain(graph, fold, parts)
}

#[gpu_fn]
fn region(index: u32, (area, [top, left, bottom, right], sums): Moments) -> Region {
    let (row, col) = (top as usize, left as usize);
    let bounds = Rect { row, col, rows: (bottom - top + 1) as usize, cols: (right - left + 1) as usize };
    Region { label: index + 1, area, bounds, centre: [sums[0] as f64 / area as f64, sums[1] as f64 / area as f64] }
}

#[gpu_fn]
fn has_pixels(moments: Moments) -> bool {
    moments.0 > 0
}

fn record<T: MaskValue>(tape: &mut Tape, labels: Item, limit: usize, request: Request<'_>) -> Result<()> {
    let mask = request.mask.unwrap_or_else(|| tape.uniform(true, 1));
    tape.domain("regions", &[labels], Some(mask))?;
    let labels = select(on_tape::<bool>(mask), on_tape::<T>(labels), T::default());
    // The background wraps to a key that is dropped.
    let keys = labels.cast::<u32>() - 1;
    // With no key at all there would be no pass in which to report the total.
    let moments = folded::<Plain<Moments>, _>(&MOMENTS, 0, own(keys)).per_key(keys, limit.max(1)).lazy();

    let greatest = max_val(labels).lazy().cast::<u64>().shrink(tape).item;
    let one_pixel = tape.shape(greatest.size("regions")?);
    let total =
        Some(Item { expression: tape.bind(Lower(lower_only_pixel), &[greatest], &[one_pixel.0]), ..Item::default() });
    let (value, mask) = (region(row_index(), moments).shrink(tape).item, has_pixels(moments).shrink(tape).item);
    Choice { total, ..Choice::first("regions", value, limit) }.record(tape, Request { mask: Some(mask), ..request })
}

fn lower_only_pixel(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (image, first) = (interior(graph, call.operands[0], Shape(call.words[0])), graph.int(Type::I32, 0));
    graph.sample(image, [first; 2])
}
