//! One call as data, and the numbers that it must give.

use std::fmt;

use gridfuse::{Point, Rect, Size};

use super::Expected::{self, Anything, Exactly, Near};
use super::objects::by_key;
use super::{Choice, Evaluator, Function, Id, Image, Kind, Num, Placed, Reduction, Tree};

/// Expressions, and the sinks of one call over them.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Case {
    pub tree: Tree,
    pub sinks: Vec<Sink>,
}

/// Something to do with an expression that has a size.
#[derive(Clone, Debug)]
pub struct Sink {
    /// The expression.
    pub src: Id,
    /// A `bool` expression.
    pub mask: Option<Id>,
    /// What to do.
    pub action: Action,
}

/// A kind of sink.
#[derive(Clone, Debug)]
pub enum Action {
    /// `store`.
    Store(Placed),
    /// `update`, to the greater of the old value and the source.
    Update(Placed),
    /// `update_with`, to the source. The old value stands for an input that has the same pixels. Beside the store, it
    /// may sum a second expression, of `i64`.
    Rewrite {
        /// The image to update.
        dst: Placed,
        /// The input.
        old: Id,
        /// The second expression.
        summed: Option<Id>,
    },
    /// `split`.
    Split(Box<[Placed; 3]>),
    /// `integral`.
    Integral(Placed),
    /// `find_non_zero`, with its limit.
    Find(usize),
    /// A reduction.
    Reduce(Reduction, Grouping, Target),
    /// A reduction for the host, with its `i32` keys and their count.
    PerKey(Reduction, Id, usize),
    /// A list of the source's values, with its limit.
    List(Choice, usize),
}

/// Which pixels reduce together.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Grouping {
    Whole,
    Rows,
    Cols,
    Tiles(Size),
}

/// Where the result of a reduction goes.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Target {
    Host,
    WriteTo(Placed),
    AddTo(Placed),
}

impl Grouping {
    /// How many results it has, down and across.
    pub fn grid(self, size: Size) -> Size {
        match self {
            Grouping::Whole => (1, 1).into(),
            Grouping::Rows => (size.rows, 1).into(),
            Grouping::Cols => (1, size.cols).into(),
            Grouping::Tiles(tile) => (size.rows.div_ceil(tile.rows), size.cols.div_ceil(tile.cols)).into(),
        }
    }

    /// The size of a whole cell.
    pub fn tile(self, size: Size) -> Size {
        match self {
            Grouping::Whole => size,
            Grouping::Rows => (1, size.cols).into(),
            Grouping::Cols => (size.rows, 1).into(),
            Grouping::Tiles(tile) => tile,
        }
    }

    /// The result of each group. Only a distance reads `partner`.
    pub(super) fn reduce(
        self,
        reduction: &Reduction,
        src: &Image,
        partner: &Image,
        mask: Option<&Image>,
    ) -> Vec<Option<Vec<Expected>>> {
        let selected = |at: &Point| mask.is_none_or(|mask| mask.pixel(at.row, at.col)[0].is_non_zero());
        let pixel = |at: Point| (at, [src.pixel(at.row, at.col), partner.pixel(at.row, at.col)].concat());
        let result = |cell: Rect| {
            let inside = points(cell.size()).map(|at| Point { row: cell.row + at.row, col: cell.col + at.col });
            reduction.of(src.ty, &inside.filter(selected).map(pixel).collect::<Vec<_>>())
        };
        self.cells(src.size).map(result).collect()
    }

    fn cells(self, size: Size) -> impl Iterator<Item = Rect> {
        let tile = self.tile(size);
        points(self.grid(size)).map(move |cell| {
            let (row, col) = (cell.row * tile.rows, cell.col * tile.cols);
            Rect { row, col, rows: tile.rows.min(size.rows - row), cols: tile.cols.min(size.cols - col) }
        })
    }
}

fn points(size: Size) -> impl Iterator<Item = Point> {
    (0..size.rows * size.cols).map(move |i| Point { row: i / size.cols, col: i % size.cols })
}

impl Sink {
    /// The images that it writes to, as they are beforehand.
    pub fn destinations(&self) -> &[Placed] {
        match &self.action {
            Action::Store(dst) | Action::Update(dst) | Action::Integral(dst) => std::slice::from_ref(dst),
            Action::Reduce(.., Target::WriteTo(dst) | Target::AddTo(dst)) => std::slice::from_ref(dst),
            Action::Rewrite { dst, .. } => std::slice::from_ref(dst),
            Action::Split(planes) => &planes[..],
            Action::Find(_) | Action::Reduce(.., Target::Host) | Action::PerKey(..) | Action::List(..) => &[],
        }
    }

    /// The second operand of a distance, or else the source.
    pub fn partner(&self) -> Id {
        if let Action::Reduce(Reduction::Distance(other, _), ..) = self.action { other } else { self.src }
    }

    fn roots(&self) -> impl Iterator<Item = Id> {
        let others = match self.action {
            Action::Rewrite { summed, .. } => Vec::from_iter(summed),
            Action::PerKey(_, keys, _) => vec![keys],
            Action::List(choice, _) => choice.operands(),
            _ => Vec::new(),
        };
        [self.src, self.partner()].into_iter().chain(self.mask).chain(others)
    }

    /// The numbers of its result, `None` counting for none, and then the parent of each destination.
    pub fn expected(&self, evaluator: &mut Evaluator) -> Vec<Expected> {
        let src = evaluator.sized(self.src);
        let mask = self.mask.map(|mask| evaluator.image(mask, src.size));
        let selected = |at: &Point| mask.as_ref().is_none_or(|mask| mask.pixel(at.row, at.col)[0].is_non_zero());
        let stored = |dst: &Placed, new: &dyn Fn(Num, &[Num], usize) -> Num| {
            let old = dst.image();
            let image = Image::from_fn(old.ty, old.size, |row, col, channel| {
                let old = old.pixel(row, col)[channel];
                if selected(&Point { row, col }) { new(old, src.pixel(row, col), channel) } else { old }
            });
            dst.parent_with(&image).values.into_iter().map(Exactly).collect::<Vec<_>>()
        };
        match &self.action {
            Action::Store(dst) => stored(dst, &|_, pixel, channel| pixel[channel]),
            Action::Update(dst) => {
                stored(dst, &|old, pixel, channel| Function::Maximum.apply(src.ty.kind, &[old, pixel[channel]]))
            }
            Action::Rewrite { dst, summed, .. } => {
                let total = |image: &Image| Kind::I64.wrap(image.values.iter().map(|value| value.int()).sum());
                let total = summed.map(|id| Exactly(total(&evaluator.sized(id))));
                total.into_iter().chain(stored(dst, &|_, pixel, channel| pixel[channel])).collect()
            }
            Action::Split(planes) => (0..3).flat_map(|c| stored(&planes[c], &|_, pixel, _| pixel[c])).collect(),
            Action::Integral(dst) => integral(&src, &selected, dst),
            Action::Find(limit) => {
                let is_set = |at: &Point| selected(at) && src.pixel(at.row, at.col)[0].is_non_zero();
                let found: Vec<_> = points(src.size).filter(is_set).collect();
                let listed = found.iter().take(*limit).flat_map(|at| [at.row, at.col]);
                [found.len()].into_iter().chain(listed).map(|number| Exactly(number.into())).collect()
            }
            Action::PerKey(reduction, keys, count) => {
                let keys = evaluator.image(*keys, src.size);
                by_key(reduction, (&src, &keys, *count), mask.as_deref()).into_iter().flatten().flatten().collect()
            }
            Action::List(choice, limit) => {
                let operands = Vec::from_iter(choice.operands().into_iter().map(|id| evaluator.image(id, src.size)));
                let pixels = points(src.size).enumerate().filter(|(_, at)| selected(at)).map(|(index, _)| index);
                choice.list(&src, pixels.collect(), &operands, *limit)
            }
            Action::Reduce(reduction, grouping, target) => {
                let partner = evaluator.image(self.partner(), src.size);
                let results = grouping.reduce(reduction, &src, &partner, mask.as_deref());
                match target {
                    Target::Host => results.into_iter().flatten().flatten().collect(),
                    Target::WriteTo(dst) => delivered(results, dst, false),
                    Target::AddTo(dst) => delivered(results, dst, true),
                }
            }
        }
    }
}

/// The parent of `dst` after it has taken the running sums of the selected pixels.
fn integral(src: &Image, selected: &dyn Fn(&Point) -> bool, dst: &Placed) -> Vec<Expected> {
    let (kind, channels) = (dst.parent.ty.kind, src.ty.channels);
    // A sum, and that of the magnitudes of its terms.
    let add = |a: (Num, f64), b: (Num, f64)| (Function::Add.apply(kind.sum(), &[a.0, b.0]), a.1 + b.1);
    let nothing = (kind.cast(Num::Int(0)), 0.0);
    let (mut above, mut to_the_left) = (vec![nothing; src.size.cols * channels], vec![nothing; channels]);
    let mut sums = Vec::new();
    for (at, channel) in points(src.size).flat_map(|at| (0..channels).map(move |channel| (at, channel))) {
        let term = if selected(&at) { kind.cast(src.pixel(at.row, at.col)[channel]) } else { nothing.0 };
        to_the_left[channel] =
            add(if at.col == 0 { nothing } else { to_the_left[channel] }, (term, term.float().abs()));
        let total = &mut above[at.col * channels + channel];
        *total = add(*total, to_the_left[channel]);
        sums.push(match *total {
            (Num::Int(sum), _) => Exactly(kind.wrap(sum)),
            (Num::Float(sum), magnitude) if sum.is_finite() => Near(sum, 1e-11 * magnitude),
            (sum, _) => Exactly(sum),
        });
    }
    delivered(vec![Some(sums)], dst, false)
}

/// The parent of `dst` after the results have gone to it. Inexact results go to `f64` alone.
fn delivered(results: Vec<Option<Vec<Expected>>>, dst: &Placed, add: bool) -> Vec<Expected> {
    let Placed { parent, view } = dst;
    let (kind, channels) = (parent.ty.kind, parent.ty.channels);
    let each = view.rows * view.cols * channels / results.len().max(1);
    let mut numbers = results.iter().flat_map(|cell| (0..each).map(move |i| cell.as_ref().map(|numbers| numbers[i])));
    let mut expected: Vec<_> = parent.values.iter().copied().map(Exactly).collect();
    for (at, channel) in points(view.size()).flat_map(|at| (0..channels).map(move |channel| (at, channel))) {
        let index = ((view.row + at.row) * parent.size.cols + view.col + at.col) * channels + channel;
        let old = parent.values[index];
        expected[index] = match numbers.next().expect("a result for each pixel") {
            None => Exactly(old),
            Some(Exactly(value)) if add => Exactly(Function::Add.apply(kind, &[old, kind.cast(value)])),
            Some(Exactly(value)) => Exactly(kind.cast(value)),
            Some(Near(..)) if add && !old.float().is_finite() => Exactly(old),
            Some(Near(value, slack)) => {
                assert_eq!(kind, Kind::F64);
                if add { Near(old.float() + value, slack + 1e-15 * old.float().abs()) } else { Near(value, slack) }
            }
            Some(Anything) => Anything,
        };
    }
    expected
}

impl Case {
    /// Adds a sink.
    pub fn sink(&mut self, src: Id, mask: Option<Id>, action: Action) {
        self.sinks.push(Sink { src, mask, action });
    }

    /// For each node, whether a sink depends on it.
    pub fn live(&self) -> Vec<bool> {
        self.tree.live(self.sinks.iter().flat_map(Sink::roots))
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((index, node), _) in self.tree.nodes.iter().enumerate().zip(self.live()).filter(|(_, live)| *live) {
            let operands = if node.operands.is_empty() { String::new() } else { format!(" of {:?}", node.operands) };
            writeln!(f, "  {:?}: {:?} = {:?}{operands}", Id(index), node.ty, node.op)?;
        }
        for (index, Sink { src, mask, action }) in self.sinks.iter().enumerate() {
            let mask = mask.map(|mask| format!(" where {mask:?}")).unwrap_or_default();
            writeln!(f, "  sink {index}: {action:?} of {src:?}{mask}")?;
        }
        Ok(())
    }
}
