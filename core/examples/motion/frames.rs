//! Where frames come from.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;

use gridfuse::Size;
use indicatif::{ProgressBar, ProgressIterator, ProgressStyle};

use crate::common::folder::images_in;
use crate::common::photo::Photo;
use crate::common::pixels::Pixels;
use crate::common::{Result, failure, note};
use crate::video;

pub struct Frame {
    pub name: String,
    pub size: Size,
    pub content: Content,
}

pub enum Content {
    Luma(Vec<u8>),
    /// With its depth in bits.
    DeepLuma(Vec<u16>, u8),
    Photo(Photo),
}

impl From<Photo> for Frame {
    fn from(photo: Photo) -> Frame {
        Frame { name: photo.name.clone(), size: photo.size, content: Content::Photo(photo) }
    }
}

pub type Frames = Box<dyn Iterator<Item = Result<Frame>>>;

/// The frames of an input, which move `bar` as they are read.
pub fn open(input: Option<&Path>, bar: &ProgressBar) -> Result<Frames> {
    bar.set_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left")?);
    match input {
        None => demonstration(bar),
        Some(path) if path.is_dir() => folder(path, bar),
        Some(path) if path == Path::new("-") => video::frames(Path::new("standard input"), io::stdin(), None, bar),
        Some(path) => {
            let file = File::open(path).map_err(|cause| failure("read", path, cause))?;
            let bytes = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
            video::frames(path, file, bytes, bar)
        }
    }
}

fn folder(folder: &Path, bar: &ProgressBar) -> Result<Frames> {
    let images = bar.suspend(|| images_in(folder))?;
    bar.set_length(images.len() as u64);
    let (bar, mut said) = (bar.clone(), HashSet::new());
    Ok(Box::new(images.into_iter().progress_with(bar.clone()).map(move |path| {
        let photo = Photo::open_quietly(&path)?;
        for part in photo.left_out.iter().filter(|&part| said.insert(part.clone())) {
            bar.suspend(|| note(format!("{}, and any frame like it: {part}", photo.name)));
        }
        Ok(photo.into())
    })))
}

/// A white square that crosses the bundled photograph after the first frame.
fn demonstration(bar: &ProgressBar) -> Result<Frames> {
    const FRAMES: usize = 12;
    const SIDE: usize = 48;
    let Photo { size, depth, has_colour, has_alpha, pixels: Pixels::Eight(still), .. } = Photo::bundled()? else {
        return Err("the bundled photograph does not have 8 bits".into());
    };
    bar.set_length(FRAMES as u64);
    Ok(Box::new((0..FRAMES).progress_with(bar.clone()).map(move |step| {
        let mut pixels = still.clone();
        for row in pixels.chunks_mut(size.cols).skip(step * SIDE / 2).take(if step == 0 { 0 } else { SIDE }) {
            row[step * SIDE..][..SIDE].fill([255; 4]);
        }
        let (name, pixels) = ("demonstration".into(), Pixels::Eight(pixels));
        Ok(Photo { name, size, depth, has_colour, has_alpha, pixels, left_out: Vec::new() }.into())
    })))
}
