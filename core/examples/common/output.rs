//! Writes files so that a failure loses nothing.

use std::fs::{self, File};
use std::io::{self, Cursor, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use gridfuse::prelude::*;
use image::{ColorType, ImageError, ImageFormat, RgbImage};
use tempfile::{NamedTempFile, SpooledTempFile};

use super::{Result, failure};

/// The most of a draft that waits in memory, if it cannot wait beside its destination.
const MAX_HELD_BYTES: usize = 64 << 20;

/// Refuses to write over the input.
pub fn check_distinct(input: Option<&Path>, output: Option<&Path>) -> Result<()> {
    let real = |path: Option<&Path>| fs::canonicalize(path?).ok();
    match output {
        Some(path) if real(output).is_some_and(|output| Some(output) == real(input)) => {
            Err(failure("write", path, "it would replace the input"))
        }
        _ => Ok(()),
    }
}

/// Refuses to write over any input, or to write one file twice.
pub fn check_outputs<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>, outputs: &[&Option<PathBuf>]) -> Result<()> {
    let outputs = Vec::from_iter(outputs.iter().filter_map(|path| path.as_deref()));
    for input in inputs {
        outputs.iter().try_for_each(|&output| check_distinct(Some(input), Some(output)))?;
    }
    let to_be =
        |path: &Path| Some(fs::canonicalize(std::path::absolute(path).ok()?.parent()?).ok()?.join(path.file_name()?));
    let real = Vec::from_iter(outputs.iter().map(|&path| fs::canonicalize(path).ok().or_else(|| to_be(path))));
    match (0..real.len()).find(|&at| real[at].is_some() && real[..at].contains(&real[at])) {
        Some(at) => Err(failure("write", outputs[at], "it is given for two outputs")),
        None => Ok(()),
    }
}

/// Saves 8 or 16 bits of gray, in the format that the file's name asks for.
pub fn save_gray<T: Scalar + Into<u16>>(gray: &Mat<T>, path: &Path) -> Result<()> {
    let (Size { rows, cols }, colour) = (gray.size(), if size_of::<T>() == 1 { ColorType::L8 } else { ColorType::L16 });
    let (pixels, mut file) = (gray.to_vec()?, Cursor::new(Vec::new()));
    let format = ImageFormat::from_path(path).map_err(|cause| failure("write", path, cause))?;
    match image::write_buffer_with_format(
        &mut file,
        bytemuck::cast_slice(&pixels),
        cols as u32,
        rows as u32,
        colour,
        format,
    ) {
        Ok(()) => save(file.get_ref(), path),
        Err(ImageError::Unsupported(_)) if colour == ColorType::L16 => {
            Err(failure("write", path, "that format does not hold 16 bits; PNG and TIFF do"))
        }
        Err(cause) => Err(failure("write", path, cause)),
    }
}

/// A file that is already there stays as it is until the new one is whole.
pub fn save(bytes: &[u8], path: &Path) -> Result<()> {
    Draft::of_bytes(bytes, path)?.commit()
}

/// A file that changes nothing until it is committed. Finish all of a run's drafts first, and a failure costs no file.
pub struct Draft {
    path: PathBuf,
    place: Place,
}

enum Place {
    Beside {
        new: NamedTempFile,
        destination: PathBuf,
    },
    /// For a destination that a rename cannot replace.
    Held {
        bytes: SpooledTempFile,
        pipe: Option<File>,
    },
}

impl Draft {
    pub fn new(path: &Path) -> Result<Draft> {
        Ok(Draft { path: path.into(), place: Place::of(path).map_err(|cause| failure("write", path, cause))? })
    }

    pub fn of_bytes(bytes: &[u8], path: &Path) -> Result<Draft> {
        let mut draft = Draft::new(path)?;
        draft.write_at(SeekFrom::Start(0), bytes)?;
        Ok(draft)
    }

    /// In the format that the file's name asks for.
    pub fn of_picture(picture: &RgbImage, path: &Path) -> Result<Draft> {
        let mut file = Cursor::new(Vec::new());
        let encoded = ImageFormat::from_path(path).and_then(|format| picture.write_to(&mut file, format));
        encoded.map_err(|cause| failure("write", path, cause))?;
        Draft::of_bytes(file.get_ref(), path)
    }

    pub fn write_at(&mut self, at: SeekFrom, part: &[u8]) -> Result<()> {
        let written = match &mut self.place {
            Place::Beside { new, .. } => new.seek(at).and_then(|_| new.as_file_mut().write_all(part)),
            Place::Held { bytes, .. } => bytes.seek(at).and_then(|_| bytes.write_all(part)),
        };
        written.map_err(|cause| failure("write", &self.path, cause))
    }

    pub fn commit(self) -> Result<()> {
        self.place.commit(&self.path).map_err(|cause| failure("write", &self.path, cause))
    }
}

impl Place {
    fn of(path: &Path) -> io::Result<Place> {
        let held = |pipe| Ok(Place::Held { bytes: SpooledTempFile::new(MAX_HELD_BYTES), pipe });
        // Opening it refuses a read-only file, which a rename would replace.
        let old = match File::options().write(true).open(path) {
            Ok(pipe) if !pipe.metadata()?.is_file() => return held(Some(pipe)),
            Ok(file) => Some(file.metadata()?),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        // A link stays, and its target is written.
        let destination = match old {
            Some(_) => fs::canonicalize(path)?,
            None if path.is_symlink() => return held(None),
            None => std::path::absolute(path)?,
        };
        let folder = destination.parent().unwrap_or(&destination);
        let new = match tempfile::Builder::new().make_in(folder, |name| File::create_new(name)) {
            // The user may own the file and not its folder.
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied && old.is_some() => return held(None),
            new => new?,
        };
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        Ok(Place::Beside { new, destination })
    }

    fn commit(self, path: &Path) -> io::Result<()> {
        match self {
            Place::Beside { new, destination } => {
                if destination.exists() {
                    // A full network disk may refuse the bytes only now.
                    new.as_file().sync_all()?;
                }
                new.persist(destination)?;
            }
            Place::Held { mut bytes, pipe } => {
                bytes.rewind()?;
                io::copy(&mut bytes, &mut pipe.map_or_else(|| File::create(path), Ok)?)?;
            }
        }
        Ok(())
    }
}
