//! Matches the descriptors of two images, and prints the matches that pass Lowe's ratio test.
//!
//! ```text
//! cargo run --release --example match_descriptors -- QUERY.npy TRAIN.npy
//! ```

#[path = "../common/mod.rs"]
mod common;
mod descriptors;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use gridfuse::prelude::*;

use common::Result;
use descriptors::{Descriptors, Table};

/// Matches two images' descriptors. Prints the query row, the train row and the distance of each clear match.
#[derive(Parser)]
#[command(name = "match_descriptors")]
struct Options {
    /// A 2-D uint8 or float32 array with a descriptor in each row [default: bundled ORB descriptors]
    #[arg(value_name = "QUERY.npy", requires = "train")]
    query: Option<PathBuf>,
    /// Those of the other image
    #[arg(value_name = "TRAIN.npy")]
    train: Option<PathBuf>,
    /// [default: hamming for uint8, l2 for float32]
    #[arg(long)]
    norm: Option<NormName>,
    /// A match is kept if its distance is below this share of the next best
    #[arg(long, default_value_t = 0.75, allow_negative_numbers = true)]
    ratio: f64,
    /// Also drop a match unless each of its rows is the other's nearest
    #[arg(long)]
    cross_check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum NormName {
    Hamming,
    L1,
    L2,
}

fn main() -> ExitCode {
    common::run(|out| report(&Options::parse(), out))
}

fn report(options: &Options, out: &mut dyn Write) -> Result<()> {
    let sides = match (&options.query, &options.train) {
        (Some(query), Some(train)) => (Descriptors::open(query)?, Descriptors::open(train)?),
        _ => (
            Descriptors::read(&include_bytes!("samples/orb_query.npy")[..])?,
            Descriptors::read(&include_bytes!("samples/orb_train.npy")[..])?,
        ),
    };
    match sides {
        (Descriptors::Bytes(query), Descriptors::Bytes(train)) => {
            report_on(&query, &train, Norm::Hamming, options, out)
        }
        (Descriptors::Floats(query), Descriptors::Floats(train)) => report_on(&query, &train, Norm::L2, options, out),
        (Descriptors::Bytes(_), _) => Err("the queries are uint8, and the train rows are float32".into()),
        (Descriptors::Floats(_), _) => Err("the queries are float32, and the train rows are uint8".into()),
    }
}

fn report_on<T: Pixel>(
    query: &Table<T>,
    train: &Table<T>,
    usual: Norm,
    options: &Options,
    out: &mut dyn Write,
) -> Result<()> {
    let norm = options.norm.map_or(usual, |name| match name {
        NormName::Hamming => Norm::Hamming,
        NormName::L1 => Norm::L1,
        NormName::L2 => Norm::L2,
    });
    let dev = Device::best()?;
    let (query, train) = (query.upload(&dev)?, train.upload(&dev)?);

    let mut matches = dev.run(knn_match(&query, &train, norm, 2))?.ratio_test(options.ratio)?;
    if options.cross_check {
        matches = matches.cross_check(&dev.run(knn_match(&train, &query, norm, 1))?);
    }

    let (kept, queries, trains) = (matches.len(), query.size().rows, train.size().rows);
    writeln!(out, "# {kept} of {queries} queries match one of {trains} train rows ({norm:?}, on {dev})")?;
    writeln!(out, "# query\ttrain\tdistance")?;
    for Match { query, train, distance, .. } in &matches {
        writeln!(out, "{query}\t{train}\t{}", *distance as f32)?;
    }
    Ok(())
}
