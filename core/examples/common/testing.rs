//! What the examples' tests share.

use std::cell::RefCell;
use std::io::Write;

use super::Result;

thread_local!(pub(super) static NOTES: RefCell<Vec<String>> = RefCell::default());

/// The notes of the last `output` on this thread, a line each.
pub fn notes() -> String {
    NOTES.with_borrow(|notes| notes.join("\n"))
}

/// What a program prints, or its error, given these arguments.
pub fn output<O: clap::Parser>(
    program: fn(&O, &mut dyn Write) -> Result<()>,
    arguments: &[&str],
) -> std::result::Result<String, String> {
    NOTES.take();
    let (options, mut text) = (O::try_parse_from([&["example"], arguments].concat()), Vec::new());
    program(&options.map_err(|error| error.to_string())?, &mut text).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(text).unwrap())
}

/// The path of one of the files that `inspect/samples/make.py` draws.
pub fn sample(name: &str) -> String {
    format!("{}/examples/inspect/samples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Saves a row of 16-bit gray, and gives its path.
pub fn deep_row(folder: &tempfile::TempDir, name: &str, levels: &[u16]) -> String {
    let row = image::ImageBuffer::<image::Luma<u16>, _>::from_raw(levels.len() as u32, 1, levels).unwrap();
    row.save(file(folder, name)).unwrap();
    file(folder, name)
}

/// Saves floats as a TIFF with `cols` columns, and gives its path.
pub fn depth_map(folder: &tempfile::TempDir, name: &str, cols: usize, depths: &[f32]) -> String {
    let mut encoder = tiff::encoder::TiffEncoder::new(std::fs::File::create(file(folder, name)).unwrap()).unwrap();
    let rows = depths.len() / cols;
    encoder.write_image::<tiff::encoder::colortype::Gray32Float>(cols as u32, rows as u32, depths).unwrap();
    file(folder, name)
}

/// The shape and the values of an `f16` tensor.
pub fn tensor(path: &str) -> (Vec<u64>, Vec<f32>) {
    let mut bytes = &std::fs::read(path).unwrap()[..];
    let file = npyz::NpyFile::new(&mut bytes).unwrap();
    let (shape, values) = (file.shape().to_vec(), file.into_vec::<gridfuse::f16>().unwrap());
    assert!(bytes.is_empty(), "{path} holds more than its shape says");
    (shape, values.into_iter().map(f32::from).collect())
}

/// The names in a folder, in order.
pub fn names(folder: &tempfile::TempDir) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// The path of a file in a folder.
pub fn file(folder: &tempfile::TempDir, name: &str) -> String {
    folder.path().join(name).display().to_string()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
pub fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "value {at} is {found}, and not {expected}");
    }
}
