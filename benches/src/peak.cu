// Multiplies and adds in `f32`, and does next to nothing else. CHAINS and STEPS are defined ahead of this text.
extern "C" __global__ void multiply_add(float factor, float term, unsigned turns, float* dst) {
    float sums[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; ++i) sums[i] = threadIdx.x + i;
#pragma unroll 1
    for (unsigned turn = 0; turn < turns; ++turn) {
#pragma unroll
        for (int i = 0; i < CHAINS * STEPS; ++i) sums[i % CHAINS] = fmaf(sums[i % CHAINS], factor, term);
    }
    float total = 0;
#pragma unroll
    for (int i = 0; i < CHAINS; ++i) total += sums[i];
    // Never true of positive arguments. It keeps the arithmetic.
    if (total < 0) *dst = total;
}
