// The products of a template with every window of a tile, as products of matrices. One side is a row of the template,
// moved one place on for each of 16 columns of the result. The other is 8 rows of the source.

// One channel of an image of bytes.
struct BytePlane {
    const u8* data;
    u64 pitch;
    u32 step;

    HELPER const u8* at(u32 row, u32 col) const { return data + row * pitch + (u64)col * step; }
};

template <bool TensorCores> struct Correlator {
    static constexpr u32 THREADS = 256, ROWS = 64, COLS = 128;
    // The part of the template that is held at once. Its rows start after 16 zeros, and end in more.
    static constexpr u32 PART_ROWS = 32, PART_COLS = 81, PART_WORDS = 32;
    // A row of the source. With this length, the 8 rows that a warp reads lie in different banks.
    static constexpr u32 LINE_WORDS = 52, LINES = ROWS + PART_ROWS - 1;

    BytePlane source, pattern;
    u32 rows, cols, pattern_rows, pattern_cols;

    // Pixels past the source's edge meet only zeros of the template, or are for results that are not kept.
    HELPER void hold_source(u32* lines, u32 top, u32 left, u32 count, u32 words) const {
        const u32 last_row = rows + pattern_rows - 2, last_col = cols + pattern_cols - 2, word = threadIdx.x % 64;
        if (word >= words) return;
        const u32 col = lesser(left + 4 * word, last_col), room = last_col - col;
        _Pragma("unroll 6")
        for (u32 line = threadIdx.x / 64; line < count; line += THREADS / 64) {
            const u8* from = source.at(lesser(top + line, last_row), col);
            u32 bytes[4];
            UNROLL
            for (u32 i = 0; i < 4; ++i) bytes[i] = from[lesser(i, room) * source.step];
            lines[line * LINE_WORDS + word] = pack<1>(bytes).word[0];
        }
    }

    HELPER void hold_part(u32* part, u32 down, u32 across, u32 count, u32 width) const {
        for (u32 at = threadIdx.x; at < count * PART_WORDS; at += THREADS) {
            u32 bytes[4];
            UNROLL
            for (u32 i = 0; i < 4; ++i) {
                const u32 col = at % PART_WORDS * 4 + i - 16;
                bytes[i] = col < width ? *pattern.at(down + at / PART_WORDS, across + col) : 0;
            }
            part[at] = pack<1>(bytes).word[0];
        }
    }

    // The four bytes of a row of the part that start at any place.
    static HELPER u32 word_at(const u32* row, u32 byte) { return __funnelshift_r(row[byte / 4], row[byte / 4 + 1], byte * 8); }

    // A warp has 16 rows and 64 columns, as 2 x 4 products. The lanes have their sums as `matrix.cuh` says.
    HELPER void tile(u32 top, u32 left, const Image& out, u32 channel, u32 channels) const {
        u32 *const lines = (u32*)shared_memory(), *const part = lines + LINES * LINE_WORDS;
        const u32 g = threadIdx.x % 32 / 4, j = threadIdx.x % 4, own_row = warp_in_block() / 2 * 16, own_col = warp_in_block() % 2 * 64;
        const bool has_results = own_row < rows - top && own_col < cols - left;
        i32 sums[2][4][4] = {};
        for (u32 down = 0; down < pattern_rows; down += PART_ROWS) {
            for (u32 across = 0; across < pattern_cols; across += PART_COLS) {
                const u32 count = lesser(pattern_rows - down, PART_ROWS), width = lesser(pattern_cols - across, PART_COLS);
                const u32 steps = (width + 15 + 31) / 32;
                __syncthreads();
                hold_source(lines, top + down, left + across, ROWS + count - 1, (COLS - 16) / 4 + 8 * steps);
                hold_part(part, down, across, count, width);
                __syncthreads();
                for (u32 step = 0; has_results && step < steps; ++step) {
                    const u32* line = lines + own_row * LINE_WORDS + own_col / 4 + 8 * step;
                    _Pragma("unroll 2")
                    for (u32 row = 0; row < count; ++row, line += LINE_WORDS) add(sums, line, part + row * PART_WORDS + 8 * step, g, j);
                }
            }
        }
        UNROLL
        for (u32 i = 0; i < 32; ++i) {
            const u32 row = own_row + i / 16 * 8 + 2 * j + i % 2, col = own_col + i / 4 % 4 * 16 + g + i / 2 % 2 * 8;
            if (row < rows - top && col < cols - left) ((i32*)out.at(top + row, left + col, 4 * channels))[channel] = sums[i / 16][i / 4 % 4][i % 4];
        }
    }

    // Adds 32 places of one row of the part.
    static HELPER void add(i32 (&sums)[2][4][4], const u32* line, const u32* weights, u32 g, u32 j) {
        if constexpr (TensorCores) {
            const u32 first = 8 + 4 * j - g;
            const u32 band[4] = {word_at(weights + 2, first), word_at(weights, first), word_at(weights + 6, first), word_at(weights + 4, first)};
            UNROLL
            for (u32 half = 0; half < 2; ++half) {
                const u32* own = line + (8 * half + g) * LINE_WORDS + j;
                UNROLL
                for (u32 m = 0; m < 4; ++m) multiply_bytes(sums[half][m], band, own[4 * m], own[4 * m + 4]);
            }
        } else {
            _Pragma("unroll 1")
            for (u32 word = 0; word < 8; ++word) {
                const u32 band[2] = {word_at(weights + word + 2, 8 - g), word_at(weights + word, 8 - g)};
                UNROLL
                for (u32 i = 0; i < 32; ++i) {
                    i32& sum = sums[i / 16][i / 4 % 4][i % 4];
                    sum = __dp4a(band[i / 2 % 2], line[(i / 16 * 8 + 2 * j + i % 2) * LINE_WORDS + i / 4 % 4 * 4 + word], (u32)sum);
                }
            }
        }
    }
};
