use std::fs::File;

use gridfuse::f16;

use crate::common::tensor::{MEAN, STD_DEV};
use crate::common::testing::{assert_says, deep_row, depth_map, file, notes, output, sample};
use crate::preprocess;

#[track_caller]
fn assert_holds(path: &str, shape: [u64; 4], expected: impl IntoIterator<Item = f32>) {
    let tensor = npyz::NpyFile::new(File::open(path).unwrap()).unwrap();
    assert_eq!(tensor.shape(), shape);
    assert_eq!(tensor.into_vec::<f16>().unwrap(), expected.into_iter().map(f16::from_f32).collect::<Vec<_>>());
}

#[test]
fn the_bundled_photograph_takes_a_launch_for_each_tensor() {
    let lines = ["[1, 3, 640, 640], with the photograph as 427x640 at row 106, column 0", "[2, 3, 224, 224]"];
    assert_says(&output(preprocess, &[]).unwrap(), &[lines[0], lines[1], "launches   2"]);
}

#[test]
fn the_tensors_are_planar_padded_and_normalised() {
    let folder = tempfile::tempdir().unwrap();
    let [photo, letterbox, crops] = ["wide.png", "input.npy", "crops.npy"].map(|name| file(&folder, name));
    image::RgbImage::from_fn(4, 2, |x, _| [51 * x as u8, 255, 0].into()).save(&photo).unwrap();
    let sizes = ["--side", "2", "--crop-side", "1", "--box", "1,0,3,2", "--box", "-9, -9, -5, -5"];
    output(preprocess, &[&[&photo, "--letterbox", &letterbox, "--crops", &crops], &sizes[..]].concat()).unwrap();

    let planes = [[25.5, 127.5, 114.0, 114.0], [255.0, 255.0, 114.0, 114.0], [0.0, 0.0, 114.0, 114.0]];
    assert_holds(&letterbox, [1, 3, 2, 2], planes.concat().into_iter().map(|value| value / 255.0));
    let pixels = [76.5, 255.0, 0.0, 114.0, 114.0, 114.0];
    assert_holds(&crops, [2, 3, 1, 1], (0..6).map(|at| (pixels[at] / 255.0 - MEAN[at % 3]) / STD_DEV[at % 3]));
}

#[test]
fn a_sliver_keeps_a_column_and_no_boxes_make_an_empty_batch() {
    let folder = tempfile::tempdir().unwrap();
    let (photo, crops) = (file(&folder, "sliver.png"), file(&folder, "crops.npy"));
    image::GrayImage::new(1, 99).save(&photo).unwrap();
    assert_says(&output(preprocess, &[&photo, "--side", "5", "--crops", &crops]).unwrap(), &["5x1 at row 0, column 2"]);
    assert_holds(&crops, [0, 3, 224, 224], []);
}

#[test]
fn bad_boxes_and_files_are_named() {
    for (text, cause) in [("1,2,3", "four numbers"), ("1,2,nan,4", "four numbers"), ("9,9,4,4", "second corner")] {
        assert_says(&output(preprocess, &["--box", text]).unwrap_err(), &[text, cause]);
    }
    let (folder, photo) = (tempfile::tempdir().unwrap(), sample("rgb.png"));
    let nowhere = file(&folder, "missing/input.npy");
    assert_says(&output(preprocess, &[&photo, "--side", "4", "--letterbox", &nowhere]).unwrap_err(), &[&nowhere]);
}

#[test]
fn deep_samples_keep_their_depth_and_holes_are_gray() {
    let folder = tempfile::tempdir().unwrap();
    let (camera, letterbox) = (deep_row(&folder, "camera.png", &[1, 4095]), file(&folder, "input.npy"));
    let depths = depth_map(&folder, "depth.tif", 2, &[f32::NAN, 2.0]);
    let gray = 114.0 / 255.0;
    let cases: [(&[&str], _, _); 3] = [
        (&[&camera], [1.0 / 65535.0, 4095.0 / 65535.0], true),
        (&[&camera, "--white", "4095"], [1.0 / 4095.0, 1.0], false),
        (&[&depths, "--white", "8"], [gray, 0.25], false),
    ];
    for (arguments, [left, right], is_noted) in cases {
        output(preprocess, &[arguments, &["--side", "2", "--letterbox", &letterbox]].concat()).unwrap();
        assert_holds(&letterbox, [1, 3, 2, 2], [left, right, gray, gray].repeat(3));
        assert_eq!(notes().contains("--white"), is_noted);
    }
}
