//! The shape of a kernel's blocks.

use super::tuning::*;
use super::{Layout, Survey};

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockShape {
    pub threads: u32,
    /// The pixels in a chunk.
    pub lanes: u32,
    /// The chunks whose loads are issued together.
    pub unroll: u32,
    /// The blocks of a persistent grid on each multiprocessor, if that many fit.
    pub filling: u32,
    /// The walk's own shared memory, which comes first.
    pub shared_bytes: u32,
}

impl BlockShape {
    /// For a walk that streams chunks, `unroll` at a time, while its sinks hold `state_words` registers.
    pub fn streaming(survey: &Survey, layout: Layout, unroll: u32, state_words: u32) -> BlockShape {
        let usual = match (survey.is_persistent(), survey.resamples && survey.gathers_in_loop) {
            (true, _) => PERSISTENT_THREADS,
            (false, true) => LOOPING_THREADS,
            (false, false) => SMALL_THREADS,
        };
        let wanted = if layout.order.has_waves() { WAVE_THREADS } else { layout.threads.unwrap_or(usual) };
        // As many threads as leave each the registers that it is likely to need.
        let data = survey.loaded_bytes() * layout.lanes * unroll / 4 + state_words;
        let registers = BASE_REGISTERS + data + survey.work / 16;
        let threads = wanted.min((65536 / registers.next_power_of_two()).clamp(SMALL_THREADS, PERSISTENT_THREADS));
        let filling = PERSISTENT_THREADS.div_ceil(threads);
        BlockShape { threads, lanes: layout.lanes, unroll, filling, shared_bytes: 0 }
    }

    /// How many chunks, up to `most`, keep about so many `bytes` in flight for each thread.
    pub fn unroll(survey: &Survey, lanes: u32, most: u32, bytes: u32) -> u32 {
        if survey.has_long_loop || (survey.resamples && survey.gathers_in_loop) {
            return 1;
        }
        // Each gather takes a register, as four bytes of a chunk do.
        let gathered = if survey.resamples { 0 } else { 4 * survey.gathers };
        let wanted = bytes / ((survey.loaded_bytes() + gathered) * lanes).max(1);
        1 << wanted.min(MAX_UNROLLED_NODES / (survey.work * lanes)).clamp(1, most).min(64 / lanes).ilog2()
    }
}
