//! Gathers of pixels that fit in a word, 16 at a time. No compiler makes these instructions of a plain loop.

use std::arch::x86_64::*;

use super::gather::{Outputs, Source};

const LANES: usize = 16;
/// Pixels that lie within so many bytes take two loads and a shuffle.
const WINDOW: i32 = 128;

/// The rows of a gather.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    One(u32),
    Each(&'a [u32]),
}

impl Source {
    /// From the first of the channels in a row's first pixel, to the end of those in its last.
    fn row_bytes(self) -> usize {
        self.last_col as usize * self.pixel_bytes + self.bytes * self.channels
    }

    /// Whether [`read_words`](Self::read_words) serves it, on this chip.
    pub(super) fn has_words(self) -> bool {
        self.bytes * self.channels <= 4
            && (4..=i32::MAX as usize).contains(&self.row_bytes())
            && self.last_row as usize * self.pitch <= i32::MAX as usize - self.row_bytes()
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vl")
    }

    /// It reads nothing outside the image's own rows, since another thread may be writing there.
    ///
    /// # Safety
    /// As for [`anywhere`](Self::anywhere), and it [`has_words`](Self::has_words).
    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi")]
    pub(super) unsafe fn read_words(self, out: Outputs, rows: Rows<'_>, cols: &[u32]) {
        let (all, row_bytes) = (_mm512_set1_epi32, self.row_bytes() as i32);
        let first_lane = |words: __m512i| _mm512_cvtsi512_si32(words);
        let bytes_of_a_word = _mm512_set4_epi32(0x0c0c_0c0c, 0x0808_0808, 0x0404_0404, 0);
        for at in (0..cols.len()).step_by(LANES) {
            let live = (u32::MAX >> (32 - LANES.min(cols.len() - at))) as __mmask16;
            // A lane past the end repeats the first.
            // SAFETY: the other lanes are in the slice.
            let load = |from: &[u32]| unsafe {
                _mm512_mask_loadu_epi32(all(from[at] as i32), live, from[at..].as_ptr().cast())
            };
            let scaled = |places, last: u32, step: usize| {
                _mm512_mullo_epi32(_mm512_min_epu32(places, all(last as i32)), all(step as i32))
            };
            let along = scaled(load(cols), self.last_col, self.pixel_bytes);
            let down = match rows {
                Rows::One(row) => all((row.min(self.last_row) as usize * self.pitch) as i32),
                Rows::Each(rows) => scaled(load(rows), self.last_row, self.pitch),
            };
            // The window lies around the first and the last lane.
            let ends = first_lane(along) / 2 + first_lane(_mm512_alignr_epi32::<15>(along, along)) / 2;
            let (start, line) = ((ends - WINDOW / 2).min(row_bytes - WINDOW), first_lane(down));
            let (start, is_long) = (start.max(0), row_bytes >= WINDOW);
            let within = _mm512_sub_epi32(along, all(start));
            let is_near = _mm512_cmple_epu32_mask(within, all(WINDOW - (self.bytes * self.channels) as i32));
            // SAFETY: the window and the words lie within rows of the image, and the outputs have the live lanes.
            unsafe {
                let pixels = if is_long && _mm512_mask_cmpeq_epi32_mask(is_near, down, all(line)) == u16::MAX {
                    let window = self.start.add((line + start) as usize).cast::<__m512i>();
                    let places = _mm512_add_epi8(_mm512_shuffle_epi8(within, bytes_of_a_word), all(0x0302_0100));
                    _mm512_permutex2var_epi8(window.read_unaligned(), places, window.add(1).read_unaligned())
                } else {
                    let held = _mm512_min_epi32(along, all(row_bytes - 4));
                    let words = _mm512_i32gather_epi32::<1>(_mm512_add_epi32(down, held), self.start.cast());
                    _mm512_srlv_epi32(words, _mm512_slli_epi32::<3>(_mm512_sub_epi32(along, held)))
                };
                for (channel, plane) in out[..self.channels].iter().enumerate() {
                    let (own, to) =
                        (_mm512_srlv_epi32(pixels, all((8 * self.bytes * channel) as i32)), plane.add(at * self.bytes));
                    match self.bytes {
                        1 => _mm_mask_storeu_epi8(to.cast(), live, _mm512_cvtepi32_epi8(own)),
                        2 => _mm256_mask_storeu_epi16(to.cast(), live, _mm512_cvtepi32_epi16(own)),
                        _ => _mm512_mask_storeu_epi32(to.cast(), live, own),
                    }
                }
            }
        }
    }
}
