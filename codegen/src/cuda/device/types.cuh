typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

#define HELPER __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define INLINED __attribute__((always_inline))

constexpr u32 WHOLE_WARP = 0xffffffffu;

// No compiler knows that blocks are one thread deep.
HELPER u32 unseen_zero() { return threadIdx.z; }

template <class T> HELPER T lesser(T a, T b) { return b < a ? b : a; }
template <class T> HELPER T greater(T a, T b) { return a < b ? b : a; }

// An image among the arguments. The pitch is in bytes.
struct Image {
    u8* data;
    u64 pitch, rows, cols;

    HELPER u8* at(u32 row, u32 col, u32 pixel_bytes) const { return data + row * pitch + (u64)col * pixel_bytes; }
};

// The tiles of a reduction, among the arguments.
struct Tiling {
    u64 rows, cols, grid_rows, grid_cols;
};
