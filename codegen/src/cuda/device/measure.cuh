// A measure takes two rows in pieces of `BYTES`. It `step`s a `Burst` for up to `RUN` pieces and `close`s it into a
// `State`, from which comes a `Raw` number that orders as the `distance` does. No pair whose raw number is above
// `cut(bound)` has a distance of `bound` or less.

// One side of a matcher. `Align` divides the address and the length of each row.
template <int Align> struct Descriptors {
    const u8* data;
    u64 pitch, bytes;
    u32 rows;

    HELPER Descriptors(const Image& image, u32 pixel_bytes)
        : data(image.data), pitch(image.pitch), bytes(image.cols * pixel_bytes), rows(image.rows) {}

    // The bytes from `at` on, with zeros past the row's end. A row past the last is the last.
    template <int Bytes> HELPER Chunk<Bytes> piece(u32 row, u64 at) const {
        constexpr int WIDTH = (Bytes & -Bytes) < Align ? (Bytes & -Bytes) : Align;
        const u8* from = data + lesser(row, rows - 1) * pitch + at;
        if (at + Bytes <= bytes) return load<Bytes, WIDTH, true>(from);
        Chunk<Bytes> chunk = {};
        UNROLL
        for (int offset = 0; offset < Bytes - WIDTH; offset += WIDTH) {
            if (at + offset >= bytes) break;
            const auto part = load<WIDTH, WIDTH, true>(from + offset);
            UNROLL
            for (int w = 0; w < (WIDTH + 3) / 4; ++w) chunk.word[offset / 4 + w] |= part.word[w] << offset % 4 * 8;
        }
        return chunk;
    }
};

// The pairs that a block takes at a time: a query for each thread, and the train rows `begin..end`.
constexpr u32 QUERIES = 128;
struct Share {
    u32 first_query, begin, end;
};

template <class M, int Align>
HELPER typename M::Raw measure_pair(const Descriptors<Align>& queries, u32 query, const Descriptors<Align>& trains, u32 train) {
    constexpr int BATCH = M::BYTES == 16 && Align == 16 ? 2 : 1;
    auto state = M::identity();
    for (u64 at = 0; at < queries.bytes;) {
        auto burst = M::fresh();
        _Pragma("unroll 1")
        for (u32 pieces = 0; pieces < M::RUN && at < queries.bytes; pieces += BATCH) {
            Chunk<M::BYTES> a[BATCH], b[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; ++i) {
                a[i] = queries.template piece<M::BYTES>(query, at + i * M::BYTES);
                b[i] = trains.template piece<M::BYTES>(train, at + i * M::BYTES);
            }
            UNROLL
            for (int i = 0; i < BATCH; ++i, at += M::BYTES) burst = M::step(burst, a[i], b[i], queries.bytes - at);
        }
        state = M::close(state, burst);
    }
    return M::raw(state);
}

template <class M, int Align>
__device__ __noinline__ f64 measure_rare_pair(Descriptors<Align> queries, u32 query, Descriptors<Align> trains, u32 train) {
    return M::distance(measure_pair<M>(queries, query, trains, train));
}

// The norms below take a word at a time, and zeros add nothing to them. With `Root`, the distance is the square root
// of the sum. `Norm::add` is one word's share.
template <class Norm, class Sum> struct OverWords {
    static constexpr u32 BYTES = 16;
    using Burst = Sum;
    using Raw = Sum;

    static HELPER Burst fresh() { return 0; }
    static HELPER Burst step(Burst burst, const Chunk<16>& query, const Chunk<16>& train, u64) {
        UNROLL
        for (int w = 0; w < 4; ++w) burst = Norm::add(burst, query.word[w], train.word[w]);
        return burst;
    }
};

// Exact, and below 2^30.
template <class Norm, bool Root> struct IntegerNorm : OverWords<Norm, i32> {
    static constexpr u32 RUN = 1 << 30;
    using State = i32;

    static HELPER State identity() { return 0; }
    static HELPER State close(State state, i32 burst) { return state + burst; }
    static HELPER i32 raw(State state) { return state; }
    static HELPER f64 distance(i32 raw) { return Root ? sqrt((f64)raw) : (f64)raw; }
    static HELPER i32 cut(f64 bound) {
        const f64 most = Root ? bound * bound + 0.5 : bound;
        if (!(bound >= 0)) return -1;
        if (most >= 1 << 30) return 1 << 30;
        return (i32)most - (Root && distance((i32)most) > bound);
    }
};

// Sums of 128 floats are within 8e-6, and they add up in `f64`.
template <class Norm, bool Root> struct FloatNorm : OverWords<Norm, f32> {
    static constexpr u32 RUN = 32;
    static constexpr f32 LEAST = 1e-30f, MOST = 1e38f;
    using State = f64;

    static HELPER State identity() { return -0.0; }
    static HELPER State close(State state, f32 burst) { return state + burst; }
    static HELPER f32 raw(State state) { return (f32)state; }
    // Outside this range a term may have left that of `f32`.
    static HELPER bool is_accurate(f32 raw) { return raw > LEAST && raw < MOST; }
    static HELPER f64 distance(f32 raw) { return Root ? sqrt((f64)raw) : (f64)raw; }
    static HELPER f32 cut(f64 bound) {
        const f32 most = (f32)(Root ? bound * bound : bound);
        return !(bound >= 0) ? -1.f : most < MOST / 2 ? greater(most, LEAST) : __uint_as_float(0x7f800000);
    }
};

template <bool Root> struct Bits : IntegerNorm<Bits<Root>, Root> {
    static HELPER i32 add(i32 sum, u32 a, u32 b) { return sum + __popc(a ^ b); }
};

template <bool Root> struct ByteSum : IntegerNorm<ByteSum<Root>, Root> {
    static HELPER i32 add(i32 sum, u32 a, u32 b) { return __dp4a(__vabsdiffu4(a, b), 0x01010101u, (u32)sum); }
};

template <bool Root> struct ByteSquares : IntegerNorm<ByteSquares<Root>, Root> {
    static HELPER i32 add(i32 sum, u32 a, u32 b) { return __dp4a(__vabsdiffu4(a, b), __vabsdiffu4(a, b), (u32)sum); }
};

template <bool Root> struct FloatSum : FloatNorm<FloatSum<Root>, Root> {
    static HELPER f32 add(f32 sum, u32 a, u32 b) { return sum + fabsf(__uint_as_float(a) - __uint_as_float(b)); }
};

template <bool Root> struct FloatSquares : FloatNorm<FloatSquares<Root>, Root> {
    static HELPER f32 add(f32 sum, u32 a, u32 b) {
        const f32 difference = __uint_as_float(a) - __uint_as_float(b);
        return fmaf(difference, difference, sum);
    }
};
