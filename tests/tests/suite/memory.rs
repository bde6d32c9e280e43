//! `Mat`s, views, and the sinks that copy bits.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;

#[test]
fn pixels_come_back_as_they_went() -> Result<()> {
    let dev = device();
    let mut image = dev.zeros::<[i16; 2]>((2, 2))?;
    assert_eq!((image.size(), image.to_vec()?), (Size { rows: 2, cols: 2 }, vec![[0, 0]; 4]));
    let pixels = [[1, -1], [2, -2], [3, -3], [i16::MAX, i16::MIN]];
    image.copy_from(&pixels)?;
    assert_eq!(image.to_vec()?, pixels);
    assert_eq!(dev.row(&[true, false, true])?.to_vec()?, [true, false, true]);
    Ok(())
}

#[test]
fn zeros_are_zero_in_reused_memory() -> Result<()> {
    let dev = device();
    for _ in 0..4 {
        drop(dev.upload((100, 100), &[255u8; 10_000])?);
        assert_eq!(dev.zeros::<u8>((100, 100))?.to_vec()?, [0; 10_000]);
    }
    Ok(())
}

#[test]
fn a_view_of_a_view_counts_from_its_own_corner() -> Result<()> {
    let dev = device();
    let mut image = dev.image(4, 5, |row, col| (row * 10 + col) as u8)?;
    let view = image.roi(1..=3, 1..4)?;
    assert_eq!((view.size(), view.roi(1.., ..2)?.to_vec()?), ((3, 3).into(), vec![21, 22, 31, 32]));
    image.roi_mut(1..3, 3..)?.copy_from(&[1, 2, 3, 4])?;
    assert_eq!(image.roi(..3, 2..)?.to_vec()?, [2, 3, 4, 12, 1, 2, 22, 3, 4]);
    Ok(())
}

#[test]
fn an_empty_image_is_valid() -> Result<()> {
    let dev = device();
    let parent = dev.zeros::<u8>((3, 3))?;
    let (no_rows, no_cols) = (dev.zeros::<u8>((0, 7))?, dev.upload::<u8>((7, 0), &[])?);
    for empty in [no_rows.roi(.., ..)?, no_cols.roi(.., ..)?, parent.roi(3.., 3..)?, parent.roi(.., 1..1)?] {
        let sinks =
            (sum(empty), min_max_loc(empty), mean(empty), histogram(empty, Bins::each(2)), norm(empty, Norm::L2));
        assert_eq!(explain(&sinks)?.launches(), 0);
        assert_eq!(dev.run(sinks)?, (0, None, None, vec![0, 0], 0.0));
        let copy = dev.eval(empty + 1)?;
        assert_eq!((copy.size(), copy.to_vec()?), (empty.size(), vec![]));
    }
    Ok(())
}

#[test]
fn a_masked_store_leaves_the_other_pixels() -> Result<()> {
    let dev = device();
    let (mask, mut dst) = (dev.row(&[0i16, 256, -1, 0])?, dev.row(&[[9u8; 3]; 4])?);
    dev.run(store(constant([1u8, 2, 3], (1, 4)), &mut dst).mask(&mask))?;
    assert_eq!(dst.to_vec()?, [[9, 9, 9], [1, 2, 3], [1, 2, 3], [9, 9, 9]]);
    Ok(())
}

#[test]
fn copies_keep_nan_payloads() -> Result<()> {
    let dev = device();
    let bits = |i: usize| [0x7f80_0001u32, 0xffc1_2345, 0x8000_0000, 0x7fff_ffff, 1][i % 5];
    let pairs = dev.image(1, 50, |_, col| [col, col + 1].map(|i| f32::from_bits(bits(i))))?;
    let (mut first, mut second) = (dev.zeros((1, 50))?, dev.zeros((1, 50))?);
    dev.run(split(&pairs, [&mut first, &mut second]))?;
    let swapped = dev.pixels(merge((&second, &first)))?;
    assert!(swapped.iter().enumerate().all(|(i, pair)| pair.map(f32::to_bits) == [bits(i + 1), bits(i)]));
    Ok(())
}

#[test]
fn half_floats_round_once_and_come_back() -> Result<()> {
    let dev = device();
    let values = [0.1f32, -2049.0, 2051.0, 65519.0, 65520.0, 6e-8, 2e-8, 257.0, 259.0, f32::MAX, -0.0];
    let src = dev.row(&values)?;
    let (halves, brains) = (dev.eval(src.cast::<f16>())?, dev.eval(src.cast::<bf16>())?);
    assert_eq!(halves.to_vec()?, values.map(f16::from_f32));
    assert_eq!(brains.to_vec()?, values.map(bf16::from_f32));
    let back = dev.pixels(merge((halves.cast::<f32>(), brains.cast::<f32>())))?;
    assert_eq!(back, values.map(|value| [f16::from_f32(value).to_f32(), bf16::from_f32(value).to_f32()]));
    Ok(())
}

/// Splits a view into views and merges them in reverse, dense and at an odd offset.
fn round_trip<T: Scalar + From<u8>, const N: usize>() -> Result<()> {
    let dev = device();
    let pixel =
        |row: usize, col: usize| std::array::from_fn::<T, N, _>(|c| T::from((row * 91 + col * 7 + c * 29) as u8));
    for (rows, cols, left) in [(3, 112, 0), (3, 77, 3), (2, 1031, 3)] {
        let src = dev.image(rows, left + cols, pixel)?;
        let mut planes = (0..N).map(|_| dev.zeros::<T>((rows, left + cols))).collect::<Result<Vec<_>>>()?;
        let mut views = planes.iter_mut().map(|plane| plane.roi_mut(.., left..).unwrap());
        dev.run(split(src.roi(.., left..)?, std::array::from_fn::<_, N, _>(|_| views.next().unwrap())))?;

        let reversed = std::array::from_fn::<_, N, _>(|c| planes[N - 1 - c].roi(.., left..).unwrap());
        let mut dst = dev.zeros::<[T; N]>(src.size())?;
        dev.run(store(merge(reversed), dst.roi_mut(.., left..)?))?;
        for (i, found) in dst.to_vec()?.into_iter().enumerate() {
            let (row, col) = (i / (left + cols), i % (left + cols));
            let expected = std::array::from_fn(|c| if col < left { T::from(0) } else { pixel(row, col)[N - 1 - c] });
            assert_eq!(found, expected, "({row}, {col}) of {rows}x{cols} from column {left}");
        }
    }
    Ok(())
}

#[test]
fn split_and_merge_take_one_to_sixteen_channels() -> Result<()> {
    round_trip::<u8, 1>()?;
    round_trip::<u8, 2>()?;
    round_trip::<u8, 7>()?;
    round_trip::<u8, 16>()
}

#[test]
fn split_and_merge_take_wide_channels() -> Result<()> {
    round_trip::<i16, 5>()?;
    round_trip::<f32, 4>()?;
    round_trip::<f64, 16>()
}

#[test]
fn store_planar_writes_nchw() -> Result<()> {
    let dev = device();
    for (batch, rows, cols) in [(1, 2, 3), (3, 5, 37), (4, 1, 64), (2, 33, 130)] {
        let value = |row: usize, col: usize, c: usize| (row * 1000 + col * 4 + c) as f32;
        let src = dev.image(batch * rows, cols, |row, col| [0, 1, 2].map(|c| value(row, col, c)))?;
        let mut tensor = dev.zeros::<f32>((batch * 3 * rows, cols))?;
        dev.run(store_planar(&src, batch, &mut tensor))?;
        for (i, found) in tensor.to_vec()?.into_iter().enumerate() {
            let (plane, row, col) = (i / cols / rows, i / cols % rows, i % cols);
            assert_eq!(found, value(plane / 3 * rows + row, col, plane % 3), "{batch} of {rows}x{cols}: {i}");
        }
    }
    Ok(())
}
