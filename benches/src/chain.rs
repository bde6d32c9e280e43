//! The gain from fusion against the length of a chain of per-pixel stages.

use anyhow::Result;
use gridfuse::prelude::*;

use crate::data::{BYTES, FLOATS, Fill};
use crate::trial::{self, Form, Trial};
use crate::{Options, Peer, UHD, attempt, check, label, open_device, print_time};

const LONGEST: usize = 16;

type Link<'a, T> = Expr<Dyn<'a, T>>;

/// One operation with one scalar, in plain Rust and as an expression.
struct Stage<T> {
    host: fn(T) -> T,
    device: for<'a> fn(&'a Arena, Link<'a, T>) -> Link<'a, T>,
}

/// A chain takes these in turn. No two neighbours can be folded into one operation.
const BYTE_STAGES: [Stage<u8>; 4] = [
    Stage { host: |x| x.saturating_add(9), device: |arena, x| arena.share(x + 9) },
    Stage { host: |x| x.abs_diff(40), device: |arena, x| arena.share(absdiff(x, 40)) },
    Stage { host: |x| x ^ 0x55, device: |arena, x| arena.share(x ^ 0x55) },
    Stage { host: |x| x.min(240), device: |arena, x| arena.share(minimum(x, 240)) },
];

const FLOAT_STAGES: [Stage<f32>; 4] = [
    Stage { host: |x| x * 1.25, device: |arena, x| arena.share(x * 1.25) },
    Stage { host: |x| (x - 0.375).abs(), device: |arena, x| arena.share(absdiff(x, 0.375)) },
    Stage { host: |x| x + 0.0625, device: |arena, x| arena.share(x + 0.0625) },
    Stage { host: |x| x.min(0.875), device: |arena, x| arena.share(minimum(x, 0.875)) },
];

struct Chain {
    name: &'static str,
    run: fn(&mut Trial, length: usize) -> Result<()>,
}

static CHAINS: [Chain; 2] = [
    Chain { name: "chain_u8", run: |trial, length| run(trial, BYTES, &BYTE_STAGES, length) },
    Chain { name: "chain_f32", run: |trial, length| run(trial, FLOATS, &FLOAT_STAGES, length) },
];

fn run<T: Scalar>(trial: &mut Trial, fill: Fill<T>, stages: &[Stage<T>], length: usize) -> Result<()> {
    let (size, form, src) = (trial.size, trial.form, trial.input(fill)?);
    let (mut done, mut next) = (trial.stage::<T>(size)?, trial.stage::<T>(size)?);
    let stages: Vec<_> = stages.iter().cycle().take(length).collect();
    let stages_a_call = if form == Form::Fused { length } else { 1 };
    trial.measure(
        trial.output::<T>(size)?,
        |queue, dst, turn| {
            for first in (0..length).step_by(stages_a_call) {
                let (arena, end) = (Arena::new(), first + stages_a_call);
                let from = arena.share(if first == 0 { src.at(turn) } else { &done });
                let value = stages[first..end].iter().fold(from, |value, stage| (stage.device)(&arena, value));
                queue.submit(store(value, if end == length { dst.at_mut(turn) } else { &mut next }))?;
                std::mem::swap(&mut done, &mut next);
            }
            Ok(())
        },
        |_, dst| check::image(dst.at(0), |row, col| stages.iter().fold(src.pixel(row, col), |x, s| (s.host)(x))),
    )
}

/// Prints the times of `chain_u8_1` to `chain_u8_16`, and likewise in `f32`.
pub fn print_times(options: &Options) -> Result<bool> {
    let (chains, dev) = (options.chosen(&CHAINS, |chain| chain.name)?, open_device()?);
    let mut all_passed = true;
    for &size in options.sizes_or(&[UHD]) {
        for (chain, length) in chains.iter().flat_map(|chain| (1..=LONGEST).map(move |length| (chain, length))) {
            let name = format!("{}_{length}", chain.name);
            all_passed &= attempt(&format!("{name} {}", label(size)), || {
                let time = |form| trial::time_with(&dev, size, form, &|trial| (chain.run)(trial, length));
                let (fused, unfused) = (time(Form::Fused)?, time(Form::Unfused)?);
                print_time(&name, size, Peer::Gridfuse.name(), fused);
                print_time(&name, size, Peer::Unfused.name(), unfused);
                println!("# {name} is {:.2} times as fast fused", unfused / fused);
                Ok(())
            });
        }
    }
    Ok(all_passed)
}

#[test]
fn chains_pass_their_own_check_in_both_forms() -> Result<()> {
    for chain in &CHAINS {
        for (form, length) in [(Form::Fused, LONGEST), (Form::Unfused, 1), (Form::Unfused, 5)] {
            trial::time_with(&Device::cpu(), Size { rows: 9, cols: 70 }, form, &|trial| (chain.run)(trial, length))?;
        }
    }
    Ok(())
}
