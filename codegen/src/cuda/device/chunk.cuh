// A chunk is the neighbouring pixels that a thread takes at once, as they lie in memory.
template <int Bytes> struct Chunk {
    u32 word[(Bytes + 3) / 4];
};

// Scalar `i` of a chunk, as the bits of a `T`, extended as `T` is.
template <class T, int Bytes> HELPER auto element(const Chunk<Bytes>& chunk, int i) {
    const int at = i * (int)sizeof(T);
    const u32 word = chunk.word[at / 4];
    if constexpr (sizeof(T) == 8) return (T)((u64)chunk.word[at / 4 + 1] << 32 | word);
    else if constexpr (sizeof(T) == 4) return (T)word;
    else if constexpr (T(-1) < 0) return (i32)(T)(word >> at % 4 * 8);
    else if constexpr (sizeof(T) == 2) return __byte_perm(word, 0, at % 4 ? 0x4432 : 0x4410);
    else return __byte_perm(word, 0, 0x4440 + at % 4);
}

// Whether scalar `i`, of one or two bytes, is not zero: one instruction, where `element` and a test are two.
template <class T, int Bytes> HELPER bool is_set(const Chunk<Bytes>& chunk, int i) {
    const int at = i * (int)sizeof(T);
    return chunk.word[at / 4] & (u32)T(-1) << at % 4 * 8;
}

// The low `Size` bytes of each of `bits`, side by side.
template <int Size, class T, int N> HELPER Chunk<Size * N> pack(const T (&bits)[N]) {
    Chunk<Size * N> chunk;
    auto get = [&](int i) INLINED { return i < N ? (u32)bits[i] : 0u; };
    UNROLL
    for (int w = 0; w < (Size * N + 3) / 4; ++w) {
        if constexpr (Size == 8) chunk.word[w] = (u32)(bits[w / 2] >> w % 2 * 32);
        else if constexpr (Size == 4) chunk.word[w] = bits[w];
        else if constexpr (Size == 2) chunk.word[w] = __byte_perm(get(2 * w), get(2 * w + 1), 0x5410);
        else {
            const u32 low = __byte_perm(get(4 * w), get(4 * w + 1), 0x40);
            chunk.word[w] = __byte_perm(low, __byte_perm(get(4 * w + 2), get(4 * w + 3), 0x40), 0x5410);
        }
    }
    return chunk;
}

// Floats, each as `round_to_u8` gives it, side by side.
template <int N> HELPER Chunk<N> pack_rounded(const f32 (&values)[N]) {
    Chunk<N> chunk = {};
    UNROLL
    for (int at = (N - 1) / 2 * 2; at >= 0; at -= 2)
        chunk.word[at / 4] = round_two_bytes(values[at], values[lesser(at + 1, N - 1)], chunk.word[at / 4]);
    return chunk;
}

// `Image::at`, for a row that changes less often than the column.
HELPER u8* along_row(const Image& image, u32 row, u32 col, u32 pixel_bytes) {
    return opaque_address(opaque_address(image.at(row, 0, 0)) + (u64)col * pixel_bytes);
}

// `Image::at`, for a column that changes less often than the row.
HELPER u8* down_column(const Image& image, u32 row, u32 col, u32 pixel_bytes) {
    return opaque_address(image.at(0, col, pixel_bytes)) + row * image.pitch;
}

// No coordinate reads outside the image.
HELPER const u8* nearest_pixel(const Image& image, u32 row, u32 col, u32 pixel_bytes) {
    return along_row(image, lesser(row, (u32)image.rows - 1), lesser(col, (u32)image.cols - 1), pixel_bytes);
}

// Never `__ldg`: it needs data that is constant from the kernel's start, and the kernel before may still be writing.
template <class T> HELPER T read(const u8* from) { return *(const T*)from; }

// `Align` divides both the address and `Bytes`, and is the width of each access.
template <int Bytes, int Align> HELPER Chunk<Bytes> load(const u8* from) {
    Chunk<Bytes> chunk = {};
    UNROLL
    for (int at = 0; at < Bytes; at += Align) {
        u32* word = chunk.word + at / 4;
        if constexpr (Align == 16) {
            const uint4 v = read<uint4>(from + at);
            word[0] = v.x, word[1] = v.y, word[2] = v.z, word[3] = v.w;
        } else if constexpr (Align == 8) {
            const uint2 v = read<uint2>(from + at);
            word[0] = v.x, word[1] = v.y;
        } else if constexpr (Align == 4) *word = read<u32>(from + at);
        else if constexpr (Align == 2) *word |= (u32)read<u16>(from + at) << at % 4 * 8;
        else *word |= (u32)read<u8>(from + at) << at % 4 * 8;
    }
    return chunk;
}

// Writes the first `bytes` of a chunk, which are a multiple of `Align`.
template <int Align, int Bytes> HELPER void store_some(u8* to, const Chunk<Bytes>& chunk, int bytes) {
    UNROLL
    for (int at = 0; at < Bytes; at += Align) {
        const u32* word = chunk.word + at / 4;
        if (at >= bytes) continue;
        if constexpr (Align == 16) *(uint4*)(to + at) = uint4{word[0], word[1], word[2], word[3]};
        else if constexpr (Align == 8) *(uint2*)(to + at) = uint2{word[0], word[1]};
        else if constexpr (Align == 4) *(u32*)(to + at) = *word;
        else if constexpr (Align == 2) *(u16*)(to + at) = (u16)(*word >> at % 4 * 8);
        else to[at] = (u8)(*word >> at % 4 * 8);
    }
}

// A long chunk at an odd address moves as aligned words, shifted in registers.
template <int Bytes, int Align> constexpr bool SKEWED = Align < 4 && Bytes >= 8 && Bytes % 4 == 0;

template <int Align, int Bytes> HELPER void store(u8* to, const Chunk<Bytes>& chunk) {
    if constexpr (SKEWED<Bytes, Align>) {
        constexpr int LAST = Bytes / 4 - 1;
        const int head = (int)((0 - (u64)to) % 4);
        UNROLL
        for (int at = 0; at < 4; ++at) {
            if (at < head) to[at] = (u8)(chunk.word[0] >> at * 8);
            else to[4 * LAST + at] = (u8)(chunk.word[LAST] >> at * 8);
        }
        UNROLL
        for (int w = 0; w < LAST; ++w) ((u32*)(to + head))[w] = __funnelshift_r(chunk.word[w], chunk.word[w + 1], head * 8);
    } else store_some<Align>(to, chunk, Bytes);
}

// A chunk whose loads may still be in flight. Issue several before the first `get`.
template <int Bytes, int Align> struct Fetch {
    static constexpr bool SKEW = SKEWED<Bytes, Align>;
    static constexpr int RAW = SKEW ? Bytes + 4 : Bytes;
    Chunk<RAW> raw;
    u32 skew;

    // A skewed chunk needs four more bytes of the image on each side.
    HELPER void issue(const u8* from) {
        skew = SKEW ? (u32)((u64)from % 4) : 0;
        raw = load<RAW, SKEW ? 4 : Align>(from - skew);
    }

    HELPER Chunk<Bytes> get() const {
        if constexpr (SKEW) {
            Chunk<Bytes> chunk;
            UNROLL
            for (int w = 0; w < Bytes / 4; ++w) chunk.word[w] = __funnelshift_r(raw.word[w], raw.word[w + 1], skew * 8);
            return chunk;
        } else return raw;
    }
};
