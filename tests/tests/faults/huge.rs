//! Sizes at which a 32-bit index or a grid dimension overflows. Only a real GPU is quick enough.

use gridfuse::Result;
use gridfuse::prelude::*;
use gridfuse_tests::skip;

use crate::support::{cuda, is_emulated};

const MARK: u8 = 200;

/// On a GPU with room for `gigabytes`, checks reductions, stores, views and copies on an image of ones with one mark.
fn check(rows: usize, cols: usize, gigabytes: usize) -> Result<()> {
    let Some(_turn) = cuda() else { return Ok(()) };
    let device = Device::best()?;
    if is_emulated() || device.zeros::<u8>((gigabytes, 1 << 30)).is_err() {
        skip(&format!("needs a real GPU with {gigabytes} GiB free"));
        return Ok(());
    }
    let pixels = rows as u64 * cols as u64;
    let mark = Point { row: rows - 1, col: cols - 1 };
    let mut image = device.eval(constant(1u8, (rows, cols)))?;
    image.roi_mut(mark.row.., mark.col..)?.copy_from(&[MARK])?;

    let (total, count, extrema, counts) =
        device.run((sum(&image), count_non_zero(&image), min_max_loc(&image), histogram(&image, Bins::each(256))))?;
    assert_eq!((total, count), (pixels - 1 + u64::from(MARK), pixels));
    assert_eq!(extrema.map(|found| (found.min_at, found.max_at)), Some((Point { row: 0, col: 0 }, mark)));
    assert_eq!((counts[1], counts[usize::from(MARK)]), (pixels - 1, 1));

    let one = image.cast::<u64>().gt(0u64).cast::<u64>();
    let sums = device.run((sum(one * row_index().cast::<u64>()), sum(one * col_index().cast::<u64>())))?;
    assert_eq!(sums, (pixels * (rows as u64 - 1) / 2, pixels * (cols as u64 - 1) / 2));

    // Without its first column the image is pitched and misaligned.
    device.run(update(image.roi_mut(.., 1..)?, |old| old + 2u8))?;
    let inner = pixels - rows as u64;
    assert_eq!(device.run(sum(image.roi(.., 1..)?))?, 3 * inner - 1 + u64::from(MARK));
    assert_eq!(image.roi(.., ..1)?.to_vec()?, vec![1; rows]);

    let mut host = device.eval(&image + 1u8)?.to_vec()?;
    assert_eq!(host.pop(), Some(MARK + 3));
    host.push(4);
    let mut row = vec![4; cols];
    row[0] = 2;
    assert!(host.chunks(cols).all(|found| found == row));
    image.copy_from(&host)?;
    assert_eq!(device.run(sum(&image))?, 4 * inner + 2 * rows as u64);
    Ok(())
}

#[test]
fn more_than_2_to_the_32_pixels() -> Result<()> {
    check(65_601, 65_539, 9)
}

#[test]
fn two_million_rows_of_two_columns() -> Result<()> {
    check(2_000_000, 2, 1)
}

#[test]
fn one_row_of_2_to_the_30() -> Result<()> {
    check(1, 1 << 30, 3)
}

#[test]
fn rows_of_more_than_2_to_the_32_bytes() -> Result<()> {
    let Some(_turn) = cuda() else { return Ok(()) };
    let (device, cols) = (Device::best()?, (1 << 29) + 3);
    let Some(Ok(mut image)) = (!is_emulated()).then(|| device.zeros::<u64>((2, cols))) else {
        skip("needs a real GPU with 9 GiB free");
        return Ok(());
    };
    device.run(store(col_index().cast::<u64>() + row_index().cast::<u64>(), &mut image))?;
    let last = cols as u64 - 1;
    assert_eq!(device.run(sum(&image))?, (last + 1) * (last + 1));
    assert_eq!(image.roi(.., cols - 2..)?.to_vec()?, [last - 1, last, last, last + 1]);
    image.roi_mut(.., cols - 1..)?.copy_from(&[0, 1 << 40])?;
    let extrema = device.run(min_max_loc(image.roi(.., 1..)?))?.unwrap();
    assert_eq!((extrema.min_at, extrema.max_at), (Point { row: 0, col: cols - 2 }, Point { row: 1, col: cols - 2 }));
    Ok(())
}
