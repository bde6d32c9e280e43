use image::{ImageBuffer, LumaA};

use crate::common::testing::{assert_says, file, output};
use crate::otsu;

#[test]
fn the_bundled_photograph_gives_opencvs_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let equalised = file(&folder, "equalised.png");
    assert_says(&output(otsu, &["--equalised", &equalised]).unwrap(), &["threshold  105, with 115723 pixels"]);
    let pixels = image::open(&equalised).unwrap().into_bytes();
    assert_eq!(pixels.into_iter().map(u64::from).sum::<u64>(), 30_770_025);
}

/// What is printed, and both images, for a row of 16-bit levels and alphas.
fn process(row: &[[u16; 2]]) -> (String, Vec<u8>, Vec<u16>) {
    let folder = tempfile::tempdir().unwrap();
    let [photo, binary, equalised] = ["photo.png", "binary.png", "equalised.png"].map(|name| file(&folder, name));
    ImageBuffer::from_fn(row.len() as u32, 1, |x, _| LumaA(row[x as usize])).save(&photo).unwrap();
    let text = output(otsu, &[&photo, "--binary", &binary, "--equalised", &equalised]).unwrap();
    (text, image::open(binary).unwrap().into_bytes(), image::open(equalised).unwrap().into_luma16().into_raw())
}

#[test]
fn sixteen_bits_are_kept_and_transparent_pixels_left_out() {
    let (text, binary, equalised) = process(&[[300, 1], [301, 1], [60_000, 0], [310, 1], [311, 1]]);
    assert_says(&text, &["threshold  301, with 2 pixels"]);
    assert_eq!((binary, equalised), (vec![0, 0, 0, 255, 255], vec![0, 21_845, 0, 43_690, 65_535]));
}

#[test]
fn an_image_of_one_level_keeps_it() {
    let (text, _, equalised) = process(&[[700, 1], [700, 1]]);
    assert_says(&text, &["threshold  0, with 2 pixels"]);
    assert_eq!(equalised, [700, 700]);
    assert_says(&process(&[[700, 0]]).0, &["threshold  0, with 0 pixels"]);
}
