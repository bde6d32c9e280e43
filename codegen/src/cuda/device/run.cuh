// Reads along a row, so many pixels at a time. The next are always on their way.
template <int PixelBytes, int Pixels> struct Run {
    Fetch<PixelBytes * Pixels, 1> ahead;
    i64 offset;
    // No column of it would clamp.
    bool is_inside;

    HELPER void open(const Image& image, u32 row, u32 col, u32 count) {
        is_inside = (u64)col + count <= image.cols;
        offset = lesser(row, (u32)image.rows - 1) * image.pitch + (u64)col * PixelBytes;
        if (is_inside) issue_within<PixelBytes>(ahead, image, offset);
    }

    HELPER Chunk<PixelBytes * Pixels> next(const Image& image, bool goes_on) {
        const auto pixels = ahead.get();
        if (goes_on) issue_within<PixelBytes>(ahead, image, offset += PixelBytes * Pixels);
        return pixels;
    }
};
