// Each lane has the indices of one row's lines. Gives how many of them, at their end, the lane before does not have.
template <int Lines> HELPER u32 new_lines(const i32 (&indices)[Lines]) {
    i32 above[Lines];
    UNROLL
    for (int line = 0; line < Lines; ++line) above[line] = __shfl_up_sync(WHOLE_WARP, indices[line], 1);
    u32 count = Lines;
    UNROLL
    for (int moved = Lines - 1; moved >= 0; --moved) {
        bool follows = threadIdx.x % 32 > 0;
        UNROLL
        for (int line = moved; line < Lines; ++line) follows &= above[line] == indices[line - moved];
        count = follows ? moved : count;
    }
    return count;
}

template <class T, int Lines, int Lanes> HELPER void drop_first(T (&lines)[Lines][Lanes]) {
    UNROLL
    for (int at = 0; at < (Lines - 1) * Lanes; ++at) lines[at / Lanes][at % Lanes] = lines[at / Lanes + 1][at % Lanes];
}

HELPER const u8* in_nearest_row(const Image& image, u32 row, u32 col, u32 pixel_bytes) {
    return along_row(image, lesser(row, (u32)image.rows - 1), col, pixel_bytes);
}

// Starts to bring a run of a row into the L2 cache, between two columns of the image.
HELPER void prefetch_run(const Image& image, u32 row, u32 first, u32 last, u32 pixel_bytes) {
    const u8* from = in_nearest_row(image, row, lesser(first, last), pixel_bytes);
    const u32 bytes = lesser(__usad(first, last, 0), 2048 / pixel_bytes) * pixel_bytes;
    _Pragma("unroll 1")
    for (u32 at = 0; at < bytes + 128; at += 128) prefetch_line(from + lesser(at, bytes));
}
