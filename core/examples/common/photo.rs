//! Reads a photograph from a file, the right way up and at its own depth.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use gridfuse::Size;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::{Result, failure};

pub const FORMATS: &str = "PNG, JPEG, TIFF, WebP, BMP or PNM";

pub struct Photo {
    pub name: String,
    pub size: Size,
    pub has_colour: bool,
    pub has_alpha: bool,
    pub pixels: Pixels,
}

/// RGBA, whatever the file holds: gray fills all three colours, and no alpha is opaque.
pub enum Pixels {
    Eight(Vec<[u8; 4]>),
    Sixteen(Vec<[u16; 4]>),
}

impl Photo {
    pub fn open(path: &Path) -> Result<Photo> {
        let file = fs::read(path).map_err(|cause| failure("read", path, cause))?;
        Photo::decode(&path.display().to_string(), &file).map_err(|cause| failure("read", path, cause))
    }

    pub fn bundled() -> Result<Photo> {
        Photo::decode("coffee.png (bundled; Rachel Michetti, CC0)", include_bytes!("../inspect/coffee.png"))
    }

    pub fn open_or_bundled(path: Option<&Path>) -> Result<Photo> {
        path.map_or_else(Photo::bundled, Photo::open)
    }

    /// The content decides the format. File names often lie.
    pub fn decode(name: &str, file: &[u8]) -> Result<Photo> {
        if file.is_empty() {
            return Err("the file is empty".into());
        }
        let format = image::guess_format(file).ok().filter(ImageFormat::reading_enabled);
        let format = format.ok_or_else(|| format!("not a {FORMATS} image"))?;
        if format == ImageFormat::Jpeg && !jpeg_has_its_end(file) {
            return Err("the JPEG data is cut short".into());
        }

        // Enough for any camera, yet a damaged header cannot ask for all the memory there is.
        let mut limits = Limits::default();
        limits.max_alloc = Some(4 << 30);
        let mut reader = ImageReader::with_format(Cursor::new(file), format);
        reader.limits(limits.clone());
        let mut decoder = reader.into_decoder()?;
        limits.reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);

        let (colour, size) = (image.color(), Size { rows: image.height() as usize, cols: image.width() as usize });
        let pixels = match colour.bytes_per_pixel() / colour.channel_count() {
            1 => Pixels::Eight(image.into_rgba8().pixels().map(|pixel| pixel.0).collect()),
            2 => Pixels::Sixteen(image.into_rgba16().pixels().map(|pixel| pixel.0).collect()),
            _ => return Err("floating-point samples have no fixed white; save it with 8 or 16 bits".into()),
        };
        Ok(Photo { name: name.into(), size, has_colour: colour.has_color(), has_alpha: colour.has_alpha(), pixels })
    }
}

impl Pixels {
    /// With white at 255.
    pub fn into_eight(self) -> Vec<[u8; 4]> {
        match self {
            Pixels::Eight(pixels) => pixels,
            Pixels::Sixteen(pixels) => pixels.iter().map(|pixel| pixel.map(|c| (c >> 8) as u8)).collect(),
        }
    }

    /// With white at 65535.
    pub fn into_sixteen(self) -> Vec<[u16; 4]> {
        match self {
            Pixels::Eight(pixels) => pixels.iter().map(|pixel| pixel.map(|c| u16::from(c) * 257)).collect(),
            Pixels::Sixteen(pixels) => pixels,
        }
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
