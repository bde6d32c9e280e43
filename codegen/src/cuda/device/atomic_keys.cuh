// A state for each key, whose parts atomics combine. Each part is a word of 64 bits in which 0 stands for no pixels.
//
// Lanes that hand in the same key at once meet first. A block then keeps the keys that it met first in shared memory,
// so a key that many pixels have costs it one update of global memory.

enum Gathering { BY_ADD, BY_MAX, BY_OR, BY_XOR };

// A float as an integer of the same order. A NaN is 0, as if it were not there.
HELPER u32 ordered(f32 value, u32 flipped) {
    const u32 bits = __float_as_uint(value);
    return value != value ? 0 : (bits >> 31 ? ~bits : bits | 1u << 31) ^ flipped;
}
HELPER u64 ordered(f64 value, u64 flipped) {
    const u64 bits = __double_as_longlong(value);
    return value != value ? 0 : (bits >> 63 ? ~bits : bits | 1ull << 63) ^ flipped;
}
HELPER f32 unordered(u32 order) { return __uint_as_float(order >> 31 ? order ^ 1u << 31 : ~order); }
HELPER f64 unordered(u64 order) { return __longlong_as_double(order >> 63 ? order ^ 1ull << 63 : ~order); }

#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
// The lanes that are here with the same key, if that is one of the first few keys and they are several; else this lane.
HELPER u32 peers_of(u32 key) {
    u32 rest = __activemask(), peers = 1u << threadIdx.x % 32;
    const u32 active = rest;
    for (u32 turn = 0; turn < 4 && rest; ++turn) {
        const bool is_same = key == __shfl_sync(active, key, __ffs(rest) - 1);
        const u32 same = __ballot_sync(active, is_same);
        if (is_same && __popc(same) >= 4) peers = same;
        rest &= ~same;
    }
    return peers;
}

template <Gathering By> HELPER u32 among(u32 peers, u32 part) {
    if constexpr (By == BY_ADD) return __reduce_add_sync(peers, part);
    else if constexpr (By == BY_MAX) return __reduce_max_sync(peers, part);
    else if constexpr (By == BY_OR) return __reduce_or_sync(peers, part);
    else return __reduce_xor_sync(peers, part);
}
#else
HELPER u32 peers_of(u32) { return 1u << threadIdx.x % 32; }
template <Gathering By> HELPER u32 among(u32, u32 part) { return part; }
#endif

template <Gathering By> HELPER u64 among(u32 peers, u64 part) {
    if constexpr (By == BY_ADD) {
        constexpr u32 LIMB = (1 << 27) - 1;
        const u64 low = among<By>(peers, (u32)part & LIMB), middle = among<By>(peers, (u32)(part >> 27) & LIMB);
        return low + (middle << 27) + ((u64)among<By>(peers, (u32)(part >> 54)) << 54);
    }
    const u32 high = among<By>(peers, (u32)(part >> 32));
    return (u64)high << 32 | among<By>(peers, By != BY_MAX || high == part >> 32 ? (u32)part : 0u);
}

template <Gathering By, class T> HELPER void gather(u64* cell, T part) {
    if (part == 0) return;
    if constexpr (By == BY_ADD) atomicAdd((T*)cell, part);
    else if constexpr (By == BY_MAX) atomicMax((T*)cell, part);
    else if constexpr (By == BY_OR) atomicOr((T*)cell, part);
    else atomicXor((T*)cell, part);
}

// Shared memory adds only 32 bits at once.
template <Gathering By, class T> HELPER void gather_shared(u64* cell, T part) {
    if constexpr (By == BY_ADD && sizeof(T) == 8) {
        const u32 low = part, high = (u32)(part >> 32) + (atomicAdd((u32*)cell, low) + low < low);
        if (high) atomicAdd((u32*)cell + 1, high);
    } else gather<By>(cell, part);
}

// A key's slot among 2^Bits, each tagged with its key plus one; or -1 if others have taken the two that it may have.
template <int Bits> HELPER int slot_of(u32* tags, u32 key) {
    const u32 home = key * 0x9e3779b1u >> (32 - Bits);
    UNROLL
    for (u32 other = 0; other < 2; ++other) {
        const u32 tag = atomicCAS(tags + (home ^ other), 0u, key + 1);
        if (tag == 0 || tag == key + 1) return home ^ other;
    }
    return -1;
}
