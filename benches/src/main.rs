//! Times each workload fused, unfused and against the memory floor.
//!
//! Prints `workload<TAB>size<TAB>peer<TAB>microseconds`, the lines that `peers/score` reads. All else
//! is on lines that start with `#`.

mod band;
mod chain;
mod check;
mod cliffs;
mod data;
mod depths;
mod dump;
mod floor;
mod host;
mod lone;
mod long_windows;
mod objects;
mod peak;
mod queue;
mod scaling;
mod staged;
mod stated;
mod sweep;
mod timing;
mod trial;
mod workloads;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{ArgGroup, Parser, ValueEnum};
use gridfuse::{Device, Plan, Size};

use floor::Floor;
use trial::Form;
use workloads::{WORKLOADS, Workload};

#[derive(Parser)]
#[command(about = "Times gridfuse's workloads on the device that GRIDFUSE_DEVICE names, else on the best one")]
#[command(group(ArgGroup::new("mode").args(["sweep", "chain", "scaling", "staged", "cliffs"])))]
struct Options {
    /// The workloads, pipelines or chains to run [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// `large`, `8k`, `4k`, `1080p` or WIDTHxHEIGHT [default: large,4k]
    #[arg(long, value_delimiter = ',', value_parser = parse_size)]
    sizes: Vec<Size>,
    /// Time pipelines that nobody tuned for, each against its floor [default sizes: 1080p,4k,8k]
    #[arg(long)]
    sweep: bool,
    /// Time chains of 1 to 16 per-pixel stages, fused and unfused [default size: 4k]
    #[arg(long, conflicts_with = "plans")]
    chain: bool,
    /// Time the workloads at each size and at ten times its pixels [default size: 4k]
    #[arg(long, conflicts_with = "plans")]
    scaling: bool,
    /// Time named pipelines and 200 seeded random chains, fused and with each stage stored [default size: 4k]
    #[arg(long)]
    staged: bool,
    /// Time unusual data, shapes and long windows, and count the kernels of moving windows [default size: 4k]
    #[arg(long, conflicts_with = "plans")]
    cliffs: bool,
    /// What to time
    #[arg(long, value_delimiter = ',', default_value = "gridfuse,unfused,floor,plain")]
    peers: Vec<Peer>,
    /// Print each fused workload's plan and CUDA source instead of timing it. Needs no GPU
    #[arg(long)]
    plans: bool,
    /// Write the CUDA and the plan of every workload and sweep pipeline to a new or empty folder. Needs no GPU
    #[arg(long, value_name = "DIR", conflicts_with_all = ["mode", "only", "peers", "plans"])]
    dump: Option<PathBuf>,
    /// Time the host instead: a warm call, a first call, and streamed frames, at 4K or at this size
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "4k", value_parser = parse_size, exclusive = true)]
    host: Option<Size>,
    /// What `--host` runs in a new process
    #[arg(long, hide = true, value_parser = parse_size)]
    first_call: Option<Size>,
    /// The pipeline that `--first-call` runs
    #[arg(long, hide = true, requires = "first_call")]
    subject: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Peer {
    /// The workload as one call
    Gridfuse,
    /// The same call, with no overlap between one call and the next (GPU only)
    Lone,
    /// The same stages, each stored, and a call for each sink
    Unfused,
    /// A bare kernel that reads and writes as many bytes (GPU only)
    Floor,
    /// The same arithmetic as a plain CUDA kernel, where a workload has one (GPU only)
    Plain,
}

impl Peer {
    fn name(self) -> &'static str {
        match self {
            Peer::Gridfuse => "gridfuse",
            Peer::Lone => "lone",
            Peer::Unfused => "unfused",
            Peer::Floor => "floor",
            Peer::Plain => "plain",
        }
    }
}

const FULL_HD: Size = Size { rows: 1080, cols: 1920 };
const UHD: Size = Size { rows: 2160, cols: 3840 };
const UHD_8K: Size = Size { rows: 4320, cols: 7680 };
const LARGE: Size = Size { rows: 16384, cols: 16384 };

fn parse_size(text: &str) -> Result<Size> {
    match text {
        "large" | "big" => Ok(LARGE),
        "8k" | "8K" => Ok(UHD_8K),
        "4k" | "4K" => Ok(UHD),
        "1080p" => Ok(FULL_HD),
        _ => {
            let (cols, rows) = text.split_once('x').context("expected `large`, `8k`, `4k`, `1080p` or WIDTHxHEIGHT")?;
            let size = Size { rows: rows.parse()?, cols: cols.parse()? };
            ensure!(size.rows >= 16 && size.cols >= 16, "the smallest size is 16x16");
            Ok(size)
        }
    }
}

impl Options {
    /// Those of `all` that `--only` names.
    fn chosen<'a, T>(&self, all: impl IntoIterator<Item = &'a T>, name: fn(&T) -> &str) -> Result<Vec<&'a T>> {
        let all: Vec<_> = all.into_iter().collect();
        let known: Vec<_> = all.iter().map(|item| name(item)).collect();
        for asked in &self.only {
            ensure!(known.contains(&asked.as_str()), "--only: `{asked}` is none of {}", known.join(", "));
        }
        let is_asked = |item: &&T| self.only.is_empty() || self.only.iter().any(|asked| asked == name(item));
        Ok(all.into_iter().filter(is_asked).collect())
    }

    fn sizes_or<'a>(&'a self, default: &'a [Size]) -> &'a [Size] {
        if self.sizes.is_empty() { default } else { &self.sizes }
    }

    fn selection(&self) -> Result<impl Iterator<Item = (&'static Workload, Size)>> {
        let (chosen, sizes) = (self.chosen(WORKLOADS, |workload| workload.name)?, self.sizes_or(&[LARGE, UHD]));
        Ok(chosen.into_iter().flat_map(|workload| workload.sizes(sizes).into_iter().map(move |size| (workload, size))))
    }
}

/// The device to time, which is named in the output.
fn open_device() -> Result<Device> {
    let dev = Device::best()?;
    println!("# {dev}");
    if let Some(reason) = dev.fallback_reason() {
        println!("# {}", reason.to_string().replace('\n', "\n# "));
    }
    Ok(dev)
}

/// A size as the peers print it: width first.
fn label(size: Size) -> String {
    format!("{}x{}", size.cols, size.rows)
}

fn print_time(name: &str, size: Size, peer: &str, micros: f64) {
    println!("{name}\t{}\t{peer}\t{micros:.2}", label(size));
}

fn print_plan(what: &str, plan: &Plan) {
    println!("/* {what}\n{plan}*/\n{}", plan.cuda_source());
}

/// Runs one step and reports its failure, a panic too, so that it does not hide the steps after it.
fn attempt(what: &str, step: impl FnOnce() -> Result<()>) -> bool {
    let outcome = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!("panicked")));
    if let Err(error) = &outcome {
        println!("# {what} FAILED: {}", format!("{error:#}").replace('\n', "\n# "));
    }
    outcome.is_ok()
}

fn print_plans(options: &Options) -> Result<bool> {
    let mut all_passed = true;
    for (workload, size) in options.selection()? {
        let what = format!("{} {}", workload.name, workload.label(size));
        all_passed &= attempt(&what, || {
            for plan in trial::plans(workload, size, Form::Fused)? {
                print_plan(&what, &plan);
            }
            Ok(())
        });
    }
    Ok(all_passed)
}

fn print_times(options: &Options) -> Result<bool> {
    let dev = open_device()?;
    let mut floor = Floor::default();
    let mut all_passed = true;
    for (workload, size) in options.selection()? {
        let applies = |peer: &&Peer| match peer {
            Peer::Gridfuse => true,
            Peer::Lone => timing::is_cuda(&dev),
            Peer::Unfused => !workload.is_arithmetic(),
            Peer::Floor => !workload.is_arithmetic() && timing::is_cuda(&dev),
            Peer::Plain => workload.plain().is_some() && timing::is_cuda(&dev),
        };
        for &peer in options.peers.iter().filter(applies) {
            let (name, label) = (workload.name, workload.label(size));
            all_passed &= attempt(&format!("{name} {label} {}", peer.name()), || {
                let micros = match peer {
                    Peer::Gridfuse => trial::time(&dev, workload, size, Form::Fused)?,
                    Peer::Lone => trial::time_lone(&dev, workload, size)?,
                    Peer::Unfused => trial::time(&dev, workload, size, Form::Unfused)?,
                    Peer::Floor => floor.time(&dev, workload.traffic(size), timing::calls(&dev, size))?,
                    Peer::Plain => workload.plain().context("it has no plain kernel")?(&dev, size)?,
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
        Options { first_call: Some(size), ref subject, .. } => {
            host::serve_first_call(subject.as_deref().unwrap_or("motion"), size).map(|()| true)?
        }
        Options { host: Some(size), .. } => host::print_times(size)?,
        Options { dump: Some(ref folder), .. } => dump::write(folder, &options)?,
        Options { sweep: true, plans: true, .. } => sweep::print_plans(&options)?,
        Options { sweep: true, .. } => sweep::print_times(&options)?,
        Options { staged: true, plans: true, .. } => staged::print_plans(&options)?,
        Options { staged: true, .. } => staged::print_times(&options)?,
        Options { cliffs: true, .. } => cliffs::print_times(&options)?,
        Options { chain: true, .. } => chain::print_times(&options)?,
        Options { scaling: true, .. } => scaling::print_times(&options)?,
        Options { plans: true, .. } => print_plans(&options)?,
        _ => print_times(&options)?,
    };
    Ok(if all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
