//! Reads at computed coordinates, which always clamp.

use gridfuse_codegen::ir::eval::Lane;

use super::channels::{self, MOST_TOGETHER};
use super::{lanes_mut, moves};

/// Consecutive channels of an image that is not empty.
#[derive(Clone, Copy)]
pub struct Source {
    /// The first of those channels, in the first pixel.
    pub start: *const u8,
    pub pitch: usize,
    pub pixel_bytes: usize,
    pub last_row: u32,
    pub last_col: u32,
    /// The size of a channel.
    pub bytes: usize,
    /// At most [`MOST_TOGETHER`].
    pub channels: usize,
}

/// Where each of a [`Source`]'s channels goes.
pub type Outputs = [*mut u8; MOST_TOGETHER];

vectorised! {
    fn steps_by(cols: &[u32], step: u32) -> bool {
        cols.iter().zip(&cols[1..]).fold(true, |even, (&col, &next)| even & (next == col.wrapping_add(step)))
    }

    fn look_up_lanes<T: Lane>(out: &mut [T], table: &[u64], indices: &[u32]) {
        let Some(last) = table.len().checked_sub(1) else { return };
        for (out, &index) in out.iter_mut().zip(indices) {
            *out = T::from_word(table[last.min(index as usize)]);
        }
    }
}

/// # Safety
/// `out` has room for a lane of so many `bytes` for each index.
pub unsafe fn look_up(bytes: usize, out: *mut u8, table: &[u64], indices: &[u32]) {
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => look_up_lanes(lanes_mut::<T>(out, indices.len()), table, indices)) }
}

impl Source {
    /// Reads a pixel for each pair of coordinates.
    ///
    /// # Safety
    /// The image is readable, and each output has room for as many lanes elsewhere.
    pub unsafe fn anywhere(self, out: Outputs, rows: &[u32], cols: &[u32]) {
        let offsets = rows.iter().zip(cols).map(|(&row, &col)| self.row_offset(row) + self.col_offset(col));
        // SAFETY: the caller's promise, and the coordinates are clamped.
        unsafe { self.read(out, offsets) }
    }

    /// Reads a pixel for each column, of at least one, from one row.
    ///
    /// # Safety
    /// As for [`anywhere`](Self::anywhere).
    pub unsafe fn along_row(self, out: Outputs, row: u32, cols: &[u32]) {
        let line = Source { start: self.start.wrapping_add(self.row_offset(row)), ..self };
        let (first, last) = (cols[0], cols[cols.len() - 1]);
        // Crops and flips read a run of memory, forwards or backwards.
        let is_run = self.pixel_bytes == self.bytes * self.channels
            && first.max(last) <= self.last_col
            && first.abs_diff(last) as usize == cols.len() - 1
            && steps_by(cols, if first < last { 1 } else { u32::MAX });
        // SAFETY: the caller's promise, and the coordinates are clamped or were checked.
        unsafe {
            if !is_run {
                return line.read(out, cols.iter().map(|&col| self.col_offset(col)));
            }
            let run = line.start.add(self.col_offset(first.min(last)));
            channels::split(self.bytes, self.channels, run, |channel| out[channel], cols.len());
            if last < first {
                out[..self.channels].iter().for_each(|&plane| moves::reverse(self.bytes, plane, cols.len()));
            }
        }
    }

    fn row_offset(self, row: u32) -> usize {
        row.min(self.last_row) as usize * self.pitch
    }

    fn col_offset(self, col: u32) -> usize {
        col.min(self.last_col) as usize * self.pixel_bytes
    }

    unsafe fn read(self, out: Outputs, offsets: impl Iterator<Item = usize>) {
        // SAFETY: each offset is that of a pixel.
        unsafe {
            by_width!(self.bytes, T => match self.channels {
                1 => read::<T, 1>(out, self.start, offsets),
                2 => read::<T, 2>(out, self.start, offsets),
                3 => read::<T, 3>(out, self.start, offsets),
                _ => read::<T, 4>(out, self.start, offsets),
            })
        }
    }
}

unsafe fn read<T: Copy, const N: usize>(out: Outputs, start: *const u8, offsets: impl Iterator<Item = usize>) {
    for (lane, offset) in offsets.enumerate() {
        for (channel, plane) in out[..N].iter().enumerate() {
            // SAFETY: each offset is that of a pixel, and has a lane in each output.
            unsafe { plane.cast::<T>().add(lane).write(start.add(offset).cast::<T>().add(channel).read()) }
        }
    }
}
