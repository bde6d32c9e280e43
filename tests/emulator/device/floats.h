// Floating-point intrinsics, and the math library by way of the host's.
#pragma once

#define EMULATOR_BIT_CAST(name, To, From) inline To name(From x) { return __builtin_bit_cast(To, x); }
EMULATOR_BIT_CAST(__float_as_uint, unsigned, float)
EMULATOR_BIT_CAST(__float_as_int, int, float)
EMULATOR_BIT_CAST(__uint_as_float, float, unsigned)
EMULATOR_BIT_CAST(__int_as_float, float, int)
EMULATOR_BIT_CAST(__double_as_longlong, long long, double)
EMULATOR_BIT_CAST(__longlong_as_double, double, long long)
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(emulator::join(low, high)); }

#define EMULATOR_UNARY(name)                                   \
    extern "C" float name##f(float) noexcept;                  \
    extern "C" double name(double) noexcept;                   \
    inline float name(float x) { return name##f(x); }
#define EMULATOR_BINARY(name)                                  \
    extern "C" float name##f(float, float) noexcept;           \
    extern "C" double name(double, double) noexcept;           \
    inline float name(float x, float y) { return name##f(x, y); }
EMULATOR_UNARY(fabs) EMULATOR_UNARY(floor) EMULATOR_UNARY(ceil) EMULATOR_UNARY(trunc) EMULATOR_UNARY(round)
EMULATOR_UNARY(rint) EMULATOR_UNARY(nearbyint) EMULATOR_UNARY(sqrt) EMULATOR_UNARY(cbrt)
EMULATOR_UNARY(exp) EMULATOR_UNARY(exp2) EMULATOR_UNARY(exp10) EMULATOR_UNARY(expm1)
EMULATOR_UNARY(log) EMULATOR_UNARY(log2) EMULATOR_UNARY(log10) EMULATOR_UNARY(log1p)
EMULATOR_UNARY(sin) EMULATOR_UNARY(cos) EMULATOR_UNARY(tan) EMULATOR_UNARY(asin) EMULATOR_UNARY(acos) EMULATOR_UNARY(atan)
EMULATOR_UNARY(sinh) EMULATOR_UNARY(cosh) EMULATOR_UNARY(tanh)
EMULATOR_UNARY(asinh) EMULATOR_UNARY(acosh) EMULATOR_UNARY(atanh)
EMULATOR_BINARY(pow) EMULATOR_BINARY(atan2) EMULATOR_BINARY(hypot) EMULATOR_BINARY(fmod) EMULATOR_BINARY(copysign)
extern "C" float fmaf(float, float, float) noexcept;
extern "C" double fma(double, double, double) noexcept;
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }

// Unlike C's, the GPU's minimum and maximum put -0.0 below 0.0, and pass over a signalling NaN too.
#define EMULATOR_FLOAT(T, letter)                                                                 \
    inline bool isnan(T x) { return x != x; }                                                     \
    inline bool isinf(T x) { return __builtin_isinf(x); }                                         \
    inline bool isfinite(T x) { return __builtin_isfinite(x); }                                   \
    inline bool signbit(T x) { return __builtin_signbit(x); }                                     \
    inline T abs(T x) { return fabs(x); }                                                         \
    inline T min(T a, T b) { return b != b || a < b || (a == b && signbit(a)) ? a : b; }          \
    inline T max(T a, T b) { return b != b || a > b || (a == b && signbit(b)) ? a : b; }          \
    inline T fmin(T a, T b) { return min(a, b); }                                                 \
    inline T fmax(T a, T b) { return max(a, b); }                                                 \
    inline T __##letter##add_rn(T a, T b) { return a + b; }                                       \
    inline T __##letter##sub_rn(T a, T b) { return a - b; }                                       \
    inline T __##letter##mul_rn(T a, T b) { return a * b; }                                       \
    inline T __##letter##div_rn(T a, T b) { return a / b; }                                       \
    inline T __##letter##rcp_rn(T x) { return 1 / x; }                                            \
    inline T __##letter##sqrt_rn(T x) { return sqrt(x); }
EMULATOR_FLOAT(float, f)
EMULATOR_FLOAT(double, d)
inline float fminf(float a, float b) { return min(a, b); }
inline float fmaxf(float a, float b) { return max(a, b); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __saturatef(float x) { return x > 0 ? min(x, 1.0f) : 0.0f; }
inline float __double2float_rn(double x) { return x; }

namespace emulator {

// The `cvt` instruction on a whole number: it saturates, and NaN gives 0 only between two 32-bit types.
template <class To, class From>
To convert(From whole) {
    constexpr To top_bit = To(1ull << (8 * sizeof(To) - 1)), lowest = top_bit < 0 ? top_bit : 0, highest = ~lowest;
    if (whole != whole) return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : top_bit;
    return whole <= From(lowest) ? lowest : whole >= From(highest) ? highest : To(whole);
}

}  // namespace emulator

#define EMULATOR_CONVERSIONS(Float, name, Integer)                                                    \
    inline Integer __##Float##2##name##_rn(Float x) { return emulator::convert<Integer>(rint(x)); }   \
    inline Integer __##Float##2##name##_rz(Float x) { return emulator::convert<Integer>(trunc(x)); }  \
    inline Integer __##Float##2##name##_rd(Float x) { return emulator::convert<Integer>(floor(x)); }  \
    inline Integer __##Float##2##name##_ru(Float x) { return emulator::convert<Integer>(ceil(x)); }   \
    inline Float __##name##2##Float##_rn(Integer x) { return x; }
EMULATOR_CONVERSIONS(float, int, int)
EMULATOR_CONVERSIONS(float, uint, unsigned)
EMULATOR_CONVERSIONS(float, ll, long long)
EMULATOR_CONVERSIONS(float, ull, unsigned long long)
EMULATOR_CONVERSIONS(double, int, int)
EMULATOR_CONVERSIONS(double, uint, unsigned)
EMULATOR_CONVERSIONS(double, ll, long long)
EMULATOR_CONVERSIONS(double, ull, unsigned long long)
