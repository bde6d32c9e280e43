// Stores a warp's chunks, which lie side by side and are each wider than one access of `Align` bytes. They pass through
// shared memory, so that every store instruction writes whole sectors.
template <int Align, int Bytes> HELPER void store_across_warp(u8* to, const Chunk<Bytes>& chunk, u8* staging) {
    const u32 lane = threadIdx.x % 32;
    staging += threadIdx.x / 32 * (32 * Bytes);
    store<Align>(staging + lane * Bytes, chunk);
    __syncwarp();
    UNROLL
    for (int at = 0; at < 32 * Bytes; at += 32 * Align)
        store<Align>(to - lane * (Bytes - Align) + at, load<Align, Align>(staging + lane * Align + at));
    __syncwarp();
}
