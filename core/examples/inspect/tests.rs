//! `samples/make.py` draws the scene that the sample files hold.

use std::fs;
use std::path::{Path, PathBuf};

use gridfuse::Device;

use crate::photo::{Photo, Pixels};
use crate::{Options, inspect, survey};

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/inspect/samples").join(name)
}

fn run(photo: &Path, out: Option<&Path>) -> Result<String, String> {
    inspect(&Options { photo: Some(photo.into()), out: out.map(Into::into) }).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_says(photo: &Path, lines: &[&str]) {
    let text = run(photo, None).unwrap();
    for line in lines {
        assert!(text.contains(line), "no `{line}` in:\n{text}");
    }
}

#[track_caller]
fn assert_refused(photo: &Path, cause: &str) {
    let message = run(photo, None).unwrap_err();
    let one_line = !message.contains('\n');
    assert!(one_line && message.contains(photo.to_str().unwrap()) && message.contains(cause), "{message}");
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
    let text = inspect(&Options { photo: None, out: None }).unwrap();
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
    for line in lines {
        assert!(text.contains(line), "no `{line}` in:\n{text}");
    }
}

#[test]
fn lossless_formats_give_the_same_numbers() {
    for name in ["rgb.png", "palette.png", "rgb.tiff", "lossless.webp"] {
        assert_says(&sample(name), SCENE);
    }
}

#[test]
fn lossy_formats_give_nearly_the_same_pixels_the_right_way_up() {
    let pixels = |name| match Photo::decode(&fs::read(sample(name)).unwrap()).unwrap() {
        Photo { size, pixels: Pixels::Eight(pixels), .. } if size == (32, 48).into() => pixels,
        _ => panic!("{name} has the wrong size or depth"),
    };
    let exact = pixels("rgb.png");
    for name in ["rotated.jpg", "progressive.jpg", "cmyk.jpg", "lossy.webp"] {
        let lossy = pixels(name);
        for centre in [8, 24].into_iter().flat_map(|row| [8, 24, 40].map(|col| row * 48 + col)) {
            let near = (0..4).all(|c| lossy[centre][c].abs_diff(exact[centre][c]) <= 3);
            assert!(near, "{name}: {:?} for {:?}", lossy[centre], exact[centre]);
        }
        assert_says(&sample(name), &["32 rows, 48 columns"]);
    }
}

#[test]
fn gray_is_one_channel() {
    assert_says(&sample("gray.png"), &["gray       mean 121.00", "clipped    512 pixels"]);
    assert!(!run(&sample("gray.png"), None).unwrap().contains("green"));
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
        assert_says(&sample(name), &lines);
    }
    let folder = tempfile::tempdir().unwrap();
    let clear = folder.path().join("clear.png");
    image::RgbaImage::new(3, 2).save(&clear).unwrap();
    assert_says(&clear, &["all are transparent"]);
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
        assert_says(&sample(name), &lines);
    }
}

#[test]
fn the_name_of_a_file_does_not_matter() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["really a png.JPG", "no extension", "café.txt"] {
        fs::copy(sample("rgb.png"), folder.path().join(name)).unwrap();
        assert_says(&folder.path().join(name), SCENE);
    }
}

#[test]
fn the_mask_is_the_clipped_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("mask.png");
    run(&sample("rgb.png"), Some(&out)).unwrap();
    let expected = image::GrayImage::from_fn(48, 32, |x, y| [if x / 16 == y / 16 { 255 } else { 0 }].into());
    assert_eq!(image::open(&out).unwrap().into_luma8(), expected);

    let nowhere = folder.path().join("missing/mask.png");
    assert!(run(&sample("rgb.png"), Some(&nowhere)).unwrap_err().contains(nowhere.to_str().unwrap()));
    assert!(run(&out, Some(&out)).unwrap_err().contains("would replace the photograph"));
}

#[test]
fn a_missing_or_broken_file_gets_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    assert_refused(&folder.path().join("missing.png"), "os error 2");
    assert_refused(folder.path(), "os error");
    assert_refused(&write("empty.png", b""), "empty");
    assert_refused(&write("page.jpg", b"<html>Not found</html>"), "not a PNG, JPEG, TIFF or WebP");
    assert_refused(&write("moving.gif", b"GIF89a\x01\0\x01\0"), "not a PNG, JPEG, TIFF or WebP");

    let float = folder.path().join("float.tiff");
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
    let Photo { size, pixels: Pixels::Eight(pixels), .. } = Photo::decode(include_bytes!("coffee.png")).unwrap() else {
        panic!("the bundled photograph has 8 bits")
    };
    let (src, mut one, mut other) = (dev.upload(size, &pixels)?, dev.zeros(size)?, dev.zeros(size)?);
    let (fused, unfused) = (survey::fused(&dev, &src, &mut one)?, survey::unfused(&dev, &src, &mut other)?);
    assert_eq!((fused.histogram, fused.extrema, fused.clipped), (unfused.histogram, unfused.extrema, unfused.clipped));
    assert!(one.to_vec()? == other.to_vec()?);
    Ok(())
}
