//! Where the photographs come from. Each is read only when its batch needs it.

use std::path::PathBuf;

use gridfuse::prelude::*;

use crate::common::photo::Photo;
use crate::common::white::Whites;
use crate::common::{Result, note};

const BUNDLED_PARTS: usize = 20;

pub struct Source {
    /// Without its folder, so that moving the folder changes no result.
    pub name: String,
    pub rgba: Mat<[u8; 4]>,
}

pub type Sources<'a> = Box<dyn Iterator<Item = Result<Source>> + 'a>;

/// A file that cannot be read is skipped with a note: one bad download should not cost a whole data set.
pub fn open<'a>(dev: &'a Device, paths: Option<Vec<PathBuf>>, whites: &'a mut Whites) -> Result<Sources<'a>> {
    let Some(paths) = paths else { return bundled(dev, whites) };
    Ok(Box::new(paths.into_iter().filter_map(|path| {
        let photo = Photo::open(&path).inspect_err(|error| note(format!("skipped: {error}"))).ok()?;
        let name = path.file_name()?.to_string_lossy().into_owned();
        Some(photo.upload_in_8_bits(dev, whites.of_photo(&photo)).map(|rgba| Source { name, rgba }).map_err(Into::into))
    })))
}

/// Parts of the bundled photograph, each of another size.
fn bundled<'a>(dev: &'a Device, whites: &mut Whites) -> Result<Sources<'a>> {
    let photo = Photo::bundled()?;
    let whole = photo.upload_in_8_bits(dev, whites.of_photo(&photo))?;
    Ok(Box::new((0..BUNDLED_PARTS).map(move |part| {
        let rgba = dev.eval(whole.roi(..whole.size().rows - 4 * part, 8 * part..)?)?;
        Ok(Source { name: format!("bundled part {part}"), rgba })
    })))
}
