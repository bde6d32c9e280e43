// Folds over a team of lanes and over a block. The order is fixed, so a rerun gives the same bits.
// A fold `F` has a `State`, `identity`, `combine`, and `exchange`, which swaps a state with another lane's.

HELPER u32 swap_lanes(u32 value, u32 team, u32 bit) { return __shfl_xor_sync(team, value, bit); }
HELPER i32 swap_lanes(i32 value, u32 team, u32 bit) { return (i32)swap_lanes((u32)value, team, bit); }
HELPER f32 swap_lanes(f32 value, u32 team, u32 bit) { return __uint_as_float(swap_lanes(__float_as_uint(value), team, bit)); }
HELPER u64 swap_lanes(u64 value, u32 team, u32 bit) {
    const u32 low = swap_lanes((u32)value, team, bit);
    return (u64)swap_lanes((u32)(value >> 32), team, bit) << 32 | low;
}
HELPER i64 swap_lanes(i64 value, u32 team, u32 bit) { return (i64)swap_lanes((u64)value, team, bit); }
HELPER f64 swap_lanes(f64 value, u32 team, u32 bit) {
    return __longlong_as_double(swap_lanes((i64)__double_as_longlong(value), team, bit));
}

// A team is `size` neighbouring lanes, a power of two. Its first lane gets the result.
template <class F> HELPER typename F::State fold_team(typename F::State state, u32 size) {
    const u32 team = WHOLE_WARP >> (32 - size) << (threadIdx.x % 32 & (0 - size));
    _Pragma("unroll 1")
    for (u32 bit = size / 2; bit > 0; bit /= 2) state = F::combine(state, F::exchange(state, team, bit));
    return state;
}

// Thread 0 gets the result. `staging` is shared memory for a state a warp, which no thread is still reading.
template <class F> HELPER typename F::State fold_block(typename F::State state, u8* staging) {
    auto* of_warps = (typename F::State*)staging;
    state = fold_team<F>(state, 32);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = state;
    __syncthreads();
    if (threadIdx.x >= 32) return state;
    return fold_team<F>(threadIdx.x < blockDim.x / 32 ? of_warps[threadIdx.x] : F::identity(), 32);
}

// Folds the partial of each block. Thread 0 gets the result.
template <class F> HELPER typename F::State fold_partials(const u8* partials, u8* staging) {
    auto state = F::identity();
    _Pragma("unroll 1")
    for (u32 block = threadIdx.x; block < gridDim.x; block += blockDim.x)
        state = F::combine(state, ((const typename F::State*)partials)[block]);
    return fold_block<F>(state, staging);
}
