//! What the examples share: reading and writing files, and reporting errors.

#![allow(dead_code, reason = "no example uses all of it")]

pub mod photo;

use std::error::Error;
use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use gridfuse::prelude::*;
use image::ColorType;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Runs a program that prints. An error is one line, and a reader that has left, such as `head`, is no error.
pub fn run(program: impl FnOnce(&mut dyn Write) -> Result<()>) -> ExitCode {
    match program(&mut io::stdout()) {
        Err(error) if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) => {
            eprintln!("{}: {error}", env!("CARGO_CRATE_NAME"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// One line, however many the cause has.
pub fn failure(verb: &str, path: &Path, cause: impl Display) -> Box<dyn Error> {
    let cause = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    format!("cannot {verb} {}: {cause}", path.display()).into()
}

/// The device's name, and why it is not a GPU.
pub fn describe(dev: &Device) -> String {
    dev.fallback_reason().map_or_else(|| dev.to_string(), |reason| format!("{dev} ({reason})"))
}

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

/// Saves 8 or 16 bits of gray, in the format that the file's name asks for.
pub fn save_gray<T: Scalar + Into<u16>>(gray: &Mat<T>, path: &Path) -> Result<()> {
    let (Size { rows, cols }, colour) = (gray.size(), if size_of::<T>() == 1 { ColorType::L8 } else { ColorType::L16 });
    image::save_buffer(path, bytemuck::cast_slice(&gray.to_vec()?), cols as u32, rows as u32, colour)
        .map_err(|cause| failure("write", path, cause))
}

/// For tests.
#[cfg(test)]
pub mod testing {
    use super::*;

    /// What a program prints, or its error, given these arguments.
    pub fn output<O: clap::Parser>(
        program: fn(&O, &mut dyn Write) -> Result<()>,
        arguments: &[&str],
    ) -> std::result::Result<String, String> {
        let (options, mut text) = (O::try_parse_from([&["example"], arguments].concat()), Vec::new());
        program(&options.map_err(|error| error.to_string())?, &mut text).map_err(|error| error.to_string())?;
        Ok(String::from_utf8(text).unwrap())
    }

    /// The path of one of the files that `inspect/samples/make.py` draws.
    pub fn sample(name: &str) -> String {
        format!("{}/examples/inspect/samples/{name}", env!("CARGO_MANIFEST_DIR"))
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
}
