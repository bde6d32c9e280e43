// All that has no spelling in plain C++.
#ifdef __CUDACC__

HELPER u8* shared_memory() {
    extern __shared__ __align__(16) u8 dynamic_shared[];
    return dynamic_shared;
}

HELPER void pause() { __nanosleep(20); }

// Orders this thread's accesses, and those that a barrier has ordered before it, for the whole GPU.
HELPER void fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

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

// The least and the greatest of two floats: a NaN is ignored, and -0 is below +0.
HELPER f32 float_min(f32 a, f32 b) { return fminf(a, b); }
HELPER f32 float_max(f32 a, f32 b) { return fmaxf(a, b); }
HELPER f64 float_min(f64 a, f64 b) { return fmin(a, b); }
HELPER f64 float_max(f64 a, f64 b) { return fmax(a, b); }

// `sum` plus four unsigned bytes times four signed ones.
HELPER u32 dot_signed_bytes(u32 bytes, u32 weights, u32 sum) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(bytes), "r"(weights));
    return sum;
}

#endif
