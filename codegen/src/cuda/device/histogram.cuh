// Histograms count keys in shared memory, then add them to 64-bit counts in the stream's zeroed scratch.

HELPER void clear_table(u32* table, u32 counters) {
    for (u32 at = threadIdx.x * 4; at < counters; at += blockDim.x * 4) *(uint4*)(table + at) = uint4{0, 0, 0, 0};
}

// With 32 copies, each lane has a bank to itself.
template <int Copies> HELPER void count_key(u32* table, u32 key) {
    atomicAdd((u32*)((u8*)table + (key * (4 * Copies) + opaque(threadIdx.x % Copies * 4))), 1u);
}

// Calls `add(key, count)` for each key that the block has counted.
template <int Copies, class Add> HELPER void drain_table(const u32* table, u32 keys, Add add) {
    constexpr int WIDE = Copies < 4 ? Copies : 4, PARTS = Copies / WIDE;
    for (u32 key = threadIdx.x; key < keys; key += blockDim.x) {
        u64 count = 0;
        UNROLL
        for (int part = 0; part < PARTS; ++part) {
            const auto copies = load<4 * WIDE, 4 * WIDE>((const u8*)(table + key * Copies + (part + key) % PARTS * WIDE));
            UNROLL
            for (int i = 0; i < WIDE; ++i) count += copies.word[i];
        }
        if (count) add(key, count);
    }
}

// Calls `add(cell, key, count)` for what a warp has counted in its own table of `cells` cells, and clears that.
template <u32 Keys, u32 Counters, class Add> HELPER void drain_warp_table(u32* table, u32 cells, Add add) {
    __syncwarp();
    _Pragma("unroll 1")
    for (u32 at = threadIdx.x % 32; at < cells * Keys; at += 32) {
        u32& count = table[at / Keys * Counters + at % Keys];
        if (count) add(at / Keys, at % Keys, count), count = 0;
    }
    __syncwarp();
}

// Calls `finish(count, cell, bin)` for each count, shared among `threads`, and restores the zeros.
template <class Finish> HELPER void finish_counts(u64* counts, u64 cells, u32 bins, u32 thread, u32 threads, Finish finish) {
    for (Cursor bin(thread, threads, bins); bin.row < cells; bin.advance()) {
        u64& count = counts[(u64)bin.row * bins + bin.at];
        finish(count, bin.row, bin.at);
        count = 0;
    }
}
