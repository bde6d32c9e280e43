//! Where the scalars of an array lie.

use std::ops::Range;

use crate::Size;

/// The four axes that any array is read as. Several images are stacked top to bottom.
pub(super) const IMAGE: usize = 0;
pub(super) const ROW: usize = 1;
pub(super) const COL: usize = 2;
pub(super) const CHANNEL: usize = 3;

/// What an array's own axes are taken for, by their count.
pub(super) const USUAL_AXES: [&[usize]; 5] =
    [&[], &[COL], &[ROW, COL], &[ROW, COL, CHANNEL], &[IMAGE, CHANNEL, ROW, COL]];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    /// That of the scalar whose indices are all 0.
    pub address: u64,
    /// The size of a scalar.
    pub bytes: usize,
    pub len: [usize; 4],
    /// In bytes, and 0 along an axis of one scalar.
    pub stride: [isize; 4],
    /// What each of the array's own axes is.
    pub axes: &'static [usize],
}

impl Layout {
    pub fn new(address: u64, bytes: usize, axes: &'static [usize], own: impl Fn(usize) -> (usize, isize)) -> Layout {
        let mut layout = Layout { address, bytes, len: [1; 4], stride: [0; 4], axes };
        for (place, &axis) in axes.iter().enumerate() {
            let (len, stride) = own(place);
            (layout.len[axis], layout.stride[axis]) = (len, if len > 1 { stride } else { 0 });
        }
        layout
    }

    /// With no gaps, and the last axis changing fastest.
    pub fn dense(address: u64, bytes: usize, axes: &'static [usize], shape: &[usize]) -> Layout {
        let stride = |place: usize| shape[place + 1..].iter().fold(bytes, |stride, &len| stride.wrapping_mul(len));
        Layout::new(address, bytes, axes, |place| (shape[place], stride(place).cast_signed()))
    }

    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&axis| self.len[axis]).collect()
    }

    /// The same array, with its axes taken for others. They are as many.
    pub fn read_as(&self, axes: &'static [usize]) -> Layout {
        Layout::new(self.address, self.bytes, axes, |place| (self.len[self.axes[place]], self.stride[self.axes[place]]))
    }

    pub fn size(&self) -> Size {
        Size { rows: self.len[IMAGE].saturating_mul(self.len[ROW]), cols: self.len[COL] }
    }

    pub fn is_empty(&self) -> bool {
        self.len.contains(&0)
    }

    pub fn is_dense(&self) -> bool {
        self.is_empty() || *self == Layout::dense(self.address, self.bytes, self.axes, &self.shape())
    }

    pub fn pixel_bytes(&self) -> usize {
        self.bytes * self.len[CHANNEL]
    }

    pub fn steps_by(&self, axis: usize, bytes: usize) -> bool {
        self.len[axis] == 1 || self.stride[axis] == bytes.cast_signed()
    }

    /// The one stride with which some axes run on from each other, outermost first.
    fn joint_stride(&self, axes: &[usize]) -> Option<isize> {
        let mut long = axes.iter().rev().filter(|&&axis| self.len[axis] > 1);
        let Some(&inner) = long.next() else { return Some(0) };
        let mut next = self.stride[inner].checked_mul(self.len[inner].cast_signed())?;
        for &axis in long {
            next = next.checked_mul(self.len[axis].cast_signed()).filter(|_| self.stride[axis] == next)?;
        }
        Some(self.stride[inner])
    }

    /// The bytes from one row to the next, if it can be a view.
    pub fn pitch(&self) -> Option<usize> {
        let row_bytes = self.len[COL].checked_mul(self.pixel_bytes())?;
        if self.is_empty() {
            return Some(row_bytes);
        }
        if !self.steps_by(CHANNEL, self.bytes) || !self.steps_by(COL, self.pixel_bytes()) {
            return None;
        }
        let pitch = usize::try_from(self.joint_stride(&[IMAGE, ROW])?).ok()?;
        if self.size().rows == 1 { Some(row_bytes) } else { (pitch >= row_bytes).then_some(pitch) }
    }

    /// Every plane of every image, one under another, if they lie evenly so.
    pub fn planes(&self) -> Option<Layout> {
        let rows = self.size().rows.checked_mul(self.len[CHANNEL])?;
        let own = [(rows, self.joint_stride(&[IMAGE, CHANNEL, ROW])?), (self.len[COL], self.stride[COL])];
        Some(Layout::new(self.address, self.bytes, USUAL_AXES[2], |place| own[place]))
    }

    pub fn part(mut self, axis: usize, range: Range<usize>) -> Layout {
        self.address = self.address.wrapping_add_signed((self.stride[axis] * range.start.cast_signed()) as i64);
        self.len[axis] = range.len();
        self.stride[axis] *= isize::from(range.len() > 1);
        self
    }

    /// It is not empty.
    pub fn reversed(self, axis: usize) -> Layout {
        let mut reversed = Layout { address: self.part(axis, self.len[axis] - 1..self.len[axis]).address, ..self };
        reversed.stride[axis] = -self.stride[axis];
        reversed
    }

    /// It is one image.
    pub fn transposed(mut self) -> Layout {
        self.len.swap(ROW, COL);
        self.stride.swap(ROW, COL);
        self
    }

    /// The same scalars, with no stride below 0.
    pub fn forwards(self) -> Layout {
        (0..4).filter(|&axis| self.stride[axis] < 0).fold(self, Layout::reversed)
    }
}

pub(super) fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
