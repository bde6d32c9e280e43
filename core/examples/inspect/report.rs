//! Prints the findings.

use std::fmt::{Display, Formatter, Result};

use crate::common::photo::Photo;
use crate::survey::{BINS, Cost, Findings, Sample};

pub struct Report<'a, T> {
    pub photo: &'a Photo,
    pub findings: Findings<T>,
    pub fused: Cost,
    pub unfused: Cost,
}

impl<T: Sample> Display for Report<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Report { photo, findings, fused, unfused } = self;
        let colours: &[&str] = if photo.has_colour { &["red", "green", "blue"] } else { &["gray"] };
        writeln!(f, "size       {} rows, {} columns, {} bits", photo.size.rows, photo.size.cols, 8 * size_of::<T>())?;

        if let (Some(channels), Some(extrema)) = (findings.channels, findings.extrema) {
            let hidden = (photo.size.rows * photo.size.cols) as u64 - channels.count;
            if hidden > 0 {
                writeln!(f, "left out   {hidden} transparent pixels")?;
            }
            writeln!(f)?;
            for (c, name) in colours.iter().copied().enumerate().chain(photo.has_alpha.then_some((3, "alpha"))) {
                writeln!(f, "{name:10} mean {:.2}, deviation {:.2}", channels.mean[c], channels.std_dev[c])?;
            }
            writeln!(f)?;
            draw_histogram(f, &findings.histogram)?;
            writeln!(f, "0{:^middle$}{:>5}\n", "luma", T::WHITE.into(), middle = BINS - 6)?;
            for (name, luma, at) in
                [("darkest", extrema.min, extrema.min_at), ("brightest", extrema.max, extrema.max_at)]
            {
                writeln!(f, "{name:10} luma {} at row {}, column {}", luma.into(), at.row, at.col)?;
            }
            let percent = 100.0 * findings.clipped as f64 / channels.count as f64;
            writeln!(
                f,
                "clipped    {} pixels ({percent:.2}%) have a colour at 0 or {}",
                findings.clipped,
                T::WHITE.into()
            )?;
        } else {
            writeln!(f, "left out   every pixel: all are transparent")?;
        }

        writeln!(f)?;
        for (name, Cost { launches, time }) in [("fused", fused), ("unfused", unfused)] {
            let noun = if *launches == 1 { "launch" } else { "launches" };
            writeln!(f, "{name:10} {launches} {noun}, {:.3} ms", time.as_secs_f64() * 1e3)?;
        }
        Ok(())
    }
}

fn draw_histogram(f: &mut Formatter<'_>, counts: &[u64]) -> Result {
    const LINES: u64 = 8;
    const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let tallest = counts.iter().copied().fold(1, u64::max);
    for line in (0..LINES).rev() {
        // Rounded up, so that a bin with any pixel in it shows.
        let eighths = |count: u64| (count * LINES * 8).div_ceil(tallest).saturating_sub(line * 8).min(8);
        let bars: String = counts.iter().map(|&count| EIGHTHS[eighths(count) as usize]).collect();
        writeln!(f, "{}", bars.trim_end())?;
    }
    Ok(())
}
