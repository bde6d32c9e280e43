// NVIDIA's image library NPP on the benchmark's workloads. It fuses nothing: a pipeline is a call a stage.
#include "timing.cuh"
#include <npp.h>

static NppStreamContext context_of(cudaStream_t stream) {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    NppStreamContext context{};
    context.hStream = stream;
    context.nMultiProcessorCount = device.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
    context.nSharedMemPerBlock = device.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = device.major;
    context.nCudaDevAttrComputeCapabilityMinor = device.minor;
    CHECK(cudaStreamGetFlags(stream, &context.nStreamFlags));
    return context;
}

static void suite(const Bench& bench, int w, int h) {
    const size_t n = size_t(w) * h;
    const NppiSize roi{w, h};
    const NppiPoint origin{0, 0};
    const NppStreamContext ctx = context_of(bench.stream);
    Rotation a(n, Fill::Bytes), b(n, Fill::Bytes), c(n, Fill::Bytes), mask(n, Fill::Mask), flat(n, Fill::Constant);
    Rotation rgb(3 * n, Fill::Bytes), x(4 * n, Fill::Floats), y(4 * n, Fill::Floats);
    Rotation out(n, Fill::Bytes), out3(3 * n, Fill::Bytes), sums(4ull * (w + 4) * (h + 1), Fill::Bytes);
    u8 *scratch, *result, *stage;
    CHECK(cudaMalloc(&scratch, 256 << 20));
    CHECK(cudaMalloc(&result, 1 << 20));
    CHECK(cudaMalloc(&stage, 6 * n));
    auto* at = reinterpret_cast<NppiPoint*>(result + 64);

    auto count = [&](const u8* src) { CHECK(nppiCountInRange_8u_C1R_Ctx(src, w, roi, (int*)result, 1, 255, scratch, ctx)); };
    auto histogram = [&](const u8* src) {
        CHECK(nppiHistogramEven_8u_C1R_Ctx(src, w, roi, (int*)(result + 1024), 257, 0, 256, scratch, ctx));
    };

    bench.time("sum_f32", "npp", [&](int i) { CHECK(nppiSum_32f_C1R_Ctx(x.at<float>(i), 4 * w, roi, scratch, (double*)result, ctx)); });
    bench.time("count_nonzero_u8", "npp", [&](int i) { count(mask.at(i)); });
    bench.time("minmaxloc_masked_u8", "npp", [&](int i) {
        CHECK(nppiMinMaxIndx_8u_C1MR_Ctx(a.at(i), w, mask.at(i), w, roi, result, result + 8, at, at + 1, scratch, ctx));
    });
    bench.time("minmaxloc_masked_f32", "npp", [&](int i) {
        auto* value = reinterpret_cast<float*>(result);
        CHECK(nppiMinMaxIndx_32f_C1MR_Ctx(x.at<float>(i), 4 * w, mask.at(i), w, roi, value, value + 1, at, at + 1, scratch, ctx));
    });
    bench.time("hist256_u8_random", "npp", [&](int i) { histogram(a.at(i)); });
    bench.time("hist256_u8_const", "npp", [&](int i) { histogram(flat.at(i)); });
    bench.time("split_u8x3", "npp", [&](int i) {
        u8* planes[] = {out3.at(i), out3.at(i) + n, out3.at(i) + 2 * n};
        CHECK(nppiCopy_8u_C3P3R_Ctx(rgb.at(i), 3 * w, planes, w, roi, ctx));
    });
    bench.time("merge_u8x3", "npp", [&](int i) {
        const u8* planes[] = {a.at(i), b.at(i), c.at(i)};
        CHECK(nppiCopy_8u_P3C3R_Ctx(planes, w, out3.at(i), 3 * w, roi, ctx));
    });
    bench.time("l1_diff_u8", "npp", [&](int i) {
        CHECK(nppiNormDiff_L1_8u_C1R_Ctx(a.at(i), w, b.at(i), w, roi, (double*)result, scratch, ctx));
    });
    bench.time("l2_diff_f32", "npp", [&](int i) {
        CHECK(nppiNormDiff_L2_32f_C1R_Ctx(x.at<float>(i), 4 * w, y.at<float>(i), 4 * w, roi, (double*)result, scratch, ctx));
    });
    bench.time("transpose_u8", "npp", [&](int i) { CHECK(nppiTranspose_8u_C1R_Ctx(a.at(i), w, out.at(i), h, roi, ctx)); });
    bench.time("integral_u8", "npp", [&](int i) {
        CHECK(nppiIntegral_8u32s_C1R_Ctx(a.at(i), w, sums.at<int>(i), 4 * (w + 4), roi, 0, ctx));
    });
    bench.time("motion", "npp", [&](int i) {
        u8 *gray = stage, *diff = stage + n;
        CHECK(nppiRGBToGray_8u_C3C1R_Ctx(rgb.at(i), 3 * w, gray, w, roi, ctx));
        CHECK(nppiAbsDiff_8u_C1R_Ctx(gray, w, a.at(i), w, diff, w, roi, ctx));
        CHECK(nppiCompareC_8u_C1R_Ctx(diff, w, 25, out.at(i), w, roi, NPP_CMP_GREATER, ctx));
        count(out.at(i));
        histogram(diff);
        CHECK(nppiMinMaxIndx_8u_C1R_Ctx(diff, w, roi, result, result + 8, at, at + 1, scratch, ctx));
    });
    bench.time("edges", "npp", [&](int i) {
        auto* magnitude = reinterpret_cast<short*>(stage + 2 * n);
        CHECK(nppiFilterGaussBorder_8u_C1R_Ctx(a.at(i), w, roi, origin, stage, w, roi, NPP_MASK_SIZE_5_X_5, NPP_BORDER_REPLICATE, ctx));
        CHECK(nppiGradientVectorSobelBorder_8u16s_C1R_Ctx(stage, w, roi, origin, nullptr, 0, nullptr, 0, magnitude, 2 * w, nullptr, 0, roi,
                                                          NPP_MASK_SIZE_3_X_3, nppiNormL1, NPP_BORDER_REPLICATE, ctx));
        CHECK(nppiCompareC_16s_C1R_Ctx(magnitude, 2 * w, 100, out.at(i), w, roi, NPP_CMP_GREATER, ctx));
        count(out.at(i));
    });
    cudaFree(scratch);
    cudaFree(result);
    cudaFree(stage);
}

int main(int argc, char** argv) { return at_both_sizes(argc, argv, suite); }
