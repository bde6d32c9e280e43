// A search marks a bit for each pixel in the stream's zeroed scratch, then counts and lists the bits in order.

HELPER void mark_bits(u32* marks, u64 index, u32 bits) {
    const u64 placed = (u64)bits << index % 32;
    if ((u32)placed) atomicOr(marks + index / 32, (u32)placed);
    if (placed >> 32) atomicOr(marks + index / 32 + 1, (u32)(placed >> 32));
}

HELPER u64 sum_of_warp(u64 value) {
    for (u32 bit = 16; bit > 0; bit /= 2) value += swap_lanes(value, WHOLE_WARP, bit);
    return value;
}

// Writes the total and then the first `limit` indices to `found`, and restores the zeros. Each warp takes one run
// of the words. `staging` is shared memory for 8 bytes a warp.
HELPER void list_marks(u32* marks, u64 pixels, u64* of_blocks, u64* found, u64 limit, Meeting* meeting, u8* staging) {
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = blockDim.x / 32;
    const u64 words = (pixels + 31) / 32, rounds = (words - 1) / (gridDim.x * blockDim.x) + 1;
    const u64 begin = (blockIdx.x * warps + warp) * rounds * 32, end = lesser(begin + rounds * 32, words);
    u64* of_warps = (u64*)staging;

    u64 own = 0;
    for (u64 word = begin + lane; word < end; word += 32) own += __popc(marks[word]);
    own = sum_of_warp(own);
    __syncthreads();
    if (lane == 0) of_warps[warp] = own;
    __syncthreads();
    const u64 of_block = sum_of_warp(lane < warps ? of_warps[lane] : 0);
    u64 before = lane < warp ? of_warps[lane] : 0;
    if (threadIdx.x == 0) of_blocks[blockIdx.x] = of_block;
    grid_barrier(meeting);

    for (u32 block = lane; block < blockIdx.x; block += 32) before += of_blocks[block];
    before = sum_of_warp(before);
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) found[0] = before + of_block;
    for (u64 round = begin; own > 0 && round < end; round += 32) {
        const u64 word = round + lane;
        u32 bits = word < end ? marks[word] : 0, through = __popc(bits);
        if (bits) marks[word] = 0;
        if (before >= limit) continue;
        for (u32 step = 1; step < 32; step *= 2) {
            const u32 earlier = __shfl_up_sync(WHOLE_WARP, through, step);
            if (lane >= step) through += earlier;
        }
        for (u64 at = before + through - __popc(bits); bits && at < limit; bits &= bits - 1)
            found[++at] = word * 32 + __ffs(bits) - 1;
        before += __shfl_sync(WHOLE_WARP, through, 31);
    }
}
