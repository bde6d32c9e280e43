//! Inspects a photograph in one pass: each channel's mean and deviation, the luma histogram, the darkest
//! and brightest points, and the clipped pixels. `survey.rs` is the part that uses gridfuse.
//!
//! ```text
//! cargo run --release --example inspect -- PHOTO --out MASK.png
//! ```

mod photo;
mod report;
mod survey;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{error::Error, fs};

use clap::Parser;
use gridfuse::Device;
use image::ColorType;

use photo::{Photo, Pixels};
use report::Report;
use survey::{Sample, measure};

/// Finds a photograph's channel statistics, luma histogram, extremes and clipped pixels in one pass.
#[derive(Parser)]
#[command(name = "inspect")]
struct Options {
    /// A PNG, JPEG, TIFF or WebP file [default: a bundled photograph]
    photo: Option<PathBuf>,
    /// Write the clipped pixels here, white on black
    #[arg(long, value_name = "MASK.png")]
    out: Option<PathBuf>,
}

fn main() -> ExitCode {
    let printed = inspect(&Options::parse()).and_then(|text| match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    });
    if let Err(error) = &printed {
        eprintln!("inspect: {error}");
    }
    ExitCode::from(u8::from(printed.is_err()))
}

fn inspect(options: &Options) -> Result<String, Box<dyn Error>> {
    let (name, photo) = match &options.photo {
        Some(path) => {
            let file = fs::read(path).map_err(|cause| failure("read", path, cause))?;
            (path.display().to_string(), Photo::decode(&file).map_err(|cause| failure("read", path, cause))?)
        }
        None => ("coffee.png (bundled; Rachel Michetti, CC0)".into(), Photo::decode(include_bytes!("coffee.png"))?),
    };
    if let (Some(photo), Some(out)) = (&options.photo, &options.out)
        && fs::canonicalize(out).is_ok_and(|out| fs::canonicalize(photo).is_ok_and(|photo| photo == out))
    {
        return Err(failure("write", out, "the mask would replace the photograph").into());
    }

    let dev = Device::best()?;
    let (report, mask) = match &photo.pixels {
        Pixels::Eight(pixels) => survey(&dev, &photo, pixels)?,
        Pixels::Sixteen(pixels) => survey(&dev, &photo, pixels)?,
    };

    let why = dev.fallback_reason().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let mut text = format!("device     {dev}{why}\nphoto      {name}\n{report}");
    if let Some(path) = &options.out {
        image::save_buffer(path, &mask, photo.size.cols as u32, photo.size.rows as u32, ColorType::L8)
            .map_err(|cause| failure("write", path, cause))?;
        text += &format!("mask       {}\n", path.display());
    }
    Ok(text)
}

/// The report, and the mask of clipped pixels.
fn survey<T: Sample>(dev: &Device, photo: &Photo, pixels: &[[T; 4]]) -> gridfuse::Result<(String, Vec<u8>)> {
    let (src, mut mask) = (dev.upload(photo.size, pixels)?, dev.zeros(photo.size)?);
    let (findings, fused) = measure(dev, || survey::fused(dev, &src, &mut mask))?;
    let clipped = mask.to_vec()?;
    let (_, unfused) = measure(dev, || survey::unfused(dev, &src, &mut mask))?;
    Ok((Report { photo, findings, fused, unfused }.to_string(), clipped))
}

/// One line, however many the cause has.
fn failure(verb: &str, path: &Path, cause: impl Display) -> String {
    format!("cannot {verb} {}: {}", path.display(), cause.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}
