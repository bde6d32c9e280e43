//! In-place updates, and each use of the old value that must be refused.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

#[test]
fn every_sink_of_an_update_sees_the_old_value() -> Result<()> {
    let dev = device();
    let old_at = |row: usize, col: usize| (row * 1001 + col) as u32;
    let (mut state, mut copy) = (dev.image(70, 1001, old_at)?, dev.zeros((70, 1001))?);
    let (total, rows, ()) =
        dev.run(update_with(&mut state, |old| (old + 5, (sum(old), max_val(old).per_row(), store(old, &mut copy)))))?;
    assert_eq!(total, (0..70_070).sum());
    assert!(rows.into_iter().eq((0..70).map(|row| Some(old_at(row, 1000)))));
    assert!(copy.to_vec()?.into_iter().eq(0..70_070) && state.to_vec()?.into_iter().eq(5..70_075));
    Ok(())
}

#[test]
fn updates_take_masks_scalars_and_company() -> Result<()> {
    let dev = device();
    let (mut a, mut b, mask) = (dev.row(&[1u8, 2, 3])?, dev.row(&[[1i16, 2]; 3])?, dev.row(&[true, false, true])?);
    dev.run((update(&mut a, |a| a * a).mask(&mask), update(&mut b, |_| [7, 8])))?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![1, 2, 9], vec![[7, 8]; 3]));
    Ok(())
}

#[test]
fn a_nested_update_sees_the_outer_old_value() -> Result<()> {
    let dev = device();
    let (mut a, mut b) = (dev.row(&[1u8, 2])?, dev.row(&[10u8, 20])?);
    dev.run(update_with(&mut a, |old_a| (old_a + 1, update(&mut b, |old_b| old_a + old_b))))?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![2, 3], vec![11, 22]));
    Ok(())
}

#[test]
fn the_old_value_cannot_leave_its_update() -> Result<()> {
    let dev = device();
    let (mut a, mut b) = (dev.row(&[1u8, 2])?, dev.row(&[3u8, 4])?);
    let mut carried = None;
    let job = update(&mut a, |old| *carried.insert(old) + 1);
    let old = carried.unwrap();
    assert_refused!(dev.run(sum(old)), OldValueEscaped);
    assert_refused!(dev.eval(old), OldValueEscaped);
    assert_refused!(dev.run(update(&mut b, |own| own + old)), OldValueEscaped);
    assert_refused!(dev.run((job, sum(old))), OldValueEscaped);
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![1, 2], vec![3, 4]));
    Ok(())
}

#[test]
fn a_shared_old_value_cannot_leave_either() -> Result<()> {
    let dev = device();
    let mut a = dev.row(&[1u8, 2])?;
    let (arena, mut carried) = (Arena::new(), None);
    let job = update(&mut a, |old| *carried.insert(arena.share(old + 1)));
    assert_refused!(dev.run((job, sum(carried.unwrap()))), OldValueEscaped);
    Ok(())
}

#[test]
fn the_old_value_cannot_be_read_at_another_pixel() -> Result<()> {
    let dev = device();
    let (mut a, square) = (dev.row(&[1u8, 0])?, dev.zeros::<u8>((2, 2))?);
    assert_refused!(dev.run(update(&mut a, |old| lut(old, old))), OldValueEscaped);
    assert_refused!(dev.run(update_with(&mut a, |old| (old, sum(&square + broadcast(old))))), OldValueEscaped);
    assert_eq!(a.to_vec()?, [1, 0]);
    Ok(())
}
