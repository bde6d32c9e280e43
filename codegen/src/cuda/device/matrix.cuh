// Tensor cores. A warp adds to 16 x 8 sums the products of 16 rows with 8 rows, of 8 words each. Lane `4 * g + j` gives
// two words each of the rows `g` (`a[0]`, `a[2]`) and `g + 8` (`a[1]`, `a[3]`), and the same two of the other side's
// row `g`. It has the sums of those two rows with the other side's rows `2 * j` and `2 * j + 1`.
#ifdef __CUDACC__

#if __CUDA_ARCH__ >= 800
#define MULTIPLY(name, T, kind, instruction)                                                            \
    HELPER void name(T (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {                                 \
        asm("mma.sync.aligned." instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
            : kind(sums[0]), kind(sums[1]), kind(sums[2]), kind(sums[3])                                \
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                            \
    }
#else
// No plan for such a chip calls them.
#define MULTIPLY(name, T, kind, instruction) \
    HELPER void name(T (&)[4], const u32 (&)[4], u32, u32) { __trap(); }
#endif

MULTIPLY(multiply_bits, i32, "+r", "m16n8k256.row.col.s32.b1.b1.s32.and.popc")
MULTIPLY(multiply_bytes, i32, "+r", "m16n8k32.row.col.s32.u8.u8.s32")
// It reads only the first ten bits of each fraction.
MULTIPLY(multiply_floats, f32, "+f", "m16n8k8.row.col.f32.tf32.tf32.f32")

#endif
