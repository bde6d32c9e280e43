//! A running average of the frames, and the pixels that are far from it.

use std::num::NonZeroUsize;

use gridfuse::{Result, prelude::*};

#[derive(Clone, Copy, clap::Args)]
pub struct Settings {
    /// A pixel moves if its luma, from 0 to 255, is further than this from the background
    #[arg(long, default_value_t = 25)]
    threshold: u8,
    /// The background forgets over about this many frames
    #[arg(long, value_name = "FRAMES", default_value = "20")]
    memory: NonZeroUsize,
    /// The side of a tile, in pixels
    #[arg(long, default_value = "32")]
    tile: NonZeroUsize,
}

pub struct Detector {
    settings: Settings,
    background: Mat<f32>,
    mask: Mat<u8>,
    has_started: bool,
}

/// What each tile holds.
pub struct Activity {
    /// How many pixels move.
    pub moving: Grid<u64>,
    /// Their mean distance from the background, if there are any.
    pub change: Grid<Option<f64>>,
}

impl Detector {
    pub fn new(dev: &Device, size: Size, settings: Settings) -> Result<Detector> {
        Ok(Detector { settings, background: dev.zeros(size)?, mask: dev.zeros(size)?, has_started: false })
    }

    /// The pixels that moved in the last frame.
    pub fn mask(&self) -> &Mat<u8> {
        &self.mask
    }

    /// One launch. `luma` may be an expression, such as a colour conversion, which then joins it.
    pub fn step(&mut self, luma: impl PtrTraits<Value = u8>) -> Result<Activity> {
        let Settings { threshold, memory, tile } = self.settings;
        // The first frame becomes the background. Numbers are kernel arguments, so it needs no kernel of its own.
        let (rate, threshold) = match std::mem::replace(&mut self.has_started, true) {
            false => (1.0, f32::INFINITY),
            true => (1.0 / memory.get() as f32, f32::from(threshold)),
        };
        let (dev, tile) = (self.mask.device().clone(), (tile.get(), tile.get()));

        let ((), moving, change) = dev.run(update_with(&mut self.background, |background| {
            let change = expr(luma).cast::<f32>() - background;
            let moves = abs(change).gt(threshold);
            let sinks = (
                store(select(moves, 255u8, 0), &mut self.mask),
                count_non_zero(moves).per_tile(tile),
                mean(abs(change)).mask(moves).per_tile(tile),
            );
            (background + change * rate, sinks)
        }))?;
        Ok(Activity { moving, change })
    }
}
