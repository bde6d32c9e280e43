// Inclusive 2-D sums in one launch. A warp takes 32 rows of 32 chunks. It first leaves the sums of that tile's rows
// and columns; those are scanned; and it then computes the tile again, starting from what lies above and beside it.
// `Sum` is one pixel. Integers add as unsigned, so they wrap.
template <class T, int Channels> struct Sum {
    T channel[Channels];

    HELPER void operator+=(const Sum& other) {
        UNROLL
        for (int c = 0; c < Channels; ++c) channel[c] += other.channel[c];
    }

};

template <class T, int Channels> HELPER Sum<T, Channels> from_lane(Sum<T, Channels> sum, u32 lane) {
    UNROLL
    for (T& value : sum.channel) value = __shfl_sync(WHOLE_WARP, value, lane);
    return sum;
}

// The sum over the lanes before this one.
template <class S> HELPER S before_lane(S sum) {
    const u32 lane = threadIdx.x % 32;
    auto up = [&](u32 step) INLINED { return from_lane(sum, lane - step); };
    UNROLL
    for (u32 step = 1; step < 32; step *= 2) {
        const S earlier = up(step);
        if (lane >= step) sum += earlier;
    }
    const S shifted = up(1);
    return lane ? shifted : S{};
}

// Replaces each of `lines` lines of `length` sums by the sums before it. Lines lie side by side, `lines` apart.
template <class S> HELPER void scan_lines(u32 warp, S* sums, u64 lines, u32 length) {
    const u32 lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
    if (lines <= warps) {
        if (warp >= lines) return;
        S carried = {};
        for (u32 first = 0; first < length; first += 32) {
            const u64 at = (first + lane) * lines + warp;
            S own = first + lane < length ? sums[at] : S{}, before = before_lane(own);
            before += carried;
            if (first + lane < length) sums[at] = before;
            before += own, carried = from_lane(before, 31);
        }
        return;
    }
    for (u64 line = warp * 32ull + lane; line < lines; line += warps * 32ull) {
        constexpr int BATCH = sizeof(S) <= 8 ? 16 : 2;
        S carried = {};
        for (u32 first = 0; first < length; first += BATCH) {
            S batch[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; ++i) batch[i] = first + i < length ? sums[(first + i) * lines + line] : S{};
            UNROLL
            for (int i = 0; i < BATCH; ++i)
                if (first + i < length) sums[(first + i) * lines + line] = carried, carried += batch[i];
        }
    }
}

template <class S, int Lanes, int Unroll, class Fetcher, class Compute, class Use>
HELPER void each_row(u32 top, u32 rows, u32 col, Fetcher fetch, Compute compute, Use use) {
    _Pragma("unroll 1")
    for (u32 y = 0; y < 32 && top + y < rows; y += Unroll) {
        decltype(fetch(0, 0)) fetched[Unroll];
        UNROLL
        for (int u = 0; u < Unroll; ++u) fetched[u] = fetch(top + y + u, col);
        UNROLL
        for (int u = 0; u < Unroll; ++u) {
            S pixels[Lanes];
            compute(fetched[u], top + y + u, col, pixels);
            use(y + u, pixels);
        }
    }
}

// `fetch(row, col)` starts a chunk's loads, `compute(fetched, row, col, pixels)` evaluates it, with zeros outside
// the image, and `write(row, col, pixels)` stores it.
template <class S, int Lanes, int Unroll, class Fetcher, class Compute, class Write>
HELPER void integrate(u32 rows, u32 cols, u8* scratch, Meeting* meeting, Fetcher fetch, Compute compute, Write write) {
    const u32 lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
    // Through a shuffle, the compiler knows that the lanes of a warp loop together.
    const u32 warp = __shfl_sync(WHOLE_WARP, spread_warp(), 0);
    const u32 bands = (rows + 31) / 32, panels = (cols - 1) / (32 * Lanes) + 1;
    S* of_cols = (S*)scratch;                      // [band][col]
    S* of_rows = of_cols + (u64)bands * cols;      // [panel][row]
    S* of_tiles = of_rows + (u64)panels * rows;    // [panel][band]
    S* corners = of_tiles + (u64)panels * bands;   // [band][panel]

    for (Cursor tile(warp, warps, panels); tile.row < bands; tile.advance()) {
        const u32 top = tile.row * 32, col = (tile.at * 32 + lane) * Lanes;
        S columns[Lanes] = {}, own_row = {};
        each_row<S, Lanes, Unroll>(top, rows, col, fetch, compute, [&](u32 y, S(&pixels)[Lanes]) INLINED {
            S across = {};
            UNROLL
            for (int x = 0; x < Lanes; ++x) columns[x] += pixels[x], across += pixels[x];
            UNROLL
            for (u32 bit = 16; bit > 0; bit /= 2)
                across += from_lane(across, lane ^ bit);
            if (lane == y) own_row = across;
        });
        UNROLL
        for (int x = 0; x < Lanes; ++x)
            if (col + x < cols) of_cols[(u64)tile.row * cols + col + x] = columns[x];
        if (top + lane < rows) of_rows[(u64)tile.at * rows + top + lane] = own_row;
        own_row += before_lane(own_row);
        if (lane == 31) of_tiles[(u64)tile.at * bands + tile.row] = own_row;
    }
    grid_barrier(meeting);
    scan_lines(warp, of_tiles, bands, panels);
    scan_lines(warp, of_rows, rows, panels);
    grid_barrier(meeting);
    // What lies left of each tile, in its own band, becomes what lies above and left of it.
    for (u32 panel = warp; panel < panels; panel += warps) {
        S carried = {};
        for (u32 band = lane; band - lane < bands; band += 32) {
            S own = band < bands ? of_tiles[(u64)panel * bands + band] : S{}, before = before_lane(own);
            before += carried;
            if (band < bands) corners[(u64)band * panels + panel] = before;
            before += own, carried = from_lane(before, 31);
        }
    }
    scan_lines(warp, of_cols, cols, bands);
    grid_barrier(meeting);

    for (Cursor tile(warp, warps, panels); tile.row < bands; tile.advance()) {
        const u32 top = tile.row * 32, col = (tile.at * 32 + lane) * Lanes;
        S columns[Lanes];
        UNROLL
        for (int x = 0; x < Lanes; ++x) columns[x] = col + x < cols ? of_cols[(u64)tile.row * cols + col + x] : S{};
        S beside = top + lane < rows ? of_rows[(u64)tile.at * rows + top + lane] : S{};
        beside += before_lane(beside);
        beside += corners[(u64)tile.row * panels + tile.at];
        each_row<S, Lanes, Unroll>(top, rows, col, fetch, compute, [&](u32 y, S(&pixels)[Lanes]) INLINED {
            S across = {};
            UNROLL
            for (int x = 0; x < Lanes; ++x) columns[x] += pixels[x], across += columns[x], pixels[x] = across;
            S before = before_lane(across);
            before += from_lane(beside, y);
            UNROLL
            for (int x = 0; x < Lanes; ++x) pixels[x] += before;
            write(top + y, col, pixels);
        });
    }
}
