// Moves bytes and does next to nothing with them. READS and WRITES, defined ahead of this text, are the
// 16-byte vectors that a thread reads and writes in a step, so both streams run at once as in a real kernel.

template <int UNROLL>
__device__ void move(const uint4* __restrict__ src, unsigned reads, uint4* __restrict__ dst, unsigned writes,
                     unsigned steps) {
    uint4 bits = {0, 0, 0, 0};
    for (unsigned step = blockIdx.x; step < steps; step += gridDim.x) {
        uint4 loaded[READS * UNROLL];
#pragma unroll
        for (int i = 0; i < READS * UNROLL; ++i) {
            unsigned at = (step * (READS * UNROLL) + i) * blockDim.x + threadIdx.x;
            loaded[i] = at < reads ? src[at] : uint4{0, 0, 0, 0};
        }
#pragma unroll
        for (int i = 0; i < READS * UNROLL; ++i) {
            bits = {bits.x ^ loaded[i].x, bits.y ^ loaded[i].y, bits.z ^ loaded[i].z, bits.w ^ loaded[i].w};
        }
#pragma unroll
        for (int i = 0; i < WRITES * UNROLL; ++i) {
            unsigned at = (step * (WRITES * UNROLL) + i) * blockDim.x + threadIdx.x;
            if (at < writes) dst[at] = bits;
        }
    }
    // All but never true. It keeps the loads of a kernel that writes nothing.
    if (WRITES == 0 && (bits.x ^ bits.y ^ bits.z ^ bits.w) == 0x12345678) *dst = bits;
}

#define MOVE(UNROLL)                                                                                     \
    extern "C" __global__ void __launch_bounds__(1024)                                                   \
        move##UNROLL(const uint4* src, unsigned reads, uint4* dst, unsigned writes, unsigned steps) {    \
        move<UNROLL>(src, reads, dst, writes, steps);                                                    \
    }
MOVE(1)
MOVE(2)
MOVE(4)

extern "C" __global__ void fill(unsigned long long* words, unsigned long long count) {
    for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        unsigned long long z = (i + 1) * 0x9e3779b97f4a7c15ull;
        words[i] = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    }
}
