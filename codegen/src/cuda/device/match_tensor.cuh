// Screens pairs on tensor cores. A pair's raw distance is `|q|^2 + |t|^2 - 2 q.t`, so it is too far when its score,
// `q.t` plus a `bias` that depends on `t`, is below a `floor` that depends on `q` and on its bound. Both err on the side
// of letting a pair through. Each pair leaves a flag, and now and then each thread measures its query's pairs exactly.

struct IntegerScreen {
    HELPER IntegerScreen(u64) {}
    HELPER i32 bias(i32 square) const { return -(square >> 1); }
    HELPER i32 floor(i32 square, i32 cut) const { return (square - cut + 1) >> 1; }
    // Shifts in whether a pair is too far.
    static HELPER u32 flag(u32 flags, i32 score, i32 floor) { return __funnelshift_l(score - floor, flags, 1); }
};

template <class M> struct Screen;

template <bool Root> struct Screen<Bits<Root>> : IntegerScreen {
    using IntegerScreen::IntegerScreen;
    static HELPER void multiply(i32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_bits(sums, a, b0, b1); }
};

template <bool Root> struct Screen<ByteSquares<Root>> : IntegerScreen {
    using IntegerScreen::IntegerScreen;
    static HELPER void multiply(i32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_bytes(sums, a, b0, b1); }
};

// Twice the product is off by at most 2^-9 of `|q|^2 + |t|^2` from its short fractions, and by less than 2^-20 of that
// for each term from its sums. A row so large that they might overflow is never ruled out.
template <bool Root> struct Screen<FloatSquares<Root>> {
    f32 shrink;

    HELPER Screen(u64 bytes) : shrink(0.5f * (1 - 0x1.1p-9f - (f32)bytes * 0x1p-22f)) {}
    HELPER f32 bias(f32 square) const { return square < 1e32f ? -shrink * square : __uint_as_float(0x7f800000); }
    HELPER f32 floor(f32 square, f32 cut) const {
        return square < 1e32f ? shrink * square - 0.5001f * cut - 1e-28f : __uint_as_float(0xff800000);
    }
    static HELPER u32 flag(u32 flags, f32 score, f32 floor) { return 2 * flags + (score < floor); }
    static HELPER void multiply(f32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_floats(sums, a, b0, b1); }
};

// A warp takes its 32 queries against 32 train rows at a time, or 64 if rows are `Long`: more than one `Slab` of bytes.
template <class M, int Slab, bool Long, int Align, class Keep, class Allowed, class Distance>
HELPER void search_on_tensor_cores(const Descriptors<Align>& queries, const Descriptors<Align>& trains, Share share, Keep& keep,
                                   Allowed allowed, Distance distance) {
    using Score = typename M::Raw;
    constexpr u32 STAGE_BYTES = 8192, STAGE = STAGE_BYTES / Slab, ROUND = Long ? 64 : 32, WINDOW = 1024;
    constexpr u32 PARTS = Slab / 16, FETCHED = STAGE_BYTES / 16 / QUERIES;
    // A lane has `FRAGMENTS` runs of `RUN` bytes from each slab.
    constexpr int RUN = Slab == 32 ? 8 : 16, FRAGMENTS = Slab / RUN / 4;
    const u32 lane = threadIdx.x % 32, g = lane / 4, j = lane % 4, own = share.first_query + threadIdx.x;
    const bool is_busy = own - lane < queries.rows;
    const Screen<M> screen(queries.bytes);
    u32* flags = (u32*)(shared_memory() + 2 * (STAGE_BYTES + 1024)) + threadIdx.x;
    // Neighbouring rows of a whole slab would share their banks.
    auto place = [](u32 row, u32 at) INLINED { return row * Slab + (Slab == 128 ? at ^ row % 2 * 64 : at); };

    Score own_square = 0, floors[4];
    _Pragma("unroll 1")
    for (u32 at = 0; at < queries.bytes; at += 16) own_square = M::step(own_square, queries.template piece<16>(own, at), {}, 16);
    auto set_floors = [&]() INLINED {
        const Score floor = screen.floor(own_square, M::cut(keep.bound()));
        UNROLL
        for (int i = 0; i < 4; ++i) floors[i] = __shfl_sync(WHOLE_WARP, floor, g + 8 * i);
    };
    set_floors();

    Chunk<RUN> of_queries[4][FRAGMENTS];
    auto load_queries = [&](u32 slab) INLINED {
        UNROLL
        for (int i = 0; i < 4 * FRAGMENTS; ++i)
            of_queries[i % 4][i / 4] = queries.template piece<RUN>(own - lane + g + i % 4 * 8, slab + i / 4 * 64 + j * RUN);
    };
    if (!Long) load_queries(0);

    Chunk<16> fetched[FETCHED];
    auto fetch = [&](u32 first, u32 slab) INLINED {
        UNROLL
        for (int i = 0; i < FETCHED; ++i)
            fetched[i] = trains.template piece<16>(first + (i * QUERIES + threadIdx.x) / PARTS, slab + threadIdx.x % PARTS * 16);
    };
    auto stage = [&](u8* rows, Score* biases) INLINED {
        UNROLL
        for (int i = 0; i < FETCHED; ++i) {
            const u32 row = (i * QUERIES + threadIdx.x) / PARTS, part = threadIdx.x % PARTS;
            store<16>(rows + place(row, part * 16), fetched[i]);
            Score square = M::step(0, fetched[i], {}, 16);
            UNROLL
            for (u32 bit = 1; bit < PARTS; bit *= 2) square += __shfl_xor_sync(WHOLE_WARP, square, bit);
            if (part == 0) biases[row] = screen.bias(square);
        }
    };

    // Windows double in length, so each holds about as many new matches as are kept.
    u32 window = share.begin;
    auto measure_window = [&](u32 end) INLINED {
        __syncwarp();
        u32 words = 0, near = 0, word = 0;
        UNROLL
        for (int w = 0; w < WINDOW / 32; ++w) words |= (u32)(window + w * 32 < end && ~flags[w * QUERIES]) << w;
        if (own >= queries.rows) words = 0;
        while (words | near) {
            if (!near) word = __ffs(words) - 1, words &= words - 1, near = ~flags[word * QUERIES];
            const u32 bit = __ffs(near) - 1, train = window + word * 32 + bit % 8 / 2 * 8 + bit / 8 * 2 + bit % 2;
            near &= near - 1;
            if (train < share.end && allowed(own, train)) keep.offer(distance(measure_pair<M>(queries, own, trains, train), own, train), train);
        }
        window = end;
        set_floors();
    };

    Score scores[ROUND / 8][2][4];
    fetch(share.begin, 0);
    for (u32 first = share.begin, slab = 0, side = 0; first < share.end; side ^= 1) {
        u8* rows = shared_memory() + side * (STAGE_BYTES + 1024);
        const Score* biases = (Score*)(rows + STAGE_BYTES);
        stage(rows, (Score*)biases);
        __syncthreads();
        const bool is_last_slab = !Long || slab + Slab >= queries.bytes;
        const u32 next_first = is_last_slab ? first + STAGE : first, next_slab = is_last_slab ? 0 : slab + Slab;
        if (Long) load_queries(slab);
        fetch(next_first, next_slab);

        _Pragma("unroll 1")
        for (u32 round = 0; is_busy && round < STAGE && first + round < share.end; round += ROUND) {
            UNROLL
            for (int tile = 0; tile < ROUND / 8; ++tile) {
                const Score* bias = biases + round + tile * 8 + 2 * j;
                UNROLL
                for (int i = 0; i < 8; ++i) scores[tile][i / 4][i % 4] = (Long && slab ? scores[tile][i / 4][i % 4] : -Score()) + bias[i % 2];
                UNROLL
                for (int f = 0; f < FRAGMENTS; ++f) {
                    const auto b = load<RUN, RUN>(rows + place(round + tile * 8 + g, f * 64 + j * RUN));
                    UNROLL
                    for (int i = 0; i < RUN / 4; ++i) {
                        const int half = i % 2, w = i / 2 * 2;
                        const u32 *upper = of_queries[2 * half][f].word + w, *lower = of_queries[2 * half + 1][f].word + w;
                        Screen<M>::multiply(scores[tile][half], {upper[0], lower[0], upper[1], lower[1]}, b.word[w], b.word[w + 1]);
                    }
                }
            }
            if (!is_last_slab) break;
            UNROLL
            for (int i = 0; i < ROUND / 8; ++i) {
                const int word = i / 4, row = i % 4;
                u32 far = 0;
                UNROLL
                for (int bit = 7; bit >= 0; --bit) far = Screen<M>::flag(far, scores[4 * word + bit / 2][row / 2][row % 2 * 2 + bit % 2], floors[row]);
                ((u8*)(flags - lane + ((first + round - window) / 32 + word) * QUERIES + 8 * row))[lane] = far;
            }
            const u32 end = first + round + ROUND;
            if (end - window >= lesser(window - share.begin, WINDOW) || end >= share.end) measure_window(end);
        }
        first = next_first, slab = next_slab;
    }
    __syncthreads();
}
