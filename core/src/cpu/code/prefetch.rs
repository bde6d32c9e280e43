//! Fetches the pixels of a later patch while this one is computed.
//!
//! An interpreter reads memory in bursts, between which the hardware's own prefetcher stops. Asking for a few lines
//! after each instruction keeps memory and arithmetic busy together.

use crate::cpu::area::Area;
use crate::cpu::buffer::LINE;
use crate::cpu::raster::Raster;

pub struct Prefetcher {
    images: Vec<Raster>,
    /// How many times [`advance`](Self::advance) is called for a patch.
    turns: usize,
    /// What is left: the next line of each run of memory, and how many it has.
    runs: Vec<(*const u8, usize)>,
    lines_per_turn: usize,
}

impl Prefetcher {
    pub fn new(images: Vec<Raster>, turns: usize) -> Prefetcher {
        Prefetcher { images, turns: turns.max(1), runs: Vec::new(), lines_per_turn: 0 }
    }

    pub fn add(&mut self, image: Raster) {
        self.images.push(image);
    }

    /// Starts on an area, which may lie outside the images.
    pub fn aim(&mut self, area: Area) {
        self.runs.clear();
        let mut total = 0;
        for image in &self.images {
            // Rows shorter than a line are not worth the bookkeeping.
            if image.is_contiguous(area) || area.cols.len() * image.pixel_bytes >= LINE {
                image.for_each_run(area, |start, _, len| {
                    let lines = (start.addr() % LINE + len * image.pixel_bytes).div_ceil(LINE);
                    self.runs.push((start, lines));
                    total += lines;
                });
            }
        }
        self.lines_per_turn = total.div_ceil(self.turns);
    }

    #[inline]
    pub fn advance(&mut self) {
        let mut wanted = self.lines_per_turn;
        while let Some((next, left)) = self.runs.last_mut() {
            let lines = wanted.min(*left);
            (0..lines).for_each(|line| fetch(next.wrapping_add(line * LINE)));
            (*next, *left, wanted) = (next.wrapping_add(lines * LINE), *left - lines, wanted - lines);
            if *left > 0 {
                break;
            }
            self.runs.pop();
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn fetch(line: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 chip has it, and it is a hint that never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_: *const u8) {}
