// Neighbouring pixels of an image, each of whose coordinates clamps as in `nearest_pixel`. `Align` divides their addresses.
template <int PixelBytes, int Align, int Rows, int Cols> struct Square {
    static constexpr int BYTES = PixelBytes * Cols;
    // A row of many narrow parts moves as the aligned words that hold it.
    static constexpr bool BY_WORDS = Align < 4 && BYTES >= 4 * Align;
    static constexpr int PART = BY_WORDS ? BYTES : Align;
    Chunk<PART> parts[Rows][BYTES / PART];

    template <class T> HELPER auto get(int row, int scalar) const {
        constexpr int EACH = PART / sizeof(T);
        if constexpr (PART < 4 && EACH == 1 && T(-1) > 0) return parts[row][scalar].word[0];
        else return element<T>(parts[row][scalar / EACH], scalar % EACH);
    }

    // A byte as a float. Beneath the bits of 2^23 it needs no conversion, which would wait for the same unit as its unpacking.
    HELPER f32 get_float(int row, int scalar) const {
        if constexpr (PART == 1) return get<u8>(row, scalar);
        else return __uint_as_float(__byte_perm(parts[row][scalar / PART].word[scalar % PART / 4], 0x4b000000, 0x7440 + scalar % PART % 4)) - 0x1p23f;
    }

    static __device__ __noinline__ Square clamped(Image image, u32 row, u32 col) {
        Square square = {};
        UNROLL
        for (int at = 0; at < Rows * BYTES; at += Align) {
            const int y = at / BYTES, x = at % BYTES / PixelBytes, byte = at % BYTES;
            const auto part = load<Align, Align>(nearest_pixel(image, row + y, col + x, PixelBytes) + at % PixelBytes);
            if constexpr (BY_WORDS) square.parts[y][0].word[byte / 4] |= part.word[0] << byte % 4 * 8;
            else square.parts[y][byte / Align] = part;
        }
        return square;
    }

    static HELPER Square at(const Image& image, u32 row, u32 col) {
        // Words reach a few bytes past the square, which the first and the last row of an image may not have.
        const u32 rows = greater((i32)image.rows - Rows + 1 - 2 * BY_WORDS, 0), cols = greater((i32)image.cols - Cols + 1, 0);
        if (__builtin_expect(row - BY_WORDS >= rows || col >= cols, 0)) return clamped(image, row, col);
        Square square;
        const u8* from = along_row(image, row, col, PixelBytes);
        UNROLL
        for (int y = 0; y < Rows; ++y, from += image.pitch) {
            if constexpr (BY_WORDS) {
                const auto raw = load<(BYTES + 4 - Align + 3) / 4 * 4, 4>(opaque_address((u8*)((u64)from & ~3ull)));
                constexpr int LAST = sizeof(raw) / 4 - 1;
                UNROLL
                for (int w = 0; w < (BYTES + 3) / 4; ++w)
                    square.parts[y][0].word[w] = __funnelshift_r(raw.word[w], raw.word[lesser(w + 1, LAST)], (u32)(u64)from * 8);
            } else {
                UNROLL
                for (int part = 0; part < BYTES / Align; ++part) square.parts[y][part] = load<Align, Align>(from + part * Align);
            }
        }
        return square;
    }
};
