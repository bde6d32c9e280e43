use std::fs::{self, File};

use gridfuse::f16;
use image::RgbImage;
use npyz::{AutoSerialize, Order, WriterBuilder};
use tempfile::TempDir;

use crate::common::picture::colour_of;
use crate::common::tensor::{MEAN, STD_DEV};
use crate::common::testing::{assert_near, assert_says, deep_row, file, names, notes, output, tensor};
use crate::detect;

/// The centre, the size and the scores of two classes.
type Anchor = [f32; 6];

/// At a side of 20, this frame is halved and lies 5 rows down.
const WIDE: [Anchor; 5] = [
    [5.5, 10.0, 6.0, 4.0, 0.75, 0.0],   // suppressed by the next
    [5.0, 10.0, 6.0, 4.0, 0.875, 0.5],  // the best
    [5.0, 10.0, 6.0, 4.0, 0.25, 0.625], // of another class
    [15.0, 10.0, 4.0, 4.0, 0.25, 0.0],  // too weak
    [15.0, 2.0, 4.0, 4.0, 1.0, 0.0],    // in the padding
];
/// And this one is doubled, and lies 6 columns to the right.
const TALL: [Anchor; 5] =
    [[13.0, 15.0, 6.0, 6.0, 0.0, 0.5], [f32::NAN, 9.0, 4.0, 4.0, 1.0, 0.0], [f32::NAN; 6], [0.0; 6], [0.0; 6]];
const SMALL: [&str; 4] = ["--side", "20", "--crop-side", "1"];

/// A 40x20 frame with ramps of red and green, and a 4x10 one of blue.
fn frames(folder: &TempDir) -> [String; 2] {
    let [wide, tall] = ["wide.png", "tall.png"].map(|name| file(folder, name));
    RgbImage::from_fn(40, 20, |x, y| [6 * x as u8, 10 * y as u8, 0].into()).save(&wide).unwrap();
    RgbImage::from_pixel(4, 10, [0, 0, 255].into()).save(&tall).unwrap();
    [wide, tall]
}

fn rows(anchors: &[Anchor]) -> Vec<f32> {
    (0..6).flat_map(|row| anchors.iter().map(move |anchor| anchor[row])).collect()
}

fn save<T: AutoSerialize + Copy>(folder: &TempDir, name: &str, shape: &[u64], order: Order, values: &[T]) -> String {
    let options = npyz::WriteOptions::new().default_dtype().shape(shape).order(order);
    let mut writer = options.writer(File::create(file(folder, name)).unwrap()).begin_nd().unwrap();
    writer.extend(values.iter().copied()).unwrap();
    writer.finish().unwrap();
    file(folder, name)
}

/// Each printed box, without the name of its frame.
fn boxes(arguments: &[&str]) -> Vec<String> {
    let said = output(detect, arguments).unwrap();
    let lines = said.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.rsplit_once('\t').unwrap().0.replace('\t', " ")).collect()
}

#[test]
fn the_bundled_objects_come_back_once_in_each_frames_own_pixels() {
    let found = boxes(&["--crop-side", "4"]);
    assert_says(&notes(), &["made up"]);
    let cups = ["41 0.920 170.0 15.0 412.0 305.0", "41 0.920 10.0 15.0 252.0 305.0", "41 0.920 110.0 10.0 352.0 200.0"];
    assert_eq!((found.len(), [&*found[0], &found[3], &found[6]]), (9, cups));
}

#[test]
fn frames_of_different_sizes_make_one_tensor_in_one_launch() {
    let folder = tempfile::tempdir().unwrap();
    let ([wide, tall], input) = (frames(&folder), file(&folder, "input.npy"));
    assert_says(&output(detect, &[&wide, &tall, "--side", "2", "--letterbox", &input]).unwrap(), &["launches   1"]);
    assert_says(&notes(), &["no --predictions"]);

    let of_wide = [57.0, 177.0, 114.0, 114.0, 95.0, 95.0, 114.0, 114.0, 0.0, 0.0, 114.0, 114.0];
    let of_tall = [0.0, 114.0, 0.0, 114.0, 0.0, 114.0, 0.0, 114.0, 255.0, 114.0, 255.0, 114.0];
    let (shape, values) = tensor(&input);
    assert_eq!(shape, [2, 3, 2, 2]);
    assert_near(&values, [of_wide, of_tall].map(|planes| planes.map(|value| value / 255.0)).as_flattened(), 0.001);
}

#[test]
fn boxes_are_suppressed_by_class_clipped_cropped_and_drawn() {
    let folder = tempfile::tempdir().unwrap();
    let ([wide, tall], [crops, picture]) =
        (frames(&folder), ["crops.npy", "boxes.png"].map(|name| file(&folder, name)));
    let raw = save(&folder, "raw.npy", &[2, 6, 5], Order::C, &[rows(&WIDE), rows(&TALL)].concat());
    let files = [&wide, &tall, "--predictions", &raw, "--crops", &crops, "--picture", &picture];
    let expected = ["0 0.875 4.0 6.0 16.0 14.0", "1 0.625 4.0 6.0 16.0 14.0", "1 0.500 2.0 6.0 4.0 9.0"];
    assert_eq!(boxes(&[&files[..], &SMALL].concat()), expected);

    let (shape, values) = tensor(&crops);
    let centres = [57.0, 95.0, 0.0, 57.0, 95.0, 0.0, 0.0, 0.0, 255.0];
    assert_eq!(shape, [3, 3, 1, 1]);
    assert_near(
        &values,
        &Vec::from_iter((0..9).map(|at| (centres[at] / 255.0 - MEAN[at % 3]) / STD_DEV[at % 3])),
        0.002,
    );

    let picture = image::open(picture).unwrap().into_rgb8();
    let pixels = [(2, 8), (1, 8), (34, 12), (33, 12)].map(|at| picture[at].0);
    assert_eq!(pixels, [colour_of::host(0), [15, 65, 0], colour_of::host(1), [0, 0, 255]]);
}

#[test]
fn any_float_in_either_order_gives_the_same_boxes() {
    let folder = tempfile::tempdir().unwrap();
    let ([wide, _], values) = (frames(&folder), rows(&WIDE));
    for raw in [
        save(&folder, "flat.npy", &[6, 5], Order::C, &values),
        save(&folder, "half.npy", &[1, 6, 5], Order::C, &Vec::from_iter(values.iter().copied().map(f16::from_f32))),
        save(&folder, "double.npy", &[6, 5], Order::C, &Vec::from_iter(values.iter().copied().map(f64::from))),
        save(&folder, "view.npy", &[1, 6, 5], Order::Fortran, WIDE.as_flattened()),
    ] {
        let found = boxes(&[&[&wide, "--predictions", &raw], &SMALL[..]].concat());
        assert_eq!(found, ["0 0.875 4.0 6.0 16.0 14.0", "1 0.625 4.0 6.0 16.0 14.0"], "{raw}");
    }
}

#[test]
fn a_full_list_and_another_side_are_noted_and_no_boxes_make_an_empty_tensor() {
    let folder = tempfile::tempdir().unwrap();
    let ([wide, _], crops) = (frames(&folder), file(&folder, "crops.npy"));
    let raw = save(&folder, "raw.npy", &[6, 5], Order::C, &rows(&WIDE));
    assert_eq!(boxes(&[&[&wide, "--predictions", &raw, "--limit", "1"], &SMALL[..]].concat()).len(), 1);
    assert_says(&notes(), &["wide.png", "--limit 1"]);

    let blank = save(&folder, "blank.npy", &[6, 84], Order::C, &[0f32; 6 * 84]);
    assert_eq!(boxes(&[&[&wide, "--predictions", &blank, "--crops", &crops], &SMALL[..]].concat()).len(), 0);
    assert_says(&notes(), &["84 anchors at a side of 64"]);
    assert_eq!(tensor(&crops), (vec![0, 3, 1, 1], vec![]));
}

#[test]
fn deep_frames_are_scaled_to_their_white() {
    let folder = tempfile::tempdir().unwrap();
    let (camera, input) = (deep_row(&folder, "camera.png", &[819]), file(&folder, "input.npy"));
    output(detect, &[&camera, "--white", "4095", "--side", "1", "--letterbox", &input]).unwrap();
    assert_near(&tensor(&input).1, &[0.2; 3], 0.001);
}

#[test]
fn bad_input_is_named_and_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let ([wide, tall], [old, cut, nowhere]) =
        (frames(&folder), ["old.npy", "cut.npy", "missing/boxes.png"].map(|name| file(&folder, name)));
    let good = save(&folder, "good.npy", &[6, 5], Order::C, &rows(&WIDE));
    let turned = save(&folder, "turned.npy", &[5, 6], Order::C, WIDE.as_flattened());
    let flat = save(&folder, "flat.npy", &[30], Order::C, &rows(&WIDE));
    let whole = save(&folder, "whole.npy", &[6, 5], Order::C, &[0i32; 30]);
    fs::write(&cut, &fs::read(&good).unwrap()[..150]).unwrap();
    fs::write(&old, "a year's work").unwrap();
    let before = names(&folder);

    let cases: [(&[&str], &str); 12] = [
        (&["--predictions", &turned], "the anchors must be the last axis"),
        (&["--predictions", &flat], "flat.npy: its shape is [30]"),
        (&["--predictions", &whole], "whole.npy: its dtype is '<i4'"),
        (&["--predictions", &cut], "cut.npy: it ends before its 6x5 values"),
        (&["--predictions", &tall], "tall.png: it is not a .npy file"),
        (&[&tall, "--predictions", &good], "for a batch of 1, and the frames number 2"),
        (&[&good], "good.npy: not a PNG"),
        (&["--picture", &nowhere], "give --predictions"),
        (&["--predictions", &good, "--picture", &nowhere], &nowhere),
        (&["--predictions", &good, "--crops", &good], "it would replace the input"),
        (&["--predictions", &good, "--crops", &old], "it is given for two outputs"),
        (&["--iou", "nan"], "from 0 to 1"),
    ];
    for (arguments, cause) in cases {
        let message = output(detect, &[&[&*wide], arguments, &SMALL, &["--letterbox", &old]].concat()).unwrap_err();
        assert_says(&message, &[cause]);
    }
    assert_eq!((fs::read_to_string(old).unwrap(), names(&folder)), ("a year's work".into(), before));
}
