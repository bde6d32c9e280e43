//! Gathers along one row, 16 pixels at a time. Those that lie close, as a resize's do, are picked from two registers.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::gather::{Outputs, Source};

const LANES: usize = 16;
/// The bytes of two registers.
const WINDOW: usize = 128;

/// Whether [`deal`] serves so many pixels of a source, on this chip.
pub(super) fn serves(source: Source, count: usize) -> bool {
    count >= LANES
        && source.row_bytes() >= WINDOW
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
}

/// It reads nothing outside the image's own row.
///
/// # Safety
/// As for [`Source::read_words`], and it [`serves`] the columns.
#[target_feature(enable = "avx512bw,avx512vbmi")]
pub(super) unsafe fn deal<const BYTES: usize, const CHANNELS: usize>(
    source: Source,
    out: Outputs,
    row: u32,
    cols: &[u32],
) {
    let all = |word: usize| _mm512_set1_epi32(word as i32);
    let (line, row_bytes) = (source.start.wrapping_add(source.row_offset(row)), source.row_bytes());
    // For each byte of the planes: where its lane's word starts, and its place within its pixel.
    let each_byte = |own: fn(usize) -> usize| bytemuck::cast::<[u8; 64], __m512i>(from_fn(|at| own(at) as u8));
    let words = each_byte(|at| at / BYTES % LANES * 4);
    let within = each_byte(|at| at / (LANES * BYTES) * BYTES + at % BYTES);
    // The last lanes move back until they are whole.
    for at in (0..cols.len()).step_by(LANES).map(|at| at.min(cols.len() - LANES)) {
        let own = &cols[at..at + LANES];
        let clamped =
            _mm512_min_epu32(bytemuck::pod_read_unaligned(bytemuck::cast_slice(own)), all(source.last_col as usize));
        let along = _mm512_mullo_epi32(clamped, all(source.pixel_bytes));
        let first = (own[0].min(own[LANES - 1]) as usize * source.pixel_bytes).min(row_bytes - WINDOW);
        let ahead = _mm512_sub_epi32(along, all(first));
        let planes = if _mm512_cmpgt_epu32_mask(ahead, all(WINDOW - BYTES * CHANNELS)) == 0 {
            // SAFETY: the window lies within the row.
            let [low, high] = unsafe { line.add(first).cast::<[__m512i; 2]>().read_unaligned() };
            _mm512_permutex2var_epi8(low, _mm512_add_epi8(_mm512_permutexvar_epi8(words, ahead), within), high)
        } else {
            let held = _mm512_min_epi32(along, all(row_bytes - 4));
            // SAFETY: each word lies within the row.
            let read = unsafe { _mm512_i32gather_epi32::<1>(held, line.cast()) };
            let pixels = _mm512_srlv_epi32(read, _mm512_slli_epi32::<3>(_mm512_sub_epi32(along, held)));
            _mm512_permutexvar_epi8(_mm512_add_epi8(words, within), pixels)
        };
        for (plane, to) in bytemuck::bytes_of(&planes).chunks_exact(LANES * BYTES).zip(&out[..CHANNELS]) {
            // SAFETY: each output has a lane for each column.
            unsafe { to.add(at * BYTES).copy_from_nonoverlapping(plane.as_ptr(), LANES * BYTES) };
        }
    }
}
