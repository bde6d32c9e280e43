//! NV12, which video decoders give.

use gridfuse_codegen::ir::{BinaryOp, Bundle, Graph, Shape, Type};
use gridfuse_codegen::tape::{Lower, OpCall};

use super::rgb_to_bgr;
use crate::expr::node::{node, own};
use crate::expr::tape::Item;
use crate::lang::inline;
use crate::ops::sampling::source::interior;
use crate::{Error, Expr, PtrTraits, Result, Size, gpu_fn};

/// The standard by which a video's luma weighs red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum YuvMatrix {
    /// Standard definition. OpenCV always uses this one.
    Bt601,
    /// High definition.
    Bt709,
}

/// The weights of red and blue, for each [`YuvMatrix`].
pub(super) const WEIGHTS: [[f64; 2]; 2] = [[0.299, 0.114], [0.2126, 0.0722]];

/// Decodes a limited-range frame from its luma plane and its plane of `[U, V]` pairs.
///
/// `chroma` has half the rows and columns of `luma`, rounded up, and each of its pixels serves 2x2 of the result.
/// A luma below 16 is black.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let (luma, chroma) = (dev.upload((1, 2), &[16u8, 235])?, dev.upload((1, 1), &[[128u8, 128]])?);
/// assert_eq!(dev.eval(nv12_to_rgb(&luma, &chroma, YuvMatrix::Bt709))?.to_vec()?, [[0; 3], [255; 3]]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn nv12_to_rgb(
    luma: impl PtrTraits<Value = u8>,
    chroma: impl PtrTraits<Value = [u8; 2]>,
    matrix: YuvMatrix,
) -> Expr<impl PtrTraits<Value = [u8; 3]>> {
    const NAME: &str = "nv12_to_rgb";
    node((own(luma), own(chroma)), move |tape, operands| {
        let chroma = operands[1].indexed_size(NAME);
        let half = check_chroma(NAME, *operands[0].size(NAME)?, *chroma.clone()?)?;
        let words = [tape.shape(chroma?.changed(NAME, half)).0, matrix as u32];
        Ok(Item { expression: tape.bind(Lower(lower), operands, &words), ..operands[0] })
    })
}

/// The size of a chroma plane, if it suits its luma plane.
pub(super) fn check_chroma(operation: &'static str, luma: Size, chroma: Size) -> Result<Size> {
    let half = Size { rows: luma.rows.div_ceil(2), cols: luma.cols.div_ceil(2) };
    if chroma != half {
        return Err(Error::invalid(operation, "chroma", format!("{chroma}, but a {luma} luma plane needs {half}")));
    }
    Ok(half)
}

/// [`nv12_to_rgb`], with blue first.
pub fn nv12_to_bgr(
    luma: impl PtrTraits<Value = u8>,
    chroma: impl PtrTraits<Value = [u8; 2]>,
    matrix: YuvMatrix,
) -> Expr<impl PtrTraits<Value = [u8; 3]>> {
    rgb_to_bgr(nv12_to_rgb(luma, chroma, matrix))
}

fn lower(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let chroma = interior(graph, call.operands[1], Shape(call.words[0]));
    let at = graph.here().map(|at| graph.binary_int(BinaryOp::Shr, at, 1));
    let (chroma, weights) = (graph.sample(chroma, at), WEIGHTS[call.words[1] as usize]);
    let weights = weights.map(|weight| graph.float(Type::F32, weight));
    let rgb = inline::<decode, [f32; 3]>(graph, &[call.operands[0], &chroma, &weights].concat());
    rgb.into_iter().map(|channel| graph.cast(channel, Type::U8)).collect()
}

#[gpu_fn]
fn decode(luma: u8, [u, v]: [u8; 2], [red, blue]: [f32; 2]) -> [f32; 3] {
    // Luma spans 219 steps, and chroma 112 either way.
    let y = luma.saturating_sub(16) as f32 * (255.0 / 219.0);
    let (u, v) = (u as f32 - 128.0, v as f32 - 128.0);
    let (to_red, to_blue, green) = (255.0 / 112.0 * (1.0 - red), 255.0 / 112.0 * (1.0 - blue), 1.0 - red - blue);
    [y + to_red * v, y - to_red * red / green * v - to_blue * blue / green * u, y + to_blue * u]
}
