//! A photograph, and the results of other libraries, which the scripts in `fixtures/` write. All are built in.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytemuck::Pod;
use gridfuse::{Device, Mat, Pixel, Result, Size};
use image::RgbImage;

/// The photograph: 400x600, RGB.
pub fn photo(dev: &Device) -> Result<Mat<[u8; 3]>> {
    static FILE: &[u8] = include_bytes!("../../core/examples/inspect/coffee.png");
    static PHOTO: LazyLock<RgbImage> =
        LazyLock::new(|| image::load_from_memory_with_format(FILE, image::ImageFormat::Png).unwrap().into_rgb8());
    dev.upload((PHOTO.height() as usize, PHOTO.width() as usize), bytemuck::cast_slice(&PHOTO))
}

struct Array {
    scalar: &'static str,
    size: Size,
    channels: usize,
    bytes: &'static [u8],
}

fn parse(mut file: &'static [u8]) -> HashMap<&'static str, Array> {
    let mut arrays = HashMap::new();
    while let Some(end) = file.iter().position(|&byte| byte == b'\n') {
        let words: Vec<_> = str::from_utf8(&file[..end]).unwrap().split(' ').collect();
        let [bits, rows, cols, channels] = [&words[1][1..], words[2], words[3], words[4]].map(|n| n.parse().unwrap());
        let bytes;
        (bytes, file) = file[end + 1..].split_at(bits / 8 * rows * cols * channels);
        arrays.insert(words[0], Array { scalar: words[1], size: Size { rows, cols }, channels, bytes });
    }
    arrays
}

/// The size and the pixels of one of OpenCV's results.
pub fn opencv_image<T: Pixel + Pod>(name: &str) -> (Size, Vec<T>) {
    static ARRAYS: LazyLock<HashMap<&str, Array>> = LazyLock::new(|| {
        let files: [&[u8]; 2] =
            [include_bytes!("../fixtures/opencv.bin"), include_bytes!("../fixtures/torchvision.bin")];
        files.into_iter().flat_map(parse).collect()
    });
    let array = ARRAYS.get(name).unwrap_or_else(|| panic!("no fixture is named {name}"));
    assert_eq!((array.scalar, array.channels), (std::any::type_name::<T::Scalar>(), T::CHANNELS), "{name}");
    (array.size, array.bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
}

/// The pixels of one of OpenCV's results.
pub fn opencv<T: Pixel + Pod>(name: &str) -> Vec<T> {
    opencv_image(name).1
}
