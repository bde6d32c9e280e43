// Measures every pair, as a matrix product would: slabs of both sides go through shared memory, and a thread keeps
// 8 queries by `Across` train rows in registers. Without `Long`, one burst takes a whole row.

// The raw distances of a block's queries to `8 * Across` train rows, in shared memory.
template <class Raw> struct RawTile {
    HELPER Raw& operator()(u32 query, u32 train) const { return ((Raw*)shared_memory())[train * (QUERIES + 4) + query]; }
};

template <class M, int Across, bool Long, class D>
HELPER RawTile<typename M::Raw> measure_tile(const D& queries, u32 first_query, const D& trains, u32 first_train) {
    constexpr u32 PIECE = sizeof(Chunk<M::BYTES>), WIDTH = (PIECE & -PIECE) < 16 ? (PIECE & -PIECE) : 16;
    constexpr u32 PIECES = 128 / PIECE < 2 ? 1 : 128 / PIECE < 4 ? 2 : 128 / PIECE < 8 ? 4 : 128 / PIECE < 32 ? 8 : 32;
    constexpr u32 PITCH = 128 + 16, AT_ONCE = QUERIES / PIECES, TRAINS = 8 * Across;
    u8 *query_slab = shared_memory(), *train_slab = query_slab + QUERIES * PITCH;
    const u32 query = threadIdx.x / 32 * 32 + threadIdx.x % 32 / 8, train = threadIdx.x % 8;
    const bool is_busy = first_query + threadIdx.x / 32 * 32 < queries.rows;

    typename M::Burst bursts[8][Across];
    typename M::State states[8][Across];
    auto each_pair = [&](bool closes, bool starts) INLINED {
        UNROLL
        for (int i = 0; i < 8 * Across; ++i) {
            auto& state = states[i / Across][i % Across];
            state = closes ? M::close(state, bursts[i / Across][i % Across]) : M::identity();
            if (starts) bursts[i / Across][i % Across] = M::fresh();
        }
    };
    each_pair(false, true);
    u32 pieces_done = 0;
    for (typename D::Offset slab = 0; slab < queries.bytes; slab += PIECES * M::BYTES) {
        const u32 row = threadIdx.x / PIECES, part = threadIdx.x % PIECES;
        auto stage = [&](u8* to, const D& from, u32 first, int count) INLINED {
            _Pragma("unroll 4")
            for (int i = 0; i < count; i += AT_ONCE) {
                const auto piece = from.template piece<M::BYTES>(from.row(first + row + i), slab + part * M::BYTES);
                Chunk<PIECE> whole;
                UNROLL
                for (int w = 0; w < PIECE / 4; ++w) whole.word[w] = piece.word[w];
                if (count % AT_ONCE == 0 || row + i < count) store<WIDTH>(to + (row + i) * PITCH + part * PIECE, whole);
            }
        };
        __syncthreads();
        stage(query_slab, queries, first_query, QUERIES);
        stage(train_slab, trains, first_train, TRAINS);
        __syncthreads();

        const u32 pieces = is_busy ? (u32)lesser((queries.bytes - slab + M::BYTES - 1) / M::BYTES, (typename D::Offset)PIECES) : 0;
        _Pragma("unroll 1")
        for (u32 piece = 0; piece < pieces; ++piece) {
            auto take = [&](const u8* from) INLINED {
                const auto whole = load<PIECE, WIDTH>(from + piece * PIECE);
                Chunk<M::BYTES> chunk;
                UNROLL
                for (int w = 0; w < PIECE / 4; ++w) chunk.word[w] = whole.word[w];
                return chunk;
            };
            Chunk<M::BYTES> of_trains[Across];
            UNROLL
            for (int j = 0; j < Across; ++j) of_trains[j] = take(train_slab + (train + 8 * j) * PITCH);
            UNROLL
            for (int i = 0; i < 8; ++i) {
                const auto of_query = take(query_slab + (query + 4 * i) * PITCH);
                UNROLL
                for (int j = 0; j < Across; ++j) bursts[i][j] = M::step(bursts[i][j], of_query, of_trains[j], queries.bytes - slab - piece * M::BYTES);
            }
        }
        if (Long && (pieces_done += PIECES) % M::RUN == 0) each_pair(true, true);
    }
    each_pair(true, false);

    const RawTile<typename M::Raw> tile;
    __syncthreads();
    UNROLL
    for (int i = 0; i < 8 * Across; ++i) tile(query + i / Across * 4, train + i % Across * 8) = M::raw(states[i / Across][i % Across]);
    __syncwarp();
    return tile;
}

template <class M, int Across, bool Long, class D, class Keep, class Allowed, class Distance>
HELPER void search_in_registers(const D& queries, const D& trains, Share share, Keep& keep,
                                Allowed allowed, Distance distance) {
    const u32 own = share.first_query + threadIdx.x;
    auto cut = M::cut(keep.bound());
    for (u32 first = share.begin; first < share.end; first += 8 * Across) {
        const auto tile = measure_tile<M, Across, Long>(queries, share.first_query, trains, first);
        if (own >= queries.rows) continue;
        u64 near = 0;
        UNROLL
        for (int train = 0; train < 8 * Across; ++train) near |= (u64) !(tile(threadIdx.x, train) > cut) << train;
        near &= ~0ull >> (64 - lesser(share.end - first, 64u));
        // Lanes skip what their own new bounds rule out, and then update their heaps together.
        while (near) {
            u32 train;
            typename M::Raw raw;
            do train = __ffsll(near) - 1, near &= near - 1, raw = tile(threadIdx.x, train);
            while (near && raw > cut);
            if (raw > cut || !allowed(own, first + train)) continue;
            keep.offer(distance(raw, own, first + train), first + train);
            cut = M::cut(keep.bound());
        }
    }
}

// Calls `use(raw, query, train)` for each pair, with neighbouring train rows in neighbouring lanes.
template <class M, int Across, bool Long, class D, class Use>
HELPER void list_in_registers(const D& queries, const D& trains, Share share, Use use) {
    for (u32 first = share.begin; first < share.end; first += 8 * Across) {
        const auto tile = measure_tile<M, Across, Long>(queries, share.first_query, trains, first);
        _Pragma("unroll 1")
        for (u32 pair = threadIdx.x % 32; pair < 32 * 8 * Across; pair += 32) {
            const u32 query = threadIdx.x / 32 * 32 + pair / (8 * Across), train = pair % (8 * Across);
            if (share.first_query + query < queries.rows && first + train < share.end) use(tile(query, train), share.first_query + query, first + train);
        }
    }
}
