use image::{GrayImage, ImageBuffer, Luma};

use crate::common::testing::{assert_says, file, output, sample};
use crate::compare;

/// The scores are those of OpenCV's filters in `f64`.
#[test]
fn the_bundled_photograph_and_its_blurred_copy() {
    assert_says(&output(compare, &[]).unwrap(), &["PSNR       28.49 dB", "SSIM       0.8572", "launches   1"]);
}

#[test]
fn one_picture_in_two_formats_is_identical() {
    let text = output(compare, &[&sample("rgb.png"), &sample("lossless.webp")]).unwrap();
    assert_says(&text, &["PSNR       inf dB", "SSIM       1.0000"]);
}

/// `20 log10(255 / 50)`, and `(2 * 50 * 100 + 2.55^2) / (50^2 + 100^2 + 2.55^2)`.
#[test]
fn flat_images_of_two_depths_and_the_least_size() {
    let folder = tempfile::tempdir().unwrap();
    let (dark, light) = (file(&folder, "dark.png"), file(&folder, "light.tif"));
    for (rows, ssim) in [(11, "SSIM       0.8001"), (10, "none: it needs 11x11 pixels")] {
        GrayImage::from_pixel(13, rows, Luma([50])).save(&dark).unwrap();
        ImageBuffer::from_pixel(13, rows, Luma([100u16 * 257])).save(&light).unwrap();
        assert_says(&output(compare, &[&dark, &light]).unwrap(), &["PSNR       14.15 dB", ssim]);
    }
    let message = output(compare, &[&dark, &sample("rgb.png")]).unwrap_err();
    assert_says(&message, &["dark.png is 10x13", "rgb.png is 32x48"]);
}
