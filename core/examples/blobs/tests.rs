use std::collections::HashSet;
use std::fs;

use image::{GrayImage, ImageBuffer, LumaA};

use crate::blobs;
use crate::common::testing::{assert_says, deep_row, depth_map, file, names, output};

/// What is printed, and the rows of the CSV under its header.
fn run(arguments: &[&str]) -> (String, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let csv = file(&folder, "objects.csv");
    let said = output(blobs, &[arguments, &["--csv", &csv]].concat()).unwrap();
    let text = fs::read_to_string(csv).unwrap();
    let rows = text.strip_prefix("label,area,left,top,width,height,centre_x,centre_y,mean\n").unwrap();
    (said, rows.lines().map(String::from).collect())
}

#[test]
fn the_drawing_gives_opencvs_threshold_and_scipys_objects() {
    let (said, rows) = run(&[]);
    assert_says(&said, &["threshold  54", "objects    12, of 18349 pixels"]);
    assert_eq!(rows[0], "1,797,264,24,33,33,280.000,40.000,184.000");
    assert_eq!(rows[5], "6,1518,178,98,45,45,199.986,120.001,208.031");
    assert_says(&run(&["--radius", "0"]).0, &["objects    121, of 18464 pixels"]);
}

#[test]
fn each_object_has_a_colour_of_its_own_on_black() {
    let folder = tempfile::tempdir().unwrap();
    output(blobs, &["--picture", &file(&folder, "objects.png")]).unwrap();
    let picture = image::open(file(&folder, "objects.png")).unwrap().into_rgb8();
    let coloured = Vec::from_iter(picture.pixels().filter(|pixel| pixel.0 != [0; 3]));
    assert_eq!((coloured.len(), HashSet::<_>::from_iter(&coloured).len()), (18_349, 12));
}

#[test]
fn sixteen_bits_keep_their_units_for_bright_and_dark_objects() {
    let folder = tempfile::tempdir().unwrap();
    let row = deep_row(&folder, "row.png", &[4000, 4001, 300, 301, 302, 3000]);
    let (said, bright) = run(&[&row, "--radius", "0"]);
    assert_says(&said, &["threshold  302"]);
    assert_eq!(bright, ["1,2,0,0,2,1,0.500,0.000,4000.500", "2,1,5,0,1,1,5.000,0.000,3000.000"]);
    assert_eq!(run(&[&row, "--dark"]).1, ["1,3,2,0,3,1,3.000,0.000,301.000"]);
    assert_eq!(run(&[&row, "--radius", "0", "--threshold", "4000"]).1, ["1,1,1,0,1,1,1.000,0.000,4001.000"]);
    // The opening takes the speck, and leaves whole the object at the edge.
    assert_eq!(run(&[&row]).1, bright[..1]);
}

#[test]
fn transparent_pixels_are_background() {
    let folder = tempfile::tempdir().unwrap();
    let (path, row) = (file(&folder, "row.png"), [[10u8, 255], [0, 0], [20, 255], [200, 255]]);
    ImageBuffer::from_fn(4, 1, |x, _| LumaA(row[x as usize])).save(&path).unwrap();
    let rows = run(&[&path, "--dark", "--radius", "0"]).1;
    assert_eq!(rows, ["1,1,0,0,1,1,0.000,0.000,10.000", "2,1,2,0,1,1,2.000,0.000,20.000"]);
}

#[test]
fn no_objects_give_only_the_header() {
    let folder = tempfile::tempdir().unwrap();
    let blank = file(&folder, "blank.png");
    for level in [0, 128] {
        GrayImage::from_pixel(5, 4, [level].into()).save(&blank).unwrap();
        assert_eq!((run(&[&blank]).1, run(&[&blank, "--dark"]).1), (vec![], vec![]));
    }
    assert_eq!(run(&["--threshold", "255"]).1.len(), 0);
}

#[test]
fn the_limit_may_be_reached() {
    assert_eq!(run(&["--limit", "12"]).1[11], "12,2121,14,174,53,53,40.000,200.000,224.000");
}

#[test]
fn bad_input_is_named_and_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let [old, text, nowhere] = ["old.csv", "notes.png", "missing/objects.png"].map(|name| file(&folder, name));
    let (depths, row) = (depth_map(&folder, "depth.tif", 2, &[0.5, 2.0]), deep_row(&folder, "row.png", &[1, 2]));
    for path in [&old, &text] {
        fs::write(path, "a year's work").unwrap();
    }
    let cases: [(&[&str], &str); 6] = [
        (&["--limit", "11"], "there are 12 objects, and --limit is 11"),
        (&["--threshold", "256"], "--threshold 256 is above every level"),
        (&[&text], "notes.png: not a PNG"),
        (&[&depths], "convert it to unsigned 8 or 16 bits"),
        (&[&row, "--picture", &row], "it would replace the input"),
        (&[&row, "--picture", &nowhere], &nowhere),
    ];
    for (arguments, cause) in cases {
        assert_says(&output(blobs, &[arguments, &["--csv", &old]].concat()).unwrap_err(), &[cause]);
    }
    assert_eq!(fs::read_to_string(old).unwrap(), "a year's work");
    assert_eq!(names(&folder), ["depth.tif", "notes.png", "old.csv", "row.png"]);
}
