//! Times each workload fused, unfused and against the memory floor.
//!
//! Prints `workload<TAB>size<TAB>peer<TAB>microseconds`, the lines that `peers/score` reads. All else
//! is on lines that start with `#`.

mod band;
mod check;
mod data;
mod floor;
mod host;
mod queue;
mod timing;
mod trial;
mod workloads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum};
use gridfuse::{Device, Size};

use floor::Floor;
use trial::Form;
use workloads::{WORKLOADS, Workload};

#[derive(Parser)]
#[command(about = "Times gridfuse's workloads on the device that GRIDFUSE_DEVICE names, else on the best one")]
struct Options {
    /// The workloads to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|w| w.name)))]
    only: Vec<String>,
    /// `large`, `4k`, or WIDTHxHEIGHT
    #[arg(long, value_delimiter = ',', default_value = "large,4k", value_parser = parse_size)]
    sizes: Vec<Size>,
    /// What to time
    #[arg(long, value_delimiter = ',', default_value = "gridfuse,unfused,floor")]
    peers: Vec<Peer>,
    /// Print each fused workload's plan and CUDA source instead of timing it. Needs no GPU
    #[arg(long)]
    plans: bool,
    /// Time the host instead: a warm call, a first call, and streamed frames, at 4K or at this size
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "4k", value_parser = parse_size, exclusive = true)]
    host: Option<Size>,
    /// What `--host` runs in a new process
    #[arg(long, hide = true, value_parser = parse_size, exclusive = true)]
    first_call: Option<Size>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Peer {
    /// The workload as one call
    Gridfuse,
    /// The same stages, each stored, and a call for each sink
    Unfused,
    /// A bare kernel that reads and writes as many bytes (GPU only)
    Floor,
}

impl Peer {
    fn name(self) -> &'static str {
        match self {
            Peer::Gridfuse => "gridfuse",
            Peer::Unfused => "unfused",
            Peer::Floor => "floor",
        }
    }
}

fn parse_size(text: &str) -> Result<Size> {
    match text {
        "large" | "big" => Ok(Size { rows: 16384, cols: 16384 }),
        "4k" | "4K" => Ok(Size { rows: 2160, cols: 3840 }),
        _ => {
            let (cols, rows) = text.split_once('x').context("expected `large`, `4k` or WIDTHxHEIGHT")?;
            let size = Size { rows: rows.parse()?, cols: cols.parse()? };
            ensure!(size.rows >= 16 && size.cols >= 16, "the smallest size is 16x16");
            Ok(size)
        }
    }
}

impl Options {
    fn selection(&self) -> impl Iterator<Item = (&'static Workload, Size)> {
        let chosen = WORKLOADS.iter().filter(|w| self.only.is_empty() || self.only.iter().any(|name| name == w.name));
        chosen.flat_map(|workload| workload.sizes(&self.sizes).into_iter().map(move |size| (workload, size)))
    }
}

/// Runs one step and reports its failure, a panic too, so that it does not hide the steps after it.
fn attempt(what: &str, step: impl FnOnce() -> Result<()>) -> bool {
    let outcome = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!("panicked")));
    if let Err(error) = &outcome {
        println!("# {what} FAILED: {}", format!("{error:#}").replace('\n', "\n# "));
    }
    outcome.is_ok()
}

fn print_plans(options: &Options) -> bool {
    let mut all_passed = true;
    for (workload, size) in options.selection() {
        let what = format!("{} {}", workload.name, workload.label(size));
        all_passed &= attempt(&what, || {
            for plan in trial::plans(workload, size, Form::Fused)? {
                println!("/* {what}\n{plan}*/\n{}", plan.cuda_source());
            }
            Ok(())
        });
    }
    all_passed
}

fn print_times(options: &Options) -> Result<bool> {
    let dev = Device::best()?;
    println!("# {dev}");
    if let Some(reason) = dev.fallback_reason() {
        println!("# {reason}");
    }
    let mut floor = Floor::default();
    let mut all_passed = true;
    for (workload, size) in options.selection() {
        let applies = |peer: &&Peer| match peer {
            Peer::Gridfuse => true,
            Peer::Unfused => !workload.is_matcher(),
            Peer::Floor => !workload.is_matcher() && dev.is_gpu(),
        };
        for &peer in options.peers.iter().filter(applies) {
            let (name, label) = (workload.name, workload.label(size));
            all_passed &= attempt(&format!("{name} {label} {}", peer.name()), || {
                let micros = match peer {
                    Peer::Gridfuse => trial::time(&dev, workload, size, Form::Fused)?,
                    Peer::Unfused => trial::time(&dev, workload, size, Form::Unfused)?,
                    Peer::Floor => floor.time(&dev, workload.traffic(size), timing::calls(&dev, size))?,
                };
                println!("{name}\t{label}\t{}\t{micros:.2}", peer.name());
                Ok(())
            });
        }
    }
    Ok(all_passed)
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let all_passed = match options {
        Options { first_call: Some(size), .. } => host::serve_first_call(size).map(|()| true)?,
        Options { host: Some(size), .. } => host::print_times(size)?,
        Options { plans: true, .. } => print_plans(&options),
        _ => print_times(&options)?,
    };
    Ok(if all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
