//! A template's products with every window, a tile of the result at a time.

use gridfuse_codegen::ir::{Correlation, Pass, Shape, View};
use rayon::prelude::*;

use crate::Result;
use crate::backend::cpu::PassCode;
use crate::backend::cpu::loops::correlate::{WINDOWS, add_products};
use crate::backend::cpu::raster::Raster;

/// Their sums stay in the first cache.
const TILE_ROWS: usize = 32;

pub struct Correlator {
    shape: Shape,
    sink: Correlation,
    planes: Vec<[(View, u32); 2]>,
}

/// Fills the start of `line` from one channel of a row.
///
/// # Safety
/// The view has so many pixels from that place on.
unsafe fn widen((view, channel): (View, u32), arguments: &[u64], [row, col]: [usize; 2], line: &mut [f32]) {
    let from = Raster::of_view(view, arguments).at(row as i64, col as i64).wrapping_add(channel as usize);
    for (at, value) in line.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *value = unsafe { from.add(at * view.channels as usize).read() }.into();
    }
}

impl Correlator {
    pub fn new(pass: &Pass, sink: &Correlation) -> Correlator {
        Correlator { shape: pass.shape, sink: sink.clone(), planes: sink.planes(&pass.graph) }
    }

    /// # Safety
    /// As for [`PassCode::run`]. No other thread has this tile of this channel.
    unsafe fn tile(&self, arguments: &[u64], channel: usize, template: &[f32], [top, left]: [usize; 2]) {
        let ((rows, cols), width) = (self.shape.get(arguments), self.sink.window.get(arguments).1 as usize);
        let (rows, cols) = (TILE_ROWS.min(rows as usize - top), WINDOWS.min(cols as usize - left));
        let (mut totals, mut line) = ([[0; WINDOWS]; TILE_ROWS], [0.0; WINDOWS + u8::MAX as usize]);
        for down in 0..rows + template.len() / width - 1 {
            // SAFETY: these are the pixels of the tile's windows.
            unsafe { widen(self.planes[channel][0], arguments, [top + down, left], &mut line[..cols + width - 1]) };
            let weights = template.chunks(width).skip(down.saturating_sub(rows - 1));
            for (totals, weights) in totals[..rows.min(down + 1)].iter_mut().rev().zip(weights) {
                add_products(totals, &line, weights);
            }
        }
        let (out, channels) = (Raster::of_view(self.sink.view, arguments), self.planes.len());
        for (row, totals) in (top as i64..).zip(&totals[..rows]) {
            let to = out.at(row, left as i64).cast::<u32>().wrapping_add(channel);
            // SAFETY: the view has the pass's size, and the caller's promise.
            totals[..cols].iter().enumerate().for_each(|(at, &total)| unsafe { to.add(at * channels).write(total) });
        }
    }
}

impl PassCode for Correlator {
    unsafe fn run(&self, arguments: &[u64], _: &mut [u64], _: &[usize]) -> Result<()> {
        let ((rows, cols), (height, width)) = (self.shape.get(arguments), self.sink.window.get(arguments));
        let (across, mut template) = ((cols as usize).div_ceil(WINDOWS), vec![0.0; (height * width) as usize]);
        for (channel, [_, plane]) in self.planes.iter().enumerate() {
            for (row, line) in template.chunks_mut(width as usize).enumerate() {
                // SAFETY: the view has the template's size.
                unsafe { widen(*plane, arguments, [row, 0], line) };
            }
            (0..(rows as usize).div_ceil(TILE_ROWS) * across).into_par_iter().for_each(|tile| {
                // SAFETY: the caller's promise, and each tile is taken once.
                unsafe {
                    self.tile(arguments, channel, &template, [tile / across * TILE_ROWS, tile % across * WINDOWS])
                }
            });
        }
        Ok(())
    }

    fn describe(&self, _: &[u64]) -> (String, String) {
        ("each row of the template along a tile of windows".into(), format!("tiles of {TILE_ROWS}x{WINDOWS}"))
    }
}
