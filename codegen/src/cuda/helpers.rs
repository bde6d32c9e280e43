//! The device code that kernels share. A translation unit gets only the files that it uses.

/// In an order in which each needs only those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Helper {
    Types,
    Ptx,
    Scalar,
    Chunk,
    Ragged,
    Exchange,
    Joined,
    Palette,
    Dot,
    Grid,
    Fold,
    Mail,
    Cells,
    Rows,
    Columns,
    Histogram,
    Find,
    Tile,
    Integral,
    Measure,
    Keep,
    MatchPlain,
    Matrix,
    MatchTensor,
}

impl Helper {
    pub fn text(self) -> &'static str {
        match self {
            Helper::Types => include_str!("device/types.cuh"),
            Helper::Ptx => include_str!("device/ptx.cuh"),
            Helper::Scalar => include_str!("device/scalar.cuh"),
            Helper::Chunk => include_str!("device/chunk.cuh"),
            Helper::Ragged => include_str!("device/ragged.cuh"),
            Helper::Exchange => include_str!("device/exchange.cuh"),
            Helper::Joined => include_str!("device/joined.cuh"),
            Helper::Palette => include_str!("device/palette.cuh"),
            Helper::Dot => include_str!("device/dot.cuh"),
            Helper::Grid => include_str!("device/grid.cuh"),
            Helper::Fold => include_str!("device/fold.cuh"),
            Helper::Mail => include_str!("device/mail.cuh"),
            Helper::Cells => include_str!("device/cells.cuh"),
            Helper::Rows => include_str!("device/rows.cuh"),
            Helper::Columns => include_str!("device/columns.cuh"),
            Helper::Histogram => include_str!("device/histogram.cuh"),
            Helper::Find => include_str!("device/find.cuh"),
            Helper::Tile => include_str!("device/tile.cuh"),
            Helper::Integral => include_str!("device/integral.cuh"),
            Helper::Measure => include_str!("device/measure.cuh"),
            Helper::Keep => include_str!("device/keep.cuh"),
            Helper::MatchPlain => include_str!("device/match_plain.cuh"),
            Helper::Matrix => include_str!("device/matrix.cuh"),
            Helper::MatchTensor => include_str!("device/match_tensor.cuh"),
        }
    }
}
