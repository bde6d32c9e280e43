//! Bad input gets a typed error that names the values. Nothing is written, and the device goes on.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device, skip};

#[test]
fn sizes_that_disagree() -> Result<()> {
    let dev = device();
    let (a, b, mut dst) = (dev.zeros::<u8>((2, 3))?, dev.zeros::<u8>((3, 2))?, dev.zeros::<u8>((3, 2))?);
    assert_refused!(dev.eval(&a + &b), SizeMismatch, "2x3", "3x2");
    assert_refused!(explain(&sum(select(a.gt(0), &a, &b))), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.eval(merge((&a, &b))), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.run(sum(&a).mask(&b)), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.run(distance(&a, &b, Norm::L1)), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.submit(store(&a, &mut dst)), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.run(store(&b, &mut dst).mask(&a)), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.run(update(&mut dst, |old| old + &a)), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.run(split(merge([&a]), [&mut dst])), SizeMismatch, "2x3", "3x2");
    assert_refused!(dev.eval(a.roi(..0, ..)? + b.roi(..0, ..)?), SizeMismatch, "0x3", "0x2");
    assert_eq!(dst.size(), b.size());
    Ok(())
}

#[test]
fn a_refused_call_writes_nothing() -> Result<()> {
    let dev = device();
    let (src, other, mut dst) = (dev.row(&[1u8, 2])?, dev.row(&[1u8])?, dev.row(&[7u8, 7])?);
    assert_refused!(dev.run((store(&src, &mut dst), sum(&src + &other))), SizeMismatch);
    assert_refused!(dev.run((store(&src, &mut dst), histogram(&other, Bins::each(0)))), InvalidParameter);
    assert_refused!(dst.copy_from(&[1, 2, 3]), BufferLength);
    assert_eq!(dst.to_vec()?, [7, 7]);
    dev.run(store(&src, &mut dst))?;
    assert_eq!(dst.to_vec()?, [1, 2]);
    Ok(())
}

#[test]
fn an_expression_without_a_size() -> Result<()> {
    let dev = device();
    assert_refused!(dev.run(sum(row_index() + 1)), NoSize);
    assert_refused!(dev.eval(col_index()), NoSize);
    assert_refused!(dev.run(max_val(broadcast(&dev.row(&[1u8, 2])?))), NoSize);
    Ok(())
}

#[test]
#[expect(clippy::reversed_empty_ranges)]
fn a_region_outside_the_image() -> Result<()> {
    let mut image = device().zeros::<u8>((4, 6))?;
    assert_refused!(image.roi(..5, ..), OutOfBounds, "4x6", "5");
    assert_refused!(image.roi(.., 7..), OutOfBounds, "4x6", "7");
    assert_refused!(image.roi(3..1, ..), OutOfBounds, "3..1");
    assert_refused!(image.roi(..=usize::MAX, ..), OutOfBounds);
    assert_refused!(image.roi(1..3, 1..3)?.roi(..3, ..), OutOfBounds, "2x2");
    assert_refused!(image.roi_mut(.., 2..=6), OutOfBounds, "4x6");
    Ok(())
}

#[test]
fn a_buffer_of_the_wrong_length() -> Result<()> {
    let dev = device();
    assert_refused!(dev.upload((2, 3), &[0u8; 5]), BufferLength, "2x3", "6", "5");
    assert_refused!(dev.upload((0, 3), &[0u8]), BufferLength, "0x3");
    assert_refused!(dev.zeros::<u8>((2, 3))?.roi_mut(.., 1..)?.copy_from(&[0; 6]), BufferLength, "2x2");
    Ok(())
}

#[test]
fn senseless_bins() -> Result<()> {
    let dev = device();
    let src = dev.row(&[1.0f32])?;
    let senseless = [
        (Bins::each(0), "0"),
        (Bins::even(0, 0.0..1.0), "0"),
        (Bins::even(4, 2.5..2.5), "2.5"),
        (Bins::even(4, 3.5..1.0), "3.5"),
        (Bins::even(4, f64::NAN..1.0), "NaN"),
        (Bins::even(4, 0.0..f64::INFINITY), "inf"),
        (Bins::edges(&[]), "[]"),
        (Bins::edges(&[1.0]), "1"),
        (Bins::edges(&[0.0, 2.5, 2.5]), "2.5"),
        (Bins::edges(&[0.0, 3.5, 1.5]), "1.5"),
        (Bins::edges(&[0.0, f64::NAN, 1.0]), "NaN"),
    ];
    for (bins, value) in senseless {
        assert_refused!(dev.run(histogram(&src, bins)), InvalidParameter, "histogram", value);
    }
    Ok(())
}

#[test]
fn senseless_parameters() -> Result<()> {
    let dev = device();
    let (src, mut dst) = (dev.zeros::<[u8; 3]>((4, 2))?, dev.zeros::<u8>((12, 2))?);
    assert_refused!(dev.eval(src.channel(3)), InvalidParameter, "channel", "3");
    assert_refused!(dev.run(norm(src.cast::<f32>(), Norm::Hamming)), InvalidParameter, "Hamming");
    assert_refused!(dev.run(sum(&src).write_to(dst.roi_mut(..1, ..1)?)), InvalidParameter, "1 channels", "3");
    assert_refused!(dev.run(sum(&src).per_tile((0, 2))), InvalidParameter, "0x2");
    assert_refused!(dev.run(store_planar(&src, 0, &mut dst)), InvalidParameter, "batch", "0");
    assert_refused!(dev.run(store_planar(&src, 3, &mut dst)), InvalidParameter, "batch", "3");
    assert_refused!(dev.run(store_planar(&src, 2, dst.roi_mut(..4, ..)?)), SizeMismatch, "12x2", "4x2");
    Ok(())
}

#[test]
fn memory_that_no_machine_has() -> Result<()> {
    let dev = device();
    let most = i32::MAX as usize;
    assert_refused!(dev.zeros::<u8>((most, most)), OutOfMemory, &(most * most).to_string());
    assert_refused!(dev.zeros::<[f64; 16]>((most, most)), OutOfMemory);
    assert_refused!(dev.eval(constant(1u32, (most, most))), OutOfMemory);
    assert_refused!(dev.run(sum(constant(1u8, (most, most))).per_tile((1, 1))), OutOfMemory);
    assert_eq!(dev.run(sum(&dev.row(&[1u8, 2])?))?, 3);
    Ok(())
}

#[test]
fn operands_on_another_device() -> Result<()> {
    let (gpu, cpu) = (device(), Device::cpu());
    if !gpu.is_gpu() {
        skip("needs a GPU beside the CPU");
        return Ok(());
    }
    let kind = if gridfuse_tests::is_cuda(&gpu) { "cuda" } else { "opencl" };
    let (here, mut there) = (gpu.row(&[1u8])?, cpu.zeros::<u8>((1, 1))?);
    assert_refused!(gpu.run(sum(&here + &there)), DeviceMismatch, "cpu", kind);
    assert_refused!(gpu.run(store(&here, &mut there)), DeviceMismatch, "cpu", kind);
    assert_refused!(cpu.run(sum(&here)), DeviceMismatch, "cpu", kind);
    Ok(())
}
