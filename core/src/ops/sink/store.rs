//! Sinks that write pixels.

use gridfuse_codegen::ir::{BinaryOp::*, Conversion, Type};
use gridfuse_codegen::tape::Action;

use crate::expr::Region;
use crate::expr::operation;
use crate::expr::sink::job::{Job, Task, no_output};
use crate::expr::sink::record_store;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Domain, Tape};
use crate::{Error, Pixel, PtrTraits, Result, Size, ViewMut};

/// Writes `src` to `dst`, which must have its size.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 3), &[1u8, 2, 3])?;
/// let mut dst = dev.zeros::<u8>(src.size())?;
/// dev.run(store(&src * 10, &mut dst).mask(src.ne(2)))?;
/// assert_eq!(dst.to_vec()?, [10, 0, 30]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn store<'d, P: PtrTraits<Value: Pixel>>(src: P, dst: impl Into<ViewMut<'d, P::Value>>) -> Job<Store<'d, P>> {
    Job(Store { src, dst: dst.into().region })
}

/// The task of [`store`].
pub struct Store<'d, P> {
    src: P,
    dst: Region<'d>,
}

impl<P: PtrTraits> Task for Store<'_, P> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let src = self.src.shrink(tape).item;
        record_store(tape, "store", src, &self.dst, mask)
    }
}

/// Writes each channel of `src` to a plane of its own.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let pairs = dev.upload((1, 2), &[[1u8, 2], [3, 4]])?;
/// let (mut first, mut second) = (dev.zeros(pairs.size())?, dev.zeros(pairs.size())?);
/// dev.run(split(&pairs, [&mut first, &mut second]))?;
/// assert_eq!((first.to_vec()?, second.to_vec()?), (vec![1, 3], vec![2, 4]));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn split<'d, T: Pixel, const N: usize, P: PtrTraits<Value = [T; N]>>(
    src: P,
    planes: [impl Into<ViewMut<'d, T>>; N],
) -> Job<Split<'d, P, N>> {
    Job(Split { src, planes: planes.map(|plane| plane.into().region) })
}

/// The task of [`split`].
pub struct Split<'d, P, const N: usize> {
    src: P,
    planes: [Region<'d>; N],
}

/// The scalars of one element of an array: `words` are its index and its length.
static ELEMENT: Operation = operation!("split", |_, call| {
    call.operands[0].chunks(call.words[1] as usize).nth(call.words[0] as usize).expect("one for each plane").to_vec()
});

impl<P: PtrTraits, const N: usize> Task for Split<'_, P, N> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let src = self.src.shrink(tape).item;
        self.planes.iter().zip(0..).try_for_each(|(plane, index)| {
            let element = tape.apply(&ELEMENT, &[src], &[index, plane.channels]);
            record_store(tape, "split", element, plane, mask)
        })
    }
}

/// Writes `batch` images, stacked top to bottom in `src`, as an NCHW tensor: `dst` has `N` times the rows of `src`.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let two_images = dev.upload((2, 1), &[[1u8, 2, 3], [4, 5, 6]])?;
/// let mut tensor = dev.zeros::<f32>((2 * 3, 1))?;
/// dev.run(store_planar(two_images.cast::<f32>(), 2, &mut tensor))?;
/// assert_eq!(tensor.to_vec()?, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn store_planar<'d, T: Pixel, const N: usize, P: PtrTraits<Value = [T; N]>>(
    src: P,
    batch: usize,
    dst: impl Into<ViewMut<'d, T>>,
) -> Job<StorePlanar<'d, P>> {
    const { assert!(N > 0, "a pixel has at least one channel") };
    Job(StorePlanar { src, planes: N, batch, dst: dst.into().region })
}

/// The task of [`store_planar`].
pub struct StorePlanar<'d, P> {
    src: P,
    planes: usize,
    batch: usize,
    dst: Region<'d>,
}

impl<P: PtrTraits> Task for StorePlanar<'_, P> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let src = self.src.shrink(tape).item;
        record_planar(tape, src, self.planes, self.batch, &self.dst, mask)
    }
}

/// The tensor's row for each row of the batch: `words` are the plane and the count of planes.
static PLANAR_ROW: Operation = operation!("store_planar", |graph, call| {
    let (row, height) = (graph.here()[0], call.operands[0][0]);
    let row = graph.convert(Conversion::As, row, Type::U32);
    let image = graph.binary(Div, row, height);
    let planes_above = graph.binary_int(Mul, image, (call.words[1] - 1).into());
    let planes_above = graph.binary_int(Add, planes_above, call.words[0].into());
    let rows_above = graph.binary(Mul, planes_above, height);
    let row = graph.binary(Add, row, rows_above);
    vec![graph.convert(Conversion::As, row, Type::I32)]
});

pub(crate) fn record_planar(
    tape: &mut Tape,
    src: Item,
    planes: usize,
    batch: usize,
    dst: &Region<'_>,
    mask: Option<Item>,
) -> Result<()> {
    const OPERATION: &str = "store_planar";
    let common = tape.meet(OPERATION, &[src, mask.unwrap_or(src)]);
    let (common, origin) = (common.extent, common.origin);
    let size = Size { rows: common.rows.unwrap_or(dst.size.rows / planes), cols: common.cols.unwrap_or(dst.size.cols) };
    if !size.rows.is_multiple_of(batch) {
        return Err(Error::invalid(OPERATION, "batch", format!("{batch} does not divide the rows of a {size} source")));
    }
    let tensor = Size { rows: size.rows * planes, ..size };
    if tensor != dst.size {
        return Err(Error::SizeMismatch { operation: OPERATION, left: tensor, right: dst.size });
    }
    let (view, _) = tape.view(dst, true);
    let height = tape.uniform((size.rows / batch.max(1)) as u32, 1);
    for plane in 0..planes as u32 {
        let value = tape.apply(&ELEMENT, &[src], &[plane, dst.channels]).expression;
        let row = Some(tape.apply(&PLANAR_ROW, &[height], &[plane, planes as u32]).expression);
        tape.sink(Domain { size, origin }, mask, Action::Store { value, view, row });
    }
    Ok(())
}
