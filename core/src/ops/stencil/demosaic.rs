//! Colour from a camera's Bayer mosaic.

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph};
use gridfuse_codegen::tape::OpCall;

use super::fixed::{FixedWeights, descale};
use super::taps::Taps;
use crate::ops::sampling::source::{Source, reader};
use crate::{Border, ColourChannel, Expr, PtrTraits};

/// The colours of a mosaic's top left 2x2 pixels, row by row, as sensors' data sheets name them.
///
/// OpenCV's four-letter names agree. Its older ones start a pixel further in: `Rggb` is `COLOR_BayerBG2RGB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bayer {
    /// Red and green, above green and blue.
    Rggb,
    /// Blue and green, above green and red.
    Bggr,
    /// Green and red, above blue and green.
    Grbg,
    /// Green and blue, above red and green.
    Gbrg,
}

/// The RGB image of a mosaic: each colour that a pixel lacks is the mean of its nearest two or four.
///
/// The border is `Reflect101`, which keeps the pattern, and an integer's tie goes up. The pattern starts at the corner
/// of `src`, so a view at an odd offset has another one than its image.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mosaic = dev.upload((2, 2), &[90u8, 50, 50, 10])?;
/// assert_eq!(dev.eval(demosaic(&mosaic, Bayer::Rggb))?.to_vec()?, [[90, 50, 10]; 4]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn demosaic<T: ColourChannel>(
    src: impl PtrTraits<Value = T>,
    pattern: Bayer,
) -> Expr<impl PtrTraits<Value = [T; 3]>> {
    let red_at = match pattern {
        Bayer::Rggb => [0, 0],
        Bayer::Grbg => [0, 1],
        Bayer::Gbrg => [1, 0],
        Bayer::Bggr => [1, 1],
    };
    reader("demosaic", src, Border::Reflect101, move |tape, input| input.apply(tape, lower, input.size, &[], &red_at))
}

fn lower(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    let (pixel, window) = (source.ty(graph), Taps::bordered(graph, &source).window(graph, [3, 3]).concat());
    let [own, across, down, sides, corners] = [&[4][..], &[3, 5], &[1, 7], &[1, 3, 5, 7], &[0, 2, 6, 8]].map(|taps| {
        let mean = FixedWeights { weights: &[1; 4], shift: taps.len().ilog2() };
        let sum = mean.apply(graph, pixel, &taps.iter().map(|&tap| window[tap]).collect::<Bundle>());
        descale(graph, sum, mean.shift, pixel)
    });
    let [in_red_row, in_red_col] = [0, 1].map(|axis| {
        let at = graph.here()[axis];
        let parity = graph.binary_int(And, at, 1);
        graph.binary_int(Eq, parity, call.words[axis].into())
    });
    // A pixel is green unless it is in the row and the column of red, or in neither. The other colour of its own row is
    // red or blue, and the rows above and below have the third.
    let is_green = graph.binary(Ne, in_red_row, in_red_col);
    let colours = graph.select_each(is_green, &[across, own, down], &[own, sides, corners]);
    graph.select_each(in_red_row, &colours, &[colours[2], colours[1], colours[0]])
}
