// Screens pairs on tensor cores. A pair's raw distance is `|q|^2 + |t|^2 - 2 q.t`, so it is too far when its score,
// `q.t` plus a `bias` that depends on `t`, is below a `floor` that depends on `q` and on its bound. Both err on the side
// of letting a pair through. Each pair leaves a flag, and now and then each thread measures its query's pairs exactly.

// A screen that multiplies words as they are.
struct WholeWords {
    static constexpr u32 PLANES = 1;
    static HELPER u32 of_query(u32 word) { return word; }
    static HELPER u32 query_mask(u32) { return ~0u; }
    static HELPER u32 train_mask(u32) { return ~0u; }
};

struct IntegerScreen : WholeWords {
    HELPER IntegerScreen(u64) {}
    HELPER i32 bias(i32 square) const { return -(square >> 1); }
    HELPER i32 floor(i32 square, i32 cut) const { return (square - cut + 1) >> 1; }
    static HELPER i32 from_bits(u32 bits) { return bits; }
    // Shifts in whether a pair is too far.
    static HELPER u32 flag(u32 flags, i32 score, i32 floor) { return __funnelshift_l(score - floor, flags, 1); }
};

template <class M> struct Screen;

template <bool Root> struct Screen<Bits<Root>> : IntegerScreen {
    using IntegerScreen::IntegerScreen;
    static HELPER void multiply(i32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_bits(sums, a, b0, b1); }
};

// Multiplies bytes, with one bit of each at a time. A query's bytes are mirrored, so that bit `p` of a train byte meets
// it at bit `7 - p`, and every bit that they share adds 128.
template <bool Root> struct Screen<BitPlanes<Root>> : IntegerScreen {
    using IntegerScreen::IntegerScreen;
    static constexpr u32 PLANES = 8;
    static HELPER u32 of_query(u32 word) { return __byte_perm(__brev(word), 0, 0x0123); }
    static HELPER u32 query_mask(u32 plane) { return 0x80808080u >> plane; }
    static HELPER u32 train_mask(u32 plane) { return 0x01010101u << plane; }
    HELPER i32 bias(i32 square) const { return 128 * IntegerScreen::bias(square); }
    // No row has 2^20 bits, and a greater cut would overflow.
    HELPER i32 floor(i32 square, i32 cut) const { return 128 * IntegerScreen::floor(square, lesser(cut, 1 << 20)); }
    static HELPER void multiply(i32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_bytes(sums, a, b0, b1); }
};

template <bool Root> struct Screen<ByteSquares<Root>> : IntegerScreen {
    using IntegerScreen::IntegerScreen;
    static HELPER void multiply(i32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_bytes(sums, a, b0, b1); }
};

// Twice the product is off by at most 2^-9 of `|q|^2 + |t|^2` from its short fractions, and by less than 2^-20 of that
// for each term from its sums. A row so large that they might overflow is never ruled out.
template <bool Root> struct Screen<FloatSquares<Root>> : WholeWords {
    f32 shrink;

    HELPER Screen(u64 bytes) : shrink(0.5f * (1 - 0x1.1p-9f - (f32)bytes * 0x1p-22f)) {}
    HELPER f32 bias(f32 square) const { return square < 1e32f ? -shrink * square : __uint_as_float(0x7f800000); }
    HELPER f32 floor(f32 square, f32 cut) const {
        return square < 1e32f ? shrink * square - 0.5001f * cut - 1e-28f : __uint_as_float(0xff800000);
    }
    static HELPER f32 from_bits(u32 bits) { return __uint_as_float(bits); }
    static HELPER u32 flag(u32 flags, f32 score, f32 floor) { return add_if(score < floor, 2 * flags, 1u); }
    static HELPER void multiply(f32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) { multiply_floats(sums, a, b0, b1); }
};

// For each query, a bit for each train row of a window that says it is too far. They stay set once they are read.
struct Flags {
    static constexpr u32 WORDS = 32;
    u8* own;

    HELPER Flags(u8* all) : own(all + threadIdx.x * 16) {
        UNROLL
        for (int w = 0; w < WORDS; w += 4) *(uint4*)at(w) = uint4{~0u, ~0u, ~0u, ~0u};
    }

    HELPER u8* at(u32 word) const { return own + word / 4 * (QUERIES * 16) + word % 4 * 4; }

    // A bit for each of the thread's words that has a near pair.
    HELPER u32 near_words() const {
        u32 words = 0;
        UNROLL
        for (int w = 0; w < WORDS; w += 4) {
            const auto four = load<16, 16>(at(w));
            UNROLL
            for (int i = 0; i < 4; ++i) words = add_if(four.word[i] != ~0u, words, 1u << (w + i));
        }
        return words;
    }

    HELPER u32 take_near(u32 word) const {
        const u32 near = ~*(u32*)at(word);
        *(u32*)at(word) = ~0u;
        return near;
    }
};

// A warp takes its 32 queries against 32 train rows at a time, or 64 if rows are `Long`: more than one `Slab` of bytes.
template <class M, int Slab, bool Long, class D, class Keep, class Allowed, class Distance>
HELPER void search_on_tensor_cores(const D& queries, const D& trains, Share share, Keep& keep, Allowed allowed, Distance distance) {
    using Score = typename M::Raw;
    constexpr u32 STAGE_BYTES = 8192, SIDE_BYTES = STAGE_BYTES + 1024, STAGE = STAGE_BYTES / Slab, ROUND = Long ? 64 : 32;
    // A thread stages `FETCHED` pieces of one row, or of two, and `SHARERS` threads share a row.
    constexpr u32 FETCHED = 4, OF_ROW = Slab == 32 ? 2 : 4, SHARERS = Slab / 16 / OF_ROW;
    // A lane multiplies `FRAGMENTS` runs of `RUN` bytes from each slab.
    constexpr int RUN = Slab == 32 ? 8 : 16, FRAGMENTS = Slab / RUN / 4, STEPS = Slab / 32;
    const u32 lane = threadIdx.x % 32, g = lane / 4, j = lane % 4, own = share.first_query + threadIdx.x;
    const bool is_busy = __shfl_sync(WHOLE_WARP, own, 0) < queries.rows;
    const u8* own_row = queries.row(own);
    const Screen<M> screen(queries.bytes);
    const Flags flags(shared_memory() + 2 * SIDE_BYTES);
    // The 16-byte pieces of a row are shuffled, so that neither writes nor reads share banks.
    auto place = [](u32 row, u32 at) INLINED {
        return row * Slab + (at ^ (Slab == 128 ? row % 2 * 64 + row / 2 % 2 * 32 : Slab == 64 ? row / 2 % 4 * 16 : row / 4 % 2 * 16));
    };

    Score own_square = 0, floors[4];
    _Pragma("unroll 1")
    for (u32 at = 0; at < queries.bytes; at += 16) own_square = M::step(own_square, queries.template piece<16>(own_row, at), {}, 16);
    auto set_floors = [&]() INLINED {
        const Score floor = screen.floor(own_square, M::cut(keep.bound()));
        UNROLL
        for (int i = 0; i < 4; ++i) floors[i] = __shfl_sync(WHOLE_WARP, floor, g + 8 * i);
    };
    set_floors();

    u32 of_queries[2][STEPS][4];
    auto load_queries = [&](u32 slab) INLINED {
        UNROLL
        for (int i = 0; i < 4 * FRAGMENTS; ++i) {
            const auto run = queries.template piece<RUN>(queries.row(own - lane + g + i % 4 * 8), slab + i / 4 * 64 + j * RUN);
            // A plain copy into the instruction's four registers would be made again at each use, so a zero is added.
            UNROLL
            for (int w = 0; w < RUN / 4; ++w) of_queries[i % 4 / 2][i / 4 * 2 + w / 2][w % 2 * 2 + i % 2] = Screen<M>::of_query(run.word[w]) ^ opaque(share.end >> 31);
        }
    };
    if (!Long) load_queries(0);

    Chunk<16> fetched[FETCHED];
    const u32 staged_row = threadIdx.x / SHARERS, staged_at = threadIdx.x % SHARERS * 16;
    auto fetch = [&](u32 first, u32 slab) INLINED {
        UNROLL
        for (int i = 0; i < FETCHED; ++i)
            fetched[i] = trains.template piece<16>(trains.row(first + staged_row + i / OF_ROW * QUERIES), slab + staged_at + i % OF_ROW * SHARERS * 16);
    };
    auto stage = [&](u8* side) INLINED {
        Score square = 0;
        UNROLL
        for (int i = 0; i < FETCHED; ++i) {
            const u32 row = staged_row + i / OF_ROW * QUERIES;
            store<16>(side + opaque(place(row, staged_at + i % OF_ROW * SHARERS * 16)), fetched[i]);
            square = M::step(square, fetched[i], {}, 16);
            if ((i + 1) % OF_ROW) continue;
            if (SHARERS == 2) square += __shfl_xor_sync(WHOLE_WARP, square, 1);
            if (staged_at == 0) ((Score*)(side + STAGE_BYTES))[row] = screen.bias(square);
            square = 0;
        }
    };

    // Windows double in length, so each holds about as many new matches as are kept.
    u32 window = share.begin, window_words = 1, words_filled = 0;
    auto measure_window = [&]() INLINED {
        __syncwarp();
        u32 words = own < queries.rows ? flags.near_words() : 0, near = 0, word = 0;
        while (words | near) {
            if (!near) word = 31 - __clz(words), words ^= 1u << word, near = flags.take_near(word);
            const u32 bit = 31 - __clz(near), train = window + word * 32 + bit % 8 / 2 * 8 + bit / 8 * 2 + bit % 2;
            near ^= 1u << bit;
            if (train >= share.end || !allowed(own, train)) continue;
            keep.offer(distance(measure_pair<M, Slab / 16>(queries, own_row, trains.row(train)), own, train), train);
        }
        __syncwarp();
        window += words_filled * 32, words_filled = 0, window_words = lesser((window - share.begin) / 32, Flags::WORDS);
        set_floors();
    };

    Score scores[ROUND / 8][2][4];
    const u32 flags_at = opaque(j - (lane - g) * 16), biases_at = opaque(STAGE_BYTES + 8 * j);
    u32 fragments_at[FRAGMENTS];
    UNROLL
    for (int f = 0; f < FRAGMENTS; ++f) fragments_at[f] = opaque(place(g, f * 64 + j * RUN));
    fetch(share.begin, 0);
    for (u32 first = share.begin, slab = 0, parity = 0; first < share.end; parity ^= 1) {
        u8* side = shared_memory() + parity * SIDE_BYTES;
        stage(side);
        __syncthreads();
        const bool is_last_slab = !Long || slab + Slab >= queries.bytes;
        const u32 next_first = is_last_slab ? first + STAGE : first, next_slab = is_last_slab ? 0 : slab + Slab;
        if (Long) load_queries(slab);
        fetch(next_first, next_slab);

        const u32 staged = is_busy ? lesser(share.end - first, STAGE) : 0;
        _Pragma("unroll 1")
        for (u32 round = 0; round < staged; round += ROUND) {
            auto multiply = [&](int tile, u32 plane) INLINED {
                const u32 of_query = Screen<M>::query_mask(plane), of_train = Screen<M>::train_mask(plane);
                UNROLL
                for (int f = 0; f < FRAGMENTS; ++f) {
                    const auto b = load<RUN, RUN>(side + round * Slab + fragments_at[f] + tile * 8 * Slab);
                    UNROLL
                    for (int i = 0; i < RUN / 4; ++i) {
                        const auto& whole = of_queries[i % 2][2 * f + i / 2];
                        const u32 a[4] = {whole[0] & of_query, whole[1] & of_query, whole[2] & of_query, whole[3] & of_query};
                        Screen<M>::multiply(scores[tile][i % 2], a, b.word[i / 2 * 2] & of_train, b.word[i / 2 * 2 + 1] & of_train);
                    }
                }
            };
            UNROLL
            for (int tile = 0; tile < ROUND / 8; ++tile) {
                const auto bias = load<8, 8>(side + round * 4 + biases_at + tile * 32);
                UNROLL
                for (int i = 0; i < 8; ++i) {
                    Score& score = scores[tile][i / 4][i % 4];
                    score = (Long && slab ? score : -Score()) + Screen<M>::from_bits(bias.word[i % 2]);
                }
                if (Screen<M>::PLANES == 1) multiply(tile, 0);
            }
            // Unrolled, it would keep every plane of the queries in registers.
            _Pragma("unroll 1")
            for (u32 plane = 0; Screen<M>::PLANES > 1 && plane < Screen<M>::PLANES; ++plane) {
                UNROLL
                for (int tile = 0; tile < ROUND / 8; ++tile) multiply(tile, plane);
            }
            if (!is_last_slab) break;
            UNROLL
            for (int word = 0; word < ROUND / 32; ++word, ++words_filled) {
                u8* bytes = flags.at(words_filled) + (i32)flags_at;
                UNROLL
                for (int row = 0; row < 4; ++row) {
                    u32 far = 0;
                    UNROLL
                    for (int bit = 7; bit >= 0; --bit) far = Screen<M>::flag(far, scores[4 * word + bit / 2][row / 2][row % 2 * 2 + bit % 2], floors[row]);
                    bytes[row * 8 * 16] = far;
                }
            }
            if (words_filled >= window_words || first + round + ROUND >= share.end) measure_window();
        }
        first = next_first, slab = next_slab;
    }
    __syncthreads();
}
