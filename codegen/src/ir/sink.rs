//! The kinds of sink that a back end implements.

use super::{Bundle, Conversion, Goal, Graph, Matching, Node, Range, Shape, Slot, Value, View};

/// The most steps in one burst of a [`Fold`].
pub const BURST: u32 = 1024;

/// What a pass does with each pixel.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Sink {
    /// Writes `values` at `(row, Col)`. `row` depends on `Row` and on arguments alone, and no two rows collide.
    /// The view may be loaded at the same pixel by any sink of the pass: loads come first.
    Store { view: View, row: Value, values: Bundle },
    /// Gives `fold.finished` for each cell.
    Reduce { fold: Box<Fold>, grouping: Grouping, target: Target },
    /// Gives `histogram.finished` for each bin of each cell. A view has a row for each cell.
    Histogram { histogram: Histogram, grouping: Grouping, target: Target },
    /// Counts the pixels where `flag` holds, and lists the first of them; see [`OutputKind`](super::OutputKind).
    Find { flag: Value, limit: Slot, output: usize },
    /// Writes inclusive 2-D sums of `values`, which have the view's type; integers wrap. It is alone in its pass,
    /// which has no fields.
    Integral { view: View, values: Bundle },
    /// It too is alone in a pass with no fields.
    Match(Box<Matching>),
}

/// An associative, commutative reduction in two levels. Every `identity` is constant.
///
/// A burst takes up to [`BURST`] pixels, at rising row-major indices `Origin + Step * Stride`, into a state that may
/// be narrower than the full one. It is then promoted, and full states are combined in any fixed order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fold {
    /// Variables: the state of a burst.
    pub burst: Bundle,
    /// That state before any step.
    pub burst_identity: Bundle,
    /// That state after one more pixel: over `burst`, `Step` and the pixel. The mask is part of it.
    pub stepped: Bundle,
    /// The full state of a burst: over `burst`, `Origin` and `Stride`.
    pub promoted: Bundle,
    /// The full state of no pixels.
    pub identity: Bundle,
    /// Variables: a full state.
    pub left: Bundle,
    /// Variables: another.
    pub right: Bundle,
    /// Their union.
    pub combined: Bundle,
    /// What the target receives: over `left`, arguments and the target's `previous`.
    pub finished: Bundle,
}

impl Fold {
    fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let Fold { burst, burst_identity, stepped, promoted, identity, left, right, combined, finished } = self;
        [burst, burst_identity, stepped, promoted, identity, left, right, combined, finished].into_iter().flatten()
    }

    /// Whether it needs `Step`, `Origin` or `Stride`. If not, a burst may take any pixels in any order.
    pub fn is_positional(&self, graph: &Graph) -> bool {
        let cone = graph.cone(self.stepped.iter().chain(&self.promoted).copied());
        cone.iter().any(|&value| matches!(graph.node(value), Node::Step | Node::Origin | Node::Stride))
    }
}

/// A histogram in two levels: pixels are counted by key, and each key's count goes to a bin.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    /// `U32`, for each pixel. Below `keys` wherever `counted` holds.
    pub key: Value,
    /// `Bool`, for each pixel. The mask is part of it.
    pub counted: Value,
    /// A bound on the keys.
    pub keys: u32,
    /// A `U32` variable: any key below `keys`.
    pub key_var: Value,
    /// `U32`, over `key_var` and arguments. Below the count of bins wherever `kept` holds.
    /// It is `key_var` itself unless `keys` is at most 256.
    pub bin: Value,
    /// `Bool`, over `key_var` and arguments: whether that key has a bin.
    pub kept: Value,
    /// The argument that holds the count of bins.
    pub bins: Slot,
    /// A `U64` variable: the count of one bin.
    pub count_var: Value,
    /// The one value that the target receives for that bin: over `count_var` and the target's `previous`.
    pub finished: Value,
}

impl Histogram {
    /// Whether each key's bin is the key itself.
    pub(crate) fn keys_are_bins(&self, graph: &Graph) -> bool {
        let (mut bin, keys) = (self.bin, Range { min: 0, max: i128::from(self.keys) - 1 });
        while let Node::Convert(Conversion::As | Conversion::Saturate, inner) = graph.node(bin)
            && graph.ty(bin).is_int()
            && keys.fits(graph.ty(bin))
        {
            bin = inner;
        }
        bin == self.key_var
    }
}

/// Which pixels reduce together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// All of them.
    Whole,
    /// Each row. The four argument words are those of `Tiles`.
    Rows(Slot),
    /// Each tile. Four argument words: the tile's rows and columns, then the grid's.
    Tiles(Slot),
}

/// A grouping's run-time sizes, each `(rows, cols)`. The last tiles may be cut short by the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Cells {
    pub tile: (u64, u64),
    pub grid: (u64, u64),
}

impl Cells {
    /// How many results there are.
    pub fn count(self) -> u64 {
        self.grid.0 * self.grid.1
    }
}

impl Grouping {
    /// Its sizes over an image of this shape.
    pub fn cells(self, shape: Shape, arguments: &[u64]) -> Cells {
        match self {
            Grouping::Whole => Cells { tile: shape.get(arguments), grid: (1, 1) },
            Grouping::Rows(slot) | Grouping::Tiles(slot) => {
                Cells { tile: Shape(slot).get(arguments), grid: Shape(slot + 2).get(arguments) }
            }
        }
    }
}

/// Where a result goes.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Target {
    /// To one of the program's outputs: a word for each finished value, cell after cell in row-major order.
    Host { output: usize },
    /// To a pixel of a view for each cell. `previous` are variables: what that pixel held.
    Device { view: View, previous: Bundle },
}

impl Sink {
    /// The values that it needs at each pixel.
    pub fn pixel_values(&self) -> Bundle {
        match self {
            Sink::Store { row, values, .. } => [&[*row], &values[..]].concat(),
            Sink::Reduce { fold, .. } => fold.stepped.clone(),
            Sink::Histogram { histogram, .. } => vec![histogram.key, histogram.counted],
            Sink::Find { flag, .. } => vec![*flag],
            Sink::Integral { values, .. } => values.clone(),
            Sink::Match(matching) => vec![matching.allowed],
        }
    }

    /// Every value that it names.
    pub fn values(&self) -> Bundle {
        let mut found = Vec::new();
        self.clone().for_each_value(|value| found.push(*value));
        found
    }

    /// How it groups pixels; `Whole` if it does not.
    pub fn grouping(&self) -> Grouping {
        match self {
            Sink::Reduce { grouping, .. } | Sink::Histogram { grouping, .. } => *grouping,
            _ => Grouping::Whole,
        }
    }

    /// The view that it writes.
    pub fn destination(&self) -> Option<View> {
        match self {
            Sink::Store { view, .. }
            | Sink::Integral { view, .. }
            | Sink::Reduce { target: Target::Device { view, .. }, .. }
            | Sink::Histogram { target: Target::Device { view, .. }, .. } => Some(*view),
            Sink::Match(matching) => match matching.goal {
                Goal::Matrix { view, .. } => Some(view),
                _ => None,
            },
            _ => None,
        }
    }

    /// The output that it fills.
    pub fn output(&self) -> Option<usize> {
        match self {
            Sink::Find { output, .. }
            | Sink::Reduce { target: Target::Host { output }, .. }
            | Sink::Histogram { target: Target::Host { output }, .. } => Some(*output),
            Sink::Match(matching) => match matching.goal {
                Goal::Nearest { output, .. } | Goal::Within { output, .. } => Some(output),
                Goal::Matrix { .. } => None,
            },
            _ => None,
        }
    }

    pub(crate) fn for_each_value(&mut self, mut f: impl FnMut(&mut Value)) {
        match self {
            Sink::Store { row, values, .. } => values.iter_mut().chain([row]).for_each(&mut f),
            Sink::Integral { values, .. } => values.iter_mut().for_each(&mut f),
            Sink::Find { flag, .. } => f(flag),
            Sink::Reduce { fold, .. } => fold.values_mut().for_each(&mut f),
            Sink::Match(matching) => {
                let Matching { column, pixels, fold, allowed, goal, .. } = &mut **matching;
                fold.values_mut().chain(pixels.iter_mut().flatten()).chain([column, allowed]).for_each(&mut f);
                if let Goal::Matrix { distance, stored, .. } = goal {
                    [distance, stored].into_iter().for_each(&mut f);
                }
            }
            Sink::Histogram {
                histogram: Histogram { key, counted, key_var, bin, kept, count_var, finished, .. },
                ..
            } => {
                [key, counted, key_var, bin, kept, count_var, finished].into_iter().for_each(&mut f);
            }
        }
        if let Sink::Reduce { target: Target::Device { previous, .. }, .. }
        | Sink::Histogram { target: Target::Device { previous, .. }, .. } = self
        {
            previous.iter_mut().for_each(f);
        }
    }
}
