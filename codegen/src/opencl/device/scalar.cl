// The types, and the helpers that the shared spelling of primitives names. An operand of a macro has no side effect.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef float f32;

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define HELPER static inline

#define __uint_as_float(bits) as_float((u32)(bits))
#define __float_as_uint(value) as_uint(value)
#define __longlong_as_double(bits) as_double((u64)(bits))
#define __double_as_longlong(value) as_ulong(value)

// No launch has an offset, which a compiler cannot know.
#define unseen_zero() ((u32)get_global_offset(0))
#define lesser(a, b) ((b) < (a) ? (b) : (a))
#define greater(a, b) ((a) < (b) ? (b) : (a))
#define IS_MINUS_ONE(b) ((b) < 0 && (b) == -1)
// A divisor that could trap is never used, even in a branch that is not taken.
#define SAFE_DIVISOR(b) ((b) == 0 || IS_MINUS_ONE(b) ? 1 : (b))
#define divide(a, b) ((b) == 0 ? 0 : IS_MINUS_ONE(b) ? 0 - (u64)(a) : (a) / SAFE_DIVISOR(b))
#define modulo(a, b) ((a) % SAFE_DIVISOR(b))
#define __sad(a, b, zero) abs_diff((i32)(a), (i32)(b))
#define __usad(a, b, zero) abs_diff((u32)(a), (u32)(b))
#define __popc(a) popcount((u32)(a))
#define __popcll(a) popcount((u64)(a))
#define __clz(a) clz((u32)(a))
#define __clzll(a) clz((u64)(a))

HELPER u32 __brev(u32 bits) {
    bits = (bits >> 1 & 0x55555555) | (bits & 0x55555555) << 1;
    bits = (bits >> 2 & 0x33333333) | (bits & 0x33333333) << 2;
    bits = (bits >> 4 & 0x0f0f0f0f) | (bits & 0x0f0f0f0f) << 4;
    return as_uint(as_uchar4(bits).wzyx);
}
HELPER u64 __brevll(u64 bits) { return upsample(__brev((u32)bits), __brev((u32)(bits >> 32))); }

// A NaN is ignored, and -0 is below +0.
#define float_min(a, b) ((a) < (b) || (b) != (b) || ((a) == (b) && signbit(a)) ? (a) : (b))
#define float_max(a, b) ((a) > (b) || (b) != (b) || ((a) == (b) && signbit(b)) ? (a) : (b))
// A driver's own may take the largest float to infinity beside any other.
#define IS_NEGLIGIBLE(a, b) (fabs(a) < fabs(b) * (sizeof(a) == 4 ? 0x1p-13f : 0x1p-28f))
#define hypotenuse(a, b) (IS_NEGLIGIBLE(a, b) ? fabs(b) : IS_NEGLIGIBLE(b, a) ? fabs(a) : hypot(a, b))

// Not every driver gives 0 for NaN, as the standard asks.
#define SATURATED(convert, value) ((value) == (value) ? convert(value) : 0)
#define to_i32(value) SATURATED(convert_int_sat_rtz, value)
#define to_u32(value) SATURATED(convert_uint_sat_rtz, value)
#define to_i64(value) SATURATED(convert_long_sat_rtz, value)
#define to_u64(value) SATURATED(convert_ulong_sat_rtz, value)
#define ROUNDED(value, least, most) ((value) == (value) ? (i32)rint(fmin(fmax(value, least), most)) : 0)
#define round_to_u8(value) ROUNDED(value, 0.0f, 255.0f)
#define round_to_i8(value) ROUNDED(value, -128.0f, 127.0f)
#define round_to_u16(value) ROUNDED(value, 0.0f, 65535.0f)
#define round_to_i16(value) ROUNDED(value, -32768.0f, 32767.0f)

// A conversion is slower than these two steps.
HELPER f32 byte_as_f32(u32 byte) { return as_float(0x4b000000 | byte) - 0x1p23f; }
HELPER f32 f16_to_f32(u32 wide) {
    const u16 bits = wide;
    return vload_half(0, (const half*)&bits);
}

HELPER u32 f32_to_f16(f32 value) {
    u16 bits;
    vstore_half_rte(value, 0, (half*)&bits);
    return bits;
}

// OpenCL's functions take either width of float under one name.
#define fabsf fabs
#define sqrtf sqrt
#define floorf floor
#define ceilf ceil
#define truncf trunc
#define rintf rint
#define fmaf fma
#define fmodf fmod
#define powf pow
#define atan2f atan2
#define expf exp
#define exp2f exp2
#define exp10f exp10
#define expm1f expm1
#define logf log
#define log2f log2
#define log10f log10
#define log1pf log1p
#define cbrtf cbrt
#define sinf sin
#define cosf cos
#define tanf tan
#define asinf asin
#define acosf acos
#define atanf atan
#define sinhf sinh
#define coshf cosh
#define tanhf tanh
#define asinhf asinh
#define acoshf acosh
#define atanhf atanh
