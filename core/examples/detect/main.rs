//! The work on both sides of a detector. Frames of any sizes become one letterboxed tensor, the detector's raw output
//! becomes boxes, and the boxes become crops for a second network. The host waits only for the end.
//!
//! ```text
//! cargo run --release --example detect -- A.jpg B.png --letterbox INPUT.npy
//! cargo run --release --example detect -- A.jpg B.png --predictions OUTPUT.npy --crops CROPS.npy --picture BOXES.png
//! ```

#[path = "../common/mod.rs"]
mod common;
mod drawing;
mod made_up;
mod predictions;
mod stages;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use gridfuse::prelude::*;

use common::output::{Draft, check_outputs};
use common::photo::Photo;
use common::tensor::TensorFile;
use common::white::{WhiteOption, Whites};
use common::{Result, note, parse_share};
use stages::{Detection, Frame};

/// Letterboxes frames for a YOLOv8 detector, and turns its output into boxes and crops. Tensors are f16 NCHW of RGB.
#[derive(Parser)]
#[command(name = "detect")]
struct Options {
    /// Image files of any sizes; their alpha is ignored [default: bundled frames, with made-up predictions]
    frames: Vec<PathBuf>,
    /// The detector's output for the letterboxed frames: floats of shape (frames, 4 + classes, anchors)
    #[arg(long, value_name = "FILE.npy")]
    predictions: Option<PathBuf>,
    /// A box needs a score above this
    #[arg(long, default_value_t = 0.25, value_parser = parse_share)]
    confidence: f32,
    /// A box goes if its intersection over union with a better one of its class is above this
    #[arg(long, default_value_t = 0.45, value_parser = parse_share)]
    iou: f32,
    /// The most boxes in a frame
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u16).range(1..))]
    limit: u16,
    /// The side of the letterbox
    #[arg(long, default_value_t = 640, value_parser = value_parser!(u16).range(1..))]
    side: u16,
    /// The side of each crop
    #[arg(long, default_value_t = 224, value_parser = value_parser!(u16).range(1..))]
    crop_side: u16,
    /// Write the detector's input here, from 0 to 1
    #[arg(long, value_name = "FILE.npy")]
    letterbox: Option<PathBuf>,
    /// Write a crop for each printed box here, with ImageNet's normalisation
    #[arg(long, value_name = "FILE.npy")]
    crops: Option<PathBuf>,
    /// Write the frames with their boxes here
    #[arg(long, value_name = "FILE.png")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    white: WhiteOption,
}

fn main() -> ExitCode {
    common::run(|out| detect(&Options::parse(), out))
}

fn detect(options: &Options, out: &mut dyn Write) -> Result<()> {
    let inputs = options.frames.iter().chain(&options.predictions);
    check_outputs(inputs, &[&options.letterbox, &options.crops, &options.picture])?;
    let [side, crop_side, limit] = [options.side, options.crop_side, options.limit].map(usize::from);
    let dev = Device::best()?;
    let frames = open_frames(&dev, options)?;
    let predictions = match &options.predictions {
        Some(path) => predictions::open(&dev, path, frames.len(), side)?,
        None if options.frames.is_empty() => made_up::predictions(&dev, side)?,
        None if options.crops.is_some() || options.picture.is_some() => {
            return Err("--crops and --picture need the detector's output: give --predictions".into());
        }
        None => {
            note("there are no --predictions, so only the letterbox is made");
            Vec::new()
        }
    };

    let earlier_launches = dev.stats().launches;
    let input = stages::letterboxes(&dev, &frames, side)?;
    // A service would run its network here, from `input` to `predictions`.
    let lists = stages::detections(&dev, &frames, &predictions, side, options.confidence, options.iou, limit)?;
    let crops = stages::crops(&dev, &frames, &lists, crop_side)?;
    let launches = dev.stats().launches - earlier_launches;

    let found: Vec<Vec<Detection>> = lists.iter().map(List::to_vec).collect::<gridfuse::Result<_>>()?;
    for (frame, _) in frames.iter().zip(&found).filter(|(_, boxes)| boxes.len() == limit) {
        note(format!("{}: the boxes reach --limit {limit}, so weaker ones may be missing", frame.name));
    }

    let mut drafts = Vec::new();
    if let Some(path) = &options.letterbox {
        drafts.push(TensorFile::of(&input.to_vec()?, side, path)?);
    }
    if let Some(path) = &options.crops {
        let mut file = TensorFile::new(crop_side, path)?;
        for (tensor, boxes) in crops.iter().zip(&found).filter(|(_, boxes)| !boxes.is_empty()) {
            file.append(&tensor.roi(..boxes.len() * 3 * crop_side, ..)?.to_vec()?)?;
        }
        drafts.push(file.finish()?);
    }
    if let Some(path) = &options.picture {
        drafts.push(Draft::of_picture(&drawing::frames_with_boxes(&dev, &frames, &found, side)?, path)?);
    }
    drafts.into_iter().try_for_each(Draft::commit)?;

    let count: usize = found.iter().map(Vec::len).sum();
    writeln!(out, "# device     {}\n# letterbox  {:?}", common::describe(&dev), [frames.len(), 3, side, side])?;
    writeln!(out, "# crops      {:?}\n# launches   {launches}", [count, 3, crop_side, crop_side])?;
    writeln!(out, "# class\tscore\tx0\ty0\tx1\ty1\tframe")?;
    for (frame, boxes) in frames.iter().zip(&found) {
        for Detection { corners: [x0, y0, x1, y1], score, class } in boxes {
            writeln!(out, "{class}\t{score:.3}\t{x0:.1}\t{y0:.1}\t{x1:.1}\t{y1:.1}\t{}", frame.name)?;
        }
    }
    Ok(())
}

fn open_frames(dev: &Device, options: &Options) -> Result<Vec<Frame>> {
    if options.frames.is_empty() {
        return made_up::frames(dev, options.white);
    }
    let (mut frames, mut whites) = (Vec::new(), Whites::new(options.white));
    for path in &options.frames {
        let photo = Photo::open(path)?;
        frames.push(Frame { rgba: photo.upload_in_8_bits(dev, whites.of_photo(&photo))?, name: photo.name });
    }
    whites.note_a_poor_fit();
    Ok(frames)
}
