// Primitives that C++ leaves undefined for some operands.

template <class T> HELPER T divide(T a, T b) {
    if (T(-1) < 0 && b == T(-1)) return T(0 - (u64)a);
    return b == 0 ? 0 : a / b;
}

template <class T> HELPER T modulo(T a, T b) { return b == 0 || (T(-1) < 0 && b == T(-1)) ? 0 : a % b; }

// CUDA's own is up to 2 ULP off, which takes the largest float to infinity beside any other.
template <class T> HELPER T hypotenuse(T a, T b) {
    constexpr T NEGLIGIBLE = sizeof(T) == 4 ? 0x1p-13 : 0x1p-28;
    a = a < 0 ? -a : a, b = b < 0 ? -b : b;
    return a < b * NEGLIGIBLE ? b : b < a * NEGLIGIBLE ? a : sizeof(T) == 4 ? (T)hypotf(a, b) : (T)hypot(a, b);
}

// These round toward zero, saturate, and give 0 for NaN.
HELPER i32 to_i32(f32 value) { return __float2int_rz(value); }
HELPER u32 to_u32(f32 value) { return __float2uint_rz(value); }
HELPER i64 to_i64(f32 value) { return value == value ? __float2ll_rz(value) : 0; }
HELPER u64 to_u64(f32 value) { return value == value ? __float2ull_rz(value) : 0; }
HELPER i32 to_i32(f64 value) { return value == value ? __double2int_rz(value) : 0; }
HELPER u32 to_u32(f64 value) { return value == value ? __double2uint_rz(value) : 0; }
HELPER i64 to_i64(f64 value) { return value == value ? __double2ll_rz(value) : 0; }
HELPER u64 to_u64(f64 value) { return value == value ? __double2ull_rz(value) : 0; }
