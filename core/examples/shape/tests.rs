use crate::common::testing::{assert_says, file, output};
use crate::{Moments, shape};

#[test]
fn the_reduction_obeys_the_laws() -> gridfuse::Result<()> {
    gridfuse::check_laws::<Moments>()
}

#[test]
fn the_bundled_photograph_gives_opencvs_numbers() {
    let lines = [
        "13747 pixels, of mean luma 228.6",
        "395x600 at row 5, column 0",
        "row 158.74, column 262.72",
        " -43.12 degrees",
        "launches   1",
    ];
    assert_says(&output(shape, &[]).unwrap(), &lines);
}

#[test]
fn a_dark_diagonal_and_nothing_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let photo = file(&folder, "line.png");
    image::GrayImage::from_fn(9, 5, |x, y| [if x == y + 2 { 10 } else { 90 }].into()).save(&photo).unwrap();
    let lines = ["5 pixels, of mean luma 10.0", "5x5 at row 0, column 2", "row 2.00, column 4.00", " 45.00 degrees"];
    assert_says(&output(shape, &[&photo, "--threshold", "10", "--dark"]).unwrap(), &lines);
    assert_says(&output(shape, &[&photo]).unwrap(), &["area       0 pixels"]);
}
