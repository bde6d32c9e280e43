enum class Edge { Constant, Replicate, Reflect, Reflect101 };

// The rows or the columns of a tile's plane. It has `count`, and starts at line `first` of a field of `len`.
struct Lines {
    i64 first;
    u32 len;
    i32 count, halo;

    HELPER bool meet_border() const { return halo && (first < 0 || first + count > len); }

    // Line `ring` of the border, of twice the halo, and the line that it stands for. False if nothing needs it.
    HELPER bool border_line(Edge kind, i32 ring, i32& line, i32& from) const {
        const i32 low = greater(-first, -(1ll << 20)), high = lesser(len - first, 1ll << 20), repeats = kind == Edge::Reflect;
        from = line = ring - halo + (ring < halo ? low : high);
        if ((u32)line >= count) return false;
        if (kind < Edge::Reflect || len == 1) from = ring < halo ? low : high - 1;
        while (from < low || from >= high) from = from < low ? 2 * low - repeats - from : 2 * high - 2 + repeats - from;
        return (u32)from < count;
    }
};

// Where a plane's rows are. One that is read transposed shifts each `1 << skew_bits` rows by 16 bytes, so that lanes
// which read that far apart use different banks.
struct Rows {
    u32 offset, pitch, skew_bits;

    HELPER u8* at(u32 row) const { return shared_memory() + (offset + row * pitch + (row >> skew_bits) * 16); }
};

// These fill a plane's border: first its columns, and after a barrier its rows, which bring their corners with them.
// A warp takes a line. All planes of one type share this code, which keeps a kernel quick to compile.
template <class T> __device__ __noinline__ void fill_columns(Rows rows, Edge kind, Lines across, u32 height, T outside) {
    _Pragma("unroll 1")
    for (i32 ring = threadIdx.x / 32, col, from; ring < 2 * across.halo; ring += blockDim.x / 32) {
        if (!across.border_line(kind, ring, col, from)) continue;
        _Pragma("unroll 1")
        for (u32 row = threadIdx.x % 32; row < height; row += 96) {
            T cells[3];
            UNROLL
            for (u32 at = 0; at < 3; ++at)
                if (row + 32 * at < height) cells[at] = kind == Edge::Constant ? outside : ((T*)rows.at(row + 32 * at))[from];
            UNROLL
            for (u32 at = 0; at < 3; ++at)
                if (row + 32 * at < height) ((T*)rows.at(row + 32 * at))[col] = cells[at];
        }
    }
}

// `Unit` divides the pitch, and `outside` holds a constant border's value over and over.
template <int Unit> __device__ __noinline__ void fill_rows(Rows rows, Edge kind, Lines down, u64 outside) {
    _Pragma("unroll 1")
    for (i32 ring = threadIdx.x / 32, row, from; ring < 2 * down.halo; ring += blockDim.x / 32) {
        if (!down.border_line(kind, ring, row, from)) continue;
        _Pragma("unroll 1")
        for (u32 at = threadIdx.x % 32 * Unit; at < rows.pitch; at += 32 * Unit) {
            auto cells = load<Unit, Unit>(rows.at(from) + at);
            UNROLL
            for (int w = 0; w < (Unit + 3) / 4; ++w) cells.word[w] = kind == Edge::Constant ? outside >> w % 2 * 32 : cells.word[w];
            store<Unit>(rows.at(row) + at, cells);
        }
    }
}

// One scalar of each pixel of a tile, in shared memory. It is shifted each `1 << SkewBits` rows; see `Rows`.
template <class T, int Offset, int Pitch, int SkewBits> struct Plane {
    HELPER u8* at(u32 row, u32 col) const {
        return shared_memory() + (Offset + row * Pitch + (SkewBits < 31 ? (row >> SkewBits) * 16 : 0) + col * (u32)sizeof(T));
    }
    HELPER T& operator()(u32 row, u32 col) const { return *(T*)at(row, col); }

    HELPER void fill_columns(Edge kind, Lines down, Lines across, T outside) const {
        ::fill_columns<T>(Rows{Offset, Pitch, SkewBits}, kind, across, down.count, outside);
    }

    HELPER void fill_rows(Edge kind, Lines down, Lines, T outside) const {
        constexpr u64 MASK = ~0ull >> (64 - 8 * sizeof(T));
        ::fill_rows<(Pitch | 16) & -(Pitch | 16)>(Rows{Offset, Pitch, SkewBits}, kind, down, ((u64)outside & MASK) * (~0ull / MASK));
    }
};

// Fetches a chunk from each of `Count` rows, anywhere near an image. `Whole` says that its rows are whole chunks.
template <int PixelBytes, bool Whole, int Bytes, int Align, int Count>
HELPER void issue_rows(Fetch<Bytes, Align> (&fetch)[Count], const Image& image, i64 top, i64 left) {
    using F = Fetch<Bytes, Align>;
    if constexpr (Whole && !F::SKEW) {
        const u8* column = image.data + (u64)lesser((u32)left, (u32)image.cols - Bytes / PixelBytes) * PixelBytes;
        UNROLL
        for (int y = 0; y < Count; ++y) fetch[y].issue(column + lesser((u32)top + y, (u32)image.rows - 1) * image.pitch);
    } else {
        const i64 pitch = image.pitch, length = (image.rows - 1) * pitch + image.cols * PixelBytes;
        const i64 first = top * pitch + left * PixelBytes;
        if (first >= (F::SKEW ? 4 : 0) && first + (Count - 1) * pitch + F::RAW <= length) {
            UNROLL
            for (int y = 0; y < Count; ++y) fetch[y].issue(image.data + first + y * pitch);
        } else {
            UNROLL
            for (int y = 0; y < Count; ++y) {
                const u32 row = lesser(greater(top + y, 0ll), (i64)image.rows - 1);
                issue_within<PixelBytes>(fetch[y], image, row * pitch + left * PixelBytes);
            }
        }
    }
}

// Asks for every line of the cache that holds a part of a rectangle.
template <int PixelBytes, int Rows, int Cols> HELPER void prefetch_rectangle(const Image& image, i64 top, i64 left) {
    constexpr u32 STEP = PixelBytes < 128 ? 128 / PixelBytes : 1, ACROSS = (Cols + 2 * STEP - 2) / STEP;
    _Pragma("unroll 1")
    for (u32 at = threadIdx.x; at < Rows * ACROSS; at += blockDim.x) {
        const i64 row = top + at / ACROSS, col = left + lesser(at % ACROSS * STEP, Cols - 1u);
        prefetch_line(nearest_pixel(image, greater(row, 0ll), greater(col, 0ll), PixelBytes));
    }
}
