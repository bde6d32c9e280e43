// Folds over a team of lanes and over a block. The order is fixed, so a rerun gives the same bits.
// A fold `F` has a `State`, `identity`, `combine`, `exchange`, which swaps a state with another lane's, and
// `across_warp`, which gives the first lane the fold of all.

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

// Integers across a whole warp, which takes one instruction from sm_80 on. Every lane gets the result.
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
#define ACROSS_WARP(name, T, both) \
    HELPER T warp_##name(T a) { return __reduce_##name##_sync(WHOLE_WARP, a); }
#else
#define ACROSS_WARP(name, T, both)                                           \
    HELPER T warp_##name(T a) {                                              \
        for (u32 bit = 16; bit > 0; bit /= 2) {                              \
            const T b = swap_lanes(a, WHOLE_WARP, bit);                      \
            a = both;                                                        \
        }                                                                    \
        return a;                                                            \
    }
#endif
ACROSS_WARP(add, u32, a + b)
ACROSS_WARP(and, u32, a & b)
ACROSS_WARP(or, u32, a | b)
ACROSS_WARP(xor, u32, a ^ b)
ACROSS_WARP(min, u32, lesser(a, b))
ACROSS_WARP(min, i32, lesser(a, b))
ACROSS_WARP(max, u32, greater(a, b))
ACROSS_WARP(max, i32, greater(a, b))

// In three limbs: 32 terms of 27 bits fit a word.
HELPER u64 warp_add(u64 a) {
    constexpr u32 LIMB = (1 << 27) - 1;
    const u64 low = warp_add((u32)a & LIMB), middle = warp_add((u32)(a >> 27) & LIMB), high = warp_add((u32)(a >> 54));
    return low + (middle << 27) + (high << 54);
}

// The least among the lanes that still `lead`, which narrows them to those that hold it.
HELPER u32 warp_least(u32 a, bool& leads) {
    const u32 least = warp_min(leads ? a : ~0u);
    leads &= a == least;
    return least;
}

HELPER u64 warp_least(u64 a, bool& leads) {
    const u64 high = warp_least((u32)(a >> 32), leads);
    return high << 32 | warp_least((u32)a, leads);
}

// Folds the first so many warps, and thread 0 gets the result. `staging` is shared memory for a state a warp, which no
// thread is still reading.
template <class F> HELPER typename F::State fold_block(typename F::State state, u8* staging, u32 warps) {
    auto* of_warps = (typename F::State*)staging;
    const u32 warp = warp_in_block();
    if (warp < warps) {
        state = F::across_warp(state);
        if (threadIdx.x % 32 == 0) of_warps[warp] = state;
    }
    __syncthreads();
    if (warp > 0) return state;
    return F::across_warp(threadIdx.x < warps ? of_warps[threadIdx.x] : F::identity());
}
