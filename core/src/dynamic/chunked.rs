//! Runs a pipeline over an image that is too large to hold, a chunk at a time.
//!
//! A chunk is computed on a *window*: the chunk and its halo, cut off at the image's edges, so that a border is met
//! where the whole image has it. If a border wraps, the window has the far edge too, after a seam that no result reads.

use std::ops::Range;

use gridfuse_codegen::ir::{BinaryOp::*, Bundle, Graph, Shape, Type};
use gridfuse_codegen::tape::{Lower, OpCall};
use rustc_hash::FxHashMap;

use super::expr::{Op, Reads};
use super::layout::{COL, ROW};
use super::sink::{Collection, One};
use super::states::reductions_of;
use super::{Expr, Image, Sink, Value};
use crate::expr::Domain;
use crate::expr::arena::with_stack;
use crate::expr::tape::Item;
use crate::ops::sampling::source::interior;
use crate::{Device, Error, Extent, Rect, Result, Size};

/// Windows start at multiples of this, so that a mosaic keeps its pattern.
const ALIGNMENT: usize = 2;

/// How far from a pixel an expression reads its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reach {
    /// The rows above, and as many below.
    pub rows: usize,
    /// The columns to either side.
    pub cols: usize,
    /// Some border is `Wrap`, so the pixels beyond an edge are those at the opposite one.
    pub wraps: bool,
}

impl Reach {
    fn union(self, other: Reach) -> Reach {
        Reach { rows: self.rows.max(other.rows), cols: self.cols.max(other.cols), wraps: self.wraps || other.wraps }
    }
}

impl Expr {
    /// How far it reads the images that it is made of. An operation that may read them anywhere, such as `warp` or
    /// `label`, is an [`Error::CannotChunk`]. A table, or a pointer with no memory, is not counted.
    ///
    /// ```
    /// # use gridfuse::dynamic::{Image, Value, call};
    /// let image = Value::from(Image::from(gridfuse::Device::cpu().zeros::<u8>((100, 100))?));
    /// let soft = call("gaussian_blur", &[image, Value::Int(7), Value::Float(1.5), Value::Text("Reflect".into())])?;
    /// let clean = call("median", &[soft, Value::Int(3), Value::Text("Reflect".into())])?;
    /// assert_eq!(clean.to_expr()?.reach()?.rows, 4);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn reach(&self) -> Result<Reach> {
        self.reach_of(&mut FxHashMap::default(), &|expr| {
            expr.0.has_inputs || !self.0.has_inputs && !expr.images().is_empty()
        })
    }

    fn reach_of(&self, known: &mut FxHashMap<u64, Reach>, is_chunked: &dyn Fn(&Expr) -> bool) -> Result<Reach> {
        let (Op::Apply { reads, .. }, None) = (&self.0.op, known.get(&self.0.id)) else {
            return Ok(known.get(&self.0.id).copied().unwrap_or_default());
        };
        let mut reach = Reach::default();
        for (place, operand) in self.0.operands.iter().enumerate() {
            if reads.is_near(place) {
                reach = reach.union(with_stack(|| operand.reach_of(known, is_chunked))?);
            } else if (self.0.has_inputs || matches!(reads, Reads::Anywhere)) && is_chunked(operand) {
                return Err(Error::CannotChunk { operation: self.name() });
            }
        }
        if let Reads::Near { rows, cols, wraps } = *reads {
            reach = Reach {
                rows: reach.rows.saturating_add(rows),
                cols: reach.cols.saturating_add(cols),
                wraps: reach.wraps || wraps,
            };
        }
        known.insert(self.0.id, reach);
        Ok(reach)
    }
}

impl Reads {
    fn is_near(self, operand: usize) -> bool {
        match self {
            Reads::Here | Reads::Near { .. } => true,
            Reads::Table(table) => operand != table,
            Reads::Anywhere => false,
        }
    }
}

/// A pipeline over images that are given a chunk at a time, with the results of the whole.
///
/// `call("input", [index, type, channels, size])` stands for each such image. The pipeline is an expression or a
/// reduction over those, or a tuple of either.
///
/// ```
/// use gridfuse::dynamic::Value::{Int, Text, Tuple};
/// use gridfuse::dynamic::{Chunked, call};
/// use gridfuse::{Device, Rect};
///
/// let (dev, row) = (Device::best()?, [1u8, 9, 1, 1, 1, 1, 5, 1]);
/// let input = call("input", &[Int(0), Text("uint8".into()), Int(1), Tuple(vec![Int(1), Int(8)])])?;
/// let wide = call("dilate", &[input, Tuple(vec![Int(1), Int(3)]), Text("Replicate".into())])?;
/// let total = Chunked::new(&call("sum", &[wide])?, (1, 8))?;
/// let mut states = Vec::new();
/// for col in [0, 4] {
///     let part = Rect { row: 0, col, rows: 1, cols: 4 };
///     let [_, cols] = total.window(part)?;
///     let window = dev.upload((1, cols[0].len()), &row[cols[0].clone()])?;
///     states.push(total.reduce(&dev, part, &[window.into()])?);
/// }
/// assert!(matches!(total.finish(&total.merge(&states)?)?, Int(44)));
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Chunked {
    pub(super) pipeline: Pipeline,
    pub(super) size: Size,
    reach: Reach,
}

#[derive(Clone, Debug)]
pub(super) enum Pipeline {
    Expr(Expr),
    Exprs(Vec<Expr>),
    Sink(Sink),
}

impl Chunked {
    /// Checks a pipeline over inputs of this size. What cannot be chunked is an [`Error::CannotChunk`].
    pub fn new(pipeline: &Value, size: impl Into<Size>) -> Result<Chunked> {
        let size = size.into().checked("Chunked")?;
        let pipeline = match (pipeline, pipeline.items()) {
            (_, Some(items @ [Value::Expr(_), ..])) => {
                Pipeline::Exprs(items.iter().map(Value::to_expr).collect::<Result<_>>()?)
            }
            (Value::Sink(_), _) | (_, Some(_)) => Pipeline::Sink(pipeline.to_sink()?),
            _ => Pipeline::Expr(pipeline.to_expr()?),
        };
        let roots = match &pipeline {
            Pipeline::Expr(expr) => vec![expr],
            Pipeline::Exprs(all) => all.iter().collect(),
            Pipeline::Sink(sink) => {
                reductions_of(sink)?.into_iter().flat_map(|(one, _)| One::expressions(one)).collect()
            }
        };
        let (mut reach, mut known) = (Reach::default(), FxHashMap::default());
        for root in roots {
            reach = reach.union(root.reach_of(&mut known, &|expr| expr.0.has_inputs)?);
            Extent::from(size).meet(root.extent()?, root.name())?;
        }
        let chunked = Chunked { pipeline, size, reach };
        if let Pipeline::Sink(sink) = &chunked.pipeline {
            chunked.mergers(sink)?;
        }
        Ok(chunked)
    }

    /// How far the pipeline reads its inputs.
    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// The rows, and the columns, that a part of the result needs of each input: one range of each, or two if a border
    /// wraps. Joined in order, they make the images for [`eval`](Self::eval) and [`reduce`](Self::reduce).
    pub fn window(&self, part: Rect) -> Result<[Vec<Range<usize>>; 2]> {
        part.check_inside("window", self.size)?;
        let Reach { rows, cols, wraps } = self.reach;
        Ok([
            lines(part.row..part.row + part.rows, rows, wraps, self.size.rows),
            lines(part.col..part.col + part.cols, cols, wraps, self.size.cols),
        ])
    }

    /// A part of the pipeline's image, or a tuple of those. The inputs may be on any device.
    pub fn eval(&self, device: &Device, part: Rect, inputs: &[Image]) -> Result<Value> {
        let all = match &self.pipeline {
            Pipeline::Expr(expr) => std::slice::from_ref(expr),
            Pipeline::Exprs(all) => all,
            Pipeline::Sink(sink) => return Err(Error::wrong_type("eval", "pipeline", "expressions", sink.name())),
        };
        let mut window = Window::new(self, part, Some((device, inputs)))?;
        let stores = all.iter().map(|expr| window.sized(expr)?.to_store(device));
        let (stores, images): (Vec<_>, Vec<_>) = stores.collect::<Result<_>>()?;
        Sink::many(Collection::Tuple, stores)?.run(device)?;
        let Rect { row, col, rows, cols } = window.inner;
        let inner =
            |image: &Image| image.with(image.layout.part(ROW, row..row + rows).part(COL, col..col + cols)).into();
        Ok(if let Pipeline::Expr(_) = self.pipeline {
            inner(&images[0])
        } else {
            Value::Tuple(images.iter().map(inner).collect())
        })
    }
}

/// The lines of an axis that lie within `reach` of some.
fn lines(own: Range<usize>, reach: usize, wraps: bool, len: usize) -> Vec<Range<usize>> {
    let aligned =
        |start: usize, end: usize| start - start % ALIGNMENT..end.min(len).next_multiple_of(ALIGNMENT).min(len);
    let (end, near) =
        (own.end.saturating_add(reach), aligned(own.start.saturating_sub(reach), own.end.saturating_add(reach)));
    let [first, second] = match (wraps && own.start < reach, wraps && end > len) {
        (true, _) => [near, aligned(len.saturating_sub(reach), len)],
        (false, true) => [aligned(0, reach), near],
        (false, false) => return vec![near],
    };
    if first.end < second.start { vec![first, second] } else { std::iter::once(0..len).collect() }
}

/// Rebuilds expressions over the whole image as ones over a window.
pub(super) struct Window<'a> {
    whole: Size,
    size: Size,
    /// Where the chunk lies in it.
    pub inner: Rect,
    /// For each axis: the line of the whole at which it starts, its own line of the seam, and the lines left out there.
    places: [[usize; 3]; 2],
    /// Where it is computed, and from what. With none, it is only looked at.
    given: Option<(&'a Device, &'a [Image])>,
    rebuilt: FxHashMap<(u64, bool), Expr>,
}

impl<'a> Window<'a> {
    pub fn new(chunked: &Chunked, part: Rect, given: Option<(&'a Device, &'a [Image])>) -> Result<Window<'a>> {
        let ranges = chunked.window(part)?;
        let places = ranges
            .each_ref()
            .map(|own| [own[0].start, own[0].len(), own.get(1).map_or(0, |far| far.start - own[0].end)]);
        let [rows, cols] = ranges.each_ref().map(|own| own.iter().map(Range::len).sum());
        let own = |axis: usize, at: usize| {
            let [start, seam, gap] = places[axis];
            if at - start < seam { at - start } else { at - start - gap }
        };
        let inner = Rect { row: own(0, part.row), col: own(1, part.col), ..part };
        Ok(Window {
            whole: chunked.size,
            size: Size { rows, cols },
            inner,
            places,
            given,
            rebuilt: FxHashMap::default(),
        })
    }

    /// The same as [`of`](Self::of), and with the window's size even if it had none.
    pub fn sized(&mut self, expr: &Expr) -> Result<Expr> {
        let (own, extent) = (self.of(expr)?, self.size.into());
        Ok(Expr::apply((expr.name(), expr.kind(), Reads::Here), [own], move |_, items| Ok(Item { extent, ..items[0] })))
    }

    /// The window's part of an expression.
    pub fn of(&mut self, expr: &Expr) -> Result<Expr> {
        self.rebuild(expr, true)
    }

    /// An expression on the device: the window's part of it if it `is_cut`, and else all of it.
    fn rebuild(&mut self, expr: &Expr, is_cut: bool) -> Result<Expr> {
        let node = &*expr.0;
        if let Some(known) = self.rebuilt.get(&(node.id, is_cut)) {
            return Ok(known.clone());
        }
        let rebuilt = match (&node.op, self.given) {
            (Op::Plain(_) | Op::Old(_), _) | (Op::Input { .. }, None) => expr.clone(),
            (Op::Input { index, .. }, Some((device, inputs))) => self.input(expr, inputs.get(*index), device)?,
            (Op::Source(_) | Op::Apply { reads: Reads::Anywhere, .. }, _) if is_cut => {
                let whole = self.rebuild(expr, false)?;
                self.cut(whole)
            }
            (Op::Source(image), Some((device, _))) => on_device(image, device)?,
            (Op::Source(_), None) => expr.clone(),
            (Op::Apply { reads, .. }, _) => {
                let operand = |(place, own)| with_stack(|| self.rebuild(own, is_cut && reads.is_near(place)));
                let operands = node.operands.iter().enumerate().map(operand).collect::<Result<_>>()?;
                Expr::new(node.name, node.kind, node.op.clone(), operands)
            }
        };
        self.rebuilt.insert((node.id, is_cut), rebuilt.clone());
        Ok(rebuilt)
    }

    fn input(&self, expr: &Expr, image: Option<&Image>, device: &Device) -> Result<Expr> {
        let image = image.ok_or_else(|| Error::invalid("input", "index", "there are fewer images"))?;
        if image.kind() != expr.kind() {
            return Err(Error::wrong_type("input", "image", expr.kind(), image.kind()));
        }
        if image.layout.size() != self.size {
            return Err(Error::SizeMismatch { operation: "input", left: self.size, right: image.layout.size() });
        }
        on_device(image, device)
    }

    /// Reads an expression over the whole image where each of the window's pixels lies in that.
    fn cut(&self, expr: Expr) -> Expr {
        let (whole, size, places) = (self.whole, self.size, self.places);
        Expr::apply((expr.name(), expr.kind(), Reads::Anywhere), [expr], move |tape, items| {
            let words = [
                tape.shape(Domain::given(whole)).0,
                tape.push_words(places.as_flattened().iter().map(|&word| word as u64)),
            ];
            Ok(Item::over(Domain::given(size), tape.bind(Lower(lower_cut), items, &words)))
        })
    }
}

fn on_device(image: &Image, device: &Device) -> Result<Expr> {
    Expr::of_image(
        "input",
        &if image.device().place() == device.place() { image.clone() } else { image.copy_to(device)? },
    )
}

fn lower_cut(graph: &mut Graph, OpCall { operands, words }: OpCall<'_>) -> Bundle {
    let (field, here) = (interior(graph, operands[0], Shape(words[0])), graph.here());
    let at = [0, 1].map(|axis| {
        let [start, seam, gap] = [0, 1, 2].map(|word| graph.param(words[1] + 3 * axis as u32 + word, Type::I32));
        let (before, is_before) = (graph.binary(Add, here[axis], start), graph.binary(Lt, here[axis], seam));
        let after = graph.binary(Add, before, gap);
        graph.select(is_before, before, after)
    });
    graph.sample(field, at)
}
