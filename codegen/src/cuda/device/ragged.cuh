// Chunks that may hang over the edge of an image.

// Fetches from any offset among `length` bytes, and touches no others.
template <int Bytes, int Align> __device__ __noinline__ Fetch<Bytes, Align> fetch_anywhere(const u8* bytes, i64 offset, i64 length) {
    constexpr int RAW = Fetch<Bytes, Align>::RAW;
    Fetch<Bytes, Align> fetch = {};
    fetch.skew = SKEWED<Bytes, Align> ? (u32)(((u64)bytes + offset) % 4) : 0;
    const i64 first = offset - fetch.skew;
    if (first >= 0 && first <= length - RAW) fetch.issue(bytes + offset);
    else if (first > -RAW && first < length) {
        _Pragma("unroll 1")
        for (int done = 0; done < (RAW + 3) / 4; ++done) {
            u32 word = 0;
            UNROLL
            for (int at = 0; at < 4; ++at)
                if ((u64)(first + 4 * done + at) < length) word |= (u32)bytes[first + 4 * done + at] << at * 8;
            UNROLL
            for (int w = 0; w < (RAW + 3) / 4; ++w) fetch.raw.word[w] = w == done ? word : fetch.raw.word[w];
        }
    }
    return fetch;
}

// Fetches from any offset. Bytes beside the image's rows come along unused, but none before its first pixel or
// after its last is touched.
template <int PixelBytes, int Bytes, int Align>
HELPER void issue_within(Fetch<Bytes, Align>& fetch, const Image& image, i64 offset) {
    constexpr int RAW = Fetch<Bytes, Align>::RAW;
    const i64 length = (image.rows - 1) * image.pitch + image.cols * PixelBytes;
    const u32 skew = SKEWED<Bytes, Align> ? (u32)(((u64)image.data + offset) % 4) : 0;
    if (offset >= skew && offset - skew <= length - RAW) fetch.issue(image.data + offset);
    else fetch = fetch_anywhere<Bytes, Align>(image.data, offset, length);
}

// Stores the first `bytes` of a chunk, which are a multiple of `Unit`.
template <int Align, int Unit, int Bytes> HELPER void store_ragged(u8* to, const Chunk<Bytes>& chunk, int bytes) {
    if (bytes == Bytes) store<Align>(to, chunk);
    else store_some<Unit>(to, chunk, bytes);
}
