//! As many distinct expressions as a test wants, each with a known result.

use gridfuse::Result;
use gridfuse::prelude::*;

const ROWS: usize = 3;
const COLS: usize = 37;

fn pixels() -> Vec<u32> {
    (0..(ROWS * COLS) as u32).map(|index| index.wrapping_mul(2_654_435_761)).collect()
}

pub fn image(device: &Device) -> Result<Mat<u32>> {
    device.upload((ROWS, COLS), &pixels())
}

/// The binary digits of `number + 2` after the first: a different list for each number.
fn steps(number: u32) -> impl Iterator<Item = bool> {
    (0..(number + 2).ilog2()).map(move |bit| (number + 2) >> bit & 1 == 1)
}

/// Submits the sum of expression `number` over [`image`]. Each number needs a kernel of its own.
pub fn submit(device: &Device, image: &Mat<u32>, number: u32) -> Result<Pending<u64>> {
    let arena = Arena::new();
    let mut value = arena.share(image);
    for multiply in steps(number) {
        value = if multiply { arena.share(value * 3u32) } else { arena.share((value ^ 0x5au32) + 7u32) };
    }
    device.submit(sum(value))
}

pub fn expected(number: u32) -> u64 {
    let step = |value: u32, multiply| if multiply { value.wrapping_mul(3) } else { (value ^ 0x5a).wrapping_add(7) };
    pixels().into_iter().map(|pixel| u64::from(steps(number).fold(pixel, step))).sum()
}

/// Runs expression `number`, and checks its result.
pub fn check(device: &Device, image: &Mat<u32>, number: u32) -> Result<()> {
    assert_eq!(submit(device, image, number)?.wait()?, expected(number), "expression {number}");
    Ok(())
}
