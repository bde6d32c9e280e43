//! The products of one row of a template with some windows. They are summed as floats, which is exact and is quicker
//! than any integer loop that the compiler finds.

/// The windows of one call.
pub const WINDOWS: usize = 128;

/// The sums that are held at once: enough to hide the latency of a multiply-add.
const BLOCK: usize = 64;

vectorised! {
    /// `line` starts with the first window. Both hold bytes, and `weights` at most 255, so no sum reaches 2^24.
    pub fn add_products(totals: &mut [u32; WINDOWS], line: &[f32], weights: &[f32]) {
        for (block, line) in totals.as_chunks_mut::<BLOCK>().0.iter_mut().zip([line, &line[BLOCK..]]) {
            let mut sums = [0.0; BLOCK];
            for (taps, &weight) in line.windows(BLOCK).zip(weights) {
                for lane in 0..BLOCK {
                    sums[lane] = taps[lane].mul_add(weight, sums[lane]);
                }
            }
            for lane in 0..BLOCK {
                // SAFETY: it is a whole number below 2^24.
                block[lane] += unsafe { sums[lane].to_int_unchecked::<i32>() } as u32;
            }
        }
    }
}
