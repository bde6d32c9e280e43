//! Scaling an image to fit a size, with its shape kept.

use super::interpolate::Inter;
use super::resize::{Surround, record_resize};
use super::source::{Border, reader};
use crate::{Expr, Pixel, Point, PtrTraits, Rect, Size};

/// Where [`letterbox`] puts an image, for taking boxes between the two.
///
/// ```
/// # use gridfuse::prelude::*;
/// let fit = Letterbox::new((1080, 1920), (640, 640));
/// assert_eq!(fit.rect(), Rect { row: 140, col: 0, rows: 360, cols: 640 });
/// assert_eq!(fit.to_source([0.0, 140.0, 320.0, 500.0]), [0.0, 0.0, 960.0, 1080.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Letterbox {
    from: Size,
    rect: Rect,
}

impl Letterbox {
    /// The fit of an image of size `from` in one of size `to`.
    ///
    /// The scale is the lesser of the two ratios. Each side is rounded, with a half going up, to at least 1. The odd
    /// pixel of padding goes to the bottom or the right. If either size is empty, so is the rectangle.
    pub fn new(from: impl Into<Size>, to: impl Into<Size>) -> Letterbox {
        let (from, to) = (from.into(), to.into());
        if from.is_empty() || to.is_empty() {
            return Letterbox { from, rect: Rect::default() };
        }
        let side = |len: usize, (other_from, other_to): (usize, usize), room: usize| {
            let scaled = (len as u128 * other_to as u128 + other_from as u128 / 2) / other_from as u128;
            scaled.clamp(1, room as u128) as usize
        };
        let (rows, cols) =
            (side(from.rows, (from.cols, to.cols), to.rows), side(from.cols, (from.rows, to.rows), to.cols));
        Letterbox { from, rect: Rect { row: (to.rows - rows) / 2, col: (to.cols - cols) / 2, rows, cols } }
    }

    /// The part of the result that the image fills.
    pub fn rect(&self) -> Rect {
        self.rect
    }

    /// A box `[x0, y0, x1, y1]` of the result, in the source's coordinates. What lies in the padding is not clipped.
    pub fn to_source(&self, corners: [f32; 4]) -> [f32; 4] {
        self.map(corners, |at, [margin, scaled, len]| (at - margin) * len / scaled)
    }

    /// A box `[x0, y0, x1, y1]` of the source, in the result's coordinates.
    pub fn from_source(&self, corners: [f32; 4]) -> [f32; 4] {
        self.map(corners, |at, [margin, scaled, len]| at * scaled / len + margin)
    }

    fn map(&self, corners: [f32; 4], along_axis: impl Fn(f64, [f64; 3]) -> f64) -> [f32; 4] {
        let Letterbox { from, rect } = *self;
        let axes = [[rect.col, rect.cols, from.cols], [rect.row, rect.rows, from.rows]];
        std::array::from_fn(|index| along_axis(corners[index].into(), axes[index % 2].map(|len| len as f64)) as f32)
    }
}

/// `src` [resized](crate::resize) to fit `size` with its shape kept, in the middle of an image of `fill`.
///
/// [`Letterbox`] says where it lies, and takes a detector's boxes back to the source.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 4), &[10u8, 30, 50, 70, 10, 30, 50, 70])?;
/// assert_eq!(dev.eval(letterbox(&src, (3, 2), Inter::Area, 9))?.to_vec()?, [9, 9, 20, 60, 9, 9]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn letterbox<P: PtrTraits<Value: Pixel>>(
    src: P,
    size: impl Into<Size>,
    inter: Inter,
    fill: P::Value,
) -> Expr<impl PtrTraits<Value = P::Value>> {
    let size = size.into();
    reader("letterbox", src, Border::Replicate, move |tape, input| {
        let Rect { row, col, rows, cols } = Letterbox::new(*input.size, size).rect;
        let surround =
            Surround { size: size.checked(input.operation)?, corner: Point { row, col }, fill: tape.uniform(fill, 1) };
        record_resize(tape, input, Size { rows, cols }, inter, Some(surround))
    })
}
