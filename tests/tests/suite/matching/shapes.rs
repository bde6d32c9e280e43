//! Both paths against the reference, on random shapes and on the hard cases.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::random::Campaign;
use gridfuse_tests::{architectures, device};

use super::reference::{Case, Element, Goal, measure};

const LENGTHS: [usize; 16] = [0, 1, 3, 8, 31, 32, 32, 33, 61, 64, 64, 128, 128, 129, 256, 600];
const INTEGER_NORMS: &[Norm] =
    &[Norm::Hamming, Norm::Hamming, Norm::L2, Norm::L2, Norm::L1, Norm::L2Squared, Norm::LInf];
const FLOAT_NORMS: &[Norm] = INTEGER_NORMS.split_at(2).1;
const EXTREMES: [f64; 8] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e30, -3e38, 1e19, 1e-30, 1e-44];
/// A bound on queries times train rows times length, for the emulator's sake.
const MOST_STEPS: usize = 400_000;

fn rows<T: Element>(count: usize, len: usize, mut channel: impl FnMut() -> f64) -> Vec<Vec<T>> {
    (0..count).map(|_| (0..len).map(|_| T::from_fn(&mut channel)).collect()).collect()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Values are drawn from `low..low + span`, or from a few of them so that distances tie.
fn random_case<T: Element>(rng: &mut Rng, norms: &[Norm], low: f64, span: f64) -> Result<()> {
    let (len, norm, is_float) = (pick(rng, &LENGTHS), pick(rng, norms), T::ERROR > 0.0);
    let queries = pick(rng, &[1, 2, 5, 31, 33, 128, 130, 300]);
    let trains = rng.usize(1..=(MOST_STEPS / queries / (len * T::CHANNELS).max(16)).clamp(3, 5000));
    let (levels, scale) = (pick(rng, &[2, 1 << 20, 1 << 20]), pick(rng, &[1.0, 1.0, 1.0, 1e-17, 1e-30, 1e18, 1e30]));
    let extremes = is_float && rng.u8(..4) == 0;
    let mut channel = || {
        if extremes && rng.usize(..4 * len) == 0 {
            return pick(rng, &EXTREMES);
        }
        (low + span * f64::from(rng.u32(..levels)) / f64::from(levels)) * if is_float { scale } else { 1.0 }
    };
    let (queries, mut trains) = (rows::<T>(queries, len, &mut channel), rows::<T>(trains, len, &mut channel));
    for _ in 0..trains.len() / 8 {
        let (to, source) = (rng.usize(..trains.len()), if rng.bool() { &queries } else { &trains });
        trains[to] = source[rng.usize(..source.len())].clone();
    }
    let typical = measure(norm, &queries[0], &trains[rng.usize(..trains.len())]);
    let goal = match rng.u8(..8) {
        0 => Goal::Matrix,
        1 | 2 => Goal::Within(if typical.is_nan() { f64::INFINITY } else { pick(rng, &[typical, typical, 0.0]) }),
        _ => Goal::Nearest(pick(rng, &[1, 2, 2, 3, 7, 64, 1024])),
    };
    let (pairs, density) = (queries.len() * trains.len(), pick(rng, &[1, 30, 90]));
    let mut case = Case::new(queries, trains, norm, goal);
    case.mask = (rng.u8(..3) == 0).then(|| (0..pairs).map(|_| rng.u8(..100) < density).collect());
    if rng.u8(..3) == 0 {
        case.margins = [(); 2].map(|()| (pick(rng, &[0, 1, 4, 16]), pick(rng, &[0, 3, 4, 16])));
    }
    if rng.u8(..4) == 0 {
        case.policy = case.policy.max_blocks(rng.usize(1..4));
    }
    let (size, kind) = ((case.queries.len(), case.trains.len(), len), std::any::type_name::<T>());
    println!("{size:?} of {kind}, {norm:?}, {goal:?}, masked: {}, margins {:?}", case.mask.is_some(), case.margins);
    case.check()
}

#[test]
fn random_shapes_match_the_reference() {
    let compiles = device().is_gpu() || !architectures().is_empty();
    let Campaign { first_seed, cases } = Campaign::from_env(if compiles { 16 } else { 200 });
    let fails = |&seed: &u64| {
        let rng = &mut Rng::with_seed(seed);
        print!("GRIDFUSE_FUZZ_SEED={seed} GRIDFUSE_FUZZ_CASES=1: ");
        let case = || match seed % 16 {
            0 => random_case::<i8>(rng, INTEGER_NORMS, -128.0, 256.0),
            1 => random_case::<[i16; 3]>(rng, INTEGER_NORMS, -32768.0, 65536.0),
            2 => random_case::<f64>(rng, FLOAT_NORMS, -1.0, 2.0),
            3 | 4 => random_case::<[u8; 3]>(rng, INTEGER_NORMS, 0.0, 256.0),
            5 => random_case::<[f32; 2]>(rng, FLOAT_NORMS, 100.0, 1.0),
            6..10 => random_case::<f32>(rng, FLOAT_NORMS, -1.0, 2.0),
            _ => random_case::<u8>(rng, INTEGER_NORMS, 0.0, 256.0),
        };
        catch_unwind(AssertUnwindSafe(|| { case }().unwrap())).is_err()
    };
    let failures: Vec<u64> = (0..cases).map(|index| first_seed.wrapping_add(index)).filter(fails).take(6).collect();
    assert!(failures.is_empty(), "these seeds failed: {failures:?}");
}

fn random_bytes(queries: usize, trains: usize, len: usize, norm: Norm, goal: Goal) -> Case<u8> {
    let mut rng = Rng::with_seed(1);
    let [queries, trains] = [queries, trains].map(|count| rows(count, len, || rng.u8(..).into()));
    Case::new(queries, trains, norm, goal)
}

#[test]
fn few_queries_share_many_train_rows_among_blocks() -> Result<()> {
    [(1, 2), (3, 1024), (40, 5)]
        .into_iter()
        .try_for_each(|(queries, k)| random_bytes(queries, 6000, 32, Norm::Hamming, Goal::Nearest(k)).check())
}

#[test]
fn each_train_row_may_be_nearer_than_all_before_it() -> Result<()> {
    let trains = (0..3000).map(|row| vec![3000.0 - row as f32; 4]).collect();
    Case::new(vec![vec![0.0; 4], vec![1500.5; 4]], trains, Norm::L2, Goal::Nearest(3)).check()
}

#[test]
fn more_pairs_than_the_first_try_has_room_for() -> Result<()> {
    random_bytes(150, 500, 32, Norm::Hamming, Goal::Within(150.0)).check()
}

#[test]
fn long_rows_of_extreme_bytes_are_exact() -> Result<()> {
    for (len, norm) in [(16_384, Norm::L2Squared), (70_001, Norm::L2Squared), (40_001, Norm::Hamming)] {
        let mut case = random_bytes(2, 4, len, norm, Goal::Nearest(4));
        (case.queries[0], case.trains[1]) = (vec![255; len], vec![0; len]);
        case.check()?;
    }
    Ok(())
}

#[test]
fn long_rows_of_floats_keep_their_digits() -> Result<()> {
    let mut rng = Rng::with_seed(2);
    let mut trains = rows::<f32>(3, 20_000, || 1.0 + rng.f64() * 1e-3);
    trains[1][0] = 4096.0;
    Case::new(rows(2, 20_000, || 0.0), trains, Norm::L2, Goal::Nearest(3)).check()
}

#[test]
fn near_duplicates_far_from_the_origin_rank_rightly() -> Result<()> {
    let mut rng = Rng::with_seed(3);
    for (centre, spread) in [(1e4, 1e-2), (1e17, 1e12), (1e30, 1e25), (1e-30, 1e-34), (0.0, 1e-20), (100.0, 30.0)] {
        let [queries, trains] = [9, 150].map(|count| rows::<f32>(count, 64, || centre + rng.f64() * spread));
        Case::new(queries, trains, Norm::L2, Goal::Nearest(2)).check()?;
    }
    Ok(())
}

#[test]
fn large_and_lopsided_sets() -> Result<()> {
    if std::env::var_os("GRIDFUSE_EMULATOR").is_some() {
        gridfuse_tests::skip("the emulator would take minutes");
        return Ok(());
    }
    for (queries, trains, len, norm) in
        [(1, 300_000, 32, Norm::Hamming), (50_000, 10, 8, Norm::L2), (600, 700, 32, Norm::L1)]
    {
        random_bytes(queries, trains, len, norm, Goal::Nearest(2)).check()?;
    }
    Ok(())
}

#[test]
fn the_count_of_cpu_threads_changes_nothing() -> Result<()> {
    let (dev, mut rng) = (Device::cpu(), Rng::with_seed(4));
    let pixels: Vec<f32> = (0..20_000 * 8).map(|_| rng.u8(..3) as f32 * 0.1).collect();
    let train = dev.upload((20_000, 8), &pixels)?;
    let query = train.roi(..20, ..)?;
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let sinks = || (knn_match(query, &train, Norm::L2, 9), radius_match(query, &train, Norm::LInf, 0.1));
        pool.install(|| dev.run(sinks()))
    };
    assert!(on(1)? == on(5)?);
    Ok(())
}
