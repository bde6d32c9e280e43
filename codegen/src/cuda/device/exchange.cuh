// Stores a warp's chunks, which lie side by side and are each wider than one access. They pass through shared
// memory, so that every store instruction writes whole sectors.
template <int Bytes> HELPER void store_across_warp(u8* to, const Chunk<Bytes>& chunk, u8* staging) {
    const u32 lane = threadIdx.x % 32;
    staging += threadIdx.x / 32 * (32 * Bytes);
    store<16>(staging + lane * Bytes, chunk);
    __syncwarp();
    UNROLL
    for (int at = 0; at < 32 * Bytes; at += 32 * 16)
        store<16>(to - lane * (Bytes - 16) + at, load<16, 16>(staging + lane * 16 + at));
    __syncwarp();
}
