// Each lane has the indices of one row's lines. Gives 0 if the lane before has the same, 1 if only the last is new,
// and else 2. A single line is never more than 1.
template <int Lines> HELPER u32 lines_moved(const i32 (&indices)[Lines]) {
    bool are_same = threadIdx.x % 32 > 0, follow = are_same || Lines == 1;
    UNROLL
    for (int line = 0; line < Lines; ++line) {
        const i32 above = __shfl_up_sync(WHOLE_WARP, indices[line], 1);
        are_same &= above == indices[line];
        if (line > 0) follow &= above == indices[line - 1];
    }
    return are_same ? 0 : follow ? 1 : 2;
}

template <class T, int Lines, int Chunks, int Lanes> HELPER void drop_first(T (&lines)[Lines][Chunks][Lanes]) {
    UNROLL
    for (int at = 0; at < (Lines - 1) * Chunks * Lanes; ++at) {
        const int line = at / (Chunks * Lanes), u = at / Lanes % Chunks, x = at % Lanes;
        lines[line][u][x] = lines[line + 1][u][x];
    }
}

// The same value. Through a shuffle, the assembler keeps it in a register, and does not compute it again at each use.
HELPER u32 kept(u32 value) { return __shfl_xor_sync(WHOLE_WARP, value, 0); }

HELPER const u8* in_nearest_row(const Image& image, u32 row, u32 col, u32 pixel_bytes) {
    return along_row(image, lesser(row, (u32)image.rows - 1), col, pixel_bytes);
}

// Brings the start of a warp's run of a row into the L2 cache: from its first lane's `first` to its last lane's `last`.
HELPER void prefetch_run(bool is_wanted, const Image& image, u32 row, u32 first, u32 last, u32 pixel_bytes) {
    first = __shfl_sync(WHOLE_WARP, first, 0), last = __shfl_sync(WHOLE_WARP, last, 31);
    if (!is_wanted) return;
    const u8 *from = nearest_pixel(image, row, lesser(first, last), pixel_bytes), *to = nearest_pixel(image, row, greater(first, last), pixel_bytes);
    const u32 bytes = lesser<u64>(to - from, 2048);
    _Pragma("unroll 1")
    for (u32 at = 0; at < bytes + 128; at += 128) prefetch_line(from + lesser(at, bytes));
}
