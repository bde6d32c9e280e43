//! Reads a photograph from a file, the right way up and at its own depth.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use gridfuse::prelude::*;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::pixels::{Depth, Pixels, Sample};
use super::tensor::PADDING;
use super::{Result, failure, note, tiff};

pub const FORMATS: &str = "PNG, JPEG, TIFF, WebP, BMP or PNM";

/// Of decoded samples. Enough for any camera, yet a damaged header cannot ask for all the memory there is.
pub const MAX_BYTES: u64 = 4 << 30;

pub struct Photo {
    pub name: String,
    pub size: Size,
    pub depth: Depth,
    pub has_colour: bool,
    pub has_alpha: bool,
    pub pixels: Pixels,
    /// What else the file holds, such as more pages, in words for the user.
    pub left_out: Vec<String>,
}

impl Photo {
    /// Says what it leaves out.
    pub fn open(path: &Path) -> Result<Photo> {
        let photo = Photo::open_quietly(path)?;
        for part in &photo.left_out {
            note(format!("{}: {part}", photo.name));
        }
        Ok(photo)
    }

    pub fn open_quietly(path: &Path) -> Result<Photo> {
        let read = || {
            let (name, mut file, mut bytes) = (path.display().to_string(), File::open(path)?, Vec::new());
            (&file).take(4).read_to_end(&mut bytes)?;
            // A stack can be far larger than its first page. Only a pipe, which cannot rewind, is read whole.
            if tiff::has_signature(&bytes) && file.rewind().is_ok() {
                return tiff::decode(&name, BufReader::new(file));
            }
            file.read_to_end(&mut bytes)?;
            Photo::decode(&name, &bytes)
        };
        read().map_err(|cause| failure("read", path, cause))
    }

    pub fn bundled() -> Result<Photo> {
        Photo::decode("coffee.png (bundled; Rachel Michetti, CC0)", include_bytes!("../inspect/coffee.png"))
    }

    pub fn open_or_bundled(path: Option<&Path>) -> Result<Photo> {
        path.map_or_else(Photo::bundled, Photo::open)
    }

    /// In 8 bits whatever its depth, since the items of a batch have one type. A pixel with no data is gray.
    pub fn upload_in_8_bits(&self, dev: &Device, white: f64) -> gridfuse::Result<Mat<[u8; 4]>> {
        fn scaled<T: Sample>(dev: &Device, rgba: &Mat<[T; 4]>, white: f64) -> gridfuse::Result<Mat<[u8; 4]>> {
            let has_data = rgba.channel(0).eq(rgba.channel(0));
            dev.eval(select(has_data, (rgba.cast::<f32>() * (255.0 / white) as f32).cast::<u8>(), [PADDING; 4]))
        }
        match &self.pixels {
            Pixels::Eight(pixels) if white == 255.0 => dev.upload(self.size, pixels),
            Pixels::Eight(pixels) => scaled(dev, &dev.upload(self.size, pixels)?, white),
            Pixels::Sixteen(pixels) => scaled(dev, &dev.upload(self.size, pixels)?, white),
            Pixels::Real(pixels) => scaled(dev, &dev.upload(self.size, pixels)?, white),
        }
    }

    /// The content decides the format. File names often lie.
    pub fn decode(name: &str, file: &[u8]) -> Result<Photo> {
        if file.is_empty() {
            return Err("the file is empty".into());
        }
        if tiff::has_signature(file) {
            return tiff::decode(name, Cursor::new(file));
        }
        let format = image::guess_format(file).ok().filter(ImageFormat::reading_enabled);
        let format = format.ok_or_else(|| format!("not a {FORMATS} image"))?;
        if format == ImageFormat::Jpeg && !jpeg_has_its_end(file) {
            return Err("the JPEG data is cut short".into());
        }

        let mut limits = Limits::default();
        limits.max_alloc = Some(MAX_BYTES);
        let mut reader = ImageReader::with_format(Cursor::new(file), format);
        reader.limits(limits.clone());
        let mut decoder = reader.into_decoder()?;
        limits.reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);

        let (colour, size) = (image.color(), Size { rows: image.height() as usize, cols: image.width() as usize });
        let (bits, pixels) = match colour.bytes_per_pixel() / colour.channel_count() {
            1 => (8, Pixels::Eight(image.into_rgba8().pixels().map(|pixel| pixel.0).collect())),
            _ => (16, Pixels::Sixteen(image.into_rgba16().pixels().map(|pixel| pixel.0).collect())),
        };
        Ok(Photo {
            name: name.into(),
            size,
            depth: Depth::Unsigned(bits),
            has_colour: colour.has_color(),
            has_alpha: colour.has_alpha(),
            pixels,
            left_out: Vec::from_iter(is_animated(file, format).then(|| "only the first frame is read".into())),
        })
    }
}

fn is_animated(file: &[u8], format: ImageFormat) -> bool {
    match format {
        ImageFormat::Png => PngDecoder::new(Cursor::new(file)).and_then(|png| png.is_apng()).unwrap_or(false),
        ImageFormat::WebP => WebPDecoder::new(Cursor::new(file)).is_ok_and(|webp| webp.has_animation()),
        _ => false,
    }
}

/// The decoder pads a truncated JPEG without a word, and the padding would pass for part of the picture.
fn jpeg_has_its_end(file: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // Step over the segments ahead of the scan: a thumbnail among them has an end of its own.
    let mut rest = &file[2..];
    loop {
        rest = match *rest {
            [0xff, START_OF_SCAN, ..] => return rest.windows(2).any(|marker| marker == END_OF_IMAGE),
            [0xff, 0xc0..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ..] => &rest[1..],
            [] => return false,
        };
    }
}
