//! Writing NV12, which video encoders take.

use gridfuse_codegen::ir::{Axis, BinaryOp, Bundle, Graph, Offset, Scale, Type, Value};
use gridfuse_codegen::tape::OpCall;

use super::nv12::{WEIGHTS, YuvMatrix, check_chroma};
use crate::expr::sink::job::{Job, Task, no_output};
use crate::expr::sink::record_store;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Region, Tape, operation};
use crate::lang::inline;
use crate::ops::sampling::blend::by_channel;
use crate::ops::sampling::source::{Input, Source};
use crate::ops::stencil::taps::Taps;
use crate::{Border, PtrTraits, Result, Size, ViewMut, gpu_fn};

const NAME: &str = "store_nv12";

/// Encodes `rgb` as a limited-range frame: the inverse of [`nv12_to_rgb`](crate::nv12_to_rgb).
///
/// `luma` has the size of `rgb`, and `chroma` half its rows and columns, rounded up. Each `[U, V]` is that of the mean
/// of its own 2x2 block, which is smaller at an odd edge. Under a mask, it is written if any pixel of the block is.
///
/// A frame whose sides are even is one launch, which computes `rgb` once. Odd sides, or a mask, take two.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// // Both planes in one buffer, as an encoder has them.
/// let mut frame = dev.zeros::<u8>((3, 2))?;
/// let (luma, chroma) = frame.view_mut().split_at_row(2)?;
/// dev.run(store_nv12(constant([255u8, 0, 0], (2, 2)), YuvMatrix::Bt601, luma, chroma.reinterpret()?))?;
/// assert_eq!(frame.to_vec()?, [81, 81, 81, 81, 90, 240]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn store_nv12<'d, P: PtrTraits<Value = [u8; 3]>>(
    rgb: P,
    matrix: YuvMatrix,
    luma: impl Into<ViewMut<'d, u8>>,
    chroma: impl Into<ViewMut<'d, [u8; 2]>>,
) -> Job<StoreNv12<'d, P>> {
    Job(StoreNv12 { rgb, matrix, planes: [luma.into().region, chroma.into().region] })
}

/// The task of [`store_nv12`].
pub struct StoreNv12<'d, P> {
    rgb: P,
    matrix: YuvMatrix,
    planes: [Region<'d>; 2],
}

impl<P: PtrTraits> Task for StoreNv12<'_, P> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        let rgb = self.rgb.shrink(tape).item;
        record(tape, rgb, self.matrix as u32, &self.planes, mask)
    }
}

fn record(tape: &mut Tape, rgb: Item, matrix: u32, [luma, chroma]: &[Region<'_>; 2], mask: Option<Item>) -> Result<()> {
    static LUMA: Operation = operation!(NAME, |graph, call| vec![luma_of(graph, call.operands[0], call.words[0])]);

    let plane = Item { extent: luma.size.into(), ..Item::default() };
    let size = tape.domain(NAME, &[rgb, plane], mask)?;
    let blocks = size.changed(NAME, check_chroma(NAME, *size, chroma.size)?);
    if size.is_empty() {
        return Ok(());
    }
    // A replicated edge gives a smaller block its own mean.
    let in_blocks = |tape: &mut Tape, item, lower, words: &[u32]| {
        Input::new(tape, NAME, Item { extent: plane.extent, ..item }, Border::<u8>::Replicate)?.apply(
            tape,
            lower,
            blocks,
            &[],
            words,
        )
    };
    if mask.is_none() && *size == (Size { rows: 2 * blocks.rows, cols: 2 * blocks.cols }) {
        for row in 0..2 {
            let address = luma.address + u64::from(row) * luma.pitch as u64;
            let pairs = Region { address, pitch: 2 * luma.pitch, size: *blocks, channels: 2, ..*luma };
            let lumas = in_blocks(tape, rgb, lower_lumas, &[matrix, row])?;
            record_store(tape, NAME, lumas, &pairs, None)?;
        }
    } else {
        let lumas = tape.apply(&LUMA, &[rgb], &[matrix]);
        record_store(tape, NAME, lumas, luma, mask)?;
    }
    let any = mask.map(|mask| in_blocks(tape, mask, lower_any, &[])).transpose()?;
    let pairs = in_blocks(tape, rgb, lower_chroma, &[matrix])?;
    record_store(tape, NAME, pairs, chroma, any)
}

/// The four pixels of a 2x2 block, row by row, and the words of the call.
fn block<'a>(graph: &mut Graph, call: OpCall<'a>) -> ([Bundle; 4], &'a [u32]) {
    let (source, call) = Source::of(call);
    let taps = Taps::bordered(graph, &source);
    let pixel = |shifts: [i32; 2]| {
        taps.at(graph, Offset { axes: shifts.map(|shift| Axis { scale: Scale::Double, shift }), transposed: false })
    };
    ([[0, 0], [0, 1], [1, 0], [1, 1]].map(pixel), call.words)
}

/// The lumas of one row of a block.
fn lower_lumas(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (pixels, words) = block(graph, call);
    pixels[2 * words[1] as usize..][..2].iter().map(|rgb| luma_of(graph, rgb, words[0])).collect()
}

fn lower_chroma(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (pixels, words) = block(graph, call);
    let mut inputs = by_channel(&pixels, |values| {
        let zero = graph.int(Type::U16, 0);
        values.iter().fold(zero, |sum, &value| {
            let wide = graph.cast(value, Type::U16);
            graph.binary(BinaryOp::Add, sum, wide)
        })
    });
    inputs.extend(weights(graph, words[0]));
    inline::<chroma, [f32; 2]>(graph, &inputs).into_iter().map(|value| graph.cast(value, Type::U8)).collect()
}

fn lower_any(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (flags, _) = block(graph, call);
    by_channel(&flags, |flags| flags[1..].iter().fold(flags[0], |any, &flag| graph.binary(BinaryOp::Or, any, flag)))
}

fn luma_of(graph: &mut Graph, rgb: &[Value], matrix: u32) -> Value {
    let inputs = [rgb, &weights(graph, matrix)].concat();
    let luma = inline::<luma, f32>(graph, &inputs)[0];
    graph.cast(luma, Type::U8)
}

fn weights(graph: &mut Graph, matrix: u32) -> [Value; 2] {
    WEIGHTS[matrix as usize].map(|weight| graph.float(Type::F32, weight))
}

#[gpu_fn]
fn luma([r, g, b]: [u8; 3], [red, blue]: [f32; 2]) -> f32 {
    // Luma spans 219 steps.
    let (green, step) = (1.0 - red - blue, 219.0 / 255.0);
    (b as f32).mul_add(step * blue, (g as f32).mul_add(step * green, (r as f32).mul_add(step * red, 16.0)))
}

/// The chroma of a sum of four pixels.
#[gpu_fn]
fn chroma([r, g, b]: [u16; 3], [red, blue]: [f32; 2]) -> [f32; 2] {
    // Chroma spans 112 steps either way, and that of a gray is exactly 128.
    let (r, b, step) = (r as f32 - g as f32, b as f32 - g as f32, 112.0 / 255.0 / 4.0);
    let (u, v) = (b.mul_add(step, 128.0), r.mul_add(step, 128.0));
    [r.mul_add(-step * red / (1.0 - blue), u), b.mul_add(-step * blue / (1.0 - red), v)]
}
