//! The protocol of reductions, which the built-in ones and users' own share.

pub(crate) mod folded;
mod grouping;
mod metric;
pub(crate) mod record;

pub(crate) use grouping::Tiling;
pub use grouping::{Grid, Grouped, PerCol, PerKey, PerRow, PerTile, Whole};
pub(crate) use metric::Measure;
pub use metric::Metric;

use crate::expr::Tape;
use crate::expr::sink::mask::Masked;
use crate::expr::sink::{self, Results};
use crate::expr::tape::Item;
use crate::{GpuValue, MaskValue, PtrTraits, Result, Sink, Size};
use record::{Delivery, Recorded, Request};

/// A reduction, built in or a user's, as a sink. `G` says which pixels reduce together.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 3), &[1u8, 2, 3, 4, 5, 6])?;
/// let (rows, large) = dev.run((sum(&src).per_row(), sum(&src).mask(src.gt(4))))?;
/// assert_eq!((rows, large), (vec![6, 15], 11));
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[must_use = "a sink does nothing until a device runs it"]
#[derive(Clone, Copy)]
pub struct Reduce<R, G = Whole> {
    pub(crate) reducer: R,
    pub(crate) grouping: G,
}

/// What a [`Reduce`] computes for each group of pixels.
pub trait Reducer: Sealed {
    /// The result for one group.
    type Output;

    /// Shrinks its operands, and records itself as `request` says.
    #[doc(hidden)]
    fn record(&self, tape: &mut Tape, request: Request<'_>, mask: Option<Item>) -> Result<Recorded>;

    /// Reads one group's words; the image has `cols` columns.
    #[doc(hidden)]
    fn read(words: &[u64], cols: usize) -> Result<Self::Output>;
}

/// A reduction whose result can be left on the device, by [`Reduce::write_to`]: one pixel, or a histogram.
#[diagnostic::on_unimplemented(
    message = "this reduction's result is not one pixel, so it cannot be written to an image",
    note = "use one sink for each part: `min_val`, `max_val`, `arg_min`, `arg_max` or `mean`"
)]
pub trait Writable: Reducer {}

/// A reduction whose results add up over many images, by [`Reduce::add_to`]: a sum, a count or a histogram.
#[diagnostic::on_unimplemented(message = "only a sum, a count or a histogram can be added to an image")]
pub trait Additive: Writable {}

/// A reduction whose results other expressions can read, by [`Reduce::lazy`].
#[diagnostic::on_unimplemented(
    message = "this reduction has no result on the device, so it cannot be an operand",
    note = "use one reduction for each part: `min_val`, `max_val`, `arg_min`, `arg_max`, `mean` or `std_dev`",
    note = "in a reduction of your own, put `#[gpu_fn]` on `finish`"
)]
pub trait LazyReducer: Reducer {
    /// The pixel that holds one result.
    type Value: GpuValue;

    /// The same reduction as a part of an expression, whose pixel is a `Value`.
    #[doc(hidden)]
    fn into_lazy(self) -> impl Reducer + Copy + Send + Sync;
}

/// A reduction with one pixel for each group, which [`Reduce::spread`] can give to the pixels of that group.
#[diagnostic::on_unimplemented(
    message = "this reduction has no single pixel on the device for each group, so it cannot be spread",
    note = "a histogram has a row of bins: look them up with `lut(src, histogram(..).lazy())`",
    note = "use one reduction for each part: `min_val`, `max_val`, `arg_min`, `arg_max`, `mean` or `std_dev`",
    note = "in a reduction of your own, put `#[gpu_fn]` on `finish`"
)]
pub trait SpreadReducer: LazyReducer {}

pub(crate) use sealed::Sealed;
mod sealed {
    pub trait Sealed {}
}

impl<R: Reducer> Reduce<R> {
    pub(crate) fn new(reducer: R) -> Self {
        Reduce { reducer, grouping: Whole }
    }

    /// One result for each row.
    pub fn per_row(self) -> Reduce<R, PerRow> {
        Reduce { reducer: self.reducer, grouping: PerRow }
    }

    /// One result for each column.
    pub fn per_col(self) -> Reduce<R, PerCol> {
        Reduce { reducer: self.reducer, grouping: PerCol }
    }

    /// One result for each tile of this size; the last ones may be smaller. Locations stay those of the whole image.
    pub fn per_tile(self, tile: impl Into<Size>) -> Reduce<R, PerTile> {
        Reduce { reducer: self.reducer, grouping: PerTile(tile.into()) }
    }

    /// One result for each key from 0 to `count - 1`, of the pixels that have that key. Other keys are dropped.
    ///
    /// `keys` is `bool` or a one-channel integer, and `count` is up to 2^24. Float results are the same at every run.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let (src, keys) = (dev.upload((1, 4), &[1u8, 2, 3, 4])?, dev.upload((1, 4), &[2i32, 0, 2, -1])?);
    /// assert_eq!(dev.run(sum(&src).per_key(&keys, 3))?, [2, 0, 4]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn per_key<K: PtrTraits<Value: MaskValue>>(self, keys: K, count: usize) -> Reduce<R, PerKey<K>> {
        Reduce { reducer: self.reducer, grouping: PerKey { keys, count } }
    }
}

impl<R: Reducer, G: Grouped> Reduce<R, G> {
    /// Takes only the pixels where the mask, `bool` or a one-channel integer, is non-zero. Each sink has its own
    /// mask, and two masks on one sink must both hold.
    pub fn mask<M: PtrTraits<Value: MaskValue>>(self, mask: M) -> Reduce<Masked<R, M>, G> {
        Reduce { reducer: Masked { inner: self.reducer, mask }, grouping: self.grouping }
    }
}

impl<R: Reducer, G: Grouped> sink::Sealed for Reduce<R, G> {}

impl<R: Reducer, G: Grouped> Sink for Reduce<R, G> {
    type Output = G::Output<R::Output>;

    fn record(&self, tape: &mut Tape) {
        let request = Request { tiling: self.grouping.tiling(tape), delivery: Delivery::Host };
        let recorded = self.reducer.record(tape, request, None).map(drop);
        tape.or_fail(recorded);
    }

    fn read(results: &mut Results<'_>) -> Result<Self::Output> {
        let (cols, grid) = (results.note(), Size { rows: results.note(), cols: results.note() });
        let words = results.output();
        let each = words.len() / (grid.rows * grid.cols).max(1);
        G::collect(grid, (0..grid.rows * grid.cols).map(|cell| R::read(&words[cell * each..][..each], cols)))
    }
}

impl<R: Reducer, M: PtrTraits> Sealed for Masked<R, M> {}
impl<R: Writable, M: PtrTraits> Writable for Masked<R, M> {}
impl<R: Additive, M: PtrTraits> Additive for Masked<R, M> {}
impl<R: SpreadReducer, M: PtrTraits> SpreadReducer for Masked<R, M> {}

impl<R: LazyReducer, M: PtrTraits> LazyReducer for Masked<R, M> {
    type Value = R::Value;

    fn into_lazy(self) -> impl Reducer + Copy + Send + Sync {
        Masked { inner: self.inner.into_lazy(), mask: self.mask }
    }
}

impl<R: Reducer, M: PtrTraits> Reducer for Masked<R, M> {
    type Output = R::Output;

    fn record(&self, tape: &mut Tape, request: Request<'_>, outer: Option<Item>) -> Result<Recorded> {
        let mask = self.combined(tape, outer);
        self.inner.record(tape, request, mask)
    }

    fn read(words: &[u64], cols: usize) -> Result<R::Output> {
        R::read(words, cols)
    }
}
