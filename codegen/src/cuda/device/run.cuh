// Reads along a row, so many pixels at a time. The next are always on their way.
template <int PixelBytes, int Pixels> struct Run {
    static constexpr int STEP = PixelBytes * Pixels;
    Fetch<STEP, 1> ahead;
    const u8* from;
    // How many pixels it can give, in whole steps. None if a column would clamp, and none whose words leave the image.
    u32 safe;

    HELPER void open(const Image& image, u32 row, u32 col, u32 count) {
        const u64 offset = lesser(row, (u32)image.rows - 1) * image.pitch + (u64)col * PixelBytes;
        const u64 length = (image.rows - 1) * image.pitch + image.cols * PixelBytes;
        from = image.data + offset;
        const bool is_inside = (u64)col + count <= image.cols && offset >= (u64)from % 4 && offset + 4 <= length;
        safe = is_inside ? (u32)lesser<u64>(length - offset - 4, 1u << 30) / STEP * Pixels : 0;
        ahead = {};
        if (!safe) return;
        ahead.issue(from);
        _Pragma("unroll 1")
        for (u32 at = 128; at < lesser(count, 4096u / PixelBytes) * PixelBytes; at += 128) prefetch_line(from + at);
    }

    // The pixels from `done` on. The loads are the same whatever follows, so nothing waits for them here.
    HELPER Chunk<STEP> next(u32 done, u32 count) {
        const auto pixels = ahead.get();
        ahead.issue(from += done + Pixels < lesser(count, safe) ? STEP : 0);
        return pixels;
    }
};
