// Where a thread stands in the grid, and how blocks meet.

// A block's warps are neighbours, which reads a large image up to 2% faster.
HELPER u32 packed_warp() { return (blockIdx.x * blockDim.x + threadIdx.x) / 32; }

// Neighbouring warps are in different blocks, so that a last, partial round is spread over the whole GPU.
HELPER u32 spread_warp() { return threadIdx.x / 32 * gridDim.x + blockIdx.x; }

// The one that suits a round, when so many items are left.
HELPER u32 warp_in_round(u64 left) { return left < gridDim.x * blockDim.x / 32 ? spread_warp() : packed_warp(); }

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

// The blocks that share the result of one cell, and this block's place among them.
struct Crowd {
    u32 cell, rank, size;
};

// The first words of the stream's zeroed scratch. Kernels leave the ticket at 0, and the gate at 0 or 1 << 31.
struct Meeting {
    u32 ticket, gate;
};

// True in the last of `blocks` blocks to get here, which then sees what the others wrote. `flag` is shared memory.
HELPER bool is_last_block(Meeting* meeting, u32 blocks, u32* flag) {
    __syncthreads();
    if (blocks == 1) return true;
    if (threadIdx.x == 0) *flag = take_ticket(&meeting->ticket, blocks - 1) == blocks - 1;
    __syncthreads();
    return *flag;
}

// Waits for every block, so all must be resident. The arrivals add up to 1 << 31, which flips the gate.
HELPER void grid_barrier(Meeting* meeting) {
    __syncthreads();
    if (threadIdx.x == 0) {
        const u32 before = add_and_publish(&meeting->gate, blockIdx.x == 0 ? 0x80000000u - (gridDim.x - 1) : 1u);
        while (((before ^ observe(&meeting->gate)) >> 31) == 0) pause();
    }
    __syncthreads();
}
