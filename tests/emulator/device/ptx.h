// Stand-ins for the helpers of codegen/src/cuda/device/ptx.cuh, which only a GPU can run.
#pragma once

inline unsigned char* shared_memory() { return emulator::position.shared; }
inline void pause() { emulator::yield(); }
inline unsigned take_ticket(unsigned* counter, unsigned last) { return emulator::maybe_yield(), atomicInc(counter, last); }
inline unsigned add_and_publish(unsigned* counter, unsigned term) { return emulator::maybe_yield(), atomicAdd(counter, term); }
inline unsigned observe(const volatile unsigned* counter) { return *counter; }
inline void write_pair(unsigned long long* to, unsigned long long first, unsigned long long second) {
    to[1] = second, emulator::maybe_yield(), to[0] = first;
}
inline void read_pair(const volatile unsigned long long* from, unsigned long long& first, unsigned long long& second) {
    first = from[0], second = from[1];
}
inline void admit_next_kernel() {}
inline void await_earlier_kernel() {}
inline void prefetch(const unsigned char* from, unsigned bytes) {
    [[maybe_unused]] volatile uint4 const *first = (const uint4*)from, *last = (const uint4*)(from + bytes) - 1;
    [[maybe_unused]] unsigned ends = first->x + last->w;
}

inline unsigned opaque(unsigned value) { return value; }
template <class T> void pin(T) {}
inline unsigned char* opaque_address(unsigned char* address) { return address; }
inline unsigned char* after_the_wait(unsigned char* address) { return address; }
template <class T> T read_last(const T* from) { return *from; }
template <class T> void write_last(T* to, T words) { *to = words; }
inline void prefetch_line(const volatile unsigned char* at) { [[maybe_unused]] unsigned char byte = *at; }
template <class T> T add_if(bool condition, T old, T term) { return condition ? T(unsigned(old) + unsigned(term)) : old; }
template <class T> T min_if(bool condition, T old, T term) { return condition ? min(old, term) : old; }
template <class T> T max_if(bool condition, T old, T term) { return condition ? max(old, term) : old; }

inline float f16_to_f32(unsigned bits) { return __builtin_bit_cast(_Float16, (unsigned short)bits); }
inline unsigned f32_to_f16(float value) { return value != value ? 0x7fff : __builtin_bit_cast(unsigned short, _Float16(value)); }

inline unsigned round_to_u8(float value) { return min(__float2uint_rn(value), 255u); }
inline unsigned round_two_bytes(float first, float second, unsigned rest) { return rest << 16 | round_to_u8(second) << 8 | round_to_u8(first); }
inline unsigned round_to_u16(float value) { return min(__float2uint_rn(value), 65535u); }
inline int round_to_i8(float value) { return max(-128, min(__float2int_rn(value), 127)); }
inline int round_to_i16(float value) { return max(-32768, min(__float2int_rn(value), 32767)); }

template <class T> T float_min(T a, T b) { return min(a, b); }
template <class T> T float_max(T a, T b) { return max(a, b); }

inline unsigned dot_signed_bytes(unsigned bytes, unsigned weights, unsigned sum) {
    return emulator::dot<unsigned char, signed char>(bytes, weights, sum, 0);
}

inline unsigned dot_signed_halves(unsigned halves, unsigned weights, unsigned sum) {
    return emulator::dot<unsigned short, signed char>(halves, weights, sum, 0);
}
template <bool Small> unsigned min_of_pairs(unsigned a, unsigned b) { return __vminu2(a, b); }
template <bool Small> unsigned max_of_pairs(unsigned a, unsigned b) { return __vmaxu2(a, b); }

// Stand-ins for codegen/src/cuda/device/matrix.cuh.
namespace emulator {

template <class T, class Product>
void multiply(T (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1, Product product) {
    using Wide = decltype(T() + 0ll);  // integer sums wrap
    int g = lane() / 4, j = lane() % 4;
    for (int from = 0; from < 4; ++from)
        for (int word = 0; word < 2; ++word) {
            unsigned rows[2], cols[2];
            for (int i = 0; i < 2; ++i) {
                rows[i] = shuffle(~0u, a[2 * word + i], 4 * g + from);
                cols[i] = shuffle(~0u, word ? b1 : b0, 4 * (2 * j + i) + from);
            }
            for (int i = 0; i < 4; ++i) sums[i] = T(Wide(sums[i]) + product(rows[i / 2], cols[i % 2]));
        }
}

}  // namespace emulator

inline void multiply_bits(int (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    emulator::multiply(sums, a, b0, b1, [](unsigned x, unsigned y) { return __popc(x & y); });
}
inline void multiply_bytes(int (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    emulator::multiply(sums, a, b0, b1, [](unsigned x, unsigned y) { return int(__dp4a(x, y, 0u)); });
}
inline void multiply_floats(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    emulator::multiply(sums, a, b0, b1, [](unsigned x, unsigned y) { return __uint_as_float(x & ~0x1fffu) * __uint_as_float(y & ~0x1fffu); });
}
