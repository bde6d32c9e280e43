//! Training batches from a folder of photographs. Each has its own size, crop, flip and colours, yet a whole batch is
//! one call, and only the first compiles.
//!
//! ```text
//! cargo run --release --example augment -- FOLDER --seed 7 --tensor IMAGES.npy --sheet SHEET.png
//! ```

mod changes;
#[path = "../common/mod.rs"]
mod common;
mod sources;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use gridfuse::prelude::*;

use changes::{Chances, Changes};
use common::folder::images_in;
use common::output::{Draft, check_outputs};
use common::picture::{contact_sheet, download};
use common::tensor::{MEAN, STD_DEV, TensorFile};
use common::white::{WhiteOption, Whites};
use common::{Result, note};
use sources::Source;

/// The most photographs on the contact sheet, so that it does not grow with the folder.
const MAX_TILES: usize = 64;

/// Makes an f16 NCHW tensor of RGB with ImageNet's normalisation: a random crop, flip and jitter of each photograph.
#[derive(Parser)]
#[command(name = "augment")]
struct Options {
    /// A folder of images; their alpha is ignored [default: parts of a bundled photograph]
    folder: Option<PathBuf>,
    #[command(flatten)]
    chances: Chances,
    /// How many photographs are in memory at once
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    batch: u16,
    /// The side of each result
    #[arg(long, default_value_t = 224, value_parser = value_parser!(u16).range(1..))]
    side: u16,
    /// Write all the results here
    #[arg(long, value_name = "FILE.npy")]
    tensor: Option<PathBuf>,
    /// Write a contact sheet of the first 64 here
    #[arg(long, value_name = "FILE.png")]
    sheet: Option<PathBuf>,
    #[command(flatten)]
    white: WhiteOption,
}

fn main() -> ExitCode {
    common::run(|out| augment(&Options::parse(), out))
}

fn augment(options: &Options, out: &mut dyn Write) -> Result<()> {
    let paths = options.folder.as_deref().map(images_in).transpose()?;
    check_outputs(paths.iter().flatten(), &[&options.tensor, &options.sheet])?;
    let (dev, side, mut whites) = (Device::best()?, usize::from(options.side), Whites::new(options.white));
    let mut sources = sources::open(&dev, paths, &mut whites)?.fuse();
    let mut file = options.tensor.as_deref().map(|path| TensorFile::new(side, path)).transpose()?;

    let (mut tiles, mut lines, mut batches, mut launches) = (Vec::new(), Vec::new(), 0, 0);
    loop {
        let photos: Vec<Source> = sources.by_ref().take(options.batch.into()).collect::<Result<_>>()?;
        if photos.is_empty() {
            break;
        }
        let changes = Vec::from_iter(photos.iter().map(|photo| options.chances.draw(&photo.name, photo.rgba.size())));
        let earlier_launches = dev.stats().launches;
        let (tensor, previews) = augment_batch(&dev, &photos, &changes, side)?;
        launches += dev.stats().launches - earlier_launches;

        if let Some(file) = &mut file {
            file.append(&tensor.to_vec()?)?;
        }
        for preview in previews.row_chunks(side)?.take(MAX_TILES - tiles.len()).filter(|_| options.sheet.is_some()) {
            tiles.push(download(preview)?);
        }
        lines.extend(photos.iter().zip(changes).map(|(photo, changes)| format!("{changes}\t{}", photo.name)));
        batches += 1;
    }
    drop(sources);
    whites.note_a_poor_fit();
    if lines.is_empty() {
        return Err("no image in the folder can be read".into());
    }

    let mut drafts = Vec::from_iter(file.map(TensorFile::finish).transpose()?);
    if let Some(path) = &options.sheet {
        drafts.push(Draft::of_picture(&contact_sheet(&tiles), path)?);
        if lines.len() > tiles.len() {
            note(format!("the sheet shows the first {} of {} photographs", tiles.len(), lines.len()));
        }
    }
    drafts.into_iter().try_for_each(Draft::commit)?;

    writeln!(out, "# device    {}\n# tensor    {:?}", common::describe(&dev), [lines.len(), 3, side, side])?;
    writeln!(out, "# batches   {batches}\n# launches  {launches}")?;
    writeln!(out, "# index\t{}\tfile", Changes::COLUMNS)?;
    for (index, line) in lines.iter().enumerate() {
        writeln!(out, "{index}\t{line}")?;
    }
    Ok(())
}

/// The tensor of one batch, and the same images as a stack of pictures.
fn augment_batch(
    dev: &Device,
    photos: &[Source],
    changes: &[Changes],
    side: usize,
) -> Result<(Mat<f16>, Mat<[u8; 3]>)> {
    let mut tensor = dev.zeros::<f16>((photos.len() * 3 * side, side))?;
    let mut previews = dev.zeros::<[u8; 3]>((photos.len() * side, side))?;
    let places = tensor.row_chunks_mut(3 * side)?.zip(previews.row_chunks_mut(side)?);
    dev.run(batch(photos.iter().zip(changes).zip(places).map(|((photo, changes), (planes, preview))| {
        let part = crop(rgba_to_rgb(&photo.rgba), changes.crop).cast::<f32>();
        // Stored once, since the mean and the jitter both read it.
        let small = (resize(part, (side, side), Inter::LinearAntialias) / 255.0).cached();
        // A flag is data, where an `if` would make two kinds of item.
        let turned = select(changes.is_flipped, flip(small, Flip::LeftRight), small);
        let mean_luma = mean(rgb_to_gray(small)).spread().cast::<f32>();
        let rgb = jitter(turned, rgb_to_gray(turned), mean_luma, changes.factors);
        (store_planar(((rgb - MEAN) / STD_DEV).cast::<f16>(), 1, planes), store((rgb * 255.0).cast::<u8>(), preview))
    })))?;
    Ok((tensor, previews))
}

/// Scales a colour's distance from its own gray, then from the image's mean gray, and then from black.
#[gpu_fn]
fn jitter(rgb: [f32; 3], luma: f32, mean_luma: f32, [brightness, contrast, saturation]: [f32; 3]) -> [f32; 3] {
    let mut changed = rgb;
    for channel in 0..3 {
        let saturated = luma + (rgb[channel] - luma) * saturation;
        changed[channel] = ((mean_luma + (saturated - mean_luma) * contrast) * brightness).clamp(0.0, 1.0);
    }
    changed
}
