// A measure takes two rows in pieces of `BYTES`. It `step`s a `Burst` for up to `RUN` pieces and `close`s it into a
// `State`, from which comes a `Raw` number that orders as the `distance` does. No pair whose raw number is above
// `cut(bound)` has a distance of `bound` or less.

// One side of a matcher. `Align` divides the address and the length of each row, and no row is longer than `Most`.
template <int Align, u64 Most, class Length> struct Descriptors {
    static constexpr u64 MOST = Most;
    using Offset = Length;
    Image image;
    Length bytes;
    u32 rows;

    HELPER Descriptors(const Image& image, Length bytes) : image(image), bytes(bytes), rows(image.rows) {}

    // A row past the last is the last.
    HELPER const u8* row(u32 index) const { return opaque_address(image.at(lesser(index, rows - 1), 0, 0)); }

    // A row's bytes from `at` on, with zeros past its end.
    template <int Bytes> HELPER Chunk<Bytes> piece(const u8* row, Length at) const {
        constexpr int WIDTH = (Bytes & -Bytes) < Align ? (Bytes & -Bytes) : Align;
        if (at + Bytes <= bytes) return load<Bytes, WIDTH>(row + at);
        Chunk<Bytes> chunk = {};
        UNROLL
        for (int offset = 0; offset < Bytes - WIDTH; offset += WIDTH) {
            if (at + offset >= bytes) break;
            const auto part = load<WIDTH, WIDTH>(row + at + offset);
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

// `InFlight` pieces of each row are loaded together.
template <class M, int InFlight, class D> HELPER typename M::Raw measure_pair(const D& sides, const u8* query, const u8* train) {
    auto state = M::identity();
    auto burst = M::fresh();
    _Pragma("unroll 1")
    for (typename D::Offset at = 0; at < sides.bytes; at += InFlight * M::BYTES) {
        Chunk<M::BYTES> a[InFlight], b[InFlight];
        UNROLL
        for (int i = 0; i < InFlight; ++i) {
            a[i] = sides.template piece<M::BYTES>(query, at + i * M::BYTES);
            b[i] = sides.template piece<M::BYTES>(train, at + i * M::BYTES);
        }
        UNROLL
        for (int i = 0; i < InFlight; ++i) burst = M::step(burst, a[i], b[i], sides.bytes - at);
        if (D::MOST <= InFlight * M::BYTES) break;
        if (D::MOST / M::BYTES > M::RUN && (at / M::BYTES + InFlight) % M::RUN == 0) state = M::close(state, burst), burst = M::fresh();
    }
    return M::raw(M::close(state, burst));
}

template <class M, class D> __device__ __noinline__ f64 measure_rare_pair(D sides, const u8* query, const u8* train) {
    return M::distance(measure_pair<M, 1>(sides, query, train));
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

// It differs only in its screen.
template <bool Root> struct BitPlanes : Bits<Root> {};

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
