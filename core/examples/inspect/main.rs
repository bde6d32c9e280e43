//! Inspects a photograph in one pass: each channel's mean and deviation, the luma histogram, the darkest
//! and brightest points, and the clipped pixels. `survey.rs` is the part that uses gridfuse.
//!
//! ```text
//! cargo run --release --example inspect -- PHOTO --out MASK.png
//! ```

#[path = "../common/mod.rs"]
mod common;
mod report;
mod survey;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use gridfuse::{Device, Mat};

use common::Result;
use common::photo::{Photo, Pixels};
use report::Report;
use survey::{Sample, measure};

/// Finds a photograph's channel statistics, luma histogram, extremes and clipped pixels in one pass.
#[derive(Parser)]
#[command(name = "inspect")]
struct Options {
    /// An image file [default: a bundled photograph]
    photo: Option<PathBuf>,
    /// Write the clipped pixels here, white on black
    #[arg(long, value_name = "MASK.png")]
    out: Option<PathBuf>,
}

fn main() -> ExitCode {
    common::run(|out| inspect(&Options::parse(), out))
}

fn inspect(options: &Options, out: &mut dyn Write) -> Result<()> {
    common::check_distinct(options.photo.as_deref(), options.out.as_deref())?;
    let (photo, dev) = (Photo::open_or_bundled(options.photo.as_deref())?, Device::best()?);
    let (report, mask) = match &photo.pixels {
        Pixels::Eight(pixels) => survey(&dev, &photo, pixels)?,
        Pixels::Sixteen(pixels) => survey(&dev, &photo, pixels)?,
    };

    let mut text = format!("device     {}\nphoto      {}\n{report}", common::describe(&dev), photo.name);
    if let Some(path) = &options.out {
        common::save_gray(&mask, path)?;
        text += &format!("mask       {}\n", path.display());
    }
    Ok(out.write_all(text.as_bytes())?)
}

/// The report, and the mask of clipped pixels.
fn survey<T: Sample>(dev: &Device, photo: &Photo, pixels: &[[T; 4]]) -> gridfuse::Result<(String, Mat<u8>)> {
    let (src, mut mask, mut spare) = (dev.upload(photo.size, pixels)?, dev.zeros(photo.size)?, dev.zeros(photo.size)?);
    let (findings, fused) = measure(dev, || survey::fused(dev, &src, &mut mask))?;
    let (_, unfused) = measure(dev, || survey::unfused(dev, &src, &mut spare))?;
    Ok((Report { photo, findings, fused, unfused }.to_string(), mask))
}
