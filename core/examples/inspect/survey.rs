//! Everything that `inspect` finds, in one pass over the pixels, and the same a stage at a time.

use std::time::{Duration, Instant};

use gridfuse::{Result, prelude::*};

pub const BINS: usize = 64;

/// `u8` or `u16`.
pub trait Sample: ColourChannel + Into<u16> {
    const BLACK: Self;
    const WHITE: Self;
}

impl Sample for u8 {
    const BLACK: u8 = 0;
    const WHITE: u8 = u8::MAX;
}

impl Sample for u16 {
    const BLACK: u16 = 0;
    const WHITE: u16 = u16::MAX;
}

/// What is known of the pixels that are not fully transparent.
pub struct Findings<T> {
    pub channels: Option<MeanStdDev<[f64; 4]>>,
    pub histogram: Vec<u64>,
    pub extrema: Option<Extrema<T>>,
    pub clipped: u64,
}

/// Five results from one launch. Nothing is computed until `run`, which reads each pixel once.
pub fn fused<T: Sample>(dev: &Device, photo: &Mat<[T; 4]>, clip_mask: &mut Mat<u8>) -> Result<Findings<T>> {
    let (visible, luma) = (is_visible(photo), luma_of(photo));
    let clipped = is_clipped(photo) & visible;
    let (channels, histogram, extrema, clipped, ()) = dev.run((
        mean_std_dev(photo).mask(visible),
        histogram(luma, bins::<T>()).mask(visible),
        min_max_loc(luma).mask(visible),
        count_non_zero(clipped),
        store(select(clipped, 255u8, 0), clip_mask),
    ))?;
    Ok(Findings { channels, histogram, extrema, clipped })
}

/// The same calls as a library without fusion makes them: an image for each stage, a launch for each result.
pub fn unfused<T: Sample>(dev: &Device, photo: &Mat<[T; 4]>, clip_mask: &mut Mat<u8>) -> Result<Findings<T>> {
    let (visible, luma) = (dev.eval(is_visible(photo))?, dev.eval(luma_of(photo))?);
    let clipped = dev.eval(is_clipped(photo) & &visible)?;
    dev.run(store(select(&clipped, 255u8, 0), clip_mask))?;
    Ok(Findings {
        channels: dev.run(mean_std_dev(photo).mask(&visible))?,
        histogram: dev.run(histogram(&luma, bins::<T>()).mask(&visible))?,
        extrema: dev.run(min_max_loc(&luma).mask(&visible))?,
        clipped: dev.run(count_non_zero(&clipped))?,
    })
}

fn is_visible<T: Sample>(photo: &Mat<[T; 4]>) -> Expr<impl PtrTraits<Value = bool>> {
    photo.channel(3).ne(T::BLACK)
}

fn luma_of<T: Sample>(photo: &Mat<[T; 4]>) -> Expr<impl PtrTraits<Value = T>> {
    rgb_to_gray(photo)
}

/// Whether any colour is at an end of its range.
fn is_clipped<T: Sample>(photo: &Mat<[T; 4]>) -> Expr<impl PtrTraits<Value = bool>> {
    let at_an_end = |channel| photo.channel(channel).eq(T::BLACK) | photo.channel(channel).eq(T::WHITE);
    at_an_end(0) | at_an_end(1) | at_an_end(2)
}

fn bins<T: Sample>() -> Bins {
    Bins::even(BINS, 0.0..f64::from(T::WHITE.into()) + 1.0)
}

/// What one call costs once its kernels are compiled.
pub struct Cost {
    pub launches: u64,
    pub time: Duration,
}

pub fn measure<R>(dev: &Device, mut call: impl FnMut() -> Result<R>) -> Result<(R, Cost)> {
    let launches_before = dev.stats().launches;
    let result = call()?;
    let launches = dev.stats().launches - launches_before;
    let mut times = [Duration::ZERO; 7];
    for time in &mut times {
        let start = Instant::now();
        call()?;
        *time = start.elapsed();
    }
    times.sort();
    Ok((result, Cost { launches, time: times[times.len() / 2] }))
}
