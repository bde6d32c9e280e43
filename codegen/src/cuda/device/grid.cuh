// Where a thread stands in the grid, and how blocks meet.

// The blocks that work on one image, and this block's place among them. Nothing else reads `blockIdx` or `gridDim`, so
// one launch can hold several such grids.
struct Grid {
    u32 block, blocks;

    HELPER u32 thread() const { return block * blockDim.x + threadIdx.x; }
    HELPER u32 threads() const { return blocks * blockDim.x; }

    // A numbering of warps in which a block's are neighbours, which reads a large image up to 2% faster.
    HELPER u32 packed_warp() const { return thread() / 32; }

    // A numbering in which neighbours are in different blocks, so that a partial round is spread over the whole GPU.
    HELPER u32 spread_warp() const { return threadIdx.x / 32 * blocks + block; }

    // The numbering that suits a round, when so many items are left.
    HELPER u32 warp_in_round(u64 left) const { return left < threads() / 32 ? spread_warp() : packed_warp(); }
};

// Through a shuffle, the compiler knows that the lanes of a warp branch together on it.
HELPER u32 warp_in_block() { return __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0); }

// Starts to bring one of the first pieces of an image into the cache.
HELPER void prefetch_piece(const Image& image, u32 piece, u32 bytes) {
    prefetch(image.data + ((0 - (u32)(u64)image.data) % 16 + piece * bytes), bytes);
}

// A position in rows of `width` items that moves by a fixed stride, and divides only once.
struct Cursor {
    u32 row, at, width, rows_a_step, rest_a_step;

    HELPER Cursor(u32 start, u32 stride, u32 width)
        : row(start / width), at(start % width), width(width), rows_a_step(stride / width), rest_a_step(stride % width) {}

    HELPER void advance() {
        row += rows_a_step, at += rest_a_step;
        if (at >= width) at -= width, ++row;
    }
};

// A block's place among tiles that lie in rows of `width`. `reciprocal` is 2^63 over that, rounded up.
struct Tile {
    u32 row, at;

    HELPER Tile(u64 number, u32 width, u64 reciprocal) : row(__umul64hi(2 * number, reciprocal)), at(number - row * width) {}
};

// The blocks that share the result of one cell, and this block's place among them.
struct BlockGroup {
    u32 cell, rank, size;
};

// Counters in the stream's zeroed scratch. Kernels leave the ticket at 0, and the barrier at 0 or 1 << 31.
struct GridSync {
    u32 ticket, barrier;
};

// True in the last of `blocks` blocks to get here, which then sees what the others wrote. `flag` is shared memory.
HELPER bool is_last_block(GridSync* sync, u32 blocks, u32* flag) {
    __syncthreads();
    if (blocks == 1) return true;
    if (threadIdx.x == 0) *flag = take_ticket(&sync->ticket, blocks - 1) == blocks - 1;
    __syncthreads();
    return *flag;
}

// Waits for every block, so all must be resident. The arrivals add up to 1 << 31, which flips the top bit.
HELPER void grid_barrier(Grid grid, GridSync* sync) {
    __syncthreads();
    if (threadIdx.x == 0) {
        const u32 before = add_and_publish(&sync->barrier, grid.block == 0 ? 0x80000000u - (grid.blocks - 1) : 1u);
        while (((before ^ observe(&sync->barrier)) >> 31) == 0) pause();
    }
    __syncthreads();
}
