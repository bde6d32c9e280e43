//! The images that are computed whole before they are read: reductions as operands, and running sums.
//!
//! Their pixels feed other nodes, so they must be exact. A case keeps them so by summing small whole numbers, whose sum
//! is the same in any order, and by rounding a root before anything else reads it.

use std::rc::Rc;

use gridfuse::Size;

use super::Expected::{self, Anything, Exactly, Near};
use super::objects::by_key;
use super::{Function, Grouping, Image, Kind, Num, Reduction, Type};

/// A reduction as an operand. Its own operands are the source, the partner of a distance or else the source again,
/// and perhaps a mask.
#[derive(Clone, Debug)]
pub struct Reduced {
    /// What it computes.
    pub reduction: Reduction,
    /// Which pixels reduce together.
    pub grouping: Grouping,
    /// `spread`, and not `lazy`.
    pub is_spread: bool,
}

impl Reduced {
    /// The type of a result.
    pub fn ty(&self, src: Type) -> Type {
        match self.reduction {
            Reduction::Sum => src.kind.sum().times(src.channels),
            Reduction::CountNonZero => Kind::U64.times(src.channels),
            Reduction::MinVal | Reduction::MaxVal | Reduction::Otsu => src,
            Reduction::ArgMin | Reduction::ArgMax => Kind::U32.times(2),
            Reduction::Mean | Reduction::StdDev => Kind::F64.times(src.channels),
            Reduction::Histogram(_) => Kind::U64.times(1),
            Reduction::Distance(..) => Kind::F64.times(1),
            Reduction::Span => Kind::I32.times(1),
            Reduction::Digest => Kind::I64.times(3),
            Reduction::MinMax | Reduction::MinMaxLoc | Reduction::MeanStdDev => panic!("{self:?} is not one pixel"),
        }
    }

    /// The size of its image.
    pub fn size(&self, src: Size) -> Size {
        let grid = self.grouping.grid(src);
        match &self.reduction {
            _ if self.is_spread => src,
            Reduction::Histogram(binning) => (grid.rows * grid.cols, binning.count()).into(),
            _ => grid,
        }
    }

    /// Its pixels.
    pub fn apply(&self, operands: &[Rc<Image>]) -> Image {
        let (src, mask) = (&*operands[0], operands.get(2).map(|mask| &**mask));
        let (ty, size) = (self.ty(src.ty), self.size(src.size));
        let values = self.pixels(ty, self.grouping.reduce(&self.reduction, src, &operands[1], mask));
        if !self.is_spread {
            return Image { ty, size, values };
        }
        let (cells, tile) = (Image { ty, size: self.grouping.grid(size), values }, self.grouping.tile(size));
        Image::from_fn(ty, size, |row, col, channel| cells.pixel(row / tile.rows, col / tile.cols)[channel])
    }

    /// The size of its image when it has a result for each of so many keys, and not its grouping's.
    pub fn keyed_size(&self, src: Size, count: usize) -> Size {
        match &self.reduction {
            _ if self.is_spread => src,
            Reduction::Histogram(binning) => (count, binning.count()).into(),
            _ => (count, 1).into(),
        }
    }

    /// The pixels of that image, given the source, the keys and a mask.
    pub fn apply_by_key(&self, operands: &[Rc<Image>], count: usize) -> Image {
        let (src, keys) = (&*operands[0], &*operands[1]);
        let (ty, size) = (self.ty(src.ty), self.keyed_size(src.size, count));
        let values = self.pixels(ty, by_key(&self.reduction, (src, keys, count), Some(&operands[2])));
        if !self.is_spread {
            return Image { ty, size, values };
        }
        let of_nothing = self.pixels(ty, vec![self.reduction.of(src.ty, &[])]);
        Image::from_fn(ty, size, |row, col, channel| match keys.pixel(row, col)[0].int() {
            key if (0..count as i128).contains(&key) => values[key as usize * ty.channels + channel],
            _ => of_nothing[channel],
        })
    }

    fn pixels(&self, ty: Type, results: Vec<Option<Vec<Expected>>>) -> Vec<Num> {
        let exact = |expected| match expected {
            Exactly(value) => value,
            Near(value, _) => Num::Float(value),
            Anything => panic!("{self:?} has no certain result"),
        };
        let pixel = |result: Option<Vec<_>>| match result {
            Some(numbers) => numbers.into_iter().map(exact).collect(),
            None => vec![self.of_nothing(ty.kind); ty.channels],
        };
        results.into_iter().flat_map(pixel).collect()
    }

    /// Each channel of the result for a group with nothing in it.
    fn of_nothing(&self, kind: Kind) -> Num {
        match self.reduction {
            _ if kind.is_float() => Num::Float(f64::NAN),
            Reduction::MaxVal | Reduction::Otsu => Num::Int(kind.limits().0),
            _ => Num::Int(kind.limits().1),
        }
    }
}

/// The way in which a running sum goes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Axis {
    X,
    Y,
}

/// `cumsum_x` or `cumsum_y`.
pub fn running_sums(src: &Image, axis: Axis) -> Image {
    let kind = src.ty.kind;
    let lines = if axis == Axis::X { src.size.rows } else { src.size.cols };
    let mut totals = vec![kind.cast(Num::Int(0)); lines * src.ty.channels];
    Image::from_fn(src.ty, src.size, |row, col, channel| {
        let total = &mut totals[if axis == Axis::X { row } else { col } * src.ty.channels + channel];
        *total = match (*total, src.pixel(row, col)[channel]) {
            (Num::Int(sum), Num::Int(term)) => kind.wrap(sum + term),
            (sum, term) => Function::Add.apply(kind, &[sum, term]),
        };
        *total
    })
}
