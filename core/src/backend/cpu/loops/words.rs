//! Gathers of pixels that fit in a word, 8 at a time. No compiler makes these instructions of a plain loop.

use std::arch::x86_64::*;

use super::gather::{Outputs, Source};
use super::nearby;

const LANES: usize = 8;

/// The rows of a gather.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    One(u32),
    Each(&'a [u32]),
}

impl Source {
    /// From the first of the channels in a row's first pixel, to the end of those in its last.
    pub(super) fn row_bytes(self) -> usize {
        self.last_col as usize * self.pixel_bytes + self.bytes * self.channels
    }

    /// Whether [`read_words`](Self::read_words) serves so many pixels of it, on this chip.
    pub(super) fn has_words(self, count: usize) -> bool {
        count >= LANES
            && self.bytes * self.channels <= 4
            && (4..=i32::MAX as usize).contains(&self.row_bytes())
            && self.last_row as usize * self.pitch <= i32::MAX as usize - self.row_bytes()
            && is_x86_feature_detected!("avx2")
    }

    /// It reads nothing outside the image's own rows, since another thread may be writing there.
    ///
    /// # Safety
    /// As for [`anywhere`](Self::anywhere), and it [`has_words`](Self::has_words).
    pub(super) unsafe fn read_words(self, out: Outputs, rows: Rows<'_>, cols: &[u32]) {
        // SAFETY: the caller's promise.
        unsafe {
            match (self.bytes, self.channels) {
                (1, 1) => self.deal_words::<1, 1>(out, rows, cols),
                (1, 2) => self.deal_words::<1, 2>(out, rows, cols),
                (1, 3) => self.deal_words::<1, 3>(out, rows, cols),
                (1, _) => self.deal_words::<1, 4>(out, rows, cols),
                (2, 1) => self.deal_words::<2, 1>(out, rows, cols),
                (2, _) => self.deal_words::<2, 2>(out, rows, cols),
                _ => self.deal_words::<4, 1>(out, rows, cols),
            }
        }
    }

    #[target_feature(enable = "avx2")]
    unsafe fn deal_words<const BYTES: usize, const CHANNELS: usize>(self, out: Outputs, rows: Rows<'_>, cols: &[u32]) {
        if let Rows::One(row) = rows
            && nearby::serves(self, cols.len())
        {
            // SAFETY: the caller's promise.
            return unsafe { nearby::deal::<BYTES, CHANNELS>(self, out, row, cols) };
        }
        let all = |word: usize| _mm256_set1_epi32(word as i32);
        let scaled =
            |places, last: u32, step| _mm256_mullo_epi32(_mm256_min_epu32(places, all(last as usize)), all(step));
        // These bring each channel together, first within each half and then across them.
        let (within, across) = match BYTES {
            1 => (_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), [0, 4, 1, 5, 2, 6, 3, 7]),
            _ => (_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15), [0, 1, 4, 5, 2, 3, 6, 7]),
        };
        let (within, across) = (_mm256_broadcastsi128_si256(within), bytemuck::cast::<[u32; LANES], __m256i>(across));
        // The last lanes move back until they are whole.
        for at in (0..cols.len()).step_by(LANES).map(|at| at.min(cols.len() - LANES)) {
            let load = |places: &[u32]| bytemuck::pod_read_unaligned(bytemuck::cast_slice(&places[at..at + LANES]));
            let along = scaled(load(cols), self.last_col, self.pixel_bytes);
            let down = match rows {
                Rows::One(row) => all(row.min(self.last_row) as usize * self.pitch),
                Rows::Each(rows) => scaled(load(rows), self.last_row, self.pitch),
            };
            let held = _mm256_min_epi32(along, all(self.row_bytes() - 4));
            // SAFETY: each word lies within a row of the image.
            let words = unsafe { _mm256_i32gather_epi32::<1>(self.start.cast(), _mm256_add_epi32(down, held)) };
            let pixels = _mm256_srlv_epi32(words, _mm256_slli_epi32::<3>(_mm256_sub_epi32(along, held)));
            let planes = match BYTES {
                4 => pixels,
                _ => _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(pixels, within), across),
            };
            for (plane, to) in bytemuck::bytes_of(&planes).chunks_exact(LANES * BYTES).zip(&out[..CHANNELS]) {
                // SAFETY: each output has a lane for each column.
                unsafe { to.add(at * BYTES).copy_from_nonoverlapping(plane.as_ptr(), LANES * BYTES) };
            }
        }
    }
}
