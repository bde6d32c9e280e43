//! The three laws. Fused, unfused, CPU and GPU are each held against the model, and so against each other:
//! bit for bit, but for NaN payloads and the order of float sums.

use std::sync::LazyLock;

use fastrand::Rng;
use gridfuse::{Device, Policy};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::run;
use crate::model::{Action, Case, Evaluator, Expected, Grouping, Id, Num, Sink};
use crate::{Tester, device};

/// With a pixel to each chunk, so many pixels give work to more than a warp of small blocks.
pub const PIXELS_FOR_MANY_BLOCKS: usize = 10_000;

type Numbers<T> = Vec<Vec<T>>;

fn expected(case: &Case) -> Numbers<Expected> {
    let mut evaluator = Evaluator::new(&case.tree);
    case.sinks.iter().map(|sink| sink.expected(&mut evaluator)).collect()
}

fn hold(
    dev: &Tester,
    case: &Case,
    staged: &dyn Fn(Id) -> bool,
    expected: &Numbers<Expected>,
) -> Result<Numbers<Num>, String> {
    let results = run(dev, &[case], staged).map_err(|error| format!("on {}: {error}", dev.0))?.remove(0);
    compare(dev, &results, expected).map(|()| results)
}

fn compare(dev: &Tester, results: &Numbers<Num>, expected: &Numbers<Expected>) -> Result<(), String> {
    for (sink, (found, expected)) in results.iter().zip(expected).enumerate() {
        let mut wrong =
            found.iter().zip(expected).enumerate().filter(|(_, (found, expected))| !expected.allows(**found));
        let problem = match wrong.next() {
            Some((index, (number, right))) => {
                format!("number {index} of {} is {number:?}, not {right:?}; {} more differ", found.len(), wrong.count())
            }
            None if found.len() != expected.len() => format!("{} numbers, not {}", found.len(), expected.len()),
            None => continue,
        };
        return Err(format!("on {}: sink {sink}: {problem}", dev.0));
    }
    Ok(())
}

/// Runs a case on a device, and panics if it differs from the model.
#[track_caller]
pub fn check(dev: &Tester, case: &Case) {
    if let Err(problem) = hold(dev, case, &|_| false, &expected(case)) {
        panic!("{problem}\n{case:?}");
    }
}

/// Holds the three laws on the CPU, and on [`device`] if that is a GPU. The seed picks the stages and the policy.
pub fn check_laws(case: &Case, seed: u64) -> Result<(), String> {
    static THREE_THREADS: LazyLock<ThreadPool> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let (expected, mut rng) = (expected(case), Rng::with_seed(seed));
    let bits = rng.u64(..);
    let staged = |id: Id| bits >> (id.0 % 64) & 1 == 1;
    let (policy, unfused_too) = (policy(case, &mut rng), rng.u32(..8) == 0);

    let laws_on = |dev: &Tester, unfused_too: bool| {
        let first = hold(dev, case, &|_| false, &expected)?;
        let again = THREE_THREADS
            .install(|| run(dev, &[case], &|_| false))
            .map_err(|error| format!("rerun: {error}"))?
            .remove(0);
        let bits =
            |results: &Numbers<Num>| results.concat().into_iter().map(|n| n.float().to_bits()).collect::<Vec<_>>();
        if again != first || bits(&again) != bits(&first) {
            return Err(format!("on {}: a rerun gave other bits", dev.0));
        }
        if unfused_too {
            let nodes: Vec<_> = (0..case.tree.nodes.len()).map(Id).filter(|&id| staged(id)).collect();
            hold(dev, case, &staged, &expected)
                .map_err(|problem| format!("with `eval` around {nodes:?}: {problem}"))?;
        }
        Ok(())
    };
    laws_on(&Tester(Device::cpu()), true)?;
    if device().is_gpu() {
        // Each stage costs a compile here, so only some cases have them.
        let dev = Tester(device().with_policy(policy));
        laws_on(&dev, unfused_too).map_err(|problem| format!("{policy:?}: {problem}"))?;
    }
    Ok(())
}

/// Runs some cases as one batch, on the CPU and on [`device`] if that is a GPU, and holds each against the model.
pub fn check_batch(cases: &[Case], seed: u64) -> Result<(), String> {
    let (items, expected) = (Vec::from_iter(cases), Vec::from_iter(cases.iter().map(expected)));
    let policy = policy(&cases[0], &mut Rng::with_seed(seed));
    for dev in
        [Tester(Device::cpu())].into_iter().chain(device().is_gpu().then(|| Tester(device().with_policy(policy))))
    {
        let batched = || run(&dev, &items, &|_| false).map_err(|error| format!("a batch on {}: {error}", dev.0));
        let first = batched()?;
        for (item, (results, expected)) in first.iter().zip(&expected).enumerate() {
            compare(&dev, results, expected)
                .map_err(|problem| format!("{policy:?}: item {item}: {problem}\n{:?}", cases[item]))?;
        }
        if batched()? != first {
            return Err(format!("on {}: a rerun of a batch gave other bits", dev.0));
        }
    }
    Ok(())
}

fn policy(case: &Case, rng: &mut Rng) -> Policy {
    let mut policy = Policy::default();
    let is_large_fold = |sink: &Sink| {
        let is_large = case.tree[sink.src].size.is_some_and(|size| size.rows * size.cols >= PIXELS_FOR_MANY_BLOCKS);
        is_large && matches!(sink.action, Action::Reduce(_, Grouping::Whole, _))
    };
    // The last block folds the states of the others, one to a thread. An odd count above 32 leaves a later warp partly
    // filled. Blocks must be small for so many to fit on a small chip.
    if case.sinks.iter().any(is_large_fold) && rng.u32(..4) != 0 {
        let threads = [64, 64, 96, 128][rng.usize(..4)];
        let blocks = rng.usize(33..threads + 16) | 1;
        return policy.threads_per_block(threads).blocks_per_multiprocessor(32).max_blocks(blocks).pixels_per_thread(1);
    }
    if rng.u32(..3) == 0 {
        policy = policy.threads_per_block(32 * [1, 2, 3, 8, 32][rng.usize(..5)]);
    }
    if rng.u32(..4) == 0 {
        policy = if rng.bool() {
            policy.max_blocks(rng.usize(1..4))
        } else {
            policy.blocks_per_multiprocessor(rng.usize(1..4))
        };
    }
    if rng.u32(..4) == 0 {
        policy = policy.pixels_per_thread(1 << rng.u32(..5));
    }
    policy
}
