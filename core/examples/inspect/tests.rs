//! `samples/make.py` draws the scene that the sample files hold.

use std::fs;

use gridfuse::Device;

use crate::common::photo::Photo;
use crate::common::testing::{assert_says, file, output, sample};
use crate::{inspect, survey};

#[track_caller]
fn assert_reports(photo: &str, lines: &[&str]) {
    assert_says(&output(inspect, &[photo]).unwrap(), lines);
}

#[track_caller]
fn assert_refused(photo: &str, cause: &str) {
    let message = output(inspect, &[photo]).unwrap_err();
    assert!(!message.contains('\n'), "{message}");
    assert_says(&message, &[photo, cause]);
}

const SCENE: &[&str] = &[
    "32 rows, 48 columns, 8 bits",
    "red        mean 120.50, deviation 82.55",
    "green      mean 123.83, deviation 76.38",
    "blue       mean 108.83, deviation 85.87",
    "darkest    luma 0 at row 0, column 0",
    "brightest  luma 255 at row 16, column 16",
    "clipped    512 pixels (33.33%)",
];

#[test]
fn the_bundled_photograph_gives_opencvs_numbers() {
    let lines = [
        "400 rows, 600 columns",
        "red        mean 158.57, deviation 62.97",
        "green      mean 85.79, deviation 60.96",
        "blue       mean 51.48, deviation 52.94",
        "darkest    luma 0 at row 268, column 328",
        "brightest  luma 255 at row 203, column 385",
        "clipped    3932 pixels",
        "fused      1 launch,",
    ];
    assert_says(&output(inspect, &[]).unwrap(), &lines);
}

#[test]
fn lossless_formats_give_the_same_numbers() {
    for name in ["rgb.png", "palette.png", "rgb.tiff", "lossless.webp"] {
        assert_reports(&sample(name), SCENE);
    }
    let folder = tempfile::tempdir().unwrap();
    for name in ["rgb.bmp", "rgb.ppm"] {
        image::open(sample("rgb.png")).unwrap().save(file(&folder, name)).unwrap();
        assert_reports(&file(&folder, name), SCENE);
    }
}

#[test]
fn lossy_formats_give_nearly_the_same_pixels_the_right_way_up() {
    let pixels = |name| Photo::open(sample(name).as_ref()).unwrap().pixels.into_eight();
    let exact = pixels("rgb.png");
    for name in ["rotated.jpg", "progressive.jpg", "cmyk.jpg", "lossy.webp"] {
        let lossy = pixels(name);
        for centre in [8, 24].into_iter().flat_map(|row| [8, 24, 40].map(|col| row * 48 + col)) {
            let near = (0..4).all(|c| lossy[centre][c].abs_diff(exact[centre][c]) <= 3);
            assert!(near, "{name}: {:?} for {:?}", lossy[centre], exact[centre]);
        }
        assert_reports(&sample(name), &["32 rows, 48 columns, 8 bits"]);
    }
}

#[test]
fn gray_is_one_channel() {
    assert_reports(&sample("gray.png"), &["gray       mean 121.00", "clipped    512 pixels"]);
    assert!(!output(inspect, &[&sample("gray.png")]).unwrap().contains("green"));
}

#[test]
fn transparent_pixels_are_left_out() {
    for name in ["alpha.png", "gray_alpha.png"] {
        let lines = [
            "left out   256 transparent pixels",
            "alpha      mean 200.00, deviation 0.00",
            "darkest    luma 109 at row 0, column 16",
            "clipped    256 pixels (20.00%)",
        ];
        assert_reports(&sample(name), &lines);
    }
    let folder = tempfile::tempdir().unwrap();
    let clear = file(&folder, "clear.png");
    image::RgbaImage::new(3, 2).save(&clear).unwrap();
    assert_reports(&clear, &["all are transparent"]);
}

#[test]
fn sixteen_bits_are_kept() {
    for name in ["gray16.png", "gray16.tiff"] {
        let lines = [
            "16 bits",
            "gray       mean 33678.33",
            "darkest    luma 1 at row 0, column 0",
            "brightest  luma 65535 at row 16, column 32",
            "clipped    256 pixels",
        ];
        assert_reports(&sample(name), &lines);
    }
}

#[test]
fn the_name_of_a_file_does_not_matter() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["really a png.JPG", "no extension", "café.txt"] {
        fs::copy(sample("rgb.png"), file(&folder, name)).unwrap();
        assert_reports(&file(&folder, name), SCENE);
    }
}

#[test]
fn the_mask_is_the_clipped_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let out = file(&folder, "mask.png");
    output(inspect, &[&sample("rgb.png"), "--out", &out]).unwrap();
    let expected = image::GrayImage::from_fn(48, 32, |x, y| [if x / 16 == y / 16 { 255 } else { 0 }].into());
    assert_eq!(image::open(&out).unwrap().into_luma8(), expected);

    let nowhere = file(&folder, "missing/mask.png");
    assert!(output(inspect, &[&sample("rgb.png"), "--out", &nowhere]).unwrap_err().contains(&nowhere));
    assert!(output(inspect, &[&out, "--out", &out]).unwrap_err().contains("would replace the input"));
}

#[test]
fn a_missing_or_broken_file_gets_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        fs::write(file(&folder, name), bytes).unwrap();
        file(&folder, name)
    };
    assert_refused(&file(&folder, "missing.png"), "os error 2");
    assert_refused(&file(&folder, ""), "os error");
    assert_refused(&write("empty.png", b""), "empty");
    assert_refused(&write("page.jpg", b"<html>Not found</html>"), "not a PNG, JPEG");
    assert_refused(&write("moving.gif", b"GIF89a\x01\0\x01\0"), "not a PNG, JPEG");

    let float = file(&folder, "float.tiff");
    image::Rgb32FImage::new(2, 2).save(&float).unwrap();
    assert_refused(&float, "floating-point");

    for name in ["rgb.png", "rotated.jpg", "progressive.jpg", "rgb.tiff", "lossless.webp", "lossy.webp"] {
        let whole = fs::read(sample(name)).unwrap();
        for length in [16, whole.len() / 2, whole.len() - 20] {
            assert_refused(&write(&format!("{length} bytes of {name}"), &whole[..length]), "cannot read");
        }
    }
}

#[test]
fn fused_equals_unfused() -> gridfuse::Result<()> {
    let dev = Device::best()?;
    let Photo { size, pixels, .. } = Photo::bundled().unwrap();
    let (src, mut one, mut other) = (dev.upload(size, &pixels.into_eight())?, dev.zeros(size)?, dev.zeros(size)?);
    let (fused, unfused) = (survey::fused(&dev, &src, &mut one)?, survey::unfused(&dev, &src, &mut other)?);
    assert_eq!((fused.histogram, fused.extrema, fused.clipped), (unfused.histogram, unfused.extrema, unfused.clipped));
    assert!(one.to_vec()? == other.to_vec()?);
    Ok(())
}
