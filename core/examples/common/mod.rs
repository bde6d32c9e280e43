//! What the examples share: reading and writing files, and reporting errors.

#![allow(dead_code, reason = "no example uses all of it")]

pub mod folder;
pub mod npy;
pub mod output;
pub mod photo;
pub mod picture;
pub mod pixels;
pub mod tensor;
#[cfg(test)]
pub mod testing;
mod tiff;
pub mod white;

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use gridfuse::Device;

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

/// Tells the user something that is no error, apart from the results.
pub fn note(text: impl Display) {
    #[cfg(test)]
    testing::NOTES.with_borrow_mut(|notes| notes.push(text.to_string()));
    eprintln!("{}: {text}", env!("CARGO_CRATE_NAME"));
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

/// An argument that is a part of a whole.
pub fn parse_share(text: &str) -> std::result::Result<f32, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("it is a number from 0 to 1")
}
