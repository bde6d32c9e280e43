// A few neighbouring columns of an image, whose pixels in any row are loaded as whole words. `Align` divides every
// address of the image.
template <int PixelBytes, int Align, int Pixels> struct Column {
    static constexpr int BYTES = PixelBytes * Pixels;
    const u8* top;
    u64 pitch;
    // The rows whose words lie within the image.
    u32 first, last;
    bool is_usable;

    // Each place is the one before it, or one more.
    HELPER Column(const Image& image, const u32 (&places)[Pixels]) : top(image.at(0, places[0], PixelBytes)), pitch(image.pitch) {
        const u64 bottom = (u64)top + (image.rows - 1) * pitch, end = (u64)image.at(image.rows - 1, image.cols, PixelBytes);
        first = Align < 4 && ((u64)top & ~3ull) < (u64)image.data;
        const u32 stop = (u32)image.rows - (Align < 4 && ((bottom + BYTES + 3) & ~3ull) > end);
        last = stop - 1;
        is_usable = first < stop && places[Pixels - 1] - places[0] == Pixels - 1 && (u64)places[0] + Pixels <= image.cols;
    }

    HELPER Chunk<BYTES> at(u32 row, bool& is_spoiled) const {
        const u32 safe = lesser(greater(row, first), last);
        const u8* from = top + safe * pitch;
        is_spoiled |= safe != row;
        if constexpr (Align >= 4) return load<BYTES, Align>(from);
        else {
            const u32 skew = (u64)from % 4;
            const Chunk<BYTES> raw = load<BYTES, 4>(from - skew);
            const u32 rest = skew ? read<u32>(from - skew + BYTES) : 0;
            Chunk<BYTES> chunk;
            UNROLL
            for (int w = 0; w < BYTES / 4; ++w)
                chunk.word[w] = __funnelshift_r(raw.word[w], w + 1 < BYTES / 4 ? raw.word[(w + 1) % (BYTES / 4)] : rest, skew * 8);
            return chunk;
        }
    }
};
