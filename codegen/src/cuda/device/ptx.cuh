// All that has no spelling in plain C++.
#ifdef __CUDACC__

HELPER u8* shared_memory() {
    extern __shared__ __align__(16) u8 dynamic_shared[];
    return dynamic_shared;
}

// In a loop that waits for another block. A GPU needs nothing here; the emulator runs other threads.
HELPER void pause() {}

// Each of these orders this thread's accesses, and those that a barrier orders with it, for the whole GPU: the first two
// publish what came before, and the first and last see what others have published.
HELPER u32 take_ticket(u32* counter, u32 last) {
    u32 before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(last) : "memory");
    return before;
}

HELPER u32 add_and_publish(u32* counter, u32 term) {
    u32 before;
    asm volatile("atom.release.gpu.global.add.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(term) : "memory");
    return before;
}

HELPER u32 observe(const u32* counter) {
    u32 value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
}

// Two words that another block may be reading or writing. Each is seen whole, and orders nothing else.
HELPER void write_pair(u64* to, u64 first, u64 second) {
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(first), "l"(second) : "memory");
}

HELPER void read_pair(const u64* from, u64& first, u64& second) {
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(from) : "memory");
}

// Programmatic dependent launch: from sm_90 on, a kernel may start once the one before it in the stream admits it.
// Until it has awaited that one's end, it may do nothing with global memory but prefetch it.
#if __CUDA_ARCH__ >= 900
HELPER void admit_next_kernel() { asm volatile("griddepcontrol.launch_dependents;"); }
HELPER void await_earlier_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
// Into the L2 cache. The address and the length are multiples of 16.
HELPER void prefetch(const u8* from, u32 bytes) { asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes)); }
#else
HELPER void admit_next_kernel() {}
HELPER void await_earlier_kernel() {}
HELPER void prefetch(const u8*, u32) {}
#endif

// Hides how a value was made, where the optimiser would otherwise make it again at each use.
HELPER u32 opaque(u32 value) {
    asm("" : "+r"(value));
    return value;
}

// Keeps a value's arithmetic from sinking into a branch that follows.
HELPER void pin(u32 value) { asm volatile("" ::"r"(value)); }
HELPER void pin(f32 value) { asm volatile("" ::"f"(value)); }

// These leave their lines as the first for the cache to evict.
HELPER uint4 read_last(const uint4* from) { return __ldcs(from); }
HELPER void write_last(uint4* to, uint4 words) { __stcs(to, words); }

HELPER void prefetch_line(const u8* at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

HELPER u8* opaque_address(u8* address) {
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
}

// The same, for an address whose loads must stay after `await_earlier_kernel`.
HELPER u8* after_the_wait(u8* address) {
    asm volatile("" : "+l"(address)::"memory");
    __builtin_assume(__isGlobal(address));
    return address;
}

#define GUARDED(name, T, instruction)                                                                              \
    HELPER T name(bool condition, T old, T term) {                                                                 \
        asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p " instruction " %0, %0, %2; }" : "+r"(old) : "r"((u32)condition), "r"(term)); \
        return old;                                                                                                \
    }
GUARDED(add_if, u32, "add.u32")
GUARDED(add_if, i32, "add.s32")
GUARDED(min_if, u32, "min.u32")
GUARDED(min_if, i32, "min.s32")
GUARDED(max_if, u32, "max.u32")
GUARDED(max_if, i32, "max.s32")

HELPER f32 f16_to_f32(u32 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits));
    return value;
}

HELPER u32 f32_to_f16(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// These round to even, saturate, and give 0 for NaN.
#define ROUND_TO(T, Wide, instruction)                                     \
    HELPER Wide round_to_##T(f32 value) {                                  \
        Wide whole;                                                        \
        asm(instruction " %0, %1;" : "=r"(whole) : "f"(value));            \
        return whole;                                                      \
    }
ROUND_TO(u8, u32, "cvt.rni.sat.u8.f32")
ROUND_TO(i8, i32, "cvt.rni.sat.s8.f32")
ROUND_TO(u16, u32, "cvt.rni.sat.u16.f32")
ROUND_TO(i16, i32, "cvt.rni.sat.s16.f32")

// Two floats as `round_to_u8` gives them, below the low half of `rest`.
HELPER u32 round_two_bytes(f32 first, f32 second, u32 rest) {
#if __CUDA_ARCH__ >= 750
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(rest) : "r"(__float2int_rn(second)), "r"(__float2int_rn(first)), "r"(rest));
    return rest;
#else
    return rest << 16 | round_to_u8(second) << 8 | round_to_u8(first);
#endif
}

// The least and the greatest of two floats: a NaN is ignored, and -0 is below +0.
HELPER f32 float_min(f32 a, f32 b) { return fminf(a, b); }
HELPER f32 float_max(f32 a, f32 b) { return fmaxf(a, b); }
HELPER f64 float_min(f64 a, f64 b) { return fmin(a, b); }
HELPER f64 float_max(f64 a, f64 b) { return fmax(a, b); }

// `sum` plus four unsigned bytes, or two unsigned halves, times signed bytes.
HELPER u32 dot_signed_bytes(u32 bytes, u32 weights, u32 sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(bytes), "r"(weights), "r"(sum));
    return sum;
}

HELPER u32 dot_signed_halves(u32 halves, u32 weights, u32 sum) {
    asm("dp2a.lo.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(halves), "r"(weights), "r"(sum));
    return sum;
}

// The least or the greatest of each unsigned half. `Small` ones order as the 16-bit floats with their bits.
#if __CUDA_ARCH__ >= 900
#define OF_PAIRS(pick) asm(#pick ".u16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b))
#elif __CUDA_ARCH__ >= 800
#define OF_PAIRS(pick) if (Small) asm(#pick ".f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b)); else a = __v##pick##u2(a, b)
#else
#define OF_PAIRS(pick) a = __v##pick##u2(a, b)
#endif
template <bool Small> HELPER u32 min_of_pairs(u32 a, u32 b) { OF_PAIRS(min); return a; }
template <bool Small> HELPER u32 max_of_pairs(u32 a, u32 b) { OF_PAIRS(max); return a; }

#endif
