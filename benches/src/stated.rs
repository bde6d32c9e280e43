//! Inputs whose every pixel is stated, and made on the host. `peers/workloads.py` makes the same for the peers.

use anyhow::Result;
use gridfuse::Size;
use rand_pcg::Pcg64;
use rand_pcg::rand_core::Rng;

/// Makes the pixels of an image of a size.
pub type Stated<T> = fn(Size) -> Result<Vec<T>>;

const TILE_COLS: usize = 512;

/// `camera.png`, tiled from the top left corner.
pub fn photo(size: Size) -> Result<Vec<u8>> {
    let tile = image::load_from_memory(include_bytes!("../peers/camera.png"))?.into_luma8();
    let pixel = |at: usize| tile[((at % size.cols) as u32 % tile.width(), (at / size.cols) as u32 % tile.height())][0];
    Ok((0..size.rows * size.cols).map(pixel).collect())
}

/// [`photo`], with its tile rolled right by so many pixels for each channel.
pub fn rolled<const N: usize>(size: Size, shifts: [usize; N]) -> Result<Vec<[u8; N]>> {
    let cols = size.cols + TILE_COLS;
    let wide = photo(Size { cols, ..size })?;
    let pixel = |at: usize| shifts.map(|shift| wide[at / size.cols * cols + at % size.cols + TILE_COLS - shift]);
    Ok((0..size.rows * size.cols).map(pixel).collect())
}

/// [`photo`], with each channel's tile rolled 3 pixels further right.
pub fn colour(size: Size) -> Result<Vec<[u8; 3]>> {
    rolled(size, [0, 3, 6])
}

/// 255 where the [`photo`] is above 128.
pub fn bright_mask(size: Size) -> Result<Vec<u8>> {
    Ok(photo(size)?.into_iter().map(|level| if level > 128 { 255 } else { 0 }).collect())
}

/// A detector's output, 84 x 8400: uniform noise from NumPy's `default_rng(1)`, and then the anchors of 30 objects.
pub fn predictions(size: Size) -> Result<Vec<f32>> {
    let mut random = Pcg64::new(0x672d8ee56d6791ff8ae19ca14eb1072c, 0x4915796d1322fc4ad0cc2bdcaba049bd);
    let uniform = |at: usize| {
        let (low, high) = [(40.0, 600.0), (30.0, 120.0), (0.0, 0.2)][(at / size.cols / 2).min(2)];
        (low + (high - low) * ((random.next_u64() >> 11) as f64 / (1u64 << 53) as f64)) as f32
    };
    let mut values = Vec::from_iter((0..size.rows * size.cols).map(uniform));
    for line in include_str!("../peers/objects.tsv").lines().skip(1) {
        let numbers = line.split('\t').map(str::parse).collect::<Result<Vec<f32>, _>>()?;
        let rows = [0, 1, 2, 3, 4 + numbers[1] as usize];
        rows.into_iter()
            .zip(&numbers[2..])
            .for_each(|(row, &value)| values[row * size.cols + numbers[0] as usize] = value);
    }
    Ok(values)
}

/// NumPy's `default_rng(0).random(size, float32)`.
pub fn noise(size: Size) -> Result<Vec<f32>> {
    // The state and the stream that NumPy derives from the seed 0.
    let mut random = Pcg64::new(0xdb2cd7e7b0f478beabf4641a2c71ba49, 0x20c6ed6d9d7b8d412c4099de223c39d4);
    let words = std::iter::repeat_with(|| random.next_u64()).flat_map(|pair| [pair as u32, (pair >> 32) as u32]);
    Ok(words.take(size.rows * size.cols).map(|bits| (bits >> 8) as f32 / 16_777_216.0).collect())
}

#[test]
fn the_inputs_are_those_of_the_peers() -> Result<()> {
    let photo = photo(crate::UHD)?;
    assert_eq!(photo.iter().map(|&pixel| u64::from(pixel)).sum::<u64>(), 1_079_616_083);
    assert_eq!(photo[600 * 3840 + 700], 27);
    assert_eq!(noise(Size { rows: 2, cols: 2 })?, [0.850_624_2, 0.636_961_64, 0.511_136_5, 0.269_786_66]);
    let predictions = predictions(Size { rows: 84, cols: 8400 })?;
    assert_eq!(predictions.iter().map(|value| u64::from(value.to_bits())).sum::<u64>(), 732_138_598_911_017);
    Ok(())
}
