//! Padded rows, raw addresses, and bytes read as another type.

use std::ptr;

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

#[test]
fn padded_rows_lose_their_padding() -> Result<()> {
    let dev = device();
    let scalars: Vec<u16> = (0..22).collect();
    let mut image = dev.upload_pitched::<[u16; 3]>((3, 2), &scalars, 16)?;
    assert_eq!(image.to_vec()?, [0, 3, 8, 11, 16, 19].map(|first| [first, first + 1, first + 2]));
    image.copy_from_pitched(&scalars, 14)?;
    image.roi_mut(1.., 1..)?.copy_from_pitched(&[90, 91, 92, 0, 93, 94, 95], 8)?;
    assert_eq!(image.to_vec()?, [0, 3, 7, 90, 14, 93].map(|first| [first, first + 1, first + 2]));
    assert_eq!(dev.upload_pitched::<u16>((5, 0), &[], 64)?.size(), (5, 0).into());

    let upload = |len: usize, pitch| dev.upload_pitched::<[u16; 3]>((3, 2), &scalars[..len], pitch);
    assert_refused!(upload(21, 16), InvalidParameter, "upload_pitched", "44 bytes", "42");
    assert_refused!(upload(22, 10), InvalidParameter, "pitch", "10 bytes", "12");
    assert_refused!(upload(22, 13), InvalidParameter, "pitch", "13 bytes");
    assert_refused!(upload(22, usize::MAX - 1), InvalidParameter, "pitch");
    Ok(())
}

#[test]
fn bytes_are_read_and_written_as_other_pixels() -> Result<()> {
    let dev = device();
    let mut bytes = dev.image(3, 8, |row, col| (row * 8 + col) as u8)?;
    let pairs = bytes.roi(1.., 1..5)?.reinterpret::<[u8; 2]>()?;
    assert_eq!((pairs.size(), dev.run(sum(pairs))?), ((2, 2).into(), [9 + 11 + 17 + 19, 10 + 12 + 18 + 20]));
    bytes.roi_mut(..2, 4..)?.reinterpret::<u32>()?.copy_from(&[0x0403_0201, 0x0807_0605])?;
    assert_eq!(bytes.roi(.., 3..)?.to_vec()?, [3, 1, 2, 3, 4, 11, 5, 6, 7, 8, 19, 20, 21, 22, 23]);
    assert_eq!(dev.row(&[true, false])?.view().reinterpret::<u8>()?.to_vec()?, [1, 0]);
    Ok(())
}

#[test]
fn reinterpret_refuses_what_would_be_unsound() -> Result<()> {
    let dev = device();
    let (bytes, mut flags) = (dev.zeros::<u8>((2, 9))?, dev.zeros::<bool>((2, 2))?);
    assert_refused!(bytes.view().reinterpret::<[u8; 2]>(), InvalidParameter, "[u8; 2]", "row of 9");
    assert_refused!(bytes.roi(..1, 1..)?.reinterpret::<u16>(), InvalidParameter, "multiple of 2");
    assert_refused!(bytes.roi(.., ..8)?.reinterpret::<u16>(), InvalidParameter, "multiple of 2");
    let cpu = Device::cpu();
    assert_eq!(cpu.zeros::<u8>((2, 9))?.roi(..1, ..8)?.reinterpret::<u16>()?.as_raw(&cpu)?.pitch % 2, 0);
    assert_refused!(bytes.view().reinterpret::<bool>(), InvalidParameter, "bool");
    assert_refused!(flags.view_mut().reinterpret::<u8>(), InvalidParameter, "bool");
    Ok(())
}

fn has_pointers() -> bool {
    let is_opencl = device().to_string().starts_with("opencl");
    if is_opencl {
        gridfuse_tests::skip("OpenCL has no pointers");
    }
    !is_opencl
}

#[test]
fn raw_addresses_lead_back_to_the_same_pixels() -> Result<()> {
    if !has_pointers() {
        return Ok(());
    }
    let dev = device();
    let (src, mut dst) = (dev.image(4, 5, |row, col| (row * 10 + col) as u16)?, dev.zeros::<u16>((3, 3))?);
    let (from, to) = (src.roi(1..3, 3..)?.as_raw(&dev)?, dst.roi_mut(1.., ..2)?.as_raw(&dev)?);
    assert_eq!((from.pitch, from.size, to.pitch), (10, (2, 2).into(), 6));
    // SAFETY: both images outlive the work, which is on the stream that they were lent to.
    let (from, to) = unsafe {
        (
            View::<u16>::from_raw(&dev, from.pointer, from.pitch, from.size)?,
            ViewMut::<u16>::from_raw(&dev, to.pointer, to.pitch, to.size)?,
        )
    };
    dev.run(store(from, to))?;
    assert_eq!(dst.to_vec()?, [0, 0, 0, 13, 14, 0, 23, 24, 0]);
    Ok(())
}

#[test]
fn raw_handles_that_cannot_be_right_are_refused() -> Result<()> {
    if !has_pointers() {
        return Ok(());
    }
    let dev = device();
    // SAFETY: each view is refused, or has no pixels.
    let view = |address, pitch, rows| unsafe {
        View::<f32>::from_raw(&dev, ptr::without_provenance(address), pitch, (rows, 4))
    };
    assert_refused!(view(0, 16, 2), InvalidParameter, "pointer", "null");
    assert_refused!(view(0x1002, 16, 2), InvalidParameter, "pointer", "0x1002");
    assert_refused!(view(usize::MAX - 15, 16, 2), InvalidParameter, "pointer", "end of memory");
    assert_refused!(view(0x1000, 12, 2), InvalidParameter, "pitch", "12");
    assert_refused!(view(0x1000, 16, 1 << 31), LimitExceeded, "rows");
    assert_eq!(view(0, 16, 0)?.to_vec()?, []);
    // SAFETY: the CPU never looks at the handle.
    assert_refused!(unsafe { Device::cpu().on_raw_stream(ptr::null_mut()) }, InvalidParameter, "CPU");
    Ok(())
}
