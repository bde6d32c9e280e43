//! Reads a photograph from a file, the right way up and at its own depth.

use std::error::Error;
use std::io::Cursor;

use gridfuse::Size;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

pub struct Photo {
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
    /// The content decides the format. File names often lie.
    pub fn decode(file: &[u8]) -> Result<Photo, Box<dyn Error>> {
        if file.is_empty() {
            return Err("the file is empty".into());
        }
        let format = image::guess_format(file).ok().filter(ImageFormat::reading_enabled);
        let format = format.ok_or("not a PNG, JPEG, TIFF or WebP image")?;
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
            _ => {
                return Err("floating-point samples have no level at which they clip; save it with 8 or 16 bits".into());
            }
        };
        Ok(Photo { size, has_colour: colour.has_color(), has_alpha: colour.has_alpha(), pixels })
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
