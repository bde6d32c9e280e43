//! The features `image` and `ndarray`.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};
use image::{GrayAlphaImage, ImageBuffer, Luma, Rgb, Rgba32FImage};
use ndarray::{Array2, Array3, Axis, array, s};

#[test]
fn images_keep_their_axes_and_channels() -> Result<()> {
    let dev = device();
    let rgb = ImageBuffer::from_fn(3, 2, |x, y| Rgb([x as u16, y as u16, 999]));
    let uploaded = dev.upload_image(&rgb)?;
    assert_eq!((uploaded.size(), uploaded.roi(1.., 2..)?.to_vec()?), ((2, 3).into(), vec![[2, 1, 999]]));
    assert_eq!(uploaded.to_image()?, rgb);
    assert_eq!(uploaded.roi(.., 1..2)?.to_image::<Rgb<u16>>()?.into_raw(), [1, 0, 999, 1, 1, 999]);

    let longer_than_needed = ImageBuffer::<Luma<u8>, _>::from_raw(1, 2, &[5, 6, 7][..]).unwrap();
    assert_eq!(dev.upload_image(&longer_than_needed)?.to_vec()?, [5, 6]);
    assert_eq!(dev.upload_image(&GrayAlphaImage::from_pixel(1, 1, [1, 2].into()))?.to_vec()?, [[1, 2]]);
    let empty = Rgba32FImage::new(0, 4);
    assert_eq!(dev.upload_image(&empty)?.to_image()?, empty);
    Ok(())
}

#[test]
fn arrays_may_have_any_strides() -> Result<()> {
    let dev = device();
    let (plane, row) = (Array2::from_shape_fn((5, 6), |(row, col)| (row * 10 + col) as i16), array![1, 2, 3]);
    let cuts = [s![.., ..], s![1..;2, 1..4], s![..;-1, ..], s![.., ..;-2], s![.., 2..3], s![2..3, ..;2], s![..0, ..]];
    for view in cuts.map(|cut| plane.slice(cut)).into_iter().chain([plane.t(), row.broadcast((4, 3)).unwrap()]) {
        assert_eq!(dev.upload_array2(view)?.to_array2()?, view, "strides {:?}", view.strides());
    }

    let cube = Array3::from_shape_fn((3, 4, 3), |(row, col, channel)| (row * 100 + col * 10 + channel) as f32);
    let cuts = [s![.., .., ..], s![1.., 1..3, ..], s![.., .., ..;-1], s![.., ..;2, ..]];
    for view in cuts.map(|cut| cube.slice(cut)).into_iter().chain([cube.view().permuted_axes([1, 2, 0])]) {
        let image: Mat<[f32; 3]> = dev.upload_array3(view)?;
        let lanes = view.lanes(Axis(2)).into_iter().map(|pixel| [pixel[0], pixel[1], pixel[2]]);
        assert_eq!(image.to_vec()?, lanes.collect::<Vec<_>>(), "strides {:?}", view.strides());
        assert_eq!(image.roi(1.., 1..)?.to_array3()?, view.slice(s![1.., 1.., ..]));
    }

    assert_refused!(dev.upload_array3::<f32, 4>(&cube), InvalidParameter, "3 channels", "4");
    assert_refused!(dev.upload_array2(row.broadcast((1 << 31, 3)).unwrap()), LimitExceeded, "rows");
    Ok(())
}
