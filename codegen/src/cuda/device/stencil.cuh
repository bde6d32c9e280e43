enum class Edge { Constant, Replicate, Reflect, Reflect101 };

// The rows or the columns of a tile's plane. Those from `low` up to `high` are in its field.
struct Lines {
    i32 low, high, count, halo;

    // The plane starts at line `first` of a field of `len`.
    HELPER Lines(i64 first, i64 len, i32 count, i32 halo)
        : low(greater(-first, -(1ll << 20))), high(lesser(len - first, 1ll << 20)), count(count), halo(halo) {}

    HELPER bool meet_border() const { return halo && (low > 0 || high < count); }
    HELPER bool is_border(i32 line) const { return (u32)(low - 1 - line) < halo || (u32)(line - high) < halo; }

    // The line that one stands for. If that is not in the plane, nothing needs it, and any line will do.
    HELPER i32 origin(Edge kind, i32 line) const {
        if (!is_border(line)) return line;
        const i32 repeats = kind == Edge::Reflect;
        if (kind >= Edge::Reflect && high - low > 1)
            while (line < low || line >= high) line = line < low ? 2 * low - repeats - line : 2 * high - 2 + repeats - line;
        return lesser(greater(line, greater(low, 0)), lesser(high, count) - 1);
    }
};

// Fills the part of a plane that is outside its field, up to the halo. A warp takes a line. All planes of one type
// share this code, which keeps a kernel quick to compile.
template <class T>
__device__ __noinline__ void fill_plane(u32 offset, u32 pitch, u32 skew_bits, Edge kind, Lines down, Lines across, T outside) {
    if (down.high <= 0 || across.high <= 0) return;
    auto cell = [&](u32 row, u32 col) INLINED { return (T*)(shared_memory() + offset + row * pitch + (row >> skew_bits) * 16) + col; };
    _Pragma("unroll 1")
    for (i32 ring = threadIdx.x / 32; ring < 2 * (down.halo + across.halo); ring += blockDim.x / 32) {
        const bool is_row = ring < 2 * down.halo;
        const Lines own = is_row ? down : across, other = is_row ? across : down;
        const i32 away = (is_row ? ring : ring - 2 * down.halo) - own.halo, line = away + (away < 0 ? own.low : own.high);
        if ((u32)line >= own.count) continue;
        const i32 from = own.origin(kind, line);
        _Pragma("unroll 1")
        for (i32 at = threadIdx.x % 32; at < other.count; at += 32) {
            // The corners belong to the rows.
            if (is_row) *cell(line, at) = kind == Edge::Constant ? outside : *cell(from, other.origin(kind, at));
            else if (!other.is_border(at)) *cell(at, line) = kind == Edge::Constant ? outside : *cell(at, from);
        }
    }
}

// One scalar of each pixel of a tile, in shared memory. A plane that is read transposed shifts each `Skew` rows by 16
// bytes, so that lanes which read `Skew` rows apart use different banks.
template <class T, int Pitch, int Skew> struct Plane {
    u32 offset;

    HELPER u8* at(u32 row, u32 col) const {
        return shared_memory() + (offset + row * Pitch + (Skew ? row / Skew * 16 : 0) + col * (u32)sizeof(T));
    }
    HELPER T& operator()(u32 row, u32 col) const { return *(T*)at(row, col); }
    HELPER void fill_border(Edge kind, Lines down, Lines across, T outside) const {
        fill_plane<T>(offset, Pitch, Skew ? __ffs(Skew) - 1 : 31, kind, down, across, outside);
    }
};

// Fetches a chunk from each of `Rows` rows, anywhere near an image. `Whole` says that its rows are whole chunks.
template <int PixelBytes, bool Whole, int Bytes, int Align, int Rows>
HELPER void issue_rows(Fetch<Bytes, Align> (&fetch)[Rows], const Image& image, i64 top, i64 left) {
    using F = Fetch<Bytes, Align>;
    if constexpr (Whole && !F::SKEW) {
        const u8* column = image.data + (u64)lesser((u32)left, (u32)image.cols - Bytes / PixelBytes) * PixelBytes;
        UNROLL
        for (int y = 0; y < Rows; ++y) fetch[y].issue(column + lesser((u32)top + y, (u32)image.rows - 1) * image.pitch);
    } else {
        const i64 pitch = image.pitch, length = (image.rows - 1) * pitch + image.cols * PixelBytes;
        const i64 first = top * pitch + left * PixelBytes;
        if (first >= (F::SKEW ? 4 : 0) && first + (Rows - 1) * pitch + F::RAW <= length) {
            UNROLL
            for (int y = 0; y < Rows; ++y) fetch[y].issue(image.data + first + y * pitch);
        } else {
            UNROLL
            for (int y = 0; y < Rows; ++y) fetch[y] = fetch_anywhere<Bytes, Align>(image.data, first + y * pitch, length);
        }
    }
}
