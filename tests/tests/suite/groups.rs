//! A result for each row, column or tile, and results that stay on the device.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

#[test]
fn the_last_tiles_are_smaller_and_locations_are_the_whole_images() -> Result<()> {
    let dev = device();
    let src = dev.image(3, 5, |row, col| (row * 10 + col) as u8)?;
    let (counts, extrema) = dev.run((count_non_zero(&src + 1).per_tile((2, 3)), min_max_loc(&src).per_tile((2, 3))))?;
    assert_eq!((counts.size(), counts.as_slice()), ((2, 2).into(), &[6, 4, 3, 2][..]));
    let corner = extrema[(1, 1)].unwrap();
    assert_eq!((corner.min_at, corner.max_at), (Point { row: 2, col: 3 }, Point { row: 2, col: 4 }));
    assert_eq!(dev.run(sum(&src).per_tile((usize::MAX, 1000)))?.as_slice(), [180]);
    Ok(())
}

#[test]
fn an_empty_image_has_a_result_for_each_row_or_column_that_it_has() -> Result<()> {
    let dev = device();
    let empty = dev.zeros::<u8>((2, 0))?;
    let (rows, cols, tiles) =
        dev.run((max_val(&empty).per_row(), sum(&empty).per_col(), sum(&empty).per_tile((1, 1))))?;
    assert_eq!((rows, cols, tiles.size()), (vec![None, None], vec![], (2, 0).into()));

    let mut sums = dev.upload((2, 1), &[7u8, 7])?;
    dev.run(sum(&empty).per_row().write_to(&mut sums))?;
    assert_eq!(sums.to_vec()?, [0, 0]);
    Ok(())
}

#[test]
fn long_thin_images_and_tiny_tiles_large() -> Result<()> {
    let dev = device();
    for (rows, cols) in [(1 << 20, 2), (2, 1 << 20), (1025, 2047)] {
        let value = |row: usize, col: usize| ((row * 31 + col * 17) % 251) as u8;
        let src = dev.image(rows, cols, value)?;
        let (by_row, by_col, by_tile) =
            dev.run((sum(&src).per_row(), sum(&src).per_col(), sum(&src).per_tile((2, 2))))?;
        let mut expected = (vec![0; rows], vec![0; cols], vec![0; rows.div_ceil(2) * cols.div_ceil(2)]);
        for (row, col) in (0..rows * cols).map(|i| (i / cols, i % cols)) {
            let tile = row / 2 * cols.div_ceil(2) + col / 2;
            for total in [&mut expected.0[row], &mut expected.1[col], &mut expected.2[tile]] {
                *total += u64::from(value(row, col));
            }
        }
        assert!((by_row, by_col, by_tile.as_slice().to_vec()) == expected, "{rows}x{cols}");
    }
    Ok(())
}

#[test]
fn write_to_casts_and_leaves_none_as_it_was() -> Result<()> {
    let dev = device();
    let src = dev.upload((3, 2), &[2.0f32, 3.0, 300.0, 400.0, f32::NAN, f32::NAN])?;
    let mut table = dev.upload((3, 3), &[9u8; 9])?;
    dev.run(mean(&src).mask(src.eq(&src)).per_row().write_to(table.roi_mut(.., ..1)?))?;
    dev.run(min_val(&src).per_row().write_to(table.roi_mut(.., 2..)?))?;
    assert_eq!(table.to_vec()?, [2, 9, 2, 255, 9, 255, 9, 9, 9]);
    Ok(())
}

#[test]
fn positions_can_stay_on_the_device() -> Result<()> {
    let dev = device();
    let src = dev.upload((2, 3), &[5i16, -9, -9, 7, 7, 0])?;
    let (mut lowest, mut highest) = (dev.zeros::<[u32; 2]>((2, 1))?, dev.zeros::<[f32; 2]>((1, 1))?);
    dev.run((arg_min(&src).per_row().write_to(&mut lowest), arg_max(&src).write_to(&mut highest)))?;
    assert_eq!((lowest.to_vec()?, highest.to_vec()?), (vec![[0, 1], [1, 2]], vec![[1.0, 0.0]]));
    Ok(())
}

#[test]
fn add_to_gathers_statistics_over_frames() -> Result<()> {
    let dev = device();
    let (mut totals, mut lit, mut bins) =
        (dev.zeros::<[f64; 2]>((1, 2))?, dev.row(&[100u32])?, dev.zeros::<u32>((1, 4))?);
    for frame in 0..3 {
        let src = dev.upload((2, 2), &[[frame, 1u8], [1, 2], [0, 3], [9, 4]])?;
        dev.run((
            sum(&src).per_col().add_to(&mut totals),
            count_non_zero(src.channel(0)).add_to(&mut lit),
            histogram(src.channel(0), Bins::each(4)).add_to(&mut bins),
        ))?;
    }
    assert_eq!((totals.to_vec()?, lit.to_vec()?), (vec![[3.0, 12.0], [30.0, 18.0]], vec![108]));
    assert_eq!(bins.to_vec()?, [4, 4, 1, 0]);
    Ok(())
}

#[test]
fn a_destination_has_the_shape_of_the_results() -> Result<()> {
    let dev = device();
    let (src, mut dst) = (dev.zeros::<u8>((5, 7))?, dev.zeros::<u32>((4, 4))?);
    assert_refused!(dev.run(sum(&src).write_to(&mut dst)), SizeMismatch, "1x1", "4x4");
    assert_refused!(dev.run(sum(&src).per_row().write_to(&mut dst)), SizeMismatch, "5x1", "4x4");
    assert_refused!(dev.run(sum(&src).per_col().add_to(&mut dst)), SizeMismatch, "1x7", "4x4");
    assert_refused!(dev.run(sum(&src).per_tile((2, 4)).write_to(&mut dst)), SizeMismatch, "3x2", "4x4");
    assert_refused!(dev.run(histogram(&src, Bins::each(16)).write_to(&mut dst)), SizeMismatch, "1x16", "4x4");
    Ok(())
}

#[test]
fn broadcast_repeats_along_unit_axes_alone() -> Result<()> {
    let dev = device();
    let (one, across, down) = (dev.row(&[100u8])?, dev.row(&[1u8, 2, 3])?, dev.upload((2, 1), &[10u8, 20])?);
    let table = constant(0u8, (2, 3)) + broadcast(&one) + broadcast(&across * 2) + broadcast(&down);
    assert_eq!(dev.pixels(table)?, [112, 114, 116, 122, 124, 126]);

    let square = dev.zeros::<u8>((4, 4))?;
    assert_refused!(dev.eval(&square + broadcast(&across)), SizeMismatch, "4x4", "1x3");
    assert_refused!(dev.eval(&square + broadcast(&down)), SizeMismatch, "4x4", "2x1");
    assert_refused!(dev.eval(&square + broadcast(square.roi(..2, ..2)?)), InvalidParameter, "2x2");
    Ok(())
}
