//! Contrast-limited adaptive histogram equalisation.

use super::{GrayLevel, levels};
use crate::expr::Tape;
use crate::expr::node::{node, on_tape};
use crate::expr::tape::Item;
use crate::ops::sampling::moves::record_pad;
use crate::ops::sampling::source::Input;
use crate::{
    Bins, Border, Error, Expr, Field, PtrTraits, Result, Size, col_index, constant, cumsum_x, field, gpu_fn, histogram,
    minimum, row_index,
};

const NAME: &str = "clahe";
/// The most bins that all the tiles have together. Each takes up to 36 bytes of scratch memory.
const MAX_BINS: usize = 1 << 28;

/// Equalises each of a grid of tiles, and blends the four nearest at each pixel: OpenCV's `CLAHE`.
///
/// `tiles` counts them down and across. No level of a tile counts for more than `clip` times its even share, and a
/// `clip` of 0 sets no limit. If either count does not divide its side, both sides are first padded by
/// `tiles - side % tiles`, with `Reflect101`, as OpenCV does. There are at most 2^20 tiles of `u8`, or 4,096 of `u16`.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 4), &[7u8, 9, 8, 200])?;
/// assert_eq!(dev.eval(clahe(&src, (1, 1), 0.0))?.to_vec()?, [64, 191, 128, 255]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn clahe<T: GrayLevel>(
    src: impl PtrTraits<Value = T>,
    tiles: impl Into<Size>,
    clip: f64,
) -> Expr<impl PtrTraits<Value = T>> {
    let tiles = tiles.into();
    node((), move |tape, _| {
        let src = src.shrink(tape).item;
        record::<T>(tape, src, tiles, clip)
    })
}

fn record<T: GrayLevel>(tape: &mut Tape, src: Item, tiles: Size, clip: f64) -> Result<Item> {
    let (input, levels) = (Input::new(tape, NAME, src, Border::<T>::Reflect101)?, levels::<T>());
    if tiles.is_empty() {
        return Err(Error::invalid(NAME, "tiles", format!("a {tiles} grid has none")));
    }
    Error::check_limit(NAME, "tiles", tiles.rows.saturating_mul(tiles.cols), MAX_BINS / levels)?;
    if !(clip.is_finite() && clip >= 0.0) {
        return Err(Error::invalid(NAME, "clip", format!("{clip} is not a finite number from 0 up")));
    }
    let padded = match [input.size.rows % tiles.rows, input.size.cols % tiles.cols] {
        // The items of a batch are one program, whether or not they need padding.
        [0, 0] if tape.is_batched() => record_pad(tape, input, (0, 0), (0, 0))?,
        [0, 0] => src,
        [rows, cols] => record_pad(tape, input, (0, tiles.rows - rows), (0, tiles.cols - cols))?,
    };
    let size = padded.size(NAME)?;
    let tile = Size { rows: size.rows / tiles.rows, cols: size.cols / tiles.cols };
    let area = tile.rows as u64 * tile.cols as u64;
    let limit = if clip > 0.0 { ((clip * area as f64 / levels as f64) as u64).max(1) } else { area };

    // Each of these has a row for each tile, and a column for each level.
    let counts = histogram(on_tape::<T>(padded), Bins::each(levels)).per_tile(tile).lazy();
    let ranks = cumsum_x(minimum(counts, limit));
    let tables = new_level(ranks, row_index(), col_index(), field(ranks, Border::Replicate), area).cast::<T>();

    // A pixel finds its four tables' levels side by side. Few levels are stored so, and many only once.
    let stored = |tape: &mut Tape, image: Item, is_stored: bool| {
        image.size(NAME).map(|size| if is_stored { tape.stored(image, size) } else { image })
    };
    let (tables, is_small) = (tables.shrink(tape).item, size_of::<T>() == 1);
    let tables = field(on_tape::<T>(stored(tape, tables, !is_small)?).cast::<f32>(), Border::Replicate);
    let (grid, bits) = ([tiles.rows as i32, tiles.cols as i32], 8 * size_of::<T>() as u32);
    let cells = constant(grid, (tiles.rows + 1, (tiles.cols + 1) * levels));
    let corners = corners(row_index(), col_index(), tables, cells, bits).cast::<T>().shrink(tape).item;
    let corners = field(on_tape::<[T; 4]>(stored(tape, corners, is_small)?).cast::<f32>(), Border::Replicate);

    let (level, per_pixel) = (on_tape::<T>(src).cast::<i32>(), [1.0 / tile.rows as f32, 1.0 / tile.cols as f32]);
    Ok(blend(level, row_index(), col_index(), corners, per_pixel, bits).cast::<T>().shrink(tape).item)
}

/// What a level becomes in a tile. Its rank is the count of pixels that are no brighter, less those over the limit.
#[gpu_fn]
fn new_level(rank: u64, tile: u32, level: u32, ranks: Field<u64>, area: u64) -> f32 {
    let levels = ranks.cols() as u32;
    let clipped = area - ranks.at(tile as i32, ranks.cols() - 1);
    // Every level gets a share of what was clipped, and the rest goes to levels at even steps from 0.
    let (share, rest) = (clipped >> levels.ilog2(), clipped as u32 & (levels - 1));
    let extra = (level / (levels / rest.max(1)) + 1).min(rest);
    (rank + share * (level + 1) as u64 + extra as u64) as f32 * ((levels - 1) as f32 / area as f32)
}

/// What a level becomes in the four tiles around a cell, which reaches from the middle of one tile to that of the next.
/// Each cell has a column for each level of so many bits.
#[gpu_fn]
fn corners(cell_row: u32, col: u32, tables: Field<f32>, tiles: [i32; 2], bits: u32) -> [f32; 4] {
    let (down, across, level) = (cell_row as i32, (col >> bits) as i32, (col & ((1 << bits) - 1)) as i32);
    let [top, bottom] = [(down - 1).max(0) * tiles[1], down.min(tiles[0] - 1) * tiles[1]];
    let [left, right] = [(across - 1).max(0), across.min(tiles[1] - 1)];
    [
        tables.at(top + left, level),
        tables.at(top + right, level),
        tables.at(bottom + left, level),
        tables.at(bottom + right, level),
    ]
}

/// The cell that a line lies in, and the weight of the tile that ends it.
#[gpu_fn]
fn cell(line: u32, per_pixel: f32) -> (i32, f32) {
    let at = line as f32 * per_pixel - 0.5;
    (at.floor() as i32 + 1, at - at.floor())
}

#[gpu_fn]
fn blend(level: i32, row: u32, col: u32, corners: Field<[f32; 4]>, per_pixel: [f32; 2], bits: u32) -> f32 {
    let ((cell_row, down), (cell_col, across)) = (cell(row, per_pixel[0]), cell(col, per_pixel[1]));
    let [top_left, top_right, bottom_left, bottom_right] = corners.at(cell_row, (cell_col << bits) + level);
    let top = top_left * (1.0 - across) + top_right * across;
    let bottom = bottom_left * (1.0 - across) + bottom_right * across;
    top * (1.0 - down) + bottom * down
}
