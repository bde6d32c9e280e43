// Integer intrinsics.
#pragma once

#define EMULATOR_MIN_MAX(T)                          \
    inline T min(T a, T b) { return b < a ? b : a; } \
    inline T max(T a, T b) { return a < b ? b : a; }
EMULATOR_MIN_MAX(int)
EMULATOR_MIN_MAX(unsigned)
EMULATOR_MIN_MAX(long long)
EMULATOR_MIN_MAX(unsigned long long)

inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline unsigned __sad(int a, int b, unsigned sum) { return unsigned(max(a, b)) - unsigned(min(a, b)) + sum; }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return max(a, b) - min(a, b) + sum; }

inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

namespace emulator {

inline unsigned long long join(unsigned low, unsigned high) { return (unsigned long long)high << 32 | low; }

// Adds up `count` products of the parts of `a` and the bytes of `b`, from byte `first` on.
template <class A, class B>
unsigned dot(unsigned a, unsigned b, unsigned sum, int first) {
    constexpr int count = 4 / sizeof(A);
    for (int i = 0; i < count; ++i) sum += unsigned(A(a >> 8 * sizeof(A) * i)) * unsigned(B(b >> 8 * (first + i)));
    return sum;
}

}  // namespace emulator

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return emulator::join(low, high) >> by % 32; }
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) { return emulator::join(low, high) >> min(by, 32u); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return emulator::join(low, high) << by % 32 >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    unsigned long long bytes = emulator::join(low, high);
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

#define EMULATOR_DOTS(T, Half, Byte)                                                        \
    inline T __dp4a(T a, T b, T sum) { return emulator::dot<Byte, Byte>(a, b, sum, 0); }    \
    inline T __dp2a_lo(T a, T b, T sum) { return emulator::dot<Half, Byte>(a, b, sum, 0); } \
    inline T __dp2a_hi(T a, T b, T sum) { return emulator::dot<Half, Byte>(a, b, sum, 2); }
EMULATOR_DOTS(int, short, signed char)
EMULATOR_DOTS(unsigned, unsigned short, unsigned char)

// Defines an intrinsic that works on each part of a word, in terms of the parts `a` and `b`.
#define EMULATOR_PACKED(name, Part, result)                      \
    inline unsigned name(unsigned left, unsigned right) {        \
        unsigned word = 0;                                       \
        for (unsigned at = 0; at < 32; at += 8 * sizeof(Part)) { \
            int a = (Part)(left >> at), b = (Part)(right >> at); \
            word |= unsigned((Part)(result)) << at;              \
        }                                                        \
        return word;                                             \
    }
#define EMULATOR_PACKED_FAMILY(parts, Part)                           \
    EMULATOR_PACKED(__vminu##parts, Part, min(a, b))                  \
    EMULATOR_PACKED(__vmaxu##parts, Part, max(a, b))                  \
    EMULATOR_PACKED(__vabsdiffu##parts, Part, abs(a - b))             \
    EMULATOR_PACKED(__vaddus##parts, Part, min(a + b, int((Part)-1))) \
    EMULATOR_PACKED(__vsubus##parts, Part, max(a - b, 0))
EMULATOR_PACKED_FAMILY(4, unsigned char)
EMULATOR_PACKED_FAMILY(2, unsigned short)
