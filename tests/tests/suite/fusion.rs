//! What shares a launch, what is read once, and what compiles anew.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{alone, device};

#[test]
fn sinks_over_one_size_read_each_input_once() -> Result<()> {
    let dev = device();
    let (a, b, mut dst) = (dev.zeros::<[u8; 3]>((10, 20))?, dev.zeros::<f32>((10, 20))?, dev.zeros((10, 20))?);
    let plan = explain(&(store(a.channel(1).cast::<f32>() * &b, &mut dst), sum(&a), max_val(&b).mask(a.channel(0))))?;
    assert_eq!((plan.launches(), plan.bytes_read(), plan.bytes_written()), (1, 200 * 7, 200 * 4));
    assert!(plan.cuda_source().contains("__global__") && !plan.cuda_source().contains("#include"));
    Ok(())
}

#[test]
fn shared_work_is_computed_once() -> Result<()> {
    let src = device().zeros::<f32>((10, 20))?;
    let root = sqrt(&src);
    let roots = |plan: Plan| plan.to_string().to_lowercase().matches("sqrt").count();
    assert_eq!(roots(explain(&(sum(root), max_val(root), mean(sqrt(&src) + root)))?), 1);
    Ok(())
}

#[test]
fn other_sizes_get_launches_of_their_own() -> Result<()> {
    let dev = device();
    let (wide, tall) = (dev.image(2, 3, |_, _| 1u8)?, dev.image(3, 2, |_, _| 2u8)?);
    let sinks = (sum(&wide), sum(&tall), max_val(&wide), max_val(&tall));
    assert_eq!(explain(&sinks)?.launches(), 2);
    assert_eq!(dev.run(sinks)?, (6, 12, Some(1), Some(2)));
    Ok(())
}

#[test]
fn tuples_arrays_vecs_and_options_nest() -> Result<()> {
    let dev = device();
    let src = dev.row(&[1u8, 2, 3, 4])?;
    let above = |level: u8| count_non_zero(src.gt(level));
    let sinks = ((0..3).map(above).collect::<Vec<_>>(), [Some(above(3)), None], (sum(&src), vec![Some(max_val(&src))]));
    assert_eq!(explain(&sinks)?.launches(), 1);
    assert_eq!(dev.run(sinks)?, (vec![4, 3, 2], [Some(1), None], (10, vec![Some(Some(4))])));

    let nothing = ((0..0).map(above).collect::<Vec<_>>(), Some(0).filter(|&level| level > 0).map(above));
    assert_eq!(explain(&nothing)?.launches(), 0);
    assert_eq!(dev.run(nothing)?, (vec![], None));

    let at = above;
    let twelve = dev.run((at(0), at(1), at(2), at(3), at(4), at(5), at(5), at(4), at(3), at(2), at(1), at(0)))?;
    assert_eq!(twelve, (4, 3, 2, 1, 0, 0, 0, 0, 1, 2, 3, 4));
    Ok(())
}

#[test]
fn scalars_that_happen_to_be_equal_stay_apart() -> Result<()> {
    let dev = device();
    let (src, other) = (dev.row(&[10i32])?, dev.row(&[20i32])?);
    for (gain, offset) in [(2, 2), (2, 3), (0, 1), (1, 0)] {
        assert_eq!(dev.run(sum(&src * gain + offset))?, i64::from(10 * gain + offset));
    }
    for (right, expected) in [(&src, 0), (&other, -10), (&src, 0)] {
        assert_eq!(dev.run(sum(&src - right))?, expected);
    }
    Ok(())
}

#[test]
fn a_new_threshold_image_or_size_compiles_nothing() -> Result<()> {
    alone(&[], || {
        let dev = device();
        let count_above = |rows: usize, cols: usize, level: u8| {
            let src = dev.image(rows, cols, |_, col| col as u8)?;
            let before = dev.stats();
            let (count, bins) =
                dev.run((count_non_zero(src.gt(level)), histogram(&src, Bins::even(2, 0.0..level.into()))))?;
            assert_eq!((count, bins[0]), ((rows * (cols - 1 - level as usize)) as u64, rows as u64 * level as u64 / 2));
            let after = dev.stats();
            let misses = (after.compiles + after.disk_hits) - (before.compiles + before.disk_hits);
            Ok((after.launches - before.launches, misses, after.memory_hits - before.memory_hits))
        };
        assert_eq!(count_above(64, 64, 10)?, (1, 1, 0));
        for (rows, cols, level) in [(64, 64, 10), (64, 64, 20), (100, 256, 30), (37, 101, 40)] {
            assert_eq!(count_above(rows, cols, level)?, (1, 0, 1), "{rows}x{cols} above {level}");
        }

        let launches = dev.stats().launches;
        assert_eq!(dev.run(sum(constant(1u8, (0, 5))))?, 0);
        assert_eq!(dev.stats().launches, launches);
        Ok(())
    })
}
