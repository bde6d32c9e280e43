//! The image for a run with no arguments.

use gridfuse::Size;

use crate::common::photo::Photo;
use crate::common::pixels::{Depth, Pixels};

const SIZE: Size = Size { rows: 240, cols: 320 };
/// The side of the square that each disc has to itself.
const CELL: usize = 80;

/// Discs that grow and brighten one after another, on an uneven ground with bright specks for the opening to remove.
pub fn drawing() -> Photo {
    let level = |row: usize, col: usize| {
        let disc = row / CELL * (SIZE.cols / CELL) + col / CELL;
        let [down, across] = [row, col].map(|at| (at % CELL).abs_diff(CELL / 2));
        if down.pow(2) + across.pow(2) <= (10 + 2 * disc).pow(2) {
            160 + 8 * disc
        } else if (row * 37 + col * 101).is_multiple_of(499) {
            255
        } else {
            20 + (row + col) / 16
        }
    };
    let levels = (0..SIZE.rows * SIZE.cols).map(|at| level(at / SIZE.cols, at % SIZE.cols) as u8);
    Photo {
        name: "discs and specks (drawn)".into(),
        size: SIZE,
        depth: Depth::Unsigned(8),
        has_colour: false,
        has_alpha: false,
        pixels: Pixels::Eight(levels.map(|level| [level, level, level, 255]).collect()),
        left_out: Vec::new(),
    }
}
