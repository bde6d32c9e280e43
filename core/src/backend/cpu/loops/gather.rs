//! Reads at computed coordinates, which always clamp.

use std::mem::MaybeUninit;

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

/// How many pixels are fetched whole before they are dealt to their planes.
const BATCH: usize = 256;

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
        #[cfg(target_arch = "x86_64")]
        if self.has_words(cols.len()) {
            // SAFETY: the caller's promise.
            return unsafe { self.read_words(out, super::words::Rows::Each(rows), cols) };
        }
        // SAFETY: the caller's promise. There is a row for each column, and it is clamped.
        unsafe { self.read(out, cols, |lane| self.start.add(self.row_offset(rows[lane]))) }
    }

    /// Reads a pixel for each column, of at least one, from one row.
    ///
    /// # Safety
    /// As for [`anywhere`](Self::anywhere).
    pub unsafe fn along_row(self, out: Outputs, row: u32, cols: &[u32]) {
        let line = self.start.wrapping_add(self.row_offset(row));
        let (first, last) = (cols[0], cols[cols.len() - 1]);
        // Crops and flips read a run of memory, forwards or backwards.
        let is_run = self.pixel_bytes == self.bytes * self.channels
            && first.max(last) <= self.last_col
            && first.abs_diff(last) as usize == cols.len() - 1
            && steps_by(cols, if first < last { 1 } else { u32::MAX });
        // SAFETY: the caller's promise, and the coordinates are clamped or were checked.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if !is_run && self.has_words(cols.len()) {
                return self.read_words(out, super::words::Rows::One(row), cols);
            }
            if !is_run {
                return self.read(out, cols, |_| line);
            }
            let run = line.add(self.col_offset(first.min(last)));
            channels::split(self.bytes, self.channels, run, |channel| out[channel], cols.len());
            if last < first {
                out[..self.channels].iter().for_each(|&plane| moves::reverse(self.bytes, plane, cols.len()));
            }
        }
    }

    pub(super) fn row_offset(self, row: u32) -> usize {
        row.min(self.last_row) as usize * self.pitch
    }

    fn col_offset(self, col: u32) -> usize {
        col.min(self.last_col) as usize * self.pixel_bytes
    }

    /// `line` gives the start of each lane's row.
    unsafe fn read(self, out: Outputs, cols: &[u32], line: impl Fn(usize) -> *const u8) {
        // SAFETY: the caller's promise.
        unsafe {
            by_width!(self.bytes, T => match self.channels {
                1 => self.fetch::<T, 1, 1>(out[0].cast(), cols, line),
                2 => self.deal::<T, 2, 2>(out, cols, line),
                3 => self.deal::<T, 3, 4>(out, cols, line),
                _ => self.deal::<T, 4, 4>(out, cols, line),
            })
        }
    }

    /// A move for each pixel and a vector loop over them all cost less than a move for each channel.
    unsafe fn deal<T: Lane, const N: usize, const WIDE: usize>(
        self,
        out: Outputs,
        cols: &[u32],
        line: impl Fn(usize) -> *const u8,
    ) {
        let (mut pixels, mut surplus) = (MaybeUninit::<[[T; WIDE]; BATCH]>::uninit(), [T::default(); BATCH]);
        let (pixels, surplus) = (pixels.as_mut_ptr(), surplus.as_mut_ptr().cast());
        for (first, cols) in (0..).step_by(BATCH).zip(cols.chunks(BATCH)) {
            // SAFETY: the caller's promise, and both arrays have room for a batch.
            unsafe {
                self.fetch::<T, N, WIDE>(pixels.cast(), cols, |lane| line(first + lane));
                let plane =
                    |channel: usize| if channel < N { out[channel].add(first * size_of::<T>()) } else { surplus };
                channels::split(size_of::<T>(), WIDE, pixels.cast(), plane, cols.len());
            }
        }
    }

    /// Copies `N` channels for each column, padded to `WIDE`, which is one move.
    #[inline(always)]
    unsafe fn fetch<T: Lane, const N: usize, const WIDE: usize>(
        self,
        out: *mut [T; WIDE],
        cols: &[u32],
        line: impl Fn(usize) -> *const u8,
    ) {
        for (lane, &col) in cols.iter().enumerate() {
            // SAFETY: `out` has a lane for each column. The padding is read only from a next pixel in the row.
            unsafe {
                if N == WIDE || col < self.last_col {
                    let col = if N == WIDE { col.min(self.last_col) } else { col };
                    out.add(lane).write(line(lane).add(col as usize * self.pixel_bytes).cast::<[T; WIDE]>().read());
                } else {
                    out.add(lane).write(padded(line(lane).add(self.col_offset(col)).cast::<[T; N]>().read()));
                }
            }
        }
    }
}

#[cold]
fn padded<T: Lane, const N: usize, const WIDE: usize>(pixel: [T; N]) -> [T; WIDE] {
    std::array::from_fn(|channel| pixel[channel.min(N - 1)])
}
