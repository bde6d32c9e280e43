//! What each kind of device pays. The unit is the time of one primitive at one pixel.

/// The constants of the cost model.
#[derive(Clone, Copy, Debug)]
pub struct Prices {
    /// For one more pass.
    pub(super) pass: f64,
    /// For moving a byte to memory, or from it.
    pub(super) byte: f64,
    /// Arithmetic and traffic add as a norm of this order: 1 if neither hides the other.
    pub(super) overlap: f64,
    /// A pass over fewer pixels leaves part of the device idle,
    pub(super) filling_pixels: f64,
    /// and so is slower for its pixels by up to this factor.
    pub(super) most_idle: f64,
    /// For reading one scalar at a computed place.
    pub(super) gather: f64,
    /// That grows with the distance between the gathers of neighbouring pixels, up to this many pixels.
    pub(super) gather_spacing: f64,
    /// The factor on a gather in a pass that has tiles.
    pub(super) tiled_gather: f64,
    /// For putting one scalar in a tile, or taking one out.
    pub(super) tap: f64,
    /// For each row of a tile that one tap copies.
    pub(super) tap_row: f64,
    /// The factor on work that reads other pixels to fill a tile.
    pub(super) tiling: f64,
    /// The memory of a tile.
    pub(super) tile_bytes: f64,
    /// The most memory that the fields of the smallest tile may need. Past it, taps become gathers.
    pub(super) most_tile_bytes: usize,
    pub(super) tile_rule: TileRule,
    /// A thread takes fewer pixels at once, and so shares less among them, past this much work for one pixel,
    pub(super) patch_work: f64,
    /// or past this many registers for the windows that it reads.
    pub(super) registers: f64,
    /// Each primitive runs slower in a pass that has more of them than this,
    pub(super) long_code: f64,
    /// or more arguments than this, which no longer stay in registers.
    pub(super) arguments: f64,
    /// The most primitives in the code of a pass, which bounds the time to compile it.
    pub(super) code: f64,
    /// The least code that a field in a tile counts as, with its border: one that has no taps, and one that has.
    pub(super) field_code: [f64; 2],
    /// The factor on the time of storing, which settles a choice that is too close for the model.
    pub(super) storing: f64,
    /// Whether these prices are known to rank whole plans well, and so may choose between two.
    pub(super) ranks_plans: bool,
    /// Whether a pass can hold rows of an image that it makes itself. See [`Feeder`](crate::ir::Feeder).
    pub(super) holds_rows: bool,
}

/// How a device shapes a tile within its memory.
#[derive(Clone, Copy, Debug)]
pub(super) enum TileRule {
    /// Nearly square, and small enough that there are so many. Fields that are not alive together share memory.
    Blocks { least_count: f64 },
    /// So many halos tall, and as wide as there is room for.
    Bands { halos: f64 },
}

/// A batch is planned as if it had so many items.
const USUAL_ITEMS: f64 = 32.0;

impl Prices {
    /// The items of a batch share each launch, and fill the device together.
    pub(super) fn for_one_item(self) -> Prices {
        Prices { pass: self.pass / USUAL_ITEMS, filling_pixels: self.filling_pixels / USUAL_ITEMS, ..self }
    }

    /// For OpenCL's kernels, whose tiles may take so many bytes.
    pub fn opencl(tile_bytes: usize) -> Prices {
        let most_tile_bytes = tile_bytes.min(Prices::GPU.most_tile_bytes);
        Prices { tile_bytes: tile_bytes as f64, most_tile_bytes, holds_rows: false, ..Prices::GPU }
    }

    /// Fitted to an H100, which does some 20 million primitives in a microsecond.
    pub const GPU: Prices = Prices {
        pass: 5e7,
        byte: 6.0,
        overlap: 2.0,
        filling_pixels: 1e5,
        most_idle: f64::INFINITY,
        gather: 8.0,
        gather_spacing: 4.0,
        tiled_gather: 2.0,
        tap: 1.5,
        tap_row: 0.0,
        tiling: 1.15,
        tile_bytes: 81_920.0,
        most_tile_bytes: 40 << 10,
        tile_rule: TileRule::Blocks { least_count: 400.0 },
        patch_work: 120.0,
        registers: 64.0,
        long_code: 360.0,
        arguments: 64.0,
        code: 1200.0,
        field_code: [100.0, 300.0],
        storing: 1.08,
        ranks_plans: false,
        holds_rows: true,
    };

    /// The interpreter's primitives are vectorised, and its gathers are not. An intermediate is fresh memory.
    pub const CPU: Prices = Prices {
        pass: 1e6,
        byte: 3.0,
        overlap: 1.0,
        filling_pixels: 65_536.0,
        most_idle: 4.0,
        gather: 8.0,
        gather_spacing: 1.0,
        tiled_gather: 1.0,
        tap: 0.5,
        tap_row: 100.0,
        tiling: 1.05,
        tile_bytes: 262_144.0,
        most_tile_bytes: 1 << 20,
        tile_rule: TileRule::Bands { halos: 16.0 },
        patch_work: f64::INFINITY,
        registers: f64::INFINITY,
        long_code: f64::INFINITY,
        arguments: f64::INFINITY,
        code: 20_000.0,
        field_code: [500.0; 2],
        storing: 1.02,
        ranks_plans: true,
        holds_rows: false,
    };
}
