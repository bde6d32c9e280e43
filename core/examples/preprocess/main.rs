//! A detector's preprocessing. A photograph is letterboxed for the detector, and boxes are cropped for a second
//! network. Each becomes a normalised `f16` NCHW tensor in one launch, with no image in between.
//!
//! ```text
//! cargo run --release --example preprocess -- PHOTO --box 170,20,410,300 --letterbox INPUT.npy --crops CROPS.npy
//! ```

#[path = "../common/mod.rs"]
mod common;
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
use common::pixels::{Pixels, Sample};
use common::tensor::{MEAN, PADDING, STD_DEV, TensorFile};
use common::white::{WhiteOption, Whites};

/// The cup and the spoon.
const BUNDLED_BOXES: [[f32; 4]; 2] = [[170.0, 15.0, 412.0, 305.0], [322.5, 62.0, 428.0, 328.5]];

/// Makes f16 NCHW tensors of RGB: a letterbox from 0 to 1, and crops with ImageNet's normalisation.
#[derive(Parser)]
#[command(name = "preprocess")]
struct Options {
    /// An image file; its alpha is ignored [default: a bundled photograph, with two boxes]
    photo: Option<PathBuf>,
    /// A box to crop, in the photograph's pixels. It may be fractional or over the edge. Repeat it for more
    #[arg(long = "box", value_name = "X0,Y0,X1,Y1", value_parser = parse_box, allow_hyphen_values = true)]
    boxes: Vec<[f32; 4]>,
    /// The side of the letterbox
    #[arg(long, default_value_t = 640, value_parser = value_parser!(u16).range(1..))]
    side: u16,
    /// The side of each crop
    #[arg(long, default_value_t = 224, value_parser = value_parser!(u16).range(1..))]
    crop_side: u16,
    /// Write the letterbox here
    #[arg(long, value_name = "FILE.npy")]
    letterbox: Option<PathBuf>,
    /// Write the crops here
    #[arg(long, value_name = "FILE.npy")]
    crops: Option<PathBuf>,
    #[command(flatten)]
    white: WhiteOption,
}

fn parse_box(text: &str) -> std::result::Result<[f32; 4], &'static str> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok().filter(|x: &f32| x.is_finite()));
    match numbers.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x0, y0, x1, y1]) if x0 < x1 && y0 < y1 => Ok([x0, y0, x1, y1]),
        Some([_, _, _, _]) => Err("the second corner must be right of the first, and below it"),
        _ => Err("a box is four numbers with commas between them"),
    }
}

fn main() -> ExitCode {
    common::run(|out| preprocess(&Options::parse(), out))
}

fn preprocess(options: &Options, out: &mut dyn Write) -> Result<()> {
    check_outputs(&options.photo, &[&options.letterbox, &options.crops])?;
    let (photo, dev) = (Photo::open_or_bundled(options.photo.as_deref())?, Device::best()?);
    let scale = (255.0 / Whites::of_only(options.white, &photo)) as f32;
    match &photo.pixels {
        Pixels::Eight(pixels) => tensors(&dev, &photo, colours(&dev.upload(photo.size, pixels)?, scale), options, out),
        Pixels::Sixteen(pixels) => {
            tensors(&dev, &photo, colours(&dev.upload(photo.size, pixels)?, scale), options, out)
        }
        Pixels::Real(pixels) => {
            let frame = dev.upload(photo.size, pixels)?;
            let has_data = frame.channel(0).eq(frame.channel(0));
            tensors(&dev, &photo, select(has_data, colours(&frame, scale), [f32::from(PADDING); 3]), options, out)
        }
    }
}

/// Sampling `f32` keeps the fractions that integers would round away.
fn colours<T: Sample>(frame: &Mat<[T; 4]>, scale: f32) -> Expr<impl PtrTraits<Value = [f32; 3]>> {
    rgba_to_rgb(frame).cast::<f32>() * scale
}

/// Makes and writes both tensors, from colours that have white at 255.
fn tensors(
    dev: &Device,
    photo: &Photo,
    rgb: impl PtrTraits<Value = [f32; 3]>,
    options: &Options,
    out: &mut dyn Write,
) -> Result<()> {
    let boxes = if options.photo.is_none() && options.boxes.is_empty() { &BUNDLED_BOXES[..] } else { &options.boxes };
    let (side, crop_side) = (usize::from(options.side), usize::from(options.crop_side));
    // A detector would leave its boxes on the device.
    let on_device = dev.upload((boxes.len(), 1), boxes)?;

    let gray = [f32::from(PADDING); 3];
    let boxed = letterbox(rgb, (side, side), Inter::Linear, gray) / 255.0;
    let crops = crop_boxes(rgb, &on_device, (crop_side, crop_side), Inter::Linear, Border::Constant(gray));
    let crops = (crops / 255.0 - MEAN) / STD_DEV;

    let mut input = dev.zeros::<f16>((3 * side, side))?;
    let mut batch = dev.zeros::<f16>((boxes.len() * 3 * crop_side, crop_side))?;
    dev.run((
        store_planar(boxed.cast::<f16>(), 1, &mut input),
        store_planar(crops.cast::<f16>(), boxes.len(), &mut batch),
    ))?;

    let mut drafts = Vec::new();
    for (tensor, side, path) in [(&input, side, &options.letterbox), (&batch, crop_side, &options.crops)] {
        if let Some(path) = path {
            drafts.push(TensorFile::of(&tensor.to_vec()?, side, path)?);
        }
    }
    drafts.into_iter().try_for_each(Draft::commit)?;

    let shapes = [[1, 3, side, side], [boxes.len(), 3, crop_side, crop_side]];
    let place = Letterbox::new(photo.size, (side, side)).rect();
    let (above, left) = (place.row, place.col);
    writeln!(out, "device     {}\nphoto      {}, {}", common::describe(dev), photo.name, photo.size)?;
    writeln!(out, "letterbox  {:?}, with the photograph as {} at row {above}, column {left}", shapes[0], place.size())?;
    writeln!(out, "crops      {:?}\nlaunches   {}", shapes[1], dev.stats().launches)?;
    Ok(())
}
