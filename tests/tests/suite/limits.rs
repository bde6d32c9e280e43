//! Past a documented limit a call is refused at once. Up to it, the call works.

use std::time::{Duration, Instant};

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

/// Asserts that the call uses under a second. A busy machine can stall one try, so it gets three.
#[track_caller]
pub fn promptly<T>(mut call: impl FnMut() -> T) -> T {
    let mut times = Vec::new();
    while times.len() < 3 {
        let start = Instant::now();
        let result = call();
        if start.elapsed() < Duration::from_secs(1) {
            return result;
        }
        times.push(start.elapsed());
    }
    panic!("the call took {times:?}")
}

/// `steps` additions, each of a column index, so that none can be folded away.
fn chain<'a>(arena: &'a Arena, src: &'a Mat<u32>, steps: usize) -> Expr<Dyn<'a, u32>> {
    (0..steps).fold(arena.share(src), |stage, _| arena.share(stage + col_index()))
}

#[test]
fn rows_and_columns() -> Result<()> {
    let dev = device();
    let past = 1 << 31;
    for size in [(past, 1), (1, past), (past, 0), (usize::MAX, usize::MAX)] {
        assert_refused!(promptly(|| dev.zeros::<u8>(size)), LimitExceeded, "2147483647");
        assert_refused!(promptly(|| dev.upload::<u8>(size, &[])), LimitExceeded, "2147483647");
        assert_refused!(promptly(|| dev.run(sum(constant(1u8, size)))), LimitExceeded, "2147483647");
    }
    assert_eq!(dev.zeros::<u8>((past - 1, 0))?.size().rows, past - 1);
    Ok(())
}

#[test]
fn histogram_bins() -> Result<()> {
    let dev = device();
    let src = dev.row(&[0u32])?;
    for count in [(1 << 24) + 1, usize::MAX] {
        assert_refused!(promptly(|| dev.run(histogram(&src, Bins::each(count)))), LimitExceeded, "16777216");
        assert_refused!(promptly(|| dev.run(histogram(&src, Bins::even(count, 0.0..1.0)))), LimitExceeded, "16777216");
    }
    Ok(())
}

#[test]
fn the_most_bins_work_large() -> Result<()> {
    let dev = device();
    let last = (1 << 24) - 1;
    let bins = dev.run(histogram(&dev.row(&[last, 0, last, last + 1])?, Bins::each(1 << 24)))?;
    assert_eq!((bins.len(), bins[0], bins[last as usize], bins.iter().sum::<u64>()), (1 << 24, 1, 2, 3));
    Ok(())
}

#[test]
fn a_chain_of_a_million_nodes_is_refused() -> Result<()> {
    let dev = device();
    let (src, arena) = (dev.row(&[1u32, 2])?, Arena::new());
    let stage = chain(&arena, &src, 1_000_000);
    assert_refused!(promptly(|| dev.0.run(sum(stage))), LimitExceeded, "100000");
    assert_refused!(promptly(|| dev.0.eval(stage)), LimitExceeded, "100000");
    assert_refused!(promptly(|| explain(&sum(stage))), LimitExceeded, "100000");
    assert_eq!(dev.run(sum(&src))?, 3);
    Ok(())
}

#[test]
fn a_chain_of_twenty_thousand_nodes_works_large() -> Result<()> {
    let dev = device();
    let (src, arena) = (dev.row(&[1u32, 2, 3])?, Arena::new());
    assert_eq!(dev.pixels(chain(&arena, &src, 20_000))?, [1, 20_002, 40_003]);
    Ok(())
}

#[test]
fn a_value_reused_at_every_level_costs_one_node_a_level() -> Result<()> {
    let dev = device();
    let (src, arena) = (dev.row(&[3u32, 1000])?, Arena::new());
    let stage = (0..60).fold(arena.share(&src), |x, _| arena.share(x * x + x));
    assert_eq!(promptly(|| explain(&sum(stage)))?.launches(), 1);
    let expected = [3u32, 1000].map(|x| (0..60).fold(x, |x, _| x.wrapping_mul(x).wrapping_add(x)));
    assert_eq!(dev.pixels(stage)?, expected);
    Ok(())
}
