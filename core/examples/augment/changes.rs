//! What chance does to each photograph.

use std::fmt::{self, Display, Formatter};

use gridfuse::{Rect, Size};

use crate::common::parse_share;

/// The most that a crop is wider than high, or higher than wide, if the photograph has room.
const MAX_ASPECT: f64 = 4.0 / 3.0;

#[derive(clap::Args)]
pub struct Chances {
    /// The same seed and file name give the same changes
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The least share of a photograph that its crop aims to keep
    #[arg(long, default_value_t = 0.25, value_name = "SHARE", value_parser = parse_share)]
    min_area: f32,
    /// The most that the factors of brightness, contrast and saturation differ from 1
    #[arg(long, default_value_t = 0.4, value_name = "SHARE", value_parser = parse_share)]
    jitter: f32,
}

pub struct Changes {
    pub crop: Rect,
    pub is_flipped: bool,
    /// Of brightness, contrast and saturation.
    pub factors: [f32; 3],
}

impl Chances {
    /// A hash stands for a generator, so that a photograph's changes do not depend on what else its folder holds.
    pub fn draw(&self, name: &str, size: Size) -> Changes {
        let hash = blake3::Hasher::new().update(&self.seed.to_le_bytes()).update(name.as_bytes()).finalize();
        let words: [[u8; 4]; 8] = bytemuck::cast(*hash.as_bytes());
        let [area, aspect, top, left, flip, factors @ ..] =
            words.map(|word| f64::from(u32::from_le_bytes(word)) / 2f64.powi(32));

        let area = (1.0 - area * f64::from(1.0 - self.min_area)) * (size.rows * size.cols) as f64;
        let aspect = MAX_ASPECT.powf(2.0 * aspect - 1.0);
        let rows = ((area / aspect).sqrt().round() as usize).min(size.rows).max(1);
        let cols = ((area * aspect).sqrt().round() as usize).min(size.cols).max(1);
        let start = |chance: f64, spare: usize| (chance * (spare + 1) as f64) as usize;
        Changes {
            crop: Rect { row: start(top, size.rows - rows), col: start(left, size.cols - cols), rows, cols },
            is_flipped: flip < 0.5,
            factors: factors.map(|chance| 1.0 + self.jitter * (2.0 * chance - 1.0) as f32),
        }
    }
}

impl Changes {
    pub const COLUMNS: &str = "left\ttop\twidth\theight\tflipped\tbrightness\tcontrast\tsaturation";
}

impl Display for Changes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Rect { row, col, rows, cols }, [brightness, contrast, saturation]) = (self.crop, self.factors);
        let flipped = u8::from(self.is_flipped);
        write!(f, "{col}\t{row}\t{cols}\t{rows}\t{flipped}\t{brightness:.4}\t{contrast:.4}\t{saturation:.4}")
    }
}
