//! Copies that the host does not wait for.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

#[test]
fn frames_keep_their_order_through_three_streams() -> Result<()> {
    let dev = device();
    let (up, down, size) = (dev.new_stream()?, dev.new_stream()?, (30, 100));
    let slot = || -> Result<_> {
        Ok((dev.pinned::<u32>(size)?, dev.zeros(size)?, dev.zeros(size)?, dev.pinned::<u32>(size)?))
    };
    let mut slots = [slot()?, slot()?];
    for turn in 0..40u32 {
        let (input, frame, result, output) = &mut slots[turn as usize % 2];
        // Most turns take no result, so that the streams are free to run far apart.
        if turn % 7 == 0 {
            assert_eq!(output.pixels()?, [turn.saturating_sub(1); 3000]);
        }
        input.pixels_mut()?.fill(turn);
        up.upload_async(input, &mut *frame)?;
        dev.run(store(&*frame + 1, &mut *result))?;
        down.download_async(&*result, output)?;
    }
    Ok(())
}

#[test]
fn a_host_image_passes_between_streams_and_views() -> Result<()> {
    let dev = device();
    let src = dev.image(3, 4, |row, col| [row as u8, col as u8, 7])?;
    let (mut host, mut dst) = (dev.pinned((2, 1))?, dev.zeros((3, 2))?);
    let (first, second) = (dev.new_stream()?, dev.new_stream()?);
    first.download_async(src.roi(1.., 2..3)?, &mut host)?;
    second.upload_async(&host, dst.roi_mut(..2, 1..)?)?;
    drop((src, host));
    assert_eq!(dst.to_vec()?, [[0; 3], [1, 2, 7], [0; 3], [2, 2, 7], [0; 3], [0; 3]]);
    Ok(())
}

#[test]
fn host_images_may_be_empty_but_must_fit() -> Result<()> {
    let dev = device();
    let (mut host, mut empty) = (dev.pinned::<f64>((0, 3))?, dev.zeros((0, 3))?);
    dev.upload_async(&host, &mut empty)?;
    dev.download_async(&empty, &mut host)?;
    assert_eq!((host.size(), host.pixels()?), ((0, 3).into(), &[][..]));
    assert_refused!(dev.upload_async(&host, &mut dev.zeros((1, 3))?), SizeMismatch, "upload_async", "0x3", "1x3");
    assert_refused!(dev.pinned::<u8>((1 << 31, 1)), LimitExceeded, "pinned");
    assert_refused!(dev.pinned::<[f64; 16]>((1 << 30, 1 << 30)), OutOfMemory, "host");
    Ok(())
}
