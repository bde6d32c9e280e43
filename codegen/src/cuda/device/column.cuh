// A few neighbouring columns of an image, whose pixels in any row are loaded as whole words. `Align` divides every
// address of the image.
template <int PixelBytes, int Align, int Pixels> struct Column {
    static constexpr int BYTES = PixelBytes * Pixels;
    // The first of the rows whose words lie within the image, and how many follow it.
    const u8* top;
    u32 pitch, first, more;
    bool is_usable;

    // Each place is the one before it, or one more.
    HELPER Column(const Image& image, const u32 (&places)[Pixels]) : pitch(image.pitch) {
        const bool is_at_start = (u64)places[0] * PixelBytes < (0 - (u64)image.data) % 4;
        const u32 end = (u32)(u64)image.at(image.rows - 1, image.cols, PixelBytes);
        const bool is_at_end = (u64)((u32)image.cols - Pixels - places[0]) * PixelBytes < end % 4;
        first = Align < 4 && is_at_start;
        const u32 stop = (u32)image.rows - (Align < 4 && is_at_end);
        more = stop - 1 - first;
        top = opaque_address(image.at(first, places[0], PixelBytes));
        is_usable = first < stop && pitch == image.pitch && places[Pixels - 1] - places[0] == Pixels - 1
            && (u64)places[0] + Pixels <= image.cols;
    }

    // The pixels of one row, whose loads may still be in flight.
    struct Slice {
        u32 word[BYTES / 4 + 1], shift;

        HELPER Chunk<BYTES> get() const {
            Chunk<BYTES> chunk;
            UNROLL
            for (int w = 0; w < BYTES / 4; ++w) chunk.word[w] = Align < 4 ? __funnelshift_r(word[w], word[w + 1], shift) : word[w];
            return chunk;
        }
    };

    // `spoiled` gets some bit if that is not the row.
    HELPER void issue(Slice& slice, u32 row, u32& spoiled) const {
        const u32 safe = lesser(row - first, more);
        const u8* from = top + (u64)safe * pitch;
        spoiled |= safe ^ (row - first);
        slice.shift = (u32)(u64)from * 8;
        const u8* words = Align < 4 ? opaque_address((u8*)((u64)from & ~3ull)) : from;
        UNROLL
        for (int w = 0; w < BYTES / 4; ++w) slice.word[w] = read<u32>(words + 4 * w);
        if (Align < 4 && (u32)(u64)from % 4) slice.word[BYTES / 4] = read<u32>(words + BYTES);
    }
};

// `element` of an unsigned type of one or two bytes, as a float. A conversion would share a pipe with the extraction.
template <class T, int Bytes> HELPER f32 element_as_f32(const Chunk<Bytes>& chunk, int i) {
    const int at = i * (int)sizeof(T) % 4;
    const u32 selector = sizeof(T) == 1 ? 0x7440 + at : 0x7410 + 0x11 * at;
    return __uint_as_float(__byte_perm(chunk.word[i * sizeof(T) / 4], 0x4b000000, selector)) - 0x1p23f;
}
