use std::fs;

use image::RgbImage;
use tempfile::TempDir;

use crate::augment;
use crate::common::tensor::{MEAN, STD_DEV};
use crate::common::testing::{assert_near, assert_says, file, names, notes, output, tensor};

/// Photographs of several sizes, in which red is twice the column and green twice the row.
fn ramps(count: u32) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for at in 0..count {
        let ramp = RgbImage::from_fn(120 - at, 50 + at, |x, y| [2 * x as u8, 2 * y as u8, 90].into());
        ramp.save(file(&folder, &format!("{at}.bmp"))).unwrap();
    }
    folder
}

/// What is printed, and the tensor as levels out of 255.
fn run(photos: &TempDir, side: usize, arguments: &[&str]) -> (String, Vec<f32>) {
    let folder = tempfile::tempdir().unwrap();
    let path = file(&folder, "images.npy");
    let said =
        output(augment, &[&[&*file(photos, ""), "--side", &side.to_string(), "--tensor", &path], arguments].concat());
    let ((shape, values), said) = (tensor(&path), said.unwrap());
    assert_eq!(shape, [changes(&said).len(), 3, side, side].map(|len| len as u64));
    let level =
        |(at, value): (usize, f32)| (value * STD_DEV[at / side / side % 3] + MEAN[at / side / side % 3]) * 255.0;
    (said, values.into_iter().enumerate().map(level).collect())
}

/// The printed crop, flip and factors of each photograph.
fn changes(said: &str) -> Vec<[f32; 8]> {
    let lines = said.lines().filter(|line| !line.starts_with('#')).map(|line| Vec::from_iter(line.split('\t')));
    lines.map(|columns| std::array::from_fn(|at| columns[at + 1].parse().unwrap())).collect()
}

#[test]
fn the_bundled_parts_make_two_batches_and_a_sheet() {
    let folder = tempfile::tempdir().unwrap();
    let sheet = file(&folder, "sheet.png");
    assert_says(&output(augment, &["--side", "16", "--sheet", &sheet]).unwrap(), &["[20, 3, 16, 16]", "batches   2"]);
    assert_eq!(image::image_dimensions(sheet).unwrap(), (96, 76));
}

#[test]
fn each_result_is_the_crop_flip_and_jitter_that_is_printed() {
    const SIDE: usize = 8;
    let (said, levels) = run(&ramps(12), SIDE, &["--batch", "5"]);
    let changes = changes(&said);
    assert!((1..12).contains(&changes.iter().filter(|change| change[4] == 1.0).count()), "{said}");

    let luma = |[red, green, blue]: [f32; 3]| 0.299 * red + 0.587 * green + 0.114 * blue;
    for (image, change) in levels.chunks(3 * SIDE * SIDE).zip(changes) {
        let [left, top, width, height, flipped, brightness, contrast, saturation] = change;
        assert!(change[5..].iter().all(|factor| (0.6..=1.4).contains(factor)));
        // Away from the edge, a filter leaves a ramp as it is.
        let colour_at = |x: f32, y: f32| [2.0 * (left + x * width) - 1.0, 2.0 * (top + y * height) - 1.0, 90.0];
        let colour = colour_at(if flipped == 1.0 { 6.5 } else { 1.5 } / 8.0, 2.5 / 8.0);
        let (gray, mean) = (luma(colour), luma(colour_at(0.5, 0.5)));
        let expected = colour.map(|level| {
            let saturated = saturation * level + (1.0 - saturation) * gray;
            (brightness * (contrast * saturated + (1.0 - contrast) * mean)).clamp(0.0, 255.0)
        });
        assert_near(&[0, 1, 2].map(|plane| image[(plane * SIDE + 2) * SIDE + 1]), &expected, 0.5);
    }
}

#[test]
fn only_the_seed_and_the_name_decide() {
    let photos = ramps(5);
    let (_, first) = run(&photos, 4, &["--seed", "7"]);
    assert_eq!(run(&photos, 4, &["--seed", "7"]).1, first);
    assert_ne!(run(&photos, 4, &["--seed", "8"]).1, first);
    assert_near(&run(&photos, 4, &["--seed", "7", "--batch", "2"]).1, &first, 0.15);
    assert_near(&run(&ramps(3), 4, &["--seed", "7"]).1, &first[..3 * 3 * 4 * 4], 0.15);
}

#[test]
fn a_larger_batch_takes_no_more_launches() {
    let launches =
        |count| run(&ramps(count), 4, &[]).0.lines().find(|line| line.contains("launches")).unwrap().to_owned();
    assert_eq!(launches(2), launches(16));
}

#[test]
fn the_sheet_shows_the_tensor_and_stops_growing() {
    let (photos, folder) = (ramps(70), tempfile::tempdir().unwrap());
    let (_, levels) = run(&photos, 1, &["--sheet", &file(&folder, "sheet.png")]);
    assert_says(&notes(), &["the first 64 of 70"]);
    let sheet = image::open(file(&folder, "sheet.png")).unwrap().into_rgb8();
    let tiles = (0..64).flat_map(|at| sheet[(at % 8 * 5, at / 8 * 5)].0.map(f32::from));
    assert_eq!(sheet.dimensions(), (36, 36));
    assert_near(&Vec::from_iter(tiles), &levels[..3 * 64], 0.6);
}

#[test]
fn what_is_no_picture_is_skipped_with_a_note() {
    let photos = tempfile::tempdir().unwrap();
    RgbImage::from_pixel(1, 1, [10, 20, 30].into()).save(file(&photos, "dot.png")).unwrap();
    image::ImageBuffer::from_pixel(1, 99, image::Luma([257u16 * 200])).save(file(&photos, "sliver.tif")).unwrap();
    for stray in ["labels.txt", "error page.jpg"] {
        fs::write(file(&photos, stray), "not an image").unwrap();
    }
    assert_near(&run(&photos, 1, &["--jitter", "0"]).1, &[10.0, 20.0, 30.0, 200.0, 200.0, 200.0], 0.15);
    assert_says(&notes(), &["labels.txt", "skipped: cannot read", "error page.jpg"]);
}

#[test]
fn bad_input_is_named_and_changes_no_file() {
    let (photos, empty, folder) = (ramps(1), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [old, fake, nowhere, text] = ["old.npy", "fake.png", "missing", "sheet.txt"].map(|name| file(&folder, name));
    for path in [&old, &fake] {
        fs::write(path, "a year's work").unwrap();
    }
    let cases: [(&[&str], &str); 6] = [
        (&[&nowhere], &nowhere),
        (&[&file(&empty, "")], "no file in it is named as"),
        (&[&file(&folder, "")], "no image in the folder can be read"),
        (&[&file(&photos, ""), "--sheet", &text], &text),
        (&[&file(&photos, ""), "--sheet", &file(&photos, "0.bmp")], "it would replace the input"),
        (&["--jitter", "2"], "from 0 to 1"),
    ];
    for (arguments, cause) in cases {
        assert_says(&output(augment, &[arguments, &["--side", "2", "--tensor", &old]].concat()).unwrap_err(), &[cause]);
    }
    assert_eq!(fs::read_to_string(old).unwrap(), "a year's work");
    assert_eq!(names(&folder), ["fake.png", "old.npy"]);
}
