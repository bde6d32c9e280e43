//! Matches the descriptors of two images, and prints the matches that pass Lowe's ratio test.
//!
//! ```text
//! cargo run --release --example match_descriptors -- QUERY.npy TRAIN.npy
//! ```

mod npy;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::fmt::Write as _;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use gridfuse::prelude::*;

use npy::{Descriptors, Table};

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
    let printed = report(&Options::parse()).and_then(|text| Ok(io::stdout().write_all(text.as_bytes())?));
    match printed {
        Err(error) if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) => {
            eprintln!("match_descriptors: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn report(options: &Options) -> Result<String, Box<dyn Error>> {
    let sides = match (&options.query, &options.train) {
        (Some(query), Some(train)) => (Descriptors::open(query)?, Descriptors::open(train)?),
        _ => (
            Descriptors::read(&include_bytes!("samples/orb_query.npy")[..])?,
            Descriptors::read(&include_bytes!("samples/orb_train.npy")[..])?,
        ),
    };
    match sides {
        (Descriptors::Bytes(query), Descriptors::Bytes(train)) => report_on(&query, &train, Norm::Hamming, options),
        (Descriptors::Floats(query), Descriptors::Floats(train)) => report_on(&query, &train, Norm::L2, options),
        (Descriptors::Bytes(_), _) => Err("the queries are uint8, and the train rows are float32".into()),
        (Descriptors::Floats(_), _) => Err("the queries are float32, and the train rows are uint8".into()),
    }
}

fn report_on<T: Pixel>(
    query: &Table<T>,
    train: &Table<T>,
    usual: Norm,
    options: &Options,
) -> Result<String, Box<dyn Error>> {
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
    let mut text = format!("# {kept} of {queries} queries match one of {trains} train rows ({norm:?}, on {dev})\n");
    text += "# query\ttrain\tdistance\n";
    for Match { query, train, distance, .. } in &matches {
        writeln!(text, "{query}\t{train}\t{}", *distance as f32)?;
    }
    Ok(text)
}
