// Stand-ins for the helpers of codegen/src/cuda/device/ptx.cuh, which only a GPU can run.
#pragma once

inline unsigned char* shared_memory() { return emulator::position.shared; }
inline void pause() { emulator::yield(); }
inline void fence() { emulator::maybe_yield(); }
inline void admit_next_kernel() {}
inline void await_earlier_kernel() {}
inline void prefetch(const unsigned char* from, unsigned bytes) {
    [[maybe_unused]] volatile uint4 const *first = (const uint4*)from, *last = (const uint4*)(from + bytes) - 1;
    [[maybe_unused]] unsigned ends = first->x + last->w;
}

inline unsigned opaque(unsigned value) { return value; }
template <class T> T add_if(bool condition, T old, T term) { return condition ? T(unsigned(old) + unsigned(term)) : old; }
template <class T> T min_if(bool condition, T old, T term) { return condition ? min(old, term) : old; }
template <class T> T max_if(bool condition, T old, T term) { return condition ? max(old, term) : old; }

inline float f16_to_f32(unsigned bits) { return __builtin_bit_cast(_Float16, (unsigned short)bits); }
inline unsigned f32_to_f16(float value) { return value != value ? 0x7fff : __builtin_bit_cast(unsigned short, _Float16(value)); }

template <class T> T float_min(T a, T b) { return min(a, b); }
template <class T> T float_max(T a, T b) { return max(a, b); }

inline unsigned dot_signed_bytes(unsigned bytes, unsigned weights, unsigned sum) {
    return emulator::dot<unsigned char, signed char>(bytes, weights, sum, 0);
}
