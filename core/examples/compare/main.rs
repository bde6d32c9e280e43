//! The PSNR and the SSIM of two images: five blurs, one formula and two reductions, in one launch.
//!
//! ```text
//! cargo run --release --example compare -- ORIGINAL.png COMPRESSED.jpg
//! ```

#[path = "../common/mod.rs"]
mod common;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use gridfuse::prelude::*;

use common::Result;
use common::photo::Photo;

/// Both images are read at 16 bits, which changes neither score.
const WHITE: f32 = 65535.0;
/// SSIM's usual window: a Gaussian that reaches this many pixels each way.
const RADIUS: u32 = 5;
const SIGMA: f64 = 1.5;

/// Prints the PSNR of two images' colours and the SSIM of their luma. Alpha is ignored.
#[derive(Parser)]
#[command(name = "compare")]
struct Options {
    /// An image file [default: a bundled photograph, and a blurred copy]
    #[arg(requires = "second")]
    first: Option<PathBuf>,
    /// Another of the same size, in any format and depth
    second: Option<PathBuf>,
}

fn main() -> ExitCode {
    common::run(|out| compare(&Options::parse(), out))
}

fn compare(options: &Options, out: &mut dyn Write) -> Result<()> {
    let dev = Device::best()?;
    let upload = |Photo { name, size, pixels, .. }| dev.upload(size, &pixels.into_sixteen()).map(|image| (name, image));
    let (first_name, first) = upload(Photo::open_or_bundled(options.first.as_deref())?)?;
    let (second_name, second) = match &options.second {
        Some(path) => upload(Photo::open(path)?)?,
        None => ("a blurred copy".into(), dev.eval(gaussian_blur(&first, 5, 0.0, Border::Reflect101))?),
    };
    if first.size() != second.size() {
        return Err(format!("{first_name} is {}, and {second_name} is {}", first.size(), second.size()).into());
    }

    let before = dev.stats().launches;
    let (psnr, ssim) = scores(&dev, &first, &second)?;
    let ssim =
        ssim.map_or_else(|| format!("none: it needs {0}x{0} pixels", 2 * RADIUS + 1), |ssim| format!("{ssim:.4}"));
    writeln!(out, "device     {}\nfirst      {first_name}\nsecond     {second_name}", common::describe(&dev))?;
    writeln!(out, "PSNR       {psnr:.2} dB\nSSIM       {ssim}\nlaunches   {}", dev.stats().launches - before)?;
    Ok(())
}

fn scores(dev: &Device, first: &Mat<[u16; 4]>, second: &Mat<[u16; 4]>) -> gridfuse::Result<(f64, Option<f64>)> {
    let Size { rows, cols } = first.size();
    let [x, y] = [first, second].map(|image| rgb_to_gray(image.cast::<f32>()) / WHITE);
    let map = similarity(local(x), local(y), local(x * x), local(y * y), local(x * y));
    // Only windows that lie wholly inside count.
    let last = [rows, cols].map(|length| (length as u32).saturating_sub(RADIUS + 1));
    let inside = in_range(merge((row_index(), col_index())), RADIUS, last);

    let (squares, ssim) =
        dev.run((distance(rgba_to_rgb(first), rgba_to_rgb(second), Norm::L2Squared), mean(map).mask(inside)))?;
    let mean_square = squares / (3 * rows * cols) as f64;
    Ok((10.0 * (f64::from(WHITE).powi(2) / mean_square).log10(), ssim))
}

/// The mean around each pixel.
fn local(src: impl PtrTraits<Value = f32>) -> Expr<impl PtrTraits<Value = f32>> {
    gaussian_blur(src, 2 * RADIUS as usize + 1, SIGMA, Border::Replicate)
}

/// SSIM at one pixel, from the local means of `x`, `y`, `x * x`, `y * y` and `x * y`.
#[gpu_fn]
fn similarity(x: f32, y: f32, xx: f32, yy: f32, xy: f32) -> f32 {
    const C1: f32 = 0.01 * 0.01;
    const C2: f32 = 0.03 * 0.03;
    let (variances, covariance) = ((xx - x * x) + (yy - y * y), xy - x * y);
    (2.0 * x * y + C1) / (x * x + y * y + C1) * (2.0 * covariance + C2) / (variances + C2)
}
