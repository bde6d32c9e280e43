//! Non-maximum suppression of boxes.

use gridfuse_codegen::ir::{BinaryOp, Bundle, Graph, MAX_RANKED, Type};
use gridfuse_codegen::tape::{Lower, OpCall};

use super::top_k::record_ranked;
use super::{Choice, Lister, Listing, Request, Unclassed};
use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation};
use crate::lang::inline;
use crate::{Error, PtrTraits, Result, Scalar, gpu_fn};

/// The values of the boxes that survive greedy suppression, in the order of [`top_k`](crate::top_k), up to `limit`.
///
/// A box is `[x0, y0, x1, y1]`. It goes if `shared / (a + b - shared) > iou` in `f32` against one that was kept, of its
/// own class under [`per_class`](Listing::per_class). A box with no area, or with a NaN, overlaps nothing. The best
/// 65,536 take part, and `total` counts all that have a score. `iou` must be finite.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let boxes = dev.upload((1, 3), &[[0.0f32, 0.0, 4.0, 4.0], [0.0, 0.0, 4.0, 5.0], [3.0, 3.0, 8.0, 8.0]])?;
/// let score = dev.upload((1, 3), &[0.8f32, 0.9, 0.3])?;
/// assert_eq!(dev.run(nms(col_index(), &boxes, &score, 0.5, 100))?.items, [1, 2]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn nms<P: PtrTraits, B: PtrTraits<Value = [f32; 4]>, S: PtrTraits<Value: Scalar>>(
    value: P,
    boxes: B,
    score: S,
    iou: f32,
    limit: usize,
) -> Listing<Nms<P, B, S>> {
    Listing(Nms { value, boxes, score, iou, limit })
}

/// The lister of [`nms`].
pub struct Nms<P, B, S> {
    value: P,
    boxes: B,
    score: S,
    iou: f32,
    limit: usize,
}

impl<P: PtrTraits, B: PtrTraits, S: PtrTraits> Unclassed for Nms<P, B, S> {}

impl<P: PtrTraits, B: PtrTraits, S: PtrTraits> Lister for Nms<P, B, S> {
    type Item = P::Value;

    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()> {
        let operands = [self.value.shrink(tape).item, self.boxes.shrink(tape).item, self.score.shrink(tape).item];
        record(tape, operands, self.iou, self.limit, request)
    }
}

fn record(
    tape: &mut Tape,
    [value, boxes, score]: [Item; 3],
    iou: f32,
    limit: usize,
    request: Request<'_>,
) -> Result<()> {
    /// The corners, the area, and the class if there is one.
    static TRAITS: Operation = operation!("nms", |graph, call| {
        let area = inline::<area, f32>(graph, call.operands[0]);
        [call.operands[0], &area, call.operands.get(1).map_or(&[], |class| class)].concat()
    });

    if !iou.is_finite() {
        return Err(Error::invalid("nms", "iou", format!("{iou} is not finite")));
    }
    let operands = [boxes, request.class.unwrap_or(boxes)];
    let traits = tape.apply(&TRAITS, &operands[..1 + usize::from(request.class.is_some())], &[]);
    let threshold = tape.push_words([iou.to_bits().into()]);
    let suppression = Some((traits, tape.structure.bind(Lower(lower_test), [], &[threshold])));
    record_ranked(
        tape,
        Choice { suppression, ..Choice::first("nms", value, limit.min(MAX_RANKED as usize)) },
        score,
        request,
    )
}

/// NaN for a box that overlaps nothing.
#[gpu_fn]
fn area([x0, y0, x1, y1]: [f32; 4]) -> f32 {
    if x1 > x0 && y1 > y0 { (x1 - x0) * (y1 - y0) } else { f32::NAN }
}

#[gpu_fn]
fn overlap(a: [f32; 5], b: [f32; 5]) -> f32 {
    let (width, height) = (a[2].min(b[2]) - a[0].max(b[0]), a[3].min(b[3]) - a[1].max(b[1]));
    let shared = width.max(0.0) * height.max(0.0);
    shared / (a[4] + b[4] - shared)
}

fn lower_test(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let [(kept, its_class), (later, own_class)] = [0, 1].map(|side| call.operands[side].split_at(5));
    let (ratio, threshold) =
        (inline::<overlap, f32>(graph, &[kept, later].concat())[0], graph.param(call.words[0], Type::F32));
    let mut all = Vec::from_iter(its_class.iter().zip(own_class).map(|(&a, &b)| graph.binary(BinaryOp::Eq, a, b)));
    all.push(graph.binary(BinaryOp::Lt, threshold, ratio));
    vec![graph.all(all)]
}
