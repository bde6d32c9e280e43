//! Images on the host, of a type chosen at run time.

use std::fmt;

use fastrand::Rng;
use gridfuse::{Rect, Size};

use super::{Kind, Num};

/// A pixel type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Type {
    pub kind: Kind,
    pub channels: usize,
}

impl Kind {
    /// The pixel type with this many channels.
    pub const fn times(self, channels: usize) -> Type {
        Type { kind: self, channels }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("{:?}", self.kind).to_lowercase();
        if self.channels == 1 { f.write_str(&name) } else { write!(f, "[{name}; {}]", self.channels) }
    }
}

/// How random values are spread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    /// A few values around 0, so ties and zeros are common.
    Few,
    /// The whole range of an integer type; finite floats of moderate size.
    Wide,
    /// [`Kind::corners`], NaN and the infinities among them.
    Corners,
}

impl Spread {
    /// `count` random values.
    pub fn values(self, kind: Kind, count: usize, rng: &mut Rng) -> Vec<Num> {
        let corners = if self == Spread::Corners { kind.corners() } else { Vec::new() };
        let value = |_| match self {
            Spread::Few => kind.cast(Num::Int(rng.i128(-2..=3))),
            Spread::Wide if kind.is_float() => kind.cast(Num::Float((rng.f64() - 0.4) * 500.0)),
            Spread::Wide => kind.wrap(rng.i128(..)),
            Spread::Corners => corners[rng.usize(..corners.len())],
        };
        (0..count).map(value).collect()
    }
}

/// Row-major pixels with interleaved channels.
#[derive(Clone, PartialEq)]
#[allow(missing_docs)]
pub struct Image {
    pub ty: Type,
    pub size: Size,
    pub values: Vec<Num>,
}

impl Image {
    /// An image with `value(row, col, channel)` at each position.
    pub fn from_fn(ty: Type, size: Size, mut value: impl FnMut(usize, usize, usize) -> Num) -> Image {
        let mut values = Vec::with_capacity(size.rows * size.cols * ty.channels);
        for row in 0..size.rows {
            for col in 0..size.cols {
                values.extend((0..ty.channels).map(|channel| value(row, col, channel)));
            }
        }
        Image { ty, size, values }
    }

    /// Random pixels.
    pub fn random(ty: Type, size: Size, spread: Spread, rng: &mut Rng) -> Image {
        Image { ty, size, values: spread.values(ty.kind, size.rows * size.cols * ty.channels, rng) }
    }

    /// The channels of one pixel.
    pub fn pixel(&self, row: usize, col: usize) -> &[Num] {
        &self.values[(row * self.size.cols + col) * self.ty.channels..][..self.ty.channels]
    }

    /// A copy of a part.
    pub fn crop(&self, rect: Rect) -> Image {
        Image::from_fn(self.ty, rect.size(), |row, col, channel| self.pixel(rect.row + row, rect.col + col)[channel])
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {:?}", self.size, self.ty)?;
        if self.values.len() <= 24 { write!(f, " {:?}", self.values) } else { Ok(()) }
    }
}

/// The pixels around a view. They set its address, and its pitch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Margins {
    pub top: usize,
    pub left: usize,
    pub right: usize,
    pub bottom: usize,
}

impl Margins {
    /// A whole `Mat`.
    pub const NONE: Margins = Margins { top: 0, left: 0, right: 0, bottom: 0 };

    /// A row above and below, and these many columns on each side.
    pub const fn beside(left: usize, right: usize) -> Margins {
        Margins { top: 1, left, right, bottom: 1 }
    }
}

/// A view of a parent image, whose other pixels must be neither changed nor heeded.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Placed {
    pub parent: Image,
    pub view: Rect,
}

impl Placed {
    /// Surrounds `image` with extreme values, which would show in any result.
    pub fn new(image: &Image, Margins { top, left, right, bottom }: Margins) -> Placed {
        let view = Rect { row: top, col: left, rows: image.size.rows, cols: image.size.cols };
        let size = Size { rows: top + view.rows + bottom, cols: left + view.cols + right };
        let extremes = [-1e30, 1e30].map(|value| image.ty.kind.cast(Num::Float(value)));
        let parent = Image::from_fn(image.ty, size, |row, col, _| extremes[(row + col) % 2]);
        Placed { parent: Placed { parent, view }.parent_with(image), view }
    }

    /// The pixels of the view.
    pub fn image(&self) -> Image {
        self.parent.crop(self.view)
    }

    /// The parent, after `image` is written to the view.
    pub fn parent_with(&self, image: &Image) -> Image {
        Image::from_fn(self.parent.ty, self.parent.size, |row, col, channel| {
            let (down, across) = (row.wrapping_sub(self.view.row), col.wrapping_sub(self.view.col));
            let inside = down < self.view.rows && across < self.view.cols;
            if inside { image.pixel(down, across)[channel] } else { self.parent.pixel(row, col)[channel] }
        })
    }
}

impl fmt::Debug for Placed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at ({}, {}) of {}", self.image(), self.view.row, self.view.col, self.parent.size)
    }
}
