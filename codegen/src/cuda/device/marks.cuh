// A list in row-major order marks a bit for each pixel in the stream's zeroed scratch, then counts and lists the bits in order.

HELPER void mark_bits(u32* marks, u64 index, u32 bits) {
    const u64 placed = (u64)bits << index % 32;
    if ((u32)placed) atomicOr(marks + index / 32, (u32)placed);
    if (placed >> 32) atomicOr(marks + index / 32 + 1, (u32)(placed >> 32));
}

HELPER u32 count_bits(uint4 bits) { return __popc(bits.x) + __popc(bits.y) + __popc(bits.z) + __popc(bits.w); }

// The place of the set bit that has `rank` others below it.
HELPER u32 place_of_bit(uint4 bits, u32 rank) {
    u32 place = 0, below = __popc(bits.x) + __popc(bits.y);
    if (rank >= below) rank -= below, place = 64, bits.x = bits.z, bits.y = bits.w;
    if (below = __popc(bits.x); rank >= below) rank -= below, place += 32, bits.x = bits.y;
    UNROLL
    for (u32 half = 16; half > 0; half /= 2)
        if (below = __popc(bits.x & (1u << half) - 1); rank >= below) rank -= below, place += half, bits.x >>= half;
    return place;
}

// The sum of a value over this lane and those before it.
HELPER u32 sum_through_lane(u32 value) {
    UNROLL
    for (u32 step = 1; step < 32; step *= 2) {
        const u32 of_lower = __shfl_up_sync(WHOLE_WARP, value, step);
        if (threadIdx.x % 32 >= step) value += of_lower;
    }
    return value;
}

// The sum over the block of a value of each warp, and in `before` that over the warps before this one.
HELPER u64 sum_of_warps(u64 own, u8* staging, u64& before) {
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    __syncthreads();
    if (lane == 0) ((u64*)staging)[warp] = own;
    __syncthreads();
    const u64 other = lane < blockDim.x / 32 ? ((u64*)staging)[lane] : 0;
    before = warp_add(lane < warp ? other : 0);
    return warp_add(other);
}

// Calls `take(index, place)` for each of the first `limit` marks and `count(total)` once, and restores the zeros. Each
// warp takes one run of the marks, 128 to a lane at a time. Each block leaves its count plus one in `of_blocks`, where
// it wrote a zero before the barrier that came last. `staging` is shared memory for 8 bytes a warp.
template <class Take, class Count>
HELPER void list_marks(Grid grid, uint4* marks, u64 pixels, volatile u64* of_blocks, u64 limit, u8* staging, Take take, Count count) {
    const u32 lane = threadIdx.x % 32, warp = grid.block * (blockDim.x / 32) + warp_in_block();
    const u64 groups = (pixels + 127) / 128, rounds = (groups - 1) / grid.threads() + 1;
    const u64 begin = warp * rounds * 32, end = lesser(begin + rounds * 32, groups);

    u64 own = 0, before, unused;
    _Pragma("unroll 2")
    for (u64 group = begin + lane; group < end; group += 32) own += count_bits(marks[group]);
    own = warp_add(own);
    const u64 of_block = sum_of_warps(own, staging, before);
    if (threadIdx.x == 0) of_blocks[grid.block] = of_block + 1;
    const bool is_last = grid.block == grid.blocks - 1;
    if (of_block == 0 && !is_last) return;

    u64 earlier = 0;
    for (u32 block = threadIdx.x; block < grid.block; block += blockDim.x) {
        u64 seen;
        while (!(seen = of_blocks[block])) pause();
        earlier += seen - 1;
    }
    earlier = sum_of_warps(warp_add(earlier), staging, unused);
    if (is_last && threadIdx.x == 0) count(earlier + of_block);
    before += earlier;

    _Pragma("unroll 1")
    for (u64 round = begin; own > 0 && round < end; round += 32) {
        const u64 group = round + lane;
        const uint4 bits = group < end ? marks[group] : uint4{0, 0, 0, 0};
        const u32 marked = count_bits(bits);
        if (marked) marks[group] = uint4{0, 0, 0, 0};
        if (before >= limit) continue;
        // Neighbouring lanes take neighbouring places, and each finds the lane that holds its mark.
        const u32 through = sum_through_lane(marked), all = __shfl_sync(WHOLE_WARP, through, 31);
        const u32 wanted = lesser<u64>(all, limit - before);
        _Pragma("unroll 1")
        for (u32 first = 0; first < wanted; first += 32) {
            const u32 rank = lesser(first + lane, wanted - 1);
            u32 holder = 0;
            UNROLL
            for (u32 step = 16; step > 0; step /= 2) holder += __shfl_sync(WHOLE_WARP, through, holder + step - 1) <= rank ? step : 0;
            auto held = [&](u32 word) INLINED { return __shfl_sync(WHOLE_WARP, word, holder); };
            const uint4 its = {held(bits.x), held(bits.y), held(bits.z), held(bits.w)};
            const u32 place = place_of_bit(its, rank - held(through - marked));
            if (first + lane < wanted) take((round + holder) * 128 + place, before + rank);
        }
        before += all;
    }
}

// A row-major index as a row and a column. A division of 64 bits is a long subroutine.
HELPER uint2 place_of(u64 index, u32 cols) {
    const u32 row = index >> 32 ? (u32)(index / cols) : (u32)index / cols;
    return {row, (u32)index - row * cols};
}

// Fills so many bytes, which start on a multiple of 16, with zeros.
HELPER void clear_bytes(Grid grid, u8* start, u64 bytes) {
    for (u64 at = grid.thread(); at < bytes / 16; at += grid.threads()) ((uint4*)start)[at] = uint4{0, 0, 0, 0};
    if (grid.thread() < bytes % 16) start[bytes / 16 * 16 + grid.thread()] = 0;
}
