//! Finds the images of a folder.

use std::fs;
use std::path::{Path, PathBuf};

use image::ImageFormat;

use super::photo::FORMATS;
use super::{Result, failure, note};

/// The files that are named as images, in natural order, which has `2.png` before `10.png`. Says what it leaves out.
pub fn images_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let entries: Vec<PathBuf> = entries.map_err(|cause| failure("read", folder, cause))?;
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let files = entries.into_iter().filter(|path| !is_hidden(path) && !path.is_dir());
    let (mut images, others): (Vec<_>, Vec<_>) =
        files.partition(|path| ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled()));
    if images.is_empty() {
        return Err(failure("read", folder, format!("no file in it is named as a {FORMATS} image")));
    }
    if let Some(other) = others.iter().min() {
        note(format!("left out as not images: {} in all, such as {}", others.len(), other.display()));
    }
    images.sort_by(|a, b| alphanumeric_sort::compare_path(a, b));
    Ok(images)
}
