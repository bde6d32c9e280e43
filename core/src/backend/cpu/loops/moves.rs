//! Loops that fill lanes or rearrange them. Each takes the size of a lane in `bytes`.

use gridfuse_codegen::ir::eval::Lane;

use super::{channels, lanes, lanes_mut};

/// The side of the squares that are transposed in registers.
const BLOCK: usize = 16;

vectorised! {
    pub(super) fn fill_lanes<T: Copy>(out: &mut [T], value: T) {
        out.fill(value);
    }

    /// Consecutive coordinates.
    pub fn count_from(out: &mut [i32], first: i32) {
        for (index, out) in out.iter_mut().enumerate() {
            *out = first.wrapping_add(index as i32);
        }
    }

    /// How many flags hold, of fewer than 2^32.
    pub fn count_true(flags: &[u8]) -> u32 {
        flags.iter().map(|&flag| u32::from(flag)).sum()
    }

    fn reverse_lanes<T: Copy>(lanes: &mut [T]) {
        lanes.reverse();
    }

    fn firsts<T: Copy>(out: &mut [T], pairs: &[[T; 2]]) {
        for (out, pair) in out.iter_mut().zip(pairs) {
            *out = pair[0];
        }
    }

    fn transpose_lanes<T: Lane>(out: &mut [T], source: &[T], rows: usize, cols: usize) {
        if rows < BLOCK || cols < BLOCK {
            for (col, out) in out.chunks_exact_mut(rows).enumerate() {
                out.iter_mut().zip(source[col..].iter().step_by(cols)).for_each(|(out, &value)| *out = value);
            }
            return;
        }
        // The last block on each axis overlaps the one before it.
        let starts = |len: usize| (0..len).step_by(BLOCK).map(move |start| start.min(len - BLOCK));
        for left in starts(cols) {
            for top in starts(rows) {
                let mut block = [T::default(); BLOCK * BLOCK];
                for (row, line) in block.chunks_exact_mut(BLOCK).enumerate() {
                    line.copy_from_slice(&source[(top + row) * cols + left..][..BLOCK]);
                }
                for (col, line) in riffle(riffle(riffle(riffle(block)))).chunks_exact(BLOCK).enumerate() {
                    out[(left + col) * rows + top..][..BLOCK].copy_from_slice(line);
                }
            }
        }
    }
}

/// Interleaves two halves, which rotates each index by a bit. Four of these swap a block's rows and columns.
#[inline(always)]
fn riffle<T: Lane>(block: [T; BLOCK * BLOCK]) -> [T; BLOCK * BLOCK] {
    let mut out = block;
    for index in 0..block.len() / 2 {
        out[2 * index] = block[index];
        out[2 * index + 1] = block[index + block.len() / 2];
    }
    out
}

/// Sets `len` lanes to the low bits of a word.
///
/// # Safety
/// They are writable.
pub unsafe fn fill(bytes: usize, out: *mut u8, word: u64, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => fill_lanes(lanes_mut(out, len), T::from_word(word))) }
}

/// The bits of one lane.
///
/// # Safety
/// It is readable.
pub unsafe fn word(bytes: usize, lane: *const u8) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => lane.cast::<T>().read().to_word()) }
}

/// Sets one lane to the low bits of a word.
///
/// # Safety
/// It is writable.
#[inline]
pub unsafe fn set_word(bytes: usize, lane: *mut u8, word: u64) {
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => lane.cast::<T>().write(T::from_word(word))) }
}

/// Writes the bits of `len` lanes to every `step`th word.
///
/// # Safety
/// The lanes are readable and those words are writable.
pub unsafe fn to_words(bytes: usize, out: *mut u64, step: usize, source: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        by_width!(bytes, T => for (index, lane) in lanes::<T>(source, len).iter().enumerate() {
            out.add(index * step).write(lane.to_word());
        })
    }
}

/// # Safety
/// `len` lanes are writable.
pub unsafe fn reverse(bytes: usize, start: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => reverse_lanes(lanes_mut::<T>(start, len))) }
}

/// `out[i] = source[2 * i]`
///
/// # Safety
/// `out` has room for `len` lanes, and `source` holds twice as many elsewhere.
pub unsafe fn every_other(bytes: usize, out: *mut u8, source: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => firsts(lanes_mut::<T>(out, len), lanes(source, len))) }
}

/// `out[i] = source[(i + skip) / 2]`, where `skip` is 0 or 1.
///
/// # Safety
/// `out` has room for `len` lanes, at least one, and `source` holds those that are read elsewhere.
pub unsafe fn each_twice(bytes: usize, out: *mut u8, source: *const u8, skip: usize, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        out.copy_from_nonoverlapping(source, bytes);
        channels::merge(bytes, 2, out.add(skip * bytes), |_| source.add(skip * bytes).cast_mut(), (len - skip) / 2);
        out.add((len - 1) * bytes).copy_from_nonoverlapping(source.add((len - 1 + skip) / 2 * bytes), bytes);
    }
}

/// Transposes dense `rows` by `cols` lanes.
///
/// # Safety
/// `source` holds them, and `out` has room for them elsewhere.
pub unsafe fn transpose(bytes: usize, out: *mut u8, source: *const u8, rows: usize, cols: usize) {
    let len = rows * cols;
    // SAFETY: the caller's promise.
    unsafe { by_width!(bytes, T => transpose_lanes(lanes_mut::<T>(out, len), lanes(source, len), rows, cols)) }
}

/// One loop of a nest: how often it runs, and how many lanes each turn moves the two sides.
#[derive(Clone, Copy)]
pub struct Stride {
    pub count: usize,
    pub out: usize,
    pub source: usize,
}

impl Stride {
    fn turns(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.count).map(move |turn| (turn * self.out, turn * self.source))
    }
}

/// Copies a lane at each turn of a loop.
///
/// # Safety
/// Each lane that is reached is readable in `source`, and writable elsewhere in `out`.
pub unsafe fn copy_strided(bytes: usize, out: *mut u8, source: *const u8, stride: Stride) {
    // SAFETY: the caller's promise.
    unsafe {
        if (stride.out, stride.source) == (1, 1) {
            return out.copy_from_nonoverlapping(source, stride.count * bytes);
        }
        by_width!(bytes, T => for (to, from) in stride.turns() {
            out.cast::<T>().add(to).write(source.cast::<T>().add(from).read());
        })
    }
}

/// Copies a lane at each turn of four nested loops.
///
/// # Safety
/// As for [`copy_strided`].
pub unsafe fn permute(bytes: usize, out: *mut u8, source: *const u8, mut nest: [Stride; 4]) {
    nest.sort_unstable_by_key(|stride| stride.count);
    for a in nest[0].turns() {
        for b in nest[1].turns() {
            for c in nest[2].turns() {
                let (to, from) = ((a.0 + b.0 + c.0) * bytes, (a.1 + b.1 + c.1) * bytes);
                // SAFETY: the caller's promise.
                unsafe { copy_strided(bytes, out.add(to), source.add(from), nest[3]) }
            }
        }
    }
}
