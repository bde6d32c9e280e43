//! Each quicker way that a stencil or a sampler may take, against the CPU device, which has none of them.

use gridfuse::__private::planned_launches;
use gridfuse::{Result, prelude::*};
use gridfuse_tests::device;

const MIRROR: Border<u8> = Border::Reflect101;

/// Noise with runs of both extremes, on which packed pixels would overflow into each other.
fn byte(row: usize, col: usize) -> u8 {
    match (row / 9 + col / 13) % 4 {
        0 => 255,
        1 => 0,
        _ => ((row * 131 + col * col + row * row / 7) % 256) as u8,
    }
}

/// Compares an expression of `$src` on a whole image, and on a view at an odd offset in a grid of one block.
macro_rules! same_as_on_the_cpu {
    ($pixel:expr, $technique:expr, |$src:ident| $expression:expr) => {{
        let (dev, cpu) = (device(), Device::cpu());
        let image = dev.image(150, 320, $pixel)?;
        let on_cpu = cpu.upload(image.size(), &image.to_vec()?)?;
        for (first, policy) in [(0, Policy::default()), (3, Policy::default().max_blocks(1))] {
            let [found, expected] = [(dev.with_policy(policy), &image), (cpu.clone(), &on_cpu)].map(|(dev, image)| {
                let $src = image.roi(first.., first..)?;
                dev.eval($expression)?.to_vec()
            });
            assert!(found? == expected?, "{} from {first}", stringify!($expression));
        }
        let $src = on_cpu.view();
        let plan = explain(&store($expression, &mut cpu.eval($expression)?))?;
        assert!(planned_launches(&plan).iter().any(|launch| launch.techniques.contains(&$technique)), "{plan}");
    }};
}

#[test]
fn two_pixels_share_a_register_where_their_ranges_allow() -> Result<()> {
    const PAIRS: &str = "two pixels to a register";
    same_as_on_the_cpu!(byte, PAIRS, |src| median(src, 5, Border::Replicate));
    same_as_on_the_cpu!(byte, PAIRS, |src| erode(dilate(src, (3, 7), MIRROR), (5, 2), Border::Constant(200)));
    same_as_on_the_cpu!(byte, "stencil", |src| gaussian_blur(gaussian_blur(src, 5, 0.0, MIRROR), 3, 0.0, MIRROR));
    Ok(())
}

#[test]
fn long_windows_share_their_sums_and_their_extremes() -> Result<()> {
    same_as_on_the_cpu!(byte, "stencil", |src| box_blur(src, (41, 37), MIRROR));
    same_as_on_the_cpu!(byte, "stencil", |src| erode(src, (45, 33), Border::Constant(255)));
    same_as_on_the_cpu!(byte, "stencil", |src| gaussian_blur(src, 31, 0.0, MIRROR));
    Ok(())
}

#[test]
fn planes_that_are_made_of_another_and_wide_stores() -> Result<()> {
    fn variance(src: View<'_, u8>) -> Expr<impl PtrTraits<Value = [f32; 3]>> {
        let x = src.cast::<f32>();
        let (mean, square) = (gaussian_blur(x, 7, 1.5, Border::Reflect), gaussian_blur(x * x, 7, 1.5, Border::Reflect));
        merge((mean, square - mean * mean, x))
    }
    same_as_on_the_cpu!(byte, "stencil", |src| variance(src));
    Ok(())
}

#[test]
fn enlarging_takes_rows_and_columns_apart() -> Result<()> {
    let colour = |row, col| [byte(row, col), byte(col, row), byte(row + 7, col)];
    same_as_on_the_cpu!(byte, "separable", |src| resize(src, (300, 640), Inter::Cubic));
    same_as_on_the_cpu!(colour, "separable", |src| resize(src, (217, 451), Inter::Linear));
    Ok(())
}

#[test]
fn padding_gathers_nothing() -> Result<()> {
    let colour = |row, col| [byte(row, col), byte(col, row), byte(row + 5, col)];
    same_as_on_the_cpu!(colour, "skipped gathers", |src| letterbox(src, (90, 70), Inter::Cubic, [1, 2, 3]));
    Ok(())
}

#[test]
fn a_filter_holds_the_rows_between_its_two_axes() -> Result<()> {
    let colour = |row, col| [byte(row, col), byte(col, row), byte(row + 5, col)];
    let rects = [Rect { row: 1, col: 250, rows: 90, cols: 67 }, Rect { row: 0, col: 0, rows: 20, cols: 203 }];
    same_as_on_the_cpu!(byte, "fed stacks", |src| resize(src, (41, 77), Inter::LinearAntialias));
    same_as_on_the_cpu!(colour, "fed stacks", |src| letterbox(src, (50, 50), Inter::Lanczos3, [9; 3]));
    same_as_on_the_cpu!(colour, "fed stacks", |src| crops(src, &rects, (13, 30), Inter::CubicAntialias));
    same_as_on_the_cpu!(byte, "fed stacks", |src| {
        absdiff(flip(resize(src, src.size(), Inter::CubicAntialias), Flip::Both), src)
    });
    let float = |row, col| f32::from(byte(row, col)) / 7.0;
    same_as_on_the_cpu!(float, "fed stacks", |src| resize(flip(src, Flip::LeftRight), (9, 500), Inter::Lanczos3));
    for (cols, technique) in [(2000, "fed rows"), (4500, "fed from scratch")] {
        same_as_on_the_cpu!(colour, technique, |src| {
            resize(resize(src, (12, cols), Inter::Nearest).cached(), (5, 70), Inter::LinearAntialias)
        });
    }
    Ok(())
}

#[test]
fn neighbours_are_gathered_by_words() -> Result<()> {
    let colour = |row, col| [byte(row, col), byte(col, row), byte(row + 7, col)];
    let turn = Warp::affine([[0.8, 0.3, -20.0], [-0.3, 0.8, 40.0]]);
    same_as_on_the_cpu!(colour, "along rows", |src| warp(src, turn, (160, 300), Inter::Linear, Border::Reflect));
    same_as_on_the_cpu!(colour, "along rows", |src| resize(src, (7, 5), Inter::Area));
    Ok(())
}
