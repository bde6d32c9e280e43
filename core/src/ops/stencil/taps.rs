//! Reading a source at fixed offsets, in one pass or in two.

use gridfuse_codegen::ir::{Axis, Bundle, Edge, Field, FieldId, Graph, Offset, Scale, Shape, Type, Value};

use crate::ops::sampling::blend::by_channel;
use crate::ops::sampling::source::Source;
use crate::{Border, Error, Result, Size};

/// The most taps along one axis.
pub(crate) const MAX_TAPS: usize = 255;

/// Past this many rows, a separable filter lets the planner store its first pass: a tile would be mostly halo.
const MAX_FUSED_ROWS: u32 = 15;

/// A window's rows and columns as words, if both are within the limits.
pub(super) fn checked_taps(operation: &'static str, size: Size) -> Result<[u32; 2]> {
    for taps in [size.rows, size.cols] {
        Error::check_limit(operation, "taps", taps, MAX_TAPS)?;
    }
    if size.is_empty() {
        return Err(Error::invalid(operation, "window", format!("{size} is empty")));
    }
    Ok([size.rows as u32, size.cols as u32])
}

/// [`checked_taps`], for an operation that is symmetric about the pixel.
pub(super) fn checked_odd_taps(operation: &'static str, size: Size) -> Result<[u32; 2]> {
    match [size.rows, size.cols].into_iter().find(|&taps| taps.is_multiple_of(2) && taps <= MAX_TAPS) {
        Some(taps) => Err(Error::invalid(operation, "tap count", format!("{taps} is even, so it has no centre"))),
        None => checked_taps(operation, size),
    }
}

/// The offsets of some taps from the pixel, which is tap `taps / 2`.
pub(super) fn shifts(taps: u32) -> impl Iterator<Item = i32> + Clone {
    (0..taps as i32).map(move |tap| tap - taps as i32 / 2)
}

/// A field that a tap may read at any offset.
pub(crate) struct Taps {
    field: FieldId,
    /// What a tap gives. The field itself may be narrower.
    types: Vec<Type>,
}

impl Taps {
    /// A source and its border.
    pub fn bordered(graph: &mut Graph, source: &Source) -> Taps {
        let types = source.values.iter().map(|&value| graph.ty(value)).collect();
        let mut source = source.clone();
        if !matches!(source.border, Border::Constant(_)) {
            source.values.iter_mut().for_each(|value| *value = narrowed(graph, *value));
        }
        let field = match source.edge() {
            Some(edge) => Field { values: source.values, shape: source.shape, edge },
            None => {
                let here = graph.here();
                Field { values: source.read_at(graph, here), shape: source.shape, edge: Edge::Unbounded }
            }
        };
        Taps { field: graph.add_field(field), types }
    }

    /// Values that are made of taps alone, and so hold beyond the edges too.
    pub fn unbounded(graph: &mut Graph, values: Bundle, shape: Shape) -> Taps {
        let types = values.iter().map(|&value| graph.ty(value)).collect();
        Taps { field: graph.add_field(Field { values, shape, edge: Edge::Unbounded }), types }
    }

    /// The pixel at an offset.
    pub fn at(&self, graph: &mut Graph, offset: Offset) -> Bundle {
        let pixel = graph.tap(self.field, offset);
        self.widened(graph, pixel)
    }

    /// The pixel at `I32` offsets, if they are known to be near enough for a tile.
    pub fn at_run_time(&self, graph: &mut Graph, offsets: [Value; 2]) -> Option<Bundle> {
        graph.tap_at(self.field, offsets).map(|pixel| self.widened(graph, pixel))
    }

    fn widened(&self, graph: &mut Graph, pixel: Bundle) -> Bundle {
        pixel.into_iter().zip(&self.types).map(|(value, &ty)| graph.cast(value, ty)).collect()
    }

    /// The pixels of a window, row by row.
    pub fn window(&self, graph: &mut Graph, [rows, cols]: [u32; 2]) -> Vec<Bundle> {
        let offsets = shifts(rows).flat_map(|row| shifts(cols).map(move |col| Offset::shifted(row, col)));
        offsets.map(|offset| self.at(graph, offset)).collect()
    }

    /// So many pixels down a column (axis 0) or along a row (axis 1), around the reader's scaled coordinate.
    pub fn line(&self, graph: &mut Graph, axis: usize, scale: Scale, taps: u32) -> Vec<Bundle> {
        let pixel = |shift| {
            let mut offset = Offset::shifted(0, 0);
            offset.axes[axis] = Axis { scale, shift };
            self.at(graph, offset)
        };
        shifts(taps).map(pixel).collect()
    }
}

/// An integer in the narrowest type that holds it, so that a tile of `bytes.cast::<i16>()` holds the bytes.
fn narrowed(graph: &mut Graph, value: Value) -> Value {
    let ty = graph.ty(value);
    match Graph::type_for(graph.range(value), 1) {
        Some(narrow) if narrow.bytes() < ty.bytes() => graph.cast(value, narrow),
        _ => value,
    }
}

/// A filter in two passes, which costs its taps and not their square. `pass` combines one channel of a line of taps:
/// first along each row (axis 1), and then those results down each column (axis 0).
pub(super) fn separable(
    graph: &mut Graph,
    source: &Source,
    [rows, cols]: [u32; 2],
    pass: impl Fn(&mut Graph, usize, &[Value]) -> Value,
) -> Bundle {
    let pixels = Taps::bordered(graph, source);
    let across = |graph: &mut Graph, line: &[Bundle]| by_channel(line, |values| pass(graph, 1, values));
    let column = if rows == 1 || cols == 1 {
        pixels.window(graph, [rows, cols]).chunks(cols as usize).map(|line| across(graph, line)).collect()
    } else {
        let line = pixels.line(graph, 1, Scale::Same, cols);
        let values = across(graph, &line);
        let first_pass = if rows > MAX_FUSED_ROWS {
            let border = source.border.clone().map(|outside| across(graph, &vec![outside; cols as usize]));
            Taps::bordered(graph, &Source { values, shape: source.shape, border })
        } else {
            Taps::unbounded(graph, values, source.shape)
        };
        first_pass.line(graph, 0, Scale::Same, rows)
    };
    by_channel(&column, |values| pass(graph, 0, values))
}
