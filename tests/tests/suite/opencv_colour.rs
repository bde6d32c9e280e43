//! Colour conversions against OpenCV, on the corners of the RGB cube and on random colours.

use bytemuck::Pod;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::fixtures::{opencv, opencv_image};
use gridfuse_tests::{assert_refused, device};

fn fixture<T: Pixel + Pod>(name: &str) -> Result<Mat<T>> {
    let (size, pixels) = opencv_image(name);
    device().upload(size, &pixels)
}

/// `circle` is the period of the first channel, if that is a hue.
#[track_caller]
fn assert_within<T: Scalar + Pod + Into<f64>>(name: &str, found: &[[T; 3]], tolerance: f64, circle: Option<f64>) {
    let expected = opencv::<[T; 3]>(name);
    assert_eq!(found.len(), expected.len(), "{name}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let mut errors = [0, 1, 2].map(|channel| (found[channel].into() - expected[channel].into()).abs());
        errors[0] = circle.map_or(errors[0], |circle| errors[0].min(circle - errors[0]));
        assert!(errors.iter().all(|&error| error <= tolerance), "{name}[{index}]: {found:?}, not {expected:?}");
    }
}

/// Converts the fixture's colours to a space, and OpenCV's result back, and holds each against OpenCV.
macro_rules! check {
    ($ty:ty: $($forward:ident $there:expr, $back:ident $again:expr $(, hue $circle:expr)?;)*) => {{
        let (dev, arena) = (device(), Arena::new());
        let named = |name: &str| format!("{name}_{}", stringify!($ty));
        let rgb = fixture::<[$ty; 3]>(&named("rgb"))?;
        $(let $back = fixture::<[$ty; 3]>(&named(stringify!($forward)))?;)*
        let cases = [$(
            (stringify!($forward), arena.share(gridfuse::$forward(&rgb)), $there, None$(.or(Some($circle)))?),
            (stringify!($back), arena.share(gridfuse::$back(&$back)), $again, None),
        )*];
        let mut results = cases.iter().map(|_| dev.zeros(rgb.size())).collect::<Result<Vec<_>>>()?;
        dev.run(cases.iter().zip(&mut results).map(|(case, dst)| store(case.1, dst)).collect::<Vec<_>>())?;
        for ((name, _, tolerance, circle), result) in cases.into_iter().zip(results) {
            assert_within(&named(name), &result.to_vec()?, tolerance, circle);
        }
        Ok(())
    }};
}

#[test]
fn bytes() -> Result<()> {
    check! { u8:
        rgb_to_yuv 1.0, yuv_to_rgb 1.0;
        rgb_to_ycrcb 1.0, ycrcb_to_rgb 1.0;
        rgb_to_xyz 1.0, xyz_to_rgb 1.0;
        rgb_to_hsv 1.0, hsv_to_rgb 1.0, hue 180.0;
        rgb_to_hls 1.0, hls_to_rgb 1.0, hue 180.0;
        rgb_to_lab 3.0, lab_to_rgb 3.0;
        rgb_to_luv 1.0, luv_to_rgb 3.0;
    }
}

/// OpenCV rounds its coefficients to 12 or 14 bits here.
#[test]
fn sixteen_bits() -> Result<()> {
    check! { u16:
        rgb_to_yuv 4.0, yuv_to_rgb 2.0;
        rgb_to_ycrcb 4.0, ycrcb_to_rgb 2.0;
        rgb_to_xyz 16.0, xyz_to_rgb 16.0;
    }
}

/// OpenCV interpolates Lab in a coarse table, and bounds the chromaticity of Luv near black.
#[test]
fn floats() -> Result<()> {
    check! { f32:
        rgb_to_yuv 1e-6, yuv_to_rgb 1e-6;
        rgb_to_ycrcb 1e-6, ycrcb_to_rgb 1e-6;
        rgb_to_xyz 1e-6, xyz_to_rgb 1e-6;
        rgb_to_hsv 1e-2, hsv_to_rgb 1e-5, hue 360.0;
        rgb_to_hls 1e-2, hls_to_rgb 1e-5, hue 360.0;
        rgb_to_lab 0.5, lab_to_rgb 1e-4;
        rgb_to_luv 1e-2, luv_to_rgb 5e-3;
    }
}

#[test]
fn gray_in_each_type() -> Result<()> {
    let dev = device();
    assert_eq!(dev.pixels(rgb_to_gray(&fixture::<[u8; 3]>("rgb_u8")?))?, opencv::<u8>("rgb_to_gray_u8"));
    assert_eq!(dev.pixels(rgb_to_gray(&fixture::<[u16; 3]>("rgb_u16")?))?, opencv::<u16>("rgb_to_gray_u16"));
    let (rgb, gray) = (fixture::<[f32; 3]>("rgb_f32")?, fixture::<f32>("rgb_to_gray_f32")?);
    assert!(dev.run(distance(rgb_to_gray(&rgb), &gray, Norm::LInf))? <= 1e-6);
    Ok(())
}

#[test]
fn order_and_alpha_only_move_channels() -> Result<()> {
    let (dev, arena) = (device(), Arena::new());
    let pixel = dev.row(&[[1u8, 2, 3, 4]])?;
    assert_eq!(dev.pixels(bgr_to_rgb(&pixel))?, [[3, 2, 1, 4]]);
    assert_eq!(dev.pixels(rgb_to_rgba(rgb_to_bgr(rgba_to_rgb(&pixel)).cast::<u16>()))?, [[3, 2, 1, 65535]]);
    assert_eq!(dev.pixels(rgb_to_rgba(gray_to_bgr(pixel.channel(1).cast::<f32>())))?, [[2.0, 2.0, 2.0, 1.0]]);

    let rgb = fixture::<[u8; 3]>("rgb_u8")?;
    let bgra = arena.share(rgb_to_rgba(rgb_to_bgr(&rgb)));
    let mut pairs = vec![(arena.share(gray_to_rgb(rgb_to_gray(&rgb))), arena.share(gray_to_rgb(bgr_to_gray(bgra))))];
    macro_rules! spaces {
        ($($from_rgb:ident $from_bgr:ident $to_rgb:ident $to_bgr:ident;)*) => {$(
            pairs.push((arena.share($from_rgb(&rgb)), arena.share($from_bgr(bgra))));
            pairs.push((arena.share($to_rgb(&rgb)), arena.share(bgr_to_rgb($to_bgr(&rgb)))));
        )*};
    }
    spaces! {
        rgb_to_yuv bgr_to_yuv yuv_to_rgb yuv_to_bgr;
        rgb_to_ycrcb bgr_to_ycrcb ycrcb_to_rgb ycrcb_to_bgr;
        rgb_to_xyz bgr_to_xyz xyz_to_rgb xyz_to_bgr;
        rgb_to_hsv bgr_to_hsv hsv_to_rgb hsv_to_bgr;
        rgb_to_hls bgr_to_hls hls_to_rgb hls_to_bgr;
        rgb_to_lab bgr_to_lab lab_to_rgb lab_to_bgr;
        rgb_to_luv bgr_to_luv luv_to_rgb luv_to_bgr;
    }
    let differences: Vec<_> = pairs.into_iter().map(|(a, b)| count_non_zero(a.ne(b))).collect();
    assert_eq!(dev.run(differences)?, [[0; 3]; 15]);
    Ok(())
}

#[test]
fn lab_and_luv_come_back_to_the_same_colour() -> Result<()> {
    let rgb = fixture::<[f32; 3]>("rgb_f32")?;
    let lab = distance(lab_to_rgb(rgb_to_lab(&rgb)), &rgb, Norm::LInf);
    let errors = device().run((lab, distance(luv_to_rgb(rgb_to_luv(&rgb)), &rgb, Norm::LInf)))?;
    assert!(errors.0 < 1e-4 && errors.1 < 1e-4, "{errors:?}");
    Ok(())
}

#[test]
fn nv12_of_even_and_odd_sizes() -> Result<()> {
    let (dev, frame) = (device(), fixture::<u8>("nv12")?);
    let (luma, chroma) = (frame.roi(..12, ..)?, frame.roi(12.., ..)?.reinterpret::<[u8; 2]>()?);
    let whole = dev.eval(nv12_to_rgb(luma, chroma, YuvMatrix::Bt601))?;
    assert_within("nv12_to_rgb", &whole.to_vec()?, 1.0, None);

    let odd = nv12_to_bgr(luma.roi(2..9, 4..21)?, chroma.roi(1..5, 2..)?, YuvMatrix::Bt601);
    assert_eq!(dev.pixels(bgr_to_rgb(odd))?, whole.roi(2..9, 4..21)?.to_vec()?);
    let wrong = nv12_to_rgb(luma, chroma.roi(1.., ..)?, YuvMatrix::Bt601);
    assert_refused!(dev.eval(wrong), InvalidParameter, "chroma", "5x11", "6x11");
    Ok(())
}

#[test]
fn nv12_feeds_sampling_without_being_stored() -> Result<()> {
    let dev = device();
    let luma = dev.image(45, 63, |row, col| (row * 37 + col * 11) as u8)?;
    let chroma = dev.image(23, 32, |row, col| [(row * 29 + col * 7) as u8, (row * 5 + col * 53) as u8])?;
    let rgb = nv12_to_rgb(&luma, &chroma, YuvMatrix::Bt709);
    let stored = dev.eval(rgb)?;

    let rects = [Rect { row: 1, col: 3, rows: 20, cols: 17 }, Rect { row: 30, col: 40, rows: 15, cols: 23 }];
    let (patches, small) = (crops(rgb, &rects, (6, 5), Inter::Linear), resize(rgb, (9, 13), Inter::Linear));
    assert_eq!((explain(&sum(patches))?.launches(), explain(&sum(small))?.launches()), (1, 1));
    assert_eq!(dev.pixels(patches)?, dev.pixels(crops(&stored, &rects, (6, 5), Inter::Linear))?);
    assert_eq!(dev.pixels(small)?, dev.pixels(resize(&stored, (9, 13), Inter::Linear))?);
    Ok(())
}

/// OpenCV has no BT.709, so the colours are encoded here from the standard's definition.
#[test]
fn nv12_in_high_definition() -> Result<()> {
    let (dev, colours) = (device(), opencv::<[u8; 3]>("rgb_u8"));
    let encode = |index: usize| {
        let [r, g, b] = colours[index].map(|channel| f64::from(channel) / 255.0);
        let y = 0.2126 * r + 0.7152 * g + 0.0722 * b;
        [16.0 + 219.0 * y, 128.0 + 224.0 * (b - y) / 1.8556, 128.0 + 224.0 * (r - y) / 1.5748].map(|v| v.round() as u8)
    };
    let luma = dev.image(1, 2 * colours.len(), |_, col| encode(col / 2)[0])?;
    let chroma = dev.image(1, colours.len(), |_, col| [encode(col)[1], encode(col)[2]])?;
    let found: Vec<_> = dev.pixels(nv12_to_rgb(&luma, &chroma, YuvMatrix::Bt709))?.into_iter().step_by(2).collect();
    // Half a step of luma and of chroma add up to 1.6.
    assert_within("rgb_u8", &found, 2.0, None);
    Ok(())
}
