//! Finds and measures the objects of an image: threshold, clean, label and measure, all in one call.
//!
//! ```text
//! cargo run --release --example blobs -- IMAGE --dark --csv OBJECTS.csv --picture OBJECTS.png
//! ```

#[path = "../common/mod.rs"]
mod common;
mod discs;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use gridfuse::prelude::*;

use common::Result;
use common::output::{Draft, check_outputs};
use common::photo::Photo;
use common::picture::{colour_of, download};
use common::pixels::Pixels;

/// Measures the bright or the dark objects in an image's luma. Transparent pixels are background.
#[derive(Parser)]
#[command(name = "blobs")]
struct Options {
    /// An image file of up to 16 bits [default: a drawing of discs and specks]
    image: Option<PathBuf>,
    /// Objects are above this level, in the file's own units [default: Otsu's]
    #[arg(long, value_name = "LEVEL")]
    threshold: Option<u16>,
    /// Objects are at or below the threshold
    #[arg(long)]
    dark: bool,
    /// Remove whatever a disc of this radius does not fit in. 0 removes nothing
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(..=127))]
    radius: u8,
    /// The most objects to make room for. More are an error
    #[arg(long, default_value_t = 65_536, value_parser = value_parser!(u32).range(1..1 << 24))]
    limit: u32,
    /// Write a row for each object here
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<PathBuf>,
    /// Write the objects here, in colours on black
    #[arg(long, value_name = "FILE.png")]
    picture: Option<PathBuf>,
}

struct Survey {
    /// Otsu's method finds none if every pixel is transparent.
    threshold: Option<u16>,
    /// Each with its mean level.
    objects: Vec<(Region, f64)>,
    picture: Mat<[u8; 3]>,
}

fn main() -> ExitCode {
    common::run(|out| blobs(&Options::parse(), out))
}

fn blobs(options: &Options, out: &mut dyn Write) -> Result<()> {
    check_outputs(&options.image, &[&options.csv, &options.picture])?;
    let (photo, dev) = (options.image.as_deref().map_or_else(|| Ok(discs::drawing()), Photo::open)?, Device::best()?);
    let (name, depth) = (&photo.name, photo.depth);
    if let Some(level) = options.threshold.filter(|&level| depth.white().is_some_and(|white| f64::from(level) > white))
    {
        return Err(format!("--threshold {level} is above every level that {name} can hold ({depth})").into());
    }
    let Survey { threshold, objects, picture } = match &photo.pixels {
        Pixels::Eight(pixels) => survey(&dev, &dev.upload(photo.size, pixels)?, options)?,
        Pixels::Sixteen(pixels) => survey(&dev, &dev.upload(photo.size, pixels)?, options)?,
        Pixels::Real(_) => {
            return Err(format!("{name} has samples of {depth}; convert it to unsigned 8 or 16 bits").into());
        }
    };

    let mut drafts = Vec::new();
    if let Some(path) = &options.csv {
        drafts.push(Draft::of_bytes(&csv(&objects)?, path)?);
    }
    if let Some(path) = &options.picture {
        drafts.push(Draft::of_picture(&download(picture.view())?, path)?);
    }
    drafts.into_iter().try_for_each(Draft::commit)?;

    let threshold = threshold.map_or_else(|| "none".into(), |level| level.to_string());
    let area: u64 = objects.iter().map(|(region, _)| region.area).sum();
    writeln!(out, "device     {}\nimage      {name}, {}, {depth}", common::describe(&dev), photo.size)?;
    writeln!(out, "threshold  {threshold}\nobjects    {}, of {area} pixels in all", objects.len())?;
    writeln!(out, "launches   {}", dev.stats().launches)?;
    Ok(())
}

fn survey<T: GrayLevel + Into<u16>>(dev: &Device, rgba: &Mat<[T; 4]>, options: &Options) -> Result<Survey> {
    let (luma, visible) = (rgb_to_gray(rgba), rgba.channel(3).cast::<bool>());
    let automatic = otsu(luma).mask(visible);
    let is_object = |threshold| luma.cast::<u16>().gt(threshold).ne(options.dark) & visible;

    // The arena gives both choices one type.
    let arena = Arena::new();
    let mask = match options.threshold {
        Some(level) => arena.share(is_object(arena.share(level))),
        None => {
            // Otherwise a blank image would be one great object.
            let has_contrast = min_val(luma).mask(visible).spread().lt(max_val(luma).mask(visible).spread());
            arena.share(is_object(arena.share(automatic.spread().cast::<u16>())) & has_contrast)
        }
    };
    // These borders keep the image's edge from wearing an object away.
    let disc = Element::disc(options.radius.into());
    let opened = dilate_by(erode_by(mask, &disc, Border::Constant(true)), &disc, Border::Constant(false));
    let (labels, limit) = (label(opened, Connect::Eight), options.limit as usize);

    let mut picture = dev.zeros::<[u8; 3]>(rgba.size())?;
    let (found, means, automatic, ()) = dev.run((
        regions(labels, limit),
        mean(luma).per_key(labels, limit + 1),
        options.threshold.is_none().then_some(automatic),
        store(colour_of(labels), &mut picture).mask(labels),
    ))?;

    if found.total > limit as u64 {
        return Err(format!("there are {} objects, and --limit is {limit}; raise it, or --radius", found.total).into());
    }
    let objects = found.items.into_iter().map(|region| (region, means[region.label as usize].unwrap_or(f64::NAN)));
    let threshold = options.threshold.or(automatic.flatten().map(T::into));
    Ok(Survey { threshold, objects: objects.collect(), picture })
}

fn csv(objects: &[(Region, f64)]) -> std::io::Result<Vec<u8>> {
    let mut file = b"label,area,left,top,width,height,centre_x,centre_y,mean\n".to_vec();
    for (Region { label, area, bounds: Rect { row, col, rows, cols }, centre: [y, x], .. }, mean) in objects {
        writeln!(file, "{label},{area},{col},{row},{cols},{rows},{x:.3},{y:.3},{mean:.3}")?;
    }
    Ok(file)
}
