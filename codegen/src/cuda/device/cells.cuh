// Reductions of tiles. The walk cuts the image every `band` rows and `width` columns, and the tiles cut it again.
// Each piece leaves a state at (row / band + tile row, col / width + tile column), which no other piece shares,
// and after a barrier the pieces of each cell are folded.
struct Tiling {
    u64 rows, cols, grid_rows, grid_cols;
};

struct Pieces {
    u8* states;
    u64 pitch;  // in states
    u64 crew;   // the threads that fold one cell: a team, or 0 for a block
};

// The row of tiles that a thread is in, as it walks down.
struct TileRow {
    u32 index, first, end;

    HELPER TileRow(u32 row, u32 height) : index(row / height), first(row), end((index + 1) * height) {}

    // Whether the piece ends with `row`.
    HELPER bool ends(u32 row, u32 item_end) const { return row + 1 == end || row + 1 == item_end; }

    HELPER void advance(u32 height) { ++index, first = end, end += height; }
};

// Closes the bursts of a thread's `live` columns, and leaves a piece for each tile that they touch.
template <class F, int Lanes>
HELPER void leave_pieces(typename F::Burst (&bursts)[Lanes], const Pieces& pieces, u32 piece_row, u32 tile_cols,
                         u32 first_row, u32 col, int live, u64 cols) {
    const u32 tile = col / tile_cols;
    auto* piece = (typename F::State*)pieces.states + piece_row * pieces.pitch + col / Lanes + tile;
    u32 left = (tile + 1) * tile_cols - col;
    auto state = F::identity();
    UNROLL
    for (int x = 0; x < Lanes; ++x) {
        state = F::combine(state, F::promote(bursts[x], first_row * cols + col + x, cols));
        bursts[x] = F::fresh();
        if (x < live && (--left == 0 || x + 1 == live)) *piece++ = state, state = F::identity(), left = tile_cols;
    }
}

// Closes the bursts of a tile that `crew` neighbouring lanes hold whole. The first of them gets its state.
template <class F, int Lanes>
HELPER typename F::State fold_tile(typename F::Burst (&bursts)[Lanes], u32 crew, u64 origin, u64 cols) {
    auto state = F::identity();
    UNROLL
    for (int x = 0; x < Lanes; ++x) state = F::combine(state, F::promote(bursts[x], origin + x, cols)), bursts[x] = F::fresh();
    _Pragma("unroll 1")
    for (u32 bit = crew / 2; bit > 0; bit /= 2) state = F::combine(state, F::exchange(state, WHOLE_WARP, bit));
    return state;
}

template <class F, class Finish>
HELPER void fold_cells(const Pieces& pieces, const Tiling& tiling, u32 rows, u32 cols, u32 band, u32 width, u8* staging,
                       Finish finish) {
    const u32 crew = pieces.crew ? (u32)pieces.crew : blockDim.x, member = threadIdx.x % crew;
    const u32 crews = gridDim.x * blockDim.x / crew, own = (blockIdx.x * blockDim.x + threadIdx.x) / crew;
    for (Cursor cell(own, crews, tiling.grid_cols); cell.row < tiling.grid_rows; cell.advance()) {
        const u32 top = cell.row * (u32)tiling.rows, left = cell.at * (u32)tiling.cols;
        const u32 bottom = lesser(top + (u32)tiling.rows, rows) - 1, right = lesser(left + (u32)tiling.cols, cols) - 1;
        const u32 down = bottom / band - top / band + 1, across = right / width - left / width + 1;
        const auto* first = (const typename F::State*)pieces.states + (top / band + cell.row) * pieces.pitch + left / width + cell.at;
        auto state = F::identity();
        for (Cursor piece(member, crew, across); piece.row < down;) {
            constexpr int BATCH = sizeof(state) <= 8 ? 8 : sizeof(state) <= 16 ? 4 : 1;
            typename F::State batch[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; ++i, piece.advance())
                batch[i] = piece.row < down ? first[piece.row * pieces.pitch + piece.at] : F::identity();
            UNROLL
            for (int i = 0; i < BATCH; ++i) state = F::combine(state, batch[i]);
        }
        if (pieces.crew) state = fold_team<F>(state, crew);
        else __syncthreads(), state = fold_block<F>(state, staging, blockDim.x / 32);
        if (member == 0) finish(state, cell.row, cell.at);
    }
}
