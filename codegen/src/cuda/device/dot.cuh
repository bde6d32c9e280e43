// Weighted sums of a chunk's bytes, taken a word at a time and never unpacked. The weights lie in one constant,
// the first lowest, and `first` is a constant once the loops are unrolled.

// Up to five weights of a byte each.
template <bool Signed, int Bytes> HELPER u32 dot8(const Chunk<Bytes>& chunk, int first, u64 weights, u32 sum) {
    UNROLL
    for (int w = 0; w < 2; ++w)
        if (const u32 part = (u32)(weights << first % 4 * 8 >> w * 32)) {
            const u32 word = chunk.word[first / 4 + w];
            sum = Signed ? dot_signed_bytes(word, part, sum) : __dp4a(word, part, sum);
        }
    return sum;
}

// Up to three unsigned weights of two bytes each.
template <int Bytes> HELPER u32 dot16(const Chunk<Bytes>& chunk, int first, u64 weights, u32 sum) {
    UNROLL
    for (int h = 0; h < 2; ++h)
        if (const u32 part = (u32)(weights << first % 2 * 16 >> h * 32)) {
            const int half = first / 2 + h;
            sum = half % 2 ? __dp2a_hi(part, chunk.word[half / 2], sum) : __dp2a_lo(part, chunk.word[half / 2], sum);
        }
    return sum;
}
